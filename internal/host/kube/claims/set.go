package claims

import (
	"context"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/dynamicresources"
)

// undoPatience bounds the one write that an undoing may make, for a claim that is reserved for the pod already.
const undoPatience = 5 * time.Second

// Set is the volumes and devices of one waiting pod, as the engine's attachments.
type Set struct {
	broker   *Broker
	key      string
	pod      *v1.Pod
	names    []claimName
	group    *group
	stale    bool // unready may be out of date
	unready  error
	judgedIn uint64 // the epoch of that

	// From Take until Release.
	node    string
	takenIn uint64 // an epoch
	cycle   fwk.CycleState
	refusal error // why nothing is reserved after all
	// abandon is set once the reservation has been handed over.
	abandon context.CancelFunc
}

// Key implements the engine's Attachments.
func (n *Set) Key() string { return n.group.key }

// Refuses implements the engine's Attachments.
func (n *Set) Refuses(node string) string { return n.broker.refuses(n.group.key, node) }

// Take implements the engine's Attachments. The node's yes may have been to another pod, so it is asked again.
func (n *Set) Take(node string) {
	b := n.broker
	n.node = node
	cycle, status := b.begin(n.pod)
	if status.IsSuccess() {
		status = b.judge(cycle, n.pod, node)
	}
	if status.IsSuccess() {
		if status = b.plugins.RunReservePluginsReserve(b.ctx, cycle, n.asBound(), node); !status.IsSuccess() {
			b.undo(cycle, n.asBound(), node)
		}
	}
	b.epoch++
	n.takenIn, n.cycle, n.refusal = b.epoch, cycle, status.AsError()
	if hasVolumes(n.pod) {
		b.place(n.key, placement{n.pod, node, n})
	}
}

// asBound returns the pod as the plugins expect it from the reservation on.
func (n *Set) asBound() *v1.Pod {
	pod := *n.pod
	pod.Spec.NodeName = n.node
	return &pod
}

// Release implements the engine's Attachments.
func (n *Set) Release() {
	b := n.broker
	if n.abandon != nil {
		n.abandon()
	} else if n.refusal == nil {
		b.undo(n.cycle, n.asBound(), n.node)
		n.retrySharers()
	}
	if b.placed[n.key].need == n {
		b.lift(n.key)
	}
	// A pod that has been bound gives nothing back here.
	if b.needs[n.key] == n || n.abandon == nil {
		b.forgetRefusals(n.takenIn)
	}
	b.epoch++
	n.node, n.cycle, n.refusal, n.abandon = "", nil, nil, nil
}

// retrySharers is for the pods that have found one of their claims in the hands of this reservation.
func (n *Set) retrySharers() {
	for _, name := range n.names {
		for other := range n.broker.byName[name] {
			if other.unready != nil && other.judgedIn >= n.takenIn {
				n.broker.changes.noteClaim(name)
			}
		}
	}
}

func (b *Broker) undo(cycle fwk.CycleState, pod *v1.Pod, node string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(b.ctx), undoPatience)
	defer cancel()
	b.plugins.RunReservePluginsUnreserve(ctx, cycle, pod, node)
}

// Assumed is the volumes and devices of a pod that has started. Any one goroutine may have it.
type Assumed struct {
	// Prepare binds the volumes and allocates the devices, which may take minutes. It ends early if the need is released.
	Prepare func() error
	// Undo is for when that fails, or the pod's binding does.
	Undo func()
}

// HandOver is for when the engine has started the pod.
func (n *Set) HandOver(ctx context.Context) Assumed {
	b, cycle, pod, node, refusal := n.broker, n.cycle, n.asBound(), n.node, n.refusal
	n.cycle = nil // the engine keeps the need for as long as the pod runs
	if ctx, n.abandon = context.WithCancel(ctx); refusal != nil {
		return Assumed{Prepare: func() error { return refusal }, Undo: func() {}}
	}
	return Assumed{
		Prepare: func() error { return b.plugins.RunPreBindPlugins(ctx, cycle, pod, node).AsError() },
		Undo: func() {
			b.undo(cycle, pod, node)
			b.changes.noteEased()
		},
	}
}

// Unpin is for a pod that no node takes. If one has refused it while it has devices allocated elsewhere, as after a
// crash, it returns a function for any goroutine that gives those up unless another pod has them too. Otherwise it returns nil.
func (n *Set) Unpin(ctx context.Context) func() {
	if !slices.ContainsFunc(n.names, n.broker.isAllocated) {
		return nil
	}
	b, pod := n.broker, n.pod
	for node, answer := range n.group.byNode {
		if answer.refusal != refusals[dynamicresources.Name] {
			continue
		}
		cycle, status := b.begin(pod)
		if !status.IsSuccess() || b.judge(cycle, pod, node).IsSuccess() {
			break
		}
		return func() { b.plugins.RunPostFilterPlugins(ctx, cycle, pod, nil) }
	}
	return nil
}

func (b *Broker) isAllocated(name claimName) bool {
	if !name.isDevice {
		return false
	}
	claim, err := b.claims.Get(name.Namespace, name.Name)
	return err == nil && claim.Status.Allocation != nil
}
