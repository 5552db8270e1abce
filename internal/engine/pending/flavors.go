package pending

import (
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/fit"
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/engine/state"
	"github.com/allot-scheduler/allot/internal/policy"
)

// A task's charge depends on its node's pool and on which of its options it starts by. Those two are its flavor, and a
// unit is queued once for each choice of flavors that it has, the preferred first.
//
// Those choices keep a gang's alike members in one flavor, since the ways to split them are too many to queue. Two
// splits are tried besides: a split that fits what is free, and a split to reserve and preempt by if no one flavor
// could ever do.

// maxChoices bounds the choices of a gang of unlike members, for each option of its members.
const maxChoices = policy.MaxPools + 1

var noChoice = [][]state.Flavor{nil}

func hasFallbacks(t *state.Task) bool { return len(t.Fallbacks) > 0 }

func (p *Pending) flavorChoices(u *Unit) [][]state.Flavor {
	if len(p.state.Policy.Pools) == 0 && !slices.ContainsFunc(u.Tasks, hasFallbacks) {
		return noChoice
	}
	choices, options := [][]state.Flavor{make([]state.Flavor, len(u.Tasks))}, 1
	var kinds []int // the first member of each kind
	for i, t := range u.Tasks {
		isAlike := func(k int) bool { return areAlike(u.Tasks[k].Spec, t.Spec) && u.Tasks[k].Options() == t.Options() }
		if kind := slices.IndexFunc(kinds, isAlike); kind >= 0 {
			for _, choice := range choices {
				choice[i] = choice[kinds[kind]]
			}
			continue
		}
		kinds, options = append(kinds, i), max(options, t.Options())
		var longer [][]state.Flavor
		for _, flavor := range p.flavorsOf(t) {
			for _, choice := range choices {
				choice[i] = flavor
				longer = append(longer, slices.Clone(choice))
			}
		}
		choices = longer[:min(len(longer), options*maxChoices)]
	}
	return choices
}

// flavorsOf puts all pools of a preferred option before the next option.
func (p *Pending) flavorsOf(t *state.Task) (flavors []state.Flavor) {
	pools := []policy.PoolAssignment{{}}
	if len(p.state.Policy.Pools) > 0 {
		pools = p.state.Policy.AssignmentsFor(t.Job.Queue.Settings, t.Spec.Confinement, t.Spec.Driver)
	}
	for option := range t.Options() {
		for _, pool := range pools {
			flavors = append(flavors, state.Flavor{Pool: state.AssignmentOf(pool), Option: option})
		}
	}
	return flavors
}

func areAlike(a, b *model.Spec) bool {
	if a == b {
		return true
	}
	sameFilter := a.Filter == nil && b.Filter == nil ||
		a.Filter != nil && b.Filter != nil && a.Filter.Key() == b.Filter.Key()
	return sameFilter && a.Request.Equal(b.Request) && a.Driver == b.Driver
}

// BestEntry returns the entry by which a class's first unit is to start. That is the class's own, unless its node has
// drawbacks which the unit can avoid by starting in another pool.
func (c *Class) BestEntry() *Entry {
	best := c.Head()
	if len(best.Entries) == 1 {
		return best
	}
	least := c.judge.DrawbacksOf(best.Shapes[0])
	for _, other := range best.Entries {
		if !least.Any() {
			break
		}
		if other.Borrows || other.Spans || other.Shapes[0].Option > best.Shapes[0].Option {
			continue
		}
		if its := c.judge.DrawbacksOf(other.Shapes[0]); its.Less(least) && !other.Class().Probe().Refuses() {
			best, least = other, its
		}
	}
	return best
}

// SplittableGangs returns, in order, the classes of the first entries of the gangs that have a choice of flavors.
func (p *Pending) SplittableGangs() (gangs []*Class) {
	if len(p.state.Policy.Pools)+p.withFallbacks == 0 {
		return nil
	}
	for _, c := range p.Classes.Values {
		if c.Choice == 0 && len(c.Shapes) > 1 && len(c.Head().Entries) > 1 {
			gangs = append(gangs, c)
		}
	}
	slices.SortFunc(gangs, CompareClasses)
	return gangs
}

// ownShapes returns the shapes that a member has in the flavors that it may use other than as a borrower.
func (u *Unit) ownShapes(member int) (shapes []*fit.Shape) {
	for _, e := range u.Entries {
		if s := e.Shapes[member]; !s.Pool.Borrowed && !slices.Contains(shapes, s) {
			shapes = append(shapes, s)
		}
	}
	return shapes
}

func flavorsIn(shapes []*fit.Shape) (flavors []state.Flavor) {
	for _, s := range shapes {
		flavors = append(flavors, s.Flavor)
	}
	return flavors
}

// NewSplit returns the flavors by which a gang would start now. It returns nil if the gang has an entry for those.
func (p *Pending) NewSplit(u *Unit) []state.Flavor {
	split := flavorsIn(p.judge.ChooseShapes(u.Tasks, u.Entries[0].Need, u.ownShapes))
	if u.EntryFor(split) != nil {
		return nil
	}
	return split
}

// Offered returns the entry that the last call of Offer has given a unit, or nil.
func (u *Unit) Offered() *Entry { return u.offer }

// Offer queues a gang for a split too, in place of the split that it was offered before.
func (p *Pending) Offer(u *Unit, split []state.Flavor) {
	if u.offer != nil {
		p.removeEntry(u.offer)
		u.Entries = state.Without(u.Entries, u.offer)
	}
	u.offer = p.addEntry(u, split)
	u.offer.Spans = true
	p.state.NoteUse(u.Job().AccountPath)
	p.Order.Update(u.Job())
}

// splitOfCapacity returns the flavors that a gang would fill in turn, were the nodes empty. It returns nil if one of
// the gang's entries would fit them, or if no split would.
func (p *Pending) splitOfCapacity(u *Unit) []state.Flavor {
	if len(u.Tasks) == 1 || len(u.Entries) == 1 {
		return nil
	}
	taken := map[*fit.Shape]int{}
	take := func(s *fit.Shape) bool {
		taken[s]++
		isExceeded := func(a *state.Account) bool { return taken[s] > fit.MaxCopies(a, *s.Charge) }
		return taken[s] <= p.judge.Places(s) && !slices.ContainsFunc(u.Job().AccountPath.Accounts, isExceeded)
	}
	for _, e := range u.Entries {
		clear(taken)
		if !e.Spans && !e.Borrows && !slices.ContainsFunc(e.Shapes, func(s *fit.Shape) bool { return !take(s) }) {
			return nil
		}
	}
	clear(taken)
	shapes := make([]*fit.Shape, len(u.Tasks))
	for i := range shapes {
		own := u.ownShapes(i)
		first := slices.IndexFunc(own, take)
		if first < 0 {
			return nil
		}
		shapes[i] = own[first]
	}
	return flavorsIn(shapes)
}

// OutdatedSplits returns the gangs that must be queued anew, because the nodes have changed since its last call.
func (p *Pending) OutdatedSplits() (outdated []*Unit) {
	if p.splitsGeneration == p.state.Generation.Nodes {
		return nil
	}
	p.splitsGeneration = p.state.Generation.Nodes
	for _, c := range p.SplittableGangs() {
		for e := range c.Entries {
			var has []state.Flavor
			isSplit := func(other *Entry) bool { return other.Spans && other != e.offer }
			if i := slices.IndexFunc(e.Entries, isSplit); i >= 0 {
				has = e.Entries[i].Flavors
			}
			if !slices.Equal(has, p.splitOfCapacity(e.Unit)) {
				outdated = append(outdated, e.Unit)
			}
		}
	}
	slices.SortFunc(outdated, CompareUrgency)
	return outdated
}
