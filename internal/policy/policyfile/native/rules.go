package native

import (
	"slices"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/text/diag"
	"github.com/allot-scheduler/allot/internal/text/yamlfile"
)

const pathNames policy.Naming = "path" // how files spell policy.PathNames

// failureWords are in the order of their bits.
var failureWords = []string{"missing", "closed", "invalid"}

func filterLists(f *policy.Filter) []keyed[[]string] {
	return []keyed[[]string]{
		{"users", &f.Users}, {"groups", &f.Groups}, {"namespaces", &f.Namespaces}, {"jobs", &f.Jobs},
		{"requested", &f.Requested},
	}
}

func readRules(v yamlfile.Value) (rules []policy.Rule) {
	for i, item := range v.List() {
		rule := readRule(item, false)
		// A conversion writes such rules out, and like the default rules they need no warning if the queue is absent.
		if i > 0 && rule.IsLastResort() {
			rule.At = diag.Place{}
		}
		rules = append(rules, rule)
	}
	if v.IsList() && len(rules) == 0 {
		v.Errorf(`"placement" has no rules, so nothing could run: leave it out for the default ones`)
	}
	return rules
}

func readRule(v yamlfile.Value, isParent bool) policy.Rule {
	fields := v.Fields()
	defer fields.Close()
	rule := policy.Rule{At: v.At(), When: readFilter(fields.Get("when")), Unless: readFilter(fields.Get("unless"))}
	if !isParent {
		rule.Reject = fields.Get("reject").Bool(false)
		if rule.Reject {
			return rule
		}
		rule.Final = readFinal(fields.Get("final"))
	}
	if queue := fields.Require("queue"); queue.IsMap() {
		queue.Errorf(`put quotes around a queue that starts with a variable, as in "%s"`, policy.NamespaceVariable)
	} else {
		rule.Queue = queue.Text("")
	}
	rule.Create = fields.Get("create").Bool(false)
	names := yamlfile.OneOf(fields.Get("names"), pathNames, pathNames, policy.FlatNames, policy.ShortNames)
	if names != pathNames {
		rule.Names = names
	}
	if parent := fields.Get("parent"); parent.Present() {
		rule.Parent = new(readRule(parent, true))
	}
	return rule
}

func readFinal(v yamlfile.Value) (final policy.Failure) {
	if !v.IsList() {
		if v.Bool(false) {
			return policy.AnyFailure
		}
		return 0
	}
	for _, item := range v.List() {
		if bit := slices.Index(failureWords, yamlfile.OneOf(item, "", failureWords...)); bit >= 0 {
			final |= 1 << bit
		}
	}
	return final
}

func readFilter(v yamlfile.Value) (f policy.Filter) {
	fields := v.Fields()
	defer fields.Close()
	for _, list := range filterLists(&f) {
		*list.value = fields.Get(list.key).Texts()
	}
	return f
}

func writeRule(rule policy.Rule) *mapping {
	m := newFlowMapping()
	m.addIf(rule.Reject, "reject", true)
	m.addIf(!rule.Reject, "queue", rule.Queue)
	m.addIf(rule.Create, "create", true)
	m.addIf(rule.Names != policy.PathNames, "names", rule.Names)
	for _, filter := range []keyed[policy.Filter]{{"when", &rule.When}, {"unless", &rule.Unless}} {
		lists := newFlowMapping()
		for _, list := range filterLists(filter.value) {
			lists.addIf(len(*list.value) > 0, list.key, *list.value)
		}
		m.addIf(!filter.value.IsEmpty(), filter.key, lists)
	}
	var failures []string
	for bit, word := range failureWords {
		if rule.Final&(1<<bit) != 0 {
			failures = append(failures, word)
		}
	}
	m.addIf(rule.Final == policy.AnyFailure, "final", true)
	m.addIf(rule.Final != policy.AnyFailure && failures != nil, "final", failures)
	if rule.Parent != nil {
		m.add("parent", writeRule(*rule.Parent))
	}
	return m
}
