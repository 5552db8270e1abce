package policy

import (
	"maps"
	"reflect"
	"slices"

	"github.com/allot-scheduler/allot/internal/resource"
)

// Nobody is the user of a task that has none.
const Nobody = "nobody"

// Origin is what placement knows about a task. It is not changed once handed over.
type Origin struct {
	// Requested is the queue that the task names, if any.
	Requested string
	// Job is the name of its job, as a user would write it in a rule.
	Job  string
	User string
	// Groups are the user's, the primary one first.
	Groups    []string
	Namespace string
	// NamespaceImplied is set for a scenario's job that names no namespace. It may use any queue that has no ACL.
	NamespaceImplied bool
	// Quota may be nil.
	Quota *NamespaceQuota
}

// Equal reports whether two origins say the same.
func (o Origin) Equal(p Origin) bool {
	return o.Requested == p.Requested && o.Job == p.Job && o.User == p.User && slices.Equal(o.Groups, p.Groups) &&
		o.Namespace == p.Namespace && o.NamespaceImplied == p.NamespaceImplied && o.Quota.Equal(p.Quota)
}

// namesNamespace holds for every pod.
func (o Origin) namesNamespace() bool { return o.Namespace != "" && !o.NamespaceImplied }

// NamespaceQuota is what a namespace's annotations say about the queues that are created for its jobs.
type NamespaceQuota struct {
	// ParentQueue is the value of [ParentQueueVariable].
	ParentQueue string
	// Each of these that is set replaces the template's.
	Guarantee, Maximum resource.Amounts
	MaxJobs            *int
	// MaximumIsPartial is set if some of the maximum could not be read. It then replaces only what it names.
	MaximumIsPartial bool
}

// Equal reports whether two sets of wishes, either of which may be nil, say the same.
func (w *NamespaceQuota) Equal(v *NamespaceQuota) bool {
	return w == v || w != nil && v != nil && w.ParentQueue == v.ParentQueue &&
		w.MaximumIsPartial == v.MaximumIsPartial &&
		maps.Equal(w.Guarantee, v.Guarantee) && maps.Equal(w.Maximum, v.Maximum) && reflect.DeepEqual(w.MaxJobs, v.MaxJobs)
}

// Apply returns a template with the wishes applied.
func (w *NamespaceQuota) Apply(template *Queue) *Queue {
	if w == nil {
		return template
	}
	q := *template
	if w.Guarantee != nil {
		q.Guarantee = FixedSize(w.Guarantee)
	}
	if w.Maximum != nil {
		q.Maximum = FixedSize(w.Maximum)
		for name, portion := range template.Maximum {
			if _, replaced := q.Maximum[name]; w.MaximumIsPartial && !replaced {
				q.Maximum[name] = portion
			}
		}
	}
	if w.MaxJobs != nil {
		q.MaxJobs = w.MaxJobs
	}
	return &q
}
