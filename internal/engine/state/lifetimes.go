package state

import (
	"time"

	"github.com/allot-scheduler/allot/internal/engine/heap"
)

// Lifetime is how long a job may last.
type Lifetime struct {
	// EndsAt is zero for never.
	EndsAt    time.Time
	IsExpired bool

	submitted time.Time
	asked     time.Duration
	timer     *heap.Item[*Job]
}

// setLifetime follows a change to a job's tasks or to its queue.
func (js *Jobs) setLifetime(j *Job) {
	j.EndsAt = time.Time{}
	j.timer.Remove()
	if lifetime := j.Queue.Settings.LifetimeOf(j.asked); lifetime > 0 {
		j.EndsAt = j.submitted.Add(lifetime)
		js.ExpireAt(j, j.EndsAt)
		js.cluster.KnowsTimes = true
	}
	if j.IsExpired && (j.EndsAt.IsZero() || j.EndsAt.After(js.cluster.Now)) {
		j.IsExpired = false
		j.IsAdmitted = j.IsRunning()
		js.cluster.revise(j.Queue)
	}
}

// ExpireAt sets a job's timer. An expired job has it set again while some of its tasks cannot be evicted.
func (js *Jobs) ExpireAt(j *Job, at time.Time) {
	j.timer.Remove()
	j.timer = js.lifetimes.Add(j, heap.At(at, j.Seq))
}

// NextExpiry returns the time of the first job's timer, or zero.
func (js *Jobs) NextExpiry() time.Time { return js.lifetimes.Next() }

// DueToExpire returns the first job whose timer has run out, or nil.
func (js *Jobs) DueToExpire() *Job {
	if !js.lifetimes.IsDue(js.cluster.Now) {
		return nil
	}
	return js.lifetimes.First().Value
}

// Expire ends a job's lifetime. Its tasks may wait on for ever, so it keeps its place under a cap only until its placed
// tasks have gone.
func (js *Jobs) Expire(j *Job) {
	j.timer.Remove()
	j.IsExpired = true
	js.SetAdmitted(j, false)
	js.cluster.Changes.Reclassified = append(js.cluster.Changes.Reclassified, j)
	js.cluster.reportShares(j.Queue)
}

// GoneBy returns when a task that has started at a given time will be gone, or zero if that is not known.
func (t *Task) GoneBy(started time.Time) (at time.Time) {
	if t.RunTime > 0 {
		at = started.Add(t.RunTime)
	}
	if t.Job != nil && !t.Job.EndsAt.IsZero() {
		at = Sooner(at, t.Job.EndsAt.Add(t.Grace))
	}
	return at
}
