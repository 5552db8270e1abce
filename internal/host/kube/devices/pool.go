package devices

import (
	"cmp"
	"maps"
	"slices"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
)

// PoolID identifies a pool.
type PoolID struct{ Driver, Name string }

// PoolOf returns the pool of an allocated device.
func PoolOf(result *resourcev1.DeviceRequestAllocationResult) PoolID {
	return PoolID{result.Driver, result.Pool}
}

// Pool is the slices of one pool of devices. Its devices never change, so equal pointers mean equal devices.
type Pool struct {
	ID PoolID

	slices []*resourcev1.ResourceSlice
	// The rest is of the latest generation of the slices.
	devices  []*device
	byName   map[string]*device
	counters map[string]map[string]resourcev1.Counter // by counter set
	classes  sets.Set[string]                         // that select any of the devices
	// capacity has the pieces of each name by node, and under "" the pieces that several nodes reach.
	capacity  map[string]Cost
	divisible sets.Set[string]
	surveys   map[string]*survey // by the key of a request; for the owner's goroutine alone
}

type device struct {
	*resourcev1.Device
	driver string
	// node is empty if several nodes reach the device, or a device that it shares counters with.
	node           string
	isOnAllNodes   bool
	classes, names []string
	// size is less than one for a partition.
	size fraction
}

func (d *device) isShareable() bool { return ptr.Deref(d.AllowMultipleAllocations, false) }

// device returns nil if the pool, which may be nil, has no such device.
func (p *Pool) device(name string) *device {
	if p == nil {
		return nil
	}
	return p.byName[name]
}

func newPool(id PoolID, all []*resourcev1.ResourceSlice, n *naming, selectors *Selectors) *Pool {
	p := &Pool{
		ID: id, slices: all, byName: map[string]*device{}, counters: map[string]map[string]resourcev1.Counter{},
		classes: sets.New[string](), capacity: map[string]Cost{}, divisible: sets.New[string](),
	}
	byGeneration := func(a, b *resourcev1.ResourceSlice) int {
		return cmp.Compare(a.Spec.Pool.Generation, b.Spec.Pool.Generation)
	}
	latest := slices.MaxFunc(all, byGeneration)
	for _, slice := range all {
		if byGeneration(slice, latest) == 0 {
			p.read(&slice.Spec)
		}
	}
	classes := slices.Sorted(maps.Keys(n.classes))
	for _, d := range p.devices {
		d.size = p.sizeOf(d)
		for _, class := range classes {
			if selectors.classSelects(n.classes[class], d) {
				d.classes = append(d.classes, class)
			}
		}
		p.classes.Insert(d.classes...)
	}
	n.name(p.devices)
	p.locatePartitions()
	p.count()
	return p
}

func (p *Pool) read(slice *resourcev1.ResourceSliceSpec) {
	for _, set := range slice.SharedCounters {
		p.counters[set.Name] = set.Counters
	}
	for i := range slice.Devices {
		d := &device{Device: &slice.Devices[i], driver: slice.Driver}
		d.node = ptr.Deref(cmp.Or(slice.NodeName, d.NodeName), "")
		d.isOnAllNodes = ptr.Deref(slice.AllNodes, false) || ptr.Deref(d.AllNodes, false)
		if p.byName[d.Name] == nil {
			p.byName[d.Name] = d
			p.devices = append(p.devices, d)
		}
	}
}

// sizeOf takes each counter set for one piece.
func (p *Pool) sizeOf(d *device) (size fraction) {
	for _, consumed := range d.ConsumesCounters {
		// A counter of 1 only marks a place, such as one memory slice, so taking all of it says nothing of size.
		var amounts, places []float64
		for name, counter := range p.counters[consumed.CounterSet] {
			taken, total := consumed.Counters[name].Value, counter.Value.AsApproximateFloat64()
			if total > 1 {
				amounts = append(amounts, taken.AsApproximateFloat64()/total)
			} else if total > 0 {
				places = append(places, taken.AsApproximateFloat64()/total)
			}
		}
		part := fractionOf(amounts)
		if part.largest == 0 {
			part.largest = fractionOf(places).mean
		}
		if len(amounts) == 0 {
			part.mean = part.largest
		}
		size = fraction{size.largest + part.largest, size.mean + part.mean}
	}
	if size.largest == 0 {
		return fraction{1, 1}
	}
	return size
}

// locatePartitions takes the devices off their nodes whose counters other nodes use too.
func (p *Pool) locatePartitions() {
	for hasMoved := true; hasMoved; {
		hasMoved = false
		nodes := map[string]string{} // by counter set
		for _, d := range p.devices {
			for _, consumed := range d.ConsumesCounters {
				node, isKnown := nodes[consumed.CounterSet]
				nodes[consumed.CounterSet] = d.node
				if isKnown && node != d.node {
					nodes[consumed.CounterSet] = ""
				}
			}
		}
		for _, d := range p.devices {
			for _, consumed := range d.ConsumesCounters {
				if d.node != "" && nodes[consumed.CounterSet] == "" {
					d.node, hasMoved = "", true
				}
			}
		}
	}
}

func (p *Pool) count() {
	counted := sets.New[[2]string]() // a name and a counter set
	for _, d := range p.devices {
		if d.size != (fraction{1, 1}) || d.isShareable() && len(d.Capacity) > 0 {
			p.divisible.Insert(d.names...)
		}
		for _, name := range d.names {
			pieces := int64(1)
			if len(d.ConsumesCounters) > 0 {
				before := len(counted)
				for _, consumed := range d.ConsumesCounters {
					counted.Insert([2]string{name, consumed.CounterSet})
				}
				pieces = int64(len(counted) - before)
			}
			p.capacity[d.node] = p.capacity[d.node].Plus(Pieces(name, pieces))
		}
	}
}

// Offers reports whether one of some classes selects any of the pool's devices.
func (p *Pool) Offers(classes []string) bool { return p.classes.HasAny(classes...) }

// Competes reports whether the use of a device may keep a request for one of some classes from being met.
func (p *Pool) Competes(name string, classes []string) bool {
	d := p.device(name)
	isAsked := func(class string) bool { return slices.Contains(classes, class) }
	return d != nil && (len(d.ConsumesCounters) > 0 || slices.ContainsFunc(d.classes, isAsked))
}

// StillHas reports whether a device is as it was in an earlier form of the pool, and on the same node.
func (p *Pool) StillHas(name string, earlier *Pool) bool {
	is, was := p.device(name), earlier.device(name)
	return p == earlier || is != nil && was != nil && is.node != "" && is.node == was.node &&
		equality.Semantic.DeepEqual(is.Device, was.Device)
}

// IsLocal reports whether all of the pool's devices are tied to nodes by name, so that labels have no say.
func (p *Pool) IsLocal() bool { return p.capacity[""] == nil }
