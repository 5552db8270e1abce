package policy

import (
	"slices"
	"strings"
	"testing"
	"time"
)

// allowing lists the values that each label must have. Under "!" and the key are the values that it must not.
type allowing map[string][]string

func (a allowing) Values(key string) ([]string, bool) {
	values, listed := a[key]
	return values, listed
}

func (a allowing) Admits(key, value string) bool {
	values, listed := a[key]
	return (!listed || slices.Contains(values, value)) && !slices.Contains(a["!"+key], value)
}

var pooled = &Policy{Pools: []Pool{
	{Name: "open", Selector: map[string]string{"gpu": "t4"}, Access: Open},
	{Name: "lent", Selector: map[string]string{"gpu": "v100"}, Access: Lent},
	{Name: "own", Selector: map[string]string{"gpu": "a100", "zone": "a"}, Access: Exclusive},
}}

func TestAssignmentsFor(t *testing.T) {
	for name, c := range map[string]struct {
		leaf   Inherited
		task   Confinement
		driver bool
		want   string // "-" is the nodes in no pool, and "?" marks a borrower
	}{
		"names none":               {want: "- open lent?"},
		"a driver never borrows":   {driver: true, want: "- open"},
		"names one":                {task: allowing{"gpu": {"v100"}}, driver: true, want: "lent"},
		"names two":                {task: allowing{"gpu": {"t4", "v100"}}, want: "open lent"},
		"by a whole selector":      {task: allowing{"gpu": {"a100"}, "zone": {"a"}}, want: "own"},
		"by a list and a value":    {task: allowing{"gpu": {"t4", "a100"}, "zone": {"a"}}, want: "open own"},
		"half a selector":          {task: allowing{"gpu": {"a100"}}, want: "-"},
		"a value outside pools":    {task: allowing{"gpu": {"v100", "k80"}}, want: "- lent?"},
		"shuns one":                {task: allowing{"!gpu": {"t4"}}, want: "- lent?"},
		"names a closed one":       {leaf: Inherited{Pools: []string{"open"}}, task: allowing{"gpu": {"v100"}}},
		"borrows a closed one":     {leaf: Inherited{Pools: []string{}}, want: "- lent?"},
		"has a default":            {leaf: Inherited{DefaultPool: "own"}, want: "own"},
		"has a default that lends": {leaf: Inherited{DefaultPool: "lent"}, want: "lent"},
		"overrides the default":    {leaf: Inherited{DefaultPool: "own"}, task: allowing{"gpu": {"t4"}}, want: "open"},
		"shuns the default":        {leaf: Inherited{DefaultPool: "own"}, task: allowing{"zone": {"b"}}},
	} {
		var got []string
		leaf := &Queue{Inherited: c.leaf}
		for _, f := range pooled.AssignmentsFor(leaf, c.task, c.driver) {
			word := "-"
			if f.Pool != nil {
				word = f.Pool.Name
			}
			if f.Borrowed {
				word += "?"
			}
			got = append(got, word)
			if pooled.AssignmentOn(f.Pool, leaf, c.task) != f {
				t.Errorf("%s: it is found on other terms than %s, on which it started", name, word)
			}
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %v, want %q", name, got, c.want)
		}
	}
}

func TestATaskFoundWhereItCouldNotStartBorrowsOnlyWhatIsLent(t *testing.T) {
	leaf := &Queue{Inherited: Inherited{Pools: []string{"open"}, DefaultPool: "open"}}
	for i := range pooled.Pools {
		if f := pooled.AssignmentOn(&pooled.Pools[i], leaf, nil); f.Borrowed != (f.Pool.Name == "lent") {
			t.Errorf("in %s, borrowed is %t", f.Pool.Name, f.Borrowed)
		}
	}
}

func TestLifetimeOf(t *testing.T) {
	// The default, the maximum, what is asked for, and the outcome.
	for _, c := range [][4]time.Duration{
		{0, 0, 0, 0}, {0, 0, 7, 7}, {3, 0, 0, 3}, {3, 0, 7, 7},
		{0, 5, 0, 5}, {3, 5, 0, 3}, {3, 5, 4, 4}, {3, 5, 7, 5}, {9, 5, 0, 5},
	} {
		q := Queue{Inherited: Inherited{DefaultLifetime: c[0], MaxLifetime: c[1]}}
		if got := q.LifetimeOf(c[2]); got != c[3] {
			t.Errorf("%v: got %v", c, got)
		}
	}
}
