package pending

import (
	"iter"
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/affinity"
	"github.com/allot-scheduler/allot/internal/engine/fit"
	"github.com/allot-scheduler/allot/internal/engine/heap"
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/engine/nodeindex"
	"github.com/allot-scheduler/allot/internal/engine/side"
	"github.com/allot-scheduler/allot/internal/engine/state"
)

// Blocked keeps each refused class with what refused it, where it costs nothing until that changes:
//
//	a fixed limit     until that account's use falls
//	a dynamic limit   until a start in its leaf, or any event
//	the nodes         until a node that takes it is freed, or a counter of its rules changes
//
// The class is then requeued. The next step probes it, and it becomes active or is blocked again.
//
// When the nodes take none of the active classes, those stay active. In a full cluster the next free resources would
// otherwise requeue a class in every queue, only for all but one to be blocked again.
type Blocked struct {
	state    *state.State
	judge    *fit.Judge
	order    *Order
	timeouts *Timeouts

	onNodes       heap.Heap[*Class]
	watchers      map[*affinity.Counter]map[*Class]struct{} // the same classes, by the counters of their rules
	accounts      side.Table[blockedOnQuota]
	limitedLeaves map[*state.Queue]struct{}
	requeued      heap.Heap[*Class]
	isProbing     bool                       // a step has stopped part way through the requeued classes
	smallest      nodeindex.Requests[*Class] // the classes of onNodes again, by their smallest members
	activeShapes  nodeindex.Requests[*fit.Shape]
	activeUses    side.Table[int] // by shape, how often it is in an active class
	lastTaken     *fit.Shape      // the shape to ask about first
	gangProbes    gangProbes

	// These have changed since RequeueHelped last ran.
	freedNodes     []*state.Node
	isFreed        side.Table[bool] // by node
	freedAccounts  []*state.Account
	limitsMoved    bool
	answersChanged bool
}

type blockedOnQuota struct {
	classes heap.Heap[*Class]
	isFreed bool
}

// MaxNodesToTest is how many freed nodes are worth a test each. With more, a search of the index is cheaper.
const MaxNodesToTest = 8

func newBlocked(s *state.State, judge *fit.Judge, order *Order, timeouts *Timeouts) *Blocked {
	return &Blocked{
		state: s, judge: judge, order: order, timeouts: timeouts,
		watchers: map[*affinity.Counter]map[*Class]struct{}{}, limitedLeaves: map[*state.Queue]struct{}{},
	}
}

// Next returns the class whose turn it is, or nil if the nodes take no active class. It is for after ProbeNext is done.
func (b *Blocked) Next() *Class {
	c := b.order.of(b.order.tree.Root).next
	if c == nil || b.judge.BestNode(c.Shapes[0]) == nil && !b.nodesTakeAnActiveShape() {
		b.gangProbes = gangProbes{}
		return nil
	}
	return c
}

func (b *Blocked) nodesTakeAnActiveShape() bool {
	if s := b.lastTaken; s != nil && b.activeUses.Get(s.ID) > 0 && b.judge.BestNode(s) != nil {
		return true
	}
	b.lastTaken = nil
	for s := range b.activeShapes.MayFit(b.state.Nodes.InOrder().Room()) {
		if b.judge.BestNode(s) != nil {
			b.lastTaken = s
			return true
		}
	}
	return false
}

// ProbeNext makes the first requeued class active or blocks it again, and reports whether there was such a class.
// Only classes that can start may compete, because a parent's rank depends on whose turn it is below.
func (b *Blocked) ProbeNext() bool {
	b.isProbing = len(b.requeued) > 0
	if !b.isProbing {
		return false
	}
	c := b.requeued.First().Value
	if refusal := b.probe(c); refusal.Refuses() {
		b.Block(c, refusal)
		return true
	}
	c.turn.active.Push(&c.item)
	b.countActive(c, 1)
	b.order.followActive(c.turn)
	return true
}

// Block keeps a class with what has refused it.
func (b *Blocked) Block(c *Class, refusal fit.Refusal) {
	b.remove(c)
	c.HasGivenUp = refusal.HasGivenUp
	switch {
	case refusal.Kind == model.NoNode:
		b.onNodes.Push(&c.item)
		b.watch(c)
		if c.untimed > 0 && b.judge.TakesAny(c.Need) {
			for e := range c.Entries {
				b.timeouts.Start(e.Unit)
			}
		}
	case refusal.Account != nil:
		b.accounts.Of(refusal.Account.ID).classes.Push(&c.item)
	default:
		c.leaf.limited.Push(&c.item)
		b.limitedLeaves[c.Path.Leaf] = struct{}{}
	}
	b.order.followActive(c.turn)
}

// IsOnNodes reports whether the nodes have refused a class, and nothing has happened since that could help it.
func (b *Blocked) IsOnNodes(c *Class) bool { return c.item.In(&b.onNodes) }

// Rivals yields, in no particular order, the classes that may lack what a job's start would take. They are blocked on
// the nodes, on a share of drivers, or on one of the job's accounts.
func (b *Blocked) Rivals(j *state.Job) iter.Seq[*Class] {
	return func(yield func(*Class) bool) {
		yieldAll := func(classes heap.Heap[*Class]) bool {
			return !slices.ContainsFunc(classes, func(item *heap.Item[*Class]) bool { return !yield(item.Value) })
		}
		if !yieldAll(b.onNodes) {
			return
		}
		for _, a := range j.AccountPath.Accounts {
			if !yieldAll(b.accounts.Of(a.ID).classes) {
				return
			}
		}
		if len(b.limitedLeaves) == 0 {
			return
		}
		for leaf := range b.limitedLeaves {
			if leaf.Settings.Drivers != nil && !yieldAll(b.order.of(leaf).limited) {
				return
			}
		}
	}
}

// IsRival reports whether [Blocked.Rivals] has a class.
func (b *Blocked) IsRival(c *Class, j *state.Job) bool {
	isBlockedOn := func(a *state.Account) bool { return c.item.In(&b.accounts.Of(a.ID).classes) }
	return b.IsOnNodes(c) || c.item.In(&c.leaf.limited) && c.Path.Leaf.Settings.Drivers != nil ||
		slices.ContainsFunc(j.AccountPath.Accounts, isBlockedOn)
}

// Requeue has the next step probe a class, unless it is active.
func (b *Blocked) Requeue(c *Class) {
	if !c.item.In(&c.turn.active) {
		b.requeue(c)
	}
}

func (b *Blocked) requeue(c *Class) {
	b.remove(c)
	b.requeued.Push(&c.item)
}

// remove takes a class out of whichever heap it is in.
func (b *Blocked) remove(c *Class) {
	if c.item.In(&c.turn.active) {
		b.countActive(c, -1)
	}
	if b.IsOnNodes(c) {
		b.unwatch(c)
	}
	c.item.Remove()
}

func (b *Blocked) countActive(c *Class, delta int) {
	for _, s := range c.Shapes {
		uses := b.activeUses.Of(s.ID)
		if *uses == 0 {
			b.activeShapes.Add(s.ID, s, &s.Request)
		}
		*uses += delta
		if *uses == 0 {
			b.activeShapes.Remove(s.ID)
		}
	}
}

func (b *Blocked) watch(c *Class) {
	b.smallest.Add(c.ID, c, &c.Smallest)
	if !c.HasRules {
		return
	}
	for counter := range c.Counters {
		if b.watchers[counter] == nil {
			b.watchers[counter] = map[*Class]struct{}{}
		}
		b.watchers[counter][c] = struct{}{}
	}
}

func (b *Blocked) unwatch(c *Class) {
	b.smallest.Remove(c.ID)
	if !c.HasRules {
		return
	}
	for counter := range c.Counters {
		delete(b.watchers[counter], c)
		if len(b.watchers[counter]) == 0 {
			delete(b.watchers, counter)
		}
	}
}
