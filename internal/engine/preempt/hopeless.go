package preempt

import (
	"github.com/allot-scheduler/allot/internal/engine/fit"
	"github.com/allot-scheduler/allot/internal/engine/heap"
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/engine/pending"
)

// In a full cluster most searches are in vain, and those are the slowest, since they price every task and try every
// node. A quick look recognizes most of them beforehand.

// manyNodes is the smallest cluster in which the quick look saves time.
const manyNodes = 32

// isHopeless reports whether the nodes would lack room for the first alike members of an entry, even without every task
// that could be a first victim. No victims are selected.
func (s *search) isHopeless(e *pending.Entry) bool {
	shape, nodes := e.Shapes[0], s.state.Nodes.Slots
	// A search that has served an earlier unit knows the nodes already.
	isFresh := len(s.options)+len(s.victims.byNode) == 0
	if len(nodes) < manyNodes || !isFresh || e.HasRules || e.HasClaims() || s.mayMove != nil {
		return false
	}
	members, work := fit.AlikeAtHead(e.Shapes), s.work
	for n := range s.judge.WithRoom(shape, nil, shape.FitsIn) {
		if shape.Suits(n) {
			members -= shape.CopiesIn(n.FreeProjected)
		}
		if members <= 0 {
			return false
		}
	}
	look := s.newQuickLook()
	isHopeless := s.hasNothingLower()
	if isHopeless {
		look.plainWork = s.state.Tasks.Placed
	} else {
		isHopeless = !look.freesSlots(shape, members)
	}
	s.work = work
	if isHopeless {
		s.work += len(nodes)/nodesPerWork + len(nodes)/2 + look.plainWork
	}
	return isHopeless
}

// maxFailures is how many nodes a member tries in vain before it makes sure that some node would do.
const maxFailures = 4

// hasOption is false only if no option that is left can meet a goal. It selects no victim.
func (s *search) hasOption(g goal, options *heap.Heap[option]) bool {
	if len(*options) < manyNodes || g.shape.HasClaims() || s.presumesPlaces {
		return true
	}
	look, selected := s.newQuickLook(), len(s.selected)
	backtracks, hasGivenUp := s.backtracks, s.hasGivenUp
	for _, item := range *options {
		g.node = item.Value.node
		if free, _ := look.freeAtBest(g.node); !g.shape.FitsIn(&free) {
			continue
		}
		// Where the bound ends a search, the order of the nodes decides.
		if _, found := s.selectCheapest(g); found || s.backtracks >= model.MaxBacktracks {
			s.deselectFrom(selected)
			s.backtracks, s.hasGivenUp = backtracks, hasGivenUp
			return true
		}
	}
	s.work += look.plainWork
	return false
}

// hasNothingLower reports whether a search by priority finds no lower task at all, as it does for most of a backlog.
func (s *search) hasNothingLower() bool {
	return s.Rule == model.ForPriority &&
		remainingBelow(s.leaf.PlacedByPriority(), s.leaf, s.leaf.PriorityOf(s.priority)).Largest() == 0
}
