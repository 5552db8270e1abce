package quantity

import (
	"github.com/allot-scheduler/allot/internal/resource"
	"github.com/allot-scheduler/allot/internal/text/yamlfile"
)

// Read reads a mapping from Kubernetes resource names to quantities, each up to limit. It returns nil if there is none.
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

// ReadLimit is Read for the amounts of a policy. It warns of the entries that are probably mistakes.
func ReadLimit(v yamlfile.Value) resource.Amounts {
	amounts := Read(v, resource.MaxTotal)
	for _, entry := range v.Entries() {
		if amount, isRead := amounts[entry.Name()]; isRead {
			WarnOfDoubts(entry, amount)
		}
	}
	return amounts
}

// WarnOfDoubts warns of an entry whose key, a legal resource name, or whose amount is probably a mistake.
func WarnOfDoubts(entry yamlfile.Value, amount int64) {
	WarnOfName(entry, entry.Name())
	if doubt := DoubtAmount(entry.Name(), entry.Verbatim(), amount); doubt != "" {
		entry.Warnf("%s", doubt)
	}
}

// WarnOfName warns at a value if a legal resource name is probably misspelt.
func WarnOfName(v yamlfile.Value, name string) {
	if doubt := DoubtName(name); doubt != "" {
		v.Warnf("%s", doubt)
	}
}
