package state

import (
	"math"
	"slices"
	"strings"

	"github.com/allot-scheduler/allot/internal/engine/side"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

// Queue is a node of the queue tree.
type Queue struct {
	Path     string
	Settings *policy.Queue
	Parent   *Queue
	Children []*Queue
	Seq      int64
	Depth    int
	// An undeclared queue was created by a rule, or drains after the policy has dropped it. It goes with its last job.
	Undeclared bool
	Entitlement
	// Account is that of the subtree. Its ID is the queue's too.
	Account
	// AccountPaths and Jobs are a leaf's.
	AccountPaths map[Principal]*AccountPath
	Jobs         map[*Job]struct{}
	JobsBelow    int
	// Queued is what the subtree's queued tasks ask for.
	Queued resource.Vector
	// Suspended is what a leaf's suspended tasks ask for.
	Suspended resource.Vector
	// Priorities is those of a leaf's queued tasks, or those that a parent's children show.
	Priorities Priorities
	// HasReclaimed is set from [Cluster.NoteReclaim] until it has no jobs.
	HasReclaimed bool
	Revisions

	created    bool                   // by a rule
	template   *policy.Queue          // a created leaf's settings, without its namespaces' quotas
	quotas     []namespaceQuota       // of a created leaf
	principals map[Principal]*Account // of the users and groups that it limits
	activity   *Activity              // of a leaf, once it has been asked for
	byPriority *PlacedByPriority      // likewise
	fairShares
}

// IsLeaf reports whether the queue takes jobs.
func (q *Queue) IsLeaf() bool { return !q.Settings.Parent }

// Contains reports whether another queue is q, or below it.
func (q *Queue) Contains(other *Queue) bool {
	for other != nil && other.Depth > q.Depth {
		other = other.Parent
	}
	return other == q
}

// Ancestor returns the queue that is some levels up.
func (q *Queue) Ancestor(levels int) *Queue {
	for range levels {
		q = q.Parent
	}
	return q
}

// Subtree yields the queue and all below it: parents before their children, and those in the order in which they came.
func (q *Queue) Subtree(yield func(*Queue) bool) { q.walk(yield) }

func (q *Queue) walk(yield func(*Queue) bool) bool {
	return yield(q) && !slices.ContainsFunc(q.Children, func(child *Queue) bool { return !child.walk(yield) })
}

// draining returns the settings with which a queue outlasts its policy.
func (q *Queue) draining() *policy.Queue {
	settings := *q.Settings
	settings.Draining = true
	settings.Guarantee = q.Bounds.FixedGuarantee()
	return &settings
}

// Queues is the queue tree, with its accounts.
type Queues struct {
	Root *Queue
	// ByPath is keyed in lower case.
	ByPath map[string]*Queue
	// LeavesWithJobs counts the leaves that have jobs.
	LeavesWithJobs int
	// HasGuarantees is set if some queue of this policy has had a guarantee.
	HasGuarantees bool
	// ShiftsPriorities is set once a queue of this policy has a priority offset, fence, default or maximum.
	ShiftsPriorities bool
	// LimitsDrivers is set once a queue of this policy has a limit on drivers.
	LimitsDrivers bool

	cluster    *Cluster
	placer     *policy.Placer
	unresolved bool // the cluster or the tree has changed since Resolve
	ids        side.IDs
	// formerIDs lets an account of a new policy have the ID of the account that it replaces. So whatever other packages
	// keep about a queue outlives a change of policy.
	formerIDs map[accountName]side.ID
}

type accountName struct {
	path string // in lower case
	Principal
}

// replace builds the tree that the policy declares, and returns the former queues.
func (qs *Queues) replace() (former map[string]*Queue) {
	former = qs.ByPath
	qs.formerIDs = map[accountName]side.ID{}
	for path, q := range former {
		qs.formerIDs[accountName{path: path}] = q.ID
		for principal, a := range q.principals {
			qs.formerIDs[accountName{path, principal}] = a.ID
		}
	}
	qs.placer = policy.NewPlacer(qs.cluster.Policy)
	qs.LeavesWithJobs, qs.HasGuarantees, qs.ShiftsPriorities, qs.LimitsDrivers = 0, false, false, false
	qs.ByPath = map[string]*Queue{}
	qs.Root = qs.addDeclared(nil, policy.RootName, qs.cluster.Policy.Root)
	qs.Resolve()
	return former
}

// inherit ends a change of policy, once all jobs are in the new tree.
func (qs *Queues) inherit(former map[string]*Queue) {
	for path, q := range qs.ByPath {
		q.HasReclaimed = former[path] != nil && former[path].HasReclaimed && q.JobsBelow > 0
	}
	for _, id := range qs.formerIDs {
		qs.ids.Free(id)
	}
	qs.formerIDs = nil
}

func (qs *Queues) newAccount(q *Queue, principal Principal) Account {
	name := accountName{strings.ToLower(q.Path), principal}
	id, existed := qs.formerIDs[name]
	if !existed {
		id = qs.ids.New()
	}
	delete(qs.formerIDs, name)
	return Account{ID: id, Queue: q, Principal: principal}
}

func (qs *Queues) addDeclared(parent *Queue, path string, settings *policy.Queue) *Queue {
	q := qs.add(parent, path, settings)
	for _, child := range settings.Children {
		qs.addDeclared(q, path+"."+child.Name, child)
	}
	return q
}

func (qs *Queues) add(parent *Queue, path string, settings *policy.Queue) *Queue {
	q := &Queue{Path: path, Settings: settings, Parent: parent, Seq: qs.cluster.NextSeq()}
	q.Account = qs.newAccount(q, Principal{})
	if settings.PriorityOffset != 0 || settings.PriorityFence || settings.DefaultPriority != 0 ||
		settings.MaxPriority != math.MaxInt32 {
		qs.ShiftsPriorities = true
	}
	qs.LimitsDrivers = qs.LimitsDrivers || settings.Drivers != nil
	if q.IsLeaf() {
		q.Jobs, q.AccountPaths = map[*Job]struct{}{}, map[Principal]*AccountPath{}
	}
	qs.ByPath[strings.ToLower(path)] = q
	if parent != nil {
		parent.Children = append(parent.Children, q)
		q.Depth = parent.Depth + 1
	}
	return q
}

// At returns the queue at a path in any letter case, or nil.
func (qs *Queues) At(path string) *Queue { return qs.ByPath[strings.ToLower(path)] }

// settingsAt tells the placer what exists besides the policy.
func (qs *Queues) settingsAt(path string) *policy.Queue {
	if q := qs.At(path); q != nil {
		return q.Settings
	}
	return nil
}

// leafAt returns the leaf at a path. The queues that are missing are made from templates, except that the declared
// queues above an earlier policy's former leaf drain. The path ends early at a leaf, and a path to a parent goes on to
// its recovery leaf.
func (qs *Queues) leafAt(path string, former *Queue) *Queue {
	if q := qs.At(path); q != nil && q.IsLeaf() {
		return q
	}
	names := strings.Split(path+"."+policy.RecoveryName, ".")[1:]
	q := qs.Root
	for depth := 0; !q.IsLeaf(); depth++ {
		parent, path := q, q.Path+"."+names[min(depth, len(names)-1)]
		q = qs.At(path)
		if q != nil {
			continue
		}
		switch above := len(names) - 2 - depth; {
		case former != nil && (above < 0 || !former.Ancestor(above).created || parent.Settings.Draining):
			q = qs.add(parent, path, former.Ancestor(above).draining())
		case above < 0:
			q = qs.add(parent, path, policy.NewLeaf(""))
		case above > 0:
			q = qs.add(parent, path, parent.Settings.CreatedParent())
			q.created = true
		default:
			q = qs.add(parent, path, parent.Settings.Template)
			q.created, q.template = true, q.Settings
		}
		q.Undeclared = true
		qs.resolveAlone(q)
	}
	return q
}

func (qs *Queues) countJobsBelow(leaf *Queue, delta int) {
	qs.cluster.reportShares(leaf)
	for q := leaf; q != nil; q = q.Parent {
		q.JobsBelow += delta
		if q.JobsBelow == 0 {
			q.HasReclaimed = false
		}
	}
	if leaf.JobsBelow == 0 || leaf.JobsBelow == delta {
		qs.LeavesWithJobs += delta
	}
}

// NoteReclaim follows an eviction for a queue's guarantee.
func (c *Cluster) NoteReclaim(q *Queue) {
	q.HasReclaimed = true
	c.revise(q)
}

// dropIfIdle removes an undeclared queue that has no jobs, and so on up the tree.
func (qs *Queues) dropIfIdle(q *Queue) {
	for ; q.Undeclared && q.JobsBelow == 0; q = q.Parent {
		delete(qs.ByPath, strings.ToLower(q.Path))
		qs.ids.Free(q.ID)
		q.Parent.Children = Without(q.Parent.Children, q)
		q.unlist()
		qs.cluster.Generation.Tree++
		qs.cluster.revise(q.Parent)
		qs.noteSiblingsAffected(q.Settings, q.Parent)
		qs.cluster.Changes.Report(QueueRemoved)
	}
}
