// Package yamlfile reads YAML strictly, and reports every problem with its file and line.
//
// A reader walks the document as [Value]s. An accessor that meets the wrong thing reports it and returns a harmless
// default, so readers carry no error handling, and one run finds all that is wrong.
package yamlfile

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/allot-scheduler/allot/internal/diag"
)

// The largest document that is accepted. Values and depth are counted with aliases expanded.
const (
	MaxBytes  = 32 << 20
	MaxValues = 10_000_000
	MaxDepth  = 100
)

type file struct {
	name   string
	report *diag.Report
}

// Parse returns the one document in data. Name is for messages.
func Parse(name string, data []byte, report *diag.Report) (root Value, ok bool) {
	documents, ok := ParseAll(name, data, report)
	if !ok {
		return Value{}, false
	}
	if len(documents) > 1 {
		documents[1].Errorf("a second YAML document starts here, and the file may hold only one")
	}
	return documents[0], len(documents) == 1
}

// ParseAll returns the documents in data that are not empty. There is at least one.
func ParseAll(name string, data []byte, report *diag.Report) (documents []Value, ok bool) {
	if len(data) > MaxBytes {
		report.Errorf(diag.Place{File: name}, "the file is larger than %d MiB", MaxBytes>>20)
		return nil, false
	}
	return ParseLarge(name, data, report)
}

// ParseLarge is ParseAll for a caller that has its own bound on bytes.
func ParseLarge(name string, data []byte, report *diag.Report) (documents []Value, ok bool) {
	f, all := &file{name, report}, &yaml.Node{Line: 1}
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			f.syntaxError(err, data)
			return nil, false
		}
		if v := f.value(document.Content[0]); v.Present() {
			documents, all.Content = append(documents, v), append(all.Content, v.node)
		}
	}
	if len(documents) == 0 {
		report.Errorf(diag.Place{File: name}, "the file is empty")
		return nil, false
	}
	_, ok = f.measure(all, 0, map[*yaml.Node]extent{})
	return documents, ok
}

var errorLine = regexp.MustCompile(`^line (\d+): `)

func (f *file) syntaxError(err error, data []byte) {
	at, message := diag.Place{File: f.name}, strings.TrimPrefix(err.Error(), "yaml: ")
	if found := errorLine.FindStringSubmatch(message); found != nil {
		at.Line, _ = strconv.Atoi(found[1])
		message = message[len(found[0]):]
	} else if strings.HasPrefix(message, "found ") || strings.HasPrefix(message, "did not find ") || strings.Contains(message, "in this context") {
		at.Line = 1 // the parser leaves that one out
	}
	switch {
	case strings.Contains(message, "UTF-8"):
		message += " (save the file as UTF-8)"
	case bytes.Contains(data, []byte(":\u00a0")):
		message += " (a colon is followed by a no-break space: type a plain one)"
	case strings.Contains(message, "cannot start any token") && bytes.Contains(data, []byte("\t")):
		message += " (indent with spaces, not tabs)"
	}
	f.report.Errorf(at, "invalid YAML: %s", message)
}

type extent struct{ values, depth int }

// measure checks a node's size with aliases expanded, without expanding them. An alias to itself is too deep.
func (f *file) measure(n *yaml.Node, depth int, anchors map[*yaml.Node]extent) (extent, bool) {
	at := diag.Place{File: f.name, Line: n.Line}
	if n.Kind == yaml.AliasNode {
		n = n.Alias
	}
	size, known := anchors[n]
	if !known && depth <= MaxDepth {
		size.values = 1
		for _, child := range n.Content {
			childSize, ok := f.measure(child, depth+1, anchors)
			if !ok {
				return size, false
			}
			size = extent{size.values + childSize.values, max(size.depth, childSize.depth+1)}
		}
		if n.Anchor != "" {
			anchors[n] = size
		}
	}
	switch {
	case depth+size.depth > MaxDepth:
		f.report.Errorf(at, "nested more than %d deep", MaxDepth)
	case size.values > MaxValues:
		f.report.Errorf(at, "more than %d values, with aliases expanded", MaxValues)
	default:
		return size, true
	}
	return size, false
}
