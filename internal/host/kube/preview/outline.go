package preview

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"github.com/allot-scheduler/allot/internal/text/diag"
)

// position is a place in a saved cluster.
type position struct {
	offset int64
	line   int
}

// span is a stretch of a saved cluster.
type span struct {
	position
	end int64
}

func (s span) length() int64 { return s.end - s.offset }

// document is where one YAML or JSON document is, and its items if it is a list as kubectl prints those.
type document struct {
	span
	items []span
	// irregular is set if more than commas seem to stand between the items, so that their ends cannot be trusted.
	irregular bool
}

// outliner finds the documents and their items without parsing them. A parsed cluster would take thirty times the
// file's size in memory, so a large cluster is parsed an item at a time.
type outliner struct {
	path      string
	report    *diag.Report
	at        position
	documents []document

	// The rest is about the last document.
	layout  layout
	inItems bool
	inItem  bool
	// indent is that of the items' dashes, or -1 before the first.
	indent int
	brackets
}

type layout uint8

const (
	unknownLayout layout = iota
	indented
	bracketed
)

// brackets is the state of a document in JSON, or in YAML that is written like it.
type brackets struct {
	depth             int
	inString, escaped bool
	// key is the letters at the top level since the last comma.
	key []byte
}

// outline returns nil if it has reported an error.
func outline(path string, content io.Reader, report *diag.Report) []document {
	o := &outliner{path: path, report: report, at: position{line: 1}}
	o.beginDocument()
	lines := bufio.NewReaderSize(content, 64<<10)
	for startsLine := true; !report.Stopped(); {
		text, err := lines.ReadSlice('\n')
		o.read(text, startsLine)
		startsLine = err == nil
		if errors.Is(err, io.EOF) {
			o.endDocument()
			break
		}
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			report.Errorf(diag.Place{File: path}, "%v", err)
			return nil
		}
	}
	if report.Stopped() {
		return nil
	}
	return o.documents
}

func (o *outliner) last() *document { return &o.documents[len(o.documents)-1] }

// read takes a line, or a part of a long line.
func (o *outliner) read(text []byte, startsLine bool) {
	content := text
	if o.at.offset == 0 {
		content = bytes.TrimPrefix(text, []byte("\ufeff"))
	}
	if startsLine && hasWord(content, "---") {
		if o.layout != unknownLayout {
			o.endDocument()
			o.beginDocument()
		}
		content = content[len("---"):]
	}
	indent := 0
	for indent < len(content) && content[indent] <= ' ' {
		indent++
	}
	switch {
	case o.layout == bracketed:
		o.readBrackets(text)
	case !startsLine, indent == len(content), content[indent] == '#', o.layout == unknownLayout && content[0] == '%':
	case o.layout == unknownLayout && content[indent] == '{':
		o.layout = bracketed
		o.readBrackets(text)
	default:
		o.layout = indented
		o.readIndented(content[indent:], indent)
	}
	o.at.offset += int64(len(text))
	if bytes.HasSuffix(text, []byte("\n")) {
		o.at.line++
	}
	o.checkLength()
}

// hasWord reports whether a line begins with a word that a blank or its end follows.
func hasWord(text []byte, word string) bool {
	rest, found := bytes.CutPrefix(text, []byte(word))
	return found && (len(rest) == 0 || rest[0] <= ' ')
}

func (o *outliner) readIndented(text []byte, indent int) {
	switch {
	case !o.inItems:
		o.inItems = indent == 0 && string(bytes.TrimSpace(text)) == "items:" && o.last().items == nil
	case hasWord(text, "-") && (o.indent < 0 || indent == o.indent):
		o.indent = indent
		o.endItem(o.at.offset)
		o.beginItem(o.at)
	case o.indent < 0 || indent <= o.indent:
		o.endItem(o.at.offset)
		o.inItems = false
	}
}

func (o *outliner) readBrackets(text []byte) {
	const itemDepth = 2 // within the document's braces and the list's brackets
	for i, c := range text {
		if o.depth == itemDepth && o.inItems && c > ' ' && c != ',' && c != '{' && c != ']' {
			o.last().irregular = true
		}
		switch {
		case c == ' ' && !o.escaped:
		case o.depth == 1 && 'a' <= c && c <= 'z' && len(o.key) <= len("items"):
			o.key = append(o.key, c)
			o.escaped = false
		case o.escaped:
			o.escaped = false
		case c == '"':
			o.inString = !o.inString
		case o.inString:
			o.escaped = c == '\\'
		case c == ',' && o.depth == 1:
			o.key = o.key[:0]
		case c == '{' || c == '[':
			if o.depth == 1 {
				o.inItems = c == '[' && string(o.key) == "items" && o.last().items == nil
			} else if o.depth == itemDepth && o.inItems {
				o.beginItem(position{o.at.offset + int64(i), o.at.line})
			}
			o.depth++
		case c == '}' || c == ']':
			o.depth--
			if o.depth == itemDepth {
				o.endItem(o.at.offset + int64(i) + 1)
			}
		}
	}
}

func (o *outliner) beginDocument() {
	*o = outliner{path: o.path, report: o.report, at: o.at, documents: o.documents, indent: -1}
	o.documents = append(o.documents, document{span: span{position: o.at}})
}

func (o *outliner) endDocument() {
	o.endItem(o.at.offset)
	d := o.last()
	d.end = o.at.offset
	if d.irregular {
		d.items = nil
	}
	if d.irregular && d.length() > maxObjectBytes {
		o.report.Refuse(objectLengthLimit, diag.Place{File: o.path, Line: d.line})
	}
	if len(d.items) == 0 {
		o.report.Spend(outlinedLimit, 1, diag.Place{File: o.path, Line: d.line})
	}
}

func (o *outliner) beginItem(at position) {
	o.report.Spend(outlinedLimit, 1, diag.Place{File: o.path, Line: at.line})
	o.last().items = append(o.last().items, span{position: at})
	o.inItem = true
}

func (o *outliner) endItem(end int64) {
	if o.inItem {
		items := o.last().items
		items[len(items)-1].end = end
		o.inItem = false
	}
}

// checkLength refuses an object as soon as it is too long, which for a file of zeros is long before its end.
func (o *outliner) checkLength() {
	d := o.last()
	start := d.position
	if len(d.items) > 0 {
		start = d.items[len(d.items)-1].position
	}
	if o.at.offset-start.offset > maxObjectBytes {
		o.report.Refuse(objectLengthLimit, diag.Place{File: o.path, Line: start.line})
	}
}
