package oracle

import (
	"slices"
	"strings"

	"github.com/allot-scheduler/allot/internal/policy"
)

// Each of these changes the guarantees, so nothing that follows from them is compared.
var arithmeticCauses = []cause{
	{"guarantee-above-maximum", arithmetic, func(c *comparison) verdict {
		isCut := func(d difference) bool {
			f := d.figure
			return f != nil && f.what == "guarantee" && f.theirs.Guarantee[f.r] == f.theirs.Maximum[f.r]
		}
		return finalIf(strings.Contains(c.Policy, "legacy-queue-mode") && slices.ContainsFunc(c.differences, isCut))
	}},
	{"created-takes-label", arithmetic, func(c *comparison) verdict {
		return finalIf(c.allGuarantees(func(f *figure) bool {
			return f.theirs.Label != "" && f.hasCreatedUncle() && strings.Contains(c.Policy, "auto-queue-creation-v2")
		}))
	}},
	{"last-created-leaf", arithmetic, func(c *comparison) verdict {
		return finalIf(c.allGuarantees(func(f *figure) bool {
			guarantee := settingsOf(c.stated, f.theirs.Path).Guarantee[f.name()]
			return !f.ours.Declared && f.theirs.Guarantee[f.r] == 0 && guarantee.Kind == policy.OfParent &&
				float64(f.createdBeside(f.theirs.Path))*guarantee.Value >= 100
		}))
	}},
}

// allGuarantees reports whether only guarantees differ, and all meet a test.
func (c *comparison) allGuarantees(test func(*figure) bool) bool {
	return !slices.ContainsFunc(c.differences, func(d difference) bool {
		return d.figure == nil || d.figure.what != "guarantee" || !test(d.figure)
	})
}

// createdBeside counts the created queues among the children of a queue's parent.
func (f *figure) createdBeside(path string) (count int) {
	parent, _ := policy.SplitPath(path)
	for other, q := range f.allot.looks[f.look].queues {
		if above, _ := policy.SplitPath(other); above == parent && !q.Declared {
			count++
		}
	}
	return count
}

// hasCreatedUncle reports whether a created queue is a sibling of the queue, or of one of its ancestors.
func (f *figure) hasCreatedUncle() bool {
	for path := f.theirs.Path; path != ""; path, _ = policy.SplitPath(path) {
		if f.createdBeside(path) > 0 {
			return true
		}
	}
	return false
}
