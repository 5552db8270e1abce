package devices

import (
	"iter"

	resourcev1 "k8s.io/api/resource/v1"
	apiresource "k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/dynamic-resource-allocation/structured"
	"k8s.io/utils/ptr"
)

// Result is one allocated device, or one share of a device.
type Result = resourcev1.DeviceRequestAllocationResult

// InUse yields the devices that an allocation takes from others. Admin access takes none.
func InUse(allocation *resourcev1.AllocationResult) iter.Seq[*Result] {
	return func(yield func(*Result) bool) {
		for i := range allocation.Devices.Results {
			result := &allocation.Devices.Results[i]
			if !ptr.Deref(result.AdminAccess, false) && !yield(result) {
				return
			}
		}
	}
}

// Usage is what is allocated in one pool.
type Usage map[share]*Result

// share has no ID if the device is allocated as a whole.
type share struct {
	device string
	id     types.UID
}

// Add counts a result. A result that it has already is not counted twice.
func (u Usage) Add(result *Result) { u[share{result.Device, ptr.Deref(result.ShareID, "")}] = result }

// Includes reports whether all that another usage has is in use here too.
func (u Usage) Includes(other Usage) bool {
	for s := range other {
		if u[s] == nil {
			return false
		}
	}
	return true
}

func (u Usage) devices() sets.Set[string] {
	names := sets.New[string]()
	for s := range u {
		names.Insert(s.device)
	}
	return names
}

// AddTo enters the usage in the allocator's form.
func (u Usage) AddTo(state *structured.AllocatedState) {
	for _, result := range u {
		id := structured.MakeDeviceID(result.Driver, result.Pool, result.Device)
		if result.ShareID == nil {
			state.AllocatedDevices.Insert(id)
			continue
		}
		state.AllocatedSharedDeviceIDs.Insert(structured.MakeSharedDeviceID(id, result.ShareID))
		if result.ConsumedCapacity != nil {
			state.AggregatedCapacity.Insert(structured.NewDeviceConsumedCapacity(id, result.ConsumedCapacity))
		}
	}
}

// HasRoom reports whether some results of the allocator's still fit the pool beside what is in use. It is far quicker
// than a new search.
func (p *Pool) HasRoom(used Usage, wanted []*Result) bool {
	for _, result := range wanted {
		d := p.device(result.Device)
		if d == nil || used[share{device: d.Name}] != nil {
			return false
		}
		if d.isShareable() && !hasCapacity(d, used, wanted) {
			return false
		}
		if len(d.ConsumesCounters) > 0 && !p.hasCounters(d, used, wanted) {
			return false
		}
	}
	return true
}

func hasCapacity(d *device, used Usage, wanted []*Result) bool {
	for name, capacity := range d.Capacity {
		var sum apiresource.Quantity
		add := func(result *Result) {
			if result.Device == d.Name {
				sum.Add(result.ConsumedCapacity[name])
			}
		}
		for _, result := range used {
			add(result)
		}
		for _, result := range wanted {
			add(result)
		}
		if sum.Cmp(capacity.Value) > 0 {
			return false
		}
	}
	return true
}

// hasCounters checks the counter sets of one device. A device consumes its counters once, however many share it.
func (p *Pool) hasCounters(d *device, used Usage, wanted []*Result) bool {
	names := used.devices()
	for _, result := range wanted {
		names.Insert(result.Device)
	}
	for _, own := range d.ConsumesCounters {
		for counter := range own.Counters {
			var sum apiresource.Quantity
			for name := range names {
				sum.Add(p.device(name).consumes(own.CounterSet, counter))
			}
			if sum.Cmp(p.counters[own.CounterSet][counter].Value) > 0 {
				return false
			}
		}
	}
	return true
}

// consumes takes nil for a device that is no longer published.
func (d *device) consumes(set, counter string) (amount apiresource.Quantity) {
	if d == nil {
		return amount
	}
	for _, consumed := range d.ConsumesCounters {
		if consumed.CounterSet == set {
			return consumed.Counters[counter].Value
		}
	}
	return amount
}
