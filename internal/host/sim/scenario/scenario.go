// Package scenario reads what the simulator runs: a cluster, a policy, work that arrives over time, and what must be
// true at the end. docs/reference/scenarios.md is the reference of the format.
package scenario

import (
	"math"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/host/kube/translate/constraint"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
	"github.com/allot-scheduler/allot/internal/text/diag"
)

// Forever is the length of a run or a task that has no end.
const Forever = time.Duration(math.MaxInt64)

// Scenario is one run. Its times count from the start.
type Scenario struct {
	// Names numbers the resources of every spec.
	Names  *resource.Names
	Policy *policy.Policy
	// PolicyPath is the file that the scenario names under "queues", or "".
	PolicyPath string
	Until      time.Duration
	// KnownDurations, unless it is 0, has each task declare that many times its duration as its run time.
	KnownDurations float64
	Nodes          []*Node
	NodeGroups     []*NodeGroup
	Jobs           []*Job
	Events         []Event
	Expect         []Expectation

	nodesByName map[string]*Node
	appNotes    *tally
}

// Under returns the same run with another policy at its start, and without expectations.
func (s Scenario) Under(p *policy.Policy) *Scenario {
	s.Policy, s.Expect = p, nil
	s.appNotes = s.placeApps("with the compared policy: ")
	return &s
}

// Node is a machine.
type Node struct {
	At       diag.Place
	Name     string
	Arrival  time.Duration
	Capacity resource.Amounts
	Labels   map[string]string
	Taints   []v1.Taint
	// Group is nil unless an autoscaler may remove the node.
	Group *NodeGroup
}

// Job is tasks that arrive together, in one queue.
type Job struct {
	At       diag.Place
	Name     string
	Origin   policy.Origin
	Arrival  time.Duration
	Priority int32
	Gang     bool
	Roles    []*Role
	*JobTerms

	// past is nil unless the job replays an app of YARN's.
	past *pastQueue
}

// JobTerms is what no column of a table can give, so that the jobs of all its rows share it.
type JobTerms struct {
	// TaskGroups, unless it is nil, is the minimum of a gang that can start before its members exist.
	TaskGroups []*TaskGroup
	// Together is for the minimum. Parts, unless it is nil, divides the tasks for which [Job.Divides] is true.
	Together Nearness
	Parts    *Parts
	// After GangTimeout, unless that is 0, a gang's tasks are asked for singly, or if it is hard the job fails.
	GangTimeout time.Duration
	HardTimeout bool
	Lifetime    time.Duration
}

func (j *Job) hasRole(name string) bool {
	return slices.ContainsFunc(j.Roles, func(role *Role) bool { return role.Name == name })
}

// Divides reports whether the job's parts take in a role's tasks.
func (j *Job) Divides(role *Role) bool {
	return j.Parts != nil && !role.Driver && role.Parts == nil && role.Together == Nearness{}
}

// Nearness is the node labels of which some tasks require and prefer one value. Either may be empty.
type Nearness struct {
	At                  diag.Place
	Required, Preferred string
}

// Parts divides tasks, in their order, into equal parts that each have a domain.
type Parts struct {
	Nearness
	Size int
}

// TaskGroup declares the members of a gang whose roles have its name, as YuniKorn's annotation does.
type TaskGroup struct {
	Name      string
	MinMember int
	// Spec is that of a placeholder.
	Spec *model.Spec
}

// Role is one entry of a job's tasks: a number of alike tasks.
type Role struct {
	At       diag.Place
	Count    int
	RunTime  time.Duration // that they declare, or 0
	Duration time.Duration
	// StartOn is the node on which the tasks are found running when the job arrives, or empty.
	StartOn string
	Spec    *model.Spec
	*RoleTerms
}

// RoleTerms is what no column of a table can give, so that the roles of all its rows share it.
type RoleTerms struct {
	Name string
	// Minimum is how many of the role's tasks a gang needs. If it is nil, the gang needs all.
	Minimum *int
	Driver  bool
	// Together and Parts, which may be nil, apply to all of the role's tasks, including those above the minimum.
	Together Nearness
	Parts    *Parts
	// Delay is the time from when the tasks are due until they are first asked for.
	Delay       time.Duration
	GracePeriod time.Duration
	// MaxUnavailable, unless it is nil, is a disruption budget over the tasks.
	MaxUnavailable *int
	Prefer         constraint.Locality
}

// Event is a change to the cluster.
type Event struct {
	At     diag.Place
	Time   time.Duration
	Action Action
	Nodes  []string
	// Capacity replaces the amounts that it names, for Resize.
	Capacity resource.Amounts
	// Job and Task name the entry of which a task fails, for Fail.
	Job, Task string
	// Policy is for SetPolicy.
	Policy *policy.Policy
}

// Action is what an event does. Its value is the key that names it in a file.
type Action string

// The actions.
const (
	Cordon    Action = "cordon"
	Uncordon  Action = "uncordon"
	Drain     Action = "drain"  // cordon, and evict every task
	Remove    Action = "remove" // the node is lost, and its tasks with it
	Resize    Action = "resize"
	Fail      Action = "fail" // one task ends at once, and is asked for again
	SetPolicy Action = "queues"
)
