package constraint_test

import (
	"fmt"
	"math/rand/v2"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

var namespaces = map[string]map[string]string{"one": {"team": "x"}, "two": {"team": "y"}, "three": nil}

func namespaceObjects() (objects []*v1.Namespace) {
	for name, labels := range namespaces {
		objects = append(objects, &v1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels}})
	}
	return objects
}

// generator makes nodes and pods that use every field of the rules, out of so few words that they often meet.
type generator struct{ *rand.Rand }

func newGenerator(seed uint64) *generator { return &generator{rand.New(rand.NewPCG(seed, 1))} }

func pick[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

// some makes one more item for as long as a chance of one in n comes up.
func some[T any](g *generator, n int, item func() T) (items []T) {
	for g.IntN(n) == 0 {
		items = append(items, item())
	}
	return items
}

func (g *generator) labels(keys ...string) map[string]string {
	labels := map[string]string{}
	for _, key := range keys {
		if g.IntN(6) > 0 {
			labels[key] = pick(g, "x", "x", "y", "")
		}
	}
	return labels
}

func (g *generator) nodeName() string { return fmt.Sprint("n", g.IntN(7)) }

func (g *generator) node() *v1.Node {
	node := &v1.Node{ObjectMeta: metav1.ObjectMeta{Name: g.nodeName(), Labels: g.labels("zone", "rack")}}
	node.Labels[v1.LabelHostname] = node.Name
	node.Spec.Unschedulable = g.IntN(12) == 0
	node.Spec.Taints = some(g, 5, func() v1.Taint {
		value := pick(g, "x", "y")
		effect := pick(g, v1.TaintEffectNoSchedule, v1.TaintEffectNoExecute, v1.TaintEffectPreferNoSchedule)
		return v1.Taint{Key: "taint", Value: value, Effect: effect}
	})
	return node
}

func (g *generator) selector(keys ...string) *metav1.LabelSelector {
	key := pick(g, keys...)
	expression := func(operator metav1.LabelSelectorOperator, values ...string) *metav1.LabelSelector {
		requirement := metav1.LabelSelectorRequirement{Key: key, Operator: operator, Values: values}
		return &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{requirement}}
	}
	return pick(g, nil, &metav1.LabelSelector{},
		&metav1.LabelSelector{MatchLabels: map[string]string{key: "x"}},
		&metav1.LabelSelector{MatchLabels: g.labels(keys...)},
		expression(metav1.LabelSelectorOpIn, "x"), expression(metav1.LabelSelectorOpIn, "x", "y"),
		expression(metav1.LabelSelectorOpNotIn, "y"),
		expression(metav1.LabelSelectorOpExists), expression(metav1.LabelSelectorOpDoesNotExist))
}

func (g *generator) namespace() string { return pick(g, "one", "one", "one", "two", "three") }

func (g *generator) term() v1.PodAffinityTerm {
	return v1.PodAffinityTerm{
		TopologyKey:       pick(g, "zone", "rack", v1.LabelHostname),
		LabelSelector:     g.selector("app", "tier"),
		Namespaces:        some(g, 4, g.namespace),
		NamespaceSelector: pick(g, nil, g.selector("team")),
	}
}

func (g *generator) spread() (constraints []v1.TopologySpreadConstraint) {
	policy := func() *v1.NodeInclusionPolicy {
		return pick(g, nil, new(v1.NodeInclusionPolicyHonor), new(v1.NodeInclusionPolicyIgnore))
	}
	for _, key := range []string{"zone", "rack", v1.LabelHostname} {
		if g.IntN(3) == 0 {
			constraints = append(constraints, v1.TopologySpreadConstraint{
				TopologyKey:        key,
				MaxSkew:            pick[int32](g, 1, 1, 2),
				WhenUnsatisfiable:  pick(g, v1.DoNotSchedule, v1.DoNotSchedule, v1.ScheduleAnyway),
				LabelSelector:      g.selector("app"),
				MatchLabelKeys:     pick(g, nil, []string{"tier"}),
				MinDomains:         pick(g, nil, new(int32(2)), new(int32(4))),
				NodeAffinityPolicy: policy(),
				NodeTaintsPolicy:   policy(),
			})
		}
	}
	return constraints
}

func (g *generator) container() v1.Container {
	port := func() v1.ContainerPort {
		return v1.ContainerPort{
			HostPort: pick[int32](g, 0, 80, 80, 443),
			HostIP:   pick(g, "", "0.0.0.0", "10.0.0.1", "10.0.0.2"),
			Protocol: pick(g, "", v1.ProtocolTCP, v1.ProtocolUDP),
		}
	}
	return v1.Container{RestartPolicy: pick(g, nil, new(v1.ContainerRestartPolicyAlways)), Ports: some(g, 4, port)}
}

func (g *generator) nodeAffinity() *v1.NodeAffinity {
	terms := some(g, 5, func() v1.NodeSelectorTerm {
		operator := pick(g, v1.NodeSelectorOpIn, v1.NodeSelectorOpNotIn)
		requiring := func(key, value string) []v1.NodeSelectorRequirement {
			return []v1.NodeSelectorRequirement{{Key: key, Operator: operator, Values: []string{value}}}
		}
		return pick(g,
			v1.NodeSelectorTerm{MatchExpressions: requiring("rack", "y")},
			v1.NodeSelectorTerm{MatchFields: requiring(metav1.ObjectNameField, g.nodeName())})
	})
	if terms == nil {
		return nil
	}
	return &v1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &v1.NodeSelector{NodeSelectorTerms: terms}}
}

func (g *generator) pod() *v1.Pod {
	return &v1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Name: fmt.Sprint("p", g.Uint32()), Namespace: g.namespace(), Labels: g.labels("app", "tier"),
		},
		Spec: v1.PodSpec{
			NodeSelector: pick(g, nil, nil, nil, nil, map[string]string{"zone": "x"}),
			Affinity: &v1.Affinity{
				NodeAffinity: g.nodeAffinity(),
				PodAffinity:  &v1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: some(g, 3, g.term)},
				PodAntiAffinity: &v1.PodAntiAffinity{
					RequiredDuringSchedulingIgnoredDuringExecution: some(g, 4, g.term),
				},
			},
			TopologySpreadConstraints: g.spread(),
			Tolerations: some(g, 3, func() v1.Toleration {
				return pick(g, v1.Toleration{Operator: v1.TolerationOpExists}, v1.Toleration{Key: "taint", Value: "x"},
					v1.Toleration{Key: "taint", Operator: v1.TolerationOpExists, Effect: v1.TaintEffectNoExecute})
			}),
			InitContainers: some(g, 3, g.container),
			Containers:     []v1.Container{g.container()},
		},
	}
}
