package policyfile

import (
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
	"github.com/allot-scheduler/allot/internal/resource/quantity"
	"github.com/allot-scheduler/allot/internal/text/diag"
)

// warnOfDoubts warns once of each name and amount in a policy that is probably a mistake, at the first queue that has
// it. It is for YARN's files, whose names may come from the settings or the command line. YAML's readers know the line.
func warnOfDoubts(p *policy.Policy, report *diag.Report) {
	names, warned := map[string]bool{}, map[string]bool{"": true}
	warn := func(at diag.Place, doubt string) {
		if !warned[doubt] {
			warned[doubt] = true
			report.Warnf(at, "%s", doubt)
		}
	}
	for _, q := range p.QueuesAndTemplates() {
		for name, portion := range q.Portions() {
			plain := resource.Plain(name)
			if !names[plain] {
				names[plain] = true
				warn(q.At, quantity.DoubtName(plain))
			}
			warn(q.At, quantity.DoubtAmount(plain, "", portion.Amount))
		}
	}
}
