package state

import (
	"math"

	"github.com/allot-scheduler/allot/internal/resource"
)

// Activity is the users of a leaf whose tasks are queued. The users that only a cap on jobs holds back are left out, or
// they would keep a part of the queue idle that they cannot take.
type Activity struct {
	Users int
	// ActiveUse leaves out the users who wait with drivers alone, for the same reason.
	ActiveUse

	changed []*Account // the users who have to be counted anew
	caps    uint64     // the generation of the caps by which all were counted
}

// ActiveUse is the sum over some users of a leaf that has a user limit.
type ActiveUse struct {
	// MicroWeights is a whole number, so that the order of adding does not matter.
	MicroWeights      int64
	Used, Terminating resource.Vector
}

func (sum *ActiveUse) shift(other *ActiveUse, delta int) {
	sum.MicroWeights += int64(delta) * other.MicroWeights
	resource.Shift(&sum.Used, &other.Used, delta)
	resource.Shift(&sum.Terminating, &other.Terminating, delta)
}

// userActivity is what a leaf's activity has counted for one user.
type userActivity struct {
	ActiveUse
	queued    QueuedUnits
	isChanged bool
}

// ActivityOf is for a leaf that has a user limit. It looks only at the users who have changed since it was last asked.
func (c *Cluster) ActivityOf(leaf *Queue) *Activity {
	if leaf.activity == nil || leaf.activity.caps != c.Generation.Caps {
		if leaf.activity == nil {
			leaf.activity = &Activity{}
		}
		leaf.activity.caps = c.Generation.Caps
		for _, path := range leaf.AccountPaths {
			leaf.activity.noteChange(path.UserAccount)
		}
	}
	leaf.activity.follow()
	return leaf.activity
}

// UseWith returns the active use with one more user, if that user waits with drivers alone.
func (a *Activity) UseWith(user *Account) ActiveUse {
	sum := a.ActiveUse
	if own := user.activity; own != nil && own.queued.All > 0 && own.queued.WithWorkers == 0 {
		sum.shift(&own.ActiveUse, 1)
	}
	return sum
}

// noteChange does nothing for a nil activity, or for an account that is not a user's.
func (a *Activity) noteChange(user *Account) {
	if a == nil || user == nil || user.User == "" {
		return
	}
	if user.activity == nil {
		weight := user.Queue.Settings.UserLimit.Weight(user.User)
		user.activity = &userActivity{ActiveUse: ActiveUse{MicroWeights: int64(math.Round(weight * 1e6))}}
	}
	if !user.activity.isChanged {
		user.activity.isChanged = true
		a.changed = append(a.changed, user)
	}
}

// follow does nothing for a nil activity.
func (a *Activity) follow() {
	if a == nil {
		return
	}
	for _, user := range a.changed {
		counted := user.activity
		a.count(counted, -1)
		counted.Used, counted.Terminating = user.Used, user.Terminating.Used
		counted.queued, counted.isChanged = admissibleUnits(user), false
		a.count(counted, 1)
	}
	a.changed = emptied(a.changed)
}

func (a *Activity) count(user *userActivity, delta int) {
	if user.queued.All > 0 {
		a.Users += delta
	}
	if user.queued.WithWorkers > 0 {
		a.shift(&user.ActiveUse, delta)
	}
}

// admissibleUnits counts the queued units of a leaf's user that no cap on jobs holds back.
func admissibleUnits(user *Account) (sum QueuedUnits) {
	for _, path := range user.paths {
		sum.All += path.Queued.All
		sum.WithWorkers += path.Queued.WithWorkers
		if path.QueuedInNewJobs.All > 0 && path.MayAdmitJob() {
			sum.All += path.QueuedInNewJobs.All
			sum.WithWorkers += path.QueuedInNewJobs.WithWorkers
		}
	}
	return sum
}
