package gang

import (
	"slices"
	"time"
)

// tendStarted serves a gang that has a member on a node. Once its minimum is bound, the other members go singly.
func (m *Manager) tendStarted(g *Gang, r roster, now time.Time) Phase {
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
		isReleased := areEnough && m.releaseIfOverdue(g, r, now)
		if isReleased {
			return BackingOff
		}
	}
	m.tendPlaceholders(g, r, lacking, now)
	m.submitSingly(g, r.unplaced, lacking)
	for _, placeholder := range g.placeholders {
		if placeholder.state == HeldBack {
			m.submitAlone(placeholder, true, placeholder.node)
		}
	}
	if len(g.placeholders) > 0 {
		m.TendAt(g, g.placeholdersExpire)
	}
	return Running
}

// isEssential reports whether the member's job cannot run without it.
func (m *Member) isEssential() bool { return m.next != "" }

// submitSingly submits the members that the engine does not have by themselves, as they are. A member that fills the
// shortfall, which may be nil, replaces a lost member or a placeholder, and is as essential as the minimum.
func (m *Manager) submitSingly(g *Gang, unplaced []*Member, lacking *shortfall) {
	g.unit = nil
	for _, member := range unplaced {
		if member.state == Waiting && !member.isMinMember {
			// A member that was above the minimum may have taken a lost member's place.
			if member.isReplacement() && !member.isEssential() {
				lacking.fill(member.Role)
				member.next = member.UID
			}
			if member.outdated {
				m.submitAlone(member, member.isReplacement(), "")
			}
			continue
		}
		member.isMinMember = false
		member.next = ""
		if lacking != nil && lacking.fill(member.Role) {
			member.next = member.UID
		}
		werePlaced, node := m.replacePlaceholders(g, member)
		m.submitAlone(member, werePlaced || member.isReplacement(), node)
	}
}

func (m *Manager) submitAlone(member *Member, isReplacement bool, node string) {
	task := m.taskOf(member)
	task.Replacement, task.ReplacementNode = isReplacement, node
	_ = m.loop.Submit(task) // the engine refuses only a unit whose members disagree
}
