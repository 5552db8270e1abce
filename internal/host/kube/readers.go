package kube

import (
	"context"
	"runtime/debug"
	"time"

	"github.com/allot-scheduler/allot/internal/host/loop"
	"github.com/allot-scheduler/allot/internal/observe/explain"
	"github.com/allot-scheduler/allot/internal/observe/metrics"
	"github.com/allot-scheduler/allot/internal/observe/view"
	"github.com/allot-scheduler/allot/internal/policy"
)

// read has the owner run a function that only copies, and returns when it has.
func (s *Scheduler) read(ctx context.Context, read func()) error {
	if !s.isScheduling.Load() {
		return view.ErrNotScheduling
	}
	return s.owner.Read(ctx, read)
}

// Tree returns the queues.
func (s *Scheduler) Tree(ctx context.Context) (*view.Tree, error) {
	return s.tree.Get(ctx, func(ctx context.Context) (*view.Tree, error) {
		var describe func() *view.Tree
		if err := s.read(ctx, func() { describe = s.viewer.copyTree() }); err != nil {
			return nil, err
		}
		return describe(), nil
	})
}

// Cluster returns the queues, nodes, pods and jobs.
func (s *Scheduler) Cluster(ctx context.Context) (*view.Cluster, error) {
	return s.cluster.Get(ctx, s.survey)
}

func (s *Scheduler) survey(ctx context.Context) (*view.Cluster, error) {
	tree, err := s.Tree(ctx)
	if err != nil {
		return nil, err
	}
	nodeViews, err := loop.Collect(ctx, s.read, s.viewer.nodeViews)
	if err != nil {
		return nil, err
	}
	podViews, err := loop.Collect(ctx, s.read, s.viewer.podViews)
	if err != nil {
		return nil, err
	}
	return view.NewCluster(tree, distinct(nodeViews), distinct(podViews)), nil
}

// distinct keeps the last of what has gone and come again between two turns.
func distinct[T view.Keyed](items []T) (kept []T) {
	place := make(map[string]int, len(items))
	for _, item := range items {
		key := item.Key()
		if i, seen := place[key]; seen {
			kept[i] = item
		} else {
			place[key] = len(kept)
			kept = append(kept, item)
		}
	}
	return kept
}

// Plans returns the recent preemptions, the newest first.
func (s *Scheduler) Plans(ctx context.Context) (plans []view.Plan, err error) {
	err = s.read(ctx, func() { plans = s.journal.NewestFirst() })
	return plans, err
}

// Explain says why a pod waits, where it runs, or for whom it was evicted.
func (s *Scheduler) Explain(ctx context.Context, namespace, name string) (x *view.Explanation, err error) {
	key := namespace + "/" + name
	var isForecast bool
	err = s.read(ctx, func() { x, isForecast = s.viewer.explain(key, view.ScopeOf(ctx)) })
	if isForecast {
		explain.AddEstimate(x, s.estimate(ctx, key), time.Now())
	}
	if err == nil && x == nil {
		return s.explainEnded(ctx, key)
	}
	return x, err
}

// Usage returns all that has been recorded, up to a moment ago.
func (s *Scheduler) Usage(ctx context.Context) (*view.Usage, error) {
	return s.usage.Get(ctx, func(ctx context.Context) (*view.Usage, error) {
		if err := s.read(ctx, s.bookkeeper.take); err != nil {
			return nil, err
		}
		return view.UsageOf(s.bookkeeper.enter()), nil
	})
}

// About describes this replica.
func (s *Scheduler) About() view.About {
	status := view.PolicyStatus{PolicyState: view.PolicyCurrent}
	if s.config.PolicySource != nil {
		status = s.config.PolicySource.Status()
	}
	return view.About{
		Version: Version(), Cluster: s.config.Cluster.Host,
		SchedulerNames: s.config.SchedulerNames, TrustUserAnnotation: s.config.TrustUserAnnotation,
		Started: s.started, Scheduling: s.isScheduling.Load(), Ready: s.Ready(), PolicyStatus: status,
		UsageStatus: s.bookkeeper.status(), LastContact: s.lastContact(),
	}
}

// lastContact is when the API server last answered while the pods were being watched.
func (s *Scheduler) lastContact() time.Time {
	answered := s.contact.LastAnswer()
	if watched := s.watch.CurrentAt(answered); watched.Before(answered) {
		return watched
	}
	return answered
}

// Version returns allot's version, as the Go toolchain has recorded it.
func Version() string {
	if info, found := debug.ReadBuildInfo(); found && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

// Policy returns the policy in force.
func (s *Scheduler) Policy() *policy.Policy { return s.policy.Load() }

// Namespaces returns the names of the cluster's namespaces.
func (s *Scheduler) Namespaces() []string { return s.watch.Namespaces() }

// Meter returns the counts of what the scheduler has done.
func (s *Scheduler) Meter() *metrics.Meter { return s.meter }
