package claims

import (
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/component-helpers/scheduling/corev1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/dynamicresources"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/host/kube/devices"
)

// cycle is the part of the work on a pod that is the same for every node.
type cycle struct {
	epoch  uint64
	option *option
	// pod is the part that the plugins judge. The DRA plugin would search inside its filter, for each pod and each try
	// anew, so it is shown a claim only if that is allocated, or to say why it cannot be.
	pod    *v1.Pod
	state  fwk.CycleState
	status *fwk.Status

	// Each claim that can be used is allocated, or pending for another pod, or needs a search.
	allocated, joined, wanted []usedClaim
	specs                     string // of the wanted claims
	// cost is what the pod must pay for the allocated and the joined claims.
	cost devices.Cost
	// isBarred is set if the pod cannot use an allocated or a joined claim for now.
	isBarred bool
	// awaitsPayer is set if the pod that pays for such a claim has only a plan. A start would take the devices over,
	// and they would count twice against that plan.
	awaitsPayer bool
}

type usedClaim struct {
	name  cache.ObjectName
	claim *resourcev1.ResourceClaim
	// pending is nil for a claim that is allocated. For a wanted claim it is set once devices are reserved.
	pending *holding
	// mappings is set for the claim of extended resources, which does not exist yet.
	mappings []v1.ContainerExtendedResourceRequest
}

func (b *Broker) begin(o *option) *cycle {
	s := o.set
	c := &cycle{epoch: b.epoch, option: o, pod: new(*s.pod)}
	c.pod.Spec.ResourceClaims = nil
	for i, own := range s.claims {
		b.sortClaim(c, i, own)
	}
	if !s.hasAllNames {
		c.pod.Spec.ResourceClaims = s.pod.Spec.ResourceClaims // for the plugin to refuse
	}
	for _, w := range c.wanted {
		spec, _ := w.claim.Spec.Marshal() // generated code that writes to memory
		c.specs += fmt.Sprintf("%q", spec)
	}
	c.state, c.status = b.preFilter(c.pod)
	return c
}

// sortClaim enters the claim with an index in the part of a cycle that it belongs in.
func (b *Broker) sortClaim(c *cycle, index int, own podClaim) {
	o, pending := c.option, b.pending[own.name]
	if o.set.successor != nil {
		c.wanted = append(c.wanted, usedClaim{name: own.name, claim: o.set.successor.imagined[index]})
		return
	}
	claim := b.claim(own.name)
	isUsable := claim != nil && claim.DeletionTimestamp == nil &&
		(!own.isOwn || metav1.IsControlledBy(claim, o.set.pod))
	if !isUsable || claim.Status.Allocation != nil {
		c.pod.Spec.ResourceClaims = append(c.pod.Spec.ResourceClaims, own.reference)
	}
	var allocation *resourcev1.AllocationResult
	switch {
	case !isUsable:
		return
	case claim.Status.Allocation != nil:
		allocation = claim.Status.Allocation
		c.allocated = append(c.allocated, usedClaim{name: own.name, claim: claim})
		// A new user would keep the devices from a preemptor that waits for them.
		c.isBarred = c.isBarred || b.written[own.name] != nil && b.written[own.name].awaitedBy > 0
	case pending != nil:
		allocation = pending.allocation
		c.joined = append(c.joined, usedClaim{name: own.name, claim: claim, pending: pending})
		c.isBarred = c.isBarred || pending.uid != claim.UID || len(b.takers[own.name]) == 0
	default:
		c.wanted = append(c.wanted, usedClaim{name: own.name, claim: o.Narrow(index, claim)})
		return
	}
	c.isBarred = c.isBarred || b.countUsers(own.name, claim, o.set) > resourcev1.ResourceClaimReservedForMaxSize
	if !o.isFree[index] || !b.isPaidFor(own.name, o.set.key) {
		c.cost = c.cost.Plus(b.catalog.CostOf(claim, allocation))
	} else if b.isOnlyPlanned(own.name) {
		c.awaitsPayer = true
	}
}

// countUsers returns how many pods a claim would be reserved for, with one more.
func (b *Broker) countUsers(name cache.ObjectName, claim *resourcev1.ResourceClaim, more *Set) int {
	count := len(claim.Status.ReservedFor)
	for s := range b.takers[name] {
		if !isReservedFor(claim, s.pod) {
			count++
		}
	}
	if !isReservedFor(claim, more.pod) {
		count++
	}
	return count
}

func isReservedFor(claim *resourcev1.ResourceClaim, pod *v1.Pod) bool {
	return slices.ContainsFunc(claim.Status.ReservedFor, func(user resourcev1.ResourceClaimConsumerReference) bool {
		return user.UID == pod.UID
	})
}

// verdict is what a node says to a cycle.
type verdict struct {
	// status is Pending while the allocator searches.
	status *fwk.Status
	// isAboutDevices is set for a refusal that the end of other pods may lift, and isPassing for one that their start
	// may lift too.
	isAboutDevices, isPassing bool
	// With a yes, found has an allocation for each wanted claim. It is nil if there are none.
	wanted []usedClaim
	found  *result
}

func noDevices(message string) verdict {
	status := fwk.NewStatus(fwk.Unschedulable, message).WithPlugin(dynamicresources.Name)
	return verdict{status: status, isAboutDevices: true}
}

// judge puts a node to the plugins, and then to the allocator if need be. It prefers the devices of a last result,
// which may be nil. No node is accepted where the devices would cost more than the option is charged, so no claim can
// pass a limit, whatever it selects.
func (b *Broker) judge(c *cycle, name string, gone model.Gone, last *result) verdict {
	if status := b.filter(c, name); !status.IsSuccess() {
		return verdict{status: status}
	}
	node, o := b.node(name), c.option
	v := view{gone, o.set.claims}
	wanted, specs, cost := c.onNode(node)
	if !b.mayJoin(c, node, v) || !o.charge.Covers(cost) {
		refused := noDevices("its claims are not to be had there")
		refused.isPassing = len(c.allocated)+len(c.joined) > 0
		return refused
	}
	if len(wanted) == 0 {
		return verdict{}
	}
	isPaidFor := func(r *result) bool {
		total := cost
		for i, w := range wanted {
			total = total.Plus(b.catalog.CostOf(w.claim, &r.allocations[i]))
		}
		return o.charge.Covers(total)
	}
	p := b.problemOf(o.group, specs, node, v)
	found := o.group.recall(p, last, isPaidFor)
	if found == nil {
		found = b.search(o, p, wanted)
	}
	switch {
	case found == nil:
		return verdict{status: fwk.NewStatus(fwk.Pending, "the node's devices have changed")}
	case found.err != nil:
		return verdict{status: fwk.AsStatus(found.err).WithPlugin(dynamicresources.Name), isAboutDevices: true}
	case found.allocations == nil:
		return noDevices("cannot allocate all claims")
	case !isPaidFor(found):
		refused := noDevices("the devices would cost more than it is charged")
		refused.isPassing = true
		return refused
	}
	return verdict{wanted: wanted, found: found}
}

// onNode returns the claims that need a search on a node, and the cost of all else.
func (c *cycle) onNode(node *v1.Node) (wanted []usedClaim, specs string, cost devices.Cost) {
	s := c.option.set
	wanted, specs, cost = slices.Clone(c.wanted), c.specs, c.cost
	var byClass []devices.Extended
	for _, e := range s.extended {
		if devices.HasPlugin(node, e.Name) {
			cost = cost.Plus(devices.Pieces(e.Name, e.Count))
		} else {
			byClass = append(byClass, e)
			specs += " " + e.Name
		}
	}
	if len(byClass) > 0 {
		claim, mappings := devices.ExtendedClaim(s.pod, byClass)
		name := extendedName(s.pod.Namespace, s.pod.UID)
		wanted = append(wanted, usedClaim{name: name, claim: claim, mappings: mappings})
	}
	return wanted, specs, cost
}

// mayJoin reports whether a pod on a node can use the claims that others have allocated or reserved. What a plan has
// reserved may still be a victim's.
func (b *Broker) mayJoin(c *cycle, node *v1.Node, v view) bool {
	for _, joined := range c.joined {
		if selector := joined.pending.allocation.NodeSelector; selector != nil {
			if matches, err := corev1.MatchNodeSelectorTerms(node, selector); err != nil || !matches {
				return false
			}
		}
		if len(joined.pending.awaits) > 0 && !b.hasRoomFor(joined.pending, v) {
			return false
		}
	}
	return !c.isBarred && (v.gone != nil || !c.awaitsPayer)
}

func (b *Broker) problemOf(g *group, specs string, node *v1.Node, v view) *problem {
	p := &problem{specs: specs, takesAll: g.takesAll, node: node, pools: b.poolsFor(g, node.Name)}
	for _, class := range g.classes {
		p.classes = append(p.classes, b.catalog.Class(class))
	}
	for _, pool := range p.pools {
		p.used = append(p.used, b.usageOf(pool.ID, v, nil))
	}
	return p
}
