package gang

import (
	"slices"
	"time"
)

// StageDelay is how long after its latest member has come a gang is asked whether the rest wait for it to start.
const StageDelay = 3 * time.Second

// startsInStages reports whether a gang that lacks members is to start without them, since they would never come
// otherwise.
func (m *Manager) startsInStages(g *Gang, unplaced []*Member) bool {
	if due := latestJoining(unplaced).Add(StageDelay); m.now.Before(due) {
		m.TendAt(g, due)
		return false
	}
	if g.firstUnknown() != nil {
		return false
	}
	rest, isStage := m.host.Stage(unplaced)
	if isStage {
		g.laterStages = rest
	}
	return isStage
}

// total returns what the gang takes in the end, or nil.
func (g *Gang) total() Total {
	if g.declaration.Total != nil {
		return g.declaration.Total
	}
	return g.laterStages
}

// hasWaitedTooLong reports whether a gang has lacked members, and gained none, for all of its timeout.
func (m *Manager) hasWaitedTooLong(g *Gang, unplaced []*Member) bool {
	if g.phase != WaitingForMembers {
		g.incompleteSince = m.now
	}
	if g.declaration.Timeout == 0 {
		return false
	}
	since := slices.MaxFunc([]time.Time{g.incompleteSince, latestJoining(unplaced)}, time.Time.Compare)
	deadline := since.Add(g.declaration.Timeout)
	if m.now.Before(deadline) {
		m.TendAt(g, deadline)
		return false
	}
	return true
}

func latestJoining(members []*Member) time.Time { return slices.MaxFunc(members, byJoining).joined }
