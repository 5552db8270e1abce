package engine

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/affinity"
	. "github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

// A task is either waiting, and has a unit, or placed, and has a node.
type task struct {
	Task
	arrival arrival
	job     *job // nil for another scheduler's task, and for one that no queue takes
	member  affinity.Member
	budgets []*budget
	service *service // nil unless it is a replica
	// Its charge is its request as accounts count it, on the footing that it was last tried or placed on.
	footing footing
	charge  *resource.Vector

	unit     *unit
	refusals int
	setbacks
	pin pin // where a hold or a plan has it

	node                *node
	nodeIndex, jobIndex int // in node.tasks and job.onNodes
	departure
}

func (t *task) placed() bool { return t.node != nil }

// unit is the waiting tasks that start together: one task, or a gang.
type unit struct {
	tasks    []*task // in the order in which they are tried
	priority int32
	arrival  arrival
	onRoster int
	marked   bool // as demand
	// spokenFor is the limit that kept it from being that, when the marks were last given.
	spokenFor *Reason

	// A unit is in line unless it has no queue or pool, is backing off, has a plan or has outlived its job.
	entries    []*entry
	demand     *entry // the one that its mark is charged to
	mark       *seat[*unit]
	offer      *entry       // the one that splits it over the room that was last free
	timeout    *seat[*unit] // nil until that has started
	refusal    *policy.Refusal
	backingOff bool
	reach      reach
	alarm      *alarm
	hold       *hold
	plan       *plan
}

func (u *unit) job() *job { return u.tasks[0].job }

func (u *unit) isInLine() bool { return len(u.entries) > 0 }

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
		description.Gang = description.Gang || len(gang) > 1
		tasks[i] = e.addTask(description)
	}
	u := e.newUnit(tasks)
	if e.findJob(u, known); gang[0].Replacement {
		e.promised = append(e.promised, u)
	}
	if slices.ContainsFunc(gang, func(member Task) bool { return member.Resumes }) {
		e.resuming = append(e.resuming, u)
	}
	return nil
}

// keepJob returns the job of a task that is about to be replaced by one that belongs there too, or nil. The job then
// outlasts the replacement, until the caller releases it.
func (e *Engine) keepJob(description Task) *job {
	old := e.tasks[description.ID]
	if old == nil || old.job == nil || old.Job != description.Job {
		return nil
	}
	if description.Origin.Quota = old.Origin.Quota; !old.Origin.Equal(description.Origin) {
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
	if t.Started.IsZero() {
		t.Started = t.Created
	}
	n := e.nodeNamed(nodeName)
	e.setFooting(t, e.footingOn(t, n))
	e.charge(t, n, now)
	e.plans.shaken = true
	if !foreign {
		e.setOpened(j, true)
		e.reorder(j)
	}
	e.rouseWatchers()
	e.stir()
	return nil
}

// ConfirmStart reports when the start of a placed task took effect.
func (e *Engine) ConfirmStart(id string, started time.Time) {
	if t := e.tasks[id]; t != nil && t.placed() && !started.IsZero() {
		t.Started = started
		t.node.lookAhead()
	}
}

// Remove forgets a task that has ended or is no longer wanted. The rest of a waiting gang go on as a smaller one.
func (e *Engine) Remove(id string) {
	t := e.tasks[id]
	if t == nil {
		return
	}
	if u := t.unit; u != nil {
		if u.plan != nil {
			e.spoil(u.plan, Reason{})
		}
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
	e.stir()
	e.topology.Remove(&t.member)
	e.dropBudgets(t)
	e.leaveService(t)
	delete(e.tasks, id)
}

func (e *Engine) addTask(description Task) *task {
	t := &task{Task: description, arrival: arrival{at: description.Created.UnixMicro()}}
	if old := e.tasks[t.ID]; old != nil {
		t.arrival.seq, t.NeedsNode = old.arrival.seq, t.NeedsNode || old.NeedsNode
		e.Remove(t.ID)
		t.setbacks = old.setbacks
	} else {
		t.arrival.seq = e.nextSeq()
	}
	e.tasks[t.ID], e.knowsTimes = t, e.knowsTimes || t.RunTime > 0
	t.member.Task = t
	e.useBudgets(t)
	e.joinService(t)
	for _, selected := range e.topology.Add(&t.member, t.Spec.Traits, t.Spec.Rules) {
		// One more thing can stop it now, so it is no longer like the rest of its class.
		if u := selected.Task.(*task).unit; u != nil && u.plan != nil {
			e.renewNeed(u.plan)
		} else if u != nil && u.isInLine() {
			e.dequeue(u)
			e.enqueue(u)
		}
	}
	return t
}

// vacate gives a placed task's room and quota back for good.
func (e *Engine) vacate(t *task) {
	n := t.node
	e.stopLingering(t)
	e.setDeparture(t, staying)
	e.discharge(t)
	e.sleep.reshaped = e.sleep.reshaped || t.Claims != nil
	e.reorder(t.job)
	e.roomFreed(n, t.job)
	e.forgetIfUnused(n)
}

func (e *Engine) newUnit(tasks []*task) *unit {
	slices.SortFunc(tasks, hardestFirst)
	u := &unit{tasks: tasks, priority: tasks[0].Priority, arrival: tasks[0].arrival}
	for _, t := range tasks {
		t.unit = u
		u.priority, u.marked = max(u.priority, t.Priority), u.marked || t.NeedsNode
		if t.arrival.compare(u.arrival) < 0 {
			u.arrival = t.arrival
		}
	}
	e.waiting.add(u)
	e.resumeTimeout(u)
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
	if e.waiting.remove(u); u.timeout != nil {
		u.timeout.leave()
	}
	if name := u.tasks[0].Job; u.refusal != nil {
		if delete(e.queueless[name], u); len(e.queueless[name]) == 0 {
			delete(e.queueless, name)
		}
	}
	for _, t := range u.tasks {
		t.unit = nil
	}
}
