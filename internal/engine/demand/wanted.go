package demand

import (
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/fit"
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/engine/pending"
	"github.com/allot-scheduler/allot/internal/engine/state"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

// An autoscaler knows what a task's spec says, and nothing of pools or of the topology of gangs.

// maxFilters bounds a cache that only a change of nodes would empty otherwise.
const maxFilters = 4096

// poolChoice is the pools in which a node may be bought for a task.
type poolChoice struct {
	// allowed is as in [model.WantedNode].
	allowed []string
	// hasOthers is set if the task may use further pools, whose quota its request does not count on.
	hasOthers bool
}

// poolAsker is all that a choice of pools depends on, within one update.
type poolAsker struct {
	shape *fit.Shape
	path  *state.AccountPath
}

// ScaleUp returns what new nodes must be like for an entry that has a request. It returns nil if the specs say it all.
// Call it after an update.
func (d *Demand) ScaleUp(e *pending.Entry) *model.ScaleUp {
	if !d.isAutoscaled || e.Required == "" && len(d.state.Policy.Pools) == 0 {
		return nil
	}
	domains, avoided := d.judge.GroupOf(e.Tasks, e.Need).WantedDomains(), d.attempts.Get(e.ID).avoided
	members, saysMore := make([]model.WantedNode, len(e.Tasks)), false
	for i, t := range e.Tasks {
		members[i] = model.WantedNode{Task: t.ID, Pools: d.poolsFor(e, i).allowed, Domains: domains[i]}
		for j := range domains[i] {
			if domain := &domains[i][j]; policy.FullLabel(domain.Label) == avoided.label && !domain.IsSettled {
				domain.Avoided = avoided.values
			}
		}
		saysMore = saysMore || members[i].Pools != nil || members[i].Domains != nil
	}
	if !saysMore {
		return nil
	}
	return &model.ScaleUp{Members: members}
}

func (d *Demand) poolsFor(e *pending.Entry, member int) poolChoice {
	if len(d.state.Policy.Pools) == 0 {
		return poolChoice{}
	}
	asker := poolAsker{e.Shapes[member], e.Job().AccountPath}
	choice, isKnown := d.poolChoices[asker]
	if !isKnown {
		choice = d.choosePools(e.Tasks[member], asker.shape)
		d.poolChoices[asker] = choice
	}
	return choice
}

// choosePools allows the pool whose quota a task's request counts on, and each other pool of the task's whose quota
// cannot run out.
func (d *Demand) choosePools(t *state.Task, charged *fit.Shape) (choice poolChoice) {
	p := d.state.Policy
	own, reachable := p.AssignmentsFor(t.Job.Queue.Settings, t.Spec.Confinement, t.Spec.Driver), d.reachable(t)
	for _, assignment := range own {
		pool := state.AssignmentOf(assignment)
		switch {
		case pool.Borrowed:
		case pool == charged.Pool || d.hasAmpleQuota(t, charged, pool):
			choice.allowed = append(choice.allowed, pool.Name)
		case slices.Contains(reachable, pool.Name):
			choice.hasOthers = true
		}
	}
	if !slices.ContainsFunc(reachable, func(pool string) bool { return !slices.Contains(choice.allowed, pool) }) {
		choice.allowed = nil
	}
	return choice
}

// hasAmpleQuota reports whether the maximums would admit all requests in a pool.
func (d *Demand) hasAmpleQuota(t *state.Task, charged *fit.Shape, pool state.PoolAssignment) bool {
	for _, a := range t.Job.AccountPath.Accounts {
		if a.Maximum.IsUnlimited() {
			continue
		}
		var atMost resource.Vector
		for id := range d.state.ChargeOf(t.Spec, pool).All() {
			if charged.Charge.Get(id) == 0 {
				atMost = atMost.With(id, d.requestedAnywhere(a, id))
			}
		}
		if !fit.HeadroomIn(a, a.Load(state.Current)).Admits(atMost) {
			return false
		}
	}
	return true
}

// requestedAnywhere returns what an account's requests ask of a resource, whichever pools they count on.
func (d *Demand) requestedAnywhere(a *state.Account, id resource.ID) int64 {
	names, asks := d.state.Names, d.In(a).Asks
	plain := names.ID(resource.Plain(names.Name(id)))
	sum := asks.Get(plain)
	for _, pool := range d.state.Policy.Pools {
		if pool.Separate {
			sum += asks.Get(names.InPool(plain, pool.Name, false))
		}
	}
	return sum
}

// reachable returns the pools in which an autoscaler might place a task, going by its spec. If all of a pool's nodes
// refuse the task, as by a taint, its new nodes are taken to do so too.
func (d *Demand) reachable(t *state.Task) (pools []string) {
	admits := d.poolsAdmitting(t.Spec.Filter)
	for _, pool := range d.state.Policy.PoolsAdmittedBy(t.Spec.Confinement) {
		name := pool.NameOrEmpty()
		if isAdmitted, hasNodes := admits[name]; isAdmitted || !hasNodes {
			pools = append(pools, name)
		}
	}
	return pools
}

// poolsAdmitting says, for each pool that has nodes, whether a filter admits any of them. The filter may be nil.
func (d *Demand) poolsAdmitting(filter model.Filter) map[string]bool {
	generation := d.state.Generation.Nodes
	if d.admitting.Generation != generation || d.admitting.Value == nil || len(d.admitting.Value) > maxFilters {
		d.admitting.Value, d.admitting.Generation = map[string]map[string]bool{}, generation
	}
	key := ""
	if filter != nil {
		key = filter.Key()
	}
	if d.admitting.Value[key] == nil {
		admits := map[string]bool{}
		for n := range d.state.Nodes.Present {
			pool := n.Assignment().Name
			admits[pool] = admits[pool] || filter == nil || filter.Refuses(n.Traits) == ""
		}
		d.admitting.Value[key] = admits
	}
	return d.admitting.Value[key]
}

// SuitsClosedPool reports whether a task's spec admits a node of some pool that the task may not use. An autoscaler
// would evict it to move it there, and then buy its node again.
func (d *Demand) SuitsClosedPool(t *state.Task) bool {
	p := d.state.Policy
	if len(p.Pools) == 0 {
		return false
	}
	own := p.AssignmentsFor(t.Job.Queue.Settings, t.Spec.Confinement, t.Spec.Driver)
	return slices.ContainsFunc(p.PoolsAdmittedBy(t.Spec.Confinement), func(pool *policy.Pool) bool {
		isOwn := slices.ContainsFunc(own, func(a policy.PoolAssignment) bool { return a.Pool == pool })
		return !isOwn && d.poolsAdmitting(t.Spec.Filter)[pool.NameOrEmpty()]
	})
}
