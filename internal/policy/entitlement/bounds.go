// Package entitlement is the arithmetic of sharing: what a policy's percentages and weights come to in a given cluster,
// fair shares, and the dynamic limits. It has no state.
package entitlement

import (
	"maps"
	"math"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

// Bounds is a queue's guarantee and maximum in a given cluster.
type Bounds struct {
	Guarantee resource.Amounts
	// Maximum is the queue's own. A percentage that comes to the whole cluster at any size is left out: the nodes
	// enforce that, and it must not keep an autoscaler from adding more.
	Maximum resource.Amounts
	// Ceiling is the tightest maximum on the queue's path.
	Ceiling resource.Amounts

	settings *policy.Queue
	isRoot   bool
	// cluster is what percentages refer to, and stated is the part of it that the policy gives.
	cluster, stated resource.Amounts
	divided         resource.Divided
	parts           map[string]part
}

// part is a guarantee of one resource.
type part struct {
	// exact is the amount before rounding, so that errors do not add up down the tree.
	exact float64
	// fraction is the least part of the cluster that it is, however the cluster grows. For a fixed guarantee that has
	// shrunk to fit, it holds until the guarantee has its full amount.
	fraction float64
}

// Root returns the bounds of a policy's root in a cluster, which counts the divided resources in parts.
func Root(p *policy.Policy, present resource.Amounts, divided resource.Divided) *Bounds {
	above := &Bounds{divided: divided}
	above.cluster, above.stated = p.FullSize(present, divided)
	b := above.child(p.Root, nil)
	b.isRoot, b.parts = true, map[string]part{}
	for name, amount := range b.cluster {
		b.parts[name] = part{exact: float64(amount)}
	}
	return b
}

// fractionOf returns the part of the cluster that percentages of the queue's guarantee can count on.
func (b *Bounds) fractionOf(name string) float64 {
	switch {
	case b.isRoot:
		return 1
	case b.settings.Guarantee[name].Kind == policy.Fixed:
		return 0
	}
	return b.parts[name].fraction
}

// isWhole reports whether a fraction is all of the cluster, but for rounding.
func isWhole(fraction float64) bool { return fraction >= 1-1e-9 }

// MaximumFollowsNodes reports whether the maximum of a resource is a percentage of the nodes that there are now.
func (b *Bounds) MaximumFollowsNodes(name string) bool {
	_, isStated := b.stated[name]
	return b.settings.Maximum[name].Kind != policy.Fixed && b.settings.Maximum[name].Value > 0 && !isStated
}

// GuaranteeFollowsNodes is the same for the guarantee.
func (b *Bounds) GuaranteeFollowsNodes(name string) bool {
	_, isStated := b.stated[name]
	return b.settings.Guarantee[name].Kind != policy.Fixed && !isStated
}

// FixedGuarantee returns the guarantee as a policy would give it, in whole pieces.
func (b *Bounds) FixedGuarantee() policy.Size {
	return policy.FixedSize(b.divided.InPieces(b.Guarantee))
}

// Follows reports whether a queue's bounds depend on the cluster's size or on its siblings.
func Follows(q, parent *policy.Queue) bool {
	return len(q.Guarantee.Fixed()) < len(q.Guarantee) || len(q.Maximum.Fixed()) < len(q.Maximum) ||
		parent != nil && parent.ShareBy == policy.ShareByCapacity
}

// Children returns the bounds of all of a queue's children, given in the order in which they came to be.
func (b *Bounds) Children(children []*policy.Queue) []*Bounds {
	guarantees, divided := make([]map[string]part, len(children)), map[string]bool{}
	for i := range children {
		guarantees[i] = map[string]part{}
	}
	for _, child := range children {
		for name := range child.Guarantee {
			if !divided[name] {
				divided[name] = true
				b.divide(name, children, guarantees)
			}
		}
	}
	bounds := make([]*Bounds, len(children))
	for i, child := range children {
		bounds[i] = b.child(child, guarantees[i])
	}
	return bounds
}

// divide shares out the guarantee of one resource: amounts first, then percentages of what is left, then weights.
func (b *Bounds) divide(name string, children []*policy.Queue, guarantees []map[string]part) {
	each := func(kind policy.PortionKind, do func(i int, portion policy.Portion)) {
		for i, child := range children {
			if portion, named := child.Guarantee[name]; named && child.Draining {
				guarantees[i][name] = part{exact: float64(b.divided.Count(name, portion.Amount))}
			} else if named && portion.Kind == kind {
				do(i, portion)
			}
		}
	}
	var taken, percent, weights float64
	mustFit, whole := b.settings.ShareBy == policy.ShareByCapacity, b.parts[name].exact
	each(policy.Fixed, func(i int, p policy.Portion) {
		// A created queue, which has no name, takes nothing from the queues that were there before it.
		guarantees[i][name] = part{}
		amount := float64(b.divided.Count(name, p.Amount))
		if !mustFit || children[i].Name != "" || taken+amount <= whole {
			guarantees[i][name] = part{exact: amount}
		}
		taken += guarantees[i][name].exact
	})
	if mustFit && taken > whole {
		fraction := max(b.fractionOf(name), b.parts[name].fraction)
		each(policy.Fixed, func(i int, _ policy.Portion) {
			amount := guarantees[i][name].exact
			guarantees[i][name] = part{amount * (whole / taken), amount / taken * fraction}
		})
	}
	// What fixed amounts leave of a small cluster may be nothing.
	left := part{fraction: b.fractionOf(name)}
	if taken > 0 {
		left.fraction = 0
	}
	each(policy.OfCluster, func(i int, p policy.Portion) {
		guarantees[i][name] = part{float64(b.cluster[name]), 1}.times(p.Value, 100)
		taken += guarantees[i][name].exact
		left.fraction = max(left.fraction-guarantees[i][name].fraction, 0)
	})
	left.exact = max(whole-taken, 0)
	each(policy.OfParent, func(i int, p policy.Portion) {
		// Only created queues can come to more than the whole, and then the latecomers get nothing.
		guarantees[i][name] = part{}
		if percent+p.Value <= 100+policy.PercentSlack+1e-9 {
			guarantees[i][name] = left.times(p.Value, 100)
			percent += p.Value
		}
	})
	left = left.times(max(100-percent, 0)/100, 1)
	each(policy.Weighted, func(_ int, p policy.Portion) { weights += p.Value })
	each(policy.Weighted, func(i int, p policy.Portion) {
		guarantees[i][name] = left.times(p.Value, max(weights, math.SmallestNonzeroFloat64))
	})
}

func (p part) times(numerator, denominator float64) part {
	return part{p.exact * numerator / denominator, p.fraction * numerator / denominator}
}

func (b *Bounds) child(q *policy.Queue, guarantee map[string]part) *Bounds {
	c := &Bounds{
		Guarantee: resource.Amounts{}, Maximum: resource.Amounts{}, Ceiling: resource.Amounts{},
		settings: q, cluster: b.cluster, stated: b.stated, divided: b.divided, parts: guarantee,
	}
	for name, own := range guarantee {
		c.Guarantee[name] = floor(own.exact)
		// A float64 cannot hold every fixed amount exactly.
		fixed := b.divided.Count(name, q.Guarantee[name].Amount)
		if q.Guarantee[name].Kind == policy.Fixed && own.exact == float64(fixed) {
			c.Guarantee[name] = fixed
		}
	}
	maps.Copy(c.Ceiling, b.Ceiling)
	for name, portion := range q.Maximum {
		amount := b.divided.Count(name, portion.Amount)
		if portion.Kind != policy.Fixed {
			whole := b.cluster[name]
			if above, capped := b.Ceiling[name]; capped && portion.Kind == policy.OfParent {
				whole = min(whole, above)
			}
			amount = floor(float64(whole) * portion.Value / 100)
			fraction := portion.Value / 100
			// Among capacities, a maximum holds even against the guarantee.
			if b.settings == nil || b.settings.ShareBy != policy.ShareByCapacity {
				amount, fraction = max(amount, c.Guarantee[name]), max(fraction, c.fractionOf(name))
			}
			if amount >= b.cluster[name] && portion.Value > 0 && isWhole(fraction) {
				continue
			}
		}
		c.Maximum[name] = amount
		if above, capped := b.Ceiling[name]; !capped || amount < above {
			c.Ceiling[name] = amount
		}
	}
	return c
}

// slack absorbs the error of binary fractions, so that a tenth of ten is one.
const slack = 1e-14

func floor(x float64) int64 { return int64(min(math.Floor(x*(1+slack)), resource.MaxTotal)) }

// roundUp returns the least multiple of step that is no less than x. A step of 0 counts as 1.
func roundUp(x float64, step int64) int64 {
	unit := float64(max(step, 1))
	return int64(min(math.Ceil(x/unit*(1-slack))*unit, resource.MaxTotal))
}
