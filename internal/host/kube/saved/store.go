package saved

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	applyv1 "k8s.io/client-go/applyconfigurations/core/v1"
	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"

	"github.com/allot-scheduler/allot/internal/host/kube/keys"
)

const (
	key            = "state.json.gz"
	requestTimeout = 10 * time.Second
)

// Store is the ConfigMap that holds a state. It logs each kind of trouble once. Its methods are safe for concurrent
// use.
type Store struct {
	client          corev1.ConfigMapInterface
	namespace, name string
	log             *slog.Logger

	mu      sync.Mutex
	encoder encoder
	said    map[string]bool // the messages that have been logged since the last save that went well
}

// NewStore takes the ConfigMap as NAMESPACE/NAME. It need not exist.
func NewStore(cluster *rest.Config, configMap string, log *slog.Logger) (*Store, error) {
	namespace, name, _ := strings.Cut(configMap, "/")
	if namespace == "" || name == "" {
		return nil, fmt.Errorf("a ConfigMap is named as NAMESPACE/NAME, not %q", configMap)
	}
	client, err := corev1.NewForConfig(cluster)
	if err != nil {
		return nil, err
	}
	return &Store{
		client: client.ConfigMaps(namespace), namespace: namespace, name: name,
		log: log.With("configMap", configMap), said: map[string]bool{},
	}, nil
}

// Name returns the namespace and the name of the ConfigMap.
func (s *Store) Name() (namespace, name string) { return s.namespace, s.name }

// Load returns as much as can be read of the saved state. It fails only if the API server has given no answer, so that
// another try may do better.
func (s *Store) Load(ctx context.Context) (State, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	m, err := s.client.Get(ctx, s.name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err) || apierrors.IsForbidden(err): // a save says which rights are missing
		return State{}, nil
	case err != nil:
		return State{}, fmt.Errorf("cannot read the saved state in the ConfigMap %s/%s: %w", s.namespace, s.name, err)
	case m.BinaryData[key] == nil:
		return State{}, nil
	}
	state, err := decode(m.BinaryData[key])
	if err != nil {
		s.sayOnce(ctx, slog.LevelWarn, "allot goes on without the part of its saved state that it cannot read",
			"error", err)
	}
	return state, nil
}

// Save has the ConfigMap hold a state, and writes nothing if it does already.
func (s *Store) Save(ctx context.Context, state State) {
	s.mu.Lock()
	defer s.mu.Unlock()
	data, leftOut, err := s.encoder.encode(state)
	if err == nil {
		err = retry.RetryOnConflict(retry.DefaultRetry, func() error { return s.write(ctx, data) })
	}
	switch {
	case ctx.Err() != nil:
	case apierrors.IsForbidden(err):
		s.sayOnce(ctx, slog.LevelInfo, "allot may not save its state, so a restart forgets the last good policy "+
			"and the queues that drain: it needs get, create and patch on this ConfigMap", "error", err)
	case err != nil:
		s.sayOnce(ctx, slog.LevelWarn, "cannot save the state", "error", err)
	case leftOut != "":
		s.sayOnce(ctx, slog.LevelWarn, "the state is too large for a ConfigMap, so a restart forgets a part",
			"part", leftOut)
	default:
		clear(s.said)
	}
}

func (s *Store) write(ctx context.Context, data []byte) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	m, err := s.client.Get(ctx, s.name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		// Only for an apply can RBAC limit the right to create to one name.
		fresh := applyv1.ConfigMap(s.name, s.namespace).WithBinaryData(map[string][]byte{key: data})
		_, err = s.client.Apply(ctx, fresh, metav1.ApplyOptions{FieldManager: keys.Component})
		return err
	} else if err != nil || bytes.Equal(m.BinaryData[key], data) {
		return err
	}
	// The version keeps a former leader's slow write from undoing this write. A key cannot be in both kinds of data.
	patch, err := json.Marshal(map[string]any{
		"metadata":   map[string]any{"resourceVersion": m.ResourceVersion},
		"data":       map[string]any{key: nil},
		"binaryData": map[string]any{key: data},
	})
	if err != nil {
		return err
	}
	_, err = s.client.Patch(ctx, s.name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: keys.Component})
	return err
}

func (s *Store) sayOnce(ctx context.Context, level slog.Level, message string, args ...any) {
	if !s.said[message] {
		s.said[message] = true
		s.log.Log(ctx, level, message, args...)
	}
}
