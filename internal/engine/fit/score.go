package fit

import (
	"cmp"
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/state"
	"github.com/allot-scheduler/allot/internal/resource"
)

// Score is how well a node suits a task. Scores are compared from left to right, and higher is better.
type Score [5]int

// The parts of a score.
const (
	ByPreference = iota // of nodes, less the aversion
	ByAttraction        // to other tasks
	byEmptiness         // of the domains that the task would rather spread over
	byGPUs              // which a task without any is to leave alone
	byReplicas
)

func (s *Score) compare(other *Score) int { return slices.Compare(s[:], other[:]) }

// aversionWeight is more than the weights of all of a task's preferences, so that a task takes a node that it is averse
// to only if no other will do.
const aversionWeight = 1 << 24

// Score returns the part of a node's score that the task has asked for itself.
func (s *Shape) Score(n *state.Node) (score Score) {
	score[ByPreference] = -aversionWeight * s.filter.aversion(n)
	for _, p := range s.prefer {
		if p.filter.refuses(n) == "" {
			score[ByPreference] += p.weight
		}
	}
	score[ByAttraction], score[byEmptiness] = s.Checks.Score(n.Slot)
	return score
}

// IdealScore returns a score that no node can beat.
func (s *Shape) IdealScore() (score Score) {
	for _, p := range s.prefer {
		score[ByPreference] += p.weight
	}
	score[ByAttraction], score[byEmptiness] = s.Checks.IdealScore()
	return score
}

func (f *Judge) score(s *Shape, n *state.Node) Score {
	score := s.Score(n)
	score[byGPUs], score[byReplicas] = f.gpuScore(s, n), f.replicaScore(s, n)
	return score
}

// gpuScore returns -1 if a task without GPUs would take what a node's GPUs need, and else 0.
func (f *Judge) gpuScore(s *Shape, n *state.Node) int {
	if !s.hasGPUs && n.HasGPUs() && f.state.Nodes.SparesGPUs() {
		return -1
	}
	return 0
}

// Rank is all that the choice of nodes says of a node, but for the policy's order.
type Rank struct {
	score     Score
	stranding int
}

// RankOf returns how well a node suits a shape, for a start, a reservation or a plan.
func (f *Judge) RankOf(s *Shape, n *state.Node, when state.When) Rank {
	return Rank{f.score(s, n), f.Stranding(s, n, when)}
}

// Compare returns a negative number if r is the better.
func (r *Rank) Compare(other *Rank) int {
	return cmp.Or(other.score.compare(&r.score), cmp.Compare(r.stranding, other.stranding))
}

// MayBeat reports whether some node that has no more than some resources free could have a better rank than a given
// one.
func (f *Judge) MayBeat(s *Shape, rank *Rank, free *resource.Vector) bool {
	nodes, ideal := f.state.Nodes, s.IdealScore()
	if !s.hasGPUs && nodes.SparesGPUs() && !nodes.HasAnyWithoutGPUs() {
		ideal[byGPUs] = -1
	}
	if rank.score.compare(&ideal) < 0 || rank.stranding > 0 {
		return true
	}
	hasFree := func(size state.CommonSize) bool { return free.At(size.Resource) > 0 }
	return nodes.SparesGPUs() && slices.ContainsFunc(f.state.Mix.Common, hasFree)
}

// TellsNodesApart reports whether two nodes may have different ranks for a shape.
func (f *Judge) TellsNodesApart(s *Shape) bool {
	hasGPUsToSpare := f.state.Nodes.SparesGPUs() && len(f.state.Nodes.Idle) > 0
	return hasGPUsToSpare || s.filter != nil || len(s.prefer)+len(s.Checks) > 0 || s.service != nil
}

// Packing would put all replicas of a service on one node, and lose them all with it. So a replica avoids a node that
// has most of the others. It takes no unused node for that, which keeps the cluster as small as packing makes it.
const (
	crowded = -1
	unused  = -2
)

// replicaScore returns how well a node suits one more replica. The best is 0.
func (f *Judge) replicaScore(s *Shape, n *state.Node) int {
	switch {
	case s.service == nil:
	case 2*s.service.OnNode[n] > s.service.Replicas:
		return crowded
	case f.state.Nodes.Packs() && !slices.ContainsFunc(n.Tasks, keepsNodeInUse):
		return unused
	}
	return 0
}

// keepsNodeInUse reports whether a task would keep an autoscaler from removing its node.
func keepsNodeInUse(t *state.Task) bool { return !t.Spec.Daemon && !t.IsEnding() }

// Drawbacks is what speaks against a node, and counts across pools. Load does not, since the policy orders the pools.
type Drawbacks struct{ aversion, forGPUs, forReplica int }

// DrawbacksOf returns the drawbacks of a shape's best node, and none if it has no node.
func (f *Judge) DrawbacksOf(s *Shape) Drawbacks {
	n := f.BestNode(s)
	if n == nil {
		return Drawbacks{}
	}
	return Drawbacks{s.filter.aversion(n), f.gpuScore(s, n), f.replicaScore(s, n)}
}

// Any reports whether another pool could be better.
func (d Drawbacks) Any() bool { return d.aversion > 0 || d.forGPUs < 0 || d.forReplica == crowded }

// Less reports whether a node with d is to be preferred.
func (d Drawbacks) Less(other Drawbacks) bool {
	if d.aversion != other.aversion {
		return d.aversion < other.aversion
	}
	if d.forGPUs != other.forGPUs {
		return d.forGPUs > other.forGPUs
	}
	return d.forReplica == 0 && other.forReplica == crowded
}
