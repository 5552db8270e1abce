package scenario

import (
	"fmt"
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
	"github.com/allot-scheduler/allot/internal/resource/quantity"
	"github.com/allot-scheduler/allot/internal/text/yamlfile"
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
		Name:     readName(fields.Get("name"), "node"),
		Arrival:  yamlfile.Parsed(fields.Get("at"), 0, quantity.ParseTime),
		Capacity: r.readResources(fields.Get("resources")),
		Labels:   fields.Get("labels").TextMap(),
	}
	count, rack := fields.Get("count").Int(uncounted, 0, MaxNodes), fields.Get("rack").Text("")
	taints := fields.Get("taints")
	taints.Decode(&entry.Taints)
	for _, taint := range entry.Taints {
		if taint.Key == "" || !slices.Contains(taintEffects, taint.Effect) {
			taints.Errorf("a taint needs a key, and one of the effects %s", joinWords(taintEffects))
		}
	}
	size := sizeOf(fields, "resources", "labels", "taints")
	if v.Has(yarnNodesKey) {
		r.readYARNNodes(fields, entry, rack, size)
		return
	}
	autoscale := fields.Get("autoscale")
	if !v.Has("csv") {
		fields.Require("resources")
		most := count
		if autoscale.Present() {
			entry.Group = r.readNodeGroup(autoscale, entry, count)
			most = entry.Group.Max
		}
		r.countNodes(entry.At, most, size)
		r.builders = append(r.builders, func() { r.addNodes(entry, count, rack, nil) })
		return
	}
	if autoscale.Present() {
		autoscale.Errorf(`"autoscale" is for an entry of alike nodes, and not for a table`)
	}
	rows := r.readRows(fields, "name", "at", "count", "rack", "resources", "labels")
	for _, w := range rows.all {
		r.countNodes(w.At, w.int("count", count, 0, MaxNodes), size+rows.size())
	}
	r.builders = append(r.builders, func() {
		rows.readDates()
		for i, w := range rows.all {
			n := entry
			n.At, n.Name = w.At, w.name(entry.Name, i)
			n.Capacity, n.Labels = w.amounts(entry.Capacity), w.texts(w.labels, entry.Labels)
			r.addNodes(n, w.int("count", count, 0, MaxNodes), w.text("rack", rack), &w)
		}
	})
}

func (r *reader) addNodes(entry Node, count int, rack string, from *row) {
	capacity := resource.Amounts{resource.PodsName: unlimitedPods}
	maps.Copy(capacity, entry.Capacity)
	labels := map[string]string{}
	if rack != "" {
		labels[policy.RackLabel] = rack
	}
	maps.Copy(labels, entry.Labels)
	entry.Capacity, entry.Labels = capacity, labels
	if entry.Group != nil {
		entry.Group.Template = entry
	}
	add := func(name string) {
		n := entry.named(name)
		if from != nil {
			from.setArrival(&n.Arrival)
		}
		r.Nodes = append(r.Nodes, n)
	}
	if count == uncounted {
		add(entry.Name)
	}
	for i := range count {
		add(fmt.Sprint(entry.Name, "-", i))
	}
}
