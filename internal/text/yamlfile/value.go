package yamlfile

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/allot-scheduler/allot/internal/text/diag"
)

// Value is one part of a document, which may be absent. Accessors of an absent value return their default.
type Value struct {
	file *file
	node *yaml.Node // nil if absent
	name string     // the key that it was found under, for messages
	line int
}

func (f *file) value(n *yaml.Node) Value {
	v := Value{file: f, node: n, line: n.Line}
	if n.Kind == yaml.AliasNode {
		v.node = n.Alias
	}
	if v.node.Kind == yaml.ScalarNode && v.node.ShortTag() == "!!null" {
		v.node = nil
	}
	return v
}

// Present reports whether there is a value. A key with nothing after it has none.
func (v Value) Present() bool { return v.node != nil }

// IsList reports whether the value is a list.
func (v Value) IsList() bool { return v.Present() && v.node.Kind == yaml.SequenceNode }

// IsMap reports whether the value has keys.
func (v Value) IsMap() bool { return v.Present() && v.node.Kind == yaml.MappingNode }

// Name returns the key that the value was found under.
func (v Value) Name() string { return v.name }

// At returns the line of the value's key or, if it is absent, of the mapping that lacks it.
func (v Value) At() diag.Place { return v.file.place(v.line) }

// Errorf reports an error at the value.
func (v Value) Errorf(format string, args ...any) { v.file.report.Errorf(v.At(), format, args...) }

// Warnf reports a warning at the value.
func (v Value) Warnf(format string, args ...any) { v.file.report.Warnf(v.At(), format, args...) }

// Watch returns a function that tells whether any error has been reported since this call.
func (v Value) Watch() (failed func() bool) { return v.file.report.Watch() }

// Stopped reports whether there is no point in reading on. A loop over a list or a mapping should then end.
func (v Value) Stopped() bool { return v.file.report.Stopped() }

// Spend counts an amount against a limit of the whole reading, as [diag.Report.Spend] does.
func (v Value) Spend(limit diag.Limit, amount int) {
	v.file.report.Spend(limit, amount, v.At())
}

// expected reports that the value is not what it should be.
func (v Value) expected(what string) {
	subject, found := "this", fmt.Sprintf("%.80q", v.node.Value)
	if v.name != "" {
		subject = strconv.Quote(v.name)
	}
	if v.IsList() {
		found = "a list"
	} else if v.IsMap() {
		found = "keys and values"
	}
	v.Errorf("%s must be %s, not %.80s", subject, what, found)
}

// scalar converts a single value with parse. What describes the values that it accepts.
func scalar[T any](v Value, otherwise T, what string, parse func(string) (T, bool)) T {
	if !v.Present() {
		return otherwise
	}
	v.file.report.Check(scalarLimit, len(v.node.Value), v.At())
	if v.file.report.Stopped() {
		return otherwise
	}
	if v.node.Kind == yaml.ScalarNode {
		if result, ok := parse(strings.TrimSpace(v.node.Value)); ok {
			return result
		}
	}
	v.expected(what)
	return otherwise
}

// Text returns a single value as it was written, without surrounding blanks.
func (v Value) Text(otherwise string) string {
	return scalar(v, otherwise, "a single value", func(text string) (string, bool) { return text, true })
}

// Verbatim returns a single value with its surrounding blanks. For anything else it returns "".
func (v Value) Verbatim() string {
	if !v.Present() {
		return ""
	}
	return v.node.Value
}

// HasOwnTag reports whether the value has a tag that some other program gives a meaning, such as !Ref.
func (v Value) HasOwnTag() bool { return v.Present() && !strings.HasPrefix(v.node.ShortTag(), "!!") }

// Bool returns a truth value.
func (v Value) Bool(otherwise bool) bool { return scalar(v, otherwise, "true or false", ParseBool) }

// ParseBool reads true, false, yes, no, on and off, in any letter case.
func ParseBool(text string) (value, ok bool) {
	switch strings.ToLower(text) {
	case "true", "yes", "on":
		return true, true
	case "false", "no", "off":
		return false, true
	}
	return false, false
}

// Int returns a whole number within the given bounds.
func (v Value) Int(otherwise, least, most int) int {
	if !v.Present() {
		return otherwise
	}
	what := fmt.Sprintf("a whole number from %d to %d", least, most)
	return scalar(v, otherwise, what, func(text string) (int, bool) {
		n, err := strconv.Atoi(text)
		return n, err == nil && least <= n && n <= most
	})
}

// Float returns a number within the given bounds.
func (v Value) Float(otherwise, least, most float64) float64 {
	if !v.Present() {
		return otherwise
	}
	what := "a number from " + strconv.FormatFloat(least, 'f', -1, 64) + " to " + strconv.FormatFloat(most, 'f', -1, 64)
	return scalar(v, otherwise, what, func(text string) (float64, bool) {
		x, err := strconv.ParseFloat(text, 64)
		return math.Abs(x), err == nil && least <= x && x <= most
	})
}

// OneOf returns the choice that the value spells, in any letter case.
func OneOf[T ~string](v Value, otherwise T, choices ...T) T {
	words := make([]string, len(choices))
	for i, choice := range choices {
		words[i] = string(choice)
	}
	return scalar(v, otherwise, "one of "+strings.Join(words, ", "), func(text string) (T, bool) {
		for _, choice := range choices {
			if strings.EqualFold(text, string(choice)) {
				return choice, true
			}
		}
		return otherwise, false
	})
}

// Parsed converts a single value with a parser that words its own errors.
func Parsed[T any](v Value, otherwise T, parse func(string) (T, error)) T {
	return scalar(v, otherwise, "a single value", func(text string) (T, bool) {
		result, err := parse(text)
		if err != nil {
			v.Errorf("%v", err)
			return otherwise, true
		}
		return result, true
	})
}

// List returns the items of a list, or none once the reading has stopped.
func (v Value) List() []Value {
	if !v.IsList() {
		if v.Present() {
			v.expected("a list")
		}
		return nil
	}
	if v.Stopped() {
		return nil
	}
	items := make([]Value, 0, len(v.node.Content))
	for _, n := range v.node.Content {
		if item := v.file.value(n); item.Present() {
			items = append(items, item)
		}
	}
	return items
}

// OneOrList returns the items of a list, or a lone value as the only item.
func (v Value) OneOrList() []Value {
	if v.Present() && !v.IsList() {
		return []Value{v}
	}
	return v.List()
}

// Texts returns the texts of [Value.OneOrList].
func (v Value) Texts() (texts []string) {
	for _, item := range v.OneOrList() {
		texts = append(texts, item.Text(""))
	}
	return texts
}
