package policy

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/allot-scheduler/allot/internal/text/diag"
)

var (
	poolName = regexp.MustCompile(`^[A-Za-z0-9_.-]{1,63}$`)
	// These are Kubernetes's rules, which the model must know without importing it.
	labelWord   = regexp.MustCompile(`^[A-Za-z0-9]([A-Za-z0-9_.-]{0,61}[A-Za-z0-9])?$`)
	labelDomain = regexp.MustCompile(`^[a-z0-9]([a-z0-9-]*[a-z0-9])?(\.[a-z0-9]([a-z0-9-]*[a-z0-9])?)*$`)
)

// CheckPoolName says why a name cannot be a pool's.
func CheckPoolName(name string) error {
	if strings.EqualFold(name, "none") {
		return fmt.Errorf("%q is not a valid pool name: it stands for no pool", name)
	}
	if !poolName.MatchString(name) {
		return fmt.Errorf("%.100q is not a valid pool name: use 1 to 63 letters, digits or any of _ . -", name)
	}
	return nil
}

// CheckLabel says why no node can have a label.
func CheckLabel(key, value string) error {
	const rule = "up to 63 letters, digits or any of _ . -, with a letter or digit at each end"
	name := key
	if domain, rest, found := strings.Cut(key, "/"); found && len(domain) <= 253 && labelDomain.MatchString(domain) {
		name = rest
	}
	if !labelWord.MatchString(name) {
		return fmt.Errorf("%.100q is not a valid label key: after an optional domain and a slash, use %s", key, rule)
	}
	if value != "" && !labelWord.MatchString(value) {
		return fmt.Errorf("%.100q is not a valid value for the label %s: use %s", value, key, rule)
	}
	return nil
}

func checkPools(pools []Pool, report *diag.Report) {
	for i, pool := range pools {
		// The reader has reported an empty selector already.
		hides := func(earlier Pool) bool { return len(earlier.Selector) > 0 && earlier.selects(pool.Selector) }
		if first := slices.IndexFunc(pools[:i], hides); first >= 0 {
			report.Warnf(pool.At, "the pool %s can never have a node: %s comes first, and selects all of its nodes",
				pool.Name, pools[first].Name)
		}
	}
}

func checkPoolAccess(path string, q *Queue, report *diag.Report) {
	for _, pool := range PoolsIn(q.Guarantee) {
		if !q.MayUse(pool) {
			report.WarnOncef(pool, q.At, "%s has a guarantee in the pool %s, which it may not use", path, pool)
		}
	}
	for _, template := range []*Queue{q.Template, q.ParentTemplate} {
		if template != nil {
			checkPoolAccess("a template of "+path, template, report)
		}
	}
}
