package kube

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/allot-scheduler/allot/internal/host/kube/keys"

	"k8s.io/utils/ptr"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/observe/view"
	"github.com/allot-scheduler/allot/internal/resource"
)

// Tree returns the queues.
func (s *Scheduler) Tree(ctx context.Context) (*view.Tree, error) {
	return s.readers.tree.get(ctx, func(ctx context.Context) (*view.Tree, error) {
		var describe func() *view.Tree
		if err := s.lend(ctx, func() { describe = s.copyTree(time.Now()) }); err != nil {
			return nil, err
		}
		return describe(), nil
	})
}

// copyTree leaves most of the work to the function that it returns, which any goroutine may call.
func (s *Scheduler) copyTree(now time.Time) func() *view.Tree {
	standings, names := s.engine.QueueStatuses(), s.names.Frozen()
	capacity, used := s.engine.Capacity()
	return func() *view.Tree {
		tree := &view.Tree{At: now, Capacity: names.Units(capacity.All()), Used: names.Units(used.All())}
		for i := range standings {
			tree.Queues = append(tree.Queues, describeQueue(&standings[i], names))
		}
		return tree
	}
}

func describeQueue(s *model.QueueStatus, names *resource.Names) view.Queue {
	state := "active"
	if s.Settings.Draining {
		state = "draining"
	} else if s.Settings.Stopped {
		state = "stopped"
	}
	return view.Queue{
		Path: s.Path, Leaf: !s.Settings.Parent, Declared: s.Declared, State: state, Weight: s.Settings.Weight,
		Used: names.Units(s.Used.All()), Terminating: names.Units(s.Terminating.All()), Waiting: names.Units(s.Waiting.All()), Demand: names.Units(s.Demand.All()),
		Guarantee: names.Units(s.Guarantee.All()), Share: names.Units(s.Share.All()), Maximum: names.Units(s.Maximum.All()),
		Jobs: s.Jobs, RunningJobs: s.RunningJobs, MaxJobs: s.Settings.MaxJobs,
	}
}

// Cluster returns the queues, nodes, pods and jobs.
func (s *Scheduler) Cluster(ctx context.Context) (*view.Cluster, error) {
	return s.readers.cluster.get(ctx, func(ctx context.Context) (*view.Cluster, error) {
		tree, err := s.Tree(ctx)
		if err != nil {
			return nil, err
		}
		nodes, err := collect(ctx, s, s.nodeViews)
		if err != nil {
			return nil, err
		}
		pods, err := collect(ctx, s, s.podViews)
		if err != nil {
			return nil, err
		}
		return view.NewCluster(tree, distinct(nodes), distinct(pods)), nil
	})
}

// distinct keeps the last of what has gone and come again between two turns.
func distinct[T view.Keyed](items []T) (kept []T) {
	place := make(map[string]int, len(items))
	for _, item := range items {
		key := item.Key()
		if i, seen := place[key]; seen {
			kept[i] = item
		} else {
			place[key], kept = len(kept), append(kept, item)
		}
	}
	return kept
}

func (s *Scheduler) nodeViews(yield func(*view.Node) bool) {
	units := s.sharedUnits()
	for n := range s.engine.Nodes() {
		node := s.nodes[n.Name]
		if !yield(&view.Node{
			Name: n.Name, Pool: n.Pool, Cordoned: node.Spec.Unschedulable, Labels: node.Labels,
			Capacity: units(n.Capacity), Used: units(n.Used), Reserved: units(n.Reserved),
		}) {
			return
		}
	}
}

func (s *Scheduler) podViews(yield func(*view.Pod) bool) {
	units := s.sharedUnits()
	for _, record := range s.pods {
		if (record.standIn != nil || s.owns(record.pod)) && !yield(s.describePod(record, units)) {
			return
		}
	}
}

// sharedUnits returns a function that names each distinct vector once.
func (s *Scheduler) sharedUnits() func(resource.Vector) resource.Units {
	known, key := map[string]resource.Units{}, []byte{}
	return func(v resource.Vector) resource.Units {
		if key = v.AppendKey(key[:0]); known[string(key)] == nil {
			known[string(key)] = s.names.Units(v.All())
		}
		return known[string(key)]
	}
}

func (s *Scheduler) describePod(record *podRecord, units func(resource.Vector) resource.Units) *view.Pod {
	pod := record.pod
	if record.standIn != nil {
		pod = record.standIn.expected
	}
	job, _ := s.engine.JobOf(record.key)
	p := &view.Pod{
		Namespace: record.pod.Namespace, Name: record.pod.Name, Job: record.jobName(), Queue: job.Queue, User: cmp.Or(job.User, record.facts.origin.User),
		State: view.Running, Node: record.node, Request: units(record.facts.request), Priority: ptr.Deref(pod.Spec.Priority, 0),
		Created: pod.CreationTimestamp.Time, Submitted: cmp.Or(record.facts.submitted, pod.CreationTimestamp.Time), Placeholder: record.standIn != nil,
	}
	switch {
	case record.state != bound && record.state != binding || record.preparation != nil || record.refused != nil:
		n := s.reporter.latest(record.key, record.pod)
		p.State, p.Node, p.Reason, p.Message = view.Waiting, n.node, cmp.Or(n.reason, keys.ReasonQueued), n.cause()
	case record.pod.DeletionTimestamp != nil || !record.evictedBy.IsZero():
		p.State = view.Terminating
	}
	return p
}

// jobName is that of a job of its own, for a pod that waits for its owner to be seen.
func (record *podRecord) jobName() view.JobName {
	if record.facts.jobKey == "" {
		return view.JobName{Namespace: record.pod.Namespace, Kind: podKind.Kind, Name: record.pod.Name}
	}
	return parseJobKey(record.facts.jobKey)
}

func parseJobKey(key string) (name view.JobName) {
	name.Namespace, key, _ = strings.Cut(key, "/")
	name.Namespace, _, _ = strings.Cut(name.Namespace, "@") // see ownJobKey
	name.Kind, name.Name, _ = strings.Cut(key, "/")
	return name
}

// cause is the message without the words that say who speaks.
func (n notice) cause() string {
	if _, cause, found := strings.Cut(n.message, ": "); found && strings.HasPrefix(n.message, "allot cannot ") {
		return cause
	}
	return n.message
}
