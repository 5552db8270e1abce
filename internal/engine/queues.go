package engine

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policy/entitlement"
	"github.com/allot-scheduler/allot/internal/resource"
)

type queue struct {
	path     string
	settings *policy.Queue
	parent   *queue
	children []*queue
	seq      int64
	depth    int
	// An undeclared queue was created by a rule, or drains after the policy has dropped it. It goes with its last job.
	undeclared bool
	created    bool
	// template is what a created leaf's settings are without the wishes of its jobs' namespaces.
	template *policy.Queue
	wishes   []wish

	resolved
	account                        // of the subtree
	holders    map[holder]*account // of the users and groups that it limits
	payers     map[holder]*payer   // a leaf's
	jobs       map[*job]struct{}   // a leaf's
	jobsBelow  int
	asked      resource.Vector // by the subtree's units in line
	priorities priorities      // of a leaf's units in line, or those that a parent's children show
	fairShare  memo[resource.Amounts]
	activity   memo[activity]
	pace       pace
	overSince  time.Time // zero unless it is above its maximum

	seat  seat[*queue] // in the parent's ready line
	ready line[*queue] // the children with something to try
	awake line[*class] // a leaf's classes that are worth trying
	gated line[*class] // a leaf's classes that sleep on a limit that moves
	next  *class       // whose turn it is in the subtree, or nil
	due   due          // of that class
	// hasReclaimed is set from an eviction for its guarantee until it has no jobs.
	hasReclaimed bool
}

// SetPolicy replaces the policy, and stops nothing. A job that is not running yet is placed anew if a rule takes it.
// Every other job stays in its queue, which keeps its old settings and drains if the policy has dropped it.
func (e *Engine) SetPolicy(p *policy.Policy) {
	units, carried := e.waiting.byUrgency(), e.takeCarryover(p)
	for _, u := range units {
		e.dequeue(u)
	}
	e.policy, e.placer, e.hasGuarantees = p, policy.NewPlacer(p), false
	e.queues, e.sleep.gatedLeaves = map[string]*queue{}, map[*queue]struct{}{}
	e.root = e.addDeclared(nil, policy.RootName, p.Root)
	e.resolve()

	jobs := slices.Concat(slices.Collect(maps.Values(e.jobs))...)
	slices.SortFunc(jobs, func(a, b *job) int { return cmp.Compare(a.seq, b.seq) })
	for _, j := range jobs {
		e.settle(j, e.newLeafOf(j))
	}
	e.unadmitted, e.admitAgain = nil, p.AdmitInOrder
	if p.AdmitInOrder {
		e.unadmitted = jobs
	}
	e.nodeChoice = newNodeChoice(p.Nodes, e.names)
	for _, n := range e.slots {
		if n != nil {
			e.joinPool(n)
			e.reindex(n)
		}
	}
	e.nodesVersion++
	e.resolve()
	e.carryQueuesOver(carried)
	for _, u := range units {
		e.enqueue(u)
	}
	e.placeAgain, e.plans.shaken = true, true
	for _, p := range e.plans.list {
		e.restake(p)
	}
	e.carryHoldsOver(carried)
	e.turnAwayShutOut()
}

// newLeafOf returns the leaf of the new policy for a job that is still in one of the old.
func (e *Engine) newLeafOf(j *job) *queue {
	former := j.queue
	now := e.queues[strings.ToLower(former.path)]
	mustDrain := e.policy.DrainDropped && !former.created && (now == nil || now.undeclared || now.settings.Parent)
	inRecovery := strings.HasSuffix(former.path, "."+policy.RecoveryName)
	path, refusal := e.placer.Place(j.origin, e.undeclaredQueue)
	wasShutOut := j.shutOut != nil
	j.shutOut = ofNamespace(refusal)
	if refusal == nil && (inRecovery || !mustDrain && (!j.running() || strings.EqualFold(path, former.path))) {
		return e.leafAt(path, nil)
	}
	// A job whose queue has been dropped goes on as it was admitted.
	if isKept := now != nil && !now.undeclared && !now.settings.Parent; j.shutOut == nil && (isKept || wasShutOut) {
		j.shutOut = e.placer.CheckStay(j.origin, former.path)
	}
	return e.leafAt(former.path, former)
}

// draining returns the settings with which a queue outlasts its policy.
func (q *queue) draining() *policy.Queue {
	settings := *q.settings
	settings.Draining, settings.Guarantee = true, policy.FixedSize(q.bounds.Guarantee)
	return &settings
}

func (e *Engine) addDeclared(parent *queue, path string, settings *policy.Queue) *queue {
	q := e.addQueue(parent, path, settings)
	for _, child := range settings.Children {
		e.addDeclared(q, path+"."+child.Name, child)
	}
	return q
}

func (e *Engine) addQueue(parent *queue, path string, settings *policy.Queue) *queue {
	q := &queue{path: path, settings: settings, parent: parent, seq: e.nextSeq()}
	q.seat.owner, q.queue = q, q
	if !settings.Parent {
		q.jobs, q.payers = map[*job]struct{}{}, map[holder]*payer{}
	}
	e.queues[strings.ToLower(path)] = q
	if parent != nil {
		parent.children, q.depth = append(parent.children, q), parent.depth+1
	}
	return q
}

// undeclaredQueue tells the placer what exists besides the policy.
func (e *Engine) undeclaredQueue(path string) *policy.Queue {
	if q := e.queues[strings.ToLower(path)]; q != nil {
		return q.settings
	}
	return nil
}

// leafAt returns the leaf at a path. What is missing of it is made from templates, but for the declared queues above a
// former leaf of an earlier policy, which drain. The path ends early at a leaf, and goes on to the recovery leaf of a parent.
func (e *Engine) leafAt(path string, former *queue) *queue {
	if q := e.queues[strings.ToLower(path)]; q != nil && !q.settings.Parent {
		return q
	}
	names := strings.Split(path+"."+policy.RecoveryName, ".")[1:]
	q := e.root
	for depth := 0; q.settings.Parent; depth++ {
		parent, path := q, q.path+"."+names[min(depth, len(names)-1)]
		if q = e.queues[strings.ToLower(path)]; q != nil {
			continue
		}
		switch above := len(names) - 2 - depth; {
		case former != nil && (above < 0 || !former.ancestor(above).created || parent.settings.Draining):
			q = e.addQueue(parent, path, former.ancestor(above).draining())
		case above < 0:
			q = e.addQueue(parent, path, policy.NewLeaf(""))
		case above > 0:
			q = e.addQueue(parent, path, parent.settings.CreatedParent())
			q.created = true
		default:
			q = e.addQueue(parent, path, parent.settings.Template)
			q.created, q.template = true, q.settings
		}
		q.undeclared = true
		e.resolveAlone(q)
	}
	return q
}

// contains reports whether another queue is q, or below it.
func (q *queue) contains(other *queue) bool {
	for other != nil && other.depth > q.depth {
		other = other.parent
	}
	return other == q
}

func (q *queue) ancestor(levels int) *queue {
	for range levels {
		q = q.parent
	}
	return q
}

// dropIfIdle removes an undeclared queue that has no jobs, and so on up the tree.
func (e *Engine) dropIfIdle(q *queue) {
	for ; q.undeclared && q.jobsBelow == 0; q = q.parent {
		delete(e.queues, strings.ToLower(q.path))
		delete(e.sleep.gatedLeaves, q)
		q.parent.children = slices.DeleteFunc(q.parent.children, func(child *queue) bool { return child == q })
		e.unresolved = e.unresolved || entitlement.Follows(q.settings, q.parent.settings)
		// It may have been a leaf where a job needs a parent, or the other way round.
		e.placeAgain = e.placeAgain || e.pathInUse
	}
}
