package pending

import (
	"slices"
	"strconv"

	"github.com/allot-scheduler/allot/internal/engine/state"
)

// The tasks of a group join those that are placed already. So units with groups share a class with other jobs' units
// only until their job has a placed task.

// addGroups adds which of a unit's tasks are in which groups.
func (key *ClassKey) addGroups(u *Unit) {
	var names []byte
	for _, t := range u.Tasks {
		for _, g := range t.Topology {
			names = strconv.AppendQuote(names, g.Name)
		}
	}
	key.rest += string(names)
	if names != nil && len(u.Job().PlacedTasks) > 0 {
		key.job = u.Job()
	}
}

// FollowAnchors is for after tasks of some jobs have been placed or have ended. It requeues the classes that those may
// have held in a domain, and returns the jobs whose units can no longer share their classes.
func (p *Pending) FollowAnchors(jobs ...*state.Job) (outdated []*state.Job) {
	if p.withTopology == 0 {
		return nil
	}
	for _, j := range jobs {
		var own []*Class
		for c := range p.Order.BatchesOf(j) {
			if c.job != nil && p.Blocked.IsOnNodes(c) {
				own = append(own, c)
			}
			if c.job == nil && c.HasTopology && len(j.PlacedTasks) > 0 {
				outdated = append(outdated, j)
			}
		}
		slices.SortFunc(own, CompareClasses)
		for _, c := range own {
			p.Blocked.requeue(c)
		}
	}
	return outdated
}
