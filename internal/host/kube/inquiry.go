package kube

import (
	"cmp"
	"fmt"

	v1 "k8s.io/api/core/v1"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/host/kube/keys"
	"github.com/allot-scheduler/allot/internal/host/kube/pods"
	"github.com/allot-scheduler/allot/internal/host/kube/translate"
	"github.com/allot-scheduler/allot/internal/host/loop"
	"github.com/allot-scheduler/allot/internal/observe/explain"
	"github.com/allot-scheduler/allot/internal/observe/rough"
	"github.com/allot-scheduler/allot/internal/observe/view"
)

// remedies is for the reasons that the engine has no part in.
var remedies = map[string]string{
	keys.ReasonNotAccepted:    "correct that in the pod, or in the template that it is made from",
	keys.ReasonClaimsNotReady: "its volumes and resource claims must exist and be usable",
	keys.ReasonPreparing:      "its volumes must be provisioned, and its devices be ready",
	keys.ReasonAwaitingGang:   "enough pods of its gang must be created, and then start together",
	keys.ReasonInvalidGang:    "correct the gang's declaration",
	keys.ReasonBindingRefused: "the API server must accept its binding",
}

// explain returns nil if it knows of no such pod. It reports whether a forecast could tell when the pod will start.
func (v *viewer) explain(key string, scope view.Scope) (x *view.Explanation, isForecast bool) {
	x = &view.Explanation{Pod: key, State: view.Waiting, Lines: []view.Line{}}
	pod := v.watch.Pod(key)
	if record := v.pods.Get(key); record != nil && v.schedulers.Owns(record.Pod()) {
		pod = record.Pod()
		v.explainRecord(x, record, scope)
		isForecast = x.State == view.Waiting && v.engine.AwaitsTurn(key)
	} else if pod != nil {
		v.explainStranger(x, pod)
	}
	if eviction := v.journal.EvictionOf(key); eviction != nil {
		v.explainEviction(x, eviction, pod == nil, scope)
	} else if pod == nil {
		return nil, false
	}
	return x, isForecast
}

func (v *viewer) explainEviction(x *view.Explanation, eviction *loop.Eviction, isGone bool, scope view.Scope) {
	plan, victim := new(scope.Plan(*eviction.Plan, v.policy())), eviction.Plan.Victims[eviction.Index]
	text := rough.Since(plan.At, v.now()) + " ago from node " + victim.Node + explain.Eviction(plan, victim)
	if eviction.IsReused {
		text = "an earlier pod of this name, " + text
	}
	if plan.State == view.Cancelled {
		text += "; the preemption was cancelled afterwards: " + plan.CancelReason
	}
	x.Eviction = plan
	x.Lines = append(x.Lines, view.Line{Topic: explain.TopicEviction, Text: text})
	switch {
	case isGone && eviction.IsReused:
		x.State = view.Ended
		x.Summary = "Pod " + x.Pod + " has gone, and allot has not evicted it."
	case isGone:
		x.State = view.Evicted
		x.Queue, x.Job = victim.Queue, &victim.Job
		x.Summary = fmt.Sprintf("Pod %s was evicted from queue %s.", x.Pod, victim.Queue)
	}
}

func (v *viewer) explainRecord(x *view.Explanation, record *pods.Record, scope view.Scope) {
	p := v.describePod(record, v.sharedUnits())
	x.State, x.Queue, x.Job, x.Reason = p.State, p.Queue, &p.Job, p.Reason
	subject := "Pod " + record.Key
	if p.Placeholder {
		subject = "The placeholder " + record.Key + ", for a pod that its job has yet to make,"
	}
	where := ""
	if p.Queue != "" {
		where = " in queue " + p.Queue
	}
	switch p.State {
	case view.Terminating:
		x.Summary = fmt.Sprintf("%s is terminating on node %s%s.", subject, p.Node, where)
		// The pod's own condition outlasts a restart, and may be anybody's.
		target, eviction := translate.ConditionOf(record.Pod(), v1.DisruptionTarget), v.journal.EvictionOf(record.Key)
		if (eviction == nil || eviction.IsReused) && target.Status == v1.ConditionTrue && target.Message != "" {
			x.Lines = append(x.Lines, view.Line{Topic: explain.TopicEviction, Text: target.Message})
		}
	case view.Running:
		x.Summary = fmt.Sprintf("%s is placed on node %s%s.", subject, p.Node, where)
		if p.MoveRefusal != "" {
			x.Lines = append(x.Lines, view.Line{Topic: explain.TopicQueue, Text: p.MoveRefusal})
		}
	default:
		x.Summary = fmt.Sprintf("%s has waited for %s%s.", subject, rough.Since(p.Created, v.now()), where)
		v.explainWait(x, p, scope)
	}
}

func (v *viewer) explainWait(x *view.Explanation, p *view.Pod, scope view.Scope) {
	inquiry, isKnown := v.engine.Inquire(x.Pod)
	if !isKnown || inquiry.Reason.Kind == model.BackingOff && p.Reason == keys.ReasonBindingRefused {
		why := cmp.Or(p.Message, "it is new, and waits a moment for its owner or its gang to be seen")
		x.Lines = append(x.Lines, view.Line{Topic: explain.TopicWhy, Text: why})
		if remedy := remedies[p.Reason]; remedy != "" {
			x.Lines = append(x.Lines, view.Line{Topic: explain.TopicRemedy, Text: remedy})
		}
		return
	}
	if inquiry.Reason.NeedsNode() && p.Reason == keys.ReasonQueued && hasUndecidedClaims(v.env, v.pods.Get(x.Pod)) {
		x.Lines = append(x.Lines, view.Line{Topic: explain.TopicWhy, Text: p.Message})
		return
	}
	x.Reason = cmp.Or(v.conditionReason(x.Pod, inquiry.Reason), keys.ReasonQueued)
	if inquiry.Reason.QuotaCommitted {
		x.Reason = keys.ReasonQuotaCommitted
	}
	if inquiry.Quota != nil {
		for i := range inquiry.Quota.Consumers {
			consumer := &inquiry.Quota.Consumers[i]
			consumer.Job = pods.JobName(consumer.Job).String()
		}
	}
	inquiry.Blocker.Queue = scope.QueueName(inquiry.Blocker.Queue, inquiry.Queue, v.policy())
	explain.Details(x, &inquiry, scope, v.names, v.now())
}

// explainStranger is for a pod that the scheduler leaves alone.
func (v *viewer) explainStranger(x *view.Explanation, pod *v1.Pod) {
	var why string
	switch {
	case !v.schedulers.Owns(pod):
		names := rough.List(v.schedulers, explain.MaxInEvent)
		why = fmt.Sprintf("its schedulerName is %s, and allot answers to %s", pod.Spec.SchedulerName, names)
	case pod.DeletionTimestamp != nil:
		why = "it is being deleted"
	case len(pod.Spec.SchedulingGates) > 0:
		x.Reason = v1.PodReasonSchedulingGated
		why = "it has the scheduling gate " + pod.Spec.SchedulingGates[0].Name + ", which its controller must lift"
	default:
		why = "it has only just been created"
	}
	if pod.DeletionTimestamp != nil {
		x.State = view.Terminating
	} else if pod.Spec.NodeName != "" {
		x.State = view.Running
	}
	x.Summary = "allot does not schedule pod " + x.Pod + " now."
	x.Lines = []view.Line{{Topic: explain.TopicWhy, Text: why}}
}
