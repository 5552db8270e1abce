// Package sim drives the engine through a scenario, in simulated time.
//
// It stands where Kubernetes would: it runs the tasks that the engine starts, and plays their controllers.
package sim

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/allot-scheduler/allot/internal/engine"
	"github.com/allot-scheduler/allot/internal/engine/audit"
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/host/forecast"
	"github.com/allot-scheduler/allot/internal/host/gang"
	"github.com/allot-scheduler/allot/internal/host/loop"
	"github.com/allot-scheduler/allot/internal/host/sim/scenario"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
	"github.com/allot-scheduler/allot/internal/resource/quantity"
	"github.com/allot-scheduler/allot/internal/resource/usage"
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

// lastMoment is early enough that adding any time of a scenario does not overflow the clock.
const lastMoment = math.MaxInt64 - quantity.MaxTime - 1

// epoch is the engine's time at the start of a run. It is a Monday, so every period of a budget begins then.
var epoch = time.Date(2001, time.January, 1, 0, 0, 0, 0, time.UTC)

type simulation struct {
	*scenario.Scenario
	options Options
	loop    *loop.Loop
	engine  audit.Engine   // what the loop drives, which is the auditor if there is one
	views   *engine.Engine // the same engine, for what the auditor has no say in
	auditor *audit.Auditor
	journal *loop.Journal
	gangs   *gang.Manager

	now         time.Duration
	policy      *policy.Policy // that is in force
	placer      *policy.Placer
	nodes       map[string]*node
	sortedNodes []*node // nil after the nodes have changed
	jobs        jobBook
	tasks       map[string]*task // the tasks that exist now
	withRules   int              // of those tasks
	recorder    recorder
	ledger      *usage.Ledger
	history     *forecast.History
	demand      demand
	autoscaler  autoscaler
	plans       []*PlanResult
	progress    Progress
	err         error
}

// Run runs a scenario to its end.
func Run(ctx context.Context, input *scenario.Scenario, options Options) (*Result, error) {
	s := newSimulation(input, options)
	s.run(ctx)
	result := s.result(ctx)
	if !s.ok() {
		return nil, s.err
	}
	return result, nil
}

func (s *simulation) run(ctx context.Context) {
	s.fillAgenda()
	for s.ok() && s.advance() {
		s.loop.Agenda.Run(s.clock())
		s.decide(ctx)
		if isOver := s.endInstant(); isOver && s.Until == scenario.Forever {
			break
		}
	}
	if s.Until != scenario.Forever && s.ok() {
		s.passTo(s.Until)
	}
}

// endInstant follows demand, unless more is to happen at this time. It reports whether the run has come to rest.
func (s *simulation) endInstant() (isOver bool) {
	next, pending := s.loop.Next(loop.Steps)
	isAutoscaled := len(s.autoscaler.groups) > 0
	switch {
	case pending && !next.After(s.clock()):
		return false
	// Scale-up requests that no node answers may take turns for ever, so demand alone does not keep a run going.
	case !pending && !isAutoscaled && s.Until == scenario.Forever:
		return true
	}
	s.followDemand()
	s.scaleDown()
	return isAutoscaled && s.isAutoscalerDone()
}

func newSimulation(input *scenario.Scenario, options Options) *simulation {
	e := engine.New(input.Names, input.Policy)
	s := &simulation{
		Scenario: input, options: options, engine: e, views: e, journal: loop.NewJournal(), plans: []*PlanResult{},
		nodes: map[string]*node{}, tasks: map[string]*task{}, jobs: newJobBook(input),
		ledger: &usage.Ledger{}, history: forecast.NewHistory(),
		recorder: recorder{
			names: input.Names, engine: e, hasTimelines: options.Timelines, queues: map[string]*queueRecord{},
			busy: busyTime{use: map[resource.ID]float64{}}, start: firstArrival(input.Jobs),
		},
	}
	if options.Audit {
		s.auditor = audit.New(e, s.Names, s.Policy)
		s.engine = s.auditor
	}
	s.loop = loop.New(s.engine)
	s.gangs = gang.NewManager(s.loop, gangHost{s})
	s.journal.OnEnd = s.notePlanEnd
	s.usePolicy(s.Policy)
	return s
}

func firstArrival(jobs []*scenario.Job) time.Duration {
	if len(jobs) == 0 {
		return 0
	}
	return slices.MinFunc(jobs, func(a, b *scenario.Job) int { return cmp.Compare(a.Arrival, b.Arrival) }).Arrival
}

// fillAgenda adds what the scenario says. At one instant tasks end, then nodes join, events apply and jobs arrive.
func (s *simulation) fillAgenda() {
	for _, n := range s.Nodes {
		s.loop.Agenda.AddLast(epoch.Add(n.Arrival), func() { s.addNode(n) })
	}
	s.startAutoscaler()
	for _, event := range s.Events {
		s.loop.Agenda.AddLast(epoch.Add(event.Time), func() { s.apply(event) })
	}
	for _, description := range s.Jobs {
		s.progress.Tasks += countTasks(description)
	}
	s.awaitArrivals(inOrderOfArrival(s.Jobs))
}

// advance moves the clock to the next thing that happens, if that is within the run.
func (s *simulation) advance() bool {
	at, pending := s.loop.Next(loop.Steps | loop.Demand | loop.Spending)
	next := max(at.Sub(epoch), s.now)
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
		s.gangs.Tend(s.clock())
		s.jobs.closeFinished()
		decided, hasMore := s.loop.Step(s.clock(), math.MaxInt)
		s.gangs.Observe(&decided)
		s.act(&decided)
		more = hasMore || s.gangs.IsDue() || len(decided.Expired) > 0
		s.progress.Now = s.now
		if s.options.Progress != nil {
			s.options.Progress(s.progress)
		}
		s.err = cmp.Or(s.err, ctx.Err())
	}
}

func (s *simulation) act(decided *model.Decisions) {
	for _, cancelled := range decided.Cancelled {
		s.noteCancelled(cancelled)
	}
	s.withdrawDecided(decided)
	for _, start := range decided.Starts {
		t := s.tasks[start.Task]
		s.journal.Started(t.id)
		s.recorder.endRequest(t)
		if t.placeholder != nil {
			s.place(t, start.Node)
		} else {
			s.begin(t, start.Node)
		}
	}
	for i := range decided.Plans {
		s.carryOut(&decided.Plans[i])
	}
	for _, id := range decided.Expired {
		if t := s.tasks[id]; t != nil {
			s.end(t.job)
		}
	}
}

func (s *simulation) passTo(at time.Duration) {
	s.recorder.passTo(at)
	s.now = at
}

func (s *simulation) clock() time.Time { return epoch.Add(s.now) }

// after has a function called later, and before anything that the scenario says of that instant.
func (s *simulation) after(delay time.Duration, do func()) *loop.Timer {
	return s.loop.Agenda.Add(s.clock().Add(delay), do)
}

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
