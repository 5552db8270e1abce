package watch

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strconv"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/randfill"

	"github.com/allot-scheduler/allot/internal/host/kube/translate"
)

// randomPod has every field of a pod. Its metadata, spec and status are each one of a few, so that pods are alike.
func randomPod(seed int) *v1.Pod {
	pod := &v1.Pod{}
	for choice, part := range map[int]any{seed % 3: &pod.ObjectMeta, 10 + seed%4: &pod.Spec, 20 + seed%5: &pod.Status} {
		randfill.NewWithSeed(int64(choice)).NilChance(0.2).NumElements(0, 2).MaxDepth(6).Fill(part)
	}
	pod.Namespace, pod.Name = "ns", fmt.Sprint("pod-", seed%7)
	return pod
}

func TestAPodIsUnpackedAsItWasPacked(t *testing.T) {
	w := NewMemory(func() {})
	var versions []*PackedPod
	for seed := range 200 {
		pod := randomPod(seed)
		w.Put(PodKind, pod)
		versions = append(versions, w.PackedPod(translate.Key(pod)))
		if !reflect.DeepEqual(pod, randomPod(seed)) {
			t.Fatalf("packing has changed pod %d", seed)
		}
	}
	for seed, packed := range versions {
		if !reflect.DeepEqual(packed.Unpack(), randomPod(seed)) {
			t.Fatalf("pod %d has become\n%v, from\n%v", seed, packed.Unpack(), randomPod(seed))
		}
	}
}

// runningPod differs from the other pods of its Job as an indexed Job's pods do.
func runningPod(i int) *v1.Pod {
	own := strconv.Itoa(i)
	pod := &v1.Pod{ObjectMeta: metav1.ObjectMeta{
		Namespace: "ns", Name: own, GenerateName: own, UID: types.UID(own), ResourceVersion: own,
		Labels: map[string]string{"index": own}, CreationTimestamp: metav1.Unix(int64(i), 0),
		OwnerReferences: []metav1.OwnerReference{{Kind: "Job", UID: "job"}},
	}}
	pod.Spec.NodeName, pod.Spec.Hostname = own, own
	pod.Spec.Volumes = []v1.Volume{{Name: own, VolumeSource: v1.VolumeSource{Projected: &v1.ProjectedVolumeSource{}}}}
	pod.Spec.Containers = []v1.Container{
		{Name: "main", Env: []v1.EnvVar{{Value: "secret"}}, VolumeMounts: []v1.VolumeMount{{Name: own}}},
	}
	pod.Status = v1.PodStatus{
		Phase: v1.PodRunning, PodIP: own, HostIP: own, StartTime: &pod.CreationTimestamp,
		ContainerStatuses: []v1.ContainerStatus{{Name: "main", ContainerID: own}},
		Conditions:        []v1.PodCondition{{Type: v1.PodReady, LastTransitionTime: pod.CreationTimestamp}},
	}
	return pod
}

// servePages plays an API server that cannot stream a listing, and has one pod on each of three pages.
func servePages(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	w.Header().Set("Content-Type", "application/json")
	switch {
	case query.Has("sendInitialEvents") || query.Get("resourceVersion") == "0":
		w.WriteHeader(http.StatusUnprocessableEntity)
	case query.Has("watch"):
		<-r.Context().Done()
	default:
		page := len(query.Get("continue"))
		list := v1.PodList{ListMeta: metav1.ListMeta{ResourceVersion: "9"}, Items: []v1.Pod{*runningPod(page + 1)}}
		if page < 2 {
			list.Continue = query.Get("continue") + "x"
		}
		_ = json.NewEncoder(w).Encode(list) // the test misses the pod
	}
}

func TestListedPodsAreTrimmedAndShareAllButTheirOwnFields(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(servePages))
	t.Cleanup(server.Close)
	informer := newPodInformer(kubernetes.NewForConfigOrDie(&rest.Config{Host: server.URL}), &outage{})
	go informer.RunWithContext(t.Context())
	cache.WaitForCacheSync(t.Context().Done(), informer.HasSynced)
	first, last := packedIn(informer.GetStore(), "ns/1"), packedIn(informer.GetStore(), "ns/3")
	if first == nil || last == nil {
		t.Fatalf("the pods are %q", informer.GetStore().ListKeys())
	}
	if first.rest != last.rest {
		t.Errorf("two pods of a Job are held as\n%v and\n%v", first.rest, last.rest)
	}
	if pod := last.Unpack(); pod.Spec.NodeName != "3" || len(pod.Spec.Containers[0].Env) > 0 {
		t.Errorf("the last pod is %v", pod)
	}
}

func TestAnIndexIsDroppedOnlyIfALabelRepeatsIt(t *testing.T) {
	const key = batchv1.JobCompletionIndexAnnotation
	for label, want := range map[string]string{"7": "", "8": "7", "": "7"} {
		pod := runningPod(1)
		pod.Labels[key], pod.Annotations = label, map[string]string{key: "7"}
		Trim(pod)
		if got := pod.Annotations[key]; got != want {
			t.Errorf("beside the label %q the annotation is %q", label, got)
		}
	}
}

func TestPluginsSeeUnpackedPods(t *testing.T) {
	w := NewMemory(func() {})
	informer := w.Informer(PodKind)
	byNode := func(object any) ([]string, error) { return []string{object.(*v1.Pod).Spec.NodeName}, nil }
	if err := informer.AddIndexers(cache.Indexers{"node": byNode}); err != nil {
		t.Fatal(err)
	}
	want := runningPod(1)
	w.Put(PodKind, want)
	got, err := corelisters.NewPodLister(informer.GetIndexer()).Pods("ns").Get("1")
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("a lister finds %v, with the error %v", got, err)
	}
	onNode, err := informer.GetIndexer().ByIndex("node", "1")
	if err != nil || !reflect.DeepEqual(onNode, []any{want}) {
		t.Errorf("an index finds %v, with the error %v", onNode, err)
	}
}

func TestAFollowerSeesThePodsThatThereAreAndThoseThatCome(t *testing.T) {
	w := NewMemory(func() {})
	w.Put(PodKind, runningPod(1))
	seen := map[string]string{}
	w.FollowPods(func(key string, pod *v1.Pod) { seen[key] = pod.Spec.NodeName })
	w.Put(PodKind, runningPod(2))
	if !reflect.DeepEqual(seen, map[string]string{"ns/1": "1", "ns/2": "2"}) {
		t.Errorf("it has seen %v", seen)
	}
}
