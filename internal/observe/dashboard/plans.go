package dashboard

import (
	"fmt"
	"slices"

	"github.com/allot-scheduler/allot/internal/observe/view"
)

// maxListedParties is how many preemptors, and how many victims, a row names. The preemption's own page has them all.
const maxListedParties = 3

func (v *visit) plans() (any, error) {
	plans, err := v.source.Plans(v.Context())
	if err != nil {
		return nil, err
	}
	ended, err := v.source.Ended(v.Context())
	if err != nil {
		return nil, err
	}
	filter := view.Filter{Search: v.Param("search")}
	others, err := v.pageOfEnded(filter.Ended(view.EvictedOutside(ended, plans)))
	if err != nil {
		return nil, err
	}
	found, err := pageOf(v, view.SearchPlans(view.Pointers(plans), filter.Search))
	return map[string]any{"Plans": found, "Ended": others}, err
}

// plan shows only the victims of a preemption that the leader does not remember.
func (v *visit) plan() (any, error) {
	plans, err := v.source.Plans(v.Context())
	if err != nil {
		return nil, err
	}
	v.Title = "Preemption"
	name := v.Param("name")
	i := slices.IndexFunc(plans, func(p view.Plan) bool { return p.Name() == name })
	if i < 0 {
		return v.forgottenPlan(name)
	}
	preemptors, err := pageIn(v, "preemptors", rowsPerPage, plans[i].Preemptors)
	if err != nil {
		return nil, err
	}
	victims, err := pageIn(v, "victims", rowsPerPage, plans[i].Victims)
	return map[string]any{"Plan": &plans[i], "Preemptors": preemptors, "Victims": victims}, err
}

func (v *visit) forgottenPlan(name string) (any, error) {
	ended, err := v.source.Ended(v.Context())
	if err != nil {
		return nil, err
	}
	ended = view.EndedOfPlan(ended, name)
	if len(ended) == 0 {
		return nil, fmt.Errorf("%w preemption %.200q among the recent ones", view.ErrUnknown, name)
	}
	victims, err := v.pageOfEnded(ended)
	return map[string]any{"Ended": victims}, err
}

// listedParties is the part of some parties that a row names.
type listedParties struct {
	Plan   *view.Plan
	Listed []view.Party
	// More counts the rest of those that the reader may see, and Hidden those that it may not.
	More, Hidden int
}

func listParties(plan *view.Plan, parties []view.Party, hidden int) listedParties {
	listed := parties[:min(len(parties), maxListedParties)]
	return listedParties{plan, listed, len(parties) - len(listed), hidden}
}
