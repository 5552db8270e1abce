// Package alike lets equal values take memory once. The pods of one workload differ in little but their names, and so
// does all that is worked out from them.
//
// Sharing never changes what a value says. Whatever has been shared must not be changed afterwards.
package alike

import (
	"hash/maphash"
	"reflect"
	"weak"
)

// ShareParts replaces each exported field of a struct by the same field of another struct, if the two are deeply equal.
// It looks into the fields that are structs themselves, and writes to no memory that the struct only points to.
func ShareParts[T any](value, like *T) {
	shareFields(reflect.ValueOf(value).Elem(), reflect.ValueOf(like).Elem())
}

func shareFields(value, like reflect.Value) {
	for i := range value.NumField() {
		if field := value.Field(i); field.CanSet() {
			shareField(field, like.Field(i))
		}
	}
}

func shareField(field, like reflect.Value) {
	switch field.Kind() {
	case reflect.Struct:
		shareFields(field, like)
	case reflect.String:
		if field.String() == like.String() {
			field.SetString(like.String())
		}
	case reflect.Map, reflect.Slice, reflect.Pointer, reflect.Interface:
		// Passing addresses spares a copy of each slice's header.
		if !field.IsNil() && reflect.DeepEqual(field.Addr().Interface(), like.Addr().Interface()) {
			field.Set(like)
		}
	}
}

// slots is well above the number of workloads in a large cluster. Two workloads in one slot only share less.
const slots = 1 << 14

var seed = maphash.MakeSeed()

// Latest remembers the latest struct of each kin, without keeping any struct alive. Its zero value is empty. It is not
// safe for concurrent use.
type Latest[T any] struct {
	byKin [slots]weak.Pointer[T]
	ofAll weak.Pointer[T]
}

// Share returns an earlier struct that is deeply equal to a new struct. If it knows of none, it returns the new struct,
// which then shares what parts it can. The kin is a hint that names the values which are likely to be alike.
func (l *Latest[T]) Share(kin string, value *T) *T {
	slot := &l.byKin[maphash.String(seed, kin)%slots]
	like := slot.Value()
	if like == nil {
		like = l.ofAll.Value()
	}
	if reflect.DeepEqual(like, value) {
		return like
	}
	if like != nil {
		ShareParts(value, like)
	}
	*slot = weak.Make(value)
	l.ofAll = *slot
	return value
}
