package constraint

import (
	"fmt"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/kube-scheduler/framework"
	schedulerutil "k8s.io/kubernetes/pkg/scheduler/util"

	"github.com/allot-scheduler/allot/internal/engine/affinity"
)

// podDetail is what selectors read of a pod besides its labels.
type podDetail struct {
	namespace       string
	namespaceLabels labels.Set
	ports           framework.HostPortInfo
	nominated       bool // it is on its node only by a nomination
}

func podTraits(pod *v1.Pod, namespaceLabels map[string]string) affinity.Traits {
	detail := &podDetail{namespace: pod.Namespace, namespaceLabels: namespaceLabels}
	for _, port := range schedulerutil.GetHostPorts(pod) {
		if detail.ports == nil {
			detail.ports = framework.HostPortInfo{}
		}
		detail.ports.Add(port.HostIP, string(port.Protocol), port.HostPort)
	}
	return affinity.Traits{Labels: pod.Labels, Detail: detail}
}

// podSelector picks the pods that match all of its terms.
type podSelector struct {
	key   string
	terms []framework.AffinityTerm
}

func newPodSelector(terms ...framework.AffinityTerm) *podSelector {
	var key strings.Builder
	for _, term := range terms {
		ofNamespaces, ofPods := selectorKey(term.NamespaceSelector), selectorKey(term.Selector)
		fmt.Fprintf(&key, "%q%s%s", sets.List(term.Namespaces), ofNamespaces, ofPods)
	}
	return &podSelector{key.String(), terms}
}

func selectorKey(s labels.Selector) string {
	// The selectors of nothing and of everything print alike.
	if _, selectable := s.Requirements(); !selectable {
		return "-"
	}
	return "{" + s.String() + "}"
}

func (s *podSelector) Key() string { return s.key }

func (s *podSelector) Requires() affinity.Label {
	for _, term := range s.terms {
		requirements, _ := term.Selector.Requirements()
		for _, r := range requirements {
			values := r.ValuesUnsorted()
			if len(values) == 1 && (r.Operator() == selection.Equals || r.Operator() == selection.In) {
				return affinity.Label{Key: r.Key(), Value: values[0]}
			}
		}
	}
	return affinity.Label{}
}

func (s *podSelector) Matches(traits affinity.Traits) bool {
	pod := traits.Detail.(*podDetail)
	for _, term := range s.terms {
		inNamespace := term.Namespaces.Has(pod.namespace) || term.NamespaceSelector.Matches(pod.namespaceLabels)
		if !inNamespace || !term.Selector.Matches(labels.Set(traits.Labels)) {
			return false
		}
	}
	return true
}

// portSelector picks the pods whose host ports conflict with its ports.
type portSelector struct {
	key   string
	ports []v1.ContainerPort
}

func portRules(pod *v1.Pod) []affinity.Rule {
	ports := schedulerutil.GetHostPorts(pod)
	if len(ports) == 0 {
		return nil
	}
	var key strings.Builder
	for _, port := range ports {
		fmt.Fprintf(&key, "port %s/%s/%d ", port.HostIP, port.Protocol, port.HostPort)
	}
	return []affinity.Rule{{Kind: affinity.Exclusive, Selector: &portSelector{key.String(), ports}}}
}

func (s *portSelector) Key() string { return s.key }

func (s *portSelector) Requires() affinity.Label { return affinity.Label{} }

func (s *portSelector) Matches(traits affinity.Traits) bool {
	taken := traits.Detail.(*podDetail).ports
	for _, port := range s.ports {
		if len(taken) > 0 && taken.CheckConflict(port.HostIP, string(port.Protocol), port.HostPort) {
			return true
		}
	}
	return false
}
