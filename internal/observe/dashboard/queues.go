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

// maxCharted bounds the charts of a queue, which are drawn anew at each update. The chosen resource always has one.
const maxCharted = 8

type queuesPage struct {
	Queue *view.Queue
	// Resource is the resource that the tree shows, out of Resources.
	Resource        string
	Resources, Main []string
	Charts          []page.Chart
	Notices         rows[notice]
	Rows            rows[queueRow]
	// These count the pods in the subtree.
	Running, Waiting, Demand int
}

type queueRow struct {
	*view.Queue
	Indent int
	Cells  []cell
	Bar    bar
}

// cell has no amount for an entitlement that the queue does not have.
type cell struct{ Heading, Amount string }

// queues is the front page if the queue is root.
func (v *visit) queues() (any, error) {
	subtree, err := v.Cluster.Subtree(cmp.Or(v.Param("path"), policy.RootName))
	if err != nil {
		return nil, err
	}
	p := &queuesPage{Queue: &subtree[0], Resources: v.Cluster.Resources(), Main: mainResources(v.Cluster.Capacity)}
	p.Resource = v.Param("resource")
	if p.Resource == "" {
		p.Resource = append(slices.Clip(p.Main), resource.CPUName)[0]
	} else if err := v.Cluster.CheckResource(p.Resource); err != nil {
		return nil, err
	}
	charted := slices.Clone(p.Main[:min(len(p.Main), maxCharted)])
	if len(charted) > 0 && !slices.Contains(charted, p.Resource) {
		charted = append(charted, p.Resource)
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
	p.Notices, err = pageIn(v, "notices", noticesPerPage, noticesOf(subtree, v.Cluster.Pods))
	if err != nil {
		return nil, err
	}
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
		if p.Queue.Depth() > 0 && !view.IsWithin(pod.Queue, p.Queue.Path) {
			continue
		}
		if pod.State == view.Waiting {
			p.Waiting++
		} else if !pod.Placeholder {
			p.Running++
		}
		if pod.IsDemand() {
			p.Demand++
		}
	}
}

// bar has the widths of use and of what waits, and the places of the entitlements, by their tones.
type bar struct {
	Used, Waiting template.CSS
	Ticks         map[string]template.CSS
}

// newBar cuts off the waiting part where the scale ends.
func newBar(used, waiting, scale float64) bar {
	return bar{Used: page.Percent(used, scale), Waiting: page.Percent(min(waiting, max(scale-used, 0)), scale)}
}

func gaugeOf(name string, used, reserved, capacity resource.Units) bar {
	return newBar(used[name], reserved[name], capacity[name])
}

// fill scales each row's bar to its own entitlements, so that a small queue can be read as well as a large one.
func (r *queueRow) fill(name string, capacity float64) {
	entitlement := func(units resource.Units) string {
		if amount, named := units[name]; named {
			return rough.Amount(name, amount)
		}
		return ""
	}
	r.Cells = []cell{
		{"Used", rough.Amount(name, r.Used[name])},
		{"Guarantee", entitlement(r.Guarantee)},
		{"Share", entitlement(r.Share)},
		{"Maximum", entitlement(r.Maximum)},
		{"Waiting", rough.Amount(name, r.Waiting[name])},
	}
	scale := 1.15 * max(r.Used[name], r.Guarantee[name], r.Share[name], min(r.Maximum[name], capacity))
	if r.Depth() == 0 {
		scale = capacity
	}
	scale = cmp.Or(scale, r.Waiting[name])
	r.Bar = newBar(r.Used[name], r.Waiting[name], scale)
	r.Bar.Ticks = map[string]template.CSS{}
	entitlements := map[string]resource.Units{"guarantee": r.Guarantee, "share": r.Share, "maximum": r.Maximum}
	for tone, units := range entitlements {
		if amount, named := units[name]; named && amount <= scale {
			r.Bar.Ticks[tone] = page.Percent(amount, scale)
		}
	}
}
