package engine_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/allot-scheduler/allot/internal/engine"
	"github.com/allot-scheduler/allot/internal/engine/fit"
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/engine/pending"
	"github.com/allot-scheduler/allot/internal/engine/state"
	"github.com/allot-scheduler/allot/internal/resource"
)

// notRestored is all that a rollback may leave changed.
var notRestored = []string{
	"state.Queue.Revisions", "state.Activity.caps", "state.Nodes.trees",
	// Caches, and the counters that outdate them.
	"state.Cluster.Generation", "state.Node.Revision", "state.Nodes.RecentlyFreed",
	"nodeindex.Entry[*github.com/allot-scheduler/allot/internal/engine/state.Node].outline",
	// An entry keeps what it last had while it is out of its index. Which are in follows from the nodes' loads.
	"state.idleRecord.entry", "state.IdleNodes.Index",
	// The counters that open operations have freed are dropped by the outermost rollback.
	"affinity.Table.freed",
	// This only has the caps on jobs looked at once more.
	"state.Cluster.admitAgain",
	// These mean nothing while a task is on no node, has no open operation, or a tally is of no task.
	"affinity.Member.slot", "affinity.Member.order", "state.Task.nodeIndex", "state.Task.jobIndex",
	"state.Task.logIndex", "affinity.tally.levels", "affinity.tally.lowest",
}

// meddler makes random operations in an engine's transaction.
type meddler struct {
	*world
	engine *engine.Engine
	isBusy map[*state.Task]bool // it has had an operation
	made   map[string]int
}

func (m *meddler) snapshot() map[string]string {
	s := m.engine.State()
	// These bring the caches and the indexes up to date.
	s.Affinity.Broken()
	s.Nodes.InOrder()
	s.Nodes.FreeIn(s.Nodes.Divide(nil, nil))
	for q := range s.Queues.Root.Subtree {
		if q.IsLeaf() && q.Settings.UserLimit != nil {
			s.ActivityOf(q)
		}
	}
	return takeSnapshot([]any{s, m.engine.Reserved()}, func(field string) bool {
		return slices.Contains(notRestored, field)
	})
}

func (m *meddler) operate() {
	s := m.engine.State()
	nodes, units, reserved := slices.Collect(s.Nodes.Present), m.engine.Units(), m.engine.Reserved()
	switch roll := m.IntN(10); {
	case roll < 5 && len(nodes) > 0 && len(units) > 0:
		m.operateOnUnit(pick(m.world, units...), pick(m.world, nodes...))
	case roll < 7:
		t := s.Tasks.ByID[pick(m.world, slices.Sorted(maps.Keys(s.Tasks.ByID))...)]
		if t.IsPlaced() && t.Job != nil && !t.IsTerminating() && !m.isBusy[t] {
			s.Txn.Evict(t)
			m.made["evict"]++
			if m.oneIn(3) {
				s.Txn.Undo(t)
			}
		}
	case roll < 9 && len(reserved) > 0:
		r := pick(m.world, reserved...)
		if slices.ContainsFunc(r.Assignments, func(a state.Assignment) bool { return m.isBusy[a.Task] }) {
			return // Its tasks are no longer where it has them.
		}
		pick(m.world, s.Txn.Lift, s.Txn.Lift, s.Txn.LiftAmounts, s.Txn.RestoreAmounts)(r)
		if r.IsPlan {
			m.made["lift plan"]++
		} else {
			m.made["lift reservation"]++
		}
	default:
		s.Txn.ChargeAccount(&s.Queues.Root.Account, amounts(1, 2, 3), 1)
		m.made["charge account"]++
	}
}

func (m *meddler) operateOnUnit(u *pending.Unit, n *state.Node) {
	t, txn := u.Tasks[0], m.engine.State().Txn
	if !u.IsQueued() || m.isBusy[t] || t.NominatedNode() != nil {
		return
	}
	for _, member := range u.Tasks {
		m.isBusy[member] = true
	}
	e, a := pick(m.world, u.Entries...), state.Assignment{Task: t, Node: n, Order: m.Int64()}
	kind := pick(m.world, "place", "plan", "charge", "assume", "nominate")
	switch {
	case kind == "place":
		txn.Place(t, e.Shapes[0].Billing, n)
	case kind == "plan":
		txn.Plan(a, e.Shapes[0].Billing)
	case kind == "charge":
		txn.Charge(t, e.Shapes[0].Billing)
	case kind == "assume":
		txn.Assume(a, e.Shapes[0].Billing)
	case n.ReservedBy == nil:
		txn.Nominate(&state.Reservation{}, a)
	}
	m.made[kind]++
}

// meddle makes some operations, and some more behind a second savepoint. It returns what a rollback has left changed.
func (m *meddler) meddle(depth int) string {
	txn := m.engine.State().Txn
	before, savepoint := m.snapshot(), txn.Savepoint()
	for range 8 {
		m.operate()
	}
	if depth > 0 {
		if difference := m.meddle(depth - 1); difference != "" {
			return difference
		}
	}
	txn.Rollback(savepoint)
	after := m.snapshot()
	for _, name := range slices.Sorted(maps.Keys(after)) {
		if after[name] != before[name] {
			return name + " was\n" + before[name] + "\nand is\n" + after[name]
		}
	}
	return ""
}

func TestRollbackRestoresTheWholeState(t *testing.T) {
	t.Parallel()
	made := map[string]int{}
	for seed := range *seeds / 4 {
		w := newWorld(seed)
		e, random, steps := engine.New(w.names, w.policy()), newWorld(seed), 0
		_, err := w.run(e, func() {
			steps++
			if steps%25 != 0 || len(e.Reserved()) == 0 {
				return
			}
			m := meddler{random, e, map[*state.Task]bool{}, made}
			if difference := m.meddle(1); difference != "" {
				t.Fatalf("seed %d: after a rollback, %s", seed, difference)
			}
			if freed := e.State().Affinity.TakeFreed(); len(freed) > 0 {
				t.Fatalf("seed %d: after a rollback, %d counters count as freed", seed, len(freed))
			}
		})
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
	}
	if len(made) != 9 {
		t.Errorf("the runs prove little: they have made only %v", made)
	}
}

func TestHeadroomAgreesWithTry(t *testing.T) {
	t.Parallel()
	seen := map[model.ReasonKind]int{}
	for seed := range *seeds / 4 {
		w := newWorld(seed)
		e, random := engine.New(w.names, w.policy()), newWorld(seed)
		_, err := w.run(e, func() {
			nodes := slices.Collect(e.State().Nodes.Present)
			for _, u := range e.Units() {
				if len(nodes) > 0 && len(u.Tasks) == 1 && u.IsQueued() && u.Tasks[0].NominatedNode() == nil {
					when := pick(random, state.Current, state.Projected)
					seen[compareHeadroomWithTry(t, e.Judge(), u.Entries[0], pick(random, nodes...), when)]++
				}
			}
		})
		if err != nil || t.Failed() {
			t.Fatalf("seed %d: %v", seed, err)
		}
	}
	for _, kind := range []model.ReasonKind{0, model.QueueFull, model.Insufficient, model.NodeReserved} {
		if seen[kind] == 0 {
			t.Errorf("the runs prove little: they have only the answers %v", seen)
		}
	}
}

func compareHeadroomWithTry(
	t *testing.T, judge *fit.Judge, e *pending.Entry, n *state.Node, when state.When,
) model.ReasonKind {
	t.Helper()
	on := []state.Assignment{{Task: e.Tasks[0], Node: n}}
	refusal := judge.Probe(e.Tasks, e.Need, fit.Terms{When: when, On: on})
	want := func(h fit.Headroom, request resource.Vector, admits bool) {
		if h.Admits(request) != admits || (h.Missing(request).Largest() == 0) != admits {
			t.Errorf("the check says %+v, and the estimate misses %v", refusal.Reason, h.Missing(request))
		}
	}
	switch refusal.Kind {
	case 0:
		want(fit.HeadroomOn(n, n.Load(when)), e.Request, true)
		for _, a := range e.Class().Path.Accounts {
			want(fit.HeadroomIn(a, a.Load(when)), e.Ask.Used, true)
		}
	case model.Insufficient, model.NodeReserved:
		want(fit.HeadroomOn(n, n.Load(when)), e.Request, false)
	case model.QueueFull, model.TooLarge:
		want(fit.HeadroomIn(refusal.Account, refusal.Account.Load(when)), e.Ask.Used, false)
	}
	return refusal.Kind
}
