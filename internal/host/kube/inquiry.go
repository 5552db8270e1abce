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
	"github.com/allot-scheduler/allot/internal/observe/rough"
	"github.com/allot-scheduler/allot/internal/observe/view"
)

// remedies is for the reasons that the engine has no part in.
var remedies = map[string]string{
	keys.ReasonNotAccepted:    "make the pod again without that",
	keys.ReasonClaimsNotReady: "its volumes and resource claims must exist and be usable",
	keys.ReasonPreparing:      "its volumes must be provisioned, and its devices be ready",
	keys.ReasonAwaitingGang:   "all of its gang's minimum must exist, and start",
	keys.ReasonInvalidGang:    "correct the gang's declaration",
	keys.ReasonBindingRefused: "the API server must accept its binding",
}

// Explain says why a pod waits, where it runs, or for whom it was evicted.
func (s *Scheduler) Explain(ctx context.Context, namespace, name string) (x *view.Explanation, err error) {
	key := namespace + "/" + name
	if err = s.lend(ctx, func() { x = s.explain(key, view.ScopeOf(ctx), time.Now()) }); err == nil && x == nil {
		err = fmt.Errorf("%w pod %.200q that has yet to end, nor a recent eviction of one", view.ErrUnknown, key)
	}
	return x, err
}

func (s *Scheduler) explain(key string, scope view.Scope, now time.Time) *view.Explanation {
	x := &view.Explanation{Pod: key, State: view.Waiting, Lines: []view.Line{}}
	pod := s.watch.pod(key)
	if record := s.pods[key]; record != nil && (record.standIn != nil || s.owns(record.pod)) {
		pod = record.pod
		s.explainRecord(x, record, scope, now)
	} else if pod != nil {
		s.explainStranger(x, pod)
	}
	fate := s.journal.victims[key]
	if fate == nil && pod == nil {
		return nil
	} else if fate == nil {
		return x
	}
	plan, victim := new(scope.Plan(*fate.plan, s.Policy())), fate.plan.Victims[fate.index]
	text := fmt.Sprintf("%s ago from node %s%s", rough.Since(plan.At, now), victim.Node, explain.Eviction(plan, victim))
	if fate.isReused {
		text = "an earlier pod of this name, " + text
	}
	if pod == nil && fate.isReused {
		x.State, x.Summary = view.Ended, "Pod "+key+" has gone, and allot has not evicted it."
	} else if pod == nil {
		x.State, x.Queue, x.Job, x.Summary = view.Evicted, victim.Queue, &victim.Job, fmt.Sprintf("Pod %s was evicted from queue %s.", key, victim.Queue)
	}
	if plan.State == view.Cancelled {
		text += "; the plan was dropped afterwards: " + plan.CancelReason
	}
	x.Eviction, x.Lines = plan, append(x.Lines, view.Line{Topic: explain.TopicEviction, Text: text})
	return x
}

func (s *Scheduler) explainRecord(x *view.Explanation, record *podRecord, scope view.Scope, now time.Time) {
	p := s.describePod(record, s.sharedUnits())
	x.State, x.Queue, x.Job, x.Reason = p.State, p.Queue, &p.Job, p.Reason
	subject, where := "Pod "+record.key, ""
	if p.Placeholder {
		subject = "The stand-in " + record.key + ", for a pod that its job has yet to make,"
	}
	if p.Queue != "" {
		where = " in queue " + p.Queue
	}
	switch p.State {
	case view.Terminating:
		x.Summary = fmt.Sprintf("%s is leaving node %s%s.", subject, p.Node, where)
		if fate := s.journal.victims[record.key]; (fate == nil || fate.isReused) && disruptionOf(record.pod) != "" {
			x.Lines = append(x.Lines, view.Line{Topic: explain.TopicEviction, Text: disruptionOf(record.pod)})
		}
	case view.Running:
		x.Summary = fmt.Sprintf("%s has its place on node %s%s.", subject, p.Node, where)
	default:
		x.Summary = fmt.Sprintf("%s has waited for %s%s.", subject, rough.Since(p.Created, now), where)
		s.explainWait(x, p, scope, now)
	}
}

func (s *Scheduler) explainWait(x *view.Explanation, p *view.Pod, scope view.Scope, now time.Time) {
	inquiry, isKnown := s.engine.Inquire(x.Pod)
	if !isKnown || inquiry.Reason.Kind == model.BackingOff && p.Reason == keys.ReasonBindingRefused {
		x.Lines = append(x.Lines, view.Line{Topic: explain.TopicWhy, Text: cmp.Or(p.Message, "it is new, and waits a moment for its owner or its gang to be seen")})
		if remedy := remedies[p.Reason]; remedy != "" {
			x.Lines = append(x.Lines, view.Line{Topic: explain.TopicRemedy, Text: remedy})
		}
		return
	}
	if x.Reason = cmp.Or(conditionReasons[inquiry.Reason.Kind], keys.ReasonQueued); inquiry.Reason.QuotaCommitted {
		x.Reason = keys.ReasonQuotaCommitted
	}
	if inquiry.Reason.NeedsNode() && p.Reason == keys.ReasonQueued && s.hasUndecidedClaims(s.pods[x.Pod]) {
		x.Reason, x.Lines = p.Reason, append(x.Lines, view.Line{Topic: explain.TopicWhy, Text: p.Message})
		return
	}
	if inquiry.Quota != nil {
		for i := range inquiry.Quota.Consumers {
			holder := &inquiry.Quota.Consumers[i]
			holder.Job = parseJobKey(holder.Job).String()
		}
	}
	explain.Details(x, &inquiry, scope, s.names, now)
}

// explainStranger is for a pod that the scheduler leaves alone.
func (s *Scheduler) explainStranger(x *view.Explanation, pod *v1.Pod) {
	var why string
	switch {
	case !s.owns(pod):
		why = fmt.Sprintf("its schedulerName is %s, and allot answers to %s", pod.Spec.SchedulerName, rough.List(s.config.SchedulerNames, explain.MaxInEvent))
	case pod.DeletionTimestamp != nil:
		why = "it is being deleted"
	case len(pod.Spec.SchedulingGates) > 0:
		x.Reason, why = v1.PodReasonSchedulingGated, "it has the scheduling gate "+pod.Spec.SchedulingGates[0].Name+", which its controller must lift"
	default:
		why = "it has only just come"
	}
	if pod.DeletionTimestamp != nil {
		x.State = view.Terminating
	} else if pod.Spec.NodeName != "" {
		x.State = view.Running
	}
	x.Summary, x.Lines = "allot does not schedule pod "+x.Pod+" now.", []view.Line{{Topic: explain.TopicWhy, Text: why}}
}

// disruptionOf returns what a pod's own condition says, which outlasts a restart and may be anybody's.
func disruptionOf(pod *v1.Pod) string {
	for _, c := range pod.Status.Conditions {
		if c.Type == v1.DisruptionTarget && c.Status == v1.ConditionTrue {
			return c.Message
		}
	}
	return ""
}
