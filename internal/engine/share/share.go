// Package share works out what each queue is due, where that depends on what all the others use and ask for.
//
// Package entitlement has the formulas in their plain form, and the auditor goes by those. Here they are kept up to
// date: an update looks at the queues that have changed since the last, and the answers hold until the next.
package share

import (
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/fit"
	"github.com/allot-scheduler/allot/internal/engine/pending"
	"github.com/allot-scheduler/allot/internal/engine/side"
	"github.com/allot-scheduler/allot/internal/engine/state"
	"github.com/allot-scheduler/allot/internal/resource"
)

// Shares is the ways to divide the cluster. Each costs nothing until it is first updated.
type Shares struct {
	MaxMin *MaxMin
	// Capacity gives no leaf more than its guarantee or its use, and Balance does.
	Capacity, Balance *Ideals
}

// New returns the shares of a state.
func New(s *state.State, judge *fit.Judge, p *pending.Pending) *Shares {
	w := wants{s, judge, p}
	return &Shares{&MaxMin{wants: w}, &Ideals{wants: w}, &Ideals{wants: w, balances: true}}
}

// mirror has a record for each queue.
type mirror[T any] struct {
	// ids is the resources of the cluster. Records have their amounts in this order.
	ids     []resource.ID
	nodes   side.Table[node[T]]
	parents []*node[T] // each before those below it

	basis    state.Generations // in which all queues were last looked at
	lookedAt uint64            // the revision up to which the changed queues have been
	count    int
}

type node[T any] struct {
	record   T
	queue    *state.Queue
	parent   *node[T]
	children []*node[T]
	// number is among its parent's children, and place is in the order of the whole tree.
	number, place int
}

// follow calls refresh for each queue that has changed, children before their parents. After a change to the tree or to
// the nodes it begins with empty records.
func (m *mirror[T]) follow(s *state.State, refresh func(*node[T])) {
	root, g := s.Queues.Root, s.Generation
	basis := state.Generations{Nodes: g.Nodes, Tree: g.Tree, Caps: g.Caps, Outside: g.Outside}
	if m.basis.Nodes != basis.Nodes || m.basis.Tree != basis.Tree {
		*m = mirror[T]{}
		for id := range s.Capacity.All() {
			m.ids = append(m.ids, id)
		}
		m.add(root, nil, 0)
	}
	if all := m.basis != basis; all || root.Revision != m.lookedAt {
		m.visit(m.of(root), all, refresh)
	}
	m.basis, m.lookedAt = basis, root.Revision
}

func (m *mirror[T]) of(q *state.Queue) *node[T] { return m.nodes.Of(q.ID) }

func (m *mirror[T]) add(q *state.Queue, parent *node[T], number int) *node[T] {
	n := m.of(q)
	*n = node[T]{queue: q, parent: parent, number: number, place: m.count}
	m.count++
	if !q.IsLeaf() {
		m.parents = append(m.parents, n)
	}
	for i, child := range q.Children {
		n.children = append(n.children, m.add(child, n, i))
	}
	return n
}

func (m *mirror[T]) visit(n *node[T], all bool, refresh func(*node[T])) {
	// Under a parent's limit on a user or a group, what one leaf uses changes what another can want.
	all = all || len(n.queue.Settings.Limits) > 0
	children := n.queue.ChangedSince(m.lookedAt)
	if all {
		children = slices.Values(n.queue.Children)
	}
	for child := range children {
		m.visit(m.of(child), all, refresh)
	}
	refresh(n)
}
