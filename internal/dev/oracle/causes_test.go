package oracle

import (
	"slices"
	"testing"
)

// A cause is a known reason for the two sides to differ: a departure of allot's, or a bug of Hadoop's.
type cause struct {
	// name is that of the small case which shows it, and of its row in the manual.
	name  string
	layer layer
	// explain reports whether the cause is at work. If it can, it undoes the cause on allot's side, and the two are
	// then compared again.
	explain func(*comparison) verdict
}

type verdict uint8

const (
	absent verdict = iota
	undone
	// final is for a cause that cannot be undone, once all has been checked that it leaves to check.
	final
)

func finalIf(holds bool) verdict {
	if holds {
		return final
	}
	return absent
}

// The causes that can be undone come before those that are final, so that as much as possible is compared.
var causes = slices.Concat(placementCauses, arithmeticCauses, limitCauses, reclaimingCauses, fillingCauses)

// maxUndone ends the search for causes, which could else go round in a circle.
const maxUndone = 30

// judge runs a case on allot, and returns the causes of its differences from Hadoop, and the differences that are left.
func judge(t testing.TB, given *testCase, hadoop *answer) (found []string, c *comparison) {
	own := *given
	own.Jobs = slices.Clone(given.Jobs)
	c = &comparison{testCase: given, own: &own, hadoop: hadoop, allot: load(given), stated: load(given).policy}
	for range maxUndone {
		if c.allot.policy != nil && hadoop.Refusal == "" {
			c.allot.simulate(t, c.own)
			if len(found) == 0 {
				c.evicted = kills(c.allot.looks[len(c.Looks)-1].jobs)
			}
		}
		if len(c.compare()) == 0 {
			break
		}
		name, v := c.findCause()
		if v != absent && !slices.Contains(found, name) {
			found = append(found, name)
		}
		if v == final {
			c.differences, c.isCutShort = nil, true
		}
		if v != undone {
			break
		}
	}
	return found, c
}

func (c *comparison) findCause() (name string, v verdict) {
	for _, known := range causes {
		in := c.differences[0].layer
		// What is at work when the cluster fills is at work later too.
		if known.layer == in || known.layer == filling && in == reclaiming {
			if v = known.explain(c); v != absent {
				return known.name, v
			}
		}
	}
	return "", absent
}
