// Package native reads and writes allot's own policy format, which is the model of package policy written down.
// docs/reference/policy.md is its reference.
package native

import (
	"math"
	"slices"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource/quantity"
	"github.com/allot-scheduler/allot/internal/text/yamlfile"
)

const (
	version         = "1"
	maxReservations = 1000
)

// reader carries what one reading must remember.
type reader struct {
	// noted is the keys that may turn out to have no effect.
	noted []yamlfile.Value
	// limitsUsers is whether any queue or template has a userLimit.
	limitsUsers bool
	// ranked is whether an ancestor of the queue that is being read orders its children by priority.
	ranked bool
	// pastUses is the keys that turn past use on.
	pastUses []yamlfile.Value
	// queues counts the queues that have been read.
	queues int
	// pools is the names of the declared pools. With tooManyPools it lacks some.
	pools        []string
	tooManyPools bool
}

// Read translates a document. It reports errors through the document, and may then return nil.
func Read(document yamlfile.Value) *policy.Policy {
	fields := document.Fields()
	if v := fields.Get("version"); !v.Present() && document.IsMap() {
		v.Errorf(`"version" is missing: allot's own format begins with "version: %s", `+
			`and YuniKorn's with "partitions:"`, version)
	} else if text := v.Text(version); text != version {
		v.Errorf("this release reads version %s of the policy format, not %q", version, text)
		return nil
	}
	failed := document.Watch()

	// The top level is the root queue, which has no siblings to have a weight, a guarantee or a priority against.
	var r reader
	p := blankPolicy()
	p.Root.At = document.At()
	p.Root.Parent = true
	r.readPreemption(fields.Get("preemption"), &p.Preemption)
	p.Reservations = fields.Get("holds").Int(p.Reservations, 0, maxReservations)
	p.Pools = r.readPools(fields.Get("pools"))
	p.GrowsTo = readGrowsTo(fields.Get("growsTo"))
	r.readSubtree(fields, p.Root, top)

	readNodes(fields.Get("nodes"), &p.Nodes)
	p.DeviceClasses = readDeviceClasses(fields.Get("deviceClasses"))
	jobSettings(p).read(fields)
	if rules := fields.Get("placement"); rules.Present() {
		p.Placement = readRules(rules)
	} else {
		p.Placement = defaultPlacement(p.Root)
	}
	fields.Close()
	// After an error, what a key needs may be there and only misspelt.
	if !failed() {
		r.warnOfIdle(p)
		r.checkPastUse(p)
	}
	return p
}

// blankPolicy returns what a policy is where it says nothing.
func blankPolicy() *policy.Policy {
	p := policy.New(policy.NewLeaf(policy.RootName))
	p.Root.Submit = policy.ACL{}
	p.Root.OpenToNamesakes = true
	return p
}

func jobSettings(p *policy.Policy) plainSettings {
	return plainSettings{switches: []keyed[bool]{
		{"firstTaskPlacesJob", &p.FirstTaskPlacesJob}, {"admitInOrder", &p.AdmitInOrder},
		{"drainDropped", &p.DrainDropped},
	}}
}

func defaultPlacement(root *policy.Queue) []policy.Rule {
	if len(root.Children) == 0 {
		return policy.PerNamespace().Placement
	}
	return policy.New(policy.NewLeaf("")).Placement
}

// role is what a mapping describes, which decides the keys that it may have.
type role uint8

const (
	declared role = iota
	top
	leafTemplate
	parentTemplate
)

func (r *reader) readChild(v yamlfile.Value, parent *policy.Queue, as role) *policy.Queue {
	fields := v.Fields()
	defer fields.Close()
	q := parent.BlankChild()
	q.At = v.At()
	q.Parent = as == parentTemplate
	if as == declared {
		q.Name = v.Name()
	}
	q.Weight = readWeight(fields.Get("weight"), 1)
	q.Guarantee = readSize(fields.Get("guarantee"), true)
	offset, fence := fields.Get("priorityOffset"), fields.Get("priorityFence")
	q.PriorityOffset, q.PriorityFence = readPriority(offset, 0), fence.Bool(false)
	if !r.ranked {
		r.note(offset, fence)
	}
	r.readSubtree(fields, q, as)
	return q
}

// readSubtree reads the keys that root has too.
func (r *reader) readSubtree(fields *yamlfile.Fields, q *policy.Queue, as role) {
	q.Maximum = readSize(fields.Get("maximum"), false)
	r.readInPools(fields.Get("inPools"), q, as == top)
	q.MaxJobs = readCount(fields.Get("maxJobs"))
	q.Budget = readBudget(fields.Get("budget"))
	q.Limits = readLimits(fields.Get("limits"))
	readSubmit(fields.Get("submit"), q)
	q.Stopped = fields.Get("stopped").Bool(false)

	q.ShareOn = readResourceNames(fields.Get("shareOn"), q.ShareOn)
	q.HalfLife = r.readPastUse(fields.Get("pastUse"), q.HalfLife)
	q.Order = readOrder(fields.Get("order"), q.Order, policy.JobOrderKeys, policy.ByArrival)
	q.JobsShareOn = readResourceNames(fields.Get("jobsShareOn"), q.JobsShareOn)
	q.DefaultPriority = readPriority(fields.Get("defaultPriority"), q.DefaultPriority)
	q.MaxPriority = readPriority(fields.Get("maxPriority"), q.MaxPriority)
	if v := fields.Get("largestTask"); isNone(v) {
		q.LargestTask = nil
	} else if v.Present() {
		q.LargestTask = quantity.ReadLimit(v)
	}
	q.UserLimit = readOptional(fields.Get("userLimit"), q.UserLimit, readUserLimit)
	r.limitsUsers = r.limitsUsers || q.UserLimit != nil
	q.Drivers = readOptional(fields.Get("drivers"), q.Drivers, readDriverLimit)
	r.readPoolAccess(fields, q)
	readLifetimes(fields, q)
	r.readEviction(fields.Get("eviction"), &q.Preemption)
	if as != leafTemplate {
		r.readParent(fields, q, as)
	}
}

// readParent reads the keys that only a parent has.
func (r *reader) readParent(fields *yamlfile.Fields, q *policy.Queue, as role) {
	queueOrder, shareBy, createDepth := fields.Get("queueOrder"), fields.Get("shareBy"), fields.Get("createDepth")
	template, templateOfParents := fields.Get("template"), fields.Get("parentTemplate")
	var children yamlfile.Value
	if as == declared || as == top {
		children = fields.Get("queues")
		r.note(template, templateOfParents)
	}
	q.Parent = q.Parent || children.Present() || template.Present() || templateOfParents.Present()
	if !q.Parent {
		for _, v := range []yamlfile.Value{queueOrder, shareBy, createDepth} {
			if v.Present() {
				v.Errorf(`%q is about a queue's children, and %s is a leaf: to make it a parent, add "queues: {}"`,
					v.Name(), q.Name)
			}
		}
		return
	}
	q.QueueOrder = readOrder(queueOrder, q.QueueOrder, policy.QueueOrderKeys, policy.ByShare)
	q.ShareBy = yamlfile.OneOf(shareBy, q.ShareBy, policy.ShareBases...)
	q.CreateDepth = createDepth.Int(q.CreateDepth, 0, policy.MaxDepth)

	defer func(above bool) { r.ranked = above }(r.ranked)
	r.ranked = r.ranked || slices.Contains(q.QueueOrder, policy.ByPriority)
	q.Template = r.readChild(template, q, leafTemplate)
	if templateOfParents.Present() {
		q.ParentTemplate = r.readChild(templateOfParents, q, parentTemplate)
	}
	if children.IsList() {
		children.Errorf(`"queues" maps each name to its settings, as in "batch: {weight: 2}", and is not a list`)
		return
	}
	for _, v := range children.Entries() {
		// Aliases can multiply a small file into a million queues. Validate refuses even one queue too many.
		if r.queues > policy.MaxQueues || v.Stopped() {
			break
		}
		r.queues++
		q.Children = append(q.Children, r.readChild(v, q, declared))
	}
}

func readPriority(v yamlfile.Value, otherwise int32) int32 {
	return int32(v.Int(int(otherwise), math.MinInt32, math.MaxInt32))
}
