package pending

import (
	"github.com/allot-scheduler/allot/internal/engine/fit"
	"github.com/allot-scheduler/allot/internal/engine/state"
)

// gangProbes is what the nodes have said to gangs, since they last changed. A freed node requeues alike gangs in every
// queue, and the nodes say the same to them all.
type gangProbes = state.Cached[map[members]fit.Refusal]

// probe is [Class.Probe].
func (b *Blocked) probe(c *Class) fit.Refusal {
	if !c.IsGang() || c.Head().Tasks[0].NominatedNode() != nil {
		return c.Probe()
	}
	if refusal := b.judge.CheckJobLimits(c.Head().Job(), &c.Ask, fit.Terms{}); refusal.Refuses() {
		return refusal
	}
	known, generation := &b.gangProbes, &b.state.Generation
	if known.Generation != generation.Placement {
		known.Value = map[members]fit.Refusal{}
	}
	refusal, isKnown := known.Value[c.members]
	if !isKnown {
		refusal = c.Probe()
		known.Value[c.members] = refusal
	}
	known.Generation = generation.Placement // The probe has advanced that, and has left the nodes as they were.
	return refusal
}
