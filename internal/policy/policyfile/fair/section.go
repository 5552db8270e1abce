package fair

import (
	"slices"
	"strings"

	"github.com/allot-scheduler/allot/internal/policy/policyfile/hadoop"
	"github.com/allot-scheduler/allot/internal/text/diag"
)

// section hands out the children of an element, each once. Hadoop skips what it does not know, so whatever is left at
// the end gets a warning.
type section struct {
	report *diag.Report
	tag    string
	at     diag.Place
	unread []*hadoop.Element
}

// open begins on an element of which the caller reads the given attributes.
func (r *reader) open(e *hadoop.Element, attributes ...string) *section {
	s := &section{report: r.report, tag: e.Name, at: e.At}
	s.include(e, attributes...)
	return s
}

// include adds an element's children after the children that the section has.
func (s *section) include(e *hadoop.Element, attributes ...string) {
	s.unread = append(s.unread, e.Children...)
	s.warnOfAttributes(e, attributes)
	if text := strings.TrimSpace(e.Text); text != "" {
		s.report.WarnOncef(text, e.At, "the text %.40q has no effect within <%s>", text, e.Name)
	}
}

// allThat takes the children whose tags match.
func (s *section) allThat(matches func(tag string) bool) (taken []*hadoop.Element) {
	left := s.unread[:0]
	for _, e := range s.unread {
		if matches(e.Name) {
			taken = append(taken, e)
		} else {
			left = append(left, e)
		}
	}
	s.unread = left
	return taken
}

// all takes the children that have any of the tags.
func (s *section) all(tags ...string) []*hadoop.Element {
	return s.allThat(func(tag string) bool { return slices.Contains(tags, tag) })
}

// last takes a child that goes by any of the tags, or returns nil.
func (s *section) last(tags ...string) *hadoop.Element { return s.lastOf(s.all(tags...)) }

// lastOf returns the last of some alike elements, or nil. It warns that the earlier elements do not count.
func (s *section) lastOf(alike []*hadoop.Element) *hadoop.Element {
	if len(alike) == 0 {
		return nil
	}
	last := alike[len(alike)-1]
	for _, e := range alike[:len(alike)-1] {
		s.report.Warnf(e.At, "this <%s> has no effect: the <%s> on line %d replaces it",
			e.Name, last.Name, last.At.Line)
	}
	return last
}

// value takes a child that holds text. The value is unset if there is no such child.
func (s *section) value(tags ...string) hadoop.Value {
	e := s.last(tags...)
	if e == nil {
		return hadoop.ValueOf(nil, s.report)
	}
	if e.Text == "" {
		s.report.Errorf(e.At, "<%s> is empty: %s", e.Name, remedyForEmpty(e.Name))
		return hadoop.ValueOf(nil, s.report)
	}
	s.warnOfAttributes(e, nil)
	s.warnOfStrays(e.Name, e.Children)
	return hadoop.ValueOf(e, s.report)
}

// ignore takes children that Hadoop acts on and allot does not.
func (s *section) ignore(why string, tags ...string) {
	for _, e := range s.all(tags...) {
		s.report.WarnOncef(e.Name, e.At, "<%s> has no effect: %s", e.Name, why)
	}
}

// close warns of the children that nothing has taken.
func (s *section) close() { s.warnOfStrays(s.tag, s.unread) }

func (s *section) warnOfStrays(within string, strays []*hadoop.Element) {
	for _, e := range strays {
		s.report.WarnOncef(e.Name, e.At,
			"<%.80s> has no effect within <%s>: %s", e.Name, within, adviceOnStray(e.Name))
	}
}

func (s *section) warnOfAttributes(e *hadoop.Element, read []string) {
	for _, name := range e.AttributeNames() {
		if !slices.Contains(read, name) {
			s.report.WarnOncef(name, e.At, "the attribute %s has no effect on this <%s>", name, e.Name)
		}
	}
}
