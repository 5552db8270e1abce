// Package sim drives the engine through a scenario, in simulated time.
//
// It stands where Kubernetes would: it runs the tasks that the engine starts, and plays their controllers.
package sim

import (
	"cmp"
	"container/heap"
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/allot-scheduler/allot/internal/engine"
	"github.com/allot-scheduler/allot/internal/engine/audit"
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/host/sim/scenario"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource/quantity"
	"github.com/allot-scheduler/allot/internal/text/diag"
)

// Options are the choices of a run.
type Options struct {
	// Audit has every decision checked. A broken promise ends the run with an error.
	Audit bool
	// Timelines has each queue's use and backlog kept over time.
	Timelines bool
	// Progress, if set, is called after every step of the engine.
	Progress func(Progress)
}

// Progress is how far a run has come.
type Progress struct {
	Now            time.Duration
	Started, Tasks int
}

// lastMoment leaves room to add any time of a scenario to the clock.
const lastMoment = math.MaxInt64 - quantity.MaxTime - 1

type simulation struct {
	*scenario.Scenario
	options Options
	engine  audit.Engine   // takes the events, through the auditor if there is one
	views   *engine.Engine // the same engine, for what the auditor has no say in
	auditor *audit.Auditor

	now      time.Duration
	agenda   agenda
	placer   *policy.Placer
	maxGrace time.Duration // of the policy
	nodes    map[string]*node
	jobs     []*job
	tasks    map[string]*task // those that the engine knows
	queues   map[string]*queueRecord
	busy     busyTime
	plans    []*PlanResult
	planFor  map[string]*PlanResult // by the ID of a beneficiary that waits
	progress Progress
	err      error
}

// Run runs a scenario to its end.
func Run(ctx context.Context, s *scenario.Scenario, options Options) (*Result, error) {
	e := engine.New(s.Names, s.Policy)
	sim := &simulation{
		Scenario: s, options: options, engine: e, views: e,
		nodes: map[string]*node{}, tasks: map[string]*task{}, queues: map[string]*queueRecord{},
		plans: []*PlanResult{}, planFor: map[string]*PlanResult{},
	}
	if options.Audit {
		sim.auditor = audit.New(e, s.Names, s.Policy)
		sim.engine = sim.auditor
	}
	sim.plan()
	for sim.ok() && sim.advance() {
		for sim.agenda.due(sim.now) {
			heap.Pop(&sim.agenda).(*appointment).do()
		}
		sim.decide(ctx)
	}
	if s.Until != scenario.Forever && sim.ok() {
		sim.passTo(s.Until)
	}
	result := sim.result()
	if !sim.ok() {
		return nil, sim.err
	}
	return result, nil
}

// plan puts the scenario on the agenda. At one instant tasks end, then nodes arrive, events apply and jobs arrive.
func (s *simulation) plan() {
	s.usePolicy(s.Policy)
	for _, n := range s.Nodes {
		s.agenda.plan(n.Arrival, func() { s.addNode(n) })
	}
	for _, event := range s.Events {
		s.agenda.plan(event.Time, func() { s.apply(event) })
	}
	for i, description := range s.Jobs {
		j := newJob(i, description)
		s.jobs = append(s.jobs, j)
		s.agenda.plan(j.Arrival, func() { s.arrive(j) })
		for _, role := range j.Roles {
			s.progress.Tasks += role.Count
		}
	}
}

// advance moves the clock to the next appointment, if that is within the run.
func (s *simulation) advance() bool {
	next, pending := s.agenda.next()
	if deadline, set := s.engine.NextDeadline(); set && (!pending || deadline.Before(s.clock(next))) {
		next, pending = max(deadline.Sub(s.clock(0)), s.now), true
	}
	if !pending || next > s.Until {
		return false
	}
	if next > lastMoment {
		s.err = errors.New(`the run lasts for more than 190 years: end it with "until"`)
		return false
	}
	s.passTo(next)
	return true
}

func (s *simulation) decide(ctx context.Context) {
	for more := true; more && s.ok(); {
		var decided model.Decisions
		decided, more = s.engine.Step(s.clock(s.now), math.MaxInt)
		for _, spoiled := range decided.Cancelled {
			s.noteSpoiled(spoiled)
		}
		for _, start := range decided.Starts {
			s.begin(s.tasks[start.Task], start.Node)
		}
		for _, plan := range decided.Plans {
			s.carryOut(plan)
		}
		for _, id := range decided.Expired {
			if t := s.tasks[id]; t != nil {
				s.end(t.job)
			}
			more = true
		}
		for _, id := range decided.TimedOut {
			s.timeOut(s.tasks[id])
			more = true
		}
		if s.progress.Now = s.now; s.options.Progress != nil {
			s.options.Progress(s.progress)
		}
		s.err = cmp.Or(s.err, ctx.Err())
	}
}

func (s *simulation) clock(at time.Duration) time.Time { return time.Unix(0, 0).Add(at) }

// check notes the engine's refusal of what the scenario says at a place.
func (s *simulation) check(at diag.Place, err error) {
	if err != nil && s.err == nil {
		s.err = diag.Problem{At: at, Message: err.Error()}
	}
}

func (s *simulation) ok() bool {
	if s.err == nil && s.auditor != nil && s.auditor.Err() != nil {
		s.err = fmt.Errorf("the audit failed at %s, which is a fault in allot: %w", s.now, s.auditor.Err())
	}
	return s.err == nil
}
