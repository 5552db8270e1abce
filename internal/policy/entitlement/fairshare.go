package entitlement

import (
	"math"
	"slices"

	"github.com/allot-scheduler/allot/internal/resource"
)

// Party is the terms of one participant in the division of one resource.
type Party struct {
	Weight           float64
	Minimum, Maximum int64
}

// Divide returns each party's fair share of total: the same multiple of its weight for all, kept within its minimum and
// maximum, at the least multiple that uses up the total. Minimums are not scaled down, so the sum may be more.
func Divide(total int64, parties []Party) []int64 {
	shares := make([]int64, len(parties))
	at := func(multiple float64) (sum float64) {
		for i, p := range parties {
			shares[i] = min(max(int64(min(p.Weight*multiple, resource.MaxTotal)), p.Minimum), p.Maximum)
			sum += float64(shares[i])
		}
		return sum
	}
	// Non-negative floats are ordered as their bits are, so 63 halvings find the least multiple exactly.
	low, high := uint64(0), math.Float64bits(math.MaxFloat32)
	wanted := min(float64(total), at(math.MaxFloat32))
	for low < high {
		if middle := low + (high-low)/2; at(math.Float64frombits(middle)) >= wanted {
			high = middle
		} else {
			low = middle + 1
		}
	}
	at(math.Float64frombits(low))
	return shares
}

// FairShares divides a parent's share among the given children, in the resources that it shares on. With all children
// it gives the steady shares, and with the children that have jobs the instantaneous shares. Root has the cluster.
func (b *Bounds) FairShares(share resource.Amounts, children []*Bounds) []resource.Amounts {
	shares := make([]resource.Amounts, len(children))
	for i := range shares {
		shares[i] = resource.Amounts{}
	}
	parties := make([]Party, len(children))
	for name, total := range share {
		plain, pool := resource.SplitPool(name)
		if on := b.settings.ShareOn; on != nil && !slices.Contains(on, plain) {
			continue
		}
		for i, child := range children {
			parties[i] = Party{child.settings.Weight, child.Guarantee[name], resource.MaxTotal}
			if maximum, capped := child.Maximum[name]; capped {
				parties[i].Maximum = maximum
			}
			if pool != "" && !child.settings.Parent && !child.settings.MayUse(pool) {
				parties[i].Maximum = 0
			}
		}
		for i, amount := range Divide(total, parties) {
			shares[i][name] = amount
		}
	}
	return shares
}
