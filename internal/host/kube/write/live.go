package write

import (
	"context"
	"encoding/json"
	"log/slog"
	"sync"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/allot-scheduler/allot/internal/host/kube/client"
	"github.com/allot-scheduler/allot/internal/host/kube/translate"
	"github.com/allot-scheduler/allot/internal/host/kube/watch"
)

// Config is what a live writer needs.
type Config struct {
	Clients    client.Clients
	Watch      *watch.Watch
	Schedulers translate.SchedulerNames
	Log        *slog.Logger
	// Post has the goroutine that owns the engine run a callback.
	Post         func(func())
	Backpressure *Backpressure
	// PlaceholderImage is empty for the default.
	PlaceholderImage string
}

// Live writes to an API server. Each kind of write has its own workers, so that no kind waits behind another kind.
//
// Two kinds follow from the watch alone, and need no call: the status of pod groups, and the withdrawal of a
// DisruptionTarget whose eviction was cut short.
type Live struct {
	*bindings
	*evictions
	*statuses
	*gangTimeouts
	*placeholders
	*marks
	*boundPods
	*events
	groups *groupStatuses
}

// NewLive returns a writer that keeps what it is given until it is started.
func NewLive(config Config) *Live {
	c := &config
	recorder := newEvents(c)
	conditions := newStatuses(c, recorder)
	return &Live{
		bindings:     &bindings{config: c, events: recorder, statuses: conditions, toIdle: make(chan Binding)},
		evictions:    newEvictions(c, recorder),
		statuses:     conditions,
		gangTimeouts: newGangTimeouts(c),
		placeholders: newPlaceholders(c),
		marks:        &marks{config: c, queue: client.NewQueue[string]()},
		boundPods:    &boundPods{config: c, queue: client.NewQueue[patchKey]()},
		events:       recorder,
		groups:       &groupStatuses{config: c, events: recorder, reports: map[watch.GroupKey]*groupReport{}},
	}
}

// Start has the workers write until ctx ends. Bindings and evictions go on until lasting ends, so that a stopping
// scheduler can let them finish. It must come before the first binding or eviction, and after the scheduler's first
// reading of the pods, or it would remove the gang timeouts that are yet to be inherited.
func (l *Live) Start(ctx, lasting context.Context, background *sync.WaitGroup) error {
	l.bindings.ctx = lasting
	l.evictions.ctx = lasting
	l.statuses.start(ctx, background)
	l.events.start(ctx, background)
	l.placeholders.start(ctx, background)
	l.boundPods.start(ctx, background)
	l.groups.start(ctx, background)
	l.gangTimeouts.start(ctx, background)
	l.withdrawStaleTargets(ctx, background)
	return l.marks.start(ctx, background)
}

// object is a part of a patch.
type object = map[string]any

// patchPod sends a strategic merge patch to a subresource of a pod.
func (c *Config) patchPod(ctx context.Context, pod *v1.Pod, subresource string, patch object) (*v1.Pod, error) {
	body, _ := json.Marshal(patch) // plain data
	var after *v1.Pod
	err := client.WithTimeout(ctx, func(ctx context.Context) (err error) {
		after, err = c.Clients.Typed.CoreV1().Pods(pod.Namespace).
			Patch(ctx, pod.Name, types.StrategicMergePatchType, body, metav1.PatchOptions{}, subresource)
		return err
	})
	return after, err
}

// patchStatus changes the status of a pod, and of no later pod of its name.
func (c *Config) patchStatus(ctx context.Context, pod *v1.Pod, status object) error {
	_, err := c.patchPod(ctx, pod, "status", object{"metadata": object{"uid": pod.UID}, "status": status})
	return err
}

// patchStatusAt changes the status of one version of a pod.
func (c *Config) patchStatusAt(ctx context.Context, pod *v1.Pod, version string, status object) (*v1.Pod, error) {
	return c.patchPod(ctx, pod, "status", object{"metadata": object{"resourceVersion": version}, "status": status})
}

func (c *Config) deletePod(ctx context.Context, pod *v1.Pod, graceSeconds *int64) error {
	// The UID keeps a new pod of the same name from going in this pod's place.
	options := metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &pod.UID}}
	options.GracePeriodSeconds = graceSeconds
	return client.WithTimeout(ctx, func(ctx context.Context) error {
		return c.Clients.Typed.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, options)
	})
}
