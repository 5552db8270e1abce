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
	if !c.IsGang() {
		return c.Probe()
	}
	return b.probeGang(c.Head())
}

// probeGang tells whether an ordinary start of a gang would be refused.
func (b *Blocked) probeGang(e *Entry) fit.Refusal {
	if e.Tasks[0].NominatedNode() != nil {
		return b.judge.Probe(e.Tasks, e.Need, fit.Terms{})
	}
	if refusal := b.judge.CheckJobLimits(e.Job(), &e.Ask, fit.Terms{}); refusal.Refuses() {
		return refusal
	}
	known, generation := &b.gangProbes, &b.state.Generation
	if known.Generation != generation.Placement {
		known.Value = map[members]fit.Refusal{}
	}
	refusal, isKnown := known.Value[e.Class().members]
	if !isKnown {
		refusal = b.judge.Probe(e.Tasks, e.Need, fit.Terms{})
		known.Value[e.Class().members] = refusal
	}
	known.Generation = generation.Placement // The probe has advanced that, and has left the nodes as they were.
	return refusal
}

// With manyClasses or more, most gangs no longer fit when their turn comes, so a probe before each try saves time.
const manyClasses = 32

// RefusalAtTurn is a probe of the entry whose turn it is, if that is worth the time. Otherwise it is zero.
func (p *Pending) RefusalAtTurn(e *Entry) fit.Refusal {
	if !e.IsGang() || len(p.Classes.Values) < manyClasses {
		return fit.Refusal{}
	}
	return p.Blocked.probeGang(e)
}
