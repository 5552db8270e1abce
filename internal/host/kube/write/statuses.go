package write

import (
	"context"
	"slices"
	"sync"
	"time"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/allot-scheduler/allot/internal/host/kube/alike"
	"github.com/allot-scheduler/allot/internal/host/kube/client"
	"github.com/allot-scheduler/allot/internal/host/kube/keys"
	"github.com/allot-scheduler/allot/internal/host/kube/translate"
)

const (
	// Each write costs the API server about as much as a binding, so each queue has few workers.
	statusWorkers = 4
	// maxAnnounced bounds the statuses that are remembered for one pod.
	maxAnnounced = 8
)

// statuses writes why pods wait. It writes only the latest status of a pod, and only if the pod does not show it yet.
type statuses struct {
	config *Config
	events *events
	// What an autoscaler reads has its own queue, so that it never waits behind a large backlog's explanations.
	demand, others *client.Queue[string]

	mu          sync.Mutex
	pods        map[string]*podStatus // by key
	withdrawals withdrawals
}

// sharedStatus is held once for the many pods of a backlog that say the same.
type sharedStatus = alike.Value[translate.Status]

type podStatus struct {
	uid    types.UID
	wanted sharedStatus
	// written is the last write, which the watch may not have shown yet.
	written        sharedStatus
	writtenVersion string
	// requesting is set if the write of a scale-up request has begun, and may have landed.
	requesting bool
	// announced keeps a status that comes back from getting a second event.
	announced []sharedStatus
}

// shown returns what a pod says, and at which version.
func (p *podStatus) shown(pod *v1.Pod) (translate.Status, string) {
	if client.CompareVersions(p.writtenVersion, pod.ResourceVersion) > 0 {
		return p.written.Get(), p.writtenVersion
	}
	return translate.StatusOf(pod), pod.ResourceVersion
}

func newStatuses(config *Config, recorder *events) *statuses {
	w := &statuses{
		config: config, events: recorder, pods: map[string]*podStatus{},
		demand: client.NewQueue[string](), others: client.NewQueue[string](),
	}
	// A worker gives way with no key in hand, so that a status which becomes urgent meanwhile is not held up.
	w.others.Between = config.Backpressure.yield
	w.withdrawals = withdrawals{resume: w.demand.Add, underWay: map[string]bool{}, putOff: map[string]bool{}}
	return w
}

func (w *statuses) start(ctx context.Context, background *sync.WaitGroup) {
	for _, queue := range []*client.Queue[string]{w.demand, w.others} {
		queue.Serve(ctx, background, statusWorkers, func(key string) error {
			err := w.write(ctx, key)
			if err == nil || apierrors.IsNotFound(err) || ctx.Err() != nil {
				return nil
			}
			if !apierrors.IsConflict(err) {
				w.config.Log.Warn("cannot write a pod's condition", "pod", key, "error", err)
			}
			if queue.NumRequeues(key)+1 >= maxWithdrawalTries {
				w.mu.Lock()
				defer w.mu.Unlock()
				w.withdrawals.end(key)
			}
			return err
		})
	}
}

// SetStatus implements [Writer].
func (w *statuses) SetStatus(key string, pod *v1.Pod, status translate.Status) {
	w.mu.Lock()
	defer w.mu.Unlock()
	p := w.pods[key]
	if p == nil || p.uid != pod.UID {
		p = &podStatus{uid: pod.UID}
		w.pods[key] = p
	}
	before := p.wanted.Get()
	p.wanted = alike.Of(status)
	shown, _ := p.shown(pod)
	isNominationNew := status.Node != shown.Node || status.IsSlow != shown.IsSlow
	queue := w.others
	if status.NeedsNode() != shown.NeedsNode() || p.requesting || isNominationNew {
		queue = w.demand
	}
	// A write that has failed keeps to its own pace of retries.
	if before == status && (queue.NumRequeues(key) > 0 || shown == status) {
		return
	}
	if !status.NeedsNode() && (shown.NeedsNode() || p.requesting) {
		w.withdrawals.begin(key, status)
	}
	queue.Add(key)
}

// ForgetStatus implements [Writer].
func (w *statuses) ForgetStatus(key string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.pods, key)
	w.withdrawals.end(key)
}

// ClearNomination implements [Writer].
func (w *statuses) ClearNomination(key string) { w.others.Add(key) }

func (w *statuses) write(ctx context.Context, key string) error {
	pod := w.config.Watch.Pod(key)
	if pod != nil && pod.Spec.NodeName != "" && translate.StatusOf(pod).IsNominated() {
		patch := object{"nominatedNodeName": nil, "conditions": []any{deletionOf(keys.PreemptingCondition)}}
		return w.config.patchStatus(ctx, pod, patch)
	}
	wanted, shown, version, isDue := w.beginWrite(key, pod)
	if !isDue {
		return nil
	}
	condition := v1.PodCondition{
		Type: v1.PodScheduled, Status: v1.ConditionFalse, Reason: wanted.Reason, Message: wanted.Message,
		ObservedGeneration: pod.Generation, LastTransitionTime: metav1.Now(),
	}
	if before := translate.ConditionOf(pod, v1.PodScheduled); before.Status == v1.ConditionFalse {
		condition.LastTransitionTime = before.LastTransitionTime
	}
	conditions := []any{condition}
	if wanted.IsSlow {
		conditions = append(conditions, translate.PreemptingCondition(time.Now()))
	} else if shown.IsSlow {
		conditions = append(conditions, deletionOf(keys.PreemptingCondition))
	}
	// The version keeps this write from undoing the condition that a binding has set meanwhile.
	patch := object{"conditions": conditions, "nominatedNodeName": wanted.Node}
	after, err := w.config.patchStatusAt(ctx, pod, version, patch)
	if err != nil {
		return err
	}
	isNews := w.endWrite(key, after, wanted)
	// A nominated pod gets no event here, since its plan has an event of its own.
	if isNews && wanted.Node == "" {
		w.events.Event(PodEvent(pod, v1.EventTypeWarning, keys.EventFailedScheduling, wanted.Message))
	}
	return nil
}

// deletionOf returns the part of a patch that removes a condition.
func deletionOf(kind v1.PodConditionType) any { return object{"type": kind, "$patch": "delete"} }

// beginWrite returns the status to write on a pod, which may be nil, and the status and version to write it over.
func (w *statuses) beginWrite(key string, pod *v1.Pod) (wanted, shown translate.Status, version string, isDue bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	p := w.pods[key]
	if p == nil || pod == nil || pod.UID != p.uid || pod.Spec.NodeName != "" {
		w.withdrawals.end(key)
		return wanted, shown, "", false
	}
	shown, version = p.shown(pod)
	wanted = p.wanted.Get()
	if wanted.NeedsNode() || shown == wanted && !p.requesting {
		w.withdrawals.end(key)
	}
	if shown == wanted && (shown.NeedsNode() || !p.requesting) {
		return wanted, shown, "", false
	}
	if wanted.NeedsNode() && !shown.NeedsNode() && len(w.withdrawals.underWay) > 0 {
		w.withdrawals.putOff[key] = true
		return wanted, shown, "", false
	}
	p.requesting = p.requesting || wanted.NeedsNode()
	return wanted, shown, version, true
}

// endWrite reports whether the status is new to the pod.
func (w *statuses) endWrite(key string, pod *v1.Pod, status translate.Status) (isNews bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	p := w.pods[key]
	if p == nil || p.uid != pod.UID {
		return true
	}
	written := alike.Of(status)
	if client.CompareVersions(pod.ResourceVersion, p.writtenVersion) >= 0 {
		p.written, p.writtenVersion = written, pod.ResourceVersion
		p.requesting = false
	}
	if !p.written.Get().NeedsNode() {
		w.withdrawals.end(key)
	}
	if p.wanted != p.written {
		w.demand.Add(key)
	}
	if slices.Contains(p.announced, written) {
		return false
	}
	p.announced = append(p.announced[max(len(p.announced)+1-maxAnnounced, 0):], written)
	return true
}

// awaitWithdrawals returns once a binding may go.
func (w *statuses) awaitWithdrawals(ctx context.Context) {
	w.mu.Lock()
	done := w.withdrawals.done
	w.mu.Unlock()
	if done == nil {
		return
	}
	select {
	case <-done:
	case <-time.After(withdrawalTimeout):
	case <-ctx.Done():
	}
}
