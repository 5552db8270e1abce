package policy

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/allot-scheduler/allot/internal/resource"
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
		return fmt.Errorf("%q is no pool name: it stands for no pool", name)
	} else if !poolName.MatchString(name) {
		return fmt.Errorf("%.100q is no pool name: use 1 to 63 letters, digits or any of _ . -", name)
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
		return fmt.Errorf("%.100q is no label key: after an optional domain and a slash, use %s", key, rule)
	} else if value != "" && !labelWord.MatchString(value) {
		return fmt.Errorf("%.100q is no value for the label %s: use %s", value, key, rule)
	}
	return nil
}

// PartIn returns the entries of a size or of amounts that are in a pool, under their plain names. For "" it returns
// those that are in none.
func PartIn[M ~map[string]V, V any](whole M, pool string) M {
	part := M{}
	for name, value := range whole {
		if plain, in := resource.SplitPool(name); in == pool {
			part[plain] = value
		}
	}
	return part
}

// PoolsIn returns in alphabetical order the pools that some sizes have entries in.
func PoolsIn(sizes ...Size) (pools []string) {
	for _, size := range sizes {
		for name := range size {
			if pool := poolIn(name); pool != "" {
				pools = append(pools, pool)
			}
		}
	}
	slices.Sort(pools)
	return slices.Compact(pools)
}

func poolIn(name string) string {
	_, pool := resource.SplitPool(name)
	return pool
}

// MayUse reports whether a queue, or any that is or may be created below it, may use a pool other than as a borrower.
func (q *Queue) MayUse(pool string) bool {
	below := func(child *Queue) bool { return child != nil && child.MayUse(pool) }
	return q.Pools == nil || slices.Contains(q.Pools, pool) || below(q.Template) || below(q.ParentTemplate) || slices.ContainsFunc(q.Children, below)
}

func checkPools(pools []Pool, report *diag.Report) {
	for i, pool := range pools {
		// An empty selector has been reported.
		hides := func(earlier Pool) bool { return len(earlier.Selector) > 0 && earlier.selects(pool.Selector) }
		if first := slices.IndexFunc(pools[:i], hides); first >= 0 {
			report.Warnf(pool.At, "the pool %s can have no node: %s comes first, and selects all that it does", pool.Name, pools[first].Name)
		}
	}
}

func checkPoolAccess(path string, q *Queue, report *diag.Report) {
	for _, pool := range PoolsIn(q.Guarantee) {
		if !q.MayUse(pool) {
			report.Warnf(q.At, "%s has a guarantee in the pool %s, which it may not use", path, pool)
		}
	}
	for _, template := range []*Queue{q.Template, q.ParentTemplate} {
		if template != nil {
			checkPoolAccess("a template of "+path, template, report)
		}
	}
}
