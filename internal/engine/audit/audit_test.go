package audit

import (
	"errors"
	"iter"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/allot-scheduler/allot/internal/engine"
	"github.com/allot-scheduler/allot/internal/engine/affinity"
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

// liar is an engine that says what it is told to.
type liar struct {
	Engine
	starts   []model.Start
	waits    []model.Wait
	use      map[string]resource.Vector
	queueUse resource.Vector
}

func (l *liar) Step(time.Time, int) (model.Decisions, bool) {
	return model.Decisions{Starts: l.starts}, false
}

func (l *liar) NodeUse() iter.Seq2[string, resource.Vector] { return maps.All(l.use) }

func (l *liar) Queues() iter.Seq[model.QueueView] {
	return func(yield func(model.QueueView) bool) {
		for q := range l.Engine.Queues() {
			q.Used = l.queueUse
			if !yield(q) {
				return
			}
		}
	}
}

// everything is a selector of all tasks, and a filter that refuses all nodes.
type everything struct{}

func (everything) Key() string                    { return "everything" }
func (everything) Requires() affinity.Label       { return affinity.Label{} }
func (everything) Matches(affinity.Traits) bool   { return true }
func (everything) Refuses(affinity.Traits) string { return "refused" }
func (everything) Aversion(affinity.Traits) int   { return 0 }

func cpu(amount int64) resource.Vector { return resource.Vector{}.With(resource.CPU, amount) }

func start(task, node string) model.Start {
	return model.Start{Task: task, Node: node, Queue: "root.q"}
}

func wait(task string, kind model.ReasonKind) model.Wait {
	return model.Wait{Task: task, Queue: "root.q", Reason: model.Reason{Kind: kind, Detail: "root.q"}}
}

func withRule(kind affinity.Kind) model.Spec {
	return model.Spec{Rules: []affinity.Rule{{Kind: kind, Selector: everything{}, MaxSkew: 1}}}
}

// lie is what an engine says of two tasks, a and b, that wait in a queue with a maximum of 8 CPUs. The two nodes, n0
// and n1, have 3 CPUs each.
type lie struct {
	spec  model.Spec
	gang  bool
	queue func(*policy.Queue)
	liar  liar
	want  string
}

func (l *lie) audit(t *testing.T) error {
	queue := policy.NewLeaf("q")
	queue.Maximum = policy.Size{resource.CPUName: {Amount: 8}}
	if l.queue != nil {
		l.queue(queue)
	}
	p := policy.New(policy.NewParent(policy.RootName, queue))
	p.Nodes.NodeDelay = time.Second
	names := resource.NewNames()
	l.liar.Engine = engine.New(names, p)
	a := New(&l.liar, names, p)
	task := func(id, job string) model.Task {
		return model.Task{ID: id, Job: job, Origin: policy.Origin{Requested: "q"}, Spec: &l.spec}
	}
	var errs []error
	for _, name := range []string{"n0", "n1"} {
		errs = append(errs, a.SetNode(model.Node{Name: name, Capacity: cpu(3)}))
	}
	if l.gang {
		errs = append(errs, a.Submit(task("a", "gang"), task("b", "gang")))
	} else {
		errs = append(errs, a.Submit(task("a", "a")), a.Submit(task("b", "b")))
	}
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
	a.Step(time.Time{}, 10)
	a.UpdateDemand()
	return a.Err()
}

func TestEveryLieIsCaught(t *testing.T) {
	together := liar{starts: []model.Start{start("a", "n0"), start("b", "n0")}}
	apart := liar{starts: []model.Start{start("a", "n0"), start("b", "n1")}}
	onlyA := liar{starts: []model.Start{start("a", "n0")}}
	committed := wait("b", model.QueueFull)
	committed.Reason.QuotaCommitted = true
	for name, test := range map[string]lie{
		"node":          {spec: model.Spec{Request: cpu(2)}, liar: together, want: "b overcommitted node n0"},
		"maximum":       {spec: model.Spec{Request: cpu(9)}, liar: apart, want: "a went past a limit"},
		"absent node":   {liar: liar{starts: []model.Start{start("a", "gone")}}, want: "not in the cluster"},
		"twice":         {liar: liar{starts: []model.Start{start("a", "n0"), start("a", "n1")}}, want: "not waiting"},
		"filter":        {spec: model.Spec{Filter: everything{}}, liar: apart, want: "a broke a constraint"},
		"affinity":      {spec: withRule(affinity.Affinity), liar: apart, want: "b broke a constraint"},
		"anti-affinity": {spec: withRule(affinity.AntiAffinity), liar: together, want: "b broke a constraint"},
		"spread":        {spec: withRule(affinity.Spread), liar: together, want: "b broke a constraint"},
		"half a gang":   {gang: true, liar: onlyA, want: gangsAreWhole},
		"idle task":     {liar: onlyA, want: nothingIdles},
		"idle gang":     {gang: true, spec: model.Spec{Request: cpu(3)}, want: nothingIdles},
		"node total": {
			liar: liar{starts: apart.starts, use: map[string]resource.Vector{"n0": cpu(1)}},
			want: "node n0 using",
		},
		"queue total": {liar: liar{starts: apart.starts, queueUse: cpu(1)}, want: "queue root using"},
		"job cap":     {queue: func(q *policy.Queue) { q.MaxJobs = new(1) }, liar: apart, want: "b went past a limit"},
		"user limit": {
			queue: func(q *policy.Queue) {
				q.Limits = []policy.Limit{{Users: []string{policy.Anyone}, Maximum: resource.Amounts{"cpu": 1}}}
			},
			spec: model.Spec{Request: cpu(1)}, liar: apart, want: "b went past a limit",
		},
		"drivers": {
			queue: func(q *policy.Queue) { q.Drivers = &policy.DriverLimit{Share: 0.1, Of: policy.OfCapacity} },
			spec:  model.Spec{Request: cpu(1), Driver: true}, liar: apart, want: "b went past a limit",
		},
		"locality": {
			spec: model.Spec{Prefer: []model.Preference{{Filter: everything{}}}},
			liar: apart, want: "a broke a constraint",
		},
		"no reason": {spec: model.Spec{Request: cpu(4)}, want: "2 waiting tasks have no reason"},
		"false reason": {
			spec: model.Spec{Request: cpu(4)}, want: "false reason",
			liar: liar{waits: []model.Wait{wait("a", model.NoNode), wait("b", model.QueueFull)}},
		},
		"too much demand": {
			spec: model.Spec{Request: cpu(5)}, want: "more than queue root.q admits",
			liar: liar{waits: []model.Wait{wait("a", model.NoNode), wait("b", model.NoNode)}},
		},
		"too little demand": {
			spec: model.Spec{Request: cpu(4)}, want: "b is not demand",
			liar: liar{waits: []model.Wait{wait("a", model.NoNode), committed}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			if err := test.audit(t); err == nil || !strings.Contains(err.Error(), test.want) {
				t.Errorf("got %v, want %q", err, test.want)
			}
		})
	}
}

func (l *liar) UpdateDemand() (waits model.Waits) {
	for _, w := range l.waits {
		waits = waits.With(w)
	}
	return waits
}
