// Package gang is the life of a gang, as a state machine without I/O or a clock. Every host uses it, so a simulated
// gang behaves as a real gang does.
//
// The tasks of a gang reach the engine only through a [Manager]. It holds them back until the gang's minimum exists,
// and submits the minimum as one unit, with placeholders for the members that are described but do not exist yet. It
// sees that all of the unit is bound or none stays, gives each placeholder's resources to the member that comes for
// it, submits the later members singly, has a lost member's replacement served first, and ends a wait that has lasted
// too long. [Phase] lists the stages.
//
// A host implements [Host], and does this:
//
//   - It calls [Manager.Put] for a task that is in a gang, in place of submitting it, and [Manager.Remove] once the
//     task has gone. Adopting a task and removing it from the engine remain the host's work.
//   - It passes each member that it adopts through [Member.Complete].
//   - It calls [Manager.Tend] before every step of the engine, and takes another turn while [Manager.IsDue].
//   - It hands the decisions of every step to [Manager.Observe], before it carries them out. A placeholder's start is
//     not to be carried out, and neither is its eviction.
//   - It answers each start of a member with [Manager.Bound], [Manager.Refused] or [Manager.Abort].
//   - It reports [Manager.SetTerminating], [Manager.RemoveNode] and [Manager.TaskSucceeded].
//
// The methods that take an ID do nothing for a task that is in no gang, so a host need not ask first.
package gang

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/allot-scheduler/allot/internal/host/loop"
	"github.com/allot-scheduler/allot/internal/resource"
)

// Phase is where a gang stood when it was last tended.
type Phase string

// The phases. Whether a gang has started is read from its members each time: it has if a member is on a node and is
// not terminating. So a gang that loses all of its members forms again.
const (
	Undeclared        Phase = "undeclared"          // its declaration is missing or invalid
	WaitingForMembers Phase = "waiting for members" // its minimum does not exist yet
	Submitted         Phase = "submitted"           // the engine has its minimum, as one unit
	PartlyBound       Phase = "partly bound"        // it has started, and some of its minimum is not bound yet
	BackingOff        Phase = "backing off"         // its last start has failed, or it has been released
	Running           Phase = "running"             // its minimum is bound, and later members go singly
	TimedOut          Phase = "timed out"           // its soft timeout has passed, so its members go singly
	Dissolved         Phase = "dissolved"           // it has no members that need to start together
)

// Gang is the tasks of one job that declare a gang or have a role in it.
type Gang struct {
	job     string
	members map[string]*Member
	// ordered has the members by precedence, unless needsSorting is set. The removed ones stay until the next roster.
	ordered      []*Member
	needsSorting bool

	phase Phase
	isDue bool
	timer *loop.Timer

	// first has the say on the declaration, and owns the placeholders. It is nil if no member declares anything.
	first       *Member
	declaration *Declaration
	// redeclared is set from a change of the declaration until the unit has been submitted again.
	redeclared bool

	// unit is the IDs of what was last submitted together, and queue is the queue that it asked for.
	unit  []string
	queue string
	// timeoutPassed is the engine's news, until it is acted on. After a soft timeout the gang goes singly.
	timeoutPassed, goesSingly bool
	// followed is set once the gang has been submitted or seen running, so that there is nothing to rebuild.
	followed bool

	// incompleteSince is when the gang last began to wait for members.
	incompleteSince time.Time
	// hasStages is set for a gang that starts in stages. Its laterStages, if set, is what it needs in the end.
	hasStages   bool
	laterStages Total

	placeholders []*Member
	// placeholdersEvicted is set when a plan has taken their resources.
	placeholdersEvicted bool
	// placeholdersExpire is set from the gang's start.
	placeholdersExpire time.Time

	strength strength
	// peak is the most of each resource that the gang has held under this manager.
	peak resource.Vector
	// committed sums the requests of the committed members, so that each replacement need not. It lasts from the first
	// replacement of a tending to the end of that tending, in which time members are only submitted or withdrawn.
	committed *resource.Vector
	// trials is by the name of the group.
	trials map[string]trial

	// bindDeadline is set while a start has gone wrong. If it passes, the gang is released and backs off.
	bindDeadline, backoffEnds time.Time
	backoffCause              string
}

// Job returns the key that the gang's members share.
func (g *Gang) Job() string { return g.job }

// Phase returns where the gang stands.
func (g *Gang) Phase() Phase { return g.phase }

// Declaration returns nil if the gang has no valid declaration.
func (g *Gang) Declaration() *Declaration { return g.declaration }

// First returns the member that has the say on the declaration, or nil.
func (g *Gang) First() *Member { return g.first }

// Members yields the real members, in no particular order.
func (g *Gang) Members() iter.Seq[*Member] { return maps.Values(g.members) }

// IsEmpty reports whether the gang has no members. The manager forgets such a gang when it tends it.
func (g *Gang) IsEmpty() bool { return len(g.members) == 0 }

// Placeholders returns the members that do not exist yet. The caller must not change the list.
func (g *Gang) Placeholders() []*Member { return g.placeholders }

// Unit returns the IDs of the tasks that were last submitted together. The caller must not change the list.
func (g *Gang) Unit() []string { return g.unit }

// GoesSingly reports whether the gang's soft timeout has passed.
func (g *Gang) GoesSingly() bool { return g.goesSingly }

// RestoreSoftTimeout tells a gang that its soft timeout has passed under an earlier manager.
func (g *Gang) RestoreSoftTimeout() { g.goesSingly = true }

// State is how far a task has come.
type State uint8

// The states.
const (
	Unknown  State = iota // the host cannot submit it as it is
	HeldBack              // its gang keeps it from the engine
	Waiting               // the engine has it
	Binding               // it has been started, and the host is carrying that out
	Bound
)

// Description is what a host says of a task that is in a gang.
type Description struct {
	// ID is the task's ID in the engine. UID tells it from an earlier task with that ID, and is not empty.
	ID, UID string
	// Job is the same for all members of a gang.
	Job, Role string
	// Queue is the queue that the task names, if any.
	Queue string
	// Workload, unless it is empty, ties together the gangs that are revisions of one workload. A rolling update makes
	// only a few tasks at a time, so once one revision has started, the others need not wait for their minimum.
	Workload string
	// Started is when a bound task began to run, if that is known.
	Created, Started time.Time
	// Declares is set for a task that declares the gang, and does not merely have a role in it.
	Driver, Declares bool
	// Implies is set for a task with a layout of its own. It has the say on the declaration if no task declares one.
	Implies bool
}

// Member is a task of a gang, or a placeholder for a task. To the engine a placeholder is a task like any other.
type Member struct {
	Description
	gang      *Gang
	state     State
	isRemoved bool
	// outdated is set if the task has changed since it was last submitted.
	outdated    bool
	isMinMember bool
	next        string
	hasPlan     bool
	terminating bool
	refusal     *refusal
	// request is as it was last submitted, and zero for a member that an earlier manager has started.
	request resource.Vector
	// replacesSince is set while the member fills the shortfall of a running gang, until it is bound.
	replacesSince time.Time
	// joined is when the member was first tended.
	joined   time.Time
	position position
	// grouping, unitHead and unitSize are what the engine was last told.
	grouping grouping
	unitHead *Member
	unitSize int

	// shape and node are only a placeholder's.
	shape any
	node  string
}

// Gang returns the member's gang.
func (m *Member) Gang() *Gang { return m.gang }

// IsPlaceholder reports whether the member stands for a task that does not exist yet. The member may be nil.
func (m *Member) IsPlaceholder() bool { return m != nil && m.shape != nil }

// IsMinMember reports whether the member starts together with the others of its gang's minimum. It may be nil.
func (m *Member) IsMinMember() bool { return m != nil && m.isMinMember }

// Next is empty unless the job cannot run without the member, which may be nil. The host stores it with the binding.
//
// It is the UID of the next of the members that start together, in a ring. If only some are bound, a bound member
// names an unbound member. That tells a partly bound gang from a gang that has lost a member, even after a crash.
func (m *Member) Next() string {
	if m == nil {
		return ""
	}
	return m.next
}

// IsIndispensable reports whether the loss of the member, which may be nil, would stop the rest of its gang.
func (m *Member) IsIndispensable() bool {
	return m != nil && (m.isEssential() || m.grouping.disruption == AllTogether)
}

// ByPrecedence puts drivers first, and then the oldest members.
func ByPrecedence(a, b *Member) int {
	return cmp.Or(driversFirst(a, b), a.Created.Compare(b.Created), cmp.Compare(a.ID, b.ID))
}

func driversFirst(a, b *Member) int {
	switch {
	case a.Driver && !b.Driver:
		return -1
	case b.Driver && !a.Driver:
		return 1
	}
	return 0
}

// roster is a gang's members that are not terminating.
type roster struct {
	placed   []*Member // in order of precedence
	unplaced []*Member // in order of precedence, and once they are laid out in order of rank
	first    *Member
}

// add keeps the order without sorting if members come by precedence, as they mostly do.
func (g *Gang) add(member *Member) {
	if len(g.ordered) > 0 && ByPrecedence(g.ordered[len(g.ordered)-1], member) > 0 {
		g.needsSorting = true
	}
	g.ordered = append(g.ordered, member)
	g.members[member.ID] = member
}

func (g *Gang) roster() (r roster) {
	g.ordered = slices.DeleteFunc(g.ordered, func(member *Member) bool { return member.isRemoved })
	if g.needsSorting {
		slices.SortFunc(g.ordered, ByPrecedence)
		g.needsSorting = false
	}
	for _, member := range g.ordered {
		if member.terminating {
			continue
		}
		switch member.state {
		case Binding, Bound:
			r.placed = append(r.placed, member)
		case HeldBack, Waiting:
			r.unplaced = append(r.unplaced, member)
		}
		if member.takesSayFrom(r.first) {
			r.first = member
		}
	}
	return r
}

// takesSayFrom reports whether a member has the say on the declaration, and not an earlier member, which may be nil.
func (m *Member) takesSayFrom(earlier *Member) bool {
	if earlier == nil {
		return m.Declares || m.Implies
	}
	return m.Declares && !earlier.Declares
}
