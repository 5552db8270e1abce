package claims

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	apiwatch "k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"
	"k8s.io/dynamic-resource-allocation/structured"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"github.com/allot-scheduler/allot/internal/engine"
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policy/policyfile"
	"github.com/allot-scheduler/allot/internal/resource"
	"github.com/allot-scheduler/allot/internal/text/diag"
)

// host drives an engine and a broker as the scheduler does. Its tests run on the clock of a synctest bubble.
type host struct {
	t      *testing.T
	client *fake.Clientset
	broker *Broker
	engine *engine.Engine
	names  *resource.Names
	bell   chan struct{}
	sets   map[string]*Set

	bound       map[string]string // the nodes, by pod
	victims     []string
	cancelled   int
	longestTurn time.Duration

	mu sync.Mutex
	// delays has what each search does first, by the name of the claim's request.
	delays map[string]func(ctx context.Context, node string)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// inBubble runs a test on nodes n0, n1 and so on, which have 4 CPUs and 4 devices each.
func inBubble(t *testing.T, nodes int, test func(*host)) {
	synctest.Test(t, func(t *testing.T) {
		const queues = "version: 1\npreemption: {reclaim: guarantee}\neviction: {guaranteeDelay: 0s}\n" +
			"queues: {batch: {}, prod: {guarantee: {cpu: 99}}}"
		path := filepath.Join(t.TempDir(), "queues.yaml")
		check(t, os.WriteFile(path, []byte(queues), 0o600))
		report := &diag.Report{}
		p := policyfile.Read(policyfile.Source{Path: path}, report)
		if p == nil {
			t.Fatal(report)
		}
		h := &host{
			t: t, client: newClient(), names: resource.NewNames(), bell: make(chan struct{}, 1),
			sets: map[string]*Set{}, bound: map[string]string{}, delays: map[string]func(context.Context, string){},
		}
		h.engine = engine.New(h.names, p)
		h.startBroker()
		for i := range nodes {
			h.addNode(fmt.Sprint("n", i))
		}
		test(h)
	})
}

// A watch of the fake API server panics once it is 100 events behind, and one turn may write more claims than that.
func init() { apiwatch.DefaultChanSize = 1000 }

// newClient returns a client that counts versions, as the cache of claims requires.
func newClient() *fake.Clientset {
	client := fake.NewSimpleClientset(&resourcev1.DeviceClass{ObjectMeta: metav1.ObjectMeta{Name: "gpu"}})
	version := 0
	client.PrependReactor("*", "resourceclaims", func(action clienttesting.Action) (bool, runtime.Object, error) {
		if write, isWrite := action.(clienttesting.CreateAction); isWrite {
			version++
			write.GetObject().(metav1.Object).SetResourceVersion(fmt.Sprint(version))
		}
		return false, nil, nil
	})
	return client
}

func (h *host) startBroker() {
	core := informers.NewSharedInformerFactory(h.client, 0)
	ring := func() {
		select {
		case h.bell <- struct{}{}:
		default:
		}
	}
	var err error
	h.broker, err = New(h.t.Context(), Config{
		Client: h.client, Pods: core.Core().V1().Pods().Informer(), Nodes: core.Core().V1().Nodes().Informer(),
		Volumes: true, Devices: true, ExtendedResources: true, Names: h.names,
		Log: slog.New(slog.DiscardHandler), Ring: ring,
	})
	check(h.t, err)
	allocate := h.broker.allocate
	h.broker.allocate = func(
		ctx context.Context, node *v1.Node, claims []*resourcev1.ResourceClaim, slices []*resourcev1.ResourceSlice,
		allocated *structured.AllocatedState,
	) ([]resourcev1.AllocationResult, error) {
		h.mu.Lock()
		delay := h.delays[claims[0].Spec.Devices.Requests[0].Name]
		h.mu.Unlock()
		if delay != nil {
			delay(ctx, node.Name)
		}
		return allocate(ctx, node, claims, slices, allocated)
	}
	core.Start(h.t.Context().Done())
	if !h.broker.Start(h.t.Context()) {
		h.t.Fatal("the broker has not started")
	}
}

func (h *host) delay(request string, delay func(ctx context.Context, node string)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.delays[request] = delay
}

// taking returns a delay that ends early if its search does.
func taking(d time.Duration) func(context.Context, string) {
	return func(ctx context.Context, _ string) {
		select {
		case <-ctx.Done():
		case <-time.After(d):
		}
	}
}

func (h *host) cpus(count int64) resource.Vector {
	return resource.Vector{}.With(h.names.ID("cpu"), 1000*count)
}

func (h *host) addNode(name string) {
	slice := &resourcev1.ResourceSlice{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: resourcev1.ResourceSliceSpec{
		Driver: "example.com", NodeName: &name, Pool: resourcev1.ResourcePool{Name: name, ResourceSliceCount: 1},
		Devices: []resourcev1.Device{{Name: "a"}, {Name: "b"}, {Name: "c"}, {Name: "d"}},
	}}
	_, err := h.client.ResourceV1().ResourceSlices().Create(h.t.Context(), slice, metav1.CreateOptions{})
	check(h.t, err)
	synctest.Wait()
	h.broker.CatchUp()
	h.broker.SetNode(name, &v1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}})
	check(h.t, h.engine.SetNode(model.Node{Name: name, Capacity: h.broker.Capacity(name, h.cpus(4))}))
}

func (h *host) task(name, queue string, cpus int64) model.Task {
	return model.Task{
		ID: name, Job: name, Origin: policy.Origin{Requested: queue}, Created: time.Now(),
		Spec: &model.Spec{Request: h.cpus(cpus)},
	}
}

// claiming returns the task of a pod of one CPU, which has its own claim for one device.
func (h *host) claiming(namespace, name, request string) model.Task {
	return h.claimingSome(namespace, name, request, 1)
}

func (h *host) claimingSome(namespace, name, request string, count int64) model.Task {
	pod := &v1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, UID: types.UID(name)}}
	pod.Spec.ResourceClaims = []v1.PodResourceClaim{{Name: "gpu", ResourceClaimTemplateName: &request}}
	pod.Status.ResourceClaimStatuses = []v1.PodResourceClaimStatus{{Name: "gpu", ResourceClaimName: &name}}
	owner := metav1.NewControllerRef(pod, v1.SchemeGroupVersion.WithKind("Pod"))
	claim := &resourcev1.ResourceClaim{ObjectMeta: metav1.ObjectMeta{
		Name: name, UID: types.UID("claim-" + name), OwnerReferences: []metav1.OwnerReference{*owner},
	}}
	claim.Spec.Devices.Requests = []resourcev1.DeviceRequest{{Name: request, Exactly: &resourcev1.ExactDeviceRequest{
		DeviceClassName: "gpu", AllocationMode: resourcev1.DeviceAllocationModeExactCount, Count: count,
	}}}
	_, err := h.client.ResourceV1().ResourceClaims(namespace).Create(h.t.Context(), claim, metav1.CreateOptions{})
	check(h.t, err)
	synctest.Wait()
	h.sets[name], err = h.broker.Waiting(name, pod)
	check(h.t, err)
	task := h.task(name, "prod", 1)
	h.sets[name].Describe(&task)
	return task
}

func (h *host) submit(tasks ...model.Task) { check(h.t, h.engine.Submit(tasks...)) }

// end removes a bound pod with its claim.
func (h *host) end(namespace, name string) {
	h.engine.Remove(name)
	h.broker.Forget(name)
	delete(h.bound, name)
	check(h.t, h.client.ResourceV1().ResourceClaims(namespace).Delete(h.t.Context(), name, metav1.DeleteOptions{}))
	synctest.Wait()
}

func (h *host) submitGang(size int, request string) {
	var members []model.Task
	for i := range size {
		members = append(members, h.claiming("a", fmt.Sprint("member-", i), request))
		members[i].Job = "gang"
	}
	h.submit(members...)
}

// run is the scheduler's loop, for some time.
func (h *host) run(d time.Duration) {
	for end := time.Now().Add(d); time.Now().Before(end); {
		began := time.Now()
		if _, changed := h.broker.CatchUp(); changed {
			h.engine.ClaimsChanged()
		}
		decided, more := h.engine.Step(began, 100)
		h.longestTurn = max(h.longestTurn, time.Since(began))
		h.act(decided)
		if more {
			continue
		}
		wait := time.Until(end)
		if due, isSet := h.engine.NextDeadline(); isSet {
			wait = min(wait, time.Until(due))
		}
		select {
		case <-h.bell:
		case <-time.After(wait):
		}
	}
}

func (h *host) act(decided model.Decisions) {
	for _, start := range decided.Starts {
		if s := h.sets[start.Task]; s != nil {
			check(h.t, s.HandOver(h.t.Context()).Prepare())
			h.broker.Bound(start.Task, s.pod)
			synctest.Wait()
		}
		h.bound[start.Task] = start.Node
	}
	for _, plan := range decided.Plans {
		for _, victim := range plan.Victims {
			h.victims = append(h.victims, victim.Task)
		}
	}
	h.cancelled += len(decided.Cancelled)
}

// wantBound wants so many pods to be bound, and each claim of theirs to have a device of its own on the pod's node.
func (h *host) wantBound(count int) {
	h.t.Helper()
	if len(h.bound) != count {
		h.t.Fatalf("want %d pods bound, got %v", count, h.bound)
	}
	claims, err := h.client.ResourceV1().ResourceClaims("").List(h.t.Context(), metav1.ListOptions{})
	check(h.t, err)
	given := map[string]bool{}
	for _, claim := range claims.Items {
		node := ""
		if claim.Status.Allocation != nil {
			device := claim.Status.Allocation.Devices.Results[0]
			if given[device.Pool+device.Device] {
				h.t.Errorf("%v is given twice", device)
			}
			given[device.Pool+device.Device] = true
			node = device.Pool
		}
		if node != h.bound[claim.Name] {
			h.t.Errorf("%s is on %q, and its device on %q", claim.Name, h.bound[claim.Name], node)
		}
	}
}

func (h *host) wantShortTurns() {
	h.t.Helper()
	if h.longestTurn > turnBudget+searchWait {
		h.t.Errorf("a turn has taken %v", h.longestTurn)
	}
}

func TestPodsBindWhileASearchIsBlocked(t *testing.T) {
	inBubble(t, 2, func(h *host) {
		unblock := make(chan struct{})
		h.delay("blocked", func(context.Context, string) { <-unblock })
		h.submit(h.claiming("a", "blocked", "blocked"))
		h.submit(h.claiming("a", "ordinary", "gpu"))
		h.submit(h.task("plain", "prod", 1))
		h.run(time.Minute)
		h.wantBound(2)
		if !h.sets["blocked"].IsUndecided() {
			h.t.Error("the blocked pod would trigger a scale-up")
		}
		close(unblock)
		h.run(time.Second)
		h.wantBound(3)
		h.wantShortTurns()
	})
}

func TestOrdinaryPodsStartInTheirOrderAndInOneTurn(t *testing.T) {
	inBubble(t, 20, func(h *host) {
		h.delay("gpu", taking(time.Millisecond))
		for i := range 80 {
			h.submit(h.claiming("a", fmt.Sprint("p", i), "gpu"))
		}
		h.submit(h.task("late", "prod", 1))
		h.run(time.Nanosecond)
		if h.bound["late"] != "" {
			h.t.Error("a later pod has overtaken the pods with claims")
		}
		h.wantBound(80)
	})
}

func TestReservationGathersDevicesWhileItsSearchesAreSlow(t *testing.T) {
	inBubble(t, 1, func(h *host) {
		h.delay("slow", taking(3*searchWait))
		submit := func(name, request string, count int64) {
			task := h.claimingSome("a", name, request, count)
			task.Origin.Requested = "batch"
			h.submit(task)
		}
		for i := range 4 {
			submit(fmt.Sprint("old-", i), "gpu", 1)
		}
		h.run(time.Second)
		submit("large", "slow", 4)
		for i := range 4 {
			submit(fmt.Sprint("small-", i), "gpu", 1)
		}
		for i := range 4 {
			h.run(time.Second)
			h.wantBound(4 - i)
			h.end("a", fmt.Sprint("old-", i))
		}
		h.run(time.Second)
		if len(h.bound) != 1 || h.bound["large"] == "" {
			h.t.Errorf("the bound pods are %v", h.bound)
		}
	})
}

func TestSlowSearchReservesNoNodeThatHasRoomForIt(t *testing.T) {
	inBubble(t, 1, func(h *host) {
		h.delay("endless", func(context.Context, string) { <-h.t.Context().Done() })
		for _, request := range []string{"endless", "gpu"} {
			task := h.claiming("a", request, request)
			task.Origin.Requested = "batch"
			h.submit(task)
		}
		h.run(time.Second)
		h.wantBound(1)
	})
}

func TestGangWithSlowSearchesGetsAllOfItsDevices(t *testing.T) {
	inBubble(t, 3, func(h *host) {
		h.delay("slow", taking(300*time.Millisecond))
		h.submitGang(12, "slow")
		h.run(time.Second)
		h.wantBound(0)
		h.run(time.Minute)
		h.wantBound(12)
		h.wantShortTurns()
	})
}

func TestEndlessSearchesStarveNoOtherNamespace(t *testing.T) {
	inBubble(t, 3, func(h *host) {
		h.delay("slow", taking(200*time.Millisecond))
		for i := range 40 {
			name := fmt.Sprint("endless-", i)
			h.delay(name, taking(time.Hour))
			h.submit(h.claiming("a", name, name))
		}
		h.run(2 * time.Second)
		h.submit(h.claiming("a", "ordinary", "gpu"))
		h.submit(h.claiming("b", "slow", "slow"))
		h.run(3 * time.Second)
		h.wantBound(2)
		h.run(time.Hour)
		for name, s := range h.sets {
			if s.IsUndecided() {
				h.t.Errorf("%s is still undecided", name)
			}
		}
		h.wantShortTurns()
	})
}

func TestNobodyIsEvictedWhileAFreeNodeIsSearched(t *testing.T) {
	inBubble(t, 2, func(h *host) {
		unblock := make(chan struct{})
		h.delay("gpu", func(_ context.Context, node string) {
			if node == "n1" {
				<-unblock
			}
		})
		check(h.t, h.engine.Adopt(h.task("old", "batch", 4), "n0"))
		h.submit(h.claiming("a", "pod", "gpu"))
		h.broker.CatchUp()
		if refusal := h.sets["pod"].options[0].Refuses("n0", nil); refusal != "" {
			h.t.Fatalf("the full node is %s", refusal)
		}
		h.run(time.Minute)
		close(unblock)
		h.run(time.Second)
		if h.bound["pod"] != "n1" || len(h.victims) > 0 {
			h.t.Errorf("the pods are on %v, and the victims are %v", h.bound, h.victims)
		}
	})
}

func TestPreemptionKeepsTheDevicesOfASlowSearch(t *testing.T) {
	inBubble(t, 1, func(h *host) {
		h.delay("slow", taking(300*time.Millisecond))
		check(h.t, h.engine.Adopt(h.task("old", "batch", 4), "n0"))
		h.submitGang(2, "slow")
		h.run(5 * time.Second)
		// Another device of the node is taken meanwhile, so the searches' own results no longer hold.
		other := h.claiming("a", "other", "gpu")
		other.Spec.Request = resource.Vector{}
		h.submit(other)
		h.run(time.Second)
		h.wantBound(1)
		h.engine.Remove("old")
		h.run(time.Second)
		h.wantBound(3)
		if h.cancelled > 0 || !slices.Equal(h.victims, []string{"old"}) {
			h.t.Errorf("%d plans were cancelled, and the victims are %v", h.cancelled, h.victims)
		}
	})
}

// slowPlugins takes a millisecond for each node, and refuses all nodes but some.
type slowPlugins struct {
	framework.Framework
	accepts map[string]bool
}

func (p slowPlugins) RunFilterPlugins(_ context.Context, _ fwk.CycleState, _ *v1.Pod, node fwk.NodeInfo) *fwk.Status {
	time.Sleep(time.Millisecond)
	if p.accepts[node.Node().Name] {
		return nil
	}
	return fwk.NewStatus(fwk.Unschedulable)
}

func TestSlowPluginsAreAskedOverManyTurns(t *testing.T) {
	inBubble(t, 300, func(h *host) {
		h.broker.plugins = slowPlugins{h.broker.plugins, map[string]bool{"n99": true}} // the last by name
		h.submit(h.claiming("a", "pod", "gpu"))
		// Each change voids the refusals so far.
		for range 30 {
			h.broker.changes.noteEased()
			h.run(time.Nanosecond)
			if len(h.bound) == 0 && !h.sets["pod"].IsUndecided() {
				h.t.Fatal("the pod would trigger a scale-up")
			}
		}
		h.wantBound(1)
		h.wantShortTurns()
	})
}

func TestGangThatOutlastsTheBudgetStillStarts(t *testing.T) {
	inBubble(t, 300, func(h *host) {
		h.broker.plugins = slowPlugins{h.broker.plugins, map[string]bool{"n0": true, "n99": true}}
		h.submitGang(8, "gpu")
		h.run(time.Minute)
		h.wantBound(8)
		if nodes := slices.Compact(slices.Sorted(maps.Values(h.bound))); len(nodes) != 2 {
			h.t.Errorf("the gang is on %v", nodes)
		}
	})
}

// A step may try the same gang again, so a turn for each try would never end.
func TestTryOfASharedClaimAsksForNoTurn(t *testing.T) {
	inBubble(t, 1, func(h *host) {
		claims := h.claiming("a", "first", "any").Claims
		sharer := &v1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "a", Name: "sharer", UID: "sharer"}}
		sharer.Spec.ResourceClaims = []v1.PodResourceClaim{{Name: "gpu", ResourceClaimName: new("first")}}
		_, err := h.broker.Waiting("sharer", sharer)
		check(t, err)
		if refusal := claims.Refuses("n0", nil); refusal != "" {
			t.Fatal(refusal)
		}
		h.run(time.Second)
		claims.Take("n0", nil)
		claims.Release()
		if h.broker.ReviewPayers() || len(h.bell) > 0 {
			t.Error("another turn is asked for")
		}
	})
}
