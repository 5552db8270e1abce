package nodeindex

import (
	"cmp"
	"math"
	"slices"

	"github.com/allot-scheduler/allot/internal/resource"
)

// maxCorners trades the cost of drawing an outline against the searches that it fails to stop.
const maxCorners = 16

// outline is a staircase that covers the free CPU and memory of each of some nodes. It tells what the most of each
// resource cannot: that the nodes with CPU to spare have no memory, and the reverse. Along it CPU falls and memory
// rises.
type outline []corner

type corner struct{ cpu, memory int64 }

func cornerOf(v *resource.Vector) corner {
	return corner{v.At(resource.CPU), v.At(resource.Memory)}
}

func (o outline) covers(request corner) bool {
	for _, c := range o {
		if c.memory >= request.memory {
			return c.cpu >= request.cpu
		}
	}
	return false
}

// drawOutline returns the outline of a subtree, which may be nil. A change erases the outlines above it, and only a
// search in vain has them drawn again, so a cluster with room does not pay for them.
func (e *Entry[N]) drawOutline() outline {
	if e == nil {
		return nil
	}
	if len(e.outline) == 0 {
		var space [2*maxCorners + 1]corner
		corners := append(space[:0], cornerOf(&e.free))
		corners = append(corners, e.left.drawOutline()...)
		corners = append(corners, e.right.drawOutline()...)
		e.outline = append(e.outline, around(corners)...)
	}
	return e.outline
}

// around returns an outline that covers some corners, in their space.
func around(corners []corner) outline {
	slices.SortFunc(corners, func(a, b corner) int {
		return cmp.Or(cmp.Compare(b.cpu, a.cpu), cmp.Compare(b.memory, a.memory))
	})
	o := corners[:1]
	for _, c := range corners[1:] {
		if c.memory > o[len(o)-1].memory {
			o = append(o, c)
		}
	}
	for len(o) > maxCorners {
		// Fill in the smallest notch.
		at, least := 0, math.Inf(1)
		for i := range len(o) - 1 {
			if area := float64(o[i].cpu-o[i+1].cpu) * float64(o[i+1].memory-o[i].memory); area < least {
				at, least = i, area
			}
		}
		o[at].memory = o[at+1].memory
		o = slices.Delete(o, at+1, at+2)
	}
	return o
}
