package entitlement

import (
	"math"
	"slices"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

// Leaf is the state of a leaf in one resource.
type Leaf struct {
	Resource        string
	Guarantee, Used int64
	// Reach is the most that the leaf could use: the tightest maximum on its path, or else the cluster.
	Reach int64
	// A user is active while some task of that user waits to start.
	ActiveUsers  int
	ActiveWeight float64
	ActiveUse    int64
	// Divided says whether the amounts here are parts.
	Divided resource.Divided
}

func (leaf *Leaf) stepOf(l *policy.UserLimit) int64 {
	return leaf.Divided.Count(leaf.Resource, l.Step[resource.Plain(leaf.Resource)])
}

// UserCap returns what a user may never pass, and false if there is no such cap.
func UserCap(l *policy.UserLimit, user string, leaf Leaf) (limit int64, capped bool) {
	if l.Factor == 0 || leaf.Guarantee == 0 {
		return 0, false
	}
	return floor(float64(max(leaf.Guarantee, leaf.stepOf(l))) * l.Factor * l.Weight(user)), true
}

// UserCap returns the fixed limit that a leaf's user limit puts on a user, and false if it puts none.
//
// A cap that comes to the whole cluster only binds once nodes are added. So it is given as it will be then, where that
// is certain.
func (b *Bounds) UserCap(user, name string) (limit int64, capped bool) {
	l, setting := b.settings.UserLimit, b.settings.Guarantee[name]
	leaf := Leaf{Resource: name, Guarantee: b.Guarantee[name], Divided: b.divided}
	keepsPace := isWhole(b.parts[name].fraction * l.Factor * l.Weight(user))
	switch {
	case keepsPace && setting.Kind == policy.Fixed:
		leaf.Guarantee = b.divided.Count(name, setting.Amount)
	case keepsPace:
		return 0, false
	case b.cluster[name] == 0 && leaf.Guarantee == 0:
		willHaveGuarantee := setting.Amount > 0 || setting.Value > 0
		return 0, l.Factor > 0 && willHaveGuarantee
	}
	return UserCap(l, user, leaf)
}

// UserShareMoves reports whether [UserShare] can stop a user before the queue's own limits or [UserCap] do.
func UserShareMoves(l *policy.UserLimit, user string) bool {
	return l.MinimumPercent < 100 || l.Weight(user) < 1
}

// UserShare returns the dynamic limit on a user: an even part of what the active users have, but no less than the
// minimum percentage of the queue. It stops only a user who has more already, so one start may overshoot it.
func UserShare(l *policy.UserLimit, user string, leaf Leaf) int64 {
	step := max(leaf.stepOf(l), 1)
	guarantee := max(leaf.Guarantee, step)
	size := guarantee
	if used := roundUp(float64(leaf.Used), step); used >= guarantee {
		size = used + step
	}
	weights := leaf.ActiveWeight
	if weights == 0 {
		weights = 1
	}
	limit := max(math.Ceil(float64(leaf.ActiveUse+step)/weights), float64(size)*l.MinimumPercent/100)
	if l.Factor > 0 && leaf.Guarantee > 0 {
		limit = min(limit, float64(guarantee)*l.Factor)
	} else {
		limit = min(limit, float64(leaf.Reach/step*step))
	}
	return floor(float64(roundUp(limit, step))*l.Weight(user)) / step * step
}

// BoundsDrivers reports whether a leaf's driver limit applies to a resource.
func BoundsDrivers(leaf *policy.Queue, name string) bool {
	name = resource.Plain(name)
	if leaf.ShareOn == nil || leaf.Drivers.Of == policy.OfFairShare {
		return slices.Contains(policy.UsualResources, name) || slices.Contains(leaf.ShareOn, name)
	}
	return slices.Contains(leaf.ShareOn, name)
}

// CapacityBasis returns the basis of a limit of [policy.OfCapacity], given what the leaf could use now.
func CapacityBasis(l *policy.DriverLimit, resourceName string, guarantee, usable int64) int64 {
	step := max(l.Step[resource.Plain(resourceName)], 1)
	return max(guarantee, usable/step*step)
}

// DriverShare returns what a leaf's drivers may take together, given the basis that the limit is a fraction of.
func DriverShare(l *policy.DriverLimit, resourceName string, basis int64) int64 {
	return roundUp(float64(basis)*l.Share, l.Step[resource.Plain(resourceName)])
}

// UserDriverShare returns what one user's drivers may take of a leaf that has a user limit.
func UserDriverShare(l *policy.DriverLimit, users *policy.UserLimit, user string, leaf Leaf) int64 {
	part := 1.0
	if users.Factor > 0 {
		evenPart := max(users.MinimumPercent/100, 1/float64(max(leaf.ActiveUsers, 1)))
		part = min(1, users.Weight(user)*evenPart) * users.Factor
	}
	return roundUp(float64(leaf.Guarantee)*l.Share*part, l.Step[resource.Plain(leaf.Resource)])
}
