package preempt

import (
	"github.com/allot-scheduler/allot/internal/engine/fit"
	"github.com/allot-scheduler/allot/internal/engine/state"
	"github.com/allot-scheduler/allot/internal/resource"
)

// quickLook knows which ordinary tasks could be the next victims. The tasks of the same accounts, priority and charge
// are alike in that.
type quickLook struct {
	*search
	byPath map[*state.AccountPath][]verdict
	last   verdict // since the tasks on a node are often alike
	// plainWork is about what trying the nodes would have taken. It paces the passes in place of the look's own work.
	plainWork int
}

func (s *search) newQuickLook() *quickLook {
	return &quickLook{search: s, byPath: map[*state.AccountPath][]verdict{}}
}

type verdict struct {
	sample *state.Task
	mayGo  bool
	work   int // of judging it, or 0 if it is no victim
}

// maxVerdicts bounds the verdicts that are kept for one path, since each job there may have a size of its own.
const maxVerdicts = 16

// freesSlots reports whether the victims would make room for some more tasks of a shape, if they could all go together.
func (l *quickLook) freesSlots(shape *fit.Shape, wanted int) bool {
	for _, n := range l.nodesToTry(shape) {
		if n == nil || !shape.Suits(n) || !l.mayHaveVictims(n) {
			continue
		}
		free, freesAny := l.freeAtBest(n)
		if freesAny && shape.FitsIn(&free) {
			wanted -= shape.CopiesIn(free) - shape.CopiesIn(n.FreeProjected)
		}
		if wanted <= 0 {
			return true
		}
	}
	return false
}

// freeAtBest returns at least what a node will have free if all of its victims go that may.
func (l *quickLook) freeAtBest(n *state.Node) (free resource.Vector, freesAny bool) {
	free, work := n.FreeProjected, 0
	for _, t := range n.Tasks {
		v := l.verdictOn(t)
		work += v.work
		if v.mayGo {
			resource.Shift(&free, &t.Spec.Request, 1)
			freesAny = true
		}
	}
	l.plainWork += len(n.Tasks) + work + min(work, 1)
	return free, freesAny
}

func (v *verdict) holdsFor(t *state.Task) bool {
	sample := v.sample
	return sample != nil && sample.Job.AccountPath == t.Job.AccountPath && sample.Priority == t.Priority &&
		(sample.Charge == t.Charge || sample.Charge.Equal(*t.Charge))
}

func (l *quickLook) verdictOn(t *state.Task) verdict {
	switch {
	case t.Job == nil || t.Job == l.job || t.IsTerminating():
		return verdict{}
	case len(l.selected) == 0 && l.exceedsSurplus(t):
		l.hasMetProtection = true
		return verdict{work: 2}
	case !l.isOrdinary(t):
		return l.judgeFirst(t, l.victims.taking(t)...)
	case l.last.holdsFor(t):
		return l.last
	}
	known := l.byPath[t.Job.AccountPath]
	for i := range known {
		if known[i].holdsFor(t) {
			l.last = known[i]
			return l.last
		}
	}
	l.last = l.judgeFirst(t, l.victims.single(t))
	if len(known) < maxVerdicts {
		l.byPath[t.Job.AccountPath] = append(known, l.last)
	}
	return l.last
}

// judgeFirst takes the victims that a task would go with, of which any may be nil.
func (l *quickLook) judgeFirst(t *state.Task, victims ...*victim) verdict {
	its, before := verdict{sample: t}, l.work
	for _, v := range victims {
		if v != nil && !its.mayGo {
			l.work++
			its.mayGo = l.isAvailable(v)
		}
	}
	its.work = l.work - before
	return its
}

// isOrdinary reports whether nothing but its accounts, its priority and its charge decides whether a task may go.
func (s *search) isOrdinary(t *state.Task) bool {
	isSpecial := t.Job.Essential > 0 || t.Spec.Daemon || len(t.Spec.SharedClaims) > 0 || t.IsLingering() ||
		!t.History().NoEvictionUntil.IsZero() || t.Job.Queue.Settings.Preemption.MinimumRun > 0
	return !isSpecial && !s.Policy.Preemption.PerJob && s.victims.only == nil && s.planned[t] == nil
}
