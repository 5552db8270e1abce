package native

import (
	"maps"
	"regexp"
	"slices"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
	"github.com/allot-scheduler/allot/internal/resource/quantity"
	"github.com/allot-scheduler/allot/internal/text/yamlfile"
)

func readNodes(v yamlfile.Value, choice *policy.NodeChoice) {
	fields := v.Fields()
	defer fields.Close()
	choice.Strategy = yamlfile.OneOf(fields.Get("choice"), choice.Strategy,
		policy.GPUPack, policy.BinPack, policy.Spread)
	choice.NodeDelay, choice.RackDelay = readDelay(fields.Get("nodeDelay"), 0), readDelay(fields.Get("rackDelay"), 0)
	choice.Topology = readLevels(fields.Get("topology"))
	if weights := fields.Get("weights"); weights.Present() {
		choice.Weights = map[string]float64{}
		for _, entry := range weights.Entries() {
			if err := quantity.CheckName(entry.Name()); err != nil {
				entry.Errorf("%v", err)
			}
			quantity.WarnOfName(entry, entry.Name())
			choice.Weights[entry.Name()] = entry.Float(1, 0, policy.MaxWeight)
		}
	}
}

// readLevels leaves out a last level of single nodes, which every cluster has.
func readLevels(list yamlfile.Value) (levels policy.Levels) {
	items := list.OneOrList()
	if len(items) > policy.MaxLevels {
		list.Errorf("a topology may have %d levels, and this has %d", policy.MaxLevels, len(items))
		return nil
	}
	for i, v := range items {
		failed := v.Watch()
		label := v.Text("")
		switch err := policy.CheckLabel(label, ""); {
		case failed():
		case err != nil:
			v.Errorf("%v", err)
		case levels.Index(label) >= 0:
			v.Errorf("the topology has the level %s twice", label)
		case policy.FullLabel(label) != policy.HostnameLabel:
			levels = append(levels, label)
		case i < len(items)-1:
			v.Errorf("levels go from the widest to the narrowest, so %s can only be the last", label)
		}
	}
	return levels
}

func writeNodes(choice, usual policy.NodeChoice) *mapping {
	m := newMapping()
	m.addIf(choice.Strategy != usual.Strategy, "choice", choice.Strategy)
	m.addIf(!maps.Equal(choice.Weights, usual.Weights), "weights", writeWeights(choice.Weights))
	m.addIf(choice.NodeDelay != 0, "nodeDelay", choice.NodeDelay)
	m.addIf(choice.RackDelay != 0, "rackDelay", choice.RackDelay)
	m.addIf(len(choice.Topology) > 0, "topology", []string(choice.Topology))
	return m
}

var className = regexp.MustCompile(`^[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?$`)

func readDeviceClasses(v yamlfile.Value) (classes map[string]string) {
	for _, entry := range v.Entries() {
		name := entry.Text("")
		switch err := quantity.CheckName(name); {
		case !className.MatchString(entry.Name()):
			entry.Errorf("%.100q is not a valid DeviceClass name: write the class first, as in %s",
				entry.Name(), classExample)
		case !entry.Present():
			entry.Errorf("the class %s needs the resource that it counts as, as in %s", entry.Name(), classExample)
		case err != nil:
			entry.Errorf("%v", err)
		case !resource.IsExtended(name):
			entry.Errorf("devices cannot count as %s: use a name with a domain, as in %s", name, classExample)
		}
		quantity.WarnOfName(entry, name)
		if classes == nil {
			classes = map[string]string{}
		}
		classes[entry.Name()] = name
	}
	return classes
}

const classExample = "gpu.amd.com: amd.com/gpu"

func writeDeviceClasses(classes map[string]string) *mapping {
	m := newMapping()
	for _, class := range slices.Sorted(maps.Keys(classes)) {
		m.add(class, classes[class])
	}
	return m
}
