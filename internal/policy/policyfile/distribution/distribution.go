// Package distribution reads the forms in which Ambari, Amazon EMR and Cloudera Manager keep YARN's files.
// It turns each into the elements that the XML would have, at the lines of the user's file, and knows no dialect.
// docs/reference/hadoop-distributions.md describes the forms.
package distribution

import (
	"slices"
	"strings"

	"github.com/allot-scheduler/allot/internal/policy/policyfile/hadoop"
	"github.com/allot-scheduler/allot/internal/text/diag"
)

const (
	capacityPrefix = "yarn.scheduler.capacity."
	// EMR's classifications and Ambari's types are named after Hadoop's files.
	capacityFile = "capacity-scheduler"
	settingsFile = "yarn-site"
)

// Files is Hadoop's files, as one file of any form holds them. Each may be nil.
type Files struct {
	// Unnamed is the only file of a form that does not say which file it is, such as XML or key=value text.
	Unnamed *hadoop.Element
	// Settings is yarn-site.xml, Capacity is capacity-scheduler.xml, and Fair is the allocation file.
	Settings, Capacity, Fair *hadoop.Element
	// IsOverlay is whether Capacity has only what differs from the file that Hadoop ships.
	IsOverlay bool
}

// LooksLikePolicy reports whether text has the marks of queues in one of the forms.
func LooksLikePolicy(text string) bool {
	if strings.HasPrefix(strings.TrimLeft(text, "\ufeff \t\r\n"), "<") {
		return false
	}
	return strings.Contains(text, capacityPrefix) || strings.Contains(text, schedulesKey) ||
		strings.Contains(text, placementKey)
}

// AddShippedQueue gives an overlay what it leaves unsaid of the one queue in the file that Hadoop ships.
// At is where the overlay begins.
func AddShippedQueue(config *hadoop.Config, at diag.Place, report *diag.Report) {
	const queuesKey, capacityKey = capacityPrefix + "root.queues", capacityPrefix + "root.default.capacity"
	const asShipped = "as in the file that Hadoop ships"
	queues, shipped := config.Get(queuesKey), newConfiguration(at, report)
	if queues.Set && !slices.Contains(queues.List(), "default") {
		return
	}
	if !queues.Set {
		report.Warnf(at, `%s is not set, so there is only the queue "default", %s`, queuesKey, asShipped)
		shipped.Children = append(shipped.Children, hadoop.NewProperty(queuesKey, "default", at, report))
	}
	if !config.Get(capacityKey).Set {
		if len(queues.List()) > 1 {
			report.Warnf(at, "root.default keeps the capacity of 100, %s", asShipped)
		}
		shipped.Children = append(shipped.Children, hadoop.NewProperty(capacityKey, "100", at, report))
	}
	config.Add(shipped)
}

func newConfiguration(at diag.Place, report *diag.Report) *hadoop.Element {
	return hadoop.NewElement("configuration", "", at, report)
}
