package engine

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/topology"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

// A task is either waiting, and has a unit, or placed, and has a node.
type task struct {
	Task
	arrival arrival
	job     *job // nil for another scheduler's task, and for one that no queue takes
	member  topology.Member

	unit     *unit
	refusals int

	node      *node
	nodeIndex int // in node.tasks
	leaving   bool
}

func (t *task) placed() bool { return t.node != nil }

// unit is the waiting tasks that start together: one task, or a gang.
type unit struct {
	tasks    []*task // in the order in which they are tried
	priority int32
	arrival  arrival

	// A unit is in line, and has a batch, unless it has no queue or is backing off.
	batch      *batch
	seat       seat[*unit] // in its batch
	refusal    *policy.Refusal
	backingOff bool
	reach      reach
	alarm      *alarm
}

// Submit asks for tasks to be run. Several tasks in one call are a gang: they start together or not at all, and must
// agree in job and origin. A task that is known already is replaced, and keeps its place in line.
func (e *Engine) Submit(gang ...Task) error {
	if len(gang) == 0 {
		return errors.New("a gang needs a member")
	}
	if len(gang) > 1 {
		ids := make(map[string]bool, len(gang))
		for _, member := range gang {
			if ids[member.ID] || member.Job != gang[0].Job || !member.Origin.Equal(gang[0].Origin) {
				return errors.New("the members of a gang must be distinct tasks of one job in one queue")
			}
			ids[member.ID] = true
		}
	}
	known := e.keepJob(gang[0])
	defer e.release(known)
	tasks := make([]*task, len(gang))
	for i, description := range gang {
		tasks[i] = e.addTask(description)
	}
	e.findJob(e.newUnit(tasks), known)
	return nil
}

// keepJob returns the job of a task that is about to be replaced by one that belongs there too, or nil. The job then
// outlasts the replacement, until the caller releases it.
func (e *Engine) keepJob(description Task) *job {
	old := e.tasks[description.ID]
	if old == nil || old.job == nil || old.Job != description.Job {
		return nil
	}
	if description.Origin.Wishes = old.Origin.Wishes; !old.Origin.Equal(description.Origin) {
		return nil
	}
	old.job.tasks++
	return old.job
}

// Adopt reports a task that is on a node already, such as after a restart or a resize. It is counted whatever the
// limits say. A task that is known already is replaced.
func (e *Engine) Adopt(description Task, nodeName string) error {
	return e.adopt(description, nodeName, false)
}

// Occupy is Adopt for another scheduler's task, which takes room on its node but belongs to no queue.
func (e *Engine) Occupy(id string, spec *Spec, nodeName string) error {
	return e.adopt(Task{ID: id, Spec: spec}, nodeName, true)
}

func (e *Engine) adopt(description Task, nodeName string, foreign bool) error {
	if e.onNodes.Add(description.Spec.Request).Largest() > resource.MaxTotal {
		return ErrTooLarge
	}
	j := e.keepJob(description)
	defer e.release(j)
	t := e.addTask(description)
	if !foreign {
		if j == nil {
			j, _ = e.jobFor(t, true)
		}
		e.join(t, j)
	}
	e.charge(t, e.nodeNamed(nodeName))
	if !foreign {
		e.setOpened(j, true)
		e.reorder(j)
	}
	e.rouseWatchers()
	e.sleep.gatesEased = true
	return nil
}

// Leave reports that a placed task is terminating. It keeps its room and quota until it is removed.
func (e *Engine) Leave(id string) {
	if t := e.tasks[id]; t != nil && t.placed() && !t.leaving {
		t.leaving = true
		e.topology.Leave(&t.member)
		e.version++
		e.rouseWatchers()
	}
}

// Remove forgets a task that has ended or is no longer wanted. The rest of a waiting gang go on as a smaller one.
func (e *Engine) Remove(id string) {
	t := e.tasks[id]
	if t == nil {
		return
	}
	if u := t.unit; u != nil {
		e.dropUnit(u)
		if rest := slices.DeleteFunc(u.tasks, func(member *task) bool { return member == t }); len(rest) > 0 && t.job != nil {
			e.enqueue(e.newUnit(rest))
		} else if len(rest) > 0 {
			e.noteQueueless(e.newUnit(rest), u.refusal)
		}
	} else {
		e.vacate(t)
	}
	e.release(t.job)
	e.sleep.gatesEased = true
	e.topology.Remove(&t.member)
	delete(e.tasks, id)
}

func (e *Engine) addTask(description Task) *task {
	t := &task{Task: description, arrival: arrival{at: description.Created.UnixMicro()}}
	if old := e.tasks[t.ID]; old != nil {
		t.arrival.seq, t.NeedsNode = old.arrival.seq, t.NeedsNode || old.NeedsNode
		e.Remove(t.ID)
	} else {
		t.arrival.seq = e.nextSeq()
	}
	e.tasks[t.ID] = t
	t.member.Task = t
	for _, repelled := range e.topology.Add(&t.member, t.Spec.Traits, t.Spec.Rules) {
		// One more thing can stop it now, so it is no longer like the rest of its class.
		if u := repelled.Task.(*task).unit; u != nil {
			e.dequeue(u)
			e.enqueue(u)
		}
	}
	return t
}

// vacate gives a placed task's room and quota back for good.
func (e *Engine) vacate(t *task) {
	n := t.node
	e.discharge(t)
	e.reorder(t.job)
	e.roomFreed(n, t.job)
	e.forgetIfUnused(n)
}

func (e *Engine) newUnit(tasks []*task) *unit {
	slices.SortFunc(tasks, hardestFirst)
	u := &unit{tasks: tasks, priority: tasks[0].Priority, arrival: tasks[0].arrival}
	u.seat.owner = u
	for _, t := range tasks {
		t.unit = u
		u.priority = max(u.priority, t.Priority)
		if t.arrival.compare(u.arrival) < 0 {
			u.arrival = t.arrival
		}
	}
	e.waiting[u] = struct{}{}
	return u
}

// hardestFirst orders a gang's members so that the small ones do not take the only gaps that the large ones fit.
func hardestFirst(a, b *task) int {
	for _, id := range []resource.ID{resource.GPU, resource.CPU, resource.Memory} {
		if order := cmp.Compare(b.Spec.Request.Get(id), a.Spec.Request.Get(id)); order != 0 {
			return order
		}
	}
	return a.arrival.compare(b.arrival)
}

func (e *Engine) dropUnit(u *unit) {
	e.dequeue(u)
	u.clearAlarm()
	delete(e.waiting, u)
	if name := u.tasks[0].Job; u.refusal != nil {
		if delete(e.queueless[name], u); len(e.queueless[name]) == 0 {
			delete(e.queueless, name)
		}
	}
	for _, t := range u.tasks {
		t.unit = nil
	}
}

// waitingUnits returns all waiting units, the most urgent first and then the oldest.
func (e *Engine) waitingUnits() []*unit {
	return slices.SortedFunc(maps.Keys(e.waiting), func(a, b *unit) int {
		return cmp.Or(cmp.Compare(b.priority, a.priority), a.arrival.compare(b.arrival))
	})
}
