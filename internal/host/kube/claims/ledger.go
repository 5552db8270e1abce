package claims

import (
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/tools/cache"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/host/kube/devices"
)

// freeTimeout is how long the devices of pods that have ended are expected to come free. Kubernetes's controller
// usually frees them within a second.
const freeTimeout = 5 * time.Minute

// holding is the devices of one resource claim. It is written if the API server has the allocation, and pending while
// only a start or a plan does. Both may exist for a time.
type holding struct {
	name       cache.ObjectName
	uid        types.UID
	allocation *resourcev1.AllocationResult

	// These are for a written holding.
	claim     *resourcev1.ResourceClaim
	hadUsers  bool
	idleSince time.Time // when it was first seen without a pod that runs
	awaitedBy int       // pending holdings

	// These are for a pending holding.
	writers int        // the goroutines that may be writing it
	awaits  []*holding // that must be freed first
}

// ledger is who has which devices. It is indexed by pool, so what is in use on one node is cheap to work out, whichever
// pods are imagined gone.
type ledger struct {
	written, pending map[cache.ObjectName]*holding
	byPool           map[devices.PoolID]sets.Set[*holding]
	// takers has the pods that have reserved each claim for a start or a plan, and are not bound yet.
	takers map[cache.ObjectName]sets.Set[*Set]
	// extended has the claims that were made for each pod's extended resources.
	extended      map[types.UID]sets.Set[cache.ObjectName]
	extendedOwner map[cache.ObjectName]types.UID
}

func newLedger() ledger {
	return ledger{
		written: map[cache.ObjectName]*holding{}, pending: map[cache.ObjectName]*holding{},
		byPool: map[devices.PoolID]sets.Set[*holding]{}, takers: map[cache.ObjectName]sets.Set[*Set]{},
		extended: map[types.UID]sets.Set[cache.ObjectName]{}, extendedOwner: map[cache.ObjectName]types.UID{},
	}
}

func insertAt[K, V comparable](index map[K]sets.Set[V], key K, value V) {
	if index[key] == nil {
		index[key] = sets.New[V]()
	}
	index[key].Insert(value)
}

func deleteAt[K, V comparable](index map[K]sets.Set[V], key K, value V) {
	index[key].Delete(value)
	if len(index[key]) == 0 {
		delete(index, key)
	}
}

func (l *ledger) enter(in map[cache.ObjectName]*holding, h *holding) {
	in[h.name] = h
	for result := range devices.InUse(h.allocation) {
		insertAt(l.byPool, devices.PoolOf(result), h)
	}
	for _, awaited := range h.awaits {
		awaited.awaitedBy++
	}
}

func (l *ledger) strike(from map[cache.ObjectName]*holding, h *holding) {
	delete(from, h.name)
	for result := range devices.InUse(h.allocation) {
		deleteAt(l.byPool, devices.PoolOf(result), h)
	}
	for _, awaited := range h.awaits {
		awaited.awaitedBy--
	}
}

// dropIfUnheld ends a pending holding that no pod has reserved, and that nothing is writing.
func (l *ledger) dropIfUnheld(name cache.ObjectName) {
	if h := l.pending[name]; h != nil && h.writers == 0 && len(l.takers[name]) == 0 {
		l.strike(l.pending, h)
	}
}

// follow takes in a claim, which is nil if it has gone. It reports whether devices have come free, and whether someone
// else may have taken what a plan counts on.
func (l *ledger) follow(name cache.ObjectName, claim *resourcev1.ResourceClaim) (hasFreed, hasTaken bool) {
	l.followExtended(name, claim)
	h := l.written[name]
	if h != nil && (claim == nil || claim.UID != h.uid || !sameDevices(claim.Status.Allocation, h.allocation)) {
		l.strike(l.written, h)
		h, hasFreed = nil, true
	}
	if claim == nil || claim.Status.Allocation == nil {
		return hasFreed, false
	}
	if h == nil {
		h = &holding{name: name, uid: claim.UID, allocation: claim.Status.Allocation, claim: claim}
		l.enter(l.written, h)
		own := l.pending[name]
		if owner := devices.ExtendedOwner(claim); owner != "" {
			own = l.pending[extendedName(name.Namespace, owner)]
		}
		hasTaken = own == nil || !sameDevices(own.allocation, h.allocation)
	}
	isNew := func(user resourcev1.ResourceClaimConsumerReference) bool {
		return !slices.Contains(h.claim.Status.ReservedFor, user)
	}
	if slices.ContainsFunc(claim.Status.ReservedFor, isNew) {
		h.idleSince, hasTaken = time.Time{}, hasTaken || h.awaitedBy > 0
	}
	h.claim, h.hadUsers = claim, h.hadUsers || len(claim.Status.ReservedFor) > 0
	return hasFreed, hasTaken
}

func (l *ledger) followExtended(name cache.ObjectName, claim *resourcev1.ResourceClaim) {
	deleteAt(l.extended, l.extendedOwner[name], name)
	delete(l.extendedOwner, name)
	if claim != nil && devices.ExtendedOwner(claim) != "" {
		l.extendedOwner[name] = devices.ExtendedOwner(claim)
		insertAt(l.extended, l.extendedOwner[name], name)
	}
}

// extendedName stands for the name of a pod's claim for extended resources, until the API server gives it one.
func extendedName(namespace string, pod types.UID) cache.ObjectName {
	return cache.NewObjectName(namespace, "extended resources of "+string(pod))
}

// sameDevices ignores what an API server may add or drop.
func sameDevices(a, b *resourcev1.AllocationResult) bool {
	if a == nil || b == nil {
		return false
	}
	return slices.EqualFunc(a.Devices.Results, b.Devices.Results, func(x, y devices.Result) bool {
		return devices.PoolOf(&x) == devices.PoolOf(&y) && x.Device == y.Device &&
			equality.Semantic.DeepEqual(x.ShareID, y.ShareID)
	})
}

// view is the devices as the engine asks about them. Its zero value is the present.
type view struct {
	gone model.Gone
	// own is the claims of the pod that asks. They do not come free, whoever else leaves them.
	own []podClaim
}

// isFreed reports whether a holding's devices count as free in a view.
func (b *Broker) isFreed(h *holding, v view) bool {
	if v.gone == nil || slices.ContainsFunc(v.own, func(c podClaim) bool { return c.name == h.name }) {
		return false
	}
	isInUse := len(b.takers[h.name])+len(b.claimUsers[h.name]) > 0
	for s := range b.takers[h.name] {
		if !v.gone(s.key) {
			return false
		}
	}
	for _, user := range b.claimUsers[h.name] {
		if !v.gone(user.key) {
			return false
		}
	}
	if h.claim == nil {
		return true
	}
	for _, user := range h.claim.Status.ReservedFor {
		if user.APIGroup != "" || user.Resource != "pods" {
			return false
		}
		if key := h.name.Namespace + "/" + user.Name; b.isAlive(key, user.UID) {
			if !v.gone(key) && !b.isUndoing(key) {
				return false
			}
			isInUse = true
		}
	}
	return isInUse || b.isAboutToBeFreed(h)
}

// isAlive reports whether a pod exists, and has not ended.
func (b *Broker) isAlive(key string, uid types.UID) bool {
	object, _, _ := b.Pods.GetStore().GetByKey(key) // a store in memory does not fail
	pod, exists := object.(*v1.Pod)
	return exists && pod.UID == uid && pod.Status.Phase != v1.PodSucceeded && pod.Status.Phase != v1.PodFailed
}

// isAboutToBeFreed is for a written holding that no pod uses. Kubernetes frees a claim that has lost its last pod or
// its owner, and leaves alone a claim that was allocated ahead of any pod.
func (b *Broker) isAboutToBeFreed(h *holding) bool {
	owner := metav1.GetControllerOfNoCopy(h.claim)
	isOrphan := owner != nil && owner.Kind == "Pod" && !b.isAlive(h.name.Namespace+"/"+owner.Name, owner.UID)
	if !h.hadUsers && !isOrphan && h.claim.DeletionTimestamp == nil {
		return false
	}
	if h.idleSince.IsZero() {
		h.idleSince = time.Now()
		b.wakeAt(h.idleSince.Add(freeTimeout))
	}
	return time.Since(h.idleSince) < freeTimeout
}

// freedIn returns the holdings of some pools that count as free in a view.
func (b *Broker) freedIn(pools []*devices.Pool, v view) (freed []*holding) {
	for _, pool := range pools {
		for h := range b.byPool[pool.ID] {
			if b.isFreed(h, v) {
				freed = append(freed, h)
			}
		}
	}
	return freed
}

// usageOf returns what is in use of a pool in a view, apart from one holding, which may be nil.
func (b *Broker) usageOf(id devices.PoolID, v view, except *holding) devices.Usage {
	used := devices.Usage{}
	for h := range b.byPool[id] {
		if except != nil && h.name == except.name || b.isFreed(h, v) {
			continue
		}
		for result := range devices.InUse(h.allocation) {
			if devices.PoolOf(result) == id {
				used.Add(result)
			}
		}
	}
	return used
}

// hasRoomFor reports whether the devices of a holding are free of all other holdings in a view.
func (b *Broker) hasRoomFor(h *holding, v view) bool {
	for _, pool := range b.poolsOf(h) {
		if !pool.HasRoom(b.usageOf(pool.ID, v, h), resultsIn(pool.ID, *h.allocation)) {
			return false
		}
	}
	return true
}

func (b *Broker) poolsOf(h *holding) (pools []*devices.Pool) {
	for result := range devices.InUse(h.allocation) {
		if pool := b.catalog.Pool(devices.PoolOf(result)); pool != nil && !slices.Contains(pools, pool) {
			pools = append(pools, pool)
		}
	}
	return pools
}

// holders returns the pods that have devices which a group could use on a node.
func (b *Broker) holders(key, node string) []string {
	g, found := b.groups[key], sets.New[string]()
	if g == nil {
		return nil
	}
	for _, pool := range b.poolsFor(g, node) {
		competes := func(result *devices.Result) bool { return pool.Competes(result.Device, g.classes) }
		for h := range b.byPool[pool.ID] {
			if !slices.ContainsFunc(resultsIn(pool.ID, *h.allocation), competes) {
				continue
			}
			for s := range b.takers[h.name] {
				found.Insert(s.key)
			}
			for _, user := range b.claimUsers[h.name] {
				found.Insert(user.key)
			}
		}
	}
	return sets.List(found)
}

func (b *Broker) poolsFor(g *group, node string) []*devices.Pool {
	if len(g.classes) == 0 {
		return nil
	}
	pools := b.catalog.PoolsFor(node)
	// A request for all devices must also wait for the pools whose slices are not complete yet.
	if g.takesAll {
		return pools
	}
	return slices.DeleteFunc(pools, func(p *devices.Pool) bool { return !p.Offers(g.classes) })
}
