package scenario

import (
	"maps"
	"slices"
	"time"

	"github.com/allot-scheduler/allot/internal/host/sim/scenario/containers"
	"github.com/allot-scheduler/allot/internal/host/sim/scenario/rmjson"
	"github.com/allot-scheduler/allot/internal/observe/rough"
)

// history is the apps of all entries, from when they are read until they are jobs.
type history struct {
	apps     []*pastApp
	isListed map[string]bool // by an app's ID
	notes    *tally
}

// pastApp is an app that has run, with the work that is to be replayed.
type pastApp struct {
	*rmjson.App
	entry   *appsEntry
	arrival time.Time
	// totals has no seconds if the ResourceManager has told none.
	totals containers.Totals
	sizes  containers.Sizes
}

// addHistory keeps those of an entry's apps that can be replayed.
func (r *reader) addHistory(entry *appsEntry, apps []*rmjson.App) {
	if r.history == nil {
		r.history = &history{isListed: map[string]bool{}, notes: newTally("app")}
	}
	h, first := r.history, len(r.history.apps)
	for _, app := range apps {
		if r.report.Stopped() {
			return
		}
		if !h.isReplayable(app, entry) {
			continue
		}
		if h.isListed[app.ID] {
			h.note(app, "apps that several entries list are replayed for each: name their files in one entry")
		}
		h.isListed[app.ID] = true
		past := &pastApp{App: app, entry: entry, arrival: app.Submitted}
		past.totals = containers.Totals{RunTime: h.runTimeOf(app), Seconds: r.workOf(app), HasMaster: !app.Unmanaged}
		past.cutBefore(entry.since)
		h.apps = append(h.apps, past)
		r.roles += 2 // the expectations are counted against the usual master and workers, which are made later
	}
	if entry.since.IsZero() {
		r.warnOfEarlyApps(h.apps[first:])
	}
}

func (h *history) note(app *rmjson.App, message string) { h.notes.add(app.At, message, app.ID) }

// isReplayable notes why an app is left out.
func (h *history) isReplayable(app *rmjson.App, entry *appsEntry) bool {
	hasRun := len(app.Seconds) > 0 || app.HasMaster && !app.Unmanaged
	switch {
	case app.Submitted.IsZero():
		h.note(app, "apps without times are left out: download them as a user who may view every app")
	case !app.End.After(entry.since):
		h.note(app, `apps that ended before "since" are left out`)
	case !hasRun && !app.HasEnded:
		h.note(app, "apps that were still waiting at the download are left out, since their work is unknown")
	case !hasRun:
		h.note(app, "apps that ended without a container are left out")
	case !app.End.After(app.Submitted):
		h.note(app, "apps that have no end after their submission are left out")
	default:
		if !app.HasEnded {
			h.note(app, "apps that were still running at the download do only the work that they had done by then")
		}
		if len(app.Seconds) == 0 {
			h.note(app, "apps without memory-seconds and vcore-seconds are replayed as a master alone")
		}
		return true
	}
	return false
}

// runTimeOf leaves out the time for which an app has waited for its master.
func (h *history) runTimeOf(app *rmjson.App) time.Duration {
	if !app.Launched.Before(app.Submitted) && app.Launched.Before(app.End) {
		return app.End.Sub(app.Launched)
	}
	elapsed := app.End.Sub(app.Submitted)
	if app.Unmanaged {
		return elapsed
	}
	h.note(app, `apps without a "launchTime" may have some of their wait counted as run time`)
	if len(app.Seconds) == 0 {
		return elapsed
	}
	// A master has a core all the time, so an app cannot have run for longer than its vcore-seconds.
	longest := max(app.Seconds[rmjson.Cores], 1)
	if float64(longest) < elapsed.Seconds() {
		return time.Duration(longest) * time.Second
	}
	return elapsed
}

// workOf returns amount × seconds in allot's names and units. It leaves out what preempted containers had done, since
// the app did that work again, and the policy under test makes its own evictions.
func (r *reader) workOf(app *rmjson.App) map[string]float64 {
	preempted := app.Preempted
	if preempted[rmjson.Memory] >= app.Seconds[rmjson.Memory] {
		preempted = nil // the app never got to do the work again
	}
	if len(preempted) > 0 {
		r.history.note(app, "the work that YARN's preemption has lost is not replayed")
	}
	work := map[string]float64{}
	for _, yarnName := range slices.Sorted(maps.Keys(app.Seconds)) {
		name, unit, known := r.fromYARN(yarnName, app.At)
		if kept := app.Seconds[yarnName] - preempted[yarnName]; known && kept > 0 {
			work[name] += float64(kept) * float64(unit)
		}
	}
	return work
}

// cutBefore has an app from before a time arrive at that time, with the part of its work that was left.
func (a *pastApp) cutBefore(since time.Time) {
	if !a.arrival.Before(since) {
		return
	}
	a.arrival = since
	left := min(a.End.Sub(since), a.totals.RunTime)
	for name := range a.totals.Seconds {
		a.totals.Seconds[name] *= left.Seconds() / a.totals.RunTime.Seconds()
	}
	a.totals.RunTime = left
}

// warnOfEarlyApps warns of a long-lived app that is much older than all others, because the ResourceManager has
// forgotten the finished apps of its time. The run would begin with that app, on a cluster that only seems idle.
func (r *reader) warnOfEarlyApps(apps []*pastApp) {
	if len(apps) == 0 {
		return
	}
	byEnd := func(a, b *pastApp) int { return a.End.Compare(b.End) }
	firstEnd, lastEnd := slices.MinFunc(apps, byEnd).End, slices.MaxFunc(apps, byEnd).End
	lead, rest := firstEnd.Sub(apps[0].arrival), lastEnd.Sub(firstEnd)
	if rest > 0 && lead > max(rest, 24*time.Hour) {
		r.report.Warnf(apps[0].At, `the run begins with %s, %s before any app ends, which lowers the mean use: `+
			`consider "since: %s"`, apps[0].ID, rough.Time(lead), firstEnd.Format(time.DateOnly))
	}
}
