package engine

import (
	"cmp"
	"slices"
	"time"

	. "github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/policy"
)

// Claims are pressed in passes over the waiting work. A pass follows an event, or the end of a delay. After it the
// engine rests for a time that grows with the work done, so that searches in vain take a bounded part of its time.
const (
	shortestRest  = 100 * time.Millisecond
	restPerWork   = 2 * time.Microsecond // work is counted in tasks, queues and nodes looked at
	workPerStep   = 50_000
	workPerDryRun = 200_000 // which cannot outlast its step
	// nodesPerWork can have their room looked at for the price of one.
	nodesPerWork = 32
)

type claims struct {
	stale     bool      // something has happened since the last pass began
	due       time.Time // when a delay ends
	notBefore time.Time
	pass      *pass // the one that is under way
	passes    uint64
	work      int
	roundEnds time.Time
}

type pass struct {
	leaves []*claimants
	failed map[claimID]PreemptionFailure
}

// claimants is the batches of one leaf that have a claim, in their order.
type claimants struct {
	leaf    *queue
	batches line[*batch]
}

// hunger is since when a job has had tasks waiting while below an entitlement, for the rules that have one.
type hunger [ForBalance - ForFairShare + 1]struct {
	since time.Time
	pass  uint64 // the last that found it so
}

// nextClaims returns when the next pass is due, or zero if none is.
func (e *Engine) nextClaims() time.Time {
	c := &e.claims
	switch {
	case !e.mayEvict() || !c.stale && c.due.IsZero():
		return time.Time{}
	case c.stale || c.due.Before(c.notBefore):
		return c.notBefore
	}
	return c.due
}

// mayEvict reports whether a pass could come to anything.
func (e *Engine) mayEvict() bool {
	p := &e.policy.Preemption
	reclaims := p.Reclaim != policy.NoReclaim && (p.Reclaim != policy.ReclaimGuarantee || e.hasGuarantees)
	return p.LoweredMaximum || len(e.classes) > 0 && (reclaims || p.Within != "" || p.Daemons && e.daemonShapes > 0)
}

func (e *Engine) claimAgainAt(at time.Time) { e.claims.due = sooner(e.claims.due, at) }

// hasLasted reports whether a delay has passed, and if not has a pass made when it will have.
func (e *Engine) hasLasted(since time.Time, delays ...time.Duration) bool {
	for _, delay := range delays {
		if delay == policy.Never {
			return false
		}
		since = since.Add(delay)
	}
	if since.After(e.now) {
		e.claimAgainAt(since)
	}
	return !since.After(e.now)
}

// pressClaims makes plans, the first claimant in policy order first, until none has one or the step's work is done.
func (e *Engine) pressClaims() (more bool) {
	c := &e.claims
	if !e.mayEvict() {
		c.pass = nil
		c.passes += 2 // whatever hunger there was has ended
		return false
	}
	if c.pass == nil && (e.now.Before(c.notBefore) || !c.stale && (c.due.IsZero() || c.due.After(e.now))) {
		return false
	}
	p := &planner{Engine: e, searches: map[claimID]*search{}}
	defer p.finish()
	if c.pass == nil {
		c.stale, c.due, c.work = false, time.Time{}, 0
		c.passes++
		c.pass = &pass{p.findClaimants(), map[claimID]PreemptionFailure{}} // before any search lifts the holds
		p.trimToMaximums()
	}
	isDryRun := e.policy.Preemption.DryRun
	for limit := c.work + [...]int{workPerStep, workPerDryRun}[index(isDryRun)]; len(c.pass.leaves) > 0; p.serveFirst(c.pass) {
		if c.work < limit {
			continue
		} else if !isDryRun {
			return true
		}
		break
	}
	c.pass, c.notBefore = nil, e.now.Add(max(shortestRest, time.Duration(c.work)*restPerWork))
	return false
}

func (p *planner) findClaimants() (leaves []*claimants) {
	startable := map[*class]bool{}
	var visit func(q *queue)
	visit = func(q *queue) {
		p.claims.work++
		if q.parent != nil && len(q.priorities) == 0 {
			return // nothing waits there
		}
		for _, child := range q.children {
			visit(child)
		}
		found := &claimants{leaf: q}
		for _, b := range p.batchesThatMayClaim(q) {
			if _, known := startable[b.class]; !known {
				reason, _ := p.wouldStart(b.class)
				startable[b.class] = !reason.Refuses()
			}
			if startable[b.class] {
				p.claimAgainAt(p.now) // should a hold get in first
				p.rouseIfAsleep(b.class)
			} else {
				(&seat[*batch]{owner: b, rank: b.seat.rank}).join(&found.batches)
			}
		}
		if len(found.batches) > 0 {
			leaves = append(leaves, found)
		}
	}
	visit(p.root)
	return leaves
}

// batchesThatMayClaim also keeps the hunger of a leaf's jobs.
func (p *planner) batchesThatMayClaim(leaf *queue) (batches []*batch) {
	rules := p.rulesIn(leaf)
	if len(rules) == 0 {
		return nil
	}
	for j := range leaf.jobs {
		p.claims.work += 1 + len(j.batches)
		for _, b := range j.batches {
			hasClaim := false
			for _, rule := range rules {
				_, isRipe := p.claimOf(b.head(), rule)
				hasClaim = hasClaim || isRipe
			}
			if hasClaim {
				batches, b.claimedIn = append(batches, b), p.claims.passes
			}
		}
	}
	return batches
}

// serveFirst presses the claims of the unit whose turn it is, and drops its batch from the pass unless one succeeds.
func (p *planner) serveFirst(pass *pass) {
	pass.leaves = slices.DeleteFunc(pass.leaves, func(c *claimants) bool {
		for len(c.batches) > 0 && len(c.batches.first().owner.units) == 0 {
			c.batches.first().leave()
		}
		return len(c.batches) == 0
	})
	if len(pass.leaves) == 0 {
		return
	}
	first := pass.leaves[0]
	for _, other := range pass.leaves[1:] {
		if p.isAhead(other.batches.first().owner, first.batches.first().owner) {
			first = other
		}
	}
	p.claims.work += len(pass.leaves)
	for seat := first.batches.first(); seat != nil; seat = first.batches.first() {
		work := p.claims.work
		if b := seat.owner; len(b.units) > 0 && p.press(b.head(), pass) {
			seat.setRank(b.seat.rank)
			return
		}
		if seat.leave(); p.claims.work > work {
			return // so that the step can end
		}
	}
}

// press makes a plan for a unit in line, under the first rule that gives one.
func (p *planner) press(u *entry, pass *pass) (planned bool) {
	var setback PreemptionFailure
	b := u.batch
	for _, rule := range p.rulesIn(b.job.queue) {
		c, isRipe := p.claimOf(u, rule)
		if !isRipe {
			continue
		}
		failure, known := pass.failed[c.claimID]
		if !known {
			if failure = p.plan(u, c); failure == 0 {
				return true
			}
			pass.failed[c.claimID] = failure
		}
		setback = max(setback, failure)
	}
	b.setback = cmp.Or(setback, b.setback)
	return false
}
