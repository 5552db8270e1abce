package state

import "github.com/allot-scheduler/allot/internal/engine/affinity"

// Changes is what events and commits have changed, since the engine last passed that on. A rollback adds nothing.
// The state does not know what a change means: each part of the engine decides that for itself.
type Changes struct {
	kinds ChangeKind
	// These have been freed, or otherwise changed in a way that may let a refused task start.
	Nodes    []*Node
	Accounts []*Account
	Counters []*affinity.Counter
	// VacatedSlots is the slots whose nodes have left the cluster, or have been described anew.
	VacatedSlots []int
	// NewJobs have just been made, and Recharged jobs have come to use more or less.
	NewJobs, Recharged []*Job
	// Reclassified jobs are now under other caps or lifetimes, so their waiting tasks are no longer like the same
	// others.
	Reclassified []*Job
}

// ChangeKind is a set of kinds of change.
type ChangeKind uint8

// The kinds of change.
const (
	// Event is anything but a start that may change what a dynamic limit, a reservation or a preemption comes to.
	Event ChangeKind = 1 << iota
	// Granted is a start or a plan.
	Granted
	// NodeAnswers is a change that may give any rule, or any claim to a volume or device, another answer on a node.
	NodeAnswers
	// PlansAtRisk is the loss of something that a plan may have counted on.
	PlansAtRisk
	// PathInUse is a job's refusal that may be due to an undeclared queue in its way.
	PathInUse
	// QueueRemoved is the end of an undeclared queue.
	QueueRemoved
	// DisruptionBudgetChanged is a disruption budget that has been set or removed, which may let a task be moved.
	DisruptionBudgetChanged
	// PastUseChanged is a new [Account.Past] in every account that has one.
	PastUseChanged
)

// Report adds some kinds of change.
func (c *Changes) Report(kinds ChangeKind) { c.kinds |= kinds }

// Has reports whether there has been a change of any of some kinds.
func (c *Changes) Has(kinds ChangeKind) bool { return c.kinds&kinds != 0 }

// Clear empties the changes, once they have been passed on.
func (c *Changes) Clear() {
	c.kinds = 0
	c.Nodes, c.Accounts, c.Counters = emptied(c.Nodes), emptied(c.Accounts), emptied(c.Counters)
	c.NewJobs, c.Recharged, c.Reclassified = emptied(c.NewJobs), emptied(c.Recharged), emptied(c.Reclassified)
	c.VacatedSlots = c.VacatedSlots[:0]
}

func emptied[T any](list []*T) []*T {
	clear(list)
	return list[:0]
}

// reportCounters follows every lasting change to the affinity table.
func (c *Cluster) reportCounters() {
	c.Changes.Counters = append(c.Changes.Counters, c.Affinity.TakeFreed()...)
}

// reportFreed follows a task that has left a node and, unless it was another scheduler's, a job.
func (c *Cluster) reportFreed(n *Node, j *Job) {
	c.Changes.Report(Event)
	c.Changes.Nodes = append(c.Changes.Nodes, n)
	c.reportCounters()
	if j != nil {
		c.Changes.Recharged = append(c.Changes.Recharged, j)
		c.Changes.Accounts = append(c.Changes.Accounts, j.AccountPath.Accounts...)
	}
}

// reportShares follows a change to a queue's bounds, or to whether it has a runnable job.
func (c *Cluster) reportShares(q *Queue) {
	c.revise(q)
	c.Changes.Report(Event)
}
