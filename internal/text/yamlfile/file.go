// Package yamlfile reads YAML strictly, and reports every problem with its file and line.
//
// A reader walks the document as [Value]s. An accessor that meets the wrong thing reports it and returns a harmless
// default, so readers carry no error handling, and one run finds all that is wrong.
package yamlfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/allot-scheduler/allot/internal/text/diag"
)

type file struct {
	name   string
	report *diag.Report
	// linesBefore is how many lines of the file come before the text that has been parsed.
	linesBefore int
}

func (f *file) place(line int) diag.Place {
	return diag.Place{File: f.name, Line: f.linesBefore + line}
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

// ParseAll returns the documents in data that are not empty. An empty file is an error.
func ParseAll(name string, data []byte, report *diag.Report) (documents []Value, ok bool) {
	f, whole := &file{name: name, report: report}, diag.Place{File: name}
	report.Spend(byteLimit, len(data), whole)
	report.Check(valueLimit, estimateValues(data), whole)
	if report.Stopped() {
		return nil, false
	}
	// YAML's parser would take most marks of a template for values.
	if jsonStart.Match(data) && !json.Valid(data) && f.refuseTemplateText(data) {
		return nil, false
	}
	documents, ok = f.parse(data, true)
	if ok && len(documents) == 0 {
		report.Errorf(whole, "the file is empty")
		return nil, false
	}
	return documents, ok
}

// ParsePart is ParseAll for a part of a file that is too large to be parsed at once. The part begins on the given line,
// and may be empty. The caller bounds the whole file, so the parts share only the limits on what aliases add.
func ParsePart(start diag.Place, data []byte, report *diag.Report) (documents []Value, ok bool) {
	report.Check(byteLimit, len(data), start)
	report.Check(valueLimit, estimateValues(data), start)
	if report.Stopped() {
		return nil, false
	}
	f := &file{name: start.File, report: report, linesBefore: start.Line - 1}
	return f.parse(data, false)
}

func (f *file) parse(data []byte, isWhole bool) (documents []Value, ok bool) {
	// Such a directive is an alias of a kind, which the parser expands before anything can be counted.
	if tagDirective.Match(data) {
		f.report.Errorf(diag.Place{File: f.name}, "YAML's %%TAG directive is not read")
		return nil, false
	}
	for decoder := yaml.NewDecoder(bytes.NewReader(jsonAsYAML(data))); ; {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return documents, true
		}
		if err != nil {
			if !isWhole || !f.refuseTemplateText(data) && !f.refuseAsJSON(data) {
				f.syntaxError(err, data)
			}
			return nil, false
		}
		if !f.checkSize(document.Content[0], isWhole) {
			return nil, false
		}
		if v := f.value(document.Content[0]); v.Present() {
			documents = append(documents, v)
		}
	}
}

var (
	tagDirective = regexp.MustCompile(`%TAG[ \t]+!`)
	errorLine    = regexp.MustCompile(`^line (\d+): `)
	// errorWithLine matches the parser's messages that are about one place in the file.
	errorWithLine = regexp.MustCompile(`^found |^did not find |in this context`)
)

func (f *file) syntaxError(err error, data []byte) {
	at, message := diag.Place{File: f.name}, strings.TrimPrefix(err.Error(), "yaml: ")
	if found := errorLine.FindStringSubmatch(message); found != nil {
		at.Line, _ = strconv.Atoi(found[1])
		message = message[len(found[0]):]
	} else if errorWithLine.MatchString(message) {
		at.Line = 1 // the parser leaves the number of the first line out
	}
	switch {
	case strings.Contains(message, "UTF-8"):
		message += " (save the file as UTF-8)"
	case bytes.HasPrefix(bytes.TrimSpace(data), []byte("```")):
		message += " (remove the lines of ``` around the text)"
	case bytes.Contains(data, []byte(":\u00a0")):
		message += " (a colon is followed by a no-break space: type a plain one)"
	case strings.Contains(message, "cannot start any token") && bytes.Contains(data, []byte("\t")):
		message += " (indent with spaces, not tabs)"
	}
	if at.Line > 0 || f.linesBefore > 0 {
		at = f.place(max(at.Line, 1))
	}
	f.report.Errorf(at, "invalid YAML: %s", message)
}
