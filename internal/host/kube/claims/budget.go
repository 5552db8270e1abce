package claims

import "time"

const (
	// turnBudget is how long the owner works on claims in one turn of its loop, before it postpones the rest.
	turnBudget = 50 * time.Millisecond
	// groupBudget is one group's part of a round.
	groupBudget = 20 * time.Millisecond
	// Each pod that takes its claims earns back startCredit, so that ordinary pods are never postponed behind the
	// starts before them. The engine bounds the starts of a step.
	startCredit = 4 * time.Millisecond
)

// budget shares the owner's time among the groups. A round lasts until a turn has time left over, so each group is
// served in each round, whatever the groups ahead of it cost.
type budget struct {
	turn     uint64
	spent    time.Duration            // in this turn
	checking time.Duration            // in this turn, on the readiness of pods, which has a turnBudget of its own
	byGroup  map[*group]time.Duration // in this round
	// scale multiplies the budgets. It doubles after a turn whose work was all thrown away, as when the try of a
	// large gang is cut short, since the next turn would fare no better.
	scale                 time.Duration
	postponed, progressed bool // in this turn
	// isUnlimited is set where no real cluster waits.
	isUnlimited bool
}

func (b *budget) nextTurn() {
	if b.allowsMore() {
		clear(b.byGroup)
	}
	if !b.postponed {
		b.scale = 1
	} else if !b.progressed && b.spent >= b.scale*groupBudget {
		b.scale *= 2
	}
	b.turn++
	b.spent, b.checking = 0, 0
	b.postponed, b.progressed = false, false
}

func (b *budget) allowsMore() bool { return b.spent < b.scale*turnBudget }

func (b *budget) allows(g *group) bool {
	return b.isUnlimited || b.allowsMore() && b.byGroup[g] < b.scale*groupBudget
}

func (b *budget) allowsCheck() bool { return b.isUnlimited || b.checking < turnBudget }

// charge adds the time since a moment to a group's account.
func (b *budget) charge(g *group, since time.Time) {
	elapsed := time.Since(since)
	b.spent += elapsed
	b.byGroup[g] += elapsed
}

func (b *budget) creditStart(g *group) {
	credit := min(startCredit, b.byGroup[g], b.spent)
	b.spent -= credit
	b.byGroup[g] -= credit
}
