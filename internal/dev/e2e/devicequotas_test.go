package e2e

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/allot-scheduler/allot/internal/dev/cluster"
	"github.com/allot-scheduler/allot/internal/host/kube/translate/gangspec"
)

const gpuName = "nvidia.com/gpu"

// gpus is a test with a class of GPUs. In its YAML, $GPU is that class, and $DRIVER is the driver.
type gpus struct {
	*history
	t    *testing.T
	stop func()
}

// newGPUs has the class count as GPUs by the policy, so that it serves no plain requests.
func newGPUs(t *testing.T, policy string) *gpus {
	g := &gpus{history: newFixture(t).record(), t: t}
	g.addDeviceClass()
	g.writePolicy("deviceClasses: {" + g.namespace + ": " + gpuName + "}\n" + policy)
	return g
}

func (g *gpus) decode(text string, into any) {
	text = strings.NewReplacer("$GPU", g.namespace, "$DRIVER", g.driver(), "\t", " ").Replace(text)
	must(g.t, yaml.UnmarshalStrict([]byte(text), into))
}

// addGPUNode adds a node with one device for each model.
func (g *gpus) addGPUNode(node string, models ...string) {
	g.addNode(node, "99")
	var devices []string
	for i, model := range models {
		devices = append(devices, fmt.Sprintf("{name: gpu-%d, attributes: {model: {string: %s}}}", i, model))
	}
	g.addSlices(node, "nodeName: "+g.nodeName(node)+", devices: ["+strings.Join(devices, ",")+"]")
}

func (g *gpus) addSlices(pool string, specs ...string) {
	for i, spec := range specs {
		slice := &resourcev1.ResourceSlice{ObjectMeta: named(fmt.Sprint(g.nodeName(pool), "-", i))}
		g.decode("{driver: $DRIVER, "+spec+"}", &slice.Spec)
		slice.Spec.Pool = resourcev1.ResourcePool{Name: pool, ResourceSliceCount: int64(len(specs))}
		createTemporary(g.fixture, shared.Client.ResourceV1().ResourceSlices(), slice)
	}
}

func (g *gpus) spec(request string) (spec resourcev1.ResourceClaimSpec) {
	g.decode("{devices: {requests: [{name: gpus, "+request+"}]}}", &spec)
	return spec
}

// asking returns a change that has a claim with a request made for a pod.
func (g *gpus) asking(request string) podChange {
	template := create(g.t, shared.Client.ResourceV1().ResourceClaimTemplates(g.namespace),
		&resourcev1.ResourceClaimTemplate{
			ObjectMeta: metav1.ObjectMeta{GenerateName: "gpus-"},
			Spec:       resourcev1.ResourceClaimTemplateSpec{Spec: g.spec(request)},
		})
	return func(p *v1.Pod) {
		p.Spec.ResourceClaims = []v1.PodResourceClaim{{Name: "gpus", ResourceClaimTemplateName: &template.Name}}
	}
}

// sharing returns a change that has a pod use a new claim with a name.
func (g *gpus) sharing(name, request string) podChange {
	claim := &resourcev1.ResourceClaim{ObjectMeta: named(name), Spec: g.spec(request)}
	create(g.t, shared.Client.ResourceV1().ResourceClaims(g.namespace), claim)
	return claiming(name)
}

func someGPUs(count int) string {
	return fmt.Sprintf("exactly: {deviceClassName: $GPU, count: %d}", count)
}

func ofModel(model string) string {
	const selector = `{cel: {expression: 'device.attributes["$DRIVER"].model == %q'}}`
	return fmt.Sprintf("deviceClassName: $GPU, selectors: ["+selector+"]", model)
}

func oneOfModel(model string) string { return "exactly: {" + ofModel(model) + "}" }

func requesting(name string, count int) podChange {
	return func(p *v1.Pod) { request(&p.Spec.Containers[0], name, count) }
}

func request(c *v1.Container, name string, count int) {
	amount := *resource.NewQuantity(int64(count), resource.DecimalSI)
	c.Resources.Requests[v1.ResourceName(name)] = amount
	c.Resources.Limits = v1.ResourceList{v1.ResourceName(name): amount}
}

// servePlainRequests has the test's class meet plain requests for GPUs.
func (f *fixture) servePlainRequests() {
	patch := fmt.Sprintf(`{"spec": {"extendedResourceName": %q}}`, gpuName)
	mergePatch(f.t, shared.Client.ResourceV1().DeviceClasses(), f.namespace, patch)
}

func (g *gpus) addPluginNode(name string, count string) {
	resources := cpus("99")
	resources[gpuName] = resource.MustParse(count)
	must(g.t, shared.AddNodes(g.t.Context(), cluster.NewNode(g.nodeName(name), 0, resources)))
}

// start returns once the scheduler has read the cluster.
func (g *gpus) start() {
	starts := func() int { return strings.Count(g.log.String(), "msg=scheduling") }
	before := starts()
	g.stop = g.schedule()
	eventually(g.t, func() string { return unless(starts() > before, "the scheduler has not started") })
}

func (g *gpus) restart() {
	g.stop()
	g.start()
}

// awaitGPUs waits until the latest scheduler's metrics give an amount of GPUs for a queue, or with "" for the cluster.
func (g *gpus) awaitGPUs(metric, queue, amount string) {
	g.t.Helper()
	labels := `resource="` + gpuName + `"`
	if queue != "" {
		labels = `queue="root.` + queue + `",` + labels
	}
	awaitIn(g.t, func() string {
		urls := regexp.MustCompile(`http=(\S+)`).FindAllStringSubmatch(g.log.String(), -1)
		metrics := body(g.t, urls[len(urls)-1][1]+"/metrics")()
		return strings.Join(regexp.MustCompile(`(?m)^`+metric+`\{.*`).FindAllString(metrics, -1), ";") + ";"
	}, metric+"{"+labels+"} "+amount+";")
}

func (g *gpus) awaitUsed(queue, amount string) {
	g.t.Helper()
	g.awaitGPUs("allot_queue_used", queue, amount)
}

func (g *gpus) listClaims() []resourcev1.ResourceClaim {
	list, err := shared.Client.ResourceV1().ResourceClaims(g.namespace).List(g.t.Context(), metav1.ListOptions{})
	must(g.t, err)
	return list.Items
}

// devicesOf returns the devices that are reserved for a pod, as "POOL/DEVICE".
func (g *gpus) devicesOf(pod string) string {
	var devices []string
	for _, claim := range g.listClaims() {
		for _, user := range claim.Status.ReservedFor {
			for _, result := range claim.Status.Allocation.Devices.Results {
				if user.Name == pod {
					devices = append(devices, result.Pool+"/"+result.Device)
				}
			}
		}
	}
	return strings.Join(devices, " ")
}

func (g *gpus) wantDevices(pod, want string) {
	g.t.Helper()
	if got := g.devicesOf(pod); got != want {
		g.t.Fatalf("%s has the devices %q, not %q", pod, got, want)
	}
}

const overMaximum = "maximum of . " + gpuName

func TestNoClaimPassesAMaximum(t *testing.T) {
	g := newGPUs(t, "queues: {a: {maximum: {nvidia.com/gpu: 2}}, b: {maximum: {nvidia.com/gpu: 3}}}")
	second := &resourcev1.DeviceClass{ObjectMeta: named(g.namespace + "-any")}
	createTemporary(g.fixture, shared.Client.ResourceV1().DeviceClasses(), second)
	g.addGPUNode("large", "old", "old", "old", "old", "old", "old")
	g.addGPUNode("small", "new", "new", "new")
	g.start()
	g.awaitGPUs("allot_cluster_capacity", "", "9")
	one := g.asking(someGPUs(1))
	g.addPods("p", 5, "1", inQueue("a"), one, g.onlyOn("large"))
	g.awaitStandings(tally{"running": 2, "QueueFull": 3})
	for name, request := range map[string]string{
		"second-class": "exactly: {deviceClassName: $GPU-any}",
		"listed":       "firstAvailable: [{name: a, " + ofModel("new") + "}, {name: b, deviceClassName: $GPU-any}]",
		"all":          "exactly: {deviceClassName: $GPU-any, allocationMode: All}",
	} {
		g.addPod(name, "1", inQueue("a"), g.asking(request))
		g.await(name, overMaximum)
	}
	g.addPod("named", "1", inQueue("a"), g.sharing("named", someGPUs(1)))
	g.await("named", overMaximum)
	g.awaitUsed("a", "2")

	// The first alternative is more than the queue may have, and the second is all that one node has.
	g.addPod("fallback", "1", inQueue("b"), g.asking(`firstAvailable: [
		{name: four, deviceClassName: $GPU, count: 4}, {name: all, deviceClassName: $GPU, allocationMode: All}]`))
	g.await("fallback", "on small")
	g.awaitUsed("b", "3")

	g.restart()
	g.awaitUsed("a", "2")
	g.awaitUsed("b", "3")
	g.outlastDelays("a")
	g.awaitGPUs("allot_cluster_used", "", "5")
}

func TestSharedClaimIsChargedOnce(t *testing.T) {
	g := newGPUs(t, "queues: {a: {maximum: {nvidia.com/gpu: 2}}, b: {}}")
	g.addGPUNode("n", "x", "x", "x")
	both := g.sharing("both", someGPUs(2))
	g.addPods("first", 3, "1", inQueue("a"), both)
	g.start()
	g.awaitStandings(tally{"running": 3})
	g.addPod("later", "1", inQueue("b"), both)
	g.await("later", "on n")
	g.awaitUsed("a", "2")
	g.restart()
	g.awaitUsed("a", "2")
	g.awaitGPUs("allot_cluster_used", "", "2")
	for _, pod := range g.listPods() {
		if pod.Name != "later" {
			g.deletePod(pod.Name, 0)
		}
	}
	g.awaitUsed("b", "2")
	g.awaitGPUs("allot_cluster_used", "", "2")
}

func TestPartsOfADeviceCountAsParts(t *testing.T) {
	g := newGPUs(t, "queues: {shares: {maximum: {nvidia.com/gpu: 1}}, cuts: {maximum: {nvidia.com/gpu: 1}}, plain: {}}")
	g.addPluginNode("plugin", "2")
	g.start()
	g.runPod("plain", "1", inQueue("plain"), requesting(gpuName, 1))

	// The first divisible device changes the unit under a scheduler that runs.
	g.addNode("shared", "99")
	const shareable = "allowMultipleAllocations: true, capacity: {memory: {value: 80Gi}}"
	g.addSlices("shared",
		"nodeName: "+g.nodeName("shared")+", devices: [{name: a, "+shareable+"}, {name: b, "+shareable+"}]")
	quarter := g.asking("exactly: {deviceClassName: $GPU, capacity: {requests: {memory: 20Gi}}}")
	g.runPod("alone", "1", inQueue("shares"), quarter)
	g.awaitUsed("shares", "0.25")
	g.addPods("share", 4, "1", inQueue("shares"), quarter)
	g.awaitStandings(tally{"running": 5, "QueueFull": 1})

	if otherRelease() == 34 {
		t.Skip("this release has counters and devices in one slice, which later allocators do not read")
	}
	g.addNode("cut", "99")
	var sets, devices []string
	for _, gpu := range []string{"a", "b"} {
		sets = append(sets, "{name: "+gpu+", counters: {memory: {value: 40Gi}}}")
		for i, size := range []int{40, 20, 20, 10, 10} {
			const device = `{name: %s-%d, attributes: {model: {string: g%d}},
				consumesCounters: [{counterSet: %[1]s, counters: {memory: {value: %[3]dGi}}}]}`
			devices = append(devices, fmt.Sprintf(device, gpu, i, size))
		}
	}
	onNode := "nodeName: " + g.nodeName("cut")
	g.addSlices("cut", onNode+", sharedCounters: ["+strings.Join(sets, ",")+"]",
		onNode+", devices: ["+strings.Join(devices, ",")+"]")
	g.awaitGPUs("allot_cluster_capacity", "", "6")
	partition := func(model string) podChange {
		const guarded = `'"model" in device.attributes["$DRIVER"] && device`
		return g.asking(strings.Replace(oneOfModel(model), "'device", guarded, 1))
	}
	g.runPod("half", "1", inQueue("cuts"), partition("g20"))
	g.addPods("cut", 3, "1", inQueue("cuts"), partition("g10"))
	g.awaitStandings(tally{"running": 8, "QueueFull": 2})

	awaitOneEach := func() {
		for _, queue := range []string{"shares", "cuts", "plain"} {
			g.awaitUsed(queue, "1")
		}
	}
	awaitOneEach()
	g.restart()
	awaitOneEach()
}

func TestExtendedResourceIsServedInAMixedCluster(t *testing.T) {
	g := newGPUs(t, "queues: {a: {maximum: {nvidia.com/gpu: 5}}}")
	g.addPluginNode("plugin", "2")
	g.addGPUNode("dra", "x", "x", "x", "x")
	g.start()
	g.addPods("p", 2, "1", inQueue("a"), requesting(gpuName, 2))
	g.awaitStandings(tally{"running": 1})
	g.addPod("early", "1", inQueue("a"), requesting(gpuName, 1))
	g.await("early", "only to resource claims")

	g.servePlainRequests()
	g.awaitStandings(tally{"running": 3})
	g.awaitUsed("a", "5")
	for _, pod := range g.listPods() {
		status, devices := pod.Status.ExtendedResourceClaimStatus, strings.Fields(g.devicesOf(pod.Name))
		want := 0
		if g.state(&pod) == "on dra" {
			want = int(pod.Spec.Containers[0].Resources.Requests.Name(gpuName, "").Value())
		}
		if len(devices) != want || (status != nil) != (want > 0) {
			t.Errorf("%s is %s, with the devices %v and the status %v", pod.Name, g.state(&pod), devices, status)
		}
	}
	// Every class also answers to a name of its own, which is no way around the maximum.
	g.addPod("implicit", "1", inQueue("a"), requesting(resourcev1.ResourceDeviceClassPrefix+g.namespace, 1))
	g.await("implicit", overMaximum)
	g.restart()
	g.awaitUsed("a", "5")
	g.deletePod("early", 0)
	g.await("implicit", "on dra")
	g.awaitUsed("a", "5")
}

func TestLeftoverClaimForAnExtendedResourceIsDeleted(t *testing.T) {
	g := newGPUs(t, "queues: {a: {}}")
	g.servePlainRequests()
	g.addGPUNode("dra", "x")
	pod := create(t, g.pods, g.pod("pod", "1", inQueue("a"), requesting(gpuName, 1)))
	left := &resourcev1.ResourceClaim{ObjectMeta: named("left"), Spec: g.spec(someGPUs(1))}
	left.Annotations = map[string]string{resourcev1.ExtendedResourceClaimAnnotation: "true"}
	left.Finalizers = []string{resourcev1.Finalizer}
	left.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(pod, v1.SchemeGroupVersion.WithKind("Pod"))}
	g.allocate(create(t, shared.Client.ResourceV1().ResourceClaims(g.namespace), left), "dra")
	g.start()
	g.await("pod", "on dra")
	if claims := g.listClaims(); len(claims) != 1 || claims[0].Name == "left" {
		t.Errorf("the claims are %v", claims)
	}
}

func TestPlaceholdersKeepGPUsThatAClassServes(t *testing.T) {
	g := newGPUs(t, "queues: {a: {}}")
	g.servePlainRequests()
	g.addGPUNode("dra", "x", "x")
	g.start()
	const groups = `[{"name": "workers", "minMember": 2, "minResource": {"cpu": "1", "nvidia.com/gpu": "1"}}]`
	g.addPod("driver", "1", inQueue("a"), inJob("j"), withAnnotation(gangspec.TaskGroupsKey, groups))
	g.await("driver", "on dra")
	g.addPod("other", "1", inQueue("a"), requesting(gpuName, 1))
	g.await("other", "^Unschedulable")
	g.addPods("worker", 2, "1", inQueue("a"), inJob("j"), requesting(gpuName, 1),
		withAnnotation(gangspec.TaskGroupNameKey, "workers"))
	g.awaitStandings(tally{"running": 3, "other Unschedulable": 1})
}

func TestGangSharesAClaimThatIsNotAllocatedYet(t *testing.T) {
	g := newGPUs(t, "queues: {a: {maximum: {nvidia.com/gpu: 3}}}")
	g.addNode("roomy", "99")
	g.addNode("tight", "2")
	g.addDevices("tight", 2)
	g.start()
	g.addPods("local", 6, "1", inQueue("a"), inGang("local", "6"), g.sharing("local", someGPUs(2)))
	g.awaitStandings(tally{"Unschedulable": 6})
	g.addDevices("roomy", 2)
	g.awaitStandings(tally{"running": 6})
	g.awaitUsed("a", "2")

	// No node has the CPUs for two of these.
	g.addSlices("fabric", "allNodes: true, devices: [{name: link}]")
	for _, node := range []string{"b", "c"} {
		g.addNode(node, "99")
	}
	g.addPods("wide", 3, "50", inQueue("a"), inGang("wide", "3"), g.sharing("wide", someGPUs(1)))
	g.awaitStandings(tally{"running": 9})
	g.awaitUsed("a", "3")
	for _, claim := range g.listClaims() {
		if users := len(claim.Status.ReservedFor); users != map[string]int{"local": 6, "wide": 3}[claim.Name] {
			t.Errorf("%s is reserved for %d pods", claim.Name, users)
		}
	}
	g.log.wantNoWarning(t)
}

func TestPreferredAlternativeIsTakenWhereverItIsFree(t *testing.T) {
	g := newGPUs(t, "queues: {a: {}}")
	for i := range 6 {
		g.addGPUNode(fmt.Sprint("old-", i), "old")
	}
	g.addGPUNode("z-new", "old", "new")
	either := g.asking("firstAvailable: [{name: a, " + ofModel("new") + "}, {name: b, " + ofModel("old") + "}]")
	g.start()
	g.runPod("first", "1", inQueue("a"), either)
	g.wantDevices("first", "z-new/gpu-1")
	g.runPod("second", "1", inQueue("a"), either)
}

const reclaimsGPUs = `preemption: {reclaim: guarantee}
eviction: {guaranteeDelay: 0s}
queues: {batch: {}, prod: {guarantee: {nvidia.com/gpu: 2}}}`

func TestReclaimTakesOnlyTheHoldersOfDevicesThatWillDo(t *testing.T) {
	g := newGPUs(t, reclaimsGPUs)
	g.addGPUNode("n", "old", "new", "old", "old")
	g.start()
	// The oldest pod would be the last choice, if any device would do.
	g.runPod("has-new", "1", inQueue("batch"), g.asking(oneOfModel("new")))
	g.runPod("has-old", "1", inQueue("batch"), g.asking(oneOfModel("old")))
	g.runPod("has-old-too", "1", inQueue("batch"), g.asking(oneOfModel("old")))
	g.addPod("preemptor", "1", inQueue("prod"), g.asking(oneOfModel("new")))
	g.addPod("hopeless", "1", inQueue("prod"), g.asking(oneOfModel("absent")))
	g.wantQuiet("batch", tally{"preemptor running": 1, "hopeless Unschedulable": 1}, tally{"has-new": 1})
	g.wantDevices("preemptor", "n/gpu-1")
}

func TestReclaimTakesEveryUserOfASharedClaim(t *testing.T) {
	g := newGPUs(t, reclaimsGPUs)
	g.servePlainRequests()
	g.addGPUNode("n", "x", "x")
	g.start()
	both := g.sharing("both", someGPUs(2))
	for _, name := range []string{"one", "two"} {
		g.runPod(name, "1", inQueue("batch"), both)
	}
	g.runPod("bystander", "1", inQueue("batch"))
	g.addPods("member", 2, "1", inQueue("prod"), inGang("gang", "2"), requesting(gpuName, 1))
	g.wantQuiet("batch", tally{"gang running": 2}, tally{"one": 1, "two": 1})
}

func TestReclaimedDeviceIsKeptUntilItIsFreed(t *testing.T) {
	g := newGPUs(t, reclaimsGPUs)
	g.addGPUNode("n", "x", "x")
	g.start()
	one := g.asking(someGPUs(1))
	g.runPod("stays", "1", inQueue("batch"), one)
	g.runPod("victim", "1", inQueue("batch"), g.sharing("slow", someGPUs(1)))
	// Without its finalizer the controller leaves the claim allocated, so the test says when it is freed.
	claims := shared.Client.ResourceV1().ResourceClaims(g.namespace)
	mergePatch(t, claims, "slow", `{"metadata": {"finalizers": null, "ownerReferences": null}}`)
	g.addPod("competitor", "1", inQueue("batch"), one)
	g.await("competitor", "^Unschedulable")
	g.addPod("preemptor", "1", inQueue("prod"), one)
	waiting := tally{"victim terminating": 0, "victim running": 0, "preemptor running": 0, "competitor running": 0}
	g.wantQuiet("batch", waiting, tally{"victim": 1})
	g.restart()
	g.wantQuiet("batch", waiting, tally{"victim": 1})

	mergePatch(t, claims, "slow", `{"status": {"allocation": null, "reservedFor": null}}`, "status")
	g.wantQuiet("batch", tally{"preemptor running": 1, "competitor running": 0}, tally{"victim": 1})
	if strings.Contains(g.log.String(), "cancel") {
		t.Error("the preemption was cancelled")
	}
}

func TestReservationGathersDevicesForALargeClaim(t *testing.T) {
	g := newGPUs(t, "queues: {a: {}}")
	g.addGPUNode("n", "x", "x", "x")
	g.start()
	one := g.asking(someGPUs(1))
	for i := range 3 {
		g.runPod(fmt.Sprint("old-", i), "1", inQueue("a"), one)
	}
	g.addPod("large", "1", inQueue("a"), g.asking(someGPUs(3)))
	g.await("large", "^Unschedulable")
	g.addPods("small", 3, "1", inQueue("a"), one)
	for i := range 3 {
		g.deletePod(fmt.Sprint("old-", i), 0)
		g.outlastDelays("a")
	}
	g.await("large", "on n")
}
