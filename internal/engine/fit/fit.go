// Package fit answers one question: may these tasks start, and where?
//
// Whatever can stop a task is in one of two halves, which change nothing: [Judge.CheckLimits] for what does not depend
// on the node, and [CheckNode] for what does. [Judge.Try] asks both, and is the only way to start or plan anything.
// Other packages may ask a half to save work, or a [Headroom] for an estimate, and never compare amounts themselves.
package fit

import (
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/engine/state"
)

// Judge answers for one state.
type Judge struct {
	Shapes
	state *state.State
}

// New returns the judge of a state.
func New(s *state.State) *Judge {
	shapes := Shapes{
		cluster: s.Cluster, tasks: s.Tasks, byKey: map[string]*Shape{}, filters: map[string]*cachedFilter{},
	}
	return &Judge{Shapes: shapes, state: s}
}

// Notice forgets the answers that some changes have outdated.
func (f *Judge) Notice(changes *state.Changes) {
	for _, slot := range changes.VacatedSlots {
		for _, filter := range f.filters {
			filter.forget(slot)
		}
	}
}

// Terms is how the question is put. The zero terms are those of an ordinary start.
type Terms struct {
	// When is Projected for a plan.
	When  state.When
	Waive Waiver
	// On names the nodes. Without it each task gets its best node.
	On []state.Assignment
	// HasPlan is set if the tasks have a plan already, which is lifted.
	HasPlan bool
}

// Waiver is a set of checks that are left out.
type Waiver uint8

// The waivers.
const (
	// WaiveNodes is for demand, which asks what would start if there were nodes.
	WaiveNodes Waiver = 1 << iota
	// WaiveBusyCluster works out the drivers' share as if the cluster were empty. That share may depend on free
	// resources, which a reservation or a preemption cannot wait for.
	WaiveBusyCluster
	// WaiveDynamicLimits is for tasks that have passed them before, such as when their plan was made.
	WaiveDynamicLimits
	// WaiveQueueUse and WaiveUserUse ignore what is used of a queue's maximum, and of a user's or a group's.
	WaiveQueueUse
	WaiveUserUse
	// WaiveDriversUse ignores what other drivers have of their share.
	WaiveDriversUse

	// WaiveUse leaves only what no task's end could change.
	WaiveUse = WaiveQueueUse | WaiveUserUse
)

func (t *Terms) waives(w Waiver) bool { return t.Waive&w != 0 }

func (t *Terms) waivesUseOf(a *state.Account) bool {
	if a.IsOfQueue() {
		return t.waives(WaiveQueueUse)
	}
	return t.waives(WaiveUserUse)
}

// Refusal is why tasks do not start. The zero Refusal refuses nothing.
type Refusal struct {
	model.Reason
	// Account is set if a fixed limit refuses. [HeadroomIn] tells how much is missing there.
	Account *state.Account
	// HasGivenUp is set if the nodes might take a gang after all, in a way that the search has not reached.
	HasGivenUp bool
}
