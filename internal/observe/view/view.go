// Package view is what a scheduler tells its readers: the API, the dashboard, the metrics and the command line.
//
// The JSON forms of these types are version 1 of the API, so fields may be added and none may change. That is why some
// JSON names differ from their Go names. A view is not changed once it has been handed out.
package view

import (
	"cmp"
	"context"
	"time"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

// Source is a running scheduler. Its methods are safe for concurrent use.
type Source interface {
	About() About
	Policy() *policy.Policy
	// Tree is cheaper than Cluster, and both may be a few seconds old.
	Tree(ctx context.Context) (*Tree, error)
	Cluster(ctx context.Context) (*Cluster, error)
	// Plans returns the recent preemptions, the newest first.
	Plans(ctx context.Context) ([]Plan, error)
	// Explain returns an error that wraps [ErrUnknown] for a pod that it knows nothing of. The explanation names
	// nothing outside the [Scope] of ctx.
	Explain(ctx context.Context, namespace, name string) (*Explanation, error)
	// Ended returns the last pods that have ended or been evicted, the newest first.
	Ended(ctx context.Context) ([]*EndedPod, error)
	// Usage may be a few seconds old.
	Usage(ctx context.Context) (*Usage, error)
	// Forecast costs a run of the engine, unless there has just been one.
	Forecast(ctx context.Context) Forecast
}

// About is what a copy of allot can say even while it stands by.
type About struct {
	Version             string    `json:"version"`
	Cluster             string    `json:"cluster" doc:"The address of the API server"`
	SchedulerNames      []string  `json:"schedulerNames"`
	TrustUserAnnotation bool      `json:"trustUserAnnotation"`
	Started             time.Time `json:"started"`
	Scheduling          bool      `json:"scheduling" doc:"False while it reads the cluster, or stands by"`
	Ready               bool      `json:"ready" doc:"It has read the cluster, and is in contact with it"`
	LastContact         time.Time `json:"lastContact,omitzero" doc:"When it last knew itself to be in contact"`
	PolicyStatus
	UsageStatus
}

// Tree is the queues at one time.
type Tree struct {
	At time.Time
	// Used includes other schedulers' pods.
	Capacity, Used resource.Units
	// Queues has each parent before its children.
	Queues []Queue
}

// Queue is a queue with all below it.
type Queue struct {
	Path     string  `json:"path"`
	Leaf     bool    `json:"leaf"`
	Declared bool    `json:"declared" doc:"False if a placement rule has created it, or the policy has dropped it"`
	State    string  `json:"state" enum:"active,stopped,draining,paused,drained"`
	Weight   float64 `json:"weight"`

	Used        resource.Units `json:"used"`
	Terminating resource.Units `json:"leaving" doc:"The part of used that is terminating"`
	Waiting     resource.Units `json:"waiting" doc:"What the pods that are queued, or are preempting, ask for"`
	Demand      resource.Units `json:"demand" doc:"The part of waiting that triggers a scale-up"`
	Guarantee   resource.Units `json:"guarantee"`
	Share       resource.Units `json:"share" doc:"Its fair share among the queues with work, or its ideal allocation"`
	Maximum     resource.Units `json:"maximum" doc:"Its own maximum. A resource that is not named is unlimited"`
	Jobs        int            `json:"jobs"`
	RunningJobs int            `json:"runningJobs"`
	MaxJobs     *int           `json:"maxJobs,omitempty"`
	PastUse     *PastUse       `json:"pastUse,omitempty" doc:"If its parent orders by that"`
	Budgets     []Budget       `json:"budgets,omitempty" doc:"Its own, and those of the users who have spent any"`
}

// IsPaused holds for a queue that is drained too.
func (q *Queue) IsPaused() bool { return q.State == "paused" || q.State == "drained" }

// The states of a pod. Only an [Explanation] has the last two.
const (
	Waiting     = "waiting"
	Running     = "running"
	Terminating = "leaving"
	Evicted     = "evicted"
	Ended       = "ended"
)

// Pod is a pod of the scheduler's that has not ended.
type Pod struct {
	Namespace   string         `json:"namespace"`
	Name        string         `json:"name"`
	Job         JobName        `json:"job"`
	Queue       string         `json:"queue" doc:"Empty if it has no queue yet"`
	User        string         `json:"user"`
	State       string         `json:"state" enum:"waiting,running,leaving" doc:"A leaving pod is terminating"`
	Node        string         `json:"node,omitempty" doc:"Its node, or the node that a preemption has nominated"`
	Reason      string         `json:"reason,omitempty" doc:"Why it waits, as in its PodScheduled condition"`
	Message     string         `json:"message,omitempty"`
	Request     resource.Units `json:"request"`
	Priority    int32          `json:"priority"`
	Created     time.Time      `json:"created"`
	Submitted   time.Time      `json:"-"` // when its job was submitted
	Placeholder bool           `json:"standIn,omitempty" doc:"It is a placeholder for a gang's future member"`
	Requested   string         `json:"requestedQueue,omitempty" doc:"The queue that its job has asked for"`
	MoveRefusal string         `json:"moveRefusal,omitempty" doc:"Why its job is not in the queue that it now names"`
	Nice        int32          `json:"-"`
	// Group is the group that its job is charged to, if a limit names any.
	Group string `json:"-"`
	// Owners may be empty if the job is named after the topmost of them.
	Owners []Owner `json:"-"`
}

// Owner names one of a pod's owners.
type Owner struct{ Kind, Name string }

// Key is unique among pods.
func (p *Pod) Key() string { return p.Namespace + "/" + p.Name }

// JobName identifies a job.
type JobName struct {
	Namespace string `json:"namespace"`
	Kind      string `json:"kind" doc:"The kind of the owner that the job is named after. Empty if a label names it"`
	Name      string `json:"name"`
}

func (n JobName) String() string { return n.Namespace + "/" + n.Name }

// Key is unique among jobs.
func (n JobName) Key() string { return n.Namespace + "/" + n.Name + "/" + n.Kind }

// Job is the pods that are ordered and counted together.
type Job struct {
	JobName
	Queues       []string       `json:"queues" doc:"More than one only if its pods name different queues"`
	User         string         `json:"user"`
	Created      time.Time      `json:"created"`
	RunningPods  int            `json:"runningPods" doc:"Terminating pods are included"`
	Placeholders int            `json:"heldPods" doc:"The placeholders that have resources reserved"`
	WaitingPods  int            `json:"waitingPods"`
	DemandPods   int            `json:"demandPods"`
	Used         resource.Units `json:"used"`
	Waiting      resource.Units `json:"waiting"`
	Reason       string         `json:"reason,omitempty" doc:"The reason of its first waiting pod"`
	Message      string         `json:"message,omitempty"`
	Nice         int32          `json:"nice,omitempty" doc:"Its order within its namespace, the lowest first"`
	Pods         []*Pod         `json:"-"`
}

// JobWithPods is a job, and the pods that its own JSON leaves out.
type JobWithPods struct {
	Job  Job    `json:"job"`
	Pods []*Pod `json:"pods"`
}

// Node is a machine.
type Node struct {
	Name     string            `json:"name"`
	Pool     string            `json:"pool,omitempty"`
	Cordoned bool              `json:"cordoned"`
	Labels   map[string]string `json:"labels,omitempty"`
	Capacity resource.Units    `json:"capacity"`
	Used     resource.Units    `json:"used" doc:"By the pods of all schedulers"`
	Reserved resource.Units    `json:"held" doc:"Reserved for waiting pods, beyond what is used"`
	Taints   []Taint           `json:"taints,omitempty"`
	// A tenant is told only of the taints that Kubernetes itself sets.
	OtherTaints int    `json:"otherTaints,omitempty" doc:"How many more it has, which tenants are not shown"`
	Pods        []*Pod `json:"-"`
}

// Taint keeps the pods that do not tolerate it off a node.
type Taint struct {
	Key    string `json:"key"`
	Value  string `json:"value,omitempty"`
	Effect string `json:"effect"`
}

// String writes a taint as kubectl does.
func (t Taint) String() string {
	if t.Value == "" {
		return t.Key + ":" + t.Effect
	}
	return t.Key + "=" + t.Value + ":" + t.Effect
}

// Demand is alike pods of one queue that trigger a scale-up.
type Demand struct {
	Queue   string         `json:"queue"`
	Request resource.Units `json:"request" doc:"The request of each pod"`
	Pods    int            `json:"pods"`
	Example string         `json:"example" doc:"The oldest pod, as NAMESPACE/NAME"`
	Since   time.Time      `json:"since" doc:"When the oldest pod was created"`
	Message string         `json:"message"`
}

// The states of a plan.
const (
	UnderWay  = "underWay"
	Kept      = "kept"
	Cancelled = "spoiled"
	DryRun    = "dryRun"
)

var stateWords = map[string]string{
	Terminating: "terminating", UnderWay: "under way", Kept: "carried out", Cancelled: "cancelled", DryRun: "dry run",
}

// StateInWords returns what people are shown for the state of a pod or a plan.
func StateInWords(state string) string { return cmp.Or(stateWords[state], state) }

// Plan is a preemption: a decision to evict.
type Plan struct {
	ID     int64     `json:"id" doc:"Rises with each preemption of one leader"`
	At     time.Time `json:"at"`
	Rule   string    `json:"rule"`
	Queue  string    `json:"queue"`
	Reason string    `json:"ground" doc:"Why the rule allows it"`

	State string `json:"state" enum:"underWay,kept,spoiled,dryRun" doc:"Without preemptors, it is kept at once"`

	CancelReason string  `json:"spoiled,omitempty" doc:"Why it was cancelled, which its state calls spoiled"`
	Preemptors   []Party `json:"beneficiaries" doc:"The preempting pods"`
	Victims      []Party `json:"victims"`
	// A tenant is told only how many parties are outside its namespaces.
	OtherPreemptors int `json:"otherBeneficiaries,omitempty" doc:"How many more are outside your namespaces"`
	OtherVictims    int `json:"otherVictims,omitempty" doc:"How many more are outside your namespaces"`
}

// Party is a preemptor or a victim.
type Party struct {
	Pod         string  `json:"pod" doc:"NAMESPACE/NAME"`
	Job         JobName `json:"job"`
	Node        string  `json:"node"`
	Queue       string  `json:"queue"`
	With        string  `json:"with,omitempty" doc:"The driver or gang member whose eviction ends this pod's job"`
	MovesTo     string  `json:"movesTo,omitempty" doc:"The node that is reserved for the pod that replaces it"`
	Placeholder bool    `json:"standIn,omitempty" doc:"It was only a placeholder"`
	Spared      bool    `json:"spared,omitempty" doc:"Not deleted after all: the API server refused, or it was unbound"`
}

// PodsOf returns the keys of some parties.
func PodsOf(parties []Party) (keys []string) {
	for _, p := range parties {
		keys = append(keys, p.Pod)
	}
	return keys
}

// Page is a part of a list.
type Page[T any] struct {
	Items []T    `json:"items"`
	Total int    `json:"total" doc:"On all pages"`
	Next  string `json:"next,omitempty" doc:"The value of after for the next page. The last page has none"`
}
