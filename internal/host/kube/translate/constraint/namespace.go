package constraint

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/allot-scheduler/allot/internal/host/kube/keys"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
	"github.com/allot-scheduler/allot/internal/resource/quantity"
	"github.com/allot-scheduler/allot/internal/text/diag"
)

// The annotations that limit a namespace's queue, without the prefix.
const (
	quotaKey      = "namespace.quota"
	guaranteedKey = "namespace.guaranteed"
	maxAppsKey    = "namespace.maxApps"
	maxCPUKey     = "namespace.max.cpu"
	maxMemoryKey  = "namespace.max.memory"
)

// limitParsers has a parser for each annotation, which returns all that it could read beside what it could not.
var limitParsers = map[string]func(text string) (resource.Amounts, []error){
	quotaKey: parseAmounts, guaranteedKey: parseAmounts, maxAppsKey: parseMaxApps,
	maxCPUKey: parserOf(resource.CPUName), maxMemoryKey: parserOf(resource.MemoryName),
}

// jobsName is the name under which the cap on jobs is kept, as if it were a resource.
const jobsName = "jobs"

// NamespaceLimits is what is in force of each of a namespace's annotations, by its name without the prefix.
type NamespaceLimits = map[string]resource.Amounts

// Namespace is what YuniKorn's annotations on a namespace come to.
type Namespace struct {
	// Quota is nil if the annotations ask for nothing.
	Quota *policy.NamespaceQuota
	// Limits is for the next reading.
	Limits NamespaceLimits
	// Faults says what could not be read, and what holds in its place.
	Faults []string
}

// ReadNamespace reads a namespace's annotations. A fault lifts no limit: a faulty annotation keeps each amount that it
// had before and does not validly replace, and what it still lacks comes from the older annotations or from the queue's
// template.
func ReadNamespace(annotations map[string]string, before NamespaceLimits) Namespace {
	n, faulty := Namespace{Limits: NamespaceLimits{}}, map[string]bool{}
	for _, key := range slices.Sorted(maps.Keys(limitParsers)) {
		amounts, errs := readAnnotation(annotations, key)
		faulty[key] = len(errs) > 0
		if faulty[key] {
			amounts = overlay(before[key], amounts)
			n.Faults = append(n.Faults, describeFault(key, errs[0], amounts))
		}
		if amounts != nil {
			n.Limits[key] = amounts
		}
	}
	q := &policy.NamespaceQuota{ParentQueue: strings.TrimSpace(annotations[keys.YuniKornPrefix+"parentqueue"])}
	older := overlay(n.Limits[maxCPUKey], n.Limits[maxMemoryKey])
	maximum, hasMaximum := n.Limits[quotaKey]
	switch {
	case faulty[quotaKey]:
		q.Maximum = overlay(unlessZero(older), maximum)
		q.MaximumIsPartial = true
	case hasMaximum:
		q.Maximum = unlessZero(maximum)
	default:
		q.Maximum = unlessZero(older)
		q.MaximumIsPartial = faulty[maxCPUKey] || faulty[maxMemoryKey]
	}
	q.MaximumIsPartial = q.MaximumIsPartial && q.Maximum != nil
	q.Guarantee = unlessZero(n.Limits[guaranteedKey])
	if count := n.Limits[maxAppsKey][jobsName]; count > 0 {
		q.MaxJobs = new(int(count))
	}
	if !q.Equal(&policy.NamespaceQuota{}) {
		n.Quota = q
	}
	return n
}

// readAnnotation takes an annotation that is absent for faulty if another seems to be its misspelling.
func readAnnotation(annotations map[string]string, key string) (resource.Amounts, []error) {
	if text := strings.TrimSpace(annotations[keys.YuniKornPrefix+key]); text != "" {
		return limitParsers[key](text)
	}
	known := slices.Sorted(maps.Keys(limitParsers))
	for _, written := range slices.Sorted(maps.Keys(annotations)) {
		name, hasPrefix := strings.CutPrefix(written, keys.YuniKornPrefix)
		if !hasPrefix || limitParsers[name] != nil {
			continue
		}
		if meant, _ := diag.Nearest(name, known); meant == key {
			return nil, []error{fmt.Errorf("it is misspelt as %s", name)}
		}
	}
	return nil, nil
}

func describeFault(key string, err error, inForce resource.Amounts) string {
	if len(inForce) == 0 {
		return fmt.Sprintf("the annotation %s%s has no effect: %.300v", keys.YuniKornPrefix, key, err)
	}
	return fmt.Sprintf("the annotation %s%s counts as %.300s until it is mended: %.300v",
		keys.YuniKornPrefix, key, inForce, err)
}

// overlay returns the amounts of both, with the second's where both name a resource. It returns nil if there are none.
func overlay(below, above resource.Amounts) resource.Amounts {
	if len(below)+len(above) == 0 {
		return nil
	}
	amounts := resource.Amounts{}
	maps.Copy(amounts, below)
	maps.Copy(amounts, above)
	return amounts
}

// unlessZero returns nil for amounts that are all zero, which YuniKorn takes as none.
func unlessZero(amounts resource.Amounts) resource.Amounts {
	for _, amount := range amounts {
		if amount > 0 {
			return amounts
		}
	}
	return nil
}

func parserOf(name string) func(text string) (resource.Amounts, []error) {
	return func(text string) (resource.Amounts, []error) { return parseEach(map[string]any{name: text}) }
}

func parseMaxApps(text string) (resource.Amounts, []error) {
	count, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		return nil, []error{fmt.Errorf("%.80q is not a whole number", text)}
	}
	return resource.Amounts{jobsName: int64(count)}, nil
}

func parseAmounts(text string) (resource.Amounts, []error) {
	var texts map[string]any
	if json.Unmarshal([]byte(text), &texts) != nil || texts == nil {
		return nil, []error{fmt.Errorf(`%.80q is not JSON such as {"cpu": "8", "memory": "1Gi"}`, text)}
	}
	return parseEach(texts)
}

func parseEach(texts map[string]any) (amounts resource.Amounts, errs []error) {
	amounts = resource.Amounts{}
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		amount, err := int64(0), quantity.CheckName(name)
		if err == nil {
			amount, err = quantity.Parse(name, fmt.Sprint(texts[name]), resource.MaxTotal)
		}
		if err != nil {
			errs = append(errs, err)
			continue
		}
		amounts[name] = amount
		if doubt := quantity.DoubtName(name); doubt != "" {
			errs = append(errs, errors.New(doubt))
		}
	}
	return amounts, errs
}
