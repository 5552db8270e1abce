// Package hadoop reads what YARN's two schedulers have in common: XML with line numbers, Hadoop's configuration files,
// and the settings of yarn-site.xml.
package hadoop

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/allot-scheduler/allot/internal/text/diag"
	"github.com/allot-scheduler/allot/internal/text/unrendered"
)

// These bound the XML of one reading, in all its files. Bytes are counted with entities and variables expanded.
const (
	MaxBytes = 32 << 20
	// MaxElements counts attributes too.
	MaxElements = 1_000_000
	MaxDepth    = 100
	// MaxTextBytes admits the names of as many queues as a policy may have.
	MaxTextBytes    = 4 << 20
	maxEntityBytes  = 4 << 10
	maxDoctypeBytes = 1 << 20
)

var (
	byteLimit = diag.Limit{
		Max: MaxBytes, InMiB: true, Refusal: "more than %d MiB of XML, with includes, entities and variables expanded",
	}
	elementLimit = diag.Limit{Max: MaxElements, Refusal: "more than %d elements and attributes of XML"}
	textLimit    = diag.Limit{Max: MaxTextBytes, InMiB: true, Refusal: "this value is longer than %d MiB"}
	doctypeLimit = diag.Limit{Max: maxDoctypeBytes, InMiB: true, Refusal: "more than %d MiB of DOCTYPE"}

	// errRefused ends a reading that has passed a limit, which has been reported.
	errRefused = errors.New("refused")
)

// Element is an XML element. Names have no namespace prefix.
type Element struct {
	Name string
	At   diag.Place
	// Text is what stands directly within it, untrimmed, with a plain space for each no-break space.
	Text       string
	Children   []*Element
	attributes []xml.Attr
}

// Attribute returns the value of an attribute, and whether it is there.
func (e *Element) Attribute(name string) (string, bool) {
	for _, a := range e.attributes {
		if a.Name.Local == name {
			return a.Value, true
		}
	}
	return "", false
}

// AttributeNames returns the names of the attributes that have no namespace prefix.
func (e *Element) AttributeNames() (names []string) {
	for _, a := range e.attributes {
		if a.Name.Space == "" && a.Name.Local != "xmlns" {
			names = append(names, a.Name.Local)
		}
	}
	return names
}

// Child returns the last child of a name, or nil.
func (e *Element) Child(name string) (last *Element) {
	for _, child := range e.Children {
		if child.Name == name {
			last = child
		}
	}
	return last
}

func withoutBOM(data []byte) io.Reader {
	return transform.NewReader(bytes.NewReader(data), unicode.BOMOverride(transform.Nop))
}

// IsXML reports whether a file's content begins with a tag.
func IsXML(data []byte) bool {
	// An embedded file begins with as many empty lines as stand above it.
	head, _ := io.ReadAll(io.LimitReader(withoutBOM(bytes.TrimLeft(data, "\n")), 4<<10))
	return bytes.HasPrefix(bytes.TrimSpace(head), []byte("<"))
}

// ParseXML returns the root element of a document, or nil if it has reported an error. Name is for messages.
// It opens no file and no URL.
func ParseXML(name string, data []byte, report *diag.Report) *Element {
	at := diag.Place{File: name}
	report.Spend(byteLimit, len(data), at)
	report.Check(elementLimit, countAttributes(data), at)
	if report.Stopped() {
		return nil
	}
	decoder := xml.NewDecoder(withoutBOM(data))
	decoder.CharsetReader = func(label string, input io.Reader) (io.Reader, error) {
		// The declaration was readable, so a byte order mark has had such text decoded already.
		if strings.HasPrefix(strings.ToLower(label), "utf-16") {
			return input, nil
		}
		return charset.NewReaderLabel(label, input)
	}
	root, err := readElements(decoder, &at, bytes.Count(data, []byte("&")), report)
	if errors.Is(err, errRefused) {
		return nil
	}
	if err != nil && unrendered.RefuseFile(diag.Place{File: name}, string(data), report) {
		return nil
	}
	if syntax, isSyntax := errors.AsType[*xml.SyntaxError](err); isSyntax {
		at.Line = syntax.Line
		err = errors.New(syntax.Msg)
	}
	if err != nil {
		report.Errorf(at, "invalid XML: %s", strings.TrimPrefix(err.Error(), "xml: "))
		return nil
	}
	if refuseXMLTemplate(root, data, report) {
		return nil
	}
	return root
}

// countAttributes errs on the high side. The decoder reads all the attributes of an element before any can be counted.
func countAttributes(data []byte) (count int) {
	for after := range bytes.SplitSeq(data, []byte("=")) {
		after = bytes.TrimLeft(after, " \t\r\n\x00")
		if len(after) > 0 && (after[0] == '"' || after[0] == '\'') {
			count++
		}
	}
	return count
}

// readElements keeps at on the line that it is reading.
func readElements(decoder *xml.Decoder, at *diag.Place, references int, report *diag.Report) (*Element, error) {
	document := &Element{}
	open, texts := []*Element{document}, make([][]byte, MaxDepth+1)
	for !report.Stopped() {
		at.Line, _ = decoder.InputPos()
		token, err := decoder.Token()
		switch ended := errors.Is(err, io.EOF); {
		case ended && len(document.Children) == 1:
			return document.Children[0], nil
		case ended:
			return nil, errors.New("there is no element")
		case err != nil:
			return nil, err
		}
		switch depth := len(open) - 1; token := token.(type) {
		case xml.StartElement:
			report.Spend(elementLimit, 1+len(token.Attr), *at)
			report.Check(textLimit, longestValue(token), *at)
			switch {
			case depth == MaxDepth:
				return nil, fmt.Errorf("nested more than %d deep", MaxDepth)
			case depth == 0 && len(document.Children) > 0:
				return nil, fmt.Errorf("<%s> comes after the end of <%s>", token.Name.Local, document.Children[0].Name)
			}
			e := &Element{Name: token.Name.Local, At: *at, attributes: token.Attr}
			open[depth].Children = append(open[depth].Children, e)
			open = append(open, e)
		case xml.EndElement:
			report.Check(textLimit, len(bytes.TrimSpace(texts[depth])), open[depth].At)
			open[depth].Text = string(texts[depth])
			texts[depth] = texts[depth][:0]
			open = open[:depth]
		case xml.CharData:
			texts[depth] = append(texts[depth], bytes.ReplaceAll(token, []byte("\u00a0"), []byte(" "))...)
		case xml.Directive:
			report.Spend(doctypeLimit, len(token), *at)
			if report.Stopped() {
				return nil, errRefused
			}
			decoder.Entity, err = readEntities(string(token), references)
			if err != nil {
				return nil, err
			}
			report.Spend(byteLimit, references*longestEntity(decoder.Entity), *at)
		}
	}
	return nil, errRefused
}

func longestValue(e xml.StartElement) (length int) {
	for _, a := range e.Attr {
		length = max(length, len(a.Value))
	}
	return length
}

func longestEntity(entities map[string]string) (length int) {
	for _, text := range entities {
		length = max(length, len(text))
	}
	return length
}

var (
	entityDeclaration = regexp.MustCompile(`<!ENTITY\s+(?:%\s+)?(\S+)\s+(?:"([^"]*)"|'([^']*)'|(SYSTEM|PUBLIC))`)
	entityReference   = regexp.MustCompile(`&[^&;\s]+;`)
)

// readEntities returns the entities that a DOCTYPE declares, unless that many references to them could be too much.
func readEntities(doctype string, references int) (map[string]string, error) {
	entities := map[string]string{"amp": "&", "apos": "'", "quot": `"`, "gt": ">", "lt": "<"}
	for _, declaration := range entityDeclaration.FindAllStringSubmatch(doctype, -1) {
		name, text := declaration[1], declaration[2]+declaration[3]
		if declaration[4] != "" || strings.Contains(text, "<") {
			return nil, fmt.Errorf("the entity %q is external or holds elements, and only plain text is read", name)
		}
		if len(text) <= maxEntityBytes {
			text = entityReference.ReplaceAllStringFunc(text, func(reference string) string {
				if known, declared := entities[reference[1:len(reference)-1]]; declared {
					return known
				}
				return reference
			})
		}
		if len(text) > maxEntityBytes || len(text)*references > MaxBytes {
			return nil, fmt.Errorf("the entity %q is too large: one may have %d KiB, and all their uses %d MiB",
				name, maxEntityBytes>>10, MaxBytes>>20)
		}
		entities[name] = text
	}
	return entities, nil
}
