package fit

import (
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/state"
	"github.com/allot-scheduler/allot/internal/resource"
)

// Matching members to nodes is bin packing, so it has three searches. In the first, a member without a node moves
// others on. That is exact at any size where a node takes one member, or where the members differ only in their nodes.
// The second is exact for two roles: see pair.go. The third tries every way, and is exact for any small gang.

// These bound how often each search looks at a node.
const (
	maxMoves = 2_000_000
	maxTries = 100_000
)

// match returns a node for each member, or nil.
func (a *Arranger) match() []*state.Node {
	for _, r := range a.roles {
		a.keepBestBins(r)
	}
	m := matching{looks: maxMoves}
	if !m.moveAllIn(a.roles) && !a.packPair(&m) {
		if a.IsImpossible {
			return nil
		}
		m.undoTo(0)
		m.looks = maxTries
		if !m.tryAll(a.roles, 0, 0) {
			a.IsImpossible = m.looks > 0
			return nil
		}
	}
	nodes, given := make([]*state.Node, a.members), map[*role]int{}
	for _, b := range a.bins {
		for _, r := range b.taken {
			nodes[r.members[given[r]]] = b.node
			given[r]++
		}
	}
	return nodes
}

// keepBestBins loses no matching: of as many bins as the gang has members, the other members always leave one empty.
func (a *Arranger) keepBestBins(r *role) {
	scores := make(map[*bin]Score, len(r.bins))
	for _, b := range r.bins {
		scores[b] = r.shape.Score(b.node)
	}
	slices.SortStableFunc(r.bins, func(x, y *bin) int { return new(scores[y]).compare(new(scores[x])) })
	r.bins = r.bins[:min(len(r.bins), a.members)]
}

// matching gives members to bins, and can take that back.
type matching struct {
	log   []move
	looks int // that are left
	// These are for one member's search. It disturbs each bin once, and looks for free bins once for each role.
	isDisturbed map[*bin]bool
	cursors     map[*role]*cursor
}

type move struct {
	role  *role
	bin   *bin
	delta int
}

// cursor is how many of a role's bins have been found full, and how many have been considered for a move.
type cursor struct{ full, considered int }

func (m *matching) takes(b *bin, r *role) bool {
	m.looks--
	conflicts := func(other *role) bool { return r.repels(other) || other.repels(r) }
	return resource.Fits(&r.shape.Request, &b.free) && !slices.ContainsFunc(b.taken, conflicts)
}

func (mv move) apply() {
	resource.Shift(&mv.bin.free, &mv.role.shape.Request, -mv.delta)
	if mv.delta > 0 {
		mv.bin.taken = append(mv.bin.taken, mv.role)
		return
	}
	i := slices.Index(mv.bin.taken, mv.role)
	mv.bin.taken = slices.Delete(mv.bin.taken, i, i+1)
}

func (m *matching) do(mv move) {
	mv.apply()
	m.log = append(m.log, mv)
}

func (m *matching) undoTo(length int) {
	for _, mv := range slices.Backward(m.log[length:]) {
		move{mv.role, mv.bin, -mv.delta}.apply()
	}
	m.log = m.log[:length]
}

func (m *matching) moveAllIn(roles []*role) bool {
	for _, r := range roles {
		full := 0
		for range r.members {
			own := &cursor{full: full}
			m.isDisturbed, m.cursors = map[*bin]bool{}, map[*role]*cursor{r: own}
			if !m.moveIn(r) {
				return false
			}
			// A move may have freed resources in any bin.
			full = own.full % len(r.bins)
		}
	}
	return true
}

// moveIn gives one member of a role to a bin, from which it may move other members on. Otherwise it changes nothing.
func (m *matching) moveIn(r *role) bool {
	if m.cursors[r] == nil {
		m.cursors[r] = &cursor{}
	}
	c := m.cursors[r]
	for ; c.full < len(r.bins); c.full++ {
		if b := r.bins[c.full]; m.takes(b, r) {
			m.do(move{r, b, 1})
			return true
		}
	}
	for c.considered < len(r.bins) && m.looks > 0 {
		b := r.bins[c.considered]
		c.considered++
		if m.isDisturbed[b] {
			continue
		}
		others := state.Without(slices.Clone(b.taken), r)
		m.isDisturbed[b] = len(others) > 0
		for first := range others {
			isNew := !slices.Contains(others[:first], others[first])
			if isNew && m.displace(r, b, slices.Concat(others[first:], others[:first])) {
				return true
			}
		}
	}
	return false
}

// displace takes members out of a bin, in a given order, until it takes a member of a role. It then finds them other
// bins, or else changes nothing.
func (m *matching) displace(r *role, b *bin, others []*role) bool {
	start := len(m.log)
	for i, other := range others {
		m.do(move{other, b, -1})
		if !m.takes(b, r) {
			continue
		}
		m.do(move{r, b, 1})
		if !slices.ContainsFunc(others[:i+1], func(moved *role) bool { return !m.moveIn(moved) }) {
			return true
		}
		break
	}
	m.undoTo(start)
	return false
}

// tryAll places the members of some roles, of which the first has some placed already. Alike members take bins in
// order.
func (m *matching) tryAll(roles []*role, placed, firstBin int) bool {
	if len(roles) == 0 {
		return true
	}
	r, start := roles[0], len(m.log)
	if placed == len(r.members) {
		return m.tryAll(roles[1:], 0, 0)
	}
	for i := firstBin; i < len(r.bins) && m.looks > 0; i++ {
		if !m.takes(r.bins[i], r) {
			continue
		}
		m.do(move{r, r.bins[i], 1})
		if m.tryAll(roles, placed+1, i) {
			return true
		}
		m.undoTo(start)
	}
	return false
}
