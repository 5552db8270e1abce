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
	{"users-first-master", filling, (*comparison).holdFirstMasters},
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

// holdFirstMasters keeps from allot each job whose master Hadoop holds back, since it alone is above its user's limit.
func (c *comparison) holdFirstMasters() (v verdict) {
	for i, j := range c.Jobs {
		if j.Master == nil || c.theirs().Jobs[i].Masters > 0 || c.ours().jobs[i].Masters == 0 {
			continue
		}
		for _, q := range c.theirs().Queues {
			isTooLarge := func(u userFigures) bool {
				return u.Name == j.User && (u.Masters[0] < j.Master.Memory || c.shares(1) && u.Masters[1] < j.Master.Cores)
			}
			if q.Path == c.theirs().Jobs[i].Queue && q.Label == c.labelOf(i) && slices.ContainsFunc(q.Users, isTooLarge) {
				c.own.Jobs[i].At, v = never, undone
			}
		}
	}
	return v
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

