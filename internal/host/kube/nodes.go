package kube

import (
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/allot-scheduler/allot/internal/host/kube/translate/constraint"
)

// syncNode brings the engine up to date with one node.
func (s *Scheduler) syncNode(name string) {
	before, node := s.nodes[name], s.watch.node(name)
	if before != nil && node != nil && schedulesAlike(before, node) {
		return
	}
	s.review.stale = true
	s.broker.SetNode(name, node)
	s.nominations.syncNode(name)
	if node != nil {
		err := s.engine.SetNode(constraint.Node(node, s.names))
		if err == nil {
			s.nodes[name] = node
			return
		}
		s.log.Error("cannot use a node", "node", name, "error", err)
	}
	s.engine.RemoveNode(name)
	delete(s.nodes, name)
	for key, g := range s.gangs {
		if len(g.standIns) > 0 {
			s.mailbox.putGang(key)
		}
	}
}

// schedulesAlike tells a heartbeat from a change.
func schedulesAlike(a, b *v1.Node) bool {
	return a.Spec.Unschedulable == b.Spec.Unschedulable && maps.Equal(a.Labels, b.Labels) &&
		slices.Equal(a.Status.DeclaredFeatures, b.Status.DeclaredFeatures) &&
		equality.Semantic.DeepEqual(a.Spec.Taints, b.Spec.Taints) && equality.Semantic.DeepEqual(a.Status.Allocatable, b.Status.Allocatable)
}
