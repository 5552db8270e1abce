package policy

import (
	"cmp"
	"math"
	"time"

	"github.com/allot-scheduler/allot/internal/resource"
	"github.com/allot-scheduler/allot/internal/text/diag"
)

// Queue is one queue of the tree. Only leaves take tasks.
type Queue struct {
	Name string
	At   diag.Place

	// Weight is the queue's share relative to its siblings'. With 0 it is served after all that have a weight.
	Weight float64
	// Guarantee is the amount up to which the queue is served first. Nothing is kept idle for it.
	Guarantee Size
	// Maximum caps the subtree's use. A resource that it does not name is unlimited.
	Maximum Size
	// MaxJobs caps the subtree's running jobs, unless it is nil. A job runs from its first start until it has no tasks.
	MaxJobs *int
	// Budget, unless it is nil, caps what the subtree uses over time.
	Budget *Budget
	// Limits cap users and groups within the subtree.
	Limits []Limit
	// Submit lets jobs into the subtree. The ACL of any ancestor lets them in too.
	Submit ACL
	// OpenToNamesakes is set where neither the queue nor an ancestor has an ACL, not even an empty ACL. Such a leaf
	// takes the jobs of a namespace that is named like it or like an ancestor, and the jobs that a rule sends to it.
	OpenToNamesakes bool
	// Stopped refuses new jobs in the subtree, and lets the others finish.
	Stopped bool
	// Draining is set by the engine on a queue that the policy has dropped. Its guarantee is fixed, and takes nothing
	// from its siblings'.
	Draining bool
	// PriorityOffset is added to the priority that the queue shows its parent. With PriorityFence it shows that alone.
	PriorityOffset int32
	PriorityFence  bool

	Inherited

	// Parent is set on a queue that has children, or is there for placement rules to create them in.
	Parent   bool
	Children []*Queue
	// Template holds the settings of the leaves that placement rules create here. Every parent has a template.
	Template *Queue
	// ParentTemplate holds the settings of the parents that they create here. It may be nil.
	ParentTemplate *Queue
}

// Inherited is the settings that, in allot's own format, children and templates inherit from a queue. A translator sets
// them on every queue. A setting that acts only on leaves, or only on parents, is just passed on by the other kind.
type Inherited struct {
	// ShareOn lists the resources that count when the queue's children, jobs or users are compared. Nil means all.
	ShareOn    []string
	Preemption QueuePreemption
	// HalfLife, unless it is 0, has the queue's children or users compared by their past use, which fades at this rate.
	HalfLife time.Duration

	// These settings act on a parent.

	// QueueOrder ranks the children. It always includes ByShare.
	QueueOrder []OrderKey
	// ShareBy says what the children's use is measured against.
	ShareBy ShareBasis
	// CreateDepth is how many levels of queues placement rules may create below this queue.
	CreateDepth int

	// These settings act on a leaf.

	// Order ranks the jobs. It always includes ByArrival.
	Order []OrderKey
	// JobsShareOn, unless it is nil, replaces ShareOn when jobs are compared.
	JobsShareOn []string
	// When jobs are ranked, a task's priority of 0 counts as DefaultPriority, and none counts as more than MaxPriority.
	DefaultPriority, MaxPriority int32
	// LargestTask caps one task's request of the resources that it names.
	LargestTask resource.Amounts
	UserLimit   *UserLimit
	Drivers     *DriverLimit
	// Pools lists the pools that its tasks may use other than as borrowers. Nil means all, and an empty list none.
	Pools []string
	// DefaultPool, unless it is empty, is the pool of the tasks that name no pool.
	DefaultPool string
	// NeverBorrows keeps its tasks out of the lent pools that they do not name.
	NeverBorrows bool
	// A job is ended when its lifetime has passed since it was submitted. That is what it asks for, or else
	// DefaultLifetime, and at most MaxLifetime. A value of 0 counts as unset.
	DefaultLifetime, MaxLifetime time.Duration
}

// OrderKey is one criterion for who goes next. In a list, each key breaks the ties of the keys before it.
type OrderKey string

// The order keys, as policy files spell them.
const (
	ByArrival  OrderKey = "fifo"     // the oldest goes first
	ByShare    OrderKey = "fair"     // the job or queue that has least
	ByPriority OrderKey = "priority" // the job or queue whose most urgent waiting task is highest
	// BySize is ByShare with each job weighted by log2(1 + the MiB that it uses and asks for). It is for jobs alone.
	BySize OrderKey = "fair-by-size"
	// ByGuarantee puts the queues that are below their guarantee before the others. It is for queues alone.
	ByGuarantee OrderKey = "guarantee"
)

// The keys that may order the jobs of a leaf, and the children of a parent. Package engine/pending gives them effect.
var (
	JobOrderKeys   = []OrderKey{ByArrival, ByShare, ByPriority, BySize}
	QueueOrderKeys = []OrderKey{ByArrival, ByShare, ByPriority, ByGuarantee}
)

// ShareBasis is how sibling queues' use is compared.
type ShareBasis string

const (
	// ShareByWeight serves first the queues that are below a guarantee, their own or a descendant's, and then divides
	// the cluster by weight.
	ShareByWeight ShareBasis = "weight"
	// ShareByMinimum is ShareByWeight in which only a queue's own guarantee counts.
	ShareByMinimum ShareBasis = "minimum"
	// ShareByNeed is ShareByMinimum in which a guarantee counts only up to what the queue uses and asks for.
	ShareByNeed ShareBasis = "need"
	// ShareByGuarantee measures use against the guarantee throughout, so the surplus is divided in its proportions.
	// A resource without a guarantee is measured against the nearest maximum, or else the cluster.
	ShareByGuarantee ShareBasis = "guarantee"
	// ShareByCapacity is ShareByGuarantee in which a queue without a guarantee is served last, and fixed guarantees
	// shrink in proportion when the parent has less than their sum.
	ShareByCapacity ShareBasis = "capacity"
)

// ShareBases lists every basis.
var ShareBases = []ShareBasis{ShareByWeight, ShareByMinimum, ShareByNeed, ShareByGuarantee, ShareByCapacity}

// ByWeight reports whether what is beyond the guarantees is divided by weight, and not in their proportions.
func (b ShareBasis) ByWeight() bool { return b != ShareByGuarantee && b != ShareByCapacity }

// NewLeaf returns a leaf with allot's default settings.
func NewLeaf(name string) *Queue {
	return &Queue{Name: name, Weight: 1, Inherited: Inherited{
		Preemption:  defaultQueuePreemption(),
		QueueOrder:  []OrderKey{ByShare},
		ShareBy:     ShareByWeight,
		CreateDepth: 1,
		Order:       []OrderKey{ByPriority, ByArrival},
		MaxPriority: math.MaxInt32,
	}}
}

// NewParent returns a parent with allot's default settings.
func NewParent(name string, children ...*Queue) *Queue {
	q := NewLeaf(name)
	q.Parent, q.Children, q.Template = true, children, NewLeaf("")
	return q
}

// BlankChild returns a leaf below q that has only what it inherits.
func (q *Queue) BlankChild() *Queue {
	child := &Queue{Weight: 1, Inherited: q.Inherited, OpenToNamesakes: q.OpenToNamesakes}
	child.Preemption.Fence = false
	return child
}

// CreatedParent returns the settings of a parent that a placement rule creates below q.
func (q *Queue) CreatedParent() *Queue {
	if q.ParentTemplate != nil {
		return q.ParentTemplate
	}
	created := q.BlankChild()
	created.Parent = true
	created.Template = q.Template
	return created
}

// LifetimeOf returns the lifetime of a leaf's job, given what the job asks for. In both, 0 means no lifetime.
func (q *Queue) LifetimeOf(asked time.Duration) time.Duration {
	lifetime := cmp.Or(asked, q.DefaultLifetime, q.MaxLifetime)
	return min(lifetime, cmp.Or(q.MaxLifetime, lifetime))
}
