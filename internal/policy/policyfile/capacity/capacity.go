// Package capacity translates the configuration of YARN's Capacity Scheduler.
// docs/reference/capacity-scheduler.md says what becomes of each key.
//
// A key is read only where it takes effect. Whatever is left unread at the end is explained in a warning.
package capacity

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policy/policyfile/hadoop"
	"github.com/allot-scheduler/allot/internal/resource"
	"github.com/allot-scheduler/allot/internal/text/diag"
)

// prefix begins the scheduler's own keys.
const prefix = "yarn.scheduler.capacity."

// source is the configuration that is being read, and the report on it.
type source struct {
	site   *hadoop.Site
	report *diag.Report
}

// Read translates a site's configuration, to which capacity-scheduler.xml has been added. At is where that begins.
// After an error it returns what it could make of the rest, or nil.
func Read(at diag.Place, site *hadoop.Site, report *diag.Report) *policy.Policy {
	keys := site.Keys(prefix)
	if len(keys) == 0 {
		report.Errorf(at, "no key begins with %q, so this is probably yarn-site.xml: give that with --settings, and "+
			"capacity-scheduler.xml or fair-scheduler.xml as the policy", prefix)
		return nil
	}
	if class := site.Get(hadoop.SchedulerClassKey); class.Set && className(class) != "CapacityScheduler" {
		class.Warnf("this site runs the %.80s, so YARN does not use the Capacity Scheduler's file", className(class))
	}

	s := source{site, report}
	p := hadoop.NewPolicy("acl_submit_applications")
	index := indexKeys(keys)
	t := &translator{
		source:     s,
		index:      index,
		capacities: newCapacities(s),
		jobCaps:    newJobCaps(s, index.capped),
		labels:     newLabels(s, keys, index.labelled),
		queues:     map[string]*queue{},
	}
	p.Nodes.NodeDelay, p.Nodes.RackDelay = s.readLocality()
	t.monitor = readMonitor(site, p)
	t.readRoot(p.Root, at)
	if t.tooLarge {
		return nil
	}
	p.Pools = t.labels.listPools()
	t.capacities.closePartitions(t.queues[policy.RootName], slices.Sorted(maps.Keys(t.labels.pools)))
	p.Placement = readPlacement(s, p, t.creates, t.managed)
	t.monitor.warnOfIdle()
	site.WarnOfAdministrators(p.Root.Submit)
	unusedKeys{s, t.queues}.warn()
	return p
}

// global returns a setting of the scheduler as a whole.
func (s source) global(key string) hadoop.Value { return s.site.Get(prefix + key) }

// className returns the name of a Java class without its package.
func className(v hadoop.Value) string {
	name := v.Trimmed()
	return name[strings.LastIndexByte(name, '.')+1:]
}

// readCalculator returns the resources that capacities are counted in.
func (s source) readCalculator() []string {
	switch v := s.global("resource-calculator"); {
	case className(v) == "DominantResourceCalculator":
		return s.site.Resources
	case v.Set && className(v) != "DefaultResourceCalculator":
		v.Warnf("the calculator %.80q is neither DefaultResourceCalculator nor DominantResourceCalculator, "+
			"so memory alone is shared", className(v))
	}
	return []string{resource.MemoryName}
}

// readLocality turns missed offers into time. Each node offers itself once a heartbeat, and YARN never waits for more
// offers than there are nodes, so both delays together come to one heartbeat at most.
func (s source) readLocality() (node, rack time.Duration) {
	forNode, forRack := s.global("node-locality-delay").Int(40), s.global("rack-locality-additional-delay").Int(-1)
	switch {
	case forNode > 0:
		return s.site.Heartbeat, 0
	case forNode == 0 && forRack != 0:
		return 0, s.site.Heartbeat
	}
	return 0, 0
}

// refusedNow ends the warning for what only older releases accept.
const refusedNow = " (recent releases of Hadoop refuse this)"
