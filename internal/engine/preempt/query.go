package preempt

import (
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/fit"
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/engine/pending"
	"github.com/allot-scheduler/allot/internal/engine/state"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

// Query answers readers, and changes nothing.
type Query struct{ entitlements *entitlements }

// Query returns a query that holds until the next event.
func (p *Preemption) Query() Query {
	e := p.env
	e.schedule = new(*p.schedule)
	en := newEntitlements(e)
	en.isQuery = true
	return Query{en}
}

// IdealShare returns a leaf's part of the ideal allocation.
func (q Query) IdealShare(leaf *state.Queue) resource.Vector {
	return q.entitlements.idealsOf(model.ForCapacity).Of(leaf).Vector()
}

// FairShare returns the fair share of a queue with a runnable job.
func (q Query) FairShare(queue *state.Queue) resource.Vector {
	if en := q.entitlements; !en.reclaims(policy.ReclaimFairShare) {
		return en.FairShare(queue).Vector()
	}
	return q.entitlements.fairShareOf(queue).Vector()
}

// Ineligibility returns why a queued unit may not preempt, under the rule by which it comes furthest. It is zero if the
// unit may preempt.
func (q Query) Ineligibility(u *pending.Unit) model.Ineligibility {
	en, leaf := q.entitlements, u.Job().Queue
	furthest, c := model.Ineligibility{Kind: model.NoRule, Queue: leaf.Path}, new(candidate)
	entries := entriesWithNodes(en.judge, u)
	for r := range en.rulesOfferedIn(leaf).all {
		for _, e := range entries {
			if r.Rule == model.ForDaemon && !e.Shapes[0].Daemon {
				continue
			}
			if c.consider(en, e, r) {
				return model.Ineligibility{}
			}
			its := c.ineligibility
			if its.Kind > furthest.Kind || its.Kind == model.Delayed && its.Until.Before(furthest.Until) {
				furthest = its
			}
		}
	}
	return furthest
}

// entriesWithNodes returns the entries of a unit that some nodes would take if they were empty or, with none, all.
// A search for any other entry could only fail, and would hide what stops these.
func entriesWithNodes(judge *fit.Judge, u *pending.Unit) []*pending.Entry {
	entries := slices.DeleteFunc(slices.Clone(u.Entries), func(e *pending.Entry) bool {
		return slices.ContainsFunc(e.Shapes, func(s *fit.Shape) bool { return judge.Places(s) == 0 })
	})
	if len(entries) == 0 {
		return u.Entries
	}
	return entries
}
