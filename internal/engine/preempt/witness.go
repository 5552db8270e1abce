package preempt

import (
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/fit"
	"github.com/allot-scheduler/allot/internal/engine/state"
)

// Most searches for a takeover only have to show that a task has other victims than the planned ones. Any victims do
// for that, and a node that had some for the last task is likely to have some for the next. Such a node is a witness.

const maxWitnesses = 4

// witnesses has the names of the latest, the last used first.
type witnesses []string

func (w *witnesses) putFirst(n *state.Node) {
	others := slices.DeleteFunc(*w, func(name string) bool { return name == n.Name })
	*w = slices.Insert(others[:min(len(others), maxWitnesses-1)], 0, n.Name)
}

// findsVictims reports whether a search would find any.
func (c *candidate) findsVictims() bool {
	if c.hasWitness(false) || c.mayOvershoot() && c.hasWitness(true) {
		return true
	}
	_, found := c.searchForTakeover()
	return found
}

// hasWitness is true only if a search with or without an overshoot would find victims, and would end no job.
func (c *candidate) hasWitness(overshoots bool) bool {
	e := c.entry
	if len(c.state.Nodes.Slots) < manyNodes || len(e.Tasks) > 1 || e.HasRules || e.HasTopology || e.HasClaims() {
		return false
	}
	c.lacks, c.evictsEquals, c.overshoots = c.findLacks(), c.mayEvictEquals(), overshoots
	s, start := newSearch(c, nil), c.state.Txn.Savepoint()
	defer s.giveUp(start)
	for _, name := range *c.witnesses {
		n := c.state.Nodes.ByName[name]
		if n == nil || !e.Shapes[0].Suits(n) {
			continue
		}
		least, found := s.selectCheapest(goal{shape: e.Shapes[0], node: n, entry: e})
		// The cheapest victims of all are of no higher tier, so those end no job if these are ordinary.
		isOrdinary := least.overdrawn+least.optedOut+least.ended == 0 && len(c.Policy.Pools) == 0
		on := []state.Assignment{{Task: e.Tasks[0], Node: n}}
		if found && isOrdinary && !c.judge.Probe(e.Tasks, e.Need, fit.Terms{When: state.Projected, On: on}).Refuses() {
			c.witnesses.putFirst(n)
			return true
		}
		s.deselectFrom(0)
	}
	return false
}
