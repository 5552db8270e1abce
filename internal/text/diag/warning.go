package diag

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const (
	// maxAlikeWarnings is for each format, so that many warnings of one kind cannot hide another kind.
	maxAlikeWarnings = 200
	// maxListedPlaces is how many further places a warning names.
	maxListedPlaces = 5
)

// warning is a problem, with the later problems that have the same cause.
type warning struct {
	first   Problem
	repeats []Place
	// isLast is whether the warnings of this format that came after it have been left out.
	isLast bool
}

// causeKey keeps the causes of different formats apart.
type causeKey struct{ format, cause string }

// Warnf records something that is accepted, but has no effect or an unintended effect.
func (r *Report) Warnf(at Place, format string, args ...any) { r.warn(at, format, args) }

// WarnOncef is Warnf for what one cause may bring about in many places, such as on every queue. The calls that have the
// same cause and format give one warning, at the first of their lines, which says where the others are.
func (r *Report) WarnOncef(cause string, at Place, format string, args ...any) {
	key := causeKey{format, cause}
	if w := r.byCause[key]; w != nil {
		if p := r.locate(at, sprintf(format, args)); r.markSeen(p) {
			w.add(p)
		}
		return
	}
	w := r.warn(at, format, args)
	if w == nil {
		return
	}
	if r.byCause == nil {
		r.byCause = map[causeKey]*warning{}
	}
	r.byCause[key] = w
}

// warn returns nil if the warning is left out.
func (r *Report) warn(at Place, format string, args []any) *warning {
	count := r.alikeWarnings[format]
	if count > maxAlikeWarnings || r.overLimit {
		return nil
	}
	w := &warning{first: r.locate(at, sprintf(format, args)), isLast: count == maxAlikeWarnings}
	if !r.markSeen(w.first) {
		return nil
	}
	if r.alikeWarnings == nil {
		r.alikeWarnings = map[string]int{}
	}
	r.alikeWarnings[format]++
	r.warnings = append(r.warnings, w)
	return w
}

// Warnings returns the warnings by file and line. There are none past a limit, where they would bury the refusal.
func (r *Report) Warnings() []Problem {
	if r.overLimit {
		return nil
	}
	var problems []Problem
	for _, w := range r.warnings {
		problems = append(problems, w.problem())
	}
	return inFileOrder(problems)
}

// add counts a problem in. Readers do not meet a file's lines in order.
func (w *warning) add(p Problem) {
	if comparePlaces(p.At, w.first.At) < 0 {
		p, w.first = w.first, p
	}
	w.repeats = append(w.repeats, p.At)
}

func (w *warning) problem() Problem {
	p := w.first
	if len(w.repeats) > 0 {
		p.Message += fmt.Sprintf(" (and %d more like it, %s)", len(w.repeats), w.whereRepeated())
	}
	if w.isLast {
		p.Message += fmt.Sprintf(" (there are over %d such warnings, and the rest are left out)", maxAlikeWarnings)
	}
	return p
}

func (w *warning) whereRepeated() string {
	places := slices.Compact(slices.SortedFunc(slices.Values(w.repeats), comparePlaces))
	inOneFile := !slices.ContainsFunc(places, func(at Place) bool { return at.File != w.first.At.File })
	var listed []string
	for _, at := range places[:min(len(places), maxListedPlaces)] {
		if inOneFile {
			listed = append(listed, strconv.Itoa(at.Line))
		} else {
			listed = append(listed, at.String())
		}
	}
	if len(places) > maxListedPlaces {
		listed = append(listed, "…")
	}
	list := strings.Join(listed, ", ")
	switch {
	case !inOneFile:
		return "at " + list
	case len(places) > 1:
		return "on lines " + list
	case places[0] == w.first.At:
		return "in the same place"
	}
	return "on line " + list
}
