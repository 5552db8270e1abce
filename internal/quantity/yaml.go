package quantity

import (
	"github.com/allot-scheduler/allot/internal/resource"
	"github.com/allot-scheduler/allot/internal/yamlfile"
)

// Read reads a mapping from Kubernetes resource names to quantities, each up to limit. It returns nil for an empty one.
func Read(v yamlfile.Value, limit int64) resource.Amounts {
	var amounts resource.Amounts
	for _, entry := range v.Entries() {
		name := entry.Name()
		if err := CheckName(name); err != nil {
			entry.Errorf("%v", err)
			continue
		}
		if !entry.Present() {
			entry.Errorf("%s has no amount", name)
		}
		if amounts == nil {
			amounts = resource.Amounts{}
		}
		amounts[name] = yamlfile.Parsed(entry, 0, func(text string) (int64, error) { return Parse(name, text, limit) })
	}
	return amounts
}
