package write

import (
	"context"
	"sync"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/allot-scheduler/allot/internal/host/kube/client"
	"github.com/allot-scheduler/allot/internal/host/kube/keys"
	"github.com/allot-scheduler/allot/internal/host/kube/translate"
)

// gangTimeouts writes and removes the conditions in which gangs' timeouts outlast a restart.
type gangTimeouts struct {
	config *Config
	queue  *client.Queue[string]

	mu     sync.Mutex
	wanted map[types.UID]translate.GangTimeout
}

func newGangTimeouts(config *Config) *gangTimeouts {
	queue := client.NewQueue[string]()
	return &gangTimeouts{config: config, queue: queue, wanted: map[types.UID]translate.GangTimeout{}}
}

func (w *gangTimeouts) start(ctx context.Context, background *sync.WaitGroup) {
	w.queue.Serve(ctx, background, 1, func(key string) error {
		err := w.write(ctx, key)
		if err != nil && !client.IsGone(err) && ctx.Err() == nil {
			w.config.Log.Warn("cannot write a gang's timeout on its pod", "pod", key, "error", err)
		}
		if client.IsGone(err) || apierrors.IsForbidden(err) {
			return nil
		}
		return err
	})
	// The watch may show a condition only after the gang has ceased to want it.
	w.config.Watch.FollowPods(func(key string, pod *v1.Pod) {
		if w.config.Schedulers.Owns(pod) && translate.GangTimeoutOf(pod).Reason != "" {
			w.queue.Add(key)
		}
	})
}

// SetGangTimeout implements [Writer].
func (w *gangTimeouts) SetGangTimeout(pod *v1.Pod, timeout translate.GangTimeout) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.wanted[pod.UID] == timeout {
		return
	}
	w.wanted[pod.UID] = timeout
	if timeout.Reason == "" {
		delete(w.wanted, pod.UID)
	}
	w.queue.Add(translate.Key(pod))
}

func (w *gangTimeouts) write(ctx context.Context, key string) error {
	pod := w.config.Watch.Pod(key)
	if pod == nil {
		return nil
	}
	w.mu.Lock()
	wanted := w.wanted[pod.UID]
	w.mu.Unlock()
	if wanted == translate.GangTimeoutOf(pod) {
		return nil
	}
	condition := deletionOf(keys.GangTimeoutCondition)
	if wanted.Reason != "" {
		condition = wanted.Condition()
	}
	return w.config.patchStatus(ctx, pod, object{"conditions": []any{condition}})
}
