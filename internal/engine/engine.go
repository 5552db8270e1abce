// Package engine decides which task starts where.
//
// An [Engine] is a state machine with one owner. Events go in through its methods, [Engine.Step] returns decisions, and
// what became of those returns as further events. It has no locks, goroutines, clock or I/O, and the same events
// always give the same decisions.
//
// The files follow the road of a task:
//
//	tasks.go, jobs.go       it arrives, and joins a job
//	queues.go, resolve.go   in a queue, whose limits follow the cluster,
//	accounts.go             and is charged to that and to its user and group
//	class.go, shape.go      it waits with the tasks that are like it
//	order.go, share.go      its turn comes
//	step.go                 it is tried,
//	check.go, gates.go      by the one check,
//	choice.go, locality.go  on the best node,
//	transaction.go          inside a transaction
//	wake.go, alarms.go      if refused, its class sleeps until an event or the time can help
//	waiting.go              and meanwhile has a reason
package engine

import (
	"time"

	"github.com/allot-scheduler/allot/internal/engine/nodeindex"
	"github.com/allot-scheduler/allot/internal/engine/topology"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

// Engine shares one cluster. It is not safe for concurrent use.
type Engine struct {
	names *resource.Names

	now time.Time // of the last step

	policy     *policy.Policy
	placer     *policy.Placer
	root       *queue
	queues     map[string]*queue // by lower-case path
	unresolved bool              // the cluster or the tree has changed since bounds and shares were last worked out

	jobs       map[string][]*job // by name, which the jobs of several queues may share
	unadmitted []*job            // the oldest first; only where the policy admits in order
	admitAgain bool
	queueless  map[string]map[*unit]struct{} // by the name of their job
	placeAgain bool                          // one of those may find a queue now
	pathInUse  bool                          // one of those may have been refused for an undeclared queue in its way

	nodes      map[string]*node
	slots      []*node // the nodes that are in the cluster; nil for a free slot
	freeSlots  []int
	index      nodeindex.Index[*node]
	nodeChoice nodeChoice
	capacity   resource.Vector
	topology   *topology.Table

	tasks   map[string]*task
	onNodes resource.Vector // what all placed tasks request, other schedulers' included
	waiting map[*unit]struct{}
	alarms  line[*unit]

	classes map[classID]*class
	shapes  map[string]*shape
	filters map[string]*cachedFilter
	sleep   sleepers

	undo []*task // the open transaction
	// Each version changes whenever what it stands for may have: a node's answer to a task, an account or the units
	// in line, a fair share.
	version, accountsVersion, sharesVersion uint64
	lastSeq                                 int64
	key                                     []byte // scratch
}

// New returns an engine without nodes or tasks. Every vector given to it must be numbered by names.
func New(names *resource.Names, p *policy.Policy) *Engine {
	e := &Engine{
		names:     names,
		nodes:     map[string]*node{},
		topology:  topology.NewTable(),
		jobs:      map[string][]*job{},
		queueless: map[string]map[*unit]struct{}{},
		tasks:     map[string]*task{},
		waiting:   map[*unit]struct{}{},
		classes:   map[classID]*class{},
		shapes:    map[string]*shape{},
		filters:   map[string]*cachedFilter{},
		sleep:     sleepers{watchers: map[*topology.Counter]map[*class]struct{}{}, awakeShapes: map[*shape]int{}},
		version:   1,
	}
	e.SetPolicy(p)
	return e
}

// nextSeq numbers things as they are made. It is the last tie-break of every order.
func (e *Engine) nextSeq() int64 {
	e.lastSeq++
	return e.lastSeq
}
