package policy

import (
	"maps"
	"math"
	"slices"

	"github.com/allot-scheduler/allot/internal/resource"
	"github.com/allot-scheduler/allot/internal/text/diag"
)

// PercentSlack is how far percentages that are meant to add up to 100 may pass it.
const PercentSlack = 0.05

// checkPortions checks the percentages and weights by which a parent's guarantee is divided.
func checkPortions(path string, q *Queue, report *diag.Report) {
	percents := map[string]float64{}
	for _, child := range q.Children {
		for _, name := range child.Guarantee.Names() {
			portion := child.Guarantee[name]
			if portion.Kind == OfParent {
				percents[name] += portion.Value
			}
			_, parentHasSome := q.Guarantee[name]
			if portion.Kind >= OfParent && portion.Value > 0 && !parentHasSome && path != RootName {
				report.WarnOncef(path, child.At, "%s.%s is guaranteed no %s, since %s has no guarantee of it to divide",
					path, child.Name, inWords(name), path)
			}
		}
	}
	reported := map[string]bool{} // by pool, since a lone percentage is wrong in several resources
	for _, name := range slices.Sorted(maps.Keys(percents)) {
		if percents[name] > 100+PercentSlack+1e-9 && !reported[poolIn(name)] {
			report.Errorf(q.At, "the children of %s are guaranteed %.6g%% of its %s",
				path, percents[name], inWords(name))
			reported[poolIn(name)] = true
		}
	}
}

// ceiling is the tightest maximum on one resource along a path, and whose it is.
type ceiling struct {
	amount int64
	path   string
}

// checkAmounts compares a subtree's fixed guarantees and maximums with each other and with the ceilings above it.
// It returns what the subtree is guaranteed, pool by pool: the queue's own amounts, or else the sum of its children's.
//
// A contradiction is an error where a guarantee is a promise. Where a guarantee only orders queues, or shrinks to fit,
// it is a warning.
func checkAmounts(path string, q *Queue, above map[string]ceiling, strict bool, report *diag.Report) resource.Amounts {
	if q.Parent {
		strict = q.ShareBy == ShareByWeight || q.ShareBy == ShareByGuarantee
	}
	// The cause is the path of the queue whose amount is too low.
	reportf := func(cause, format string, args ...any) {
		if strict {
			report.Errorf(q.At, format, args...)
		} else {
			report.WarnOncef(cause, q.At, format, args...)
		}
	}
	guarantee, maximum := q.Guarantee.Fixed(), q.Maximum.Fixed()
	ceilings := make(map[string]ceiling, len(above))
	maps.Copy(ceilings, above)
	for _, name := range maximum.Names() {
		if c, capped := above[name]; capped && maximum[name] > c.amount {
			reportf(c.path, "%s has a maximum of %s, above the %s of %s",
				path, describe(name, maximum[name]), resource.Format(name, c.amount), c.path)
			continue
		}
		ceilings[name] = ceiling{maximum[name], path}
	}

	promised := resource.Amounts{}
	for _, child := range q.Children {
		for name, amount := range checkAmounts(path+"."+child.Name, child, ceilings, strict, report) {
			promised[name] += min(amount, math.MaxInt64-promised[name])
		}
	}
	for _, name := range guarantee.Names() {
		if promised[name] > guarantee[name] {
			reportf(path, "the children of %s are guaranteed %s in all, above its own guarantee of %s",
				path, describe(name, promised[name]), resource.Format(name, guarantee[name]))
		}
	}
	hasOwn := map[string]bool{}
	for name := range guarantee {
		hasOwn[poolIn(name)] = true
	}
	maps.DeleteFunc(promised, func(name string, _ int64) bool { return hasOwn[poolIn(name)] })
	maps.Copy(promised, guarantee)
	for _, name := range promised.Names() {
		if c, capped := ceilings[name]; capped && promised[name] > c.amount {
			who := path + " is"
			if _, own := guarantee[name]; !own {
				who = "the children of " + path + " are"
			}
			reportf(c.path, "%s guaranteed %s, above the maximum of %s on %s",
				who, describe(name, promised[name]), resource.Format(name, c.amount), c.path)
			delete(promised, name) // so that the ancestors do not report it again
		}
	}
	if q.Template != nil {
		checkAmounts("the template of "+path, q.Template, nil, strict, report)
	}
	return promised
}

func describe(name string, amount int64) string {
	return resource.Format(name, amount) + " " + inWords(name)
}

func inWords(name string) string {
	if plain, pool := resource.SplitPool(name); pool != "" {
		return plain + " in the pool " + pool
	}
	return name
}
