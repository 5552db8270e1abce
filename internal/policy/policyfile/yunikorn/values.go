package yunikorn

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/allot-scheduler/allot/internal/text/diag"
	"github.com/allot-scheduler/allot/internal/text/yamlfile"
)

// refusedSince ends the warning about something that older releases let pass.
func refusedSince(release string) string { return "(YuniKorn refuses this since " + release + ")" }

// keys is a mapping by lower-case key.
// A key that the file lacks yields an absent value, which has no place to report at.
type keys map[string]yamlfile.Value

// readKeys reads a mapping that may have the known keys, and warns of any other.
func readKeys(v yamlfile.Value, known ...string) keys {
	entries := v.Entries()
	if len(entries) == 0 {
		return nil
	}
	k := make(keys, len(entries))
	for _, entry := range entries {
		key := strings.ToLower(entry.Name())
		switch first, repeated := k[key]; {
		case !slices.Contains(known, key):
			entry.Warnf("unknown key %.80q has no effect: %s %s", entry.Name(), hint(key, known), refusedSince("0.10"))
			continue
		case repeated:
			entry.Errorf("%q is already set on line %d, as %q", entry.Name(), first.At().Line, first.Name())
		case key != entry.Name():
			entry.Warnf("%q is read as %q, the only spelling that YuniKorn knows", entry.Name(), key)
		}
		k[key] = entry
	}
	return k
}

// hint guesses what an unknown key was meant to be.
func hint(key string, known []string) string {
	if _, isProperty := propertyKinds[key]; isProperty {
		return `it belongs below "properties"`
	}
	if slices.Contains(resourcesKeys, key) {
		return `it belongs below "resources"`
	}
	if meant, found := diag.Nearest(key, known); found {
		return fmt.Sprintf("did you mean %q?", meant)
	}
	return "the keys here are " + strings.Join(known, ", ")
}

// readBool also takes the y and n of YAML 1.1, as YuniKorn's decoder does.
func readBool(v yamlfile.Value, otherwise bool) bool {
	if letter := strings.ToLower(v.Verbatim()); letter == "y" || letter == "n" {
		return letter == "y"
	}
	return v.Bool(otherwise)
}

// maxJobs is the model's largest cap on jobs, which no cluster reaches.
const maxJobs = math.MaxInt32

// readMaxApplications returns nil for no cap, which YuniKorn also spells 0.
func readMaxApplications(v yamlfile.Value) *int {
	count := yamlfile.Parsed(v, 0, func(text string) (uint64, error) {
		count, err := strconv.ParseUint(text, 0, 64) // with YAML's prefixes, so 010 is 8 here too
		if err != nil {
			return 0, fmt.Errorf("%q must be a whole number, or 0 for no cap, not %.80q", v.Name(), text)
		}
		return count, nil
	})
	if count == 0 {
		return nil
	}
	return new(int(min(count, maxJobs)))
}
