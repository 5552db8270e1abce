package cli

import (
	"path/filepath"
	"strings"
)

const unnamedPolicy = "the scenario's policy"

// nameOfPolicy is for a scenario's own policy, which need not have a file.
func nameOfPolicy(path string) string {
	if path == "" {
		return unnamedPolicy
	}
	return filepath.Base(path)
}

// namesOfPolicies tells two files apart by as many of their last directories as that takes.
func namesOfPolicies(own, compared string) []string {
	if own == "" {
		return []string{unnamedPolicy, filepath.Base(compared)}
	}
	a, b := partsOfPath(own), partsOfPath(compared)
	for count := 1; count <= min(len(a), len(b)); count++ {
		names := []string{filepath.Join(a[len(a)-count:]...), filepath.Join(b[len(b)-count:]...)}
		if names[0] != names[1] {
			return names
		}
	}
	// One file is read twice, such as with other settings.
	return []string{filepath.Base(own) + " (the scenario's)", filepath.Base(compared) + " (compared)"}
}

func partsOfPath(path string) []string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	return strings.Split(path, string(filepath.Separator))
}
