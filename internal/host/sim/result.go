package sim

import (
	"time"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/host/sim/scenario"
	"github.com/allot-scheduler/allot/internal/observe/explain"
)

// Result is the state at the end of a run. Its JSON form is the output of allot simulate, and times are in seconds.
type Result struct {
	End     float64 `json:"end"`
	Audited bool    `json:"audited"`
	// UseWhileWaiting is the mean use of the cluster over the time in which some task waits.
	UseWhileWaiting map[string]float64 `json:"useWhileWaiting"`
	Queues          []QueueResult      `json:"queues"`
	Tasks           []TaskResult       `json:"tasks"`
	Plans           []*PlanResult      `json:"plans"`
	// Demand is what an autoscaler is told over time, and DemandSummary is the same in a few steps.
	Demand        []DemandStep `json:"demand"`
	DemandSummary []DemandStep `json:"-"`
	// DemandIsSampled is set if the run was so large that demand was updated less often than on a cluster.
	DemandIsSampled bool      `json:"demandIsSampled"`
	Expect          []Verdict `json:"expect"`
	// Compared is the result of the same scenario under another policy.
	Compared *Result `json:"compared,omitempty"`
}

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

// TaskResult is about one role of one job.
type TaskResult struct {
	Job   string `json:"job"`
	Task  string `json:"task"`
	Queue string `json:"queue"`
	Counts
	// Reason is why the first of the pending tasks waits.
	Reason string `json:"reason,omitempty"`
	// ExpectedStart is set if one of them has a reservation that is known to be enough by then.
	ExpectedStart *float64 `json:"expectedStart,omitempty"`
	// MeanWait counts a task that still waits with its wait so far.
	MeanWait float64 `json:"meanWait"`
}

// QueueResult is about a queue with its subtree. Amounts are cores, bytes or pieces.
type QueueResult struct {
	Queue string `json:"queue"`
	Counts
	Use map[string]float64 `json:"use"`
	// MeanUse is over the time from the first job's arrival to the end.
	MeanUse map[string]float64 `json:"meanUse"`
	// A task that still waits counts with its wait so far. Without any waits these are nil.
	WaitP50 *float64 `json:"waitP50"`
	WaitP95 *float64 `json:"waitP95"`
	// LostWork is amount × seconds that evicted tasks had run for, and finished tasks that must run again
	// with their jobs.
	LostWork map[string]float64 `json:"lostWork"`
	// PeakDemand is the most of each resource that the scale-up requests have asked for at one time.
	PeakDemand map[string]float64 `json:"peakDemand"`
	Timeline   *Timeline          `json:"-"`
}

// Verdict is how one expectation came out.
type Verdict struct {
	At    string         `json:"at"`
	Count scenario.Count `json:"count"`
	Least int            `json:"least"`
	Most  int            `json:"most"`
	Got   int            `json:"got"`
	Met   bool           `json:"met"`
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

func (s *simulation) result() *Result {
	waits := s.closeDemand()
	r := &Result{
		End: s.now.Seconds(), Audited: s.auditor != nil, UseWhileWaiting: s.meanOf(s.busy.use, s.busy.length),
		Tasks: []TaskResult{}, Plans: s.plans, Expect: []Verdict{},
		Demand: s.demandSteps(maxDemandSteps), DemandSummary: s.demandSteps(maxSummarySteps),
		DemandIsSampled: s.demand.isSampled,
	}
	var span time.Duration
	for _, j := range s.jobs {
		r.Tasks = append(r.Tasks, s.closeJob(j, waits)...)
		span = max(span, s.now-j.Arrival)
	}
	r.Queues = s.queueResults(r.Tasks, span)
	for _, e := range s.Expect {
		r.Expect = append(r.Expect, judge(e, r.Tasks))
	}
	return r
}

func judge(e scenario.Expectation, rows []TaskResult) Verdict {
	var sum Counts
	for _, row := range rows {
		if e.Selects(row.Job, row.Task, row.Queue) {
			sum = sum.plus(row.Counts)
		}
	}
	got := sum.of(e.Count)
	return Verdict{e.At.String(), e.Count, e.Least, e.Most, got, e.Least <= got && got <= e.Most}
}

// closeJob records the waits and the use that are still open, and returns a row for each role.
func (s *simulation) closeJob(j *job, waits map[string]model.Wait) []TaskResult {
	if j.queue == nil || j.unfinished > 0 {
		s.findQueue(j)
	}
	rows := make([]TaskResult, len(j.roles))
	for _, t := range j.tasks {
		switch row := &rows[t.role.index]; t.state {
		case running, terminating:
			row.Running++
			s.recordUse(t)
		case finished:
			row.Finished++
		case pending:
			s.addPending(row, waits[t.id])
			s.recordWait(t)
		case unasked, delayed:
		}
	}
	for _, t := range s.placeholdersOf(j) {
		s.unplace(t)
		rows[t.role.index].Placeholders++
		if waits[t.id].Reason.NeedsNode() {
			rows[t.role.index].NeedsNode++
		}
	}
	for i, r := range j.roles {
		rows[i].Job, rows[i].Task, rows[i].Queue = j.Name, r.Name, j.queue.path
		rows[i].Evicted = r.evictions
		rows[i].PlaceholdersExpired = r.expiredPlaceholders
		rows[i].ScaleUpRequests, rows[i].ScaleUpsWithdrawn = r.scaleUpRequests, r.scaleUpsWithdrawn
		rows[i].MeanWait = r.waited / float64(max(r.waits, 1))
	}
	return rows
}

// addPending takes the zero wait for a task that its gang keeps from the engine.
func (s *simulation) addPending(row *TaskResult, w model.Wait) {
	if !w.Expected.IsZero() && row.ExpectedStart == nil {
		row.ExpectedStart = new(w.Expected.Sub(epoch).Seconds())
	}
	if row.Pending == 0 && w.Task == "" {
		row.Reason = "its gang's minimum must exist, and start first"
	} else if row.Pending == 0 {
		w.Expected = time.Time{} // which is no date here
		row.Reason = explain.Wait(w, s.views.Obstacles(w.Task), s.Names)
	}
	row.Pending++
	if w.Reason.NeedsNode() {
		row.NeedsNode++
	}
}
