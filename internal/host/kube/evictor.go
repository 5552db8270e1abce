package kube

import (
	"cmp"
	"fmt"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/host/gang"
	"github.com/allot-scheduler/allot/internal/host/kube/endings"
	"github.com/allot-scheduler/allot/internal/host/kube/keys"
	"github.com/allot-scheduler/allot/internal/host/kube/pods"
	"github.com/allot-scheduler/allot/internal/host/kube/translate"
	"github.com/allot-scheduler/allot/internal/host/kube/write"
	"github.com/allot-scheduler/allot/internal/host/loop"
	"github.com/allot-scheduler/allot/internal/observe/explain"
	"github.com/allot-scheduler/allot/internal/observe/view"
)

// evictor carries out the engine's plans, and the evictions that the host decides itself.
type evictor struct {
	*env
	binder *binder
}

// carryOut tells a plan's preemptors of it, and has its victims evicted. It returns the plan as readers see it.
func (e *evictor) carryOut(decided *model.Plan, now time.Time) *view.Plan {
	plan := loop.DescribePlan(decided, now, func(id string) (view.JobName, bool) {
		record := e.pods.Get(id)
		return record.JobName(), record.Placeholder != nil
	})
	for _, assigned := range decided.Assignments {
		e.pods.Get(assigned.Task).RefusedEviction = ""
	}
	if len(plan.Victims) == 0 {
		return plan
	}
	e.journal.Add(plan)
	preemptors, victims := view.PodsOf(plan.Preemptors), view.PodsOf(plan.Victims)
	e.log.Info("preempting",
		"rule", plan.Rule, "queue", plan.Queue, "for", preemptors, "victims", victims, "dryRun", decided.DryRun)
	reason, verb := keys.EventPreempting, "Preempting"
	if decided.DryRun {
		reason, verb = keys.EventPreemptionDryRun, "Would preempt"
	}
	for _, assigned := range decided.Assignments {
		pod := e.pods.Get(assigned.Task).Pod()
		own, others := view.Only(pod.Namespace).Pods(victims)
		whom := view.ListPods(own, others, explain.MaxInEvent)
		message := fmt.Sprintf("%s %s to start on %s: %s", verb, whom, assigned.Node, plan.Reason)
		e.writer.Event(write.PodEvent(pod, v1.EventTypeNormal, reason, message))
	}
	for i, victim := range plan.Victims {
		// A placeholder has no grace period to wait for, and goes when its gang is tended.
		if !victim.Placeholder {
			e.preempt(plan, victim, decided.Victims[i].Grace, preemptors)
		}
	}
	return plan
}

func (e *evictor) preempt(plan *view.Plan, victim view.Party, grace time.Duration, preemptors []string) {
	record := e.pods.Get(victim.Pod)
	// Whoever may view the victim's namespace reads its events and conditions.
	told := view.Only(record.Pod().Namespace).Plan(*plan, e.policy())
	cause := explain.Eviction(&told, victim)
	event := write.NewEvent(write.ReferenceTo(record.Pod()), v1.EventTypeNormal, keys.EventPreempted, "Preempted"+cause)
	if len(told.Preemptors) > 0 {
		event.Related = new(write.ReferenceTo(e.pods.Get(told.Preemptors[0].Pod).Pod()))
	}
	if plan.State == view.DryRun {
		event.Reason, event.Message = keys.EventPreemptionDryRun, "Would be preempted"+cause
		e.writer.Event(event)
		return
	}
	wasNeverBound := e.binder.cancel(record)
	if wasNeverBound {
		e.journal.Spared(victim.Pod)
		return
	}
	record.EvictedBy = plan.At.Add(grace)
	e.evict(record, write.Eviction{Pod: record.Pod(), Grace: grace, Event: event}, plan.Rule, plan.Name(), preemptors)
}

// evictNow is for an eviction that is no decision of the engine's. The rule is for the metrics.
func (e *evictor) evictNow(record *pods.Record, rule, reason, message string, now time.Time) {
	grace := min(translate.GraceOf(record.Pod()), e.policy().Preemption.MaxGracePeriod)
	record.EvictedBy = now.Add(grace)
	e.loop.SetTerminating(record.Key, record.GoneBy())
	e.gangs.Manager.SetTerminating(record.Key, true)
	event := write.NewEvent(write.ReferenceTo(record.Pod()), v1.EventTypeWarning, reason, message)
	e.evict(record, write.Eviction{Pod: record.Pod(), Grace: grace, Event: event}, rule, "", nil)
}

// evict takes the name of the preemption, if the eviction is part of one.
func (e *evictor) evict(record *pods.Record, eviction write.Eviction, rule, preemption string, preemptors []string) {
	evicted := e.describeEnded(record, eviction.Pod, e.now())
	evicted.Outcome, evicted.Message, evicted.Preemption = view.Evicted, eviction.Event.Message, preemption
	endings.Annotate(eviction.Event, evicted)
	wasDeleted := record.Pod().DeletionTimestamp != nil
	eviction.Done = func(refusal error) {
		switch {
		case refusal == nil:
			e.meter.Evicted(rule)
			e.endings.Add(eviction.Pod.UID, evicted)
		// Another's deletion of the pod will do, unless it is the very deletion that was to be cut short.
		case e.pods.Has(record) && (wasDeleted || record.Pod().DeletionTimestamp == nil):
			e.spare(record, preemptors, refusal)
		}
	}
	e.writer.Evict(eviction)
}

// spare follows the refusal of an eviction.
func (e *evictor) spare(victim *pods.Record, preemptors []string, refusal error) {
	victim.EvictedBy = time.Time{}
	e.loop.EvictionFailed(victim.Key, e.now())
	e.journal.Spared(victim.Key)
	e.gangs.Manager.SetTerminating(victim.Key, victim.Pod().DeletionTimestamp != nil)
	for _, key := range preemptors {
		preemptor := e.pods.Get(key)
		if preemptor == nil {
			continue
		}
		// The API server's error names the victim too.
		preemptor.RefusedEviction = "the eviction of a pod in another namespace was refused, and allot's log says why"
		if preemptor.Pod().Namespace == victim.Pod().Namespace {
			preemptor.RefusedEviction = fmt.Sprintf("the eviction of %s was refused: %v", victim.Key, refusal)
		}
	}
}

// noteCancelled leaves it to the next status sync to clear the nominations.
func (e *evictor) noteCancelled(cancelled model.Cancellation) {
	for _, assigned := range cancelled.Assignments {
		why := explain.Cancellation(cancelled.Reason, e.names)
		if record := e.pods.Get(assigned.Task); record != nil && record.State == gang.Waiting {
			why = cmp.Or(record.RefusedEviction, why)
			e.log.Warn("a preemption was cancelled", "pod", record.Key, "node", assigned.Node, "why", why)
			message := fmt.Sprintf("Its preemption on %s is cancelled: %s", assigned.Node, why)
			e.writer.Event(write.PodEvent(record.Pod(), v1.EventTypeWarning, keys.EventPreemptionCancelled, message))
		}
		e.journal.Cancelled(assigned.Task, why)
	}
}
