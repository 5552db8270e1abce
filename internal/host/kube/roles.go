package kube

import (
	"cmp"
	"slices"
	"strings"

	"github.com/allot-scheduler/allot/internal/host/kube/keys"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/host/kube/translate/gangspec"
)

// optOutKeys are "false" on a pod, or on its priority class, that is to be a victim of last resort.
var optOutKeys = []string{keys.AllotPrefix + "allow-preemption", keys.YuniKornPrefix + "allow-preemption"}

var (
	daemonSetKind = schema.GroupKind{Group: appsv1.GroupName, Kind: "DaemonSet"}
	// serviceKinds are the controllers whose pods kube-scheduler spreads by default.
	serviceKinds = []schema.GroupKind{
		{Group: appsv1.GroupName, Kind: "ReplicaSet"}, {Group: appsv1.GroupName, Kind: "StatefulSet"}, {Kind: "ReplicationController"},
	}
)

// role is the part that a pod has in preemption and in the choice of its node.
type role struct {
	driver, daemon, optOut bool
	service                string // the UID of the controller that keeps replicas of it
	irreplaceable          bool
	unready                bool // kept only for a pod that has budgets
	budgets                []string
}

func (r role) equal(other role) bool {
	return r.driver == other.driver && r.daemon == other.daemon && r.optOut == other.optOut && r.unready == other.unready &&
		r.irreplaceable == other.irreplaceable && r.service == other.service && slices.Equal(r.budgets, other.budgets)
}

func (r role) applyTo(spec *model.Spec) *model.Spec {
	spec.Driver, spec.Daemon, spec.OptOut, spec.Budgets = r.driver, r.daemon, r.optOut, r.budgets
	spec.Unready, spec.Irreplaceable, spec.Service = r.unready, r.irreplaceable, r.service
	return spec
}

// roleOf leaves the opt-out and the disruption budgets out of a waiting pod's role, since a change to them would spoil its plan.
func (s *Scheduler) roleOf(pod *v1.Pod, id identity, before role) (r role) {
	isBound := pod.Spec.NodeName != ""
	if value, labelled := pod.Labels[keys.DriverLabel]; labelled {
		r.driver = strings.EqualFold(value, "true")
	} else {
		r.driver = pod.Labels["spark-role"] == "driver" || pod.Labels["ray.io/node-type"] == "head" ||
			isBound && s.owns(pod) && (before.driver || s.watch.ownsPodOfJob(pod, id.jobKey))
	}
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil {
		kind := groupKindOf(owner)
		// A static pod, which its node owns, is as much a part of that node as a DaemonSet's.
		r.daemon = kind == daemonSetKind || kind == nodeKind && !s.owns(pod)
		if slices.Contains(serviceKinds, kind) && s.owns(pod) {
			r.service = string(owner.UID)
		}
	}
	if isBound {
		allowed := cmp.Or(firstOf(pod, optOutKeys), firstOf(s.watch.priorityClass(pod.Spec.PriorityClassName), optOutKeys))
		r.optOut, r.budgets = strings.EqualFold(allowed, "false"), s.budgetsOver(pod)
		// A terminating pod is not healthy in any case, and keeps its role so that plans go on counting on it.
		r.unready = before.unready
		if pod.DeletionTimestamp == nil {
			r.unready = len(r.budgets) > 0 && !podutil.IsPodReady(pod)
		}
	}
	// These seldom change, and to learn them only at the binding would have the engine count each such pod anew.
	if s.owns(pod) {
		r.irreplaceable = s.watch.isIrreplaceable(pod)
		if job := s.watch.jobOf(pod); job != nil {
			r.budgets = append(r.budgets, retriesName(job.Namespace+"/"+job.Name))
		}
	}
	return r
}

func (w *watch) ownsPodOfJob(pod *v1.Pod, jobKey string) bool {
	return slices.ContainsFunc(indexed[*v1.Pod](w.pods, ownerIndex, string(pod.UID)), func(dependent *v1.Pod) bool {
		id, _ := w.identify(dependent)
		return id.jobKey == jobKey && !gangspec.IsPlaceholder(dependent)
	})
}
