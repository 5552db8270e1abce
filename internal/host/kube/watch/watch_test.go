package watch

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/allot-scheduler/allot/internal/host/kube/keys"
	"github.com/allot-scheduler/allot/internal/host/kube/translate/gangspec"
)

// podAt is named after its version.
func podAt(version string) *v1.Pod {
	meta := metav1.ObjectMeta{Namespace: "ns", Name: version, UID: types.UID(version), ResourceVersion: version}
	return &v1.Pod{ObjectMeta: meta}
}

func TestPruningForgetsWhatHasGone(t *testing.T) {
	w := NewMemory(func() {})
	w.Put(PodKind, podAt("1"))
	w.Put(PodKind, podAt("2"))
	w.Delete(PodKind, podAt("1"))
	w.groupChanged(parseGroupKey(gangspec.Volcano, "ns/group"), nil, nil)
	w.PruneChanges()
	w.RequeuePod("ns/1")
	changes := w.TakeChanges()
	if !slices.Equal(changes.Pods.Keys, []string{"ns/2", "ns/1"}) || len(changes.PodGroups.Keys) > 0 {
		t.Errorf("the changes are %+v", changes)
	}
}

func TestOnlyAChangeToWhatAnOwnerNamesConcernsItsPods(t *testing.T) {
	w, pod := NewMemory(func() {}), podAt("1")
	pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "batch/v1", Kind: "Job", Name: "job", UID: "job"}}
	w.Put(PodKind, pod)
	putJob := func(label string) Changes {
		meta := metav1.ObjectMeta{Namespace: "ns", Name: "job", UID: "job", Labels: map[string]string{label: "a"}}
		w.Put(JobKind, &batchv1.Job{ObjectMeta: meta})
		return w.TakeChanges()
	}
	putJob("colour")
	if changed := putJob("size").Pods.Keys; len(changed) > 0 {
		t.Errorf("a label without meaning concerns %q", changed)
	}
	if changed := putJob(keys.QueueLabel).Pods.Keys; !slices.Equal(changed, []string{"ns/1"}) {
		t.Errorf("a queue's label concerns %q", changed)
	}
}

func TestPodsThatOneChangeConcernsComeInTheirOrderOfArrival(t *testing.T) {
	meta := func(name string, labels map[string]string) metav1.ObjectMeta {
		return metav1.ObjectMeta{Namespace: "ns", Name: name, UID: types.UID(name), Labels: labels}
	}
	ownedBy := func(version, kind, name string) []metav1.OwnerReference {
		return []metav1.OwnerReference{{APIVersion: version, Kind: kind, Name: name, UID: types.UID(name)}}
	}
	inQueue := map[string]string{keys.QueueLabel: "a"}
	for name, change := range map[string]func(Memory){
		"namespace": func(w Memory) { w.Put(NamespaceKind, &metav1.ObjectMeta{Name: "ns"}) },
		"group":     func(w Memory) { w.groupChanged(parseGroupKey(gangspec.Native, "ns/group"), nil, nil) },
		"class":     func(w Memory) { w.priorityClassChanged("class", &metav1.ObjectMeta{}, nil) },
		"owner":     func(w Memory) { w.ownerChanged(nil, new(meta("cron", inQueue))) },
	} {
		w := NewMemory(func() {})
		var want []string
		for i := range 30 {
			job := &batchv1.Job{ObjectMeta: meta(fmt.Sprint("job", i%3), nil)}
			job.OwnerReferences = ownedBy("batch/v1", "CronJob", "cron")
			w.Put(JobKind, job)
			// The pods of a later second have lower versions, as when the older pods have been changed since.
			pod := podAt(fmt.Sprint(100 - i/10*10 + i%10))
			pod.CreationTimestamp = metav1.Unix(int64(i/10), 0)
			pod.OwnerReferences = ownedBy("batch/v1", "Job", job.Name)
			pod.Spec.PriorityClassName = "class"
			pod.Spec.SchedulingGroup = &v1.PodSchedulingGroup{PodGroupName: new("group")}
			w.Put(PodKind, pod)
			want = append(want, "ns/"+pod.Name)
		}
		w.TakeChanges()
		change(w)
		if got := w.TakeChanges().Pods.Keys; !slices.Equal(got, want) {
			t.Errorf("after a change to their %s the pods come as %q", name, got)
		}
	}
}

func TestAWatchHasCaughtUpOnceItShowsTheListsChangesAndDeletions(t *testing.T) {
	present := &podList{version: "20", newest: "10", pods: map[types.UID]bool{"9": true, "10": true}}
	for seen, want := range map[string]bool{"9": false, "9 10": true, "8 9 10": false, "9 10 21": true} {
		w := NewMemory(func() {})
		for version := range strings.FieldsSeq(seen) {
			w.Put(PodKind, podAt(version))
		}
		if present.isSeenIn(w.pods.GetStore()) != want {
			t.Errorf("having seen %s, it should be %t", seen, want)
		}
	}
}
