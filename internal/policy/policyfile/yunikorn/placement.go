package yunikorn

import (
	"strings"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/text/yamlfile"
)

// lastRule is tried after the file's rules.
var lastRule = policy.Rule{Queue: "root.default"}

// tagVariables has the tags that YuniKorn gives a pod's application, and that can name a queue.
var tagVariables = map[string]string{
	"namespace": policy.NamespaceVariable, "namespace.parentqueue": policy.ParentQueueVariable,
}

func variableRule(variable string) policy.Rule {
	return policy.Rule{Queue: variable, Names: policy.FlatNames, Final: policy.Invalid}
}

func readRules(list yamlfile.Value) (rules []policy.Rule) {
	items := list.List()
	if len(items) == 0 {
		rules = append(rules, variableRule(policy.RequestedVariable))
	}
	for _, v := range items {
		if rule, applies := readRule(v, false); applies {
			rules = append(rules, rule)
		}
	}
	return append(rules, lastRule)
}

// readRule returns a rule, and false if it can never yield a queue.
func readRule(v yamlfile.Value, isParent bool) (rule policy.Rule, applies bool) {
	k := readKeys(v, "name", "value", "create", "filter", "parent")
	rule, applies = readTarget(v, k, isParent)
	rule.At = v.At()
	rule.Create = readBool(k["create"], false) || rule.Create
	applies = readFilter(k["filter"], &rule) && applies
	if isParent {
		rule.Final = 0
	}
	if !k["parent"].Present() {
		return rule, applies
	}

	parent, parentApplies := readRule(k["parent"], true)
	if !parentApplies {
		// A full path needs no parent, so a rule that may be given a full path still applies when its parent is
		// skipped.
		applies = applies && (rule.Queue == policy.RequestedVariable || rule.Queue == policy.ParentQueueVariable)
		parent = policy.Rule{Queue: policy.RootName, Unless: policy.Filter{Users: []string{policy.Anyone}}}
	}
	if policy.IsFullPath(rule.Queue) {
		k["parent"].Errorf("a fixed rule whose value begins with root cannot have a parent rule")
		return rule, false
	}
	rule.Parent = &parent
	return rule, applies
}

// readTarget returns a rule that has no more than its name and value say.
func readTarget(v yamlfile.Value, k keys, isParent bool) (rule policy.Rule, applies bool) {
	failed := v.Watch()
	name, value := yamlfile.OneOf(k["name"], "", "provided", "user", "tag", "fixed"), k["value"]
	text := strings.ToLower(value.Text(""))
	switch {
	case failed(), !v.IsMap():
	case name == "":
		v.Errorf(`this rule has no "name": there are provided, user, tag and fixed`)
	case name == "provided" || name == "user":
		if text != "" {
			value.Warnf("%q has no effect in a %s rule", value.Name(), name)
		}
		if name == "user" {
			return variableRule(policy.UserVariable), true
		}
		return variableRule(policy.RequestedVariable), true
	case text == "":
		v.Errorf(`a %s rule needs a "value"`, name)
	case name == "fixed":
		return readFixed(value, text, isParent)
	case tagVariables[text] != "":
		return variableRule(tagVariables[text]), true
	default:
		value.Warnf("this rule is always skipped: the only tags are namespace and namespace.parentqueue, "+
			"and as in YuniKorn a label such as %.80q is not a tag", text)
	}
	return rule, false
}

func readFixed(value yamlfile.Value, path string, isParent bool) (rule policy.Rule, applies bool) {
	for name := range strings.SplitSeq(path, ".") {
		if err := policy.CheckPlainName(name); err != nil {
			value.Warnf("this rule is always skipped: %v %s", err, refusedSince("1.6"))
			return rule, false
		}
	}
	switch {
	case path == policy.RootName && isParent:
		value.Warnf("as in YuniKorn, this parent rule yields root.root: " +
			"to place queues directly below root, leave it out")
		// YuniKorn looks for root, which exists, so this rule needs no "create" to yield its queue.
		return policy.Rule{Queue: "root.root", Create: true}, true
	case path == policy.RootName:
		value.Warnf("this rule is always skipped: root is a parent, and only leaves take work")
		return rule, false
	case strings.HasPrefix(path, policy.RootName) && !policy.IsFullPath(path):
		value.Warnf("%.80q is read like any short name, although YuniKorn mistakes it for a full path because it "+
			"begins with root", path)
	}
	return policy.Rule{Queue: path, Final: policy.Invalid}, true
}
