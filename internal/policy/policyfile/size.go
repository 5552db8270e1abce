package policyfile

import (
	"strings"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/text/diag"
)

// A few lines at the top of a file can give each of its queues any number of amounts to work out.
var inheritedLimit = diag.Limit{
	Max: 5_000_000, Refusal: "the queues have more than %d amounts and names, counting for each those that it inherits",
}

var (
	ruleLimit    = diag.Limit{Max: 100_000, Refusal: "more than %d placement rules"}
	patternLimit = diag.Limit{Max: policy.MaxPatternBytes, Refusal: "the regular expressions have more than %d bytes"}
)

// checkSize refuses a policy that would take too long to validate or to use, however small its files are.
func checkSize(p *policy.Policy, report *diag.Report) {
	countInherited(p.Root, 0, report)
	for _, rule := range p.Placement {
		for r := &rule; r != nil; r = r.Parent {
			report.Spend(ruleLimit, 1, r.At)
			report.Spend(patternLimit, patternBytes(r.When)+patternBytes(r.Unless), r.At)
		}
	}
}

func patternBytes(f policy.Filter) (length int) {
	for _, entry := range f.Entries() {
		if strings.HasPrefix(entry, "/") {
			length += len(entry)
		}
	}
	return length
}

// countInherited counts a subtree against inheritedLimit. Ceilings is how many maximums stand above it.
func countInherited(q *policy.Queue, ceilings int, report *diag.Report) {
	if q == nil {
		return
	}
	ceilings += len(q.Maximum)
	names := len(q.ShareOn) + len(q.JobsShareOn) + len(q.Pools)
	report.Spend(inheritedLimit, ceilings+len(q.Guarantee)+len(q.LargestTask)+names, q.At)
	if report.Stopped() {
		return
	}
	countInherited(q.Template, ceilings, report)
	countInherited(q.ParentTemplate, ceilings, report)
	for _, child := range q.Children {
		countInherited(child, ceilings, report)
	}
}
