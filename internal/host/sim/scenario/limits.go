package scenario

import (
	"fmt"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/resource"
	"github.com/allot-scheduler/allot/internal/resource/quantity"
	"github.com/allot-scheduler/allot/internal/text/diag"
	"github.com/allot-scheduler/allot/internal/text/yamlfile"
)

// The largest scenario that is accepted. docs/reference/scenarios.md has what the simulator takes at each limit.
const (
	MaxNodes = 200_000
	MaxTasks = 1_500_000
	// maxNameBytes is Kubernetes's limit. Each node and task of an entry has a copy of its name.
	maxNameBytes = 253
	// maxQueueBytes is for the path that a job asks for, which is placed for each task that has no queue yet.
	maxQueueBytes = 4 << 10
)

var (
	nodeLimit      = diag.Limit{Max: MaxNodes, Refusal: "the scenario has more than %d nodes"}
	taskLimit      = diag.Limit{Max: MaxTasks, Refusal: "the scenario has more than %d tasks"}
	taskEntryLimit = diag.Limit{Max: 200_000, Refusal: `the scenario has more than %d entries of "tasks": use a table`}
	tableLimit     = diag.Limit{Max: 10_000, Refusal: "the scenario has more than %d tables"}
	nodeGroupLimit = diag.Limit{Max: 1000, Refusal: `the scenario has more than %d entries with "autoscale"`}
	policyLimit    = diag.Limit{Max: 100, Refusal: "the scenario has more than %d different policies"}
	resourceLimit  = diag.Limit{Max: 100, Refusal: "the scenario has more than %d different resources"}
	copyLimit      = diag.Limit{
		Max:     30_000_000,
		Refusal: "the resources, labels and rules come to more than %d values, counted for each node and each row",
	}
	// The nodes are searched once for each label and device that an entry's apps ask for.
	nodeSearchLimit = diag.Limit{
		Max:     5_000_000,
		Refusal: "the labels and devices of the apps, times the nodes, come to more than %d",
	}
	// Each expectation and each failure is compared with each role of each job.
	comparisonLimit = diag.Limit{
		Max:     500_000_000,
		Refusal: "the expectations and failures, times the jobs, come to more than %d",
	}
)

// countJob counts what an entry of the jobs has under "tasks", which is far quicker than to read it.
// The tasks of a table are counted with its rows.
func (r *reader) countJob(job yamlfile.Value) {
	entries := job.Fields().Get("tasks").List()
	job.Spend(taskEntryLimit, len(entries))
	if job.Stopped() || job.Has("csv") {
		return
	}
	for _, entry := range entries {
		r.countTasks(job.At(), entry.Fields().Get("count").Int(1, 0, MaxTasks), 0)
	}
}

// countNodes counts an entry or a row, each of whose nodes has size values of its own.
func (r *reader) countNodes(at diag.Place, count, size int) {
	count = max(count, 1)
	r.report.Spend(nodeLimit, count, at)
	r.report.Spend(copyLimit, count*size, at)
}

// countTasks counts a role, whose tasks share size values. A role without tasks costs as much as a single task.
func (r *reader) countTasks(at diag.Place, count, size int) {
	r.roles++
	r.tasks += max(count, 1)
	r.report.Spend(taskLimit, max(count, 1), at)
	r.report.Spend(copyLimit, size, at)
}

// countRequests adds to what the whole scenario asks for. The spec is nil after an error.
func (r *reader) countRequests(at diag.Place, spec *model.Spec, count int) {
	if spec == nil {
		return
	}
	for id, amount := range spec.Request.All() {
		before := r.asked[id]
		r.asked[id] += float64(amount) * float64(count)
		if before <= resource.MaxTotal && r.asked[id] > resource.MaxTotal {
			r.report.Errorf(at, "the tasks ask for more than 4Ei of %s in all", r.Names.Name(id))
		}
	}
}

// countTaskGroups counts placeholders as tasks.
func (r *reader) countTaskGroups(at diag.Place, groups []roleEntry) {
	for i := range groups {
		r.countTasks(at, groups[i].Count, groups[i].pod.size)
	}
}

func sizeOf(fields *yamlfile.Fields, keys ...string) (size int) {
	for _, key := range keys {
		size += fields.Get(key).Size()
	}
	return size
}

func (r *reader) readResources(v yamlfile.Value) resource.Amounts {
	amounts := quantity.Read(v, resource.MaxAmount)
	for name := range amounts {
		r.countResource(name, v.At())
	}
	return amounts
}

func (r *reader) countResource(name string, at diag.Place) {
	if !r.resourceNames[name] {
		r.report.Spend(resourceLimit, 1, at)
		r.resourceNames[name] = true
	}
}

func readName(v yamlfile.Value, otherwise string) string { return readText(v, otherwise, maxNameBytes) }

func readText(v yamlfile.Value, otherwise string, maxBytes int) string {
	return yamlfile.Parsed(v, otherwise, func(text string) (string, error) { return text, checkLength(text, maxBytes) })
}

func checkLength(text string, maxBytes int) error {
	if len(text) > maxBytes {
		return fmt.Errorf("%.40q… is longer than %d bytes", text, maxBytes)
	}
	return nil
}
