package constraint

import (
	"slices"
	"strings"

	"github.com/go-logr/logr"
	v1 "k8s.io/api/core/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/allot-scheduler/allot/internal/engine/affinity"
)

// The answers of a node filter. Each reads after "node is".
const (
	cordoned     = "cordoned"
	tainted      = "tainted"
	notSelected  = "not selected by its node selector or affinity"
	lacksFeature = "without the feature " // and its name
)

// The API server admits the Gt and Lt operators of a toleration only where they are enabled.
const comparisonOperators = true

// cordonTaint is what a pod must tolerate to start on a cordoned node.
var cordonTaint = v1.Taint{Key: v1.TaintNodeUnschedulable, Effect: v1.TaintEffectNoSchedule}

// nodeFilter is a pod's node selector, required node affinity and tolerations, and the features that it needs.
type nodeFilter struct {
	key         string
	affinity    nodeaffinity.RequiredNodeAffinity
	tolerations []v1.Toleration
	features    []string
}

func newNodeFilter(pod *v1.Pod) *nodeFilter {
	relevant := v1.PodSpec{NodeSelector: pod.Spec.NodeSelector, Tolerations: pod.Spec.Tolerations}
	if a := pod.Spec.Affinity; a != nil && a.NodeAffinity != nil {
		relevant.Affinity = requiring(requiredNodeAffinity(pod))
	}
	key, _ := relevant.Marshal() // generated code that writes to memory, with maps in key order
	features := neededFeatures(pod)
	return &nodeFilter{
		key:         strings.Join(features, ",") + ":" + string(key),
		affinity:    nodeaffinity.GetRequiredNodeAffinity(pod),
		tolerations: pod.Spec.Tolerations,
		features:    features,
	}
}

// requiring returns the affinity of a pod that requires the nodes of a selector.
func requiring(selector *v1.NodeSelector) *v1.Affinity {
	return &v1.Affinity{NodeAffinity: &v1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: selector}}
}

func (f *nodeFilter) Key() string { return f.key }

func (f *nodeFilter) Refuses(traits affinity.Traits) string {
	node := traits.Detail.(*v1.Node)
	switch {
	case !f.selects(node):
		return notSelected
	case node.Spec.Unschedulable && !f.tolerates(cordonTaint):
		return cordoned
	case !f.toleratesAll(node):
		return tainted
	}
	if name := missingFeature(f.features, node); name != "" {
		return lacksFeature + name
	}
	return ""
}

// Aversion counts the PreferNoSchedule taints that the pod does not tolerate.
func (f *nodeFilter) Aversion(traits affinity.Traits) (taints int) {
	for _, taint := range traits.Detail.(*v1.Node).Spec.Taints {
		if taint.Effect == v1.TaintEffectPreferNoSchedule && !f.tolerates(taint) {
			taints++
		}
	}
	return taints
}

func (f *nodeFilter) selects(node *v1.Node) bool {
	selected, _ := f.affinity.Match(node) // like kube-scheduler, take a term that does not parse as not matching
	return selected
}

func (f *nodeFilter) toleratesAll(node *v1.Node) bool {
	return !slices.ContainsFunc(node.Spec.Taints, func(taint v1.Taint) bool {
		return taint.Effect != v1.TaintEffectPreferNoSchedule && !f.tolerates(taint)
	})
}

func (f *nodeFilter) tolerates(taint v1.Taint) bool {
	return corev1helpers.TolerationsTolerateTaint(logr.Discard(), f.tolerations, &taint, comparisonOperators)
}
