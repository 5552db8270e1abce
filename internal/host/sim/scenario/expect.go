package scenario

import (
	"cmp"
	"math"
	"strings"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/text/diag"
	"github.com/allot-scheduler/allot/internal/text/yamlfile"
)

// Count is one of the numbers that a run gives for each role. Its value is its key in scenarios and results.
type Count string

// The counts.
const (
	Running   Count = "running"
	Finished  Count = "finished"
	Pending   Count = "pending"
	NeedsNode Count = "needsNode"
	Evicted   Count = "evicted"

	Placeholders        Count = "placeholders"
	PlaceholdersExpired Count = "placeholdersExpired"
	ScaleUpRequests     Count = "scaleUpRequests"
	ScaleUpsWithdrawn   Count = "scaleUpsWithdrawn"
)

var counts = []Count{
	Running, Finished, Pending, NeedsNode, Evicted, Placeholders, PlaceholdersExpired, ScaleUpRequests,
	ScaleUpsWithdrawn,
}

// Expectation is a range in which one count, summed over the selected roles, must end.
type Expectation struct {
	At diag.Place
	// Each selector that is empty selects all.
	Job, Task, Queue string
	Count            Count
	Min, Max         int
}

// Selects reports whether the expectation is about a role. A queue stands for its whole subtree.
func (e Expectation) Selects(job, task, queue string) bool {
	return (e.Job == "" || e.Job == job) && (e.Task == "" || e.Task == task) && e.selectsQueue(queue)
}

// Subject says which tasks the expectation is about, as in "job etl, task worker".
func (e Expectation) Subject() string {
	var parts []string
	for _, selector := range [][2]string{{"queue", e.Queue}, {"job", e.Job}, {"task", e.Task}} {
		if selector[1] != "" {
			parts = append(parts, selector[0]+" "+selector[1])
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "all tasks")
}

func (e Expectation) selectsQueue(path string) bool {
	if e.Queue == "" {
		return true
	}
	for ; path != ""; path, _ = policy.SplitPath(path) {
		if strings.EqualFold(path, e.Queue) {
			return true
		}
	}
	return false
}

func (r *reader) readExpectation(v yamlfile.Value) {
	failed := r.report.Watch()
	fields := v.Fields()
	e := Expectation{
		At:    v.At(),
		Job:   fields.Get("job").Text(""),
		Task:  fields.Get("task").Text(""),
		Queue: fields.Get("queue").Text(""),
	}
	if e.Queue != "" {
		e.Queue = policy.SubtreePath(e.Queue)
	}
	for _, count := range counts {
		wanted := fields.Get(string(count))
		if !wanted.Present() {
			continue
		}
		bounds := wanted.OneOrList()
		if wanted.IsList() && len(bounds) != 2 {
			wanted.Errorf("%q must be a number, or a pair of a minimum and a maximum", count)
			continue
		}
		e.Count = count
		e.Min = bounds[0].Int(0, 0, math.MaxInt32)
		e.Max = bounds[len(bounds)-1].Int(math.MaxInt32, 0, math.MaxInt32)
		if e.Min > e.Max {
			wanted.Errorf("%q must have its minimum before its maximum", count)
		}
		r.Expect = append(r.Expect, e)
		v.Spend(comparisonLimit, r.roles)
	}
	fields.Close()
	if e.Count == "" && !failed() {
		v.Errorf("this expects nothing: give one of %s", joinWords(counts))
	}
}
