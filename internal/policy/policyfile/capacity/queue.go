package capacity

import (
	"cmp"
	"strings"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
	"github.com/allot-scheduler/allot/internal/text/diag"
)

// translator reads the tree of queues. The settings that need a state of their own each have their own reader.
type translator struct {
	source
	index      keyIndex
	capacities *capacities
	jobCaps    *jobCaps
	labels     *labels
	monitor    *monitor

	queues map[string]*queue // the declared queues, by path
	// listed counts the declared queues, and parentTemplates the templates that nest. Past the limit on either, the
	// tree is tooLarge.
	listed, parentTemplates int
	tooLarge                bool
	// creates is whether any queue lets others be created below it.
	creates bool
	// managed has the paths of the parents that create queues in the older way.
	managed []string
}

// queue is a queue or a template, with what its descendants need to know beyond the model.
type queue struct {
	*policy.Queue
	settings
	// path ends in * for a template.
	path   string
	parent *queue
	// below has its declared children, and the templates of the queues that may be created in it.
	below []*queue
	// parts is what the queue has in the partitions of node labels. Each part has the queue as its whole.
	parts map[string]*queue
	whole *queue
	// hasKeys is set for a part of which the file says anything.
	hasKeys bool

	kind capacityKind
	// share and maxShare are the guarantee and the maximum as fractions of the cluster, as far as percentages tell
	// them. Where they do not, share is 0 and maxShare is too high.
	share, maxShare float64
	// dividesAmounts is whether some children have absolute amounts, so that the others' percentages are of the rest.
	dividesAmounts bool
	// stoppedAt is the path of the queue whose state stops this queue, if any.
	stoppedAt string
	// protectedWithin is the inherited intra-queue-preemption.disable_preemption.
	protectedWithin bool
}

func (t *translator) readRoot(root *policy.Queue, at diag.Place) {
	q := &queue{
		Queue: root, settings: t.settingsOf(policy.RootName), path: policy.RootName,
		kind: percentage, share: 1, maxShare: 1,
	}
	t.queues[q.path] = q
	q.At = cmp.Or(q.get("queues").At, at)
	q.Parent = true
	// The leaves inherit their defaults from root, so that a conversion names only what differs.
	q.ShareOn = t.capacities.shared
	q.ShareBy = policy.ShareByCapacity
	q.CreateDepth = 0
	if len(t.capacities.shared) > 1 {
		q.JobsShareOn = []string{resource.MemoryName} // whatever the calculator
	}
	q.LargestTask = t.site.LargestTask
	q.MaxPriority = int32(t.site.Get("yarn.cluster.max-application-priority").Int(0))
	t.readUsualLimits(q)

	t.readSubtreeSettings(q)
	t.readRootParts(q)
	t.jobCaps.capAllJobs(q)
	t.listed = 1
	if !isParent(q.settings) {
		t.report.Errorf(q.At, "root has no queues: list them in %sroot.queues", prefix)
	}
	t.readChildren(q)
}

func (s source) settingsOf(path string) settings {
	return settings{s.site.Config, []string{prefix + path + "."}}
}

func isParent(s settings) bool {
	return len(s.get("queues").List()) > 0 ||
		s.get(managed+"enabled").Bool(false) || s.get(flexible+"enabled").Bool(false)
}

// child returns a queue below q that has nothing but what it inherits.
func (q *queue) child(name string, s settings, isParent bool) *queue {
	c := &queue{
		Queue:    &policy.Queue{Name: name, At: q.At, Weight: 1, Inherited: q.Inherited, Parent: isParent},
		settings: s, path: q.path + "." + cmp.Or(name, wildcard), parent: q,
		maxShare: q.maxShare, stoppedAt: q.stoppedAt, protectedWithin: q.protectedWithin,
	}
	c.CreateDepth = 0
	return c
}

// readChildren reads all that is below a declared parent.
func (t *translator) readChildren(q *queue) {
	list := q.get("queues")
	names := list.List()
	t.listed += len(names)
	if t.listed > policy.MaxQueues {
		t.refuseSize(list.At, "more than %d queues", policy.MaxQueues)
	} else if len(names) > 0 && strings.Count(q.path, ".") == policy.MaxDepth {
		t.refuseSize(list.At, "queues are nested more than %d deep", policy.MaxDepth)
	}
	if t.tooLarge {
		return
	}

	complete := true
	children := make([]*queue, 0, len(names))
	for _, name := range names {
		path := q.path + "." + name
		if err := policy.CheckName(name); err != nil {
			list.Errorf("%v", err)
			complete = false
			continue
		}
		if t.queues[path] != nil {
			list.Errorf("%s lists %s twice", list.Key, name)
			continue
		}
		s := t.settingsOf(path)
		child := q.child(name, s, isParent(s))
		child.At = cmp.Or(s.get("capacity").At, list.At)
		t.readCapacities(child)
		t.queues[path] = child
		children = append(children, child)
		q.Children = append(q.Children, child.Queue)
	}
	if complete && len(children) > 0 {
		t.capacities.checkCapacities(q, children, list)
		t.capacities.checkPartitions(q, children)
	}
	t.readAutoCreation(q, children)
	for _, child := range children {
		t.readQueue(child)
		if child.Parent {
			t.readChildren(child)
		}
	}
}

func (t *translator) refuseSize(at diag.Place, format string, limit int) {
	if !t.tooLarge {
		t.tooLarge = true
		t.report.Errorf(at, format, limit)
	}
}

// readQueue reads the own settings of a template, or of any queue but root, once its siblings' capacities are known.
func (t *translator) readQueue(q *queue) {
	t.capacities.readShare(q)
	readQueuePriority(q)
	t.readSubtreeSettings(q)
	if !q.Parent {
		readJobOrder(q)
		readLeafLimits(q)
		t.warnOfWeights(q)
		t.jobCaps.capLeafJobs(q)
	}
	t.capacities.joinParts(q)
	q.parent.below = append(q.parent.below, q)
}

// readShare works out the guarantee as a fraction of the cluster, and reads the maximum, which is checked against it.
func (c *capacities) readShare(q *queue) {
	if q.kind == percentage && !q.parent.dividesAmounts {
		q.share = q.parent.share * q.Guarantee[resource.MemoryName].Value / 100
	}
	c.readMaximum(q)
}

// readSubtreeSettings reads what root has too.
func (t *translator) readSubtreeSettings(q *queue) {
	readState(q)
	t.readACLs(q)
	t.readLargestTask(q)
	t.readUserWeights(q)
	t.monitor.readProtection(q)
	t.labels.readLabelAccess(q)
	readLifetimes(q)
	q.MaxJobs = readJobCap(q.get("max-parallel-apps").Or(t.jobCaps.parallel))
	if q.Parent {
		readQueueOrder(q)
	}
}
