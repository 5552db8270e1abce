package scenario

import (
	"fmt"
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/allot-scheduler/allot/internal/constraint"
	"github.com/allot-scheduler/allot/internal/quantity"
	"github.com/allot-scheduler/allot/internal/resource"
	"github.com/allot-scheduler/allot/internal/yamlfile"
)

// uncounted is the count of an entry that has none: one node, whose name takes no number.
const uncounted = -1

// unlimitedPods is more than any scenario has, and small enough that every node may offer it.
const unlimitedPods = 1 << 31

var taintEffects = []v1.TaintEffect{v1.TaintEffectNoSchedule, v1.TaintEffectPreferNoSchedule, v1.TaintEffectNoExecute}

// readNodes reads one entry of the nodes.
func (r *reader) readNodes(v yamlfile.Value) {
	fields := v.Fields()
	defer fields.Close()
	entry := Node{
		At:       v.At(),
		Name:     fields.Get("name").Text("node"),
		Arrival:  yamlfile.Parsed(fields.Get("at"), 0, quantity.ParseTime),
		Capacity: quantity.Read(fields.Get("resources"), resource.MaxAmount),
		Labels:   fields.Get("labels").TextMap(),
	}
	count, rack := fields.Get("count").Int(uncounted, 0, MaxNodes), fields.Get("rack").Text("")
	taints := fields.Get("taints")
	taints.Decode(&entry.Taints)
	for _, taint := range entry.Taints {
		if taint.Key == "" || !slices.Contains(taintEffects, taint.Effect) {
			taints.Errorf("a taint needs a key, and an effect out of %v", taintEffects)
		}
	}
	if !v.Has("csv") {
		fields.Require("resources")
		r.addNodes(entry, count, rack, nil)
		return
	}
	for i, w := range r.readRows(fields, "name", "at", "count", "rack", "resources", "labels") {
		n := entry
		n.At, n.Name = w.At, w.text("name", fmt.Sprint(entry.Name, "-", i))
		n.Capacity, n.Labels = w.amounts(entry.Capacity), w.texts(w.labels, entry.Labels)
		r.addNodes(n, w.int("count", count, 0, MaxNodes), w.text("rack", rack), &w)
	}
}

func (r *reader) addNodes(entry Node, count int, rack string, from *row) {
	if len(r.Nodes)+max(count, 1) > MaxNodes {
		r.report.Errorf(entry.At, "the scenario has more than %d nodes", MaxNodes)
		return
	}
	capacity := resource.Amounts{resource.PodsName: unlimitedPods}
	maps.Copy(capacity, entry.Capacity)
	add := func(name string) {
		n := entry
		n.Name, n.Capacity, n.Labels = name, capacity, map[string]string{v1.LabelHostname: name}
		if rack != "" {
			n.Labels[constraint.RackLabel] = rack
		}
		maps.Copy(n.Labels, entry.Labels)
		if from != nil {
			from.setArrival(&n.Arrival)
		}
		r.Nodes = append(r.Nodes, &n)
	}
	if count == uncounted {
		add(entry.Name)
	}
	for i := range count {
		add(fmt.Sprint(entry.Name, "-", i))
	}
}
