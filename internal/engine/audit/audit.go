// Package audit checks that an engine keeps its promises.
//
// An [Auditor] stands between a host and the engine. It rebuilds every total from the events and decisions that pass
// through it, with arithmetic of its own, and judges by brute force. It shares no logic with the engine. It asks the
// engine only which queues there are, which job a task is in and what is reserved, and it takes the formulas from
// package entitlement. Whether a budget is spent is the engine's answer too, once that agrees with the auditor's sums.
//
// The package has three layers, and each uses only those before it.
//
//   - The ledger records who uses what. Its parts are the cluster, the tree of queues, the accounts, the backlog, the
//     plans, the pools, the disruption budgets, the controls and the usage.
//   - The rules read the ledger, and say what is allowed: constraints.go and locality.go for nodes, limits.go and
//     dynamiclimits.go for quotas, shares.go and ideal.go for entitlements, and eligibility.go, victims.go and
//     protected.go for preemption. A trial lets them ask what would be, and rolls back.
//   - The checks are the Auditor's methods, which compare the engine's answers with the rules. [Auditor.Step] and
//     [Auditor.UpdateDemand] list them.
package audit

import (
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
	"github.com/allot-scheduler/allot/internal/resource/usage"
)

// Engine is the methods of the engine that are audited. An [Auditor] has them too.
type Engine interface {
	SetPolicy(p *policy.Policy)
	SetNode(node model.Node) error
	RemoveNode(name string)
	Submit(gang ...model.Task) error
	BreakUp(id string)
	Adopt(task model.Task, node string) error
	Occupy(id string, spec *model.Spec, node string) error
	SetTerminating(id string, due time.Time)
	EvictionFailed(id string, now time.Time)
	SetDisruptionBudget(name string, state model.DisruptionBudget)
	RemoveDisruptionBudget(name string)
	SetQueueState(path string, to model.QueueState)
	SetJobControls(job string, controls model.JobControls)
	TakeUsage(now time.Time) usage.Batch
	Recall(past model.Past, now time.Time)
	NextSpending() (at time.Time, isSet bool)
	Budgets(task string) []model.BudgetStatus
	Remove(id string)
	StartFailed(id string, now time.Time)
	Step(now time.Time, limit int) (decisions model.Decisions, more bool)
	NextDeadline() (at time.Time, pending bool)
	IsSettled() bool
	Reservations() []model.Reservation
	UpdateDemand() model.Waits
	Queues() iter.Seq[model.QueueView]
	JobOf(task string) (model.JobView, bool)
	NodeUse() iter.Seq2[string, resource.Vector]
}

// The promises, by the names that docs/concepts/promises.md gives them, and the bookkeeping beneath them.
const (
	limitsHold       = "Limits hold"
	noWastedEviction = "No wasted eviction"
	noNeedlessVictim = "No needless victim"
	noMissedPlan     = "No missed plan"
	leastHarm        = "Least harm"
	evictionsStop    = "Evictions stop"
	nothingStarves   = "Nothing starves"
	nothingIdles     = "Nothing idles"
	demandIsExact    = "Demand is exact"
	gangsAreWhole    = "Gangs start whole"
	reasonsAreTrue   = "Reasons are true"
	totalsAgree      = "Totals agree"
)

// Auditor passes every call on to an engine, and checks what comes back.
type Auditor struct {
	Engine
	*ledger
	// Enumerated counts the preemptors whose victims were few enough for brute force to judge.
	Enumerated int

	broken            error
	quiet             bool                  // the engine has said that nothing more can start, since the last event
	reservations      []model.Reservation   // those of plans come first
	expected          map[int64]expectation // by the ID of a reservation
	hasNewReplacement bool                  // which is served before any takeover
	stall             stall
}

// New returns an auditor of e, which must be new and have policy p.
func New(e Engine, names *resource.Names, p *policy.Policy) *Auditor {
	return &Auditor{Engine: e, ledger: newLedger(e, names, p)}
}

// Err returns the first broken promise, or nil.
func (a *Auditor) Err() error { return a.broken }

func (a *Auditor) failf(promise, format string, args ...any) {
	if a.broken == nil {
		a.broken = fmt.Errorf("%q is broken: %s", promise, fmt.Sprintf(format, args...))
	}
}

// noteChange is for an event that may let a task start, and may rightly put off an expected start.
func (a *Auditor) noteChange() {
	a.quiet = false
	a.expected = nil
}

// SetPolicy implements [Engine].
func (a *Auditor) SetPolicy(p *policy.Policy) {
	a.Engine.SetPolicy(p)
	a.noteChange()
	a.setPolicy(p)
	a.usage.isRecalled = false
}

// SetNode implements [Engine].
func (a *Auditor) SetNode(description model.Node) error {
	if err := a.Engine.SetNode(description); err != nil {
		return err
	}
	a.noteChange()
	a.setNode(description)
	return nil
}

// RemoveNode implements [Engine].
func (a *Auditor) RemoveNode(name string) {
	a.Engine.RemoveNode(name)
	a.noteChange()
	a.removeNode(name)
}

// Submit implements [Engine].
func (a *Auditor) Submit(gang ...model.Task) error {
	if err := a.Engine.Submit(gang...); err != nil {
		return err
	}
	a.quiet = false
	a.hasNewReplacement = a.hasNewReplacement || gang[0].Replacement
	members := make([]*task, len(gang))
	for i, description := range gang {
		description.Gang = description.Gang || len(gang) > 1
		members[i] = a.add(description)
	}
	a.wait(&unit{members: members})
	return nil
}

// Adopt implements [Engine].
func (a *Auditor) Adopt(description model.Task, node string) error {
	if err := a.Engine.Adopt(description, node); err != nil {
		return err
	}
	a.noteChange()
	t := a.addRunning(description, node)
	if t.job == nil {
		a.failf(totalsAgree, "%s runs, and is counted in no queue", t.ID)
	}
	if t.Started.IsZero() {
		t.Started = t.Created
	}
	return nil
}

// Occupy implements [Engine].
func (a *Auditor) Occupy(id string, spec *model.Spec, node string) error {
	if err := a.Engine.Occupy(id, spec, node); err != nil {
		return err
	}
	a.noteChange()
	a.addRunning(model.Task{ID: id, Spec: spec}, node)
	return nil
}

// SetTerminating implements [Engine].
func (a *Auditor) SetTerminating(id string, due time.Time) {
	a.Engine.SetTerminating(id, due)
	a.noteChange()
	if t := a.tasks[id]; t != nil && t.node != nil && !t.terminating {
		a.setDue(t, due)
	}
}

// EvictionFailed implements [Engine].
func (a *Auditor) EvictionFailed(id string, now time.Time) {
	a.Engine.EvictionFailed(id, now)
	a.noteChange()
	if t := a.tasks[id]; t != nil && t.terminating {
		a.failEviction(t, now)
	}
}

// Remove implements [Engine].
func (a *Auditor) Remove(id string) {
	a.Engine.Remove(id)
	a.quiet = false
	if t := a.tasks[id]; t != nil {
		a.remove(t)
	}
}

// StartFailed implements [Engine].
func (a *Auditor) StartFailed(id string, now time.Time) {
	a.Engine.StartFailed(id, now)
	a.noteChange()
	if t := a.tasks[id]; t != nil && t.node != nil && t.job != nil && !t.isEnding() {
		a.failStart(t, now)
	}
}

// SetDisruptionBudget implements [Engine].
func (a *Auditor) SetDisruptionBudget(name string, state model.DisruptionBudget) {
	a.Engine.SetDisruptionBudget(name, state)
	a.disruptions.byName[name] = &disruptionBudget{DisruptionBudget: state}
}

// RemoveDisruptionBudget implements [Engine].
func (a *Auditor) RemoveDisruptionBudget(name string) {
	a.Engine.RemoveDisruptionBudget(name)
	delete(a.disruptions.byName, name)
}

// Step implements [Engine].
func (a *Auditor) Step(now time.Time, limit int) (decisions model.Decisions, more bool) {
	decisions, more = a.Engine.Step(now, limit)
	a.quiet = !more
	a.advance(now)
	a.checkBudgets()
	a.checkAbandoned(decisions.Cancelled)
	a.checkCancelled(decisions.Cancelled)
	a.checkSuccessions(decisions.Successions)
	a.countSetbacks(decisions)
	isTakeover := a.checkTakeover(decisions)
	a.checkStarts(decisions.Starts)
	a.checkPlans(decisions.Plans, isTakeover)
	a.hasNewReplacement = a.hasNewReplacement && more
	a.usage.settle(a.ledger)
	a.readReservations()
	a.noteStall()
	if len(decisions.Plans) > 0 || len(decisions.Cancelled) > 0 {
		a.expected = nil
	}
	if a.broken == nil {
		a.checkExpectedStarts()
	}
	if a.quiet && a.broken == nil {
		a.checkNothingIdles()
		a.checkReservedInOrder()
		a.checkTotals()
		a.checkNothingOverstays()
		if a.IsSettled() {
			a.checkNoMissedPlan()
		}
	}
	return decisions, more
}

// UpdateDemand implements [Engine].
func (a *Auditor) UpdateDemand() model.Waits {
	waits := a.Engine.UpdateDemand()
	a.readReservations()
	a.checkWaits(slices.Collect(waits.All))
	a.checkTotals()
	return waits
}
