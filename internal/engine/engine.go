// Package engine decides which task starts where.
//
// An [Engine] is a state machine with one owner. Events go in through its methods, [Engine.Step] returns decisions, and
// what became of those returns as further events. It has no locks, goroutines, clock or I/O, and the same events
// always give the same decisions.
//
// The files follow the road of a task:
//
//	tasks.go, queues.go   it arrives, and joins a job in a queue
//	class.go, shape.go    it waits with the tasks that are like it
//	order.go, share.go    its turn comes
//	step.go               it is tried,
//	check.go              by the one check,
//	transaction.go        inside a transaction
//	wake.go               if refused, its class sleeps until an event can help
//	waiting.go            and meanwhile has a reason
package engine

import (
	"github.com/allot-scheduler/allot/internal/engine/nodeindex"
	"github.com/allot-scheduler/allot/internal/engine/topology"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

// Engine shares one cluster. It is not safe for concurrent use.
type Engine struct {
	names *resource.Names

	placer *policy.Placer
	root   *queue
	queues map[string]*queue // by path

	nodes      map[string]*node
	slots      []*node // the nodes that are in the cluster; nil for a free slot
	freeSlots  []int
	index      nodeindex.Index[*node]
	nodeChoice nodeChoice
	capacity   resource.Vector
	resized    bool // capacity has changed since shares were last worked out
	topology   *topology.Table

	tasks    map[string]*task
	onNodes  resource.Vector // what all placed tasks request, other schedulers' included
	waiting  map[*unit]struct{}
	backoffs line[*unit]

	classes map[classID]*class
	shapes  map[string]*shape
	filters map[string]*cachedFilter
	sleep   sleepers

	undo    []*task // the open transaction
	version uint64  // changes whenever a node's answer to any task may have
	lastSeq int64
	key     []byte // scratch
}

// New returns an engine without nodes or tasks. Every vector given to it must be numbered by names.
func New(names *resource.Names, p *policy.Policy) *Engine {
	e := &Engine{
		names:    names,
		nodes:    map[string]*node{},
		topology: topology.NewTable(),
		tasks:    map[string]*task{},
		waiting:  map[*unit]struct{}{},
		classes:  map[classID]*class{},
		shapes:   map[string]*shape{},
		filters:  map[string]*cachedFilter{},
		sleep:    sleepers{watchers: map[*topology.Counter]map[*class]struct{}{}},
		version:  1,
	}
	e.SetPolicy(p)
	return e
}

// nextSeq numbers things as they are made. It is the last tie-break of every order.
func (e *Engine) nextSeq() int64 {
	e.lastSeq++
	return e.lastSeq
}
