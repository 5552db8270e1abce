package engine_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/affinity"
	"github.com/allot-scheduler/allot/internal/engine/audit"
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

// world is a small cluster in which anything can happen. The same seed and the same decisions give the same events.
type world struct {
	*rand.Rand
	names     *resource.Names
	rare      string // a resource that is numbered past a vector's inline part
	specs     []*model.Spec
	now       time.Time
	known     []string // tasks
	placed    []string
	victims   []string
	described []model.Task
	current   *policy.Policy // nil until it has been replaced
	// exactGangs leaves out the gangs whose search is greedy, where it matters when they are tried.
	exactGangs bool
	hasPools   bool
	isTimed    bool // its tasks declare run times
	operator   *operator
}

var queuePaths = []string{"a", "b", "p.c", "p.d", "p.q.e", "p.q.f", "made.x", "made.y", "made.x.z", ""}

func newWorld(seed uint64) *world {
	w := &world{Rand: rand.New(rand.NewPCG(seed, 0)), names: resource.NewNames(), now: time.Unix(0, 0)}
	for i := range 6 {
		w.rare = fmt.Sprint("example.com/device", i)
		w.names.ID(w.rare)
	}
	w.isTimed, w.operator = w.oneIn(2), newOperator(seed)
	for range 10 {
		w.specs = append(w.specs, w.spec())
	}
	return w
}

func pick[T any](w *world, choices ...T) T { return choices[w.IntN(len(choices))] }

func (w *world) oneIn(n int) bool { return w.IntN(n) == 0 }

func (w *world) origin() policy.Origin {
	o := policy.Origin{
		Requested: pick(w, queuePaths...), User: pick(w, "ann", "bob", "cy"), Groups: pick(w, nil, []string{"red"}),
	}
	if w.oneIn(10) {
		o.Quota = &policy.NamespaceQuota{Maximum: w.limit(10), MaxJobs: w.jobCap()}
	}
	return o
}

func (w *world) spec() *model.Spec {
	spec := asks(w.Int64N(5), w.Int64N(4), pick[int64](w, 0, 0, 0, 1, 2))
	spec.Request = spec.Request.With(w.names.ID(w.rare), pick[int64](w, 0, 0, 0, 1))
	spec.Traits = traits("app", pick(w, "x", "y", "z"))
	if w.oneIn(4) {
		confined(spec, "disk", "ssd")
	}
	for spec.Driver = w.oneIn(4); w.oneIn(4); {
		spec.Prefer = append(spec.Prefer, model.Preference{
			Filter: labelled("zone", pick(w, "0", "1")), Weight: 1 + w.IntN(2), Rack: w.oneIn(2),
		})
	}
	spec.Daemon, spec.NeverEvicts, spec.OptOut = w.oneIn(15), w.oneIn(15), w.oneIn(6)
	spec.Irreplaceable, spec.Service = w.oneIn(6), pick(w, "", "", "", "web", "db")
	if spec.Filter == nil && w.oneIn(2) {
		spec.Filter = anyNode
	}
	if w.oneIn(4) {
		spec.DisruptionBudgets = pick(w, []string{"one"}, []string{"one"}, []string{"one", "other"})
		spec.Unready = w.oneIn(4)
	}
	partners := app(pick(w, "x", "y", "z"))
	for w.oneIn(3) {
		rule := affinity.Rule{
			Kind: pick(w, affinity.Affinity, affinity.AntiAffinity, affinity.Spread, affinity.Spread,
				affinity.Exclusive, affinity.Attraction),
			Weight:   pick(w, -2, 1, 3),
			Selector: app(pick(w, "x", "y", "z")),
			Key:      pick(w, "zone", "disk", ""),
		}
		switch rule.Kind {
		case affinity.Affinity:
			rule.Selector = partners
		case affinity.Exclusive: // which both sides declare
			rule.Selector, rule.Key, spec.Traits.Labels["port"] = selector{labelled("port", "80")}, "", "80"
		case affinity.Spread:
			rule.MaxSkew, rule.MinDomains = w.IntN(3), pick(w, 1, 1, 3)
			rule.Scope = pick[affinity.Scope](w, nil, labelled("disk", "ssd"))
		}
		spec.Rules = append(spec.Rules, rule)
	}
	return spec
}

func (w *world) nodeName() string { return fmt.Sprint("n", w.IntN(12)) }

func (w *world) node() model.Node {
	capacity := amounts(2+w.Int64N(8), 2+w.Int64N(8), pick[int64](w, 0, 4)).With(w.names.ID(w.rare), w.Int64N(3))
	node := model.Node{
		Name: w.nodeName(), Capacity: capacity,
		Traits: traits("disk", pick(w, "ssd", "hdd"), "avoid", pick(w, "", "", "", "!")),
	}
	if !w.oneIn(6) {
		node.Traits.Labels["zone"] = fmt.Sprint(w.IntN(3))
	}
	if !w.oneIn(6) {
		node.Traits.Labels["rack"] = fmt.Sprint(w.IntN(2))
	}
	return node
}

// group may give the members of a gang levels, and divide them into parts.
func (w *world) group(gang []model.Task) []model.Task {
	if !w.oneIn(4) {
		return gang
	}
	whole := model.Group{Required: pick(w, "", "zone", "zone", "rack"), Preferred: pick(w, "", "zone", "rack")}
	part, size := model.Group{Required: pick(w, "", "rack"), Preferred: pick(w, "", policy.HostnameLabel)}, w.IntN(3)
	for i := range gang {
		gang[i].Topology = model.Topology{whole}
		if size > 0 {
			part.Name = fmt.Sprint(i / size)
			gang[i].Topology = append(gang[i].Topology, part)
		}
	}
	return gang
}

func (w *world) task() model.Task {
	id := fmt.Sprint("t", w.Uint32())
	if len(w.known) > 0 && w.oneIn(10) {
		id = pick(w, w.known...)
	} else {
		w.known = append(w.known, id)
	}
	task := model.Task{
		ID:       id,
		Job:      fmt.Sprint("j", w.IntN(6)),
		Origin:   w.origin(),
		Priority: pick[int32](w, 0, 0, 1, 5),
		Created:  w.now.Add(-time.Duration(w.IntN(3)) * time.Second),
		Spec:     pick(w, w.specs...),
		Grace:    pick(w, 0, 5*time.Second, 5*time.Second, time.Minute),
	}
	task.Resumes = w.oneIn(20)
	task.Replacement, task.ReplacementNode = w.oneIn(20), w.nodeName()
	task.IsGrowth = task.Replacement && len(task.Job)%2 == 0
	if w.isTimed {
		task.RunTime = pick(w, 0, 10*time.Second, 30*time.Second, 100*time.Second, 500*time.Second)
	}
	w.described = append(w.described, task)
	return task
}

func (w *world) gang() []model.Task {
	first := w.task()
	first.Timeout = pick(w, 0, 20*time.Second)
	first.Separable = w.oneIn(6)
	gang, mixed := []model.Task{first}, !w.exactGangs && w.oneIn(2)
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
		w.current = w.policy()
		e.SetPolicy(w.current)
		w.operator.recall(e, w.current, w.now)
	case roll < 19 && w.current != nil:
		e.SetPolicy(w.current)
		w.operator.recall(e, w.current, w.now)
	case roll < 50:
		return e.Submit(w.task())
	case roll < 56:
		return e.Submit(w.group(w.gang())...)
	case roll < 58:
		return e.Adopt(w.task(), w.nodeName())
	case roll < 59 && len(w.described) > 0:
		again := pick(w, w.described...)
		again.Spec = pick(w, w.specs...)
		return e.Adopt(again, w.nodeName())
	case roll < 60:
		task := w.task()
		return e.Occupy(task.ID, task.Spec, w.nodeName())
	case roll < 61:
		w.changeBudget(e)
	case len(w.placed) == 0:
	case roll < 62:
		e.EvictionFailed(pick(w, w.placed...), w.now)
	case roll < 64:
		e.SetTerminating(pick(w, w.placed...), w.now.Add(pick(w, 0, 0, time.Minute, time.Hour)))
	case roll < 68:
		e.StartFailed(w.placed[len(w.placed)-1], w.now)
	case roll < 76:
		e.Remove(pick(w, w.known...))
	default:
		i := w.IntN(len(w.placed))
		e.Remove(w.placed[i])
		w.placed = slices.Delete(w.placed, i, i+1)
	}
	return nil
}

func (w *world) changeBudget(e audit.Engine) {
	name := pick(w, "one", "one", "other")
	if w.oneIn(8) {
		e.RemoveDisruptionBudget(name)
	} else {
		figures := model.DisruptionBudget{Allowed: w.IntN(3), Healthy: w.IntN(4), IsRetries: w.oneIn(3)}
		e.SetDisruptionBudget(name, figures)
	}
}

var errBusy = errors.New("the engine always has more to do")

// history is what an engine said during a run.
type history struct {
	decisions                              []string
	starts, cancelled, reservations, moves int
	rules                                  map[model.Rule]int // of the plans that had victims
	waits                                  []model.Wait
}

// run drives an engine through random events and steps, calling beforeStep before each step.
func (w *world) run(e audit.Engine, beforeStep func()) (h history, err error) {
	for range 150 {
		for range 1 + w.IntN(4) {
			if err := w.happen(e); err != nil {
				return h, err
			}
		}
		w.now = w.now.Add(time.Duration(w.IntN(3000))*time.Millisecond + w.operator.act(e, w.now))
		// Events also come between the steps of an unfinished round.
		for more, interrupted, steps := true, w.oneIn(4), 0; more; more = more && !interrupted {
			steps++
			if steps > 1000 {
				return h, errBusy
			}
			beforeStep()
			more = w.step(e, pick(w, 1, 1, 100), &h)
		}
		if w.oneIn(5) {
			h.waits = slices.AppendSeq(h.waits, e.UpdateDemand().All)
		}
		// Most victims go soon, and some never do.
		w.victims = slices.DeleteFunc(w.victims, func(id string) bool {
			goes := w.oneIn(3)
			if goes && !w.oneIn(8) {
				e.Remove(id)
			}
			return goes
		})
	}
	return h, nil
}

func (w *world) step(e audit.Engine, limit int, h *history) (more bool) {
	decided, more := e.Step(w.now, limit)
	for _, start := range decided.Starts {
		h.decisions, w.placed = append(h.decisions, fmt.Sprint(start)), append(w.placed, start.Task)
	}
	for _, plan := range decided.Plans {
		h.decisions = append(h.decisions, fmt.Sprint(plan))
		if plan.DryRun || len(plan.Victims) == 0 {
			continue
		} else if h.rules == nil {
			h.rules = map[model.Rule]int{}
		}
		h.rules[plan.Rule]++
		for _, v := range plan.Victims {
			w.victims = append(w.victims, v.Task)
			if v.MovesTo != "" {
				h.moves++
			}
		}
	}
	h.starts += len(decided.Starts)
	h.cancelled += len(decided.Cancelled)
	h.reservations += len(e.Reservations())
	return more
}
