package claims

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/cache"

	"github.com/allot-scheduler/allot/internal/host/kube/client"
)

// cachePollInterval is how often a new claim is looked for in the cache.
const cachePollInterval = 5 * time.Millisecond

func nameOf(claim *resourcev1.ResourceClaim) cache.ObjectName { return cache.MetaObjectToName(claim) }

// create makes the claim for a pod's extended resources, and waits for the cache, which takes no write to a claim that
// it has not seen.
func (a *allocation) create(ctx context.Context, u *usedClaim) error {
	b, claim := a.broker, u.claim.DeepCopy()
	claim.Finalizers = []string{resourcev1.Finalizer}
	created, err := b.Client.ResourceV1().ResourceClaims(claim.Namespace).Create(ctx, claim, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	u.claim = created
	a.touched = append(a.touched, *u)
	return wait.PollUntilContextTimeout(ctx, cachePollInterval, time.Minute, true, func(context.Context) (bool, error) {
		return b.claim(nameOf(created)) != nil, nil
	})
}

// tellPod writes which claim meets the pod's extended resources, or with nil that none does. The kubelet goes by that.
func (a *allocation) tellPod(ctx context.Context, status *v1.PodExtendedResourceClaimStatus) error {
	b := a.broker
	patch, _ := json.Marshal(map[string]any{ // plain data
		"metadata": map[string]any{"uid": a.pod.UID}, "status": map[string]any{"extendedResourceClaimStatus": status},
	})
	a.hasNamedClaim = status != nil
	pods := b.Client.CoreV1().Pods(a.pod.Namespace)
	pod, err := pods.Patch(ctx, a.pod.Name, types.MergePatchType, patch, metav1.PatchOptions{}, "status")
	if err != nil || status == nil || pod.Status.ExtendedResourceClaimStatus != nil {
		return err
	}
	// The pod would run without its devices.
	const message = "the cluster has DRAExtendedResource off, so only resource claims get DRA devices"
	b.Log.Warn(message)
	b.lacksFeature.Store(true)
	b.changes.noteCatalog()
	return errors.New(message)
}

// namesLeftover reports whether a waiting pod's status names the claim of an earlier start, which the next must erase.
func (b *Broker) namesLeftover(pod *v1.Pod) bool {
	return b.Devices && pod.Status.ExtendedResourceClaimStatus != nil
}

// deleteLeftovers deletes the claims that were made for a waiting pod's extended resources, as before a crash.
func (b *Broker) deleteLeftovers(key string, pod *v1.Pod) {
	for name := range b.extended[pod.UID] {
		claim := b.claim(name)
		if claim == nil || !b.ExtendedResources || b.deleting.Has(name) || b.isUndoing(key) {
			continue
		}
		b.deleting.Insert(name)
		go func() {
			var err error
			if !b.mayUse(pod, name) {
				err = client.WithTimeout(b.ctx, func(ctx context.Context) error { return b.deleteClaim(ctx, claim) })
			}
			if err != nil {
				b.Log.Warn("cannot delete a claim for extended resources", "claim", name.String(), "error", err)
			}
			// The watch brings the deletion meanwhile, or else it is tried again.
			client.Sleep(b.ctx, leftoverRetryDelay)
			b.changes.noteEnd(func() {
				b.deleting.Delete(name)
				b.recounts.Insert(key)
			})
		}()
	}
}

// leftoverRetryDelay is the time between two tries to delete a claim that is left over.
const leftoverRetryDelay = 5 * time.Second

// mayUse reports whether a pod may have been bound with a claim after all. It is for any goroutine.
func (b *Broker) mayUse(pod *v1.Pod, name cache.ObjectName) bool {
	current, isKnown := b.readPod(pod)
	if current == nil || current.Spec.NodeName == "" {
		return !isKnown
	}
	status := current.Status.ExtendedResourceClaimStatus
	return status != nil && status.ResourceClaimName == name.Name
}

// deleteClaim takes the finalizer off first, which would keep the claim for as long as its pod exists.
func (b *Broker) deleteClaim(ctx context.Context, known *resourcev1.ResourceClaim) error {
	claims := b.Client.ResourceV1().ResourceClaims(known.Namespace)
	err := b.change(ctx, known, func(claim *resourcev1.ResourceClaim) (*resourcev1.ResourceClaim, error) {
		claim.Finalizers = slices.DeleteFunc(claim.Finalizers, func(f string) bool { return f == resourcev1.Finalizer })
		return claims.Update(ctx, claim, metav1.UpdateOptions{})
	})
	if err == nil {
		err = claims.Delete(ctx, known.Name, *metav1.NewPreconditionDeleteOptions(string(known.UID)))
	}
	return ignoreGone(err)
}
