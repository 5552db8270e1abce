package gang

import (
	"slices"
	"time"

	"github.com/allot-scheduler/allot/internal/resource"
)

// restartDelay is the least that a new manager lets an inherited replacement wait, unless the gang's timeout is
// shorter. The new engine needs that time to preempt for it.
const restartDelay = time.Minute

// strength is what a manager has seen of the size of a running gang. It tells a gang that has lost a member from a job
// that has chosen to run below its minimum.
type strength struct {
	// isKnown is not set for a gang that was started by an earlier manager, until it is first tended.
	isKnown bool
	// minimum is what the gang declared when it started, or when it was last whole.
	minimum int
	// wasWhole is set once the gang has had its minimum bound, until it turns out to have scaled down.
	wasWhole bool
	// wasPreempted is set from when a member is preempted without the rest until the gang is whole again. Its
	// replacement then waits as any task does, or it would take back what the preemption has freed.
	wasPreempted bool
	// wasPaused is set if the job was paused when the gang was last tended.
	wasPaused bool
	// shrunkSince is set while too few tasks exist for the minimum, in any state.
	shrunkSince time.Time
}

// isReplacement reports whether the member fills the shortfall of a running gang, and is not bound yet.
func (m *Member) isReplacement() bool { return !m.replacesSince.IsZero() }

// setReplacement takes zero for a member that is no replacement. The engine hears of it at the next submission.
func (m *Member) setReplacement(since time.Time) {
	if m.isReplacement() == since.IsZero() {
		m.replacesSince = since
		m.outdated = true
	}
}

// markReplacements chooses the waiting members that make a declared gang whole. It reports whether they are enough.
func (m *Manager) markReplacements(g *Gang, r roster, now time.Time) (areEnough bool) {
	since := now
	if !g.strength.isKnown {
		g.strength = strength{isKnown: true, minimum: g.declaration.Minimum, wasWhole: hasLostMember(r.placed)}
		g.strength.wasPreempted = g.declaration.Disruption == Singly // nothing says how it has lost a member
		since = inheritedWait(g.declaration, r.unplaced, now)
	}
	lacking := m.shortfallOf(g, r)
	g.noteShrinking(lacking.clone(), now)
	for _, member := range r.placed {
		lacking.fill(member.Role)
	}
	if lacking.isFilled() {
		g.strength.minimum = g.declaration.Minimum
		g.strength.wasWhole = true
		g.strength.wasPreempted = false
	}
	// A job that raises its minimum has lost nothing, and must not get ahead of all other work by that.
	if g.declaration.Minimum > g.strength.minimum {
		unmarkReplacements(r.unplaced)
		return false
	}
	// The members that are on their way already keep their places.
	var others []*Member
	for _, member := range r.unplaced {
		isOnItsWay := member.isReplacement() || member.hasPlan
		if !isOnItsWay || !lacking.fill(member.Role) {
			others = append(others, member)
		}
	}
	for _, member := range others {
		switch {
		case member.hasPlan: // to submit it anew would cancel its plan
		case lacking.fill(member.Role):
			member.setReplacement(since)
		default:
			member.setReplacement(time.Time{})
		}
	}
	return lacking.isFilled()
}

func unmarkReplacements(members []*Member) {
	for _, member := range members {
		member.setReplacement(time.Time{})
	}
}

// hasLostMember reports whether the ring of the members that started together is broken.
func hasLostMember(placed []*Member) bool {
	isPlaced := map[string]bool{}
	for _, member := range placed {
		isPlaced[member.UID] = true
	}
	return slices.ContainsFunc(placed, func(member *Member) bool {
		return member.isEssential() && !isPlaced[member.next]
	})
}

// inheritedWait returns since when the replacements that a new manager finds have waited. A member above the minimum
// may be much older than the loss, so the youngest member has the say.
func inheritedWait(d *Declaration, unplaced []*Member, now time.Time) time.Time {
	since := now.Add(-max(d.MemberTimeout()-restartDelay, 0))
	for _, member := range unplaced {
		if member.Created.After(since) {
			since = member.Created
		}
	}
	return since
}

// noteShrinking notes since when a gang has had too few tasks, and changes the shortfall that it is given. A controller
// that has made no task for a lost member within [DefaultTimeout] has scaled its job down, and the tasks that it makes
// later are growth.
func (g *Gang) noteShrinking(lacking *shortfall, now time.Time) {
	s := &g.strength
	if !s.shrunkSince.IsZero() && now.Sub(s.shrunkSince) >= DefaultTimeout {
		s.wasWhole = false
	}
	for _, member := range g.ordered {
		lacking.fill(member.Role)
	}
	if lacking.isFilled() {
		s.shrunkSince = time.Time{}
	} else if s.shrunkSince.IsZero() {
		s.shrunkSince = now
	}
}

// hasReplacement reports whether some member of a gang that has just been tended is a replacement.
func (g *Gang) hasReplacement() bool { return slices.ContainsFunc(g.ordered, (*Member).isReplacement) }

// releaseDeadline returns when a gang whose replacements are enough is to be released. It returns zero if the job may
// be working without them, or if they are about to start. Whatever ends such a start has the gang tended again.
func (m *Manager) releaseDeadline(g *Gang, r roster) (deadline time.Time) {
	for _, member := range r.unplaced {
		if member.hasPlan {
			return time.Time{}
		}
		at := member.replacesSince.Add(g.declaration.MemberTimeout())
		if member.isReplacement() && (deadline.IsZero() || at.Before(deadline)) {
			deadline = at
		}
	}
	isBinding := slices.ContainsFunc(r.placed, func(member *Member) bool { return member.state == Binding })
	if deadline.IsZero() || isBinding || m.mayBeWorking(g, r) {
		return time.Time{}
	}
	return deadline
}

// mayBeWorking reports whether a gang shows any sign that its job goes on below its minimum.
func (m *Manager) mayBeWorking(g *Gang, r roster) bool {
	live := slices.Concat(r.placed, r.unplaced)
	hasSoftTimeout := g.declaration.Timeout > 0 && !g.declaration.Hard
	hasDriver := slices.ContainsFunc(r.placed, func(member *Member) bool { return member.Driver })
	isUpdating := slices.ContainsFunc(r.placed, m.hasOtherRevision)
	return !g.strength.wasWhole || hasSoftTimeout || hasDriver || isUpdating ||
		g.declaration.Disruption == Singly || len(m.host.Succeeded(live)) > 0
}

// discountPause has the wait of a gang's replacements begin anew, until a pause of their job has ended.
func (m *Manager) discountPause(g *Gang, r roster, now time.Time) {
	isPaused := m.IsPaused != nil && m.IsPaused(r.placed[0].ID)
	for _, member := range r.unplaced {
		if member.isReplacement() && (isPaused || g.strength.wasPaused) {
			member.replacesSince = now
		}
	}
	g.strength.wasPaused = isPaused
}

// notePeak follows what a gang holds, so that [Gang.isOutgrownBy] can tell a replacement from growth.
func (g *Gang) notePeak(placed []*Member) {
	var holds resource.Vector
	for _, member := range slices.Concat(placed, g.placeholders) {
		if member.isPlaced() {
			holds = holds.Add(member.request)
		}
	}
	g.peak = g.peak.Max(holds)
}

// isOutgrownBy reports whether a gang would have more than ever before, with a replacement and its other replacements.
func (g *Gang) isOutgrownBy(replacement *Member) bool {
	if g.committed == nil {
		g.committed = &resource.Vector{}
		for _, member := range g.members {
			g.countCommitted(member, 1)
		}
	}
	if replacement.isCommitted() {
		return !g.peak.Covers(*g.committed)
	}
	return !g.peak.Covers(g.committed.Add(replacement.request))
}

// isCommitted reports whether the member is on a node to stay, or waits as a replacement.
func (m *Member) isCommitted() bool {
	counts := m.isPlaced() || m.state == Waiting && m.isReplacement()
	return counts && !m.terminating && !m.IsPlaceholder()
}

// countCommitted takes a member out of its gang's sum before a change, or puts it back in afterwards.
func (g *Gang) countCommitted(member *Member, delta int) {
	if g.committed != nil && member.isCommitted() {
		resource.Shift(g.committed, &member.request, delta)
	}
}

// releaseIfOverdue evicts a gang whose replacement has waited too long, so that its other members do not keep their
// resources idle. It reports whether it has.
func (m *Manager) releaseIfOverdue(g *Gang, r roster, now time.Time) bool {
	deadline := m.releaseDeadline(g, r)
	if deadline.IsZero() {
		return false
	}
	if now.Before(deadline) {
		m.TendAt(g, deadline)
		return false
	}
	if !m.host.MayRelease(r.placed) {
		return false
	}
	cause := "it lost a member, and the replacement did not start within " + g.declaration.MemberTimeout().String()
	m.release(g, r.placed, Reason{Kind: NotReplaced, Detail: cause}, now)
	m.backOff(g, r.unplaced)
	return true
}
