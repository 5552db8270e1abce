package yamlfile

import (
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v3"
)

// Entries returns the values of a mapping in file order, each under its [Value.Name]. Merge keys (<<) are followed.
func (v Value) Entries() []Value {
	if !v.IsMap() {
		if v.Present() {
			v.expected("keys and values")
		}
		return nil
	}
	var entries, merged []Value
	lineOf := make(map[string]int, len(v.node.Content)/2)
	for pair := range slices.Chunk(v.node.Content, 2) {
		key, entry := pair[0], v.file.value(pair[1])
		entry.name, entry.line = key.Value, key.Line
		switch first, repeated := lineOf[entry.name]; {
		case key.Kind != yaml.ScalarNode:
			entry.Errorf("a key must be a plain word; quote a value that starts with {")
		case key.ShortTag() == "!!merge":
			for _, source := range entry.OneOrList() {
				merged = append(merged, source.Entries()...)
			}
		case repeated:
			entry.Errorf("%q is already set on line %d", entry.name, first)
		default:
			lineOf[entry.name] = entry.line
			entries = append(entries, entry)
		}
	}
	for _, entry := range merged {
		if _, overridden := lineOf[entry.name]; !overridden {
			lineOf[entry.name] = entry.line
			entries = append(entries, entry)
		}
	}
	return entries
}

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
	return v.IsMap() && slices.ContainsFunc(v.Entries(), func(entry Value) bool { return strings.EqualFold(entry.name, key) })
}

// Fields is a mapping with a fixed set of keys: the ones that its reader asks for.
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

// Close reports the keys that nobody asked for, and the required ones that are missing.
func (f *Fields) Close() {
	if f.of.Present() && !f.of.IsMap() {
		return // reported already
	}
	for _, entry := range f.entries {
		if slices.Contains(f.known, entry.name) {
			continue
		}
		if meant, found := Nearest(entry.name, f.known); found {
			entry.Errorf("unknown key %q: did you mean %q?", entry.name, meant)
			f.missing = slices.DeleteFunc(f.missing, func(v Value) bool { return v.name == meant })
		} else {
			entry.Errorf("unknown key %.80q: the keys here are %s", entry.name, strings.Join(slices.Compact(slices.Sorted(slices.Values(f.known))), ", "))
		}
	}
	for _, v := range f.missing {
		v.Errorf("%q is missing", v.name)
	}
}

// Nearest returns the known word of which word is most likely a misspelling or a shortening.
func Nearest(word string, known []string) (meant string, found bool) {
	word = strings.ToLower(word)
	best := min(len(word)/3, 3) + 1
	for _, candidate := range known {
		folded := strings.ToLower(candidate)
		distance := levenshtein.ComputeDistance(word[:min(len(word), 100)], folded)
		if len(word) >= 3 && strings.HasPrefix(folded, word) {
			distance = min(distance, 1)
		}
		if distance < best {
			best, meant, found = distance, candidate, true
		}
	}
	return meant, found
}
