package queues

import (
	"context"
	"log/slog"
	"maps"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/tools/cache"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/host/kube/client"
	"github.com/allot-scheduler/allot/internal/host/kube/crds"
)

// Controls is what the Queue objects say. It is not changed once it has been handed out.
type Controls struct {
	// States has the queues that are not active, by path in lower case.
	States map[string]model.QueueState
	// Nice is by the NAMESPACE/NAME of a job.
	Nice map[string]model.QueueNices
}

// Objects follows the objects of one installation.
type Objects struct {
	clients client.Clients
	naming  Naming
	log     *slog.Logger
	// changed is called with the controls whenever those may have changed.
	changed        func(Controls)
	queues, copies atomic.Pointer[cache.Store] // nil until they have been read
	reading        sync.Mutex                  // so that the latest controls are the last to be handed out
	nudge          chan struct{}
}

// NewObjects returns objects that have not been read yet.
func NewObjects(clients client.Clients, naming Naming, log *slog.Logger, changed func(Controls)) *Objects {
	return &Objects{clients: clients, naming: naming, log: log, changed: changed, nudge: make(chan struct{}, 1)}
}

const (
	// discoveryInterval is how often a kind is looked for that is missing, or that allot may not list.
	discoveryInterval = time.Second
	deniedInterval    = 30 * time.Second
)

// Follow reads the objects, and goes on following them until ctx ends. It returns once the controls are known, or are
// known to be missing. A leader that began without them would start what has been paused.
func (all *Objects) Follow(ctx context.Context) {
	known := make(chan struct{})
	go all.follow(ctx, crds.NamespaceQueues, &all.copies, func() {}, func() {})
	go all.follow(ctx, crds.Queues, &all.queues, all.readControls, sync.OnceFunc(func() { close(known) }))
	select {
	case <-known:
	case <-ctx.Done():
	}
}

func (all *Objects) follow(
	ctx context.Context, resource schema.GroupVersionResource, into *atomic.Pointer[cache.Store], changed, known func(),
) {
	for hasWarned := false; ; {
		err := all.clients.TryListing(ctx, resource)
		if err == nil {
			break
		}
		pause := discoveryInterval
		if apierrors.IsForbidden(err) {
			pause = deniedInterval
			if !hasWarned {
				all.log.Warn("allot may not list one of its own resources, so it neither updates nor obeys "+
					"those objects: examples/role.yaml has the rights that it needs",
					"resource", resource.Resource)
			}
			hasWarned = true
		}
		if !client.MayPass(err) {
			known()
		}
		if !client.Sleep(ctx, pause) {
			return
		}
	}
	informer := dynamicinformer.NewFilteredDynamicInformer(all.clients.Dynamic, resource, "", 0, nil, nil).Informer()
	// These calls fail only for an informer that has been started.
	_ = informer.SetTransform(func(object any) (any, error) {
		if u, isNew := object.(*unstructured.Unstructured); isNew {
			u.SetManagedFields(nil)
			return ObjectOf(u), nil
		}
		return object, nil
	})
	noteChange := func(before, after any) {
		if into.Load() != nil && !sameControls(before, after) {
			changed()
		}
	}
	_, _ = informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(object any) { noteChange(nil, object) },
		UpdateFunc: noteChange,
		DeleteFunc: func(object any) { noteChange(object, nil) },
	})
	go informer.RunWithContext(ctx)
	if cache.WaitForCacheSync(ctx.Done(), informer.HasSynced) {
		into.Store(new(informer.GetStore()))
		changed()
		known()
	}
}

// sameControls takes nil for an object that does not exist, and a tombstone for one whose last state is not known.
func sameControls(before, after any) bool {
	var specs [2]Spec
	for i, object := range []any{before, after} {
		if o, isKnown := object.(*Object); isKnown {
			specs[i] = o.Spec
		} else if object != nil {
			return false
		}
	}
	a, b := &specs[0], &specs[1]
	return a.isBlank() && b.isBlank() || a.Path == b.Path && a.State == b.State && maps.Equal(a.Nice, b.Nice)
}

// own returns this installation's objects by their keys, or nil if they have not been read.
func (all *Objects) own(from *atomic.Pointer[cache.Store]) map[cache.ObjectName]*Object {
	store := from.Load()
	if store == nil {
		return nil
	}
	objects := map[cache.ObjectName]*Object{}
	for _, item := range (*store).List() {
		if o := item.(*Object); all.naming.PathOf(o) != "" {
			objects[cache.MetaObjectToName(o)] = o
		}
	}
	return objects
}

func (all *Objects) readControls() {
	all.reading.Lock()
	defer all.reading.Unlock()
	controls := Controls{States: map[string]model.QueueState{}, Nice: map[string]model.QueueNices{}}
	for _, o := range all.own(&all.queues) {
		path := strings.ToLower(all.naming.PathOf(o))
		if state := states[o.Spec.State]; state != model.Active {
			controls.States[path] = state
		}
		for job, value := range o.Spec.Nice {
			if controls.Nice[job] == nil {
				controls.Nice[job] = model.QueueNices{}
			}
			controls.Nice[job][path] = value
		}
	}
	all.changed(controls)
	select {
	case all.nudge <- struct{}{}:
	default:
	}
}
