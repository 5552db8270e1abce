package preempt

import (
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/engine/side"
	"github.com/allot-scheduler/allot/internal/engine/state"
	"github.com/allot-scheduler/allot/internal/resource"
)

// Where fair shares are reclaimed, nearly every leaf is at its share, and a search meets little else than protected
// tasks. A comparison with the leaf's surplus recognizes those without making victims of them.

// surplus is how far a leaf is above its max-min share in one resource. It is negative if the leaf is below.
type surplus struct {
	id     resource.ID
	amount int64
}

// surpluses remembers the leaves' surpluses while neither their use nor their shares change.
type surpluses struct {
	byLeaf side.Table[leafSurplus]
	epoch  uint64 // advances whenever the shares may have changed
}

type leafSurplus struct {
	epoch, revision uint64
	all             []surplus
}

// surplusOf returns a leaf's surplus in each resource that it uses and has a max-min share of.
func (en *entitlements) surplusOf(leaf *state.Queue) []surplus {
	known := en.surpluses.byLeaf.Of(leaf.ID)
	if known.epoch == en.surpluses.epoch && known.revision == leaf.Revision {
		return known.all
	}
	*known = leafSurplus{en.surpluses.epoch, leaf.Revision, known.all[:0]}
	if !isMaxMin(leaf) || !leaf.HasRunnableJob() {
		return nil
	}
	for id := range leaf.Used.All() {
		if share, isCounted := en.countedShareIn(leaf, id); isCounted {
			known.all = append(known.all, surplus{id, leaf.RemainingOf(id) - share})
		}
	}
	return known.all
}

// exceedsSurplus is true only if a fair share keeps a running task from being, or going with, a first victim.
func (c *candidate) exceedsSurplus(t *state.Task) (exceeds bool) {
	j := t.Job
	if c.Rule != model.ForFairShare || c.Policy.Preemption.PerJob || j.Queue == c.leaf || t.Pool.Borrowed {
		return false
	}
	// A job, or a task with shared claims, may count as one unit of any resource: see [selection.counted].
	mayCountAsUnits := j.Essential > 0 || len(t.Spec.SharedClaims) > 0
	for _, s := range c.surplusOf(j.Queue) {
		counted := t.Charge.At(s.id)
		exceeds = exceeds || counted > 0
		if mayCountAsUnits || c.overshoots && counted > 0 {
			counted = 1
		}
		if counted > 0 && counted <= s.amount {
			return false
		}
	}
	return exceeds
}
