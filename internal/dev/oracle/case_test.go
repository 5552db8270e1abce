package oracle

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"
	"strings"

	"github.com/allot-scheduler/allot/internal/policy/policyfile/hadoop"
	"github.com/allot-scheduler/allot/internal/resource"
)

const (
	fair     = "fair"
	capacity = "capacity"
)

// A testCase is a policy, a cluster and a load, as both sides take them. Times are in seconds.
type testCase struct {
	Name      string `json:"-"`
	Scheduler string `json:"scheduler"`
	// Policy is the text of the scheduler's file, and Settings is yarn-site.xml.
	Policy   string            `json:"policy"`
	Settings map[string]string `json:"settings,omitempty"`
	Nodes    []nodeGroup       `json:"nodes"`
	// Jobs are in the order of their arrival.
	Jobs []job `json:"jobs"`
	// Looks are the times at which the two sides are compared.
	Looks []int `json:"looks"`
	// Started is when the ResourceManager has started. That is part of each container's ID, and the hash of the ID
	// decides in which order the Fair Scheduler comes upon victims.
	Started int `json:"started"`
}

type nodeGroup struct {
	Count int    `json:"count"`
	Size  size   `json:"size"`
	Label string `json:"label,omitempty"`
	// Lent makes the label non-exclusive.
	Lent bool `json:"lent,omitempty"`
}

// A job asks for its containers a second after its master has started, or at once if it has no master.
type job struct {
	Name     string   `json:"name"`
	Queue    string   `json:"queue,omitempty"`
	User     string   `json:"user"`
	Groups   []string `json:"groups,omitempty"`
	At       int      `json:"at,omitempty"`
	Priority int      `json:"priority,omitempty"`
	Label    string   `json:"label,omitempty"`
	Master   *size    `json:"master,omitempty"`
	Count    int      `json:"count"`
	Size     size     `json:"size"`
	// With a Duration of 0 the containers never end.
	Duration int `json:"duration,omitempty"`
	// Prefers is the number of a node, counted from 0 through all groups.
	Prefers *int `json:"prefers,omitempty"`
}

// size has its memory in megabytes.
type size struct {
	Memory int64 `json:"memory"`
	Cores  int64 `json:"cores"`
	GPUs   int64 `json:"gpus,omitempty"`
}

// amounts are in the order of resourceNames, and in Hadoop's units.
type amounts [3]float64

var (
	resourceNames = []string{resource.MemoryName, resource.CPUName, resource.GPUName}
	// units has Hadoop's unit of each resource in allot's.
	units = amounts{hadoop.MiB, hadoop.Core, 1}
	// minimumAllocation is Hadoop's default.
	minimumAllocation = amounts{1024, 1, 1}
)

func (s size) amounts() amounts { return amounts{float64(s.Memory), float64(s.Cores), float64(s.GPUs)} }

func (a amounts) plus(b amounts, times int) amounts {
	for r := range a {
		a[r] += b[r] * float64(times)
	}
	return a
}

// fingerprint tells whether a recorded answer is still the answer to this case.
func (c *testCase) fingerprint() string {
	text, _ := json.Marshal(c)
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:4])
}

// clusterIn returns what the nodes with a label have, or for "" the nodes without one.
func (c *testCase) clusterIn(label string) (total amounts) {
	for _, group := range c.Nodes {
		if group.Label == label {
			total = total.plus(group.Size.amounts(), group.Count)
		}
	}
	return total
}

func (c *testCase) isLent(label string) bool {
	return slices.ContainsFunc(c.Nodes, func(group nodeGroup) bool { return group.Label == label && group.Lent })
}

// An answer is what Hadoop has made of a case.
type answer struct {
	Case        string `json:"case"`
	Fingerprint string `json:"fingerprint"`
	Hadoop      string `json:"hadoop"`
	// Refusal is why the policy has not loaded.
	Refusal string `json:"refusal,omitempty"`
	Looks   []look `json:"looks,omitempty"`
	// LastKill is when preemption has last killed a container.
	LastKill int `json:"lastKill,omitempty"`
	// Fault is the last exception that has ended a round of preemption.
	Fault string `json:"fault,omitempty"`
	// Nanos is the time that the scheduler has taken over the heartbeats that started containers. It is not recorded.
	Nanos int64 `json:"nanos,omitempty"`
}

type look struct {
	Queues []queueFigures `json:"queues"`
	Jobs   []jobState     `json:"jobs,omitempty"`
}

// queueFigures is one queue in the nodes of one label. Each list is in the order of resourceNames.
type queueFigures struct {
	Path      string  `json:"path"`
	Label     string  `json:"label,omitempty"`
	Guarantee []int64 `json:"guarantee"`
	Maximum   []int64 `json:"maximum"`
	// Share is the Fair Scheduler's instantaneous fair share.
	Share []int64 `json:"share,omitempty"`
	// Masters is what a leaf's masters may take together.
	Masters []int64       `json:"masters,omitempty"`
	Used    []int64       `json:"used,omitempty"`
	Users   []userFigures `json:"users,omitempty"`
	// Unranked is set if the Capacity Scheduler serves it as a queue that has no capacity.
	Unranked bool `json:"unranked,omitempty"`
}

type userFigures struct {
	Name string `json:"name"`
	// Counted is set if Hadoop takes the user for active, and divides the queue with that user.
	Counted bool    `json:"counted,omitempty"`
	Used    []int64 `json:"used"`
	Limit   []int64 `json:"limit"`
	Masters []int64 `json:"masters"`
}

// jobState is for both sides. A job that has been refused, or has not arrived, has no queue.
type jobState struct {
	Queue string `json:"queue,omitempty"`
	// Refusal is why the job, or its request for containers, has been refused.
	Refusal string `json:"refusal,omitempty"`
	Masters int    `json:"masters,omitempty"`
	Running int    `json:"running,omitempty"`
	// Killed counts what preemption has taken, and Restarts how often that was the master.
	Killed   int `json:"killed,omitempty"`
	Restarts int `json:"restarts,omitempty"`
	// Share is its fair share in Hadoop's Fair Scheduler.
	Share []int64 `json:"share,omitempty"`
}

func (s jobState) use(j job) (use amounts) {
	if j.Master != nil {
		use = use.plus(j.Master.amounts(), s.Masters)
	}
	return use.plus(j.Size.amounts(), s.Running)
}

func (s jobState) isBelow(path string) bool { return strings.HasPrefix(s.Queue+".", path+".") }
