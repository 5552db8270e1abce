package hadoop

import (
	"regexp"
	"slices"
	"strings"

	"github.com/allot-scheduler/allot/internal/text/diag"
	"github.com/allot-scheduler/allot/internal/text/unrendered"
)

var (
	// proseNames are the elements and attributes that hold free text.
	proseNames = []string{"description", "comment", "source", "tag"}
	// placeholder is what valid settings have too: YARN fills in {{JAVA_HOME}}, and Ambari its own variables.
	placeholder = regexp.MustCompile(`\{\{[\w.]+\}\}`)
)

// RefuseTemplate stops the reading if an element has the mark of a template at any depth.
func RefuseTemplate(root *Element, report *diag.Report) (refused bool) {
	at, mark := findMark(root)
	if mark != "" {
		unrendered.Refuse(at, mark, report)
	}
	return mark != ""
}

// refuseXMLTemplate is [RefuseTemplate] that takes the line from the file's text, since an element may span many.
func refuseXMLTemplate(root *Element, data []byte, report *diag.Report) (refused bool) {
	at, mark := findMark(root)
	if mark != "" && !unrendered.RefuseFile(at, string(data), report) {
		unrendered.Refuse(at, mark, report)
	}
	return mark != ""
}

func findMark(e *Element) (at diag.Place, mark string) {
	if slices.Contains(proseNames, e.Name) {
		return e.At, ""
	}
	if e.Name == "property" {
		key, value := strings.TrimSpace(e.part("name")), e.part("value")
		if !BearsOnScheduling(key) && strings.Contains(value, "{{") {
			value = placeholder.ReplaceAllString(value, "")
		}
		return e.At, firstMark(key, value, e.part("final"), e.Text)
	}
	texts := []string{e.Text}
	for _, a := range e.attributes {
		if !slices.Contains(proseNames, a.Name.Local) {
			texts = append(texts, a.Value)
		}
	}
	at, mark = e.At, firstMark(texts...)
	for _, child := range e.Children {
		if mark != "" {
			break
		}
		at, mark = findMark(child)
	}
	return at, mark
}

func firstMark(texts ...string) string {
	for _, text := range texts {
		if mark := unrendered.Find(text); mark != "" {
			return mark
		}
	}
	return ""
}
