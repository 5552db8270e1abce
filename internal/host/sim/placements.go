package sim

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/allot-scheduler/allot/internal/host/sim/scenario"
	"github.com/allot-scheduler/allot/internal/policy"
)

const maxExampleJobs = 3

// Placement is the jobs that are in one queue in place of another. An empty queue stands for a refusal.
type Placement struct {
	// From is the queue that the jobs ask for or, in a comparison, their queue under the scenario's policy.
	From string `json:"from"`
	To   string `json:"to"`
	Jobs int    `json:"jobs"`
	// Examples names the first few jobs.
	Examples []string `json:"examples"`
	// Figures and their Effect are set in a comparison. They are about these jobs alone.
	Figures []Figure `json:"figures"`
	Effect  Effect   `json:"effect,omitempty"`

	own, compared rowSum
}

type placements map[[2]string]*Placement

func (all placements) add(from, to, job string) *Placement {
	key := [2]string{from, to}
	if all[key] == nil {
		all[key] = &Placement{From: from, To: to}
	}
	p := all[key]
	p.Jobs++
	if len(p.Examples) < maxExampleJobs {
		p.Examples = append(p.Examples, job)
	}
	return p
}

// sorted puts the placements of the most jobs first.
func (all placements) sorted() []*Placement {
	list := make([]*Placement, 0, len(all))
	for _, p := range all {
		list = append(list, p)
	}
	slices.SortFunc(list, func(a, b *Placement) int {
		return cmp.Or(cmp.Compare(b.Jobs, a.Jobs), cmp.Compare(a.From, b.From), cmp.Compare(a.To, b.To))
	})
	return list
}

// firstRows yields each job that has rows in a result, with the index of the first.
func firstRows(jobs []*scenario.Job) iter.Seq2[*scenario.Job, int] {
	return func(yield func(*scenario.Job, int) bool) {
		row := 0
		for _, j := range jobs {
			if len(j.Roles) > 0 && !yield(j, row) {
				return
			}
			row += len(j.Roles)
		}
	}
}

// placedIn returns the queue that has taken the row's job, or "" if none has.
func (row *TaskResult) placedIn() string {
	if row.IsRefused {
		return ""
	}
	return row.Queue
}

// redirected finds the jobs that have asked for one queue, and are in another or in none.
func redirected(jobs []*scenario.Job, rows []TaskResult) []*Placement {
	all := placements{}
	for j, first := range firstRows(jobs) {
		asked, queue := j.Origin.Requested, rows[first].placedIn()
		if asked != "" && !isNameOf(queue, asked) {
			all.add(asked, queue, j.Name)
		}
	}
	return all.sorted()
}

// isNameOf allows for the short names by which jobs may ask for a queue.
func isNameOf(path, name string) bool {
	path, name = strings.ToLower(path), strings.ToLower(name)
	return path == name || strings.HasSuffix(path, "."+name)
}

// comparePlacements finds the jobs that two runs have in different queues. It also returns the queues that have other
// jobs for that reason: those that hold one end of such a change in their subtree, and not the other.
func comparePlacements(jobs []*scenario.Job, own, compared []TaskResult) ([]*Placement, map[string]bool) {
	all, hasOtherJobs := placements{}, map[string]bool{}
	for j, first := range firstRows(jobs) {
		from, to := &own[first], &compared[first]
		if from.placedIn() == to.placedIn() {
			continue
		}
		p := all.add(from.placedIn(), to.placedIn(), j.Name)
		for i := range j.Roles {
			p.own.add(&own[first+i])
			p.compared.add(&compared[first+i])
		}
		markUpToCommonAncestor(hasOtherJobs, from.Queue, to.Queue)
		markUpToCommonAncestor(hasOtherJobs, to.Queue, from.Queue)
	}
	for _, p := range all {
		p.Figures = compareSums(p.own, p.compared)
		p.Effect = overallEffect(p.Figures)
	}
	return all.sorted(), hasOtherJobs
}

func markUpToCommonAncestor(marked map[string]bool, path, other string) {
	for ; path != "" && !strings.HasPrefix(other+".", path+"."); path, _ = policy.SplitPath(path) {
		marked[path] = true
	}
}
