package dashboard

import (
	"cmp"
	"html/template"
	"slices"

	"github.com/allot-scheduler/allot/internal/observe/page"
	"github.com/allot-scheduler/allot/internal/observe/rough"
	"github.com/allot-scheduler/allot/internal/observe/view"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

// mostCharted bounds the resources that have a tile, a chart or a column of their own.
const mostCharted = 3

type queuesPage struct {
	Queue *view.Queue
	// Resource is the one that the tree shows, out of Resources.
	Resource        string
	Resources, Main []string
	Charts          []page.Chart
	Rows            rows[queueRow]
	// Of all pods in the subtree.
	Running, Waiting, Demand int
}

type queueRow struct {
	*view.Queue
	Indent int
	// Cells has its use, guarantee, share, maximum and what waits.
	Cells []string
	Bar   bar
}

// queues is the front page if the queue is root.
func (v *visit) queues() (any, error) {
	subtree, err := v.Cluster.Subtree(cmp.Or(v.Param("path"), policy.RootName))
	if err != nil {
		return nil, err
	}
	p := &queuesPage{Queue: &subtree[0], Resources: v.Cluster.Resources(), Main: v.mainResources()}
	if p.Resource = v.Param("resource"); p.Resource == "" {
		p.Resource = append(p.Main, resource.CPUName)[0]
	} else if err := v.Cluster.CheckResource(p.Resource); err != nil {
		return nil, err
	}
	charted := slices.Clone(p.Main)
	if len(charted) > 0 && !slices.Contains(charted, p.Resource) {
		charted[len(charted)-1] = p.Resource
	}
	for _, name := range charted {
		if p.Queue.Depth() == 0 {
			p.Charts = append(p.Charts, v.childrenChart(subtree, name))
		} else {
			p.Charts = append(p.Charts, v.queueChart(p.Queue, name))
		}
	}
	if p.Queue.Depth() > 0 {
		v.Title = p.Queue.Path
	}
	p.countPods(v.Cluster.Pods)
	var all []queueRow
	for _, q := range view.Pointers(view.SearchQueues(subtree, v.Param("search"))) {
		all = append(all, queueRow{Queue: q, Indent: q.Depth() - p.Queue.Depth()})
	}
	p.Rows, err = pageOf(v, all)
	for i := range p.Rows.Items {
		p.Rows.Items[i].fill(p.Resource, v.Cluster.Capacity[p.Resource])
	}
	return p, err
}

func (p *queuesPage) countPods(pods []*view.Pod) {
	for _, pod := range pods {
		switch {
		case p.Queue.Depth() > 0 && !view.IsWithin(pod.Queue, p.Queue.Path):
		case pod.State != view.Waiting && pod.Placeholder:
		case pod.State != view.Waiting:
			p.Running++
		case pod.IsDemand():
			p.Demand++
			fallthrough
		default:
			p.Waiting++
		}
	}
}

func (v *visit) mainResources() []string {
	main := slices.DeleteFunc(view.InOrder(v.Cluster.Capacity), func(name string) bool {
		return name == resource.PodsName || name != resource.Plain(name) || name != resource.MemoryName && resource.IsBytes(name)
	})
	return slices.Clip(main[:min(len(main), mostCharted)])
}

// bar has the widths of use and of what waits, and the places of the entitlements, by their tones.
type bar struct {
	Used, Waiting template.CSS
	Ticks         map[string]template.CSS
}

func gaugeOf(name string, used, held, capacity resource.Units) bar {
	return bar{Used: page.Percent(used[name], capacity[name]), Waiting: page.Percent(min(held[name], max(capacity[name]-used[name], 0)), capacity[name])}
}

// fill scales each row's bar to its own entitlements, so that a small queue can be read as well as a large one.
func (r *queueRow) fill(name string, capacity float64) {
	for _, units := range []resource.Units{r.Used, r.Guarantee, r.Share, r.Maximum, r.Waiting} {
		if amount, named := units[name]; named {
			r.Cells = append(r.Cells, rough.Amount(name, amount))
		} else {
			r.Cells = append(r.Cells, "")
		}
	}
	used, scale := r.Used[name], 1.15*max(r.Used[name], r.Guarantee[name], r.Share[name], min(r.Maximum[name], capacity))
	if r.Depth() == 0 {
		scale = capacity
	}
	scale = cmp.Or(scale, r.Waiting[name])
	r.Bar = bar{page.Percent(used, scale), page.Percent(min(r.Waiting[name], max(scale-used, 0)), scale), map[string]template.CSS{}}
	for tone, units := range map[string]resource.Units{"guarantee": r.Guarantee, "share": r.Share, "maximum": r.Maximum} {
		if amount, named := units[name]; named && amount <= scale {
			r.Bar.Ticks[tone] = page.Percent(amount, scale)
		}
	}
}
