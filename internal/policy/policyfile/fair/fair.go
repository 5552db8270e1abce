// Package fair translates the allocation file of YARN's Fair Scheduler.
// docs/reference/fair-scheduler.md says what becomes of each key.
//
// Hadoop's releases differ in what they load. What only the older releases accept is read here, with a warning.
package fair

import (
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policy/policyfile/hadoop"
	"github.com/allot-scheduler/allot/internal/text/diag"
)

// reader carries what holds for the whole file.
type reader struct {
	site      *hadoop.Site
	report    *diag.Report
	resources resourceTypes
	defaults  defaults
	// queues counts the queues that have been read.
	queues int
	// createsQueues is whether any placement rule may create a queue.
	createsQueues bool
	// preempts is the master switch, and onPreemption the settings that need it.
	preempts     bool
	onPreemption hadoop.Idle
}

// defaults is what a queue has where it says nothing. Such settings do not come from its parent.
type defaults struct {
	maximum          policy.Size
	maxJobs          *int
	drivers          *policy.DriverLimit
	scheduling       scheduling
	jobShare         policy.OrderKey
	protectedDrivers bool
	// These are the sources of the two caps, which bind root too.
	maximumFrom, maxJobsFrom hadoop.Value
}

// Read translates an <allocations> element. After an error it returns what it could make of the rest.
func Read(allocations *hadoop.Element, site *hadoop.Site, report *diag.Report) *policy.Policy {
	r := &reader{site: site, report: report, resources: readResourceTypes(site), onPreemption: hadoop.Idle{}}
	top := r.open(allocations)

	p := hadoop.NewPolicy("aclSubmitApps")
	p.Placement = r.readPlacement(top.last("queuePlacementPolicy"))
	r.readPreemption(&p.Preemption)
	p.Reservations = r.readReservations()
	r.readLocality(&p.Nodes)
	r.readDefaults(top)
	p.Root = r.readRoot(top)
	p.Root.Limits = r.readUserLimits(top)

	top.ignore(noBooking, "reservation-agent", "reservation-policy", "reservation-planner")
	top.close()
	if !r.preempts {
		r.onPreemption.Warn(prefix + "preemption")
	}
	site.WarnOfAdministrators(p.Root.Submit)
	r.warnOfUnusedSettings()
	return p
}

func (r *reader) readDefaults(top *section) {
	d := &r.defaults
	d.maximumFrom, d.maxJobsFrom = top.value("queueMaxResourcesDefault"), top.value("queueMaxAppsDefault")
	d.maximum = r.resources.maximum(d.maximumFrom, nil)
	d.maxJobs = readJobCap(d.maxJobsFrom, nil)
	d.drivers = readDriverLimit(top.value("queueMaxAMShareDefault"), driverLimit(0.5))
	d.scheduling = readDefaultScheduling(top.value("defaultQueueSchedulingPolicy", "defaultQueueSchedulingMode"))
	d.protectedDrivers = r.readDriverProtection(r.setting("am.preemption"))
	d.jobShare = policy.ByShare
	if r.setting("sizebasedweight").Bool(false) {
		d.jobShare = policy.BySize
	}
}
