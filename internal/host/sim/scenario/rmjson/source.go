package rmjson

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/allot-scheduler/allot/internal/text/diag"
)

const (
	chunkBytes   = 64 << 10
	openingBytes = 1 << 10
	blanks       = " \t\r\n"
	// separators is what stands between one JSON value and the next.
	separators = blanks + ",:"
)

// errStopped ends a reading whose report already says why.
var errStopped = errors.New("the reading has stopped")

// source hands a file to a JSON decoder in UTF-8, and turns the decoder's offsets into lines.
type source struct {
	path   string
	text   io.Reader
	report *diag.Report
	err    error // that has ended the text

	// window is the text from the last place that was asked for. It begins at offset start, which is on that line.
	window      []byte
	start, line int
	handed      int // the offset up to which the decoder has the text
	head        string
}

func newSource(path string, file io.Reader, report *diag.Report) *source {
	counted := &countedFile{file, diag.Place{File: path}, report}
	return &source{
		path: path, report: report, line: 1, text: transform.NewReader(counted, unicode.BOMOverride(transform.Nop)),
	}
}

// fill adds a chunk to the window, and reports whether there was one.
func (s *source) fill() bool {
	if s.err == nil && len(s.window) > maxRecordBytes {
		s.report.Refuse(recordLengthLimit, s.place())
		s.err = errStopped
	}
	if s.err != nil {
		return false
	}
	buffer := bytes.NewBuffer(s.window)
	added, err := io.CopyN(buffer, s.text, chunkBytes)
	s.window, s.err = buffer.Bytes(), err
	if s.head == "" {
		text := bytes.TrimLeft(s.window, blanks)
		s.head = string(text[:min(len(text), openingBytes)])
	}
	return added > 0
}

func (s *source) Read(into []byte) (int, error) {
	if s.handed == s.start+len(s.window) && !s.fill() {
		return 0, s.err
	}
	n := copy(into, s.window[s.handed-s.start:])
	s.handed += n
	return n, nil
}

// from returns the text that has been read from an offset on.
func (s *source) from(offset int64) []byte { return s.window[int(offset)-s.start:] }

// peek returns the first byte of the value that follows an offset, or 0 if there is none.
func (s *source) peek(offset int64) byte {
	for {
		if rest := bytes.TrimLeft(s.from(offset), separators); len(rest) > 0 {
			return rest[0]
		}
		if !s.fill() {
			return 0
		}
	}
}

// isDrained reports whether the file has been read to its end, and has only blanks after an offset.
func (s *source) isDrained(offset int64) bool {
	return errors.Is(s.err, io.EOF) && len(bytes.TrimLeft(s.from(offset), blanks)) == 0
}

// advance forgets the text before an offset, and returns the place of the value that follows.
func (s *source) advance(offset int64) diag.Place {
	rest := s.from(offset)
	s.line = s.placeOf(len(s.window) - len(rest)).Line
	s.window, s.start = rest, int(offset)
	return s.place()
}

// place returns where the first value of the window begins.
func (s *source) place() diag.Place { return s.placeOf(len(s.window) - len(s.value())) }

func (s *source) value() []byte { return bytes.TrimLeft(s.window, separators) }

// end returns the place of the last text that has been read.
func (s *source) end() diag.Place { return s.placeOf(len(bytes.TrimRight(s.window, blanks))) }

func (s *source) placeOf(index int) diag.Place {
	return diag.Place{File: s.path, Line: s.line + bytes.Count(s.window[:index], []byte("\n"))}
}

// syntaxErrorPlace parses the window's first value again, since a decoder's errors have no offset in the file.
func (s *source) syntaxErrorPlace() diag.Place {
	value := s.value()
	err := json.NewDecoder(bytes.NewReader(value)).Decode(new(json.RawMessage))
	if syntax, isSyntax := errors.AsType[*json.SyntaxError](err); isSyntax {
		return s.placeOf(len(s.window) - len(value) + int(syntax.Offset) - 1)
	}
	return s.place()
}

// opening returns how the file begins.
func (s *source) opening() string { return s.head }

func (s *source) opensLikeJSON() bool {
	return strings.HasPrefix(s.head, "{") || strings.HasPrefix(s.head, "[")
}
