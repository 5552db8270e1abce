package preempt

import (
	"github.com/allot-scheduler/allot/internal/engine/fit"
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/engine/pending"
	"github.com/allot-scheduler/allot/internal/engine/state"
	"github.com/allot-scheduler/allot/internal/policy/entitlement"
	"github.com/allot-scheduler/allot/internal/resource"
)

// ideal is a leaf's part of the ideal allocation, which follows from what all leaves use and ask for.
type ideal struct {
	amounts   resource.Limit
	protected resource.Limit // never below what the leaf wants of its guarantee
}

// idealOf works out all leaves' ideals at once. Plans change nobody's wants, so they hold for the whole step.
func (en *entitlements) idealOf(leaf *state.Queue, rule model.Rule) ideal {
	if en.ideals[rule] == nil {
		en.ideals[rule] = en.allocate(rule == model.ForBalance)
	}
	return en.ideals[rule][leaf]
}

// whereGuaranteed leaves out of a leaf's ideal the resources that its guarantee does not name, if that names any of a
// task's. The ideal has all, so a guarantee of GPUs alone would else be void for every task that asks for CPU too.
func whereGuaranteed(leaf *state.Queue, ideal resource.Limit, among resource.Vector) resource.Limit {
	named := ideal.Only(func(id resource.ID, _ int64) bool { return leaf.Guarantee.Vector().Get(id) > 0 })
	if named.NamesAny(among) {
		return named
	}
	return ideal
}

func (en *entitlements) allocate(balance bool) map[*state.Queue]ideal {
	demands, wanted := map[*state.Queue]*entitlement.Demand{}, map[*state.Queue]resource.Vector{}
	var describe func(q *state.Queue) *entitlement.Demand
	describe = func(q *state.Queue) *entitlement.Demand {
		d := &entitlement.Demand{Bounds: q.Bounds, Protected: q.Settings.Preemption.Protected}
		for _, child := range q.Children {
			if child.JobsBelow > 0 {
				d.Children = append(d.Children, describe(child))
			}
		}
		if q.IsLeaf() {
			demands[q], wanted[q] = d, en.wantedIn(q)
		}
		return d
	}
	root := describe(en.state.Queues.Root)
	// Other schedulers' tasks take resources that no queue can be given.
	total := en.Capacity.Sub(en.Used.Sub(en.state.Queues.Root.Placed()))
	ideals := make(map[*state.Queue]ideal, len(demands))
	for id := range en.Capacity.With(resource.Pods, 0).All() {
		for leaf, d := range demands {
			d.Used, d.Pending = leaf.Used.Get(id), wanted[leaf].Get(id)
		}
		root.Allocate(en.Names.Name(id), total.Get(id), balance)
		for leaf, d := range demands {
			if guarantee, _ := leaf.Guarantee.Get(id); leaf.ShareOn.Has(id) {
				protected := max(d.Ideal, min(d.Used+d.Pending, guarantee))
				ideals[leaf] = ideal{ideals[leaf].amounts.With(id, d.Ideal), ideals[leaf].protected.With(id, protected)}
			}
		}
		en.work += 10 * len(demands)
	}
	return ideals
}

// wantedIn returns what a leaf's queued units ask for, less what the limits on jobs, tasks and users would stop.
func (en *entitlements) wantedIn(leaf *state.Queue) (wanted resource.Vector) {
	byPath := map[*state.AccountPath]resource.Vector{}
	en.work += len(leaf.Jobs)
	for j := range leaf.Jobs {
		for _, b := range en.pending.Order.BatchesOf(j) {
			byPath[j.AccountPath] = byPath[j.AccountPath].Add(en.wantedBy(b))
		}
	}
	for path, asked := range byPath {
		for _, a := range path.Accounts {
			if !a.IsOfQueue() {
				asked = fit.HeadroomIn(a, a.Used).Clamp(asked)
			}
		}
		wanted = wanted.Add(asked)
	}
	for id, amount := range wanted.All() {
		wanted = wanted.With(id, min(amount, resource.MaxTotal-1))
	}
	return wanted
}

func (en *entitlements) wantedBy(b *pending.Batch) resource.Vector {
	terms := fit.Terms{When: state.Projected, Waive: fit.WaiveDynamicLimits | fit.WaiveUse}
	if b.Head().Spans || en.judge.CheckJobLimits(b.Job, &b.Class.Ask, terms).Refuses() {
		return resource.Vector{}
	}
	asked := b.Class.Ask.Used.Times(len(b.Entries))
	for id := range asked.All() {
		// A unit counts in each pool that it may use, and once in the plain resources.
		if b.Class.Choice > 0 && en.Names.Pool(id) == "" {
			asked = asked.With(id, 0)
		}
	}
	return asked
}
