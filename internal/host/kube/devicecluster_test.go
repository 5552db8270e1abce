package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	apiwatch "k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"
	"sigs.k8s.io/yaml"

	"github.com/allot-scheduler/allot/internal/host/kube/claims"
	"github.com/allot-scheduler/allot/internal/host/kube/keys"
	"github.com/allot-scheduler/allot/internal/host/kube/watch"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

// A watch of the fake API server panics once it is 100 events behind, and one turn may write more claims than that.
func init() { apiwatch.DefaultChanSize = 1000 }

// deviceCluster is a cluster whose devices are in a fake API server, on the clock of a synctest bubble. The test also
// plays the controller that frees claims. The class "gpu" has the driver "d", and serves plain requests for GPUs.
type deviceCluster struct {
	*cluster
	client *fake.Clientset
	stop   context.CancelFunc
	nodes  []*v1.Node
	// mayMakeClaims and keepsStatus are the rights and the feature that extended resources need.
	mayMakeClaims, keepsStatus bool

	victims   []string
	cancelled int
	// afterTurn, if set, checks what must always hold.
	afterTurn func()
}

func withDevices(t *testing.T, policyText string, test func(*deviceCluster)) {
	synctest.Test(t, func(t *testing.T) {
		c := &deviceCluster{cluster: &cluster{t: t}, client: fake.NewSimpleClientset()}
		c.mayMakeClaims, c.keepsStatus, c.refused = true, true, map[string]bool{}
		c.serveClaimsAndPods()
		c.addClass("gpu",
			`extendedResourceName: nvidia.com/gpu, selectors: [{cel: {expression: 'device.driver == "d"'}}]`)
		c.lead(readPolicy(t, "submit: everyone\n"+policyText))
		test(c)
	})
}

func (c *deviceCluster) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

func (c *deviceCluster) decode(text string, into any) {
	c.t.Helper()
	c.must(yaml.UnmarshalStrict([]byte("{"+strings.ReplaceAll(text, "\t", " ")+"}"), into))
}

func (c *deviceCluster) serveClaimsAndPods() {
	version := 0
	c.client.PrependReactor("*", "resourceclaims", func(action clienttesting.Action) (bool, runtime.Object, error) {
		write, isWrite := action.(clienttesting.CreateAction)
		if !isWrite {
			return false, nil, nil
		}
		claim := write.GetObject().(*resourcev1.ResourceClaim)
		stored, err := c.client.Tracker().Get(action.GetResource(), "ns", claim.Name)
		if err == nil && stored.(metav1.Object).GetResourceVersion() != claim.ResourceVersion {
			return true, nil, apierrors.NewConflict(action.GetResource().GroupResource(), claim.Name, nil)
		}
		version++
		claim.ResourceVersion = fmt.Sprint(version)
		if claim.Name == "" {
			claim.Name = claim.GenerateName + claim.ResourceVersion
		}
		if claim.UID == "" {
			claim.UID = types.UID(claim.ResourceVersion)
		}
		return false, nil, nil
	})
	c.client.PrependReactor("*", "pods", func(action clienttesting.Action) (bool, runtime.Object, error) {
		name := action.(clienttesting.GetAction).GetName()
		pod := c.Cluster.Pod("ns/" + name).DeepCopy()
		if pod == nil {
			return true, nil, apierrors.NewNotFound(action.GetResource().GroupResource(), name)
		}
		if patch, isPatch := action.(clienttesting.PatchAction); isPatch && c.keepsStatus {
			err := json.Unmarshal(patch.GetPatch(), pod)
			c.scheduler.owner.Post(func() {
				if current := c.Cluster.Pod("ns/" + name).DeepCopy(); current != nil {
					current.Status.ExtendedResourceClaimStatus = pod.Status.ExtendedResourceClaimStatus
					c.put(current)
				}
			})
			return true, pod, err
		}
		return true, pod, nil
	})
}

// lead starts a new scheduler, which finds the cluster as it is.
func (c *deviceCluster) lead(p *policy.Policy) {
	var pods []*v1.Pod
	if c.stop != nil {
		c.stop()
		synctest.Wait()
		pods = c.pods()
	}
	ctx, stop := context.WithCancel(c.t.Context())
	watchable := claims.Config{Client: c.client, Devices: true, ExtendedResources: c.mayMakeClaims}
	offline, err := newOffline(ctx, offlineConfig(p), time.Now(), func(*Offline) claims.Config { return watchable })
	c.must(err)
	c.Offline, c.stop = offline, stop
	c.Writer.OnEvict = func(pod *v1.Pod) { c.victims = append(c.victims, pod.Name) }
	c.Writer.OnEvent = func(e *v1.Event) {
		if e.Reason == keys.EventPreemptionCancelled {
			c.cancelled++
			c.t.Log(e.InvolvedObject.Name, e.Message)
		}
	}
	c.Writer.Refuse = func(pod *v1.Pod) error {
		if c.refused[pod.Name] {
			return fmt.Errorf("pods %q is forbidden", pod.Name)
		}
		return nil
	}
	for _, node := range c.nodes {
		c.Cluster.Put(watch.NodeKind, node)
	}
	for _, pod := range pods {
		c.put(pod)
	}
	if !c.scheduler.broker.Start(ctx) {
		c.t.Fatal("the broker has not started")
	}
	c.Start()
}

func (c *deviceCluster) restart() { c.lead(c.scheduler.Policy()) }

// run lets some time pass, in steps that are short against every delay.
func (c *deviceCluster) run(length time.Duration) {
	for end := time.Now().Add(length); ; time.Sleep(max(length/20, 10*time.Millisecond)) {
		for turns, quiet := 0, 0; quiet < 3; turns++ {
			if turns == 1000 {
				c.t.Fatal("the scheduler does not come to rest")
			}
			synctest.Wait()
			c.Now = time.Now()
			_, more := c.Decide(c.t.Context())
			c.SyncStatuses(c.t.Context())
			synctest.Wait()
			quiet++
			if more {
				quiet = 0
			}
			if c.afterTurn != nil {
				c.afterTurn()
			}
		}
		if !time.Now().Before(end) {
			return
		}
	}
}

func (c *deviceCluster) want(standings string) {
	c.t.Helper()
	c.run(100 * time.Millisecond)
	c.cluster.want(standings)
}

func (c *deviceCluster) wantVictims(names ...string) {
	c.t.Helper()
	if got := slices.Sorted(slices.Values(c.victims)); !slices.Equal(got, names) || c.cancelled > 0 {
		c.t.Fatalf("the victims are %v and not %v, and %d plans were cancelled", got, names, c.cancelled)
	}
}

// used returns the GPUs that a queue is charged.
func (c *deviceCluster) used(queue string) float64 {
	for _, q := range c.scheduler.viewer.copyTree()().Queues {
		if q.Path == "root."+queue {
			return q.Used[resource.GPUName]
		}
	}
	return 0
}

func (c *deviceCluster) wantUsed(queue string, want float64) {
	c.t.Helper()
	c.run(0)
	if got := c.used(queue); got != want {
		c.t.Fatalf("%s is charged %v GPUs, not %v", queue, got, want)
	}
}

func (c *deviceCluster) addClass(name, spec string) {
	class := &resourcev1.DeviceClass{ObjectMeta: metav1.ObjectMeta{Name: name}}
	c.decode(spec, &class.Spec)
	c.must(c.client.Tracker().Add(class))
}

// addSlice adds a pool with one slice of the driver "d", unless its spec names another.
func (c *deviceCluster) addSlice(pool, spec string) {
	slice := &resourcev1.ResourceSlice{ObjectMeta: metav1.ObjectMeta{Name: pool}}
	slice.Spec.Driver, slice.Spec.Pool = "d", resourcev1.ResourcePool{Name: pool, ResourceSliceCount: 1}
	c.decode(spec, &slice.Spec)
	_ = c.client.ResourceV1().ResourceSlices().Delete(c.t.Context(), pool, metav1.DeleteOptions{}) // if it is there
	c.must(c.client.Tracker().Add(slice))
}

// addNode adds a node of 8 CPUs with one device for each model. Those of the model "shared" have 4 of memory to share.
func (c *deviceCluster) addNode(name string, models ...string) {
	c.nodes = append(c.nodes, newNode(name, 8))
	c.Cluster.Put(watch.NodeKind, c.nodes[len(c.nodes)-1])
	c.setDevices(name, models...)
}

func (c *deviceCluster) setDevices(node string, models ...string) {
	var devices []string
	for i, model := range models {
		device := fmt.Sprintf("name: g%d, attributes: {model: {string: %s}}", i, model)
		if model == "shared" {
			device += ", allowMultipleAllocations: true, capacity: {memory: {value: 4}}"
		}
		devices = append(devices, "{"+device+"}")
	}
	c.addSlice(node, "nodeName: '"+node+"', devices: ["+strings.Join(devices, ",")+"]")
}

func gpus(count int, model string) string {
	text := fmt.Sprint("deviceClassName: gpu, allocationMode: ExactCount, count: ", count)
	if model != "" {
		text += fmt.Sprintf(`, selectors: [{cel: {expression: 'device.attributes["d"].model == %q'}}]`, model)
	}
	return text
}

func exactly(request string) string { return "exactly: {" + request + "}" }

func inQueue(queue string) string { return "metadata: {labels: {allot.dev/queue: " + queue + "}}" }

func plainGPUs(count int) string {
	return fmt.Sprintf("spec: {containers: [{name: main, resources: {requests: {cpu: 1, nvidia.com/gpu: %d}}}]}", count)
}

func using(claim string) string {
	return "spec: {resourceClaims: [{name: c, resourceClaimName: " + claim + "}]}"
}

func (c *deviceCluster) addClaim(name, request string, owners ...metav1.OwnerReference) {
	claim := &resourcev1.ResourceClaim{ObjectMeta: metav1.ObjectMeta{Name: name, OwnerReferences: owners}}
	c.decode("devices: {requests: [{name: r, "+request+"}]}", &claim.Spec)
	_, err := c.client.ResourceV1().ResourceClaims("ns").Create(c.t.Context(), claim, metav1.CreateOptions{})
	c.must(err)
}

// addClaiming adds a pod of one CPU with its own claim.
func (c *deviceCluster) addClaiming(name, queue, request string, changes ...string) {
	pod := c.pod(name, 1, append(changes, inQueue(queue),
		"spec: {resourceClaims: [{name: c, resourceClaimTemplateName: t}]}",
		"status: {resourceClaimStatuses: [{name: c, resourceClaimName: "+name+"}]}")...)
	c.addClaim(name, request, *metav1.NewControllerRef(pod, v1.SchemeGroupVersion.WithKind("Pod")))
	c.put(pod)
}

func (c *deviceCluster) claims() []resourcev1.ResourceClaim {
	list, err := c.client.ResourceV1().ResourceClaims("ns").List(c.t.Context(), metav1.ListOptions{})
	c.must(err)
	return list.Items
}

// freeClaims does what Kubernetes's controllers do for the pods that have gone.
func (c *deviceCluster) freeClaims() {
	client := c.client.ResourceV1().ResourceClaims("ns")
	hasGone := func(user resourcev1.ResourceClaimConsumerReference) bool {
		return c.Cluster.Pod("ns/"+user.Name) == nil
	}
	for _, claim := range c.claims() {
		if owner := metav1.GetControllerOf(&claim); owner != nil && c.Cluster.Pod("ns/"+owner.Name) == nil {
			c.must(client.Delete(c.t.Context(), claim.Name, metav1.DeleteOptions{}))
		} else if slices.ContainsFunc(claim.Status.ReservedFor, hasGone) {
			claim.Status.ReservedFor = slices.DeleteFunc(claim.Status.ReservedFor, hasGone)
			if len(claim.Status.ReservedFor) == 0 {
				claim.Status.Allocation = nil
			}
			_, err := client.UpdateStatus(c.t.Context(), &claim, metav1.UpdateOptions{})
			c.must(err)
		}
	}
}
