package gang

import (
	"slices"
	"time"
)

// tendStarted serves a gang that has a member on a node. Once its minimum is bound, the other members go singly.
func (m *Manager) tendStarted(g *Gang, r roster, now time.Time) Phase {
	g.notePeak(r.placed)
	phase := m.finishBinding(g, r, now)
	if phase != Running {
		return phase
	}
	var lacking *shortfall
	// A gang may have lost all but its members above the minimum.
	runsAsGang := g.strength.wasWhole || slices.ContainsFunc(r.placed, (*Member).isEssential)
	if g.declaration != nil && runsAsGang {
		lacking = m.shortfallOf(g, r)
		for _, member := range slices.Concat(r.placed, r.unplaced) {
			if member.isEssential() && (member.state != Waiting || !member.isMinMember) {
				lacking.fill(member.Role)
			}
		}
	}
	if lacking == nil {
		unmarkReplacements(r.unplaced)
	} else {
		areEnough := m.markReplacements(g, r, now)
		m.discountPause(g, r, now)
		isReleased := areEnough && m.releaseIfOverdue(g, r, now)
		if isReleased {
			return BackingOff
		}
	}
	m.tendPlaceholders(g, r, lacking, now)
	if !m.regather(g, r) {
		m.submitSingly(g, r.unplaced, lacking)
	}
	for _, placeholder := range g.placeholders {
		if placeholder.state == HeldBack {
			m.submitReplacement(placeholder, placeholder.node)
		}
	}
	if len(g.placeholders) > 0 {
		m.TendAt(g, g.placeholdersExpire)
	}
	return Running
}

// isPlaced reports whether the member is on a node, or is being bound to a node.
func (m *Member) isPlaced() bool { return m.state == Binding || m.state == Bound }

// isEssential reports whether the member's job cannot run without it.
func (m *Member) isEssential() bool { return m.next != "" }

// regather serves a gang whose minimum counts at every start, or that comes in stages, and reports whether it is below
// that minimum. The members that bring it up start together, and before any others.
func (m *Manager) regather(g *Gang, r roster) (isShort bool) {
	if g.declaration == nil || g.goesSingly || !g.declaration.AtEveryStart && !g.gathersStage(r) {
		return false
	}
	lacking := m.shortfallOf(g, r)
	for _, member := range r.placed {
		lacking.fill(member.Role)
	}
	if lacking.isFilled() {
		return false
	}
	g.unit = nil
	var needed batch
	for _, isOnItsWay := range []bool{true, false} {
		for _, member := range r.unplaced {
			if isOnItsWay == (member.isReplacement() || member.hasPlan) && lacking.fill(member.Role) {
				needed = append(needed, member)
			}
		}
	}
	if awaited := lacking.awaited(); awaited != "" && !m.isStageComplete(g, r) {
		m.hold(r.unplaced, Reason{Kind: Incomplete, Detail: awaited, Unknown: g.firstUnknown()})
		return true
	}
	for _, member := range needed {
		member.outdated = member.outdated || !member.isEssential()
		member.isMinMember = false
		member.next = member.UID
	}
	m.hold(without(r.unplaced, needed), Reason{Kind: BeyondMinimum})
	m.submitBatch(needed)
	return true
}

// submitSingly submits members that need not start together, unless the engine has them as they are. A member that
// fills the shortfall, which may be nil, replaces a lost member or a placeholder, and is as essential as the minimum.
// The members that are in groups go in batches.
func (m *Manager) submitSingly(g *Gang, unplaced []*Member, lacking *shortfall) {
	g.unit = nil
	mayBatch := g.declaration != nil && !g.goesSingly && !g.holdsPieces()
	var grouped []*Member
	for i, member := range unplaced {
		werePlaced, node := false, ""
		if member.state != Waiting || member.isMinMember {
			member.isMinMember = false
			member.outdated = true
			member.next = ""
			if lacking != nil && lacking.fill(member.Role) {
				member.next = member.UID
			}
			werePlaced, node = m.replacePlaceholders(g, member)
		} else if member.isReplacement() && !member.isEssential() {
			// A member that was above the minimum has taken a lost member's place.
			lacking.fill(member.Role)
			member.next = member.UID
		}
		switch {
		case werePlaced:
			m.submitReplacement(member, node)
		case mayBatch && len(member.position.groups) > 0:
			grouped = append(grouped, member)
		default:
			m.submitBatch(unplaced[i : i+1])
		}
	}
	m.submitInBatches(g, grouped)
}

// submitReplacement is for what takes the place of a placeholder, which was on a node unless that is empty.
func (m *Manager) submitReplacement(member *Member, node string) {
	task := m.taskOf(member, []*Member{member})
	task.Replacement, task.ReplacementNode = true, node
	task.IsGrowth = !member.IsPlaceholder() && member.gang.isOutgrownBy(member)
	_ = m.loop.Submit(task) // the engine refuses only a unit whose members disagree
}
