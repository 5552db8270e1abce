package yamlfile

import (
	"go.yaml.in/yaml/v3"

	"github.com/allot-scheduler/allot/internal/text/diag"
)

// These bound the YAML of one reading, in all its files and with aliases expanded.
const (
	MaxBytes = 32 << 20
	// MaxValues counts keys too. The parser takes about 200 bytes for each.
	MaxValues = 2_500_000
	MaxDepth  = 100
	// MaxEntries is for one list or mapping. A reader may make a large record of each entry, however short it is.
	MaxEntries = 250_000
	// maxKeyBytes is YAML's own limit on a key in the usual notation. Readers put keys into paths and messages.
	maxKeyBytes = 1024
)

var (
	byteLimit  = diag.Limit{Max: MaxBytes, InMiB: true, Refusal: "more than %d MiB of YAML, with aliases expanded"}
	valueLimit = diag.Limit{Max: MaxValues, Refusal: "more than %d values of YAML, with aliases expanded"}
	// scalarLimit admits a compressed file of a ConfigMap. It does not apply to an embedded policy.
	scalarLimit = diag.Limit{Max: 2 << 20, InMiB: true, Refusal: "this value is longer than %d MiB"}
	entryLimit  = diag.Limit{Max: MaxEntries, Refusal: "this list or mapping has more than %d entries"}
)

// estimateValues tells from the punctuation how many values the parser would make, since that has no limit of its own.
// It is close for the usual layouts, and never below two thirds of the truth. It does not skip quotes and comments,
// since to get their ends wrong would hide any number of values.
func estimateValues(data []byte) (values int) {
	inEntry := false // of a list or mapping in brackets, which has had no colon so far
	for i, c := range data {
		switch c {
		case ':':
			if !isAlphanumeric(data, i-1) || !isAlphanumeric(data, i+1) {
				values += 2
				inEntry = false
			}
		case '[', '{':
			if inEntry {
				values++
			}
			inEntry = true
		case ',', '?', ']', '}':
			if inEntry {
				values += 2 // in a mapping, a lone word is a key and an empty value
			}
			inEntry = c == ',' || c == '?'
		case '-':
			if i+1 == len(data) || data[i+1] <= ' ' || data[i+1] > '~' {
				values++
			}
		case '#':
			values++ // the parser keeps comments
		}
	}
	return values
}

func isAlphanumeric(data []byte, i int) bool {
	if i < 0 || i >= len(data) {
		return false
	}
	lower := data[i] | 0x20
	return '0' <= data[i] && data[i] <= '9' || 'a' <= lower && lower <= 'z'
}

// extent is a node's size with aliases expanded.
type extent struct{ values, bytes, depth int }

// meter measures a document without expanding its aliases.
type meter struct {
	*file
	anchors map[*yaml.Node]extent
	// aliased is how many of the values are there through aliases.
	aliased int
}

// checkSize spends a document's values, or without countsAll only the values that its aliases add.
func (f *file) checkSize(document *yaml.Node, countsAll bool) (ok bool) {
	m := &meter{file: f, anchors: map[*yaml.Node]extent{}}
	size, ok := m.measure(document, 0)
	if !countsAll || !ok {
		return ok
	}
	f.report.Spend(valueLimit, size.values-m.aliased, f.place(document.Line))
	return !f.report.Stopped()
}

// measure spends what each alias adds. An alias to itself is too deep.
func (m *meter) measure(n *yaml.Node, depth int) (size extent, ok bool) {
	at, isAlias := m.place(n.Line), n.Kind == yaml.AliasNode
	if isAlias {
		n = n.Alias
	}
	size, ok = m.anchors[n]
	if !ok && depth <= MaxDepth {
		size, ok = m.measureContent(n, depth)
		if !ok {
			return size, false
		}
	}
	if depth+size.depth > MaxDepth {
		m.report.Errorf(at, "nested more than %d deep", MaxDepth)
		return size, false
	}
	if !isAlias {
		return size, true
	}
	m.aliased += size.values
	m.report.Spend(valueLimit, size.values, at)
	m.report.Spend(byteLimit, size.bytes, at)
	return size, !m.report.Stopped()
}

func (m *meter) measureContent(n *yaml.Node, depth int) (extent, bool) {
	size := extent{values: 1, bytes: len(n.Value)}
	entries := len(n.Content)
	if n.Kind == yaml.MappingNode {
		entries /= 2
	}
	m.report.Check(entryLimit, entries, m.place(n.Line))
	if m.report.Stopped() {
		return size, false
	}
	for i, child := range n.Content {
		if n.Kind == yaml.MappingNode && i%2 == 0 && len(child.Value) > maxKeyBytes {
			m.report.Errorf(m.place(child.Line), "this key is longer than %d bytes", maxKeyBytes)
			return size, false
		}
		part, ok := m.measure(child, depth+1)
		if !ok {
			return size, false
		}
		size = extent{size.values + part.values, size.bytes + part.bytes, max(size.depth, part.depth+1)}
	}
	if n.Anchor != "" {
		m.anchors[n] = size
	}
	return size, true
}

// bytesPerValue is how much text costs as much to copy or to compare as one more value.
const bytesPerValue = 64

// Size returns how many values v consists of, with aliases expanded. Long text counts as several.
func (v Value) Size() int {
	if !v.Present() {
		return 0
	}
	size := 1 + len(v.node.Value)/bytesPerValue
	for _, n := range v.node.Content {
		size += v.file.value(n).Size()
	}
	return size
}
