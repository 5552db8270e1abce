package kube

import (
	"context"
	"sync"
	"time"

	"github.com/allot-scheduler/allot/internal/host/kube/crds"
	"github.com/allot-scheduler/allot/internal/host/loop"
)

const (
	// stopTimeout is how long a stopping scheduler waits for the bindings and evictions in flight.
	stopTimeout     = 5 * time.Second
	lastSaveTimeout = 3 * time.Second
	pruneInterval   = time.Minute
)

// Run schedules until ctx ends, and then lets the bindings and evictions that are under way finish. It reports whether
// they all have, and fails only if it cannot begin when its turn comes.
func (s *Scheduler) Run(ctx context.Context) (finished bool, err error) {
	var background sync.WaitGroup
	defer background.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	background.Go(func() { s.contact.Keep(ctx, s.clients, s.config.Log) })
	// A decision made on part of the cluster could overcommit the rest.
	hasSynced := s.watch.Start(ctx) && s.broker.Start(ctx)
	if !hasSynced {
		return true, nil
	}
	s.watch.LoadOwners(ctx, s.config.SchedulerNames)
	defer s.isStandingBy.Store(false)
	if err := s.standBy(ctx); err != nil {
		return true, err
	}
	background.Go(func() { crds.Keep(ctx, s.clients, s.config.Log) })
	s.queueObjects.Follow(ctx)
	s.bookkeeper.load(ctx)
	inherited := s.loadState(ctx)
	s.owner.RunPosted()
	s.readCluster(inherited, time.Now())
	s.isScheduling.Store(true)
	defer s.isScheduling.Store(false)
	background.Go(func() { s.saveState(ctx) })
	background.Go(func() { s.queueObjects.Publish(ctx, s.surveyQueues) })
	var bookkeeping sync.WaitGroup
	bookkeeping.Go(func() { s.bookkeeper.keep(ctx) })
	defer func() {
		stop()
		bookkeeping.Wait()
		s.saveLastUsage(ctx)
	}()
	lasting, abandonWrites := context.WithCancel(context.WithoutCancel(ctx))
	defer abandonWrites()
	// An informer that has stopped takes no more handlers, which is no failure.
	if err := s.live.Start(ctx, lasting, &background); err != nil && ctx.Err() == nil {
		return true, err
	}
	s.config.Log.Info("scheduling",
		"names", s.config.SchedulerNames, "nodes", len(s.clusterSync.nodes), "pods", s.pods.Len())

	for ctx.Err() == nil {
		more := s.takeTurn(lasting, time.Now())
		s.owner.Await(ctx, s.alarm(more))
	}
	return s.awaitWrites(lasting), nil
}

// alarm rings when the owner next has something to do, even if nothing happens. It is nil if there is no such time.
func (s *Scheduler) alarm(isBusy bool) <-chan time.Time {
	if isBusy {
		return time.After(0)
	}
	work := loop.Demand
	// While no binding can go out the engine is not stepped, so its deadline would stay in the past.
	if s.binder.queue.free() > 0 {
		work |= loop.Steps | loop.Spending
	}
	if next, pending := s.loop.Next(work); pending {
		return time.After(time.Until(next))
	}
	return nil
}

// standBy waits for this replica's turn. The engine hears of no pod until then, so a takeover decides as a restart
// would.
func (s *Scheduler) standBy(ctx context.Context) error {
	if s.config.AwaitTurn == nil {
		return nil
	}
	s.isStandingBy.Store(true)
	waiting, endWait := context.WithCancel(context.WithoutCancel(ctx))
	var err error
	go func() {
		defer endWait()
		following, stopFollowing := context.WithCancel(ctx)
		var follower sync.WaitGroup
		follower.Go(func() { s.bookkeeper.follow(following) })
		err = s.config.AwaitTurn(ctx)
		stopFollowing()
		follower.Wait()
		if err == nil {
			err = s.watch.CatchUp(ctx)
			s.watch.LoadOwners(ctx, s.config.SchedulerNames)
		}
	}()
	for pruneAt := time.Now().Add(pruneInterval); waiting.Err() == nil; {
		s.owner.Await(waiting, nil)
		// Every change wakes the owner, so none can pile up while it sleeps.
		if now := time.Now(); now.After(pruneAt) {
			s.watch.PruneChanges()
			s.broker.CatchUp() // which knows no pod yet
			pruneAt = now.Add(pruneInterval)
		}
	}
	return err
}

// saveLastUsage leaves the next leader nothing to lose.
func (s *Scheduler) saveLastUsage(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastSaveTimeout)
	defer cancel()
	s.bookkeeper.close(ctx)
}

// awaitWrites reports whether every binding and eviction has had its answer in time.
func (s *Scheduler) awaitWrites(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, stopTimeout)
	defer cancel()
	for s.binder.queue.inFlight > 0 || s.live.IsEvicting() {
		if ctx.Err() != nil {
			s.config.Log.Warn("stopping with calls unanswered",
				"bindings", s.binder.queue.inFlight, "evicting", s.live.IsEvicting())
			// An event that is still being written cannot surprise the next leader.
			return s.binder.queue.inFlight == 0 && s.live.StopEvicting()
		}
		s.owner.Await(ctx, nil)
	}
	return true
}
