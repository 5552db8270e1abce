package yunikorn

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/text/diag"
	"github.com/allot-scheduler/allot/internal/text/yamlfile"
)

// patternMarks are the characters that make a lone entry a regular expression. A dot is not among them.
const patternMarks = `^$*+?()[{}|`

// readFilter sets a rule's filter, and reports whether any user can pass it.
func readFilter(v yamlfile.Value, rule *policy.Rule) (passable bool) {
	if !v.Present() {
		return true
	}
	failed := v.Watch()
	k := readKeys(v, "type", "users", "groups")
	denies := readFilterType(k["type"])
	users, groups := k["users"].List(), k["groups"].List()
	filter := policy.Filter{Users: readFilterList(users, userNames), Groups: readFilterList(groups, groupNames)}

	// A filter without lists matches everyone, but a filter whose names were all dropped matches nobody.
	switch listed := len(users)+len(groups) > 0; {
	case failed():
	case denies && !listed:
		v.Warnf("this rule is always skipped: a deny filter without users or groups denies everyone")
	case denies:
		rule.Unless = filter
		return true
	case listed && filter.IsEmpty():
		v.Warnf("this rule is always skipped: none of the names that its filter allows is left")
	default:
		rule.When = filter
		return true
	}
	return false
}

func readFilterType(v yamlfile.Value) (denies bool) {
	switch text := v.Text(""); {
	case text == "deny":
		return true
	case strings.EqualFold(text, "deny"):
		v.Warnf(`%q acts as "allow", as it does in YuniKorn: write it in lower case`, text)
	case text != "" && !strings.EqualFold(text, "allow"):
		v.Errorf(`a filter's "type" must be allow or deny, not %.80q`, text)
	}
	return false
}

// patternLimit is checked first, since no value is parsed once the reading has stopped.
var patternLimit = diag.Limit{Max: policy.MaxPatternBytes, Refusal: "the filters' patterns have more than %d bytes"}

func readFilterList(items []yamlfile.Value, kind *nameKind) (entries []string) {
	if len(items) == 1 {
		if text := items[0].Verbatim(); strings.ContainsAny(text, patternMarks) {
			items[0].Spend(patternLimit, len(text))
		}
		return []string{yamlfile.Parsed(items[0], "", kind.parseLoneEntry)}
	}
	for _, v := range items {
		switch name := v.Text(""); {
		case kind.legal.MatchString(name):
			entries = append(entries, name)
		case strings.ContainsAny(name, patternMarks):
			v.Warnf("%.80q has no effect: as in YuniKorn, a regular expression counts only as the sole "+
				"entry of its list", name)
		default:
			v.Warnf("%.80q has no effect: as in YuniKorn, it is dropped because it is not a valid %s name",
				name, kind.word)
		}
	}
	return entries
}

func (kind *nameKind) parseLoneEntry(text string) (string, error) {
	switch {
	case text == policy.Anyone:
		return "", fmt.Errorf(`a filter has no wildcard: for every %s write ".*"`, kind.word)
	case strings.ContainsAny(text, patternMarks):
		_, err := regexp.Compile(text)
		return "/" + text + "/", err
	case !kind.legal.MatchString(text):
		return "", fmt.Errorf("%.80q is neither a %s name nor a regular expression", text, kind.word)
	}
	return text, nil
}
