package pending

import (
	"time"

	"github.com/allot-scheduler/allot/internal/engine/heap"
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/engine/state"
)

// Timeouts is the timeouts of waiting gangs. A timeout runs from when some of the gang could have started, as it does
// where members are placed one by one. So a gang that waits for its quota, or in a full cluster, does not time out.
type Timeouts struct {
	cluster *state.Cluster
	running heap.Heap[*Unit]
}

func (u *Unit) isUntimed() bool { return u.Tasks[0].Timeout > 0 && u.timeout == nil }

// timedMember returns a member whose timeout has started, or nil.
func (u *Unit) timedMember() *state.Task {
	for _, t := range u.Tasks {
		if t.Timeout > 0 && !t.History().TimesOutAt.IsZero() {
			return t
		}
	}
	return nil
}

// TimesOutAt returns when the unit times out, or zero if its timeout has not started.
func (u *Unit) TimesOutAt() time.Time {
	if u.timeout == nil {
		return time.Time{}
	}
	return u.timedMember().History().TimesOutAt
}

// Start starts a unit's timeout, if it has one that has not started.
func (ts *Timeouts) Start(u *Unit) { ts.Set(u, ts.cluster.Now.Add(u.Tasks[0].Timeout)) }

// Set is Start with the time at which the timeout ends.
func (ts *Timeouts) Set(u *Unit, at time.Time) {
	if !u.isUntimed() {
		return
	}
	for _, e := range u.Entries {
		e.Class().untimed--
	}
	for _, t := range u.Tasks {
		t.AmendHistory().TimesOutAt = at
	}
	ts.resume(u)
}

// stop is for a unit that is not queued. Its timeout starts afresh once it is, and some of it could start.
func (ts *Timeouts) stop(u *Unit) {
	if t := u.timedMember(); t == nil || t.History().TimedOut {
		return
	}
	u.timeout.Remove()
	u.timeout = nil
	for _, t := range u.Tasks {
		t.AmendHistory().TimesOutAt = time.Time{}
	}
}

// resume gives a unit the timeout that any of its members has running.
func (ts *Timeouts) resume(u *Unit) {
	t := u.timedMember()
	if t == nil {
		return
	}
	u.timeout = ts.running.Add(u, heap.At(t.History().TimesOutAt, u.Arrival.Seq))
	if t.History().TimedOut {
		u.timeout.Remove()
	}
}

// Fire returns the members of the gangs whose timeout has just passed.
func (ts *Timeouts) Fire() (timedOut []string) {
	for ts.running.IsDue(ts.cluster.Now) {
		u := ts.running.First().Value
		// A gang with a plan is about to start, and tasks have been evicted for that.
		if u.Tasks[0].IsPlanned() {
			u.timeout.SetKey(heap.At(ts.cluster.Now.Add(model.OverdueTimeout), u.Arrival.Seq))
			continue
		}
		u.timeout.Remove()
		for _, t := range u.Tasks {
			t.AmendHistory().TimedOut = true
			timedOut = append(timedOut, t.ID)
		}
	}
	return timedOut
}
