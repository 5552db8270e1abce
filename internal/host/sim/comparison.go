package sim

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/allot-scheduler/allot/internal/host/sim/scenario"
)

// Comparison sets a scenario's run beside its run under another policy. Both are measured over one period, from the
// first job's arrival to the later of their ends. Times are in seconds.
type Comparison struct {
	Start float64 `json:"start"`
	End   float64 `json:"end"`
	// Queues has each queue that has jobs in either run, in the order of the tree.
	Queues []QueueComparison `json:"queues"`
	// NodeHours is over all autoscaled nodes, if there are any.
	NodeHours *Figure `json:"nodeHours,omitempty"`
	// Placements has the jobs that the two policies put in different queues.
	Placements []*Placement `json:"placements"`
	// Expect is how the scenario's expectations come out under the other policy.
	Expect []Verdict `json:"expect"`
	// Runs has the two results at the end of the period, the scenario's own first.
	Runs [2]*Result `json:"-"`
}

// QueueComparison is about a queue with its subtree.
type QueueComparison struct {
	Queue string `json:"queue"`
	// Effect sums up those of the figures.
	Effect Effect `json:"effect,omitempty"`
	// HasOtherJobs is set if the policies give the queue different jobs. Its figures then have no effects.
	HasOtherJobs bool     `json:"hasOtherJobs"`
	Figures      []Figure `json:"figures"`
}

// Compare runs a scenario, and the same [scenario.Scenario.Under] another policy. It returns the scenario's own result,
// with Compared and Comparison set.
func Compare(ctx context.Context, own, other *scenario.Scenario, options Options) (*Result, error) {
	inputs := [2]*scenario.Scenario{own, other}
	var results [2]*Result
	for i, input := range inputs {
		result, err := Run(ctx, input, options)
		if err != nil {
			return nil, err
		}
		results[i] = result
	}
	c := &Comparison{Runs: results, Expect: judgeAll(own.Expect, results[1].Tasks)}
	// A run that has come to rest may still have tasks that run or wait, and nodes. They must count until the other
	// run ends too, so the shorter run is made again up to that time.
	end := max(results[0].end, results[1].end)
	if i := slices.IndexFunc(results[:], func(r *Result) bool { return r.end < end }); i >= 0 {
		longer, err := runUntil(ctx, *inputs[i], end, options)
		if err != nil {
			return nil, err
		}
		longer.Expect = results[i].Expect // they are about the run's own end
		c.Runs[i] = longer
	}
	c.fill(own.Jobs)
	results[0].Compared = results[1]
	results[0].Comparison = c
	return results[0], nil
}

func runUntil(ctx context.Context, input scenario.Scenario, end time.Duration, options Options) (*Result, error) {
	input.Until = end
	return Run(ctx, &input, options)
}

func (c *Comparison) fill(jobs []*scenario.Job) {
	own, compared := c.Runs[0], c.Runs[1]
	c.Start, c.End = own.Start, own.End
	placements, hasOtherJobs := comparePlacements(jobs, own.Tasks, compared.Tasks)
	c.Placements = placements
	for _, pair := range PairQueues(own, compared) {
		q := QueueComparison{Queue: pair.Queue, HasOtherJobs: hasOtherJobs[pair.Queue]}
		q.Figures = QueueFigures(pair.Results[0], pair.Results[1])
		if q.HasOtherJobs {
			for i := range q.Figures {
				q.Figures[i].Effect = ""
			}
		}
		q.Effect = overallEffect(q.Figures)
		c.Queues = append(c.Queues, q)
	}
	if len(own.NodeGroups) > 0 {
		c.NodeHours = new(Figure{Name: NodeHours, Own: new(own.nodeHours()), Compared: new(compared.nodeHours())})
		c.NodeHours.Effect = c.NodeHours.effectIfLessIsBetter()
	}
}

func (r *Result) nodeHours() (sum float64) {
	for _, g := range r.NodeGroups {
		sum += g.NodeHours
	}
	return sum
}

// QueuePair is a queue in two runs. A result is nil if the queue has no jobs in that run.
type QueuePair struct {
	Queue   string
	Results [2]*QueueResult
}

// PairQueues returns each queue of either run, in the order of the tree.
func PairQueues(own, compared *Result) []QueuePair {
	byPath := map[string][2]*QueueResult{}
	for i, run := range []*Result{own, compared} {
		for k, q := range run.Queues {
			results := byPath[q.Queue]
			results[i] = &run.Queues[k]
			byPath[q.Queue] = results
		}
	}
	var pairs []QueuePair
	for path, results := range byPath {
		pairs = append(pairs, QueuePair{path, results})
	}
	slices.SortFunc(pairs, func(a, b QueuePair) int { return inTreeOrder(a.Queue, b.Queue) })
	return pairs
}

func inTreeOrder(a, b string) int {
	return slices.Compare(strings.Split(a, "."), strings.Split(b, "."))
}
