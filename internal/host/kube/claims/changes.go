package claims

import (
	"errors"
	"maps"
	"slices"
	"sync"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/tools/cache"
	"k8s.io/dynamic-resource-allocation/resourceslice/tracker"
	"k8s.io/kubernetes/pkg/scheduler/util/assumecache"
)

// changes is what has happened to volumes and devices since the owner last looked. It is safe for concurrent use.
type changes struct {
	ring func()

	mu sync.Mutex
	news
}

type news struct {
	eased   bool // any node that has refused may take a pod now
	catalog bool // a slice or a class of devices has changed
	claims  []claimName
}

func (c *changes) note(change func()) {
	c.mu.Lock()
	change()
	c.mu.Unlock()
	c.ring()
}

func (c *changes) noteEased() { c.note(func() { c.eased = true }) }

func (c *changes) noteCatalog() { c.note(func() { c.eased, c.catalog = true, true }) }

func (c *changes) noteClaim(name claimName) { c.note(func() { c.claims = append(c.claims, name) }) }

func (c *changes) take() news {
	c.mu.Lock()
	defer c.mu.Unlock()
	taken := c.news
	c.news = news{}
	return taken
}

// CatchUp begins a turn of the owner's loop, and takes in what has changed. It returns the pods for which Waiting must
// be called again, and whether a node may have another answer for any pod that waits.
func (b *Broker) CatchUp() (pods []string, changed bool) {
	b.budget.nextTurn()
	b.beforeReleases = nil
	searched := b.collectSearches()
	resumed := b.resume()
	pods, checked := b.continueChecks()
	concerned, renewed := b.takeNews()
	pods = append(pods, concerned...)
	slices.Sort(pods)
	return pods, searched || resumed || checked || renewed
}

func (b *Broker) takeNews() (pods []string, changed bool) {
	news := b.changes.take()
	if !news.eased && len(news.claims) == 0 {
		return nil, false
	}
	b.epoch++
	if news.catalog {
		b.readCatalog()
	}
	concerned := sets.New[*Set]()
	for _, name := range news.claims {
		maps.Copy(concerned, b.byName[name])
	}
	if news.eased {
		b.sweepAgain()
		for _, s := range b.sets {
			if s.unready != nil && !s.stale {
				concerned.Insert(s)
			}
		}
	}
	for s := range concerned {
		s.stale = true
		pods = append(pods, s.key)
		if s.node == "" && s.group.isNamed {
			clear(s.group.byNode)
			changed = true
		}
	}
	return pods, changed || news.eased && len(b.groups) > 0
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

// follow has note called after any change to some objects.
func follow(note func(), sources ...source) (err error) {
	for _, s := range sources {
		_, addErr := s.AddEventHandler(onChange(func(cache.ObjectName, any, any) { note() }))
		err = errors.Join(err, addErr)
	}
	return err
}

func (b *Broker) followVolumes() error {
	core, storage := b.informers.Core().V1(), b.informers.Storage().V1()
	noteClaim := func(name cache.ObjectName, _, _ any) { b.changes.noteClaim(claimName{name, false}) }
	_, err := core.PersistentVolumeClaims().Informer().AddEventHandler(onChange(noteClaim))
	return errors.Join(err, follow(b.changes.noteEased,
		core.PersistentVolumes().Informer(), storage.StorageClasses().Informer(), storage.CSINodes().Informer(),
		storage.CSIDrivers().Informer(), storage.CSIStorageCapacities().Informer(),
		storage.VolumeAttachments().Informer()))
}

// followDevices listens to the plugin's own caches, which an informer's news would overtake.
func (b *Broker) followDevices(claims *assumecache.AssumeCache, slices *tracker.Tracker) error {
	delivered := claims.AddEventHandler(onChange(func(name cache.ObjectName, before, after any) {
		b.changes.noteClaim(claimName{name, true})
		if mayHaveFreed(before, after) {
			b.changes.noteEased()
		}
	}))
	b.synced = append(b.synced, delivered.HasSynced, slices.HasSynced)
	return follow(b.changes.noteCatalog, slices, b.informers.Resource().V1().DeviceClasses().Informer())
}

// mayHaveFreed reports whether a change to a resource claim may have freed devices.
func mayHaveFreed(before, after any) bool {
	was, known := before.(*resourcev1.ResourceClaim)
	if before == nil || known && was.Status.Allocation == nil {
		return false
	}
	is, _ := after.(*resourcev1.ResourceClaim)
	return is == nil || is.Status.Allocation == nil || known && is.UID != was.UID
}
