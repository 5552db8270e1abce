package pending

import (
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/state"
	"github.com/allot-scheduler/allot/internal/policy"
)

// Unplaced is the units that no queue takes.
type Unplaced struct {
	byJob     map[string]map[*Unit]struct{}
	isDue     bool // a unit may find a queue now
	pathInUse bool // a unit may have been refused for an undeclared queue in its way
}

func (un *Unplaced) notice(changes *state.Changes) {
	un.pathInUse = un.pathInUse || changes.Has(state.PathInUse)
	// The queue may have been a leaf where a job needs a parent, or the other way round.
	if un.pathInUse && changes.Has(state.QueueRemoved) {
		un.isDue = true
	}
	for _, j := range changes.NewJobs {
		un.isDue = un.isDue || len(un.byJob[j.Name]) > 0
	}
}

// Add notes why no queue takes a unit.
func (un *Unplaced) Add(u *Unit, refusal *policy.Refusal) {
	name := u.Tasks[0].JobName
	if un.byJob[name] == nil {
		un.byJob[name] = map[*Unit]struct{}{}
	}
	un.byJob[name][u] = struct{}{}
	u.Refusal = refusal
}

func (un *Unplaced) remove(u *Unit) {
	if u.Refusal == nil {
		return
	}
	name := u.Tasks[0].JobName
	delete(un.byJob[name], u)
	if len(un.byJob[name]) == 0 {
		delete(un.byJob, name)
	}
}

// All yields the units, in no particular order.
func (un *Unplaced) All(yield func(*Unit) bool) {
	for _, ofOneJob := range un.byJob {
		for u := range ofOneJob {
			if !yield(u) {
				return
			}
		}
	}
}

// IsDue reports whether a unit may find a queue now.
func (un *Unplaced) IsDue() bool { return un.isDue }

// TakeIfDue returns all units, the oldest first, if they are worth another try, and forgets their refusals.
func (un *Unplaced) TakeIfDue() []*Unit {
	if !un.isDue {
		return nil
	}
	units := slices.SortedFunc(un.All, func(a, b *Unit) int { return a.Arrival.Compare(b.Arrival) })
	for _, u := range units {
		u.Refusal = nil
	}
	clear(un.byJob)
	un.isDue, un.pathInUse = false, false
	return units
}
