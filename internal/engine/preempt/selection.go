package preempt

import (
	"math"
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/engine/state"
	"github.com/allot-scheduler/allot/internal/resource"
)

// selection is the victims that a search has evicted in the open transaction.
type selection struct {
	*candidate
	selected []*victim
	// twice has the tasks that are selected both by themselves and with their jobs.
	twice      map[*state.Task]bool
	losses     map[*state.Totals]loss
	settled    settledLosses
	userShares map[*state.Account]resource.Vector // before any victim was selected
}

func newSelection(c *candidate) selection {
	s := selection{candidate: c, twice: map[*state.Task]bool{}, losses: map[*state.Totals]loss{}}
	if c.Rule == model.ForUserLimit {
		s.userShares = map[*state.Account]resource.Vector{}
		for _, path := range c.leaf.AccountPaths {
			s.userShares[path.UserAccount] = c.judge.UserShare(path.UserAccount, state.Projected)
		}
	}
	return s
}

func (s *selection) add(v *victim) {
	s.selected = append(s.selected, v)
	s.evict(v)
}

// addAll returns the victims' cost together.
func (s *selection) addAll(victims []*victim) cost {
	sum := noCost
	for _, v := range victims {
		c := s.costNow(v)
		sum.add(&c)
		s.add(v)
	}
	return sum
}

func (s *selection) deselectFrom(first int) {
	s.settled.keepOnly(first)
	for _, v := range s.selected[first:] {
		s.spare(v)
	}
	s.selected = s.selected[:first]
}

func (s *selection) evict(v *victim) {
	for party := range v.job().AllTotals {
		if l, known := s.losses[party]; known {
			s.losses[party] = s.lossWith(l, v)
		}
	}
	for t := range v.tasks {
		s.work++
		if t.IsSelected() {
			s.twice[t] = true
		} else {
			s.state.Txn.Evict(t)
		}
	}
}

func (s *selection) spare(v *victim) {
	for party := range v.job().AllTotals {
		delete(s.losses, party)
	}
	for t := range v.tasks {
		s.work++
		if s.twice[t] {
			delete(s.twice, t)
		} else {
			s.state.Txn.Undo(t)
		}
	}
}

// reprieve takes each victim from a given index on out of the selection, the costliest first, unless it is needed.
// Sparing a victim can make another needless, where it raises the emptiest domain of a spread, so it goes on until no
// victim is needless. A victim that is spared and passes the quick test isMissed, unless that is nil, is needed.
func (s *selection) reprieve(first int, isMissed func(*victim) bool, suffices func() bool) {
	s.settled.keepOnly(first)
	slices.SortFunc(s.selected[first:], func(a, b *victim) int {
		switch x, y := overdrawsBudget(a.first), overdrawsBudget(b.first); {
		case x == y:
			return compareVictims(b, a)
		case x:
			return -1
		}
		return 1
	})
	for before := math.MaxInt; len(s.selected) < before; {
		before = len(s.selected)
		for i := first; i < len(s.selected); {
			v := s.selected[i]
			s.spare(v)
			if isMissed == nil || !isMissed(v) {
				s.selected = slices.Delete(s.selected, i, i+1)
				// A whole job is judged more leniently than its own tasks that are selected besides.
				if suffices() && (!v.isWhole || !slices.ContainsFunc(s.selected, s.isProtected)) {
					continue
				}
				s.selected = slices.Insert(s.selected, i, v)
			}
			s.evict(v)
			i++
		}
	}
}

func overdrawsBudget(t *state.Task) bool {
	return slices.ContainsFunc(t.DisruptionBudgets, func(b *state.DisruptionBudget) bool {
		return !b.IsRetries && b.Overdraft(0) > 0
	})
}
