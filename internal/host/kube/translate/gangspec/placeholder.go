package gangspec

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"strings"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/allot-scheduler/allot/internal/host/kube/keys"
)

// DefaultPlaceholderImage is never pulled, since the pod is never bound.
const DefaultPlaceholderImage = "registry.k8s.io/pause:3.10"

// sidecarOptOuts keeps service meshes from adding containers, for which the API server would refuse the pod to allot.
var sidecarOptOuts = map[string]string{
	"sidecar.istio.io/inject":             "false",
	"linkerd.io/inject":                   "disabled",
	"consul.hashicorp.com/connect-inject": "false",
}

// IsPlaceholder reports whether a pod is a placeholder. A bound pod takes real resources, whatever its labels say.
func IsPlaceholder(pod *v1.Pod) bool {
	return pod.Labels[keys.PlaceholderLabel] != "" && pod.Spec.NodeName == ""
}

// PlaceholderJob returns the job of a placeholder, which is never another namespace's. It returns "" for any other pod.
func PlaceholderJob(pod *v1.Pod) string {
	if !IsPlaceholder(pod) {
		return ""
	}
	job := pod.Annotations[keys.PlaceholderForAnnotation]
	if strings.HasPrefix(job, pod.Namespace+"@") {
		return job
	}
	return pod.Namespace + "/" + strings.TrimPrefix(job, pod.Namespace+"/")
}

// Expected returns the pod that a shape describes, beside another pod of its gang.
func (s *Shape) Expected(beside *v1.Pod) *v1.Pod {
	// Devices must have limits, and a ResourceQuota may want them for the rest.
	resources := v1.ResourceRequirements{Requests: s.Requests, Limits: s.Requests}
	return &v1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: beside.Namespace, Labels: s.Labels, CreationTimestamp: beside.CreationTimestamp,
		},
		Spec: v1.PodSpec{
			Containers: []v1.Container{{Name: "stand-in", Image: DefaultPlaceholderImage, Resources: resources}},

			SchedulerName:     beside.Spec.SchedulerName,
			PriorityClassName: beside.Spec.PriorityClassName,
			Priority:          beside.Spec.Priority,
			PreemptionPolicy:  beside.Spec.PreemptionPolicy,

			NodeSelector:              s.NodeSelector,
			Tolerations:               s.Tolerations,
			Affinity:                  s.Affinity,
			TopologySpreadConstraints: s.TopologySpreadConstraints,
		},
	}
}

// AsAdmitted returns an expected pod with what admission has added to its placeholder.
func AsAdmitted(expected, placeholder *v1.Pod) *v1.Pod {
	pod, admitted := expected.DeepCopy(), &placeholder.Spec
	pod.Spec.NodeSelector, pod.Spec.Tolerations = admitted.NodeSelector, admitted.Tolerations
	pod.Spec.Containers[0].Resources, pod.Spec.Overhead = admitted.Containers[0].Resources, admitted.Overhead
	// The placeholder's rules between pods are aimed at other placeholders.
	if admitted.Affinity != nil && admitted.Affinity.NodeAffinity != nil {
		pod.Spec.Affinity = cmp.Or(pod.Spec.Affinity, &v1.Affinity{})
		pod.Spec.Affinity.NodeAffinity = admitted.Affinity.NodeAffinity
	}
	return pod
}

// Placeholder returns the pod that shows an autoscaler a missing member of a role. Its name lacks a number, and is the
// same for the same gang and role, so that it is found again after a restart. The chart's role.yaml has the API server
// hold allot to this shape and this form of name.
//
// The pod has none of the role's labels, and its owner is no controller, so nothing of the job's selects or adopts it.
func (r Role) Placeholder(gangKey string, owner *v1.Pod) *v1.Pod {
	described, _ := json.Marshal([]any{gangKey, r.Name, r.Shape, r.Shape.Requests}) // plain data
	id := fmt.Sprintf("%.6x", sha256.Sum256(described))
	pod := r.Shape.Expected(owner)
	pod.ObjectMeta = metav1.ObjectMeta{
		Namespace: owner.Namespace, Name: "stand-in-" + id + "-",
		Labels:          map[string]string{keys.PlaceholderLabel: id},
		Annotations:     map[string]string{keys.PlaceholderForAnnotation: gangKey},
		OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "Pod", Name: owner.Name, UID: owner.UID}},
	}
	maps.Copy(pod.Annotations, sidecarOptOuts)
	spec := &pod.Spec
	spec.Priority, spec.PreemptionPolicy = nil, nil // admission sets them from the class
	spec.RestartPolicy = v1.RestartPolicyNever
	spec.AutomountServiceAccountToken = new(false)
	spec.EnableServiceLinks = new(false)
	// These settings are what Pod Security's "restricted" asks for.
	spec.SecurityContext = &v1.PodSecurityContext{
		RunAsNonRoot: new(true), SeccompProfile: &v1.SeccompProfile{Type: v1.SeccompProfileTypeRuntimeDefault},
	}
	// A cluster that allows only some UIDs has allowed the owner's, or else fills in a UID, as OpenShift does.
	if ofOwner := owner.Spec.SecurityContext; ofOwner != nil && ptr.Deref(ofOwner.RunAsUser, 0) != 0 {
		spec.SecurityContext.RunAsUser = ofOwner.RunAsUser
	}
	spec.Containers[0].SecurityContext = &v1.SecurityContext{
		AllowPrivilegeEscalation: new(false), Capabilities: &v1.Capabilities{Drop: []v1.Capability{"ALL"}},
	}
	pod = pod.DeepCopy()
	aimAtPeers(&pod.Spec, r.Shape.Labels, &metav1.LabelSelector{MatchLabels: pod.Labels})
	return pod
}

// aimAtPeers has the rules by which a role's members select each other select its placeholders. Without that, an
// autoscaler would buy one node for members that must be apart.
func aimAtPeers(spec *v1.PodSpec, roleLabels labels.Set, peers *metav1.LabelSelector) {
	aim := func(selector **metav1.LabelSelector) {
		if s, err := metav1.LabelSelectorAsSelector(*selector); err == nil && !s.Empty() && s.Matches(roleLabels) {
			*selector = peers
		}
	}
	aimTerms := func(terms []v1.PodAffinityTerm) {
		for i := range terms {
			aim(&terms[i].LabelSelector)
		}
	}
	for i := range spec.TopologySpreadConstraints {
		aim(&spec.TopologySpreadConstraints[i].LabelSelector)
	}
	if a := spec.Affinity; a != nil && a.PodAffinity != nil {
		aimTerms(a.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution)
	}
	if a := spec.Affinity; a != nil && a.PodAntiAffinity != nil {
		aimTerms(a.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution)
	}
}
