package oracle

import (
	"slices"
	"strings"

	"github.com/allot-scheduler/allot/internal/policy"
)

// Those that are final change the guarantees, so nothing that follows from them is compared.
var arithmeticCauses = []cause{
	{"other-kind-maximum", arithmetic, (*comparison).dropMaximumsOfOtherKind},
	{"reservable-queue", arithmetic, func(c *comparison) verdict {
		f := c.differences[0].figure
		if f == nil || f.what != "" || !c.warns("<reservation>") {
			return absent
		}
		q := settingsOf(c.allot.policy, f.theirs.Path)
		q.Parent, q.Template = true, c.allot.policy.Root.Template
		return undone
	}},
	{"template-maximum", arithmetic, (*comparison).dropMaximumsOfTemplates},
	{"whole-vectors", arithmetic, func(c *comparison) verdict {
		isOther := func(d difference) bool { return d.figure == nil || !d.figure.followsWholeVector() }
		return finalIf(c.Scheduler == capacity && c.shares(1) && !slices.ContainsFunc(c.differences, isOther))
	}},
	{"guarantee-above-maximum", arithmetic, func(c *comparison) verdict {
		isCut := func(d difference) bool {
			f := d.figure
			return f != nil && f.what == "guarantee" && f.theirs.Guarantee[f.r] == f.theirs.Maximum[f.r]
		}
		return finalIf(!c.isLegacy() && slices.ContainsFunc(c.differences, isCut))
	}},
	{"created-takes-label", arithmetic, func(c *comparison) verdict {
		return finalIf(c.allGuarantees(func(f *figure) bool {
			return f.theirs.Label != "" && f.hasCreatedUncle() && strings.Contains(c.Policy, "auto-queue-creation-v2")
		}))
	}},
	{"created-for-refused", arithmetic, func(c *comparison) verdict {
		return finalIf(c.allGuarantees((*figure).hasUncleOnlyInHadoop))
	}},
}

// dropMaximumsOfOtherKind takes from allot's policy the maximums that it has warned of.
func (c *comparison) dropMaximumsOfOtherKind() (v verdict) {
	if !c.warns("Hadoop passes over it") {
		return absent
	}
	for _, q := range c.allot.policy.Queues() {
		for name, guarantee := range q.Guarantee {
			maximum, isCapped := q.Maximum[name]
			if isCapped && (maximum.Kind == policy.Fixed) != (guarantee.Kind == policy.Fixed) {
				delete(q.Maximum, name)
				v = undone
			}
		}
	}
	return v
}

func (c *comparison) dropMaximumsOfTemplates() (v verdict) {
	for _, d := range c.differences {
		if f := d.figure; f != nil && f.what == "maximum" && !f.ours.Declared && !c.isLegacy() {
			for path := f.theirs.Path; !c.ours().queues[path].Declared; path, _ = policy.SplitPath(path) {
				v = max(v, dropMaximum(c.allot.policy, path, path != f.theirs.Path))
			}
		}
	}
	return v
}

func dropMaximum(p *policy.Policy, path string, isParent bool) verdict {
	template := settingsOf(p, path)
	if isParent {
		parent, _ := policy.SplitPath(path)
		template = settingsOf(p, parent).CreatedParent()
	}
	if len(template.Maximum) == 0 {
		return absent
	}
	template.Maximum = nil
	return undone
}

// followsWholeVector is true of the masters' limit, whose basis is one of two vectors, and of a guarantee that has no
// memory, and so has nothing else either.
func (f *figure) followsWholeVector() bool {
	return f.what == "masters' limit" || f.what == "guarantee" && f.r > 0 && f.theirs.Guarantee[0] == 0
}

// hasUncleOnlyInHadoop reports whether Hadoop has a queue that allot lacks, beside the queue or one of its ancestors.
func (f *figure) hasUncleOnlyInHadoop() bool {
	return slices.ContainsFunc(f.hadoop.Looks[f.look].Queues, func(q queueFigures) bool {
		parent, _ := policy.SplitPath(q.Path)
		_, exists := f.allot.looks[f.look].queues[strings.ToLower(q.Path)]
		return !exists && strings.HasPrefix(f.theirs.Path, parent+".")
	})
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
