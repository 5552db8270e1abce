// Package claims gives pods their volumes and DRA devices, by kube-scheduler's own plugins and allocator.
//
// The plugins only read caches, so they run on the engine's goroutine, within a budget for each turn. The search for
// devices can take any time, so it runs elsewhere. An answer that is postponed, or still searched for, is a refusal.
//
//	plugins.go, changes.go     the plugins, and news of the objects that they read
//	broker.go                  which pods wait, and which are on each node
//	signature.go, answers.go   alike pods share what the nodes answer,
//	budget.go                  as far as the turn has time
//	capacity.go, counts.go     what nodes and bound pods count as, by package devices
//	options.go                 the ways in which a waiting pod may get its devices, each with its charge
//	ledger.go                  who has which devices, and which are free once some pods have gone
//	judge.go                   whether one node can meet one option
//	search.go, results.go      the search for devices, and for how long its result holds
//	set.go, allocations.go     a pod's claims are reserved, and then prepared for its binding or released
//	extended.go                the life of the claims that are made for extended resources
//	successor.go               the claims of a pod that is to take a running pod's place
//	memory.go                  devices without an API server, for a preview
package claims

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"log/slog"
	"math"
	"slices"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"github.com/allot-scheduler/allot/internal/host/kube/devices"
	"github.com/allot-scheduler/allot/internal/resource"
)

// Config is what a broker needs.
type Config struct {
	Client kubernetes.Interface
	// Pods and Nodes are run by the caller, which must not have started them yet. They must have synced before Start.
	Pods, Nodes cache.SharedIndexInformer
	// Volumes, Devices and DeviceTaints say which of the resources listed under those names can be watched.
	Volumes, Devices, DeviceTaints bool
	// ExtendedResources is set if claims may be created and deleted.
	ExtendedResources bool
	// Names numbers the resources that devices count as.
	Names *resource.Names
	// ClassNames is the first value of [Broker.SetClassNames].
	ClassNames devices.PolicyNames
	Log        *slog.Logger
	// Ring is called, from any goroutine, when [Broker.CatchUp] has something to do.
	Ring func()

	// memory is set by [Memory.Config].
	memory *Memory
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

	devices    fwk.SharedDRAManager
	catalog    *devices.Catalog
	outdated   Outdated
	allocate   allocator
	searchWait time.Duration
	slowQueue  *slowQueue
	locks      claimLocks

	ledger
	timeouts   []time.Time          // of the holdings that are about to be freed
	bound      map[string]*boundPod // by the pod's key
	claimUsers map[cache.ObjectName][]*boundPod
	payers     map[cache.ObjectName]string
	recounts   sets.Set[string]
	// retaken has the shared claims that pods have taken or released in this turn.
	retaken sets.Set[cache.ObjectName]
	// undoing has the pods whose claims are being given up, after a start that was taken back.
	undoing sets.Set[string]
	// deleting has the claims for extended resources that are being deleted.
	deleting sets.Set[cache.ObjectName]

	servesExtended bool
	// lacksFeature is set once the API server has dropped the status that a claim for extended resources needs.
	lacksFeature atomic.Bool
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
		catalog: devices.NewCatalog(nil), searchWait: searchWait, slowQueue: newSlowQueue(),
		locks: claimLocks{seed: maphash.MakeSeed()}, ledger: newLedger(),
		bound: map[string]*boundPod{}, claimUsers: map[cache.ObjectName][]*boundPod{},
		payers: map[cache.ObjectName]string{}, recounts: sets.New[string](), undoing: sets.New[string](),
		retaken: sets.New[cache.ObjectName](), deleting: sets.New[cache.ObjectName](),
	}
	b.changes.ring = config.Ring
	if err := b.loadPlugins(); err != nil {
		return nil, err
	}
	if b.memory != nil {
		b.budget.isUnlimited, b.searchWait = true, math.MaxInt64
		b.readCatalog()
	}
	return b, nil
}

// Start reports whether all volumes and devices had been read before ctx ended. It is not for a [Memory].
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
	b.forgetNode(name, node == nil)
}

// node returns a node, or nil.
func (b *Broker) node(name string) *v1.Node {
	if info := b.nodes[name]; info != nil {
		return info.Node()
	}
	return nil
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

// ErrUnwatched is wrapped by the error for a pod that needs what allot may not watch, or the cluster does not serve.
var ErrUnwatched = errors.New("allot could not watch that API at startup: see its rights in examples/role.yaml")

// Waiting returns the claims of a pod that has no node, or nil if it has none. The result is the same for as long as
// the engine need not be told again. Any error but [ErrUnwatched] says what no node can help with, and CatchUp names
// the pod when that may have changed.
func (b *Broker) Waiting(key string, pod *v1.Pod) (*Set, error) {
	hasVolumes, hasDevices := HasVolumes(pod), len(pod.Spec.ResourceClaims) > 0
	n := needs{extended: b.extendedOf(pod)}
	b.deleteLeftovers(key, pod)
	if !hasVolumes && !hasDevices && len(n.extended) == 0 && !b.namesLeftover(pod) {
		b.dropSet(key)
		return nil, nil
	}
	if hasVolumes && !b.Volumes {
		return nil, fmt.Errorf("it has a persistent volume, and %w", ErrUnwatched)
	}
	if hasDevices && !b.Devices {
		return nil, fmt.Errorf("it has a resource claim, and %w", ErrUnwatched)
	}
	if b.isUndoing(key) {
		return nil, errors.New("allot is still releasing the devices of an earlier try to start it")
	}
	s := b.setFor(key, pod, n)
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

// setFor returns a new set only if the pod's claims or options have changed.
func (b *Broker) setFor(key string, pod *v1.Pod, n needs) *Set {
	fresh := &Set{broker: b, key: key, pod: pod, needs: n, stale: true}
	fresh.claims, fresh.hasAllNames = claimsOf(pod)
	fresh.signature, fresh.names = b.signatureOf(fresh)
	s := b.sets[key]
	// A plan goes on under the option that it was made for, as long as that covers what its devices cost.
	isSame := s != nil && s.signature == fresh.signature && slices.Equal(s.names, fresh.names)
	var choices []choice
	if !isSame || s.taken == nil {
		choices = b.choicesOf(key, &fresh.needs)
		fresh.choicesKey = keyOf(choices)
		isSame = isSame && s.choicesKey == fresh.choicesKey
	} else {
		s.wasPassedOver = true
	}
	if isSame {
		s.pod = pod
		return s
	}
	b.dropSet(key)
	b.addSet(fresh, choices)
	return fresh
}

// checkReadiness finds out whether a pod's claims exist and can be used. It reports whether the turn had time for that.
func (b *Broker) checkReadiness(s *Set) bool {
	if s.taken != nil {
		s.checkedIn = b.epoch
		return true // its own reservation would be in its way
	}
	if !b.budget.allowsCheck() {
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

// Bound counts a pod of any scheduler's on its node, and returns what its devices count as.
func (b *Broker) Bound(key string, pod *v1.Pod) *Count {
	if s := b.sets[key]; s != nil {
		s.isBound = true
	}
	b.setBound(key, pod)
	b.dropSet(key)
	if p := b.placed[key]; HasVolumes(pod) && (p.pod == nil || p.set != nil) {
		b.place(key, placement{pod: pod, node: pod.Spec.NodeName})
	}
	return b.countBound(key)
}

// Forget is for a pod that has ended or gone, once the engine has been told.
func (b *Broker) Forget(key string) {
	b.dropSet(key)
	b.forgetSuccessor(key)
	b.setBound(key, nil)
	wasPlaced := b.lift(key)
	if wasPlaced {
		b.changes.noteEased()
	}
}

func (b *Broker) place(key string, p placement) {
	b.lift(key)
	b.placed[key] = p
	b.nodeInfo(p.node).AddPod(p.pod)
	b.countVolumeUsers(p.pod, 1)
}

func (b *Broker) lift(key string) (was bool) {
	p, was := b.placed[key]
	if was {
		delete(b.placed, key)
		_ = b.nodes[p.node].RemovePod(logr.Discard(), p.pod) // it is there
		b.dropIfUnused(p.node)
		b.countVolumeUsers(p.pod, -1)
	}
	return was
}

func (b *Broker) countVolumeUsers(pod *v1.Pod, delta int) {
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

func (b *Broker) addSet(s *Set, choices []choice) {
	b.sets[s.key] = s
	var asked []*resourcev1.ResourceClaim
	if s.successor != nil {
		asked = slices.Clone(s.successor.imagined)
	}
	for _, own := range s.claims {
		if claim := b.claim(own.name); claim != nil {
			asked = append(asked, claim)
		}
	}
	pattern := group{classes: devices.ClassesOf(asked...), takesAll: slices.ContainsFunc(asked, devices.TakesAll)}
	for _, e := range s.extended {
		pattern.classes = append(pattern.classes, e.Class)
	}
	for i, c := range choices {
		o := &option{set: s, choice: c}
		b.join(o, fmt.Sprint(s.signature, "|", s.choicesKey, i), pattern)
		s.options, pattern.preferred = append(s.options, o), o.group
	}
	for _, name := range s.names {
		insertAt(b.byName, name, s)
	}
}

func (b *Broker) dropSet(key string) {
	s := b.sets[key]
	if s == nil {
		return
	}
	delete(b.sets, key)
	for _, o := range s.options {
		b.leave(o)
	}
	for _, name := range s.names {
		deleteAt(b.byName, name, s)
	}
	if s.isBound {
		b.releaseDevices(s) // the engine may keep the set for as long as the pod runs
	}
}
