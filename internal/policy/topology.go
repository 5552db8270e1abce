package policy

import (
	"cmp"
	"slices"
	"strings"
)

// These labels make levels of the network in any cluster.
const (
	// HostnameLabel is the level below all others, in which each node is a domain of its own.
	HostnameLabel = "kubernetes.io/hostname"
	RackLabel     = "allot.dev/rack"
)

// MaxLevels bounds the levels of a policy.
const MaxLevels = 16

var shortLabels = map[string]string{
	"node":   HostnameLabel,
	"rack":   RackLabel,
	"zone":   "topology.kubernetes.io/zone",
	"region": "topology.kubernetes.io/region",
}

// FullLabel returns the label that node, rack, zone or region is short for, and any other label as it is.
func FullLabel(label string) string { return cmp.Or(shortLabels[strings.ToLower(label)], label) }

// Levels is the node labels that make the levels of the network, from the widest to the narrowest.
type Levels []string

// Index returns the level of a label, whether it is short or in full, or -1.
func (l Levels) Index(label string) int {
	return slices.IndexFunc(l, func(listed string) bool { return FullLabel(listed) == FullLabel(label) })
}

// Spelling returns a label as the levels spell it, if it is one of them.
func (l Levels) Spelling(label string) string {
	if i := l.Index(label); i >= 0 {
		return l[i]
	}
	return label
}

// ValueAt returns a node's value at one of the levels. A level with a short name goes by the label of that very name,
// or else by the label in full.
func (l Levels) ValueAt(level int, labels map[string]string) (value string, isLabelled bool) {
	value, isLabelled = labels[l[level]]
	if !isLabelled {
		value, isLabelled = labels[FullLabel(l[level])]
	}
	return value, isLabelled
}
