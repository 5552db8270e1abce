package engine

import (
	"math"
)

// rank is a place in line. Ranks are compared from left to right, and the lower goes first.
type rank [10]int64

func (r *rank) compare(other *rank) int {
	for i := range r {
		if r[i] != other[i] {
			return 1 - 2*index(r[i] < other[i])
		}
	}
	return 0
}

// shareKey turns a share, which is never negative, into an integer of the same order.
func shareKey(share float64) int64 { return int64(math.Float64bits(share)) }

// seat is its owner's membership of at most one line. It holds a copy of the rank, so that the line stays in order
// while the facts behind several ranks change at once.
type seat[T any] struct {
	owner T
	rank  rank
	line  *line[T]
	index int
}

// join takes the seat into l, out of any other line.
func (s *seat[T]) join(l *line[T]) {
	s.leave()
	s.line, s.index, *l = l, len(*l), append(*l, s)
	l.fix(s.index)
}

func (s *seat[T]) leave() {
	l := s.line
	if l == nil {
		return
	}
	last := len(*l) - 1
	moved := (*l)[last]
	if (*l)[last], *l, s.line = nil, (*l)[:last], nil; moved != s {
		(*l)[s.index] = moved
		l.fix(s.index)
	}
}

func (s *seat[T]) setRank(r rank) {
	if r == s.rank {
		return
	}
	s.rank = r
	if s.line != nil {
		s.line.fix(s.index)
	}
}

// line is a heap of seats. Its zero value is empty. Most of a start's comparisons are made here, and container/heap would
// make an indirect call for each.
type line[T any] []*seat[T]

// first returns the seat with the lowest rank, or nil.
func (l *line[T]) first() *seat[T] {
	if len(*l) == 0 {
		return nil
	}
	return (*l)[0]
}

// fix moves the seat at an index up or down to its place.
func (l *line[T]) fix(i int) {
	seats := *l
	s, from := seats[i], i
	for ; i > 0 && s.rank.compare(&seats[(i-1)/2].rank) < 0; i = (i - 1) / 2 {
		seats[i] = seats[(i-1)/2]
		seats[i].index = i
	}
	for child := 2*i + 1; i >= from && child < len(seats); i, child = child, 2*child+1 {
		if child+1 < len(seats) && seats[child+1].rank.compare(&seats[child].rank) < 0 {
			child++
		}
		if seats[child].rank.compare(&s.rank) >= 0 {
			break
		}
		seats[i] = seats[child]
		seats[i].index = i
	}
	seats[i], s.index = s, i
}
