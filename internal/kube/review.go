package kube

import (
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/allot-scheduler/allot/internal/engine"
	"github.com/allot-scheduler/allot/internal/explain"
)

// The reasons of a pod's PodScheduled condition. Autoscalers buy nodes for Unschedulable, and for no other.
const (
	reasonNeedsNode      = v1.PodReasonUnschedulable
	reasonNotAccepted    = "NotAccepted"
	reasonSpokenFor      = "QueueSpokenFor"
	reasonBindingRefused = "BindingRefused"
)

// conditionReasons lacks the kinds that pass too soon to be worth a write, or that are shown when they arise.
var conditionReasons = map[engine.ReasonKind]string{
	engine.NoQueue:          "NoQueue",
	engine.QueueFull:        "QueueFull",
	engine.TooLarge:         "TooLargeForQueue",
	engine.TaskTooLarge:     "TooLargeForQueue",
	engine.JobsFull:         "TooManyJobs",
	engine.UserShareFull:    "UserShareFull",
	engine.DriversFull:      "TooManyDrivers",
	engine.AwaitingLocality: "AwaitingLocality",
	engine.NoNode:           reasonNeedsNode,
	engine.NoNodesForGang:   reasonNeedsNode,
}

// Between reviews the owner rests for restFactor times as long as the last one took, and at least for shortestRest.
const (
	shortestRest = 250 * time.Millisecond
	restFactor   = 10
	waitsPerTurn = 256
)

// review is a pass over the waiting pods that brings their conditions up to date. It is spread over several turns of
// the owner, so that decisions go on meanwhile.
type review struct {
	stale     bool // something has happened since the last one began
	notBefore time.Time
	number    int
	left      []engine.Wait
	spent     time.Duration
}

// continueReview begins a review if one is due, and does a turn's worth of it.
func (s *Scheduler) continueReview(now time.Time) (more bool) {
	r, began := &s.review, time.Now()
	if len(r.left) == 0 {
		if !r.stale || now.Before(r.notBefore) {
			return false
		}
		*r = review{number: r.number + 1, left: s.withdrawalsFirst(s.engine.Waiting())}
	}
	turn := r.left[:min(len(r.left), waitsPerTurn)]
	r.left = r.left[len(turn):]
	for _, w := range turn {
		record, reason := s.pods[w.Task], conditionReasons[w.Reason.Kind]
		if record == nil || record.state != waiting || record.told == r.number || reason == "" {
			r.stale = r.stale || w.Reason.Kind == engine.InLine
			continue
		}
		if w.Reason.SpokenFor {
			// A queue that is all but full turns from the one to the other with each start and end, for its whole backlog.
			if shownOn(record.pod).reason == reason {
				s.reporter.show(w.Task, record.pod, shownOn(record.pod))
				continue
			}
			reason = reasonSpokenFor
		}
		var obstacles []engine.Obstacle
		if w.Reason.NeedsNode() {
			obstacles = s.engine.Obstacles(w.Task)
		}
		s.reporter.show(w.Task, record.pod, notice{reason, "allot cannot start this pod yet: " + explain.Wait(w.Reason, obstacles, s.names)})
	}
	r.spent += time.Since(began)
	r.notBefore = time.Now().Add(max(shortestRest, restFactor*r.spent))
	return len(r.left) > 0
}

// withdrawalsFirst moves up the pods that are marked as demand and no longer are, so that an autoscaler does not see
// their marks together with those that replace them.
func (s *Scheduler) withdrawalsFirst(waits []engine.Wait) []engine.Wait {
	var withdrawn, others []engine.Wait
	for _, w := range waits {
		if !w.Reason.NeedsNode() && shownOn(s.pods[w.Task].pod).reason == reasonNeedsNode {
			withdrawn = append(withdrawn, w)
		} else {
			others = append(others, w)
		}
	}
	return append(withdrawn, others...)
}
