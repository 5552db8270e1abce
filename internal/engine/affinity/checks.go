package affinity

import (
	"cmp"
	"encoding/binary"
	"iter"
	"slices"
)

// Checks is everything that other tasks can do to stop one task: its own rules, and theirs that select it.
// Tasks with equal checks get equal answers, however their labels differ.
type Checks []check

type check struct {
	counter             *Counter
	role                role
	selectsSelf         bool
	maxSkew, minDomains int
	weight              int
}

type role uint8

const (
	demands role = iota
	prefers
	watched // another task's Affinity or Spread, which matters while that task is reserved
)

func (c *check) isPositional() bool { return c.role == demands && c.counter.kind.isPositional() }

// Checks returns a member's checks. They hold until [Table.Add] names the member as newly selected.
func (m *Member) Checks() Checks {
	var others Checks
	for _, g := range m.groups {
		for _, c := range g.counters {
			if c.kind == Repelled {
				others = append(others, check{counter: c})
			} else if c.kind.isPositional() && c.demanding > 0 {
				others = append(others, check{counter: c, role: watched})
			}
		}
	}
	slices.SortFunc(others, func(a, b check) int { return cmp.Compare(a.counter.id, b.counter.id) })
	return slices.Concat(m.own, others)
}

// Refuse returns the kind and the topology key of the first rule that a start on the node would break, or kind 0.
func (cs Checks) Refuse(slot int, when When) (Kind, string) {
	for i := range cs {
		if c := &cs[i]; c.role == demands && !cs.allows(c, slot, when) {
			return c.counter.kind, c.counter.layout.id.key
		}
	}
	return 0, ""
}

func (cs Checks) allows(c *check, slot int, when When) bool {
	domain, _ := c.counter.layout.domainOf(slot)
	count := c.counter.tallies[when].counts[domain]
	switch c.counter.kind {
	case Affinity:
		return domain != noDomain && (count > 0 || c.selectsSelf && cs.noAffinityPartners(when))
	case Spread:
		if c.selectsSelf {
			count++
		}
		if c.counter.layout.inScope >= c.minDomains {
			count -= c.counter.emptiest(when)
		}
		return domain != noDomain && count <= c.maxSkew
	default:
		return count == 0
	}
}

func (cs Checks) noAffinityPartners(when When) bool {
	return !slices.ContainsFunc(cs, func(c check) bool {
		return c.role == demands && c.counter.kind == Affinity && c.counter.tallies[when].total > 0
	})
}

// outOfScope is the crowd in which a node counts as being if it has no domain to spread over.
const outOfScope = 1 << 24

// Score returns how well a node suits the rules that demand nothing. Higher is better in both.
func (cs Checks) Score(slot int) (attraction, emptiness int) {
	for i := range cs {
		c := &cs[i]
		if c.role != prefers {
			continue
		}
		switch domain, inScope := c.counter.layout.domainOf(slot); {
		case c.counter.kind == Attraction:
			attraction += c.weight * c.counter.tallies[Current].counts[domain]
		case inScope:
			emptiness -= c.counter.tallies[Current].counts[domain]
		default:
			emptiness -= outOfScope
		}
	}
	return attraction, emptiness
}

// IdealScore returns a score that no node can beat.
func (cs Checks) IdealScore() (attraction, emptiness int) {
	for i := range cs {
		if c := &cs[i]; c.counter.kind == Attraction {
			attraction += max(c.weight, 0) * c.counter.tallies[Current].total
		} else if c.role == prefers {
			emptiness -= c.counter.emptiest(Current)
		}
	}
	return attraction, emptiness
}

// Counters yields the counters on which refusals depend.
func (cs Checks) Counters() iter.Seq[*Counter] {
	return func(yield func(*Counter) bool) {
		for _, c := range cs {
			if c.role != prefers && !yield(c.counter) {
				return
			}
		}
	}
}

// AppendKey appends bytes that are the same exactly for equal checks, and are no prefix of other checks'.
func (cs Checks) AppendKey(key []byte) []byte {
	key = binary.AppendUvarint(key, uint64(len(cs)))
	for _, c := range cs {
		self := byte(0)
		if c.selectsSelf {
			self = 1
		}
		key = binary.AppendUvarint(append(key, self, byte(c.role)), c.counter.id)
		key = binary.AppendVarint(key, int64(c.maxSkew))
		key = binary.AppendVarint(key, int64(c.minDomains))
		key = binary.AppendVarint(key, int64(c.weight))
	}
	return key
}
