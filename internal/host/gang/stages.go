package gang

import (
	"slices"
	"time"
)

// StageDelay is how long after its latest member has come a gang is asked whether the rest wait for it to start.
const StageDelay = 3 * time.Second

// startsInStages reports whether a gang that lacks members is to start without them, since they would never come
// otherwise.
func (m *Manager) startsInStages(g *Gang, r roster) bool {
	rest, isStage := m.stageOf(g, r)
	g.laterStages, g.hasStages = rest, isStage
	return isStage
}

// stageOf is [Host.Stage], once no member has come for a while. Some member must be unplaced.
func (m *Manager) stageOf(g *Gang, r roster) (rest Total, isStage bool) {
	if due := latestJoining(r.unplaced).Add(StageDelay); m.now.Before(due) {
		m.TendAt(g, due)
		return nil, false
	}
	if g.firstUnknown() != nil {
		return nil, false
	}
	return m.host.Stage(slices.Concat(r.placed, r.unplaced))
}

// gathersStage reports whether a started gang's new members are a later stage, for which nothing is reserved.
func (g *Gang) gathersStage(r roster) bool {
	return g.hasStages && !g.strength.wasWhole && len(g.placeholders) == 0 && len(r.unplaced) > 0
}

func (m *Manager) isStageComplete(g *Gang, r roster) bool {
	if !g.gathersStage(r) {
		return false
	}
	_, isStage := m.stageOf(g, r)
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
