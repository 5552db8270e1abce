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

// namesNamespace is true of every pod, and of a scenario's job that gives its namespace.
func (o Origin) namesNamespace() bool { return o.Namespace != "" && !o.NamespaceImplied }

// NamespaceQuota is what a namespace's annotations say about the queues that are created for its jobs.
type NamespaceQuota struct {
	// ParentQueue is the value of [ParentQueueVariable].
	ParentQueue string
	// Each of these settings that is given replaces the template's.
	Guarantee, Maximum resource.Amounts
	MaxJobs            *int
	// MaximumIsPartial is set if some of the maximum could not be read. It then replaces only what it names.
	MaximumIsPartial bool
}

// Equal reports whether two quotas, either of which may be nil, say the same.
func (n *NamespaceQuota) Equal(other *NamespaceQuota) bool {
	if n == other || n == nil || other == nil {
		return n == other
	}
	return n.ParentQueue == other.ParentQueue && n.MaximumIsPartial == other.MaximumIsPartial &&
		maps.Equal(n.Guarantee, other.Guarantee) && maps.Equal(n.Maximum, other.Maximum) &&
		reflect.DeepEqual(n.MaxJobs, other.MaxJobs)
}

// Apply returns a template with the quota, which may be nil, applied.
func (n *NamespaceQuota) Apply(template *Queue) *Queue {
	if n == nil {
		return template
	}
	q := *template
	if n.Guarantee != nil {
		q.Guarantee = FixedSize(n.Guarantee)
	}
	if n.Maximum != nil {
		q.Maximum = FixedSize(n.Maximum)
		for name, portion := range template.Maximum {
			if _, replaced := q.Maximum[name]; n.MaximumIsPartial && !replaced {
				q.Maximum[name] = portion
			}
		}
	}
	if n.MaxJobs != nil {
		q.MaxJobs = n.MaxJobs
	}
	return &q
}
