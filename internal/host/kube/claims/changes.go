package claims

import (
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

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
	// ended has what the owner must do for each goroutine that has finished writing.
	ended []func()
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

func (c *changes) noteEnd(then func()) { c.note(func() { c.ended = append(c.ended, then) }) }

func (c *changes) take() news {
	c.mu.Lock()
	defer c.mu.Unlock()
	taken := c.news
	c.news = news{}
	return taken
}

// HasNews reports whether [Broker.CatchUp] has something to take in.
func (b *Broker) HasNews() bool {
	b.changes.mu.Lock()
	defer b.changes.mu.Unlock()
	news := &b.changes.news
	return news.eased || len(news.claims)+len(news.ended)+len(b.recounts) > 0
}

// CatchUp begins a turn of the owner's loop, and takes in what has changed. It returns the pods for which Waiting must
// be called again, and whether a node may have another answer for any pod that waits.
func (b *Broker) CatchUp() (pods []string, changed bool) {
	b.budget.nextTurn()
	searched := b.collectSearches()
	resumed := b.resume()
	pods, checked := b.continueChecks()
	concerned, renewed := b.takeNews()
	pods = append(pods, concerned...)
	b.ReviewPayers()
	slices.Sort(pods)
	return pods, searched || resumed || checked || renewed || b.takeTimeouts()
}

// wakeAt has CatchUp report a change from a time on. The times come in rising order.
func (b *Broker) wakeAt(at time.Time) {
	b.timeouts = append(b.timeouts, at)
	time.AfterFunc(time.Until(at), b.Ring)
}

func (b *Broker) takeTimeouts() (anyIsDue bool) {
	for len(b.timeouts) > 0 && !b.timeouts[0].After(time.Now()) {
		b.timeouts, anyIsDue = b.timeouts[1:], true
	}
	return anyIsDue
}

// readClaim brings the ledger up to date with a resource claim, and reports whether a plan may be at risk.
func (b *Broker) readClaim(name cache.ObjectName, news *news) (hasTaken bool) {
	hasFreed, hasTaken := b.follow(name, b.claim(name))
	news.eased = news.eased || hasFreed
	b.recountUsers(name)
	return hasTaken && len(b.pending) > 0
}

func (b *Broker) recountUsers(name cache.ObjectName) {
	for _, user := range b.claimUsers[name] {
		b.recounts.Insert(user.key)
	}
}

func (b *Broker) takeNews() (pods []string, changed bool) {
	news := b.changes.take()
	if !news.eased && len(news.claims)+len(news.ended) == 0 {
		return nil, false
	}
	b.epoch++
	if news.catalog {
		b.readCatalog()
	}
	concerned := sets.New[*Set]()
	for _, name := range news.claims {
		maps.Copy(concerned, b.byName[name])
		if name.isDevice {
			hasTaken := b.readClaim(name.ObjectName, &news)
			changed = changed || hasTaken
		}
	}
	// The ledger has what was written by now, so the pending holdings may go.
	for _, then := range news.ended {
		then()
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
		for _, o := range s.options {
			if s.taken == nil && o.group.isNamed {
				clear(o.group.byNode)
				changed = true
			}
		}
	}
	return pods, changed || news.eased && len(b.groups) > 0
}

// onChange has changed called for each object that has come, changed or gone.
func onChange(changed func(cache.ObjectName)) cache.ResourceEventHandler {
	notify := func(object any) {
		name, _ := cache.DeletionHandlingObjectToName(object) // fails only for what is no API object
		changed(name)
	}
	return cache.ResourceEventHandlerFuncs{
		AddFunc: notify, UpdateFunc: func(_, after any) { notify(after) }, DeleteFunc: notify,
	}
}

type source interface {
	AddEventHandler(cache.ResourceEventHandler) (cache.ResourceEventHandlerRegistration, error)
}

// follow has note called after any change to some objects.
func follow(note func(), sources ...source) (err error) {
	for _, s := range sources {
		_, addErr := s.AddEventHandler(onChange(func(cache.ObjectName) { note() }))
		err = errors.Join(err, addErr)
	}
	return err
}

func (b *Broker) followVolumes() error {
	core, storage := b.informers.Core().V1(), b.informers.Storage().V1()
	noteClaim := func(name cache.ObjectName) { b.changes.noteClaim(claimName{name, false}) }
	_, err := core.PersistentVolumeClaims().Informer().AddEventHandler(onChange(noteClaim))
	return errors.Join(err, follow(b.changes.noteEased,
		core.PersistentVolumes().Informer(), storage.StorageClasses().Informer(), storage.CSINodes().Informer(),
		storage.CSIDrivers().Informer(), storage.CSIStorageCapacities().Informer(),
		storage.VolumeAttachments().Informer()))
}

// followDevices listens to the plugin's own caches, which an informer's news would overtake.
func (b *Broker) followDevices(claims *assumecache.AssumeCache, slices *tracker.Tracker) error {
	delivered := claims.AddEventHandler(onChange(func(name cache.ObjectName) {
		b.changes.noteClaim(claimName{name, true})
	}))
	b.synced = append(b.synced, delivered.HasSynced, slices.HasSynced)
	return follow(b.changes.noteCatalog, slices, b.informers.Resource().V1().DeviceClasses().Informer())
}
