package e2e

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	v1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/allot-scheduler/allot/internal/dev/cluster"
)

var reclaimNodes = flag.Int("reclaim-nodes", 10, "the size of the cluster of which a test reclaims half")

const benchmarkNodes = 50

const reclaimPolicy = `preemption: {reclaim: guarantee}
eviction: {guaranteeDelay: 1s}
queues: {batch: {}, prod: {guarantee: {cpu: %d}}}`

// reclaimHalf fills nodes of 8 CPUs, and returns the time from the first preemptor's creation to the last binding.
// The preemptors have both a guarantee and a priority, so that any scheduler lets them win.
func (h *history) reclaimHalf(nodeCount int) time.Duration {
	pods, preemptors := 8*nodeCount, 4*nodeCount
	var nodes []*v1.Node
	for i := range nodeCount {
		nodes = append(nodes, cluster.NewNode(h.nodeName(fmt.Sprint(i)), 0, cpus("8")))
	}
	must(h.t, shared.AddNodes(h.t.Context(), nodes...))
	urgent := h.inNewClass(schedulingv1.PriorityClass{Value: 100})
	h.run("batch", int32(pods), "1", inQueue("batch"), stopsIn("1s"))
	// The last writes of the filling are not to be timed.
	eventually(h.t, func() string {
		scheduled := metav1.ListOptions{FieldSelector: "reason=Scheduled"}
		events, err := core().Events(h.namespace).List(h.t.Context(), scheduled)
		must(h.t, err)
		return unless(len(events.Items) >= pods, "%d pods have their event", len(events.Items))
	})

	began := time.Now()
	var creating errgroup.Group
	creating.SetLimit(32)
	for i := range preemptors {
		creating.Go(func() error {
			pod := h.pod(fmt.Sprint("preemptor-", i), "1", inQueue("prod"), urgent, withLabel(appLabel, "prod"))
			_, err := h.pods.Create(h.t.Context(), pod, metav1.CreateOptions{})
			return err
		})
	}
	must(h.t, creating.Wait())
	eventually(h.t, func() string {
		got := h.standings()
		return unless(got["prod bound"]+got["prod running"] == preemptors, "the pods are %v", got)
	})
	return time.Since(began)
}

func TestHalfOfAFullClusterIsReclaimedWithOneEvictionForEachPod(t *testing.T) {
	h := newFixture(t).record()
	half := 4 * *reclaimNodes
	h.writePolicy(fmt.Sprintf(reclaimPolicy, half))
	h.schedule()
	t.Logf("all were bound after %s", h.reclaimHalf(*reclaimNodes).Round(100*time.Millisecond))
	reclaimed := tally{"prod running": half, "batch running": half, "batch Unschedulable": half}
	h.wantQuiet("batch", reclaimed, tally{"batch": half})
}

// BenchmarkReclaim runs allot and then kube-scheduler, each as a process, on the same load.
func BenchmarkReclaim(b *testing.B) {
	if _, err := os.Stat(filepath.Join(*programs, "kube-scheduler")); *programs == "" || err != nil {
		b.Skip("this needs -args -programs DIRECTORY, with etcd, kube-apiserver and kube-scheduler in it")
	}
	var ours, theirs, ourVictims, theirVictims float64
	for b.Loop() {
		seconds, victims := timeReclaim(b, func(f *fixture) {
			f.writePolicy(fmt.Sprintf(reclaimPolicy, 4*benchmarkNodes))
			allot := f.serve("--queues", f.policyPath)
			f.t.Cleanup(func() { allot.stop(b) })
		})
		ours, ourVictims = ours+seconds, ourVictims+victims
		seconds, victims = timeReclaim(b, (*fixture).startKubeScheduler)
		theirs, theirVictims = theirs+seconds, theirVictims+victims
	}
	runs := float64(b.N)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ours/runs, "allot-s")
	b.ReportMetric(theirs/runs, "kube-scheduler-s")
	b.ReportMetric(ours/theirs, "ratio")
	b.ReportMetric(ourVictims/runs, "allot-evictions")
	b.ReportMetric(theirVictims/runs, "kube-scheduler-evictions")
}

// scope is a part of a benchmark that has its own cleanups.
type scope struct {
	testing.TB
	cleanups []func()
}

func (s *scope) Cleanup(f func()) { s.cleanups = append(s.cleanups, f) }

func (s *scope) close() {
	for _, cleanup := range slices.Backward(s.cleanups) {
		cleanup()
	}
}

// timeReclaim returns once all that it made is gone, so that clearing up does not slow the next run.
func timeReclaim(b *testing.B, startScheduler func(*fixture)) (seconds, victims float64) {
	part := &scope{TB: b}
	h := newFixture(part).record()
	func() {
		defer part.close()
		startScheduler(h.fixture)
		seconds = h.reclaimHalf(benchmarkNodes).Seconds()
		victims = float64(h.victims()["batch"])
	}()
	eventually(b, func() string {
		_, err := core().Namespaces().Get(b.Context(), h.namespace, metav1.GetOptions{})
		return unless(apierrors.IsNotFound(err), "the namespace is not gone: %v", err)
	})
	return seconds, victims
}

// startKubeScheduler has it listen on no port.
func (f *fixture) startKubeScheduler() {
	config := filepath.Join(f.t.TempDir(), "config.yaml")
	must(f.t, os.WriteFile(config, cluster.KubeSchedulerConfig(shared.Path("kubeconfig"), f.namespace), 0o600))
	ctx, cancel := context.WithCancel(f.t.Context())
	cmd := cluster.Command(ctx, programPath("kube-scheduler"), "kube-scheduler", "--config", config, "--secure-port=0")
	cmd.Args = append(cmd.Args, deviceFlags()...)
	cmd.Stderr = &f.log
	must(f.t, cmd.Start())
	f.t.Cleanup(func() {
		cancel()
		_ = cmd.Wait() // it was killed
	})
}
