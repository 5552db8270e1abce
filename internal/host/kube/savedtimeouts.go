package kube

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/allot-scheduler/allot/internal/host/kube/keys"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/util/workqueue"
)

// restoredTimeoutDelay gives a gang whose time ran out while no replica led one more try to start.
const restoredTimeoutDelay = 2 * time.Second

// timeoutState is what a pod's condition says. The zero value stands for no condition.
type timeoutState struct {
	reason string
	since  int64 // in Unix seconds, while it runs
}

func timeoutShownOn(pod *v1.Pod) timeoutState {
	c := conditionOf(pod, keys.GangTimeoutCondition)
	if c.Reason == keys.ReasonTimeoutRunning {
		return timeoutState{c.Reason, c.LastTransitionTime.Unix()}
	}
	return timeoutState{reason: c.Reason}
}

// savedTimeout is a gang's timeout, and the pod that shows it.
type savedTimeout struct {
	timeoutState
	pod *podRecord
	// inherited is set from when the condition of an earlier leader is read until the gang is first tended.
	inherited bool
}

// inheritTimeout reads a pod that a new leader finds in a gang. If several have a timeout running, the latest is in
// force.
func (s *Scheduler) inheritTimeout(g *gangRecord, record *podRecord) {
	shown := timeoutShownOn(record.pod)
	isRunning := shown.reason == keys.ReasonTimeoutRunning && record.pod.Spec.NodeName == ""
	if shown.reason == keys.ReasonTimeoutPassed || isRunning && !g.singly && shown.since > g.timeout.since {
		s.showTimeout(g, savedTimeout{timeoutState: shown, pod: record, inherited: true})
		g.singly = shown.reason == keys.ReasonTimeoutPassed
	}
}

// tendTimeout follows the tending of a gang, which may have submitted its unit.
func (s *Scheduler) tendTimeout(g *gangRecord, now time.Time) {
	if g.timeout.inherited && g.timeout.reason == keys.ReasonTimeoutRunning && len(g.unit) > 0 && g.declaration != nil {
		elapsed := max(now.Sub(time.Unix(g.timeout.since, 0)), 0)
		s.engine.RestoreTimeout(g.unit[0], now.Add(max(g.declaration.Timeout-elapsed, restoredTimeoutDelay)))
	}
	s.saveTimeout(g)
}

// saveTimeout has one pod of a gang show where its timeout stands.
func (s *Scheduler) saveTimeout(g *gangRecord) {
	var saved savedTimeout
	if g.singly {
		saved.reason, saved.pod = keys.ReasonTimeoutPassed, g.lastingPod()
	} else if len(g.unit) > 0 && g.declaration != nil {
		if at := s.engine.TimesOutAt(g.unit[0]); !at.IsZero() {
			// A condition has whole seconds. Rounding up keeps a restart from shortening the wait.
			since := at.Add(time.Second - time.Nanosecond - g.declaration.Timeout).Unix()
			saved.timeoutState, saved.pod = timeoutState{keys.ReasonTimeoutRunning, since}, s.pods[g.unit[0]]
		}
	}
	s.showTimeout(g, saved)
}

// lastingPod returns a pod that is unlikely to end while no replica leads: one that waits, and the youngest, which
// starts last. It keeps to the pod that shows the timeout if that is as good, and returns nil if all pods are being
// deleted.
func (g *gangRecord) lastingPod() (best *podRecord) {
	rank := func(record *podRecord) (rank int) {
		if record.pod.Spec.NodeName == "" {
			rank += 2
		}
		if record == g.timeout.pod {
			rank++
		}
		return rank
	}
	for _, record := range g.pods {
		if record.pod.DeletionTimestamp != nil {
			continue
		}
		if best == nil || cmp.Or(cmp.Compare(rank(record), rank(best)), byPrecedence(record, best)) > 0 {
			best = record
		}
	}
	return best
}

func (s *Scheduler) showTimeout(g *gangRecord, saved savedTimeout) {
	if saved.pod != nil {
		s.timeouts.want(saved.pod, saved.timeoutState)
	}
	if former := g.timeout.pod; former != nil && former != saved.pod {
		s.timeouts.want(former, timeoutState{})
	}
	g.timeout = saved
}

// timeoutWriter writes and removes the conditions in the background.
type timeoutWriter struct {
	client kubernetes.Interface
	watch  *watch
	log    *slog.Logger
	line   workqueue.TypedRateLimitingInterface[string] // nil until it has been started

	mu     sync.Mutex
	wanted map[types.UID]timeoutState
}

// start must follow the first reading of the pods, or it would remove the conditions that are yet to be inherited.
func (w *timeoutWriter) start(ctx context.Context, background *sync.WaitGroup, owns func(*v1.Pod) bool) error {
	w.line = newLine[string]()
	serveLine(ctx, background, w.line, 1, func(key string) error {
		err := withTimeout(ctx, func(ctx context.Context) error { return w.write(ctx, key) })
		if err != nil && !isGone(err) && ctx.Err() == nil {
			w.log.Warn("cannot write a gang's timeout on its pod", "pod", key, "error", err)
		}
		if isGone(err) || apierrors.IsForbidden(err) {
			return nil
		}
		return err
	})
	// The watch may show a condition only after the gang has ceased to want it.
	_, err := notifyOf(w.watch.pods, func(key string, _, after metav1.Object) {
		if pod, _ := after.(*v1.Pod); pod != nil && owns(pod) && timeoutShownOn(pod) != (timeoutState{}) {
			w.line.Add(key)
		}
	})
	return err
}

func (w *timeoutWriter) want(record *podRecord, state timeoutState) {
	w.mu.Lock()
	defer w.mu.Unlock()
	uid := record.pod.UID
	if w.wanted[uid] == state {
		return
	}
	w.wanted[uid] = state
	if state == (timeoutState{}) {
		delete(w.wanted, uid)
	}
	if w.line != nil {
		w.line.Add(record.key)
	}
}

func (w *timeoutWriter) write(ctx context.Context, key string) error {
	pod := w.watch.pod(key)
	if pod == nil {
		return nil
	}
	w.mu.Lock()
	wanted := w.wanted[pod.UID]
	w.mu.Unlock()
	if wanted == timeoutShownOn(pod) {
		return nil
	}
	status := map[string]any{"conditions": []any{wanted.patch()}}
	_, err := patchStatus(ctx, w.client, pod, map[string]any{"uid": pod.UID}, status)
	return err
}

// patch returns the entry of a strategic merge patch that has a pod's conditions say this.
func (t timeoutState) patch() any {
	condition := v1.PodCondition{Type: keys.GangTimeoutCondition, Status: v1.ConditionTrue, Reason: t.reason}
	switch t.reason {
	case keys.ReasonTimeoutRunning:
		condition.LastTransitionTime = metav1.Unix(t.since, 0)
		condition.Message = "Some of its gang could have started, so the gang's timeout runs"
	case keys.ReasonTimeoutPassed:
		condition.LastTransitionTime = metav1.Now()
		condition.Message = "Its gang did not start in time, so the gang's pods are scheduled singly"
	default:
		return map[string]any{"type": keys.GangTimeoutCondition, "$patch": "delete"}
	}
	return condition
}
