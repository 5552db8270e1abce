package fair

import (
	"strings"
	"time"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policy/policyfile/hadoop"
)

const (
	// prefix begins the Fair Scheduler's own keys in yarn-site.xml.
	prefix = "yarn.scheduler.fair."
	// driverPreemptionOf stands between the prefix and a leaf's path.
	driverPreemptionOf = "am.preemption."
)

func (r *reader) setting(key string) hadoop.Value { return r.site.Get(prefix + key) }

// readLocality turns Hadoop's waits for a nearby node into times.
func (r *reader) readLocality(nodes *policy.NodeChoice) {
	node, rack := r.setting("locality.threshold.node"), r.setting("locality.threshold.rack")
	nodeTime, rackTime := r.setting("locality-delay-node-ms"), r.setting("locality-delay-rack-ms")
	read := r.readThreshold
	if r.setting("continuous-scheduling-enabled").Bool(false) {
		for _, v := range []hadoop.Value{node, rack} {
			v.WarnOfNoEffect("continuous scheduling takes its delays from locality-delay-node-ms and -rack-ms")
		}
		node, rack, read = nodeTime, rackTime, readDelay
	} else {
		for _, v := range []hadoop.Value{nodeTime, rackTime} {
			v.WarnOfNoEffect("it needs " + prefix + "continuous-scheduling-enabled")
		}
	}
	nodeDelay, hasNode := read(node)
	rackDelay, hasRack := read(rack)
	switch {
	case hasNode && hasRack:
		nodes.NodeDelay, nodes.RackDelay = nodeDelay, rackDelay
	case hasNode:
		node.WarnOfNoEffect("tasks wait only if " + rack.Key + " too is at least 0")
	case hasRack:
		rack.WarnOfNoEffect("tasks wait only if " + node.Key + " too is at least 0")
	}
}

// readThreshold reads a fraction of the nodes whose offers a task lets pass. Each node offers itself once a heartbeat.
func (r *reader) readThreshold(v hadoop.Value) (delay time.Duration, waits bool) {
	fraction := v.Float(-1)
	if fraction < 0 {
		return 0, false
	}
	return time.Duration(clamp(v, fraction, 0, 1) * float64(r.site.Heartbeat)).Round(time.Microsecond), true
}

func readDelay(v hadoop.Value) (delay time.Duration, waits bool) {
	milliseconds, ok := readLong(v, "milliseconds")
	return duration(milliseconds, time.Millisecond), ok && milliseconds >= 0
}

// readReservations honours only the value with which YARN reserves no nodes at all.
func (r *reader) readReservations() int {
	v := r.setting("reservable-nodes")
	if v.Float(1) == 0 {
		return 0
	}
	v.WarnOfNoEffect(hadoop.OwnReservations)
	return policy.DefaultReservations
}

const (
	noHeartbeats = "allot decides on each event, and not on heartbeats or timers"
	noRounding   = "allot does not round requests"
)

// ignoredSettings says why each of the keys that only tune Hadoop's machinery has no effect.
var ignoredSettings = map[string]string{
	prefix + "allocation.file":                                "allot reads the file that it is given",
	prefix + "assignmultiple":                                 noHeartbeats,
	prefix + "dynamic.max.assign":                             noHeartbeats,
	prefix + "max.assign":                                     noHeartbeats,
	prefix + "update-interval-ms":                             noHeartbeats,
	prefix + "continuous-scheduling-sleep-ms":                 noHeartbeats,
	prefix + "waitTimeBeforeNextStarvationCheck":              noHeartbeats,
	"yarn.scheduler.reservation-threshold.increment-multiple": hadoop.OwnReservations,
	"yarn.scheduler.increment-allocation-mb":                  noRounding,
	"yarn.scheduler.increment-allocation-vcores":              noRounding,
	"yarn.scheduler.minimum-allocation-mb":                    noRounding,
	"yarn.scheduler.minimum-allocation-vcores":                noRounding,
}

// warnOfUnusedSettings comes last, when all the keys that have an effect have been read.
func (r *reader) warnOfUnusedSettings() {
	for _, key := range r.site.Keys("yarn.") {
		if why, ignored := ignoredSettings[key]; ignored {
			r.site.Get(key).WarnOfNoEffect(why)
		} else if strings.HasPrefix(key, "yarn.resource-types.") &&
			(strings.HasSuffix(key, ".increment-allocation") || strings.HasSuffix(key, ".minimum-allocation")) {
			r.site.Get(key).WarnOfNoEffect(noRounding)
		}
	}
	for _, v := range r.site.Unused(prefix) {
		if strings.HasPrefix(v.Key, prefix+driverPreemptionOf) {
			v.WarnOfNoEffect("it must end in the full path of a declared leaf")
		} else {
			v.WarnOfNoEffect("allot knows no such setting")
		}
	}
	class := r.site.Get(hadoop.SchedulerClassKey)
	if class.Set && !strings.HasSuffix(class.Trimmed(), "FairScheduler") {
		class.Warnf("%s names another scheduler, so YARN would not read this policy", class.Key)
	}
}
