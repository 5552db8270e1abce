package scenario

import (
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/allot-scheduler/allot/internal/host/kube/translate/constraint"
	"github.com/allot-scheduler/allot/internal/host/sim/scenario/containers"
	"github.com/allot-scheduler/allot/internal/resource"
)

// nodeNeed is what an app's task asks of a node besides CPU and memory. Either may be empty.
type nodeNeed struct{ label, device string }

// fitToNodes sizes an app's tasks for the scenario's nodes. It takes from the app what no node offers, since the app
// would wait for ever, and its master would keep others out.
func (r *reader) fitToNodes(app *pastApp) {
	app.sizes = containers.Sizes{Master: app.entry.master, Worker: app.entry.pod.request, Scale: 1}
	if r.usualNode(app.entry, nodeNeed{}) == nil {
		r.warnOnce(app.entry.at, "the scenario has no node for this entry's apps")
		return
	}
	lacking := ""
	for _, label := range []*string{&app.MasterLabel, &app.Label} {
		if r.usualNode(app.entry, nodeNeed{label: *label}) == nil {
			lacking = *label
			*label = ""
		}
	}
	if lacking != "" {
		r.history.notes.add(app.At, "apps run without their node label, since no node has it", lacking)
	}
	app.sizes.MasterNode = r.usualNode(app.entry, nodeNeed{label: app.MasterLabel})
	app.sizes.WorkerNode = map[string]resource.Amounts{"": r.usualNode(app.entry, nodeNeed{label: app.Label})}
	for _, name := range slices.Sorted(maps.Keys(app.totals.Seconds)) {
		if !isDevice(name) {
			continue
		}
		app.sizes.WorkerNode[name] = r.usualNode(app.entry, nodeNeed{app.Label, name})
		if app.sizes.WorkerNode[name] == nil {
			r.history.note(app.App, "apps run without "+name+" where none of their nodes has it")
			delete(app.totals.Seconds, name)
		}
	}
}

func isDevice(name string) bool {
	return name != resource.CPUName && name != resource.MemoryName && name != resource.PodsName
}

// nodeSize is a capacity, with the number of nodes that have it.
type nodeSize struct {
	capacity resource.Amounts
	// isLabelled is set for nodes that have a label of YARN's which the task has not asked for.
	isLabelled bool
	count      int
}

// usualNode returns the commonest capacity among the nodes that suit a task, or nil if none does. Tasks that were sized
// for the largest node would all wait for it.
func (r *reader) usualNode(entry *appsEntry, need nodeNeed) resource.Amounts {
	if capacity, known := entry.nodes[need]; known {
		return capacity
	}
	r.report.Spend(nodeSearchLimit, len(r.Nodes)+len(r.NodeGroups), entry.at)
	if r.report.Stopped() {
		return nil
	}
	usual := &nodeSize{isLabelled: true}
	for _, size := range r.sizesOfNodes(entry, need) {
		if size.isMoreUsualThan(usual) {
			usual = size
		}
	}
	entry.nodes[need] = usual.capacity
	return usual.capacity
}

// isMoreUsualThan puts labelled nodes last, since a policy may keep the task off them.
func (s *nodeSize) isMoreUsualThan(other *nodeSize) bool {
	if s.isLabelled != other.isLabelled {
		return other.isLabelled
	}
	return s.count > other.count
}

// sizesOfNodes returns the different sizes of the nodes that suit a task, in the scenario's order.
func (r *reader) sizesOfNodes(entry *appsEntry, need nodeNeed) (sizes []*nodeSize) {
	role := r.appRole(entry, need.label, nil)
	filter := r.spec(&role, "").Filter
	type key struct {
		capacity   string
		isLabelled bool
	}
	byKey := map[key]*nodeSize{}
	add := func(n *Node, count int) {
		lacks := func(name string) bool { return name != "" && n.Capacity[name] == 0 }
		if count == 0 || slices.ContainsFunc([]string{resource.CPUName, resource.MemoryName, need.device}, lacks) {
			return
		}
		traits := constraint.NodeTraits(&v1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: n.Name, Labels: n.Labels}, Spec: v1.NodeSpec{Taints: n.Taints},
		})
		if filter != nil && filter.Refuses(traits) != "" {
			return
		}
		k := key{n.Capacity.String(), need.label == "" && r.isLabelled(n)}
		if byKey[k] == nil {
			byKey[k] = &nodeSize{capacity: n.Capacity, isLabelled: k.isLabelled}
			sizes = append(sizes, byKey[k])
		}
		byKey[k].count += count
	}
	for _, n := range r.Nodes {
		add(n, 1)
	}
	for _, g := range r.NodeGroups {
		add(&g.Template, g.Max-g.Min)
	}
	return sizes
}

func (r *reader) isLabelled(n *Node) bool {
	return n.Labels[poolLabel] != "" || r.Policy != nil && r.Policy.PoolOf(n.Labels) != nil
}

// hasDevices reports whether the scenario knows of any resource but CPU and memory.
func (r *reader) hasDevices() bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(r.resourceNames)), isDevice)
}

func (a *pastApp) divide() containers.Tasks {
	tasks := containers.Divide(a.totals, a.sizes)
	if len(a.totals.Seconds) == 0 {
		tasks.Master = containers.UsualMaster(a.sizes)
	}
	return tasks
}

// growWorkers doubles the size of every app's workers until the scenario is within its limit on tasks. It gives up when
// the nodes keep them from growing.
func (r *reader) growWorkers(apps []*pastApp) {
	countAt := func(scale float64) (count int) {
		for _, app := range apps {
			app.sizes.Scale = scale
			count += app.divide().Count()
		}
		return count
	}
	atFirst := countAt(1)
	scale, count := 1.0, atFirst
	for count > MaxTasks-r.tasks {
		before := count
		scale *= 2
		count = countAt(scale)
		if count == before {
			r.refuseTasks(apps)
			return
		}
	}
	if scale > 1 {
		r.report.Warnf(apps[0].entry.at, "the apps come to %d tasks, which is past the scenario's limit: "+
			"their workers are up to %.0f times as large, which leaves %d tasks", atFirst, scale, count)
	}
}

// refuseTasks reports the app with which the scenario passes its limit on tasks.
func (r *reader) refuseTasks(apps []*pastApp) {
	for i := 0; i < len(apps) && !r.report.Stopped(); i++ {
		r.countTasks(apps[i].At, apps[i].divide().Count(), 0)
	}
}
