package oracle

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/policy"
)

var fillingCauses = []cause{
	{"user-cap", filling, (*comparison).raiseUserCaps},
	{"users-first-master", filling, func(c *comparison) verdict { return c.holdMasters(true) }},
	{"admitted-on-arrival", filling, func(c *comparison) verdict { return c.holdMasters(false) }},
	{"idle-user", filling, func(c *comparison) verdict {
		return finalIf(slices.ContainsFunc(c.theirs().Queues, c.isHeldForIdleUser))
	}},
	{"unranked-weights", filling, func(c *comparison) verdict {
		return finalIf(!c.isLegacy() && slices.ContainsFunc(c.theirs().Queues, func(q queueFigures) bool {
			return q.Unranked && q.Guarantee[0] > 0 && q.Used[0] > 0 && c.differsBeside(q.Path)
		}))
	}},
	{"borrowers", filling, func(c *comparison) verdict {
		return finalIf(slices.ContainsFunc(c.differences, func(d difference) bool {
			return slices.ContainsFunc(d.holder.jobs, c.hasBorrowed)
		}))
	}},
	{"one-order", filling, func(c *comparison) verdict {
		return finalIf(slices.ContainsFunc(c.differences, func(d difference) bool {
			isElsewhere := func(i int) bool { return c.labelOf(i) != c.labelOf(d.holder.jobs[0]) }
			return d.holder.name != policy.RootName && slices.ContainsFunc(d.holder.jobs, isElsewhere)
		}))
	}},
	{"tiny-guarantee", filling, func(c *comparison) verdict {
		return finalIf(c.Scheduler == capacity && slices.ContainsFunc(c.theirs().Queues, func(q queueFigures) bool {
			isTiny := func(r int) bool { return c.shares(r) && q.Guarantee[r] < int64(minimumAllocation[r]) }
			return q.Used[0] > 0 && q.Guarantee[0] > 0 && (isTiny(0) || isTiny(1)) && c.differsBeside(q.Path)
		}))
	}},
	{"zero-weight", filling, func(c *comparison) verdict {
		isIdleWithoutWeight := func(q model.QueueStatus) bool {
			return q.Settings.Weight == 0 && c.differsBeside(q.Path) && !slices.ContainsFunc(c.theirs().Jobs, func(j jobState) bool {
				return strings.HasPrefix(j.Queue+".", q.Path+".") && j.Masters+j.Running > 0
			})
		}
		queues := slices.Collect(maps.Values(c.ours().queues))
		return finalIf(c.differences[0].layer == filling && c.shares(1) && !c.hasShapes() && slices.ContainsFunc(queues, isIdleWithoutWeight))
	}},
	{"whole-vectors", filling, func(c *comparison) verdict {
		return finalIf(c.Scheduler == capacity && c.shares(1) && c.hasShapes())
	}},
	{"last-containers", filling, func(c *comparison) verdict {
		return finalIf(c.hasShapes() && !slices.ContainsFunc(c.differences, func(d difference) bool {
			return c.containersIn(d.holder.hadoop.plus(d.holder.allot, -1)) > 2
		}))
	}},
}

// minimumAllocation is Hadoop's default.
var minimumAllocation = amounts{1024, 1, 1}

func (c *comparison) hasShapes() bool {
	return slices.ContainsFunc(c.Jobs, func(j job) bool {
		return j.Size != c.Jobs[0].Size || j.Master != nil && *j.Master != j.Size
	})
}

// differsBeside reports whether the use of a queue differs, or that of one of its siblings.
func (c *comparison) differsBeside(path string) bool {
	parent, _ := policy.SplitPath(path)
	return slices.ContainsFunc(c.differences, func(d difference) bool {
		return strings.HasPrefix(c.theirs().Jobs[d.holder.jobs[0]].Queue, parent+".")
	})
}

// hasBorrowed reports whether a job names no label, and its user has something on lent nodes in Hadoop.
func (c *comparison) hasBorrowed(i int) bool {
	return c.labelOf(i) == "" && slices.ContainsFunc(c.theirs().Queues, func(q queueFigures) bool {
		isThere := func(u userFigures) bool { return u.Name == c.Jobs[i].User && u.Used[0] > 0 }
		return c.isLent(q.Label) && q.Path == c.theirs().Jobs[i].Queue && slices.ContainsFunc(q.Users, isThere)
	})
}

// labelOf returns the label that a job asks for, or has by default.
func (c *comparison) labelOf(i int) string {
	return cmp.Or(c.Jobs[i].Label, settingsOf(c.stated, c.theirs().Jobs[i].Queue).DefaultPool)
}

// settingsOf returns a leaf of a policy, or the template from which it is created.
func settingsOf(p *policy.Policy, path string) *policy.Queue {
	q, names := p.Root, strings.Split(path, ".")[1:]
	for i, name := range names {
		at := slices.IndexFunc(q.Children, func(child *policy.Queue) bool { return child.Name == name })
		switch {
		case at >= 0:
			q = q.Children[at]
		case i < len(names)-1:
			q = q.CreatedParent()
		default:
			q = q.Template
		}
	}
	return q
}

