package claims

import (
	"cmp"
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/tools/cache"
	"k8s.io/dynamic-resource-allocation/resourceclaim"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/host/kube/devices"
	"github.com/allot-scheduler/allot/internal/resource"
)

// Count is what a pod's devices add to its plain request.
type Count struct {
	request, surcharge resource.Vector
	// replaced has the extended resources whose plain requests the devices meet, so that they count only once.
	replaced []resource.ID
	shared   []model.SharedClaim
}

// Request returns what a pod with a plain request takes of its node. The count may be nil, as for all its methods.
func (c *Count) Request(plain resource.Vector) resource.Vector {
	if c == nil {
		return plain
	}
	for _, id := range c.replaced {
		plain = plain.With(id, 0)
	}
	return plain.Add(c.request)
}

// Charge returns what the accounts of a pod with a plain request are charged.
func (c *Count) Charge(plain resource.Vector) resource.Vector {
	if c == nil {
		return plain
	}
	return c.Request(plain).Add(c.surcharge)
}

// Apply returns a spec that has the devices too.
func (c *Count) Apply(plain *model.Spec) *model.Spec {
	if c == nil {
		return plain
	}
	spec := *plain
	spec.Request, spec.Surcharge, spec.SharedClaims = c.Request(plain.Request), c.surcharge, c.shared
	return &spec
}

// Equal reports whether the engine would see no difference.
func (c *Count) Equal(other *Count) bool {
	if c == nil || other == nil {
		return c == other
	}
	sameClaim := func(a, b model.SharedClaim) bool {
		return a.Name == b.Name && a.IsCharged == b.IsCharged && a.IsLocal == b.IsLocal &&
			a.Request.Equal(b.Request) && a.Surcharge.Equal(b.Surcharge)
	}
	return c.request.Equal(other.request) && c.surcharge.Equal(other.surcharge) &&
		slices.Equal(c.replaced, other.replaced) && slices.EqualFunc(c.shared, other.shared, sameClaim)
}

func (c *Count) add(cost devices.Cost, names *resource.Names) {
	request, surcharge := cost.Vectors(names)
	c.request, c.surcharge = c.request.Add(request), c.surcharge.Add(surcharge)
}

func (c *Count) addShared(claim model.SharedClaim, cost devices.Cost, names *resource.Names) {
	claim.Request, claim.Surcharge = cost.Vectors(names)
	c.shared = append(c.shared, claim)
	if claim.IsCharged {
		c.add(cost, names)
	}
}

// podClaim is one of a pod's resource claims.
type podClaim struct {
	name      cache.ObjectName
	reference v1.PodResourceClaim
	// isOwn is set for a claim that was made for the pod.
	isOwn bool
}

// claimsOf returns each of a pod's resource claims once, and whether the pod's status names all that it must.
func claimsOf(pod *v1.Pod) (claims []podClaim, areNamed bool) {
	areNamed = true
	for _, reference := range pod.Spec.ResourceClaims {
		name, isOwn, err := resourceclaim.Name(pod, &reference)
		areNamed = areNamed && err == nil
		if name != nil && !slices.ContainsFunc(claims, func(c podClaim) bool { return c.name.Name == *name }) {
			claims = append(claims, podClaim{cache.NewObjectName(pod.Namespace, *name), reference, isOwn})
		}
	}
	return claims, areNamed
}

// extendedClaimOf returns the claim that was made for a pod's extended resources, if there is one.
func extendedClaimOf(pod *v1.Pod) []podClaim {
	status := pod.Status.ExtendedResourceClaimStatus
	if status == nil {
		return nil
	}
	return []podClaim{{name: cache.NewObjectName(pod.Namespace, status.ResourceClaimName), isOwn: true}}
}

// claim returns the latest that is known of a resource claim, or nil.
func (b *Broker) claim(name cache.ObjectName) *resourcev1.ResourceClaim {
	claim, err := b.devices.ResourceClaims().Get(name.Namespace, name.Name)
	if err != nil {
		return nil
	}
	return claim
}

// boundPod is a pod of any scheduler's that is on a node, and has resource claims.
type boundPod struct {
	key    string
	pod    *v1.Pod
	claims []podClaim // with the claim for its extended resources
}

func (p *boundPod) isTerminating() bool { return p.pod.DeletionTimestamp != nil }

// setBound takes nil for a pod that has gone.
func (b *Broker) setBound(key string, pod *v1.Pod) {
	var claims []podClaim
	if pod != nil && b.Devices {
		claims, _ = claimsOf(pod)
		claims = append(claims, extendedClaimOf(pod)...)
	}
	before := b.bound[key]
	if before == nil && len(claims) == 0 {
		return
	}
	after := &boundPod{key: key, pod: pod, claims: claims}
	sameName := func(x, y podClaim) bool { return x.name == y.name }
	switch {
	case before == nil:
		before = &boundPod{}
	case slices.EqualFunc(before.claims, after.claims, sameName) && before.isTerminating() == after.isTerminating():
		before.pod = pod
		return
	}
	delete(b.bound, key)
	for _, c := range before.claims {
		b.claimUsers[c.name] = slices.DeleteFunc(b.claimUsers[c.name], func(p *boundPod) bool { return p == before })
	}
	for _, c := range after.claims {
		b.bound[key] = after
		b.claimUsers[c.name] = append(b.claimUsers[c.name], after)
	}
	for _, c := range slices.Concat(before.claims, after.claims) {
		b.choosePayer(c.name, key)
		b.reviewSharers(c.name)
	}
	b.epoch++
}

// choosePayer has the oldest user of a claim pay for it, of those that are not terminating. If all are, the payer stays
// the same. It follows a change to one user, which its caller counts.
func (b *Broker) choosePayer(name cache.ObjectName, changed string) {
	users, former := b.claimUsers[name], b.payers[name]
	if len(users) == 0 {
		delete(b.claimUsers, name)
		delete(b.payers, name)
		return
	}
	rank := func(p *boundPod) int {
		switch {
		case !p.isTerminating():
			return 0
		case p.key == former:
			return 1
		}
		return 2
	}
	payer := slices.MinFunc(users, func(x, y *boundPod) int {
		byAge := x.pod.CreationTimestamp.Compare(y.pod.CreationTimestamp.Time)
		return cmp.Or(cmp.Compare(rank(x), rank(y)), byAge, cmp.Compare(x.key, y.key))
	}).key
	b.payers[name] = payer
	for _, user := range users {
		// A pod's own claim counts as shared while it has a second user.
		if user.key != changed && (len(users) <= 2 || payer != former && (user.key == payer || user.key == former)) {
			b.recounts.Insert(user.key)
		}
	}
}

// countBound counts a bound pod by what its claims have been given.
func (b *Broker) countBound(key string) *Count {
	p := b.bound[key]
	if p == nil {
		return nil
	}
	count := &Count{}
	for _, c := range p.claims {
		claim := b.claim(c.name)
		if claim == nil || claim.Status.Allocation == nil {
			continue
		}
		cost := b.catalog.CostOf(claim, claim.Status.Allocation)
		if c.isOwn && len(b.claimUsers[c.name]) == 1 {
			count.add(cost, b.Names)
		} else {
			count.addShared(model.SharedClaim{Name: c.name.String(), IsCharged: b.payers[c.name] == key}, cost, b.Names)
		}
		if status := p.pod.Status.ExtendedResourceClaimStatus; status != nil && status.ResourceClaimName == claim.Name {
			for _, name := range sets.List(mappedResources(status)) {
				count.replaced = append(count.replaced, b.Names.ID(name))
			}
		}
	}
	return count
}

func mappedResources(status *v1.PodExtendedResourceClaimStatus) sets.Set[string] {
	names := sets.New[string]()
	for _, mapping := range status.RequestMappings {
		names.Insert(mapping.ResourceName)
	}
	return names
}

// Recounts returns the pods whose counts may have changed since its last call, because another user of their claims
// has come or gone. The engine must hear of them before its next step.
func (b *Broker) Recounts() []string {
	keys := slices.Sorted(maps.Keys(b.recounts))
	clear(b.recounts)
	return keys
}
