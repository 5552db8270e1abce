package gangspec

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/allot-scheduler/allot/internal/host/gang"
	"github.com/allot-scheduler/allot/internal/policy"
)

type volcanoTopology struct {
	NetworkTopology *networkTopology `json:"networkTopology"`
	SubGroupPolicy  []struct {
		Name            string                `json:"name"`
		SubGroupSize    int                   `json:"subGroupSize"`
		MinSubGroups    int                   `json:"minSubGroups"`
		LabelSelector   *metav1.LabelSelector `json:"labelSelector"`
		MatchLabelKeys  []string              `json:"matchLabelKeys"`
		NetworkTopology *networkTopology      `json:"networkTopology"`
	} `json:"subGroupPolicy"`
}

type networkTopology struct {
	Mode               string `json:"mode"`
	HighestTierAllowed *int   `json:"highestTierAllowed"`
	HighestTierName    string `json:"highestTierName"`
}

// subGroupPolicy makes a subgroup of the pods that it selects and that agree in some labels.
type subGroupPolicy struct {
	name     string
	selector labels.Selector
	keys     []string
	size     int
	level    Level
}

// readVolcanoTopology finds no error, since a group with a wrong topology can still run.
func (d *Declaration) readVolcanoTopology(g *PodGroup, levels policy.Levels) {
	var spec volcanoTopology
	if err := g.decodeSpec(&spec); err != nil {
		d.ignore("The networkTopology and subGroupPolicy of %s have no effect, since a field has the wrong type.",
			g.name())
		return
	}
	d.AllWithin = d.readTier("The networkTopology of "+g.name().String(), spec.NetworkTopology, levels)
	needed := 0
	for i, listed := range spec.SubGroupPolicy {
		subject := fmt.Sprintf("subGroupPolicy %.63q of %s", listed.Name, g.name())
		selector, err := labels.Everything(), error(nil)
		if listed.LabelSelector != nil {
			selector, err = metav1.LabelSelectorAsSelector(listed.LabelSelector)
		}
		if err != nil || listed.LabelSelector == nil && len(listed.MatchLabelKeys) == 0 {
			d.ignore("The %s has no effect, since its labelSelector is missing or invalid.", subject)
			continue
		}
		size := min(max(listed.SubGroupSize, 1), MaxMembers)
		needed += size * min(max(listed.MinSubGroups, 0), MaxMembers)
		d.subGroups = append(d.subGroups, subGroupPolicy{
			name: fmt.Sprint(i), selector: selector, keys: listed.MatchLabelKeys, size: size,
			level: d.readTier("The networkTopology of the "+subject, listed.NetworkTopology, levels),
		})
	}
	if needed > MaxMembers {
		d.ignore("The minSubGroups of %s has no effect, since it %v.", g.name(), errTooMany)
		return
	}
	if len(d.subGroups) > 1 && needed > 0 {
		d.ignore("The minSubGroups of %s count only as a sum of %d pods, and not for each policy.", g.name(), needed)
	}
	d.Minimum = max(d.Minimum, needed)
}

// readTier takes nil for no topology. Tier 1 is the narrowest of the policy's levels.
func (d *Declaration) readTier(subject string, t *networkTopology, levels policy.Levels) Level {
	if t == nil {
		return Level{}
	}
	level, err := t.level(levels)
	if err != nil {
		d.ignore("%s has no effect, since %v.", subject, err)
	}
	return level
}

func (t *networkTopology) level(levels policy.Levels) (Level, error) {
	mode, name := strings.ToLower(strings.TrimSpace(t.Mode)), strings.TrimSpace(t.HighestTierName)
	named, tier := levelNamed(levels, name), t.HighestTierAllowed
	switch {
	case mode != "" && mode != "hard" && mode != "soft":
		return Level{}, fmt.Errorf("its mode is %.63q, and not hard or soft", t.Mode)
	case len(levels) == 0:
		return Level{}, errors.New("the policy lists no levels under nodes.topology")
	case mode == "soft": // a limit is only for the hard mode
		return Level{Preferred: levels[len(levels)-1]}, nil
	case named >= 0:
		return Level{Required: levels[named]}, nil
	case name != "":
		return Level{}, fmt.Errorf("%.63q is none of the policy's levels: %s", name, strings.Join(levels, ", "))
	case tier == nil:
		return Level{}, errors.New("it has neither highestTierAllowed nor highestTierName")
	case *tier < 1 || *tier > len(levels):
		return Level{}, fmt.Errorf("the policy's levels are the tiers 1 to %d, and it names %d", len(levels), *tier)
	}
	return Level{Required: levels[len(levels)-*tier]}, nil
}

// levelNamed also knows a level by what follows the slash in its label. It returns -1 if there is no such level.
func levelNamed(levels policy.Levels, name string) int {
	if index := levels.Index(name); index >= 0 {
		return index
	}
	return slices.IndexFunc(levels, func(label string) bool { return strings.EqualFold(path.Base(label), name) })
}

// addSubGroup puts the member into a subgroup of the first policy that takes it, and returns its name or "".
func (r *layoutReader) addSubGroup(policies []subGroupPolicy) string {
	for _, p := range policies {
		values := []string{p.name}
		for _, key := range p.keys {
			values = append(values, r.Pod.Labels[key])
		}
		if p.selector.Matches(labels.Set(r.Pod.Labels)) && !slices.Contains(values, "") {
			name := "subgroup " + strings.Join(values, "/")
			r.Scopes = append(r.Scopes, gang.Scope{Group: p.level.group(name), Size: p.size})
			return name
		}
	}
	return ""
}
