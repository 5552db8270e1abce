package claims

import (
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/host/kube/devices"
)

// successorState is what only the set of a successor has.
type successorState struct {
	// imagined is its claims, which exist nowhere else.
	imagined []*resourcev1.ResourceClaim
	// isLent is set while the engine has the set, and isOrphan once the pod that it would replace has gone.
	isLent, isOrphan bool
}

// Successor returns the claims of a pod that is just like a bound pod, does not exist yet, and asks for the same
// devices anew. They accept a node only where those cost no more than the bound pod's, and have the alternatives that
// it was given. The result has no spec. It is nil if the pod has a volume or a resource claim that outlasts it.
//
// The claims are never started. What the nodes have said of them is kept for as long as the pod exists, since a search
// for moves may need several turns to hear all the answers.
func (b *Broker) Successor(key string, pod *v1.Pod) *model.Successor {
	claims, _ := claimsOf(pod)
	if HasVolumes(pod) || len(pod.Spec.ResourceClaims) > 0 && !b.Devices {
		return nil
	}
	s := &Set{broker: b, key: successorKey(key), pod: new(*pod), successor: &successorState{}, hasAllNames: true}
	s.pod.UID += "-successor"
	s.pod.Spec.NodeName, s.pod.Spec.ResourceClaims, s.extended = "", nil, b.extendedOf(pod)
	c := choice{isFree: make([]bool, len(claims))}
	for _, own := range claims {
		claim := b.claim(own.name)
		if !own.isOwn || claim == nil || claim.Status.Allocation == nil || len(b.claimUsers[own.name]) > 1 {
			return nil
		}
		c.charge = c.charge.Plus(b.catalog.CostOf(claim, claim.Status.Allocation))
		s.successor.imagined = append(s.successor.imagined, unallocatedLike(claim))
		s.claims = append(s.claims, podClaim{name: cache.NewObjectName(pod.Namespace, "successor of "+claim.Name)})
	}
	if len(s.claims)+len(s.extended) == 0 {
		return &model.Successor{}
	}
	c.charge = c.charge.Plus(b.costOfExtended(pod, s.extended))
	s.signature, s.choicesKey, s.checkedIn = s.key+"/"+string(pod.UID), c.charge.Key(), b.epoch
	if known := b.sets[s.key]; known != nil && known.signature == s.signature && known.choicesKey == s.choicesKey {
		s = known
	} else {
		b.dropSet(s.key)
		b.addSet(s, []choice{c})
	}
	s.successor.isLent = true
	return &model.Successor{Option: model.Option{Claims: s.options[0]}, Discard: func() {
		s.successor.isLent = false
		b.dropIfUnneeded(s)
	}}
}

// forgetSuccessor is for a pod that has gone. The place of its move keeps the successor's claims for the time being.
func (b *Broker) forgetSuccessor(key string) {
	if s := b.sets[successorKey(key)]; s != nil {
		s.successor.isOrphan = true
		b.dropIfUnneeded(s)
	}
}

func (b *Broker) dropIfUnneeded(s *Set) {
	if s.successor.isOrphan && !s.successor.isLent && b.sets[s.key] == s {
		b.dropSet(s.key)
	}
}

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
			isMapped := func(e devices.Extended) bool { return mapped.Has(e.Name) }
			extended = slices.DeleteFunc(slices.Clone(extended), isMapped)
		}
	}
	for _, e := range extended {
		cost = cost.Plus(devices.Pieces(e.Name, e.Count))
	}
	return cost
}
