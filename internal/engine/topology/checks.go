package topology

import (
	"cmp"
	"encoding/binary"
	"iter"
	"slices"
)

// Checks is everything that other tasks can do to stop one task: its own rules, and the anti-affinity that selects it.
// Tasks with equal checks get equal answers, however their labels differ.
type Checks []check

type check struct {
	counter             *Counter
	selectsSelf         bool
	maxSkew, minDomains int
	weight              int
	soft                bool
}

// Checks returns a member's checks. They hold until [Table.Add] names the member as newly repelled.
func (m *Member) Checks() Checks {
	var repelled Checks
	for _, g := range m.groups {
		for _, c := range g.counters {
			if c.kind == Repelled {
				repelled = append(repelled, check{counter: c})
			}
		}
	}
	slices.SortFunc(repelled, func(a, b check) int { return cmp.Compare(a.counter.id, b.counter.id) })
	return slices.Concat(m.own, repelled)
}

// Refuse returns the kind and the topology key of the first rule that a start on the node would break, or kind 0.
func (cs Checks) Refuse(slot int) (Kind, string) {
	for i := range cs {
		if c := &cs[i]; !c.soft && !cs.allows(c, slot) {
			return c.counter.kind, c.counter.layout.id.key
		}
	}
	return 0, ""
}

func (cs Checks) allows(c *check, slot int) bool {
	domain, _ := c.counter.layout.domainOf(slot)
	count := c.counter.counts[domain]
	switch c.counter.kind {
	case Affinity:
		return domain != noDomain && (count > 0 || c.selectsSelf && cs.noAffinityPartners())
	case Spread:
		if c.selectsSelf {
			count++
		}
		if c.counter.layout.inScope >= c.minDomains {
			count -= c.counter.emptiest()
		}
		return domain != noDomain && count <= c.maxSkew
	default:
		return count == 0
	}
}

func (cs Checks) noAffinityPartners() bool {
	return !slices.ContainsFunc(cs, func(c check) bool { return c.counter.kind == Affinity && len(c.counter.counts) > 0 })
}

// outOfScope is the crowd in which a node counts as being if it has no domain to spread over.
const outOfScope = 1 << 24

// Liking returns how well a node suits the rules that demand nothing. Higher is better in both.
func (cs Checks) Liking(slot int) (attraction, emptiness int) {
	for i := range cs {
		c := &cs[i]
		if !c.soft {
			continue
		}
		switch domain, inScope := c.counter.layout.domainOf(slot); {
		case c.counter.kind == Attraction:
			attraction += c.weight * c.counter.counts[domain]
		case inScope:
			emptiness -= c.counter.counts[domain]
		default:
			emptiness -= outOfScope
		}
	}
	return attraction, emptiness
}

// IdealLiking returns a liking that no node can beat.
func (cs Checks) IdealLiking() (attraction, emptiness int) {
	for i := range cs {
		if c := &cs[i]; c.counter.kind == Attraction {
			attraction += max(c.weight, 0) * c.counter.total
		} else if c.soft {
			emptiness -= c.counter.emptiest()
		}
	}
	return attraction, emptiness
}

// Counters yields the counters on which refusals depend.
func (cs Checks) Counters() iter.Seq[*Counter] {
	return func(yield func(*Counter) bool) {
		for _, c := range cs {
			if !c.soft && !yield(c.counter) {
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
		key = binary.AppendUvarint(append(key, self), c.counter.id)
		key = binary.AppendVarint(key, int64(c.maxSkew))
		key = binary.AppendVarint(key, int64(c.minDomains))
		key = binary.AppendVarint(key, int64(c.weight))
	}
	return key
}
