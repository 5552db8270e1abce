// Package side lets a package keep its own data about the records of a package that it imports.
//
// The record carries an [ID], and the importer keeps a [Table]. So every field has one owner, and a look-up costs about
// as much as following a pointer.
package side

// ID identifies a record among those of its kind. The index of a freed ID is used again, which keeps tables small.
type ID struct {
	index uint
	use   uint64 // how many records have had the index
}

// IDs hands out the IDs of one kind of record. Its zero value is ready for use.
type IDs struct {
	free  []ID
	count uint
}

// New returns an ID that no record has had.
func (ids *IDs) New() ID {
	id := ID{index: ids.count}
	if last := len(ids.free) - 1; last >= 0 {
		id, ids.free = ids.free[last], ids.free[:last]
	} else {
		ids.count++
	}
	id.use++
	return id
}

// Free gives back the ID of a record that has gone.
func (ids *IDs) Free(id ID) { ids.free = append(ids.free, id) }

// A table grows in chunks, so that its values never move.
const chunkSize = 32

// Table has a value for each ID, which is zero at first. Its zero value is ready for use.
type Table[T any] struct {
	chunks []*[chunkSize]slot[T]
}

type slot[T any] struct {
	use   uint64
	value T
}

// Of returns the value of an ID, to read or to change. The pointer is valid until the ID is freed. After that, a
// change to the ID's value affects no other record's.
func (t *Table[T]) Of(id ID) *T {
	for id.index/chunkSize >= uint(len(t.chunks)) {
		t.chunks = append(t.chunks, new([chunkSize]slot[T]))
	}
	s := &t.chunks[id.index/chunkSize][id.index%chunkSize]
	if s.use > id.use {
		return new(T)
	}
	if s.use < id.use {
		*s = slot[T]{use: id.use}
	}
	return &s.value
}

// Get returns a copy of the value of an ID. Unlike Of, it never makes the table grow.
func (t *Table[T]) Get(id ID) (value T) {
	if chunk := id.index / chunkSize; chunk < uint(len(t.chunks)) {
		if s := &t.chunks[chunk][id.index%chunkSize]; s.use == id.use {
			return s.value
		}
	}
	return value
}
