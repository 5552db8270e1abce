package constraint

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/version"
	baseversion "k8s.io/component-base/version"
	"k8s.io/component-helpers/nodedeclaredfeatures"
)

// libraryVersion tells the library which features are so old that nodes no longer declare them.
var libraryVersion = version.MustParse(baseversion.DefaultKubeBinaryVersion)

// neededFeatures returns, in order, the features that a node must declare to run a pod. Most pods need none. An API
// server whose nodes cannot declare features admits no pod that needs a feature.
func neededFeatures(pod *v1.Pod) []string {
	library := nodedeclaredfeatures.DefaultFramework
	// The first call fails only without a version, and the second only for another framework's set.
	set, _ := library.InferForPodScheduling(&nodedeclaredfeatures.PodInfo{Spec: &pod.Spec}, libraryVersion)
	if set.IsEmpty() {
		return nil
	}
	names, _ := library.Unmap(set)
	return names
}

// missingFeature returns the first of some features that a node does not declare, or "".
func missingFeature(needed []string, node *v1.Node) string {
	for _, name := range needed {
		if !slices.Contains(node.Status.DeclaredFeatures, name) {
			return name
		}
	}
	return ""
}
