package state

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policy/entitlement"
)

// Holdovers returns what earlier policies have left behind, among the jobs of some names.
func (js *Jobs) Holdovers(names iter.Seq[string]) model.Holdovers {
	var running, waiting []model.Holdover
	draining := map[string]*policy.Queue{}
	for name := range names {
		for _, j := range js.ByName[name] {
			if !js.isHoldover(j) {
				continue
			}
			holdover := model.Holdover{Job: name, Requested: j.Origin.Requested, Queue: j.Queue.Path}
			if j.IsRunning() {
				running = append(running, holdover)
			} else {
				waiting = append(waiting, holdover)
			}
			for q := j.Queue; q != nil; q = q.Parent {
				if q.Settings.Draining {
					draining[q.Path] = q.Settings
				}
			}
		}
	}
	byName := func(a, b model.Holdover) int {
		return cmp.Or(cmp.Compare(a.Job, b.Job), cmp.Compare(a.Requested, b.Requested))
	}
	slices.SortFunc(running, byName)
	slices.SortFunc(waiting, byName)
	return model.Holdovers{Draining: draining, Jobs: append(running, waiting...)}
}

func (js *Jobs) isHoldover(j *Job) bool {
	if j.Queue.Settings.Draining {
		return true
	}
	// A new engine counts such a job in the same recovery leaf.
	if j.Queue.isRecovery() {
		return false
	}
	path, refusal := js.queues.placer.Place(j.Origin, js.queues.settingsAt)
	return refusal != nil || !strings.EqualFold(path, j.Queue.Path)
}

// ExpectHoldovers has some jobs, when they arrive, go back to the queues that an earlier engine had for them.
func (js *Jobs) ExpectHoldovers(holdovers model.Holdovers) {
	js.holdovers = map[holdoverKey]*Queue{}
	leaves := map[string]*Queue{}
	for _, holdover := range holdovers.Jobs {
		if leaves[holdover.Queue] == nil {
			leaves[holdover.Queue] = formerLeaf(holdover.Queue, holdovers.Draining)
		}
		js.holdovers[holdoverKeyOf(holdover.Job, holdover.Requested)] = leaves[holdover.Queue]
	}
}

// ForgetHoldovers ends the time in which they are expected.
func (js *Jobs) ForgetHoldovers() { js.holdovers = nil }

type holdoverKey struct{ job, requested string }

func holdoverKeyOf(job, requested string) holdoverKey {
	return holdoverKey{job, strings.ToLower(requested)}
}

// formerLeaf returns a leaf and its ancestors as an earlier policy's tree would have them. A queue on the path that
// does not drain is found in the new tree, or else is created there from a template.
func formerLeaf(path string, draining map[string]*policy.Queue) (q *Queue) {
	for name := range strings.SplitSeq(path, ".") {
		q = &Queue{Path: name, Parent: q, Settings: policy.NewParent(name), created: true}
		if q.Parent != nil {
			q.Path = q.Parent.Path + "." + name
		}
		if q.Path == path {
			q.Settings = policy.NewLeaf(name)
		}
		if settings := draining[q.Path]; settings != nil && settings.Parent == q.Settings.Parent {
			q.Settings, q.created = settings, false
		}
		q.Bounds = &entitlement.Bounds{Guarantee: q.Settings.Guarantee.Fixed()}
	}
	return q
}
