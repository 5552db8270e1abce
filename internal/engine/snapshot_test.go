package engine_test

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// snapshot has the text of every struct that can be reached from some value, by type and address. It is made by
// reflection, so a field that is added later is covered without anyone's remembering it.
type snapshot struct {
	objects map[string]string
	skips   func(field string) bool // as "package.Type.field"
}

func takeSnapshot(root any, skips func(field string) bool) map[string]string {
	s := snapshot{map[string]string{}, skips}
	s.text(reflect.ValueOf(root))
	return s.objects
}

func (s snapshot) text(v reflect.Value) string {
	var parts []string
	switch v.Kind() {
	case reflect.Pointer:
		return s.follow(v)
	case reflect.Interface:
		return s.text(v.Elem())
	case reflect.Struct:
		for i := range v.NumField() {
			if name := v.Type().Field(i).Name; !s.skips(v.Type().String() + "." + name) {
				parts = append(parts, name+":"+s.fieldText(name, v.Field(i)))
			}
		}
	case reflect.Slice, reflect.Array:
		parts = s.elements(v)
	case reflect.Map:
		for key, value := range v.Seq2() {
			parts = append(parts, s.text(key)+"="+s.text(value))
		}
		slices.Sort(parts)
	default:
		return fmt.Sprint(v)
	}
	return "{" + strings.Join(parts, " ") + "}"
}

func (s snapshot) fieldText(name string, v reflect.Value) string {
	// This list is a set.
	if name == "nominated" {
		return fmt.Sprint(slices.Sorted(slices.Values(s.elements(v))))
	}
	return s.text(v)
}

func (s snapshot) elements(v reflect.Value) (texts []string) {
	for i := range v.Len() {
		texts = append(texts, s.text(v.Index(i)))
	}
	return texts
}

// follow does not look into what the host has handed over, which never changes.
func (s snapshot) follow(pointer reflect.Value) string {
	if pointer.IsNil() {
		return "nil"
	}
	name := fmt.Sprintf("%s@%x", pointer.Type().Elem(), pointer.Pointer())
	isHosts := slices.ContainsFunc([]string{"policy.", "model.", "time.", "resource.Names"}, func(prefix string) bool {
		return strings.HasPrefix(name, prefix)
	})
	if _, isKnown := s.objects[name]; !isKnown && !isHosts {
		s.objects[name] = ""
		s.objects[name] = s.text(pointer.Elem())
	}
	return name
}
