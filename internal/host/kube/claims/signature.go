package claims

import (
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/component-helpers/storage/ephemeral"
	"k8s.io/component-helpers/storage/volume"

	"github.com/allot-scheduler/allot/internal/host/kube/devices"
)

// claimName is a PersistentVolumeClaim or a ResourceClaim.
type claimName struct {
	cache.ObjectName
	isDevice bool
}

// HasVolumes reports whether a pod has a volume that not every node may be able to provide.
func HasVolumes(pod *v1.Pod) bool { return slices.ContainsFunc(pod.Spec.Volumes, concernsNodes) }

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
func (b *Broker) signatureOf(s *Set) (signature string, names []claimName) {
	pod := s.pod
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
	if !s.hasAllNames {
		fmt.Fprint(&key, pod.UID) // until its status names its claims
	}
	for _, own := range s.claims {
		claim := b.claim(own.name)
		if claim != nil && own.isOwn && claim.Status.Allocation == nil && !b.isPaidFor(own.name, s.key) {
			add(own.name.Name, true, &claim.Spec)
			continue
		}
		add(own.name.Name, true, nil)
		if claim != nil {
			fmt.Fprint(&key, claim.UID)
		}
	}
	for _, e := range s.extended {
		claim, _ := devices.ExtendedClaim(pod, []devices.Extended{e})
		asked, _ := claim.Spec.Marshal()
		fmt.Fprintf(&key, "%s=%q", e.Name, asked)
	}
	return prefix + "/" + pod.Namespace + "/" + key.String(), names
}
