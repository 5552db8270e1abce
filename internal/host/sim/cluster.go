package sim

import (
	"cmp"
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/host/kube/translate/constraint"
	"github.com/allot-scheduler/allot/internal/host/sim/scenario"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
	"github.com/allot-scheduler/allot/internal/text/diag"
)

type node struct {
	scenario.Node
	cordoned            bool
	tasks, placeholders map[*task]struct{}
	// used is the sum of the requests of the tasks and the placeholders.
	used resource.Vector
	// described is nil until the engine or the autoscaler first needs it, and after each change.
	described *model.Node
	scaling
}

func newNode(description *scenario.Node) *node {
	return &node{Node: *description, tasks: map[*task]struct{}{}, placeholders: map[*task]struct{}{}}
}

func (n *node) isEmpty() bool { return len(n.tasks)+len(n.placeholders) == 0 }

// setFor returns the set that a task or a placeholder belongs in.
func (n *node) setFor(t *task) map[*task]struct{} {
	if t.placeholder != nil {
		return n.placeholders
	}
	return n.tasks
}

func (t *task) enterNode(n *node) {
	t.node = n
	n.setFor(t)[t] = struct{}{}
	resource.Shift(&n.used, &t.spec().Request, 1)
}

func (t *task) leaveNode() {
	n := t.node
	t.node = nil
	delete(n.setFor(t), t)
	resource.Shift(&n.used, &t.spec().Request, -1)
	n.listIfEmpty()
}

func (s *simulation) describeNode(n *node) *model.Node {
	if n.described == nil {
		traits := constraint.NodeTraits(&v1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: n.Name, Labels: n.Labels},
			Spec:       v1.NodeSpec{Unschedulable: n.cordoned, Taints: n.Taints},
		})
		n.described = &model.Node{Name: n.Name, Capacity: s.Names.Vector(n.Capacity), Traits: traits}
	}
	return n.described
}

// nodesByName returns a list that the caller must not change.
func (s *simulation) nodesByName() []*node {
	if s.sortedNodes == nil {
		byName := func(a, b *node) int { return cmp.Compare(a.Name, b.Name) }
		s.sortedNodes = slices.SortedFunc(maps.Values(s.nodes), byName)
	}
	return s.sortedNodes
}

func (s *simulation) addNode(description *scenario.Node) {
	n := newNode(description)
	s.enterGroup(n)
	s.join(n)
}

func (s *simulation) join(n *node) {
	s.nodes[n.Name] = n
	s.sortedNodes = nil
	s.setNode(n, n.At)
}

func (s *simulation) setNode(n *node, cause diag.Place) {
	s.check(cause, s.loop.SetNode(*s.describeNode(n)))
}

func (s *simulation) apply(event scenario.Event) {
	switch event.Action {
	case scenario.SetPolicy:
		s.replacePolicy(event.Policy)
	case scenario.Fail:
		s.fail(event.Job, event.Task)
	default:
		s.changeNodes(event)
	}
}

func (s *simulation) changeNodes(event scenario.Event) {
	for _, name := range event.Nodes {
		n := s.nodeNamed(name, event.At)
		if n == nil {
			return
		}
		switch event.Action {
		case scenario.Remove:
			s.removeNode(n)
			continue
		case scenario.Resize:
			n.Capacity = maps.Clone(n.Capacity)
			maps.Copy(n.Capacity, event.Capacity)
		case scenario.Drain:
			for _, t := range inOrder(n.tasks) {
				s.evict(t, policy.Never)
			}
			n.cordoned = true
		default:
			n.cordoned = event.Action == scenario.Cordon
		}
		n.described = nil
		s.setNode(n, event.At)
	}
}

func (s *simulation) nodeNamed(name string, cause diag.Place) *node {
	if s.nodes[name] == nil && s.err == nil {
		s.err = diag.Problem{At: cause, Message: "node " + name + " has been removed by then"}
	}
	return s.nodes[name]
}

// removeNode takes a node out of the cluster at once. Its tasks get no grace period.
func (s *simulation) removeNode(n *node) {
	tasks := inOrder(n.tasks)
	for _, t := range tasks {
		s.evict(t, policy.Never)
	}
	for _, t := range tasks {
		s.replace(t)
	}
	delete(s.nodes, n.Name)
	s.sortedNodes = nil
	if n.group != nil {
		n.group.remove(n, &s.recorder)
	}
	s.loop.RemoveNode(n.Name)
	s.gangs.RemoveNode(n.Name)
}

func (s *simulation) replacePolicy(p *policy.Policy) {
	s.loop.SetPolicy(p)
	s.usePolicy(p)
	s.recall()
	for _, j := range s.jobs.open {
		if j == nil || j.unfinished == 0 {
			continue
		}
		for _, t := range slices.Concat(j.tasks, s.placeholdersOf(j)) {
			if t.node != nil {
				s.recorder.recordUse(t)
			}
		}
		s.findQueue(j)
	}
}

func (s *simulation) usePolicy(p *policy.Policy) {
	s.policy, s.placer = p, policy.NewPlacer(p)
	for path := range p.Queues() {
		s.recorder.queue(path)
	}
}

// findQueue decides where a job is reported, and says whether the job has that queue. A job that has no queue just now
// goes under the queue that it asks for.
func (s *simulation) findQueue(j *job) (isPlaced bool) {
	for _, t := range j.tasks {
		if view, placed := s.views.JobOf(t.id); placed {
			j.queue = s.recorder.queue(view.Queue)
			return true
		}
	}
	j.queue = s.recorder.queue(s.placer.Intended(j.Origin))
	return false
}
