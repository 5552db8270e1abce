package e2e

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"

	"github.com/allot-scheduler/allot/internal/app/serve"
	"github.com/allot-scheduler/allot/internal/dev/cluster"
	"github.com/allot-scheduler/allot/internal/policy/policyfile"
)

// anyPort has a server take a free port.
const anyPort = cluster.Loopback + ":0"

var waitTimeout = flag.Duration("wait-timeout", 2*time.Minute, "how long a test waits for a condition")

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// eventually waits until trouble returns "". It asks ever less often, so as not to slow a busy machine further.
func eventually(t testing.TB, trouble func() string) {
	t.Helper()
	eventuallyWithin(t, *waitTimeout, trouble)
}

func eventuallyWithin(t testing.TB, timeout time.Duration, trouble func() string) {
	t.Helper()
	began := time.Now()
	for last := trouble(); last != ""; last = trouble() {
		waited := time.Since(began)
		if waited > timeout {
			t.Fatal("waited in vain: " + last)
		}
		time.Sleep(min(20*time.Millisecond+waited/4, 250*time.Millisecond))
	}
}

func unless(ok bool, format string, args ...any) string {
	if ok {
		return ""
	}
	return fmt.Sprintf(format, args...)
}

// fixture is a test's namespace in the shared cluster.
type fixture struct {
	t              testing.TB
	namespace      string
	pods           corev1.PodInterface
	config         *rest.Config // of the scheduler
	schedulerNames []string
	policyPath     string
	settingsPath   string
	log            output
}

func newFixture(t testing.TB) *fixture {
	namespace := create(t, core().Namespaces(), &v1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "test-"}})
	f := &fixture{
		t: t, namespace: namespace.Name, schedulerNames: []string{namespace.Name},
		pods: core().Pods(namespace.Name), config: rest.CopyConfig(account),
	}
	t.Cleanup(func() {
		ctx := context.Background()
		must(t, core().Namespaces().Delete(ctx, f.namespace, atOnce))
		// The API server gives a request a minute, which may not be enough to delete a large backlog.
		deletePods := func() error { return f.pods.DeleteCollection(ctx, atOnce, metav1.ListOptions{}) }
		must(t, retry.OnError(retry.DefaultRetry, func(error) bool { return true }, deletePods))
		must(t, core().Nodes().DeleteCollection(ctx, atOnce, metav1.ListOptions{}))
		if t.Failed() {
			t.Logf("allot's log:\n%s", &f.log)
		}
	})
	return f
}

// policyText completes a policy. Unless it speaks of that itself, it opens every queue to the tests' random namespaces.
func policyText(text string) []byte {
	if !strings.Contains(text, "submit:") {
		text += "\nsubmit: everyone"
	}
	return []byte("version: 1\n" + text)
}

func (f *fixture) writePolicy(text string) {
	if f.policyPath == "" {
		f.policyPath = filepath.Join(f.t.TempDir(), "queues.yaml")
	}
	must(f.t, os.WriteFile(f.policyPath, policyText(text), 0o600))
}

// schedule starts allot. It answers to the name of the namespace, so that it never takes another test's pods.
func (f *fixture) schedule() (stop func()) {
	log := slog.New(slog.NewTextHandler(&f.log, nil))
	policy, err := serve.OpenFile(f.t.Context(), policyfile.Source{Path: f.policyPath, Settings: f.settingsPath}, log)
	must(f.t, err)
	ctx, cancel := context.WithCancel(f.t.Context())
	server, err := serve.New(ctx, serve.Options{
		Cluster: f.config, SchedulerNames: f.schedulerNames, Policy: policy, Listen: anyPort, Log: log,
	})
	must(f.t, err)
	ended := make(chan error)
	go func() { ended <- server.Run(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		must(f.t, <-ended)
	})
	f.t.Cleanup(stop)
	return stop
}

// serve runs allot serve as a process.
func (f *fixture) serve(args ...string) *process {
	kubeconfig := f.writeKubeconfig(account)
	usual := []string{"serve", "--kubeconfig", kubeconfig, "--listen", anyPort, "--scheduler-name", f.namespace}
	return startAllot(f.t, append(usual, args...)...)
}

func cpus(amount string) v1.ResourceList {
	return v1.ResourceList{v1.ResourceCPU: resource.MustParse(amount)}
}

// nodeName is unique to the test, so that no pod of an earlier test is on it.
func (f *fixture) nodeName(name string) string { return f.namespace + "-" + name }

func (f *fixture) addNode(name, cpu string) {
	must(f.t, shared.AddNodes(f.t.Context(), cluster.NewNode(f.nodeName(name), 0, cpus(cpu))))
}

func (f *fixture) patchNode(name, patch string, subresource ...string) {
	mergePatch(f.t, core().Nodes(), f.nodeName(name), patch, subresource...)
}

func (f *fixture) pod(name, cpu string, changes ...podChange) *v1.Pod {
	pod := &v1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{}, Annotations: map[string]string{}},
		Spec: v1.PodSpec{
			SchedulerName: f.namespace,
			Containers: []v1.Container{
				{Name: "main", Image: "virtual", Resources: v1.ResourceRequirements{Requests: cpus(cpu)}},
			},
		},
	}
	for _, change := range changes {
		change(pod)
	}
	return pod
}

func (f *fixture) addPod(name, cpu string, changes ...podChange) {
	f.t.Helper()
	create(f.t, f.pods, f.pod(name, cpu, changes...))
}

func (f *fixture) patchPod(name, patch string, subresource ...string) {
	f.t.Helper()
	_, err := f.pods.Patch(f.t.Context(), name, types.StrategicMergePatchType, []byte(patch),
		metav1.PatchOptions{}, subresource...)
	must(f.t, err)
}

func (f *fixture) deletePod(name string, graceSeconds int64) {
	must(f.t, f.pods.Delete(f.t.Context(), name, metav1.DeleteOptions{GracePeriodSeconds: &graceSeconds}))
}

// state is "on NODE", or the reason and message of a pod's PodScheduled condition.
func (f *fixture) state(pod *v1.Pod) string {
	if pod.Spec.NodeName != "" {
		return "on " + strings.TrimPrefix(pod.Spec.NodeName, f.namespace+"-")
	}
	for _, c := range pod.Status.Conditions {
		if c.Type == v1.PodScheduled && c.Status == v1.ConditionFalse {
			return c.Reason + ": " + c.Message
		}
	}
	return "nothing"
}

// await waits until a pod's state matches a pattern.
func (f *fixture) await(name, pattern string) {
	f.t.Helper()
	eventually(f.t, func() string {
		pod, err := f.pods.Get(f.t.Context(), name, metav1.GetOptions{})
		must(f.t, err)
		state := f.state(pod)
		return unless(regexp.MustCompile(pattern).MatchString(state), "%s has %q, not %q", name, state, pattern)
	})
}

// awaitCounts waits until so many pods are "on" a node, and so many have each reason.
func (f *fixture) awaitCounts(want map[string]int) {
	f.t.Helper()
	eventually(f.t, func() string {
		got := map[string]int{}
		for _, pod := range f.listPods() {
			got[strings.TrimSuffix(strings.Fields(f.state(&pod))[0], ":")]++
		}
		return unless(fmt.Sprint(got) == fmt.Sprint(want), "the pods are %v, not %v", got, want)
	})
}

func (f *fixture) listPods() []v1.Pod {
	list, err := f.pods.List(f.t.Context(), metav1.ListOptions{})
	must(f.t, err)
	return list.Items
}

func (f *fixture) awaitEvent(pod, reason, text string) {
	f.t.Helper()
	eventually(f.t, func() string {
		ofPod := metav1.ListOptions{FieldSelector: "involvedObject.name=" + pod}
		list, err := core().Events(f.namespace).List(f.t.Context(), ofPod)
		must(f.t, err)
		found := slices.ContainsFunc(list.Items, func(e v1.Event) bool {
			return e.Reason == reason && strings.Contains(e.Message, text)
		})
		return unless(found, "%s has no %s event with %q among %v", pod, reason, text, list.Items)
	})
}
