// Package capacity translates the configuration of YARN's Capacity Scheduler.
// docs/capacity-scheduler.md says what becomes of each key.
//
// A key is read only where it takes effect. Whatever is left unread at the end is explained in a warning.
package capacity

import (
	"strings"
	"time"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policy/policyfile/hadoop"
	"github.com/allot-scheduler/allot/internal/resource"
	"github.com/allot-scheduler/allot/internal/text/diag"
)

// prefix begins the scheduler's own keys.
const prefix = "yarn.scheduler.capacity."

// translator carries what one reading must remember.
type translator struct {
	site   *hadoop.Site
	report *diag.Report
	index  keyIndex

	// shared is the resources that the calculator counts.
	shared []string
	// legacyMode forbids vectors, and siblings whose capacities are of different kinds.
	legacyMode bool
	jobCaps    jobCaps

	queues map[string]*queue // the declared ones, by path
	// listed counts those, and parentTemplates the templates that nest. Past either's limit the tree is tooLarge.
	listed, parentTemplates int
	tooLarge                bool
	// creates is whether any queue lets others be created below it.
	creates bool
	// pools has one for each node label that has been met. It is nil if labels are off.
	pools map[string]policy.Pool

	preemption policy.Preemption
	// The settings that need the monitor, and those among them that need a switch of their own too.
	onMonitor, onBalance, onWithin hadoop.Idle

	warnedOfCalculator bool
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

	t := &translator{site: site, report: report, index: indexKeys(keys), queues: map[string]*queue{}}
	t.shared = t.readCalculator()
	t.legacyMode = t.global("legacy-queue-mode.enabled").Bool(true)
	t.jobCaps = t.readJobCaps()
	t.readLabelSwitch(keys)

	p := hadoop.NewPolicy("acl_submit_applications")
	p.Nodes.NodeDelay, p.Nodes.RackDelay = t.readLocality()
	t.readPreemption(p)
	if t.readRoot(p.Root, at); t.tooLarge {
		return nil
	}
	p.Pools = t.listPools()
	p.Placement = t.readPlacement(p)
	t.warnOfPreemption()
	site.WarnOfAdministrators(p.Root.Submit)
	t.explainUnused()
	return p
}

// global returns a setting of the scheduler as a whole.
func (t *translator) global(key string) hadoop.Value { return t.site.Get(prefix + key) }

// className returns the name of a Java class without its package.
func className(v hadoop.Value) string {
	name := v.Trimmed()
	return name[strings.LastIndexByte(name, '.')+1:]
}

func (t *translator) readCalculator() (shared []string) {
	switch v := t.global("resource-calculator"); {
	case className(v) == "DominantResourceCalculator":
		return t.site.Resources
	case v.Set && className(v) != "DefaultResourceCalculator":
		v.Warnf("the calculator %.80q is neither DefaultResourceCalculator nor DominantResourceCalculator, so memory alone is shared", className(v))
	}
	return []string{resource.MemoryName}
}

// readLocality turns missed offers into time. Each node offers itself once a heartbeat, and YARN never waits for more
// offers than there are nodes, so both delays together come to one heartbeat at most.
func (t *translator) readLocality() (node, rack time.Duration) {
	forNode, forRack := t.global("node-locality-delay").Int(40), t.global("rack-locality-additional-delay").Int(-1)
	switch {
	case forNode > 0:
		return t.site.Heartbeat, 0
	case forNode == 0 && forRack != 0:
		return 0, t.site.Heartbeat
	}
	return 0, 0
}
