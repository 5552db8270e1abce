package gangspec

import (
	"maps"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/allot-scheduler/allot/internal/resource"
	"github.com/allot-scheduler/allot/internal/resource/quantity"
)

// A pod group's total says nothing of the pods that will take it up. So what its members leave of it is reserved in
// equal pieces, which keeps the quota exactly and the nodes' resources as nearly as can be guessed.

type amounts map[v1.ResourceName]int64

func amountsOf(list v1.ResourceList) amounts {
	found := amounts{}
	for name, q := range list {
		found[name], _ = quantity.Amount(string(name), q, resource.MaxAmount)
	}
	return found
}

func requestsOf(pod *v1.Pod) amounts {
	return amountsOf(resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{}))
}

// left returns what some pods leave of the total, and the most that one of them takes.
func (d *Declaration) left(pods []*v1.Pod) (left, largest amounts) {
	left, largest = amountsOf(d.Total), amounts{}
	for _, pod := range pods {
		for name, amount := range requestsOf(pod) {
			left[name] = max(left[name]-amount, 0)
			largest[name] = max(largest[name], amount)
		}
	}
	maps.DeleteFunc(left, func(_ v1.ResourceName, amount int64) bool { return amount == 0 })
	return left, largest
}

// smallestPiece keeps a tiny driver from making more pieces than the nodes have places for pods.
var smallestPiece = amounts{v1.ResourceCPU: 1000, v1.ResourceMemory: 1 << 30}

func isDevice(name v1.ResourceName) bool { return strings.Contains(string(name), "/") }

// Remainder returns, as a role without a name, what a gang's members leave of its total. The role's minimum is 0 if
// they leave nothing.
//
// A piece is about as large as the largest member, and has one of each device that the members lack. It goes where the
// first member may, or else wherever those devices are.
func (d *Declaration) Remainder(members []*v1.Pod) Role {
	if len(d.Total) == 0 {
		return Role{}
	}
	left, largest := d.left(members)
	if len(left) == 0 {
		return Role{}
	}
	first := &members[0].Spec
	shape := &Shape{
		Requests: v1.ResourceList{}, NodeSelector: first.NodeSelector, Tolerations: slices.Clone(first.Tolerations),
	}
	if first.Affinity != nil && first.Affinity.NodeAffinity != nil {
		shape.Affinity = &v1.Affinity{NodeAffinity: first.Affinity.NodeAffinity}
	}
	pieces, fewestDevices := int64(1), int64(MaxPlaceholders)
	for _, name := range slices.Sorted(maps.Keys(left)) {
		least, splits := smallestPiece[name]
		if isDevice(name) {
			least, splits = 1, true
			fewestDevices = min(fewestDevices, left[name])
		}
		if size := max(largest[name], least); splits {
			pieces = max(pieces, (left[name]+size-1)/size)
		}
		if isDevice(name) && largest[name] == 0 {
			shape.NodeSelector, shape.Affinity = nil, nil
			toleration := v1.Toleration{Key: string(name), Operator: v1.TolerationOpExists}
			shape.Tolerations = append(shape.Tolerations, toleration)
		}
	}
	pieces = min(pieces, fewestDevices) // a device cannot be split
	for name, amount := range left {
		if amount >= pieces {
			shape.Requests[name] = quantityOf(name, amount/pieces)
		}
	}
	return Role{Minimum: int(pieces), Shape: shape}
}

// PiecesBeside returns how many pieces of the remainder fit into the total together with some pods.
func (d *Declaration) PiecesBeside(pods []*v1.Pod, piece *Shape) int {
	left, _ := d.left(pods)
	pieces := int64(MaxPlaceholders)
	for name, size := range amountsOf(piece.Requests) {
		pieces = min(pieces, left[name]/size)
	}
	return int(pieces)
}
