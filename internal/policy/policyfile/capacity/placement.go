package capacity

import (
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/allot-scheduler/allot/internal/policy"
)

const (
	// defaultName is the queue of a job that names none. A job that names it counts as naming no queue.
	defaultName = "default"
	defaultPath = policy.RootName + "." + defaultName

	// maxDefaults bounds the default queues that apply at once, since each multiplies the rules that follow it.
	maxDefaults = 16
)

// ruleList turns mappings into the model's rules.
type ruleList struct {
	rules []policy.Rule
	// defaults is what defaultVariable stands for: the first that matches. The last is for all jobs.
	defaults []mapping
	// paths has a declared path for each last name.
	paths                map[string]string
	creates, rootCreates bool
}

// readPlacement returns the rules for a policy that has its queues. Creates is whether any of them creates others,
// and managed has the parents that do so only for mappings.
func readPlacement(s source, p *policy.Policy, creates bool, managed []string) []policy.Rule {
	l := ruleList{
		defaults:    []mapping{{target: defaultPath}},
		paths:       map[string]string{},
		creates:     creates,
		rootCreates: p.Root.CreateDepth > 0,
	}
	for path, q := range p.Queues() {
		l.paths[q.Name] = path
	}
	requested := policy.Rule{Queue: policy.RequestedVariable, Create: true, Final: policy.AnyFailure}

	mappings := mappingReader{s}.readMappings()
	if override := s.global("queue-mappings-override.enable").Bool(false); !override && len(mappings) > 0 {
		other := requested
		other.Unless.Requested = []string{defaultName}
		l.addRequest(other, managed)
	}
	for _, m := range mappings {
		l.addMapping(m)
		if len(l.defaults) > maxDefaults {
			s.report.Errorf(m.at, "more than %d default queues apply at once", maxDefaults)
			break
		}
	}
	l.addRequest(requested, managed)
	l.add(policy.Rule{Queue: defaultName, Final: policy.AnyFailure})
	return l.rules
}

// addRequest adds the rule for the queue that a job names. As in YARN, no job can name a queue that a managed parent
// creates: otherwise it could enter another user's queue, or take the parent's guarantee with queues of its own.
func (l *ruleList) addRequest(rule policy.Rule, managed []string) {
	if len(managed) > 0 {
		declaredOnly := rule
		declaredOnly.Create = false
		declaredOnly.When.Requested = []string{childrenPattern(managed)}
		l.add(declaredOnly)
	}
	l.add(rule)
}

// childrenPattern matches what is below some parents, by their full paths or from any short name on.
func childrenPattern(parents []string) string {
	alternatives := make([]string, len(parents))
	for i, path := range parents {
		above, name := policy.SplitPath(path)
		var optional string
		for ancestor := range strings.SplitSeq(above, ".") {
			optional = "(" + optional + regexp.QuoteMeta(ancestor) + `\.)?`
		}
		if above == "" {
			optional = ""
		}
		alternatives[i] = optional + regexp.QuoteMeta(name)
	}
	return `/(?i)^(` + strings.Join(alternatives, "|") + `)\./`
}

func (l *ruleList) addMapping(m mapping) {
	switch {
	case m.action == reject:
		l.rules = append(l.rules, policy.Rule{At: m.at, Reject: true, When: m.when})
	case m.action == setDefault && m.when.IsEmpty():
		l.defaults = []mapping{m}
	case m.action == setDefault:
		l.defaults = slices.Insert(l.defaults, 0, m)
	default:
		l.addPlacing(m)
	}
}

func (l *ruleList) addPlacing(m mapping) {
	// YARN looks at states and ACLs only after it has chosen, so a closed queue never leads to a fallback.
	rule := policy.Rule{At: m.at, Queue: m.target, When: m.when, Create: m.create, Final: policy.Closed}
	if m.fallback == orReject {
		rule.Final = policy.AnyFailure
	}
	if strings.Contains(m.target, policy.RequestedVariable) {
		rule.Unless.Requested = []string{defaultName}
	}
	l.addForEachDefault(rule)

	switch {
	case m.fallback == orDefault:
		// It has no place, since nobody wrote it and root.default need not exist.
		l.addForEachDefault(policy.Rule{Queue: defaultVariable, When: m.when, Final: policy.AnyFailure})
	case m.fallback == orReject && strings.Contains(strings.ReplaceAll(m.target, defaultVariable, ""), "{"):
		// The model skips a rule whose variable is empty, where YARN falls back.
		l.addMapping(mapping{at: m.at, when: m.when, action: reject})
	}
}

// addForEachDefault adds a rule once for each queue that defaultVariable may stand for, if it has that.
func (l *ruleList) addForEachDefault(rule policy.Rule) {
	if !strings.Contains(rule.Queue, defaultVariable) {
		l.add(rule)
		return
	}
	for _, d := range l.defaults {
		r := rule
		r.Queue = strings.ReplaceAll(rule.Queue, defaultVariable, d.target)
		switch {
		case d.when.IsEmpty() || reflect.DeepEqual(d.when, rule.When):
			l.add(r)
			return
		case rule.When.IsEmpty():
			r.When = d.when
		case len(d.when.Users) > 0 && len(rule.When.Users) > 0, len(d.when.Jobs) > 0 && len(rule.When.Jobs) > 0:
			continue // no job has two users, or two names
		default:
			// A filter cannot ask for two things at once, but a rule and its parent can.
			r.Queue = l.belowRoot(r.Queue)
			r.Parent = &policy.Rule{Queue: policy.RootName, When: d.when}
		}
		l.add(r)
		rule.Unless.Users = slices.Concat(rule.Unless.Users, d.when.Users)
		rule.Unless.Groups = slices.Concat(rule.Unless.Groups, d.when.Groups)
		rule.Unless.Jobs = slices.Concat(rule.Unless.Jobs, d.when.Jobs)
	}
}

// belowRoot returns the path from root to a target, which may begin with a short name.
func (l *ruleList) belowRoot(target string) string {
	first, _, _ := strings.Cut(target, ".")
	if path, declared := l.paths[first]; declared && first != policy.RootName {
		target = path + target[len(first):]
	}
	return strings.TrimPrefix(target, policy.RootName+".")
}

// add adds a rule that reads names as YARN does: a lone name is short for a queue that exists, and creates none.
func (l *ruleList) add(rule policy.Rule) {
	if !policy.IsFullPath(rule.Queue) && rule.Parent == nil {
		rule.Names = policy.ShortNames
	}
	isRequest := rule.Queue == policy.RequestedVariable
	rule.Create = rule.Create && l.creates && (isRequest || rule.Parent != nil || strings.Contains(rule.Queue, "."))
	if rule.Create && isRequest && l.rootCreates {
		lone := rule
		lone.Create = false
		lone.Unless.Requested = append(slices.Clip(rule.Unless.Requested), `/\./`)
		rule.Unless.Requested = append(slices.Clip(rule.Unless.Requested), `/^[^.]*$/`)
		l.rules = append(l.rules, lone)
	}
	l.rules = append(l.rules, rule)
}
