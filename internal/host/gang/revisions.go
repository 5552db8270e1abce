package gang

import (
	"maps"
	"slices"
)

func (m *Manager) countRevision(member *Member, delta int) {
	if member.Workload == "" {
		return
	}
	counts := m.revisions[member.Workload]
	if counts == nil {
		counts = map[string]int{}
		m.revisions[member.Workload] = counts
	}
	counts[member.Job] += delta
	if counts[member.Job] == 0 {
		delete(counts, member.Job)
	}
	if len(counts) == 0 {
		delete(m.revisions, member.Workload)
	}
}

// otherRevisions returns the other gangs of a member's workload.
func (m *Manager) otherRevisions(member *Member) (gangs []*Gang) {
	for _, job := range slices.Sorted(maps.Keys(m.revisions[member.Workload])) {
		if job != member.Job {
			gangs = append(gangs, m.gangs[job])
		}
	}
	return gangs
}

func (m *Manager) hasOtherRevision(member *Member) bool { return len(m.revisions[member.Workload]) > 1 }

func (m *Manager) hasStartedRevision(member *Member) bool {
	return slices.ContainsFunc(m.otherRevisions(member), (*Gang).HasStarted)
}

// touchRevisions takes a member that has been placed, and has the gangs tended that need no longer form.
func (m *Manager) touchRevisions(placed *Member) {
	for _, g := range m.otherRevisions(placed) {
		if !g.HasStarted() {
			m.Touch(g)
		}
	}
}

// HasStarted reports whether some member is on a node, and is not terminating.
func (g *Gang) HasStarted() bool {
	for _, member := range g.members {
		if !member.terminating && member.isPlaced() {
			return true
		}
	}
	return false
}
