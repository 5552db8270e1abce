package e2e

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	"k8s.io/utils/ptr"
)

// appLabel names the workload of a pod, which its replacements share.
const appLabel = "app"

// tally counts pods by workload, or by workload and standing.
type tally map[string]int

// history is every change to a test's pods, in the API server's order.
type history struct {
	*fixture

	mu       sync.Mutex
	versions []*v1.Pod // the last version of a deleted pod has the phase Failed
	current  map[types.UID]*v1.Pod
	broken   error
}

// record must be called before the test makes any pod.
func (f *fixture) record() *history {
	list, err := f.pods.List(f.t.Context(), metav1.ListOptions{ResourceVersion: "0"})
	must(f.t, err)
	h := &history{fixture: f, current: map[types.UID]*v1.Pod{}}
	ctx, cancel := context.WithCancel(f.t.Context())
	f.t.Cleanup(cancel)
	go func() {
		err := h.follow(ctx, list.ResourceVersion)
		h.mu.Lock()
		defer h.mu.Unlock()
		h.broken = err
	}()
	return h
}

// follow goes on where it was whenever the API server ends the watch, as that does in a burst.
func (h *history) follow(ctx context.Context, version string) error {
	for {
		changes, err := h.pods.Watch(ctx, metav1.ListOptions{ResourceVersion: version})
		if err != nil {
			return err
		}
		for change := range changes.ResultChan() {
			pod, isPod := change.Object.(*v1.Pod)
			if !isPod {
				changes.Stop()
				return apierrors.FromObject(change.Object)
			}
			version = pod.ResourceVersion
			h.add(pod, change.Type == watch.Deleted)
		}
	}
}

func (h *history) add(pod *v1.Pod, isGone bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if isGone {
		pod.Status.Phase = v1.PodFailed
	}
	h.versions = append(h.versions, pod)
	h.current[pod.UID] = pod
}

// read returns all versions so far, and the latest version of each pod.
func (h *history) read() (versions, current []*v1.Pod) {
	h.mu.Lock()
	defer h.mu.Unlock()
	must(h.t, h.broken)
	return h.versions, slices.Collect(maps.Values(h.current))
}

// versionsOf returns the versions of a workload's pods.
func (h *history) versionsOf(app string) []*v1.Pod {
	versions, _ := h.read()
	return slices.DeleteFunc(slices.Clone(versions), func(pod *v1.Pod) bool { return appOf(pod) != app })
}

func appOf(pod *v1.Pod) string {
	if app := pod.Labels[appLabel]; app != "" {
		return app
	}
	return pod.Name
}

// standing is "terminating", "running", "bound" for a pod that does not run yet, or the reason why a
// pod waits. It is empty for a pod that has ended.
func (f *fixture) standing(pod *v1.Pod) string {
	switch {
	case podutil.IsPodTerminal(pod):
		return ""
	case pod.DeletionTimestamp != nil:
		return "terminating"
	case pod.Status.Phase == v1.PodRunning:
		return "running"
	case pod.Spec.NodeName != "":
		return "bound"
	}
	reason, _, _ := strings.Cut(f.state(pod), ":")
	return reason
}

// standings counts the pods that have not ended under "WORKLOAD STANDING", and under "STANDING".
func (h *history) standings() tally {
	counts := tally{}
	_, current := h.read()
	for _, pod := range current {
		if standing := h.standing(pod); standing != "" {
			counts[appOf(pod)+" "+standing]++
			counts[standing]++
		}
	}
	return counts
}

// awaitStandings waits until all of some standings have their counts.
func (h *history) awaitStandings(want tally) {
	h.t.Helper()
	eventually(h.t, func() string {
		got := h.standings()
		for key, count := range want {
			if got[key] != count {
				return fmt.Sprintf("the pods are %v, not %v", got, want)
			}
		}
		return ""
	})
}

// victims counts the pods that were deleted with a grace period, which the tests themselves never give.
func (h *history) victims() tally {
	counts := tally{}
	seen := map[types.UID]bool{}
	versions, _ := h.read()
	for _, pod := range versions {
		if ptr.Deref(pod.DeletionGracePeriodSeconds, 0) > 0 && !seen[pod.UID] {
			seen[pod.UID] = true
			counts[appOf(pod)]++
		}
	}
	return counts
}

func (h *history) wantVictims(want tally) {
	h.t.Helper()
	if got := h.victims(); !maps.Equal(got, want) {
		h.t.Fatalf("the victims are %v, not %v", got, want)
	}
}

// outlastDelays returns once every pod that may preempt has had its turn, given delays of under a second.
// A pod that asks for nothing runs for longer than that, and then a second pod is served.
func (h *history) outlastDelays(queue string) {
	h.t.Helper()
	versions, _ := h.read()
	first, second := fmt.Sprint("sentinel-", len(versions)), fmt.Sprint("second-sentinel-", len(versions))
	h.addPod(first, "0", inQueue(queue), runsFor("1s"))
	eventually(h.t, func() string {
		ended := slices.ContainsFunc(h.versionsOf(first), podutil.IsPodTerminal)
		return unless(ended, "the sentinel has not ended among %v", h.standings())
	})
	h.addPod(second, "0", inQueue(queue))
	h.awaitStandings(tally{second + " running": 1})
}

// wantQuiet checks that the pods come to their standings and stay there, and that no other victims are taken.
func (h *history) wantQuiet(sentinelQueue string, standings, victims tally) {
	h.t.Helper()
	h.awaitStandings(standings)
	h.outlastDelays(sentinelQueue)
	h.awaitStandings(standings)
	h.wantVictims(victims)
}
