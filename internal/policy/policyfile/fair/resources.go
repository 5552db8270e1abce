package fair

import (
	"maps"
	"slices"
	"strings"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policy/policyfile/hadoop"
	"github.com/allot-scheduler/allot/internal/resource"
)

// resourceTypes turns spellings into sizes, in Kubernetes's names and units.
type resourceTypes struct {
	site *hadoop.Site
	// declared has YARN's names from yarn.resource-types.
	declared map[string]bool
	// extra is the Kubernetes names of the declared resources, but for CPU and memory. Unlike site.Resources it has
	// GPUs only if they are declared, so that a file from a cluster without them does not forbid them.
	extra []string
}

func readResourceTypes(site *hadoop.Site) resourceTypes {
	t := resourceTypes{site: site, declared: map[string]bool{}}
	for _, yarnName := range site.Get("yarn.resource-types").List() {
		t.declared[yarnName] = true
		name, known := site.ResourceName(yarnName)
		if known && name != resource.CPUName && name != resource.MemoryName {
			t.extra = append(t.extra, name)
		}
	}
	t.extra = slices.Compact(slices.Sorted(slices.Values(t.extra)))
	return t
}

// minimum reads a guarantee. It leaves out the zeros, which promise nothing.
func (t resourceTypes) minimum(v hadoop.Value) policy.Size {
	s, ok := readFixed(v)
	if !ok {
		return nil
	}
	size := t.sizeOf(v, s)
	maps.DeleteFunc(size, func(_ string, p policy.Portion) bool { return p.Amount == 0 })
	return size
}

func (t resourceTypes) maximum(v hadoop.Value, otherwise policy.Size) policy.Size {
	s, ok := readSpelling(v)
	if !ok {
		return otherwise
	}
	return t.capOf(v, s)
}

// largestTask reads a cap on one task, which replaces the inherited cap whole but stays within the cluster's.
func (t resourceTypes) largestTask(v hadoop.Value, inherited resource.Amounts) resource.Amounts {
	s, ok := readFixed(v)
	if !ok {
		return inherited
	}
	largest := t.capOf(v, s).Fixed()
	for _, name := range t.site.LargestTask.Names() {
		maximum := t.site.LargestTask[name]
		own, given := largest[name]
		if own > maximum {
			v.WarnOncef(name, "%s is lowered to %s %s, the cluster's maximum allocation",
				v.Key, resource.Format(name, maximum), name)
		}
		if !given || own > maximum {
			largest[name] = maximum
		}
	}
	return largest
}

// readSpelling returns false if the value is unset or wrong.
func readSpelling(v hadoop.Value) (spelling, bool) {
	if !v.Set {
		return spelling{}, false
	}
	s, err := parseSpelling(v.Trimmed())
	if err != nil {
		v.Errorf("%s cannot be %.80q: %v", v.Key, v.Trimmed(), err)
	} else if s.skipped != "" {
		v.WarnOncef(s.skipped, "%s is read without its %.40q, which YARN skips or refuses", v.Key, s.skipped)
	}
	return s, err == nil
}

// readFixed is readSpelling where Hadoop accepts percentages, and then drops them.
func readFixed(v hadoop.Value) (spelling, bool) {
	s, ok := readSpelling(v)
	if ok && s.inPercent() {
		v.WarnOfNoEffect("percentages count only in a queue's maximum")
		return s, false
	}
	return s, ok
}

// capOf is sizeOf with the zeros that the spelling implies.
func (t resourceTypes) capOf(v hadoop.Value, s spelling) policy.Size {
	size := t.sizeOf(v, s)
	if s.form == pair && len(t.extra) > 0 {
		v.WarnOncef("",
			"%s allows no %.200s: to leave other resources unlimited, write it with memory-mb= and vcores=",
			v.Key, strings.Join(t.extra, " or "))
		maps.Copy(size, policy.UniformSize(t.extra, policy.Portion{}))
	}
	return size
}

// sizeOf returns the portions that a spelling names.
func (t resourceTypes) sizeOf(v hadoop.Value, s spelling) policy.Size {
	if s.form == uniform {
		return policy.UniformSize(t.site.Resources, portionOf(v, "", s.entries[0]))
	}
	size := policy.Size{}
	for _, e := range s.entries {
		name, ok := t.nameOf(v, e.name)
		if !ok {
			continue
		}
		if _, repeated := size[name]; repeated {
			v.Warnf("%s has %s more than once, and the last counts", v.Key, e.name)
		}
		size[name] = portionOf(v, name, e)
	}
	return size
}

// nameOf returns a resource's Kubernetes name. A resource that is renamed for allot needs no declaration.
func (t resourceTypes) nameOf(v hadoop.Value, yarnName string) (name string, ok bool) {
	name, known := t.site.ResourceName(yarnName)
	_, usual := slices.BinarySearch(t.site.Resources, name)
	switch {
	case known && (usual || name != yarnName):
		return name, true
	case t.declared[yarnName]:
		v.WarnOfUnknownResource(yarnName)
	default:
		v.Errorf("%s has the unknown resource %.80q: there are memory-mb, vcores, yarn.io/gpu, "+
			"and those that yarn.resource-types lists in the settings", v.Key, yarnName)
	}
	return "", false
}

func portionOf(v hadoop.Value, name string, e entry) policy.Portion {
	if e.isPercent {
		if e.percent > 100 {
			v.Warnf("%s has %v%%, which counts as 100%%", v.Key, e.percent)
		}
		return policy.Portion{Kind: policy.OfCluster, Value: min(e.percent, 100)}
	}
	unit := int64(1)
	switch name {
	case resource.MemoryName:
		unit = hadoop.MiB
	case resource.CPUName:
		unit = hadoop.Core
	}
	// No cluster is larger, so nothing is lost.
	return policy.Portion{Amount: min(e.amount, resource.MaxTotal/unit) * unit}
}
