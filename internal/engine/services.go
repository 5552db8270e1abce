package engine

import (
	"slices"
)

// Packing would put all replicas of a service on one node, and lose them all with it. So a replica avoids a node that has
// most of the others. It takes no unused node for that, which keeps the cluster as small as packing makes it.

// service counts the replicas that are placed and not terminating.
type service struct {
	users    int // tasks
	replicas int
	onNode   map[*node]int
}

// joinService leaves out a gang's members, which fail together wherever they are.
func (e *Engine) joinService(t *task) {
	name := t.Spec.Service
	if name == "" || t.Gang {
		return
	}
	if e.services[name] == nil {
		e.services[name] = &service{onNode: map[*node]int{}}
	}
	t.service = e.services[name]
	t.service.users++
}

func (e *Engine) leaveService(t *task) {
	if t.service == nil {
		return
	}
	t.service.users--
	if t.service.users == 0 {
		delete(e.services, t.Spec.Service)
	}
}

// countInService adds a task on a node to its service's replicas, or with a delta of -1 takes it out.
func (t *task) countInService(n *node, delta int) {
	s := t.service
	if s == nil || t.isTerminating() {
		return
	}
	s.replicas += delta
	s.onNode[n] += delta
	if s.onNode[n] == 0 {
		delete(s.onNode, n)
	}
}

// The likings of a replica for the node that has most of the others, and for one that packing would leave unused.
const (
	crowded = -1
	unused  = -2
)

// liking returns how well a node suits one more replica, of which 0 is best.
func (s *service) liking(n *node, packs bool) int {
	switch {
	case 2*s.onNode[n] > s.replicas:
		return crowded
	case packs && !n.isInUse():
		return unused
	}
	return 0
}

// isInUse reports whether a node has a task that would keep an autoscaler from removing it.
func (n *node) isInUse() bool {
	return slices.ContainsFunc(n.tasks, func(t *task) bool { return !t.Spec.Daemon && !t.isTerminating() })
}
