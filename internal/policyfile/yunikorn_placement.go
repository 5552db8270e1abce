package policyfile

import (
	"strings"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/yamlfile"
)

// readPlacementRules translates the rules that depend on nothing but the named queue and the namespace.
func readPlacementRules(v yamlfile.Value, root *policy.Queue) []policy.Rule {
	var rules []policy.Rule
	items := v.List()
	if len(items) == 0 {
		rules = append(rules, policy.Rule{Queue: policy.RequestedVariable})
	}
	placer := policy.NewPlacer(&policy.Policy{Root: root})
	for _, item := range items {
		rule, unsupported := readPlacementRule(item)
		if unsupported != "" {
			item.Warnf("this rule is skipped: allot does not support %s yet", unsupported)
		} else if err := placer.CheckRule(rule); err != nil {
			item.Warnf("this rule is skipped: %v", err)
		} else {
			rules = append(rules, rule)
		}
	}
	return append(rules, policy.Rule{Queue: "root.default"})
}

// readPlacementRule returns a rule, or the feature for lack of which it cannot be translated.
func readPlacementRule(v yamlfile.Value) (rule policy.Rule, unsupported string) {
	fields := v.Fields()
	defer fields.Close()
	rule = policy.Rule{At: v.At(), Create: fields.Get("create").Bool(false)}
	value := fields.Get("value")
	switch name := yamlfile.OneOf(fields.Require("name"), "", "provided", "user", "tag", "fixed"); {
	case name == "provided":
		rule.Queue = policy.RequestedVariable
	case name == "user":
		unsupported = "placement by user"
	case name != "" && value.Text("") == "":
		value.Errorf("a %s rule needs a value", name)
	case name == "fixed":
		rule.Queue = value.Text("")
	case strings.EqualFold(value.Text(""), "namespace"):
		rule.Queue = policy.NamespaceVariable
	default:
		unsupported = "tags other than the namespace"
	}
	if fields.Get("filter").Present() {
		unsupported = "filters"
	}
	if parent := fields.Get("parent"); parent.Present() {
		above, lack := readPlacementRule(parent)
		if lack != "" {
			unsupported = lack
		} else if above.Create && strings.Contains(above.Queue, "{") {
			unsupported = "rules that create parent queues"
		}
		rule.Queue = above.Queue + "." + rule.Queue
	}
	return rule, unsupported
}
