package scenario

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/allot-scheduler/allot/internal/host/sim/scenario/rmjson"
	"github.com/allot-scheduler/allot/internal/resource"
	"github.com/allot-scheduler/allot/internal/text/yamlfile"
)

const yarnNodesKey = "yarnNodes"

// readYARNNodes reads an entry that names a ResourceManager's list of nodes. What the entry says overrides the list.
func (r *reader) readYARNNodes(fields *yamlfile.Fields, entry Node, rack string, size int) {
	for _, key := range []string{"name", "count", "autoscale"} {
		if v := fields.Get(key); v.Present() {
			v.Errorf("%q is for an entry of alike nodes, and not for a ResourceManager's list", key)
		}
	}
	refuseMegabytes(fields.Get("resources"), entry.Capacity)
	failed := r.report.Watch()
	path := r.file(fields.Require(yarnNodesKey))
	if path == "" {
		return
	}
	listed := rmjson.ReadNodes(path, r.report)
	if failed() {
		return
	}
	if len(listed) == 0 {
		r.report.Warnf(entry.At, "%s lists no nodes", path)
	}
	notes := newTally("node")
	defer notes.warn(r.report)
	running := map[string]int{} // by host
	for _, n := range listed {
		if n.IsRunning() {
			running[n.Host]++
		}
	}
	for _, n := range listed {
		switch {
		case r.report.Stopped():
			return
		case n.IsRunning():
			made := r.nodeFromYARN(n, entry, notes)
			if running[n.Host] > 1 {
				made.Name = n.ID
				notes.add(n.At, "NodeManagers that share a host are each a node", n.ID)
			}
			itsRack := cmp.Or(rack, strings.ReplaceAll(strings.Trim(n.Rack, "/"), "/", "."))
			r.countNodes(n.At, 1, size+2*len(made.Capacity))
			r.builders = append(r.builders, func() { r.addNodes(made, uncounted, itsRack, nil) })
		case running[n.Host] == 0: // or else it is the entry from before a restart
			notes.add(n.At, "nodes that were not running at the download are left out", n.Host+" "+n.State)
		}
	}
}

func (r *reader) nodeFromYARN(n *rmjson.Node, entry Node, notes *tally) Node {
	made := entry
	made.At, made.Name, made.Capacity = n.At, n.Host, resource.Amounts{}
	for _, yarnName := range slices.Sorted(maps.Keys(n.Capacity)) {
		name, unit, known := r.fromYARN(yarnName, n.At)
		switch {
		case !known:
		case n.Capacity[yarnName] > resource.MaxAmount/unit:
			r.report.Errorf(n.At, "node %s has more than 1Pi of %s", n.ID, name)
		default:
			made.Capacity[name] = n.Capacity[yarnName] * unit
		}
	}
	maps.Copy(made.Capacity, entry.Capacity)
	if made.Capacity[resource.CPUName] == 0 || made.Capacity[resource.MemoryName] == 0 {
		notes.add(n.At, `nodes without CPU or memory take no app: give the amount under "resources"`, n.Host)
	}
	if n.Label != "" {
		// Another policy that is compared may know the label by its usual name.
		made.Labels = map[string]string{poolLabel: n.Label}
		maps.Copy(made.Labels, r.labelsFor(n.Label, entry.Labels))
	}
	return made
}
