package claims

import (
	"context"
	"errors"
	"hash/maphash"
	"time"

	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/dynamic-resource-allocation/structured"
)

const (
	// searchWait is how long the owner waits for a search. An ordinary search ends well within it, so its pod keeps
	// its place in the queue.
	searchWait = 10 * time.Millisecond
	// planSearchWait is searchWait for a pod whose victims are going already. No answer would cancel its plan.
	planSearchWait = 250 * time.Millisecond
	// A search that has not ended after quickSearchTimeout begins again when the slow searches before it have ended.
	quickSearchTimeout = 50 * time.Millisecond
	// After searchTimeout a slow search counts as a refusal.
	searchTimeout = time.Second
)

// allocator finds devices for claims on a node. It returns no allocations if there are none.
type allocator func(
	context.Context, *v1.Node, []*resourcev1.ResourceClaim, []*resourcev1.ResourceSlice, *structured.AllocatedState,
) ([]resourcev1.AllocationResult, error)

// search is a goroutine that looks for devices. It reads only copies, and its result is complete once done is closed.
type search struct {
	result *result
	done   chan struct{}
	cancel context.CancelFunc
}

// slowQueue lets one slow search run at a time. Namespaces take turns, however many claims each has.
type slowQueue struct {
	running chan struct{}
	// Namespaces are hashed to these, so that nothing is kept of a namespace that has gone.
	entrances [256]chan struct{}
	seed      maphash.Seed
}

func newSlowQueue() *slowQueue {
	q := &slowQueue{running: make(chan struct{}, 1), seed: maphash.MakeSeed()}
	for i := range q.entrances {
		q.entrances[i] = make(chan struct{}, 1)
	}
	return q
}

// run calls f when its turn comes, unless ctx ends first.
func (q *slowQueue) run(ctx context.Context, namespace string, f func()) {
	entrance := q.entrances[maphash.String(q.seed, namespace)%uint64(len(q.entrances))]
	for _, gate := range []chan struct{}{entrance, q.running} {
		select {
		case gate <- struct{}{}:
			defer func() { <-gate }()
		case <-ctx.Done():
			return
		}
	}
	f()
}

// search returns what the allocator says of some claims, or nil if that is not known yet.
func (b *Broker) search(o *option, p *problem, wanted []usedClaim) *result {
	g, wait := o.group, b.searchWait
	if g.search != nil {
		return nil
	}
	if max(g.reviewedIn, g.resumesUntil) >= b.budget.turn {
		wait = max(wait, planSearchWait)
	}
	s := b.startSearch(o, p, wanted)
	b.budget.progressed = true
	select {
	case <-s.done:
		g.remember(s.result)
		return s.result
	case <-time.After(wait):
	}
	g.search = s
	b.searching.Insert(g)
	go func() {
		<-s.done
		b.Ring()
	}()
	return nil
}

func (b *Broker) startSearch(o *option, p *problem, wanted []usedClaim) *search {
	ctx, cancel := context.WithCancel(b.ctx)
	s := &search{result: &result{problem: *p}, done: make(chan struct{}), cancel: cancel}
	var claims []*resourcev1.ResourceClaim
	for _, w := range wanted {
		claims = append(claims, w.claim)
	}
	var reachable []*resourcev1.ResourceSlice
	used := &structured.AllocatedState{
		AllocatedDevices:         sets.New[structured.DeviceID](),
		AggregatedCapacity:       structured.NewConsumedCapacityCollection(),
		AllocatedSharedDeviceIDs: sets.New[structured.SharedDeviceID](),
	}
	for i, pool := range p.pools {
		reachable = append(reachable, o.Slices(pool, p.used[i])...)
		p.used[i].AddTo(used)
	}
	try := func(timeout time.Duration) (timedOut bool) {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		s.result.err = nil // which may be the timeout of an earlier try
		allocations, err := b.allocate(ctx, p.node, claims, reachable, used)
		if err == nil && len(allocations) == len(claims) {
			s.result.allocations = allocations
			return false
		}
		if !errors.Is(err, structured.ErrFailedAllocationOnNode) {
			s.result.err = err
		}
		return err != nil && ctx.Err() != nil
	}
	go func() {
		defer close(s.done)
		defer cancel()
		timedOut := try(quickSearchTimeout)
		if timedOut {
			b.slowQueue.run(ctx, claims[0].Namespace, func() { try(searchTimeout) })
		}
	}()
	return s
}

// collectSearches reports whether any search has ended that the owner did not wait for.
func (b *Broker) collectSearches() (ended bool) {
	for g := range b.searching {
		select {
		case <-g.search.done:
			g.remember(g.search.result)
			g.search = nil
			b.searching.Delete(g)
			ended = true
		default:
		}
	}
	return ended
}
