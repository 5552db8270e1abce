package claims

import (
	"errors"
	"maps"
	"slices"
	"sync"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/dynamic-resource-allocation/resourceslice/tracker"
	"k8s.io/kubernetes/pkg/scheduler/util/assumecache"
)

// changes is what has happened to volumes and devices since the owner last looked. It is safe for concurrent use.
type changes struct {
	ring func()

	mu     sync.Mutex
	eased  bool // any node that has refused may take a pod now
	claims map[claimName]struct{}
}

func (c *changes) noteEased() {
	c.mu.Lock()
	c.eased = true
	c.mu.Unlock()
	c.ring()
}

func (c *changes) noteClaim(name claimName) {
	c.mu.Lock()
	if c.claims == nil {
		c.claims = map[claimName]struct{}{}
	}
	c.claims[name] = struct{}{}
	c.mu.Unlock()
	c.ring()
}

func (c *changes) take() (eased bool, claims map[claimName]struct{}) {
	c.mu.Lock()
	defer c.mu.Unlock()
	eased, claims, c.eased, c.claims = c.eased, c.claims, false, nil
	return eased, claims
}

// CatchUp takes in what has changed. It returns the pods for which Waiting must be called again, and whether a node
// may have another answer for any that waits.
func (b *Broker) CatchUp() (pods []string, changed bool) {
	eased, claims := b.changes.take()
	if !eased && len(claims) == 0 {
		return nil, false
	}
	b.epoch++
	concerned := map[*Set]struct{}{}
	for name := range claims {
		maps.Copy(concerned, b.byName[name])
	}
	if eased {
		b.forgetRefusals(0)
		for _, n := range b.needs {
			if n.unready != nil {
				concerned[n] = struct{}{}
			}
		}
	}
	for n := range concerned {
		if n.stale, pods = true, append(pods, n.key); n.node == "" && n.group.isNamed {
			clear(n.group.byNode)
			changed = true
		}
	}
	slices.Sort(pods)
	return pods, changed || eased && len(b.groups) > 0
}

// onChange has changed called with the object as it was and as it is. One is nil if it has come or gone.
func onChange(changed func(name cache.ObjectName, before, after any)) cache.ResourceEventHandler {
	notify := func(object, before, after any) {
		name, _ := cache.DeletionHandlingObjectToName(object) // fails only for what is no API object
		changed(name, before, after)
	}
	return cache.ResourceEventHandlerFuncs{
		AddFunc:    func(object any) { notify(object, nil, object) },
		UpdateFunc: func(before, after any) { notify(after, before, after) },
		DeleteFunc: func(object any) { notify(object, object, nil) },
	}
}

type source interface {
	AddEventHandler(cache.ResourceEventHandler) (cache.ResourceEventHandlerRegistration, error)
}

// followEasing takes any change to some objects as one that may help any pod.
func (b *Broker) followEasing(sources ...source) (err error) {
	for _, s := range sources {
		_, addErr := s.AddEventHandler(onChange(func(cache.ObjectName, any, any) { b.changes.noteEased() }))
		err = errors.Join(err, addErr)
	}
	return err
}

func (b *Broker) followVolumes() error {
	core, storage := b.informers.Core().V1(), b.informers.Storage().V1()
	_, err := core.PersistentVolumeClaims().Informer().AddEventHandler(onChange(func(name cache.ObjectName, _, _ any) { b.changes.noteClaim(claimName{name, false}) }))
	return errors.Join(err, b.followEasing(core.PersistentVolumes().Informer(), storage.StorageClasses().Informer(), storage.CSINodes().Informer(),
		storage.CSIDrivers().Informer(), storage.CSIStorageCapacities().Informer(), storage.VolumeAttachments().Informer()))
}

// followDevices listens to the plugin's own caches, which an informer's news would overtake.
func (b *Broker) followDevices(claims *assumecache.AssumeCache, slices *tracker.Tracker) error {
	delivered := claims.AddEventHandler(onChange(func(name cache.ObjectName, before, after any) {
		b.changes.noteClaim(claimName{name, true})
		was, known := before.(*resourcev1.ResourceClaim)
		is, _ := after.(*resourcev1.ResourceClaim)
		if before != nil && (!known || was.Status.Allocation != nil) && (is == nil || is.Status.Allocation == nil || known && is.UID != was.UID) {
			b.changes.noteEased()
		}
	}))
	b.synced = append(b.synced, delivered.HasSynced, slices.HasSynced)
	return b.followEasing(slices, b.informers.Resource().V1().DeviceClasses().Informer())
}
