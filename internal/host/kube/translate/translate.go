// Package translate says what Kubernetes objects mean to allot: whose a pod is, its part in preemption, its size, and
// what its status shows. It talks to no cluster.
//
// Package constraint describes pods and nodes to the engine, and package gangspec reads the declarations of gangs.
package translate

import (
	"cmp"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/allot-scheduler/allot/internal/host/kube/translate/gangspec"
)

// Cluster is the objects around a pod. What its methods return must not be changed.
type Cluster interface {
	// Owner returns the object that a reference names. It is nil if its kind is not watched, or it has not been seen.
	Owner(namespace string, reference *metav1.OwnerReference) (owner metav1.Object, watched bool)
	// OwnedPods returns the unfinished pods of an owner.
	OwnedPods(owner types.UID) []*v1.Pod
	// PodGroup returns a group, or else why there is none, as a clause. For no name it returns neither.
	PodGroup(namespace string, name gangspec.GroupName) (group *gangspec.PodGroup, absence string)
	// PriorityClass returns an empty object for a class that it does not know.
	PriorityClass(name string) metav1.Object
}

// SchedulerNames are the values of spec.schedulerName that allot answers to.
type SchedulerNames []string

// WithAliases adds the name under which scheduler-plugins is installed, and which KubeRay's mode of that name gives.
func WithAliases(names []string) []string {
	const short, installed = "scheduler-plugins", "scheduler-plugins-scheduler"
	if slices.Contains(names, short) && !slices.Contains(names, installed) {
		return append(slices.Clip(names), installed)
	}
	return names
}

// Owns reports whether a pod is allot's.
func (n SchedulerNames) Owns(pod *v1.Pod) bool { return slices.Contains(n, pod.Spec.SchedulerName) }

// OwnsPlaceholder reports whether a pod, which may be nil, is a placeholder of allot's.
func (n SchedulerNames) OwnsPlaceholder(pod *v1.Pod) bool {
	return pod != nil && gangspec.IsPlaceholder(pod) && n.Owns(pod)
}

// Key returns the key of a namespaced object in an informer, which for a pod is also the ID of its task.
func Key(object metav1.Object) string { return object.GetNamespace() + "/" + object.GetName() }

// FirstOf returns the value of the first of some keys that an object has as a label or an annotation.
func FirstOf(object metav1.Object, names ...string) string {
	for _, name := range names {
		if value := cmp.Or(object.GetLabels()[name], object.GetAnnotations()[name]); value != "" {
			return value
		}
	}
	return ""
}

// GraceOf returns how long a pod asks to be given to terminate.
func GraceOf(pod *v1.Pod) time.Duration {
	const longest = 365 * 24 * 3600 // which keeps the sum with a time from overflowing
	seconds := ptr.Deref(pod.Spec.TerminationGracePeriodSeconds, v1.DefaultTerminationGracePeriodSeconds)
	return time.Duration(min(seconds, longest)) * time.Second
}
