package hadoop

import (
	"encoding/xml"
	"slices"
	"strings"

	"github.com/allot-scheduler/allot/internal/text/diag"
)

// builtLimit admits as many properties as XML does, where each takes three elements.
var builtLimit = diag.Limit{Max: MaxElements, Refusal: "this comes to more than %d elements of Hadoop's XML"}

// NewElement returns an element for what a file says in some other form than XML. The limits on XML hold for it.
func NewElement(name, text string, at diag.Place, report *diag.Report) *Element {
	report.Spend(builtLimit, 1, at)
	report.Check(textLimit, len(text), at)
	return &Element{Name: name, At: at, Text: strings.ReplaceAll(text, "\u00a0", " ")}
}

// NewProperty is [NewElement] for a <property>.
func NewProperty(key, value string, at diag.Place, report *diag.Report) *Element {
	e := NewElement("property", "", at, report)
	e.Children = []*Element{NewElement("name", key, at, report), NewElement("value", value, at, report)}
	return e
}

// AddAttribute gives an element an attribute that it does not have yet.
func (e *Element) AddAttribute(name, value string) {
	e.attributes = append(e.attributes, xml.Attr{Name: xml.Name{Local: name}, Value: value})
}

// schedulingPrefixes begin all the keys that either scheduler reads.
var schedulingPrefixes = []string{
	"yarn.scheduler.", "yarn.acl.", "yarn.admin.acl", "yarn.resource-types", "yarn.node-labels.enabled",
	"yarn.cluster.max-application-priority", "yarn.resourcemanager.scheduler.", "yarn.resourcemanager.monitor.",
	"yarn.resourcemanager.nodemanagers.heartbeat-interval-ms", "allot.",
}

// BearsOnScheduling tells the keys that a policy may depend on from the many others of a yarn-site.xml.
func BearsOnScheduling(key string) bool {
	return slices.ContainsFunc(schedulingPrefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
}
