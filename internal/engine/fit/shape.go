package fit

import (
	"cmp"
	"encoding/binary"
	"maps"
	"slices"
	"strconv"

	"github.com/allot-scheduler/allot/internal/engine/affinity"
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/engine/side"
	"github.com/allot-scheduler/allot/internal/engine/state"
	"github.com/allot-scheduler/allot/internal/resource"
)

// Shape is all that decides which node a task gets. Tasks of one shape share their answers, whatever their queues.
type Shape struct {
	ID  side.ID
	Seq int64

	// A step in a full cluster reads these of every active shape, so they stand together.
	best    state.Cached[*state.Node]
	noFit   noFit
	Request resource.Vector

	state.Billing
	Checks affinity.Checks
	// Tasks that differ in these get the same nodes, but are not counted alike, or do not preempt alike.
	Driver, Daemon, MayPreempt bool

	hasTopology, hasGPUs bool
	required             string // the widest label
	filter               *cachedFilter
	prefer               []preference
	locality             Locality
	claims               model.Claims
	surcharge            resource.Vector
	shared               []model.SharedClaim
	service              *state.Service

	shapes *Shapes
	key    string
	needs  int // that have the shape
	places state.Cached[int]
}

type preference struct {
	filter *cachedFilter
	weight int
	rack   bool
	only   *model.NodeList
}

// Shapes is the shapes that some waiting task has, and their filters.
type Shapes struct {
	// Unknowns counts the times that a node's answer to some claims was not known yet.
	Unknowns int

	cluster *state.Cluster
	tasks   *state.Tasks
	ids     side.IDs
	byKey   map[string]*Shape
	filters map[string]*cachedFilter
	daemons int
	key     []byte // scratch
}

// HasDaemons reports whether some shape is a daemon's.
func (ss *Shapes) HasDaemons() bool { return ss.daemons > 0 }

// ShapeOf returns a task's shape in a flavor. The caller must put a new shape into a [Need], or it is never dropped.
func (ss *Shapes) ShapeOf(t *state.Task, flavor state.Flavor, locality Locality) *Shape {
	checks, locality, option, pool := t.Member.Checks(), locality.of(t), t.OptionAt(flavor.Option), flavor.Pool
	ss.key = append(checks.AppendKey(ss.key[:0]), byte(locality), byte(flavor.Option))
	ss.key = appendTaskKey(appendOptionKey(ss.key, option), t)
	if pool != (state.PoolAssignment{}) {
		ss.key = append(appendIf(appendIf(ss.key, 's', pool.Separate), 'b', pool.Borrowed), '@')
		ss.key = append(ss.key, pool.Name...)
	}
	if s := ss.byKey[string(ss.key)]; s != nil {
		return s
	}
	s := &Shape{
		ID: ss.ids.New(), Seq: ss.cluster.NextSeq(), shapes: ss, key: string(ss.key),
		Request: option.Spec.Request, surcharge: option.Spec.Surcharge, Checks: checks,
		Billing: state.Billing{Flavor: flavor, Charge: new(ss.cluster.ChargeOf(option.Spec, pool))},
		Driver:  t.Spec.Driver, Daemon: t.Spec.Daemon, MayPreempt: !t.Spec.NeverEvicts,
		filter: ss.useFilter(t.Spec.Filter), locality: locality, claims: option.Claims, service: t.Service,
		hasTopology: len(t.Topology) > 0, required: t.Topology.Required(),
		hasGPUs: ss.cluster.Mix.HasGPUs(&option.Spec.Request), shared: option.Spec.SharedClaims,
	}
	for _, p := range t.Spec.Prefer {
		s.prefer = append(s.prefer, preference{ss.useFilter(p.Filter), p.Weight, p.Rack, p.Only})
	}
	ss.byKey[s.key] = s
	if s.Daemon {
		ss.daemons++
	}
	return s
}

// appendOptionKey appends bytes that are the same exactly for alike options, and are no prefix of another option's.
func appendOptionKey(key []byte, option model.Option) []byte {
	key = option.Spec.Surcharge.AppendKey(option.Spec.Request.AppendKey(key))
	if option.Claims != nil {
		key = strconv.AppendQuote(append(key, 'c'), option.Claims.Key())
	}
	for _, claim := range option.Spec.SharedClaims {
		if !claim.IsCharged {
			key = claim.Request.Add(claim.Surcharge).AppendKey(strconv.AppendQuote(append(key, 'j'), claim.Name))
		}
	}
	return append(key, 0)
}

// appendTaskKey does the same for the rest of a task.
func appendTaskKey(key []byte, t *state.Task) []byte {
	key = appendFilterKey(key, t.Spec.Filter)
	key = appendIf(key, 'd', t.Spec.Driver)
	key = appendIf(key, 'D', t.Spec.Daemon)
	key = appendIf(key, 'e', !t.Spec.NeverEvicts)
	if t.Service != nil {
		key = strconv.AppendQuote(append(key, 's'), t.Spec.Service)
	}
	for _, g := range t.Topology {
		key = strconv.AppendQuote(strconv.AppendQuote(append(key, 't'), g.Required), g.Preferred)
	}
	for _, p := range t.Spec.Prefer {
		key = append(appendIf(key, 'r', p.Rack), 'p')
		key = appendFilterKey(binary.AppendVarint(key, int64(p.Weight)), p.Filter)
	}
	return append(key, 0)
}

func appendIf(key []byte, tag byte, condition bool) []byte {
	if condition {
		return append(key, tag)
	}
	return key
}

func appendFilterKey(key []byte, f model.Filter) []byte {
	if f == nil {
		return append(key, 0)
	}
	return append(binary.AppendUvarint(key, uint64(len(f.Key())+1)), f.Key()...)
}

// Need is all that the check has to know of the tasks that start together.
type Need struct {
	// Shapes has one shape for each task.
	Shapes []*Shape
	// Request is of nodes, and Ask is of accounts.
	Request resource.Vector
	Ask     Ask
	// Smallest is what every one of the tasks requests at least.
	Smallest resource.Vector
	// Borrows is set if some task is in a pool that is only lent to its queue.
	Borrows bool
	// HasTopology is set if some task is in a group, and Required is a label that one of the groups requires, if any.
	HasTopology bool
	Required    string
	// HasRules is set if some rule between tasks can stop one of the tasks, or draws it to some nodes.
	HasRules bool
}

// Ask is what some tasks would add to their accounts.
type Ask struct {
	state.Use
	// Largest is the most that any one task requests.
	Largest resource.Vector
	// Joins has the shared claims that other tasks pay for, each with the charge that may pass on.
	Joins map[string]resource.Vector
}

// NewNeed keeps some shapes until [Shapes.Release].
func NewNeed(shapes []*Shape) *Need {
	n := &Need{Shapes: shapes, Ask: Ask{Joins: joinedClaims(shapes)}}
	if len(shapes) > 0 {
		n.Smallest = shapes[0].Request
	}
	for _, s := range shapes {
		s.needs++
		n.Smallest = n.Smallest.Min(s.Request)
		use := state.Use{Used: *s.Charge}
		if s.Driver {
			use.Drivers, use.DriversUse = 1, *s.Charge
		}
		n.Request = n.Request.Add(s.Request)
		n.Ask.Add(use)
		n.Ask.Largest = n.Ask.Largest.Max(s.Request.Add(s.surcharge))
		n.Borrows, n.HasRules = n.Borrows || s.Pool.Borrowed, n.HasRules || len(s.Checks) > 0
		n.HasTopology, n.Required = n.HasTopology || s.hasTopology, cmp.Or(n.Required, s.required)
	}
	return n
}

// RetainAll keeps every shape, with what other packages know of it, until the result is released.
func (ss *Shapes) RetainAll() *Need { return NewNeed(slices.Collect(maps.Values(ss.byKey))) }

// Release drops the shapes that no other need has.
func (ss *Shapes) Release(n *Need) {
	for _, s := range n.Shapes {
		s.needs--
		if s.needs > 0 {
			continue
		}
		delete(ss.byKey, s.key)
		ss.ids.Free(s.ID)
		if s.Daemon {
			ss.daemons--
		}
		ss.dropFilter(s.filter)
		for _, p := range s.prefer {
			ss.dropFilter(p.filter)
		}
	}
}

// Role is the tasks of one shape.
type Role struct {
	Shape   *Shape
	Members int
}

// Roles returns them in the order of their first members.
func (n *Need) Roles() (roles []Role) {
	indexOf := map[*Shape]int{}
	for _, s := range n.Shapes {
		if _, known := indexOf[s]; !known {
			indexOf[s] = len(roles)
			roles = append(roles, Role{Shape: s})
		}
		roles[indexOf[s]].Members++
	}
	return roles
}

// AlikeAtHead counts the shapes from the first of a list up to the first that differs.
func AlikeAtHead(shapes []*Shape) (count int) {
	for count < len(shapes) && shapes[count] == shapes[0] {
		count++
	}
	return count
}

// HasLocality reports whether some task takes only nodes that it prefers.
func (n *Need) HasLocality() bool {
	return slices.ContainsFunc(n.Shapes, func(s *Shape) bool { return s.locality != Anywhere })
}

// IsGang holds if a look at one shape's best node cannot tell whether the nodes take the tasks.
func (n *Need) IsGang() bool { return len(n.Shapes) > 1 || n.HasTopology }

// IsOrderSensitive reports whether one member's node can be what keeps the others out. Alike members without rules
// between tasks fit or do not, wherever the first members go, and so do equal parts.
func (n *Need) IsOrderSensitive() bool {
	return len(n.Shapes) > 1 &&
		slices.ContainsFunc(n.Shapes, func(s *Shape) bool { return s != n.Shapes[0] || len(s.Checks) > 0 })
}

// Counters yields the counters of the affinity table on which the tasks' rules depend.
func (n *Need) Counters(yield func(*affinity.Counter) bool) {
	for _, s := range n.Shapes {
		for counter := range s.Checks.Counters() {
			if !yield(counter) {
				return
			}
		}
	}
}

// MayUse reports whether a node could take one of the tasks.
func (n *Need) MayUse(node *state.Node) bool {
	if !resource.Fits(&n.Smallest, &node.Free) {
		return false
	}
	return node.IsPresent() && slices.ContainsFunc(n.Shapes, func(s *Shape) bool {
		if !s.FitsFree(node, state.Current) {
			return false
		}
		// In a gang, another member's start may yet satisfy a rule between tasks.
		kind := CheckNode(s, node, state.Current).Kind
		return kind == 0 || n.IsGang() && kind >= model.Affinity
	})
}
