package audit

import (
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

func (l *liar) UpdateDemand() []model.Wait                       { return l.waits }
func (l *liar) NodeUse() iter.Seq2[string, resource.Vector] { return maps.All(l.use) }

func (l *liar) Queues() iter.Seq[model.QueueView] {
	return func(yield func(model.QueueView) bool) {
		for q := range l.Engine.Queues() {
			if q.Used = l.queueUse; !yield(q) {
				return
			}
		}
	}
}

type everything struct{}

func (everything) Key() string                    { return "everything" }
func (everything) Requires() affinity.Label       { return affinity.Label{} }
func (everything) Matches(affinity.Traits) bool   { return true }
func (everything) Refuses(affinity.Traits) string { return "refused" }

func (everything) Aversion(affinity.Traits) int { return 0 }

func cpu(amount int64) resource.Vector { return resource.Vector{}.With(resource.CPU, amount) }

func TestEveryLieIsCaught(t *testing.T) {
	start := func(task, node string) model.Start { return model.Start{Task: task, Node: node, Queue: "root.q"} }
	wait := func(task string, kind model.ReasonKind) model.Wait {
		return model.Wait{Task: task, Queue: "root.q", Reason: model.Reason{Kind: kind, Detail: "root.q"}}
	}
	ruled := func(kind affinity.Kind) model.Spec {
		return model.Spec{Rules: []affinity.Rule{{Kind: kind, Selector: everything{}, MaxSkew: 1}}}
	}
	together, apart := []model.Start{start("a", "n0"), start("b", "n0")}, []model.Start{start("a", "n0"), start("b", "n1")}
	// Two tasks, a and b, wait in a queue with a maximum of 8 CPUs. Two nodes have 3 each.
	for name, test := range map[string]struct {
		spec  model.Spec
		gang  bool
		queue func(*policy.Queue)
		liar  liar
		want  string
	}{
		"node":          {spec: model.Spec{Request: cpu(2)}, liar: liar{starts: together}, want: "b overcommitted node n0"},
		"maximum":       {spec: model.Spec{Request: cpu(9)}, liar: liar{starts: apart}, want: "a went past a limit"},
		"absent node":   {liar: liar{starts: []model.Start{start("a", "gone")}}, want: "not in the cluster"},
		"twice":         {liar: liar{starts: []model.Start{start("a", "n0"), start("a", "n1")}}, want: "was not waiting"},
		"filter":        {spec: model.Spec{Filter: everything{}}, liar: liar{starts: apart}, want: "a broke a constraint"},
		"affinity":      {spec: ruled(affinity.Affinity), liar: liar{starts: apart}, want: "b broke a constraint"},
		"anti-affinity": {spec: ruled(affinity.AntiAffinity), liar: liar{starts: together}, want: "b broke a constraint"},
		"spread":        {spec: ruled(affinity.Spread), liar: liar{starts: together}, want: "b broke a constraint"},
		"half a gang":   {gang: true, liar: liar{starts: apart[:1]}, want: gangsAreWhole},
		"idle task":     {liar: liar{starts: apart[:1]}, want: nothingIdles},
		"idle gang":     {gang: true, spec: model.Spec{Request: cpu(3)}, want: nothingIdles},
		"total":         {liar: liar{starts: apart, use: map[string]resource.Vector{"n0": cpu(1)}}, want: "node n0 using"},
		"queue total":   {liar: liar{starts: apart, queueUse: cpu(1)}, want: "queue root using"},
		"job cap":       {queue: func(q *policy.Queue) { q.MaxJobs = new(1) }, liar: liar{starts: apart}, want: "b went past a limit"},
		"user limit": {
			queue: func(q *policy.Queue) {
				q.Limits = []policy.Limit{{Users: []string{policy.Anyone}, Maximum: resource.Amounts{resource.CPUName: 1}}}
			},
			spec: model.Spec{Request: cpu(1)}, liar: liar{starts: apart}, want: "b went past a limit",
		},
		"drivers": {
			queue: func(q *policy.Queue) { q.Drivers = &policy.DriverLimit{Share: 0.1, Of: policy.OfCapacity} },
			spec:  model.Spec{Request: cpu(1), Driver: true}, liar: liar{starts: apart}, want: "b went past a limit",
		},
		"locality":  {spec: model.Spec{Prefer: []model.Preference{{Filter: everything{}}}}, liar: liar{starts: apart}, want: "a broke a constraint"},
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
			liar: liar{waits: []model.Wait{wait("a", model.NoNode), {Task: "b", Queue: "root.q", Reason: model.Reason{Kind: model.QueueFull, QuotaCommitted: true}}}},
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
			task := func(id string) model.Task {
				return model.Task{ID: id, Job: map[bool]string{false: id}[test.gang], Origin: policy.Origin{Requested: "q"}, Spec: &test.spec}
			}
			errs := []error{a.SetNode(model.Node{Name: "n0", Capacity: cpu(3)}), a.SetNode(model.Node{Name: "n1", Capacity: cpu(3)})}
			if test.gang {
				errs = append(errs, a.Submit(task("a"), task("b")))
			} else {
				errs = append(errs, a.Submit(task("a")), a.Submit(task("b")))
			}
			a.Step(time.Time{}, 10)
			a.UpdateDemand()
			if a.Err() == nil || !strings.Contains(a.Err().Error(), test.want) {
				t.Errorf("got %v, want %q (setting up gave %v)", a.Err(), test.want, errs)
			}
		})
	}
}
