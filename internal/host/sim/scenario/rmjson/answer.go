// Package rmjson reads saved answers of a YARN ResourceManager's /ws/v1/cluster/apps and /ws/v1/cluster/nodes.
//
// An answer may be hundreds of megabytes long, so it is read as a stream, one app or node at a time.
package rmjson

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/allot-scheduler/allot/internal/text/diag"
)

// kind is what an answer lists.
type kind struct {
	// list and item are the keys in {"apps": {"app": [...]}}. The list is also the last name of the URL's path.
	list, item string
	// use says where a scenario names such a file.
	use string
}

var (
	appKind  = kind{"apps", "app", `"yarnApps" under "jobs"`}
	nodeKind = kind{"nodes", "node", `"yarnNodes" under "nodes"`}
)

func (k kind) path() string { return "/ws/v1/cluster/" + k.list }

// answers walks a file, which holds one answer or several in a row.
type answers[Record any] struct {
	kind
	source  *source
	decoder *json.Decoder
	report  *diag.Report
	take    func(diag.Place, *Record)
	count   int // of the records so far
}

// readAnswers hands each record of a file to take, with the line on which the record begins.
func readAnswers[Record any](path string, k kind, report *diag.Report, take func(diag.Place, *Record)) {
	file, err := report.Open(path)
	if err != nil {
		report.Errorf(diag.Place{File: path}, "%v", err)
		return
	}
	defer func() { _ = file.Close() }()
	s := newSource(path, file, report)
	a := &answers[Record]{kind: k, source: s, decoder: json.NewDecoder(s), report: report, take: take}
	err = a.readAnswer()
	if errors.Is(err, io.EOF) && len(s.opening()) == 0 {
		err = errors.New("the file is empty: a standby ResourceManager answers with a redirect, which curl -L follows")
	}
	for err == nil && !a.isAtEnd() {
		err = a.readAnswer()
	}
	if err != nil {
		a.fail(err)
	}
}

func (a *answers[Record]) isAtEnd() bool {
	return !a.decoder.More() && a.source.isDrained(a.decoder.InputOffset())
}

// here returns the place of what the decoder reads next.
func (a *answers[Record]) here() diag.Place { return a.source.advance(a.decoder.InputOffset()) }

// readAnswer also takes a bare list, which is what is left of an answer that has been filtered with jq.
func (a *answers[Record]) readAnswer() error {
	a.here()
	token, err := a.decoder.Token()
	switch {
	case err != nil:
		return err
	case token == json.Delim('['):
		return a.readRecords()
	case token != json.Delim('{'):
		return fmt.Errorf("this is not a response from %s, which is an object with the key %q", a.path(), a.list)
	}
	return a.readMembers(a.readTopMember)
}

// readMembers reads the rest of an object, whose opening brace has been read.
func (a *answers[Record]) readMembers(readValue func(key string) error) error {
	for a.decoder.More() {
		a.here()
		key, err := a.decoder.Token()
		if err != nil {
			return err
		}
		if err := readValue(fmt.Sprint(key)); err != nil {
			return err
		}
	}
	_, err := a.decoder.Token()
	return err
}

func (a *answers[Record]) readTopMember(key string) error {
	for _, k := range []kind{appKind, nodeKind} {
		if k != a.kind && (key == k.list || key == k.item) {
			return fmt.Errorf("this file has %s, not %s: name it as %s", k.list, a.list, k.use)
		}
	}
	switch key {
	case a.list:
		return a.readList()
	case a.item:
		return a.readItems(key)
	case "RemoteException":
		var exception struct{ Exception, Message text }
		err := a.decoder.Decode(&exception)
		return cmp.Or(err, fmt.Errorf("the ResourceManager has answered with an error: %s: %s",
			exception.Exception, exception.Message))
	}
	return a.unknownKey(key, a.list)
}

func (a *answers[Record]) unknownKey(key, wanted string) error {
	return fmt.Errorf("this is not a response from %s: it has %.80q in place of %q", a.path(), key, wanted)
}

// readList reads what "apps" or "nodes" holds. Releases differ in how they write an empty list.
func (a *answers[Record]) readList() error {
	token, err := a.decoder.Token()
	switch {
	case err != nil || token == nil || token == "":
		return err
	case token == json.Delim('['):
		return a.readRecords()
	case token != json.Delim('{'):
		return fmt.Errorf("%q must hold a list under %q", a.list, a.item)
	}
	return a.readMembers(a.readItems)
}

// readItems reads what "app" or "node" holds: a list, or a lone record.
func (a *answers[Record]) readItems(key string) error {
	if key != a.item {
		return a.unknownKey(key, a.item)
	}
	if first := a.source.peek(a.decoder.InputOffset()); first != '[' {
		return a.readRecord()
	}
	if _, err := a.decoder.Token(); err != nil {
		return err
	}
	return a.readRecords()
}

// readRecords reads the rest of a list, whose opening bracket has been read.
func (a *answers[Record]) readRecords() error {
	for a.decoder.More() {
		if err := a.readRecord(); err != nil {
			return err
		}
	}
	_, err := a.decoder.Token()
	return err
}

func (a *answers[Record]) readRecord() error {
	a.source.peek(a.decoder.InputOffset())
	at := a.here()
	var record *Record
	if err := a.decoder.Decode(&record); err != nil {
		return err
	}
	a.count++
	a.report.Spend(recordLimit, 1, at)
	if record != nil {
		a.take(at, record)
	}
	if a.report.Stopped() {
		return errStopped
	}
	return nil
}

// fail reports why the reading cannot go on. A real answer is one long line, so the message also counts the records.
func (a *answers[Record]) fail(err error) {
	at, progress := a.source.place(), ""
	if a.count > 0 {
		progress = fmt.Sprintf(", after %s number %d", a.item, a.count)
	}
	_, isSyntax := errors.AsType[*json.SyntaxError](err)
	mistyped, isMistyped := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case errors.Is(err, errStopped):
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		a.report.Errorf(a.source.end(), "the file is cut short%s: download it again", progress)
	case isSyntax && !a.source.opensLikeJSON():
		a.report.Errorf(at, "%s", a.describeOtherFormat(a.source.opening()))
	case isSyntax:
		a.report.Errorf(a.source.syntaxErrorPlace(), "invalid JSON%s: %v", progress, err)
	case isMistyped && mistyped.Field == "":
		a.report.Errorf(at, "%s number %d cannot be a JSON %s", a.item, a.count+1, mistyped.Value)
	case isMistyped:
		a.report.Errorf(at, "%s number %d: %q cannot be %s", a.item, a.count+1, mistyped.Field, mistyped.Value)
	default:
		a.report.Errorf(at, "%v", err)
	}
}

func (k kind) describeOtherFormat(opening string) string {
	lower := strings.ToLower(opening)
	switch {
	case strings.Contains(lower, "<html") || strings.HasPrefix(lower, "<!doctype html"):
		return "this is a web page, such as a login or an error, and not the JSON of " + k.path() +
			": with Kerberos, curl needs --negotiate -u :"
	case strings.HasPrefix(lower, "<"):
		return "this is XML: download it again with curl -H 'Accept: application/json'"
	}
	return fmt.Sprintf("this is not the JSON of %s: it begins with %.60q", k.path(), opening)
}
