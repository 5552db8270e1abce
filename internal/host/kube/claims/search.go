package claims

import (
	"context"
	"errors"
	"hash/maphash"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/dynamic-resource-allocation/structured"
)

const (
	// searchWait is how long the owner waits for a search. An ordinary search ends well within it, so its pod keeps
	// its place in the queue.
	searchWait = 10 * time.Millisecond
	// A search that has not ended after quickSearchTimeout begins again when the slow searches before it have ended.
	quickSearchTimeout = 50 * time.Millisecond
	// After searchTimeout a slow search counts as a refusal.
	searchTimeout = time.Second
	// maxResults is how many results a group keeps for one node. A gang needs one for each of its members there.
	maxResults = 256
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

// findDevices returns what the allocator says of some claims on a node, or nil if that is not known yet.
func (b *Broker) findDevices(g *group, wanted *unallocated, node *v1.Node) *result {
	now, err := b.currentInventory()
	if err != nil {
		b.postpone(g)
		return nil
	}
	pools := slices.Concat(b.catalog.local[node.Name], b.catalog.shared)
	p := problem{specs: wanted.specs, node: node, classes: b.catalog.classes, pools: pools}
	p.measure(now)
	for _, r := range g.results[node.Name] {
		if r.answers(&p) {
			return r
		}
	}
	if g.search != nil {
		return nil
	}
	s := b.startSearch(p, wanted.claims, now.allocated)
	b.budget.progressed = true
	select {
	case <-s.done:
		g.remember(s.result)
		return s.result
	case <-time.After(b.searchWait):
	}
	g.search = s
	b.searching.Insert(g)
	go func() {
		<-s.done
		b.Ring()
	}()
	return nil
}

func (b *Broker) startSearch(p problem, claims []*resourcev1.ResourceClaim, used *structured.AllocatedState) *search {
	ctx, cancel := context.WithCancel(b.ctx)
	s := &search{result: &result{problem: p}, done: make(chan struct{}), cancel: cancel}
	var reachable []*resourcev1.ResourceSlice
	for _, pool := range p.pools {
		reachable = append(reachable, pool.slices...)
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

// remember puts a new result after the older results, so that a gang that is tried again is given the same devices.
func (g *group) remember(r *result) {
	known := slices.DeleteFunc(g.results[r.node.Name], func(old *result) bool {
		return old.releasedIn != 0 && old.releasedIn < r.releasedIn
	})
	if len(known) == maxResults {
		known = slices.Delete(known, 0, 1)
	}
	g.results[r.node.Name] = append(known, r)
}

// currentInventory fails only while claims change too fast to be copied.
func (b *Broker) currentInventory() (*inventory, error) {
	const maxTries = 8
	if b.inventory != nil && b.inventory.epoch == b.epoch {
		return b.inventory, nil
	}
	for try := 1; ; try++ {
		allocated, err := b.devices.ResourceClaims().GatherAllocatedState()
		if err == nil {
			b.inventory = newInventory(allocated, b.epoch)
			return b.inventory, nil
		} else if try == maxTries {
			return nil, err
		}
	}
}

func (b *Broker) readCatalog() {
	all, slicesErr := b.devices.ResourceSlices().ListWithDeviceTaintRules()
	classes, classesErr := b.devices.DeviceClasses().List()
	if err := errors.Join(slicesErr, classesErr); err != nil {
		b.Log.Error("cannot list devices", "error", err)
		return
	}
	b.catalog = newCatalog(b.catalog, all, classes)
}
