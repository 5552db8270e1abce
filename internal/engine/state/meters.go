package state

import (
	"slices"
	"time"

	"github.com/allot-scheduler/allot/internal/resource"
	"github.com/allot-scheduler/allot/internal/resource/usage"
)

// Meters measures usage. Nothing is sampled: a meter's rate changes with each start and end, and its usage is the sum
// of the spans in between. Events carry no time, so what they change takes effect at the next step.
//
// A start or an end touches one meter. All meters are visited only by a fold, which sorts their usage into days and
// fades it. That is at midnight, at each tick of past use, and when the host takes the usage.
type Meters struct {
	cluster *Cluster
	queues  *Queues
	budgets *Budgets
	byKey   map[usage.Key]*meter
	list    []*meter // the oldest first, so that sums never depend on the order of a map
	changed []*meter
	adopted []*Task // whose metering has yet to begin
	losses  []loss
	units   units
	// These are zero until the measuring has begun. The clock never goes back.
	began, clock, foldedAt, nextFold time.Time
}

type meter struct {
	usage.Key
	holds     resource.Vector // by the placed tasks, under plain names
	isChanged bool            // since the rate was set
	rate      Figures
	since     time.Time
	fresh     Figures // from the last fold until since
	days      []dayOfUse
	faded     []Figures    // by the index of the half-life, as at the last fold
	sums      [][]*Figures // of past use, likewise
	lastUsed  time.Time
	budgets   []*Budget
	jobs      int
}

// dayOfUse is usage that the host has yet to take.
type dayOfUse struct {
	day        usage.Day
	used, lost Figures
}

// loss is a preempted task that has gone.
type loss struct {
	meter *meter
	holds resource.Vector
	since time.Time
}

// maxLossAge bounds the days that one loss is spread over. No ledger keeps more.
const maxLossAge = usage.DaysKept * 24 * time.Hour

func holdingOf(t *Task) resource.Vector { return t.Spec.Request.Add(t.Spec.Surcharge) }

// start follows the commit of a task's start.
func (ms *Meters) start(t *Task) {
	t.meteredSince, t.IsPreempted = ms.clock, false
	ms.count(t, 1)
}

func (ms *Meters) adopt(t *Task, meteredSince time.Time) {
	t.meteredSince = meteredSince
	if meteredSince.IsZero() {
		ms.adopted = append(ms.adopted, t)
	}
	ms.count(t, 1)
}

// PassOn readies a task, which may be nil, for being replaced by a new description of the same run. It returns since
// when the task has been metered, and whether it has been preempted.
func (t *Task) PassOn() (meteredSince time.Time, isPreempted bool) {
	if t == nil || !t.IsPlaced() {
		return time.Time{}, false
	}
	isPreempted, t.IsPreempted = t.IsPreempted, false
	return t.meteredSince, isPreempted
}

// count adds a placed task to its meter, or with a delta of -1 takes it out.
func (ms *Meters) count(t *Task, delta int) {
	if t.Job == nil {
		return
	}
	m := ms.meterOf(t)
	if t.Pool.Name == "" {
		resource.Shift(&m.holds, t.Charge, delta)
	} else {
		resource.Shift(&m.holds, new(holdingOf(t)), delta)
	}
	ms.noteChanged(m)
}

func (ms *Meters) noteChanged(m *meter) {
	if !m.isChanged {
		m.isChanged = true
		ms.changed = append(ms.changed, m)
	}
}

// noteEnd comes before the removal of a placed task of a job.
func (ms *Meters) noteEnd(t *Task) {
	if t.IsPreempted && !t.meteredSince.IsZero() {
		ms.losses = append(ms.losses, loss{ms.meterOf(t), holdingOf(t), t.meteredSince})
	}
}

func (ms *Meters) meterOf(t *Task) *meter {
	j := t.Job
	for _, m := range j.meters {
		if m.Pool == t.Pool.Name {
			return m
		}
	}
	m := ms.named(usage.Key{Queue: j.Queue.Path, User: j.Origin.User, Namespace: j.Origin.Namespace, Pool: t.Pool.Name})
	if m.jobs == 0 {
		ms.setBudgets(m, ms.budgets.on(j.AccountPath))
	}
	m.jobs++
	j.meters = append(j.meters, m)
	return m
}

func (ms *Meters) named(key usage.Key) *meter {
	m := ms.byKey[key]
	if m == nil {
		m = &meter{Key: key, since: ms.clock, lastUsed: ms.clock}
		ms.byKey[key] = m
		ms.list = append(ms.list, m)
	}
	return m
}

func (ms *Meters) setBudgets(m *meter, budgets []*Budget) {
	ms.budgets.shiftRate(m.budgets, m.rate, -1)
	m.budgets = budgets
	ms.budgets.shiftRate(m.budgets, m.rate, 1)
}

// release follows the end of a job.
func (ms *Meters) release(j *Job) {
	for _, m := range j.meters {
		m.jobs--
	}
	j.meters = nil
}

// Advance moves the clock to a time, at which the changes since the last call take effect.
func (ms *Meters) Advance(now time.Time) {
	switch {
	case ms.clock.IsZero():
		ms.begin(now, now, now)
	case now.After(ms.clock):
		if !now.Before(ms.nextFold) {
			ms.tick(now)
		}
		ms.setClock(now)
	}
	if ms.cluster.pastUse.isOutdated(ms.cluster.Names) {
		ms.refreshPastUse()
	}
	ms.Settle()
}

// begin starts the measuring. The tasks that run already count from their starts, or from the end of the record.
func (ms *Meters) begin(began, recorded, now time.Time) {
	ms.began, ms.foldedAt = began, now
	ms.setClock(now)
	ms.nextFold = now
	for _, m := range ms.list {
		m.since, m.lastUsed = now, now
	}
	for _, t := range ms.adopted {
		if !t.IsPlaced() {
			continue
		}
		t.meteredSince = Later(Sooner(t.Started, now), began)
		m, since := ms.meterOf(t), Later(t.meteredSince, recorded)
		ms.book(m, ms.units.convert(nil, new(holdingOf(t)), ms.cluster.Names), since, now)
	}
	ms.adopted = nil
}

func (ms *Meters) setClock(now time.Time) { ms.clock, ms.budgets.clock = now, now }

// Settle has the changes since the last call take effect, at the time of the clock.
func (ms *Meters) Settle() {
	if len(ms.changed) == 0 {
		return
	}
	for _, m := range ms.changed {
		if !m.since.Equal(ms.clock) {
			m.fresh.add(m.rate, ms.clock.Sub(m.since).Seconds())
		}
		m.since, m.lastUsed, m.isChanged = ms.clock, ms.clock, false
		ms.budgets.shiftRate(m.budgets, m.rate, -1)
		m.rate = ms.units.convert(m.rate, &m.holds, ms.cluster.Names)
		ms.budgets.shiftRate(m.budgets, m.rate, 1)
	}
	for _, t := range ms.adopted {
		t.meteredSince = ms.clock
	}
	for _, l := range ms.losses {
		rate := ms.units.convert(nil, &l.holds, ms.cluster.Names)
		for d, seconds := range l.meter.daysOf(Later(l.since, ms.clock.Add(-maxLossAge)), ms.clock) {
			d.lost.add(rate, seconds)
		}
	}
	ms.changed, ms.adopted, ms.losses = emptied(ms.changed), emptied(ms.adopted), nil
}

// tick folds up to the last midnight or tick before a time. So past use does not depend on when steps are taken.
func (ms *Meters) tick(now time.Time) {
	last := usage.DayOf(now).Start()
	ms.nextFold = last.AddDate(0, 0, 1)
	if interval := ms.cluster.pastUse.interval(); interval > 0 {
		lastTick := now.Truncate(interval)
		last, ms.nextFold = Later(last, lastTick), Sooner(ms.nextFold, lastTick.Add(interval))
	}
	ms.fold(Later(last, ms.clock))
	ms.refreshPastUse()
}

// fold brings every meter's days and faded use up to a time.
func (ms *Meters) fold(to time.Time) {
	halfLives := ms.cluster.pastUse.halfLives
	decays := make([]float64, len(halfLives))
	for i, halfLife := range halfLives {
		decays[i] = usage.Decay(to.Sub(ms.foldedAt), halfLife)
	}
	for _, m := range ms.list {
		for i, faded := range m.faded {
			faded.scale(decays[i])
		}
		if !m.fresh.isZero() {
			m.dayAt(usage.DayOf(ms.foldedAt)).used.add(m.fresh, 1)
			// A tick is so short that this usage can count as having been in the middle of its span.
			age := to.Sub(m.since) + m.since.Sub(ms.foldedAt)/2
			for i, halfLife := range halfLives {
				m.fadedAt(i).add(m.fresh, usage.Decay(age, halfLife))
			}
			clear(m.fresh)
		}
		if !m.rate.isZero() {
			ms.book(m, m.rate, m.since, to)
		}
		m.since = to
	}
	ms.foldedAt = to
}

// book adds a span of steady use, which ends at the time of a fold.
func (ms *Meters) book(m *meter, rate Figures, from, to time.Time) {
	for d, seconds := range m.daysOf(from, to) {
		d.used.add(rate, seconds)
	}
	for i, halfLife := range ms.cluster.pastUse.halfLives {
		m.fadedAt(i).add(rate, usage.FadedLength(to.Sub(from), halfLife))
	}
	m.lastUsed = to
}

// daysOf yields each day of a span, with the seconds that the span has of it.
func (m *meter) daysOf(from, to time.Time) func(yield func(*dayOfUse, float64) bool) {
	return func(yield func(*dayOfUse, float64) bool) {
		for day := usage.DayOf(from); from.Before(to); day++ {
			end := Sooner((day + 1).Start(), to)
			if !yield(m.dayAt(day), end.Sub(from).Seconds()) {
				return
			}
			from = end
		}
	}
}

func (m *meter) dayAt(day usage.Day) *dayOfUse {
	i, found := slices.BinarySearchFunc(m.days, day, func(d dayOfUse, day usage.Day) int { return int(d.day - day) })
	if !found {
		m.days = slices.Insert(m.days, i, dayOfUse{day: day})
	}
	return &m.days[i]
}

func (m *meter) fadedAt(halfLife int) *Figures {
	for len(m.faded) <= halfLife {
		m.faded = append(m.faded, nil)
	}
	return &m.faded[halfLife]
}
