package audit

import (
	"cmp"
	"iter"
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policy/entitlement"
	"github.com/allot-scheduler/allot/internal/resource"
)

// tree is the queues as the engine last listed them, with bounds that are worked out here.
type tree struct {
	listed  []*queue // parents come before their children
	byPath  map[string]*queue
	isStale bool // the cluster's size has changed, and with it the percentages
}

type queue struct {
	path     string
	settings *policy.Queue
	bounds   *entitlement.Bounds
	parent   *queue
	children []*queue
	upward   []*queue // the queue itself, and then its ancestors
}

func newTree(views iter.Seq[model.QueueView], p *policy.Policy, size resource.Amounts) tree {
	t := tree{byPath: map[string]*queue{}}
	for view := range views {
		above, _ := policy.SplitPath(view.Path)
		q := &queue{path: view.Path, settings: view.Settings, parent: t.byPath[above]}
		q.upward = []*queue{q}
		if q.parent != nil {
			q.upward = append(q.upward, q.parent.upward...)
			q.parent.children = append(q.parent.children, q)
		}
		t.listed = append(t.listed, q)
		t.byPath[q.path] = q
	}
	t.root().bounds = entitlement.Root(p, size, nil)
	for _, q := range t.listed {
		for i, bounds := range q.bounds.Children(settingsOf(q.children)) {
			q.children[i].bounds = bounds
		}
	}
	return t
}

func (t *tree) isCurrent(views iter.Seq[model.QueueView]) bool {
	rest := t.listed
	for view := range views {
		if len(rest) == 0 || rest[0].path != view.Path || rest[0].settings != view.Settings {
			return false
		}
		rest = rest[1:]
	}
	return len(rest) == 0 && !t.isStale
}

func (t *tree) hasGuarantees() bool {
	return slices.ContainsFunc(t.listed, func(q *queue) bool { return len(q.bounds.Guarantee) > 0 })
}

func (t *tree) root() *queue { return t.listed[0] }

func (t *tree) leafOf(j *job) *queue { return t.byPath[j.Queue] }

func settingsOf(queues []*queue) (settings []*policy.Queue) {
	for _, q := range queues {
		settings = append(settings, q.settings)
	}
	return settings
}

// contains reports whether another queue is in a queue's subtree.
func (q *queue) contains(other *queue) bool { return slices.Contains(other.upward, q) }

// sharesOn reports whether a resource counts in a queue's shares.
func (q *queue) sharesOn(name string) bool {
	return q.settings.ShareOn == nil || slices.Contains(q.settings.ShareOn, resource.Plain(name))
}

// rank returns what a task's priority counts as in a leaf.
func (q *queue) rank(priority int32) int32 {
	return min(cmp.Or(priority, q.settings.DefaultPriority), q.settings.MaxPriority)
}
