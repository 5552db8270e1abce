package gang

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/host/loop"
)

// Manager has all the gangs of one engine. It is not safe for concurrent use.
type Manager struct {
	// IsPaused, which a host without pauses leaves nil, reports whether a task's job or queue is paused.
	IsPaused func(task string) bool

	loop *loop.Loop
	host Host

	gangs   map[string]*Gang   // by job
	members map[string]*Member // by ID, placeholders too
	// revisions counts the members of each workload, by the job of their gang.
	revisions map[string]map[string]int
	// incomplete has the jobs of the gangs that wait for members, or for a replacement to start.
	incomplete map[string]bool
	// withPlaceholders has the gangs that had placeholders when they were last tended.
	withPlaceholders map[*Gang]bool
	due              []*Gang
	// now is the time of the tending under way.
	now time.Time
}

// NewManager returns a manager that sends its events through a loop, and keeps its timers on the loop's agenda.
func NewManager(l *loop.Loop, host Host) *Manager {
	return &Manager{
		loop: l, host: host, gangs: map[string]*Gang{}, members: map[string]*Member{},
		revisions: map[string]map[string]int{}, incomplete: map[string]bool{}, withPlaceholders: map[*Gang]bool{},
	}
}

// Gang returns the gang of a job, or nil.
func (m *Manager) Gang(job string) *Gang { return m.gangs[job] }

// Member returns the member or placeholder with an ID, or nil.
func (m *Manager) Member(id string) *Member { return m.members[id] }

// Put adds a task to the gang of its job, or reports a change to it. A new task that can be submitted is [HeldBack].
func (m *Manager) Put(d Description, state State) *Member {
	member := m.members[d.ID]
	if member != nil && member.Job != d.Job {
		m.Remove(d.ID)
		member = nil
	}
	if member == nil {
		if m.gangs[d.Job] == nil {
			m.gangs[d.Job] = &Gang{job: d.Job, members: map[string]*Member{}}
		}
		member = &Member{Description: d, gang: m.gangs[d.Job]}
		member.gang.add(member)
		m.members[d.ID] = member
	} else {
		m.countRevision(member, -1)
	}
	if member.Driver != d.Driver || !member.Created.Equal(d.Created) {
		member.gang.needsSorting = true
	}
	member.Description = d
	m.countRevision(member, 1)
	member.state = state
	member.outdated = true
	member.position.readUnder = nil
	if state == Unknown {
		member.isMinMember = false
	}
	m.Touch(member.gang)
	return member
}

// Remove forgets a task that has gone, or has left its gang. It drops a placeholder whose ID a real task has taken.
func (m *Manager) Remove(id string) {
	member := m.members[id]
	if member == nil {
		return
	}
	m.Touch(member.gang)
	if member.IsPlaceholder() {
		m.dropPlaceholder(member)
		return
	}
	m.countRevision(member, -1)
	member.isRemoved = true
	delete(member.gang.members, id)
	delete(m.members, id)
}

// SetTerminating reports that a task is on its way out, or that it stays after all.
func (m *Manager) SetTerminating(id string, terminating bool) {
	if member := m.members[id]; member != nil && member.terminating != terminating {
		member.terminating = terminating
		m.Touch(member.gang)
	}
}

// SetQueue follows a job that has moved to another queue, so that the later members of its gang go there too.
func (m *Manager) SetQueue(job, queue string) {
	if g := m.gangs[job]; g != nil {
		g.queue = queue
	}
}

// TaskSucceeded reports that some task has succeeded, which may lower what a gang lacks.
func (m *Manager) TaskSucceeded() { m.touchIncomplete() }

// PausesHaveChanged reports that some job or queue has been paused or resumed.
func (m *Manager) PausesHaveChanged() { m.touchIncomplete() }

func (m *Manager) touchIncomplete() {
	for _, job := range slices.Sorted(maps.Keys(m.incomplete)) {
		m.Touch(m.gangs[job])
	}
}

// Observe follows the decisions of a step. The members that are victims count as terminating from then on.
func (m *Manager) Observe(decided *model.Decisions) {
	for _, cancelled := range decided.Cancelled {
		m.setHasPlan(cancelled.Assignments, false)
	}
	for _, start := range decided.Starts {
		member := m.members[start.Task]
		if member.IsPlaceholder() {
			member.state = Bound
			member.node = start.Node
		} else if member != nil {
			member.state = Binding
			member.hasPlan = false
			member.position.keepsRank = true
		}
	}
	for _, plan := range decided.Plans {
		if plan.DryRun {
			continue
		}
		m.setHasPlan(plan.Assignments, true)
		for _, victim := range plan.Victims {
			m.noteVictim(victim.Task)
		}
	}
	for _, id := range decided.TimedOut {
		if member := m.members[id]; member != nil && member.state == Waiting {
			member.gang.timeoutPassed = true
			m.Touch(member.gang)
		}
	}
}

func (m *Manager) setHasPlan(preemptors []model.Assignment, hasPlan bool) {
	for _, preemptor := range preemptors {
		member := m.members[preemptor.Task]
		if member == nil {
			continue
		}
		member.hasPlan = hasPlan
		// With its plan gone, a gang may take in the tasks that have come meanwhile, or be due for its release.
		if !hasPlan {
			m.Touch(member.gang)
		}
	}
}

func (m *Manager) noteVictim(id string) {
	if member := m.members[id]; member.IsPlaceholder() {
		member.gang.placeholdersEvicted = true
		m.Touch(member.gang)
	} else if member != nil {
		member.gang.strength.wasPreempted = member.grouping.disruption == Singly
		m.SetTerminating(id, true)
	}
}

// TouchAll has every gang tended, for a change that may concern any declaration.
func (m *Manager) TouchAll() {
	for _, job := range slices.Sorted(maps.Keys(m.gangs)) {
		m.Touch(m.gangs[job])
	}
}

// Touch has a gang tended before the next step.
func (m *Manager) Touch(g *Gang) {
	if !g.isDue {
		g.isDue = true
		m.due = append(m.due, g)
	}
}

// touchIfShort is for an event that matters only to a gang that lacks members.
func (m *Manager) touchIfShort(g *Gang) {
	if m.incomplete[g.job] {
		m.Touch(g)
	}
}

// TendAt has a gang tended at a given time, or sooner. Each tending cancels the request, so it must be made anew.
func (m *Manager) TendAt(g *Gang, at time.Time) {
	if g.timer == nil || at.Before(g.timer.At()) {
		m.loop.Agenda.Cancel(g.timer)
		g.timer = m.loop.Agenda.Add(at, func() { m.Touch(g) })
	}
}

// IsDue reports whether some gang is to be tended.
func (m *Manager) IsDue() bool { return len(m.due) > 0 }

// Tend acts on what has changed, and returns the gangs concerned. It must come between any change to a gang's members
// and the next step, which would start what is left of a unit.
func (m *Manager) Tend(now time.Time) []*Gang {
	tended, _ := m.TendSome(now, math.MaxInt)
	return tended
}

// TendSome is [Manager.Tend] for a host that has other work: it stops after the gang that brings the members tended to
// the limit. If that leaves some gangs out, it must be called again before the next step.
func (m *Manager) TendSome(now time.Time, memberLimit int) (tended []*Gang, isCutShort bool) {
	count := 0
	for members := 0; count < len(m.due) && members < memberLimit; count++ {
		members += max(len(m.due[count].members), 1)
	}
	isCutShort = count < len(m.due)
	tended = slices.Clone(m.due[:count])
	m.due = slices.Delete(m.due, 0, count)
	m.now = now
	for _, g := range tended {
		m.loop.Agenda.Cancel(g.timer)
		g.timer = nil
		g.phase = m.tend(g, now)
		g.isDue = false
		g.committed = nil
		m.notePlaceholders(g)
		delete(m.incomplete, g.job)
		if g.IsEmpty() {
			delete(m.gangs, g.job)
		} else if g.phase == WaitingForMembers || g.hasReplacement() {
			m.incomplete[g.job] = true
		}
	}
	return tended, isCutShort
}

// tend moves one gang on, and returns its new phase.
func (m *Manager) tend(g *Gang, now time.Time) Phase {
	if g.placeholdersEvicted {
		m.keepPlaceholders(g, 0)
		g.placeholdersEvicted = false
	}
	r := g.roster()
	obstacle := m.declare(g, r.first)
	m.layOut(g, r, now)
	timeoutPassed := g.timeoutPassed
	g.timeoutPassed = false
	if len(r.placed) > 0 {
		m.touchRevisions(r.placed[0])
		if obstacle.HoldsAll {
			m.hold(r.unplaced, obstacle)
			r.unplaced = nil
		}
		return m.tendStarted(g, r, now)
	}
	g.bindDeadline = time.Time{}
	if timeoutPassed && g.declaration != nil {
		r.unplaced = m.timeOut(g, r.unplaced)
	}
	switch {
	case g.goesSingly:
		m.dissolve(g, r.unplaced)
		return TimedOut
	case len(r.unplaced) == 0 || r.first == nil || m.hasStartedRevision(r.first):
		m.dissolve(g, r.unplaced)
		return Dissolved
	case now.Before(g.backoffEnds):
		return m.backOff(g, r.unplaced)
	case g.declaration == nil:
		m.holdAll(g, r.unplaced, obstacle)
		return Undeclared
	}
	return m.form(g, r)
}

// declare brings a gang's declaration up to date, and returns why there is none if a member has tried to make it.
func (m *Manager) declare(g *Gang, first *Member) (obstacle Reason) {
	var declaration *Declaration
	if first != nil {
		declaration, obstacle = m.host.Declaration(first)
	}
	g.redeclared = g.redeclared || declaration != g.declaration
	g.first, g.declaration = first, declaration
	return obstacle
}

// shortfallOf returns what a declared gang needs beyond the tasks that have succeeded.
func (m *Manager) shortfallOf(g *Gang, r roster) *shortfall {
	lacking := newShortfall(g.declaration)
	if g.declaration.AtEveryStart {
		return lacking
	}
	for _, role := range m.host.Succeeded(slices.Concat(r.placed, r.unplaced)) {
		lacking.fill(role)
	}
	return lacking
}

// timeOut ends a gang's wait as its declaration says, and returns the members that go on.
func (m *Manager) timeOut(g *Gang, unplaced []*Member) []*Member {
	m.breakUp(g)
	g.goesSingly = !g.declaration.Hard
	if g.goesSingly {
		m.notify(SoftTimeout, unplaced, Reason{})
		return unplaced
	}
	for _, member := range unplaced {
		m.withdraw(member)
		member.terminating = true
	}
	m.notify(HardTimeout, unplaced, Reason{})
	return nil
}

func (m *Manager) notify(event Event, members []*Member, why Reason) {
	if len(members) > 0 {
		m.host.Notify(event, members, why)
	}
}
