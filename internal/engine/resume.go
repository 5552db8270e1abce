package engine

import (
	"slices"

	. "github.com/allot-scheduler/allot/internal/engine/model"
)

// resumePlans presses the claims of the units that had plans before a restart. Their victims are leaving or gone, and
// room that is on its way counts first, so it evicts only what those plans had yet to.
func (e *Engine) resumePlans() {
	units := e.resuming
	if e.resuming = nil; e.policy.Preemption.DryRun {
		return
	}
	p, pass := &planner{Engine: e, searches: map[claimID]*search{}, resumes: true}, &pass{failed: map[claimID]PreemptionFailure{}}
	defer p.finish()
	for _, u := range units {
		for _, entry := range slices.Clone(u.entries) {
			if p.press(entry, pass) {
				break
			}
		}
	}
}
