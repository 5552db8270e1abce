package side

// Set is some records of one kind. Unlike a map it is quick to walk. Its zero value is empty.
type Set[T any] struct {
	// Values is in no particular order.
	Values []T

	ids    []ID
	places Table[int] // 1 + an index into the values, or 0
}

// Has reports whether the record with an ID is in the set.
func (s *Set[T]) Has(id ID) bool { return s.places.Get(id) > 0 }

// IndexOf returns where a record that is in the set stands among the values. Remove moves the last value there.
func (s *Set[T]) IndexOf(id ID) int { return s.places.Get(id) - 1 }

// Put has a record be in the set, or not be.
func (s *Set[T]) Put(id ID, value T, isIn bool) {
	switch {
	case !isIn:
		s.Remove(id)
	case !s.Has(id):
		s.Values, s.ids = append(s.Values, value), append(s.ids, id)
		*s.places.Of(id) = len(s.Values)
	}
}

// Remove takes a record out, if it is there. That must come before its ID is freed.
func (s *Set[T]) Remove(id ID) {
	place, last := s.places.Get(id), len(s.Values)-1
	if place == 0 {
		return
	}
	s.Values[place-1], s.ids[place-1] = s.Values[last], s.ids[last]
	*s.places.Of(s.ids[last]) = place
	*s.places.Of(id) = 0
	clear(s.Values[last:])
	s.Values, s.ids = s.Values[:last], s.ids[:last]
}
