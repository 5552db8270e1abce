package kube

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/allot-scheduler/allot/internal/host/kube/keys"

	v1 "k8s.io/api/core/v1"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/observe/explain"
	"github.com/allot-scheduler/allot/internal/observe/view"
)

// carryOut nominates a plan's beneficiaries, and has its victims evicted.
func (s *Scheduler) carryOut(ctx context.Context, decided *model.Plan, now time.Time) {
	plan := s.describePlan(decided, now)
	beneficiaries, victims := view.PodsOf(plan.Preemptors), view.PodsOf(plan.Victims)
	reason, verb := "Preempting", "Preempting"
	if decided.DryRun {
		reason, verb = keys.EventPreemptionDryRun, "Would preempt"
	}
	if len(victims) > 0 {
		s.journal.add(plan)
		s.log.Info("preempting", "rule", plan.Rule, "queue", plan.Queue, "for", beneficiaries, "victims", victims, "dryRun", decided.DryRun)
	}
	for _, spot := range decided.Assignments {
		record := s.pods[spot.Task]
		if record.refusal = ""; len(victims) > 0 {
			own, others := view.Only(record.pod.Namespace).Pods(victims)
			whom := view.ListPods(own, others, explain.MaxInEvent)
			message := fmt.Sprintf("%s %s to start on %s: %s", verb, whom, spot.Node, plan.Reason)
			post(s.events.preemption, newEvent(record.pod, v1.EventTypeNormal, reason, message))
		}
		if !decided.DryRun {
			s.showAtOnce(model.Wait{Task: spot.Task, Reason: model.Reason{Kind: model.AwaitingVictims, Detail: spot.Node}})
		}
	}
	for i, victim := range plan.Victims {
		s.preempt(ctx, plan, victim, decided.Victims[i].Grace, beneficiaries)
	}
}

func (s *Scheduler) preempt(ctx context.Context, plan *view.Plan, victim view.Party, grace time.Duration, beneficiaries []string) {
	record, isDryRun := s.pods[victim.Pod], plan.State == view.DryRun
	if s.touchGangOf(record); record.standIn != nil {
		// It has no grace period to wait for, and goes when its gang is tended.
		record.gang.evicted = record.gang.evicted || !isDryRun
		return
	}
	// Whoever may view the victim's namespace reads its events and conditions.
	told := view.Only(record.pod.Namespace).Plan(*plan, s.Policy())
	cause := explain.Eviction(&told, victim)
	event := newEvent(record.pod, v1.EventTypeNormal, keys.EventPreempted, "Preempted"+cause)
	if len(told.Preemptors) > 0 {
		event.Related = new(referenceTo(s.pods[told.Preemptors[0].Pod].pod))
	}
	switch {
	case isDryRun:
		event.Reason, event.Message = keys.EventPreemptionDryRun, "Would be preempted"+cause
		post(s.events.preemption, event)
	case record.state == binding && (record.refused != nil || record.preparation != nil || s.lanes.cancel(record)):
		s.journal.spare(victim.Pod)
		s.startAfresh(victim.Pod, record)
	default:
		record.evictedBy = plan.At.Add(grace)
		e := eviction{victim.Pod, record, record.pod, event, plan.Rule, beneficiaries, grace}
		s.evictions.Go(func() { s.evict(ctx, e) })
	}
}

// refusedEviction tells a preemptor why its victim stays. The API server's error names the victim too.
func refusedEviction(preemptor, victim *podRecord, refusal error) string {
	if preemptor.pod.Namespace != victim.pod.Namespace {
		return "the eviction of a pod in another namespace was refused, and allot's log says why"
	}
	return fmt.Sprintf("the eviction of %s was refused: %v", victim.key, refusal)
}

// startAfresh takes back the start of a pod that was never bound, and has it read as a new one.
func (s *Scheduler) startAfresh(key string, record *podRecord) {
	s.engine.Remove(key)
	record.state, record.node, record.evictedBy, record.preparation = unknown, "", time.Time{}, nil
	s.unenrol(record)
	s.mailbox.putPod(key)
}

// noteSpoiled leaves it to the next review to clear the nominations.
func (s *Scheduler) noteSpoiled(spoiled model.Cancellation) {
	for _, spot := range spoiled.Assignments {
		why := explain.Cancellation(spoiled.Reason, s.names)
		if record := s.pods[spot.Task]; record != nil && record.state == waiting {
			why = cmp.Or(record.refusal, why)
			s.log.Warn("a plan was spoiled", "pod", spot.Task, "node", spot.Node, "why", why)
			post(s.events.preemption, newEvent(record.pod, v1.EventTypeWarning, "PreemptionSpoiled", fmt.Sprintf("Its plan to start on %s is dropped: %s", spot.Node, why)))
		}
		s.journal.settle(spot.Task, view.Cancelled, why)
	}
}
