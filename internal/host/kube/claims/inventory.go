package claims

import (
	"cmp"
	"slices"

	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/dynamic-resource-allocation/structured"
	"k8s.io/utils/ptr"
)

type poolID struct{ driver, name string }

// pool is the slices of one pool of devices. It is never changed, so equal pointers mean equal devices.
type pool struct {
	id     poolID
	slices []*resourcev1.ResourceSlice
}

// catalog is the devices that exist. It is replaced when a slice or a class changes.
type catalog struct {
	classes []*resourcev1.DeviceClass
	pools   map[poolID]*pool
	local   map[string][]*pool // by node
	shared  []*pool            // the pools that any node may reach
}

// newCatalog keeps the pools of the earlier catalog that have not changed.
func newCatalog(earlier *catalog, all []*resourcev1.ResourceSlice, classes []*resourcev1.DeviceClass) *catalog {
	slices.SortFunc(classes, func(a, b *resourcev1.DeviceClass) int { return cmp.Compare(a.Name, b.Name) })
	slices.SortFunc(all, func(a, b *resourcev1.ResourceSlice) int { return cmp.Compare(a.Name, b.Name) })
	c := &catalog{classes: classes, pools: map[poolID]*pool{}, local: map[string][]*pool{}}
	var ids []poolID
	for _, slice := range all {
		id := poolID{slice.Spec.Driver, slice.Spec.Pool.Name}
		if c.pools[id] == nil {
			c.pools[id] = &pool{id: id}
			ids = append(ids, id)
		}
		c.pools[id].slices = append(c.pools[id].slices, slice)
	}
	for _, id := range ids {
		if old := earlier.pools[id]; old != nil && slices.Equal(old.slices, c.pools[id].slices) {
			c.pools[id] = old
		}
		c.index(c.pools[id])
	}
	return c
}

func (c *catalog) index(p *pool) {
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

// usage is the allocated devices of a pool. A device that is not shared has no share ID.
type usage = sets.Set[structured.SharedDeviceID]

// inventory is the devices that are allocated or reserved at one moment.
type inventory struct {
	epoch     uint64
	allocated *structured.AllocatedState
	shares    map[poolID][]structured.SharedDeviceID
	byPool    map[*pool]usage // filled on demand
}

func newInventory(allocated *structured.AllocatedState, epoch uint64) *inventory {
	shares := map[poolID][]structured.SharedDeviceID{}
	for share := range allocated.AllocatedSharedDeviceIDs {
		id := poolID{share.Driver.String(), share.Pool.String()}
		shares[id] = append(shares[id], share)
	}
	return &inventory{epoch: epoch, allocated: allocated, shares: shares, byPool: map[*pool]usage{}}
}

func (i *inventory) usageOf(p *pool) usage {
	if used, known := i.byPool[p]; known {
		return used
	}
	used := sets.New(i.shares[p.id]...)
	for _, slice := range p.slices {
		for d := range slice.Spec.Devices {
			id := structured.MakeDeviceID(p.id.driver, p.id.name, slice.Spec.Devices[d].Name)
			if i.allocated.AllocatedDevices.Has(id) {
				used.Insert(structured.MakeSharedDeviceID(id, nil))
			}
		}
	}
	i.byPool[p] = used
	return used
}

// problem is all that the result of a search depends on. Results are remembered with their problems, so they need no
// invalidation, and they hold again when a gang that was rolled back takes the same devices as before.
type problem struct {
	specs   string // of the claims to allocate
	node    *v1.Node
	classes []*resourcev1.DeviceClass
	pools   []*pool
	used    []usage // for each pool
}

func (p *problem) measure(i *inventory) {
	p.used = make([]usage, len(p.pools))
	for n, pool := range p.pools {
		p.used[n] = i.usageOf(pool)
	}
}

// result is the outcome of one search. It has an allocation for each claim, or none.
type result struct {
	problem
	allocations []resourcev1.AllocationResult
	err         error
	// releasedIn is the turn in which a pod gave these devices back, if the result stems from that.
	releasedIn uint64
}

// answers reports whether the result holds for a problem.
func (r *result) answers(p *problem) bool {
	sameDevices := r.node == p.node && slices.Equal(r.classes, p.classes) && slices.Equal(r.pools, p.pools)
	if r.specs != p.specs || !sameDevices {
		return false
	}
	for n, now := range p.used {
		var holds bool
		switch then := r.used[n]; {
		case r.allocations == nil:
			holds = now.IsSuperset(then)
		case !r.takesFrom(p.pools[n].id):
			holds = true
		case r.releasedIn != 0:
			holds = then.IsSuperset(now)
		default:
			// The devices would still do if others had been freed, but the claim may prefer the freed devices.
			holds = then.Equal(now)
		}
		if !holds {
			return false
		}
	}
	return true
}

func (r *result) devices(yield func(resourcev1.DeviceRequestAllocationResult) bool) {
	for _, allocation := range r.allocations {
		for _, device := range allocation.Devices.Results {
			if !yield(device) {
				return
			}
		}
	}
}

func (r *result) takesFrom(id poolID) bool {
	for device := range r.devices {
		if id == (poolID{device.Driver, device.Pool}) {
			return true
		}
	}
	return false
}

// released returns a result that lets a pod take its devices again, beside all that was allocated while it had them.
func (r *result) released(before *inventory, turn uint64) *result {
	own := usage{}
	for d := range r.devices {
		if !ptr.Deref(d.AdminAccess, false) {
			own.Insert(structured.MakeSharedDeviceID(structured.MakeDeviceID(d.Driver, d.Pool, d.Device), d.ShareID))
		}
	}
	again := &result{problem: r.problem, allocations: r.allocations, releasedIn: turn}
	again.measure(before)
	for n, used := range again.used {
		again.used[n] = used.Difference(own)
	}
	return again
}
