package policy

import (
	"fmt"
	"maps"
	"math"
	"regexp"
	"strings"

	"github.com/allot-scheduler/allot/internal/diag"
	"github.com/allot-scheduler/allot/internal/resource"
)

// The largest tree that is accepted.
const (
	MaxQueues = 100_000
	MaxDepth  = 16
)

var legalName = regexp.MustCompile(`^[a-zA-Z0-9_:#/@-]{1,64}$`)

// CheckName says why a name cannot be a queue's.
func CheckName(name string) error {
	if !legalName.MatchString(name) {
		return fmt.Errorf("%q is no queue name: use 1 to 64 letters, digits or any of _ - : # / @", name)
	}
	return nil
}

// Validate reports the contradictions in a policy, whatever format it came from.
func (p *Policy) Validate(report *diag.Report) {
	count := 0
	for path, q := range p.Queues() {
		if count++; count > MaxQueues {
			report.Errorf(q.At, "more than %d queues", MaxQueues)
			return
		}
		if strings.Count(path, ".") > MaxDepth {
			report.Errorf(q.At, "queues are nested more than %d deep", MaxDepth)
			return
		}
		checkChildNames(path, q, report)
	}
	checkAmounts(RootName, p.Root, nil, report)
	placer := NewPlacer(p)
	for _, rule := range p.Placement {
		// The default rules have no place, and may name queues that are absent.
		if err := placer.CheckRule(rule); err != nil && rule.At != (diag.Place{}) {
			report.Errorf(rule.At, "this rule can place nothing: %v", err)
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
			report.Errorf(child.At, "queue %s.%s is already declared on line %d (letter case is ignored)", path, child.Name, first.At.Line)
		}
		seen[folded] = child
	}
}

// ceiling is the tightest maximum on one resource along a path, and whose it is.
type ceiling struct {
	amount int64
	path   string
}

// checkAmounts compares a subtree's guarantees and maximums with each other and with the ceilings above it.
// It returns what the subtree is guaranteed: the queue's own amounts, or else the sum of its children's.
func checkAmounts(path string, q *Queue, above map[string]ceiling, report *diag.Report) resource.Amounts {
	ceilings := make(map[string]ceiling, len(above))
	maps.Copy(ceilings, above)
	for _, name := range q.Maximum.Names() {
		if c, capped := above[name]; capped && q.Maximum[name] > c.amount {
			report.Errorf(q.At, "%s has a maximum of %s, above the %s of %s",
				path, describe(name, q.Maximum[name]), resource.Format(name, c.amount), c.path)
			continue
		}
		ceilings[name] = ceiling{q.Maximum[name], path}
	}

	promised := resource.Amounts{}
	for _, child := range q.Children {
		for name, amount := range checkAmounts(path+"."+child.Name, child, ceilings, report) {
			promised[name] += min(amount, math.MaxInt64-promised[name])
		}
	}
	for _, name := range q.Guarantee.Names() {
		if promised[name] > q.Guarantee[name] {
			report.Errorf(q.At, "the children of %s are guaranteed %s in all, above its own guarantee of %s",
				path, describe(name, promised[name]), resource.Format(name, q.Guarantee[name]))
		}
		promised[name] = q.Guarantee[name]
	}
	for _, name := range promised.Names() {
		if c, capped := ceilings[name]; capped && promised[name] > c.amount {
			who := path + " is"
			if _, own := q.Guarantee[name]; !own {
				who = "the children of " + path + " are"
			}
			report.Errorf(q.At, "%s guaranteed %s, above the maximum of %s on %s",
				who, describe(name, promised[name]), resource.Format(name, c.amount), c.path)
			delete(promised, name) // so that the ancestors do not report it again
		}
	}
	if q.Template != nil {
		checkAmounts("the template of "+path, q.Template, nil, report)
	}
	return promised
}

func describe(name string, amount int64) string { return resource.Format(name, amount) + " " + name }

// CheckRule says why a rule could never place anything.
func (p *Placer) CheckRule(rule Rule) error {
	// "x" stands for any value of a variable.
	example, _ := rule.expand(Origin{Requested: "x", Namespace: "x"})
	if strings.ContainsAny(example, "{}") {
		return fmt.Errorf("%q has an unknown variable: there are %s and %s", rule.Queue, RequestedVariable, NamespaceVariable)
	}
	if example == rule.Queue {
		_, err := p.leaf(FullPath(example), rule.Create)
		return err
	}
	fixedPart, _, _ := strings.Cut(FullPath(rule.Queue), "{")
	if parent, _ := SplitPath(fixedPart); !p.declared[strings.ToLower(parent)].parent {
		return fmt.Errorf("%q is not a parent queue of the policy", parent)
	}
	return nil
}
