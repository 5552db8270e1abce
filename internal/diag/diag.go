// Package diag collects what is wrong with a user's files, each problem with its place.
package diag

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// maxErrors keeps a file that is wrong on every line from flooding the terminal.
const maxErrors = 50

// Place is a line of a file. Line 0 stands for the file as a whole.
type Place struct {
	File string
	Line int
}

func (p Place) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d", p.File, p.Line)
}

// Problem is one error or warning.
type Problem struct {
	At      Place
	Message string
}

func (p Problem) Error() string { return p.At.String() + ": " + p.Message }

// Report gathers problems, so that a reader can go on after the first. A problem reported twice, as happens through
// YAML aliases, is kept once. The zero value is an empty report.
type Report struct {
	// Files is where readers find their files. Nil means [Disk].
	Files Files

	errors, warnings []Problem
	seen             map[Problem]bool
	errorCount       int
	embedded         map[string]Place
}

// Errorf records something that makes the file unusable.
func (r *Report) Errorf(at Place, format string, args ...any) {
	r.errorCount++
	if len(r.errors) <= maxErrors {
		r.errors = r.add(r.errors, Problem{at, fmt.Sprintf(format, args...)})
	}
}

// Warnf records something that is accepted, but has no effect or not the one intended.
func (r *Report) Warnf(at Place, format string, args ...any) {
	r.warnings = r.add(r.warnings, Problem{at, fmt.Sprintf(format, args...)})
}

func (r *Report) add(list []Problem, p Problem) []Problem {
	if start, embedded := r.embedded[p.At.File]; embedded {
		p.At = Place{start.File, start.Line + max(p.At.Line-1, 0)}
	}
	if r.seen[p] {
		return list
	}
	if r.seen == nil {
		r.seen = map[Problem]bool{}
	}
	r.seen[p] = true
	return append(list, p)
}

// Embed says that a file's content stands within another from a given line on, which is where its problems are.
func (r *Report) Embed(file string, start Place) {
	if r.embedded == nil {
		r.embedded = map[string]Place{}
	}
	r.embedded[file] = start
}

// Watch returns a function that tells whether any error has been reported since this call.
// Readers use it to skip checks that would only restate an earlier error.
func (r *Report) Watch() (failed func() bool) {
	before := r.errorCount
	return func() bool { return r.errorCount > before }
}

// Warnings returns the warnings by file and line.
func (r *Report) Warnings() []Problem { return inFileOrder(r.warnings) }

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
	return slices.SortedStableFunc(slices.Values(problems), func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.At.File, b.At.File), cmp.Compare(a.At.Line, b.At.Line))
	})
}
