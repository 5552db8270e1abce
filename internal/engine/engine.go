// Package engine decides which task starts where.
//
// An [Engine] is a state machine with one owner. Events go in through its methods, [Engine.Step] returns decisions, and
// what became of those returns as further events. It has no locks, goroutines, clock or I/O, and the same events
// always give the same decisions.
//
// The first files follow the road of a task:
//
//	tasks.go, jobs.go         it arrives, and joins a job
//	queues.go, resolve.go     in a queue, whose limits follow the cluster,
//	reload.go                 and outlives a change of policy,
//	holdovers.go              even under a new engine,
//	accounts.go, totals.go    and is charged to that and to its user and group
//	class.go, shape.go        it waits with the tasks that are like it,
//	pools.go, spanning.go     for each pool that it may use
//	order.go, share.go        its turn comes
//	step.go                   it is tried,
//	check.go, gates.go        by the one check,
//	attachments.go            with its volumes and devices,
//	choice.go, locality.go    on the best node,
//	filters.go, aversion.go   of those that its filter takes,
//	services.go               apart from its other replicas,
//	gains.go                  unless none has gained room,
//	arrange.go, together.go   or with its gang, perhaps in one domain,
//	breakup.go                for as long as that stays as it is,
//	transaction.go            inside a transaction
//	promised.go               unless room has been kept for it
//	wake.go, alarms.go        if refused, its class sleeps until an event or the time can help
//	roster.go                 among all that wait,
//	waiting.go, demand.go     and meanwhile has a reason, and may be demand
//	displaced.go              until another takes its quota
//	overtake.go, holds.go     if others would overtake it, it holds room:
//	nearest.go, stakes.go     that which is nearest to being enough,
//	elsewhere.go              in whichever pool or domain,
//	expected.go, backfill.go  which short tasks may use meanwhile
//	stalls.go, timeouts.go    or it gives up
//
// The others follow the road of an eviction:
//
//	claims.go, grounds.go     a task claims what it is entitled to,
//	capacity.go               at the policy's pace
//	victims.go, floors.go     some tasks may be its victims,
//	daemons.go                a few more if it is a daemon,
//	harm.go, budgets.go       at more or less harm
//	planner.go, search.go     a set of them is found, on the best nodes,
//	options.go                which are tried by a guess,
//	grant.go, spare.go        and granted,
//	plans.go, leaving.go      and they leave, while their room is held for it
//	grace.go                  but not for longer than the policy allows,
//	resume.go                 even after a restart
//	maximum.go, lifetimes.go  or a queue is above a lowered maximum, or a job too old
//
// These tell what is going on, and decide nothing:
//
//	view.go, standings.go     what jobs, holds, queues and nodes have
//	inquiry.go, obstacles.go  why one task waits
package engine

import (
	"time"

	"github.com/allot-scheduler/allot/internal/engine/affinity"
	. "github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/engine/nodeindex"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

// Engine shares one cluster. It is not safe for concurrent use.
type Engine struct {
	names *resource.Names

	now time.Time // of the last step

	policy        *policy.Policy
	placer        *policy.Placer
	root          *queue
	queues        map[string]*queue // by lower-case path
	hasGuarantees bool              // some queue of this policy has had one
	unresolved    bool              // the cluster or the tree has changed since bounds and shares were last worked out

	jobs       map[string][]*job // by name, which the jobs of several queues may share
	unadmitted []*job            // the oldest first; only where the policy admits in order
	admitAgain bool
	queueless  map[string]map[*unit]struct{} // by the name of their job
	placeAgain bool                          // one of those may find a queue now
	pathInUse  bool                          // one of those may have been refused for an undeclared queue in its way
	restored   map[holdoverKey]*queue        // the former leaves of holdovers, until the first step

	nodes      map[string]*node
	slots      []*node // the nodes that are in the cluster; nil for a free slot
	freeSlots  []int
	numbered   bool // no node has come since numberNodes
	index      nodeindex.Index[*node]
	gains      gains
	nodeChoice nodeChoice
	capacity   resource.Vector // as accounts count it, like onNodes
	topology   *affinity.Table

	tasks      map[string]*task
	onNodes    resource.Vector // what all placed tasks request, other schedulers' included
	waiting    roster
	priorities priorities // of the units in line
	alarms     line[*unit]

	classes      map[classID]*class
	shapes       map[string]*shape
	daemonShapes int
	filters      map[string]*cachedFilter
	sleep        sleepers
	marks        marks

	holds      holds
	plans      plans
	claims     claims
	departures line[*task] // the departing tasks, by when they are overdue
	lingerers  line[*task] // by when they will be gone
	promised   []*unit
	resuming   []*unit
	timeouts   line[*unit]
	lifetimes  line[*job]
	knowsTimes bool // some task has declared a run time, or some job has had a lifetime
	budgets    map[string]*budget
	services   map[string]*service

	undo    []*task   // the open transaction
	decided Decisions // for the next step to return
	// Each version changes whenever what it stands for may have: a node's answer to a task, its description, an account or the units
	// in line, a fair share.
	version, nodesVersion, accountsVersion, sharesVersion uint64
	splitsVersion                                         uint64 // of the nodes, when gangs were last split over pools
	lastSeq                                               int64
	key                                                   []byte // scratch
}

// New returns an engine without nodes or tasks. Every vector given to it must be numbered by names.
func New(names *resource.Names, p *policy.Policy) *Engine {
	e := &Engine{
		names:        names,
		nodes:        map[string]*node{},
		topology:     affinity.NewTable(),
		jobs:         map[string][]*job{},
		queueless:    map[string]map[*unit]struct{}{},
		tasks:        map[string]*task{},
		classes:      map[classID]*class{},
		shapes:       map[string]*shape{},
		filters:      map[string]*cachedFilter{},
		sleep:        sleepers{watchers: map[*affinity.Counter]map[*class]struct{}{}, awakeShapes: map[*shape]int{}},
		marks:        marks{classes: map[*class]struct{}{}},
		budgets:      map[string]*budget{},
		services:     map[string]*service{},
		holds:        holds{grants: 1},
		version:      1,
		nodesVersion: 1,
	}
	e.SetPolicy(p)
	return e
}

// nextSeq numbers things as they are made. It is the last tie-break of every order.
func (e *Engine) nextSeq() int64 {
	e.lastSeq++
	return e.lastSeq
}

// stir follows every event that may change what a moving limit, a hold or a claim comes to.
func (e *Engine) stir() {
	e.sleep.gatesEased, e.holds.stale, e.claims.stale = true, true, true
	e.holds.epoch++
}
