package sim

import (
	"fmt"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/host/gang"
	"github.com/allot-scheduler/allot/internal/resource"
)

// placeholder is the extra state of a task that stands for a missing member of a gang.
type placeholder struct {
	spec    *model.Spec
	created time.Time
	runTime time.Duration
	// charge is what it takes of its queue while it is placed. The engine no longer knows that once it is dropped.
	charge resource.Vector
}

// makePlaceholders returns count placeholders for a task group, and makes those that do not exist yet. As on a cluster,
// they have
// their owner's age and preemption policy, and a driver's run time.
func (s *simulation) makePlaceholders(owner *task, r *gangRole, count int) []gang.Placeholder {
	pattern := placeholder{spec: new(*r.group.Spec), created: epoch.Add(owner.since)}
	pattern.spec.NeverEvicts = owner.role.Spec.NeverEvicts
	if owner.role.Driver {
		pattern.runTime = s.runTimeOf(owner.role)
	}
	j := owner.job
	named := make([]gang.Placeholder, count)
	for i := range named {
		id := fmt.Sprintf("%s#%d.placeholder-%s-%d/%s", j.Name, j.index, r.key, i, r.group.Name)
		named[i].ID = id
		if s.tasks[id] == nil {
			s.enlist(&task{id: id, job: j, role: r.entries[0], placeholder: new(pattern)})
		}
	}
	return named
}

func (s *simulation) describePlaceholder(t *task) model.Task {
	described := s.describeTask(t)
	described.Spec, described.Created = t.placeholder.spec, t.placeholder.created
	described.RunTime, described.Grace = t.placeholder.runTime, 0
	return described
}

func (s *simulation) place(t *task, node string) {
	t.enterNode(s.nodes[node])
	t.since = s.now
	t.placeholder.charge = s.views.ChargeOf(t.id)
}

func (s *simulation) unplace(t *task) {
	if t.node != nil {
		s.recorder.recordUse(t)
		t.leaveNode()
	}
}

func (s *simulation) placeholdersOf(j *job) (tasks []*task) {
	if g := s.gangs.Gang(j.key); g != nil {
		for _, member := range g.Placeholders() {
			tasks = append(tasks, s.tasks[member.ID])
		}
	}
	return tasks
}
