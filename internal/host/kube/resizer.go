package kube

import (
	"fmt"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/host/gang"
	"github.com/allot-scheduler/allot/internal/host/kube/keys"
	"github.com/allot-scheduler/allot/internal/host/kube/pods"
	"github.com/allot-scheduler/allot/internal/host/kube/translate"
	"github.com/allot-scheduler/allot/internal/host/kube/watch"
	"github.com/allot-scheduler/allot/internal/host/kube/write"
	"github.com/allot-scheduler/allot/internal/observe/explain"
	"github.com/allot-scheduler/allot/internal/observe/metrics"
)

const (
	// undoTimeout is how long a pod may stay above its granted size before it is evicted.
	undoTimeout = 30 * time.Second
	// A pod whose growth is refused more than maxRefusals times within undoTimeout is evicted too. Otherwise a client
	// that repeats the resize would keep the size for much of the time.
	maxRefusals = 10
)

// resizer follows the pods that grow in place, which they do without asking their scheduler. allot counts the new size
// at once, since the node has given it, and then asks the engine whether the limits admit the growth. If they do not,
// it resizes the pod back.
type resizer struct {
	*env
	evictor *evictor

	resized watch.KeySet // the bound pods whose sizes are to be checked
	refused map[*pods.Record]*refusedGrowth
}

type refusedGrowth struct {
	// deadline is zero once the pod is back within its granted size.
	deadline time.Time
	// count is the number of refusals from countedFrom on.
	count       int
	countedFrom time.Time
}

func (r *resizer) isTooLarge(record *pods.Record) bool {
	refused := r.refused[record]
	return refused != nil && !refused.deadline.IsZero()
}

func (r *resizer) forget(record *pods.Record) { delete(r.refused, record) }

// note follows any change to a bound pod of allot's. It leaves a resize to [resizer.check].
func (r *resizer) note(record *pods.Record) {
	current, recorded := record.Size(), record.Pod().Annotations[keys.GrantedSizeAnnotation]
	if record.GrantedSize == "" {
		record.GrantedSize = current
		if recorded != current && isValidSize(recorded) {
			record.GrantedSize = recorded
		}
	}
	if current != record.GrantedSize || recorded != "" && recorded != current || r.isTooLarge(record) {
		r.resized.Add(record.Key)
	}
}

func isValidSize(text string) bool {
	_, valid := translate.ParseSize(text)
	return valid
}

// check grants or refuses the resizes that have been noted, in the order of their noting.
func (r *resizer) check(now time.Time) {
	var growths []model.Growth
	for _, key := range r.resized.Keys {
		record := r.pods.Get(key)
		if record == nil || record.State != gang.Bound {
			continue
		}
		granted, _ := translate.ParseSize(record.GrantedSize) // which note has checked
		within := granted.Within(record.Facts.Request)
		// A kubelet may report a little more than the spec of a pod that nobody has resized.
		isResized := r.isTooLarge(record) || !granted.HasSpecOf(record.Pod()) || translate.IsResizing(record.Pod())
		if !isResized || within.Equal(record.Facts.Request) {
			r.grant(record)
		} else {
			growths = append(growths, model.Growth{Task: key, Granted: record.Facts.Devices.Request(within)})
		}
	}
	r.resized = watch.KeySet{}
	if len(growths) == 0 {
		return
	}
	for i, reason := range r.engine.CheckGrowth(growths) {
		record := r.pods.Get(growths[i].Task)
		if reason.IsLimit() {
			r.refuse(record, explain.Growth(reason, r.names), now)
		} else {
			r.grant(record)
		}
	}
}

func (r *resizer) grant(record *pods.Record) {
	record.GrantedSize = record.Size()
	if refused := r.refused[record]; refused != nil {
		refused.deadline = time.Time{}
	}
	if record.Pod().Annotations[keys.GrantedSizeAnnotation] != record.GrantedSize {
		r.writer.RecordSize(record.Pod(), record.GrantedSize)
	}
}

// refuse is called at each change to a pod that is too large, and at its deadline.
func (r *resizer) refuse(record *pods.Record, why string, now time.Time) {
	if !r.isTooLarge(record) {
		r.setDeadline(record, now)
		message := fmt.Sprintf("Its resize is being undone, since %s. It is evicted if it is still too large in %s",
			why, undoTimeout)
		r.writer.Event(write.PodEvent(record.Pod(), v1.EventTypeWarning, keys.EventResizeRefused, message))
	}
	granted, _ := translate.ParseSize(record.GrantedSize)
	r.writer.RestoreSize(record.Pod(), granted)
	refused := r.refused[record]
	isDue := !now.Before(refused.deadline) || refused.count > maxRefusals
	if !isDue || !record.EvictedBy.IsZero() {
		return
	}
	// If the eviction is refused too, it is tried again at a new deadline.
	r.forget(record)
	r.setDeadline(record, now)
	message := "Deleted, since it has not stayed at its granted size, and " + why
	r.evictor.evictNow(record, metrics.Outgrown, keys.EventOutgrown, message, now)
}

func (r *resizer) setDeadline(record *pods.Record, now time.Time) {
	refused := r.refused[record]
	if refused == nil || now.Sub(refused.countedFrom) >= undoTimeout {
		refused = &refusedGrowth{countedFrom: now}
		r.refused[record] = refused
	}
	refused.count++
	refused.deadline = now.Add(undoTimeout)
	r.loop.Agenda.Add(refused.deadline, func() { r.watch.RequeuePod(record.Key) })
}
