package view

import (
	"context"
	"iter"
	"slices"
	"strings"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource/usage"
)

// ForTenants returns a source that answers each question within the [Scope] of its context. Lists, searches and
// totals are all made from its answers, so none of them can tell of a name outside the scope.
func ForTenants(whole Source) Source { return tenants{whole} }

// tenants does not embed its source, so that a new method of [Source] cannot reach tenants unfiltered.
type tenants struct{ whole Source }

// About lacks the policy's error, which may quote the policy.
func (t tenants) About() About {
	about := t.whole.About()
	about.PolicyError = ""
	return about
}

// Policy has only the settings of the whole cluster. Queues and placement rules name users and jobs.
func (t tenants) Policy() *policy.Policy {
	inForce := t.whole.Policy()
	return &policy.Policy{Root: &policy.Queue{}, Nodes: inForce.Nodes, Preemption: inForce.Preemption}
}

func (t tenants) Tree(ctx context.Context) (*Tree, error) {
	cluster, err := t.whole.Cluster(ctx)
	if err != nil {
		return nil, err
	}
	return t.visibleTree(cluster.Tree, visiblePods(ctx, cluster)), nil
}

func (t tenants) Cluster(ctx context.Context) (*Cluster, error) {
	cluster, err := t.whole.Cluster(ctx)
	if err != nil {
		return nil, err
	}
	nodes := make([]*Node, len(cluster.Nodes))
	for i, n := range cluster.Nodes {
		// Labels and most taints are left out, since they can say whose a node is.
		taints := pick(n.Taints, isOfKubernetes)
		nodes[i] = &Node{
			Name: n.Name, Pool: n.Pool, Cordoned: n.Cordoned, Taints: taints, OtherTaints: len(n.Taints) - len(taints),
			Capacity: n.Capacity, Used: n.Used, Reserved: n.Reserved,
		}
	}
	pods := visiblePods(ctx, cluster)
	return NewCluster(t.visibleTree(cluster.Tree, pods), nodes, pods), nil
}

// isOfKubernetes holds for the taints that tell of a node's condition, such as not-ready.
func isOfKubernetes(t Taint) bool {
	return strings.HasPrefix(t.Key, "node.kubernetes.io/") && t.Value == ""
}

func visiblePods(ctx context.Context, cluster *Cluster) []*Pod {
	scope := ScopeOf(ctx)
	return pick(cluster.Pods, func(p *Pod) bool { return scope.Has(p.Namespace) })
}

// visibleTree has the public queues, and the queues of the reader's pods. It has the budgets of those pods' users.
func (t tenants) visibleTree(tree *Tree, pods []*Pod) *Tree {
	inUse, users := map[string]bool{}, map[string]bool{"": true}
	for _, p := range pods {
		users[p.User] = true
		for path := p.Queue; path != "" && !inUse[path]; path, _ = policy.SplitPath(path) {
			inUse[path] = true
		}
	}
	public := publicQueuesOf(t.whole.Policy())
	visible := *tree
	visible.Queues = pick(tree.Queues, func(q Queue) bool { return public.has(&q) || inUse[q.Path] })
	for i := range visible.Queues {
		q := &visible.Queues[i]
		q.Budgets = pick(q.Budgets, func(b Budget) bool { return users[b.User] })
	}
	return &visible
}

func (t tenants) Plans(ctx context.Context) ([]Plan, error) {
	plans, err := t.whole.Plans(ctx)
	scope, inForce := ScopeOf(ctx), t.whole.Policy()
	isVisible := func(p Party) bool { return scope.Has(p.Pod) }
	plans = pick(plans, func(p Plan) bool {
		return slices.ContainsFunc(p.Preemptors, isVisible) || slices.ContainsFunc(p.Victims, isVisible)
	})
	for i := range plans {
		plans[i] = scope.Plan(plans[i], inForce)
	}
	return plans, err
}

func (t tenants) Ended(ctx context.Context) ([]*EndedPod, error) {
	ended, err := t.whole.Ended(ctx)
	scope := ScopeOf(ctx)
	return pick(ended, func(p *EndedPod) bool { return scope.Has(p.Namespace) }), err
}

// Explain leaves the rest to its source, which alone can choose the words for a scope.
func (t tenants) Explain(ctx context.Context, namespace, name string) (*Explanation, error) {
	if err := ScopeOf(ctx).Check(namespace); err != nil {
		return nil, err
	}
	return t.whole.Explain(ctx, namespace, name)
}

// Usage has only that of the reader's namespaces.
func (t tenants) Usage(ctx context.Context) (*Usage, error) {
	whole, err := t.whole.Usage(ctx)
	if err != nil {
		return nil, err
	}
	scope, visible := ScopeOf(ctx), *whole
	visible.Entries = func(first, last usage.Day) iter.Seq[usage.Entry] {
		return func(yield func(usage.Entry) bool) {
			for e := range whole.Entries(first, last) {
				if scope.Has(e.Namespace) && !yield(e) {
					return
				}
			}
		}
	}
	return &visible, nil
}

// Forecast is asked only about the pods that a reader knows of, and an estimate names nothing.
func (t tenants) Forecast(ctx context.Context) Forecast { return t.whole.Forecast(ctx) }

// NamespacesIn returns the namespaces that a source has something to say of. A standby has none.
func NamespacesIn(ctx context.Context, source Source) []string {
	cluster, err := source.Cluster(ctx)
	if err != nil {
		return nil
	}
	var namespaces []string
	for _, job := range cluster.Jobs {
		namespaces = append(namespaces, job.Namespace)
	}
	plans, _ := source.Plans(ctx) // the question that follows fails in the same way
	for _, plan := range plans {
		for _, party := range slices.Concat(plan.Preemptors, plan.Victims) {
			namespaces = append(namespaces, party.Job.Namespace)
		}
	}
	ended, _ := source.Ended(ctx)
	for _, pod := range ended {
		namespaces = append(namespaces, pod.Namespace)
	}
	// The jobs of a namespace are together, so this leaves less to sort.
	return Only(slices.Compact(namespaces)...).Namespaces()
}
