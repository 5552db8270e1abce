package sim

import (
	"slices"
	"strings"

	"github.com/allot-scheduler/allot/internal/host/sim/scenario"
	"github.com/allot-scheduler/allot/internal/policy"
)

// noDomain stands in a result for the nodes that lack a level's label.
const noDomain = "(none)"

// levelsOf returns the labels that a job names and those of the policy's levels, or nil if the job names none.
func (s *simulation) levelsOf(j *job) (labels []string) {
	add := func(near scenario.Nearness, parts *scenario.Parts) {
		labels = append(labels, near.Required, near.Preferred)
		if parts != nil {
			labels = append(labels, parts.Required, parts.Preferred)
		}
	}
	add(j.Together, j.Parts)
	for _, r := range j.Roles {
		add(r.Together, r.Parts)
	}
	labels = slices.DeleteFunc(labels, func(label string) bool { return label == "" })
	if len(labels) == 0 || !j.Gang {
		return nil
	}
	labels = slices.DeleteFunc(labels, func(label string) bool { return s.policy.Nodes.Topology.Index(label) >= 0 })
	slices.Sort(labels)
	return slices.Concat(s.policy.Nodes.Topology, slices.Compact(labels))
}

func (s *simulation) addDomains(row *TaskResult, labels []string, n *node) {
	for _, label := range labels {
		if row.Domains == nil {
			row.Domains = map[string]map[string]int{}
		}
		if row.Domains[label] == nil {
			row.Domains[label] = map[string]int{}
		}
		row.Domains[label][domainOf(s.policy.Nodes.Topology, label, n.Labels)]++
	}
}

// domainOf names a domain of a listed level by its whole path, since two blocks may each have a rack of one name.
func domainOf(levels policy.Levels, label string, nodeLabels map[string]string) string {
	value, isLabelled := nodeLabels[label]
	path := []string{value}
	if depth := levels.Index(label) + 1; depth > 0 {
		path = make([]string, depth)
		for level := range path {
			path[level], isLabelled = levels.ValueAt(level, nodeLabels)
		}
	}
	if !isLabelled {
		return noDomain
	}
	return strings.Join(path, "/")
}
