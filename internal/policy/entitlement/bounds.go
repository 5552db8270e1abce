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
	// Maximum is the queue's own. A percentage that comes to the whole cluster is left out: the nodes enforce that, and
	// it must not keep an autoscaler from adding more.
	Maximum resource.Amounts
	// Ceiling is the tightest maximum on the queue's path.
	Ceiling resource.Amounts

	settings *policy.Queue
	cluster  resource.Amounts
	divided  resource.Divided
	exact    map[string]float64 // the guarantee before rounding, so that errors do not add up down the tree
}

// Root returns the bounds of a policy's root.
func Root(root *policy.Queue, cluster resource.Amounts) *Bounds {
	return RootInParts(root, cluster, nil)
}

// RootInParts is Root for a cluster that counts some resources in parts, as all bounds below it then do.
func RootInParts(root *policy.Queue, cluster resource.Amounts, divided resource.Divided) *Bounds {
	b := (&Bounds{cluster: cluster, divided: divided}).child(root, nil)
	b.exact = map[string]float64{}
	for name, amount := range cluster {
		b.exact[name] = float64(amount)
	}
	return b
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
	guarantees, divided := make([]map[string]float64, len(children)), map[string]bool{}
	for i := range children {
		guarantees[i] = map[string]float64{}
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
func (b *Bounds) divide(name string, children []*policy.Queue, guarantees []map[string]float64) {
	each := func(kind policy.PortionKind, do func(i int, portion policy.Portion)) {
		for i, child := range children {
			if portion, named := child.Guarantee[name]; named && child.Draining {
				guarantees[i][name] = float64(b.divided.Count(name, portion.Amount))
			} else if named && portion.Kind == kind {
				do(i, portion)
			}
		}
	}
	var taken, percent, weights float64
	mustFit := b.settings.ShareBy == policy.ShareByCapacity
	each(policy.Fixed, func(i int, p policy.Portion) {
		// A created queue, which has no name, takes nothing from the queues that were there before it.
		guarantees[i][name] = 0
		amount := float64(b.divided.Count(name, p.Amount))
		if !mustFit || children[i].Name != "" || taken+amount <= b.exact[name] {
			guarantees[i][name] = amount
		}
		taken += guarantees[i][name]
	})
	if mustFit && taken > b.exact[name] {
		each(policy.Fixed, func(i int, _ policy.Portion) { guarantees[i][name] *= b.exact[name] / taken })
	}
	each(policy.OfCluster, func(i int, p policy.Portion) {
		guarantees[i][name] = float64(b.cluster[name]) * p.Value / 100
		taken += guarantees[i][name]
	})
	left := max(b.exact[name]-taken, 0)
	each(policy.OfParent, func(i int, p policy.Portion) {
		// Only created queues can come to more than the whole, and then the latecomers get nothing.
		guarantees[i][name] = 0
		if percent+p.Value <= 100+policy.PercentSlack+1e-9 {
			guarantees[i][name] = left * p.Value / 100
			percent += p.Value
		}
	})
	left *= max(100-percent, 0) / 100
	each(policy.Weighted, func(_ int, p policy.Portion) { weights += p.Value })
	each(policy.Weighted, func(i int, p policy.Portion) {
		guarantees[i][name] = left * p.Value / max(weights, math.SmallestNonzeroFloat64)
	})
}

func (b *Bounds) child(q *policy.Queue, guarantee map[string]float64) *Bounds {
	c := &Bounds{
		Guarantee: resource.Amounts{}, Maximum: resource.Amounts{}, Ceiling: resource.Amounts{},
		settings: q, cluster: b.cluster, divided: b.divided, exact: guarantee,
	}
	for name, exact := range guarantee {
		c.Guarantee[name] = floor(exact)
		// A float64 cannot hold every fixed amount exactly.
		fixed := b.divided.Count(name, q.Guarantee[name].Amount)
		if q.Guarantee[name].Kind == policy.Fixed && exact == float64(fixed) {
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
			amount = max(floor(float64(whole)*portion.Value/100), c.Guarantee[name])
			if amount >= b.cluster[name] && portion.Value > 0 {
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
