package claims

import (
	"context"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/dynamicresources"

	"github.com/allot-scheduler/allot/internal/engine/model"
)

// Set is the volume claims and resource claims of one waiting pod. It implements the engine's Claims.
type Set struct {
	broker *Broker
	key    string
	pod    *v1.Pod
	names  []claimName
	group  *group

	unready   error
	stale     bool   // unready may be out of date
	checkedIn uint64 // the epoch of unready, or 0 before the first check

	// These are set from Take until Release.
	node        string
	takenIn     uint64 // an epoch
	takenInTurn uint64
	cycle       *cycle
	devices     *allocation // nil if no claim needs any
	refusal     error       // why nothing is reserved after all
	// abandon is set once the claims have been handed over.
	abandon context.CancelFunc
}

// Key implements the engine's Claims.
func (s *Set) Key() string { return s.group.key }

// Refuses implements the engine's Claims.
func (s *Set) Refuses(node string, _ model.Gone) string { return s.broker.refuses(s.group.key, node) }

// Holders implements the engine's Claims.
func (*Set) Holders(string) []string { return nil }

// IsUndecided reports whether nodes have refused the pod only because their answers are not known yet. CatchUp reports
// a change when they may be.
func (s *Set) IsUndecided() bool {
	return s.checkedIn == 0 || s.group.search != nil || s.group.lacksAnswer
}

// Take implements the engine's Claims. The node's yes may have been to another pod, so the plugins are asked again.
// The devices are those of the search that gave the yes.
func (s *Set) Take(node string, _ model.Gone) {
	b := s.broker
	defer b.budget.creditStart(s.group)
	defer b.budget.charge(s.group, time.Now())
	s.node, s.cycle = node, b.begin(s.pod)
	s.refusal = s.reserve()
	b.epoch++
	s.takenIn, s.takenInTurn = b.epoch, b.budget.turn
	b.beforeReleases = nil
	if hasVolumes(s.pod) {
		b.place(s.key, placement{s.pod, node, s})
	}
}

func (s *Set) reserve() error {
	b := s.broker
	status, found := b.judge(s.group, s.cycle, s.node)
	if !status.IsSuccess() {
		return status.AsError()
	}
	s.cycle.pod.Spec.NodeName = s.node // as the plugins expect from now on
	err := b.plugins.RunReservePluginsReserve(b.ctx, s.cycle.state, s.cycle.pod, s.node).AsError()
	if err == nil && found != nil {
		s.devices = &allocation{broker: b, pod: s.cycle.pod, unallocated: s.cycle.wanted, found: found}
		err = s.devices.reserve()
	}
	if err != nil {
		s.unreserve()
	}
	return err
}

// unreserve writes nothing. The DRA plugin would write to a claim that names the pod's UID, so it is not told that.
func (s *Set) unreserve() {
	pod := *s.cycle.pod
	pod.UID = ""
	s.broker.unreserve(s.cycle.state, &pod)
	if s.devices != nil {
		s.devices.unreserve()
	}
}

// Release implements the engine's Claims.
func (s *Set) Release() {
	b := s.broker
	if s.abandon != nil {
		s.abandon()
	} else if s.refusal == nil {
		s.expectRetake()
		s.unreserve()
		s.retrySharers()
	}
	if b.placed[s.key].set == s {
		b.lift(s.key)
	}
	// A pod that has been bound gives nothing back here.
	if b.sets[s.key] == s || s.abandon == nil {
		b.forgetRefusals(s.takenIn)
	}
	b.epoch++
	s.node, s.cycle, s.devices, s.refusal, s.abandon = "", nil, nil, nil, nil
}

// expectRetake makes sure that the node answers at once for the rest of the turn. The exception is a try that has been
// rolled back for lack of another node's answer.
func (s *Set) expectRetake() {
	b, g := s.broker, s.group
	known := g.byNode[s.node]
	isPlan := s.takenInTurn != b.budget.turn || known.releasedIn == b.budget.turn
	if b.sets[s.key] != s || g.isWaiting() && !isPlan {
		return
	}
	known.releasedIn = b.budget.turn
	g.byNode[s.node] = known
	if s.devices == nil || !isPlan {
		return
	}
	if b.beforeReleases == nil {
		b.beforeReleases, _ = b.currentInventory() // without it, the devices are searched for again
	}
	if b.beforeReleases != nil {
		g.remember(s.devices.found.released(b.beforeReleases, b.budget.turn))
	}
}

// retrySharers is for the pods that have found one of their claims reserved by this pod.
func (s *Set) retrySharers() {
	for _, name := range s.names {
		for other := range s.broker.byName[name] {
			if other.unready != nil && other.checkedIn >= s.takenIn {
				s.broker.changes.noteClaim(name)
			}
		}
	}
}

// Assumed is the volumes and devices of a pod that has started. Any one goroutine may have it.
type Assumed struct {
	// Prepare binds the volumes and allocates the devices, which may take minutes. A release ends it early.
	Prepare func() error
	// Undo is for when Prepare fails, or the pod's binding does.
	Undo func()
}

// HandOver is for when the engine has started the pod.
func (s *Set) HandOver(ctx context.Context) Assumed {
	b, c, devices, refusal := s.broker, s.cycle, s.devices, s.refusal
	s.cycle, s.devices = nil, nil // the engine keeps the set for as long as the pod runs
	b.budget.progressed = true
	ctx, s.abandon = context.WithCancel(ctx)
	if refusal != nil {
		return Assumed{Prepare: func() error { return refusal }, Undo: func() {}}
	}
	prepare := func() error {
		err := b.plugins.RunPreBindPlugins(ctx, c.state, c.pod, c.pod.Spec.NodeName).AsError()
		if err != nil || devices == nil {
			return err
		}
		return devices.prepare(ctx)
	}
	undo := func() {
		if devices != nil {
			devices.undo()
		}
		b.unreserve(c.state, c.pod)
		b.changes.noteEased()
	}
	return Assumed{prepare, undo}
}

// Deallocation is for a pod that no node takes. If a node has refused it because it has devices allocated elsewhere, as
// after a crash, the result is a function for any goroutine that gives them up, unless another pod has them too.
// Otherwise the result is nil.
func (s *Set) Deallocation(ctx context.Context) func() {
	b := s.broker
	if !slices.ContainsFunc(s.names, b.isAllocated) {
		return nil
	}
	for node, answer := range s.group.byNode {
		if answer.refusal != refusals[dynamicresources.Name] || answer.isFromSearch {
			continue
		}
		c := b.begin(s.pod)
		if !c.status.IsSuccess() || b.filter(c, node).IsSuccess() {
			break
		}
		return func() { b.plugins.RunPostFilterPlugins(ctx, c.state, c.pod, nil) }
	}
	return nil
}

func (b *Broker) isAllocated(name claimName) bool {
	if !name.isDevice {
		return false
	}
	claim, err := b.devices.ResourceClaims().Get(name.Namespace, name.Name)
	return err == nil && claim.Status.Allocation != nil
}
