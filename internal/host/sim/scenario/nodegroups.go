package scenario

import (
	"maps"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/allot-scheduler/allot/internal/resource/quantity"
	"github.com/allot-scheduler/allot/internal/text/yamlfile"
)

const (
	defaultStartup = time.Minute
	// defaultIdle is Cluster Autoscaler's.
	defaultIdle = 10 * time.Minute
)

// NodeGroup is an entry of the nodes that an autoscaler adds to and removes from.
type NodeGroup struct {
	// Template has the entry's name, and lacks the label with a node's own name.
	Template Node
	Min, Max int
	// A node joins Startup after it is bought, and is removed once it has been empty for Idle.
	Startup, Idle time.Duration
}

// NodeNamed returns one of the group's nodes.
func (g *NodeGroup) NodeNamed(name string) *Node {
	return g.Template.named(name)
}

// named returns a node that is like a template.
func (n Node) named(name string) *Node {
	labels := map[string]string{v1.LabelHostname: name}
	maps.Copy(labels, n.Labels)
	n.Name, n.Labels = name, labels
	return &n
}

// IsNodeName reports whether one of the scenario's own nodes has a name.
func (s *Scenario) IsNodeName(name string) bool { return s.nodesByName[name] != nil }

// readNodeGroup reads the "autoscale" of an entry that starts with count nodes.
func (r *reader) readNodeGroup(v yamlfile.Value, entry Node, count int) *NodeGroup {
	fields := v.Fields()
	defer fields.Close()
	most := fields.Require("max")
	g := &NodeGroup{
		Template: entry, Min: count, Max: most.Int(MaxNodes, 0, MaxNodes),
		Startup: yamlfile.Parsed(fields.Get("startup"), defaultStartup, quantity.ParseTime),
		Idle:    yamlfile.Parsed(fields.Get("idle"), defaultIdle, quantity.ParseTime),
	}
	if count == uncounted {
		g.Min = 1
	}
	if g.Max < g.Min {
		most.Errorf(`"max" is %d, below the %d that the entry has as its "count"`, g.Max, g.Min)
	}
	isNamesake := func(other *NodeGroup) bool { return other.Template.Name == entry.Name }
	if i := slices.IndexFunc(r.NodeGroups, isNamesake); i >= 0 {
		v.Errorf(`the entry at %s has "autoscale" and the name %q too: give each a name of its own`,
			r.NodeGroups[i].Template.At, entry.Name)
	}
	v.Spend(nodeGroupLimit, 1)
	r.NodeGroups = append(r.NodeGroups, g)
	return g
}
