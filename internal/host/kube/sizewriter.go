package kube

import (
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"sync"

	"github.com/allot-scheduler/allot/internal/host/kube/keys"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
)

const sizeWriters = 4

// sizeWriter undoes resizes and records granted sizes, in the background.
//
// Each write is for one version of its pod. If the pod has changed since, the scheduler hears of that and decides anew.
type sizeWriter struct {
	client kubernetes.Interface
	log    *slog.Logger
	line   workqueue.TypedRateLimitingInterface[cache.ObjectName]

	// wanted has the latest *sizePatch of each pod that has one to be sent.
	wanted sync.Map
}

type sizePatch struct {
	subresource string
	body        map[string]any
}

func newSizeWriter(client kubernetes.Interface, log *slog.Logger) *sizeWriter {
	return &sizeWriter{client: client, log: log, line: newLine[cache.ObjectName]()}
}

// record goes through the status, since allot may change no pod's spec or metadata directly.
func (w *sizeWriter) record(pod *v1.Pod, granted string) {
	metadata := map[string]any{
		"resourceVersion": pod.ResourceVersion,
		"annotations":     map[string]string{keys.GrantedSizeAnnotation: granted},
	}
	w.want(pod, &sizePatch{"status", map[string]any{"metadata": metadata}})
}

func (w *sizeWriter) restore(pod *v1.Pod, granted podSize) {
	metadata := map[string]any{"resourceVersion": pod.ResourceVersion}
	w.want(pod, &sizePatch{"resize", map[string]any{"metadata": metadata, "spec": granted.restoringSpec(pod)}})
}

func (w *sizeWriter) want(pod *v1.Pod, patch *sizePatch) {
	name := cache.MetaObjectToName(pod)
	w.wanted.Store(name, patch)
	w.line.Add(name)
}

func (w *sizeWriter) start(ctx context.Context, background *sync.WaitGroup) {
	serveLine(ctx, background, w.line, sizeWriters, func(name cache.ObjectName) error {
		patch, found := w.wanted.Load(name)
		if !found {
			return nil
		}
		err := w.send(ctx, name, patch.(*sizePatch))
		if code := statusCode(err); err != nil && (code/100 != 4 || code == http.StatusTooManyRequests) {
			return err
		}
		w.wanted.CompareAndDelete(name, patch)
		return nil
	})
}

func (w *sizeWriter) send(ctx context.Context, name cache.ObjectName, patch *sizePatch) error {
	body, _ := json.Marshal(patch.body) // plain data
	err := withTimeout(ctx, func(ctx context.Context) error {
		_, err := w.client.CoreV1().Pods(name.Namespace).
			Patch(ctx, name.Name, types.StrategicMergePatchType, body, metav1.PatchOptions{}, patch.subresource)
		return err
	})
	if err != nil && !isGone(err) && ctx.Err() == nil {
		w.log.Warn("cannot write a pod's size", "pod", name.String(), "subresource", patch.subresource, "error", err)
	}
	return err
}
