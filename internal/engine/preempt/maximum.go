package preempt

import (
	"cmp"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/fit"
	"github.com/allot-scheduler/allot/internal/engine/state"
	"github.com/allot-scheduler/allot/internal/resource"
)

// trimIfDue returns a proposal for a queue that has been above its maximum for its delay, or nil.
func (p *Planner) trimIfDue(q *state.Queue) *Proposal {
	p.work++
	since := p.overSince.Of(q.ID)
	if excessOf(q).Largest() == 0 {
		*since = time.Time{}
		return nil
	}
	*since = state.Sooner(*since, p.Now)
	if !p.hasLasted(*since, q.Settings.Preemption.MaximumDelay) {
		return nil
	}
	p.prepare()
	c := &candidate{entitlements: p.entitlements, leaf: q, fence: q, asks: excessOf(q), lacks: excessOf(q)}
	c.rule = maximumRule
	t := trim{newSelection(c), findVictims(c, p.only), map[*state.Queue][]*victim{}}
	for _, v := range t.victims.in(&q.Account) {
		t.byLeaf[v.job().Queue] = append(t.byLeaf[v.job().Queue], v)
	}
	return t.run()
}

// excessOf returns what a queue's running tasks use above its maximum.
func excessOf(q *state.Queue) resource.Vector {
	return fit.HeadroomIn(&q.Account, q.Remaining()).Excess()
}

// trim selects victims until a queue is within its maximum, or as near to that as the protected shares allow. Among
// victims of one tier it takes from the leaf that is furthest above its guarantee, which spreads the loss.
type trim struct {
	selection
	victims *victims
	byLeaf  map[*state.Queue][]*victim // the cheapest first
}

func (t *trim) run() *Proposal {
	q, start := t.leaf, t.state.Txn.Savepoint()
	for excessOf(q).Largest() > 0 {
		v := t.next(excessOf(q))
		if v == nil {
			break
		}
		before := len(t.selected)
		t.add(v)
		if !t.addSharers(t.victims) || t.Affinity.Broken() > 0 {
			t.deselectFrom(before)
			v.isRuledOut = true
		}
	}
	left := excessOf(q)
	t.reprieve(0, nil, func() bool {
		return left.Covers(excessOf(q)) && t.Affinity.Broken() == 0 && t.remainingSharer() == nil
	})
	if len(t.selected) == 0 {
		t.state.Txn.Rollback(start)
		return nil
	}
	return t.propose(start, nil, nil)
}

func (t *trim) next(excess resource.Vector) (best *victim) {
	for leaf := range t.byLeaf {
		if v := t.nextIn(leaf, excess); v == nil {
			delete(t.byLeaf, leaf)
		} else if best == nil || t.compare(v, best, excess) < 0 {
			best = v
		}
	}
	return best
}

// nextIn drops the victims that no longer help from the head of a leaf's list. It returns the first that helps, if
// possible within its disruption budgets.
func (t *trim) nextIn(leaf *state.Queue, excess resource.Vector) (best *victim) {
	for _, v := range t.byLeaf[leaf] {
		t.work++
		helps := !v.isRuledOut && !v.isStale() && v.frees(nil).Shares(excess) && !t.isProtected(v)
		switch {
		case helps && t.overrunOf(v) == overrun{}:
			return v
		case helps && best == nil:
			best = v
		case best == nil:
			t.byLeaf[leaf] = t.byLeaf[leaf][1:]
		}
	}
	return best
}

func (t *trim) compare(a, b *victim, excess resource.Vector) int {
	surplus := func(v *victim) float64 {
		leaf := v.job().Queue
		return state.Against(&excess).Share(leaf.Remaining().Sub(leaf.Guarantee.Vector()))
	}
	byTier := t.costNow(a).tier.compare(t.costNow(b).tier)
	return cmp.Or(byTier, cmp.Compare(surplus(b), surplus(a)), compareVictims(a, b))
}
