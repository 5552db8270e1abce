package alike

import "unique"

// Value holds a value in one word, and all equal values in one place. Two Values are equal if their values are. Its
// zero value holds the zero value.
type Value[T comparable] struct{ handle unique.Handle[T] }

// Of returns the Value that holds a value.
func Of[T comparable](value T) Value[T] {
	var zero T
	if value == zero {
		return Value[T]{}
	}
	return Value[T]{unique.Make(value)}
}

// Get returns the value.
func (v Value[T]) Get() (value T) {
	if v == (Value[T]{}) {
		return value
	}
	return v.handle.Value()
}

// String returns an equal string. The equal strings that it is given between two collections get the same memory.
func String[S ~string](text S) S { return S(Of(string(text)).Get()) }

// Strings returns an equal map, whose keys and values have passed through [String].
func Strings(texts map[string]string) map[string]string {
	if len(texts) == 0 {
		return texts
	}
	shared := make(map[string]string, len(texts))
	for key, value := range texts {
		shared[String(key)] = String(value)
	}
	return shared
}
