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

	minimum, maximum int64
}

// Allocate sets the ideal allocation of a resource throughout a tree, whose root has total.
//
// A queue keeps what it uses up to its guarantee, and what is protected. The rest goes to the queues that want more, in
// proportion to their guarantees. What they leave goes evenly to the queues without a guarantee. Unless balance is set,
// a leaf is given no more than its guarantee or its use, whichever is larger.
func (d *Demand) Allocate(name string, total int64, balance bool) {
	d.sumUp(name, balance)
	d.distribute(name, total)
}

// sumUp returns the use of the subtree's protected leaves.
func (d *Demand) sumUp(name string, balance bool) (protected int64) {
	guarantee := d.Bounds.Guarantee[name]
	d.maximum = min(d.Used+d.Pending, resource.MaxTotal)
	if !balance {
		d.maximum = min(d.maximum, max(d.Used, guarantee))
	}
	if d.Protected {
		protected = d.Used
	}
	if len(d.Children) > 0 {
		d.Used, d.maximum, protected = 0, 0, 0
		for _, child := range d.Children {
			protected += child.sumUp(name, balance)
			d.Used += child.Used
			d.maximum = min(d.maximum+child.maximum, resource.MaxTotal-1)
		}
	}
	if maximum, capped := d.Bounds.Maximum[name]; capped {
		d.maximum = min(d.maximum, maximum)
	}
	d.minimum = max(min(d.Used, guarantee), protected)
	d.maximum = max(d.maximum, d.minimum)
	return protected
}

func (d *Demand) distribute(name string, ideal int64) {
	d.Ideal = ideal
	if len(d.Children) == 0 {
		return
	}
	parties := make([]Party, len(d.Children))
	for i, child := range d.Children {
		parties[i] = Party{float64(child.Bounds.Guarantee[name]), child.minimum, child.maximum}
	}
	// The first division settles the children that have a guarantee, and the second shares the rest evenly.
	for i, share := range Divide(ideal, parties) {
		if parties[i].Weight > 0 {
			parties[i] = Party{0, share, share}
		} else {
			parties[i].Weight = 1
		}
	}
	for i, share := range Divide(ideal, parties) {
		d.Children[i].distribute(name, share)
	}
}

// Part returns a fraction of an amount, rounded down.
func Part(amount int64, fraction float64) int64 { return floor(float64(amount) * fraction) }
