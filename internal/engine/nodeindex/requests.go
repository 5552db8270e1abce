package nodeindex

import (
	"iter"

	"github.com/allot-scheduler/allot/internal/engine/side"
	"github.com/allot-scheduler/allot/internal/resource"
)

// Requests is some waiting records, with what each asks for. It finds the few that may fit some free resources. The
// sizes stand side by side, so each of the others costs about a nanosecond. Its zero value is empty.
type Requests[T any] struct {
	set   side.Set[T]
	sizes []size // in the order of the set's values
}

type size struct {
	corner
	gpus int64
}

// Add enters a record that is not there yet.
func (x *Requests[T]) Add(id side.ID, value T, request *resource.Vector) {
	x.set.Put(id, value, true)
	x.sizes = append(x.sizes, size{cornerOf(request), request.Get(resource.GPU)})
}

// Remove takes out a record that is there.
func (x *Requests[T]) Remove(id side.ID) {
	last := len(x.sizes) - 1
	x.sizes[x.set.IndexOf(id)] = x.sizes[last]
	x.sizes = x.sizes[:last]
	x.set.Remove(id)
}

// Room covers the free resources of each of some nodes.
type Room struct {
	outline outline
	gpus    int64
}

// Add has the room cover some more free resources.
func (r *Room) Add(free *resource.Vector) {
	r.outline, r.gpus = around(append(r.outline, cornerOf(free))), max(r.gpus, free.Get(resource.GPU))
}

// Room returns a room that covers all nodes. It holds until the index changes.
func (x *Index[N]) Room() Room {
	if x.root == nil {
		return Room{}
	}
	return Room{x.root.drawOutline(), x.root.maxFree.Get(resource.GPU)}
}

// MayFit yields, in no particular order, each record that fits one of a room's nodes, and perhaps some others.
func (x *Requests[T]) MayFit(room Room) iter.Seq[T] {
	return func(yield func(T) bool) {
		if len(room.outline) == 0 {
			return
		}
		cpu, memory := room.outline[0].cpu, room.outline[len(room.outline)-1].memory
		for i := range x.sizes {
			s := &x.sizes[i]
			fits := s.cpu <= cpu && s.memory <= memory && s.gpus <= room.gpus && room.outline.covers(s.corner)
			if fits && !yield(x.set.Values[i]) {
				return
			}
		}
	}
}
