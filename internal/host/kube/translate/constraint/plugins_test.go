package constraint_test

import (
	"context"
	"flag"
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/backend/cache"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/parallelize"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/feature"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/interpodaffinity"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/nodeaffinity"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/nodeports"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/nodeunschedulable"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/podtopologyspread"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/tainttoleration"
	"k8s.io/kubernetes/pkg/scheduler/metrics"

	"github.com/allot-scheduler/allot/internal/engine"
	"github.com/allot-scheduler/allot/internal/engine/affinity"
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/host/kube/translate/constraint"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

var seeds = flag.Uint64("seeds", 150, "how many random clusters to compare on")

// handle is as much of kube-scheduler as its filter plugins use.
type handle struct {
	fwk.Handle
	snapshot  *cache.Snapshot
	informers informers.SharedInformerFactory
}

func (h handle) SnapshotSharedLister() fwk.SharedLister                 { return h.snapshot }
func (h handle) SharedInformerFactory() informers.SharedInformerFactory { return h.informers }
func (h handle) Parallelizer() fwk.Parallelizer                         { return parallelize.NewParallelizer(1) }

// refusals returns, for each node, the kube-scheduler plugins that refuse a pod there.
func refusals(t *testing.T, h handle, pod *v1.Pod) map[string][]string {
	ctx, state, refused := t.Context(), framework.NewCycleState(), map[string][]string{}
	nodes, err := h.snapshot.NodeInfos().List()
	must(t, err)
	for _, p := range []struct {
		make func(context.Context, runtime.Object, fwk.Handle, feature.Features) (fwk.Plugin, error)
		args runtime.Object
	}{
		{interpodaffinity.New, &config.InterPodAffinityArgs{}},
		{podtopologyspread.New, &config.PodTopologySpreadArgs{DefaultingType: config.ListDefaulting}},
		{nodeaffinity.New, &config.NodeAffinityArgs{}},
		{nodeports.New, nil},
		{nodeunschedulable.New, nil},
		{tainttoleration.New, nil},
	} {
		plugin, err := p.make(ctx, p.args, h, feature.NewSchedulerFeaturesFromGates(utilfeature.DefaultFeatureGate))
		must(t, err)
		_, before := plugin.(fwk.PreFilterPlugin).PreFilter(ctx, state, pod, nodes)
		for _, node := range nodes {
			status := before
			if before.IsSuccess() {
				status = plugin.(fwk.FilterPlugin).Filter(ctx, state, pod, node)
			}
			if status.IsRejected() {
				refused[node.Node().Name] = append(refused[node.Node().Name], plugin.Name())
			} else if !status.IsSkip() {
				must(t, status.AsError())
			}
		}
	}
	return refused
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// only narrows a filter to one node.
type only struct {
	model.Filter
	node string
}

func (o only) Key() string { return o.node + "/" + o.Filter.Key() }

func (o only) Refuses(node affinity.Traits) string {
	if node.Detail.(*v1.Node).Name != o.node {
		return "another node"
	}
	return o.Filter.Refuses(node)
}

// mirror is one cluster, held both as objects and in an engine whose counters have followed every change.
type mirror struct {
	*generator
	t      *testing.T
	names  *resource.Names
	engine *engine.Engine
	nodes  []*v1.Node
	pods   []*v1.Pod
}

func (m *mirror) change() {
	switch roll := m.IntN(10); {
	case roll < 3 || len(m.nodes) < 3:
		node := m.node()
		m.nodes = append(slices.DeleteFunc(m.nodes, func(n *v1.Node) bool { return n.Name == node.Name }), node)
		must(m.t, m.engine.SetNode(constraint.Node(node, m.names)))
	case roll < 4:
		m.engine.RemoveNode(m.nodes[0].Name)
		m.nodes = m.nodes[1:]
	case roll < 8 || len(m.pods) == 0:
		pod := m.pod()
		pod.Spec.NodeName = pick(m.generator, m.nodes...).Name
		m.pods = append(m.pods, pod)
		spec := constraint.Bound(pod, resource.Vector{}, namespaces[pod.Namespace])
		must(m.t, m.engine.Occupy(pod.Name, spec, pod.Spec.NodeName))
	case roll < 9:
		pod := pick(m.generator, m.pods...)
		pod.DeletionTimestamp = &pod.CreationTimestamp
		m.engine.SetTerminating(pod.Name, time.Time{})
	default:
		m.engine.Remove(m.pods[0].Name)
		m.pods = m.pods[1:]
	}
}

// startsOn reports whether the engine would start a pod on a node, and leaves all as it was.
func (m *mirror) startsOn(pod *v1.Pod, spec model.Spec, node string) bool {
	spec.Filter = only{spec.Filter, node}
	must(m.t, m.engine.Submit(model.Task{ID: pod.Name, Origin: policy.Origin{Namespace: pod.Namespace}, Spec: &spec}))
	defer m.engine.Remove(pod.Name)
	decided, _ := m.engine.Step(time.Time{}, math.MaxInt)
	return len(decided.Starts) == 1
}

func TestRulesAgreeWithKubeScheduler(t *testing.T) {
	metrics.Register()
	factory := informers.NewSharedInformerFactory(new(kubernetes.Clientset), 0)
	for _, namespace := range namespaceObjects() {
		must(t, factory.Core().V1().Namespaces().Informer().GetStore().Add(namespace))
	}
	decisive := map[string]int{} // how often each plugin was alone in refusing, or none did
	for seed := range *seeds {
		names := resource.NewNames()
		m := &mirror{generator: newGenerator(seed), t: t, names: names}
		m.engine = engine.New(names, policy.PerNamespace())
		// These pods wait throughout, so their counters are kept up through every change and never counted afresh.
		pods, specs := make([]*v1.Pod, 6), make([]*model.Spec, 6)
		for i := range pods {
			var err error
			pods[i] = m.pod()
			specs[i], err = constraint.Waiting(pods[i], resource.Vector{}, namespaces[pods[i].Namespace])
			must(t, err)
			must(t, m.engine.Submit(model.Task{ID: fmt.Sprint(i), Job: "without a queue", Spec: specs[i]}))
		}
		for range 30 {
			m.change()
			onPresentNodes := slices.DeleteFunc(slices.Clone(m.pods), func(p *v1.Pod) bool {
				return !slices.ContainsFunc(m.nodes, func(n *v1.Node) bool { return n.Name == p.Spec.NodeName })
			})
			i := m.IntN(len(pods))
			snapshot := cache.NewSnapshot(onPresentNodes, m.nodes)
			refused := refusals(t, handle{snapshot: snapshot, informers: factory}, pods[i])
			for _, node := range m.nodes {
				by := refused[node.Name]
				starts := m.startsOn(pods[i], *specs[i], node.Name)
				if starts != (len(by) == 0) {
					t.Fatalf("seed %d: on %s the engine says %t, and the plugins that refuse are %v. The pod is %v",
						seed, node.Name, starts, by, pods[i])
				}
				if len(by) <= 1 {
					decisive[fmt.Sprint(by)]++
				}
			}
		}
	}
	if len(decisive) != 7 {
		t.Errorf("not every plugin has had a say: %v", decisive)
	}
	t.Log(decisive)
}
