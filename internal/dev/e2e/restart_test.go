package e2e

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/allot-scheduler/allot/internal/host/kube/translate/gangspec"
)

const stateKey = "state.json.gz"

// awaitSavedState waits until the ConfigMap allot-state has a record other than a former record, and returns it.
func awaitSavedState(t testing.TB, namespace, former string) (saved string) {
	t.Helper()
	eventually(t, func() string {
		m, err := core().ConfigMaps(namespace).Get(t.Context(), "allot-state", metav1.GetOptions{})
		saved = string(m.BinaryData[stateKey])
		return unless(err == nil && saved != "" && saved != former, "nothing new is saved: %v", err)
	})
	return saved
}

func TestDroppedQueueKeepsItsLimitsOverRestarts(t *testing.T) {
	f := newFixture(t)
	// With the documented role and no flag, the state is named after the scheduler.
	f.grantRole(func(*rbacv1.ClusterRole) {})
	f.schedulerNames = []string{"allot", f.namespace}
	states := core().ConfigMaps(metav1.NamespaceSystem)
	t.Cleanup(func() { _ = states.Delete(context.Background(), "allot-state", metav1.DeleteOptions{}) })
	f.writePolicy("queues: {a: {maximum: {cpu: 1}}, b: {maximum: {cpu: 1}}, c: {}}")
	f.addNode("a", "16")
	stop := f.schedule()
	for _, queue := range []string{"a", "b"} {
		f.addPod(queue+"-first", "1", inQueue(queue), inJob(queue))
		f.await(queue+"-first", "on a")
		f.addPod(queue+"-second", "1", inQueue(queue), inJob(queue))
	}
	f.addPod("a-waiting", "1", inQueue("a"))
	f.awaitCounts(map[string]int{"on": 2, "QueueFull": 3})
	saved := awaitSavedState(t, metav1.NamespaceSystem, "")

	// The queue a is dropped under a leader, and b while there is none.
	f.writePolicy("queues: {b: {maximum: {cpu: 1}}, c: {}}")
	saved = awaitSavedState(t, metav1.NamespaceSystem, saved)
	stop()
	f.writePolicy("queues: {c: {}}")
	f.addPod("a-late", "1", inQueue("a"))
	f.addPod("b-late", "1", inQueue("b"))
	stop = f.schedule()
	f.awaitCounts(map[string]int{"on": 2, "QueueFull": 3, "NoQueue": 2})
	awaitSavedState(t, metav1.NamespaceSystem, saved)
	stop()

	f.deletePod("b-first", 0)
	f.addPod("b-third", "1", inQueue("b"), inJob("b"))
	stop = f.schedule()
	f.awaitEvent("b-second", "Scheduled", "in queue root.b")
	f.await("b-third", `^QueueFull: .* root\.b`)
	f.deletePod("a-second", 0)
	f.deletePod("a-first", 0)
	f.awaitEvent("a-waiting", "Scheduled", "in queue root.a")
	f.log.wantNoWarning(t)
	stop()

	damage := `{"binaryData": null, "data": {"` + stateKey + `": "junk", "mine": "kept"}}`
	mergePatch(t, states, "allot-state", damage)
	stop = f.schedule()
	awaitSavedState(t, metav1.NamespaceSystem, "")
	stop()
	damage = `{"binaryData": {"` + stateKey + `": "anVuaw=="}}`
	m, err := states.Patch(t.Context(), "allot-state", types.MergePatchType, []byte(damage), metav1.PatchOptions{})
	must(t, err)
	if m.Data["mine"] != "kept" {
		t.Errorf("another key is lost: %v", m.Data)
	}
	f.schedule()
	f.log.await(t, "level=WARN.*saved state that it cannot read")
	f.addPod("after", "1", inQueue("c"))
	f.await("after", "on a")
	awaitSavedState(t, metav1.NamespaceSystem, "junk")
}

const timeoutCondition = "allot.dev/GangTimeout"

// awaitTimeoutCondition waits until one pod has the condition with a reason, or with "" until none has it.
func (f *fixture) awaitTimeoutCondition(reason string) (pod string, since time.Time) {
	f.t.Helper()
	eventually(f.t, func() string {
		var reasons []string
		for _, p := range f.listPods() {
			if _, c := podutil.GetPodCondition(&p.Status, timeoutCondition); c != nil {
				reasons = append(reasons, c.Reason)
				pod, since = p.Name, c.LastTransitionTime.Time
			}
		}
		return unless(strings.Join(reasons, ",") == reason, "the pods say %q of their timeouts", reasons)
	})
	return pod, since
}

func (f *fixture) setTimeoutStart(pod string, since time.Time) {
	condition := fmt.Sprintf(`{"type": %q, "lastTransitionTime": %q}`, timeoutCondition, since.Format(time.RFC3339))
	f.patchPod(pod, `{"status": {"conditions": [`+condition+`]}}`, "status")
}

func TestGangsTimeoutGoesOnAfterARestart(t *testing.T) {
	h := newFixture(t).record()
	h.addNode("a", "1")
	stop := h.schedule()
	h.addPods("pod", 3, "1", inGang("late", "3"), withAnnotation(gangspec.TimeoutKey, "1h"))
	pod, _ := h.awaitTimeoutCondition("Running")
	restart := func(since time.Time) {
		stop()
		h.setTimeoutStart(pod, since)
		stop = h.schedule()
	}

	// A start in the future would make the wait longer than the timeout.
	restart(time.Now().Add(24 * time.Hour))
	eventually(t, func() string {
		_, since := h.awaitTimeoutCondition("Running")
		return unless(time.Until(since) < time.Minute, "the timeout starts at %s", since)
	})

	// The condition moves on when its pod is replaced.
	began := time.Now().Add(-30 * time.Minute).Truncate(time.Second)
	restart(began)
	h.addPod("spare", "1", inGang("late", "3"), withAnnotation(gangspec.TimeoutKey, "1h"))
	h.await("spare", "^AwaitingGang")
	h.deletePod(pod, 0)
	pod, since := h.awaitTimeoutCondition("Running")
	if !since.Equal(began) {
		t.Errorf("the timeout began at %s, and %s says %s", began, pod, since)
	}

	restart(time.Now().Add(-time.Hour))
	h.awaitEvent("spare", "GangTimedOut", "did not start within 1h")
	h.awaitStandings(tally{"running": 1, "Unschedulable": 2})

	// Too few pods are left for the minimum, and they still go singly.
	eventually(t, func() string {
		passed, _ := h.awaitTimeoutCondition("Passed")
		return unless(h.getPod(passed).Spec.NodeName == "", "the pod that says so may end")
	})
	stop()
	running := slices.IndexFunc(h.listPods(), func(p v1.Pod) bool { return p.Spec.NodeName != "" })
	h.deletePod(h.listPods()[running].Name, 0)
	h.schedule()
	h.awaitCounts(map[string]int{"on": 1, "Unschedulable": 1})
	h.log.wantNoWarning(t)
}

func TestOverdueGangThatFitsStartsAfterARestartAndLosesItsCondition(t *testing.T) {
	h := newFixture(t).record()
	h.addNode("a", "1")
	stop := h.schedule()
	h.addPods("pod", 2, "1", inGang("late", "2"),
		withAnnotation(gangspec.TimeoutKey, "1h"), withAnnotation(gangspec.StyleKey, "hard"))
	pod, _ := h.awaitTimeoutCondition("Running")
	stop()
	h.setTimeoutStart(pod, time.Now().Add(-2*time.Hour))
	h.addNode("b", "1")
	h.schedule()
	h.awaitStandings(tally{"running": 2})
	h.awaitTimeoutCondition("")
}

func (f *fixture) awaitTarget(pod string, want bool) {
	f.t.Helper()
	eventually(f.t, func() string {
		got := f.getPod(pod)
		return unless(isTarget(got) == want, "%s has %v", pod, got.Status.Conditions)
	})
}

func TestEvictionThatIsCutShortLeavesNoDisruptionTarget(t *testing.T) {
	h := reclaiming(t)
	h.addNode("a", "1")
	h.config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(request *http.Request) (*http.Response, error) {
			if request.Method != http.MethodDelete {
				return next.RoundTrip(request)
			}
			return nil, errors.New("the connection is lost")
		})
	})
	stop := h.schedule()
	others := map[string]string{
		"drained":   `"reason": "EvictionByEvictionAPI", "message": "allot: by the Eviction API"`,
		"preempted": `"reason": "PreemptionByScheduler", "message": "default-scheduler: preempting"`,
		"anothers":  `"reason": "PreemptionByScheduler", "message": "allot: Preempted"`,
	}
	h.runPod("drained", "0", inQueue("batch"))
	h.runPod("preempted", "0", inQueue("batch"))
	h.addPod("anothers", "0", h.onNode("a"), forScheduler("another-allot"))
	for name, cause := range others {
		condition := fmt.Sprintf(`{"type": "DisruptionTarget", "status": "True", "lastTransitionTime": %q, %s}`,
			time.Now().Format(time.RFC3339), cause)
		h.patchPod(name, `{"status": {"conditions": [`+condition+`]}}`, "status")
	}
	awaitWithdrawal := func(victim string) {
		t.Helper()
		eventually(t, func() string {
			_, c := podutil.GetPodCondition(&h.getPod(victim).Status, v1.DisruptionTarget)
			isWithdrawn := c != nil && c.Status == v1.ConditionFalse && strings.HasPrefix(c.Message, "allot: ")
			return unless(isWithdrawn, "%s has %v", victim, c)
		})
	}

	// The deletion fails without an answer, and the leader goes on.
	h.runPod("spared", "1", inQueue("batch"))
	h.addPod("preemptor", "1", inQueue("prod"))
	awaitWithdrawal("spared")
	h.deletePod("preemptor", 0)
	h.deletePod("spared", 0)

	// The leader stops between the two writes.
	h.runPod("victim", "1", inQueue("batch"))
	h.addPod("preemptor", "1", inQueue("prod"))
	h.awaitTarget("victim", true)
	stop()
	h.deletePod("preemptor", 0)
	h.awaitTarget("victim", true)
	h.schedule()
	awaitWithdrawal("victim")
	h.outlastDelays("batch")
	for name := range others {
		if _, c := podutil.GetPodCondition(&h.getPod(name).Status, v1.DisruptionTarget); c.Status != v1.ConditionTrue {
			t.Errorf("%s has %v", name, c)
		}
	}
}
