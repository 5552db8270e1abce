package state

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
	"github.com/allot-scheduler/allot/internal/resource/usage"
)

// ticksPerHalfLife is how often the order follows past use. The usage of one tick is a fiftieth of the horizon's.
const ticksPerHalfLife = 500

// pastUse is the faded use of every subtree, and of every user in a leaf, as at the last tick. It is keyed by name,
// since a created queue and a user's account go with their last jobs.
type pastUse struct {
	halfLives []time.Duration // the shortest first
	sums      map[pastKey]*Figures
	isLinked  bool // the meters and the accounts point into the sums
	divided   int  // resources, when the sums were made
}

type pastKey struct {
	path, user string // the path is in lower case
	halfLife   time.Duration
}

// interval returns the time between two ticks, or 0 if there are none.
func (p *pastUse) interval() time.Duration {
	if len(p.halfLives) == 0 {
		return 0
	}
	return max(p.halfLives[0]/ticksPerHalfLife, 200*time.Millisecond)
}

func (p *pastUse) isOutdated(names *resource.Names) bool {
	return len(p.halfLives) > 0 && p.divided != len(names.Divided())
}

func (p *pastUse) of(a *Account) Figures {
	if halfLife := a.HalfLife(); halfLife > 0 {
		if a.pastSum == nil {
			a.pastSum = p.sums[pastKey{strings.ToLower(a.Queue.Path), a.User, halfLife}]
		}
		if a.pastSum != nil {
			return *a.pastSum
		}
	}
	return nil
}

// sumsOf returns the sums that a meter's faded use goes into, under the half-life at an index.
func (p *pastUse) sumsOf(m *meter, i int) []*Figures {
	for len(m.sums) <= i {
		leaf, halfLife := strings.ToLower(m.Queue), p.halfLives[len(m.sums)]
		sums := []*Figures{p.named(pastKey{leaf, m.User, halfLife})}
		for path := leaf; strings.Contains(path, "."); path, _ = policy.SplitPath(path) {
			sums = append(sums, p.named(pastKey{path, "", halfLife}))
		}
		m.sums = append(m.sums, sums)
	}
	return m.sums[i]
}

func (p *pastUse) named(key pastKey) *Figures {
	if p.sums[key] == nil {
		p.sums[key] = new(Figures)
	}
	return p.sums[key]
}

// forgetSums follows the loss of some meters or of their faded use. The next refresh looks every sum up anew.
func (ms *Meters) forgetSums() { ms.cluster.pastUse.isLinked = false }

func (ms *Meters) emptySums() {
	past := &ms.cluster.pastUse
	if past.isLinked {
		for _, sum := range past.sums {
			*sum = (*sum)[:0]
		}
		return
	}
	past.sums, past.isLinked = map[pastKey]*Figures{}, true
	for _, m := range ms.list {
		m.sums = nil
	}
	for q := range ms.queues.Root.Subtree {
		q.pastSum = nil
		for _, a := range q.principals {
			a.pastSum = nil
		}
	}
}

// HalfLife returns the half-life by which past use orders the account among its siblings, or 0 if it does not.
func (a *Account) HalfLife() time.Duration {
	switch q := a.Queue; {
	case a.IsOfQueue() && q.Parent != nil:
		return q.Parent.Settings.HalfLife
	case a.User != "" && q.IsLeaf():
		return q.Settings.HalfLife
	}
	return 0
}

// Weight returns the weight of a queue, or of a user in a leaf.
func (a *Account) Weight() float64 {
	settings := a.Queue.Settings
	switch {
	case a.IsOfQueue():
		return settings.Weight
	case settings.UserLimit != nil:
		return settings.UserLimit.Weight(a.User)
	}
	return 1
}

// refreshPastUse sums up the meters as at the last fold.
func (ms *Meters) refreshPastUse() {
	c := ms.cluster
	past := &c.pastUse
	if len(past.halfLives) == 0 {
		return
	}
	past.divided = len(c.Names.Divided())
	ms.emptySums()
	var counted Figures
	for _, m := range ms.list {
		for i, faded := range m.faded {
			counted = c.figuresInAccounts(counted[:0], faded, m.Pool)
			for _, sum := range past.sumsOf(m, i) {
				sum.add(counted, 1/usage.Horizon(past.halfLives[i]).Seconds())
			}
		}
	}
	for q := range ms.queues.Root.Subtree {
		q.Past = past.of(&q.Account)
		c.revise(q)
		for _, a := range q.principals {
			a.Past = past.of(a)
		}
	}
	c.Changes.Report(PastUseChanged)
}

// figuresInAccounts is [Cluster.InAccounts] for cores, bytes and pieces. What was only borrowed counts as used.
// It adds to some figures, and returns them.
func (c *Cluster) figuresInAccounts(counted, units Figures, poolName string) Figures {
	i := slices.IndexFunc(c.Policy.Pools, func(p policy.Pool) bool { return p.Name == poolName })
	for index, amount := range units {
		id := resource.ID(index)
		if amount == 0 {
			continue
		}
		amount *= c.Names.PerUnit(c.Names.Name(id))
		isInPool := i >= 0 && id != resource.Pods
		if isInPool {
			counted.addTo(c.Names.InPool(id, poolName, false), amount)
		}
		if !isInPool || !c.Policy.Pools[i].Separate {
			counted.addTo(id, amount)
		}
	}
	return counted
}

// FractionWithPast is [Measure.Fraction] of an account's use and past use together.
func (m Measure) FractionWithPast(a *Account, id resource.ID) float64 {
	if whole := m.Whole(id); whole > 0 {
		return (float64(a.Used.At(id)) + a.Past.Get(id)) / float64(whole)
	}
	return 0
}

// DominantWithPast is [Measure.Dominant] of an account's use and past use together. Unless the request is nil, only
// its pools count.
func (c *Cluster) DominantWithPast(
	m Measure, a *Account, request *resource.Vector,
) (dominant resource.ID, share float64) {
	anyPool := request == nil || len(c.Policy.Pools) == 0
	for id := range c.Capacity.All() {
		if fraction := m.FractionWithPast(a, id); fraction > share && (anyPool || c.UsesPoolOf(*request, id)) {
			dominant, share = id, fraction
		}
	}
	return dominant, share
}

// LevelOfUser returns the number by which a user is ranked in a leaf, the lowest first.
func (c *Cluster) LevelOfUser(a *Account) float64 {
	_, share := c.DominantWithPast(c.OfCluster(a.Queue.ShareOn), a, nil)
	if weight := a.Weight(); weight > 0 {
		return share / weight
	}
	return math.MaxFloat64
}

// DescribePastUse is for an account that has a half-life.
func (c *Cluster) DescribePastUse(a *Account) model.PastUse {
	measure := c.OfCluster(a.Queue.ShareOn)
	if a.IsOfQueue() {
		measure = Measure{Named: &a.Queue.Yardstick, Others: &c.Capacity, On: a.Queue.Parent.ShareOn}
	}
	id, share := c.DominantWithPast(measure, a, nil)
	halfLife, name := a.HalfLife(), c.Names.Name(id)
	horizon := usage.Horizon(halfLife)
	described := model.PastUse{
		HalfLife: halfLife, Faded: resource.Units{}, Weight: a.Weight(),
		Resource: name, Holds: float64(a.Used.At(id)) / c.Names.PerUnit(name),
	}
	for id, amount := range a.Past {
		if name := c.Names.Name(resource.ID(id)); amount > 0 {
			described.Faded[name] = amount / c.Names.PerUnit(name) * horizon.Hours()
		}
	}
	if described.Weight > 0 {
		forEver := 1 + halfLife.Seconds()/math.Ln2/horizon.Seconds()
		described.Level = share / described.Weight / forEver
	}
	return described
}

// IsOrderedByPastUse reports whether past use may give a leaf, or one of its jobs, less than its fair share.
func (c *Cluster) IsOrderedByPastUse(leaf *Queue) bool {
	for q := leaf.Parent; q != nil; q = q.Parent {
		if q.Settings.HalfLife > 0 {
			return true
		}
	}
	return leaf.Settings.HalfLife > 0 && c.Policy.Preemption.PerJob
}
