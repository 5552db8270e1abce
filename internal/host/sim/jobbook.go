package sim

import (
	"cmp"
	"slices"

	"github.com/allot-scheduler/allot/internal/host/sim/scenario"
)

// jobBook has a job's state only from its arrival until it has finished, and from then on only its outcomes.
// So a long trace takes memory for the jobs that are in the cluster, and little for the others.
type jobBook struct {
	// These three slices are by a job's index in the scenario. firstRow is the job's first row in the result.
	open     []*job
	isClosed []bool
	firstRow []int32
	// outcomes is by row.
	outcomes []roleOutcome
	// finished has the open jobs whose tasks have all finished.
	finished []*job
	// failing has the indexes of the jobs that some event fails a task of, by their name.
	failing map[string][]int
}

// roleOutcome is all that varies in the row of a finished job, in a sixth of the space.
type roleOutcome struct {
	queue    *queueRecord
	meanWait float64

	evicted, placeholdersExpired, scaleUpRequests, scaleUpsWithdrawn int32
}

func newJobBook(input *scenario.Scenario) jobBook {
	count := len(input.Jobs)
	book := jobBook{
		open: make([]*job, count), isClosed: make([]bool, count), firstRow: make([]int32, count),
		failing: map[string][]int{},
	}
	for _, event := range input.Events {
		if event.Action == scenario.Fail {
			book.failing[event.Job] = nil
		}
	}
	rows := 0
	for i, description := range input.Jobs {
		book.firstRow[i] = int32(rows)
		rows += len(description.Roles)
		if named, fails := book.failing[description.Name]; fails {
			book.failing[description.Name] = append(named, i)
		}
	}
	book.outcomes = make([]roleOutcome, rows)
	return book
}

func (book *jobBook) noteIfFinished(j *job) {
	if j.unfinished == 0 {
		book.finished = append(book.finished, j)
	}
}

// closeFinished must follow a tending of the gangs, which drops the placeholders that outlast their job's tasks.
func (book *jobBook) closeFinished() {
	for _, j := range book.finished {
		for i := range j.roles {
			r := &j.roles[i]
			book.outcomes[int(book.firstRow[j.index])+i] = roleOutcome{
				queue: j.queue, meanWait: r.meanWait(),
				evicted: int32(r.totals.Evicted), placeholdersExpired: int32(r.totals.PlaceholdersExpired),
				scaleUpRequests: int32(r.totals.ScaleUpRequests), scaleUpsWithdrawn: int32(r.totals.ScaleUpsWithdrawn),
			}
		}
		book.open[j.index] = nil
		book.isClosed[j.index] = true
	}
	book.finished = nil
}

func (o *roleOutcome) row(j *scenario.Job, r *scenario.Role) TaskResult {
	return TaskResult{
		Job: j.Name, Task: r.Name, Queue: o.queue.path, MeanWait: o.meanWait,
		Counts: Counts{
			Finished: r.Count, Evicted: int(o.evicted), PlaceholdersExpired: int(o.placeholdersExpired),
			ScaleUpRequests: int(o.scaleUpRequests), ScaleUpsWithdrawn: int(o.scaleUpsWithdrawn),
		},
	}
}

// inOrderOfArrival returns the indexes of some jobs. The jobs of one instant keep their order.
func inOrderOfArrival(jobs []*scenario.Job) []int32 {
	indexes := make([]int32, len(jobs))
	for i := range indexes {
		indexes[i] = int32(i)
	}
	slices.SortFunc(indexes, func(a, b int32) int {
		return cmp.Or(cmp.Compare(jobs[a].Arrival, jobs[b].Arrival), cmp.Compare(a, b))
	})
	return indexes
}

// awaitArrivals puts only the first of some jobs on the agenda, and each job then puts the next there.
func (s *simulation) awaitArrivals(indexes []int32) {
	if len(indexes) == 0 {
		return
	}
	first := int(indexes[0])
	s.loop.Agenda.AddLast(epoch.Add(s.Jobs[first].Arrival), func() {
		s.arrive(first)
		s.awaitArrivals(indexes[1:])
	})
}
