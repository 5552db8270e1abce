package kube

import (
	"context"
	"fmt"
	"time"

	"github.com/allot-scheduler/allot/internal/host/kube/keys"

	v1 "k8s.io/api/core/v1"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/observe/explain"
	"github.com/allot-scheduler/allot/internal/observe/metrics"
)

// A pod grows in place without asking its scheduler. allot counts the new size at once, since the node has given it,
// and then asks the engine whether the limits admit the growth. If they do not, it resizes the pod back.

const (
	// undoTimeout is how long a pod may stay above its granted size before it is evicted.
	undoTimeout = 30 * time.Second
	// A pod whose growth is refused more than maxRefusals times within undoTimeout is evicted too. Otherwise a client
	// that repeats the resize would keep the size for much of the time.
	maxRefusals = 10
)

// sizing is what has been granted to one of allot's pods.
type sizing struct {
	// granted is a podSize as text. It follows the pod until that is started, and then each resize that is admitted.
	granted string
	// overgrowth is nil unless a growth has been refused.
	overgrowth *refusedGrowth
}

type refusedGrowth struct {
	// deadline is zero once the pod is back within its granted size.
	deadline time.Time
	// count is the number of refusals from countedFrom on.
	count       int
	countedFrom time.Time
}

func (s sizing) isTooLarge() bool { return s.overgrowth != nil && !s.overgrowth.deadline.IsZero() }

// noteSize follows any change to a bound pod of allot's. It leaves a resize to [Scheduler.checkResizes].
func (s *Scheduler) noteSize(record *podRecord) {
	current, recorded := sizeOf(record.pod, record.facts.request).String(), record.pod.Annotations[keys.GrantedSizeAnnotation]
	if record.granted == "" {
		record.granted = current
		if _, valid := parseSize(recorded); valid {
			record.granted = recorded
		}
	}
	if current != record.granted || recorded != "" && recorded != current || record.isTooLarge() {
		s.resized.add(record.key)
	}
}

// checkResizes grants or refuses the resizes that have been noted, in the order in which they were.
func (s *Scheduler) checkResizes(ctx context.Context, now time.Time) {
	var growths []model.Growth
	for _, key := range s.resized.keys {
		record := s.pods[key]
		if record == nil || record.state != bound {
			continue
		}
		granted, _ := parseSize(record.granted) // which noteSize has checked
		within := granted.within(record.facts.request)
		// A kubelet may report a little more than the spec of a pod that nobody has resized.
		isResized := record.isTooLarge() || !granted.hasSpecOf(record.pod) || isResizing(record.pod)
		if !isResized || within.Equal(record.facts.request) {
			s.grantSize(record)
		} else {
			growths = append(growths, model.Growth{Task: key, Granted: within})
		}
	}
	s.resized = keySet{}
	if len(growths) == 0 {
		return
	}
	for i, reason := range s.engine.CheckGrowth(growths) {
		if record := s.pods[growths[i].Task]; reason.IsLimit() {
			s.refuseGrowth(ctx, record, explain.Growth(reason, s.names), now)
		} else {
			s.grantSize(record)
		}
	}
}

func (s *Scheduler) grantSize(record *podRecord) {
	record.granted = sizeOf(record.pod, record.facts.request).String()
	if record.overgrowth != nil {
		record.overgrowth.deadline = time.Time{}
	}
	if record.pod.Annotations[keys.GrantedSizeAnnotation] != record.granted {
		s.sizeWriter.record(record.pod, record.granted)
	}
}

// refuseGrowth is called at each change to a pod that is too large, and at its deadline.
func (s *Scheduler) refuseGrowth(ctx context.Context, record *podRecord, why string, now time.Time) {
	if !record.isTooLarge() {
		s.setUndoDeadline(record, now)
		message := fmt.Sprintf("Its resize is being undone, since %s. It is evicted if it is still too large in %s",
			why, undoTimeout)
		post(s.events.routine, newEvent(record.pod, v1.EventTypeWarning, keys.EventResizeRefused, message))
	}
	granted, _ := parseSize(record.granted)
	s.sizeWriter.restore(record.pod, granted)
	isDue := !now.Before(record.overgrowth.deadline) || record.overgrowth.count > maxRefusals
	if isDue && record.evictedBy.IsZero() {
		s.evictOutgrown(ctx, record, why, now)
	}
}

func (s *Scheduler) setUndoDeadline(record *podRecord, now time.Time) {
	if record.overgrowth == nil || now.Sub(record.overgrowth.countedFrom) >= undoTimeout {
		record.overgrowth = &refusedGrowth{countedFrom: now}
	}
	record.overgrowth.count++
	record.overgrowth.deadline = now.Add(undoTimeout)
	s.clock.at(record.overgrowth.deadline, func() { s.mailbox.putPod(record.key) })
}

func (s *Scheduler) evictOutgrown(ctx context.Context, record *podRecord, why string, now time.Time) {
	// If the eviction is refused too, it is tried again at this deadline.
	record.overgrowth = nil
	s.setUndoDeadline(record, now)
	e := eviction{key: record.key, record: record, pod: record.pod, rule: metrics.Outgrown}
	message := "Deleted, since it has not stayed at its granted size, and " + why
	e.event = newEvent(e.pod, v1.EventTypeWarning, keys.EventOutgrown, message)
	e.grace = s.cappedGraceOf(e.pod)
	record.evictedBy, s.review.stale = now.Add(e.grace), true
	s.engine.SetTerminating(record.key, record.goneBy())
	s.touchGangOf(record)
	s.evictions.Go(func() { s.evict(ctx, e) })
}
