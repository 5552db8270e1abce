package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/allot-scheduler/allot/internal/text/diag"
)

// These bound the tree of queues.
const (
	MaxQueues = 100_000
	MaxDepth  = 16
)

// MaxWeight bounds every weight and factor, so that shares stay ordinary numbers. The least above 0 is 1/MaxWeight.
const MaxWeight = 1_000_000

// Validate reports the contradictions in a policy, whatever format it came from.
func (p *Policy) Validate(report *diag.Report) {
	count := 0
	for path, q := range p.Queues() {
		count++
		if count > MaxQueues {
			report.Errorf(q.At, "more than %d queues", MaxQueues)
			return
		}
		if strings.Count(path, ".") > MaxDepth {
			report.Errorf(q.At, "queues are nested more than %d deep", MaxDepth)
			return
		}
		checkChildNames(path, q, report)
		checkLimits(path, q, report)
		checkPortions(path, q, report)
		checkPoolAccess(path, q, report)
	}
	checkPools(p.Pools, report)
	checkAmounts(RootName, p.Root, nil, true, report)
	checkAccess(RootName, p.Root, "", false, report)
	placer := NewPlacer(p)
	for _, rule := range p.Placement {
		checkRule(rule, report)
		// The default rules have no place, and may name queues that are absent.
		if refusal := placer.futile(rule); refusal != nil && rule.At != (diag.Place{}) {
			report.WarnOncef(fmt.Sprint(refusal), rule.At, "this rule can place nothing: %v", refusal)
		}
	}
}

func checkChildNames(path string, q *Queue, report *diag.Report) {
	seen := map[string]*Queue{}
	for _, child := range q.Children {
		if err := CheckName(child.Name); err != nil {
			report.Errorf(child.At, "%v", err)
		}
		folded := strings.ToLower(child.Name)
		if first := seen[folded]; first != nil {
			report.Errorf(child.At, "queue %s.%s is already declared on line %d (letter case is ignored)",
				path, child.Name, first.At.Line)
		}
		seen[folded] = child
	}
}

func checkLimits(path string, q *Queue, report *diag.Report) {
	seen := map[string]bool{}
	for _, l := range q.Limits {
		for kind, names := range map[string][]string{"user": l.Users, "group": l.Groups} {
			for _, name := range names {
				if seen[kind+name] {
					report.Errorf(l.At, "%s has two limits on the %s %q", path, kind, name)
				}
				seen[kind+name] = true
			}
		}
	}
}

// checkAccess warns of an ACL that can keep nobody out, and of a leaf that lets nobody in.
func checkAccess(path string, q *Queue, openAt string, someoneMay bool, report *diag.Report) {
	if openAt != "" && !q.Submit.IsNobody() && !q.Submit.IsEveryone() {
		report.WarnOncef(openAt, q.At, "the ACL of %s keeps nobody out, since everyone may submit to %s", path, openAt)
	}
	if q.Submit.IsEveryone() {
		openAt = cmp.Or(openAt, path)
	}
	someoneMay = someoneMay || !q.Submit.IsNobody()
	if !someoneMay && !q.Parent && !q.OpenToNamesakes {
		report.WarnOncef(RootName, q.At,
			"nobody may submit to %s: neither it nor a queue above it has an ACL that lets anyone in", path)
	}
	for _, child := range q.Children {
		checkAccess(path+"."+child.Name, child, openAt, someoneMay, report)
	}
}

func checkRule(rule Rule, report *diag.Report) {
	for r := &rule; r != nil; r = r.Parent {
		rest := r.Queue
		for _, variable := range Variables {
			rest = strings.ReplaceAll(rest, variable, "x")
		}
		if strings.ContainsAny(rest, "{}") {
			report.Errorf(r.At, "%q has an unknown variable: there are %s", r.Queue, strings.Join(Variables, ", "))
		}
		for _, err := range r.filterErrors() {
			report.Errorf(r.At, "%v", err)
		}
	}
}

func (r Rule) filterErrors() (errs []error) {
	for _, entry := range slices.Concat(r.When.Entries(), r.Unless.Entries()) {
		if _, err := patternOf(entry); err != nil {
			errs = append(errs, err)
		}
	}
	return errs
}

// IsLastResort reports whether a rule is sound and only tries root.default, as every format does by itself whether or
// not there is such a queue.
func (r Rule) IsLastResort() bool {
	return FullPath(r.Queue) == RootName+".default" && r.Parent == nil && !r.Create && r.filterErrors() == nil
}

// futile says why a rule without variables can never place anything, or returns nil.
func (p *Placer) futile(rule Rule) *Refusal {
	rule = *rule.unfiltered()
	// With an empty origin, a rule that has a variable is skipped.
	for r := &rule; r != nil; r = r.Parent {
		if _, refusal := (search{Placer: p}).follow(r, r != &rule); refusal != nil {
			return refusal
		}
	}
	return nil
}
