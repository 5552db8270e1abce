package sim

import (
	"context"
	"runtime"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/host/forecast"
	"github.com/allot-scheduler/allot/internal/observe/explain"
	"github.com/allot-scheduler/allot/internal/observe/view"
	"github.com/allot-scheduler/allot/internal/resource/usage"
)

// Result is the state at the end of a run. Its JSON form is the output of allot simulate, and times are in seconds.
type Result struct {
	// Start is the first job's arrival, or the end if none has arrived. Means are over the time from then to End.
	Start   float64 `json:"start"`
	End     float64 `json:"end"`
	Audited bool    `json:"audited"`
	// UseWhileWaiting is the mean use of the cluster over the time in which some task waits.
	UseWhileWaiting Means             `json:"useWhileWaiting"`
	Queues          []QueueResult     `json:"queues"`
	Tasks           []TaskResult      `json:"tasks"`
	Plans           []*PlanResult     `json:"plans"`
	NodeGroups      []NodeGroupResult `json:"nodeGroups"`
	// Demand is what an autoscaler is told over time, and DemandSummary is the same in a few steps.
	Demand        []DemandStep `json:"demand"`
	DemandSummary []DemandStep `json:"-"`
	// DemandIsSampled is set if the run was so large that demand was updated less often than on a cluster.
	DemandIsSampled bool      `json:"demandIsSampled"`
	Expect          []Verdict `json:"expect"`
	// Usage has the resource-hours of each queue, namespace, user and pool together.
	Usage []view.UsageRow `json:"usage"`
	// Compared is the result of the same scenario under another policy.
	Compared *Result `json:"compared,omitempty"`
	// Comparison is set with Compared.
	Comparison *Comparison `json:"comparison,omitempty"`
	// Redirected has the jobs that are not in the queue that they have asked for.
	Redirected []*Placement `json:"-"`
	// Statuses has every queue as the engine sees it at the end, those that never had work too.
	Statuses []model.QueueStatus `json:"-"`

	end    time.Duration
	ledger *usage.Ledger
}

// TaskResult is about one role of one job.
type TaskResult struct {
	Job   string `json:"job"`
	Task  string `json:"task"`
	Queue string `json:"queue"`
	// IsRefused is set if no queue takes the job. Queue is then where it is shown.
	IsRefused bool `json:"-"`
	Counts
	// Reason is why the first of the pending tasks waits.
	Reason string `json:"reason,omitempty"`
	// ExpectedStart is when the first of them is expected to start, if that is known.
	ExpectedStart *float64 `json:"expectedStart,omitempty"`
	// Basis says what that rests on, or why it is not known.
	Basis string `json:"expectedStartBasis,omitempty"`
	// MeanWait counts a task that still waits with its wait so far.
	MeanWait float64 `json:"meanWait"`
	// Domains is set for the running tasks of a gang that has a topology. It counts them in each domain, by level.
	Domains map[string]map[string]int `json:"domains,omitempty"`
}

// QueueResult is about a queue with its subtree. Amounts are cores, bytes or pieces.
type QueueResult struct {
	Queue string `json:"queue"`
	Counts
	Use map[string]float64 `json:"use"`
	// MeanUse is over the time from the first job's arrival to the end.
	MeanUse Means `json:"meanUse"`
	// A task that still waits counts with its wait so far. Without any waits these are nil.
	WaitP50 *float64 `json:"waitP50"`
	WaitP95 *float64 `json:"waitP95"`
	// LastFinish is when the last of the finished tasks has ended, or nil if there are none.
	LastFinish *float64 `json:"lastFinish"`
	// LostWork is amount × seconds that evicted tasks had run for, and finished tasks that must run again
	// with their jobs.
	LostWork map[string]float64 `json:"lostWork"`
	// PeakDemand is the most of each resource that the scale-up requests have asked for at one time.
	PeakDemand map[string]float64 `json:"peakDemand"`
	Timeline   *Timeline          `json:"-"`
}

func (s *simulation) result(ctx context.Context) *Result {
	waits := s.closeDemand()
	future := &forecast.Forecast{}
	if len(waits) > 0 && s.ok() {
		future = s.forecast(ctx)
		s.err = ctx.Err()
	}
	r := &Result{
		End: s.now.Seconds(), Audited: s.auditor != nil, Plans: s.plans,
		UseWhileWaiting: s.recorder.meanOf(s.recorder.busy.use, s.recorder.busy.length),
		Demand:          s.recorder.demandSteps(maxDemandSteps), DemandSummary: s.recorder.demandSteps(maxSummarySteps),
		DemandIsSampled: s.demand.isSampled, NodeGroups: s.nodeGroupResults(), ledger: s.closeUsage(),
	}
	r.Usage = r.UsageBy(view.ByQueue, view.ByNamespace, view.ByUser, view.ByPool).Rows
	r.Tasks = s.taskResults(waits, future)
	r.end = s.now
	r.Start = min(s.recorder.start, s.now).Seconds()
	r.Redirected = redirected(s.Jobs, r.Tasks)
	r.Statuses = s.views.QueueStatuses()
	r.Queues = s.recorder.queueResults(r.Tasks, r.Statuses)
	r.Expect = judgeAll(s.Expect, r.Tasks)
	return r
}

// manyRows is the number of rows from which they take a large part of a run's memory.
const manyRows = 250_000

func (s *simulation) taskResults(waits lastWaits, future *forecast.Forecast) []TaskResult {
	if len(s.jobs.outcomes) >= manyRows {
		runtime.GC() // The rows come in one piece, which would otherwise lie on top of the run's garbage.
	}
	rows := make([]TaskResult, 0, len(s.jobs.outcomes))
	for i, description := range s.Jobs {
		switch {
		case s.jobs.open[i] != nil:
			rows = append(rows, s.closeJob(s.jobs.open[i], waits, future)...)
		case !s.jobs.isClosed[i]: // it has not arrived
			rows = append(rows, s.closeJob(newJob(i, description), waits, future)...)
		default:
			outcomes := s.jobs.outcomes[s.jobs.firstRow[i]:]
			for k, role := range description.Roles {
				rows = append(rows, outcomes[k].row(description, role))
			}
		}
	}
	return rows
}

// closeJob records the waits and the use that are still open, and returns a row for each role.
func (s *simulation) closeJob(j *job, waits lastWaits, future *forecast.Forecast) []TaskResult {
	isRefused := false
	if j.queue == nil || j.unfinished > 0 {
		isRefused = !s.findQueue(j)
	}
	rows := make([]TaskResult, len(j.roles))
	levels := s.levelsOf(j)
	for _, t := range j.tasks {
		row := &rows[t.role.index]
		switch t.state {
		case running, terminating:
			row.Running++
			s.addDomains(row, levels, t.node)
			s.recorder.recordUse(t)
		case finished:
			row.Finished++
		case pending:
			s.addPending(row, waits.of(t))
			row.addEstimate(future.Estimate(t.id))
			s.recorder.recordWait(t)
		case unasked, delayed:
		}
	}
	for _, t := range s.placeholdersOf(j) {
		s.unplace(t)
		rows[t.role.index].Placeholders++
		if waits.of(t).Reason.NeedsNode() {
			rows[t.role.index].NeedsNode++
		}
	}
	for i, r := range j.roles {
		row := &rows[i]
		row.Job, row.Task, row.Queue = j.Name, r.Name, j.queue.path
		row.IsRefused = isRefused
		row.Counts = row.plus(r.totals)
		row.MeanWait = r.meanWait()
	}
	return rows
}

// addPending counts a pending task in its row. The wait is zero for a task that its gang keeps from the engine.
func (s *simulation) addPending(row *TaskResult, w model.Wait) {
	if row.Pending == 0 && w.Task == "" {
		row.Reason = "enough pods of its gang must be created, and start first"
	} else if row.Pending == 0 {
		w.Expected, w.PausedUntil, w.RenewsAt = time.Time{}, time.Time{}, time.Time{} // which are no dates here
		row.Reason = explain.Wait(w, s.views.Diagnose(w), s.Names)
	}
	row.Pending++
	if w.Reason.NeedsNode() {
		row.NeedsNode++
	}
}

// addEstimate keeps the earliest estimate of a row's pending tasks.
func (row *TaskResult) addEstimate(e view.Estimate) {
	start := e.Start.Sub(epoch).Seconds()
	switch {
	case !e.Start.IsZero() && (row.ExpectedStart == nil || start < *row.ExpectedStart):
		row.ExpectedStart, row.Basis = &start, e.Basis
	case row.Basis == "":
		row.Basis = e.Basis
	}
}
