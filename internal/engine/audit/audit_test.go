package audit

import (
	"iter"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/allot-scheduler/allot/internal/engine"
	"github.com/allot-scheduler/allot/internal/engine/topology"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

// liar is an engine that says what it is told to.
type liar struct {
	Engine
	starts   []engine.Start
	waits    []engine.Wait
	use      map[string]resource.Vector
	queueUse resource.Vector
}

func (l *liar) Step(time.Time, int) (engine.Decisions, bool) {
	return engine.Decisions{Starts: l.starts}, false
}

func (l *liar) Waiting() []engine.Wait                      { return l.waits }
func (l *liar) NodeUse() iter.Seq2[string, resource.Vector] { return maps.All(l.use) }

func (l *liar) Queues() iter.Seq[engine.QueueView] {
	return func(yield func(engine.QueueView) bool) {
		for q := range l.Engine.Queues() {
			if q.Used = l.queueUse; !yield(q) {
				return
			}
		}
	}
}

type everything struct{}

func (everything) Key() string                    { return "everything" }
func (everything) Requires() topology.Label       { return topology.Label{} }
func (everything) Matches(topology.Traits) bool   { return true }
func (everything) Refuses(topology.Traits) string { return "refused" }

func (everything) Aversion(topology.Traits) int { return 0 }

func cpu(amount int64) resource.Vector { return resource.Vector{}.With(resource.CPU, amount) }

func TestEveryLieIsCaught(t *testing.T) {
	start := func(task, node string) engine.Start { return engine.Start{Task: task, Node: node, Queue: "root.q"} }
	wait := func(task string, kind engine.ReasonKind) engine.Wait {
		return engine.Wait{Task: task, Queue: "root.q", Reason: engine.Reason{Kind: kind, Detail: "root.q"}}
	}
	ruled := func(kind topology.Kind) engine.Spec {
		return engine.Spec{Rules: []topology.Rule{{Kind: kind, Selector: everything{}, MaxSkew: 1}}}
	}
	together, apart := []engine.Start{start("a", "n0"), start("b", "n0")}, []engine.Start{start("a", "n0"), start("b", "n1")}
	// Two tasks, a and b, wait in a queue with a maximum of 8 CPUs. Two nodes have 3 each.
	for name, test := range map[string]struct {
		spec  engine.Spec
		gang  bool
		queue func(*policy.Queue)
		liar  liar
		want  string
	}{
		"node":          {spec: engine.Spec{Request: cpu(2)}, liar: liar{starts: together}, want: "b overcommitted node n0"},
		"maximum":       {spec: engine.Spec{Request: cpu(9)}, liar: liar{starts: apart}, want: "a went past a limit"},
		"absent node":   {liar: liar{starts: []engine.Start{start("a", "gone")}}, want: "not in the cluster"},
		"twice":         {liar: liar{starts: []engine.Start{start("a", "n0"), start("a", "n1")}}, want: "was not waiting"},
		"filter":        {spec: engine.Spec{Filter: everything{}}, liar: liar{starts: apart}, want: "a broke a constraint"},
		"affinity":      {spec: ruled(topology.Affinity), liar: liar{starts: apart}, want: "b broke a constraint"},
		"anti-affinity": {spec: ruled(topology.AntiAffinity), liar: liar{starts: together}, want: "b broke a constraint"},
		"spread":        {spec: ruled(topology.Spread), liar: liar{starts: together}, want: "b broke a constraint"},
		"half a gang":   {gang: true, liar: liar{starts: apart[:1]}, want: gangsAreWhole},
		"idle task":     {liar: liar{starts: apart[:1]}, want: nothingIdles},
		"idle gang":     {gang: true, spec: engine.Spec{Request: cpu(3)}, want: nothingIdles},
		"total":         {liar: liar{starts: apart, use: map[string]resource.Vector{"n0": cpu(1)}}, want: "node n0 using"},
		"queue total":   {liar: liar{starts: apart, queueUse: cpu(1)}, want: "queue root using"},
		"job cap":       {queue: func(q *policy.Queue) { q.MaxJobs = new(1) }, liar: liar{starts: apart}, want: "b went past a limit"},
		"user limit": {
			queue: func(q *policy.Queue) {
				q.Limits = []policy.Limit{{Users: []string{policy.Anyone}, Maximum: resource.Amounts{resource.CPUName: 1}}}
			},
			spec: engine.Spec{Request: cpu(1)}, liar: liar{starts: apart}, want: "b went past a limit",
		},
		"drivers": {
			queue: func(q *policy.Queue) { q.Drivers = &policy.DriverLimit{Share: 0.1, Of: policy.OfCapacity} },
			spec:  engine.Spec{Request: cpu(1), Driver: true}, liar: liar{starts: apart}, want: "b went past a limit",
		},
		"locality":  {spec: engine.Spec{Prefer: []engine.Preference{{Filter: everything{}}}}, liar: liar{starts: apart}, want: "a broke a constraint"},
		"no reason": {spec: engine.Spec{Request: cpu(4)}, want: "2 waiting tasks have no reason"},
		"false reason": {
			spec: engine.Spec{Request: cpu(4)}, want: "false reason",
			liar: liar{waits: []engine.Wait{wait("a", engine.NoNode), wait("b", engine.QueueFull)}},
		},
		"too much demand": {
			spec: engine.Spec{Request: cpu(5)}, want: "more than queue root.q admits",
			liar: liar{waits: []engine.Wait{wait("a", engine.NoNode), wait("b", engine.NoNode)}},
		},
		"too little demand": {
			spec: engine.Spec{Request: cpu(4)}, want: "b is not demand",
			liar: liar{waits: []engine.Wait{wait("a", engine.NoNode), {Task: "b", Queue: "root.q", Reason: engine.Reason{Kind: engine.QueueFull, SpokenFor: true}}}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			queue := policy.NewLeaf("q")
			queue.Maximum = policy.Size{resource.CPUName: {Amount: 8}}
			if test.queue != nil {
				test.queue(queue)
			}
			names, p := resource.NewNames(), policy.New(policy.NewParent(policy.RootName, queue))
			p.Nodes.NodeDelay = time.Second
			test.liar.Engine = engine.New(names, p)
			a := New(&test.liar, names, p)
			task := func(id string) engine.Task {
				return engine.Task{ID: id, Job: map[bool]string{false: id}[test.gang], Origin: policy.Origin{Requested: "q"}, Spec: &test.spec}
			}
			errs := []error{a.SetNode(engine.Node{Name: "n0", Capacity: cpu(3)}), a.SetNode(engine.Node{Name: "n1", Capacity: cpu(3)})}
			if test.gang {
				errs = append(errs, a.Submit(task("a"), task("b")))
			} else {
				errs = append(errs, a.Submit(task("a")), a.Submit(task("b")))
			}
			a.Step(time.Time{}, 10)
			a.Waiting()
			if a.Err() == nil || !strings.Contains(a.Err().Error(), test.want) {
				t.Errorf("got %v, want %q (setting up gave %v)", a.Err(), test.want, errs)
			}
		})
	}
}
