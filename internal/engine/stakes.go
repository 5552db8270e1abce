package engine

import (
	"slices"
	"time"

	. "github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/resource"
)

// On every node and in every account, a unit that holds room and the tasks that it waits out count as the larger of the
// two, not as their sum. A plan is booked in full, so its stake is the overlap to take off. Any other hold is not booked,
// so its stake is what to add.

// berth is what a hold and a plan have in common: a waiting unit, and the room that is kept for it.
type berth struct {
	unit   *entry
	spots  []spot // in the order in which the members will start
	stakes []stake
	staked bool // it is not while the berth is lifted, and then stakes is what it had
}

// spot is the node of one of a unit's tasks.
type spot struct {
	member int // an index into the unit's tasks
	node   *node
	order  int64 // among all spots
}

// stake is a berth's part in one node or one account.
type stake struct {
	node    *node
	account *account

	asked            resource.Vector
	awaited, overlap resource.Vector // of a plan: what the tasks that it waits out have, and no more of that than it asks
	held             resource.Vector
	job              bool // a place under the account's cap on jobs is held too
}

// stakes is the sum of those in a node or an account.
type stakes struct {
	count         int
	overlap, held resource.Vector
	openUntil     time.Time // no hold is taken here until then
}

func (s *stake) covers(t *task) bool {
	if s.node != nil {
		return t.node == s.node
	}
	return t.job != nil && t.job.payer.paysInto(s.account)
}

// amountOf returns what a task that the stake covers has there.
func (s *stake) amountOf(t *task) resource.Vector {
	if s.node != nil {
		return t.Spec.Request
	}
	return *t.charge
}

func (s *stake) equal(other stake) bool {
	return s.node == other.node && s.account == other.account && s.job == other.job && s.held.Equal(other.held) && s.overlap.Equal(other.overlap)
}

// blankStakes returns a stake of nothing on each of a berth's nodes, and then in each account that has a limit.
func (b *berth) blankStakes() (stakes []stake) {
	need, place := b.unit.need(), map[*node]int{}
	for _, s := range b.spots {
		i, known := place[s.node]
		if !known {
			i, place[s.node], stakes = len(stakes), len(stakes), append(stakes, stake{node: s.node})
		}
		stakes[i].asked = stakes[i].asked.Add(need.shapes[s.member].request)
	}
	for _, a := range b.unit.job().payer.accounts {
		if !a.maximum.IsUnlimited() || a.maxJobs != noJobCap {
			stakes = append(stakes, stake{account: a, asked: need.ask.used})
		}
	}
	return stakes
}

// setStakes gives a lifted berth its stakes, and wakes whoever the former ones may have stopped.
func (e *Engine) setStakes(b *berth, stakes []stake) {
	if !slices.EqualFunc(b.stakes, stakes, func(x, y stake) bool { return x.equal(y) }) {
		e.easeStakes(b)
	}
	b.stakes = stakes
	e.countStakes(b, true)
}

func (e *Engine) countStakes(b *berth, staked bool) {
	delta := index(staked) - index(b.staked)
	if b.staked = staked; delta == 0 {
		return
	}
	for i := range b.stakes {
		e.countStake(&b.stakes[i], delta)
	}
}

func (e *Engine) countStake(s *stake, delta int) {
	if s.node != nil {
		s.node.add(s, delta)
		e.reindex(s.node)
	} else {
		s.account.stakes.add(s, delta)
		s.account.heldJobs += delta * index(s.job)
	}
}

func (sum *stakes) add(s *stake, delta int) {
	sum.count += delta
	shift(&sum.overlap, &s.overlap, delta)
	shift(&sum.held, &s.held, delta)
}

func (e *Engine) easeStakes(b *berth) {
	for _, s := range b.stakes {
		if s.node != nil {
			e.easeNode(s.node)
		} else {
			e.easeAccount(s.account)
		}
	}
}

// spotsChanged follows a berth's coming, going or moving.
func (e *Engine) spotsChanged(b *berth) {
	e.sleep.reshaped = e.sleep.reshaped || slices.ContainsFunc(b.unit.tasks, func(t *task) bool { return t.member.Concerned() || t.Claims != nil })
}

// abandon gives up a lifted berth for good.
func (e *Engine) abandon(b *berth) {
	e.easeStakes(b)
	e.spotsChanged(b)
	for _, s := range b.spots {
		e.forgetIfUnused(s.node)
	}
}

func (b *berth) publicSpots() (spots []Assignment) {
	for _, s := range b.spots {
		spots = append(spots, Assignment{Task: b.unit.tasks[s.member].ID, Node: s.node.Name})
	}
	return spots
}

// pin is a waiting task's place on a node, as far as the rules between tasks are concerned.
type pin struct {
	node   *node
	order  int64
	lodged bool // it is booked there too
}

// pinTo needs the task's order to be set.
func (e *Engine) pinTo(t *task, n *node) {
	t.pin.node, n.pinned = n, append(n.pinned, t)
	e.topology.Reserve(&t.member, n.slot, t.pin.order)
	e.version++
}

func (e *Engine) unpin(t *task) {
	n := t.pin.node
	if n == nil {
		return
	}
	t.pin, n.pinned = pin{}, without(n.pinned, t)
	if n.slot != absent {
		e.topology.Unreserve(&t.member)
	}
	e.version++
}
