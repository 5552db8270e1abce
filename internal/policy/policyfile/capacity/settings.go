package capacity

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policy/policyfile/hadoop"
)

// settings is where one queue's keys are: after any of some prefixes. The first prefix that has a key wins.
// A declared queue has one prefix, and a template may have several.
type settings struct {
	config   *hadoop.Config
	prefixes []string
}

func (s settings) get(key string) (v hadoop.Value) {
	for _, start := range s.prefixes {
		v = s.config.Get(start + key)
		if v.Set {
			break
		}
	}
	v.Setting = key
	return v
}

// keyIndex holds the parts of keys that cannot be guessed, so that no queue has to search for them.
type keyIndex struct {
	// weighted is the users that have a weight, by the prefix of their queue.
	weighted map[string][]string
	// capped is the users that have a max-parallel-apps of their own.
	capped []string
	// templated is the paths, wildcards and all, that have keys of flexible auto-creation.
	templated map[string]bool
	// labelled is the keys that are for one node label, by the prefix of their queue.
	labelled map[string][]labelledKey
}

type labelledKey struct{ label, key string }

func indexKeys(keys []string) keyIndex {
	index := keyIndex{
		weighted: map[string][]string{}, templated: map[string]bool{}, labelled: map[string][]labelledKey{},
	}
	for _, key := range keys {
		if queue, rest, found := strings.Cut(key, ".user-settings."); found {
			if user, found := strings.CutSuffix(rest, ".weight"); found && isUserName(user) {
				index.weighted[queue+"."] = append(index.weighted[queue+"."], user)
			}
		}
		if rest, found := strings.CutPrefix(key, prefix+"user."); found {
			if user, found := strings.CutSuffix(rest, ".max-parallel-apps"); found && isUserName(user) {
				index.capped = append(index.capped, user)
			}
		}
		if queue, rest, found := strings.Cut(key, "."+accessible+"."); found {
			label, last := policy.SplitPath(rest)
			if label != "" && label != wildcard && slices.Contains(partitionKeys, last) {
				index.labelled[queue+"."] = append(index.labelled[queue+"."], labelledKey{label, key})
			}
		}
		if path, _, found := strings.Cut(key[len(prefix):], "."+flexible); found {
			index.templated[path] = true
		}
	}
	return index
}

// isUserName keeps out the wildcard, which YARN does not know in a key.
func isUserName(name string) bool {
	return name != "" && name != "*" && name == strings.TrimSpace(name)
}

// bounded reads a number that YARN does not check, and brings it into the range where it makes sense.
func bounded(v hadoop.Value, otherwise, least, most float64) float64 {
	if !v.Set {
		return otherwise
	}
	x := v.Float(otherwise)
	if x < least || x > most {
		x = min(max(x, least), most)
		v.Warnf("%s is not from %s to %s, and counts as %s", v.Key, decimal(least), decimal(most), decimal(x))
	}
	return math.Abs(x) // -0 would not survive conversion
}

// boundedInt is bounded for whole numbers from 0 up.
func boundedInt(v hadoop.Value, otherwise, most int) int {
	n := v.Int(otherwise)
	if n < 0 || n > most {
		n = min(max(n, 0), most)
		v.Warnf("%s is not from 0 to %d, and counts as %d", v.Key, most, n)
	}
	return n
}

func decimal(x float64) string { return strconv.FormatFloat(x, 'f', -1, 64) }
