// Package nodeindex keeps nodes in the order in which they should be tried, and finds the first with enough free
// resources.
//
// It is a treap in which every subtree knows the most that is free, per resource, of any node in it. A search skips the
// subtrees that cannot hold the request, so a full cluster is dismissed at the root. The answer is always the one that
// a plain scan gives. The cost is logarithmic when one resource decides, and near that when CPU and memory both do. It
// nears a scan's when the nodes that have some other resource free lack one of those.
//
// [BySlot] does the same in the order of slots, and [Requests] answers the reverse: which requests fit some nodes?
package nodeindex

import (
	"cmp"
	"math/rand/v2"

	"github.com/allot-scheduler/allot/internal/resource"
)

// Order is a node's place in the index: lowest Score first, then lowest Tie, then by Name, which must be unique.
type Order struct {
	Score float64
	Tie   int
	Name  string
}

// Compare returns a negative number if o comes before p.
func (o Order) Compare(p Order) int {
	if o.Score != p.Score {
		return cmp.Compare(o.Score, p.Score)
	}
	if o.Tie != p.Tie {
		return cmp.Compare(o.Tie, p.Tie)
	}
	return cmp.Compare(o.Name, p.Name)
}

// Entry is a node's record in an index. Its owner sets Node and leaves the rest alone.
type Entry[N any] struct {
	Node N

	left, right *Entry[N]
	outline     outline         // of the subtree, or empty if that is not drawn
	maxFree     resource.Vector // over the subtree
	free        resource.Vector
	order       Order
	height      uint64 // random; a parent's is no less than its children's
	indexed     bool
}

// Index is a set of entries. Its zero value is empty.
type Index[N any] struct {
	root    *Entry[N]
	heights rand.PCG // unseeded, so that the same calls build the same tree
}

// Put adds an entry, or moves it if it is there already.
func (x *Index[N]) Put(e *Entry[N], order Order, free resource.Vector) {
	if e.indexed && e.order == order && e.free.Equal(free) {
		return
	}
	// A node that is being filled mostly keeps its place.
	if e.indexed && (e.order == order || x.keepsPlace(e, order)) {
		e.order, e.free = order, free
		x.root.recountDownTo(e)
		return
	}
	x.Remove(e)
	if e.height == 0 {
		e.height = x.heights.Uint64()
	}
	e.order, e.free, e.indexed = order, free, true
	x.root = x.root.insert(e)
}

// keepsPlace reports whether an order is between those of an entry's neighbours.
func (x *Index[N]) keepsPlace(e *Entry[N], order Order) bool {
	movesForward := order.Compare(e.order) < 0
	var neighbour *Entry[N]
	for at := x.root; at != nil; {
		switch side := at.order.Compare(e.order); {
		case side < 0 && movesForward:
			neighbour, at = at, at.right
		case side > 0 && !movesForward:
			neighbour, at = at, at.left
		case movesForward:
			at = at.left
		default:
			at = at.right
		}
	}
	return neighbour == nil || (neighbour.order.Compare(order) < 0) == movesForward
}

// Remove takes an entry out, if it is there.
func (x *Index[N]) Remove(e *Entry[N]) {
	if e.indexed {
		x.root = x.root.remove(e)
		e.left, e.right, e.indexed = nil, nil, false
	}
}

// First returns the earliest node whose free resources cover request and that accept takes, or nil.
// Accept must not change the index.
func (x *Index[N]) First(request resource.Vector, accept func(N) bool) *Entry[N] {
	return x.root.first(&request, accept)
}

// FirstAfter is First among the nodes that come after an order.
func (x *Index[N]) FirstAfter(order Order, request resource.Vector, accept func(N) bool) *Entry[N] {
	return x.root.firstAfter(&order, &request, accept)
}

func (e *Entry[N]) firstAfter(order *Order, request *resource.Vector, accept func(N) bool) *Entry[N] {
	for e != nil && e.order.Compare(*order) <= 0 {
		e = e.right
	}
	if e == nil {
		return nil
	}
	if found := e.left.firstAfter(order, request, accept); found != nil {
		return found
	}
	if resource.Fits(request, &e.free) && accept(e.Node) {
		return e
	}
	return e.right.first(request, accept)
}

func (e *Entry[N]) first(request *resource.Vector, accept func(N) bool) *Entry[N] {
	if e == nil || !resource.Fits(request, &e.maxFree) || len(e.outline) > 0 && !e.outline.covers(cornerOf(request)) {
		return nil
	}
	if found := e.left.first(request, accept); found != nil {
		return found
	}
	if resource.Fits(request, &e.free) && accept(e.Node) {
		return e
	}
	found := e.right.first(request, accept)
	if found == nil {
		e.drawOutline()
	}
	return found
}

func (e *Entry[N]) insert(added *Entry[N]) *Entry[N] {
	if e == nil || added.height > e.height {
		added.left, added.right = e.split(added.order)
		return added.recount()
	}
	if added.order.Compare(e.order) < 0 {
		e.left = e.left.insert(added)
	} else {
		e.right = e.right.insert(added)
	}
	resource.Raise(&e.maxFree, &added.free)
	e.outline = e.outline[:0]
	return e
}

func (e *Entry[N]) remove(removed *Entry[N]) *Entry[N] {
	switch {
	case e == removed:
		return join(e.left, e.right)
	case removed.order.Compare(e.order) < 0:
		e.left = e.left.remove(removed)
	default:
		e.right = e.right.remove(removed)
	}
	return e.recount()
}

func (e *Entry[N]) split(at Order) (before, after *Entry[N]) {
	if e == nil {
		return nil, nil
	}
	if e.order.Compare(at) < 0 {
		e.right, after = e.right.split(at)
		return e.recount(), after
	}
	before, e.left = e.left.split(at)
	return before, e.recount()
}

func join[N any](before, after *Entry[N]) *Entry[N] {
	switch {
	case before == nil:
		return after
	case after == nil:
		return before
	case before.height > after.height:
		before.right = join(before.right, after)
		return before.recount()
	default:
		after.left = join(before, after.left)
		return after.recount()
	}
}

// recountDownTo reports whether the most that is free in the subtree has changed.
func (e *Entry[N]) recountDownTo(changed *Entry[N]) bool {
	if e != changed {
		below := e.right
		if changed.order.Compare(e.order) < 0 {
			below = e.left
		}
		if !below.recountDownTo(changed) {
			e.outline = e.outline[:0]
			return false
		}
	}
	before := e.maxFree
	return !e.recount().maxFree.Equal(before)
}

func (e *Entry[N]) recount() *Entry[N] {
	e.maxFree, e.outline = e.free, e.outline[:0]
	if e.left != nil {
		resource.Raise(&e.maxFree, &e.left.maxFree)
	}
	if e.right != nil {
		resource.Raise(&e.maxFree, &e.right.maxFree)
	}
	return e
}
