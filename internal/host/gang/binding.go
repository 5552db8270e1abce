package gang

import (
	"slices"
	"time"
)

const (
	// maxBindTimeout is how long a gang may be partly bound, unless its timeout is shorter. It then backs off as long.
	maxBindTimeout = 30 * time.Second
	// retryDelay is how long after its refusal a member's binding is tried again.
	retryDelay = time.Second
)

// refusal is a binding that waits to be tried again. Its member keeps its node, since the rest of its gang has theirs.
type refusal struct {
	retryAt time.Time
	cause   string
}

func (g *Gang) bindTimeout() time.Duration {
	if g.declaration == nil {
		return maxBindTimeout
	}
	return min(g.declaration.MemberTimeout(), maxBindTimeout)
}

// Bound reports that a member is on its node. Next is what [Member.Next] was at the binding.
func (m *Manager) Bound(id, next string) {
	member := m.members[id]
	if member == nil {
		return
	}
	if member.state != Bound {
		m.Touch(member.gang)
	}
	member.state = Bound
	member.next = next
	member.replacesSince = time.Time{}
	member.refusal = nil
}

// Refused reports that a task's binding has failed. It returns true for a member of a gang's minimum, which keeps its
// node and is [Retried]. For any other task the host must tell the engine that the start has failed.
func (m *Manager) Refused(id, cause string, now time.Time) (keepsNode bool) {
	member := m.members[id]
	if member.IsMinMember() {
		member.refusal = &refusal{now.Add(retryDelay), cause}
		m.Touch(member.gang)
		return true
	}
	if member != nil {
		member.state = Waiting
		m.touchIfShort(member.gang)
	}
	return false
}

// Abort takes back the start of a member of a gang's minimum, before any member has been bound. The gang backs off.
func (m *Manager) Abort(id, cause string, now time.Time) {
	if member := m.members[id]; member != nil {
		member.gang.beginBackoff(cause, now)
		m.takeBack(member)
		m.Touch(member.gang)
	}
}

func (g *Gang) beginBackoff(cause string, now time.Time) {
	g.bindDeadline = time.Time{}
	g.backoffEnds = now.Add(g.bindTimeout())
	g.backoffCause = cause
}

func (m *Manager) backOff(g *Gang, unplaced []*Member) Phase {
	m.holdAll(g, unplaced, Reason{Kind: StartFailed, Detail: g.backoffCause})
	m.TendAt(g, g.backoffEnds)
	return BackingOff
}

// takeBack undoes the start of a member that is not bound.
func (m *Manager) takeBack(member *Member) {
	m.loop.Remove(member.ID)
	member.state = HeldBack
	member.refusal = nil
}

// finishBinding returns [Running] if all of a gang's minimum is bound. Otherwise it sees to it that all of the minimum
// soon is, or that none is.
func (m *Manager) finishBinding(g *Gang, r roster, now time.Time) Phase {
	var refused []*Member
	inFlight := false
	for _, member := range r.placed {
		if member.refusal != nil {
			refused = append(refused, member)
		} else if member.isMinMember && member.state == Binding {
			inFlight = true
		}
	}
	slices.SortFunc(refused, ByPrecedence)
	leftBehind := m.leftBehind(g, r)
	hasGoneWrong := len(refused)+len(leftBehind) > 0
	if !hasGoneWrong && !inFlight {
		g.bindDeadline = time.Time{}
		return Running
	}
	if hasGoneWrong && g.bindDeadline.IsZero() {
		g.bindDeadline = now.Add(g.bindTimeout())
	}
	switch {
	case g.bindDeadline.IsZero():
	case now.Before(g.bindDeadline):
		m.TendAt(g, g.bindDeadline)
		m.retry(g, refused, now)
		if len(leftBehind) > 0 {
			// The engine refuses only members that disagree, and these are given one origin.
			_ = m.submitUnit(g, leftBehind, nil, true)
		}
	case !inFlight: // a binding under way may yet finish the gang, and its outcome has the gang tended again
		return m.releasePartlyBound(g, r, refused, now)
	}
	return PartlyBound
}

func (m *Manager) retry(g *Gang, refused []*Member, now time.Time) {
	var due []*Member
	for _, member := range refused {
		if now.Before(member.refusal.retryAt) {
			m.TendAt(g, member.refusal.retryAt)
		} else {
			member.refusal = nil
			due = append(due, member)
		}
	}
	m.notify(Retried, due, Reason{})
}

// leftBehind returns the members that a partly bound gang lacks, if they are not being bound.
func (m *Manager) leftBehind(g *Gang, r roster) (rest []*Member) {
	if len(r.unplaced) == 0 || g.declaration == nil {
		return nil
	}
	isNamed := map[string]bool{}
	for _, member := range r.placed {
		isNamed[member.next] = true
	}
	var named, others []*Member
	for _, member := range r.unplaced {
		if isNamed[member.UID] {
			named = append(named, member)
		} else {
			others = append(others, member)
		}
	}
	if len(named) == 0 {
		return nil
	}
	lacking := m.shortfallOf(g, r)
	for _, member := range r.placed {
		lacking.fill(member.Role)
	}
	for _, member := range append(named, others...) {
		if lacking.fill(member.Role) {
			rest = append(rest, member)
		}
	}
	return rest
}

// releasePartlyBound evicts the bound members of a gang. The others stay, and may be part of its next start.
func (m *Manager) releasePartlyBound(g *Gang, r roster, refused []*Member, now time.Time) Phase {
	cause := "the rest of its minimum did not fit"
	if len(refused) > 0 {
		cause = refused[0].refusal.cause
	}
	bound := slices.DeleteFunc(r.placed, func(member *Member) bool { return member.refusal != nil })
	for _, member := range refused {
		m.takeBack(member)
	}
	m.release(g, bound, Reason{Kind: StartFailed, Detail: cause}, now)
	return m.backOff(g, append(r.unplaced, refused...))
}

// release has the host evict a gang's bound members, and begins its backoff.
func (m *Manager) release(g *Gang, bound []*Member, why Reason, now time.Time) {
	g.beginBackoff(why.Detail, now)
	slices.SortFunc(bound, ByPrecedence)
	for _, member := range bound {
		member.terminating = true
	}
	m.notify(Released, bound, why)
}
