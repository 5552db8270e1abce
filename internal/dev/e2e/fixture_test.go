package e2e

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/allot-scheduler/allot/internal/host/kube/keys"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/allot-scheduler/allot/internal/app/serve"
	"github.com/allot-scheduler/allot/internal/policy/policyfile"

	"github.com/allot-scheduler/allot/internal/dev/cluster"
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
	began := time.Now()
	for last := trouble(); last != ""; last = trouble() {
		waited := time.Since(began)
		if waited > *waitTimeout {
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

// output collects what another goroutine or process writes.
type output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// await waits for a pattern, and returns its last group.
func (o *output) await(t testing.TB, pattern string) string {
	t.Helper()
	var found []string
	eventually(t, func() string {
		found = regexp.MustCompile(pattern).FindStringSubmatch(o.String())
		return unless(found != nil, "%q is not in:\n%s", pattern, o)
	})
	return found[len(found)-1]
}

func (o *output) wantNoWarning(t testing.TB) {
	t.Helper()
	if text := o.String(); strings.Contains(text, "level=WARN") || strings.Contains(text, "level=ERROR") {
		t.Errorf("there are warnings:\n%s", text)
	}
}

// process is one of the commands, run as a user would.
type process struct {
	*exec.Cmd
	output
}

func startProcess(t testing.TB, cmd *exec.Cmd) *process {
	p := &process{Cmd: cmd}
	p.Stdout, p.Stderr = &p.output, &p.output
	must(t, p.Start())
	return p
}

func startAllot(t testing.TB, args ...string) *process {
	return startProcess(t, allotCommand(t.Context(), args...))
}

func (p *process) stop(t testing.TB) {
	t.Helper()
	must(t, p.Process.Signal(syscall.SIGTERM))
	if err := p.Wait(); err != nil {
		t.Errorf("after SIGTERM: %v\n%s", err, &p.output)
	}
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
	core := shared.Client.CoreV1()
	namespace, err := core.Namespaces().Create(t.Context(), &v1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "test-"}}, metav1.CreateOptions{})
	must(t, err)
	f := &fixture{t: t, namespace: namespace.Name, schedulerNames: []string{namespace.Name}, pods: core.Pods(namespace.Name), config: rest.CopyConfig(account)}
	t.Cleanup(func() {
		ctx, now := context.Background(), metav1.DeleteOptions{GracePeriodSeconds: new(int64(0))}
		must(t, core.Namespaces().Delete(ctx, f.namespace, now))
		must(t, f.pods.DeleteCollection(ctx, now, metav1.ListOptions{}))
		must(t, core.Nodes().DeleteCollection(ctx, now, metav1.ListOptions{}))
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
	server, err := serve.New(ctx, serve.Options{Cluster: f.config, SchedulerNames: f.schedulerNames, Policy: policy, Listen: anyPort, Log: log})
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
	return startAllot(f.t, append([]string{"serve", "--kubeconfig", kubeconfig, "--listen", anyPort, "--scheduler-name", f.namespace}, args...)...)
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
	_, err := shared.Client.CoreV1().Nodes().Patch(f.t.Context(), f.nodeName(name), types.MergePatchType, []byte(patch), metav1.PatchOptions{}, subresource...)
	must(f.t, err)
}

func inQueue(queue string) func(*v1.Pod) { return withLabel(keys.QueueLabel, queue) }

func withLabel(key, value string) func(*v1.Pod) { return func(p *v1.Pod) { p.Labels[key] = value } }

func (f *fixture) pod(name, cpu string, changes ...func(*v1.Pod)) *v1.Pod {
	pod := &v1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{}, Annotations: map[string]string{}},
		Spec: v1.PodSpec{
			SchedulerName: f.namespace,
			Containers:    []v1.Container{{Name: "main", Image: "virtual", Resources: v1.ResourceRequirements{Requests: cpus(cpu)}}},
		},
	}
	for _, change := range changes {
		change(pod)
	}
	return pod
}

func (f *fixture) addPod(name, cpu string, changes ...func(*v1.Pod)) {
	f.t.Helper()
	_, err := f.pods.Create(f.t.Context(), f.pod(name, cpu, changes...), metav1.CreateOptions{})
	must(f.t, err)
}

func (f *fixture) patchPod(name, patch string, subresource ...string) {
	f.t.Helper()
	_, err := f.pods.Patch(f.t.Context(), name, types.StrategicMergePatchType, []byte(patch), metav1.PatchOptions{}, subresource...)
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
		return unless(regexp.MustCompile(pattern).MatchString(f.state(pod)), "%s has %q, not %q", name, f.state(pod), pattern)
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
		list, err := shared.Client.CoreV1().Events(f.namespace).List(f.t.Context(), metav1.ListOptions{FieldSelector: "involvedObject.name=" + pod})
		must(f.t, err)
		found := slices.ContainsFunc(list.Items, func(e v1.Event) bool { return e.Reason == reason && strings.Contains(e.Message, text) })
		return unless(found, "%s has no %s event with %q among %v", pod, reason, text, list.Items)
	})
}
