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
	// maxAlikeWarnings is for each format, so that many warnings of one kind cannot hide another kind.
	maxAlikeWarnings = 200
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

	errors, warnings []Problem
	seen             map[Problem]bool
	errorCount       int
	alikeWarnings    map[string]int // by format
	embedded         map[string]embedding
	spent            map[Limit]int
	overLimit        bool
}

// Errorf records something that makes the file unusable.
func (r *Report) Errorf(at Place, format string, args ...any) {
	r.errorCount++
	if !r.Stopped() {
		r.add(&r.errors, at, sprintf(format, args))
		r.overLimit = slices.ContainsFunc(args, isLimitError)
	}
}

// Warnf records something that is accepted, but has no effect or an unintended effect.
func (r *Report) Warnf(at Place, format string, args ...any) {
	count := r.alikeWarnings[format]
	if count > maxAlikeWarnings || r.overLimit {
		return
	}
	message := sprintf(format, args)
	if r.seen[r.locate(at, message)] {
		return
	}
	if count == maxAlikeWarnings {
		message += fmt.Sprintf(" (there are over %d such warnings, and the rest are left out)", maxAlikeWarnings)
	}
	if r.alikeWarnings == nil {
		r.alikeWarnings = map[string]int{}
	}
	r.alikeWarnings[format]++
	r.add(&r.warnings, at, message)
}

func (r *Report) add(list *[]Problem, at Place, message string) {
	p := r.locate(at, message)
	if r.seen[p] {
		return
	}
	if r.seen == nil {
		r.seen = map[Problem]bool{}
	}
	r.seen[p] = true
	*list = append(*list, p)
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

// Warnings returns the warnings by file and line. There are none past a limit, where they would bury the refusal.
func (r *Report) Warnings() []Problem {
	if r.overLimit {
		return nil
	}
	return inFileOrder(r.warnings)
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
	return slices.SortedStableFunc(slices.Values(problems), func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.At.File, b.At.File), cmp.Compare(a.At.Line, b.At.Line))
	})
}
