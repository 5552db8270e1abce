package e2e

import (
	"fmt"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/allot-scheduler/allot/internal/host/kube/translate/gangspec"
)

func TestJobWithKueuesSlicesKeepsNeighbouringIndexesInOneRack(t *testing.T) {
	h := newHistory(t)
	h.addRack("a", "1")
	h.addRack("b", "1", "1")
	h.addRack("c", "1")
	stop := h.schedule()
	template := h.pod("", "1", withLabel(appLabel, "train"), runsFor("1h"),
		withAnnotation("kueue.x-k8s.io/podset-slice-required-topology", "example.com/rack"),
		withAnnotation("kueue.x-k8s.io/podset-slice-size", "2"))
	template.Spec.RestartPolicy = v1.RestartPolicyNever
	create(t, shared.Client.BatchV1().Jobs(h.namespace), &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{Name: "train"},
		Spec: batchv1.JobSpec{
			Parallelism: new(int32(4)), Completions: new(int32(4)), CompletionMode: new(batchv1.IndexedCompletion),
			Template: templateOf(template),
		},
	})
	h.awaitState("train", "^AwaitingScaleUp: .*gang of 4 in a part of 2 within one example.com/rack")
	h.wantNeverBound("train")
	h.addRack("d", "1", "1", "1")
	h.awaitStandings(tally{"running": 4})
	racks := func() (byIndex [4]string) {
		for _, pod := range h.listPods() {
			if state := h.state(&pod); pod.Spec.NodeName != "" && pod.DeletionTimestamp == nil {
				byIndex[pod.Labels[batchv1.JobCompletionIndexAnnotation][0]-'0'] = state[:len("on a")]
			}
		}
		return byIndex
	}
	before := racks()
	if before[0] != before[1] || before[2] != before[3] {
		t.Fatalf("the indexes are %q", before)
	}
	stop()
	for _, pod := range h.listPods() {
		if index := pod.Labels[batchv1.JobCompletionIndexAnnotation]; index == "3" {
			h.deletePod(pod.Name, 0)
		}
	}
	h.schedule()
	eventually(t, func() string { return unless(racks() == before, "the indexes are %q, not %q", racks(), before) })
}

func TestVolcanosTierFollowsThePolicysLevels(t *testing.T) {
	h := withPodGroups(t)
	h.writePolicy("nodes: {topology: [zone, example.com/rack]}\nqueues: {a: {}}")
	h.addRack("a", "1")
	h.addRack("b", "1")
	h.schedule()
	h.addGroup(gangspec.Volcano, "train",
		"{minMember: 2, queue: a, networkTopology: {mode: hard, highestTierAllowed: 1}}")
	h.addPods("pod", 2, "1", inGroup(gangspec.Volcano, "train"))
	for i := range 2 {
		h.await(fmt.Sprint("pod-", i), "^AwaitingScaleUp: .*within one example.com/rack")
	}
	h.writePolicy("nodes: {topology: [zone]}\nqueues: {a: {}}")
	h.awaitStandings(tally{"running": 2})
}
