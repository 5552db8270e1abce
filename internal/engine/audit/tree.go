package audit

import (
	"iter"
	"slices"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policy/entitlement"
	"github.com/allot-scheduler/allot/internal/resource"
)

// tree is the queues as the engine last listed them, with bounds worked out here.
type tree struct {
	listed  []*queue
	queues  map[string]*queue
	resized bool
}

type queue struct {
	path     string
	settings *policy.Queue
	parent   *queue
	children []*queue
	bounds   *entitlement.Bounds
}

func (l *ledger) readTree() {
	i, same := 0, !l.resized
	for view := range l.source.Queues() {
		same = same && i < len(l.listed) && l.listed[i].path == view.Path && l.listed[i].settings == view.Settings
		i++
	}
	if same && i == len(l.listed) {
		return
	}
	l.tree = tree{queues: map[string]*queue{}}
	for view := range l.source.Queues() {
		above, _ := policy.SplitPath(view.Path)
		q := &queue{path: view.Path, settings: view.Settings, parent: l.queues[above]}
		if l.listed, l.queues[q.path] = append(l.listed, q), q; q.parent != nil {
			q.parent.children = append(q.parent.children, q)
		}
	}
	l.listed[0].bounds = entitlement.Root(l.listed[0].settings, l.cluster())
	for _, q := range l.listed {
		var settings []*policy.Queue
		for _, child := range q.children {
			settings = append(settings, child.settings)
		}
		for i, bounds := range q.bounds.Children(settings) {
			q.children[i].bounds = bounds
		}
	}
}

func (l *ledger) cluster() resource.Amounts {
	cluster := resource.Amounts{}
	for id, amount := range l.capacity {
		if amount > 0 {
			cluster[l.names.Name(resource.ID(id))] = amount
		}
	}
	return cluster
}

// upward yields a queue and its ancestors.
func (q *queue) upward() iter.Seq[*queue] {
	return func(yield func(*queue) bool) {
		for above := q; above != nil && yield(above); {
			above = above.parent
		}
	}
}

func (q *queue) sharesOn(name string) bool {
	return q.settings.ShareOn == nil || slices.Contains(q.settings.ShareOn, resource.Plain(name))
}
