package sim

import (
	"slices"
	"strconv"

	"k8s.io/utils/ptr"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/host/gang"
	"github.com/allot-scheduler/allot/internal/host/sim/scenario"
)

// gangRole is one role of a gang: an entry of its job's tasks, or a task group.
type gangRole struct {
	// key is its name in the declaration, since the names in a scenario need not be unique.
	key           string
	minimum, made int
	// group is nil unless it is a task group. Its placeholders are reported under the first of its entries.
	group   *scenario.TaskGroup
	entries []*role
}

// declare gives a job its declaration, and each of its entries a role in the gang.
func (j *job) declare() {
	j.declaration = &gang.Declaration{
		Required: j.Together.Required, Preferred: j.Together.Preferred, Timeout: j.GangTimeout, Hard: j.HardTimeout,
	}
	groups := map[string]*gangRole{}
	for _, group := range j.TaskGroups {
		groups[group.Name] = j.declareRole(group.MinMember, group)
	}
	for i := range j.roles {
		r := &j.roles[i]
		r.declared = groups[r.Name]
		if r.declared == nil {
			r.declared = j.declareRole(ptr.Deref(r.Minimum, r.Count), nil)
		}
		r.declared.entries = append(r.declared.entries, r)
	}
}

func (j *job) declareRole(minimum int, group *scenario.TaskGroup) *gangRole {
	d := j.declaration
	r := &gangRole{key: strconv.Itoa(len(d.Roles)), minimum: minimum, group: group}
	declared := gang.Role{Name: r.key, Minimum: minimum}
	if group != nil {
		declared.Shape = r
	}
	d.Minimum += minimum
	d.Roles = append(d.Roles, declared)
	return r
}

// uid tells a pod from the pod that it replaces. Otherwise its gang would take it for a member that was never bound.
func (t *task) uid() string { return t.id + "/" + strconv.Itoa(int(t.incarnation)) }

func (t *task) asMember() gang.Description {
	j := t.job
	return gang.Description{
		ID: t.id, UID: t.uid(), Job: j.key, Role: t.role.declared.key,
		Created: epoch.Add(t.since), Driver: t.role.Driver,
		// As with Spark, only a driver has the task groups, so that their placeholders do not outlast it.
		Declares: j.TaskGroups == nil || j.driver == nil || j.driver == t,
	}
}

// gangHost is the simulation as the manager of gangs sees it.
type gangHost struct{ *simulation }

func (h gangHost) Declaration(first *gang.Member) (*gang.Declaration, gang.Reason) {
	return h.tasks[first.ID].job.declaration, gang.Reason{}
}

func (h gangHost) Succeeded(live []*gang.Member) (roles []string) {
	for _, r := range h.tasks[live[0].ID].job.roles {
		succeeded := min(r.counts[finished], r.declared.minimum)
		roles = append(roles, slices.Repeat([]string{r.declared.key}, succeeded)...)
	}
	return roles
}

// Stage never finds a stage, since a scenario asks for all of a minimum at once, unless task groups describe it.
func (gangHost) Stage([]*gang.Member) (rest gang.Total, isStage bool) { return nil, false }

func (h gangHost) Placeholders(owner *gang.Member, role gang.Role) ([]gang.Placeholder, error) {
	return h.makePlaceholders(h.tasks[owner.ID], role.Shape.(*gangRole), role.Minimum), nil
}

func (h gangHost) Describe(member *gang.Member) model.Task {
	t := h.tasks[member.ID]
	if t.placeholder == nil {
		return h.describeTask(t)
	}
	h.unplace(t) // it is submitted again when its node has gone
	return h.describePlaceholder(t)
}

// Layout numbers tasks in the scenario's order. The tasks of task groups have no ranks, as Spark's have none.
func (h gangHost) Layout(member *gang.Member) (layout gang.Layout) {
	t := h.tasks[member.ID]
	j, r, parts := t.job, t.role, t.role.Parts
	name := "entry " + strconv.Itoa(r.index)
	if r.declared.group != nil {
		r, name = r.declared.entries[0], "group "+r.Name
		parts = r.Parts
	}
	if r.Together != (scenario.Nearness{}) {
		layout.Scopes = append(layout.Scopes, gang.Scope{Group: groupOf(name, r.Together)})
	}
	layout.Series = name
	if j.Divides(r.Role) {
		parts = j.Parts
		if j.TaskGroups == nil {
			layout.Series = "job"
		}
	}
	if parts != nil {
		scope := gang.Scope{Group: groupOf("part", parts.Nearness), Size: parts.Size, Divides: true}
		layout.Scopes = append(layout.Scopes, scope)
	}
	if layout.Scopes == nil {
		return gang.Layout{}
	}
	layout.Rank, layout.HasRank = int(t.rank), j.TaskGroups == nil
	return layout
}

func groupOf(name string, near scenario.Nearness) model.Group {
	return model.Group{Name: name, Required: near.Required, Preferred: near.Preferred}
}

// MayRelease spares what a cluster would spare. Every task of a scenario is asked for again.
func (h gangHost) MayRelease(bound []*gang.Member) bool {
	return !slices.ContainsFunc(bound, func(member *gang.Member) bool {
		r := h.tasks[member.ID].role
		return r.Spec.Service != "" || r.Spec.Daemon || r.Spec.OptOut || r.MaxUnavailable != nil
	})
}

// Notify leaves to the agenda whatever would call the manager back. No binding fails in a simulation, so no member is
// retried.
func (h gangHost) Notify(event gang.Event, members []*gang.Member, _ gang.Reason) {
	j := h.tasks[members[0].ID].job
	switch event {
	case gang.Held:
		for _, member := range members {
			h.recorder.withdrawRequest(h.tasks[member.ID])
		}
	case gang.Expired:
		for _, member := range members {
			h.tasks[member.ID].role.totals.PlaceholdersExpired++
		}
	case gang.Dropped:
		for _, member := range members {
			h.recorder.withdrawRequest(h.tasks[member.ID])
			h.unplace(h.tasks[member.ID])
			h.delist(h.tasks[member.ID])
		}
	case gang.Released:
		for _, member := range members {
			t := h.tasks[member.ID]
			h.after(0, func() { h.evict(t, h.policy.Preemption.MaxGracePeriod) })
		}
	case gang.Regrouped:
		for _, member := range members {
			h.readopt(h.tasks[member.ID])
		}
	case gang.SoftTimeout:
		j.goesSingly = true
		h.after(0, func() { h.withdrawAllButDriver(j) })
		h.askSoon(j)
	case gang.HardTimeout:
		h.after(0, func() { h.end(j) })
	}
}

func (s *simulation) withdrawAllButDriver(j *job) {
	for _, t := range j.tasks {
		if t.state == pending && j.driver != nil && t != j.driver {
			s.remove(t)
		}
	}
}
