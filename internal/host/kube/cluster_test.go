package kube

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	apiresource "k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/allot-scheduler/allot/internal/host/kube/keys"
	"github.com/allot-scheduler/allot/internal/host/kube/translate"
	"github.com/allot-scheduler/allot/internal/host/kube/translate/gangspec"
	"github.com/allot-scheduler/allot/internal/host/kube/watch"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policy/policyfile"
	"github.com/allot-scheduler/allot/internal/text/diag"
)

// cluster is an offline scheduler with a node n of 4 CPUs. The test plays the users, the kubelets and the clock.
type cluster struct {
	*Offline
	t *testing.T
	// events has the messages of each pod's events, by "name reason".
	events map[string]string
	// refused has the names of the pods whose bindings and evictions are refused.
	refused map[string]bool
}

func newCluster(t *testing.T) *cluster { return newClusterUnder(t, policy.PerNamespace()) }

func newClusterUnder(t *testing.T, p *policy.Policy) *cluster {
	c := emptyCluster(t, p, time.Unix(1_000_000, 0))
	c.putNode(4)
	c.Start()
	return c
}

func offlineConfig(p *policy.Policy) Config {
	return Config{SchedulerNames: []string{keys.Component}, Policy: p, Log: slog.New(slog.DiscardHandler)}
}

func emptyCluster(t *testing.T, p *policy.Policy, now time.Time) *cluster {
	offline, err := NewOffline(t.Context(), offlineConfig(p), now, nil)
	if err != nil {
		t.Fatal(err)
	}
	c := &cluster{Offline: offline, t: t, events: map[string]string{}, refused: map[string]bool{}}
	c.Writer.OnEvent = func(e *v1.Event) { c.events[e.InvolvedObject.Name+" "+e.Reason] = e.Message }
	c.Writer.Refuse = func(pod *v1.Pod) error {
		if c.refused[pod.Name] {
			return fmt.Errorf("pods %q is forbidden", pod.Name)
		}
		return nil
	}
	return c
}

func readPolicy(t *testing.T, text string) *policy.Policy {
	report := diag.Report{Files: diag.Memory(map[string]string{"policy.yaml": "version: 1\n" + text})}
	p := policyfile.Read(policyfile.Source{Path: "policy.yaml"}, &report)
	if err := report.Err(); err != nil {
		t.Fatal(err)
	}
	return p
}

// restart returns a new scheduler that finds the nodes and the pods as they are.
func (c *cluster) restart() *cluster {
	next := emptyCluster(c.t, c.scheduler.Policy(), c.Now)
	for _, node := range c.Cluster.Informer(watch.NodeKind).GetStore().List() {
		next.Cluster.Put(watch.NodeKind, node.(*v1.Node))
	}
	for _, pod := range c.pods() {
		next.put(pod)
	}
	next.Start()
	return next
}

func cpus(count int) v1.ResourceList {
	return v1.ResourceList{v1.ResourceCPU: *apiresource.NewQuantity(int64(count), apiresource.DecimalSI)}
}

func newNode(name string, cpuCount int) *v1.Node {
	node := &v1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"host": name}}}
	node.Status.Allocatable = cpus(cpuCount)
	node.Status.Allocatable[v1.ResourcePods] = apiresource.MustParse("99")
	return node
}

func (c *cluster) putNode(cpuCount int, features ...string) {
	node := newNode("n", cpuCount)
	node.Status.DeclaredFeatures = features
	watch.Trim(node)
	c.Cluster.Put(watch.NodeKind, node)
}

// pod is in the namespace ns and is labelled with its name. Each change is a part of its YAML.
func (c *cluster) pod(name string, cpuCount int, changes ...string) *v1.Pod {
	pod := &v1.Pod{ObjectMeta: metav1.ObjectMeta{
		Namespace: "ns", Name: name, UID: types.UID(name), Labels: map[string]string{"app": name},
		CreationTimestamp: metav1.NewTime(c.Now),
	}}
	pod.Spec.SchedulerName = keys.Component
	pod.Spec.Containers = []v1.Container{{Name: "main", Resources: v1.ResourceRequirements{Requests: cpus(cpuCount)}}}
	for _, text := range changes {
		if err := yaml.UnmarshalStrict([]byte(text), pod); err != nil {
			c.t.Fatal(err)
		}
	}
	watch.Trim(pod)
	return pod
}

func (c *cluster) put(pod *v1.Pod) { c.Cluster.Put(watch.PodKind, pod) }

func (c *cluster) add(name string, cpuCount int, changes ...string) {
	c.put(c.pod(name, cpuCount, changes...))
}

// pods returns them in the order of their names.
func (c *cluster) pods() (all []*v1.Pod) {
	for _, object := range c.Cluster.Informer(watch.PodKind).GetStore().List() {
		all = append(all, object.(*v1.Pod))
	}
	slices.SortFunc(all, func(a, b *v1.Pod) int { return strings.Compare(a.Name, b.Name) })
	return all
}

func (c *cluster) get(name string) *v1.Pod {
	c.t.Helper()
	all := c.pods()
	i := slices.IndexFunc(all, func(pod *v1.Pod) bool { return pod.Name == name })
	if i < 0 {
		c.t.Fatalf("there is no pod %s", name)
	}
	return all[i]
}

func (c *cluster) remove(names ...string) {
	for _, name := range names {
		c.Cluster.Delete(watch.PodKind, c.get(name))
	}
}

// run lets some time pass, and does all that is due in it.
func (c *cluster) run(length time.Duration) {
	for end := c.Now.Add(length); ; {
		_, more := c.Decide(c.t.Context())
		if more {
			continue
		}
		c.SyncStatuses(c.t.Context())
		if c.hasChanges || c.scheduler.gangs.Manager.IsDue() {
			continue
		}
		next, pending := c.Next()
		if !pending || next.After(end) {
			c.Now = end
			return
		}
		c.Now = next
	}
}

// want does what is due now, and checks how all pods stand: "bound", "deleted", or the reason that each shows. The name
// of a placeholder is "~".
func (c *cluster) want(standings string) {
	c.t.Helper()
	c.run(0)
	var got []string
	for _, pod := range c.pods() {
		name, standing := pod.Name, translate.StatusOf(pod).Reason
		if gangspec.IsPlaceholder(pod) {
			name = "~"
		}
		if pod.DeletionTimestamp != nil {
			standing = "deleted"
		} else if pod.Spec.NodeName != "" {
			standing = "bound"
		}
		got = append(got, name+":"+standing)
	}
	if strings.Join(got, " ") != standings {
		c.t.Fatalf("the pods are\n%s, and not\n%s", strings.Join(got, " "), standings)
	}
}

// wantStarted does what is due now, and checks whether the pod called "ours" is bound.
func (c *cluster) wantStarted(want bool, when string) {
	c.t.Helper()
	c.run(0)
	if got := c.get("ours").Spec.NodeName != ""; got != want {
		c.t.Fatalf("%s, allot's pod has started: %t", when, got)
	}
}

func (c *cluster) wantMessage(name, part string) {
	c.t.Helper()
	if got := translate.StatusOf(c.get(name)).Message; !strings.Contains(got, part) {
		c.t.Errorf("the message of %s is %q, without %q", name, got, part)
	}
}

func (c *cluster) wantEvent(name, reason, part string) {
	c.t.Helper()
	if got, found := c.events[name+" "+reason]; !found || !strings.Contains(got, part) {
		c.t.Errorf("%s has no event %s with %q among %q", name, reason, part, c.events)
	}
}
