package engine

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	. "github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policy/entitlement"
)

// Holdovers asks the placement rules about every job, so it is for the time after a change of policy.
func (e *Engine) Holdovers() Holdovers {
	return e.holdoversAmong(slices.Collect(maps.Keys(e.jobs)))
}

// HoldoversLeft returns what is left of some holdovers. Only a new policy makes more.
func (e *Engine) HoldoversLeft(before Holdovers) Holdovers {
	var names []string
	for _, holdover := range before.Jobs {
		names = append(names, holdover.Job)
	}
	slices.Sort(names)
	return e.holdoversAmong(slices.Compact(names))
}

func (e *Engine) holdoversAmong(names []string) Holdovers {
	var running, waiting []Holdover
	draining := map[string]*policy.Queue{}
	for _, name := range names {
		for _, j := range e.jobs[name] {
			if !e.isHoldover(j) {
				continue
			}
			holdover := Holdover{Job: name, Requested: j.origin.Requested, Queue: j.queue.path}
			if j.running() {
				running = append(running, holdover)
			} else {
				waiting = append(waiting, holdover)
			}
			for q := j.queue; q != nil; q = q.parent {
				if q.settings.Draining {
					draining[q.path] = q.settings
				}
			}
		}
	}
	byName := func(a, b Holdover) int {
		return cmp.Or(cmp.Compare(a.Job, b.Job), cmp.Compare(a.Requested, b.Requested))
	}
	slices.SortFunc(running, byName)
	slices.SortFunc(waiting, byName)
	return Holdovers{Draining: draining, Jobs: append(running, waiting...)}
}

func (e *Engine) isHoldover(j *job) bool {
	if j.queue.settings.Draining {
		return true
	}
	// A new engine counts such a job in the same recovery leaf.
	if strings.HasSuffix(j.queue.path, "."+policy.RecoveryName) {
		return false
	}
	path, refusal := e.placer.Place(j.origin, e.undeclaredQueue)
	return refusal != nil || !strings.EqualFold(path, j.queue.path)
}

// RestoreHoldovers has the jobs that arrive before the next step go back to the queues that an earlier engine had for
// them.
func (e *Engine) RestoreHoldovers(holdovers Holdovers) {
	e.restored = map[holdoverKey]*queue{}
	leaves := map[string]*queue{}
	for _, holdover := range holdovers.Jobs {
		if leaves[holdover.Queue] == nil {
			leaves[holdover.Queue] = formerLeaf(holdover.Queue, holdovers.Draining)
		}
		e.restored[holdoverKeyOf(holdover.Job, holdover.Requested)] = leaves[holdover.Queue]
	}
}

type holdoverKey struct{ job, requested string }

func holdoverKeyOf(job, requested string) holdoverKey {
	return holdoverKey{job, strings.ToLower(requested)}
}

// formerLeaf returns a leaf and its ancestors as an earlier policy's tree would have them. A queue on the path that
// does not drain is found in the new tree, or else is created there from a template.
func formerLeaf(path string, draining map[string]*policy.Queue) (q *queue) {
	for name := range strings.SplitSeq(path, ".") {
		q = &queue{path: name, parent: q, settings: policy.NewParent(name), created: true}
		if q.parent != nil {
			q.path = q.parent.path + "." + name
		}
		if q.path == path {
			q.settings = policy.NewLeaf(name)
		}
		if settings := draining[q.path]; settings != nil && settings.Parent == q.settings.Parent {
			q.settings, q.created = settings, false
		}
		q.bounds = &entitlement.Bounds{Guarantee: q.settings.Guarantee.Fixed()}
	}
	return q
}
