package capacity

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policy/policyfile/hadoop"
	"github.com/allot-scheduler/allot/internal/resource"
)

var numberAndUnit = regexp.MustCompile(`^(\d+\.?\d*|\.\d+)\s*(\S*)$`)

// units are the units of Hadoop's resource types.
var units = map[string]float64{
	"p": 1e-12, "n": 1e-9, "u": 1e-6, "m": 1e-3, "k": 1e3, "M": 1e6, "G": 1e9, "T": 1e12, "P": 1e15,
	"Ki": 1 << 10, "Mi": 1 << 20, "Gi": 1 << 30, "Ti": 1 << 40, "Pi": 1 << 50,
}

// readBracketed reads a capacity or a maximum such as [memory=4Gi,vcores=50%], in the resources that are shared.
// It returns nil for a value that counts as unset.
func (c *capacities) readBracketed(v hadoop.Value) policy.Size {
	list, closed := strings.CutSuffix(v.Trimmed()[1:], "]")
	if !closed {
		v.Errorf("%s lacks its closing bracket", v.Key)
		return nil
	}
	failed := c.report.Watch()
	size := c.readResources(v, list)
	if c.legacyMode && !isFixed(size) {
		v.Errorf("%s has a percentage or a weight within brackets, which needs %slegacy-queue-mode.enabled to be false",
			v.Key, prefix)
	}
	if failed() {
		return nil
	}
	if size[resource.MemoryName] == (policy.Portion{}) {
		if slices.ContainsFunc(size.Names(), func(name string) bool { return size[name] != policy.Portion{} }) {
			v.WarnOncef("", "%s has no effect: without memory, it counts as unset", v.Key)
		}
		return nil
	}
	for _, name := range size.Names() {
		if slices.Contains(c.shared, name) {
			continue
		}
		delete(size, name)
		if !c.warnedOfCalculator {
			c.warnedOfCalculator = true
			v.Warnf("only memory counts, here and in every other capacity: "+
				"%sresource-calculator is not the DominantResourceCalculator", prefix)
		}
	}
	return size
}

func isFixed(size policy.Size) bool { return len(size.Fixed()) == len(size) }

// readResources reads a list such as memory=4Gi,vcores=2, which is part of v.
func (s source) readResources(v hadoop.Value, list string) policy.Size {
	size := policy.Size{}
	for entry := range strings.SplitSeq(list, ",") {
		yarnName, text, paired := strings.Cut(entry, "=")
		yarnName = strings.TrimSpace(yarnName)
		switch name, known := s.site.ResourceName(yarnName); {
		case !paired && yarnName == "":
		case !paired || yarnName == "":
			v.Errorf("%s must list resources as in memory=4Gi,vcores=2, not %.80q",
				v.Key, strings.TrimSpace(entry))
		case !known:
			v.WarnOfUnknownResource(yarnName)
		case !slices.Contains(s.site.Resources, name):
			v.WarnOncef(yarnName,
				"the resource %s has no effect, since yarn.resource-types does not declare it", yarnName)
		default:
			portion, fault := parsePortion(name, strings.TrimSpace(text))
			if fault != "" {
				v.Errorf("%.80q in %s %s", strings.TrimSpace(entry), v.Key, fault)
			}
			size[name] = portion
		}
	}
	return size
}

// parsePortion reads an amount, a percentage or a weight of the named resource, or says what is wrong with it.
func parsePortion(name, text string) (portion policy.Portion, fault string) {
	parts := numberAndUnit.FindStringSubmatch(text)
	if parts == nil {
		return portion, "is not an amount, percentage or weight"
	}
	number, _ := strconv.ParseFloat(parts[1], 64) // a number that is out of range is infinite, and so too large
	unit, known := units[parts[2]]
	switch {
	case parts[2] == "%" && number > 100:
		return portion, "is more than 100%"
	case parts[2] == "%":
		return policy.Portion{Kind: policy.OfParent, Value: number}, ""
	case parts[2] == "w" && number > policy.MaxWeight:
		return portion, "is too large a weight"
	case parts[2] == "w":
		return policy.Portion{Kind: policy.Weighted, Value: number}, ""
	case parts[2] == "" && name == resource.MemoryName:
		unit = hadoop.MiB
	case parts[2] == "":
		unit = 1
	case !known:
		return portion, "has an unknown unit: there are k, M, G, T, P and Ki, Mi, Gi, Ti, Pi"
	}
	amount := number * unit
	switch name {
	case resource.MemoryName:
		amount = math.Floor(amount/hadoop.MiB) * hadoop.MiB
	case resource.CPUName:
		amount = math.Round(amount * hadoop.Core)
	}
	if amount > resource.MaxTotal {
		return portion, "is too large"
	}
	return policy.Portion{Amount: int64(amount)}, ""
}
