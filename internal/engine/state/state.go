// Package state knows who uses what: nodes, queues, accounts, jobs, tasks, and the amounts that are reserved.
//
// It decides nothing. Other packages read its records, and change them only through its methods. An event changes the
// state for good, and adds to [Changes]. Whatever may have to be undone goes through the one transaction, [Txn].
package state

import (
	"github.com/allot-scheduler/allot/internal/engine/affinity"
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
	"github.com/allot-scheduler/allot/internal/resource/usage"
)

// State is the parts of the state.
type State struct {
	*Cluster
	Queues            *Queues
	Jobs              *Jobs
	Nodes             *Nodes
	Reservations      *Reservations
	DisruptionBudgets *DisruptionBudgets
	Budgets           *Budgets
	Meters            *Meters
	Controls          *Controls
	Tasks             *Tasks
	Txn               *Txn
}

// New returns a state without nodes or tasks, which needs a policy next. Names numbers every vector that it is given.
func New(names *resource.Names) *State {
	c := &Cluster{Names: names, Affinity: affinity.NewTable(), Generation: Generations{Placement: 1, Nodes: 1}}
	c.Mix = Mix{names: names, sizes: map[sizeKey]*sizeSum{}}
	queues := &Queues{cluster: c}
	jobs := &Jobs{cluster: c, queues: queues, ByName: map[string][]*Job{}, losses: map[jobName]Losses{}}
	budgets := &Budgets{cluster: c, byOwner: map[budgetOwner]*Budget{}}
	meters := &Meters{cluster: c, queues: queues, budgets: budgets, byKey: map[usage.Key]*meter{}}
	controls := newControls(jobs, budgets)
	jobs.meters, jobs.controls = meters, controls
	nodes := &Nodes{cluster: c, ByName: map[string]*Node{}}
	reservations := &Reservations{cluster: c, nodes: nodes}
	disruptions := &DisruptionBudgets{ByName: map[string]*DisruptionBudget{}}
	tasks := &Tasks{
		cluster: c, jobs: jobs, nodes: nodes, reservations: reservations, disruptions: disruptions,
		ByID: map[string]*Task{}, Services: map[string]*Service{},
		Sharers: map[string][]*Task{}, SharedAcross: map[string]struct{}{},
	}
	tasks.Releasing = tasks.GoneIf((*Task).IsReleasing)
	tasks.meters = meters
	txn := &Txn{cluster: c, tasks: tasks, reservations: reservations}
	reservations.txn = txn
	return &State{c, queues, jobs, nodes, reservations, disruptions, budgets, meters, controls, tasks, txn}
}

// SetPolicy replaces every queue and account, and stops nothing. No task may be queued meanwhile.
func (s *State) SetPolicy(p *policy.Policy) {
	s.Policy = p
	s.Meters.beforePolicy()
	former := s.Queues.replace()
	s.Jobs.placeAnew()
	s.Nodes.order = newNodeOrder(p.Nodes, s.Names)
	for n := range s.Nodes.Present {
		s.joinPool(n)
		s.Nodes.reindex(n)
	}
	s.Generation.Nodes++
	s.Queues.Resolve()
	s.Queues.inherit(former)
	s.Meters.afterPolicy(s.Jobs)
	s.Controls.afterPolicy()
	s.Changes.Report(PlansAtRisk)
}

// SetNode adds a node, or replaces its description. Its tasks stay, even if they no longer fit.
func (s *State) SetNode(description model.Node) error {
	before := s.Capacity
	others := before
	if n := s.Nodes.ByName[description.Name]; n != nil {
		others = others.Sub(n.counted)
	}
	pool := AssignmentOf(policy.PoolAssignment{Pool: s.Policy.PoolOf(description.Traits.Labels)})
	if others.Add(s.InAccounts(description.Capacity, pool)).Largest() > resource.MaxTotal {
		return model.ErrTooLarge
	}
	n := s.Nodes.named(description.Name)
	s.Nodes.withdraw(n)
	n.Node = description
	s.Nodes.offer(n)
	s.joinPool(n)
	s.Nodes.reindex(n)
	if !s.Capacity.Equal(before) {
		s.Queues.unresolved = true
	}
	s.Nodes.reportChanged(n)
	return nil
}

// RemoveNode takes a node out of the cluster. Its tasks keep their quota until they are removed in turn.
func (s *State) RemoveNode(name string) {
	n := s.Nodes.ByName[name]
	if n == nil || !n.IsPresent() {
		return
	}
	s.Nodes.withdraw(n)
	s.Queues.unresolved = true
	s.Nodes.reportChanged(n)
	s.Nodes.ForgetIfUnused(n)
}

// joinPool counts a present node and its tasks in the pool that the policy has it in.
func (s *State) joinPool(n *Node) {
	s.Capacity = s.Capacity.Sub(n.counted)
	n.Pool = s.Policy.PoolOf(n.Traits.Labels)
	n.counted = s.InAccounts(n.Capacity, n.Assignment())
	s.Capacity = s.Capacity.Add(n.counted)
	for _, t := range n.Tasks {
		s.Tasks.followPool(t)
	}
}
