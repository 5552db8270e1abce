package state

import (
	"maps"
	"slices"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/resource"
	"github.com/allot-scheduler/allot/internal/resource/usage"
)

// The host keeps the history of usage. This file hands usage over to it, and takes back what a policy needs.

// maxIdleMeters bounds the meters that are kept only for their faded use, where each job has a queue or a user.
const maxIdleMeters = 20_000

// minFaded is the least faded use, in seconds of its largest resource, that is worth recalling.
const minFaded = 1e-3

// Take returns the usage since its last call, up to the clock.
func (ms *Meters) Take() usage.Batch {
	ms.fold(ms.clock)
	names := ms.cluster.Names
	batch := usage.Batch{Began: ms.began, Through: ms.clock}
	for _, m := range ms.list {
		for _, d := range m.days {
			row := usage.Row{Key: m.Key, Used: d.used.seconds(names), Lost: d.lost.seconds(names)}
			batch.Entries = append(batch.Entries, usage.Entry{Day: d.day, Row: row})
		}
		m.days = nil
	}
	ms.dropIdle()
	ms.budgets.dropIdle(ms.queues)
	batch.Faded = ms.faded()
	return batch
}

func (ms *Meters) faded() (all []usage.Faded) {
	for i, halfLife := range ms.cluster.pastUse.halfLives {
		faded := usage.Faded{HalfLife: halfLife}
		for _, m := range ms.list {
			if used := m.fadedAt(i).seconds(ms.cluster.Names); used != nil {
				faded.Rows = append(faded.Rows, usage.Row{Key: m.Key, Used: used})
			}
		}
		all = append(all, faded)
	}
	return all
}

// dropIdle forgets the meters without jobs whose use has faded, and beyond a bound those that were used longest ago.
func (ms *Meters) dropIdle() {
	var keptFor time.Duration
	for _, halfLife := range ms.cluster.pastUse.halfLives {
		keptFor = max(keptFor, usage.HalfLivesKept*halfLife)
	}
	var idleSince []time.Time
	for _, m := range ms.list {
		if m.jobs == 0 {
			idleSince = append(idleSince, m.lastUsed)
		}
	}
	cutOff := ms.clock.Add(-keptFor)
	if excess := len(idleSince) - maxIdleMeters; excess > 0 {
		slices.SortFunc(idleSince, time.Time.Compare)
		cutOff = Later(cutOff, idleSince[excess].Add(-1))
	}
	ms.list = slices.DeleteFunc(ms.list, func(m *meter) bool {
		isDropped := m.jobs == 0 && !m.lastUsed.After(cutOff)
		if isDropped {
			delete(ms.byKey, m.Key)
			ms.forgetSums()
		}
		return isDropped
	})
}

// Past returns what another engine needs in order to go on from this one. It changes nothing.
func (ms *Meters) Past() model.Past {
	past := model.Past{Began: ms.began, Through: ms.clock, Spending: ms.budgets.export()}
	for i, halfLife := range ms.cluster.pastUse.halfLives {
		faded, decay := usage.Faded{HalfLife: halfLife}, usage.Decay(ms.clock.Sub(ms.foldedAt), halfLife)
		for _, m := range ms.list {
			var sum Figures
			if i < len(m.faded) {
				sum.add(m.faded[i], decay)
			}
			sum.add(m.fresh, 1)
			sum.add(m.rate, ms.clock.Sub(m.since).Seconds())
			faded.Rows = append(faded.Rows, usage.Row{Key: m.Key, Used: sum.seconds(ms.cluster.Names)})
		}
		past.Faded = append(past.Faded, faded)
	}
	return past
}

// Recall replaces the faded use and the spending with the recorded figures, and the usage that the host has yet to
// take. If nothing has been measured yet, the tasks that run are counted from the end of the record.
func (ms *Meters) Recall(past model.Past, now time.Time) {
	if ms.clock.IsZero() && !past.Through.IsZero() {
		ms.begin(past.Began, past.Through, Later(now, past.Through))
		ms.Settle()
	} else {
		ms.Advance(now)
		ms.fold(ms.clock)
		ms.restartFaded()
	}
	for _, faded := range past.Faded {
		ms.recallFaded(faded, past.Through)
	}
	ms.refreshPastUse()
	ms.budgets.recall(past.Spending, ms.untaken())
}

// restartFaded keeps only the usage that the host has yet to take. That is of the last moments, and has hardly faded.
func (ms *Meters) restartFaded() {
	ms.forgetSums()
	for _, m := range ms.list {
		m.faded = nil
		for i := range ms.cluster.pastUse.halfLives {
			for _, d := range m.days {
				m.fadedAt(i).add(d.used, 1)
			}
		}
	}
}

func (ms *Meters) recallFaded(faded usage.Faded, through time.Time) {
	i := slices.Index(ms.cluster.pastUse.halfLives, faded.HalfLife)
	if i < 0 {
		return
	}
	decay := usage.Decay(ms.clock.Sub(through), faded.HalfLife)
	for _, row := range faded.Rows {
		// A recall makes every meter seem new, so use that has long faded is told by its size.
		if slices.Max(append(slices.Collect(maps.Values(row.Used)), 0))*decay >= minFaded {
			ms.named(row.Key).fadedAt(i).add(figuresOf(row.Used, ms.cluster.Names), decay)
		}
	}
}

func (ms *Meters) untaken() (entries []usage.Entry) {
	for _, m := range ms.list {
		for _, d := range m.days {
			row := usage.Row{Key: m.Key, Used: d.used.seconds(ms.cluster.Names)}
			entries = append(entries, usage.Entry{Day: d.day, Row: row})
		}
	}
	return entries
}

// beforePolicy comes when the policy is new, and the queues are still the old ones.
func (ms *Meters) beforePolicy() {
	if !ms.clock.IsZero() {
		ms.fold(ms.clock)
	}
	former := ms.cluster.pastUse.halfLives
	ms.cluster.pastUse = pastUse{halfLives: ms.cluster.Policy.HalfLives()}
	for _, m := range ms.list {
		kept := make([]Figures, len(ms.cluster.pastUse.halfLives))
		for i, halfLife := range ms.cluster.pastUse.halfLives {
			if j := slices.Index(former, halfLife); j >= 0 {
				kept[i] = *m.fadedAt(j)
			}
		}
		m.faded = kept
		ms.setBudgets(m, nil)
	}
	ms.budgets.forgetAllowances()
	ms.nextFold = ms.clock
}

// afterPolicy counts every placed task anew, since its job may be in another queue or under other budgets.
func (ms *Meters) afterPolicy(jobs *Jobs) {
	for _, m := range ms.list {
		ms.setBudgets(m, nil)
		m.holds, m.jobs = resource.Vector{}, 0
		if !m.rate.isZero() {
			ms.noteChanged(m)
		}
	}
	for _, j := range jobs.inOrder() {
		j.meters = nil
		for _, t := range j.PlacedTasks {
			ms.count(t, 1)
		}
	}
	ms.refreshPastUse()
}
