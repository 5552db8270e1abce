package model

import "github.com/allot-scheduler/allot/internal/resource"

// Claims is the volumes and devices that one waiting task needs. Its spec counts the devices, and the claims say
// whether a node has the right ones. That changes as other tasks take theirs, so they are taken and released inside
// the engine's transaction.
//
// No method may block. A host that does not know an answer yet gives [NotKnown], and tells the engine when it knows.
type Claims interface {
	// Key is equal only for tasks that get the same answers.
	Key() string
	// Refuses is [Filter.Refuses] for any task with this key that has not taken its own claims. It outlasts the task.
	Refuses(node string, gone Gone) string
	// Holders returns the tasks, on whichever nodes, that have devices which these claims could use on a node. It too
	// outlasts the task.
	Holders(node string) []string
	// Take reserves the volumes and devices on a node, for a start or a plan.
	Take(node string, gone Gone)
	// Release undoes Take, if the task does not run there after all.
	Release()
}

// NotKnown is the refusal of a node whose answer is outstanding. No plan is made from a search that has met it.
const NotKnown = "not yet checked for its volumes or devices"

// Gone reports whether a task is to be imagined gone, with the devices that only such tasks have. It holds only for
// the call that it is given to.
//
// It is nil for a start, which needs its devices free now. Otherwise the devices that are about to be freed, because
// their tasks have gone already, count as free too.
type Gone func(task string) bool

// SharedClaim is devices that several tasks use. One of those tasks is charged for them, and they come free only with
// the last.
type SharedClaim struct {
	// Name is the same for all tasks that use the devices.
	Name string
	// Request and Surcharge count the devices. With IsCharged they are parts of the task's own.
	Request, Surcharge resource.Vector
	// IsCharged may be set for several tasks that wait, since it is not known which will start first. Of a gang's
	// members, the engine charges only the first.
	IsCharged bool
	// IsLocal is set if the devices have yet to be chosen, and will be those of a single node.
	IsLocal bool
}

// Option is one way to give a task its devices, such as one of the alternatives that it has listed.
type Option struct {
	// Spec differs from that of the task's other options only in Request, Surcharge and SharedClaims.
	Spec   *Spec
	Claims Claims
}

// MaxOptions bounds the options of a task, its first included.
const MaxOptions = 16
