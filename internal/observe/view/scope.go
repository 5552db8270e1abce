package view

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/allot-scheduler/allot/internal/observe/rough"
	"github.com/allot-scheduler/allot/internal/policy"
)

// Scope is the namespaces whose pods, jobs and users a reader may know by name. Its zero value has no namespace.
type Scope struct {
	all        bool
	namespaces []string // sorted
}

// Everything is the scope of an administrator.
var Everything = Scope{all: true}

// Only returns the scope of a tenant.
func Only(namespaces ...string) Scope {
	return Scope{namespaces: slices.Compact(slices.Sorted(slices.Values(namespaces)))}
}

type scopeKey struct{}

// WithScope returns the context for the questions of one reader.
func WithScope(ctx context.Context, scope Scope) context.Context {
	return context.WithValue(ctx, scopeKey{}, scope)
}

// ScopeOf returns the scope of whoever asks. A context without a scope is allot's own, and has [Everything].
func ScopeOf(ctx context.Context) Scope {
	if scope, found := ctx.Value(scopeKey{}).(Scope); found {
		return scope
	}
	return Everything
}

// IsEverything reports whether nothing is hidden.
func (s Scope) IsEverything() bool { return s.all }

// Namespaces returns a tenant's namespaces, in order.
func (s Scope) Namespaces() []string { return s.namespaces }

// Has reports whether a namespace is in the scope. It takes the NAMESPACE/NAME of a pod or a job too.
func (s Scope) Has(name string) bool {
	namespace, _, _ := strings.Cut(name, "/")
	_, found := slices.BinarySearch(s.namespaces, namespace)
	return found || s.all
}

// Check refuses a namespace outside the scope. It comes before any look-up, so a refusal does not tell what exists.
func (s Scope) Check(namespace string) error {
	if !s.Has(namespace) {
		return fmt.Errorf("%w list the pods of namespace %.200q", ErrForbidden, namespace)
	}
	return nil
}

// Pods returns the keys that are in the scope, and counts the others.
func (s Scope) Pods(keys []string) (visible []string, others int) {
	visible = pick(keys, s.Has)
	return visible, len(keys) - len(visible)
}

// ListPods names the first few of some pods, and counts the pods that a reader may not know by name.
func ListPods(visible []string, others, maxNamed int) string {
	hidden := fmt.Sprint(others, " pods in other namespaces")
	if others == 1 {
		hidden = "a pod in another namespace"
	}
	switch {
	case others == 0:
		return rough.List(visible, maxNamed)
	case len(visible) == 0:
		return hidden
	}
	return rough.List(visible, maxNamed) + " and " + hidden
}

// Plan returns what the scope may know of a plan.
func (s Scope) Plan(plan Plan, inForce *policy.Policy) Plan {
	if s.all {
		return plan
	}
	isVisible := func(p Party) bool { return s.Has(p.Pod) }
	preemptors, victims := pick(plan.Preemptors, isVisible), pick(plan.Victims, isVisible)
	plan.OtherPreemptors = len(plan.Preemptors) - len(preemptors)
	plan.OtherVictims = len(plan.Victims) - len(victims)
	plan.Preemptors, plan.Victims = preemptors, victims
	if len(preemptors) > 0 {
		return plan
	}
	// The reason for a cancellation can name the preemptor's user and queue.
	if plan.CancelReason != "" {
		plan.CancelReason = "its pod could not start as planned"
	}
	if !slices.ContainsFunc(victims, func(v Party) bool { return IsWithin(v.Queue, plan.Queue) }) {
		public := publicQueuesOf(inForce).mask(plan.Queue)
		plan.Reason = strings.ReplaceAll(plan.Reason, plan.Queue, public)
		plan.Queue = public
	}
	return plan
}
