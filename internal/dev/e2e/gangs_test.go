package e2e

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/allot-scheduler/allot/internal/dev/cluster"
	"github.com/allot-scheduler/allot/internal/host/kube/translate/gangspec"
)

// inGang makes a pod one of a workload that is a job and a gang.
func inGang(app, minimum string) podChange {
	return func(p *v1.Pod) {
		p.Labels[appLabel] = app
		p.Annotations[gangspec.MinimumKey] = minimum
		inJob(app)(p)
		stopsIn("0s")(p)
	}
}

func (f *fixture) addPods(prefix string, count int, cpu string, changes ...podChange) {
	f.t.Helper()
	for i := range count {
		f.addPod(fmt.Sprint(prefix, "-", i), cpu, changes...)
	}
}

// addAnnotatedJob leaves the pod template without annotations.
func (f *fixture) addAnnotatedJob(
	name string, parallelism, completions int32, annotations map[string]string, template *v1.Pod,
) {
	template.Spec.RestartPolicy = v1.RestartPolicyNever
	template.Labels[appLabel] = name
	create(f.t, shared.Client.BatchV1().Jobs(f.namespace), &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: annotations},
		Spec: batchv1.JobSpec{
			Parallelism: &parallelism, Completions: &completions, Template: templateOf(template),
		},
	})
}

// awaitState waits until some pod of a workload has a state that matches a pattern.
func (h *history) awaitState(app, pattern string) {
	h.t.Helper()
	eventually(h.t, func() string {
		var states []string
		_, current := h.read()
		for _, pod := range current {
			if appOf(pod) == app && h.standing(pod) != "" {
				states = append(states, h.state(pod))
			}
		}
		found := slices.ContainsFunc(states, regexp.MustCompile(pattern).MatchString)
		return unless(found, "%s has %q, not %q", app, states, pattern)
	})
}

func (h *history) wantNeverBound(app string) {
	h.t.Helper()
	for _, pod := range h.versionsOf(app) {
		if pod.Spec.NodeName != "" {
			h.t.Fatalf("%s has been bound", pod.Name)
		}
	}
}

func TestJobsMinimumStartsTogetherAndTheRestAfterIt(t *testing.T) {
	h := newFixture(t).record()
	h.addNode("a", "2")
	h.schedule()
	h.addAnnotatedJob("train", 5, 5, map[string]string{gangspec.MinimumKey: "3"}, h.pod("", "1", runsFor("1h")))
	h.awaitStandings(tally{"Unschedulable": 3, "AwaitingGang": 2})
	h.awaitState("train", "^Unschedulable: .*in a gang of 3")
	h.wantNeverBound("train")
	h.addNode("b", "2")
	h.awaitStandings(tally{"running": 4, "Unschedulable": 1})
}

func TestGangAwaitsEachRoleAndIsNoDemandMeanwhile(t *testing.T) {
	h := newFixture(t).record()
	h.schedule()
	member := inGang("mpi", " Leader = 1, worker=2 ")
	h.addPods("worker", 3, "1", member, withLabel(gangspec.RoleKey, "Worker"))
	h.awaitStandings(tally{"AwaitingGang": 3})
	h.await("worker-0", `needs 1 pod in the role "leader"`)
	h.addPod("leader", "1", member, withAnnotation(gangspec.RoleKey, "leader"), asAccount("another"))
	h.awaitStandings(tally{"Unschedulable": 3, "AwaitingGang": 1})

	// What is left of it must not start as a smaller gang.
	h.deletePod("leader", 0)
	h.awaitStandings(tally{"AwaitingGang": 3})
	h.addNode("a", "4")
	h.runPod("other", "0")
	h.wantNeverBound("mpi")
	h.addPod("leader", "1", member, withAnnotation(gangspec.RoleKey, "leader"))
	h.awaitStandings(tally{"mpi running": 4})
}

func TestGangStaysWithinOneZoneIfItMust(t *testing.T) {
	h := newFixture(t).record()
	for i, name := range []string{"a", "b"} {
		must(t, shared.AddNodes(t.Context(), cluster.NewNode(h.nodeName(name), i, cpus("1"))))
	}
	h.schedule()
	h.addPods("required", 2, "1", inGang("required", "2"), withAnnotation(gangspec.WithinKey, "Zone"))
	h.await("required-0", "^AwaitingScaleUp: .*within one topology.kubernetes.io/zone")
	h.addPods("preferred", 2, "1", inGang("preferred", "2"), withAnnotation(gangspec.PreferWithinKey, "zone"))
	h.awaitStandings(tally{"preferred running": 2, "required AwaitingScaleUp": 2})
	must(t, shared.AddNodes(t.Context(), cluster.NewNode(h.nodeName("c"), 2, cpus("2"))))
	h.await("required-0", "on c")
	h.await("required-1", "on c")
}

func TestTimeoutsHaveAGangGoSinglyOrFail(t *testing.T) {
	for _, style := range []string{"Soft", "HARD"} {
		t.Run(style, func(t *testing.T) {
			h := newFixture(t).record()
			h.addNode("a", "2")
			h.schedule()
			h.addPods("pod", 3, "1", inGang("late", "3"),
				withAnnotation(gangspec.TimeoutKey, "500ms"), withAnnotation(gangspec.StyleKey, style))
			h.awaitEvent("pod-0", "GangTimedOut", "did not start within 500ms")
			if style == "Soft" {
				h.awaitStandings(tally{"running": 2, "Unschedulable": 1})
				return
			}
			eventually(t, func() string {
				failed := slices.DeleteFunc(h.listPods(), func(p v1.Pod) bool {
					return p.Status.Phase != v1.PodFailed || p.Status.Reason != "ResourceReservationTimeout"
				})
				return unless(len(failed) == 3, "%d pods have failed", len(failed))
			})
			h.wantNeverBound("late")
		})
	}
}

func TestReplacementJoinsARunningGangAlone(t *testing.T) {
	h := newFixture(t).record()
	h.addNode("a", "3")
	h.schedule()
	h.addPods("pod", 3, "1", inGang("train", "3"))
	h.awaitStandings(tally{"running": 3})
	h.deletePod("pod-0", 0)
	h.deletePod("pod-1", 0)
	h.addPod("replacement", "1", inGang("train", "3"))
	h.await("replacement", "on a")
}

func TestPodsThatHaveSucceededCountTowardTheMinimum(t *testing.T) {
	for _, owner := range []string{"Job", "TrainingJob"} {
		t.Run(owner, func(t *testing.T) {
			h := newFixture(t).record()
			h.addNode("a", "2")
			stop := h.schedule()
			changes := []podChange{inGang("waves", "2"), runsFor("1h"), func(p *v1.Pod) {
				p.OwnerReferences = []metav1.OwnerReference{
					{APIVersion: "example.com/v1", Kind: owner, Name: "waves", UID: "waves"},
				}
			}}
			if owner == "Job" {
				annotations := map[string]string{gangspec.MinimumKey: "2"}
				h.addAnnotatedJob("waves", 2, 3, annotations, h.pod("", "1", runsFor("1h")))
			} else {
				h.addPods("pod", 2, "1", changes...)
			}
			h.awaitStandings(tally{"running": 2})
			stop()
			h.finish(2)
			if owner == "Job" {
				succeeded := metav1.ListOptions{FieldSelector: "status.phase=Succeeded"}
				must(t, h.pods.DeleteCollection(t.Context(), metav1.DeleteOptions{}, succeeded))
			} else {
				h.addPod("last", "1", changes...)
			}
			h.awaitStandings(tally{"running": 0, "nothing": 1})
			h.schedule()
			h.awaitStandings(tally{"running": 1})
		})
	}
}

func TestGangIsEvictedWholeAfterARestartAndGathersAgain(t *testing.T) {
	h := reclaiming(t)
	h.addNode("a", "3")
	stop := h.schedule()
	h.run("train", 3, "1", inQueue("batch"), withAnnotation(gangspec.MinimumKey, "3"))
	stop()
	h.schedule()
	h.addPod("preemptor", "1", inQueue("prod"))
	h.wantQuiet("prod", tally{"preemptor running": 1, "train Unschedulable": 3}, tally{"train": 3})
}

func TestBadGangsSaySoAndBlockNobody(t *testing.T) {
	h := newFixture(t).record()
	h.writePolicy("queues: {small: {maximum: {cpu: 2}}, other: {}}")
	h.addNode("a", "4")
	h.schedule()
	h.addPods("words", 2, "1", inGang("words", "two"), inQueue("other"))
	h.addPod("json", "1", withAnnotation(gangspec.TaskGroupsKey, `[{"name": "a",}]`), inQueue("other"))
	h.addPods("large", 3, "1", inGang("large", "3"), inQueue("small"))
	h.addPods("huge", 5, "1", inGang("huge", "5"), inQueue("other"))
	h.addPod("split-0", "1", inGang("split", "2"), inQueue("small"))
	h.addPod("split-1", "1", inGang("split", "2"), inQueue("other"))
	h.addPod("invalid-0", "1", inGang("invalid", "2"), inQueue("other"))
	h.addPod("invalid-1", "1", inGang("invalid", "2"), inQueue("other"), withAnnotation(gangspec.RunTimeKey, "soon"))
	h.addAnnotatedJob("narrow", 2, 8, map[string]string{gangspec.MinimumKey: "4"}, h.pod("", "1", inQueue("other")))
	h.await("words-1", `^InvalidGang: .*gang-minimum is "two"`)
	h.await("json", "^InvalidGang: .*is not JSON")
	h.await("large-2", "^TooLargeForQueue: .*in a gang of 3")
	h.await("huge-4", "^Unschedulable")
	h.await("split-0", "^InvalidGang: .*different queues")
	h.await("invalid-1", `^NotAccepted: .*run-time, "soon" is not`)
	h.await("invalid-0", "^AwaitingGang: .*the pod invalid-1 cannot start")
	h.awaitState("narrow", "^AwaitingGang: .*needs 4 pods, but the Job narrow runs only 2 at a time")
	h.runPod("fine", "4", inQueue("other"))
	h.deletePod("fine", 0)

	for _, name := range []string{"words-0", "words-1"} {
		h.patchPod(name, `{"metadata": {"annotations": {"allot.dev/gang-minimum": "2"}}}`)
	}
	h.awaitStandings(tally{"words running": 2, "running": 2})
}

func TestShortPodUsesWhatAGangHasReserved(t *testing.T) {
	h := newFixture(t).record()
	h.addNode("a", "4")
	h.schedule()
	h.runPod("hour", "2", func(p *v1.Pod) { p.Spec.ActiveDeadlineSeconds = new(int64(3600)) })
	h.addPods("train", 2, "2", inGang("train", "2"))
	h.awaitStandings(tally{"train Unschedulable": 2})
	h.addPod("long", "1", withAnnotation(gangspec.RunTimeKey, "2h"))
	h.await("train-0", `expected to be enough by \d{4}-`)
	h.addPod("short", "1", withAnnotation(gangspec.RunTimeKey, "10m"))
	h.awaitStandings(tally{"short running": 1, "long Unschedulable": 1})
}

func TestJobEndsWithItsLifetime(t *testing.T) {
	h := newFixture(t).record()
	h.addNode("a", "1")
	h.schedule()
	h.addAnnotatedJob("brief", 2, 2, map[string]string{gangspec.LifetimeKey: "3s"}, h.pod("", "1", runsFor("1h")))
	h.awaitState("brief", "^LifetimeOver")
	eventually(t, func() string { return unless(h.victims()["brief"] == 1, "the victims are %v", h.victims()) })
	if versions := h.versionsOf("brief"); !slices.ContainsFunc(versions, func(p *v1.Pod) bool {
		return isTarget(p) && strings.Contains(fmt.Sprint(p.Status.Conditions), "lifetime")
	}) {
		t.Error("no pod says that it was evicted for the lifetime")
	}
}
