package e2e

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/tools/cache"

	"github.com/allot-scheduler/allot/internal/dev/cluster"
	"github.com/allot-scheduler/allot/internal/host/kube/keys"
)

var backlogNodes = flag.Int("backlog-nodes", 60,
	"the size of the cluster for a backlog, which has five pods for each node")

const (
	backlogZones = 5
	podsPerJob   = 50
)

// apart keeps a job's pods on separate nodes, and spreads them over the zones.
func apart(p *v1.Pod) {
	job := &metav1.LabelSelector{MatchLabels: map[string]string{keys.JobLabel: p.Labels[keys.JobLabel]}}
	awayFrom(v1.PodAffinityTerm{TopologyKey: v1.LabelHostname, LabelSelector: job})(p)
	spreadOver(v1.LabelTopologyZone, job)(p)
}

// The nodes fit six pods each and are packed, so any slip overcommits one.
func TestBacklogIsBoundWithoutOvercommitting(t *testing.T) {
	for name, constrain := range map[string]podChange{"plain": func(*v1.Pod) {}, "constrained": apart} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.writePolicy("nodes: {choice: binpack}\nqueues: {q0: {}, q1: {}, q2: {}, q3: {}, q4: {}}")
			zoneOf := map[string]int{}
			var nodes []*v1.Node
			for i := range *backlogNodes {
				nodes = append(nodes, cluster.NewNode(f.nodeName(fmt.Sprint(i)), i%backlogZones, cpus("6")))
				zoneOf[nodes[i].Name] = i % backlogZones
			}
			must(t, shared.AddNodes(t.Context(), nodes...))
			var creating errgroup.Group
			creating.SetLimit(32)
			for i := range 5 * *backlogNodes {
				job := i / podsPerJob
				pod := f.pod(fmt.Sprint("pod-", i), "1", inQueue(fmt.Sprint("q", job%5)), inJob(fmt.Sprint(job)))
				constrain(pod)
				creating.Go(func() error {
					_, err := f.pods.Create(t.Context(), pod, metav1.CreateOptions{})
					return err
				})
			}
			must(t, creating.Wait())

			// Listing the pods again and again would slow the API server more than binding them does.
			unbound, watching := cache.NewInformerWithOptions(cache.InformerOptions{
				ListerWatcher: cache.NewListWatchFromClient(core().RESTClient(), "pods", f.namespace,
					fields.OneTermEqualSelector("spec.nodeName", "")),
				ObjectType: &v1.Pod{},
				Handler:    cache.ResourceEventHandlerFuncs{},
			})
			go watching.RunWithContext(t.Context())
			eventually(t, func() string { return unless(watching.HasSynced(), "the pods are not listed") })

			began := time.Now()
			allot := f.serve("--queues", f.policyPath)
			defer allot.stop(t)
			eventually(t, func() string { return unless(len(unbound.List()) == 0, "pods are unbound") })
			t.Logf("all were bound %s after allot was started", time.Since(began).Round(100*time.Millisecond))

			onNode, ofJobOnNode, ofJobInZone := map[string]int{}, map[string]int{}, map[string]int{}
			for _, pod := range f.listPods() {
				job, node := pod.Labels[keys.JobLabel], pod.Spec.NodeName
				onNode[node]++
				ofJobOnNode[job+" "+node]++
				ofJobInZone[fmt.Sprint(job, " ", zoneOf[node])]++
			}
			largest := func(counts map[string]int) int { return slices.Max(slices.Collect(maps.Values(counts))) }
			if largest(onNode) != 6 {
				t.Errorf("the fullest node has %d pods, and fits 6", largest(onNode))
			}
			if name == "constrained" && (largest(ofJobOnNode) != 1 || largest(ofJobInZone) != podsPerJob/backlogZones) {
				t.Errorf("jobs have up to %d pods on a node, and %d in a zone",
					largest(ofJobOnNode), largest(ofJobInZone))
			}
		})
	}
}
