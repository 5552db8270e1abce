package scenario

import (
	"errors"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/host/kube/translate/constraint"
	"github.com/allot-scheduler/allot/internal/resource"
	"github.com/allot-scheduler/allot/internal/text/yamlfile"
)

// podEntry is the keys of a task that decide where it may run, and how it takes part in preemption.
type podEntry struct {
	request        resource.Amounts
	labels         map[string]string
	rules          v1.PodSpec
	prefer         constraint.Locality
	relax          bool
	daemon, optOut bool
	service        string
	// size is how many values these keys have in all.
	size int
}

func (r *reader) readPod(fields *yamlfile.Fields) podEntry {
	p := r.readShape(fields, "resources")
	p.daemon = fields.Get("daemon").Bool(false)
	p.optOut = !fields.Get("allowPreemption").Bool(true)
	p.service = readName(fields.Get("service"), "")
	policies := []v1.PreemptionPolicy{v1.PreemptLowerPriority, v1.PreemptNever}
	p.rules.PreemptionPolicy = new(yamlfile.OneOf(fields.Get("preemptionPolicy"), policies[0], policies...))
	p.size += sizeOf(fields, "prefer")

	prefer := fields.Get("prefer").Fields()
	defer prefer.Close()
	p.prefer = constraint.Locality{Nodes: prefer.Get("nodes").Texts(), Racks: prefer.Get("racks").Texts()}
	p.relax = prefer.Get("relax").Bool(true)
	return p
}

// readShape reads the keys that a task and a task group have in common. They differ in the key of their request.
func (r *reader) readShape(fields *yamlfile.Fields, requestKey string) podEntry {
	p := podEntry{
		request: r.readResources(fields.Get(requestKey)),
		labels:  fields.Get("labels").TextMap(),
		rules:   v1.PodSpec{NodeSelector: fields.Get("nodeSelector").TextMap()},
		relax:   true,
	}
	affinity, tolerations := fields.Get("affinity"), fields.Get("tolerations")
	spread := fields.Get("topologySpreadConstraints")
	// No API server stands between a scenario and the engine, so what it would refuse is refused here.
	affinity.Decode(&p.rules.Affinity)
	if err := checkAffinity(p.rules.Affinity); err != nil {
		affinity.Errorf("%v", err)
	}
	tolerations.Decode(&p.rules.Tolerations)
	if err := checkTolerations(p.rules.Tolerations); err != nil {
		tolerations.Errorf("%v", err)
	}
	spread.Decode(&p.rules.TopologySpreadConstraints)
	if err := checkSpread(p.rules.TopologySpreadConstraints); err != nil {
		spread.Errorf("%v", err)
	}
	if _, given := p.request[resource.PodsName]; given {
		fields.Get(requestKey).Errorf(`a task is one pod, and cannot ask for "pods": use "count"`)
	}
	p.size = sizeOf(fields,
		requestKey, "labels", "nodeSelector", "affinity", "tolerations", "topologySpreadConstraints")
	return p
}

func (r *reader) spec(role *roleEntry, namespace string) *model.Spec {
	p := role.pod
	pod := &v1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Labels: p.labels}, Spec: *p.rules.DeepCopy()}
	for _, term := range podTerms(pod.Spec.Affinity) {
		mergeLabelKeys(term, p.labels)
	}
	namespaceLabels := r.namespaces[namespace].labels
	if namespaceLabels == nil {
		namespaceLabels = map[string]string{v1.LabelMetadataName: namespace}
	}
	spec, err := constraint.Waiting(pod, r.Names.Vector(p.request).With(resource.Pods, 1), namespaceLabels)
	if err != nil {
		return nil // readPod has reported it
	}
	spec.Driver, spec.Daemon, spec.OptOut = role.Driver, p.daemon, p.optOut
	if p.service != "" {
		spec.Service = namespace + "/" + p.service
	}
	p.prefer.Apply(spec, p.relax)
	return spec
}

func podTerms(a *v1.Affinity) (terms []*v1.PodAffinityTerm) {
	add := func(required []v1.PodAffinityTerm, preferred []v1.WeightedPodAffinityTerm) {
		for i := range required {
			terms = append(terms, &required[i])
		}
		for i := range preferred {
			terms = append(terms, &preferred[i].PodAffinityTerm)
		}
	}
	if a != nil && a.PodAffinity != nil {
		add(a.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution,
			a.PodAffinity.PreferredDuringSchedulingIgnoredDuringExecution)
	}
	if a != nil && a.PodAntiAffinity != nil {
		add(a.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution,
			a.PodAntiAffinity.PreferredDuringSchedulingIgnoredDuringExecution)
	}
	return terms
}

// mergeLabelKeys does to a term what the API server does when a pod is created.
func mergeLabelKeys(term *v1.PodAffinityTerm, labels map[string]string) {
	merge := func(keys []string, operator metav1.LabelSelectorOperator) {
		for _, key := range keys {
			if value, labelled := labels[key]; labelled && term.LabelSelector != nil {
				term.LabelSelector.MatchExpressions = append(term.LabelSelector.MatchExpressions,
					metav1.LabelSelectorRequirement{Key: key, Operator: operator, Values: []string{value}})
			}
		}
	}
	merge(term.MatchLabelKeys, metav1.LabelSelectorOpIn)
	merge(term.MismatchLabelKeys, metav1.LabelSelectorOpNotIn)
}

func checkAffinity(a *v1.Affinity) error {
	if a != nil && a.NodeAffinity != nil && a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution != nil {
		required := a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
		if _, err := nodeaffinity.NewNodeSelector(required); err != nil {
			return fmt.Errorf("its node affinity is invalid: %w", err)
		}
	}
	if slices.ContainsFunc(podTerms(a), func(term *v1.PodAffinityTerm) bool { return term.TopologyKey == "" }) {
		return errors.New("each term of a pod affinity or anti-affinity needs a topologyKey")
	}
	_, err := constraint.Waiting(&v1.Pod{Spec: v1.PodSpec{Affinity: a}}, resource.Vector{}, nil)
	return err
}

func checkTolerations(tolerations []v1.Toleration) error {
	operators := []v1.TolerationOperator{
		v1.TolerationOpEqual, v1.TolerationOpExists, v1.TolerationOpLt, v1.TolerationOpGt,
	}
	for _, t := range tolerations {
		if t.Operator != "" && !slices.Contains(operators, t.Operator) {
			return fmt.Errorf("a toleration's operator must be one of %s, not %q", joinWords(operators), t.Operator)
		}
		if t.Effect != "" && !slices.Contains(taintEffects, t.Effect) {
			return fmt.Errorf("a toleration's effect must be one of %s, not %q", joinWords(taintEffects), t.Effect)
		}
	}
	return nil
}

func checkSpread(constraints []v1.TopologySpreadConstraint) error {
	for _, c := range constraints {
		hasAction := c.WhenUnsatisfiable == v1.DoNotSchedule || c.WhenUnsatisfiable == v1.ScheduleAnyway
		if c.TopologyKey == "" || c.MaxSkew < 1 || !hasAction {
			return errors.New("a spread constraint needs a topologyKey, a maxSkew of at least 1, " +
				"and whenUnsatisfiable: DoNotSchedule or ScheduleAnyway")
		}
		for _, p := range []*v1.NodeInclusionPolicy{c.NodeAffinityPolicy, c.NodeTaintsPolicy} {
			if p != nil && *p != v1.NodeInclusionPolicyHonor && *p != v1.NodeInclusionPolicyIgnore {
				return fmt.Errorf("a spread constraint's node policies must be Honor or Ignore, not %q", *p)
			}
		}
	}
	pod := &v1.Pod{Spec: v1.PodSpec{TopologySpreadConstraints: constraints}}
	_, err := constraint.Waiting(pod, resource.Vector{}, nil)
	return err
}
