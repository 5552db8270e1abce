package state

import (
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/resource"
)

// Options returns how many ways there are to give the task its devices.
func (t *Task) Options() int { return 1 + len(t.Fallbacks) }

// OptionAt returns one of those ways. The first is what the task prefers.
func (t *Task) OptionAt(i int) model.Option {
	switch {
	case len(t.Fallbacks) == 0:
		return model.Option{Spec: t.Spec, Claims: t.Claims}
	case i == 0:
		return *t.preferred
	}
	return t.Fallbacks[i-1]
}

// bill gives a task that is not charged its billing, and so its spec and its claims.
func (t *Task) bill(b Billing) {
	if b.Option != t.Option {
		option := t.OptionAt(b.Option)
		t.Spec, t.Claims = option.Spec, option.Claims
	}
	t.Billing = b
}

// ForgetOption has a task that waits again ask for what it prefers.
func (t *Task) ForgetOption() {
	if t.Option != 0 {
		t.bill(Billing{})
	}
}

// ChargeOf returns what a task's accounts are charged in a pool.
func (c *Cluster) ChargeOf(spec *model.Spec, pool PoolAssignment) resource.Vector {
	return c.InAccounts(spec.Request.Add(spec.Surcharge), pool)
}

// SharedCapacity returns the count of the devices that belong to no single node.
func (c *Cluster) SharedCapacity() resource.Vector { return c.sharedCapacity }

// SetSharedCapacity replaces the count of the devices that belong to no single node.
func (s *State) SetSharedCapacity(devices resource.Vector) error {
	if devices.Equal(s.sharedCapacity) {
		return nil
	}
	total := s.Capacity.Sub(s.sharedCapacity).Add(devices)
	if total.Largest() > resource.MaxTotal {
		return model.ErrTooLarge
	}
	s.Capacity, s.sharedCapacity = total, devices
	s.Queues.unresolved = true
	s.Generation.Nodes++
	s.Changes.Report(Event | NodeAnswers | PlansAtRisk)
	return nil
}

// ClaimsChanged follows a change to the answers of tasks' claims, other than by their Take or Release.
func (c *Cluster) ClaimsChanged() {
	c.Generation.Placement++
	c.Changes.Report(Event | NodeAnswers | PlansAtRisk)
}

// GoneIf returns the view of claims in which some of the placed tasks have gone.
func (ts *Tasks) GoneIf(isGone func(*Task) bool) model.Gone {
	return func(id string) bool {
		t := ts.ByID[id]
		return t != nil && t.IsPlaced() && isGone(t)
	}
}

// IsReleasing reports whether plans count on the task's resources.
func (t *Task) IsReleasing() bool { return t.Phase == Releasing }

func (t *Task) takeClaims(n *Node, gone model.Gone) {
	if t.Claims != nil {
		t.Claims.Take(n.Name, gone)
	}
}

func (t *Task) releaseClaims() {
	if t.Claims != nil {
		t.Claims.Release()
	}
}

// countSharer adds a placed task to the users of its shared claims, or with a delta of -1 takes it out.
func (ts *Tasks) countSharer(t *Task, delta int) {
	for _, claim := range t.Spec.SharedClaims {
		ts.cluster.Generation.Outside++
		sharers := Without(ts.Sharers[claim.Name], t)
		if delta > 0 {
			at, _ := slices.BinarySearchFunc(sharers, t, ByArrival)
			sharers = slices.Insert(sharers, at, t)
		}
		ts.Sharers[claim.Name] = sharers
		if len(sharers) == 0 {
			delete(ts.Sharers, claim.Name)
		}
		delete(ts.SharedAcross, claim.Name)
		if slices.ContainsFunc(sharers, func(other *Task) bool { return !haveOneOwner(sharers[0].Job, other.Job) }) {
			ts.SharedAcross[claim.Name] = struct{}{}
		}
	}
}

// haveOneOwner reports whether two jobs are of one queue and user. The job of another scheduler's task is nil.
func haveOneOwner(x, y *Job) bool {
	return x == y || x != nil && y != nil && x.Queue == y.Queue && x.Origin.User == y.Origin.User
}

// ChargeForClaim returns what a task's accounts are charged in a pool, if it pays for a shared claim.
func (c *Cluster) ChargeForClaim(claim model.SharedClaim, pool PoolAssignment) resource.Vector {
	return c.InAccounts(claim.Request.Add(claim.Surcharge), pool)
}
