package claims

import (
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"

	"github.com/allot-scheduler/allot/internal/host/kube/devices"
)

// maxResults is how many results a group keeps for one node. A gang needs one for each of its members there, and a
// preemption one for each set of victims that it has tried in vain.
const maxResults = 256

// problem is all that the result of a search depends on. Results are remembered with their problems, so they need no
// invalidation, and they hold again when the engine rolls back, or imagines the same victims gone once more.
type problem struct {
	specs    string // of the claims to allocate
	takesAll bool
	node     *v1.Node
	classes  []*resourcev1.DeviceClass
	pools    []*devices.Pool
	used     []devices.Usage // for each pool
}

// result is the outcome of one search. It has an allocation for each claim, or none.
type result struct {
	problem
	allocations []resourcev1.AllocationResult
	err         error
}

// coversAllOf reports whether the search had every device to choose from that a problem has.
func (r *result) coversAllOf(p *problem) bool {
	sameDevices := r.node == p.node && slices.Equal(r.classes, p.classes) && slices.Equal(r.pools, p.pools)
	return r.specs == p.specs && sameDevices && slices.EqualFunc(p.used, r.used, devices.Usage.Includes)
}

// solves reports whether the result has devices, and they will do for a problem. That outlasts most changes to the node
// and its slices, since a plan would be cancelled for the time of a new search.
func (r *result) solves(p *problem) bool {
	if r.allocations == nil || r.specs != p.specs || !slices.Equal(r.classes, p.classes) {
		return false
	}
	sameLabels := r.node == p.node || maps.Equal(r.node.Labels, p.node.Labels)
	if p.takesAll && (!sameLabels || !slices.Equal(r.pools, p.pools)) {
		return false
	}
	for _, then := range r.pools {
		wanted := resultsIn(then.ID, r.allocations...)
		if len(wanted) == 0 && !r.inspects(then.ID) {
			continue
		}
		n := slices.IndexFunc(p.pools, func(now *devices.Pool) bool { return now.ID == then.ID })
		if n < 0 || !sameLabels && !then.IsLocal() || !p.pools[n].HasRoom(p.used[n], wanted) {
			return false
		}
		hasChanged := func(result *devices.Result) bool { return !p.pools[n].StillHas(result.Device, then) }
		if slices.ContainsFunc(wanted, hasChanged) || len(wanted) == 0 && p.pools[n] != then {
			return false
		}
	}
	return true
}

// inspects reports whether the result names a pool at all, as it may for admin access alone.
func (r *result) inspects(id devices.PoolID) bool {
	isInPool := func(result devices.Result) bool { return devices.PoolOf(&result) == id }
	return slices.ContainsFunc(r.allocations, func(a resourcev1.AllocationResult) bool {
		return slices.ContainsFunc(a.Devices.Results, isInPool)
	})
}

// resultsIn returns what some allocations take of a pool.
func resultsIn(id devices.PoolID, allocations ...resourcev1.AllocationResult) (results []*devices.Result) {
	for i := range allocations {
		for result := range devices.InUse(&allocations[i]) {
			if devices.PoolOf(result) == id {
				results = append(results, result)
			}
		}
	}
	return results
}

// recall returns a known result that answers a problem, or nil. The devices that a pod had last come first, and then
// the oldest, so that a plan or a gang that is tried again is given the same.
func (g *group) recall(p *problem, last *result, isPaidFor func(*result) bool) *result {
	if last != nil && last.node.Name == p.node.Name && last.solves(p) && isPaidFor(last) {
		return last
	}
	known := g.results[p.node.Name]
	if i := slices.IndexFunc(known, func(r *result) bool { return r.solves(p) && isPaidFor(r) }); i >= 0 {
		return known[i]
	}
	// A search that has found devices which cost too much would find them again, for as long as they are free.
	isInVain := func(r *result) bool { return r.coversAllOf(p) && (r.allocations == nil || r.solves(p)) }
	if i := slices.IndexFunc(known, isInVain); i >= 0 {
		return known[i]
	}
	return nil
}

func (g *group) remember(r *result) {
	known := g.results[r.node.Name]
	if slices.Contains(known, r) {
		return
	}
	if len(known) == maxResults {
		known = slices.Delete(known, 0, 1)
	}
	g.results[r.node.Name] = append(known, r)
}
