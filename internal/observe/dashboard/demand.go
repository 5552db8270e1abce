package dashboard

import (
	"cmp"
	"slices"

	"github.com/allot-scheduler/allot/internal/observe/view"
	"github.com/allot-scheduler/allot/internal/resource"
)

type demandPage struct {
	// Queue is empty for the whole cluster.
	Queue  string
	Shapes rows[*view.Demand]
	// Resources has all that a waiting pod asks for, since a node group may have no node yet.
	Resources       []string
	Demand, Waiting resource.Units
	Reasons         map[string]reasonRow
}

// reasonRow counts the pods that wait for one reason. One of their messages says what the reason's name means.
type reasonRow struct {
	Pods    int
	Example string
}

func (v *visit) demand() (any, error) {
	filter, err := v.Cluster.NewFilter("", v.Param("queue"), view.Waiting)
	if err != nil {
		return nil, err
	}
	waiting := filter.Pods(v.Cluster.Pods)
	p := &demandPage{Queue: filter.Queue, Waiting: view.Sum(waiting), Reasons: map[string]reasonRow{}}
	for _, pod := range waiting {
		row := p.Reasons[pod.Reason]
		p.Reasons[pod.Reason] = reasonRow{row.Pods + 1, cmp.Or(row.Example, pod.Message)}
	}
	p.Demand = view.Sum(slices.DeleteFunc(waiting, func(pod *view.Pod) bool { return !pod.IsDemand() }))
	p.Resources = present(p.Waiting)
	shapes := slices.DeleteFunc(slices.Clone(v.Cluster.Demand), func(d *view.Demand) bool {
		return p.Queue != "" && !view.IsWithin(d.Queue, p.Queue)
	})
	slices.SortStableFunc(shapes, func(a, b *view.Demand) int { return cmp.Compare(b.Pods, a.Pods) })
	p.Shapes, err = pageOf(v, shapes)
	return p, err
}
