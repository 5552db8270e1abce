package oracle

import (
	"cmp"
	"slices"
	"strings"

	"github.com/allot-scheduler/allot/internal/policy"
)

// This file has what several causes ask of a comparison, at the look that differs.

func (c *comparison) theirs() look { return c.hadoop.Looks[c.look] }

func (c *comparison) ours() ownLook { return c.allot.looks[c.look] }

func (c *comparison) warns(of string) bool {
	for _, warning := range c.allot.warnings {
		if strings.Contains(warning.Message, of) {
			return true
		}
	}
	return false
}

func (c *comparison) isLegacy() bool { return !strings.Contains(c.Policy, "legacy-queue-mode") }

func (c *comparison) hasShapes() bool {
	return slices.ContainsFunc(c.Jobs, func(j job) bool {
		return j.Size != c.Jobs[0].Size || j.Master != nil && *j.Master != j.Size
	})
}

func (c *comparison) hasJobsIn(path string) bool {
	return slices.ContainsFunc(c.theirs().Jobs, func(j jobState) bool { return j.isBelow(path) })
}

// differsBeside reports whether the use of a queue differs, or that of one of its siblings.
func (c *comparison) differsBeside(path string) bool {
	parent, _ := policy.SplitPath(path)
	return slices.ContainsFunc(c.differences, func(d difference) bool {
		return strings.HasPrefix(c.theirs().Jobs[d.holder.jobs[0]].Queue, parent+".")
	})
}

// labelOf returns the label that a job asks for, or has by default.
func (c *comparison) labelOf(i int) string {
	return cmp.Or(c.Jobs[i].Label, settingsOf(c.stated, c.theirs().Jobs[i].Queue).DefaultPool)
}

func (c *comparison) isIn(i int, q queueFigures) bool {
	return q.Path == c.theirs().Jobs[i].Queue && q.Label == c.labelOf(i)
}

func (c *comparison) isAbove(use amounts, limit []int64) bool {
	return float64(limit[0]) < use[0] || c.shares(1) && float64(limit[1]) < use[1]
}

func (c *comparison) largestIn(r int) (largest float64) {
	for _, j := range c.Jobs {
		largest = max(largest, j.Size.amounts()[r])
	}
	return largest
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
