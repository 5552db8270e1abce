package entitlement

import (
	"maps"
	"slices"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

// MaxDivisions bounds how often the shares are worked out anew without one more leaf's oversized requests.
const MaxDivisions = 16

// Usable is what a queue uses, and what more it could use. A parent's amounts are found from its children's.
type Usable struct {
	Bounds   *Bounds
	Children []*Usable

	Used    resource.Amounts
	Waiting []Requests
	// MaxWaiting caps the sum of Waiting. A resource that it does not name counts as 0.
	MaxWaiting resource.Amounts

	// MayMakeRoom is set if some request may preempt within the leaf, and so need not fit beside what is used.
	MayMakeRoom bool

	// Share is the result.
	Share resource.Amounts

	total resource.Amounts
}

// Requests is some alike tasks or gangs that wait.
type Requests struct{ Each, Sum resource.Amounts }

// ShareOut sets the max-min fair shares throughout a tree: where a parent shares by weight, a child gets no more than
// it can use, and its siblings divide the rest. A request that does not fit its leaf's share is of no use.
func (u *Usable) ShareOut(cluster resource.Amounts) {
	leaves := u.appendLeaves(nil)
	for division := 1; ; division++ {
		u.sumUp()
		u.divide(cluster)
		// Without the worst leaf's requests, the shares may grow enough for those of the others.
		var worst *Usable
		var excess float64
		for _, leaf := range leaves {
			if its := leaf.largestRequest(); its > 1 && its >= excess {
				worst, excess = leaf, its
			}
		}
		switch {
		case worst == nil || division > MaxDivisions:
			return
		case division < MaxDivisions:
			worst.dropRequests(func(size float64) bool { return size >= excess })
		default:
			for _, leaf := range leaves {
				leaf.dropRequests(func(size float64) bool { return size > 1 })
			}
		}
	}
}

func (u *Usable) appendLeaves(leaves []*Usable) []*Usable {
	for _, child := range u.Children {
		leaves = child.appendLeaves(leaves)
	}
	if len(u.Waiting) > 0 {
		return append(leaves, u)
	}
	return leaves
}

func (u *Usable) sumUp() {
	u.total = resource.Amounts{}
	add := func(amounts resource.Amounts) {
		for name, amount := range amounts {
			u.total[name] = min(u.total[name]+amount, resource.MaxTotal-1)
		}
	}
	for _, requests := range u.Waiting {
		add(requests.Sum)
	}
	for name, amount := range u.total {
		u.total[name] = min(amount, u.MaxWaiting[name])
	}
	add(u.Used)
	for _, child := range u.Children {
		child.sumUp()
		add(child.total)
	}
	for name, maximum := range u.Bounds.Maximum {
		u.total[name] = min(u.total[name], maximum)
	}
}

func (u *Usable) divide(share resource.Amounts) {
	u.Share = share
	if len(u.Children) == 0 {
		return
	}
	bounds := make([]*Bounds, len(u.Children))
	for i, child := range u.Children {
		bounds[i] = child.Bounds
		if u.Bounds.settings.ShareBy == policy.ShareByWeight {
			bounds[i] = child.cappedAtUse(share)
		}
	}
	for i, part := range u.Bounds.FairShares(share, bounds) {
		u.Children[i].divide(part)
	}
}

// cappedAtUse returns the queue's bounds with what it can use as its maximum, in the resources of its parent's share.
func (u *Usable) cappedAtUse(share resource.Amounts) *Bounds {
	capped := *u.Bounds
	capped.Maximum = maps.Clone(share)
	for name := range share {
		capped.Maximum[name] = u.total[name]
	}
	return &capped
}

// sizeOf returns the largest fraction of a leaf's share that it needs for one more request. Where the leaf has its
// share already, the request counts alone: nothing is left there to pass on, and the share may yet grow.
func (u *Usable) sizeOf(requests Requests) (size float64) {
	for name, amount := range requests.Each {
		share, isShared := u.Share[name]
		if !isShared || amount == 0 || name == resource.PodsName {
			continue
		}
		if used := u.Used[name]; used < share && !u.MayMakeRoom {
			amount += used
		}
		size = max(size, float64(amount)/float64(share))
	}
	return size
}

func (u *Usable) largestRequest() (size float64) {
	for _, requests := range u.Waiting {
		size = max(size, u.sizeOf(requests))
	}
	return size
}

func (u *Usable) dropRequests(isDropped func(size float64) bool) {
	u.Waiting = slices.DeleteFunc(u.Waiting, func(requests Requests) bool { return isDropped(u.sizeOf(requests)) })
}
