package distribution

import (
	"strconv"
	"strings"

	"github.com/allot-scheduler/allot/internal/text/yamlfile"
)

// isSize reports whether a key of a pool holds amounts of resources.
func isSize(key string) bool {
	return strings.Contains(key, "Resources") || key == "maxContainerAllocation"
}

// spellResources writes {"memory": 8192, "vcores": 4} as the allocation file has it. It is "" if all are null.
func spellResources(v yamlfile.Value) string {
	memory := spellAmount(field(v, "memory"), field(v, "memoryPercent"))
	cores := spellAmount(field(v, "vcores"), field(v, "cpuPercent", "vcoresPercent"))
	var others []string
	for _, entry := range v.RawEntries() {
		switch key := strings.TrimSpace(entry.Name()); strings.ToLower(key) {
		case "memory", "memorypercent", "vcores", "cpupercent", "vcorespercent":
		default:
			if !isEmpty(entry) {
				others = append(others, key+"="+spellNumber(entry))
			}
		}
	}

	// Cloudera Manager writes the older spellings, which need both resources and allow no others.
	if len(others) == 0 && isNumber(memory) && isNumber(cores) {
		return memory + " mb, " + cores + " vcores"
	}
	if len(others) == 0 && strings.HasSuffix(memory, "%") && strings.HasSuffix(cores, "%") {
		return memory + " memory, " + cores + " cpu"
	}
	var named []string
	if memory != "" {
		named = append(named, "memory-mb="+memory)
	}
	if cores != "" {
		named = append(named, "vcores="+cores)
	}
	return strings.Join(append(named, others...), ", ")
}

// spellAmount returns a resource's percentage with its sign, or else its amount, or "" if it has neither.
func spellAmount(amount, percent yamlfile.Value) string {
	fixed, share := spellNumber(amount), strings.TrimSuffix(spellNumber(percent), "%")
	if share == "" || share == "0" && fixed != "" {
		return fixed
	}
	if fixed != "" && fixed != "0" {
		amount.Warnf("%q has no effect: %q is given too", amount.Name(), percent.Name())
	}
	return share + "%"
}

// spellNumber drops the exponent and the ".0" that Java gives a number.
func spellNumber(v yamlfile.Value) string {
	text := v.Text("")
	if x, err := strconv.ParseFloat(text, 64); err == nil {
		return strconv.FormatFloat(x, 'f', -1, 64)
	}
	return text
}

func isNumber(text string) bool {
	_, err := strconv.ParseFloat(text, 64)
	return err == nil
}
