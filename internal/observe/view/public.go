package view

import (
	"slices"
	"strings"

	"github.com/allot-scheduler/allot/internal/policy"
)

// publicQueues says which names of queues every tenant may know. A queue that the policy does not declare is private,
// since a rule may have named it after a user or a job. So is a declared queue in a place that a rule keeps for them.
type publicQueues struct {
	root *policy.Queue
	// personal has the parents whose children are named after users or jobs, as paths in lower case.
	personal []string
}

func publicQueuesOf(inForce *policy.Policy) publicQueues {
	public := publicQueues{root: inForce.Root}
	for i := range inForce.Placement {
		pattern := patternOf(&inForce.Placement[i])
		for _, variable := range []string{policy.UserVariable, policy.JobVariable} {
			before, _, found := strings.Cut(pattern, variable)
			parent, _ := policy.SplitPath(strings.ToLower(before))
			// The children of root are the teams' queues too.
			if found && parent != policy.RootName {
				public.personal = append(public.personal, parent)
			}
		}
	}
	return public
}

// patternOf returns the full path that a rule yields, with its variables left in.
func patternOf(rule *policy.Rule) string {
	if rule.Parent == nil || policy.IsFullPath(rule.Queue) {
		return policy.FullPath(rule.Queue)
	}
	return patternOf(rule.Parent) + "." + rule.Queue
}

func (p publicQueues) has(q *Queue) bool { return q.Declared && !p.isPersonal(q.Path) }

func (p publicQueues) isPersonal(path string) bool {
	above, _ := policy.SplitPath(strings.ToLower(path))
	return slices.ContainsFunc(p.personal, func(parent string) bool { return IsWithin(above, parent) })
}

// mask puts "*" for the private part of a path.
func (p publicQueues) mask(path string) string {
	names, queue := strings.Split(path, "."), p.root
	for depth := 1; depth < len(names); depth++ {
		isNext := func(q *policy.Queue) bool { return strings.EqualFold(q.Name, names[depth]) }
		i := slices.IndexFunc(queue.Children, isNext)
		if i < 0 || p.isPersonal(strings.Join(names[:depth+1], ".")) {
			return strings.Join(names[:depth], ".") + ".*"
		}
		queue = queue.Children[i]
	}
	return path
}

// QueueName returns what a reader of a pod in one leaf may know of another queue's path.
func (s Scope) QueueName(path, leaf string, inForce *policy.Policy) string {
	if s.all || path == "" || IsWithin(leaf, path) {
		return path
	}
	return publicQueuesOf(inForce).mask(path)
}
