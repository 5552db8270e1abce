package entitlement

import (
	"math"

	"github.com/allot-scheduler/allot/internal/resource"
)

// Party is the terms of one participant in the division of one resource.
type Party struct {
	Weight           float64
	Minimum, Maximum int64
}

// shareAt returns a multiple of the party's weight, kept within its minimum and maximum.
func (p *Party) shareAt(multiple float64) int64 {
	return min(max(int64(min(p.Weight*multiple, resource.MaxTotal)), p.Minimum), p.Maximum)
}

// Divide returns each party's fair share of total: the same multiple of its weight for all, kept within its minimum and
// maximum, at the least multiple that uses up the total. Minimums are not scaled down, so the sum may be more.
func Divide(total int64, parties []Party) []int64 {
	var d divider
	for _, p := range parties {
		d.add(p, 1)
	}
	shares, multiple := make([]int64, len(parties)), d.multiple(total)
	for i := range parties {
		shares[i] = parties[i].shareAt(multiple)
	}
	return shares
}

// divider narrows down the multiple of a division. A party drops out once its share is the same at both ends of the
// range, so most of the steps look at few parties. It keeps its memory for the next division.
type divider struct {
	open    []alikeParties
	settled float64 // the sum of the other parties' shares
	// These are the sums of all shares at the ends of the whole range.
	least, most float64
}

// alikeParties is some parties whose shares are the same throughout the range. Minimum and Maximum are one party's
// shares at the two ends of the range.
type alikeParties struct {
	Party
	count float64
}

func (d *divider) reset() { *d = divider{open: d.open[:0]} }

func (d *divider) add(p Party, count float64) {
	ends := Party{p.Weight, p.shareAt(0), p.shareAt(math.MaxFloat32)}
	d.least, d.most = d.least+count*float64(ends.Minimum), d.most+count*float64(ends.Maximum)
	d.keep(alikeParties{ends, count})
}

// multiple returns the multiple of their weights at which the parties have their fair shares of a total.
func (d *divider) multiple(total int64) float64 {
	switch wanted := float64(total); {
	case d.least >= wanted:
		return 0
	case d.most <= wanted:
		return math.MaxFloat32
	default:
		return d.search(wanted)
	}
}

func (d *divider) keep(p alikeParties) {
	switch last := len(d.open) - 1; {
	case p.Minimum == p.Maximum:
		d.settled += p.count * float64(p.Minimum)
	case last >= 0 && d.open[last].Party == p.Party:
		d.open[last].count += p.count
	default:
		d.open = append(d.open, p)
	}
}

// search returns the least multiple at which the shares come to an amount. Numbers that are not negative are ordered as
// their bits are, so halving finds it exactly. Every other step tries a guess instead, which settles most parties
// early.
func (d *divider) search(wanted float64) float64 {
	low, high := uint64(0), math.Float64bits(math.MaxFloat32)
	for step := 0; low+1 < high; step++ {
		middle := low + (high-low)/2
		if step%2 == 0 && len(d.open) > 1 {
			if guess := math.Float64bits(d.guess(wanted)); low < guess && guess < high {
				middle = guess
			}
		}
		isEnough := d.narrow(math.Float64frombits(middle), wanted)
		if isEnough {
			high = middle
		} else {
			low = middle
		}
	}
	return math.Float64frombits(high)
}

// guess returns what the multiple would be if no open party met its minimum or its maximum.
func (d *divider) guess(wanted float64) float64 {
	var weights float64
	for i := range d.open {
		weights += d.open[i].count * d.open[i].Weight
	}
	return (wanted - d.settled) / weights
}

// narrow reports whether the shares at a multiple come to an amount, and makes that multiple an end of the range.
func (d *divider) narrow(multiple, wanted float64) (isEnough bool) {
	sum, open := d.settled, d.open
	for i := range open {
		sum += open[i].count * float64(open[i].shareAt(multiple))
	}
	d.open, isEnough = d.open[:0], sum >= wanted
	for _, p := range open {
		if isEnough {
			p.Maximum = p.shareAt(multiple)
		} else {
			p.Minimum = p.shareAt(multiple)
		}
		d.keep(p)
	}
	return isEnough
}
