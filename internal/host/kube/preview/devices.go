package preview

import (
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/dynamic-resource-allocation/resourceclaim"

	"github.com/allot-scheduler/allot/internal/host/kube/claims"
	"github.com/allot-scheduler/allot/internal/host/kube/watch"
)

var (
	claimKind       = schema.GroupKind{Group: resourcev1.GroupName, Kind: "ResourceClaim"}
	sliceKind       = schema.GroupKind{Group: resourcev1.GroupName, Kind: "ResourceSlice"}
	deviceClassKind = schema.GroupKind{Group: resourcev1.GroupName, Kind: "DeviceClass"}

	blankDeviceObjects = map[schema.GroupKind]func() metav1.Object{
		claimKind:       func() metav1.Object { return &resourcev1.ResourceClaim{} },
		sliceKind:       func() metav1.Object { return &resourcev1.ResourceSlice{} },
		deviceClassKind: func() metav1.Object { return &resourcev1.DeviceClass{} },
	}
)

// presumeReady takes the conditions off devices that a controller must make ready, since a forecast has none.
func presumeReady(object metav1.Object) {
	switch object := object.(type) {
	case *resourcev1.ResourceSlice:
		for i := range object.Spec.Devices {
			object.Spec.Devices[i].BindingConditions = nil
		}
	case *resourcev1.ResourceClaim:
		if allocation := object.Status.Allocation; allocation != nil {
			for i := range allocation.Devices.Results {
				allocation.Devices.Results[i].BindingConditions = nil
			}
		}
	}
}

// hasDevices reports whether the snapshot has all that devices are counted from.
func (s *Snapshot) hasDevices() bool {
	lacksClaims := len(s.objects[claimKind]) == 0 && slices.ContainsFunc(s.pods(), func(pod *v1.Pod) bool {
		return pod.Spec.NodeName != "" && usesDevices(pod)
	})
	return len(s.objects[sliceKind]) > 0 && len(s.objects[deviceClassKind]) > 0 && !lacksClaims
}

func usesDevices(pod *v1.Pod) bool {
	return len(pod.Spec.ResourceClaims) > 0 || pod.Status.ExtendedResourceClaimStatus != nil
}

// devices returns the slices and classes for one forecast, or nil.
func (s *Snapshot) devices() *claims.Memory {
	if !s.hasDevices() {
		return nil
	}
	return &claims.Memory{
		Slices: all[*resourcev1.ResourceSlice](s, sliceKind), Classes: all[*resourcev1.DeviceClass](s, deviceClassKind),
	}
}

// loadClaims takes the claims as they will be once Kubernetes has caught up with the pods that have ended.
func (f *forecast) loadClaims(s *Snapshot) {
	for _, claim := range all[*resourcev1.ResourceClaim](s, claimKind) {
		hasEnded := func(user resourcev1.ResourceClaimConsumerReference) bool {
			pod := f.offline.Cluster.Pod(claim.Namespace + "/" + user.Name)
			return user.Resource == "pods" && (pod == nil || pod.UID != user.UID)
		}
		claim = claim.DeepCopy()
		hadUsers := len(claim.Status.ReservedFor) > 0
		claim.Status.ReservedFor = slices.DeleteFunc(claim.Status.ReservedFor, hasEnded)
		if hadUsers && len(claim.Status.ReservedFor) == 0 {
			claim.Status.Allocation = nil
		}
		f.devices.PutClaim(claim)
	}
}

// ownClaimsOf returns the claims that were made for a pod from templates, by the pod's names for them.
func (f *forecast) ownClaimsOf(pod *v1.Pod) map[string]*resourcev1.ResourceClaim {
	own := map[string]*resourcev1.ResourceClaim{}
	for _, reference := range pod.Spec.ResourceClaims {
		name, isOwn, _ := resourceclaim.Name(pod, &reference) // a claim that was never made has no name
		if name == nil || !isOwn {
			continue
		}
		if claim := f.devices.Claim(pod.Namespace, *name); claim != nil {
			own[reference.Name] = claim
		}
	}
	return own
}

// copyClaims gives a replacement new claims like those that the lost pod had.
func (f *forecast) copyClaims(pod *v1.Pod, lost map[string]*resourcev1.ResourceClaim) {
	owner := metav1.NewControllerRef(pod, v1.SchemeGroupVersion.WithKind(watch.PodKind.Kind))
	for _, reference := range slices.Sorted(maps.Keys(lost)) {
		name := lost[reference].Name + replacementSuffix
		f.devices.PutClaim(&resourcev1.ResourceClaim{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: pod.Namespace, Name: name, UID: types.UID(pod.Namespace + "/" + name),
				OwnerReferences: []metav1.OwnerReference{*owner},
			},
			Spec: lost[reference].Spec,
		})
		status := v1.PodResourceClaimStatus{Name: reference, ResourceClaimName: &name}
		pod.Status.ResourceClaimStatuses = append(pod.Status.ResourceClaimStatuses, status)
	}
}
