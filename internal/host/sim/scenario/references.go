package scenario

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/text/diag"
)

// impliedPolicy is for a scenario without a policy. It has equal queues: what the jobs name, or else their namespaces.
func impliedPolicy(jobs []*Job, report *diag.Report) *policy.Policy {
	p := policy.New(policy.NewParent(policy.RootName))
	p.Placement = []policy.Rule{
		{Queue: policy.RequestedVariable, Final: policy.AnyFailure},
		{Queue: policy.NamespaceVariable, Create: true},
	}
	queues := map[string]*policy.Queue{}
	for _, job := range jobs {
		if len(queues) > policy.MaxQueues {
			break // one too many is enough for Validate to refuse them
		}
		if job.Origin.Requested == "" || strings.EqualFold(job.Origin.Requested, policy.RootName) {
			continue
		}
		parent, path := p.Root, ""
		for _, name := range strings.SplitN(policy.FullPath(job.Origin.Requested), ".", policy.MaxDepth+2)[1:] {
			path += "." + strings.ToLower(name)
			if queues[path] == nil {
				queues[path] = policy.NewLeaf(name)
				queues[path].At = job.At
				parent.Parent = true
				parent.Template = p.Root.Template
				parent.Children = append(parent.Children, queues[path])
			}
			parent = queues[path]
		}
	}
	p.Validate(report)
	return p
}

// checkReferences reports the names that lead nowhere. A misspelt name would give a run that only looks fine.
func (r *reader) checkReferences() {
	nodes, racks := map[string]*Node{}, map[string]bool{}
	for _, n := range r.Nodes {
		if first := nodes[n.Name]; first != nil {
			r.report.Errorf(n.At, "there is already a node %q, at %s", n.Name, first.At)
		}
		nodes[n.Name] = n
		racks[n.Labels[policy.RackLabel]] = true
	}
	r.nodesByName = nodes
	for _, g := range r.NodeGroups {
		racks[g.Template.Labels[policy.RackLabel]] = true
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
		if event.Action == Fail && !r.hasTask(event.Job, event.Task) {
			r.report.Errorf(event.At, "there is no job %q with a task %q", event.Job, event.Task)
		}
		if event.Policy != nil && !slices.Contains(policies, event.Policy) {
			policies = append(policies, event.Policy)
		}
	}
	for _, job := range r.Jobs {
		for _, role := range job.Roles {
			if role.StartOn != "" {
				checkNode(role.At, role.StartOn, job.Arrival)
			}
			r.checkPreferences(role, nodes, racks)
		}
	}
	if len(r.Jobs) > 0 && !slices.ContainsFunc(r.Jobs, func(job *Job) bool { return job.Arrival <= r.Until }) {
		r.report.Warnf(r.Jobs[0].At, "every job arrives after the run has ended, this one at %s", r.Jobs[0].Arrival)
	}
	r.checkExpectations(r.checkQueues(policies))
}

// checkPreferences only warns, since a trace may well prefer a node that has gone.
func (r *reader) checkPreferences(role *Role, nodes map[string]*Node, racks map[string]bool) {
	if i := slices.IndexFunc(role.Prefer.Nodes, func(name string) bool { return nodes[name] == nil }); i >= 0 {
		r.warnOnce(role.At, fmt.Sprintf("there is no node %q to prefer", role.Prefer.Nodes[i]))
	}
	if i := slices.IndexFunc(role.Prefer.Racks, func(name string) bool { return !racks[name] }); i >= 0 {
		r.warnOnce(role.At, fmt.Sprintf("there is no rack %q to prefer", role.Prefer.Racks[i]))
	}
}

func (r *reader) hasTask(jobName, taskName string) bool {
	return slices.ContainsFunc(r.Jobs, func(job *Job) bool { return job.Name == jobName && job.hasRole(taskName) })
}

// checkQueues reports the jobs that no policy of the run takes. To name a queue that does not exist is an error. To be
// turned away by a rule, an ACL or a stopped queue may be the very thing to show. It returns the path of every queue.
func (r *reader) checkQueues(policies []*policy.Policy) (paths []string) {
	var placers []*policy.Placer
	for _, p := range policies {
		placers = append(placers, policy.NewPlacer(p))
		for path := range p.Queues() {
			paths = append(paths, path)
		}
	}
	seen := map[string]bool{}
	for _, job := range r.Jobs {
		if r.report.Stopped() {
			break
		}
		var refusals []*policy.Refusal
		for _, placer := range placers {
			path, refusal := placer.Place(job.Origin, nil)
			if refusal != nil {
				path = placer.Intended(job.Origin)
				refusals = append(refusals, refusal)
			}
			if !seen[path] {
				seen[path] = true
				paths = append(paths, path)
			}
		}
		// An app that is refused has had its warning.
		if job.past != nil || len(refusals) < len(placers) || seen[refusals[0].Message] {
			continue
		}
		seen[refusals[0].Message] = true
		if refusals[0].Failure&(policy.Missing|policy.Invalid) != 0 && job.Origin.Requested != "" {
			r.report.Errorf(job.At, "job %q cannot run: %v", job.Name, refusals[0])
		} else {
			r.report.Warnf(job.At, "job %q will wait for ever: %v", job.Name, refusals[0])
		}
	}
	return paths
}

func (r *reader) checkExpectations(queues []string) {
	for _, e := range r.Expect {
		if r.report.Stopped() {
			return
		}
		hasRole := func(job *Job) bool {
			return slices.ContainsFunc(job.Roles, func(role *Role) bool {
				return e.Selects(job.Name, role.Name, e.Queue)
			})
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
