package claims

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"k8s.io/dynamic-resource-allocation/resourceclaim"
)

var errClaimLost = errors.New("it was deleted, or allocated elsewhere, in the meantime")

// unallocated is the resource claims of a pod that need a search. The DRA plugin would search inside its filter, for
// each pod and each try anew, so it is shown these claims only once they are allocated.
type unallocated struct {
	claims []*resourcev1.ResourceClaim
	specs  string
	// references has the entries of the pod's spec that name the claims.
	references []v1.PodResourceClaim
}

// split returns the part of a pod that the plugins judge, and the rest. A claim that cannot be allocated now stays in
// the pod, so that the plugin says why.
func (b *Broker) split(pod *v1.Pod) (*v1.Pod, *unallocated) {
	rest, wanted := *pod, &unallocated{}
	rest.Spec.ResourceClaims = nil
	var specs strings.Builder
	for _, reference := range pod.Spec.ResourceClaims {
		claim := b.claimToAllocate(pod, &reference)
		if claim == nil {
			rest.Spec.ResourceClaims = append(rest.Spec.ResourceClaims, reference)
		} else if !slices.Contains(wanted.claims, claim) {
			wanted.claims = append(wanted.claims, claim)
			wanted.references = append(wanted.references, reference)
			spec, _ := claim.Spec.Marshal() // generated code that writes to memory
			fmt.Fprintf(&specs, "%q", spec)
		}
	}
	wanted.specs = specs.String()
	return &rest, wanted
}

func (b *Broker) claimToAllocate(pod *v1.Pod, reference *v1.PodResourceClaim) *resourcev1.ResourceClaim {
	name, isOwn, err := resourceclaim.Name(pod, reference)
	if err != nil || name == nil {
		return nil
	}
	tracker := b.devices.ResourceClaims()
	claim, err := tracker.Get(pod.Namespace, *name)
	if err != nil || claim.DeletionTimestamp != nil || isOwn && !metav1.IsControlledBy(claim, pod) {
		return nil
	}
	if claim.Status.Allocation != nil || tracker.GetPendingAllocation(claim.UID) != nil {
		return nil
	}
	return claim
}

// allocation is the devices that were found for a pod's unallocated claims. Other searches leave them alone from
// reserve on. Any one goroutine may have it.
type allocation struct {
	broker *Broker
	pod    *v1.Pod
	*unallocated
	found *result
	// So many of the claims are reserved in memory, and so many are written to the API server.
	reserved, written int
}

func (a *allocation) reserve() error {
	for i, claim := range a.claims {
		pending := *claim
		pending.Status.Allocation = &a.found.allocations[i]
		if err := a.broker.devices.ResourceClaims().SignalClaimPendingAllocation(claim.UID, &pending); err != nil {
			return err
		}
		a.reserved++
	}
	return nil
}

func (a *allocation) unreserve() {
	for _, claim := range a.claims[:a.reserved] {
		a.broker.devices.ResourceClaims().MaybeRemoveClaimPendingAllocation(claim.UID, false)
	}
	a.reserved = 0
}

// prepare writes the allocations, and has the plugin wait for the devices that must be made ready.
func (a *allocation) prepare(ctx context.Context) error {
	for i, claim := range a.claims {
		if err := a.write(ctx, claim.DeepCopy(), a.found.allocations[i].DeepCopy()); err != nil {
			return fmt.Errorf("allocating resource claim %s: %w", claim.Name, err)
		}
		a.written++
	}
	pod := a.writtenPart()
	cycle, status := a.broker.preFilter(pod)
	if status.IsSuccess() {
		// There is nothing left to reserve, but the plugins insist on the order of their steps.
		status = a.broker.plugins.RunReservePluginsReserve(ctx, cycle, pod, pod.Spec.NodeName)
	}
	if status.IsSuccess() {
		status = a.broker.plugins.RunPreBindPlugins(ctx, cycle, pod, pod.Spec.NodeName)
	}
	a.unreserve()
	return status.AsError()
}

func (a *allocation) undo() {
	a.unreserve()
	if a.written > 0 {
		pod := a.writtenPart()
		cycle, _ := a.broker.preFilter(pod) // the plugin has nothing to undo for a claim that has gone
		a.broker.unreserve(cycle, pod)
	}
}

// writtenPart returns the pod with no volumes, and only the claims whose allocations are written.
func (a *allocation) writtenPart() *v1.Pod {
	pod := *a.pod
	pod.Spec.Volumes, pod.Spec.ResourceClaims = nil, a.references[:a.written]
	return &pod
}

func (a *allocation) write(
	ctx context.Context, claim *resourcev1.ResourceClaim, devices *resourcev1.AllocationResult,
) error {
	client, name, uid := a.broker.Client.ResourceV1().ResourceClaims(claim.Namespace), claim.Name, claim.UID
	devices.AllocationTimestamp = new(metav1.Now())
	consumer := resourcev1.ResourceClaimConsumerReference{Resource: "pods", Name: a.pod.Name, UID: a.pod.UID}
	isOutdated := false
	err := retry.RetryOnConflict(retry.DefaultRetry, func() (err error) {
		if isOutdated {
			claim, err = client.Get(ctx, name, metav1.GetOptions{})
			if err != nil {
				return err
			}
		}
		isOutdated = true
		if claim.UID != uid || claim.DeletionTimestamp != nil || claim.Status.Allocation != nil {
			return errClaimLost
		}
		if !slices.Contains(claim.Finalizers, resourcev1.Finalizer) {
			claim.Finalizers = append(claim.Finalizers, resourcev1.Finalizer)
			claim, err = client.Update(ctx, claim, metav1.UpdateOptions{})
			if err != nil {
				return err
			}
		}
		claim.Status.Allocation = devices
		claim.Status.ReservedFor = append(claim.Status.ReservedFor, consumer)
		claim, err = client.UpdateStatus(ctx, claim, metav1.UpdateOptions{})
		return err
	})
	if err == nil {
		_ = a.broker.devices.ResourceClaims().AssumeClaimAfterAPICall(claim) // it fails if the watch has been faster
	}
	return err
}
