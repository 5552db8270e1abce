package fair

import "slices"

// Hadoop loads a list of rules only if the last rule, and no other, is terminal: sure to settle every job.
// Releases after 3.1 changed which rules are terminal.

func (r *rule) isTerminal() bool {
	return r.Reject || r.Create && r.name != specifiedRule && (r.inner == nil || r.inner.isTerminal())
}

func (r *rule) wasTerminal() bool {
	return r.Reject || r.name == defaultRule || r.Create && (r.name == userRule || r.name == primaryGroupRule)
}

// checkOrder refuses an order that no release loads. Unchecked is Hadoop's switch that allows unreachable rules.
func (r *reader) checkOrder(rules []*rule, unchecked bool) {
	last := len(rules) - 1
	onceLoaded := slices.IndexFunc(rules, (*rule).wasTerminal) == last
	switch first := slices.IndexFunc(rules, (*rule).isTerminal); {
	case first == last:
	case first >= 0 && onceLoaded:
		r.report.Warnf(rules[first].At, "recent releases of YARN refuse any rule after this one: "+
			"those are tried only if its inner rule yields a leaf or nothing")
	case onceLoaded:
		r.report.Warnf(rules[last].At, "recent releases of YARN refuse a last rule that may not create its queue")
	case first >= 0:
		reportf := r.report.Errorf
		if unchecked {
			reportf = r.report.Warnf
		}
		reportf(rules[first+1].At, "this rule is never reached: the rule %s on line %d settles every job",
			rules[first].name, rules[first].At.Line)
	default:
		r.report.Errorf(rules[last].At, "a job could get past this last rule: end with default or reject")
	}
}
