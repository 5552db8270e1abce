package preview

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/allot-scheduler/allot/internal/observe/view"
	"github.com/allot-scheduler/allot/internal/resource"
)

// Result is what differs. Its JSON form is the output of allot preview. Amounts are cores, bytes or pieces.
type Result struct {
	// Present says where the present policy was found.
	Present string `json:"present"`
	// The cluster is as it was At that time, and is run forward for so many Seconds.
	At      time.Time `json:"at"`
	Seconds float64   `json:"seconds"`
	Nodes   int       `json:"nodes"`
	// Pods counts the scheduler's pods that have not ended.
	Pods       int         `json:"pods"`
	Queues     []Queue     `json:"queues"`
	Evictions  []Eviction  `json:"evictions"`
	Starts     []Start     `json:"starts"`
	FailedJobs []FailedJob `json:"failedJobs"`
	// Stranded is the pods that could never start under the proposed policy, and could under the present policy.
	Stranded []Stranded `json:"stranded"`
	Notes    []string   `json:"notes"`
}

// Under is the policies under which something happens.
type Under string

// The choices.
const (
	UnderPresent  Under = "present"
	UnderProposed Under = "proposed"
	UnderBoth     Under = "both"
)

// Queue is what a queue comes to. A side is nil if it has no such queue.
type Queue struct {
	Queue    string      `json:"queue"`
	Present  *view.Queue `json:"present"`
	Proposed *view.Queue `json:"proposed"`
	// The changes are the proposed policy's amounts less the present policy's, where they differ.
	UsedChange   resource.Units `json:"usedChange"`
	DemandChange resource.Units `json:"demandChange"`
}

// Eviction is a pod that would be evicted. If both policies evict it, the details are those of the proposed policy.
type Eviction struct {
	Pod   string   `json:"pod"`
	Under Under    `json:"under"`
	Queue string   `json:"queue"`
	Node  string   `json:"node"`
	Rule  string   `json:"rule"`
	For   []string `json:"for"`
	// After is in seconds.
	After float64 `json:"after"`
}

// Start is a pod that waits now, and would start.
type Start struct {
	Pod   string `json:"pod"`
	Under Under  `json:"under"`
	Queue string `json:"queue"`
	Node  string `json:"node"`
}

// FailedJob is a Job that its evictions would make fail.
type FailedJob struct {
	Job   string `json:"job"`
	Under Under  `json:"under"`
}

// Stranded is a pod with the reason and message that it would show.
type Stranded struct {
	Pod string `json:"pod"`
	// Replacement is set if the stranded pod is the pod that would be made after this pod's eviction.
	Replacement bool   `json:"replacement"`
	Reason      string `json:"reason"`
	Message     string `json:"message"`
}

func compare(snapshot *Snapshot, present, proposed *outcome) *Result {
	waits := map[string]bool{}
	for _, pod := range snapshot.pods() {
		waits[pod.Namespace+"/"+pod.Name] = pod.Spec.NodeName == ""
	}
	r := &Result{
		Nodes:  snapshot.nodes(),
		Queues: compareQueues(present.end.Queues, proposed.end.Queues),
		Evictions: merge(evictionsOf(snapshot, present), evictionsOf(snapshot, proposed),
			func(e *Eviction) *Under { return &e.Under }),
		Starts: merge(startsOf(present, waits), startsOf(proposed, waits),
			func(s *Start) *Under { return &s.Under }),
		Stranded:   []Stranded{},
		FailedJobs: merge(failuresOf(present), failuresOf(proposed), func(j *FailedJob) *Under { return &j.Under }),
		At:         snapshot.At, Seconds: math.Round(proposed.length.Seconds()),
	}
	for _, p := range proposed.end.Pods {
		if proposed.stranded[p.Key()] && !present.stranded[p.Key()] && !p.Placeholder {
			key, isReplacement := strings.CutSuffix(p.Key(), replacementSuffix)
			r.Stranded = append(r.Stranded, Stranded{key, isReplacement, p.Reason, p.Message})
		}
	}
	return r
}

func failuresOf(o *outcome) map[string]FailedJob {
	failures := map[string]FailedJob{}
	for _, key := range o.failedJobs {
		failures[key] = FailedJob{Job: key}
	}
	return failures
}

// evictionsOf leaves out the pods that the forecast has made up.
func evictionsOf(snapshot *Snapshot, o *outcome) map[string]Eviction {
	evictions := map[string]Eviction{}
	for _, plan := range o.plans {
		for _, v := range plan.Victims {
			isEvicted := !v.Spared && !v.Placeholder && plan.State != view.DryRun
			if isEvicted && !strings.HasSuffix(v.Pod, replacementSuffix) {
				evictions[v.Pod] = Eviction{
					Pod: v.Pod, Queue: v.Queue, Node: v.Node, Rule: plan.Rule,
					For: append([]string{}, view.PodsOf(plan.Preemptors)...), After: plan.At.Sub(snapshot.At).Seconds(),
				}
			}
		}
	}
	return evictions
}

func startsOf(o *outcome, waits map[string]bool) map[string]Start {
	starts := map[string]Start{}
	for _, p := range o.end.Pods {
		if waits[p.Key()] && p.State == view.Running && !p.Placeholder {
			starts[p.Key()] = Start{Pod: p.Key(), Queue: p.Queue, Node: p.Node}
		}
	}
	return starts
}

// merge returns what happens under either policy, in the order of the pods' keys.
func merge[T any](present, proposed map[string]T, under func(*T) *Under) []T {
	either := maps.Clone(present)
	maps.Copy(either, proposed)
	merged := make([]T, 0, len(either))
	for _, key := range slices.Sorted(maps.Keys(either)) {
		item := either[key]
		if _, found := proposed[key]; !found {
			*under(&item) = UnderPresent
		} else if _, found := present[key]; found {
			*under(&item) = UnderBoth
		} else {
			*under(&item) = UnderProposed
		}
		merged = append(merged, item)
	}
	return merged
}

func compareQueues(present, proposed []view.Queue) (queues []Queue) {
	byKey := map[string]Queue{}
	for _, q := range view.Pointers(present) {
		byKey[strings.ToLower(q.Key())] = Queue{Queue: q.Path, Present: q}
	}
	for _, q := range view.Pointers(proposed) {
		key := strings.ToLower(q.Key())
		byKey[key] = Queue{Queue: q.Path, Present: byKey[key].Present, Proposed: q}
	}
	for _, key := range slices.Sorted(maps.Keys(byKey)) {
		q := byKey[key]
		before, after := cmp.Or(q.Present, &view.Queue{}), cmp.Or(q.Proposed, &view.Queue{})
		q.UsedChange = difference(before.Used, after.Used)
		q.DemandChange = difference(before.Demand, after.Demand)
		queues = append(queues, q)
	}
	return queues
}

func difference(before, after resource.Units) resource.Units {
	change := resource.Units{}
	for _, name := range append(before.Names(), after.Names()...) {
		if per := resource.PerUnit(name); before[name] != after[name] {
			change[name] = math.Round((after[name]-before[name])*per) / per
		}
	}
	return change
}
