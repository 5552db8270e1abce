package engine

import (
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/affinity"
	. "github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/resource"
)

// A refused class sleeps on what refused it, and costs nothing until that changes:
//
//	a fixed limit   in that account's stopped line, until the account's use falls
//	a gate          in its leaf's gated line, until a start in that leaf, or any event
//	the nodes       in the stranded line, until a node that takes it gains room or a counter that it watches eases
//
// It is then roused. Step probes it, and it wakes or goes back to sleep.
//
// When the nodes take none of the awake classes, those are left awake. In a full cluster the next free room would
// otherwise rouse a class in every queue, only for all but one to be put back.
type sleepers struct {
	stranded    line[*class]
	watchers    map[*affinity.Counter]map[*class]struct{} // stranded classes, by the counters of their rules
	gatedLeaves map[*queue]struct{}
	roused      line[*class]
	awakeShapes map[*shape]int // how often each is in an awake class
	lastTaken   *shape         // the one to ask about first
	probing     bool           // Step has stopped part way through the roused

	// What has changed since rouseHelped last ran.
	easedNodes    []*node
	easedAccounts []*account
	gatesEased    bool
	reshaped      bool // a node or a hold came, went or changed, and with it perhaps the answer of any rule
}

// With more eased nodes than this, a search of the index is cheaper than a test of each.
const mostNodesToTest = 8

func (s *sleepers) anythingEased() bool {
	return s.reshaped || len(s.easedNodes) > 0 || len(s.easedAccounts) > 0 || s.gatesEased
}

func (e *Engine) putToSleep(c *class, reason Reason, full *account) {
	e.unseat(c)
	switch {
	case reason.Kind == NoNode:
		c.seat.join(&e.sleep.stranded)
		e.startTimeouts(c)
		for counter := range c.counters {
			if e.sleep.watchers[counter] == nil {
				e.sleep.watchers[counter] = map[*class]struct{}{}
			}
			e.sleep.watchers[counter][c] = struct{}{}
		}
	case full != nil:
		c.seat.join(&full.stopped)
	default:
		c.seat.join(&c.leaf().gated)
		e.sleep.gatedLeaves[c.leaf()] = struct{}{}
	}
	e.rerankPath(c.leaf())
}

func (e *Engine) rouse(c *class) {
	e.unseat(c)
	c.seat.join(&e.sleep.roused)
}

func (e *Engine) rouseIfAsleep(c *class) {
	if c.seat.line != &c.leaf().awake {
		e.rouse(c)
	}
}

func (e *Engine) wake(c *class) {
	c.seat.join(&c.leaf().awake)
	e.countAwake(c, 1)
	e.rerankPath(c.leaf())
}

func (e *Engine) countAwake(c *class, delta int) {
	for _, s := range c.shapes {
		if e.sleep.awakeShapes[s] += delta; e.sleep.awakeShapes[s] == 0 {
			delete(e.sleep.awakeShapes, s)
		}
	}
}

// nodesTakeAnAwakeShape reports whether it is worth trying any awake class.
func (e *Engine) nodesTakeAnAwakeShape() bool {
	if s := e.sleep.lastTaken; s != nil && e.sleep.awakeShapes[s] > 0 && e.bestNode(s) != nil {
		return true
	}
	for s := range e.sleep.awakeShapes {
		if e.bestNode(s) != nil {
			e.sleep.lastTaken = s
			return true
		}
	}
	e.sleep.lastTaken = nil
	return false
}

// unseat takes a class out of whichever line it is in.
func (e *Engine) unseat(c *class) {
	if c.seat.line == &c.leaf().awake {
		e.countAwake(c, -1)
	}
	if c.seat.line == &e.sleep.stranded {
		for counter := range c.counters {
			if delete(e.sleep.watchers[counter], c); len(e.sleep.watchers[counter]) == 0 {
				delete(e.sleep.watchers, counter)
			}
		}
	}
	c.seat.leave()
}

// counters yields the counters on which the class's rules depend.
func (c *class) counters(yield func(*affinity.Counter) bool) {
	for _, s := range c.shapes {
		for counter := range s.checks.Counters() {
			if !yield(counter) {
				return
			}
		}
	}
}

// roomFreed notes that a task has left a node and, unless it was another scheduler's, a job.
func (e *Engine) roomFreed(n *node, j *job) {
	e.easeNode(n)
	e.rouseWatchers()
	e.stir()
	if j != nil {
		e.easeAccounts(j)
	}
}

func (e *Engine) easeAccounts(j *job) {
	for _, a := range j.payer.accounts {
		e.easeAccount(a)
	}
}

func (e *Engine) easeAccount(a *account) {
	if len(a.stopped) > 0 && !a.eased {
		a.eased = true
		e.sleep.easedAccounts = append(e.sleep.easedAccounts, a)
	}
}

func (e *Engine) nodeChanged(n *node) {
	e.easeNode(n)
	e.sleep.reshaped, e.plans.shaken = true, true
	e.nodesVersion++
	e.stir()
	e.topology.TakeFreed() // every watcher will be roused anyway
}

func (e *Engine) easeNode(n *node) {
	e.holds.noteEased(n)
	if !n.eased && len(e.sleep.stranded) > 0 {
		n.eased = true
		e.sleep.easedNodes = append(e.sleep.easedNodes, n)
	}
}

// rouseWatchers follows every lasting change to the topology table.
func (e *Engine) rouseWatchers() {
	for _, counter := range e.topology.TakeFreed() {
		for c := range e.sleep.watchers[counter] {
			e.rouse(c)
		}
	}
}

// rouseHelped rouses the classes that the events since its last call may have helped.
func (e *Engine) rouseHelped() {
	s := &e.sleep
	var helped []*class
	for _, a := range s.easedAccounts {
		a.eased = false
		for _, seat := range a.stopped {
			if _, full := e.checkClass(seat.owner); full != a {
				helped = append(helped, seat.owner)
			}
		}
	}
	e.rouseGated(nil)
	if len(s.easedNodes) > 0 {
		for _, seat := range s.stranded {
			if len(s.easedNodes) > mostNodesToTest || slices.ContainsFunc(s.easedNodes, seat.owner.mayUse) {
				helped = append(helped, seat.owner)
			}
		}
	}
	for _, c := range helped {
		e.rouse(c)
	}
	if s.reshaped {
		for _, seat := range slices.Clone(s.stranded) {
			if seat.owner.shapes[0].together.Key != "" || seat.owner.hasAttachments() {
				e.rouse(seat.owner)
			}
		}
		for _, watchers := range s.watchers {
			for c := range watchers {
				e.rouse(c)
			}
		}
	}
	for _, n := range s.easedNodes {
		n.eased = false
	}
	s.easedNodes, s.easedAccounts, s.reshaped = s.easedNodes[:0], s.easedAccounts[:0], false
}

// rouseGated rouses the classes whose gates have opened: in one leaf, which may be nil, or after an event in all.
func (e *Engine) rouseGated(leaf *queue) {
	if e.sleep.gatesEased {
		e.sleep.gatesEased = false
		for leaf := range e.sleep.gatedLeaves {
			if e.rouseGated(leaf); len(leaf.gated) == 0 {
				delete(e.sleep.gatedLeaves, leaf)
			}
		}
	} else if leaf != nil {
		for _, seat := range slices.Clone(leaf.gated) {
			if reason, full := e.checkClass(seat.owner); !reason.Refuses() || full != nil {
				e.rouse(seat.owner)
			}
		}
	}
}

// mayUse reports whether a node could take a task of the class.
func (c *class) mayUse(n *node) bool {
	if n.slot == absent {
		return false
	}
	for _, s := range c.shapes {
		if !resource.Fits(&s.request, &n.free) {
			continue
		}
		// In a gang, another member's start may yet satisfy a rule between tasks.
		if kind := checkNode(s, n, now).Kind; kind == 0 || c.isGang() && kind >= Affinity {
			return true
		}
	}
	return false
}
