package engine

import (
	"cmp"
	"slices"
	"time"

	. "github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/resource"
)

type marks struct {
	classes   map[*class]struct{} // those that have any
	overdrawn []*account
	due       time.Time // when some will yield
}

// markHistory is how the demand of one shape has fared.
type markHistory struct {
	markedSince time.Time // zero while it has no marks, or has just been answered
	yieldedAt   time.Time
}

func (e *Engine) isUnanswered(s *shape) bool {
	return !s.markedSince.IsZero() && e.now.Sub(s.markedSince) >= ScaleUpTimeout
}

// reasonsFor finds demand by trying the units with nodes waived, each charged to its accounts, so it is a maximal set
// that all limits together admit.
//
// Holders go first, since their quota is theirs already. Then come the units that are marked, so that marks do not flap,
// and then the others, unless no node has answered their shape for long. The marks of any units besides are given as
// their sums, and come after the holders.
func (e *Engine) reasonsFor(units []*unit, besides map[*account]resource.Vector) []Reason {
	reasons := make([]Reason, len(units))
	var holders []int
	var turns [4][]int
	turn := 0
	for i, u := range units {
		switch {
		case u.hold != nil:
			holders = append(holders, i)
			continue
		case i > 0 && u.isAnsweredLike(units[i-1]):
			reasons[i], u.demand.mayAsk = reasons[i-1], units[i-1].demand.mayAsk
		default:
			if reasons[i] = e.reasonAlone(u); reasons[i].NeedsNode() {
				turn = 2*index(e.isUnanswered(u.demand.need().shapes[0])) + index(!u.marked)
			}
		}
		if reasons[i].NeedsNode() {
			turns[turn] = append(turns[turn], i)
		}
	}
	slices.SortFunc(holders, func(a, b int) int {
		return cmp.Compare(slices.Index(e.holds.list, units[a].hold), slices.Index(e.holds.list, units[b].hold))
	})
	// Each holder is judged behind the older ones, and keeps its stakes unless it is charged in their place.
	stakeAll := func(staked bool) {
		for _, i := range holders {
			e.countStakes(&units[i].hold.berth, staked)
		}
	}
	stakeAll(false)
	for _, i := range holders {
		reasons[i] = e.reasonAlone(units[i])
		e.countStakes(&units[i].hold.berth, true)
	}
	stakeAll(false)
	defer stakeAll(true)
	defer func() { e.accountsVersion++ }()
	defer e.rollback(0)
	for _, i := range holders {
		if reasons[i].NeedsNode() {
			reasons[i] = cmp.Or(e.tryWithoutNodes(units[i]), reasons[i])
		}
		e.countStakes(&units[i].hold.berth, !reasons[i].NeedsNode())
	}
	for a, marked := range besides {
		shift(&a.used, &marked, 1)
		defer shift(&a.used, &marked, -1)
	}
	e.accountsVersion++
	slices.SortStableFunc(turns[1], func(a, b int) int {
		return units[a].demand.need().shapes[0].yieldedAt.Compare(units[b].demand.need().shapes[0].yieldedAt)
	})
	for _, candidates := range turns {
		e.chargeDemand(units, reasons, candidates)
	}
	return reasons
}

// isAnsweredLike reports whether a unit without a hold is sure to get the reasons that another does, at the same point.
func (u *unit) isAnsweredLike(other *unit) bool {
	return len(u.entries) == 1 && len(other.entries) == 1 && u.demand.batch.class == other.demand.batch.class &&
		u.marked == other.marked && u.alarm == nil && other.alarm == nil && other.hold == nil
}

// chargeDemand tries the candidates among some units, and replaces the reasons of those that are refused.
//
// One user's charge can raise another's share, so the units that a share stops are tried again, class by class, for as
// long as any gets through.
func (e *Engine) chargeDemand(units []*unit, reasons []Reason, candidates []int) {
	var deferred [][]int
	lineOf := map[*class]int{}
	for n, i := range candidates {
		c := units[i].entries[0].batch.class
		// An earlier charge may have opened the job of one of two alike units, and not the other's.
		if last := candidates[max(n-1, 0)]; n > 0 && reasons[last].QuotaCommitted && units[i].isAnsweredLike(units[last]) &&
			units[i].job().running() == units[last].job().running() {
			reasons[i] = reasons[last]
		} else if line, stopped := lineOf[c]; stopped {
			deferred[line] = append(deferred[line], i)
		} else if reason := e.tryWithoutNodes(units[i]); reason.Kind == UserShareFull {
			lineOf[c], deferred = len(deferred), append(deferred, []int{i})
		} else {
			reasons[i] = cmp.Or(reason, reasons[i])
		}
	}
	stops := make([]Reason, len(deferred))
	for progress := true; progress; {
		progress = false
		for n, line := range deferred {
			for ; len(line) > 0; line, progress = line[1:], true {
				if stops[n] = e.tryWithoutNodes(units[line[0]]); stops[n].Kind == UserShareFull {
					break
				}
				reasons[line[0]] = cmp.Or(stops[n], reasons[line[0]])
			}
			deferred[n] = line
		}
	}
	for n, line := range deferred {
		for _, i := range line {
			reasons[i] = stops[n]
		}
	}
}

// tryWithoutNodes charges all of a unit to its accounts, in the pools that it had last time if it can, or none of it.
func (e *Engine) tryWithoutNodes(u *unit) (refusal Reason) {
	first := slices.Index(u.entries, u.demand)
	for i := range u.entries {
		entry := u.entries[(first+i)%len(u.entries)]
		if !entry.mayAsk {
			continue
		}
		reason := e.tryEntryWithoutNodes(entry)
		if refusal = cmp.Or(refusal, reason); reason.Refuses() {
			continue
		}
		if wasMarked := u.marked; entry != u.demand {
			e.setMarked(u, false)
			u.demand = entry
			e.setMarked(u, wasMarked)
		}
		return Reason{}
	}
	return refusal
}

func (e *Engine) tryEntryWithoutNodes(u *entry) Reason {
	request := u.need().ask.used
	// With nodes waived, nothing else keeps the sums within bounds.
	if total := e.root.used.Add(request); total.Largest() > resource.MaxTotal {
		id, _ := measure{&nothingNamed, &total, nil}.dominant(request)
		return Reason{Kind: QueueFull, QuotaCommitted: true, Resource: id, Bound: resource.MaxTotal, Detail: e.root.path}
	}
	reason, _ := e.try(u, terms{waive: waiveNodes})
	reason.QuotaCommitted, reason.Reserved = reason.Refuses(), false
	return reason
}

// remark gives and withdraws the marks of all waiting units.
func (e *Engine) remark(units []*unit, reasons []Reason) {
	isMarked, contested, wasMarked := map[*shape]bool{}, false, false
	var last *shape
	for i, u := range units {
		e.setMarked(u, reasons[i].NeedsNode())
		u.noteSpokenFor(reasons[i])
		if contested = contested || reasons[i].QuotaCommitted; u.isInLine() {
			if s := u.demand.need().shapes[0]; s != last || u.marked != wasMarked {
				isMarked[s], last, wasMarked = isMarked[s] || u.marked, s, u.marked
			}
		}
	}
	e.marks.due = time.Time{}
	for s, marked := range isMarked {
		switch {
		case !marked && e.isUnanswered(s):
			s.markHistory = markHistory{yieldedAt: e.now}
		case !marked:
			s.markedSince = time.Time{}
		case s.markedSince.IsZero():
			s.markedSince = e.now
		}
		if marked && contested && !e.isUnanswered(s) {
			e.marks.due = sooner(e.marks.due, s.markedSince.Add(ScaleUpTimeout))
		}
	}
}

func (u *unit) noteSpokenFor(reason Reason) {
	if !reason.QuotaCommitted {
		u.spokenFor = nil
	} else if u.spokenFor == nil || *u.spokenFor != reason {
		u.spokenFor = new(reason)
	}
}

func (e *Engine) setMarked(u *unit, marked bool) {
	if u.marked != marked && u.isInLine() {
		e.countMarked(u, index(marked)-index(u.marked))
	}
	u.marked = marked
	for _, t := range u.tasks {
		t.NeedsNode = marked
	}
}

func (e *Engine) countMarked(u *unit, delta int) {
	c := u.demand.batch.class
	if delta > 0 {
		u.mark = &seat[*unit]{owner: u, rank: rank{int64(u.priority), -u.arrival.at, -u.arrival.seq}}
		u.mark.join(&c.marks)
		e.marks.classes[c] = struct{}{}
	} else if u.mark.leave(); len(c.marks) == 0 {
		delete(e.marks.classes, c)
	}
	for _, a := range c.id.payer.accounts {
		shift(&a.marked, &c.ask.used, delta)
		a.markedJobs += delta * index(c.id.opensJob)
	}
}
