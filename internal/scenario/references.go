package scenario

import (
	"slices"
	"strings"
	"time"

	"github.com/allot-scheduler/allot/internal/diag"
	"github.com/allot-scheduler/allot/internal/policy"
)

// impliedPolicy stands in for a policy file. It has the queues that the jobs name, or else their namespaces, all alike.
func impliedPolicy(jobs []*Job, report *diag.Report) *policy.Policy {
	p := policy.New(policy.NewParent(policy.RootName))
	p.Placement = []policy.Rule{{Queue: policy.RequestedVariable, Final: true}, {Queue: policy.NamespaceVariable, Create: true}}
	queues := map[string]*policy.Queue{}
	for _, job := range jobs {
		if job.Origin.Requested == "" {
			continue
		}
		parent, path := p.Root, ""
		for _, name := range strings.SplitN(policy.FullPath(job.Origin.Requested), ".", policy.MaxDepth+2)[1:] {
			if path += "." + strings.ToLower(name); queues[path] == nil {
				queues[path] = policy.NewLeaf(name)
				queues[path].At = job.At
				parent.Parent, parent.Template, parent.Children = true, p.Root.Template, append(parent.Children, queues[path])
			}
			parent = queues[path]
		}
	}
	p.Validate(report)
	return p
}

// checkReferences reports the names that lead nowhere. A misspelt one would give a run that looks fine and is not.
func (r *reader) checkReferences() {
	nodes := map[string]*Node{}
	for _, n := range r.Nodes {
		if first := nodes[n.Name]; first != nil {
			r.report.Errorf(n.At, "there is already a node %q, at %s", n.Name, first.At)
		}
		nodes[n.Name] = n
	}
	checkNode := func(at diag.Place, name string, when time.Duration) {
		if n := nodes[name]; n == nil {
			r.report.Errorf(at, "there is no node %q", name)
		} else if n.Arrival > when {
			r.report.Errorf(at, "node %q does not arrive until %s", name, n.Arrival)
		}
	}
	policies := []*policy.Policy{r.Policy}
	for _, event := range r.Events {
		for _, name := range event.Nodes {
			checkNode(event.At, name, event.Time)
		}
		if event.Policy != nil {
			policies = append(policies, event.Policy)
		}
	}
	for _, job := range r.Jobs {
		for _, role := range job.Roles {
			if role.StartOn != "" {
				checkNode(role.At, role.StartOn, job.Arrival)
			}
		}
	}
	r.checkExpectations(r.checkQueues(policies))
}

// checkQueues reports the jobs that no policy of the run has a queue for. It returns the path of every queue.
func (r *reader) checkQueues(policies []*policy.Policy) (paths []string) {
	var placers []*policy.Placer
	for _, p := range policies {
		placers = append(placers, policy.NewPlacer(p))
		for path := range p.Queues() {
			paths = append(paths, path)
		}
	}
	checked := map[policy.Origin]bool{}
	for _, job := range r.Jobs {
		if checked[job.Origin] {
			continue
		}
		checked[job.Origin] = true
		var refusals []error
		for _, placer := range placers {
			if path, err := placer.Place(job.Origin); err == nil {
				paths = append(paths, path)
			} else {
				refusals = append(refusals, err)
			}
		}
		if len(refusals) == len(placers) {
			r.report.Errorf(job.At, "job %q cannot run: %v", job.Name, refusals[0])
		}
	}
	return paths
}

func (r *reader) checkExpectations(queues []string) {
	for _, e := range r.Expect {
		hasRole := func(job *Job) bool {
			return slices.ContainsFunc(job.Roles, func(role *Role) bool { return e.Selects(job.Name, role.Name, e.Queue) })
		}
		switch {
		case !slices.ContainsFunc(queues, e.selectsQueue):
			r.report.Errorf(e.At, "there is no queue %q", e.Queue)
		case e.Job != "" && !slices.ContainsFunc(r.Jobs, func(job *Job) bool { return job.Name == e.Job }):
			r.report.Errorf(e.At, "there is no job %q", e.Job)
		case e.Task != "" && !slices.ContainsFunc(r.Jobs, hasRole):
			r.report.Errorf(e.At, "no selected job has a task %q", e.Task)
		}
	}
}
