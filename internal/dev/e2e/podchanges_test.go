package e2e

import (
	"fmt"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/allot-scheduler/allot/internal/dev/kubelet"
	"github.com/allot-scheduler/allot/internal/host/kube/keys"
)

// podChange is an option for a test's pod.
type podChange = func(*v1.Pod)

func inQueue(queue string) podChange { return withLabel(keys.QueueLabel, queue) }

func withLabel(key, value string) podChange { return func(p *v1.Pod) { p.Labels[key] = value } }

func withAnnotation(key, value string) podChange {
	return func(p *v1.Pod) { p.Annotations[key] = value }
}

func stopsIn(duration string) podChange {
	return withAnnotation(kubelet.StopsInAnnotation, duration)
}

func runsFor(duration string) podChange {
	return withAnnotation(kubelet.RunForAnnotation, duration)
}

func withMemory(amount string) podChange {
	return func(p *v1.Pod) {
		p.Spec.Containers[0].Resources.Requests[v1.ResourceMemory] = resource.MustParse(amount)
	}
}

func (f *fixture) onNode(name string) podChange {
	return func(p *v1.Pod) { p.Spec.NodeName = f.nodeName(name) }
}

func withGrace(seconds int64) podChange {
	return func(p *v1.Pod) { p.Spec.TerminationGracePeriodSeconds = &seconds }
}

func forScheduler(name string) podChange { return func(p *v1.Pod) { p.Spec.SchedulerName = name } }

func ownedByPod(owner *v1.Pod) podChange {
	return func(p *v1.Pod) {
		p.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "Pod", Name: owner.Name, UID: owner.UID}}
	}
}

func inJob(name string) podChange { return withLabel(keys.JobLabel, name) }

func submittedBy(user string) podChange {
	return func(p *v1.Pod) { p.Annotations[keys.UserAnnotation] = fmt.Sprintf(`{"user": %q}`, user) }
}

func controlledByPod(owner *v1.Pod) podChange {
	reference := metav1.NewControllerRef(owner, v1.SchemeGroupVersion.WithKind("Pod"))
	return func(p *v1.Pod) { p.OwnerReferences = []metav1.OwnerReference{*reference} }
}

func gatedBy(gate string) podChange {
	return func(p *v1.Pod) { p.Spec.SchedulingGates = []v1.PodSchedulingGate{{Name: gate}} }
}

func asAccount(name string) podChange { return func(p *v1.Pod) { p.Spec.ServiceAccountName = name } }

// onlyOn leaves it to the scheduler to bind the pod, unlike onNode.
func (f *fixture) onlyOn(node string) podChange {
	return func(p *v1.Pod) { p.Spec.NodeSelector = map[string]string{v1.LabelHostname: f.nodeName(node)} }
}

func (f *fixture) preferring(node string) podChange {
	term := v1.PreferredSchedulingTerm{Weight: 1, Preference: f.hostnameTerm(node)}
	return func(p *v1.Pod) {
		p.Spec.Affinity = &v1.Affinity{NodeAffinity: &v1.NodeAffinity{
			PreferredDuringSchedulingIgnoredDuringExecution: []v1.PreferredSchedulingTerm{term},
		}}
	}
}

func (f *fixture) hostnameTerm(node string) v1.NodeSelectorTerm {
	return v1.NodeSelectorTerm{MatchExpressions: []v1.NodeSelectorRequirement{
		{Key: v1.LabelHostname, Operator: v1.NodeSelectorOpIn, Values: []string{f.nodeName(node)}},
	}}
}

// byNodeName selects a node as the DaemonSet controller and a device's allocation do.
func (f *fixture) byNodeName(node string) *v1.NodeSelector {
	return &v1.NodeSelector{NodeSelectorTerms: []v1.NodeSelectorTerm{{MatchFields: []v1.NodeSelectorRequirement{
		{Key: metav1.ObjectNameField, Operator: v1.NodeSelectorOpIn, Values: []string{f.nodeName(node)}},
	}}}}
}

func near(term v1.PodAffinityTerm) podChange {
	return func(p *v1.Pod) {
		p.Spec.Affinity = &v1.Affinity{PodAffinity: &v1.PodAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: []v1.PodAffinityTerm{term},
		}}
	}
}

func awayFrom(term v1.PodAffinityTerm) podChange {
	return func(p *v1.Pod) {
		p.Spec.Affinity = &v1.Affinity{PodAntiAffinity: &v1.PodAntiAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: []v1.PodAffinityTerm{term},
		}}
	}
}

func spreadOver(topologyKey string, pods *metav1.LabelSelector) podChange {
	return func(p *v1.Pod) {
		p.Spec.TopologySpreadConstraints = []v1.TopologySpreadConstraint{
			{TopologyKey: topologyKey, MaxSkew: 1, WhenUnsatisfiable: v1.DoNotSchedule, LabelSelector: pods},
		}
	}
}
