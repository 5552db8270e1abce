package watch

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/allot-scheduler/allot/internal/host/kube/client"
	"github.com/allot-scheduler/allot/internal/host/kube/translate"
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

func (s *KeySet) keep(wanted func(key string) bool) {
	maps.DeleteFunc(s.has, func(key string, _ bool) bool { return !wanted(key) })
	s.Keys = slices.DeleteFunc(s.Keys, func(key string) bool { return !s.has[key] })
}

// Changes is the keys of the objects that must be read again.
type Changes struct {
	Namespaces, Nodes, Budgets, Jobs, Pods KeySet
	// PodGroups has the job key of each pod group.
	PodGroups KeySet
	// AnySuccess is set if some pod has succeeded, which may lower what a gang needs.
	AnySuccess bool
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
func (d *dirtySet) addPods(changed []*v1.Pod) {
	if len(changed) == 0 {
		return
	}
	slices.SortFunc(changed, ByArrival)
	d.change(func() {
		for _, pod := range changed {
			d.Pods.Add(translate.Key(pod))
		}
	})
}

// ByArrival puts the oldest pod first. Creation times are whole seconds, so within a second the resource version
// decides.
func ByArrival(a, b *v1.Pod) int {
	if order := a.CreationTimestamp.Compare(b.CreationTimestamp.Time); order != 0 {
		return order
	}
	return cmp.Or(client.CompareVersions(a.ResourceVersion, b.ResourceVersion),
		cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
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
		set.keep(func(key string) bool { return find[metav1.Object](w.informers[kind], key) != nil })
	}
	d.PodGroups = KeySet{}
}
