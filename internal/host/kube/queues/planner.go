package queues

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"

	"github.com/allot-scheduler/allot/internal/host/kube/crds"
	"github.com/allot-scheduler/allot/internal/observe/rough"
	"github.com/allot-scheduler/allot/internal/observe/view"
	"github.com/allot-scheduler/allot/internal/resource"
)

const (
	// maxObjects bounds the queues that get objects, the topmost first.
	maxObjects = 5000
	// A created queue goes with its last job. Its objects stay for a while, so that it can still be paused.
	absentTimeout = time.Hour
	maxAbsent     = 1000
	niceTimeout   = 10 * time.Minute
	// absent is the state of an object whose queue does not exist.
	absent = "Absent"
)

// The order of writes: changes of state go before changes of figures.
const (
	newState = iota
	newFigures
)

// planner finds the writes of one pass.
type planner struct {
	naming Naming
	now    time.Time
	// These have since when each object has been without its queue, and each nice value without its job.
	before, missedSince map[string]time.Time
	writes              []write
}

// addAll takes nil for a kind of object that has not been read. It uses up the maps.
func (p *planner) addAll(s *Survey, queues, copies map[cache.ObjectName]*Object) {
	for _, o := range inOrder(queues) {
		p.dropOldNice(o, s.NiceJobs)
	}
	for _, q := range s.Tree.Topmost(maxObjects) {
		name, status := cache.ObjectName{Name: p.naming.Name(q.Path)}, statusOf(q)
		p.update(crds.Queues, name, q.Path, status, queues)
		for _, name.Namespace = range s.Namespaces[q.Path] {
			p.update(crds.NamespaceQueues, name, q.Path, status, copies)
		}
	}
	present := map[string]*view.Queue{}
	for i, q := range s.Tree.Queues {
		present[strings.ToLower(q.Path)] = &s.Tree.Queues[i]
	}
	p.updateRest(crds.Queues, queues, present)
	p.updateRest(crds.NamespaceQueues, copies, present)
}

func inOrder(objects map[cache.ObjectName]*Object) []*Object {
	return slices.SortedFunc(maps.Values(objects), func(a, b *Object) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Namespace, b.Namespace))
	})
}

// update has an object show a status, and takes it out of those that there are.
func (p *planner) update(
	resource schema.GroupVersionResource, name cache.ObjectName, path string, status Status,
	existing map[cache.ObjectName]*Object,
) {
	old := existing[name]
	delete(existing, name)
	if existing == nil || old != nil && old.Status == status && old.Spec.Path == path {
		return
	}
	o := &Object{Spec: Spec{Path: path}, Status: status}
	o.ObjectMeta = metav1.ObjectMeta{Namespace: name.Namespace, Name: name.Name}
	o.APIVersion, o.Kind = crds.GroupVersion.String(), "Queue"
	if resource == crds.NamespaceQueues {
		o.Kind = "NamespaceQueue"
	}
	w := write{resource: resource, name: name, patchType: types.ApplyPatchType, patch: o, turn: newFigures}
	if old != nil && old.Status.State != status.State {
		w.turn = newState
	}
	p.writes = append(p.writes, w)
}

// updateRest is for the objects that the survey has not asked for. It deletes those that nobody can need.
func (p *planner) updateRest(
	resource schema.GroupVersionResource, rest map[cache.ObjectName]*Object, present map[string]*view.Queue,
) {
	kept := 0
	for _, o := range inOrder(rest) {
		name, path := cache.MetaObjectToName(o), p.naming.PathOf(o)
		q, status := present[strings.ToLower(path)], Status{State: absent}
		isOld := p.isMissedFor(name.String(), absentTimeout) || kept >= maxAbsent
		switch {
		case isOld && o.Spec.isBlank() && (q == nil || resource == crds.NamespaceQueues):
			deletion := write{resource: resource, name: name, version: o.ResourceVersion, turn: newFigures}
			p.writes = append(p.writes, deletion)
			continue
		// A namespace that has left a created queue must not see who uses it next.
		case q != nil && (q.Declared || resource == crds.Queues):
			path, status = q.Path, statusOf(q)
		case states[o.Spec.State] != 0:
			status.State = o.Spec.State
		}
		kept++
		p.update(resource, name, path, status, rest)
	}
}

func (p *planner) isMissedFor(key string, timeout time.Duration) bool {
	p.missedSince[key] = cmp.Or(p.before[key], p.now)
	return p.now.Sub(p.missedSince[key]) >= timeout
}

// dropOldNice keeps a later job of the same name from being raised too.
func (p *planner) dropOldNice(o *Object, hasPods map[string]bool) {
	dropped := map[string]any{}
	for job := range o.Spec.Nice {
		if !hasPods[job] && p.isMissedFor(o.Name+" "+job, niceTimeout) {
			dropped[job] = nil
		}
	}
	if len(dropped) > 0 {
		patch := map[string]any{
			"metadata": map[string]any{"resourceVersion": o.ResourceVersion}, "spec": map[string]any{"nice": dropped},
		}
		p.writes = append(p.writes, write{
			resource: crds.Queues, name: cache.MetaObjectToName(o), patchType: types.MergePatchType, patch: patch,
		})
	}
}

func statusOf(q *view.Queue) Status {
	status := Status{
		State: strings.ToUpper(q.State[:1]) + q.State[1:], Jobs: q.Jobs,
		Used: describe(q.Used), Guarantee: describe(q.Guarantee), Maximum: describe(q.Maximum),
		Waiting: describe(q.Waiting),
	}
	var budgets []string
	for _, b := range q.Budgets {
		// Whole percents spare the object a write with every pass.
		if b.User == "" {
			budgets = append(budgets,
				fmt.Sprintf("%d%% of %s a %s", int(100*b.Spent/b.Hours), rough.Hours(b.Resource, b.Hours), b.Period))
		}
	}
	status.Budget = strings.Join(budgets, ", ")
	return status
}

// describe leaves out the pods, unless there is nothing else.
func describe(units resource.Units) string {
	var parts []string
	for _, name := range view.InOrder(units) {
		if name != resource.PodsName || len(units) == 1 {
			parts = append(parts, name+"="+rough.Amount(name, units[name]))
		}
	}
	return cmp.Or(strings.Join(parts, ","), "-")
}
