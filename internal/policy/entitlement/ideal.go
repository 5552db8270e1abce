package entitlement

import "github.com/allot-scheduler/allot/internal/resource"

// Demand is what a queue has and wants of one resource. A parent's amounts are found from its children's.
type Demand struct {
	Bounds   *Bounds
	Children []*Demand

	Used, Pending int64
	// Protected is set for a leaf that gives nothing up.
	Protected bool

	// Ideal is the result.
	Ideal int64

	least, most int64
}

// Allocate sets the ideal allocation of a resource throughout a tree, whose root has total.
//
// A queue keeps what it uses up to its guarantee, and what is protected. The rest goes to those that want more, in
// proportion to their guarantees, and what they leave goes evenly to those without one. Unless balance is set, a leaf
// is given no more than its guarantee or its use, whichever is larger.
func (d *Demand) Allocate(name string, total int64, balance bool) {
	d.sumUp(name, balance)
	d.handDown(name, total)
}

// sumUp returns the use of the subtree's protected leaves.
func (d *Demand) sumUp(name string, balance bool) (protected int64) {
	guarantee := d.Bounds.Guarantee[name]
	if d.most = min(d.Used+d.Pending, resource.MaxTotal); !balance {
		d.most = min(d.most, max(d.Used, guarantee))
	}
	if d.Protected {
		protected = d.Used
	}
	if len(d.Children) > 0 {
		d.Used, d.most, protected = 0, 0, 0
		for _, child := range d.Children {
			protected += child.sumUp(name, balance)
			d.Used, d.most = d.Used+child.Used, min(d.most+child.most, resource.MaxTotal-1)
		}
	}
	if maximum, capped := d.Bounds.Maximum[name]; capped {
		d.most = min(d.most, maximum)
	}
	d.least = max(min(d.Used, guarantee), protected)
	d.most = max(d.most, d.least)
	return protected
}

func (d *Demand) handDown(name string, ideal int64) {
	if d.Ideal = ideal; len(d.Children) == 0 {
		return
	}
	claims := make([]Claim, len(d.Children))
	for i, child := range d.Children {
		claims[i] = Claim{float64(child.Bounds.Guarantee[name]), child.least, child.most}
	}
	for i, share := range Divide(ideal, claims) {
		if claims[i].Weight > 0 {
			claims[i] = Claim{0, share, share}
		} else {
			claims[i].Weight = 1
		}
	}
	for i, share := range Divide(ideal, claims) {
		d.Children[i].handDown(name, share)
	}
}

// Part returns a fraction of an amount, rounded down.
func Part(amount int64, fraction float64) int64 { return floor(float64(amount) * fraction) }
