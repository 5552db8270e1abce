package kube

import (
	"context"
	"iter"
	"runtime/debug"
	"time"

	"github.com/allot-scheduler/allot/internal/observe/metrics"
	"github.com/allot-scheduler/allot/internal/observe/view"
	"github.com/allot-scheduler/allot/internal/policy"
)

// Readers borrow the owner for short turns, one at a time, and only to copy. Between two it is left alone for
// readerRest times as long, so all readers together take a fifth of its time at most, however many or slow they are.
const readerRest = 4

// readers is what they share.
type readers struct {
	turn    chan struct{}
	tree    recent[view.Tree]
	cluster recent[view.Cluster]
}

// lend has the owner run read, and returns when it has.
func (s *Scheduler) lend(ctx context.Context, read func()) error {
	if !s.synced.Load() {
		return view.ErrNotScheduling
	}
	select {
	case s.readers.turn <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	took := make(chan time.Duration, 1)
	err := s.call(ctx, func() {
		began := time.Now()
		read()
		took <- time.Since(began)
	})
	if err != nil {
		took <- 0
	}
	time.AfterFunc(readerRest*<-took, func() { <-s.readers.turn })
	return err
}

// itemsPerTurn takes the owner about a millisecond.
const itemsPerTurn = 1024

// collect has the owner go through a long sequence over many turns.
func collect[T any](ctx context.Context, s *Scheduler, sequence iter.Seq[T]) (all []T, err error) {
	next, stop := iter.Pull(sequence)
	defer stop()
	for more := true; more && err == nil; {
		err = s.lend(ctx, func() {
			for range itemsPerTurn {
				var item T
				if item, more = next(); more {
					all = append(all, item)
				}
			}
		})
	}
	return all, err
}

// About describes this copy.
func (s *Scheduler) About() view.About {
	status := view.PolicyStatus{PolicyState: view.PolicyCurrent}
	if s.config.PolicySource != nil {
		status = s.config.PolicySource.Status()
	}
	return view.About{
		Version: Version(), Cluster: s.config.Cluster.Host, SchedulerNames: s.config.SchedulerNames, TrustUserAnnotation: s.config.TrustUserAnnotation,
		Started: s.started, Scheduling: s.synced.Load(), Ready: s.Ready(), PolicyStatus: status,
	}
}

// Version returns allot's, as the Go toolchain has recorded it.
func Version() string {
	if info, found := debug.ReadBuildInfo(); found && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

// Policy returns the one in force.
func (s *Scheduler) Policy() *policy.Policy { return s.policy.Load() }

// Namespaces returns the names of the cluster's namespaces. Any goroutine may call it.
func (s *Scheduler) Namespaces() []string { return s.watch.namespaces.GetStore().ListKeys() }

// Meter returns the counts of what the scheduler has done.
func (s *Scheduler) Meter() *metrics.Meter { return s.meter }
