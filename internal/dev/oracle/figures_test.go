package oracle

import (
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policy/entitlement"
	"github.com/allot-scheduler/allot/internal/resource"
)

// compareFigures compares each queue's shares and limits.
func (c *comparison) compareFigures(look int) {
	ours := c.allot.looks[look].queues
	unseen := maps.Clone(ours)
	for _, theirs := range c.hadoop.Looks[look].Queues {
		path := strings.ToLower(theirs.Path)
		delete(unseen, path)
		if _, exists := ours[path]; !exists {
			// Hadoop keeps a queue that it has created for a job which it then refused.
			if c.Looks[look] == emptyLook {
				c.differ(arithmetic, "%s exists only in Hadoop", theirs.Path)
			}
			continue
		}
		for r := range theirs.Guarantee {
			f := figure{comparison: c, look: look, theirs: theirs, ours: ours[path], r: r}
			if c.Scheduler == fair {
				f.compareFair()
			} else if slices.Contains(f.ours.Settings.ShareOn, resourceNames[r]) {
				f.compareCapacity()
			}
		}
	}
	for _, path := range slices.Sorted(maps.Keys(unseen)) {
		c.differ(arithmetic, "%s exists only in allot", path)
	}
}

// figure is one resource of one queue, in the nodes of one label.
type figure struct {
	*comparison
	look   int
	theirs queueFigures
	ours   model.QueueStatus
	r      int
	// what names the figure that differs.
	what string
}

func (f figure) name() string {
	if f.theirs.Label == "" {
		return resourceNames[f.r]
	}
	return resource.InPool(resourceNames[f.r], f.theirs.Label)
}

func (f figure) id() resource.ID { return f.allot.names.ID(f.name()) }

// inOurUnits converts one of Hadoop's figures.
func (f figure) inOurUnits(list []int64) int64 { return list[f.r] * int64(units[f.r]) }

// expect compares a figure that Hadoop has rounded to whole megabytes or cores some number of times.
func (f figure) expect(what string, theirs, ours int64, roundings int) {
	inTheirUnits := float64(ours) / units[f.r]
	if gap := math.Abs(float64(theirs) - inTheirUnits); gap > float64(roundings) {
		f.differ(arithmetic, "at %d s, the %s of %s is %d %s in Hadoop and %.6g in allot",
			f.Looks[f.look], what, f.theirs.Path, theirs, f.name(), inTheirUnits)
		f.what = what
		f.differences[len(f.differences)-1].figure = &f
	}
}

func (f figure) depth() int { return strings.Count(f.theirs.Path, ".") }

// siblingsOnPath counts the roundings in a share. Hadoop rounds each sibling's down, and hands on what that leaves.
func (f figure) siblingsOnPath() (count int) {
	for _, q := range f.hadoop.Looks[f.look].Queues {
		parent, _ := policy.SplitPath(q.Path)
		hasShare := q.Share == nil || q.Share[f.r] > 0
		if q.Label == f.theirs.Label && strings.HasPrefix(f.theirs.Path, parent+".") && hasShare {
			count++
		}
	}
	return max(count, f.depth())
}

// whole returns what the nodes have, in allot's units.
func (f figure) whole() int64 { return int64(f.clusterIn(f.theirs.Label)[f.r] * units[f.r]) }

// ceiling returns the tightest of allot's maximums on the queue's path.
func (f figure) ceiling() int64 {
	ceiling := f.whole()
	for path := strings.ToLower(f.theirs.Path); path != ""; path, _ = policy.SplitPath(path) {
		if maximum, capped := f.allot.looks[f.look].queues[path].Maximum.Get(f.id()); capped {
			ceiling = min(ceiling, maximum)
		}
	}
	return ceiling
}

// theirCeiling is the same for Hadoop, in its units.
func (f figure) theirCeiling() int64 {
	ceiling := f.whole() / int64(units[f.r])
	for _, q := range f.hadoop.Looks[f.look].Queues {
		if q.Label == f.theirs.Label && strings.HasPrefix(f.theirs.Path+".", q.Path+".") {
			ceiling = min(ceiling, q.Maximum[f.r])
		}
	}
	return ceiling
}

func (f figure) compareFair() {
	guarantee, _ := f.ours.Guarantee.Get(f.id())
	if f.depth() > 0 {
		f.expect("minimum", f.theirs.Guarantee[f.r], guarantee, 0)
		f.expect("fair share", f.theirs.Share[f.r], f.ours.Share.Get(f.id()), f.siblingsOnPath())
	}
	f.expect("maximum", f.theirCeiling(), f.ceiling(), 1)
	limit := f.ours.Settings.Drivers
	switch {
	case f.ours.Settings.Parent:
	case (limit == nil) != (f.theirs.Masters == nil):
		f.differ(arithmetic, "only one side limits the masters of %s", f.theirs.Path)
		f.differences[len(f.differences)-1].figure = &f
	case limit != nil && f.theirs.Share[f.r] > 0:
		f.expect("masters' limit", f.theirs.Masters[f.r],
			entitlement.DriverShare(limit, f.name(), f.inOurUnits(f.theirs.Share)), 1)
	}
}

func (f figure) compareCapacity() {
	if f.depth() == 0 {
		return
	}
	guarantee, _ := f.ours.Guarantee.Get(f.id())
	f.expect("guarantee", f.theirs.Guarantee[f.r], guarantee, f.siblingsOnPath())
	if f.ours.Settings.Parent || f.theirs.Label != "" && !f.ours.Settings.MayUse(f.theirs.Label) {
		return
	}
	f.expect("maximum", f.theirCeiling(), f.ceiling(), f.depth())
	if f.Looks[f.look] == emptyLook && f.theirs.Label == "" {
		limit := f.ours.Settings.Drivers
		usable := f.theirCeiling() * int64(units[f.r])
		basis := entitlement.CapacityBasis(limit, f.name(), f.inOurUnits(f.theirs.Guarantee), usable)
		f.expect("masters' limit", f.theirs.Masters[f.r], entitlement.DriverShare(limit, f.name(), basis), 0)
	}
	// The dominant calculator picks whole vectors, so its limit means nothing in a single resource.
	if len(f.ours.Settings.ShareOn) == 1 {
		f.compareUsers()
	}
}

// compareUsers gives allot's formula what Hadoop's users have, so that one container of difference does not count.
func (f figure) compareUsers() {
	limit := settingsOf(f.stated, f.theirs.Path).UserLimit
	leaf := entitlement.Leaf{
		Resource: f.name(), Guarantee: f.inOurUnits(f.theirs.Guarantee), Used: f.inOurUnits(f.theirs.Used),
		Reach: f.inOurUnits(f.theirs.Maximum),
	}
	for _, u := range f.theirs.Users {
		if u.Counted {
			leaf.ActiveUsers++
			leaf.ActiveWeight += limit.Weight(u.Name)
			leaf.ActiveUse += f.inOurUnits(u.Used)
		}
	}
	for _, u := range f.theirs.Users {
		if u.Counted {
			f.expect("limit on "+u.Name, u.Limit[f.r], entitlement.UserShare(limit, u.Name, leaf), 0)
		}
	}
}
