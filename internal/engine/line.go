package engine

import (
	"container/heap"
	"math"
	"slices"
)

// rank is a place in line. Ranks are compared from left to right, and the lower goes first.
type rank [9]int64

func (r *rank) compare(other *rank) int { return slices.Compare(r[:], other[:]) }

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
	s.line = l
	heap.Push(l, s)
}

func (s *seat[T]) leave() {
	if s.line != nil {
		heap.Remove(s.line, s.index)
		s.line = nil
	}
}

func (s *seat[T]) setRank(r rank) {
	if r == s.rank {
		return
	}
	s.rank = r
	if s.line != nil {
		heap.Fix(s.line, s.index)
	}
}

// line is a heap of seats. Its zero value is empty. The exported methods are for container/heap alone.
type line[T any] []*seat[T]

// first returns the seat with the lowest rank, or nil.
func (l *line[T]) first() *seat[T] {
	if len(*l) == 0 {
		return nil
	}
	return (*l)[0]
}

func (l *line[T]) Len() int { return len(*l) }

func (l *line[T]) Less(i, j int) bool { return (*l)[i].rank.compare(&(*l)[j].rank) < 0 }

func (l *line[T]) Swap(i, j int) {
	seats := *l
	seats[i], seats[j] = seats[j], seats[i]
	seats[i].index, seats[j].index = i, j
}

func (l *line[T]) Push(x any) {
	s := x.(*seat[T])
	s.index = len(*l)
	*l = append(*l, s)
}

func (l *line[T]) Pop() any {
	last := len(*l) - 1
	s := (*l)[last]
	*l = slices.Delete(*l, last, last+1)
	return s
}
