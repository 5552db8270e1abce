package policy

import (
	"maps"

	"github.com/allot-scheduler/allot/internal/resource"
)

// FullSize returns what percentages refer to: the size that the cluster can grow to, as far as the policy states that,
// and else the size that it has. It also returns the resources whose size is stated. Amounts are counted in parts.
func (p *Policy) FullSize(present resource.Amounts, divided resource.Divided) (full, stated resource.Amounts) {
	full, stated = resource.Amounts{}, resource.Amounts{}
	maps.Copy(full, present)
	grow := func(name string, to int64) (growth int64) {
		stated[name] = divided.Count(name, to)
		growth = max(stated[name]-full[name], 0)
		full[name] += growth
		return growth
	}
	for _, pool := range p.Pools {
		for name, amount := range pool.GrowsTo {
			growth := grow(resource.InPool(name, pool.Name), amount)
			if !pool.Separate {
				full[name] += min(growth, resource.MaxTotal-full[name])
			}
		}
	}
	for name, amount := range p.GrowsTo {
		grow(name, amount)
	}
	return full, stated
}
