package fair

import (
	"maps"
	"slices"
	"strings"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policy/policyfile/hadoop"
)

// The rules, as the file names them.
const (
	specifiedRule      = "specified"
	userRule           = "user"
	primaryGroupRule   = "primaryGroup"
	secondaryGroupRule = "secondaryGroupExistingQueue"
	nestedUserRule     = "nestedUserQueue"
	defaultRule        = "default"
	rejectRule         = "reject"
)

// defaultName is the queue that a YARN client asks for when its user names none.
const defaultName = "default"

// queueOfRule has the queue that each rule yields.
var queueOfRule = map[string]string{
	specifiedRule:      policy.RequestedVariable,
	userRule:           policy.UserVariable,
	primaryGroupRule:   policy.PrimaryGroupVariable,
	secondaryGroupRule: policy.SecondaryGroupVariable,
	nestedUserRule:     policy.UserVariable,
	defaultRule:        policy.FullPath(defaultName),
	rejectRule:         "",
}

// rule is a placement rule with its name in the file.
type rule struct {
	policy.Rule
	name  string
	inner *rule
}

func newRule(name string, create bool) *rule {
	r := &rule{name: name, Rule: policy.Rule{Queue: queueOfRule[name], Create: create}}
	switch name {
	case specifiedRule:
		r.Unless.Requested = []string{defaultName}
	case secondaryGroupRule:
		r.Create = false
	case rejectRule:
		r.Reject = true
		r.Create = false
	}
	return r
}

// translate completes a rule that is within no other. Hadoop looks at the queue only after a rule has chosen it, so a
// job that cannot enter is refused, and no later rule is tried.
func (r *rule) translate() policy.Rule {
	out := r.Rule
	switch {
	case r.Reject:
	case r.inner != nil:
		// The job passes on to the next rule if the inner rule finds no queue, or a leaf.
		out.Parent = &r.inner.Rule
		out.Final = policy.Closed
	case r.Create:
		out.Final = policy.AnyFailure
	case r.name == specifiedRule:
		out.Final = policy.Closed | policy.Invalid
	default:
		out.Final = policy.Closed
	}
	return out
}

// readPlacement reads a <queuePlacementPolicy>, which may be nil.
func (r *reader) readPlacement(e *hadoop.Element) (translated []policy.Rule) {
	byUser, undeclared := r.setting("user-as-default-queue"), r.setting("allow-undeclared-pools")
	unchecked := r.setting("no-terminal-rule.check").Bool(false)
	failed := r.report.Watch()
	rules := r.readRules(e)
	if len(rules) == 0 {
		rules = builtInRules(byUser.Bool(true), undeclared.Bool(true))
	} else {
		for _, v := range []hadoop.Value{byUser, undeclared} {
			v.WarnOfNoEffect("the policy has placement rules of its own")
		}
		if !failed() {
			r.checkOrder(rules, unchecked)
		}
	}
	for _, rule := range rules {
		translated = append(translated, rule.translate())
		r.createsQueues = r.createsQueues || rule.Create
	}
	return translated
}

func builtInRules(byUser, create bool) []*rule {
	rules := []*rule{newRule(specifiedRule, create)}
	if byUser {
		rules = append(rules, newRule(userRule, create))
	}
	if !byUser || !create {
		rules = append(rules, newRule(defaultRule, true))
	}
	return rules
}

// isRule ignores letter case, as Hadoop does for this one tag.
func isRule(tag string) bool { return strings.EqualFold(tag, "rule") }

func (r *reader) readRules(e *hadoop.Element) (rules []*rule) {
	if e == nil {
		return nil
	}
	s := r.open(e)
	defer s.close()
	elements := s.allThat(isRule)
	if e.Text == "" && len(e.Children) == 0 {
		r.report.Errorf(e.At, "<%s> is empty: give it rules, or leave it out", e.Name)
	} else if len(elements) == 0 {
		r.report.Warnf(e.At, "<%s> has no rules, so the built-in ones apply", e.Name)
	}
	for _, e := range elements {
		if rule := r.readRule(e, false); rule != nil {
			rules = append(rules, rule)
		}
	}
	return rules
}

// readRule returns nil after an error.
func (r *reader) readRule(e *hadoop.Element, isInner bool) *rule {
	name := r.attribute(e, "name").Text
	if _, known := queueOfRule[name]; !known {
		r.report.Errorf(e.At, "there is no rule named %.80q: there are %s",
			name, strings.Join(slices.Sorted(maps.Keys(queueOfRule)), ", "))
		return nil
	}
	if isInner && (name == rejectRule || name == nestedUserRule) {
		r.report.Errorf(e.At, "the rule %s cannot be within another", name)
		return nil
	}
	s := r.open(e, "name", "create", "queue")
	defer s.close()

	create := r.attribute(e, "create")
	mayCreate := readFlag(create)
	rule := newRule(name, mayCreate)
	rule.At = e.At
	if mayCreate && !rule.Create {
		create.WarnOfNoEffect("the rule " + name + " creates no queue")
	}
	if queue := r.attribute(e, "queue"); name != defaultRule {
		queue.WarnOfNoEffect("it is for the rule default")
	} else if queue.Set {
		rule.aim(queue, isInner)
	}

	switch inner := s.lastOf(s.allThat(isRule)); {
	case inner == nil && name == nestedUserRule:
		r.report.Errorf(e.At, "the rule %s needs a rule within it, which yields the parent", name)
		return nil
	case inner == nil:
	case isInner || name == specifiedRule || name == defaultRule || name == rejectRule:
		r.report.Warnf(inner.At, "this rule has no effect: the rule %s around it takes no parent here", name)
	default:
		rule.inner = r.readRule(inner, true)
		if rule.inner == nil {
			return nil
		}
	}
	return rule
}

// aim points the rule default at a queue. As in Hadoop, an illegal name leaves it at root.default.
func (r *rule) aim(queue hadoop.Value, isInner bool) {
	path := queue.Trimmed()
	if strings.EqualFold(path, policy.RootName) {
		if isInner {
			r.Queue = policy.RootName
		} else {
			queue.Warnf("this rule refuses every job: root is a parent, and only leaves take work")
			r.Rule = policy.Rule{At: r.At, Reject: true}
		}
		return
	}
	for name := range strings.SplitSeq(path, ".") {
		if err := policy.CheckName(name); err != nil {
			queue.WarnOfNoEffect(err.Error())
			return
		}
	}
	r.Queue = policy.FullPath(path)
}
