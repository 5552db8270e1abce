package write

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"sync"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/allot-scheduler/allot/internal/host/kube/keys"
	"github.com/allot-scheduler/allot/internal/host/kube/translate"
	"github.com/allot-scheduler/allot/internal/host/kube/translate/gangspec"
	"github.com/allot-scheduler/allot/internal/host/kube/watch"
)

// preemptedGroups has the message of each of Kubernetes's own groups that has lost a pod to allot, until that has been
// reported. The pod itself may be gone by then.
type preemptedGroups struct{ sync.Map }

// note reports whether a pod is such a victim.
func (p *preemptedGroups) note(key watch.GroupKey, pod *v1.Pod) bool {
	_, byAllot := translate.IsPreempted(pod)
	if byAllot && key.API == gangspec.Native {
		p.Store(key, translate.ConditionOf(pod, v1.DisruptionTarget).Message)
	}
	return byAllot && key.API == gangspec.Native
}

// reportConditions keeps the conditions of one of Kubernetes's own groups.
func (w *groupStatuses) reportConditions(ctx context.Context, key watch.GroupKey, group *gangspec.PodGroup) error {
	live, _ := w.config.Watch.GroupPods(key)
	noted, _ := w.preempted.LoadAndDelete(key)
	preemption, _ := noted.(string)
	if slices.ContainsFunc(live, func(pod *v1.Pod) bool { return !w.config.Schedulers.Owns(pod) }) {
		return nil
	}
	if len(live) > 0 {
		w.warnOfIgnored(group, live, w.reports[key])
	}
	conditions, hasChanged := conditionsOf(group, live, preemption)
	if !hasChanged {
		return nil
	}
	// With the version, no condition is ever overwritten from an older copy.
	version := object{"resourceVersion": group.GetResourceVersion()}
	patch, _ := json.Marshal(object{"metadata": version, "status": object{"conditions": conditions}}) // plain data
	groups := w.config.Clients.Dynamic.Resource(group.Resource()).Namespace(group.GetNamespace())
	_, err := groups.Patch(ctx, group.GetName(), types.MergePatchType, patch, metav1.PatchOptions{}, "status")
	if err != nil && noted != nil {
		w.preempted.LoadOrStore(key, noted)
	}
	return err
}

// conditionsOf returns all conditions that a group is to have. It takes the message of a preemption that has not been
// reported, or "".
func conditionsOf(group *gangspec.PodGroup, live []*v1.Pod, preemption string) (_ []metav1.Condition, hasChanged bool) {
	var shown struct {
		Conditions []metav1.Condition `json:"conditions"`
	}
	if status, isSet := group.Object["status"].(map[string]any); isSet {
		_ = runtime.DefaultUnstructuredConverter.FromUnstructured(status, &shown) // the API server has validated it
	}
	set := func(kind string, status metav1.ConditionStatus, reason, message string) {
		wanted := metav1.Condition{
			Type: kind, Status: status, Reason: reason, Message: message, ObservedGeneration: group.GetGeneration(),
		}
		isChange := meta.SetStatusCondition(&shown.Conditions, wanted)
		hasChanged = hasChanged || isChange
	}
	bound, staying, victims := countBound(live)
	scheduled, disrupted := group.ScheduledCondition(), string(v1.DisruptionTarget)
	switch why := whyWaiting(live); {
	case meta.IsStatusConditionTrue(shown.Conditions, scheduled):
	case bound >= group.MinCount():
		set(scheduled, metav1.ConditionTrue, keys.ReasonGroupScheduled, "allot has bound the pods that it needs")
	case why.Reason == keys.ReasonBindingRefused:
		set(scheduled, metav1.ConditionFalse, v1.PodReasonSchedulerError, why.Message)
	case why.Reason != "":
		set(scheduled, metav1.ConditionFalse, v1.PodReasonUnschedulable, why.Reason+": "+why.Cause())
	}
	before := meta.FindStatusCondition(shown.Conditions, disrupted)
	isDisrupted := before != nil && before.Status == metav1.ConditionTrue
	switch {
	case !isDisrupted && preemption != "" && (group.IsDisruptedWhole() || staying == 0):
		set(disrupted, metav1.ConditionTrue, v1.PodReasonPreemptionByScheduler, preemption)
	case isDisrupted && preemption == "" && victims == 0 && staying >= group.MinCount() &&
		strings.HasPrefix(before.Message, translate.DisruptionPrefix):
		set(disrupted, metav1.ConditionFalse, keys.ReasonGroupScheduled, "allot has started it again")
	}
	return shown.Conditions, hasChanged
}

// countBound counts the bound pods, and of these the pods that stay and the pods that are being preempted.
func countBound(live []*v1.Pod) (bound, staying, victims int) {
	for _, pod := range live {
		if pod.Spec.NodeName == "" {
			continue
		}
		bound++
		if isVictim, _ := translate.IsPreempted(pod); isVictim {
			victims++
		} else if pod.DeletionTimestamp == nil {
			staying++
		}
	}
	return bound, staying, victims
}

// whyWaiting returns the status of the first pod that says why it waits. A pod that only waits for others comes last.
func whyWaiting(live []*v1.Pod) (why translate.Status) {
	waiting := slices.DeleteFunc(slices.Clone(live), func(pod *v1.Pod) bool {
		return pod.Spec.NodeName != "" || translate.StatusOf(pod).Reason == ""
	})
	slices.SortFunc(waiting, func(a, b *v1.Pod) int { return cmp.Compare(a.Name, b.Name) })
	for _, pod := range waiting {
		status := translate.StatusOf(pod)
		if status.Reason != keys.ReasonAwaitingGang {
			return status
		}
		why = cmp.Or(why, status)
	}
	return why
}
