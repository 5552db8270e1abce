package fit

import (
	"math"

	"github.com/allot-scheduler/allot/internal/engine/state"
	"github.com/allot-scheduler/allot/internal/resource"
)

// A free GPU is stranded for a task if its node lacks the CPU, the memory or the further GPUs that the task needs with
// it. A task goes where it strands the fewest for the tasks that the cluster usually has. The idea is that of Weng et
// al., "Beware of Fragmentation" (USENIX ATC 2023). They count a node's GPUs as stranded only once a task no longer
// fits at all. allot also counts the GPUs that the node's CPU and memory could not serve. That warns earlier, so a look
// at a few nodes is enough.

const (
	// strandingStep is the least difference that counts, as a part of the smallest common request for GPUs. Among
	// nodes that are as good, the policy's order keeps the others whole.
	strandingStep = 0.1
	// A search ranks the first node that takes a task, so many after it, and one idle node of each size.
	furtherNodes = 3
	// maxPassedOver bounds the nodes that each of those looks may find unsuited.
	maxPassedOver = 16
)

// stranded returns how many of some free GPUs the common tasks could not use, in steps.
func stranded(common []state.CommonSize, free *resource.Vector) float64 {
	cpu, memory := float64(free.At(resource.CPU)), float64(free.At(resource.Memory))
	sum, smallest := 0.0, math.Inf(1)
	for i := range common {
		size := &common[i]
		gpus := float64(free.At(size.Resource))
		if gpus == 0 {
			continue
		}
		tasks := gpus / size.GPUs
		if tasks*size.CPU > cpu {
			tasks = cpu / size.CPU
		}
		if tasks*size.Memory > memory {
			tasks = memory / size.Memory
		}
		if tasks < 1 {
			tasks = 0
		}
		sum += size.Weight * (gpus - tasks*size.GPUs)
		if size.GPUs < smallest {
			smallest = size.GPUs
		}
	}
	return sum / (strandingStep * smallest)
}

// Stranding returns how many more GPUs would be stranded on a node if it had a task of a shape, in whole steps. It is
// 0 unless the policy chooses nodes by that.
func (f *Judge) Stranding(s *Shape, n *state.Node, when state.When) int {
	if !f.ranksByStranding(n) {
		return 0
	}
	before, common := &n.Free, f.state.Mix.Common
	if when == state.Projected {
		before = &n.FreeProjected
	}
	after := *before
	resource.Shift(&after, &s.Request, -1)
	return int(math.Round(stranded(common, &after) - stranded(common, before)))
}

func (f *Judge) ranksByStranding(n *state.Node) bool {
	return n.HasGPUs() && f.state.Nodes.SparesGPUs() && len(f.state.Mix.Common) > 0
}

// leastStranding returns the node for a start, given the first in the policy's order of those with the best score.
func (f *Judge) leastStranding(s *Shape, first *state.Node, score Score) *state.Node {
	best, least := first, f.Stranding(s, first, state.Current)
	var toRank, passedOver int
	rank := func(n *state.Node) (isDone bool) {
		if s.refusalByTraits(n) != "" || f.score(s, n) != score {
			passedOver++
			return passedOver == maxPassedOver
		}
		if its := f.Stranding(s, n, state.Current); its < least && !CheckNode(s, n, state.Current).Refuses() {
			best, least = n, its
		}
		toRank--
		return toRank == 0
	}
	toRank = furtherNodes
	f.state.Nodes.InOrder().FirstAfter(f.state.Nodes.Order(first), s.Request, rank)
	for _, idle := range f.state.Nodes.Idle {
		toRank, passedOver = 1, 0
		idle.First(s.Request, rank)
	}
	return best
}
