package devices

import (
	"cmp"
	"maps"
	"slices"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/utils/ptr"
)

// maxRemembered bounds the requests whose surveys a pool or a catalog keeps.
const maxRemembered = 256

// request is a plain request, or one alternative.
type request = resourcev1.ExactDeviceRequest

func keyOf(r *request) string {
	key, _ := r.Marshal() // generated code that writes to memory, with maps in key order
	return string(key)
}

func takesAll(r *request) bool { return r.AllocationMode == resourcev1.DeviceAllocationModeAll }

// survey is the devices of one pool that a request could be given.
type survey struct {
	// kinds has each distinct cost of a single device, by its key.
	kinds map[string]Cost
	// These are sums: by node, of the devices that all nodes reach, and of the devices that some nodes reach.
	byNode                map[string]Cost
	everywhere, somewhere Cost
}

func (p *Pool) survey(r *request, key string, selected *selection) *survey {
	if known := p.surveys[key]; known != nil {
		return known
	}
	s := &survey{kinds: map[string]Cost{}, byNode: map[string]Cost{}}
	for _, d := range p.devices {
		if !slices.Contains(d.classes, r.DeviceClassName) || !d.hasCapacityFor(r) || !selected.accepts(d) {
			continue
		}
		cost := d.costOf(d.consumedBy(r.Capacity))
		s.kinds[cost.Key()] = cost
		switch {
		case d.node != "":
			s.byNode[d.node] = s.byNode[d.node].Plus(cost)
		case d.isOnAllNodes:
			s.everywhere = s.everywhere.Plus(cost)
		default:
			s.somewhere = s.somewhere.Plus(cost)
		}
	}
	if p.surveys == nil || len(p.surveys) == maxRemembered {
		p.surveys = map[string]*survey{}
	}
	p.surveys[key] = s
	return s
}

func (d *device) hasCapacityFor(r *request) bool {
	for name, asked := range ptr.Deref(r.Capacity, resourcev1.CapacityRequirements{}).Requests {
		if capacity, has := d.Capacity[name]; !has || asked.Cmp(capacity.Value) > 0 {
			return false
		}
	}
	return true
}

func (c *Catalog) survey(r *request) (surveys []*survey) {
	key, selected := keyOf(r), c.selectors.newSelection(r.Selectors)
	for _, p := range c.pools {
		if p.classes.Has(r.DeviceClassName) {
			surveys = append(surveys, p.survey(r, key, selected))
		}
	}
	return surveys
}

// variant is one cost that a request may come to.
type variant struct {
	cost Cost
	// kind, unless it is empty, is the key of the cost that each device must have.
	kind string
	// isShared is set unless the devices are sure to be those of a single node.
	isShared bool
}

// variantsOf returns at least one variant, the cheapest first.
func (c *Catalog) variantsOf(r *request) []variant {
	key := keyOf(r)
	if c.variants[key] == nil {
		if c.variants == nil || len(c.variants) == maxRemembered {
			c.variants = map[string][]variant{}
		}
		c.variants[key] = c.findVariants(r)
	}
	return c.variants[key]
}

func (c *Catalog) findVariants(r *request) []variant {
	if ptr.Deref(r.AdminAccess, false) {
		return []variant{{isShared: true}}
	}
	count := max(r.Count, 1)
	ofClass := kindsIn(c.survey(&request{DeviceClassName: r.DeviceClassName, Capacity: r.Capacity}))
	// A node that an autoscaler has yet to add may have the devices, so the request counts all the same.
	if len(ofClass) == 0 {
		return []variant{{cost: c.naming.guess(r.DeviceClassName, count)}}
	}
	var variants []variant
	switch {
	case takesAll(r):
		for _, sum := range sumsIn(c.survey(r)) {
			variants = append(variants, variant{cost: sum, isShared: !isOnNode(sum)})
		}
	case len(ofClass) > 1:
		variants = variantsByKind(kindsIn(c.survey(r)), count)
	}
	if len(variants) == 0 {
		return []variant{{cost: ofClass[0].Times(count), isShared: !isOnNode(ofClass[0])}}
	}
	return variants
}

func variantsByKind(kinds []Cost, count int64) (variants []variant) {
	for _, kind := range kinds {
		variants = append(variants, variant{cost: kind.Times(count), kind: kind.Key(), isShared: !isOnNode(kind)})
	}
	// A node may have enough devices only if it gives some of each kind.
	if count > 1 && len(kinds) > 1 {
		mixed := variants[0]
		for _, v := range variants[1:] {
			mixed = mixed.or(v)
		}
		variants = append(variants, mixed)
	}
	return variants
}

func (v variant) or(other variant) variant {
	return variant{cost: either(v.cost, other.cost), isShared: v.isShared || other.isShared}
}

func isOnNode(cost Cost) bool {
	for _, amount := range cost {
		if amount.OfNode > 0 {
			return true
		}
	}
	return false
}

func kindsIn(surveys []*survey) []Cost {
	kinds := map[string]Cost{}
	for _, s := range surveys {
		maps.Copy(kinds, s.kinds)
	}
	return cheapestFirst(kinds)
}

// sumsIn returns what all the devices that a node reaches may add up to. Of the pools that go by a node's labels, a
// node is taken to reach none, one or all.
func sumsIn(surveys []*survey) []Cost {
	var everywhere, somewhere Cost
	byNode, reached := map[string]Cost{}, map[string]Cost{"": nil}
	for _, s := range surveys {
		for node, sum := range s.byNode {
			byNode[node] = byNode[node].Plus(sum)
		}
		everywhere, somewhere = everywhere.Plus(s.everywhere), somewhere.Plus(s.somewhere)
		reached[s.somewhere.Key()] = s.somewhere
	}
	reached[somewhere.Key()] = somewhere
	local := map[string]Cost{"": nil}
	for _, sum := range byNode {
		local[sum.Key()] = sum
	}
	sums := map[string]Cost{}
	for _, own := range local {
		for _, other := range reached {
			if sum := own.Plus(other).Plus(everywhere); len(sum) > 0 {
				sums[sum.Key()] = sum
			}
		}
	}
	return cheapestFirst(sums)
}

// cheapestFirst puts a node's own devices before equal ones that other nodes could use too.
func cheapestFirst(byKey map[string]Cost) []Cost {
	return slices.SortedFunc(maps.Values(byKey), func(a, b Cost) int {
		return cmp.Or(cmp.Compare(a.size(), b.size()), cmp.Compare(b.Key(), a.Key()))
	})
}
