// Package pending knows whose turn it is.
//
// Waiting tasks form units, and a unit is queued once for each choice of flavors. Entries that get the same answer from
// the check form a class, so that the cost of a backlog grows with its classes and not with its tasks. [Order] ranks
// the classes that are worth trying, and [Blocked] keeps the others until something happens that can help them.
package pending

import (
	"cmp"
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/fit"
	"github.com/allot-scheduler/allot/internal/engine/heap"
	"github.com/allot-scheduler/allot/internal/engine/side"
	"github.com/allot-scheduler/allot/internal/engine/state"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

// Pending is the units that wait.
type Pending struct {
	Order    *Order
	Blocked  *Blocked
	Timeouts *Timeouts
	Unplaced *Unplaced
	Classes  side.Set[*Class]

	state                       *state.State
	judge                       *fit.Judge
	byKey                       map[ClassKey]*Class
	guaranteed                  guaranteed
	units                       unitList
	unitOf                      side.Table[*Unit] // by task
	unitIDs, classIDs, batchIDs side.IDs
	timers                      heap.Heap[*Unit] // when a backoff or a locality delay ends
	failedStarts                side.Table[int]  // by task
	replacements                int              // that are queued
	withTopology, withFallbacks int              // likewise
	awaitingRenewal             int              // units that a budget has suspended
	splitsGeneration            uint64           // of the nodes, when gangs were last split over pools
}

// New returns an empty set of units.
func New(s *state.State, judge *fit.Judge) *Pending {
	order := &Order{cluster: s.Cluster, tree: s.Queues}
	timeouts := &Timeouts{cluster: s.Cluster}
	return &Pending{
		Order: order, Timeouts: timeouts, Blocked: newBlocked(s, judge, order, timeouts),
		Unplaced: &Unplaced{byJob: map[string]map[*Unit]struct{}{}},
		byKey:    map[ClassKey]*Class{}, state: s, judge: judge,
	}
}

// Notice follows some changes.
func (p *Pending) Notice(changes *state.Changes) {
	for _, j := range changes.Recharged {
		p.Order.Update(j)
	}
	if changes.Has(state.PastUseChanged) {
		p.Order.UpdateQueues()
	}
	p.Blocked.notice(changes)
	p.Unplaced.notice(changes)
}

// ForgetQueues follows a change of policy, while no unit is queued.
func (p *Pending) ForgetQueues() {
	p.Order.queues = side.Table[queueOrder]{}
	p.Blocked.accounts = side.Table[blockedOnQuota]{}
	p.guaranteed = guaranteed{}
	clear(p.Blocked.limitedLeaves)
	p.Unplaced.isDue = true
}

// Unit is the waiting tasks that start together: one task, or a gang.
type Unit struct {
	ID side.ID
	// Tasks is in the order in which they are tried.
	Tasks    []*state.Task
	Priority int32
	Arrival  state.Arrival
	// Entries is empty unless the unit is queued. It is not if it has no queue or pool, is backing off or suspended,
	// has a plan or has outlived its job.
	Entries []*Entry
	// Most units have one task and one entry. Those lists are kept here, which spares a scan two misses of the cache.
	onlyTask  [1]*state.Task
	onlyEntry [1]*Entry
	// Refusal is why no queue takes it, or nil.
	Refusal      *policy.Refusal
	IsBackingOff bool
	// Suspension is nil unless the unit is suspended.
	Suspension *state.Suspension

	listIndex int
	offer     *Entry // the entry that splits it over the resources that were last free
	locality  fit.Locality
	timer     *heap.Item[*Unit]
	timeout   *heap.Item[*Unit] // nil until its timeout has started
}

// Job is nil for a unit that no queue takes.
func (u *Unit) Job() *state.Job { return u.Tasks[0].Job }

// IsQueued reports whether the unit waits for its turn.
func (u *Unit) IsQueued() bool { return len(u.Entries) > 0 }

// AwaitsLocality reports whether a queued unit takes only nodes that it prefers, and will soon take others.
func (u *Unit) AwaitsLocality() bool { return u.timer != nil }

// UnitOf returns the unit of a task, which may be nil. It returns nil unless the task waits.
func (p *Pending) UnitOf(t *state.Task) *Unit {
	if t == nil {
		return nil
	}
	return p.unitOf.Get(t.Index)
}

// Add makes a unit of some waiting tasks. It is not queued yet.
func (p *Pending) Add(tasks []*state.Task) *Unit {
	slices.SortFunc(tasks, hardestFirst)
	u := &Unit{ID: p.unitIDs.New(), Tasks: tasks, Priority: tasks[0].Priority, Arrival: tasks[0].Arrival}
	if len(tasks) == 1 {
		u.Tasks = append(u.onlyTask[:0], tasks[0])
	}
	for _, t := range tasks {
		*p.unitOf.Of(t.Index) = u
		u.Priority = max(u.Priority, t.Priority)
		if t.Arrival.Compare(u.Arrival) < 0 {
			u.Arrival = t.Arrival
		}
	}
	p.units.add(u)
	p.Timeouts.resume(u)
	return u
}

// hardestFirst orders a gang's members so that the small ones do not take the only gaps that the large ones fit.
func hardestFirst(a, b *state.Task) int {
	for _, id := range []resource.ID{resource.GPU, resource.CPU, resource.Memory} {
		if order := cmp.Compare(b.Spec.Request.Get(id), a.Spec.Request.Get(id)); order != 0 {
			return order
		}
	}
	return state.ByArrival(a, b)
}

// Remove dissolves a unit that is not queued.
func (p *Pending) Remove(u *Unit) {
	u.stopTimer()
	u.timeout.Remove()
	p.units.remove(u)
	p.Unplaced.remove(u)
	p.unitIDs.Free(u.ID)
	for _, t := range u.Tasks {
		*p.unitOf.Of(t.Index) = nil
	}
}

// ByUrgency returns all units, with the most urgent first and then the oldest.
func (p *Pending) ByUrgency() []*Unit { return p.units.sorted() }
