package engine

import (
	"math"
	"slices"

	. "github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/policy/entitlement"
	"github.com/allot-scheduler/allot/internal/resource"
)

// ideal is a leaf's part of the ideal allocation, which follows from what all leaves use and ask for.
type ideal struct {
	amounts resource.Limit
	floor   resource.Limit // never below what it wants of its guarantee
}

// idealOf works out all leaves' at once, and once for a step, before its first plan. Plans change nobody's wants.
func (p *planner) idealOf(leaf *queue, rule Rule) ideal {
	ideals := &p.ideals[index(rule == ForBalance)]
	if *ideals == nil {
		*ideals = p.allocate(rule == ForBalance)
	}
	return (*ideals)[leaf]
}

// whereGuaranteed leaves out of a leaf's ideal the resources that its guarantee does not name, if that names any of a
// task's. The ideal has all, so a guarantee of GPUs alone would else be void for every task that asks for CPU too.
func (q *queue) whereGuaranteed(ideal resource.Limit, among resource.Vector) resource.Limit {
	named := ideal.Only(func(id resource.ID, _ int64) bool { return q.guarantee.Vector().Get(id) > 0 })
	if named.NamesAny(among) {
		return named
	}
	return ideal
}

func (p *planner) allocate(balance bool) map[*queue]ideal {
	demands, pending := map[*queue]*entitlement.Demand{}, map[*queue]resource.Vector{}
	var describe func(q *queue) *entitlement.Demand
	describe = func(q *queue) *entitlement.Demand {
		d := &entitlement.Demand{Bounds: q.bounds, Protected: q.settings.Preemption.Protected}
		for _, child := range q.children {
			if child.jobsBelow > 0 {
				d.Children = append(d.Children, describe(child))
			}
		}
		if !q.settings.Parent {
			demands[q], pending[q] = d, p.pendingIn(q)
		}
		return d
	}
	root := describe(p.root)
	// Other schedulers' tasks take room that no queue can be given.
	total := p.capacity.Sub(p.onNodes.Sub(p.root.placed()))
	ideals := make(map[*queue]ideal, len(demands))
	for id := range p.capacity.With(resource.Pods, 0).All() {
		for leaf, d := range demands {
			d.Used, d.Pending = leaf.used.Get(id), pending[leaf].Get(id)
		}
		root.Allocate(p.names.Name(id), total.Get(id), balance)
		for leaf, d := range demands {
			if guarantee, _ := leaf.guarantee.Get(id); leaf.shareOn.has(id) {
				ideals[leaf] = ideal{ideals[leaf].amounts.With(id, d.Ideal), ideals[leaf].floor.With(id, max(d.Ideal, min(d.Used+d.Pending, guarantee)))}
			}
		}
		p.claims.work += 10 * len(demands)
	}
	return ideals
}

// pendingIn returns what a leaf's units in line ask for, less what the limits on jobs, tasks and users would stop.
func (p *planner) pendingIn(leaf *queue) (pending resource.Vector) {
	byPayer := map[*payer]resource.Vector{}
	p.claims.work += len(leaf.jobs)
	for j := range leaf.jobs {
		for c, b := range j.batches {
			if reason, _ := p.checkLimits(j.payer, &c.ask, !j.running(), terms{when: later, waive: waiveGates | waiveQueueUse | waiveUserUse}); !reason.Refuses() && !b.head().spans {
				asked := c.ask.used.Times(len(b.units))
				for id := range asked.All() {
					if c.id.choice > 0 && p.names.Pool(id) == "" {
						asked = asked.With(id, 0) // it counts in each pool that it may use, and once in all
					}
				}
				byPayer[j.payer] = byPayer[j.payer].Add(asked)
			}
		}
	}
	for payer, asked := range byPayer {
		for _, a := range payer.accounts {
			for id, most := range a.maximum.All() {
				if a.holder != (holder{}) {
					asked = asked.With(id, min(asked.Get(id), max(most-a.used.Get(id), 0)))
				}
			}
		}
		pending = pending.Add(asked)
	}
	for id, amount := range pending.All() {
		pending = pending.With(id, min(amount, resource.MaxTotal-1))
	}
	return pending
}

// pace is what a leaf may still lose in this round, as fractions of the cluster: to other leaves under each of the two
// rules, and to its own jobs. A plan needs some to be left, and may take more than there is.
type pace [3]float64

func (p *pace) under(rule Rule) *float64 {
	return &p[index(rule == ForBalance)+2*index(rule.IsWithin())]
}

// beginRound gives each leaf its pace, unless a round is under way. Without rounds it does so for every step.
func (p *planner) beginRound() {
	settings := &p.policy.Preemption
	if p.hasRound || p.now.Before(p.claims.roundEnds) {
		return
	}
	p.hasRound, p.claims.roundEnds = true, p.now.Add(settings.Round)
	leaves := p.leavesWithJobs()
	for _, q := range p.queues {
		q.pace = pace{}
	}
	for _, rule := range []Rule{ForCapacity, ForBalance} {
		if slices.Contains(p.rulesIn(leaves[0]), rule) {
			p.paceReclaims(leaves, rule)
		}
	}
	for _, leaf := range leaves {
		most := dominantShare(leaf.guarantee.Vector(), p.ofCluster(leaf.shareOn))
		if most == 0 {
			most = 1
		}
		*leaf.pace.under(ForPriority) = p.inRounds(min(most*settings.WithinMaxPerRound, settings.MaxPerRound))
	}
}

func (p *planner) paceReclaims(leaves []*queue, rule Rule) {
	settings, excess, sum := &p.policy.Preemption, make([]float64, len(leaves)), 0.0
	for i, leaf := range leaves {
		staying, floor := leaf.staying(), p.idealOf(leaf, rule).floor
		for id, amount := range floor.All() {
			guarantee, _ := leaf.guarantee.Get(id)
			if used := staying.Get(id); used > amount && used > scale(guarantee, 1+settings.DeadZone) {
				excess[i] = max(excess[i], float64(used-amount)/float64(p.capacity.Get(id)))
			}
		}
		sum += excess[i]
	}
	for i, leaf := range leaves {
		if excess[i] > 0 {
			*leaf.pace.under(rule) = p.inRounds(excess[i] * min(1, settings.MaxPerRound/sum) * settings.Pace)
		}
	}
}

func (p *planner) inRounds(fraction float64) float64 {
	if p.policy.Preemption.Round == 0 && fraction > 0 {
		return math.Inf(1)
	}
	return fraction
}

// spendPace counts a victim against its leaf's round, or with a delta of -1 takes it off.
func (p *planner) spendPace(t *task, rule Rule, delta float64) {
	const rounding = 1e-12
	if leaf := t.job.queue; rule.IsLimitedPerRound() && !p.policy.Preemption.DryRun && !t.footing.borrowed {
		*leaf.pace.under(rule) -= delta * (dominantShare(t.charge.With(resource.Pods, 0), p.ofCluster(leaf.shareOn)) + rounding)
	}
}

// leavesWithJobs returns them in the tree's order.
func (e *Engine) leavesWithJobs() (leaves []*queue) {
	var visit func(q *queue)
	visit = func(q *queue) {
		if len(q.jobs) > 0 {
			leaves = append(leaves, q)
		}
		for _, child := range q.children {
			if child.jobsBelow > 0 {
				visit(child)
			}
		}
	}
	visit(e.root)
	e.claims.work += len(leaves)
	return leaves
}
