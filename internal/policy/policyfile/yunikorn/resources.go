package yunikorn

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
	"github.com/allot-scheduler/allot/internal/resource/quantity"
	"github.com/allot-scheduler/allot/internal/text/yamlfile"
)

// vcore is YuniKorn's name for CPU.
const vcore = "vcore"

var resourcesKeys = []string{"guaranteed", "max"}

func readResources(v yamlfile.Value, q *policy.Queue) {
	k := readKeys(v, resourcesKeys...)
	size := func(v yamlfile.Value) policy.Size {
		amounts, allZero := readAmounts(v)
		if allZero {
			v.Warnf("%q has no effect: as in YuniKorn, it is dropped when all of its amounts are zero", v.Name())
		}
		return policy.FixedSize(amounts)
	}
	q.Guarantee, q.Maximum = size(k["guaranteed"]), size(k["max"])
}

// readAmounts returns amounts by Kubernetes's names, or none if all are zero. A resource that no pod can ask for is
// left out, but a positive amount of it still keeps the zeros beside it in force.
func readAmounts(v yamlfile.Value) (amounts resource.Amounts, allZero bool) {
	entries := v.Entries()
	amounts = make(resource.Amounts, len(entries))
	allZero = len(entries) > 0
	for _, entry := range entries {
		amount, ok := readAmount(entry)
		allZero = allZero && ok && amount == 0
		if name, used := resourceName(entry); used && ok {
			amounts[name] = amount
		}
	}
	if allZero || len(amounts) == 0 {
		return nil, allZero
	}
	return amounts, false
}

func readAmount(entry yamlfile.Value) (amount int64, ok bool) {
	if !entry.Present() {
		entry.Errorf("%.80s has no amount", entry.Name())
		return 0, false
	}
	amount = yamlfile.Parsed(entry, -1, func(text string) (int64, error) { return parseQuantity(entry.Name(), text) })
	name := kubernetesName(entry.Name())
	switch doubt := quantity.DoubtAmount(name, entry.Verbatim(), amount); {
	case amount > resource.MaxTotal:
		entry.Warnf("this amount is cut to the largest that allot counts, which no cluster reaches")
		amount = resource.MaxTotal
	case doubt != "" && name == resource.MemoryName:
		entry.Warnf("%s (YuniKorn meant M until 1.0)", doubt)
	case doubt != "" && entry.Name() != resource.CPUName:
		entry.Warnf("%s", doubt)
	}
	return amount, amount >= 0
}

// resourceName returns the Kubernetes name of an entry's resource, and false if no pod can use it.
func resourceName(entry yamlfile.Value) (name string, used bool) {
	switch name := entry.Name(); {
	case name == vcore:
		return resource.CPUName, true
	case name == resource.CPUName:
		entry.Warnf(`"cpu" has no effect here, as in YuniKorn, which calls it "vcore"`)
	case quantity.CheckName(name) != nil:
		entry.Warnf("%.80q has no effect: pods ask for vcore, memory, and Kubernetes's other resources, "+
			"such as nvidia.com/gpu", name)
	default:
		quantity.WarnOfName(entry, name)
		return name, true
	}
	return "", false
}

func kubernetesName(name string) string {
	if name == vcore {
		return resource.CPUName
	}
	return name
}

// homeName is the inverse of kubernetesName.
func homeName(name string) string {
	if name == resource.CPUName {
		return vcore
	}
	return name
}

// describe writes an amount as the file would, as in "4 vcore".
func describe(name string, amount int64) string {
	return resource.Format(name, amount) + " " + homeName(name)
}

var (
	quantitySpelling = regexp.MustCompile(`^\+?([0-9]+)\s*([a-zA-Z]*)$`)
	units            = map[string]int64{
		"": 1, "k": 1e3, "M": 1e6, "G": 1e9, "T": 1e12, "P": 1e15, "E": 1e18,
		"Ki": 1 << 10, "Mi": 1 << 20, "Gi": 1 << 30, "Ti": 1 << 40, "Pi": 1 << 50, "Ei": 1 << 60,
	}
)

// parseQuantity reads YuniKorn's quantities, which are Kubernetes's without fractions and exponents.
// A product too large for an int64 stays at the largest int64.
func parseQuantity(name, text string) (int64, error) {
	parts := quantitySpelling.FindStringSubmatch(text)
	if parts == nil {
		return 0, misspeltQuantity(name, text)
	}
	number, err := strconv.ParseInt(parts[1], 10, 64)
	unit, known := units[parts[2]]
	switch {
	case err != nil:
		return 0, fmt.Errorf("%.80s %.80q is too large", name, text)
	case parts[2] == "m" && (name == vcore || name == resource.CPUName):
		return number, nil
	case !known:
		return 0, fmt.Errorf("%.80s %.80q has an unknown unit: there are k, M, G, T, P, E, Ki, Mi, Gi, Ti, Pi, Ei, "+
			"and m for vcore", name, text)
	case name == vcore:
		return product(product(number, unit), 1000), nil
	}
	return product(number, unit), nil
}

func product(n, factor int64) int64 {
	if n > math.MaxInt64/factor {
		return math.MaxInt64
	}
	return n * factor
}

func misspeltQuantity(name, text string) error {
	if amount, err := quantity.Parse(kubernetesName(name), text, resource.MaxTotal); err == nil {
		return fmt.Errorf("%.80s %.80q must be a whole number with an optional unit: write %s",
			name, text, resource.Format(kubernetesName(name), amount))
	}
	if strings.HasPrefix(text, "-") {
		return fmt.Errorf("%.80s cannot be negative, as %.80q is", name, text)
	}
	return fmt.Errorf("%.80s %.80q is not a quantity such as 4, 500m or 16Gi", name, text)
}
