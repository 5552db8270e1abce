package capacity

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policy/policyfile/hadoop"
)

// capacities reads the queues' guarantees and maximums, and checks them against each other.
type capacities struct {
	source
	// shared is the resources that the calculator counts.
	shared []string
	// legacyMode forbids vectors, and siblings whose capacities are of different kinds.
	legacyMode         bool
	warnedOfCalculator bool
}

func newCapacities(s source) *capacities {
	legacyMode := s.global("legacy-queue-mode.enabled").Bool(true)
	return &capacities{source: s, shared: s.readCalculator(), legacyMode: legacyMode}
}

// capacityKind is how a capacity is written, in the words of messages.
type capacityKind string

const (
	// nothing is 0%, or no capacity at all. It goes with every other kind.
	nothing    capacityKind = ""
	percentage capacityKind = "a percentage"
	weight     capacityKind = "a weight"
	absolute   capacityKind = "an absolute amount"
	vector     capacityKind = "a vector"
	// unreadable is a capacity that has been reported, and that no further check should trip over.
	unreadable capacityKind = "unreadable"
)

// readCapacity leaves the guarantee as it is if the queue gives none.
func (c *capacities) readCapacity(q *queue) {
	v := q.get("capacity")
	if !v.Set {
		return
	}
	failed := c.report.Watch()
	q.Guarantee, q.kind = nil, nothing
	switch text := v.Trimmed(); {
	case strings.HasPrefix(text, "["):
		q.Guarantee = c.readBracketed(v)
		if !isFixed(q.Guarantee) {
			q.kind = vector
		} else if q.Guarantee != nil {
			q.kind = absolute
		}
	case strings.HasSuffix(text, "w"):
		portion, fault := parsePortion("", text)
		if fault != "" || portion.Kind != policy.Weighted {
			v.Errorf("%s must be a weight from 0w to %dw, not %.80q", v.Key, policy.MaxWeight, text)
		}
		q.Guarantee, q.kind = policy.UniformSize(c.shared, portion), weight
	default:
		if percent := readPercent(v); percent > 0 {
			portion := policy.Portion{Kind: policy.OfParent, Value: percent}
			q.Guarantee, q.kind = policy.UniformSize(c.shared, portion), percentage
		}
	}
	if len(q.Guarantee.Fixed()) > 0 {
		q.parent.dividesAmounts = true
	}
	if failed() {
		// It stays a guarantee, so that the children's are not reported as shares of nothing.
		q.Guarantee, q.kind = policy.UniformSize(c.shared, policy.Portion{Kind: policy.Weighted}), unreadable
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

func (c *capacities) readMaximum(q *queue) {
	v := q.get("maximum-capacity")
	switch text := v.Trimmed(); {
	case !v.Set || sameValue(text, "-1"):
	case strings.HasPrefix(text, "["):
		q.Maximum = c.readBracketed(v)
		for _, name := range q.Maximum.Names() {
			if portion := q.Maximum[name]; portion.Kind == policy.Weighted {
				v.Errorf("%s cannot have a weight", v.Key)
			} else if portion.Value == 100 {
				delete(q.Maximum, name)
			}
		}
	case strings.HasSuffix(text, "w"):
		v.Errorf("%s cannot be a weight", v.Key)
	case isAboveAll(text):
		v.WarnOncef("", "%s is above 100%%, so it limits nothing", v.Key)
	default:
		c.setMaximumPercent(q, v, readPercent(v))
	}
	if c.legacyMode && len(q.Maximum) > 0 {
		warnOfOtherKind(q, v)
	}
}

func isAboveAll(percent string) bool {
	number, err := strconv.ParseFloat(percent, 64)
	return err == nil && number > 100
}

// warnOfOtherKind tells of a maximum that Hadoop passes over without a word, and that begins to bind in allot.
func warnOfOtherKind(q *queue, maximum hadoop.Value) {
	isAbsolute := strings.HasPrefix(maximum.Trimmed(), "[")
	if q.kind != nothing && q.kind != unreadable && isAbsolute != (q.kind == absolute) {
		maximum.WarnOncef("", "%s holds in allot, though Hadoop passes over it beside a capacity that is %s",
			maximum.Key, q.kind)
	}
}

func (c *capacities) setMaximumPercent(q *queue, v hadoop.Value, percent float64) {
	switch {
	case percent == 0:
		q.Maximum = policy.UniformSize(c.shared, policy.Portion{})
	case percent > 0 && percent < 100:
		q.Maximum = policy.UniformSize(c.shared, policy.Portion{Kind: policy.OfParent, Value: percent})
		q.maxShare *= percent / 100
		if q.maxShare < q.share-1e-9 {
			v.WarnOncef(q.path, "%s cannot reach its guarantee of %.4g%% of the cluster, since its maximum is %.4g%%",
				q.path, 100*q.share, 100*q.maxShare)
		}
	}
}

// checkCapacities judges the capacities of a queue's children together. List is the value that names them.
func (c *capacities) checkCapacities(q *queue, children []*queue, list hadoop.Value) {
	largestSum := fitPercentages(children, c.shared)
	switch {
	case slices.ContainsFunc(children, func(child *queue) bool { return child.kind == unreadable }):
	case c.legacyMode:
		c.checkLegacyMode(q, children, largestSum, list)
	case largestSum > 100+percentSlack:
		const format = "the capacities of the children of %s add up to %.6g%%, so the last get only what is left"
		list.WarnOncef(q.path, format, q.path, largestSum)
	}
}

// percentSlack is the model's slack, with a margin for the error of binary fractions.
const percentSlack = policy.PercentSlack + 1e-9

// fitPercentages cuts siblings' percentages of each resource to at most 100 in all. As in YARN, the siblings that are
// listed first keep theirs. It returns the largest sum that they had.
func fitPercentages(siblings []*queue, resources []string) (largest float64) {
	for _, name := range resources {
		sum := 0.0
		for _, q := range siblings {
			portion := q.Guarantee[name]
			if portion.Kind != policy.OfParent {
				continue
			}
			if sum+portion.Value > 100+percentSlack {
				q.Guarantee[name] = policy.Portion{Kind: policy.OfParent, Value: max(100-sum, 0)}
			}
			sum += portion.Value
		}
		largest = max(largest, sum)
	}
	return largest
}

func (c *capacities) checkLegacyMode(q *queue, children []*queue, percent float64, list hadoop.Value) {
	const remedy = "unless " + prefix + "legacy-queue-mode.enabled is false"
	hasCapacity := func(child *queue) bool { return child.kind != nothing }
	first := children[max(slices.IndexFunc(children, hasCapacity), 0)]
	for _, child := range children {
		if hasCapacity(child) && child.kind != first.kind {
			c.report.Errorf(child.At, "the capacity of %s is %s, and that of %s %s: siblings must be alike, %s",
				child.path, child.kind, first.path, first.kind, remedy)
			return
		}
	}
	mayBeZero := cmp.Or(q.whole, q).get("allow-zero-capacity-sum").Bool(false) || q.kind != percentage
	followsParent := q.parent != nil && first.kind != nothing && q.kind != unreadable
	switch {
	case followsParent && (q.kind == absolute) != (first.kind == absolute):
		c.report.Errorf(first.At,
			"the capacity of %s is %s, and that of its parent %s: both must be absolute or neither, %s",
			first.path, first.kind, cmp.Or(q.kind, percentage), remedy)
	case first.kind == percentage && math.Abs(percent-100) > percentSlack:
		list.Errorf("the capacities of the children of %s add up to %.6g, and must add up to 100", q.path, percent)
	case first.kind == nothing && !mayBeZero:
		list.Errorf("no child of %s has a capacity: they must add up to 100, unless it has allow-zero-capacity-sum",
			q.path)
	}
}
