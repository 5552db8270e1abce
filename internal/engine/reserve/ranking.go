package reserve

import (
	"cmp"
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/fit"
)

// manyMembers is how many alike members always make it cheaper to measure all nodes once than to search for each.
const manyMembers = 64

// ranking is the nodes of a domain by their distances, for some alike members of a gang in a row. A member changes the
// distance of its own node alone, unless it has rules between tasks or claims.
type ranking struct {
	member int // the first
	in     fit.Domain
	nodes  []*rankedNode // the nearest last
}

type rankedNode struct {
	candidate
	index int // in the domain
}

func nearestLast(a, b *rankedNode) int {
	if order := b.compare(a.distance); order != 0 {
		return order
	}
	return cmp.Or(b.rank.Compare(&a.rank), b.index-a.index)
}

// useRanking reports whether a member is to take the first node of the search's ranking, which may be new.
func (s *nodeSearch) useRanking(member int, in fit.Domain) bool {
	shapes, nodes := s.r.Entry.Shapes, s.rs.judge.NodesIn(in)
	shape := shapes[member]
	if r := s.ranking; r != nil && shapes[r.member] == shape && isSameDomain(r.in, in) {
		return true
	}
	s.ranking = nil
	alike := fit.AlikeAtHead(shapes[member:min(member+manyMembers, len(shapes))])
	isWorthIt := alike == manyMembers || alike > max(len(nodes)/8, 1)
	if !isWorthIt || len(nodes) < 2 || s.former != nil || len(shape.Checks) > 0 || shape.HasClaims() {
		return false
	}
	s.ranking = &ranking{member: member, in: in}
	all := make([]rankedNode, len(nodes))
	for i, n := range nodes {
		all[i] = rankedNode{candidate{node: n}, i}
		if isInReach := s.measure(&all[i]); isInReach {
			s.ranking.nodes = append(s.ranking.nodes, &all[i])
		}
	}
	slices.SortFunc(s.ranking.nodes, nearestLast)
	return true
}

func isSameDomain(a, b fit.Domain) bool { return len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0]) }

// measure gives a node of the ranking its distance and its rank, and reports whether it is in reach.
func (s *nodeSearch) measure(n *rankedNode) bool {
	member, measured := s.ranking.member, candidate{distance: outOfReach}
	s.consider(member, n.node, &measured, s.rs.judge.TellsNodesApart(s.r.Entry.Shapes[member]))
	n.candidate = measured
	return measured.node != nil
}

func (r *ranking) first() candidate {
	if len(r.nodes) == 0 {
		return candidate{distance: outOfReach}
	}
	return r.nodes[len(r.nodes)-1].candidate
}

// rankAgain follows the nomination of a member, which has taken the first node of the ranking if there is one.
func (s *nodeSearch) rankAgain() {
	r := s.ranking
	if r == nil {
		return
	}
	taken := r.nodes[len(r.nodes)-1]
	r.nodes = r.nodes[:len(r.nodes)-1]
	if isInReach := s.measure(taken); isInReach {
		i, _ := slices.BinarySearchFunc(r.nodes, taken, nearestLast)
		r.nodes = slices.Insert(r.nodes, i, taken)
	}
}
