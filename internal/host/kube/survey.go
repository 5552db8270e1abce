package kube

import (
	"cmp"

	v1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/host/kube/keys"
	"github.com/allot-scheduler/allot/internal/host/kube/pods"
	"github.com/allot-scheduler/allot/internal/observe/explain"
	"github.com/allot-scheduler/allot/internal/observe/view"
	"github.com/allot-scheduler/allot/internal/resource"
)

// viewer copies the scheduler's state for readers. It changes nothing that a decision reads.
type viewer struct {
	*env
	nodes map[string]*v1.Node
}

// copyTree leaves most of the work to the function that it returns, which any goroutine may call.
func (v *viewer) copyTree() func() *view.Tree {
	now, statuses, names := v.now(), v.engine.QueueStatuses(), v.names.Frozen()
	capacity, used := v.engine.Capacity()
	return func() *view.Tree {
		tree := &view.Tree{At: now, Capacity: names.Units(capacity.All()), Used: names.Units(used.All())}
		for i := range statuses {
			tree.Queues = append(tree.Queues, describeQueue(&statuses[i], names))
		}
		return tree
	}
}

func describeQueue(s *model.QueueStatus, names *resource.Names) view.Queue {
	q := view.Queue{
		Path: s.Path, Leaf: !s.Settings.Parent, Declared: s.Declared, State: stateOf(s), Weight: s.Settings.Weight,
		Used: names.Units(s.Used.All()), Terminating: names.Units(s.Terminating.All()),
		Waiting: names.Units(s.Waiting.All()), Demand: names.Units(s.Demand.All()),
		Guarantee: names.Units(s.Guarantee.All()), Share: names.Units(s.Share.All()),
		Maximum: names.Units(s.Maximum.All()),
		Jobs:    s.Jobs, RunningJobs: s.RunningJobs, MaxJobs: s.Settings.MaxJobs,
	}
	if s.PastUse != nil {
		q.PastUse = new(explain.PastUseFacts(*s.PastUse))
	}
	for _, budget := range s.Budgets {
		q.Budgets = append(q.Budgets, explain.BudgetFacts(budget))
	}
	return q
}

func stateOf(s *model.QueueStatus) string {
	switch {
	case s.State == model.Drained:
		return "drained"
	case s.State == model.Paused:
		return "paused"
	case s.Settings.Draining:
		return "draining"
	case s.Settings.Stopped:
		return "stopped"
	}
	return "active"
}

func (v *viewer) nodeViews(yield func(*view.Node) bool) {
	units := v.sharedUnits()
	for n := range v.engine.Nodes() {
		node := v.nodes[n.Name]
		if !yield(&view.Node{
			Name: n.Name, Pool: n.Pool, Cordoned: node.Spec.Unschedulable, Labels: node.Labels,
			Taints:   describeTaints(node.Spec.Taints),
			Capacity: units(n.Capacity), Used: units(n.Used), Reserved: units(n.Reserved),
		}) {
			return
		}
	}
}

func describeTaints(taints []v1.Taint) (described []view.Taint) {
	for _, t := range taints {
		described = append(described, view.Taint{Key: t.Key, Value: t.Value, Effect: string(t.Effect)})
	}
	return described
}

func (v *viewer) podViews(yield func(*view.Pod) bool) {
	units := v.sharedUnits()
	var buffer v1.Pod
	for record := range v.pods.All() {
		if v.schedulers.Owns(record.PodIn(&buffer)) && !yield(record.ShareView(v.describePod(record, units))) {
			return
		}
	}
}

// sharedUnits returns a function that names each distinct vector once.
func (v *viewer) sharedUnits() func(resource.Vector) resource.Units {
	known := map[string]resource.Units{}
	var key []byte
	return func(vector resource.Vector) resource.Units {
		key = vector.AppendKey(key[:0])
		if known[string(key)] == nil {
			known[string(key)] = v.names.Units(vector.All())
		}
		return known[string(key)]
	}
}

func (v *viewer) describePod(record *pods.Record, units func(resource.Vector) resource.Units) *view.Pod {
	own := record.PodIn(&v1.Pod{})
	pod := own
	if record.Placeholder != nil {
		pod = record.Described()
	}
	job, hasJob := v.engine.JobOf(record.Key)
	if !hasJob {
		job.Requested = record.Facts.Origin.Requested
	}
	p := &view.Pod{
		Namespace: own.Namespace, Name: own.Name, Job: record.JobName(), Queue: job.Queue,
		User: cmp.Or(job.User, record.Facts.Origin.User), State: view.Running, Node: record.Node,
		Request:  units(record.Facts.Devices.Charge(record.Facts.Request)),
		Priority: ptr.Deref(pod.Spec.Priority, 0),
		Created:  pod.CreationTimestamp.Time, Submitted: cmp.Or(record.Facts.Submitted, pod.CreationTimestamp.Time),
		Placeholder: record.Placeholder != nil, Owners: record.Facts.Owners, Group: job.Group,
		Requested: job.Requested, MoveRefusal: record.Transfer.Get().Refusal, Nice: record.Steering.Get().Nice,
	}
	switch {
	case record.Node == "" || record.Start.IsStalled():
		status := record.Status()
		p.State = view.Waiting
		p.Node, p.Reason, p.Message = status.Node, cmp.Or(status.Reason, keys.ReasonQueued), status.Cause()
	case !record.GoneBy().IsZero():
		p.State = view.Terminating
	}
	return p
}
