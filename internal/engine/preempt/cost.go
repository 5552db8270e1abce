package preempt

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/fit"
	"github.com/allot-scheduler/allot/internal/engine/heap"
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/engine/state"
)

// cost is what the eviction of some victims costs. Its parts are compared in this order, and less is better.
type cost struct {
	tier
	// dislike is how far the node is from what the preemptor prefers.
	dislike [2]int
	// lost is the work that is thrown away: seconds, times the dominant share of the cluster.
	lost  float64
	tasks int
}

// tier is the part of a cost in which a better plan is sought on all nodes.
type tier struct {
	overdrawn int           // tasks beyond their disruption budgets
	owners    int           // 1 unless all are borrowers
	optedOut  int           // tasks of last resort
	ended     int           // jobs that go whole, irreplaceable tasks, and tasks beyond their jobs' retries
	priority  int64         // the highest
	slowness  time.Duration // the longest
}

var noCost = cost{tier: tier{priority: math.MinInt64}}

func (t tier) compare(other tier) int {
	return cmp.Or(
		cmp.Compare(t.overdrawn, other.overdrawn), cmp.Compare(t.owners, other.owners),
		cmp.Compare(t.optedOut, other.optedOut), cmp.Compare(t.ended, other.ended),
		cmp.Compare(t.priority, other.priority), cmp.Compare(t.slowness, other.slowness),
	)
}

func (c *cost) compare(other *cost) int {
	return cmp.Or(
		c.tier.compare(other.tier), slices.Compare(c.dislike[:], other.dislike[:]),
		cmp.Compare(c.lost, other.lost), cmp.Compare(c.tasks, other.tasks),
	)
}

func (c cost) min(other cost) cost {
	if other.compare(&c) < 0 {
		return other
	}
	return c
}

// kindLength is the part of a cost's key that leaves out the amount of work.
const kindLength = 7

// keyOn returns the cost as the key of a node for a shape.
func (c cost) keyOn(n *state.Node, s *fit.Shape) heap.Key {
	c.dislike = dislike(s, n)
	return c.key(n.Number)
}

func (c *cost) key(tie int64) heap.Key {
	// Since owners is 0 or 1, it shares a number with the part before it.
	return heap.Key{
		int64(2*c.overdrawn + c.owners), int64(c.optedOut), int64(c.ended), c.priority, int64(c.slowness),
		int64(c.dislike[0]), int64(c.dislike[1]), heap.Float(c.lost), int64(c.tasks), tie,
	}
}

func dislike(s *fit.Shape, n *state.Node) [2]int {
	score := s.Score(n)
	return [2]int{-score[fit.ByPreference], -score[fit.ByAttraction]}
}

func (c *cost) add(other *cost) {
	c.overdrawn += other.overdrawn
	c.owners = max(c.owners, other.owners)
	c.optedOut += other.optedOut
	c.ended += other.ended
	c.priority = max(c.priority, other.priority)
	c.slowness = max(c.slowness, other.slowness)
	c.lost += other.lost
	c.tasks += other.tasks
}

// costOf leaves out the disruption budgets, which depend on the other victims.
func costOf(c *state.Cluster, v *victim) cost {
	sum := noCost
	if v.isWhole {
		sum.ended = 1
	}
	for t := range v.tasks {
		started := t.Started.Add(-t.Job.RestartCost)
		sum.add(&cost{tier: tierOf(c, t), lost: workSince(c, started, shareLost(c, t)), tasks: 1})
	}
	return sum
}

// tierOf returns the part of a tier that a task has by itself.
func tierOf(c *state.Cluster, t *state.Task) tier {
	its := tier{priority: int64(t.Priority)}
	if !t.Pool.Borrowed {
		its.owners = 1
	}
	// A daemon is a last resort too, since no other node can take it.
	if t.Spec.OptOut || t.Spec.Daemon {
		its.optedOut = 1
	}
	// A task that lingers is going in any case, so its eviction is to be preferred.
	if t.IsLingering() {
		return its
	}
	its.slowness = max(c.GraceOf(t)-model.UsualGrace, 0)
	if t.Spec.Irreplaceable {
		its.ended = 1
	}
	return its
}

// workSince adds a second so that, of tasks that have just started, the smaller costs less.
func workSince(c *state.Cluster, start time.Time, share float64) float64 {
	return (max(c.Now.Sub(start).Seconds(), 0) + 1) * share
}

// shareLost returns the dominant share with which a task does work that its eviction would throw away.
func shareLost(c *state.Cluster, t *state.Task) float64 {
	switch {
	case t.IsLingering():
		return 0
	case t.Pool.Borrowed:
		return c.OfCluster(nil).Share(c.ChargeOf(t.Spec, t.Pool.Owned()))
	}
	return c.OfCluster(nil).Share(*t.Charge)
}

// compareVictims puts the cheapest first, and of equals the youngest.
//
// The last ties among victims and their nodes go by names, and not by the order in which they were reported. So an
// engine that has read the same cluster anew, as a preview's has, chooses the same victims.
func compareVictims(a, b *victim) int {
	if order := a.cost.compare(&b.cost); order != 0 {
		return order
	}
	return cmp.Or(cmp.Compare(b.first.Arrival.At, a.first.Arrival.At), state.CompareNames(b.first.ID, a.first.ID))
}

// overrun is how many tasks would be evicted beyond disruption budgets, and beyond their jobs' retries.
type overrun struct{ disruptions, retries int }

// overrunOf returns what a victim would add to the overrun of the tasks that are terminating already.
func (e *env) overrunOf(v *victim) (x overrun) {
	if len(e.state.DisruptionBudgets.ByName) == 0 {
		return x
	}
	spent := map[*state.DisruptionBudget]int{}
	for t := range v.tasks {
		if t.IsEnding() {
			continue
		}
		for _, b := range t.DisruptionBudgets {
			beyond := b.Overdraft(spent[b]+1) - b.Overdraft(spent[b])
			spent[b]++
			if b.IsRetries {
				x.retries += beyond
			} else {
				x.disruptions += beyond
			}
		}
	}
	return x
}

// costNow returns a victim's cost with the part that depends on the victims which are selected already.
func (e *env) costNow(v *victim) cost {
	c, x := v.cost, e.overrunOf(v)
	c.overdrawn = x.disruptions
	c.ended += x.retries
	return c
}

// exclusions is the victims that a search leaves alone, to see whether a plan of a lower tier exists.
type exclusions struct {
	budgets, owners, optedOut, ended bool
	fromPriority                     int64
	fromSlowness                     time.Duration
}

var noExclusions = exclusions{fromPriority: math.MaxInt64, fromSlowness: math.MaxInt64}

// mindsBudgets reports whether a victim's disruption budgets can exclude it.
func (x *exclusions) mindsBudgets() bool { return x.budgets || x.ended }

func (x *exclusions) excludes(c *cost) bool {
	return x.budgets && c.overdrawn > 0 || x.owners && c.owners > 0 || x.optedOut && c.optedOut > 0 ||
		x.ended && c.ended > 0 || c.priority >= x.fromPriority || c.slowness >= x.fromSlowness
}
