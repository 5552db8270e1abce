package kube

import (
	"slices"

	"github.com/allot-scheduler/allot/internal/host/kube/keys"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/allot-scheduler/allot/internal/host/kube/translate/constraint"
)

// namespaces is what the annotations come to, by the name of each namespace that has any.
type namespaces map[string]constraint.Namespace

// limits is what a new leader needs, so that a faulty annotation lifts no limit after a restart either.
func (n namespaces) limits() map[string]constraint.NamespaceLimits {
	limits := map[string]constraint.NamespaceLimits{}
	for name, namespace := range n {
		if len(namespace.Limits) > 0 {
			limits[name] = namespace.Limits
		}
	}
	return limits
}

// syncNamespace reads what a namespace's annotations wish for its queue. The engine hears of it through the pods.
func (s *Scheduler) syncNamespace(name string) {
	object := s.watch.namespace(name)
	before, known := s.namespaces[name]
	if !known {
		before.Limits = s.saved.inherited.Namespaces[name]
	}
	now := constraint.ReadNamespace(object.GetAnnotations(), before.Limits)
	s.namespaces[name] = now
	if now.Quota == nil && len(now.Limits)+len(now.Faults) == 0 {
		delete(s.namespaces, name)
	}
	if !now.Quota.Equal(before.Quota) {
		s.saved.noteChange()
	}
	for _, fault := range now.Faults {
		if !slices.Contains(before.Faults, fault) {
			s.log.Warn(fault, "namespace", name)
			post(s.events.routine, newNamespaceEvent(object, fault))
		}
	}
}

// newNamespaceEvent returns a warning that is kept in the namespace itself, where its tenants can list it.
func newNamespaceEvent(namespace metav1.Object, message string) *v1.Event {
	name, now := namespace.GetName(), metav1.Now()
	return &v1.Event{
		ObjectMeta: metav1.ObjectMeta{Namespace: name, GenerateName: name + "-"},
		InvolvedObject: v1.ObjectReference{
			APIVersion: "v1", Kind: namespaceKind.Kind, Namespace: name, Name: name, UID: namespace.GetUID(),
		},
		Type: v1.EventTypeWarning, Reason: keys.EventInvalidAnnotation, Message: message,
		Source:         v1.EventSource{Component: keys.Component},
		FirstTimestamp: now, LastTimestamp: now, Count: 1,
	}
}
