package scenario

import (
	"maps"

	"github.com/allot-scheduler/allot/internal/host/sim/scenario/rmjson"
	"github.com/allot-scheduler/allot/internal/policy/policyfile/hadoop"
	"github.com/allot-scheduler/allot/internal/resource"
	"github.com/allot-scheduler/allot/internal/text/diag"
)

// poolLabel is the label that stands for a node label of YARN's, as in a policy of the Capacity Scheduler's.
const poolLabel = "allot.dev/pool"

// fromYARN returns the Kubernetes name of one of YARN's resources, and YARN's unit in allot's units. It warns of a
// resource that has no such name, and returns false.
func (r *reader) fromYARN(yarnName string, at diag.Place) (name string, unit int64, known bool) {
	switch yarnName {
	case rmjson.Memory:
		name, unit = resource.MemoryName, hadoop.MiB
	case rmjson.Cores:
		name, unit = resource.CPUName, hadoop.Core
	default:
		if r.site == nil {
			r.site = hadoop.ReadSite(hadoop.NewConfig(r.report), r.source.ResourceNames)
		}
		name, known = r.site.ResourceName(yarnName)
		unit = 1
		if !known || name == resource.PodsName {
			r.warnOnce(at, "the resource "+yarnName+` is left out: give its Kubernetes name under "resourceNames"`)
			return "", 0, false
		}
	}
	r.countResource(name, at)
	return name, unit, true
}

// labelsFor returns some labels, with those added by which the scenario's policy knows the nodes of a YARN label.
func (r *reader) labelsFor(yarnLabel string, others map[string]string) map[string]string {
	if yarnLabel == "" {
		return others
	}
	labels := map[string]string{poolLabel: yarnLabel}
	for i := 0; r.Policy != nil && i < len(r.Policy.Pools); i++ {
		if pool := r.Policy.Pools[i]; pool.Name == yarnLabel {
			labels = maps.Clone(pool.Selector)
		}
	}
	maps.Copy(labels, others)
	return labels
}
