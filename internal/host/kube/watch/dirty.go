package watch

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/allot-scheduler/allot/internal/host/kube/client"
)

// KeySet keeps keys in the order in which they first came. Its zero value is empty.
type KeySet struct {
	Keys []string
	has  map[string]bool
}

// Add does nothing for a key that the set has.
func (s *KeySet) Add(key string) {
	if s.has == nil {
		s.has = map[string]bool{}
	}
	if !s.has[key] {
		s.has[key] = true
		s.Keys = append(s.Keys, key)
	}
}

// Cut takes up to so many of the first keys off a set. Nothing may be added to either set afterwards.
func (s *KeySet) Cut(limit int) KeySet {
	count := min(len(s.Keys), limit)
	first := s.Keys[:count]
	*s = KeySet{Keys: s.Keys[count:]}
	return KeySet{Keys: first}
}

func (s *KeySet) keep(wanted func(key string) bool) {
	maps.DeleteFunc(s.has, func(key string, _ bool) bool { return !wanted(key) })
	s.Keys = slices.DeleteFunc(s.Keys, func(key string) bool { return !s.has[key] })
}

// Changes is the keys of the objects that must be read again.
type Changes struct {
	Namespaces, Nodes, Budgets, Jobs, Pods KeySet
	// PodGroups has the job key of each pod group.
	PodGroups KeySet
	// AnySuccess is set if some pod has succeeded, or a Job has changed or gone. That may lower what a gang needs.
	AnySuccess bool
}

// CutBeforePods takes off up to so many keys of each kind that is read before the pods.
func (c *Changes) CutBeforePods(limit int) Changes {
	return Changes{
		Namespaces: c.Namespaces.Cut(limit), Nodes: c.Nodes.Cut(limit),
		Budgets: c.Budgets.Cut(limit), Jobs: c.Jobs.Cut(limit),
	}
}

// HasKeysBeforePods reports whether [Changes.CutBeforePods] has more to take.
func (c *Changes) HasKeysBeforePods() bool {
	return len(c.Namespaces.Keys)+len(c.Nodes.Keys)+len(c.Budgets.Keys)+len(c.Jobs.Keys) > 0
}

// dirtySet is the changes that have not been taken yet.
type dirtySet struct {
	wake func()

	mu sync.Mutex
	Changes
}

func (d *dirtySet) change(change func()) {
	d.mu.Lock()
	change()
	d.mu.Unlock()
	d.wake()
}

func (d *dirtySet) add(set *KeySet, key string) { d.change(func() { set.Add(key) }) }

// addPods sorts the pods, which an informer's store returns in any order, so that the older pods keep their lead.
func (d *dirtySet) addPods(changed []*PackedPod) {
	if len(changed) == 0 {
		return
	}
	slices.SortFunc(changed, ByArrival)
	var added KeySet
	for _, pod := range changed {
		added.Add(pod.Key())
	}
	// The scheduler may be waiting for the lock, and the set that it takes is usually empty.
	d.change(func() {
		if len(d.Pods.Keys) == 0 {
			d.Pods = added
			return
		}
		for _, key := range added.Keys {
			d.Pods.Add(key)
		}
	})
}

// ByArrival puts the oldest pod first. Creation times are whole seconds, so within a second the resource version
// decides.
func ByArrival(a, b *PackedPod) int {
	if order := a.Created.Compare(b.Created.Time); order != 0 {
		return order
	}
	return cmp.Or(client.CompareVersions(a.ResourceVersion, b.ResourceVersion),
		cmp.Compare(a.rest.Namespace, b.rest.Namespace), cmp.Compare(a.Name, b.Name))
}

// RequeuePod has a pod read again.
func (w *Watch) RequeuePod(key string) { w.dirty.add(&w.dirty.Pods, key) }

// TakeChanges returns what has changed since the last call.
func (w *Watch) TakeChanges() Changes {
	w.dirty.mu.Lock()
	defer w.dirty.mu.Unlock()
	taken := w.dirty.Changes
	w.dirty.Changes = Changes{}
	return taken
}

// PruneChanges drops the keys of the objects that have gone, which would pile up while nobody takes them. It drops the
// keys of all pod groups, since a new leader finds every gang by its pods.
func (w *Watch) PruneChanges() {
	d := &w.dirty
	d.mu.Lock()
	defer d.mu.Unlock()
	for kind, set := range map[schema.GroupKind]*KeySet{
		PodKind: &d.Pods, NodeKind: &d.Nodes, NamespaceKind: &d.Namespaces, BudgetKind: &d.Budgets, JobKind: &d.Jobs,
	} {
		set.keep(func(key string) bool { return has(w.informers[kind], key) })
	}
	d.PodGroups = KeySet{}
}
