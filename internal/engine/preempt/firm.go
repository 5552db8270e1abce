package preempt

import (
	"cmp"

	"github.com/allot-scheduler/allot/internal/engine/state"
	"github.com/allot-scheduler/allot/internal/resource"
)

// A reservation is firm against a preemptor that has no right over it. Otherwise each small task of a queue that is
// below its guarantee would preempt, without a victim, into what the queue's own large task has gathered.

// findFirm sets the reservations that do not yield to the candidate. Its entitled queue has been chosen.
func (c *candidate) findFirm() {
	// A unit that resumes a plan, or takes one over, asks for what reservations have yielded already.
	if c.isResuming || c.waivesDelay {
		return
	}
	side := cmp.Or(c.entitled, c.leaf)
	for _, r := range c.reservations.List {
		// The candidate's own reservation may be in another pool. The later reservations yield to it, or to an alike
		// unit's, whose place the candidate could take.
		if r.Entry.Unit == c.entry.Unit || r.Entry.Class() == c.class {
			break
		}
		isConcerned := c.IsWithin() || side.Contains(r.Entry.Job().Queue)
		if !isConcerned || r.Entry.Priority < c.priority {
			continue
		}
		if c.pending.Order.HasHigherRank(c.entry, r.Entry) {
			c.isRankedAbove = true
			if c.pending.Order.Outranks(c.entry, r.Entry) {
				continue
			}
		}
		c.firm = append(c.firm, r)
	}
	c.firmCount = len(c.firm)
	c.hasMetFirm = c.hasMetFirm || c.firmCount > 0
}

// reservedForParty returns what the firm reservations have gathered for the entitled queue, or else for the
// candidate's job.
func (c *candidate) reservedForParty() (sum resource.Vector) {
	for _, r := range c.firm {
		if c.entitled == nil && r.Entry.Job() != c.entry.Job() {
			continue
		}
		if _, known := c.gathered[r]; !known {
			c.gathered[r] = c.reservations.GatheredCharge(r)
		}
		sum = sum.Add(c.gathered[r])
	}
	return sum
}

// withholdFirm keeps from all searches what the candidate's firm reservations have gathered, until the reservations
// that it returns are suspended. Each is counted before the next is worked out, since they may share an account.
func (c *candidate) withholdFirm() []state.Reservation {
	withheld := make([]state.Reservation, len(c.firm))
	for i, r := range c.firm {
		c.work += len(r.Amounts)
		c.state.Reservations.SetAmounts(&withheld[i], r.Gathered())
	}
	return withheld
}
