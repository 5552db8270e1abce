package view

import (
	"slices"
	"strings"
)

// Filter picks jobs or pods. Its zero value picks all.
type Filter struct {
	// Search is words, each of which must be in some name, in any letter case.
	Search string
	// Queue is a full path, and picks what is in that queue or below it.
	Queue string
	// A job is in each State that one of its pods is in.
	State string
}

// NewFilter takes a queue as [Tree.Subtree] does. Each of the three may be empty.
func (t *Tree) NewFilter(search, queue, state string) (Filter, error) {
	f := Filter{Search: search, State: state}
	if !slices.Contains([]string{"", Waiting, Running, Terminating}, state) {
		return f, BadParameter("the state must be waiting, running or leaving")
	}
	if queue == "" {
		return f, nil
	}
	subtree, err := t.Subtree(queue)
	if err == nil {
		f.Queue = subtree[0].Path
	}
	return f, err
}

// Jobs also finds a job by the name of one of its pods.
func (f Filter) Jobs(jobs []*Job) []*Job {
	picks := f.picker()
	return pick(jobs, func(j *Job) bool { return slices.ContainsFunc(j.Pods, picks) })
}

// Pods returns the pods that the filter picks, in their order.
func (f Filter) Pods(pods []*Pod) []*Pod { return pick(pods, f.picker()) }

func (f Filter) picker() func(*Pod) bool {
	matches := matcher(f.Search)
	return func(p *Pod) bool {
		return (f.State == "" || p.State == f.State) && (f.Queue == "" || IsWithin(p.Queue, f.Queue)) &&
			(f.Search == "" || matches(p.Key(), p.Job.String(), p.Queue, p.User, p.Reason))
	}
}

// SearchNodes picks the nodes that have each word in their name, pool, a taint or a label, written as KEY=VALUE.
func SearchNodes(nodes []*Node, search string) []*Node {
	if search == "" {
		return nodes
	}
	matches := matcher(search)
	return pick(nodes, func(n *Node) bool {
		texts := []string{n.Name, n.Pool}
		for key, value := range n.Labels {
			texts = append(texts, key+"="+value)
		}
		for _, taint := range n.Taints {
			texts = append(texts, taint.String())
		}
		return matches(texts...)
	})
}

// SearchPlans picks the plans that have each word in their rule or state, or in a queue, job, pod or node.
func SearchPlans(plans []*Plan, search string) []*Plan {
	matches := matcher(search)
	return pick(plans, func(p *Plan) bool {
		texts := []string{p.Rule, p.State, StateInWords(p.State), p.Queue}
		for _, party := range slices.Concat(p.Preemptors, p.Victims) {
			texts = append(texts, party.Pod, party.Job.String(), party.Node, party.Queue)
		}
		return matches(texts...)
	})
}

// SearchQueues picks the queues that have each word in their path.
func SearchQueues(queues []Queue, search string) []Queue {
	matches := matcher(search)
	return pick(queues, func(q Queue) bool { return matches(q.Path) })
}

func matcher(search string) func(texts ...string) bool {
	words := strings.Fields(strings.ToLower(search))
	return func(texts ...string) bool {
		all := strings.ToLower(strings.Join(texts, " "))
		return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(all, word) })
	}
}

func pick[T any](items []T, picks func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !picks(item) })
}
