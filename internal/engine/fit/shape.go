package fit

import (
	"encoding/binary"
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
