package constraint

import (
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/allot-scheduler/allot/internal/engine/affinity"
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/policy"
)

// nodePreferences translates preferred node affinity. A term that does not name nodes counts as a rack.
func nodePreferences(pod *v1.Pod) (preferences []model.Preference, err error) {
	if pod.Spec.Affinity == nil || pod.Spec.Affinity.NodeAffinity == nil {
		return nil, nil
	}
	for _, term := range pod.Spec.Affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution {
		requirements := slices.Concat(term.Preference.MatchExpressions, term.Preference.MatchFields)
		if len(requirements) == 0 || term.Weight <= 0 {
			continue
		}
		selector := &v1.NodeSelector{NodeSelectorTerms: []v1.NodeSelectorTerm{term.Preference}}
		if _, err := nodeaffinity.NewNodeSelector(selector); err != nil {
			return nil, fmt.Errorf("its preferred node affinity is invalid: %w", err)
		}
		namesNodes := slices.ContainsFunc(requirements, func(r v1.NodeSelectorRequirement) bool {
			return r.Operator == v1.NodeSelectorOpIn && (r.Key == v1.LabelHostname || r.Key == "metadata.name")
		})
		preference := model.Preference{Weight: int(term.Weight), Rack: !namesNodes, Filter: selectorFilter(selector)}
		preference.Only = nodesListedBy(term.Preference)
		preferences = append(preferences, preference)
	}
	return preferences, nil
}

// nodesListedBy returns the nodes that one requirement of a term lists, or nil. Names and hostnames go first.
func nodesListedBy(term v1.NodeSelectorTerm) (list *model.NodeList) {
	for _, r := range term.MatchFields {
		if r.Operator == v1.NodeSelectorOpIn && r.Key == "metadata.name" {
			return &model.NodeList{Values: r.Values}
		}
	}
	for _, r := range term.MatchExpressions {
		if r.Operator == v1.NodeSelectorOpIn && (list == nil || r.Key == v1.LabelHostname) {
			list = &model.NodeList{Label: r.Key, Values: r.Values}
		}
	}
	return list
}

// selectorFilter returns a filter that minds nothing but a selector.
func selectorFilter(selector *v1.NodeSelector) *nodeFilter {
	return newNodeFilter(&v1.Pod{Spec: v1.PodSpec{
		Affinity:    requiring(selector),
		Tolerations: []v1.Toleration{{Operator: v1.TolerationOpExists}},
	}})
}

// Locality is a list of nodes and racks.
type Locality struct {
	Nodes, Racks []string
}

// Apply has a task prefer the nodes, and then the racks. Unless it may relax, it takes no others.
func (l Locality) Apply(spec *model.Spec, relax bool) {
	if len(l.Nodes) > 0 {
		filter := &localFilter{Locality: Locality{Nodes: l.Nodes}}
		only := &model.NodeList{Values: l.Nodes}
		spec.Prefer = append(spec.Prefer, model.Preference{Filter: filter, Weight: 100, Only: only})
	}
	if len(l.Racks) > 0 {
		filter := &localFilter{Locality: Locality{Racks: l.Racks}}
		only := &model.NodeList{Label: policy.RackLabel, Values: l.Racks}
		spec.Prefer = append(spec.Prefer, model.Preference{Filter: filter, Weight: 50, Rack: true, Only: only})
	}
	if !relax && len(l.Nodes)+len(l.Racks) > 0 {
		spec.Filter = &localFilter{Locality: l, within: spec.Filter}
	}
}

// localFilter takes the nodes of a locality that another filter, which may be nil, takes too.
type localFilter struct {
	Locality
	within model.Filter
	key    string
}

func (f *localFilter) Key() string {
	if f.key == "" {
		f.key = fmt.Sprintf("%q%q", f.Nodes, f.Racks)
		if f.within != nil {
			f.key += "within" + f.within.Key()
		}
	}
	return f.key
}

func (f *localFilter) Refuses(traits affinity.Traits) string {
	name, rack := traits.Detail.(*v1.Node).Name, traits.Labels[policy.RackLabel]
	switch {
	case !slices.Contains(f.Nodes, name) && !slices.Contains(f.Racks, rack):
		return "not among its preferred nodes and racks"
	case f.within != nil:
		return f.within.Refuses(traits)
	}
	return ""
}

func (f *localFilter) Aversion(traits affinity.Traits) int {
	if f.within == nil {
		return 0
	}
	return f.within.Aversion(traits)
}
