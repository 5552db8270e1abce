package engine

import (
	"cmp"
	"slices"
	"time"

	. "github.com/allot-scheduler/allot/internal/engine/model"
)

// life is how long a job may last.
type life struct {
	submitted time.Time
	asked     time.Duration
	endsAt    time.Time   // zero for never
	seat      *seat[*job] // among the engine's lifetimes
	isOver    bool
}

// setLifetime follows a change to a job's tasks or to its queue.
func (e *Engine) setLifetime(j *job) {
	l := &j.life
	if l.endsAt = (time.Time{}); l.seat != nil {
		l.seat.leave()
	}
	if lifetime := j.queue.settings.LifetimeOf(l.asked); lifetime > 0 {
		l.endsAt = l.submitted.Add(lifetime)
		e.endJobAt(j, l.endsAt)
		e.knowsTimes = true
	}
	if l.isOver && (l.endsAt.IsZero() || l.endsAt.After(e.now)) {
		l.isOver, j.opened = false, j.running()
	}
}

func (e *Engine) endJobAt(j *job, at time.Time) {
	j.life.seat = cmp.Or(j.life.seat, &seat[*job]{owner: j})
	j.life.seat.setRank(rankByTime(at, j.seq))
	j.life.seat.join(&e.lifetimes)
}

// expireJobs takes the jobs whose lifetime is over out of line, and returns them. Their tasks may wait on for ever, so
// each keeps its place under a cap only until its placed ones have gone.
func (e *Engine) expireJobs() (over []*job) {
	for first := e.lifetimes.first(); first != nil && !first.rank.time().After(e.now); first = e.lifetimes.first() {
		j := first.owner
		first.leave()
		for _, p := range slices.Clone(e.plans.list) {
			if p.unit.job() == j {
				e.spoil(p, Reason{Kind: LifetimeOver})
			}
		}
		e.requeue([]*job{j}, func() { j.life.isOver = true })
		e.setOpened(j, false)
		e.sharesChanged()
		over = append(over, j)
	}
	if len(over) > 0 {
		e.listExpired(over)
	}
	return over
}

func (e *Engine) listExpired(over []*job) {
	for _, u := range e.waiting.byUrgency() {
		if j := u.job(); j != nil && j.life.isOver && slices.Contains(over, j) {
			for _, t := range u.tasks {
				e.decided.Expired = append(e.decided.Expired, t.ID)
			}
		}
	}
	slices.Sort(e.decided.Expired)
}

// endJob evicts what is running of a job whose lifetime is over. Nothing protects it.
func (e *Engine) endJob(j *job) {
	plan := Plan{Rule: ForLifetime, Queue: j.queue.path}
	for _, t := range slices.SortedFunc(slices.Values(j.onNodes), byArrival) {
		if t.sparedUntil.After(e.now) {
			e.endJobAt(j, t.sparedUntil)
		} else if !t.isLeaving() {
			plan.Victims = append(plan.Victims, e.asVictim(t))
			e.evict(t)
		}
	}
	if len(plan.Victims) > 0 {
		e.decided.Plans = append(e.decided.Plans, plan)
	}
}

func byArrival(a, b *task) int { return a.arrival.compare(b.arrival) }
