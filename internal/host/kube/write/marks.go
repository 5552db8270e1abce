package write

import (
	"context"
	"encoding/json"
	"sync"
	"time"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/host/kube/client"
	"github.com/allot-scheduler/allot/internal/host/kube/keys"
)

const (
	markWorkers = 4
	// markDelay spares the nodes most reservations, which are short. Karpenter waits 15 s before it removes a node.
	markDelay = 2 * time.Second
)

// marks writes on nodes what autoscalers must know of reserved resources.
type marks struct {
	config *Config
	queue  *client.Queue[string]
	// refusal keeps a missing right from filling the log.
	refusal sync.Once

	mu sync.Mutex
	// wanted is nil until the first SetMarks, so that a new leader leaves the marks of the last one meanwhile.
	wanted map[string]model.Mark
}

func (w *marks) start(ctx context.Context, background *sync.WaitGroup) error {
	w.queue.Serve(ctx, background, markWorkers, func(name string) error { return w.write(ctx, name) })
	return w.config.Watch.FollowNodes(func(node *v1.Node) {
		mark, _ := w.markOf(node.Name)
		if _, differs := w.config.Schedulers.Marked(node, mark); differs {
			w.queue.AddAfter(node.Name, markDelay)
		}
	})
}

func (w *marks) markOf(name string) (mark model.Mark, isKnown bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.wanted[name], w.wanted != nil
}

// SetMarks implements [Writer].
func (w *marks) SetMarks(wanted map[string]model.Mark) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, some := range []map[string]model.Mark{w.wanted, wanted} {
		for name := range some {
			if wanted[name] != w.wanted[name] {
				w.queue.AddAfter(name, markDelay)
			}
		}
	}
	w.wanted = wanted
}

func (w *marks) write(ctx context.Context, name string) error {
	node := w.config.Watch.Node(name)
	mark, isKnown := w.markOf(name)
	if node == nil {
		return nil
	}
	if !isKnown {
		w.queue.AddAfter(name, markDelay)
		return nil
	}
	marked, differs := w.config.Schedulers.Marked(node, mark)
	if !differs {
		return nil
	}
	err := w.patch(ctx, marked)
	switch {
	case apierrors.IsForbidden(err):
		w.refusal.Do(func() {
			w.config.Log.Warn("allot may not patch nodes, so autoscalers do not know which resources are reserved",
				"error", err)
		})
	case err != nil && !client.IsGone(err) && ctx.Err() == nil:
		w.config.Log.Warn("cannot mark a node", "node", name, "error", err)
	}
	return err
}

// patch names the node's version, since it replaces the whole list of taints.
func (w *marks) patch(ctx context.Context, node *v1.Node) error {
	annotations := object{}
	for _, key := range []string{keys.ReservedMark, keys.DoNotDisruptAnnotation, keys.ScaleDownDisabledAnnotation} {
		annotations[key] = nil
		if value, isSet := node.Annotations[key]; isSet {
			annotations[key] = value
		}
	}
	body, _ := json.Marshal(object{ // plain data
		"metadata": object{"resourceVersion": node.ResourceVersion, "annotations": annotations},
		"spec":     object{"taints": node.Spec.Taints},
	})
	return client.WithTimeout(ctx, func(ctx context.Context) error {
		nodes := w.config.Clients.Typed.CoreV1().Nodes()
		_, err := nodes.Patch(ctx, node.Name, types.MergePatchType, body, metav1.PatchOptions{})
		return err
	})
}
