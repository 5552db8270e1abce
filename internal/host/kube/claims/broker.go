// Package claims gives pods their volumes and DRA devices, by kube-scheduler's own plugins and allocator.
//
// The plugins only read caches, so they run on the engine's goroutine, within a budget for each turn. The search for
// devices can take any time, so it runs elsewhere. An answer that is postponed, or still searched for, is a refusal.
//
//	plugins.go, changes.go     the plugins, and news of the objects that they read
//	broker.go                  which pods wait, and which are on each node
//	signature.go, answers.go   alike pods share what the nodes answer,
//	budget.go                  as far as the turn has time
//	search.go, inventory.go    the search for devices, and for how long its result holds
//	set.go, allocations.go     a pod's claims are reserved, and then prepared for its binding or released
package claims

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/go-logr/logr"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
)

// Config is what a broker needs.
type Config struct {
	Client kubernetes.Interface
	// Pods and Nodes are run by the caller, which must not have started them yet.
	Pods, Nodes cache.SharedIndexInformer
	// Volumes, Devices and DeviceTaints say which of the resources listed under those names can be watched.
	Volumes, Devices, DeviceTaints bool
	Log                            *slog.Logger
	// Ring is called, from any goroutine, when [Broker.CatchUp] has something to do.
	Ring func()
}

// Broker belongs to the goroutine that owns the engine.
type Broker struct {
	Config
	// The engine asks without a context, so this is the one that New was given.
	ctx       context.Context
	informers informers.SharedInformerFactory
	plugins   framework.Framework
	synced    []cache.InformerSynced
	changes   changes

	nodes     map[string]*framework.NodeInfo // with those of their pods that have volumes
	placed    map[string]placement           // by the pod's key
	users     volumeUsers
	sets      map[string]*Set // by the pod's key
	byName    map[claimName]sets.Set[*Set]
	unchecked []*Set // the stale sets that a turn had no time for
	budget    budget
	answers

	devices   fwk.SharedDRAManager
	catalog   *catalog
	inventory *inventory
	// beforeReleases is the inventory before the latest series of releases.
	beforeReleases *inventory
	allocate       allocator
	searchWait     time.Duration
	slowQueue      *slowQueue
}

// placement is a pod that counts on a node, because it is bound there or has its claims reserved there.
type placement struct {
	pod  *v1.Pod
	node string
	set  *Set
}

// volumeUsers counts the placed pods by "namespace/claim".
type volumeUsers map[string]int

func (u volumeUsers) IsPVCUsedByPods(key string) bool { return u[key] > 0 }

// New returns a broker that knows no pods or nodes yet.
func New(ctx context.Context, config Config) (*Broker, error) {
	b := &Broker{
		Config: config, ctx: ctx,
		nodes: map[string]*framework.NodeInfo{}, placed: map[string]placement{}, users: volumeUsers{},
		sets: map[string]*Set{}, byName: map[claimName]sets.Set[*Set]{},
		budget: budget{turn: 1, scale: 1, byGroup: map[*group]time.Duration{}},
		answers: answers{
			groups: map[string]*group{}, epoch: 1, searching: sets.New[*group](), behind: sets.New[*group](),
		},
		catalog: &catalog{}, searchWait: searchWait, slowQueue: newSlowQueue(),
	}
	b.changes.ring = config.Ring
	return b, b.loadPlugins()
}

// Start reports whether all volumes and devices had been read before ctx ended.
func (b *Broker) Start(ctx context.Context) bool {
	b.informers.Start(ctx.Done())
	b.informers.WaitForCacheSync(ctx.Done())
	if !cache.WaitForCacheSync(ctx.Done(), b.synced...) {
		return false
	}
	if b.Devices {
		b.readCatalog()
	}
	return true
}

// SetNode takes nil for a node that has gone.
func (b *Broker) SetNode(name string, node *v1.Node) {
	if node != nil {
		b.nodeInfo(name).SetNode(node)
	} else if info := b.nodes[name]; info != nil {
		info.RemoveNode()
		b.dropIfUnused(name)
	}
	b.forgetNode(name)
}

func (b *Broker) nodeInfo(name string) *framework.NodeInfo {
	if b.nodes[name] == nil {
		b.nodes[name] = framework.NewNodeInfo()
	}
	return b.nodes[name]
}

func (b *Broker) dropIfUnused(name string) {
	if info := b.nodes[name]; info.Node() == nil && len(info.Pods) == 0 {
		delete(b.nodes, name)
	}
}

// ErrUnwatched is for a pod that needs what allot may not watch, or the cluster does not serve.
var ErrUnwatched = errors.New("it has a volume or a resource claim, and allot may not watch those")

// Waiting returns the claims of a pod that has no node, or nil if it has none. The result is the same for as long as
// the engine need not be told again. Any error but [ErrUnwatched] says what no node can help with, and CatchUp names
// the pod when that may have changed.
func (b *Broker) Waiting(key string, pod *v1.Pod) (*Set, error) {
	hasVolumes, hasDevices := hasVolumes(pod), len(pod.Spec.ResourceClaims) > 0
	if !hasVolumes && !hasDevices {
		return nil, nil
	} else if hasVolumes && !b.Volumes || hasDevices && !b.Devices {
		return nil, ErrUnwatched
	}
	s := b.sets[key]
	if signature, names := b.signatureOf(pod); s == nil || s.group.key != signature {
		b.dropSet(key)
		s = &Set{broker: b, key: key, names: names, stale: true}
		b.addSet(s, signature)
	}
	s.pod = pod
	isPostponed := s.stale && !b.checkReadiness(s)
	if isPostponed {
		b.unchecked = append(b.unchecked, s)
		b.Ring()
	}
	if s.unready != nil {
		return nil, s.unready
	}
	return s, nil
}

// checkReadiness finds out whether a pod's claims exist and can be used. It reports whether the turn had time for that.
func (b *Broker) checkReadiness(s *Set) bool {
	if s.node != "" {
		s.checkedIn = b.epoch
		return true // its own reservation would be in its way
	}
	if b.budget.checking >= turnBudget {
		return false
	}
	began := time.Now()
	_, status := b.preFilter(s.pod)
	s.stale, s.unready, s.checkedIn = false, status.AsError(), b.epoch
	b.budget.checking += time.Since(began)
	return true
}

// continueChecks returns the pods whose readiness turns out to have changed, and whether it has checked any.
func (b *Broker) continueChecks() (pods []string, checked bool) {
	for ; len(b.unchecked) > 0; b.unchecked = b.unchecked[1:] {
		s := b.unchecked[0]
		if b.sets[s.key] != s || !s.stale {
			continue
		}
		wasUnready := s.unready != nil
		hadTime := b.checkReadiness(s)
		if !hadTime {
			b.Ring()
			break
		}
		checked = true
		if wasUnready || s.unready != nil {
			pods = append(pods, s.key)
		}
	}
	return pods, checked
}

// Bound counts a pod of any scheduler's on its node.
func (b *Broker) Bound(key string, pod *v1.Pod) {
	b.dropSet(key)
	if p := b.placed[key]; hasVolumes(pod) && (p.pod == nil || p.set != nil) {
		b.place(key, placement{pod: pod, node: pod.Spec.NodeName})
	}
}

// Forget is for a pod that has ended or gone, once the engine has been told.
func (b *Broker) Forget(key string) {
	b.dropSet(key)
	wasPlaced := b.lift(key)
	if wasPlaced {
		b.changes.noteEased()
	}
}

func (b *Broker) place(key string, p placement) {
	b.lift(key)
	b.placed[key] = p
	b.nodeInfo(p.node).AddPod(p.pod)
	b.countUsers(p.pod, 1)
}

func (b *Broker) lift(key string) (was bool) {
	p, was := b.placed[key]
	if was {
		delete(b.placed, key)
		_ = b.nodes[p.node].RemovePod(logr.Discard(), p.pod) // it is there
		b.dropIfUnused(p.node)
		b.countUsers(p.pod, -1)
	}
	return was
}

func (b *Broker) countUsers(pod *v1.Pod, delta int) {
	b.epoch++
	for _, volume := range pod.Spec.Volumes {
		if claim := volume.PersistentVolumeClaim; claim != nil {
			key := framework.GetNamespacedName(pod.Namespace, claim.ClaimName)
			b.users[key] += delta
			if b.users[key] == 0 {
				delete(b.users, key)
			}
		}
	}
}

func (b *Broker) addSet(s *Set, signature string) {
	b.sets[s.key] = s
	b.join(s, signature)
	for _, name := range s.names {
		if b.byName[name] == nil {
			b.byName[name] = sets.New[*Set]()
		}
		b.byName[name].Insert(s)
	}
}

func (b *Broker) dropSet(key string) {
	s := b.sets[key]
	if s == nil {
		return
	}
	delete(b.sets, key)
	b.leave(s)
	for _, name := range s.names {
		b.byName[name].Delete(s)
		if len(b.byName[name]) == 0 {
			delete(b.byName, name)
		}
	}
}
