package preempt

import (
	"cmp"
	"maps"
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/engine/pending"
	"github.com/allot-scheduler/allot/internal/engine/state"
)

// blockers has the answers since the last pass began. Like that pass's failures, they stand until the next.
type blockers struct {
	pass  uint64
	byKey map[candidateKey]model.Blocker
}

// Blocker returns the cause that keeps most of what a queued unit lacks from it, or zero if it finds none.
func (p *Preemption) Blocker(u *pending.Unit) model.Blocker {
	if p.blockers.pass != p.passes || p.blockers.byKey == nil {
		p.blockers = blockers{p.passes, map[candidateKey]model.Blocker{}}
	}
	key := candidateKey{class: u.Entries[0].Class(), priority: u.Priority}
	if j := u.Job(); j.Charged > 0 {
		key.job = j
	}
	blocker, known := p.blockers.byKey[key]
	if !known {
		blocker = p.Query().blocker(u)
		p.blockers.byKey[key] = blocker
	}
	return blocker
}

// inTheWay is a task that stays, with why, and with the part of the preemptor's request that it takes.
type inTheWay struct {
	blocker model.Blocker
	weight  float64
}

func (q Query) blocker(u *pending.Unit) model.Blocker {
	en, staying := q.entitlements, map[*state.Task]inTheWay{}
	otherwise := model.BlockedByIneligibility
	for r := range en.rulesOfferedIn(u.Job().Queue).all {
		for _, e := range entriesWithNodes(en.judge, u) {
			c := new(candidate)
			if r.moves || !c.consider(en, e, r) {
				continue
			}
			mergeInto(staying, examine(c))
			if len(c.firm) > 0 {
				otherwise = model.BlockedByReservation
			} else if otherwise == model.BlockedByIneligibility {
				otherwise = 0
			}
		}
	}
	return cmp.Or(heaviest(staying), model.Blocker{Kind: otherwise})
}

// mergeInto keeps, for each task, the blocker of the rule that has come nearest to it.
func mergeInto(staying, more map[*state.Task]inTheWay) {
	for t, found := range more {
		if found.blocker.Kind > staying[t].blocker.Kind {
			staying[t] = found
		}
	}
}

// heaviest adds up the tasks by their kind of blocker and its queue.
func heaviest(staying map[*state.Task]inTheWay) model.Blocker {
	var causes []inTheWay
	for _, t := range slices.SortedFunc(maps.Keys(staying), byID) {
		found := staying[t]
		i := slices.IndexFunc(causes, func(c inTheWay) bool {
			return c.blocker.Kind == found.blocker.Kind && c.blocker.Queue == found.blocker.Queue
		})
		if i < 0 {
			causes = append(causes, found)
			continue
		}
		cause := &causes[i]
		cause.weight += found.weight
		cause.blocker.Until = state.Sooner(cause.blocker.Until, found.blocker.Until)
		cause.blocker.Priority = min(cause.blocker.Priority, found.blocker.Priority)
	}
	if len(causes) == 0 {
		return model.Blocker{}
	}
	return slices.MaxFunc(causes, func(a, b inTheWay) int {
		return cmp.Or(cmp.Compare(a.weight, b.weight), cmp.Compare(a.blocker.Kind, b.blocker.Kind))
	}).blocker
}

func byID(a, b *state.Task) int { return cmp.Compare(a.ID, b.ID) }
