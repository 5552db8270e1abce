package engine

import (
	"maps"
	"slices"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policy/entitlement"
)

// wish is what one namespace asks of a created leaf.
type wish struct {
	namespace string
	*policy.NamespaceQuota
}

// grantWishes lets a namespace set limits on a created leaf that its job is in, or take back the ones that it has set.
// Where several set the same one, the latest to change its wishes has the say.
func (e *Engine) grantWishes(q *queue, o policy.Origin) {
	isOwn := func(w wish) bool { return w.namespace == o.Namespace }
	var before *policy.NamespaceQuota
	if i := slices.IndexFunc(q.wishes, isOwn); i >= 0 {
		before = q.wishes[i].NamespaceQuota
	}
	if q.template == nil || before.Equal(o.Quota) {
		return
	}
	q.wishes = append(slices.DeleteFunc(q.wishes, isOwn), wish{o.Namespace, o.Quota})
	e.requeue(slices.Collect(maps.Keys(q.jobs)), func() {
		q.settings = q.template
		for _, w := range q.wishes {
			q.settings = w.Apply(q.settings)
		}
		e.resolveAlone(q)
	})
	e.unresolved = e.unresolved || entitlement.Follows(q.template, q.parent.settings)
	e.admitAgain = true
}
