package gangspec

import (
	"encoding/json"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/allot-scheduler/allot/internal/host/gang"
	"github.com/allot-scheduler/allot/internal/policy"
)

// Kueue's keys.
const (
	kueuePrefix        = "kueue.x-k8s.io/"
	KueueRequiredKey   = kueuePrefix + "podset-required-topology"
	KueuePreferredKey  = kueuePrefix + "podset-preferred-topology"
	kueueGroupNameKey  = kueuePrefix + "podset-group-name"
	kueueSliceLevelKey = kueuePrefix + "podset-slice-required-topology"
	kueueSliceSizeKey  = kueuePrefix + "podset-slice-size"
	kueueLayersKey     = kueuePrefix + "podset-slice-required-topology-constraints"
	kueueIndexLabelKey = kueuePrefix + "pod-group-pod-index-label"
	kueuePodGroupKey   = kueuePrefix + "pod-group-name"
	kueueTotalKey      = kueuePrefix + "pod-group-total-count"
)

// kueueTerms speaks for a pod set, which is the pods of one template.
type kueueTerms struct{ required, preferred, groupName, sliceLevel, sliceSize, layers string }

// KueueGroupOf returns the name of the pod group of Kueue's that a pod is in, or "".
func KueueGroupOf(pod metav1.Object) string { return firstValue(pod, kueuePodGroupKey) }

// KueueTotalOf returns how many pods that group has, or 0 if the pod does not say.
func KueueTotalOf(pod metav1.Object) int {
	total, isValid := indexIn(pod, kueueTotalKey)
	if !isValid {
		return 0
	}
	return total
}

func (t kueueTerms) podSetLevel(r *layoutReader) Level {
	if t.groupName != "" && t.required == "" && t.preferred == "" {
		r.ignore("%s has no effect without %s or %s.", kueueGroupNameKey, KueueRequiredKey, KueuePreferredKey)
	}
	return Level{r.label(KueueRequiredKey, t.required), r.label(KueuePreferredKey, t.preferred)}
}

// slices returns the layers of slices, the widest first.
func (t kueueTerms) slices(r *layoutReader) (layers []gang.Scope) {
	hasOneLayer := t.sliceLevel != "" || t.sliceSize != ""
	size, isSize := readSize(t.sliceSize)
	// By default each Job of a JobSet is a slice.
	if t.sliceSize == "" && firstValue(r.Pod, jobSetIndexKey) != "" {
		size, isSize = r.JobSize, r.JobSize > 0
	}
	switch {
	case t.layers != "":
		if hasOneLayer {
			r.ignore("%s divides the pods into parts, in place of %s.", kueueLayersKey, kueueSliceSizeKey)
		}
		layers = t.readLayers(r)
	case !hasOneLayer:
	case !isSize || t.sliceLevel == "":
		r.ignore("Kueue's slices have no effect without both a node label in %s and a whole number from 1 to %d in %s.",
			kueueSliceLevelKey, MaxMembers, kueueSliceSizeKey)
	case r.label(kueueSliceLevelKey, t.sliceLevel) != "":
		layers = []gang.Scope{partScope(0, t.sliceLevel, "", size)}
	}
	// Where Kueue itself has chosen the domains, it may have numbered the pods in another way.
	selector := r.Pod.Spec.NodeSelector
	isChosen := func(layer gang.Scope) bool {
		return selector[layer.Required] != "" || selector[v1.LabelHostname] != ""
	}
	if slices.ContainsFunc(layers, isChosen) {
		return nil
	}
	return layers
}

func (t kueueTerms) readLayers(r *layoutReader) (layers []gang.Scope) {
	var listed []struct {
		Topology string          `json:"topology"`
		Size     json.RawMessage `json:"size"`
	}
	isValid := json.Unmarshal([]byte(t.layers), &listed) == nil && len(listed) > 0 && len(listed) <= policy.MaxLevels
	for i, layer := range listed {
		size, isSize := readSize(strings.Trim(string(layer.Size), `"`))
		isValid = isValid && isSize && isLabelKey(layer.Topology) && (i == 0 || layers[i-1].Size%size == 0)
		layers = append(layers, partScope(i, layer.Topology, "", size))
	}
	if !isValid {
		r.ignore(`%s has no effect, since it is not a JSON list such as [{"topology": "example.com/rack", "size": 4}] `+
			"in which each size divides the one before it.", kueueLayersKey)
		return nil
	}
	return layers
}
