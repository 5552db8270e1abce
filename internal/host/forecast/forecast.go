// Package forecast says when the waiting tasks will start, by running a copy of the engine forward.
//
// In the copy nothing more arrives and no node is added. A task ends after the run time that it declares, or else after
// the time that like tasks have taken. If neither is known, it goes on for ever. A victim comes back, as its controller
// would have it.
package forecast

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/allot-scheduler/allot/internal/engine"
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/host/loop"
)

// A forecast ends early once the MinJobs waiting jobs of the highest priority have started. The other bounds end it
// when some of those jobs never start.
const (
	MinJobs  = 1000
	maxJobs  = 10 * MinJobs
	maxSteps = 500_000
	horizon  = 400 * 24 * time.Hour
)

// Forecast is when each waiting task is expected to start.
type Forecast struct {
	// At is the time that it begins at.
	At time.Time
	// Starts has the tasks that have started in the copy, by ID.
	Starts map[string]Start
	// IsCutShort is set if it has ended at one of its bounds, so that more tasks would have started.
	IsCutShort bool
	// Unknown counts the tasks without a known run time that were running at its end.
	Unknown int

	waiting map[string]bool // the tasks that it was asked about
}

// Start is an expected start, with what it rests on.
type Start struct {
	At time.Time
	// These count the tasks that end before the start: Declared the tasks that declare their run times, and Like the
	// tasks whose run times are estimated from similar tasks.
	Declared, Like int
	// Unknown counts the tasks that run then, and whose run times are not known.
	Unknown int
}

// Make runs an exported engine forward from a time, until ctx ends at the latest.
func Make(ctx context.Context, exported []engine.Event, history *History, now time.Time) *Forecast {
	e, states := engine.Replay(exported)
	r := &run{
		Forecast: &Forecast{At: now, Starts: map[string]Start{}, waiting: map[string]bool{}},
		engine:   e, loop: loop.New(e), history: history,
		now: now, tasks: make(map[string]*task, len(states)), unstarted: map[int64]bool{},
	}
	r.begin(states)
	for steps := 0; len(r.Starts) < len(r.waiting); steps++ {
		if steps == maxSteps || r.hasEnough() || ctx.Err() != nil {
			r.IsCutShort = true
			break
		}
		if more := r.step(); !more && !r.advance() {
			break
		}
	}
	r.Unknown = r.basis.Unknown
	return r.Forecast
}

// run is a forecast that is being made.
type run struct {
	*Forecast
	engine  *engine.Engine
	loop    *loop.Loop
	history *History
	now     time.Time
	tasks   map[string]*task
	basis   Start
	// unstarted has the waiting jobs of which nothing has started yet, with whether each is among the first.
	unstarted         map[int64]bool
	firstLeft, starts int // jobs
	// terminating has the evicted members of gangs, by job. returning has the members among them that have gone.
	terminating, returning map[string][]*task
}

type task struct {
	model.Task
	isUnknown bool
	ending    *loop.Timer
}

func (r *run) begin(states []model.TaskState) {
	r.returning, r.terminating = map[string][]*task{}, map[string][]*task{}
	var waiting []*task
	for _, state := range states {
		t := &task{Task: state.Task}
		r.tasks[t.ID] = t
		switch {
		case !state.GoneAt.IsZero():
			r.terminate(t, state.GoneAt, t.IsPreempted)
		case state.IsPlaced:
			r.setEnd(t, t.Started)
		default:
			waiting = append(waiting, t)
			r.waiting[t.ID] = true
		}
	}
	slices.SortStableFunc(waiting, func(a, b *task) int { return int(b.Priority) - int(a.Priority) })
	for _, t := range waiting {
		job, _ := r.engine.JobOf(t.ID)
		if _, isKnown := r.unstarted[job.ID]; !isKnown {
			r.unstarted[job.ID] = len(r.unstarted) < MinJobs
		}
	}
	r.firstLeft = min(len(r.unstarted), MinJobs)
}

func (r *run) hasEnough() bool {
	return len(r.unstarted) > 0 && (r.firstLeft == 0 && r.starts >= MinJobs || r.starts >= maxJobs)
}

// advance moves to the next thing that happens, and reports whether there is any.
func (r *run) advance() bool {
	at, isPending := r.loop.Next(loop.Steps)
	if !isPending || at.Sub(r.At) > horizon {
		return false
	}
	if at, _ = r.loop.Next(loop.Steps | loop.Spending); at.After(r.now) {
		r.now = at
	}
	return true
}

func (r *run) step() (more bool) {
	r.loop.Agenda.Run(r.now)
	decided, more := r.loop.Step(r.now, math.MaxInt)
	for _, start := range decided.Starts {
		r.noteStart(r.tasks[start.Task])
	}
	for _, start := range decided.Starts {
		r.setEnd(r.tasks[start.Task], r.now)
	}
	for _, plan := range decided.Plans {
		if plan.DryRun {
			continue
		}
		for _, victim := range plan.Victims {
			r.terminate(r.tasks[victim.Task], r.now.Add(victim.Grace), plan.Rule != model.ForLifetime)
		}
	}
	return more
}

func (r *run) noteStart(t *task) {
	if _, hasStarted := r.Starts[t.ID]; hasStarted || !r.waiting[t.ID] {
		return
	}
	r.basis.At = r.now
	r.Starts[t.ID] = r.basis
	job, _ := r.engine.JobOf(t.ID)
	if isFirst, isNew := r.unstarted[job.ID]; isNew {
		delete(r.unstarted, job.ID)
		r.starts++
		if isFirst {
			r.firstLeft--
		}
	}
}

// setEnd has a task end when it is expected to, if that is known.
func (r *run) setEnd(t *task, started time.Time) {
	job, isInJob := r.engine.JobOf(t.ID)
	// A replica or a daemon is meant to go on, and another scheduler's task is of no kind that has a history.
	mayBeLikeOthers := isInJob && t.Spec.Service == "" && !t.Spec.Daemon
	runTime, count := t.RunTime, &r.basis.Declared
	if runTime == 0 || started.Add(runTime).Add(model.OverdueTimeout).Before(r.now) {
		runTime, count = 0, &r.basis.Like
		if mayBeLikeOthers {
			runTime, t.isUnknown = r.likely(t, job, started)
		}
	}
	if t.isUnknown {
		r.basis.Unknown++
	}
	if runTime > 0 {
		t.ending = r.loop.Agenda.Add(started.Add(runTime), func() {
			*count++
			r.loop.Remove(t.ID)
		})
	}
}

func (r *run) likely(t *task, job model.JobView, started time.Time) (runTime time.Duration, isUnknown bool) {
	runTime, isKnown := r.history.likely(Run{job, t.Spec.Request.Add(t.Spec.Surcharge)}, r.now.Sub(started))
	return runTime, !isKnown
}
