package e2e

import (
	"testing"

	v1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/allot-scheduler/allot/internal/host/kube/translate/gangspec"
)

// drainAMember runs an operator's gang of three on the nodes a and b, with a rival waiting. It then drains b, and
// plays the operator, which makes the pod "replacement".
func drainAMember(t *testing.T, hardTimeout string) *history {
	h := newFixture(t).record()
	h.addNode("a", "2")
	h.addNode("b", "1")
	h.schedule()
	member := []podChange{
		inGang("train", "3"),
		withAnnotation(gangspec.TimeoutKey, hardTimeout), withAnnotation(gangspec.StyleKey, "hard"),
		func(p *v1.Pod) {
			p.OwnerReferences = []metav1.OwnerReference{
				{APIVersion: "example.com/v1", Kind: "TrainingJob", Name: "train", UID: "train", Controller: new(true)},
			}
		},
	}
	h.addPods("train", 3, "1", member...)
	h.awaitStandings(tally{"train running": 3})
	h.addPod("rival", "1", h.inNewClass(schedulingv1.PriorityClass{Value: 100}))
	h.await("rival", "^Unschedulable")

	h.patchNode("b", `{"spec": {"unschedulable": true}}`)
	h.await("rival", "cordoned")
	_, current := h.read()
	for _, pod := range current {
		if pod.Spec.NodeName == h.nodeName("b") {
			h.deletePod(pod.Name, 0)
		}
	}
	h.addPod("replacement", "1", member...)
	return h
}

func TestReplacementGetsANewNodeAheadOfOlderAndHigherWork(t *testing.T) {
	h := drainAMember(t, "1h")
	h.await("replacement", "^Unschedulable")
	h.addNode("c", "1")
	h.await("replacement", "on c")
	h.awaitStandings(tally{"train running": 3, "rival Unschedulable": 1})
}

func TestGangWhoseReplacementCannotStartIsReleased(t *testing.T) {
	h := drainAMember(t, "3s")
	h.await("rival", "on a")
	h.await("replacement", "^AwaitingGang")
	h.awaitStandings(tally{"train running": 0, "train terminating": 0})
	h.wantVictims(tally{"train": 2})
	versions, _ := h.read()
	for _, pod := range versions {
		if appOf(pod) == "train" && pod.Spec.NodeName == h.nodeName("a") {
			h.awaitEvent(pod.Name, "GangReleased", "the replacement did not start within 3s")
		}
	}
}
