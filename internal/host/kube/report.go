package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"log/slog"
	"slices"
	"sync"

	"github.com/allot-scheduler/allot/internal/host/kube/keys"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/util/workqueue"
)

// Each write costs the API server about as much as a binding, so there are few writers beside the many bindings.
const conditionWriters = 4 // for each of the two lines

// notice is what the status of a pod that waits says: its PodScheduled condition, and its nominated node.
type notice struct{ reason, message, node string }

func (n notice) isMark() bool { return n.reason == keys.ReasonNeedsNode }

// reporter writes the status of pods in the background. It writes only the latest notice for a pod, and only if the pod
// does not show it yet.
type reporter struct {
	client kubernetes.Interface
	watch  *watch
	events *recorder
	log    *slog.Logger

	// What an autoscaler reads has its own line, so that it never waits behind a large backlog's explanations.
	demand, others workqueue.TypedRateLimitingInterface[string]

	mu      sync.Mutex
	notices map[string]*podNotice // by key
	withdrawals
}

type podNotice struct {
	uid    types.UID
	wanted notice
	// The last write, which the watch may not have shown yet.
	written        notice
	writtenVersion string
	marking        bool     // a write of a mark has begun, and may have landed
	announced      []notice // a reason that comes back gets no second event
}

// shown returns what a pod says, and at which version.
func (p *podNotice) shown(pod *v1.Pod) (notice, string) {
	if p != nil && p.uid == pod.UID && compareVersions(p.writtenVersion, pod.ResourceVersion) > 0 {
		return p.written, p.writtenVersion
	}
	return shownOn(pod), pod.ResourceVersion
}

func compareVersions(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) }

func newReporter(client kubernetes.Interface, w *watch, events *recorder, log *slog.Logger) *reporter {
	return &reporter{client: client, watch: w, events: events, log: log, notices: map[string]*podNotice{}, withdrawals: newWithdrawals()}
}

func (r *reporter) start(ctx context.Context, background *sync.WaitGroup) {
	r.demand, r.others = newLine[string](), newLine[string]()
	context.AfterFunc(ctx, r.demand.ShutDown)
	context.AfterFunc(ctx, r.others.ShutDown)
	for range conditionWriters {
		background.Go(func() { r.writeConditions(ctx, r.demand) })
		background.Go(func() { r.writeConditions(ctx, r.others) })
	}
}

// show has a pod that is not bound say why.
func (r *reporter) show(key string, pod *v1.Pod, n notice) {
	r.mu.Lock()
	defer r.mu.Unlock()
	p := r.notices[key]
	if p == nil || p.uid != pod.UID {
		p = &podNotice{uid: pod.UID}
		r.notices[key] = p
	}
	before := p.wanted
	p.wanted = n
	shown, _ := p.shown(pod)
	line := r.others
	if n.isMark() != shown.isMark() || p.marking || n.node != shown.node {
		line = r.demand
	}
	// A write that has failed keeps to its own pace of retries.
	if before == n && (line.NumRequeues(key) > 0 || shown == n) {
		return
	}
	if !n.isMark() && (shown.isMark() || p.marking) {
		r.beginWithdrawal(key, n)
	}
	line.Add(key)
}

// latest returns the notice that a pod was last given, or else the one that it shows.
func (r *reporter) latest(key string, pod *v1.Pod) notice {
	r.mu.Lock()
	defer r.mu.Unlock()
	if p := r.notices[key]; p != nil && p.uid == pod.UID {
		return p.wanted
	}
	return shownOn(pod)
}

// forget cancels the notice for a pod that no longer waits.
func (r *reporter) forget(key string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.notices, key)
	r.endWithdrawal(key)
}

// clearNomination is for a bound pod, which before Kubernetes 1.35 keeps its nominated node.
func (r *reporter) clearNomination(key string) { r.others.Add(key) }

func (r *reporter) writeConditions(ctx context.Context, line workqueue.TypedRateLimitingInterface[string]) {
	for key, stopped := line.Get(); !stopped && ctx.Err() == nil; key, stopped = line.Get() {
		err := withTimeout(ctx, func(ctx context.Context) error { return r.writeStatus(ctx, key) })
		if err == nil || apierrors.IsNotFound(err) || ctx.Err() != nil {
			line.Forget(key)
		} else {
			if !apierrors.IsConflict(err) {
				r.log.Warn("cannot write a pod's condition", "pod", key, "error", err)
			}
			r.withdrawalFailed(key, line.NumRequeues(key))
			line.AddRateLimited(key)
		}
		// With no key in hand, so that a notice which becomes urgent meanwhile is not held up.
		if line.Done(key); line == r.others {
			r.events.rush.yield(ctx)
		}
	}
}

func (r *reporter) writeStatus(ctx context.Context, key string) error {
	pod := r.watch.pod(key)
	if pod != nil && pod.Spec.NodeName != "" && pod.Status.NominatedNodeName != "" {
		_, err := patchStatus(ctx, r.client, pod, map[string]any{"uid": pod.UID}, map[string]any{"nominatedNodeName": nil})
		return err
	}
	wanted, version, isDue := r.beginWrite(key, pod)
	if !isDue {
		return nil
	}
	condition := v1.PodCondition{
		Type: v1.PodScheduled, Status: v1.ConditionFalse, Reason: wanted.reason, Message: wanted.message,
		ObservedGeneration: pod.Generation, LastTransitionTime: metav1.Now(),
	}
	if before := unscheduledCondition(pod); before != nil {
		condition.LastTransitionTime = before.LastTransitionTime
	}
	// The resource version keeps this write from undoing the condition that a binding has set meanwhile.
	after, err := patchStatus(ctx, r.client, pod, map[string]any{"resourceVersion": version},
		map[string]any{"conditions": []v1.PodCondition{condition}, "nominatedNodeName": wanted.node})
	// A plan has an event of its own.
	if err == nil && r.endWrite(key, after, wanted) && wanted.node == "" {
		post(r.events.routine, newEvent(pod, v1.EventTypeWarning, "FailedScheduling", wanted.message))
	}
	return err
}

// beginWrite returns the notice to write on a pod, which may be nil, and the version to write it over.
func (r *reporter) beginWrite(key string, pod *v1.Pod) (wanted notice, version string, isDue bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	p := r.notices[key]
	if p == nil || pod == nil || pod.UID != p.uid || pod.Spec.NodeName != "" {
		r.endWithdrawal(key)
		return notice{}, "", false
	}
	shown, version := p.shown(pod)
	if p.wanted.isMark() || shown == p.wanted && !p.marking {
		r.endWithdrawal(key)
	}
	if shown == p.wanted && (shown.isMark() || !p.marking) || p.wanted.isMark() && !shown.isMark() && r.putOff(key) {
		return notice{}, "", false
	}
	p.marking = p.marking || p.wanted.isMark()
	return p.wanted, version, true
}

// mostRemembered bounds the notices that are remembered for one pod.
const mostRemembered = 8

// endWrite reports whether the notice is new to the pod.
func (r *reporter) endWrite(key string, pod *v1.Pod, n notice) (isNews bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	p := r.notices[key]
	if p == nil || p.uid != pod.UID {
		return true
	}
	if compareVersions(pod.ResourceVersion, p.writtenVersion) >= 0 {
		p.written, p.writtenVersion, p.marking = n, pod.ResourceVersion, false
	}
	if !p.written.isMark() {
		r.endWithdrawal(key)
	}
	if p.wanted != p.written {
		r.demand.Add(key)
	}
	if slices.Contains(p.announced, n) {
		return false
	}
	p.announced = append(p.announced[max(len(p.announced)+1-mostRemembered, 0):], n)
	return true
}

func patchStatus(ctx context.Context, client kubernetes.Interface, pod *v1.Pod, preconditions, status map[string]any) (*v1.Pod, error) {
	patch, err := json.Marshal(map[string]any{"metadata": preconditions, "status": status})
	if err != nil {
		return nil, err
	}
	return client.CoreV1().Pods(pod.Namespace).Patch(ctx, pod.Name, types.StrategicMergePatchType, patch, metav1.PatchOptions{}, "status")
}

func unscheduledCondition(pod *v1.Pod) *v1.PodCondition {
	for i, c := range pod.Status.Conditions {
		if c.Type == v1.PodScheduled && c.Status == v1.ConditionFalse {
			return &pod.Status.Conditions[i]
		}
	}
	return nil
}

func shownOn(pod *v1.Pod) notice {
	if c := unscheduledCondition(pod); c != nil {
		return notice{c.Reason, c.Message, pod.Status.NominatedNodeName}
	}
	return notice{node: pod.Status.NominatedNodeName}
}
