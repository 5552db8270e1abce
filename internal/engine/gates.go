package engine

import (
	"math"

	. "github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policy/entitlement"
	"github.com/allot-scheduler/allot/internal/resource"
)

// A gate is a limit that moves with the use of the cluster. It is tested once, before a whole unit starts, and the use
// may later find itself above it. Package entitlement has the formulas.

// activity is the users of a leaf whose tasks wait. Those that only a cap on jobs holds back are left out, or they would
// keep a part of the queue idle that they cannot take.
type activity struct {
	users int
	// The rest leaves out the users who wait with drivers alone, for the same reason.
	microWeights int64 // whole numbers, so that the order of adding does not matter
	used         resource.Vector
	leaving      resource.Vector
}

func (e *Engine) activityOf(leaf *queue) *activity {
	if leaf.activity.version == e.accountsVersion {
		return &leaf.activity.value
	}
	works := map[*account]bool{}
	for _, p := range leaf.payers {
		waiting := p.inLine[index(false)]
		if p.mayOpenJob() {
			waiting[0], waiting[1] = waiting[0]+p.inLine[index(true)][0], waiting[1]+p.inLine[index(true)][1]
		}
		if waiting != [2]int{} {
			works[p.user] = works[p.user] || waiting[index(false)] > 0
		}
	}
	a := activity{users: len(works)}
	for user, hasWork := range works {
		if hasWork {
			a.microWeights += int64(math.Round(leaf.settings.UserLimit.Weight(user.user) * 1e6))
			a.used, a.leaving = a.used.Add(user.used), a.leaving.Add(user.leaving.used)
		}
	}
	leaf.activity = memo[activity]{a, e.accountsVersion}
	return &leaf.activity.value
}

// leafState describes a leaf that has a user limit.
func (e *Engine) leafState(leaf *queue, id resource.ID) entitlement.Leaf {
	name, active := e.names.Name(id), e.activityOf(leaf)
	return entitlement.Leaf{
		Resource: name, Guarantee: leaf.bounds.Guarantee[name], Used: leaf.used.Get(id), Reach: e.reach(leaf, id),
		ActiveUsers: active.users, ActiveWeight: float64(active.microWeights) / 1e6, ActiveUse: active.used.Get(id),
	}
}

// reach returns the most of a resource that a queue could ever use.
func (e *Engine) reach(q *queue, id resource.ID) int64 {
	if ceiling, capped := q.bounds.Ceiling[e.names.Name(id)]; capped {
		return min(ceiling, e.capacity.Get(id))
	}
	return e.capacity.Get(id)
}

// checkUserShare stops a user whose dominant share is above that of the moving limit.
func (e *Engine) checkUserShare(p *payer, charge *resource.Vector) Reason {
	leaf, l := p.leaf, p.leaf.settings.UserLimit
	if l == nil || !entitlement.UserShareMoves(l, p.id.user) {
		return Reason{}
	}
	limit, m := e.userShare(leaf, p.id.user, e.leafState), e.ofCluster(leaf.shareOn)
	if id, share := m.dominant(e.inPoolsOf(p.user.used, charge)); share > dominantShare(e.inPoolsOf(limit, charge), m) && share < 1 {
		return Reason{Kind: UserShareFull, Resource: id, Bound: limit.Get(id), Detail: leaf.path, User: p.id.user}
	}
	return Reason{}
}

func (e *Engine) userShare(leaf *queue, user string, state func(*queue, resource.ID) entitlement.Leaf) (limit resource.Vector) {
	for id := range e.capacity.All() {
		if leaf.shareOn.has(id) && leaf.used.Get(id) > 0 {
			limit = limit.With(id, entitlement.UserShare(leaf.settings.UserLimit, user, state(leaf, id)))
		}
	}
	return limit
}

func (e *Engine) checkDrivers(p *payer, c *ask, asIfEmpty bool) Reason {
	leaf, l := p.leaf, p.leaf.settings.Drivers
	if l == nil || c.drivers == 0 {
		return Reason{}
	}
	for id, asked := range c.driversUse.All() {
		name := e.names.Name(id)
		if !entitlement.BoundsDrivers(leaf.settings, name) || e.capacity.Get(id) == 0 || l.Of == policy.OfCapacity && !e.namesPoolOf(leaf.driversUse, id) {
			continue
		}
		reason := Reason{Kind: DriversFull, Resource: id, Detail: leaf.path}
		if reason.Bound = entitlement.DriverShare(l, name, e.driverBasis(leaf, id, asIfEmpty)); asked > reason.Bound-leaf.driversUse.Get(id) {
			return reason
		}
		if l.Of != policy.OfCapacity || leaf.settings.UserLimit == nil || !e.namesPoolOf(p.user.driversUse, id) {
			continue
		}
		reason.User, reason.Bound = p.id.user, entitlement.UserDriverShare(l, leaf.settings.UserLimit, p.id.user, e.leafState(leaf, id))
		if asked > reason.Bound-p.user.driversUse.Get(id) {
			return reason
		}
	}
	return Reason{}
}

func (e *Engine) driverBasis(leaf *queue, id resource.ID, asIfEmpty bool) int64 {
	name := e.names.Name(id)
	if leaf.settings.Drivers.Of == policy.OfCapacity {
		return max(leaf.bounds.Guarantee[name], e.usable(leaf, id))
	}
	if share := e.fairShareOf(leaf)[name]; share > 0 {
		return share
	}
	if asIfEmpty { // or a full cluster would never make room for a driver
		return e.reach(leaf, id)
	}
	return min(e.reach(leaf, id), max(e.capacity.Get(id)-e.onNodes.Get(id), 0))
}

// usable returns what a queue could use now, without another queue giving anything up.
func (e *Engine) usable(q *queue, id resource.ID) int64 {
	if q.parent == nil {
		return e.reach(q, id)
	}
	return min(e.reach(q, id), e.usable(q.parent, id)-q.parent.used.Get(id)+q.used.Get(id))
}
