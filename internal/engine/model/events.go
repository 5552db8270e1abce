// Package model is what goes into the engine and what comes out of it. It is plain data, and decides nothing.
package model

import (
	"errors"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/affinity"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

// ErrTooLarge refuses an event that would take a total of the cluster past [resource.MaxTotal].
// Every other total is a part of the cluster's, so none can overflow.
var ErrTooLarge = errors.New("the cluster's total of a resource would pass 4Ei")

// Node is a machine, as the host describes it. A [Filter] finds its cordon and taints in the traits.
type Node struct {
	Name     string
	Capacity resource.Vector
	Traits   affinity.Traits
}

// Task is one pod or container.
type Task struct {
	ID string
	// Job identifies the tasks that are ordered and counted together. The origin of the first task decides the job's
	// queue, user and groups. A later task follows it, unless it names another queue and the policy allows that.
	Job      string
	Origin   policy.Origin
	Priority int32
	Created  time.Time
	Spec     *Spec
	// Claims is nil if the task has none, and for a task that is adopted.
	Claims Claims
	// Fallbacks is the options that a waiting task has besides its spec and its claims, in falling order of preference.
	Fallbacks []Option
	// Gang is set for a task that its job cannot run without. The engine sets it for tasks that are submitted together.
	Gang bool
	// Separable is set for a member of a gang that may be evicted without the rest of its job.
	Separable bool
	// Topology counts for an adopted task too, since the later tasks of its groups join it.
	Topology Topology
	// Timeout, unless it is 0, is how long a gang waits from when some of it first fits the nodes. It is the same for
	// all members.
	Timeout time.Duration
	// Replacement is set for a task that takes the place of a placeholder, or of a member of a gang that has started.
	// It is tried once whatever the dynamic limits and the reservations say, and first on ReplacementNode if that is
	// set. If it does not start then, it waits ahead of all other tasks.
	Replacement     bool
	ReplacementNode string
	// IsGrowth is set for replacements with which their gang has more than it has had. A spent budget stops those too.
	IsGrowth bool
	// Resumes is set for a task that had a plan under an earlier engine. If it may still preempt, it does so without
	// a delay and before anything else starts, so that no other task takes what its victims free.
	Resumes bool
	// RunTime, unless it is 0, is the longest that the task says it will take from its start until it is gone.
	RunTime time.Duration
	// Submitted is when its job was submitted, if that is before Created.
	Submitted time.Time
	// Lifetime is what its job asks for, or 0.
	Lifetime time.Duration
	// Grace is how long the task asks to be given to terminate. See [Victim.Grace].
	Grace time.Duration
	// Successor describes the task that would replace it after a move, and returns nil if it cannot be moved. Without
	// it, a task that has no claims is taken to come back as it is.
	Successor func() *Successor
	// Started is when an adopted task began to run. If it is zero, Created is used.
	Started time.Time
	// IsPreempted is set for an adopted task that an earlier engine has evicted, so that its usage counts as lost.
	IsPreempted bool
	// NeedsNode is set if the task has a scale-up request already, so that it keeps the request.
	NeedsNode bool
}

// Spec is what a task needs of a node, and how it looks to other tasks' rules.
// Alike tasks may share a spec. It is not changed once handed over.
type Spec struct {
	Request resource.Vector
	// Surcharge is what its accounts are charged besides, and its node is not, such as devices that many nodes reach.
	Surcharge    resource.Vector
	SharedClaims []SharedClaim
	// Filter says which nodes can take the task at all. Nil means all.
	Filter Filter
	// Confinement is what the filter says of single node labels, by which pools are told apart. It may be nil.
	Confinement policy.Confinement
	// Prefer draws the task to the nodes with the highest sum of weights.
	Prefer []Preference
	Rules  []affinity.Rule
	Traits affinity.Traits
	// Service, unless it is empty, names the tasks of which this is a replica. They are kept from sharing one node.
	Service string
	// A driver's job ends with it. A daemon is made for one node, may evict there, and never triggers a scale-up.
	Driver, Daemon bool
	// NeverEvicts keeps the task from preempting. OptOut makes it a victim of last resort.
	NeverEvicts, OptOut bool
	// Irreplaceable is set for a task that nothing would ask for again, so that its eviction ends a job.
	Irreplaceable bool
	// DisruptionBudgets names the disruption budgets that cover the task.
	DisruptionBudgets []string
	// Unready is set for a task that is on its node, and that its budgets do not count as healthy.
	Unready bool
}

// Preference is some nodes that a task would rather run on.
type Preference struct {
	Filter Filter
	// Weight is above zero.
	Weight int
	// Rack is set for a whole area, which the task falls back to before it takes any node.
	Rack bool
	// Only, unless it is nil, has every node that the filter takes, and spares a search a look at the others.
	Only *NodeList
}

// NodeList is the nodes that have one of some values of a label. Without a label, the values are the nodes' names.
type NodeList struct {
	Label  string
	Values []string
}

// Filter answers the rules that depend on the node alone, such as selectors and taints.
// The engine asks once for each key and node, and again when the node changes.
type Filter interface {
	// Key is equal only for filters that give the same answers.
	Key() string
	// Refuses returns what is wrong with a node, in a few words from a small fixed set, or "" if nothing is.
	Refuses(node affinity.Traits) string
	// Aversion counts the reasons for taking a node only as a last resort, such as soft taints.
	Aversion(node affinity.Traits) int
}

// DisruptionBudget says how many of its tasks may be evicted, and how many were healthy when that was worked out.
// A plan breaks it only as a last resort.
type DisruptionBudget struct {
	Allowed, Healthy int
	// IsRetries is set if Allowed is how many more evictions a job survives, such as under a backoffLimit. A plan that
	// takes more counts as ending a job, and not as breaking a disruption budget.
	IsRetries bool
}

// Growth is a placed task that has come to request more than was granted to it.
type Growth struct {
	Task    string
	Granted resource.Vector
}

// Holdovers is what earlier policies have left behind. A new engine cannot work it out from the tasks and the policy.
type Holdovers struct {
	// Draining has the settings of the queues that the policy has dropped, by path.
	Draining map[string]*policy.Queue
	// Jobs has the running jobs first.
	Jobs []Holdover
}

// Holdover is a job whose queue drains, or is not the queue that the policy would give the job now.
type Holdover struct {
	// Job and Requested, the queue that its first task named, identify the job together.
	Job, Requested string
	Queue          string
}
