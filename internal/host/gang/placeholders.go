package gang

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// setPlaceholders gives a gang the placeholders for what some members leave lacking. It returns the former
// placeholders that are not among them, for the caller to drop.
func (m *Manager) setPlaceholders(g *Gang, members []*Member, lacking *shortfall) (surplus []*Member, err error) {
	roles := lacking.described()
	if total := g.total(); total != nil {
		roles = append(roles, total.Remainder(members))
	}
	former := g.placeholders
	g.placeholders = nil
	isWanted := map[*Member]bool{}
	for _, role := range roles {
		if role.Minimum == 0 || err != nil {
			continue
		}
		var named []Placeholder
		named, err = m.host.Placeholders(g.first, role)
		for _, p := range named {
			placeholder := m.members[p.ID]
			if placeholder == nil {
				d := Description{ID: p.ID, Job: g.job, Role: role.Name}
				placeholder = &Member{Description: d, gang: g, state: HeldBack, node: p.Node}
				m.members[p.ID] = placeholder
			}
			placeholder.shape = role.Shape
			isWanted[placeholder] = true
			g.placeholders = append(g.placeholders, placeholder)
		}
	}
	// The last placeholder is replaced first, by the member with the lowest rank.
	lastFirst := slices.Clone(g.placeholders)
	slices.Reverse(lastFirst)
	m.number(g, lastFirst, members)
	return slices.DeleteFunc(former, func(placeholder *Member) bool { return isWanted[placeholder] }), err
}

// Queue returns the queue that the gang's minimum has named, if any.
func (g *Gang) Queue() string { return g.queue }

// tendPlaceholders drops the placeholders of a started gang when their time is up. After a restart it first works out
// which there were from the shortfall, which is nil if the job runs as no gang.
func (m *Manager) tendPlaceholders(g *Gang, r roster, lacking *shortfall, now time.Time) {
	mustRebuild := g.placeholdersExpire.IsZero() && !g.followed
	g.followed = true
	if lacking == nil {
		m.keepPlaceholders(g, 0)
		return
	}
	var essential []*Member
	if g.placeholdersExpire.IsZero() {
		essential = slices.DeleteFunc(slices.Clone(r.placed), func(p *Member) bool { return !p.isEssential() })
		slices.SortFunc(essential, ByPrecedence)
		started := now
		if mustRebuild && !essential[0].Started.IsZero() {
			started = essential[0].Started
		}
		g.placeholdersExpire = started.Add(g.declaration.MemberTimeout())
	}
	if !now.Before(g.placeholdersExpire) {
		m.notify(Expired, g.placeholders, Reason{})
		m.keepPlaceholders(g, 0)
		return
	}
	if mustRebuild {
		_, _ = m.setPlaceholders(g, essential, lacking) // the gang had none, and has been accepted before
		if g.holdsPieces() {
			m.keepPlaceholders(g, g.piecesBeside(r.placed))
		}
	}
}

// notePlaceholders follows a tending, which is the only time at which a gang gains placeholders.
func (m *Manager) notePlaceholders(g *Gang) {
	if len(g.placeholders) > 0 {
		m.withPlaceholders[g] = true
	} else {
		delete(m.withPlaceholders, g)
	}
}

// RemoveNode has the placeholders on a node that has gone submitted again.
func (m *Manager) RemoveNode(name string) {
	var lost []*Member
	for g := range m.withPlaceholders {
		for _, placeholder := range g.placeholders {
			if placeholder.state == Bound && placeholder.node == name {
				lost = append(lost, placeholder)
			}
		}
	}
	slices.SortFunc(lost, ByPrecedence)
	for _, placeholder := range lost {
		placeholder.state = HeldBack
		m.Touch(placeholder.gang)
	}
}

// replacePlaceholders drops the placeholders that a new member comes in place of. It returns whether they had been
// placed, and where.
func (m *Manager) replacePlaceholders(g *Gang, member *Member) (werePlaced bool, node string) {
	if g.holdsPieces() {
		return m.replacePieces(g, member)
	}
	// The last goes first, so that the placeholders that are left have the IDs that a restart would give them.
	for _, mustShareParts := range []bool{true, false} {
		for i, placeholder := range slices.Backward(g.placeholders) {
			sharesParts := slices.Equal(placeholder.position.groups, member.position.groups)
			if placeholder.Role == member.Role && (sharesParts || !mustShareParts) {
				g.placeholders = slices.Delete(g.placeholders, i, i+1)
				m.drop([]*Member{placeholder})
				return placeholder.state != Waiting, placeholder.node
			}
		}
	}
	return false, ""
}

// holdsPieces reports whether the gang's placeholders are the pieces of a total.
func (g *Gang) holdsPieces() bool { return len(g.placeholders) > 0 && g.placeholders[0].Role == "" }

func (g *Gang) piecesBeside(members []*Member) int {
	if g.total() == nil { // it has been declared anew
		return 0
	}
	return g.total().PiecesBeside(members, g.placeholders[0].shape)
}

func (m *Manager) replacePieces(g *Gang, member *Member) (werePlaced bool, node string) {
	counted := []*Member{member}
	for _, other := range g.members {
		if other != member && other.state != HeldBack && other.state != Unknown && !other.terminating {
			counted = append(counted, other)
		}
	}
	pieces := g.placeholders
	kept := g.piecesBeside(counted)
	gatherPieces(pieces, len(pieces)-kept)
	last := pieces[len(pieces)-1]
	m.keepPlaceholders(g, kept)
	return kept < len(pieces) && last.state != Waiting, last.node
}

// gatherPieces prepares for a member that takes the place of the last so many pieces. It needs their resources on one
// node, so pieces swap nodes until the last pieces are together. The others are started again on their new nodes.
func gatherPieces(pieces []*Member, taken int) {
	if taken < 2 || slices.ContainsFunc(pieces, func(piece *Member) bool { return piece.state == Waiting }) {
		return
	}
	node := nodeToTakeFrom(pieces, taken)
	kept, last := pieces[:len(pieces)-taken], pieces[len(pieces)-taken:]
	for _, piece := range slices.Backward(last) {
		i := slices.IndexFunc(kept, func(other *Member) bool { return other.node == node })
		if piece.node != node && i >= 0 {
			kept[i].node, piece.node = piece.node, node
			kept[i].state = HeldBack
		}
	}
}

// nodeToTakeFrom returns the node with the fewest pieces that are enough, which keeps larger runs whole. If no node has
// enough, it returns the node with the most.
func nodeToTakeFrom(pieces []*Member, taken int) string {
	counts := map[string]int{}
	for _, piece := range pieces {
		counts[piece.node]++
	}
	return slices.MinFunc(slices.Collect(maps.Keys(counts)), func(a, b string) int {
		return cmp.Or(
			cmp.Compare(max(taken-counts[a], 0), max(taken-counts[b], 0)),
			cmp.Compare(counts[a], counts[b]),
			cmp.Compare(a, b),
		)
	})
}

// keepPlaceholders drops all but the first so many placeholders of a gang.
func (m *Manager) keepPlaceholders(g *Gang, count int) {
	if count < len(g.placeholders) {
		m.drop(g.placeholders[count:])
		g.placeholders = g.placeholders[:count]
	}
}

func (m *Manager) dropPlaceholder(placeholder *Member) {
	g := placeholder.gang
	g.placeholders = slices.DeleteFunc(g.placeholders, func(other *Member) bool { return other == placeholder })
	m.drop([]*Member{placeholder})
}

// drop leaves it to the caller to take the placeholders out of their gang's list.
func (m *Manager) drop(placeholders []*Member) {
	for _, placeholder := range placeholders {
		m.loop.Remove(placeholder.ID)
		delete(m.members, placeholder.ID)
	}
	m.notify(Dropped, placeholders, Reason{})
}
