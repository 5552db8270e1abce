package claims

import (
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/component-helpers/storage/ephemeral"
	"k8s.io/component-helpers/storage/volume"
	"k8s.io/dynamic-resource-allocation/resourceclaim"
)

// claimName is a PersistentVolumeClaim or a ResourceClaim.
type claimName struct {
	cache.ObjectName
	isDevice bool
}

// Needs reports whether a pod has volumes or devices that concern its node.
func Needs(pod *v1.Pod) bool { return hasVolumes(pod) || len(pod.Spec.ResourceClaims) > 0 }

func hasVolumes(pod *v1.Pod) bool { return slices.ContainsFunc(pod.Spec.Volumes, concernsNodes) }

// The inline disks here have attach limits or rules for sharing.
func concernsNodes(v v1.Volume) bool {
	return v.PersistentVolumeClaim != nil || v.Ephemeral != nil || v.AWSElasticBlockStore != nil ||
		v.GCEPersistentDisk != nil || v.AzureDisk != nil || v.Cinder != nil || v.VsphereVolume != nil ||
		v.PortworxVolume != nil || v.ISCSI != nil || v.RBD != nil
}

// named begins the signature of pods whose answers depend on the state of a claim that they name.
const named = "named"

// signatureOf returns a key that is equal for pods to which each node gives the same answer, and a pod's claims.
// A claim that was made for the pod alone counts by what it asks for, until it is given something.
func (b *Broker) signatureOf(pod *v1.Pod) (signature string, names []claimName) {
	var key strings.Builder
	prefix := ""
	add := func(name string, isDevice bool, fresh interface{ Marshal() ([]byte, error) }) {
		names = append(names, claimName{cache.NewObjectName(pod.Namespace, name), isDevice})
		if fresh == nil {
			prefix = named
			fmt.Fprintf(&key, "%t%q", isDevice, name)
			return
		}
		asked, _ := fresh.Marshal() // generated code that writes to memory, with maps in key order
		fmt.Fprintf(&key, "%t=%q", isDevice, asked)
	}
	for _, v := range pod.Spec.Volumes {
		switch {
		case v.PersistentVolumeClaim != nil:
			add(v.PersistentVolumeClaim.ClaimName, false, nil)
		case v.Ephemeral != nil:
			name := ephemeral.VolumeClaimName(pod, &v)
			claim, err := b.informers.Core().V1().PersistentVolumeClaims().Lister().
				PersistentVolumeClaims(pod.Namespace).Get(name)
			if err == nil && claim.Spec.VolumeName == "" && claim.Annotations[volume.AnnSelectedNode] == "" {
				add(name, false, &claim.Spec)
			} else {
				add(name, false, nil)
			}
		case concernsNodes(v):
			disk, _ := v.VolumeSource.Marshal()
			fmt.Fprintf(&key, "%q", disk)
		}
	}
	for _, asked := range pod.Spec.ResourceClaims {
		name, isOwn, err := resourceclaim.Name(pod, &asked)
		if err != nil {
			fmt.Fprint(&key, pod.UID) // until its status names the claim
		}
		if err != nil || name == nil {
			continue
		}
		claim, err := b.devices.ResourceClaims().Get(pod.Namespace, *name)
		if isOwn && err == nil && claim.Status.Allocation == nil {
			add(*name, true, &claim.Spec)
		} else {
			add(*name, true, nil)
		}
	}
	return prefix + "/" + pod.Namespace + "/" + key.String(), names
}
