package devices

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	resourcev1 "k8s.io/api/resource/v1"
	apiresource "k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/dynamic-resource-allocation/resourceclaim"
	"k8s.io/utils/ptr"

	"github.com/allot-scheduler/allot/internal/resource"
)

const whole = resource.PartsPerPiece

// Amount is some devices of one name, in parts.
type Amount struct {
	// OfQuota goes by what is scarcest in a device. OfNode is never more, and is such that all that fits into one
	// device adds up to one at most. It is zero for a device that several nodes reach.
	OfQuota, OfNode int64
}

// Cost is what some devices count as, by resource name. No method changes it.
type Cost map[string]Amount

// Pieces returns the cost of whole devices of a node.
func Pieces(name string, count int64) Cost { return Cost{name: {whole, whole}}.Times(count) }

// Plus returns the sum of two costs.
func (c Cost) Plus(other Cost) Cost {
	if len(c) == 0 {
		return other
	}
	sum := maps.Clone(c)
	for name, amount := range other {
		sum[name] = Amount{
			OfQuota: min(sum[name].OfQuota+amount.OfQuota, resource.MaxAmount),
			OfNode:  min(sum[name].OfNode+amount.OfNode, resource.MaxAmount),
		}
	}
	return sum
}

// Times returns the cost of so many copies, which stays within [resource.MaxAmount].
func (c Cost) Times(count int64) Cost {
	times := func(parts int64) int64 {
		if parts > 0 && count > resource.MaxAmount/parts {
			return resource.MaxAmount
		}
		return parts * count
	}
	product := make(Cost, len(c))
	for name, amount := range c {
		product[name] = Amount{times(amount.OfQuota), times(amount.OfNode)}
	}
	return product
}

// Covers reports whether a queue that is charged this cost has paid for another.
func (c Cost) Covers(other Cost) bool {
	for name, amount := range other {
		if amount.OfQuota > c[name].OfQuota {
			return false
		}
	}
	return true
}

// either returns a cost that covers two others, and that rules out no node which one of them fits.
func either(a, b Cost) Cost {
	bound := Cost{}
	for _, cost := range []Cost{a, b} {
		for name := range cost {
			bound[name] = Amount{max(a[name].OfQuota, b[name].OfQuota), min(a[name].OfNode, b[name].OfNode)}
		}
	}
	return bound
}

func (c Cost) size() (parts int64) {
	for _, amount := range c {
		parts += amount.OfQuota
	}
	return parts
}

// Key is the same exactly for equal costs.
func (c Cost) Key() string {
	var key strings.Builder
	for _, name := range slices.Sorted(maps.Keys(c)) {
		fmt.Fprintf(&key, "%s=%d/%d ", name, c[name].OfQuota, c[name].OfNode)
	}
	return key.String()
}

// Vectors returns what the node is charged, and what the accounts are charged besides. A resource that the names do not
// count in parts is rounded up.
func (c Cost) Vectors(names *resource.Names) (request, surcharge resource.Vector) {
	for _, name := range slices.Sorted(maps.Keys(c)) {
		amount, id := c[name], names.ID(name)
		if !names.Divided().Has(name) {
			amount = Amount{(amount.OfQuota + whole - 1) / whole, (amount.OfNode + whole - 1) / whole}
		}
		request, surcharge = request.With(id, amount.OfNode), surcharge.With(id, amount.OfQuota-amount.OfNode)
	}
	return request, surcharge
}

// fraction is how much of a device something takes, over all that the device has several of.
type fraction struct{ largest, mean float64 }

func fractionOf(ratios []float64) (f fraction) {
	// The order of adding must not depend on that of a map.
	slices.Sort(ratios)
	for _, ratio := range ratios {
		f.largest = min(ratio, 1)
		f.mean += f.largest / float64(len(ratios))
	}
	return f
}

// inParts rounds down, so that the pieces of a device never add up to more than the device.
func inParts(fraction float64) int64 { return int64(math.Floor(fraction*whole + 1e-6)) }

type capacities = map[resourcev1.QualifiedName]apiresource.Quantity

// costOf returns the cost of the device. If it can be shared, that is the cost of a share with some capacities.
func (d *device) costOf(consumed capacities) Cost {
	taken := d.size
	if d.isShareable() {
		var ratios []float64
		for name, capacity := range d.Capacity {
			if asked := consumed[name]; capacity.Value.Sign() > 0 {
				ratios = append(ratios, asked.AsApproximateFloat64()/capacity.Value.AsApproximateFloat64())
			}
		}
		share := fractionOf(ratios)
		if share.largest == 0 {
			share.largest = 1 // nothing says how much of the device it uses
		}
		taken = fraction{taken.largest * share.largest, taken.mean * share.mean}
	}
	amount := Amount{OfQuota: max(inParts(taken.largest), 1)}
	if d.node != "" {
		amount.OfNode = min(inParts(taken.mean), amount.OfQuota)
	}
	cost := make(Cost, len(d.names))
	for _, name := range d.names {
		cost[name] = amount
	}
	return cost
}

// consumedBy returns the capacities that a request would be given of the device, if that can be shared.
func (d *device) consumedBy(asked *resourcev1.CapacityRequirements) capacities {
	if !d.isShareable() {
		return nil
	}
	consumed := capacities{}
	for name, capacity := range d.Capacity {
		policy := ptr.Deref(capacity.RequestPolicy, resourcev1.CapacityRequestPolicy{})
		consumed[name] = ptr.Deref(policy.Default, capacity.Value)
		if amount, isAsked := ptr.Deref(asked, resourcev1.CapacityRequirements{}).Requests[name]; isAsked {
			consumed[name] = roundUp(amount, &policy)
		}
	}
	return consumed
}

// roundUp returns the least amount that a driver hands out for a request.
func roundUp(asked apiresource.Quantity, policy *resourcev1.CapacityRequestPolicy) apiresource.Quantity {
	for _, valid := range policy.ValidValues {
		if valid.Cmp(asked) >= 0 {
			return valid
		}
	}
	valid := policy.ValidRange
	switch {
	case valid == nil || valid.Min == nil:
		return asked
	case asked.Cmp(*valid.Min) <= 0:
		return *valid.Min
	case valid.Step == nil || valid.Step.Sign() <= 0:
		return asked
	}
	above := asked.AsApproximateFloat64() - valid.Min.AsApproximateFloat64()
	rounded := valid.Step.DeepCopy()
	rounded.Mul(int64(math.Ceil(above/valid.Step.AsApproximateFloat64() - 1e-9)))
	rounded.Add(*valid.Min)
	return rounded
}

// CostOf returns the cost of an allocation for a claim. A device that is no longer published counts as one piece under
// the name of the class that was asked for.
func (c *Catalog) CostOf(claim *resourcev1.ResourceClaim, allocation *resourcev1.AllocationResult) (cost Cost) {
	for result := range InUse(allocation) {
		if d := c.pools[PoolOf(result)].device(result.Device); d != nil && len(d.names) > 0 {
			cost = cost.Plus(d.costOf(result.ConsumedCapacity))
		} else if class := classOf(claim, result.Request); class != "" {
			cost = cost.Plus(c.naming.guess(class, 1))
		}
	}
	return cost
}

// classOf returns the class of the request or the alternative that an allocation names.
func classOf(claim *resourcev1.ResourceClaim, reference string) string {
	for _, request := range claim.Spec.Devices.Requests {
		if request.Name == reference && request.Exactly != nil {
			return request.Exactly.DeviceClassName
		}
		for _, alternative := range request.FirstAvailable {
			if resourceclaim.CreateSubRequestRef(request.Name, alternative.Name) == reference {
				return alternative.DeviceClassName
			}
		}
	}
	return ""
}
