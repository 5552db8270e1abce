package share

import (
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/fit"
	"github.com/allot-scheduler/allot/internal/engine/pending"
	"github.com/allot-scheduler/allot/internal/engine/state"
	"github.com/allot-scheduler/allot/internal/resource"
)

// wants tells what a leaf could use of what it has queued.
type wants struct {
	state   *state.State
	judge   *fit.Judge
	pending *pending.Pending
}

// lastingLimits leaves only the limits that no task's end could change.
var lastingLimits = fit.Terms{When: state.Projected, Waive: fit.WaiveDynamicLimits | fit.WaiveUse}

// wantedIn returns what a leaf's queued units ask for, less what the limits on jobs, tasks and users would stop.
func (w *wants) wantedIn(leaf *state.Queue) (wanted resource.Vector) {
	byPath := map[*state.AccountPath]resource.Vector{}
	for _, c := range w.pending.Order.ClassesIn(leaf) {
		byPath[c.Path] = byPath[c.Path].Add(w.wantedBy(c))
	}
	for path, asked := range byPath {
		for _, a := range path.Accounts {
			if !a.IsOfQueue() {
				asked = fit.HeadroomIn(a, a.Used).Clamp(asked)
			}
		}
		wanted = wanted.Add(asked)
	}
	for id, amount := range wanted.All() {
		if amount >= resource.MaxTotal {
			wanted = wanted.With(id, resource.MaxTotal-1)
		}
	}
	return wanted
}

func (w *wants) wantedBy(c *pending.Class) resource.Vector {
	if c.Head().Spans || w.judge.CheckLimits(c.Path, &c.Ask, c.NeedsAdmission, lastingLimits).Refuses() {
		return resource.Vector{}
	}
	asked := c.Ask.Used.Times(c.Size)
	for id := range asked.All() {
		// A unit counts in each pool that it may use, and once in the plain resources.
		if c.Choice > 0 && w.state.Names.Pool(id) == "" {
			asked = asked.With(id, 0)
		}
	}
	return asked
}

// requests is some alike tasks or gangs that wait.
type requests struct{ each, sum resource.Vector }

// requestsIn returns the units of a leaf that could start in an empty cluster, and their shapes.
func (w *wants) requestsIn(leaf *state.Queue) (all []requests, shapes []*fit.Shape) {
	isListed := map[*fit.Shape]bool{}
	for _, c := range w.pending.Order.ClassesIn(leaf) {
		if c.Choice > 0 {
			continue
		}
		entries := slices.DeleteFunc(slices.Clone(c.Head().Entries), w.isUnusable)
		if len(entries) == 0 {
			continue
		}
		// A unit counts in each pool that it may use.
		least, most := entries[0].Ask.Used, entries[0].Ask.Used
		for _, e := range entries {
			least, most = least.Min(e.Ask.Used), most.Max(e.Ask.Used)
			for _, s := range e.Shapes {
				if !isListed[s] {
					isListed[s], shapes = true, append(shapes, s)
				}
			}
		}
		all = append(all, requests{least, most.Times(c.Size)})
	}
	return all, shapes
}

// isUnusable reports whether an entry could not start even in an empty cluster, or only as a borrower.
func (w *wants) isUnusable(e *pending.Entry) bool {
	lacksNodes := func(r fit.Role) bool { return w.judge.Places(r.Shape) < r.Members }
	return e.Borrows || e.Spans || w.judge.CheckJobLimits(e.Job(), &e.Ask, lastingLimits).Refuses() ||
		slices.ContainsFunc(e.Roles(), lacksNodes)
}

// mayMakeRoom reports whether some queued task of a leaf is above one that is placed there.
func mayMakeRoom(leaf *state.Queue) bool {
	return slices.ContainsFunc(leaf.PlacedByPriority(), func(placed state.PlacedAtPriority) bool {
		return leaf.PriorityOf(placed.Priority) < leaf.Priorities.Highest()
	})
}

// clampToNodes returns as much of what a leaf wants as there is on the nodes that would take one of its shapes, were
// the other queues' tasks gone. It also returns its work.
func (w *wants) clampToNodes(
	leaf *state.Queue, shapes []*fit.Shape, wanted resource.Vector,
) (clamped resource.Vector, work int) {
	var sum resource.Vector
	for n := range w.state.Nodes.Present {
		if sum.Covers(wanted) {
			break
		}
		free := n.Capacity
		for _, t := range n.Tasks {
			if t.Job == nil || t.Job.Queue == leaf {
				resource.Shift(&free, &t.Spec.Request, -1)
			}
		}
		if slices.ContainsFunc(shapes, func(s *fit.Shape) bool { return s.CopiesIn(free) > 0 && s.Suits(n) }) {
			sum = sum.Add(w.state.InAccounts(free, n.Assignment()))
		}
		work += 1 + (len(n.Tasks)+len(shapes))/LooksPerWork
	}
	return wanted.Min(sum), work
}
