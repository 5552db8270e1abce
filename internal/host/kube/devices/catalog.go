// Package devices counts DRA devices as resources. It reads objects that it is given, and talks to no cluster.
//
//	catalog.go, pool.go     the devices that exist, and each node's capacity in them
//	naming.go               the resource names that a device counts under
//	cost.go                 what an allocated device, or a part of one, counts as
//	survey.go, options.go   what a claim may come to cost, before it is allocated
//	selectors.go            which devices a class or a request selects
//	usage.go                whether devices are still free beside those in use
//	extended.go             the claim that meets a plain request for an extended resource
//
// Devices are counted, and not classes: classes overlap, so a limit on one could be passed by asking for another.
package devices

import (
	"cmp"
	"maps"
	"slices"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
)

// Catalog is the devices that exist. It is replaced when a slice, a class or the policy's names change. Its methods are
// for one goroutine.
type Catalog struct {
	selectors *Selectors
	naming    *naming
	pools     map[PoolID]*Pool
	local     map[string][]*Pool // by node
	shared    []*Pool            // the pools that any node may reach
	// capacity is by node. Under "" it has the devices that several nodes reach.
	capacity           map[string]Cost
	divisible, onNodes sets.Set[string]
	variants           map[string][]variant // by the key of a request
}

// NewCatalog returns a catalog without devices or classes.
func NewCatalog(selectors *Selectors) *Catalog {
	return &Catalog{selectors: selectors, naming: newNaming(nil, PolicyNames{})}
}

// Next returns the catalog of some slices and classes, given the names that the policy has for classes. It keeps the
// pools that have not changed, and sorts both lists.
func (c *Catalog) Next(
	all []*resourcev1.ResourceSlice, classes []*resourcev1.DeviceClass, names PolicyNames,
) *Catalog {
	next := &Catalog{
		selectors: c.selectors, naming: newNaming(classes, names), pools: map[PoolID]*Pool{},
		local: map[string][]*Pool{}, capacity: map[string]Cost{},
		divisible: sets.New[string](), onNodes: sets.New[string](),
	}
	if next.naming.equal(c.naming) {
		next.naming = c.naming
	}
	slices.SortFunc(all, func(a, b *resourcev1.ResourceSlice) int { return cmp.Compare(a.Name, b.Name) })
	var ids []PoolID
	byPool := map[PoolID][]*resourcev1.ResourceSlice{}
	for _, slice := range all {
		id := PoolID{slice.Spec.Driver, slice.Spec.Pool.Name}
		if byPool[id] == nil {
			ids = append(ids, id)
		}
		byPool[id] = append(byPool[id], slice)
	}
	for _, id := range ids {
		p := c.pools[id]
		if p == nil || next.naming != c.naming || !slices.Equal(p.slices, byPool[id]) {
			p = newPool(id, byPool[id], next.naming, c.selectors)
		}
		next.add(p)
	}
	return next
}

func (c *Catalog) add(p *Pool) {
	c.pools[p.ID] = p
	maps.Copy(c.divisible, p.divisible)
	for node, pieces := range p.capacity {
		c.capacity[node] = c.capacity[node].Plus(pieces)
		for name := range pieces {
			if node != "" {
				c.onNodes.Insert(name)
			}
		}
	}
	nodes := sets.New[string]()
	for _, slice := range p.slices {
		nodes.Insert(ptr.Deref(slice.Spec.NodeName, ""))
	}
	if nodes.Has("") {
		c.shared = append(c.shared, p)
		return
	}
	for node := range nodes {
		c.local[node] = append(c.local[node], p)
	}
}

// Pool returns a pool, or nil.
func (c *Catalog) Pool(id PoolID) *Pool { return c.pools[id] }

// PoolsFor returns a new list of the pools that a node may reach.
func (c *Catalog) PoolsFor(node string) []*Pool { return slices.Concat(c.local[node], c.shared) }

// Class returns a class, or nil. The pointer stays the same until some class or name changes.
func (c *Catalog) Class(name string) *resourcev1.DeviceClass { return c.naming.classes[name] }

// Capacity returns the devices that belong to a node.
func (c *Catalog) Capacity(node string) Cost { return c.capacity[node] }

// SharedCapacity returns the devices that several nodes reach.
func (c *Catalog) SharedCapacity() Cost { return c.capacity[""] }

// Divisible returns the names of the devices that are handed out in parts.
func (c *Catalog) Divisible() []string { return sets.List(c.divisible) }

// IsOnNodes reports whether some node has devices that count under a name.
func (c *Catalog) IsOnNodes(name string) bool { return c.onNodes.Has(name) }

// Difference is what must be counted anew when one catalog follows another.
type Difference struct {
	Nodes []string
	Pools []PoolID
	// Names is set if any class or name may mean something else.
	Names bool
}

// Since compares the catalog with an earlier one.
func (c *Catalog) Since(earlier *Catalog) (d Difference) {
	for _, node := range sets.List(sets.KeySet(c.capacity).Union(sets.KeySet(earlier.capacity))) {
		if node != "" && !maps.Equal(c.capacity[node], earlier.capacity[node]) {
			d.Nodes = append(d.Nodes, node)
		}
	}
	for id := range sets.KeySet(c.pools).Union(sets.KeySet(earlier.pools)) {
		if c.pools[id] != earlier.pools[id] {
			d.Pools = append(d.Pools, id)
		}
	}
	d.Names = c.naming != earlier.naming || !c.onNodes.Equal(earlier.onNodes)
	return d
}
