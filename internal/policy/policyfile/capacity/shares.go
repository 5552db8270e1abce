package capacity

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policy/policyfile/hadoop"
)

// capacityKind is how a capacity is written, in the words of messages.
type capacityKind string

const (
	// nothing is 0%, or no capacity at all. It goes with every other kind.
	nothing    capacityKind = ""
	percentage capacityKind = "a percentage"
	weight     capacityKind = "a weight"
	absolute   capacityKind = "an absolute amount"
	vector     capacityKind = "a vector"
	// unreadable is one that has been reported, and that no further check should trip over.
	unreadable capacityKind = "unreadable"
)

// readCapacity leaves the guarantee as it is if the queue gives none.
func (t *translator) readCapacity(q *queue) {
	v := q.get("capacity")
	if !v.Set {
		return
	}
	failed := t.report.Watch()
	q.Guarantee, q.kind = nil, nothing
	switch text := v.Trimmed(); {
	case strings.HasPrefix(text, "["):
		if q.Guarantee = t.readBracketed(v); !isFixed(q.Guarantee) {
			q.kind = vector
		} else if q.Guarantee != nil {
			q.kind = absolute
		}
	case strings.HasSuffix(text, "w"):
		portion, fault := parsePortion("", text)
		if fault != "" || portion.Kind != policy.Weighted {
			v.Errorf("%s must be a weight from 0w to %dw, not %.80q", v.Key, policy.MaxWeight, text)
		}
		q.Guarantee, q.kind = policy.UniformSize(t.shared, portion), weight
	default:
		if percent := readPercent(v); percent > 0 {
			q.Guarantee, q.kind = policy.UniformSize(t.shared, policy.Portion{Kind: policy.OfParent, Value: percent}), percentage
		}
	}
	if len(q.Guarantee.Fixed()) > 0 {
		q.parent.dividesAmounts = true
	}
	if failed() {
		// It stays a guarantee, so that the children's are not reported as shares of nothing.
		q.Guarantee, q.kind = policy.UniformSize(t.shared, policy.Portion{Kind: policy.Weighted}), unreadable
	}
}

// readPercent returns -1 after an error.
func readPercent(v hadoop.Value) float64 {
	if number, signed := strings.CutSuffix(v.Trimmed(), "%"); signed {
		v.Errorf("%s is a percentage without the sign: write %.80s", v.Key, number)
		return -1
	}
	percent := v.Float(math.NaN())
	if percent < 0 || percent > 100 {
		v.Errorf("%s must be a percentage from 0 to 100, not %.80s", v.Key, v.Trimmed())
	} else if !math.IsNaN(percent) {
		return percent
	}
	return -1
}

func (t *translator) readMaximum(q *queue) {
	v := q.get("maximum-capacity")
	switch text := v.Trimmed(); {
	case !v.Set || sameValue(text, "-1"):
	case strings.HasPrefix(text, "["):
		q.Maximum = t.readBracketed(v)
		for _, name := range q.Maximum.Names() {
			if portion := q.Maximum[name]; portion.Kind == policy.Weighted {
				v.Errorf("%s cannot have a weight", v.Key)
			} else if portion.Value == 100 {
				delete(q.Maximum, name)
			}
		}
	case strings.HasSuffix(text, "w"):
		v.Errorf("%s cannot be a weight", v.Key)
	default:
		t.setMaximumPercent(q, v, readPercent(v))
	}
}

func (t *translator) setMaximumPercent(q *queue, v hadoop.Value, percent float64) {
	switch {
	case percent == 0:
		// As a percentage it would yield to the guarantee.
		q.Maximum = policy.UniformSize(t.shared, policy.Portion{})
	case percent > 0 && percent < 100:
		q.Maximum = policy.UniformSize(t.shared, policy.Portion{Kind: policy.OfParent, Value: percent})
		if q.reach *= percent / 100; q.reach < q.share-1e-9 {
			v.Warnf("the maximum of %s is %.4g%% of the cluster, and is raised to its guarantee of %.4g%%", q.path, 100*q.reach, 100*q.share)
			q.reach = q.share
		}
	}
}

// checkCapacities judges the capacities of a queue's children together. List is the value that names them.
func (t *translator) checkCapacities(q *queue, children []*queue, list hadoop.Value) {
	mostPercent := fitPercentages(children, t.shared)
	switch {
	case slices.ContainsFunc(children, func(child *queue) bool { return child.kind == unreadable }):
	case t.legacyMode:
		t.checkLegacyMode(q, children, mostPercent, list)
	case mostPercent > 100+percentSlack:
		list.Warnf("the capacities of the children of %s add up to %.6g%%, and shrink in proportion", q.path, mostPercent)
	}
}

// percentSlack is that of the model, with room for the error of binary fractions.
const percentSlack = policy.PercentSlack + 1e-9

// fitPercentages shrinks siblings' percentages of each resource to at most 100. It returns the largest sum that they had.
func fitPercentages(siblings []*queue, resources []string) (most float64) {
	for _, name := range resources {
		sum := 0.0
		for _, q := range siblings {
			if portion := q.Guarantee[name]; portion.Kind == policy.OfParent {
				sum += portion.Value
			}
		}
		if most = max(most, sum); sum <= 100+percentSlack {
			continue
		}
		for _, q := range siblings {
			if portion := q.Guarantee[name]; portion.Kind == policy.OfParent {
				q.Guarantee[name] = policy.Portion{Kind: policy.OfParent, Value: min(portion.Value*100/sum, 100)}
			}
		}
	}
	return most
}

func (t *translator) checkLegacyMode(q *queue, children []*queue, percent float64, list hadoop.Value) {
	const remedy = "unless " + prefix + "legacy-queue-mode.enabled is false"
	first := children[max(slices.IndexFunc(children, func(child *queue) bool { return child.kind != nothing }), 0)]
	for _, child := range children {
		if child.kind != nothing && child.kind != first.kind {
			t.report.Errorf(child.At, "the capacity of %s is %s, and that of %s %s: siblings must be alike, %s",
				child.path, child.kind, first.path, first.kind, remedy)
			return
		}
	}
	mayBeZero := cmp.Or(q.whole, q).get("allow-zero-capacity-sum").Bool(false) || q.kind != percentage
	followsParent := q.parent != nil && first.kind != nothing && q.kind != unreadable
	switch {
	case followsParent && (q.kind == absolute) != (first.kind == absolute):
		t.report.Errorf(first.At, "the capacity of %s is %s, and that of its parent %s: both must be absolute or neither, %s",
			first.path, first.kind, cmp.Or(q.kind, percentage), remedy)
	case first.kind == percentage && math.Abs(percent-100) > percentSlack:
		list.Errorf("the capacities of the children of %s add up to %.6g, and must add up to 100", q.path, percent)
	case first.kind == nothing && !mayBeZero:
		list.Errorf("no child of %s has a capacity: they must add up to 100, unless it has allow-zero-capacity-sum", q.path)
	}
}
