package preempt

import (
	"cmp"
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/fit"
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/engine/pending"
	"github.com/allot-scheduler/allot/internal/engine/state"
	"github.com/allot-scheduler/allot/internal/resource"
)

// Victims that are picked one by one may end two jobs where one is enough, or use up a protected share before a gang
// fits. So sets of victims are weighed too, by branch and bound, with the victims that help most first.

const (
	// maxWeighedInFull is how many victims there may be for every set of them to be weighed.
	maxWeighedInFull = 10
	// These bound a search among more victims.
	maxSetsWeighed  = 1 << maxWeighedInFull
	workPerWeighing = 50_000
)

// weighing is a search for a better choice than the one that was made member by member.
type weighing struct {
	*search
	entry *pending.Entry
	best  choice
	// The sets are made of the branches. The other victims count as gone, and are picked one by one in the end.
	branches []*victim
	loose    map[*state.Node]resource.Vector
	roles    []fit.Role
	isUsable map[*state.Node]bool

	isInFull      bool
	sets, maxWork int
}

// slots is how many members of each role would fit, were they alone.
type slots []int

// weighTogether returns the best choice that it finds, which may be the first. No victims are selected.
func (s *search) weighTogether(e *pending.Entry, first choice) choice {
	isPlain := first.assignments != nil && len(first.victims) < 2 && first.cost.ended == 0
	if isPlain || len(e.Tasks) == 1 && first.cost.ended < 2 {
		return first
	}
	w := weighing{search: s, entry: e, best: first, roles: e.Roles(), isUsable: map[*state.Node]bool{}}
	all, atBest := w.survey()
	if !w.areEnough(atBest) {
		return first
	}
	w.chooseBranches(all)
	s.mayHaveMissed = s.mayHaveMissed || !w.isInFull
	start := make(slots, len(w.roles))
	for n := range w.isUsable {
		w.count(start, n, n.FreeProjected.Add(w.loose[n]), 1)
	}
	w.sortBranches(start)
	w.maxWork = s.work + workPerWeighing
	w.extend(0, noCost, start)
	clear(s.options)
	return w.best
}

// survey returns the victims that could help, and the slots that there would be without all of them.
func (w *weighing) survey() (all []*victim, atBest slots) {
	atBest = make(slots, len(w.roles))
	isListed := map[*victim]bool{}
	list := func(victims []*victim) {
		for _, v := range victims {
			if !isListed[v] && w.isAvailable(v) {
				isListed[v], all = true, append(all, v)
			}
		}
	}
	for _, n := range w.judge.NodesIn(w.domain) {
		if n != nil && slices.ContainsFunc(w.roles, func(r fit.Role) bool { return r.Shape.Suits(n) }) {
			w.isUsable[n] = true
			list(w.victims.on(n))
			w.count(atBest, n, w.freeAtBest(n), 1)
		}
	}
	for _, a := range w.class.Path.Accounts {
		isEntitled := w.entitled != nil && a == &w.entitled.Account && !w.isWithinEntitlement()
		if isEntitled || !fit.HeadroomIn(a, a.Load(state.Projected)).Admits(w.asks) {
			list(w.victims.in(a))
		}
	}
	return all, atBest
}

// chooseBranches takes all of a few victims. Of many it takes those that end jobs or, where the first choice ends none,
// that choice's own: a large victim of a later member may have made others needless.
func (w *weighing) chooseBranches(all []*victim) {
	w.isInFull = len(all) <= maxWeighedInFull
	switch {
	case w.isInFull:
		w.branches = all
	case w.best.assignments != nil && w.best.cost.ended == 0:
		makesRoomForSeveral := func(v *victim) bool {
			fitsSeveral := func(r fit.Role) bool { return r.Shape.CopiesIn(v.first.Spec.Request) > 1 }
			return slices.ContainsFunc(w.roles, fitsSeveral)
		}
		if slices.ContainsFunc(w.best.victims, makesRoomForSeveral) {
			w.branches = slices.Clone(w.best.victims)
		}
	default:
		w.loose = map[*state.Node]resource.Vector{}
		for _, v := range all {
			if n := v.first.Node; v.cost.ended > 0 {
				w.branches = append(w.branches, v)
			} else {
				w.loose[n] = w.loose[n].Add(v.frees(n))
			}
		}
	}
}

// sortBranches puts first the victims that alone make up most of what is missing, and of those the cheapest.
func (w *weighing) sortBranches(start slots) {
	var short shortfall
	if obstacle := w.obstacle(goal{entry: w.entry}); obstacle.Refuses() {
		_, short = w.helpers(goal{entry: w.entry}, obstacle)
	}
	gains := make(map[*victim]float64, len(w.branches))
	for _, v := range w.branches {
		for i, count := range w.with(v, start) {
			gains[v] += min(float64(count)/float64(w.roles[i].Members), 1)
		}
		if short.account != nil && v.job().AccountPath.Has(short.account) {
			gains[v] += min(float64(v.frees(nil).Get(short.id))/float64(short.amount), 1)
		}
	}
	slices.SortFunc(w.branches, func(a, b *victim) int {
		return cmp.Or(cmp.Compare(gains[b], gains[a]), compareVictims(a, b))
	})
}

func (w *weighing) count(sum slots, n *state.Node, free resource.Vector, delta int) {
	for i, r := range w.roles {
		if r.Shape.Suits(n) {
			sum[i] += delta * min(r.Shape.CopiesIn(free), r.Members)
		}
	}
	w.work += 1 + len(w.roles)/nodesPerWork
}

// with returns the slots that there would be if one more victim were selected.
func (w *weighing) with(v *victim, before slots) slots {
	after, isCounted := slices.Clone(before), map[*state.Node]bool{}
	for t := range v.tasks {
		if n := t.Node; w.isUsable[n] && !isCounted[n] {
			isCounted[n] = true
			free := n.Capacity.Sub(n.Load(state.Projected).Sub(v.frees(n)))
			w.count(after, n, n.FreeProjected.Add(w.loose[n]), -1)
			w.count(after, n, free.Add(w.loose[n]), 1)
		}
	}
	return after
}

func (w *weighing) areEnough(sum slots) bool {
	for i, r := range w.roles {
		if sum[i] < r.Members {
			return false
		}
	}
	return true
}

// extend weighs each set that adds branches from an index on to the selected victims, which have a cost and slots.
func (w *weighing) extend(from int, sum cost, have slots) {
	for i := from; i < len(w.branches) && (w.isInFull || w.sets < maxSetsWeighed && w.work < w.maxWork); i++ {
		v, total := w.branches[i], sum
		total.add(new(w.costNow(v)))
		total.dislike = w.best.cost.dislike
		if w.best.assignments != nil && total.compare(&w.best.cost) >= 0 || !w.isAvailable(v) {
			continue
		}
		w.sets++
		after := w.with(v, have)
		w.add(v)
		if !w.areEnough(after) || !w.trySelected() {
			w.extend(i+1, total, after)
		}
		w.deselectFrom(len(w.selected) - 1)
	}
}

// trySelected completes the selected victims to a choice, and reports whether they were enough by themselves.
func (w *weighing) trySelected() bool {
	if w.Affinity.Broken() > 0 || w.loose == nil && w.obstacle(goal{entry: w.entry}).Kind == model.QueueFull {
		return false
	}
	selected := slices.Clone(w.selected)
	clear(w.options)
	w.backtracks = 0
	found := w.complete(w.entry)
	w.best.improve(found)
	w.addAll(selected)
	isFurther := func(v *victim) bool { return !slices.Contains(selected, v) && (w.loose == nil || v.cost.ended > 0) }
	return found.assignments != nil && !slices.ContainsFunc(found.victims, isFurther)
}
