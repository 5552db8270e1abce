package state

import (
	"slices"

	"github.com/allot-scheduler/allot/internal/resource"
)

// Measure gives the amount of each resource that counts as a share of 1.
type Measure struct {
	// Named gives the amounts of the resources that it names, and Others gives the rest. Either may be nil.
	Named  *resource.Limit
	Others *resource.Vector
	// On is the resources that count at all.
	On ResourceSet
}

// ResourceSet is some resources, in every pool. Nil is all.
type ResourceSet []resource.ID

// Has reports whether a resource is in the set.
func (s ResourceSet) Has(id resource.ID) bool { return s == nil || slices.Contains(s, id) }

// ResourceSet returns the set of some resources, and nil for no names.
func (c *Cluster) ResourceSet(names []string) (set ResourceSet) {
	for _, name := range names {
		set = append(set, c.Names.ID(name))
		for _, pool := range c.Policy.Pools {
			set = append(set, c.Names.ID(resource.InPool(name, pool.Name)))
		}
	}
	return set
}

// OfCluster measures some resources against the cluster's capacity.
func (c *Cluster) OfCluster(on ResourceSet) Measure { return Measure{Others: &c.Capacity, On: on} }

// Against measures against a vector.
func Against(whole *resource.Vector) Measure { return Measure{Others: whole} }

// Whole returns the amount of a resource that counts as 1, or 0 if the resource does not count.
func (m Measure) Whole(id resource.ID) int64 {
	if !m.On.Has(id) {
		return 0
	}
	if m.Named != nil {
		if amount, named := m.Named.Get(id); named {
			return amount
		}
	}
	if m.Others == nil {
		return 0
	}
	return m.Others.At(id)
}

// Fraction returns the share that an amount is of one resource.
func (m Measure) Fraction(id resource.ID, amount int64) float64 {
	if whole := m.Whole(id); whole > 0 {
		return float64(amount) / float64(whole)
	}
	return 0
}

// Dominant returns the resource of which v has the largest fraction, and that fraction.
func (m Measure) Dominant(v resource.Vector) (dominant resource.ID, share float64) {
	for id, amount := range v.All() {
		if fraction := m.Fraction(id, amount); fraction > share {
			dominant, share = id, fraction
		}
	}
	return dominant, share
}

// Share returns the dominant share: the largest fraction that v has of any resource.
func (m Measure) Share(v resource.Vector) float64 {
	_, share := m.Dominant(v)
	return share
}
