package gang

import "github.com/allot-scheduler/allot/internal/engine/model"

// Host is what a manager asks and tells. Its methods answer from memory, and change nothing in the manager.
type Host interface {
	// Declaration returns what a member declares for its gang, or else why there is no declaration. It returns the
	// same pointer for as long as the declaration is the same.
	Declaration(first *Member) (*Declaration, Reason)
	// Succeeded returns the role of each task that has succeeded beside a gang's live members, of which there is at
	// least one. Such tasks are never made again, so they count toward the minimum.
	Succeeded(live []*Member) (roles []string)
	// Stage reports whether the members that a gang lacks are made only once the given members have started. It may
	// also return what the gang takes in the end, if its declaration does not say.
	Stage(members []*Member) (rest Total, isStage bool)
	// Placeholders names as many placeholders as the minimum of a role. It gives the same IDs for the same gang and
	// role. The owner is the member that has the say on the declaration.
	Placeholders(owner *Member, role Role) ([]Placeholder, error)
	// Describe returns the task of a member or placeholder that is about to be submitted. The manager fills in Gang,
	// Separable, Topology, Timeout, Replacement, ReplacementNode and IsGrowth.
	Describe(member *Member) model.Task
	// Layout returns the layout of a member or placeholder of a declared gang. It is asked again only once the member
	// or the declaration has changed.
	Layout(member *Member) Layout
	// MayRelease reports whether the bound members of a gang that has lost a member may be evicted. It must be false
	// if they may be working, or if they would not all be made again.
	MayRelease(bound []*Member) bool
	// Notify tells what has happened to some members of one gang, of which there is at least one.
	Notify(event Event, members []*Member, why Reason)
}

// Placeholder is a host's name for a placeholder.
type Placeholder struct {
	ID string
	// Node is where it was under an earlier manager, if that is known.
	Node string
}

// Event is something that a manager has done to members.
type Event uint8

// The events.
const (
	// Held members are not in the engine, for the given reason. They may have been waiting or binding until now.
	Held Event = iota
	// Dropped placeholders have been removed from the engine.
	Dropped
	// Expired placeholders are about to be dropped, since their tasks have not come in time.
	Expired
	// Retried members are to be bound again, on the nodes that have refused them.
	Retried
	// Released members are bound, and the host must evict them, since their gang could not be made whole.
	Released
	// Regrouped members are bound, and the host must adopt them again, since what [Member.Complete] adds has changed.
	Regrouped
	// SoftTimeout members go on singly.
	SoftTimeout
	// HardTimeout members have been removed from the engine, and the host must fail them. They count as terminating.
	HardTimeout
)

// Reason is why members are held or released.
type Reason struct {
	Kind   ReasonKind
	Detail string
	// Unknown is set for [Incomplete] if the gang has a member that the host cannot submit.
	Unknown *Member
	// HoldsAll is set for a missing declaration without which even a gang that runs may start no more members.
	HoldsAll bool
}

// ReasonKind is one cause of holding members back.
type ReasonKind uint8

// The kinds of reason.
const (
	NoDeclaration ReasonKind = iota + 1 // Detail is the host's
	Invalid                             // Detail says what is wrong with the declaration or the members
	Incomplete                          // Detail is the part of the minimum that lacks tasks, as in "4 pods"
	BeyondMinimum                       // the minimum must start first
	Gathering                           // more members of its group may come
	AfterPeers                          // other members of its group must start first
	StartFailed                         // Detail says why the gang's last start has failed
	NotReplaced                         // only for [Released]; Detail says that a replacement did not start in time
)
