package fair

import (
	"maps"
	"slices"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policy/policyfile/hadoop"
	"github.com/allot-scheduler/allot/internal/resource"
)

const noBooking = "allot takes no advance bookings"

// undeclared returns a queue that has no settings of its own, and no template yet. It inherits above.
func (r *reader) undeclared(above policy.Inherited, isParent bool) *policy.Queue {
	d := &r.defaults
	q := &policy.Queue{Weight: 1, Maximum: d.maximum, MaxJobs: d.maxJobs, Inherited: above, Parent: isParent}
	q.Drivers = d.drivers
	q.Preemption.ProtectedDrivers = d.protectedDrivers
	r.schedule(q, d.usualScheduling(isParent))
	return q
}

func (r *reader) readRoot(top *section) *policy.Queue {
	above := policy.NewLeaf("").Inherited
	above.CreateDepth = policy.MaxDepth
	above.LargestTask = r.site.LargestTask
	r.readDefaultTimeouts(top, &above.Preemption)

	d := r.declareRoot(top)
	q := r.undeclared(above, true)
	q.Name, q.At = policy.RootName, d.at
	for _, tag := range []string{"weight", "minResources"} {
		d.value(tag).WarnOfNoEffect("root has no siblings")
	}
	r.warnOfDefaultCap(d, "maxResources", r.defaults.maximumFrom)
	r.warnOfDefaultCap(d, "maxRunningApps", r.defaults.maxJobsFrom)
	r.readSubtree(d, q, policy.RootName, "")
	return q
}

// warnOfDefaultCap warns if a cap that is meant for each queue falls on root, and so on all of them together.
func (r *reader) warnOfDefaultCap(root *declaration, tag string, byDefault hadoop.Value) {
	if byDefault.Set && !root.has(tag) {
		byDefault.Warnf("%s applies to root too, and so caps the whole cluster: give root its own <%s>",
			byDefault.Key, tag)
	}
}

func (r *reader) readChild(d *declaration, parent *policy.Queue, path string, above scheduling) *policy.Queue {
	q := r.undeclared(parent.Inherited, d.isParent)
	q.Name, q.At = d.name, d.at
	q.Weight = readWeight(d.value("weight"))
	minimum := d.value("minResources")
	q.Guarantee = r.resources.minimum(minimum)
	if _, hasMemory := q.Guarantee[resource.MemoryName]; above == fairShare && len(q.Guarantee) > 0 && !hasMemory {
		minimum.WarnOncef("", "%s has no memory, which is all that the fair parent of %s compares", minimum.Key, path)
	}
	r.readSubtree(d, q, path, above)
	return q
}

// readSubtree reads the settings that root has too, and the children. Above is how the parent schedules.
func (r *reader) readSubtree(d *declaration, q *policy.Queue, path string, above scheduling) {
	own := r.readQueueScheduling(d.section, path, q.Parent, above)
	r.schedule(q, own)
	maximum := d.value("maxResources")
	q.Maximum = r.resources.maximum(maximum, q.Maximum)
	r.raiseMaximum(q, path, maximum.Set)
	q.MaxJobs = readJobCap(d.value("maxRunningApps"), q.MaxJobs)
	q.LargestTask = r.resources.largestTask(d.value("maxContainerAllocation"), q.LargestTask)
	q.Submit = r.readAccess(d.section, path == policy.RootName)
	r.readQueuePreemption(d.section, q, path)
	d.ignore(noBooking, "reservation", "aclSubmitReservations", "aclListReservations", "aclAdministerReservations")
	driverShare, childMaximum := d.value("maxAMShare"), d.value("maxChildResources")
	children := r.declare(d.all(queueTags...))
	d.close()

	if !q.Parent {
		q.Drivers = readDriverLimit(driverShare, q.Drivers)
		if childMaximum.Set {
			childMaximum.WarnOncef("", `%s has no effect: %s is a leaf, unless it has type="parent"`,
				childMaximum.Key, path)
		}
		return
	}
	if driverShare.Set {
		driverShare.WarnOncef("", "%s has no effect: it is for leaves, "+
			"and recent releases of YARN refuse it on a parent such as %s", driverShare.Key, path)
	}
	r.addTemplates(q, childMaximum)
	for _, d := range children {
		// One queue too many is enough for Validate to refuse the policy.
		if r.queues > policy.MaxQueues || r.report.Stopped() {
			break
		}
		r.queues++
		// A queue with an illegal name is read only for its other errors.
		if child := r.readChild(d, q, path+"."+d.name, own); !d.misnamed {
			q.Children = append(q.Children, child)
		}
	}
}

// raiseMaximum lifts fixed maximums to the guarantee. Package entitlement does that for percentages.
func (r *reader) raiseMaximum(q *policy.Queue, path string, isOwn bool) {
	cause := "the default"
	if isOwn {
		cause = path
	}
	for _, name := range q.Guarantee.Names() {
		minimum := q.Guarantee[name]
		maximum, capped := q.Maximum[name]
		if capped && maximum.Kind == policy.Fixed && maximum.Amount < minimum.Amount {
			r.report.WarnOncef(cause, q.At, "the maximum of %s is raised from %s to its minimum of %s %s",
				path, maximum.Format(name), minimum.Format(name), name)
			q.Maximum = maps.Clone(q.Maximum) // it may be the default, which other queues share
			q.Maximum[name] = minimum
		}
	}
}

// addTemplates describes the queues that placement creates below q. They have the file's defaults, except that
// <maxChildResources> is the maximum of the queues directly below.
func (r *reader) addTemplates(q *policy.Queue, childMaximum hadoop.Value) {
	createdParent := func() *policy.Queue {
		parent := r.undeclared(q.Inherited, true)
		parent.Template = r.undeclared(q.Inherited, false)
		return parent
	}
	leaf, parent := r.undeclared(q.Inherited, false), createdParent()
	leaf.Maximum = r.resources.maximum(childMaximum, leaf.Maximum)
	parent.Maximum = leaf.Maximum
	if !r.createsQueues {
		childMaximum.WarnOfNoEffect("it is for the queues that placement rules create, and none does")
		// A blank template is left out of a conversion, where any other would have no effect.
		q.Template = q.BlankChild()
		return
	}
	if childMaximum.Set && r.defaults.maximum != nil {
		// Deeper parents need no template: the same caps bind them through this parent.
		parent.ParentTemplate = createdParent()
	}

	// Without a template, a created parent has no caps, and shares as q does.
	q.Template = leaf
	if parent.Maximum != nil || parent.MaxJobs != nil || !slices.Equal(parent.ShareOn, q.ShareOn) {
		q.ParentTemplate = parent
	}
}
