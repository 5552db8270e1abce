package kube

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/allot-scheduler/allot/internal/host/kube/keys"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/observe/explain"
)

// conditionReasons lacks the kinds that pass too soon to be worth a write, or that are shown when they arise.
var conditionReasons = map[model.ReasonKind]string{
	model.NoQueue:          "NoQueue",
	model.QueueFull:        "QueueFull",
	model.TooLarge:         "TooLargeForQueue",
	model.TaskTooLarge:     "TooLargeForQueue",
	model.JobsFull:         "TooManyJobs",
	model.UserShareFull:    "UserShareFull",
	model.DriversFull:      "TooManyDrivers",
	model.AwaitingLocality: "AwaitingLocality",
	model.LifetimeOver:     "LifetimeOver",
	model.NoPool:           "NoPool",
	model.AwaitingVictims:  "AwaitingVictims",
	model.OwnNodeBusy:      "OwnNodeBusy",
	model.NoNode:           keys.ReasonNeedsNode,
	model.NoNodesForGang:   keys.ReasonNeedsNode,
}

// Between reviews the owner rests for restFactor times as long as the last one took, and at least for shortestRest.
const (
	shortestRest = 250 * time.Millisecond
	restFactor   = 10
	waitsPerTurn = 1024
)

// review is a pass over the waiting pods that brings their conditions up to date. It is spread over several turns of
// the owner, so that decisions go on meanwhile.
type review struct {
	stale     bool // something has happened since the last one began
	notBefore time.Time
	number    int
	// It goes through the waits twice. The first time it only withdraws marks, so that an autoscaler does not see those
	// together with the ones that replace them.
	toWithdraw, toShow []model.Wait
	spent              time.Duration
}

// continueReview begins a review if one is due, and does a turn's worth of it.
func (s *Scheduler) continueReview(ctx context.Context, now time.Time) (more bool) {
	r, began := &s.review, time.Now()
	if len(r.toShow) == 0 {
		if !r.stale || now.Before(r.notBefore) {
			return false
		}
		waits := s.engine.UpdateDemand()
		*r = review{number: r.number + 1, toWithdraw: waits, toShow: waits}
	}
	for w, record := range s.nextTurn(&r.toWithdraw) {
		if !w.Reason.NeedsNode() && s.reporter.latest(w.Task, record.pod).isMark() {
			s.show(*w, record)
		}
	}
	if len(r.toWithdraw) == 0 {
		for w, record := range s.nextTurn(&r.toShow) {
			if s.show(*w, record); w.Reason.NeedsNode() {
				s.unpin(ctx, record)
			}
			if g := record.gang; g != nil && len(g.unit) > 0 && g.unit[0] == record.key {
				s.saveTimeout(g) // the engine may have started it
			}
			r.stale = r.stale || w.Reason.Kind == model.Queued
		}
	}
	r.spent += time.Since(began)
	rest := shortestRest
	if s.events.rush.isOn() {
		rest = longestYield // most of what waits is about to start
	}
	r.notBefore = time.Now().Add(max(rest, restFactor*r.spent))
	if len(r.toShow) == 0 {
		r.toWithdraw, r.toShow = nil, nil
	}
	return r.toShow != nil
}

// nextTurn takes some waits off a list, and yields those that still hold with their pods.
func (s *Scheduler) nextTurn(left *[]model.Wait) iter.Seq2[*model.Wait, *podRecord] {
	turn := (*left)[:min(len(*left), waitsPerTurn)]
	*left = (*left)[len(turn):]
	return func(yield func(*model.Wait, *podRecord) bool) {
		for i := range turn {
			record := s.pods[turn[i].Task]
			if record != nil && record.state == waiting && record.told != s.review.number && !yield(&turn[i], record) {
				return
			}
		}
	}
}

// showAtOnce shows what a step has decided, which the review that is under way knows nothing of.
func (s *Scheduler) showAtOnce(w model.Wait) {
	record := s.pods[w.Task]
	record.told = s.review.number
	s.show(w, record)
}

func (s *Scheduler) show(w model.Wait, record *podRecord) {
	n, before := notice{reason: conditionReasons[w.Reason.Kind]}, s.reporter.latest(w.Task, record.pod)
	var obstacles []model.Obstacle
	switch {
	case w.Reason.NeedsNode():
		obstacles = s.engine.Obstacles(w.Task)
		// A pod that has a scale-up request keeps it, so that the request does not come and go with each search.
		if !before.isMark() && s.hasUndecidedClaims(record) {
			s.tell(record, checkingClaims(record))
			return
		}
	case w.Reason.Kind == model.AwaitingVictims:
		n.node = w.Reason.Detail
	case n.reason == "" && before.node == "" && !slices.Contains([]string{keys.ReasonAwaitingGang, keys.ReasonInvalidGang, keys.ReasonClaimsNotReady}, before.reason):
		return
	case n.reason == "":
		n.reason = keys.ReasonQueued
	}
	// These causes come and go with each start and end, for a whole backlog, so they replace no other of the same reason.
	hold := holding{w.Reserves, w.Expected.Truncate(time.Second)}
	isRepeat := before.reason == n.reason && before.node == "" && hold.holds == record.shownHold.holds && hold.expected.Equal(record.shownHold.expected)
	record.shownHold = hold
	if isRepeat && ((w.Reason.QuotaCommitted || w.Reason.Reserved) && s.namesLimit(before, w.Reason) ||
		slices.ContainsFunc(obstacles, func(o model.Obstacle) bool { return o.Reason.IsReservation() })) {
		s.tell(record, before)
		return
	} else if w.Reason.QuotaCommitted {
		n.reason = keys.ReasonQuotaCommitted
	}
	n.message = "allot cannot start " + record.subject() + " yet: " + explain.Wait(w, obstacles, s.names)
	s.tell(record, n)
}

// holding is what a notice says of its pod's hold.
type holding struct {
	holds    bool
	expected time.Time
}

// subject is what a notice speaks of. The limits are put to a gang as a whole.
func (record *podRecord) subject() string {
	g := record.gang
	switch {
	case g == nil || len(g.unit) < 2:
		return "this pod"
	case g.declaration != nil && g.declaration.Within != "" && !g.declaration.Preferred:
		return fmt.Sprintf("this pod, in a gang of %d within one %s,", len(g.unit), g.declaration.Within)
	}
	return fmt.Sprintf("this pod, in a gang of %d,", len(g.unit))
}

// namesLimit reports whether a notice says that the limit of a reason is full or held. It does not once that has changed.
func (s *Scheduler) namesLimit(n notice, reason model.Reason) bool {
	return slices.ContainsFunc([]bool{false, true}, func(held bool) bool {
		reason.QuotaCommitted, reason.Reserved = false, held
		return strings.Contains(n.message, explain.Wait(model.Wait{Reason: reason}, nil, s.names))
	})
}
