package translate

import (
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/allot-scheduler/allot/internal/host/kube/keys"
)

// Status is what a pod that waits says: its PodScheduled condition, and its nominated node.
type Status struct {
	Reason, Message, Node string
	// IsSlow is set for a preemptor that has a scale-up request, and so no node. See [keys.PreemptingCondition].
	IsSlow bool
}

// CannotStart returns the status of a pod that waits for something that may pass.
func CannotStart(reason, why string) Status {
	return Status{Reason: reason, Message: "allot cannot start this pod yet: " + why}
}

// InvalidGang returns the status of a pod whose gang is declared wrongly.
func InvalidGang(why string) Status {
	return Status{Reason: keys.ReasonInvalidGang, Message: "allot cannot accept this pod's gang: " + why}
}

// StatusOf returns what a pod shows.
func StatusOf(pod *v1.Pod) Status {
	status := Status{Node: pod.Status.NominatedNodeName}
	status.IsSlow = ConditionOf(pod, keys.PreemptingCondition).Status == v1.ConditionTrue
	if c := ConditionOf(pod, v1.PodScheduled); c.Status == v1.ConditionFalse {
		status.Reason, status.Message = c.Reason, c.Message
	}
	return status
}

// IsNominated reports whether the status says that a node is kept for the pod, whether or not it names the node.
func (s Status) IsNominated() bool { return s.Node != "" || s.IsSlow }

// PreemptingCondition returns the condition that goes with [Status.IsSlow].
func PreemptingCondition(now time.Time) v1.PodCondition {
	return v1.PodCondition{
		Type: keys.PreemptingCondition, Status: v1.ConditionTrue, Reason: keys.ReasonAwaitingVictims,
		Message: "It waits for pods that take long to terminate", LastTransitionTime: metav1.NewTime(now),
	}
}

// NeedsNode reports whether the status is a scale-up request.
func (s Status) NeedsNode() bool { return s.Reason == keys.ReasonNeedsNode }

// HasRequest reports whether the pod has a scale-up request, which a placeholder may make for it.
func (s Status) HasRequest() bool { return s.NeedsNode() || s.Reason == keys.ReasonAwaitingScaleUp }

// Cause is the message without the words that say who speaks.
func (s Status) Cause() string {
	if _, cause, found := strings.Cut(s.Message, ": "); found && strings.HasPrefix(s.Message, "allot cannot ") {
		return cause
	}
	return s.Message
}

// ConditionOf returns the zero value if a pod has no condition of that type.
func ConditionOf(pod *v1.Pod, kind v1.PodConditionType) v1.PodCondition {
	if _, c := podutil.GetPodCondition(&pod.Status, kind); c != nil {
		return *c
	}
	return v1.PodCondition{}
}

// BoundAt returns zero for a pod that does not say when it was bound.
func BoundAt(pod *v1.Pod) time.Time {
	if c := ConditionOf(pod, v1.PodScheduled); c.Status == v1.ConditionTrue {
		return c.LastTransitionTime.Time
	}
	return time.Time{}
}

// DisruptionPrefix begins the message of each DisruptionTarget condition that allot writes.
const DisruptionPrefix = keys.Component + ": "

// IsPreempted reports whether a scheduler has said that it evicts a pod, which may be nil, and whether that is allot.
func IsPreempted(pod *v1.Pod) (preempted, byAllot bool) {
	if pod == nil {
		return false, false
	}
	c := ConditionOf(pod, v1.DisruptionTarget)
	preempted = c.Status == v1.ConditionTrue && c.Reason == v1.PodReasonPreemptionByScheduler
	return preempted, preempted && strings.HasPrefix(c.Message, DisruptionPrefix)
}

// GangTimeout is what a pod's [keys.GangTimeoutCondition] says. The zero value stands for no condition.
type GangTimeout struct {
	Reason string
	// Since is in Unix seconds, while the timeout runs.
	Since int64
}

// GangTimeoutOf returns what a pod shows.
func GangTimeoutOf(pod *v1.Pod) GangTimeout {
	c := ConditionOf(pod, keys.GangTimeoutCondition)
	if c.Reason == keys.ReasonTimeoutRunning {
		return GangTimeout{c.Reason, c.LastTransitionTime.Unix()}
	}
	return GangTimeout{Reason: c.Reason}
}

// Condition is the inverse of [GangTimeoutOf], for a value other than zero.
func (t GangTimeout) Condition() v1.PodCondition {
	condition := v1.PodCondition{Type: keys.GangTimeoutCondition, Status: v1.ConditionTrue, Reason: t.Reason}
	if t.Reason == keys.ReasonTimeoutRunning {
		condition.LastTransitionTime = metav1.Unix(t.Since, 0)
		condition.Message = "Its gang's timeout is running, since some of the gang's pods could have started"
	} else {
		condition.LastTransitionTime = metav1.Now()
		condition.Message = "Its gang did not start in time, so the gang's pods are scheduled singly"
	}
	return condition
}
