// Package claims gives pods their volumes and DRA devices, by kube-scheduler's own plugins.
//
//	plugins.go, changes.go   the plugins, and news of the objects that they read
//	broker.go                which pods wait, and which are on each node
//	likeness.go, answers.go  alike pods share what the nodes answer
//	need.go                  one pod's are reserved, and then prepared for its binding or released
package claims

import (
	"context"
	"errors"
	"log/slog"

	"github.com/go-logr/logr"
	v1 "k8s.io/api/core/v1"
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
	claims    fwk.ResourceClaimTracker
	synced    []cache.InformerSynced
	changes   changes

	nodes  map[string]*framework.NodeInfo // with those of their pods that have volumes
	placed map[string]placement           // by the pod's key
	users  volumeUsers
	needs  map[string]*Set // by the pod's key
	byName map[claimName]map[*Set]struct{}
	answers
}

// placement is a pod that counts on a node: one that is bound, or whose need is reserved there.
type placement struct {
	pod  *v1.Pod
	node string
	need *Set
}

// volumeUsers counts the placed pods by "namespace/claim".
type volumeUsers map[string]int

func (u volumeUsers) IsPVCUsedByPods(key string) bool { return u[key] > 0 }

// New returns a broker that knows no pods or nodes yet.
func New(ctx context.Context, config Config) (*Broker, error) {
	b := &Broker{
		Config: config, ctx: ctx, nodes: map[string]*framework.NodeInfo{}, placed: map[string]placement{}, users: volumeUsers{},
		needs: map[string]*Set{}, byName: map[claimName]map[*Set]struct{}{}, answers: answers{groups: map[string]*group{}},
	}
	b.changes.ring = config.Ring
	return b, b.loadPlugins()
}

// Start reports whether all volumes and devices had been read before ctx ended.
func (b *Broker) Start(ctx context.Context) bool {
	b.informers.Start(ctx.Done())
	b.informers.WaitForCacheSync(ctx.Done())
	return cache.WaitForCacheSync(ctx.Done(), b.synced...)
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

// Waiting returns the need of a pod that has no node, which is nil if it has none. It is the same one for as long as the
// engine need not be told again. Any error but [ErrUnwatched] says what no node can help with; CatchUp then names the
// pod when that may have changed.
func (b *Broker) Waiting(key string, pod *v1.Pod) (*Set, error) {
	hasVolumes, hasDevices := hasVolumes(pod), len(pod.Spec.ResourceClaims) > 0
	if !hasVolumes && !hasDevices {
		return nil, nil
	} else if hasVolumes && !b.Volumes || hasDevices && !b.Devices {
		return nil, ErrUnwatched
	}
	n := b.needs[key]
	if likeness, names := b.likenessOf(pod); n == nil || n.group.key != likeness {
		b.dropNeed(key)
		n = &Set{broker: b, key: key, names: names, stale: true}
		b.addNeed(n, likeness)
	}
	// Its own reservation would be in its way.
	if n.pod = pod; n.stale && n.node == "" {
		_, status := b.begin(pod)
		n.stale, n.unready, n.judgedIn = false, status.AsError(), b.epoch
	}
	if n.unready != nil {
		return nil, n.unready
	}
	return n, nil
}

// Bound counts a pod of any scheduler's on its node.
func (b *Broker) Bound(key string, pod *v1.Pod) {
	b.dropNeed(key)
	if p := b.placed[key]; hasVolumes(pod) && (p.pod == nil || p.need != nil) {
		b.place(key, placement{pod: pod, node: pod.Spec.NodeName})
	}
}

// Forget is for a pod that has ended or gone, once the engine has been told.
func (b *Broker) Forget(key string) {
	b.dropNeed(key)
	if b.lift(key) {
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
			if b.users[key] += delta; b.users[key] == 0 {
				delete(b.users, key)
			}
		}
	}
}

func (b *Broker) addNeed(n *Set, likeness string) {
	b.needs[n.key] = n
	b.join(n, likeness)
	for _, name := range n.names {
		if b.byName[name] == nil {
			b.byName[name] = map[*Set]struct{}{}
		}
		b.byName[name][n] = struct{}{}
	}
}

func (b *Broker) dropNeed(key string) {
	n := b.needs[key]
	if n == nil {
		return
	}
	delete(b.needs, key)
	b.leave(n)
	for _, name := range n.names {
		if delete(b.byName[name], n); len(b.byName[name]) == 0 {
			delete(b.byName, name)
		}
	}
}
