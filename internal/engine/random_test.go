package engine_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/allot-scheduler/allot/internal/audit"
	"github.com/allot-scheduler/allot/internal/engine"
	"github.com/allot-scheduler/allot/internal/engine/topology"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

// world is a small cluster in which anything can happen. The same seed and the same decisions give the same events.
type world struct {
	*rand.Rand
	names     *resource.Names
	rare      string // a resource that is numbered past a vector's inline part
	specs     []*engine.Spec
	now       time.Time
	known     []string // tasks
	placed    []string
	described []engine.Task
	// exactGangs leaves out the gangs whose search is greedy, where it matters when they are tried.
	exactGangs bool
}

var queuePaths = []string{"a", "b", "p.c", "p.d", "p.q.e", "p.q.f", "made.x", "made.y", "made.x.z", ""}

func newWorld(seed uint64) *world {
	w := &world{Rand: rand.New(rand.NewPCG(seed, 0)), names: resource.NewNames(), now: time.Unix(0, 0)}
	for i := range 6 {
		w.rare = fmt.Sprint("example.com/device", i)
		w.names.ID(w.rare)
	}
	for range 10 {
		w.specs = append(w.specs, w.spec())
	}
	return w
}

func pick[T any](w *world, choices ...T) T { return choices[w.IntN(len(choices))] }

func (w *world) oneIn(n int) bool { return w.IntN(n) == 0 }

func (w *world) limit(most int64) resource.Amounts {
	limit := resource.Amounts{}
	for _, name := range []string{resource.CPUName, resource.MemoryName, resource.GPUName, w.rare} {
		if w.oneIn(5) {
			limit[name] = w.Int64N(most)
		}
	}
	return limit
}

func (w *world) size(most int64, kinds ...policy.PortionKind) policy.Size {
	size, kind := policy.FixedSize(w.limit(most)), pick(w, kinds...)
	for _, name := range size.Names() {
		if kind != policy.Fixed {
			size[name] = policy.Portion{Kind: kind, Value: float64(w.IntN(60))}
		}
	}
	return size
}

func (w *world) jobCap() *int {
	if w.oneIn(5) {
		return new(w.IntN(5))
	}
	return nil
}

func (w *world) orderKeys(last, special policy.OrderKey) []policy.OrderKey {
	keys := []policy.OrderKey{policy.ByArrival, policy.ByShare, policy.ByPriority, special}
	if special == policy.BySize {
		keys = []policy.OrderKey{policy.ByArrival, policy.ByPriority, pick(w, policy.ByShare, policy.BySize)}
	}
	w.Shuffle(len(keys), func(i, j int) { keys[i], keys[j] = keys[j], keys[i] })
	return keys[:slices.Index(keys, last)+1]
}

func (w *world) limitUsers(q *policy.Queue) {
	for _, who := range []policy.Limit{{Users: []string{"ann"}}, {Users: []string{policy.Anyone}}, {Groups: []string{"red"}}, {Groups: []string{policy.Anyone}}} {
		if who.Maximum, who.MaxJobs = w.limit(15), w.jobCap(); w.oneIn(6) {
			q.Limits = append(q.Limits, who)
		}
	}
	if w.oneIn(3) {
		q.UserLimit = &policy.UserLimit{MinimumPercent: pick(w, 100.0, 50, 0, 0), Factor: pick(w, 0, 0, 1, 2.5), Weights: map[string]float64{"bob": pick(w, 1, 0.5, 2)}}
	}
	if w.oneIn(3) {
		q.Drivers = &policy.DriverLimit{Share: pick(w, 0.1, 0.3), Of: pick(w, policy.OfCapacity, policy.OfFairShare)}
	}
}

func (w *world) queue(q *policy.Queue) *policy.Queue {
	q.Weight, q.MaxJobs, q.Stopped = float64(w.IntN(4)), w.jobCap(), w.oneIn(40)
	q.Guarantee, q.Maximum = w.size(8, policy.Fixed, policy.OfParent, policy.Weighted), w.size(20, policy.Fixed, policy.OfParent, policy.OfCluster)
	q.Order, q.QueueOrder = w.orderKeys(policy.ByArrival, policy.BySize), w.orderKeys(policy.ByShare, policy.ByGuarantee)
	q.ShareBy, q.ShareOn = pick(w, policy.ShareBases...), pick(w, nil, []string{resource.MemoryName})
	q.PriorityOffset, q.PriorityFence, q.CreateDepth = pick[int32](w, 0, 0, 3, -2), w.oneIn(5), pick(w, 1, 2)
	q.LargestTask = pick(w, nil, nil, nil, resource.Amounts{resource.CPUName: 3})
	w.limitUsers(q)
	if q.Parent {
		w.queue(q.Template)
		q.Children = slices.DeleteFunc(q.Children, func(child *policy.Queue) bool { return w.queue(child) == nil || w.oneIn(12) })
	}
	return q
}

func (w *world) policy() *policy.Policy {
	p := tree(pick(w, leaf("a"), leaf("a"), policy.NewParent("a")), leaf("b"), policy.NewParent("made"),
		policy.NewParent("p", leaf("c"), leaf("d"), pick(w, policy.NewParent("q", leaf("e"), leaf("f")), leaf("q"))))
	w.queue(p.Root)
	p.Root.Guarantee, p.Root.MaxJobs, p.Root.Stopped = nil, nil, false
	p.Placement, p.FirstTaskPlacesJob = []policy.Rule{{Queue: policy.RequestedVariable, Create: !w.oneIn(4)}}, w.oneIn(5)
	p.AdmitInOrder, p.DrainDropped = w.oneIn(3), w.oneIn(2)
	p.Nodes.Strategy = pick(w, policy.Spread, policy.BinPack)
	p.Nodes.NodeDelay, p.Nodes.RackDelay = pick(w, 0, 5*time.Second), pick(w, 0, 9*time.Second, policy.Never)
	return p
}

func (w *world) origin() policy.Origin {
	o := policy.Origin{Requested: pick(w, queuePaths...), User: pick(w, "ann", "bob", "cy"), Groups: pick(w, nil, []string{"red"})}
	if w.oneIn(10) {
		o.Wishes = &policy.NamespaceWishes{Maximum: w.limit(10), MaxJobs: w.jobCap()}
	}
	return o
}

func (w *world) spec() *engine.Spec {
	spec := asks(w.Int64N(5), w.Int64N(4), pick[int64](w, 0, 0, 0, 1, 2))
	spec.Request = spec.Request.With(w.names.ID(w.rare), pick[int64](w, 0, 0, 0, 1))
	spec.Traits = traits("app", pick(w, "x", "y", "z"))
	if w.oneIn(4) {
		spec.Filter = labelled("disk", "ssd")
	}
	for spec.Driver = w.oneIn(4); w.oneIn(4); {
		spec.Prefer = append(spec.Prefer, engine.Preference{Filter: labelled("zone", pick(w, "0", "1")), Weight: 1 + w.IntN(2), Rack: w.oneIn(2)})
	}
	partners := app(pick(w, "x", "y", "z"))
	for w.oneIn(3) {
		rule := topology.Rule{
			Kind:     pick(w, topology.Affinity, topology.AntiAffinity, topology.Spread, topology.Spread, topology.Exclusive, topology.Attraction),
			Weight:   pick(w, -2, 1, 3),
			Selector: app(pick(w, "x", "y", "z")),
			Key:      pick(w, "zone", "disk", ""),
		}
		switch rule.Kind {
		case topology.Affinity:
			rule.Selector = partners
		case topology.Spread:
			rule.MaxSkew, rule.MinDomains = w.IntN(3), pick(w, 1, 1, 3)
			rule.Scope = pick[topology.Scope](w, nil, labelled("disk", "ssd"))
		}
		spec.Rules = append(spec.Rules, rule)
	}
	return spec
}

func (w *world) nodeName() string { return fmt.Sprint("n", w.IntN(12)) }

func (w *world) node() engine.Node {
	capacity := amounts(2+w.Int64N(8), 2+w.Int64N(8), pick[int64](w, 0, 4)).With(w.names.ID(w.rare), w.Int64N(3))
	node := engine.Node{Name: w.nodeName(), Capacity: capacity, Traits: traits("disk", pick(w, "ssd", "hdd"))}
	if !w.oneIn(6) {
		node.Traits.Labels["zone"] = fmt.Sprint(w.IntN(3))
	}
	return node
}

func (w *world) task() engine.Task {
	id := fmt.Sprint("t", w.Uint32())
	if len(w.known) > 0 && w.oneIn(10) {
		id = pick(w, w.known...)
	} else {
		w.known = append(w.known, id)
	}
	task := engine.Task{
		ID:       id,
		Job:      fmt.Sprint("j", w.IntN(6)),
		Origin:   w.origin(),
		Priority: pick[int32](w, 0, 0, 1, 5),
		Created:  w.now.Add(-time.Duration(w.IntN(3)) * time.Second),
		Spec:     pick(w, w.specs...),
	}
	w.described = append(w.described, task)
	return task
}

func (w *world) gang() []engine.Task {
	first := w.task()
	gang, mixed := []engine.Task{first}, !w.exactGangs && w.oneIn(2)
	if w.exactGangs && len(first.Spec.Rules) > 0 {
		return gang
	}
	for i := range 1 + w.IntN(4) {
		member := first
		member.ID = fmt.Sprint("g", w.Uint32(), "-", i)
		if mixed {
			member.Spec = pick(w, w.specs...)
		}
		gang, w.known = append(gang, member), append(w.known, member.ID)
	}
	return gang
}

// happen applies one random event.
func (w *world) happen(e audit.Engine) error {
	switch roll := w.IntN(100); {
	case roll < 12:
		return e.SetNode(w.node())
	case roll < 15:
		e.RemoveNode(w.nodeName())
	case roll < 17:
		e.SetPolicy(w.policy())
	case roll < 50:
		return e.Submit(w.task())
	case roll < 56:
		return e.Submit(w.gang()...)
	case roll < 58:
		return e.Adopt(w.task(), w.nodeName())
	case roll < 59 && len(w.described) > 0:
		again := pick(w, w.described...)
		again.Spec = pick(w, w.specs...)
		return e.Adopt(again, w.nodeName())
	case roll < 60:
		task := w.task()
		return e.Occupy(task.ID, task.Spec, w.nodeName())
	case len(w.placed) == 0:
	case roll < 64:
		e.Leave(pick(w, w.placed...))
	case roll < 68:
		e.Refuse(w.placed[len(w.placed)-1], w.now)
	case roll < 76:
		e.Remove(pick(w, w.known...))
	default:
		i := w.IntN(len(w.placed))
		e.Remove(w.placed[i])
		w.placed = slices.Delete(w.placed, i, i+1)
	}
	return nil
}

// history is what an engine said during a run.
type history struct {
	starts []engine.Start
	waits  []engine.Wait
}

// run drives an engine through random events and steps, calling beforeStep before each step.
func (w *world) run(e audit.Engine, beforeStep func()) (h history, err error) {
	for range 150 {
		for range 1 + w.IntN(4) {
			if err := w.happen(e); err != nil {
				return h, err
			}
		}
		w.now = w.now.Add(time.Duration(w.IntN(3000)) * time.Millisecond)
		// Events also come between the steps of an unfinished round.
		for more, interrupted := true, w.oneIn(4); more; more = more && !interrupted {
			var starts []engine.Start
			beforeStep()
			starts, more = e.Step(w.now, pick(w, 1, 1, 100))
			for _, start := range starts {
				h.starts, w.placed = append(h.starts, start), append(w.placed, start.Task)
			}
		}
		if w.oneIn(5) {
			h.waits = append(h.waits, e.Waiting()...)
		}
	}
	return h, nil
}
