package engine

import (
	"cmp"
	"slices"

	"github.com/allot-scheduler/allot/internal/resource"
)

// Wait is the state of one waiting task.
type Wait struct {
	Task string
	// Queue is the full path of its leaf, or empty if it has none.
	Queue  string
	Reason Reason
}

// Waiting returns every waiting task with its reason, the most urgent first and then the oldest. It is for calling
// after a step, since limits follow the cluster only then.
//
// Demand is found by trying the units with nodes waived, each charged to its queues, so it is a maximal set that all
// limits together admit. Units that were demand last time are charged first, and so stay demand while they can.
func (e *Engine) Waiting() []Wait {
	units := e.waitingUnits()
	reasons := make([]Reason, len(units))
	for i, u := range units {
		reasons[i] = e.reasonAlone(u)
	}
	for _, standing := range []bool{true, false} {
		var candidates []int
		for i, u := range units {
			if u.tasks[0].NeedsNode == standing && reasons[i].NeedsNode() {
				candidates = append(candidates, i)
			}
		}
		e.chargeDemand(units, reasons, candidates)
	}
	e.rollback(0)

	waits := make([]Wait, 0, len(units))
	for i, u := range units {
		for _, t := range u.tasks {
			w := Wait{Task: t.ID, Reason: reasons[i]}
			if t.job != nil {
				w.Queue = t.job.queue.path
			}
			t.NeedsNode = w.Reason.NeedsNode()
			waits = append(waits, w)
		}
	}
	return waits
}

// chargeDemand tries the candidates among some units, and replaces the reasons of those that are refused.
//
// One user's charge can raise another's share, so the units that a share stops are tried again, class by class, for as
// long as any gets through.
func (e *Engine) chargeDemand(units []*unit, reasons []Reason, candidates []int) {
	var deferred [][]int
	lineOf := map[*class]int{}
	for _, i := range candidates {
		c := units[i].batch.class
		if line, stopped := lineOf[c]; stopped {
			deferred[line] = append(deferred[line], i)
		} else if reason := e.tryWithoutNodes(units[i]); reason.Kind == UserShareFull {
			lineOf[c], deferred = len(deferred), append(deferred, []int{i})
		} else {
			reasons[i] = cmp.Or(reason, reasons[i])
		}
	}
	stops := make([]Reason, len(deferred))
	for progress := true; progress; {
		progress = false
		for n, line := range deferred {
			for ; len(line) > 0; line, progress = line[1:], true {
				if stops[n] = e.tryWithoutNodes(units[line[0]]); stops[n].Kind == UserShareFull {
					break
				}
				reasons[line[0]] = cmp.Or(stops[n], reasons[line[0]])
			}
			deferred[n] = line
		}
	}
	for n, line := range deferred {
		for _, i := range line {
			reasons[i] = stops[n]
		}
	}
}

// reasonAlone returns what stops a unit, leaving other waiting units aside.
func (e *Engine) reasonAlone(u *unit) Reason {
	if u.refusal != nil {
		return Reason{Kind: NoQueue, Detail: u.refusal.Message}
	}
	if u.backingOff {
		return Reason{Kind: BackingOff}
	}
	c := u.batch.class
	reason, _ := e.checkClass(c)
	stranded := c.seat.line == &e.sleep.stranded || !slices.ContainsFunc(c.shapes, func(s *shape) bool { return e.bestNode(s) != nil })
	if reason.Kind == DriversFull && e.bestNode(c.shapes[0]) == nil {
		// That limit may depend on free nodes.
		reason, _ = e.checkLimits(c.id.payer, &c.claim, c.id.opensJob, true)
		stranded = true
	}
	switch {
	case reason.refuses():
		return reason
	// A class is awake for a moment whenever one of its units can start. The others go on being demand.
	case !stranded && !u.tasks[0].NeedsNode:
		return Reason{Kind: InLine}
	case u.alarm != nil:
		return Reason{Kind: AwaitingLocality}
	case c.isGang():
		return Reason{Kind: NoNodesForGang}
	default:
		return Reason{Kind: NoNode}
	}
}

// tryWithoutNodes charges all of a unit to its accounts, or none of it.
func (e *Engine) tryWithoutNodes(u *unit) Reason {
	request := u.batch.class.claim.used
	// With nodes waived, nothing else keeps the sums within bounds.
	if total := e.root.used.Add(request); total.Largest() > resource.MaxTotal {
		id, _ := measure{&resource.Limit{}, &total, nil}.dominant(request)
		return Reason{Kind: QueueFull, SpokenFor: true, Resource: id, Bound: resource.MaxTotal, Detail: e.root.path}
	}
	reason, _ := e.try(u, true)
	reason.SpokenFor = reason.refuses()
	return reason
}

// Obstacle is a reason, and the number of nodes that give it.
type Obstacle struct {
	Reason Reason
	Nodes  int
}

// Obstacles returns why the nodes refuse a task that is in line, were it to start alone. The commonest reason is first.
// It visits every node, once for all alike tasks. The result is shared, and must not be changed.
func (e *Engine) Obstacles(id string) []Obstacle {
	t := e.tasks[id]
	if t == nil || t.unit == nil || t.unit.batch == nil {
		return nil
	}
	s := t.unit.batch.class.shapes[slices.Index(t.unit.tasks, t)]
	if s.obstacles.version == e.version {
		return s.obstacles.value
	}
	var obstacles []Obstacle
	for _, n := range e.slots {
		if n == nil {
			continue
		}
		reason := checkNode(s, n)
		if i := slices.IndexFunc(obstacles, func(o Obstacle) bool { return o.Reason == reason }); i >= 0 {
			obstacles[i].Nodes++
		} else if reason.refuses() {
			obstacles = append(obstacles, Obstacle{reason, 1})
		}
	}
	slices.SortStableFunc(obstacles, func(a, b Obstacle) int { return cmp.Compare(b.Nodes, a.Nodes) })
	s.obstacles = memo[[]Obstacle]{obstacles, e.version}
	return obstacles
}
