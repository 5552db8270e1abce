package fit

import (
	"iter"
	"math"

	"github.com/allot-scheduler/allot/internal/engine/state"
	"github.com/allot-scheduler/allot/internal/resource"
)

// Headroom is what a node or an account's maximum leaves beside some load, which may be imagined. It is for estimates:
// it knows of resources alone, and in those agrees with [Judge.Try].
type Headroom struct {
	node    *state.Node
	account *state.Account
	load    resource.Vector
}

// HeadroomOn returns the headroom of a node.
func HeadroomOn(n *state.Node, load resource.Vector) Headroom { return Headroom{node: n, load: load} }

// HeadroomIn returns the headroom of an account.
func HeadroomIn(a *state.Account, load resource.Vector) Headroom {
	return Headroom{account: a, load: load}
}

// Stops returns the first resource in which a request does not fit.
func (h Headroom) Stops(request resource.Vector) (resource.ID, bool) {
	if h.node != nil {
		return h.node.Capacity.Sub(h.load).Lacks(request)
	}
	return h.account.Maximum.Stops(h.load, request)
}

// Admits reports whether a request fits.
func (h Headroom) Admits(request resource.Vector) bool {
	_, stops := h.Stops(request)
	return !stops
}

func (h *Headroom) bound(id resource.ID) (bound int64, limited bool) {
	if h.node != nil {
		return h.node.Capacity.Get(id), true
	}
	return h.account.Maximum.Get(id)
}

// Missing returns how much of the load must go before a request fits.
func (h Headroom) Missing(request resource.Vector) (missing resource.Vector) {
	for id, asked := range request.All() {
		if bound, limited := h.bound(id); limited {
			missing = missing.With(id, max(h.load.Get(id)-(bound-asked), 0))
		}
	}
	return missing
}

// Clamp returns the part of a request that fits.
func (h Headroom) Clamp(request resource.Vector) resource.Vector {
	return request.Sub(h.Missing(request))
}

// Excess returns how far the load is above an account's maximum.
func (h Headroom) Excess() (excess resource.Vector) {
	for id, bound := range h.account.Maximum.All() {
		excess = excess.With(id, max(h.load.Get(id)-bound, 0))
	}
	return excess
}

// MaxCopies returns how often a request fits an account that is empty, up to more than any gang has members.
func MaxCopies(a *state.Account, request resource.Vector) int {
	return copiesIn(a.Maximum.All(), request)
}

func copiesIn(bounds iter.Seq2[resource.ID, int64], request resource.Vector) int {
	copies := int64(math.MaxInt32)
	for id, bound := range bounds {
		if asked := request.Get(id); asked > 0 {
			copies = min(copies, bound/asked)
		}
	}
	return int(copies)
}

// CopiesIn returns how many tasks of the shape fit in some free resources, up to more than any gang has members.
func (s *Shape) CopiesIn(free resource.Vector) int {
	if !resource.Fits(&s.Request, &free) {
		return 0
	}
	copies := int64(math.MaxInt32)
	for id, asked := range s.Request.All() {
		copies = min(copies, free.At(id)/asked)
	}
	return int(copies)
}

// RoomIn is CopiesIn, and also returns the largest part of its request that one more task would lack there.
func (s *Shape) RoomIn(free *resource.Vector) (copies int, lacking float64) {
	if resource.Fits(&s.Request, free) {
		copies = s.CopiesIn(*free)
	}
	for id, asked := range s.Request.All() {
		if left := free.At(id) - int64(copies)*asked; left < asked {
			lacking = max(lacking, float64(asked-left)/float64(asked))
		}
	}
	return copies, lacking
}

// Places returns how many tasks of a shape the nodes would take if they were empty, rules between tasks aside.
func (f *Judge) Places(s *Shape) int {
	if s.places.Generation == f.state.Generation.Nodes {
		return s.places.Value
	}
	s.places = state.Cached[int]{Generation: f.state.Generation.Nodes}
	for n := range f.state.Nodes.Present {
		if s.Suits(n) {
			s.places.Value += copiesIn(n.Capacity.All(), s.Request)
		}
	}
	return s.places.Value
}

// Scarce returns the resources of a shape's request that no node which suits it will have free.
func (f *Judge) Scarce(s *Shape) (scarce resource.Vector) {
	for id, asked := range s.Request.All() {
		if !f.willHaveFree(s, id, asked) {
			scarce = scarce.With(id, asked)
		}
	}
	return scarce
}

func (f *Judge) willHaveFree(s *Shape, id resource.ID, amount int64) bool {
	has := func(free *resource.Vector) bool { return free.At(id) >= amount }
	for n := range f.WithRoom(s, nil, has) {
		if has(&n.FreeProjected) && s.Suits(n) {
			return true
		}
	}
	return false
}
