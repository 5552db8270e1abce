package yamlfile

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/allot-scheduler/allot/internal/text/diag"
)

// Entries returns the values of a mapping in file order, each under its [Value.Name]. Merge keys (<<) are followed.
// Once the reading has stopped there are none, so that every reader soon comes to its end.
func (v Value) Entries() []Value {
	entries, sources := v.ownEntries()
	if len(sources) == 0 {
		return entries
	}
	taken := make(map[string]bool, len(entries))
	for _, entry := range entries {
		taken[entry.name] = true
	}
	var merge func(sources []Value)
	merge = func(sources []Value) {
		for _, source := range sources {
			merged, deeper := source.ownEntries()
			for _, entry := range merged {
				if !taken[entry.name] {
					taken[entry.name] = true
					entries = append(entries, entry)
				}
			}
			merge(deeper)
		}
	}
	merge(sources)
	return entries
}

// ownEntries returns the entries that are written in a mapping, and the mappings that it merges in.
func (v Value) ownEntries() (entries, sources []Value) {
	if !v.IsMap() {
		if v.Present() {
			v.expected("keys and values")
		}
		return nil, nil
	}
	entries = make([]Value, 0, len(v.node.Content)/2)
	lineOf := make(map[string]int, len(v.node.Content)/2)
	for pair := range slices.Chunk(v.node.Content, 2) {
		if v.Stopped() {
			return nil, nil
		}
		key, entry := pair[0], v.file.value(pair[1])
		entry.name, entry.line = key.Value, key.Line
		switch first, repeated := lineOf[entry.name]; {
		case key.Kind != yaml.ScalarNode:
			entry.Errorf("a key must be a plain word; quote a value that starts with {")
		case isMerge(key):
			sources = append(sources, entry.OneOrList()...)
		case repeated:
			entry.Errorf("%q is already set on line %d", entry.name, v.file.place(first).Line)
		default:
			lineOf[entry.name] = entry.line
			entries = append(entries, entry)
		}
	}
	return entries, sources
}

// RawEntries is Entries for a mapping that is some other program's to judge. It reports nothing, and returns every
// entry as it is written, repeated keys and merge keys included.
func (v Value) RawEntries() (entries []Value) {
	if !v.IsMap() || v.Stopped() {
		return nil
	}
	entries = make([]Value, 0, len(v.node.Content)/2)
	for pair := range slices.Chunk(v.node.Content, 2) {
		entry := v.file.value(pair[1])
		entry.name, entry.line = pair[0].Value, pair[0].Line
		entries = append(entries, entry)
	}
	return entries
}

func isMerge(key *yaml.Node) bool { return key.Value == "<<" && key.ShortTag() == "!!merge" }

// TextMap returns a mapping of single values, or nil if it has none.
func (v Value) TextMap() map[string]string {
	var texts map[string]string
	for _, entry := range v.Entries() {
		if texts == nil {
			texts = map[string]string{}
		}
		texts[entry.name] = entry.Text("")
	}
	return texts
}

// Has reports whether the value is a mapping with the given key, in any letter case.
func (v Value) Has(key string) bool {
	if !v.IsMap() {
		return false
	}
	hasKey := func(source Value) bool { return source.Has(key) }
	for pair := range slices.Chunk(v.node.Content, 2) {
		if strings.EqualFold(pair[0].Value, key) {
			return true
		}
		if isMerge(pair[0]) && slices.ContainsFunc(v.file.value(pair[1]).OneOrList(), hasKey) {
			return true
		}
	}
	return false
}

// Fields is a mapping with a fixed set of keys, which are the keys that its reader asks for.
type Fields struct {
	of      Value
	entries []Value
	known   []string
	missing []Value
}

// Fields starts reading a mapping. The reader must call [Fields.Close].
func (v Value) Fields() *Fields { return &Fields{of: v, entries: v.Entries()} }

// Get returns the value of a key, which may be absent.
func (f *Fields) Get(key string) Value {
	f.known = append(f.known, key)
	for _, entry := range f.entries {
		if entry.name == key {
			return entry
		}
	}
	return Value{file: f.of.file, name: key, line: f.of.line}
}

// Require is Get for a key that must have a value.
func (f *Fields) Require(key string) Value {
	v := f.Get(key)
	if !v.Present() {
		f.missing = append(f.missing, v)
	}
	return v
}

// Close reports the keys that nobody asked for, and the required keys that are missing.
func (f *Fields) Close() {
	if f.of.Present() && !f.of.IsMap() {
		return // reported already
	}
	for _, entry := range f.entries {
		if entry.Stopped() {
			return
		}
		if slices.Contains(f.known, entry.name) {
			continue
		}
		if meant, found := diag.Nearest(entry.name, f.known); found {
			entry.Errorf("unknown key %q: did you mean %q?", entry.name, meant)
			f.missing = slices.DeleteFunc(f.missing, func(v Value) bool { return v.name == meant })
		} else {
			known := slices.Compact(slices.Sorted(slices.Values(f.known)))
			entry.Errorf("unknown key %.80q: the keys here are %s", entry.name, strings.Join(known, ", "))
		}
	}
	for _, v := range f.missing {
		v.Errorf("%q is missing", v.name)
	}
}
