package fit

import (
	"cmp"
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/engine/nodeindex"
	"github.com/allot-scheduler/allot/internal/engine/state"
	"github.com/allot-scheduler/allot/internal/resource"
)

// BestNode returns the node to choose among those that take a shape now, or nil if none does.
func (f *Judge) BestNode(s *Shape) *state.Node {
	if generation := f.state.Generation.Placement; s.best.Generation != generation {
		s.best = state.Cached[*state.Node]{Generation: generation}
		if !f.stillFitsNowhere(s) {
			s.best.Value = f.search(s)
		}
	}
	return s.best.Value
}

// TakesAny reports whether some node takes one of some tasks now.
func (f *Judge) TakesAny(n *Need) bool {
	return slices.ContainsFunc(n.Shapes, func(s *Shape) bool { return f.BestNode(s) != nil })
}

// BestNodeIn is BestNode within a domain, for a start or a plan.
func (f *Judge) BestNodeIn(s *Shape, in Domain, when state.When) (best *state.Node) {
	if in == nil && when == state.Current {
		return f.BestNode(s)
	}
	var bestRank Rank
	var bestOrder nodeindex.Order
	for n := range f.WithRoom(s, in, s.FitsIn) {
		if !s.FitsFree(n, when) || CheckNode(s, n, when).Refuses() {
			continue
		}
		rank, order := f.RankOf(s, n, when), f.state.Nodes.Order(n)
		if best == nil || cmp.Or(rank.Compare(&bestRank), order.Compare(bestOrder)) < 0 {
			best, bestRank, bestOrder = n, rank, order
		}
	}
	return best
}

// search returns the node with the best score and, of several, the first in the policy's order. If that node has GPUs,
// a few others are ranked beside it.
func (f *Judge) search(s *Shape) *state.Node {
	ideal := s.IdealScore()
	best, score, areListed := f.searchPreferred(s)
	if areListed {
		ideal[ByPreference] = 0
	}
	if best == nil {
		best, score = f.searchIndex(s, ideal)
	}
	if best != nil && f.ranksByStranding(best) {
		return f.leastStranding(s, best, score)
	}
	return best
}

// Up to maxListed preferred nodes are tried one by one. If there are more, a search of the index soon meets one.
const maxListed = 256

// searchPreferred returns the best node that a shape would rather have than any that it does not name, or nil. It
// reports whether it knows all of the preferred nodes, and otherwise finds none.
func (f *Judge) searchPreferred(s *Shape) (best *state.Node, bestScore Score, areListed bool) {
	var listed []*state.Node
	for _, p := range s.prefer {
		if p.only == nil {
			return nil, bestScore, false
		}
		listed = f.state.Nodes.AppendListed(listed, p.only)
	}
	if len(listed) > maxListed {
		return nil, bestScore, false
	}
	order := f.state.Nodes.Order
	for _, n := range listed {
		score := f.score(s, n)
		isBetter := best == nil || cmp.Or(bestScore.compare(&score), order(n).Compare(order(best))) < 0
		if score[ByPreference] > 0 && isBetter && !CheckNode(s, n, state.Current).Refuses() {
			best, bestScore = n, score
		}
	}
	return best, bestScore, true
}

// searchIndex stops at a node that nothing could beat, which for a task without preferences is the first that takes it.
func (f *Judge) searchIndex(s *Shape, ideal Score) (best *state.Node, bestScore Score) {
	anyHasResources := false
	f.state.Nodes.InOrder().First(s.Request, func(n *state.Node) bool {
		score := f.score(s, n)
		ideal[byGPUs] = score[byGPUs] // The nodes without GPUs come first.
		if best != nil && score.compare(&bestScore) <= 0 {
			return bestScore.compare(&ideal) >= 0
		}
		reason := CheckNode(s, n, state.Current)
		anyHasResources = anyHasResources || reason.Kind != model.Filtered
		if reason.Refuses() {
			return false
		}
		best, bestScore = n, score
		return score == ideal
	})
	if !anyHasResources {
		s.noFit = f.noFitNow()
	}
	return best, bestScore
}

// noFit is when no node that a shape's filter takes was last found to have the resources. In a full cluster most
// searches are in vain, and those are the slowest. But such a shape can fit only a node that has been freed since.
type noFit struct{ freed, nodes uint64 }

func (f *Judge) noFitNow() noFit {
	return noFit{f.state.Nodes.RecentlyFreed.Count, f.state.Generation.Nodes}
}

// stillFitsNowhere may miss that it does.
func (f *Judge) stillFitsNowhere(s *Shape) bool {
	now, latest := f.noFitNow(), &f.state.Nodes.RecentlyFreed.Latest
	if s.noFit.nodes != now.nodes || now.freed-s.noFit.freed > uint64(len(latest)) {
		return false
	}
	for i := s.noFit.freed; i < now.freed; i++ {
		n := latest[i%uint64(len(latest))]
		if resource.Fits(&s.Request, &n.Free) && s.refusalByTraits(n) == "" {
			return false
		}
	}
	s.noFit = now
	return true
}
