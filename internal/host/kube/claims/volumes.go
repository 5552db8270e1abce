package claims

import (
	v1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/storage/ephemeral"
)

// VolumeSelectors returns the node affinity of each of a pod's volumes that is bound and has one.
func (b *Broker) VolumeSelectors(pod *v1.Pod) (selectors []*v1.NodeSelector) {
	for _, v := range pod.Spec.Volumes {
		var name string
		switch {
		case v.PersistentVolumeClaim != nil:
			name = v.PersistentVolumeClaim.ClaimName
		case v.Ephemeral != nil:
			name = ephemeral.VolumeClaimName(pod, &v)
		default:
			continue
		}
		// A pod with claims is accepted only if these are watched.
		core := b.informers.Core().V1()
		claim, err := core.PersistentVolumeClaims().Lister().PersistentVolumeClaims(pod.Namespace).Get(name)
		if err != nil {
			continue
		}
		volume, err := core.PersistentVolumes().Lister().Get(claim.Spec.VolumeName)
		if err == nil && volume.Spec.NodeAffinity != nil && volume.Spec.NodeAffinity.Required != nil {
			selectors = append(selectors, volume.Spec.NodeAffinity.Required)
		}
	}
	return selectors
}
