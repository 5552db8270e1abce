package claims

import (
	"errors"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/host/kube/devices"
)

// ErrImmovable is for a pod whose successor would need the very volumes or devices that the pod has.
var ErrImmovable = errors.New("it has a persistent volume or a resource claim that outlasts it, so it cannot be moved")

// Successor returns the claims of a pod that is just like a bound pod, does not exist yet, and asks for the same
// devices anew. They accept a node only where those cost no more than the bound pod's, and have the alternatives that
// it was given. The result is nil if the pod needs no devices. The only error is [ErrImmovable].
//
// The claims are never started. They last until [Broker.DiscardSuccessor], or until the pod's next successor.
func (b *Broker) Successor(key string, pod *v1.Pod) (model.Claims, error) {
	b.DiscardSuccessor(key)
	claims, _ := claimsOf(pod)
	if hasVolumes(pod) || len(pod.Spec.ResourceClaims) > 0 && !b.Devices {
		return nil, ErrImmovable
	}
	s := &Set{broker: b, key: successorKey(key), pod: new(*pod), isSuccessor: true, hasAllNames: true}
	s.pod.UID += "-successor"
	s.pod.Spec.NodeName, s.pod.Spec.ResourceClaims, s.extended = "", nil, b.extendedOf(pod)
	c := choice{isFree: make([]bool, len(claims))}
	for _, own := range claims {
		claim := b.claim(own.name)
		if !own.isOwn || claim == nil || claim.Status.Allocation == nil || len(b.claimUsers[own.name]) > 1 {
			return nil, ErrImmovable
		}
		c.charge = c.charge.Plus(b.catalog.CostOf(claim, claim.Status.Allocation))
		s.imagined = append(s.imagined, unallocatedLike(claim))
		s.claims = append(s.claims, podClaim{name: cache.NewObjectName(pod.Namespace, "successor of "+claim.Name)})
	}
	if len(s.claims)+len(s.extended) == 0 {
		return nil, nil
	}
	c.charge = c.charge.Plus(b.costOfExtended(pod, s.extended))
	s.signature, s.checkedIn = s.key+"/"+string(pod.UID), b.epoch
	b.addSet(s, []choice{c})
	return s.options[0], nil
}

// DiscardSuccessor forgets the successor of the pod with a key, if it has any. The engine must release its claims too.
func (b *Broker) DiscardSuccessor(key string) { b.dropSet(successorKey(key)) }

// successorKey has a second slash, which no pod's key has.
func successorKey(key string) string { return "successor/" + key }

func unallocatedLike(claim *resourcev1.ResourceClaim) *resourcev1.ResourceClaim {
	like := &resourcev1.ResourceClaim{ObjectMeta: claim.ObjectMeta, Spec: claim.Spec}
	for _, result := range claim.Status.Allocation.Devices.Results {
		if request, alternative, isListed := strings.Cut(result.Request, "/"); isListed {
			like = devices.Narrow(like, request, []string{alternative})
		}
	}
	return like
}

// costOfExtended returns what a bound pod's extended resources count as, whether a class or a plugin has met them.
func (b *Broker) costOfExtended(pod *v1.Pod, extended []devices.Extended) (cost devices.Cost) {
	if status := pod.Status.ExtendedResourceClaimStatus; status != nil && len(extended) > 0 {
		claim := b.claim(cache.NewObjectName(pod.Namespace, status.ResourceClaimName))
		if claim != nil && claim.Status.Allocation != nil {
			cost = b.catalog.CostOf(claim, claim.Status.Allocation)
			mapped := mappedResources(status)
			extended = slices.DeleteFunc(slices.Clone(extended), func(e devices.Extended) bool { return mapped.Has(e.Name) })
		}
	}
	for _, e := range extended {
		cost = cost.Plus(devices.Pieces(e.Name, e.Count))
	}
	return cost
}
