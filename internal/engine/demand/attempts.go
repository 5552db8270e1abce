package demand

import (
	"slices"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/fit"
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/engine/pending"
	"github.com/allot-scheduler/allot/internal/engine/state"
	"github.com/allot-scheduler/allot/internal/policy"
)

// An autoscaler buys for each task by itself, and keeps a node for as long as it would place a waiting task there. So a
// gang that it can serve only in part would keep that part idle for ever. Once a request has stalled, it moves on to
// other domains and pools. If those fail too it is paused, so that the idle nodes are removed.

// maxMoves bounds how often a request moves on before it is paused, since nodes may be bought in vain each time.
const maxMoves = 4

// attempt is how the request of a gang, or of a task with a choice of pools, has fared.
type attempt struct {
	// stallsAt is zero while the unit has no request. It is put off whenever more of the unit fits than before.
	stallsAt time.Time
	places   int
	// These count from the last pause.
	moves, poolsTried int
	avoided           avoidance
	hasIdledNodes     bool

	pausedUntil time.Time
	lastPause   time.Duration
}

// avoidance is the domains that a request rules out, as values of a node label. Hosts keep the list, so it is never
// changed.
type avoidance struct {
	label  string
	values []string
}

// ExpectAutoscaler says that requests may have nodes bought, and keep nodes from being removed.
func (d *Demand) ExpectAutoscaler() { d.isAutoscaled = true }

// PausedUntil returns when a unit has a request again, or zero if it is not paused.
func (d *Demand) PausedUntil(u *pending.Unit) time.Time {
	if until := d.attempts.Get(u.ID).pausedUntil; until.After(d.state.Now) {
		return until
	}
	return time.Time{}
}

func (d *Demand) makesAttempts(u *pending.Unit) bool {
	return d.isAutoscaled && u.IsQueued() && (len(u.Tasks) > 1 || len(u.Entries) > 1)
}

// reviewAttempt comes before a unit is judged.
func (d *Demand) reviewAttempt(u *pending.Unit) {
	// No node can have come for a suspended unit, so that time must not count as a stall.
	if u.Suspension != nil && !d.attempts.Get(u.ID).stallsAt.IsZero() {
		d.attempts.Of(u.ID).stallsAt = time.Time{}
	}
	if !d.makesAttempts(u) || d.attempts.Get(u.ID).stallsAt.IsZero() {
		return
	}
	a, e := d.attempts.Of(u.ID), d.EntryOf(u)
	if places := d.placesOf(e); places > a.places {
		a.places, a.stallsAt = places, d.state.Now.Add(model.ScaleUpTimeout)
	}
	if !a.stallsAt.After(d.state.Now) {
		d.stall(a, e)
	}
}

// stall has a request move on, or start over.
func (d *Demand) stall(a *attempt, e *pending.Entry) {
	u := e.Unit
	a.stallsAt = time.Time{}
	// A gang that reserves nodes needs those, and has the timeouts of its reservation.
	if r := d.reservations.Of(u); r != nil && len(r.Assignments) > 0 && len(u.Tasks) > 1 {
		return
	}
	room := d.nodesWithRoom(e)
	a.hasIdledNodes = a.hasIdledNodes || len(u.Tasks) > 1 && slices.ContainsFunc(room, isIdle)
	if a.moves < maxMoves && (d.avoidDomains(a, e, room) || d.tryNextPool(a, e)) {
		a.moves++
		return
	}
	d.startOver(a)
}

// noteAttempt follows a unit's being judged, and returns when it is next to be reviewed, or zero.
func (d *Demand) noteAttempt(u *pending.Unit) time.Time {
	switch {
	case !d.makesAttempts(u):
		return time.Time{}
	case !HasRequest(u):
		d.endAttempt(u)
		return d.PausedUntil(u)
	}
	a := d.attempts.Of(u.ID)
	if a.stallsAt.IsZero() {
		a.places, a.stallsAt = d.placesOf(d.EntryOf(u)), d.state.Now.Add(model.ScaleUpTimeout)
	}
	return a.stallsAt
}

// endAttempt is for a unit without a request. A request that yields its quota to others does so just before it would
// stall, and comes back with its next turn. So it counts as stalled once half of its time has passed.
func (d *Demand) endAttempt(u *pending.Unit) {
	stallsAt := d.attempts.Get(u.ID).stallsAt
	if stallsAt.IsZero() {
		return
	}
	a := d.attempts.Of(u.ID)
	a.stallsAt = time.Time{}
	if stallsAt.Sub(d.state.Now) < model.ScaleUpTimeout/2 {
		d.stall(a, d.EntryOf(u))
	}
}

// placesOf grows with each node that comes for an entry.
func (d *Demand) placesOf(e *pending.Entry) (places int) {
	for _, s := range e.Kinds {
		places += d.judge.Places(s)
	}
	return places
}

// nodesWithRoom returns the nodes that would take some member of a gang now.
func (d *Demand) nodesWithRoom(e *pending.Entry) (nodes []*state.Node) {
	if len(e.Tasks) == 1 {
		return nil
	}
	var shapes []*fit.Shape
	for _, other := range e.Entries {
		if !other.Borrows {
			shapes = append(shapes, other.Kinds...)
		}
	}
	for n := range d.state.Nodes.Present {
		fits := func(s *fit.Shape) bool { return !fit.CheckNode(s, n, state.Current).Refuses() }
		if slices.ContainsFunc(shapes, fits) {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

func isIdle(n *state.Node) bool {
	return !slices.ContainsFunc(n.Tasks, func(t *state.Task) bool { return !t.Spec.Daemon })
}

// avoidDomains rules out the domains in which an autoscaler would go on placing a gang's first members. It reports
// whether there were any.
func (d *Demand) avoidDomains(a *attempt, e *pending.Entry, room []*state.Node) bool {
	domains := d.judge.GroupOf(e.Tasks, e.Need).WantedDomains()[0]
	// The last label of the widest group is the level that it requires.
	domains = slices.DeleteFunc(domains, func(other model.WantedDomain) bool { return other.Group != domains[0].Group })
	if len(domains) == 0 {
		return false
	}
	required := domains[len(domains)-1]
	if required.IsSettled || required.Label == policy.HostnameLabel {
		return false
	}
	values := slices.Clone(a.avoided.values)
	for _, n := range room {
		if value, isLabelled := n.Traits.Labels[required.Label]; isLabelled {
			values = append(values, value)
		}
	}
	slices.Sort(values)
	values = slices.Compact(values)
	hasMore := len(values) > len(a.avoided.values)
	a.avoided = avoidance{policy.FullLabel(required.Label), values}
	return hasMore
}

// tryNextPool has a request count on the quota of another pool, and reports whether it has not tried them all yet.
func (d *Demand) tryNextPool(a *attempt, e *pending.Entry) bool {
	hasOthers := false
	for member := range e.Tasks {
		hasOthers = hasOthers || d.poolsFor(e, member).hasOthers
	}
	usable := slices.DeleteFunc(slices.Clone(e.Entries), func(other *pending.Entry) bool {
		return !d.couldUseNewNode(other)
	})
	if !hasOthers || len(usable) < 2 {
		return false
	}
	d.moveRequest(usable[(slices.Index(usable, e)+1)%len(usable)])
	a.avoided = avoidance{}
	a.poolsTried++
	return a.poolsTried < len(usable)
}

// startOver follows a round of domains and pools that has failed.
func (d *Demand) startOver(a *attempt) {
	next := attempt{lastPause: a.lastPause}
	if a.hasIdledNodes {
		next.lastPause = min(max(a.lastPause*model.ScaleUpPauseGrowth, model.FirstScaleUpPause), model.MaxScaleUpPause)
		next.pausedUntil = d.state.Now.Add(next.lastPause)
	}
	*a = next
}
