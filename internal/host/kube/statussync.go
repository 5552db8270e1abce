package kube

import (
	"context"
	"iter"
	"slices"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/host/kube/alike"
	"github.com/allot-scheduler/allot/internal/host/kube/keys"
	"github.com/allot-scheduler/allot/internal/host/kube/pods"
	"github.com/allot-scheduler/allot/internal/host/kube/translate"
	"github.com/allot-scheduler/allot/internal/host/kube/write"
	"github.com/allot-scheduler/allot/internal/host/loop"
	"github.com/allot-scheduler/allot/internal/observe/explain"
	"github.com/allot-scheduler/allot/internal/observe/view"
)

// conditionReasons is for the pods without a scale-up request.
var conditionReasons = map[model.ReasonKind]string{
	model.NoQueue:          "NoQueue",
	model.QueueFull:        "QueueFull",
	model.SharedClaimsFull: "QueueFull",
	model.TooLarge:         "TooLargeForQueue",
	model.TaskTooLarge:     "TooLargeForQueue",
	model.JobsFull:         "TooManyJobs",
	model.UserShareFull:    "UserShareFull",
	model.DriversFull:      "TooManyDrivers",
	model.AwaitingLocality: "AwaitingLocality",
	model.LifetimeOver:     "LifetimeOver",
	model.NoPool:           "NoPool",
	model.QueuePaused:      "QueuePaused",
	model.JobPaused:        "JobPaused",
	model.BudgetSpent:      "BudgetSpent",
	model.AwaitingVictims:  keys.ReasonAwaitingVictims,
	model.ScaleUpPaused:    "ScaleUpPaused",
	model.OwnNodeBusy:      "OwnNodeBusy",
}

// conditionReason returns "" for the kinds that pass too soon to be worth a write, or that are shown when they arise.
func (e *env) conditionReason(key string, reason model.Reason) string {
	if reason.NeedsNode() && e.scaleUps.Covers(key) {
		return keys.ReasonAwaitingScaleUp
	}
	if reason.NeedsNode() {
		return keys.ReasonNeedsNode
	}
	return conditionReasons[reason.Kind]
}

// heldReasons are those of a pod that the engine does not have, so they are untrue of any pod that it has.
var heldReasons = []string{keys.ReasonAwaitingGang, keys.ReasonInvalidGang, keys.ReasonClaimsNotReady}

const (
	// Between two passes the owner pauses for pauseFactor times as long as the last pass took.
	pauseFactor = 10
	// A turn takes batches of waits until turnLength has passed. A count alone would not bound it, since a wait of a
	// new shape has the engine look at every node.
	turnLength    = 4 * time.Millisecond
	waitsPerBatch = 16
	// A message's details, such as the nodes' size or the queue in its way, may change for a whole backlog at once. So
	// a pass rewrites only so many messages for their details alone, and leaves the others to the next.
	rewordingsPerPass = 16
)

// statusSync makes passes over the waiting pods that bring their conditions up to date. A pass is spread over several
// turns of the owner, so that decisions go on meanwhile.
type statusSync struct {
	*env
	backpressure *write.Backpressure

	// A pass goes through the waits twice. The first time it only withdraws scale-up requests, so that an autoscaler
	// does not see them together with the requests that replace them.
	toWithdraw, toShow model.Waits
	// version is that of the table of pods when the pass began.
	version int
	spent   time.Duration
	// rewordings counts the messages that this pass has rewritten for their details alone.
	rewordings int
	// undecided has this turn's answers of hasUndecidedClaims, by the first pod of each unit.
	undecided map[string]bool
	last      wording
}

// wording is a message, with all that it was made from. Most waits are worded as the wait before them.
type wording struct {
	wait             model.Wait
	diagnosis        model.Diagnosis
	subject, message string
}

// advance begins a pass if one is due, and does a turn's worth of it. It reports whether the pass goes on.
func (s *statusSync) advance(ctx context.Context, now time.Time) (more bool) {
	began := time.Now()
	if len(s.toShow) == 0 {
		if !s.loop.IsDemandDue(now) {
			return false
		}
		s.begin(now)
	}
	s.undecided = map[string]bool{}
	more = s.takeBatch(ctx)
	for more && time.Since(began) < turnLength {
		more = s.takeBatch(ctx)
	}
	s.spent += time.Since(began)
	pause := max(loop.DemandInterval, pauseFactor*s.spent)
	if s.backpressure.IsOn(s.now()) {
		pause = max(pause, write.MaxYield) // most of what waits is about to start
	}
	if !more {
		s.loop.PostponeDemand(s.now().Add(pause))
	}
	return more
}

func (s *statusSync) begin(now time.Time) {
	s.toShow = s.loop.UpdateDemand(now)
	s.toWithdraw = s.toShow
	s.version = s.pods.Version()
	s.spent, s.rewordings = 0, 0
	s.last = wording{}
	s.undecided = map[string]bool{}
	s.scaleUps.Sync(s.scaleUpsIn(s.toShow))
	marks := s.engine.Marks()
	for node := range s.pods.NominatedNodes {
		marks[node] = model.Closed
	}
	s.writer.SetMarks(marks)
}

// scaleUpsIn returns the requests that say more than their pods' specs do.
func (s *statusSync) scaleUpsIn(waits model.Waits) (scaleUps []*model.ScaleUp) {
	for _, w := range waits {
		scaleUp := w.ScaleUp()
		if scaleUp == nil || scaleUp.Members[0].Task != w.Task {
			continue
		}
		if record := s.pods.Get(w.Task); record.Status().HasRequest() || !s.isUndecided(record) {
			scaleUps = append(scaleUps, scaleUp)
		}
	}
	return scaleUps
}

func (s *statusSync) takeBatch(ctx context.Context) (more bool) {
	for w, record := range s.nextWaits(&s.toWithdraw) {
		if !w.NeedsNode() && record.Status().NeedsNode() {
			s.show(w.Wait(), record)
		}
	}
	if len(s.toWithdraw) > 0 {
		return true
	}
	for shared, record := range s.nextWaits(&s.toShow) {
		w := shared.Wait()
		s.show(w, record)
		s.gangs.SaveTimeout(record)
		// A preemptor's devices are those of the node that it has reserved.
		if w.Reason.NeedsNode() && !w.Reason.IsSlow && record.Claims != nil {
			deallocate := record.Claims.Deallocation(ctx)
			if deallocate != nil {
				s.writer.Go(deallocate)
			}
		}
		if w.Reason.Kind == model.Queued {
			s.loop.InvalidateDemand()
		}
	}
	if len(s.toShow) == 0 {
		s.toWithdraw, s.toShow = nil, nil
	}
	return s.toShow != nil
}

// nextWaits takes a batch of waits off a list, and yields those that are still true, with their pods.
func (s *statusSync) nextWaits(left *model.Waits) iter.Seq2[model.SharedWait, *pods.Record] {
	batch := (*left)[:min(len(*left), waitsPerBatch)]
	*left = (*left)[len(batch):]
	return func(yield func(model.SharedWait, *pods.Record) bool) {
		for _, w := range batch {
			if record := s.pods.WaitingSince(w.Task, s.version); record != nil && !yield(w, record) {
				return
			}
		}
	}
}

// nominate has a plan's preemptors show their nodes, or their scale-up requests if the plan is slow.
func (s *statusSync) nominate(plan *model.Plan) {
	if plan.DryRun {
		return
	}
	for _, assigned := range plan.Assignments {
		reason := model.Reason{Kind: model.AwaitingVictims, Detail: assigned.Node, IsSlow: plan.IsSlow}
		s.showAtOnce(model.Wait{Task: assigned.Task, Reason: reason})
	}
}

// showAtOnce shows what a step has decided, which the pass that is under way knows nothing of.
func (s *statusSync) showAtOnce(w model.Wait) {
	record := s.pods.Get(w.Task)
	s.pods.Outdate(record)
	if !w.Reason.NeedsNode() {
		s.scaleUps.Withdraw(w.Task)
	}
	s.show(w, record)
}

func (s *statusSync) show(w model.Wait, record *pods.Record) {
	status, before := translate.Status{Reason: s.conditionReason(w.Task, w.Reason)}, record.Status()
	switch {
	case w.Reason.IsSlow:
		status.IsSlow = true
	case w.Reason.NeedsNode():
		// A pod that has a scale-up request keeps it, so that the request does not come and go with each search.
		if !before.HasRequest() && s.isUndecided(record) {
			const why = "it is still checking which nodes can provide the volumes and devices"
			s.gangs.SetStatus(record, translate.Status{Reason: keys.ReasonQueued, Message: s.cannotStart(record, why)})
			return
		}
	case w.Reason.Kind == model.AwaitingVictims:
		status.Node = w.Reason.Detail
	case status.Reason == "" && !before.IsNominated() && !slices.Contains(heldReasons, before.Reason):
		return
	case status.Reason == "":
		status.Reason = keys.ReasonQueued
	}
	s.gangs.SetStatus(record, s.withMessage(status, w, record))
}

// withMessage completes a new status, or returns the pod's present status if the new is not worth a write.
func (s *statusSync) withMessage(status translate.Status, w model.Wait, record *pods.Record) translate.Status {
	explained := pods.Explained{
		Limit: limitOf(w.Reason), Failure: w.Failure, Reserves: w.Reserves, Expected: w.Expected.Truncate(time.Second),
	}
	before, earlier := record.Status(), record.Explained.Get()
	record.Explained = alike.Of(explained)
	isRepeat := before.Reason == status.Reason && !before.IsNominated() &&
		explained.Reserves == earlier.Reserves && explained.Expected.Equal(earlier.Expected)
	hasSameLimit := explained.Limit == earlier.Limit
	hasSameCause := isRepeat && hasSameLimit && explained.Failure == earlier.Failure
	if hasSameCause && s.rewordings == rewordingsPerPass {
		s.loop.InvalidateDemand()
		return before
	}
	diagnosis := s.engine.Diagnose(w)
	// Whoever may view the pod's namespace reads its conditions.
	diagnosis.Blocker.Queue = view.Only().QueueName(diagnosis.Blocker.Queue, w.Queue, s.policy())
	if isRepeat && s.isPassing(w, diagnosis, record, hasSameLimit) {
		return before
	}
	status.Message = s.messageOf(w, diagnosis, record)
	if w.Reason.QuotaCommitted {
		status.Reason = keys.ReasonQuotaCommitted
	}
	if hasSameCause && status.Message != before.Message {
		s.rewordings++
	}
	return status
}

// limitOf returns the part of a reason that says which limit is in the way. The amount of a dynamic limit is left out,
// as it is of the message, since it changes all the time.
func limitOf(reason model.Reason) model.Reason {
	reason.QuotaCommitted, reason.Reserved = false, false
	switch reason.Kind {
	case model.UserShareFull:
		reason.Resource, reason.Bound = 0, 0
	case model.DriversFull:
		reason.Bound = 0
	}
	return reason
}

// isPassing reports whether a wait differs from what its pod shows only by a cause that comes and goes with each start
// and end. Such a cause is not worth a write to every pod of a backlog.
func (s *statusSync) isPassing(w model.Wait, d model.Diagnosis, record *pods.Record, hasSameLimit bool) bool {
	if !w.Reason.QuotaCommitted && !w.Reason.Reserved {
		return slices.ContainsFunc(d.Obstacles, func(o model.Obstacle) bool { return o.Reason.IsReservation() })
	}
	if record.HasOwnStatus() {
		return hasSameLimit
	}
	// The status is an earlier leader's. It stays if it is what this leader would have written of the same limit.
	return slices.ContainsFunc([]bool{false, true}, func(isReserved bool) bool {
		w.Reason = limitOf(w.Reason)
		w.Reason.Reserved = isReserved
		return record.Status().Message == s.cannotStart(record, explain.Wait(w, d, s.names))
	})
}

func (s *statusSync) messageOf(w model.Wait, d model.Diagnosis, record *pods.Record) string {
	w.Task, w.ScaleUp = "", nil // the message mentions neither
	subject, last := s.gangs.Subject(record), &s.last
	if w != last.wait || subject != last.subject || !d.Equal(last.diagnosis) {
		*last = wording{w, d, subject, s.cannotStart(record, explain.Wait(w, d, s.names))}
	}
	return last.message
}

func (s *statusSync) cannotStart(record *pods.Record, why string) string {
	return "allot cannot start " + s.gangs.Subject(record) + " yet: " + why
}

// isUndecided is hasUndecidedClaims, asked once for all the members of a unit.
func (s *statusSync) isUndecided(record *pods.Record) bool {
	unit := s.gangs.UnitOf(record)
	if len(unit) == 0 {
		return hasUndecidedClaims(s.env, record)
	}
	if _, known := s.undecided[unit[0]]; !known {
		s.undecided[unit[0]] = hasUndecidedClaims(s.env, record)
	}
	return s.undecided[unit[0]]
}

// hasUndecidedClaims reports whether a pod may lack a node only because the broker has yet to answer, for the pod or
// for another member of its gang. Such a pod must not trigger a scale-up.
func hasUndecidedClaims(e *env, record *pods.Record) bool {
	isUndecided := func(key string) bool {
		member := e.pods.Get(key)
		return member != nil && member.Claims != nil && member.Claims.IsUndecided()
	}
	return e.broker.HasUndecided() &&
		(isUndecided(record.Key) || slices.ContainsFunc(e.gangs.UnitOf(record), isUndecided))
}
