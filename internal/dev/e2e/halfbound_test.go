package e2e

import (
	"testing"

	schedulingv1 "k8s.io/api/scheduling/v1"

	"github.com/allot-scheduler/allot/internal/host/kube/translate/gangspec"
)

// halfBind leaves a gang of three on a node of 3 CPUs without its last pod, whose binding is refused until allow
// is called.
func halfBind(t *testing.T, timeout string) (h *history, allow, stop func()) {
	h = newFixture(t).record()
	h.addNode("a", "3")
	allow = h.refuseBindings("train-2")
	h.addPods("train", 4, "1", inGang("train", "3"), withAnnotation(gangspec.TimeoutKey, timeout))
	stop = h.schedule()
	h.await("train-2", "^BindingRefused")
	h.awaitStandings(tally{"running": 2})
	return h, allow, stop
}

func TestRefusedMemberKeepsItsResourcesAndCompletesItsGang(t *testing.T) {
	h, allow, _ := halfBind(t, "1h")
	h.addPod("rival", "1")
	h.await("rival", "^Unschedulable")
	allow()
	h.await("train-2", "on a")
	h.awaitStandings(tally{"train running": 3, "train Unschedulable": 1})
}

func TestGangThatCannotBeBoundWholeIsReleased(t *testing.T) {
	h, _, _ := halfBind(t, "2s")
	h.awaitEvent("train-0", "GangReleased", "not today")
	h.awaitStandings(tally{"running": 0, "terminating": 0, "AwaitingGang": 2})
	h.wantVictims(tally{"train": 2})
	h.runPod("rival", "3")
}

func TestHalfBoundGangIsCompletedFirstAfterARestart(t *testing.T) {
	h, allow, stop := halfBind(t, "1h")
	stop()
	allow()
	h.addPod("rival", "1", h.inNewClass(schedulingv1.PriorityClass{Value: 100}))
	h.schedule()
	h.await("train-2", "on a")
	h.await("rival", "^Unschedulable")
}

func TestHalfBoundGangIsReleasedAfterARestartIfItsResourcesAreGone(t *testing.T) {
	h, allow, stop := halfBind(t, "3s")
	stop()
	allow()
	h.addPod("intruder", "1", h.onNode("a"))
	h.schedule()
	h.awaitEvent("train-0", "GangReleased", "did not fit")
	h.awaitStandings(tally{"train running": 0, "train AwaitingGang": 2})
}

func TestGangThatHasLostAMemberIsNotTakenForHalfBound(t *testing.T) {
	h := newFixture(t).record()
	h.addNode("a", "3")
	h.addPods("train", 4, "1", inGang("train", "3"), withAnnotation(gangspec.TimeoutKey, "300ms"))
	stop := h.schedule()
	h.awaitStandings(tally{"running": 3})
	stop()
	h.deletePod("train-0", 0)
	h.addPod("intruder", "1", h.onNode("a"))
	h.schedule()
	h.wantQuiet("", tally{"train running": 2, "train Unschedulable": 1}, tally{})
}
