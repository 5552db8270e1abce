package capacity

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/allot-scheduler/allot/internal/policy/policyfile/hadoop"
	"github.com/allot-scheduler/allot/internal/text/diag"
)

// jsonTargets is where each policy that takes a parentQueue puts a job below that.
var jsonTargets = map[string]string{
	"user": "%user", "applicationName": "%application",
	"primaryGroup": "%primary_group", "primaryGroupUser": "%primary_group.%user",
	"secondaryGroup": "%secondary_group", "secondaryGroupUser": "%secondary_group.%user",
}

var jsonFields = []string{
	"type", "matches", "policy", "parentQueue", "create", "customPlacement", "value", "fallbackResult",
}

func (r mappingReader) readJSONMappings(format hadoop.Value) []mapping {
	// Entities and variables hide where in the file an inline rule is, so all have the place of their property.
	if inline := r.global("mapping-rule-json"); inline.Trimmed() != "" {
		return r.parseJSONMappings([]byte(inline.Text), func(int) diag.Place { return inline.At })
	}
	file := r.global("mapping-rule-json-file")
	if file.Trimmed() == "" {
		format.Warnf("there are no mappings: the format is json, but neither mapping-rule-json nor " +
			"mapping-rule-json-file is set")
		return nil
	}
	path := r.site.Beside(file.At, file.Trimmed())
	data, ok := r.report.ReadFile(path, hadoop.MaxTextBytes)
	if !ok {
		return nil
	}
	placeOf := func(line int) diag.Place { return diag.Place{File: path, Line: line} }
	return r.parseJSONMappings(bytes.TrimPrefix(data, []byte("\uFEFF")), placeOf)
}

func (r mappingReader) parseJSONMappings(data []byte, placeOf func(line int) diag.Place) (mappings []mapping) {
	lines := func(text []byte) int { return bytes.Count(text, []byte("\n")) }
	var document struct{ Rules []json.RawMessage }
	err := json.Unmarshal(data, &document)
	if syntax, isSyntax := errors.AsType[*json.SyntaxError](err); isSyntax {
		r.report.Errorf(placeOf(1+lines(data[:max(syntax.Offset-1, 0)])), "the mapping rules are not JSON: %v", err)
		return nil
	}
	if err != nil || document.Rules == nil {
		r.report.Errorf(placeOf(1), `the mapping rules must have the form {"rules": [...]}`)
		return nil
	}
	line := 1
	for i, text := range document.Rules {
		if r.report.Stopped() {
			break
		}
		before, after, _ := bytes.Cut(data, text)
		line += lines(before)
		rule := jsonRule{report: r.report, at: placeOf(line), name: fmt.Sprintf("mapping rule %d", i+1)}
		data = after
		line += lines(text)

		failed := r.report.Watch()
		if json.Unmarshal(text, &rule.fields) != nil {
			rule.errorf("must be an object")
		} else if m := r.readJSONRule(rule); !failed() {
			mappings = append(mappings, m)
		}
	}
	return mappings
}

func (r mappingReader) readJSONRule(rule jsonRule) mapping {
	m := mapping{at: rule.at}
	kind, matches := rule.require("type"), rule.require("matches")
	switch {
	case kind == "user":
		m.when.Users = r.matchName(m.at, matches, "*")
	case kind == "group" && matches == "*":
		rule.errorf("cannot match * for groups: match it for users")
	case kind == "group":
		m.when.Groups = r.matchName(m.at, matches, "")
	case kind == "application":
		m.when.Jobs = r.matchName(m.at, matches, "%application")
	case kind != "":
		rule.errorf("has the type %.80q: there are user, group and application", kind)
	}

	m.create = !strings.EqualFold(rule.take("create"), "false")
	m.fallback = cmp.Or(fallback(rule.take("fallbackResult")), orSkip)
	if !slices.Contains([]fallback{orSkip, orReject, orDefault}, m.fallback) {
		rule.errorf("has the fallbackResult %.80q: there are skip, reject and placeDefault", m.fallback)
	}

	if path := rule.readPolicy(&m); path != "" {
		m.target, _ = r.readTarget(m.at, path)
	}
	if m.action == setDefault && strings.Contains(m.target, defaultVariable) {
		rule.errorf("sets the default queue in terms of itself: write the path out")
	}
	for _, field := range slices.Sorted(maps.Keys(rule.fields)) {
		why := "with this policy"
		if !slices.Contains(jsonFields, field) {
			why = "in any rule" + suggest(field, jsonFields)
		}
		r.report.WarnOncef(field, m.at, "in %s, %.80q has no effect %s", rule.name, field, why)
	}
	return m
}

// jsonRule is the fields of a rule that have not been taken yet.
type jsonRule struct {
	report *diag.Report
	at     diag.Place
	name   string
	fields map[string]any
}

// readPolicy returns the rule's target as YARN spells it, or "" if the rule has no target.
func (r jsonRule) readPolicy(m *mapping) (path string) {
	switch name := r.require("policy"); name {
	case "":
	case "reject":
		m.action = reject
	case "setDefaultQueue":
		m.action = setDefault
		path = r.require("value")
	case "defaultQueue":
		m.create = false
		path = "%default"
	case "specified":
		path = "%specified"
	case "custom":
		path = r.require("customPlacement")
	default:
		path = jsonTargets[name]
		if path == "" {
			r.errorf("has the policy %.80q: there are specified, reject, defaultQueue, setDefaultQueue, custom, %s",
				name, strings.Join(slices.Sorted(maps.Keys(jsonTargets)), ", "))
		} else if parent := r.take("parentQueue"); parent != "" {
			path = parent + "." + path
		}
	}
	return path
}

// take removes a field and returns it as text. As in YARN, numbers and truth values count as text too.
func (r jsonRule) take(field string) string {
	value := r.fields[field]
	delete(r.fields, field)
	switch value.(type) {
	case nil:
		return ""
	case []any, map[string]any:
		r.errorf("must have a single value for %q", field)
	}
	return strings.TrimSpace(fmt.Sprint(value))
}

func (r jsonRule) require(field string) string {
	text := r.take(field)
	if text == "" {
		r.errorf("lacks %q", field)
	}
	return text
}

func (r jsonRule) errorf(format string, args ...any) {
	r.report.Errorf(r.at, "%s %s", r.name, fmt.Sprintf(format, args...))
}
