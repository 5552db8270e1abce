package sim

import (
	"slices"
	"strconv"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/host/gang"
)

// minimum returns how many of the role's tasks a gang needs.
func (r *role) minimum() int {
	if r.Minimum == nil {
		return r.Count
	}
	return *r.Minimum
}

// key names the role in its gang, since the names in a scenario need not be unique.
func (r *role) key() string { return strconv.Itoa(r.index) }

func (j *job) declare() *gang.Declaration {
	d := &gang.Declaration{Topology: j.Together, Timeout: j.GangTimeout, Hard: j.HardTimeout}
	for i := range j.roles {
		r := &j.roles[i]
		declared := gang.Role{Name: r.key(), Minimum: r.minimum()}
		d.Minimum += declared.Minimum
		d.Roles = append(d.Roles, declared)
	}
	return d
}

// uid tells a pod from the pod that it replaces. Otherwise its gang would take it for a member that was never bound.
func (t *task) uid() string { return t.id + "/" + strconv.Itoa(t.incarnation) }

func (t *task) asMember() gang.Description {
	return gang.Description{
		ID: t.id, UID: t.uid(), Job: t.job.key, Role: t.role.key(), Created: epoch.Add(t.since),
		Driver: t.role.Driver, Declares: true,
	}
}

// gangHost is the simulation as the manager of gangs sees it.
type gangHost struct{ *simulation }

func (h gangHost) Declaration(first *gang.Member) (*gang.Declaration, gang.Reason) {
	return h.tasks[first.ID].job.declaration, gang.Reason{}
}

func (h gangHost) Succeeded(live []*gang.Member) (roles []string) {
	for _, r := range h.tasks[live[0].ID].job.roles {
		roles = append(roles, slices.Repeat([]string{r.key()}, min(r.counts[finished], r.minimum()))...)
	}
	return roles
}

func (gangHost) Placeholders(*gang.Member, gang.Role) ([]gang.Placeholder, error) { return nil, nil }

func (h gangHost) Describe(member *gang.Member) model.Task { return h.describeTask(h.tasks[member.ID]) }

// Notify leaves its work to the agenda, since it must not call the manager back. No binding fails in a simulation, so
// no gang is retried or released.
func (h gangHost) Notify(event gang.Event, members []*gang.Member, _ gang.Reason) {
	j := h.tasks[members[0].ID].job
	switch event {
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
