package constraint

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/quantity"
	"github.com/allot-scheduler/allot/internal/resource"
)

// YuniKornPrefix begins YuniKorn's labels and annotations.
const YuniKornPrefix = "yunikorn.apache.org/"

// Wishes reads YuniKorn's annotations on a namespace, and returns nil if there are none. As in YuniKorn, one that cannot
// be read is left out. The error says which.
func Wishes(annotations map[string]string) (*policy.NamespaceWishes, error) {
	var errs []error
	read := func(name string, parse func(text string) error) {
		if text := strings.TrimSpace(annotations[YuniKornPrefix+name]); text != "" {
			if err := parse(text); err != nil {
				errs = append(errs, fmt.Errorf("the annotation %s%s has no effect: %w", YuniKornPrefix, name, err))
			}
		}
	}
	w := &policy.NamespaceWishes{ParentQueue: strings.TrimSpace(annotations[YuniKornPrefix+"parentqueue"])}
	older := map[string]any{}
	for _, name := range []string{resource.CPUName, resource.MemoryName} {
		read("namespace.max."+name, func(text string) (err error) {
			older[name] = text
			w.Maximum, err = parseAmounts(older)
			return err
		})
	}
	for name, into := range map[string]*resource.Amounts{"namespace.quota": &w.Maximum, "namespace.guaranteed": &w.Guarantee} {
		read(name, func(text string) (err error) {
			var texts map[string]any
			if json.Unmarshal([]byte(text), &texts) != nil {
				return fmt.Errorf(`%.80q is not JSON such as {"cpu": "8", "memory": "1Gi"}`, text)
			}
			*into, err = parseAmounts(texts)
			return err
		})
	}
	read("namespace.maxApps", func(text string) error {
		count, err := strconv.ParseUint(text, 10, 31)
		if err != nil {
			return fmt.Errorf("%.80q is not a whole number", text)
		} else if count > 0 {
			w.MaxJobs = new(int(count))
		}
		return nil
	})
	if w.Equal(&policy.NamespaceWishes{}) {
		w = nil
	}
	slices.SortFunc(errs, func(a, b error) int { return strings.Compare(a.Error(), b.Error()) })
	return w, errors.Join(errs...)
}

// parseAmounts returns nil for amounts that are all zero, which YuniKorn takes as none.
func parseAmounts(texts map[string]any) (resource.Amounts, error) {
	amounts, largest := resource.Amounts{}, int64(0)
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		err := quantity.CheckName(name)
		if err == nil {
			amounts[name], err = quantity.Parse(name, fmt.Sprint(texts[name]), resource.MaxTotal)
		}
		if err != nil {
			return nil, err
		}
		largest = max(largest, amounts[name])
	}
	if largest == 0 {
		return nil, nil
	}
	return amounts, nil
}
