package e2e

import (
	"fmt"
	"maps"
	"os"
	"path"
	"strconv"
	"testing"
	"time"

	etcd "go.etcd.io/etcd/client/v3"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/yaml"

	"github.com/allot-scheduler/allot/internal/dev/cluster"
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/host/kube/keys"
	"github.com/allot-scheduler/allot/internal/host/kube/translate"
	"github.com/allot-scheduler/allot/internal/host/kube/translate/constraint"
	allotresource "github.com/allot-scheduler/allot/internal/resource"
)

const (
	teams          = 100
	putsPerRequest = 100
	// podsAhead is how many pods may be stored that the API server has not seen.
	podsAhead = 500
)

// largeCluster has no controllers. It is filled through etcd, which is many times quicker than through the API server.
type largeCluster struct {
	*cluster.Cluster
	b    *testing.B
	etcd *etcd.Client
	puts []etcd.Op
	// waiting and running are one pod as the API server has stored it, before and after its start.
	waiting, running *v1.Pod
	workloads        int
}

func newLargeCluster(b *testing.B, nodes int) *largeCluster {
	servers := &cluster.Programs{Path: programPath}
	// The limit is for the servers, which would take twice as much. allot gets the defaults.
	b.Setenv("GOMEMLIMIT", "9GiB")
	started, err := cluster.Start(b.Context(), b.TempDir(), servers.Start)
	must(b, err)
	b.Setenv("GOMEMLIMIT", "")
	b.Cleanup(started.Stop)
	c := &largeCluster{Cluster: started, b: b}
	c.etcd, err = etcd.New(etcd.Config{Endpoints: []string{servers.EtcdURL()}})
	must(b, err)
	b.Cleanup(func() { must(b, c.etcd.Close()) })
	c.makeUsualPods()
	for i := range teams {
		c.store("namespaces", &v1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: teamName(i)}})
	}
	size := v1.ResourceList{v1.ResourceCPU: resource.MustParse("16"), v1.ResourceMemory: resource.MustParse("64Gi")}
	for i := range nodes {
		c.store("minions", cluster.NewNode(machineName(i), i%backlogZones, size))
	}
	return c
}

func teamName(i int) string    { return fmt.Sprint("team-", i%teams) }
func machineName(i int) string { return fmt.Sprintf("pool-general-%05d.compute.example.com", i) }

// makeUsualPods has the API server give a pod its defaults and its managed fields.
func (c *largeCluster) makeUsualPods() {
	text, err := os.ReadFile("testdata/usual-pod.yaml")
	must(c.b, err)
	var usual v1.Pod
	must(c.b, yaml.UnmarshalStrict(text, &usual))
	ctx, pods := c.b.Context(), c.Client.CoreV1().Pods(metav1.NamespaceDefault)
	c.waiting = create(c.b, pods, &usual)
	started := c.waiting.DeepCopy()
	started.Status = usual.Status
	c.running, err = pods.UpdateStatus(ctx, started, metav1.UpdateOptions{FieldManager: "kubelet"})
	must(c.b, err)
	must(c.b, pods.Delete(ctx, usual.Name, atOnce))
}

type storable interface {
	runtime.Object
	metav1.Object
}

// store gives an object its kind, UID and time of creation, and puts it where the API server would.
func (c *largeCluster) store(directory string, object storable) {
	kinds, _, err := scheme.Scheme.ObjectKinds(object)
	must(c.b, err)
	object.GetObjectKind().SetGroupVersionKind(kinds[0])
	object.SetUID(uuid.NewUUID())
	object.SetCreationTimestamp(metav1.Now())
	object.SetResourceVersion("")
	encoded, err := runtime.Encode(protobuf.NewSerializer(scheme.Scheme, scheme.Scheme), object)
	must(c.b, err)
	key := path.Join("/registry", directory, object.GetNamespace(), object.GetName())
	c.puts = append(c.puts, etcd.OpPut(key, string(encoded)))
	if len(c.puts) == putsPerRequest {
		c.flush()
	}
}

func (c *largeCluster) flush() {
	_, err := c.etcd.Txn(c.b.Context()).Then(c.puts...).Commit()
	must(c.b, err)
	c.puts = nil
}

// awaitServer returns once the API server's cache has a pod. A server that falls far behind reads all pods anew, and
// may run out of memory.
func (c *largeCluster) awaitServer(pod *v1.Pod) {
	c.flush()
	eventually(c.b, func() string {
		fromCache := metav1.GetOptions{ResourceVersion: "0"}
		_, err := c.Client.CoreV1().Pods(pod.Namespace).Get(c.b.Context(), pod.Name, fromCache)
		return unless(err == nil, "%v", err)
	})
}

// addWorkloads adds pods that are like a given pod, by turns those of a Deployment, a Job and an indexed Job. A pod
// waits if nodeOf returns "" for its number.
func (c *largeCluster) addWorkloads(pods int, like *v1.Pod, nodeOf func(int) string) {
	for first := 0; first < pods; first += podsPerJob {
		c.workloads++
		template := like.DeepCopy()
		isIndexed := c.addOwners(template)
		for i := range min(podsPerJob, pods-first) {
			pod := template.DeepCopy()
			pod.Name = pod.GenerateName + rand.String(3) + strconv.Itoa(i)
			pod.Spec.NodeName = nodeOf(first + i)
			varyAsKubernetesDoes(pod)
			if isIndexed {
				pod.Labels[batchv1.JobCompletionIndexAnnotation] = strconv.Itoa(i)
				pod.Annotations[batchv1.JobCompletionIndexAnnotation] = strconv.Itoa(i)
				pod.Spec.Hostname = pod.GenerateName + strconv.Itoa(i)
				pod.GenerateName = pod.Spec.Hostname + "-"
			}
			c.store("pods", pod)
			if stored := first + i + 1; stored%podsAhead == 0 || stored == pods {
				c.awaitServer(pod)
			}
		}
	}
}

// addOwners stores the next workload, and makes a pod its template.
func (c *largeCluster) addOwners(pod *v1.Pod) (isIndexed bool) {
	meta := metav1.ObjectMeta{Namespace: teamName(c.workloads), Name: fmt.Sprint("ranker-", c.workloads)}
	pod.Labels["app.kubernetes.io/name"] = meta.Name
	template := v1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: pod.Labels}, Spec: pod.Spec}
	var owner storable
	if c.workloads%3 == 0 {
		deployment := &appsv1.Deployment{ObjectMeta: meta, Spec: appsv1.DeploymentSpec{Template: template}}
		c.store("deployments", deployment)
		pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey] = rand.String(10)
		meta.Name += "-" + pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey]
		meta.OwnerReferences = controlledBy(deployment)
		owner = &appsv1.ReplicaSet{ObjectMeta: meta, Spec: appsv1.ReplicaSetSpec{Template: template}}
		c.store("replicasets", owner)
	} else {
		isIndexed = c.workloads%3 == 2
		spec := batchv1.JobSpec{Template: template, Parallelism: new(int32(podsPerJob))}
		if isIndexed {
			spec.CompletionMode, spec.Completions = new(batchv1.IndexedCompletion), spec.Parallelism
		}
		owner = &batchv1.Job{ObjectMeta: meta, Spec: spec}
		c.store("jobs", owner)
		uid := string(owner.GetUID())
		maps.Copy(pod.Labels, map[string]string{
			batchv1.JobNameLabel: meta.Name, "job-name": meta.Name,
			batchv1.ControllerUidLabel: uid, "controller-uid": uid,
		})
		pod.Finalizers = []string{batchv1.JobTrackingFinalizer}
	}
	pod.Namespace, pod.GenerateName, pod.OwnerReferences = meta.Namespace, owner.GetName()+"-", controlledBy(owner)
	if pod.Status.Phase == v1.PodRunning {
		c.annotateAsBound(pod, owner.GetObjectKind().GroupVersionKind().Kind)
	}
	return isIndexed
}

func controlledBy(owner storable) []metav1.OwnerReference {
	return []metav1.OwnerReference{*metav1.NewControllerRef(owner, owner.GetObjectKind().GroupVersionKind())}
}

// annotateAsBound gives a pod what allot's binding would have written on it.
func (c *largeCluster) annotateAsBound(pod *v1.Pod, ownerKind string) {
	request, err := constraint.Request(pod, allotresource.NewNames())
	must(c.b, err)
	id := translate.Identity{JobKey: translate.JobKey(pod.Namespace, ownerKind, pod.Labels["app.kubernetes.io/name"])}
	maps.Copy(pod.Annotations, translate.JobAnnotations(pod, id, model.JobView{}))
	pod.Annotations[keys.GrantedSizeAnnotation] = translate.SizeOf(pod, request).String()
}

// varyAsKubernetesDoes gives a pod the parts in which it differs from the other pods of its workload.
func varyAsKubernetesDoes(pod *v1.Pod) {
	token := "kube-api-access-" + rand.String(5)
	pod.Spec.Volumes[len(pod.Spec.Volumes)-1].Name = token
	for _, container := range pod.Spec.Containers {
		container.VolumeMounts[len(container.VolumeMounts)-1].Name = token
	}
	for i := range pod.Status.Conditions {
		pod.Status.Conditions[i].LastTransitionTime.Time = time.Now().Add(-time.Duration(rand.Intn(3600)) * time.Second)
	}
	for i := range pod.Status.ContainerStatuses {
		pod.Status.ContainerStatuses[i].ContainerID = "containerd://" + rand.String(64)
	}
	if pod.Status.PodIP != "" {
		pod.Status.PodIP = fmt.Sprintf("2001:db8::%x", rand.Intn(1<<16))
		pod.Status.PodIPs = []v1.PodIP{{IP: pod.Status.PodIP}}
	}
}
