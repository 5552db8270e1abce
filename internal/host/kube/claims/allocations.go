package claims

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash/maphash"
	"slices"
	"sync"

	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/retry"
)

var errClaimLost = errors.New("it was deleted, freed or allocated elsewhere in the meantime")

// reserveDevices enters a pod as a user of its claims, and enters the devices that were found for it. Other searches
// leave those alone from now on.
func (b *Broker) reserveDevices(c *cycle, found verdict, v view) []usedClaim {
	for i := range found.wanted {
		w := &found.wanted[i]
		w.pending = &holding{name: w.name, uid: w.claim.UID, allocation: withOwnShares(&found.found.allocations[i], w)}
		if v.gone != nil && !b.hasRoomFor(w.pending, view{}) {
			w.pending.awaits = b.freedIn(b.poolsOf(w.pending), v)
		}
		if earlier := b.pending[w.name]; earlier != nil {
			b.strike(b.pending, earlier) // of a start that has failed
		}
		b.enter(b.pending, w.pending)
	}
	used := slices.Concat(c.allocated, c.joined, found.wanted)
	for _, u := range used {
		insertAt(b.takers, u.name, c.option.set)
		b.noteTakers(u.name, c.option.set)
	}
	return used
}

func (b *Broker) releaseDevices(s *Set) {
	for _, u := range s.used {
		deleteAt(b.takers, u.name, s)
		b.dropIfUnheld(u.name)
		b.noteTakers(u.name, s)
	}
	s.used = nil
	b.epoch++
}

// noteTakers leaves a claim for [Broker.ReviewPayers], if other pods wait for it. It asks for no turn, since most takes
// are rolled back, and each turn may try the same again.
func (b *Broker) noteTakers(name cache.ObjectName, s *Set) {
	waiting := b.byName[claimName{name, true}]
	if len(waiting) > 1 || len(waiting) == 1 && !waiting.Has(s) {
		b.retaken.Insert(name)
	}
}

// ReviewPayers follows a step. It reports whether [Broker.Recounts] has pods, as when the step has given a claim to
// another of its users.
func (b *Broker) ReviewPayers() (mustRecount bool) {
	for name := range b.retaken {
		b.reviewSharers(name)
	}
	clear(b.retaken)
	return len(b.recounts) > 0
}

// withOwnShares returns a copy of an allocation with share IDs that follow from its claim. Alike pods use one result
// of a search, and a pod that is tried again must leave the same usage, or earlier results would not hold.
func withOwnShares(allocation *resourcev1.AllocationResult, u *usedClaim) *resourcev1.AllocationResult {
	own := *allocation
	own.Devices.Results = slices.Clone(own.Devices.Results)
	for i := range own.Devices.Results {
		if result := &own.Devices.Results[i]; result.ShareID != nil {
			sum := sha256.Sum256(fmt.Append(nil, u.name, u.claim.UID, i, result.Pool, result.Device))
			id := fmt.Sprintf("%x-%x-%x-%x-%x", sum[:4], sum[4:6], sum[6:8], sum[8:10], sum[10:16])
			result.ShareID = new(types.UID(id))
		}
	}
	return &own
}

// claimLocks has the writes to each claim take turns. The members of a gang that share one would else conflict.
type claimLocks struct {
	locks [256]sync.Mutex
	seed  maphash.Seed
}

func (l *claimLocks) of(uid types.UID) *sync.Mutex {
	return &l.locks[maphash.String(l.seed, string(uid))%uint64(len(l.locks))]
}

// allocation is the resource claims of a pod that has started. Any one goroutine may have it.
type allocation struct {
	broker *Broker
	pod    *v1.Pod // with its node
	claims []usedClaim
	// touched has the claims that a write was sent for, whether or not it has taken effect.
	touched       []usedClaim
	hasNamedClaim bool // the pod's status may name a claim for extended resources
}

// prepare writes the allocations, and has the plugin wait for the devices that must be made ready.
func (a *allocation) prepare(ctx context.Context) error {
	b, shown := a.broker, *a.pod
	shown.Spec.Volumes, shown.Spec.ResourceClaims = nil, nil
	var status *v1.PodExtendedResourceClaimStatus
	for _, u := range a.claims {
		if u.mappings != nil {
			if err := a.create(ctx, &u); err != nil {
				return fmt.Errorf("making a resource claim for its extended resources: %w", err)
			}
			status = &v1.PodExtendedResourceClaimStatus{ResourceClaimName: u.claim.Name, RequestMappings: u.mappings}
		}
		if err := a.reserve(ctx, u); err != nil {
			return fmt.Errorf("allocating resource claim %s: %w", u.claim.Name, err)
		}
		reference := v1.PodResourceClaim{Name: u.claim.Name, ResourceClaimName: &u.claim.Name}
		shown.Spec.ResourceClaims = append(shown.Spec.ResourceClaims, reference)
	}
	if status != nil || a.pod.Status.ExtendedResourceClaimStatus != nil {
		if err := a.tellPod(ctx, status); err != nil {
			return err
		}
	}
	if len(a.claims) == 0 {
		return nil
	}
	cycle, outcome := b.preFilter(&shown)
	if outcome.IsSuccess() {
		// There is nothing left to reserve, but the plugins insist on the order of their steps.
		outcome = b.plugins.RunReservePluginsReserve(ctx, cycle, &shown, shown.Spec.NodeName)
	}
	if outcome.IsSuccess() {
		outcome = b.plugins.RunPreBindPlugins(ctx, cycle, &shown, shown.Spec.NodeName)
	}
	return outcome.AsError()
}

// reserve enters the pod in a claim. Whichever user of a pending allocation comes first writes that too.
func (a *allocation) reserve(ctx context.Context, u usedClaim) error {
	client := a.broker.Client.ResourceV1().ResourceClaims(u.claim.Namespace)
	expected := u.claim.Status.Allocation
	if u.pending != nil {
		expected = u.pending.allocation
	}
	return a.broker.change(ctx, u.claim, func(claim *resourcev1.ResourceClaim) (*resourcev1.ResourceClaim, error) {
		isFirst := u.pending != nil && claim.Status.Allocation == nil
		if claim.DeletionTimestamp != nil || !isFirst && !sameDevices(claim.Status.Allocation, expected) {
			return nil, errClaimLost
		}
		if isReservedFor(claim, a.pod) {
			return claim, nil
		}
		if isFirst && !slices.Contains(claim.Finalizers, resourcev1.Finalizer) {
			claim.Finalizers = append(claim.Finalizers, resourcev1.Finalizer)
			updated, err := client.Update(ctx, claim, metav1.UpdateOptions{})
			if err != nil {
				return nil, err
			}
			claim = updated
		}
		if isFirst {
			claim.Status.Allocation = expected.DeepCopy()
			claim.Status.Allocation.AllocationTimestamp = new(metav1.Now())
		}
		user := resourcev1.ResourceClaimConsumerReference{Resource: "pods", Name: a.pod.Name, UID: a.pod.UID}
		claim.Status.ReservedFor = append(claim.Status.ReservedFor, user)
		if u.mappings == nil {
			a.touched = append(a.touched, u)
		}
		return client.UpdateStatus(ctx, claim, metav1.UpdateOptions{})
	})
}

// undo takes the pod out of the claims that it has entered. No queue pays for a claim without a pod, so its devices are
// given up too.
func (a *allocation) undo(ctx context.Context) {
	var err error
	for _, u := range a.touched {
		if u.mappings != nil {
			err = errors.Join(err, a.broker.deleteClaim(ctx, u.claim))
		} else {
			err = errors.Join(err, a.leave(ctx, u.claim))
		}
	}
	if a.hasNamedClaim {
		err = errors.Join(err, ignoreGone(a.tellPod(ctx, nil)))
	}
	if err != nil {
		a.broker.Log.Warn("cannot give up the devices of a pod that has not started", "pod", a.pod.Name, "error", err)
	}
}

func (a *allocation) leave(ctx context.Context, known *resourcev1.ResourceClaim) error {
	client := a.broker.Client.ResourceV1().ResourceClaims(known.Namespace)
	return ignoreGone(a.broker.change(ctx, known, func(*resourcev1.ResourceClaim) (*resourcev1.ResourceClaim, error) {
		// The cache may not have a write whose answer was lost.
		claim, err := client.Get(ctx, known.Name, metav1.GetOptions{})
		if err != nil || !isReservedFor(claim, a.pod) {
			return claim, err
		}
		isOwn := func(user resourcev1.ResourceClaimConsumerReference) bool { return user.UID == a.pod.UID }
		claim.Status.ReservedFor = slices.DeleteFunc(claim.Status.ReservedFor, isOwn)
		if len(claim.Status.ReservedFor) == 0 && slices.Contains(claim.Finalizers, resourcev1.Finalizer) {
			claim.Status.Allocation, claim.Status.Devices = nil, nil
		}
		return client.UpdateStatus(ctx, claim, metav1.UpdateOptions{})
	}))
}

func ignoreGone(err error) error {
	if apierrors.IsNotFound(err) || errors.Is(err, errClaimLost) {
		return nil
	}
	return err
}

// change has a function write a copy of a claim, and again after a conflict. The cache then has what was written.
func (b *Broker) change(
	ctx context.Context, known *resourcev1.ResourceClaim,
	write func(*resourcev1.ResourceClaim) (*resourcev1.ResourceClaim, error),
) error {
	lock := b.locks.of(known.UID)
	lock.Lock()
	defer lock.Unlock()
	claim := b.claim(nameOf(known)).DeepCopy()
	return retry.RetryOnConflict(retry.DefaultRetry, func() (err error) {
		if claim == nil {
			claim, err = b.Client.ResourceV1().ResourceClaims(known.Namespace).Get(ctx, known.Name, metav1.GetOptions{})
		}
		if err != nil {
			return err
		}
		if claim.UID != known.UID {
			return errClaimLost
		}
		written, err := write(claim)
		claim = nil
		if err == nil {
			_ = b.devices.ResourceClaims().AssumeClaimAfterAPICall(written) // it fails if the watch has been faster
		}
		return err
	})
}
