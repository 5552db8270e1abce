package e2e

import (
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/allot-scheduler/allot/internal/host/kube/keys"
)

// wantDemandWithin checks that the CPUs of a subtree's pods that were bound or triggered scale-up
// never came to more than its quota.
func (h *history) wantDemandWithin(quota int64, queue string) {
	h.t.Helper()
	versions, _ := h.read()
	counted := map[types.UID]int64{}
	total := int64(0)
	for _, pod := range versions {
		standing := h.standing(pod)
		cpu := int64(0)
		isDemand := standing == v1.PodReasonUnschedulable || standing != "" && pod.Spec.NodeName != ""
		if isDemand && strings.HasPrefix(pod.Labels[keys.QueueLabel], queue) {
			cpu = pod.Spec.Containers[0].Resources.Requests.Cpu().Value()
		}
		total += cpu - counted[pod.UID]
		counted[pod.UID] = cpu
		if total > quota {
			h.t.Fatalf("%d CPUs of %s were bound or asked for once %s was %s", total, queue, pod.Name, standing)
		}
	}
}

// slowWithdrawals gives the writes to pods that trigger scale-up the latency of a distant API server, so that
// whatever does not wait for a withdrawal overtakes it.
func (h *history) slowWithdrawals(latency time.Duration) {
	h.beforeRequests(func(request *http.Request) {
		pod, subresource := path.Split(request.URL.Path)
		if subresource == "status" && h.triggersScaleUp(path.Base(pod)) {
			<-time.After(latency)
		}
	})
}

func (h *history) triggersScaleUp(name string) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, pod := range h.current {
		if pod.Name == name && h.standing(pod) == v1.PodReasonUnschedulable {
			return true
		}
	}
	return false
}

// finish has some running pods succeed.
func (h *history) finish(count int) {
	_, current := h.read()
	for _, pod := range slices.DeleteFunc(current, func(p *v1.Pod) bool { return h.standing(p) != "running" })[:count] {
		h.patchPod(pod.Name, `{"status": {"phase": "Succeeded"}}`, "status")
		eventually(h.t, func() string {
			ended := slices.ContainsFunc(h.versionsOf(appOf(pod)), func(p *v1.Pod) bool {
				return p.UID == pod.UID && h.standing(p) == ""
			})
			return unless(ended, "%s has not ended", pod.Name)
		})
	}
}

const demandPolicy = "queues: {other: {}, team: {maximum: {cpu: %d}, queues: {a: {}, b: {}, c: {}}}}"

func TestDemandNeverExceedsTheQuota(t *testing.T) {
	h := newFixture(t).record()
	h.writePolicy(fmt.Sprintf(demandPolicy, 10))
	h.slowWithdrawals(100 * time.Millisecond)
	var writes atomic.Int32
	h.beforeRequests(func(request *http.Request) {
		if strings.HasSuffix(request.URL.Path, "/status") {
			writes.Add(1)
		}
	})
	urgent := h.inNewClass(schedulingv1.PriorityClass{Value: 100})
	// The oldest pods trigger scale-up, all in one queue. The queues then take turns at the nodes.
	for i := range 60 {
		h.addPod(fmt.Sprint("pod-", i), "1", inQueue("root.team."+string(rune('a'+i/20))), withLabel(appLabel, "plain"))
	}
	h.schedule()
	h.awaitStandings(tally{"Unschedulable": 10, "QueueSpokenFor": 50})
	awaitRunning := func(running int) {
		t.Helper()
		h.awaitStandings(tally{"running": running, "Unschedulable": 10 - running, "nothing": 0})
		h.wantDemandWithin(10, "root.team")
	}
	h.addNode("a", "3")
	awaitRunning(3)
	h.finish(2)
	awaitRunning(3)
	for i := range 6 {
		queue := inQueue("root.team." + string(rune('b'+i%2)))
		h.addPod(fmt.Sprint("urgent-", i), "1", queue, urgent, withLabel(appLabel, "urgent"))
	}
	h.addNode("b", "2")
	awaitRunning(5)
	h.finish(3)
	h.addNode("c", "1")
	awaitRunning(6)

	h.writePolicy(fmt.Sprintf(demandPolicy, 7))
	h.awaitStandings(tally{"running": 6, "Unschedulable": 1})
	h.writePolicy(fmt.Sprintf(demandPolicy, 6))
	h.awaitStandings(tally{"running": 6, "QueueFull": 55})
	h.writePolicy(fmt.Sprintf(demandPolicy, 10))
	h.awaitStandings(tally{"running": 6, "Unschedulable": 4, "QueueSpokenFor": 51})
	h.wantDemandWithin(10, "root.team")

	h.outlastDelays("other")
	before := writes.Load()
	h.outlastDelays("other")
	if more := writes.Load() - before; more > 0 {
		t.Errorf("%d conditions were written in a steady state", more)
	}
}

func TestScaleUpRequestOfARefusedPodIsWithdrawnBeforeItsQuotaIsUsed(t *testing.T) {
	for standing, selector := range map[string]map[string]string{"running": nil, "Unschedulable": {"pool": "none"}} {
		t.Run(standing, func(t *testing.T) {
			h := newFixture(t).record()
			h.writePolicy(fmt.Sprintf(demandPolicy, 1))
			h.slowWithdrawals(400 * time.Millisecond) // longer than the pause between two updates of the conditions
			h.refuseBindings("refused")
			h.addPod("refused", "1", inQueue("root.team.a"))
			h.addPod("other", "1", inQueue("root.team.a"), func(p *v1.Pod) { p.Spec.NodeSelector = selector })
			h.schedule()
			h.awaitStandings(tally{"refused Unschedulable": 1, "other QueueSpokenFor": 1})
			h.addNode("a", "1")
			h.awaitStandings(tally{"other " + standing: 1, "refused Unschedulable": 0})
			h.wantDemandWithin(1, "root.team")
		})
	}
}
