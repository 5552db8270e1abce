package gang

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/model"
)

// ImpliedTimeout is how long after its latest member has come an implied minimum waits for the rest.
const ImpliedTimeout = 30 * time.Second

// form submits the minimum of a gang that has not started as one unit, and holds the other members back.
func (m *Manager) form(g *Gang, r roster) Phase {
	lacking := m.shortfallOf(g, r)
	if lacking.isFilled() && g.declaration.Total == nil {
		m.dissolve(g, r.unplaced)
		return Dissolved
	}
	minMembers, others := chooseMinMembers(r.unplaced, lacking)
	g.laterStages, g.hasStages = nil, false
	if awaited := lacking.awaited(); awaited != "" && !m.startsInStages(g, r) {
		return m.awaitMembers(g, r.unplaced, awaited)
	}
	if !g.declaration.IsImplied && mayGainCompanions(r.unplaced) && m.isGathering(g, r.unplaced) {
		m.holdAll(g, r.unplaced, Reason{Kind: Gathering})
		return WaitingForMembers
	}
	companions := m.chooseCompanions(g, minMembers, others)
	if err := m.submitMinimum(g, minMembers, companions, lacking); err != nil {
		m.holdAll(g, r.unplaced, Reason{Kind: Invalid, Detail: err.Error()})
		return Undeclared
	}
	m.hold(without(others, companions), Reason{Kind: BeyondMinimum})
	return Submitted
}

// awaitMembers is for a gang that cannot start without some members that do not exist.
func (m *Manager) awaitMembers(g *Gang, unplaced []*Member, awaited string) Phase {
	switch {
	case m.givesWay(g, unplaced):
		m.dissolve(g, unplaced)
		return Dissolved
	case m.hasWaitedTooLong(g, unplaced):
		m.dissolve(g, m.timeOut(g, unplaced))
		return TimedOut
	}
	m.holdAll(g, unplaced, Reason{Kind: Incomplete, Detail: awaited, Unknown: g.firstUnknown()})
	return WaitingForMembers
}

// givesWay reports whether an implied minimum has waited long enough for its missing members.
func (m *Manager) givesWay(g *Gang, unplaced []*Member) bool {
	if !g.declaration.IsImplied {
		return false
	}
	deadline := latestJoining(unplaced).Add(ImpliedTimeout)
	if m.now.Before(deadline) {
		m.TendAt(g, deadline)
		return false
	}
	return true
}

// chooseMinMembers keeps to the members that were chosen before, since a unit that changes loses its reservation.
// Under a plan it adds no member in place of a placeholder, which would waste the evictions. It always chooses at least
// one member, so that a binding records the start.
func chooseMinMembers(unplaced []*Member, lacking *shortfall) (minMembers, others []*Member) {
	hasPlan := slices.ContainsFunc(unplaced, func(member *Member) bool {
		return member.isMinMember && member.state == Waiting && member.hasPlan
	})
	for _, chosenBefore := range []bool{true, false} {
		for _, member := range unplaced {
			if member.isMinMember != chosenBefore {
				continue
			}
			mayJoin := chosenBefore || !hasPlan || lacking.awaited() != ""
			if mayJoin && lacking.fill(member.Role) {
				minMembers = append(minMembers, member)
			} else {
				others = append(others, member)
			}
		}
	}
	if len(minMembers) == 0 {
		return others[:1], others[1:]
	}
	slices.SortFunc(minMembers, func(a, b *Member) int { return cmp.Or(byRank(a, b), ByPrecedence(a, b)) })
	return minMembers, others
}

func (g *Gang) firstUnknown() (first *Member) {
	for _, member := range g.members {
		if member.state == Unknown && (first == nil || member.ID < first.ID) {
			first = member
		}
	}
	return first
}

// submitMinimum submits some members together with placeholders for what they leave lacking.
func (m *Manager) submitMinimum(g *Gang, minMembers, companions []*Member, lacking *shortfall) error {
	queue, err := commonQueue(minMembers)
	if err != nil {
		return err
	}
	g.queue = queue
	g.followed = true
	g.strength = strength{isKnown: true, minimum: g.declaration.Minimum}
	g.placeholdersExpire = time.Time{}
	surplus, err := m.setPlaceholders(g, minMembers, lacking)
	if err == nil {
		err = m.submitUnit(g, minMembers, companions, false)
	}
	// The surplus goes only now, so that its successors take over the timeout and the scale-up request.
	m.drop(surplus)
	return err
}

func commonQueue(members []*Member) (queue string, err error) {
	for _, member := range members {
		queue = cmp.Or(queue, member.Queue)
		if member.Queue != "" && !strings.EqualFold(member.Queue, queue) {
			return "", fmt.Errorf("its pods name different queues, %.100q and %.100q", queue, member.Queue)
		}
	}
	return queue, nil
}

// submitUnit submits some members and, unless the gang has started, its placeholders. The companions are above the
// minimum. It does nothing if the engine has them all as they are.
func (m *Manager) submitUnit(g *Gang, minMembers, companions []*Member, hasStarted bool) error {
	members := minMembers
	if !hasStarted {
		members = slices.Concat(minMembers, g.placeholders)
	}
	isGang := hasStarted || len(members) > 1
	members = slices.Concat(members, companions)
	ids := make([]string, len(members))
	hasChanged := g.redeclared
	for i, member := range members {
		ids[i] = member.ID
		hasChanged = hasChanged || member.outdated || member.state != Waiting
	}
	if !hasChanged && slices.Equal(ids, g.unit) {
		return nil
	}
	if !hasStarted {
		m.breakUp(g)
	}
	for i, member := range minMembers {
		member.isMinMember = true
		member.replacesSince = time.Time{}
		member.next = ""
		if isGang {
			member.next = minMembers[(i+1)%len(minMembers)].UID
		}
	}
	for _, member := range companions {
		member.isMinMember = false
		member.next = ""
	}
	tasks := make([]model.Task, len(members))
	for i, member := range members {
		tasks[i] = m.taskOf(member, members)
		// The members may differ in their users, and the first has the say, as in any job.
		tasks[i].Origin = tasks[0].Origin
		tasks[i].Origin.Requested = cmp.Or(g.queue, tasks[0].Origin.Requested)
		tasks[i].Replacement = hasStarted
		if !hasStarted {
			tasks[i].Timeout = g.declaration.Timeout
		}
	}
	g.unit = ids
	g.redeclared = false
	return m.loop.Submit(tasks...)
}

// taskOf returns the task of a member or placeholder, which the caller must submit in the given unit.
func (m *Manager) taskOf(member *Member, unit []*Member) model.Task {
	member.gang.countCommitted(member, -1)
	member.state = Waiting
	member.node = ""
	member.outdated = false
	member.grouping = member.wantedGrouping()
	member.unitHead, member.unitSize = unit[0], len(unit)
	task := m.host.Describe(member)
	member.request = task.Spec.Request.Add(task.Spec.Surcharge)
	member.gang.countCommitted(member, 1)
	task.Gang = member.isEssential() || member.IsPlaceholder()
	task = member.Complete(task)
	// The engine takes any task of a larger unit for one that its job cannot run without.
	task.Separable = task.Separable || !task.Gang && len(unit) > 1
	return task
}

// breakUp is for a gang whose members are all about to be submitted anew or withdrawn.
func (m *Manager) breakUp(g *Gang) {
	for _, id := range g.unit {
		if member := m.members[id]; member != nil && member.gang == g && member.state == Waiting {
			m.loop.BreakUp(id)
			break
		}
	}
	g.unit = nil
}

// dissolve submits the members of a gang that has not started, which need not start together.
func (m *Manager) dissolve(g *Gang, unplaced []*Member) {
	m.breakUp(g)
	m.keepPlaceholders(g, 0)
	g.strength = strength{}
	unmarkReplacements(unplaced)
	m.submitSingly(g, unplaced, nil)
}

// holdAll takes all of a gang out of the engine.
func (m *Manager) holdAll(g *Gang, unplaced []*Member, why Reason) {
	m.breakUp(g)
	m.keepPlaceholders(g, 0)
	g.trials = nil
	m.hold(unplaced, why)
}

// hold keeps members from the engine, so that they trigger no scale-up either.
func (m *Manager) hold(members []*Member, why Reason) {
	for _, member := range members {
		m.withdraw(member)
	}
	m.notify(Held, members, why)
}

func (m *Manager) withdraw(member *Member) {
	if member.state == Waiting {
		m.loop.Remove(member.ID)
	}
	member.gang.countCommitted(member, -1)
	member.state = HeldBack
	member.hasPlan = false
	member.isMinMember = false
	member.replacesSince = time.Time{}
	member.next = ""
}
