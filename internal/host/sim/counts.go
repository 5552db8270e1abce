package sim

import (
	"fmt"
	"slices"

	"github.com/allot-scheduler/allot/internal/host/sim/scenario"
)

// Counts are numbers of tasks. A terminating task is still running.
type Counts struct {
	Running   int `json:"running"`
	Finished  int `json:"finished"`
	Pending   int `json:"pending"`
	NeedsNode int `json:"needsNode"`
	Evicted   int `json:"evicted"`
	// Placeholders are neither running nor pending, but count in NeedsNode.
	Placeholders        int `json:"placeholders"`
	PlaceholdersExpired int `json:"placeholdersExpired"`
	// Of all the ScaleUpRequests that were made, ScaleUpsWithdrawn have ended without their task's start.
	ScaleUpRequests   int `json:"scaleUpRequests"`
	ScaleUpsWithdrawn int `json:"scaleUpsWithdrawn"`
}

func (c Counts) plus(d Counts) Counts {
	c.Running += d.Running
	c.Finished += d.Finished
	c.Pending += d.Pending
	c.NeedsNode += d.NeedsNode
	c.Evicted += d.Evicted
	c.Placeholders += d.Placeholders
	c.PlaceholdersExpired += d.PlaceholdersExpired
	c.ScaleUpRequests += d.ScaleUpRequests
	c.ScaleUpsWithdrawn += d.ScaleUpsWithdrawn
	return c
}

func (c Counts) of(count scenario.Count) int {
	return map[scenario.Count]int{
		scenario.Running: c.Running, scenario.Finished: c.Finished, scenario.Pending: c.Pending,
		scenario.NeedsNode: c.NeedsNode, scenario.Evicted: c.Evicted,
		scenario.Placeholders: c.Placeholders, scenario.PlaceholdersExpired: c.PlaceholdersExpired,
		scenario.ScaleUpRequests: c.ScaleUpRequests, scenario.ScaleUpsWithdrawn: c.ScaleUpsWithdrawn,
	}[count]
}

// Verdict is how one expectation came out.
type Verdict struct {
	At    string         `json:"at"`
	Count scenario.Count `json:"count"`
	Min   int            `json:"least"`
	Max   int            `json:"most"`
	Got   int            `json:"got"`
	Met   bool           `json:"met"`
	// Subject says in words which tasks are counted.
	Subject string `json:"-"`
}

// Wanted shows the number, or the range, that is expected.
func (v Verdict) Wanted() string {
	if v.Max > v.Min {
		return fmt.Sprint(v.Min, " to ", v.Max)
	}
	return fmt.Sprint(v.Min)
}

// Missed returns the verdicts that are not met.
func Missed(verdicts []Verdict) []Verdict {
	return slices.DeleteFunc(slices.Clone(verdicts), func(v Verdict) bool { return v.Met })
}

func judgeAll(expectations []scenario.Expectation, rows []TaskResult) []Verdict {
	verdicts := make([]Verdict, len(expectations))
	for i, e := range expectations {
		verdicts[i] = judge(e, rows)
	}
	return verdicts
}

func judge(e scenario.Expectation, rows []TaskResult) Verdict {
	var sum Counts
	for _, row := range rows {
		if e.Selects(row.Job, row.Task, row.Queue) {
			sum = sum.plus(row.Counts)
		}
	}
	got := sum.of(e.Count)
	return Verdict{e.At.String(), e.Count, e.Min, e.Max, got, e.Min <= got && got <= e.Max, e.Subject()}
}
