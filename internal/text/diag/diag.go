// Package diag collects what is wrong with a user's files, each problem with its place.
package diag

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// These bounds keep a file that is wrong on every line from flooding the terminal.
const (
	maxErrors = 50
	// maxErrorsWithRepeats stops a reading whose errors are all alike, as in a long list on one line.
	maxErrorsWithRepeats = 100_000
)

// Place is a line of a file. Line 0 stands for the file as a whole.
type Place struct {
	File string
	Line int
}

func (p Place) String() string {
	if p.Line == 0 {
		return shorten(p.File, maxPathBytes)
	}
	return fmt.Sprintf("%s:%d", shorten(p.File, maxPathBytes), p.Line)
}

// Problem is one error or warning.
type Problem struct {
	At      Place
	Message string
}

func (p Problem) Error() string { return p.At.String() + ": " + shorten(p.Message, maxMessageBytes) }

// Report gathers problems, so that a reader can go on after the first. A problem reported twice, as happens through
// YAML aliases, is kept once. The zero value is an empty report.
//
// A report is for one reading: a file with all the files that it names. They share each [Limit].
type Report struct {
	// Files is where readers find their files. Nil means [Disk].
	Files Files

	errors        []Problem
	warnings      []*warning
	byCause       map[causeKey]*warning
	seen          map[Problem]bool
	errorCount    int
	alikeWarnings map[string]int // by format
	embedded      map[string]embedding
	spent         map[Limit]int
	overLimit     bool
}

// Errorf records something that makes the file unusable.
func (r *Report) Errorf(at Place, format string, args ...any) {
	r.errorCount++
	if r.Stopped() {
		return
	}
	if p := r.locate(at, sprintf(format, args)); r.markSeen(p) {
		r.errors = append(r.errors, p)
	}
	r.overLimit = slices.ContainsFunc(args, isLimitError)
}

// markSeen returns false if the problem has been reported before.
func (r *Report) markSeen(p Problem) (isNew bool) {
	if r.seen[p] {
		return false
	}
	if r.seen == nil {
		r.seen = map[Problem]bool{}
	}
	r.seen[p] = true
	return true
}

// Stopped reports whether there is no point in reading on: a limit has been passed, or no more errors would be shown.
func (r *Report) Stopped() bool {
	return r.overLimit || len(r.errors) > maxErrors || r.errorCount > maxErrorsWithRepeats
}

// Watch returns a function that tells whether any error has been reported since this call, or the reading has stopped.
// Readers use it to skip checks that would only restate an earlier error.
func (r *Report) Watch() (failed func() bool) {
	before := r.errorCount
	return func() bool { return r.errorCount > before || r.Stopped() }
}

// Err returns the errors by file and line, one a line, or nil if there are none.
func (r *Report) Err() error {
	var errs []error
	for _, p := range inFileOrder(r.errors[:min(len(r.errors), maxErrors)]) {
		errs = append(errs, p)
	}
	if len(r.errors) > maxErrors {
		errs = append(errs, fmt.Errorf("stopped after %d errors", maxErrors))
	}
	return errors.Join(errs...)
}

func inFileOrder(problems []Problem) []Problem {
	return slices.SortedStableFunc(slices.Values(problems), func(a, b Problem) int { return comparePlaces(a.At, b.At) })
}

func comparePlaces(a, b Place) int {
	return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
}
