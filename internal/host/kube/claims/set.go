package claims

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/dynamicresources"

	"github.com/allot-scheduler/allot/internal/engine/model"
)

// Set is the volumes and devices that one waiting pod needs.
type Set struct {
	broker *Broker
	key    string
	pod    *v1.Pod
	needs
	hasAllNames           bool // of the resource claims that are made for it
	names                 []claimName
	signature, choicesKey string
	options               []*option
	// successor is nil for a pod that exists.
	successor *successorState

	unready   error
	stale     bool   // unready may be out of date
	checkedIn uint64 // the epoch of unready, or 0 before the first check
	// wasPassedOver is set if its options were not worked out anew, because it had a plan.
	wasPassedOver bool
	isBound       bool
	// last is the devices that it had when it last took any.
	last *result

	reservation
}

// reservation is what a set has from Take until Release.
type reservation struct {
	taken       *option
	node        string
	isPlan      bool
	takenIn     uint64 // an epoch
	takenInTurn uint64
	volumes     *cycle // nil without any
	used        []usedClaim
	refusal     error // why nothing is reserved after all
	// start is set once the claims have been handed over.
	start *start
}

// IsUndecided reports whether nodes have refused the pod only because their answers are not known yet. CatchUp reports
// a change when they may be.
func (s *Set) IsUndecided() bool {
	return s.checkedIn == 0 ||
		slices.ContainsFunc(s.options, func(o *option) bool { return o.group.search != nil || o.group.lacksAnswer })
}

// Resume is for a pod that had a plan under an earlier leader. The engine tries only once to make that plan again, in
// the step of the next turn, so its questions are not postponed until then.
func (s *Set) Resume() {
	b := s.broker
	for _, o := range s.options {
		o.group.resumesUntil = b.budget.turn + 1
	}
	// A claim there that has no users may be a victim's, which the earlier leader has seen lose them.
	for _, pool := range b.poolsFor(s.options[0].group, s.pod.Status.NominatedNodeName) {
		for h := range b.byPool[pool.ID] {
			h.hadUsers = true
		}
	}
}

// take asks again, since the node's yes may have been to another pod. The devices are those of a search that is known.
func (s *Set) take(o *option, node string, gone model.Gone) {
	b := s.broker
	defer b.budget.creditStart(o.group)
	defer b.budget.charge(o.group, time.Now())
	s.taken, s.node, s.isPlan = o, node, gone != nil
	s.refusal = s.reserve(b.begin(o), gone)
	b.epoch++
	s.takenIn, s.takenInTurn = b.epoch, b.budget.turn
	if HasVolumes(s.pod) {
		b.place(s.key, placement{s.pod, node, s})
	}
}

func (s *Set) reserve(c *cycle, gone model.Gone) error {
	b := s.broker
	said := b.judge(c, s.node, gone, s.last)
	if !said.status.IsSuccess() {
		return said.status.AsError()
	}
	if HasVolumes(s.pod) {
		if err := s.reserveVolumes(c); err != nil {
			return err
		}
	}
	s.used, s.last = b.reserveDevices(c, said, view{gone, s.claims}), said.found
	return nil
}

func (s *Set) reserveVolumes(c *cycle) error {
	b := s.broker
	// The DRA plugin would write to the claims that it has seen, without taking turns with their other users.
	if len(c.pod.Spec.ResourceClaims) > 0 {
		c = &cycle{pod: new(*c.pod)}
		c.pod.Spec.ResourceClaims = nil
		c.state, c.status = b.preFilter(c.pod)
		if status := b.filter(c, s.node); !status.IsSuccess() {
			return status.AsError()
		}
	}
	c.pod.Spec.NodeName = s.node // as the plugins expect from now on
	err := b.plugins.RunReservePluginsReserve(b.ctx, c.state, c.pod, s.node).AsError()
	if err != nil {
		b.unreserve(c.state, c.pod)
		return err
	}
	s.volumes = c
	return nil
}

func (s *Set) release() {
	b := s.broker
	if s.start != nil {
		s.abandon()
	} else if s.refusal == nil {
		s.expectRetake()
		if s.volumes != nil {
			b.unreserve(s.volumes.state, s.volumes.pod)
		}
		s.retrySharers()
	}
	b.releaseDevices(s)
	if b.placed[s.key].set == s {
		b.lift(s.key)
	}
	// A pod that has been bound gives nothing back here.
	if !s.isBound || s.start == nil {
		b.forgetRefusals(s.takenIn)
	}
	// If it does not take its claims again in this turn, its plan has ended.
	if s.wasPassedOver {
		s.wasPassedOver = false
		b.recounts.Insert(s.key)
		b.Ring()
	}
	s.reservation = reservation{}
}

// expectRetake makes sure that the node answers at once for the rest of the turn. The exception is a try that has been
// rolled back for lack of another node's answer.
func (s *Set) expectRetake() {
	b, g := s.broker, s.taken.group
	known, isOlder := g.byNode[s.node], s.takenInTurn != b.budget.turn
	isReview := isOlder || known.releasedIn == b.budget.turn
	if b.sets[s.key] != s || g.isWaiting() && !isReview {
		return
	}
	known.releasedIn = b.budget.turn
	g.byNode[s.node] = known
	if isOlder {
		g.reviewedIn = b.budget.turn
	}
	if s.last != nil {
		g.remember(s.last)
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
	// Prepare binds the volumes and allocates the devices, which may take minutes. A release ends it early. It must be
	// called.
	Prepare func() error
	// Undo is for when Prepare fails, or the pod's binding does.
	Undo func()
}

// start is the preparation of a pod, as the owner sees it.
type start struct {
	cancel   context.CancelFunc
	prepared chan struct{}
	// undoDevices may be called from any goroutine once prepared is closed. It is nil without devices.
	undoDevices func()
	isUndone    atomic.Bool
}

// HandOver is for when the engine has started the pod.
func (s *Set) HandOver(ctx context.Context) Assumed {
	b, volumes, refusal := s.broker, s.volumes, s.refusal
	b.budget.progressed = true
	ctx, cancel := context.WithCancel(ctx)
	begun := &start{cancel: cancel, prepared: make(chan struct{})}
	s.start, s.volumes, s.last = begun, nil, nil // the engine keeps the set for as long as the pod runs
	if refusal != nil {
		return Assumed{Prepare: func() error { return refusal }, Undo: func() {}}
	}
	devices := &allocation{broker: b, pod: new(*s.pod), claims: s.used}
	devices.pod.Spec.NodeName = s.node
	undoDevices := sync.OnceFunc(func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(b.ctx), undoTimeout)
		defer cancel()
		devices.undo(ctx)
		begun.isUndone.Store(true)
	})
	if len(s.used) > 0 {
		begun.undoDevices = undoDevices
	}
	endWriting := b.beginWriting(devices)
	prepare := func() error {
		defer close(begun.prepared)
		defer endWriting()
		if volumes != nil {
			status := b.plugins.RunPreBindPlugins(ctx, volumes.state, volumes.pod, volumes.pod.Spec.NodeName)
			if !status.IsSuccess() {
				return status.AsError()
			}
		}
		return devices.prepare(ctx)
	}
	undo := func() {
		undoDevices()
		if volumes != nil {
			b.unreserve(volumes.state, volumes.pod)
		}
		b.changes.noteEased()
	}
	return Assumed{prepare, undo}
}

// beginWriting keeps the pending holdings of an allocation, whatever becomes of its pod, until the ledger has what was
// written. The result is for the writing goroutine to call at its end.
func (b *Broker) beginWriting(a *allocation) (end func()) {
	if len(a.claims) == 0 {
		return func() {}
	}
	count := func(delta int) {
		for _, u := range a.claims {
			if u.pending != nil {
				u.pending.writers += delta
				b.dropIfUnheld(u.name)
			}
		}
	}
	count(1)
	return func() {
		for _, u := range a.touched {
			b.changes.noteClaim(claimName{nameOf(u.claim), true})
		}
		b.changes.noteEnd(func() { count(-1) })
	}
}

// abandon ends the preparation. If the start has been taken back, as for a victim that was not bound yet, its devices
// are given up. They would else stay allocated to a pod that waits.
func (s *Set) abandon() {
	b, begun, pod := s.broker, s.start, s.pod
	begun.cancel()
	if s.isBound || begun.undoDevices == nil || begun.isUndone.Load() {
		return
	}
	b.undoing.Insert(s.key)
	go func() {
		<-begun.prepared
		if current, isKnown := b.readPod(pod); isKnown && (current == nil || current.Spec.NodeName == "") {
			begun.undoDevices()
		}
		b.changes.noteEnd(func() {
			b.undoing.Delete(s.key)
			b.recounts.Insert(s.key)
		})
		b.changes.noteEased()
	}()
}

func (b *Broker) isUndoing(key string) bool { return b.undoing.Has(key) }

// readPod asks the API server, since the watch may be behind. It returns nil for a pod that has gone, and is for any
// goroutine.
func (b *Broker) readPod(pod *v1.Pod) (current *v1.Pod, isKnown bool) {
	ctx, cancel := context.WithTimeout(b.ctx, undoTimeout)
	defer cancel()
	current, err := b.Client.CoreV1().Pods(pod.Namespace).Get(ctx, pod.Name, metav1.GetOptions{})
	if err != nil || current.UID != pod.UID {
		return nil, err == nil || apierrors.IsNotFound(err)
	}
	return current, true
}

// Deallocation is for a pod that no node takes. If a node has refused it because it has devices allocated elsewhere, as
// after a crash, the result is a function for any goroutine that gives them up, unless another pod has them too.
// Otherwise the result is nil.
func (s *Set) Deallocation(ctx context.Context) func() {
	b := s.broker
	if !slices.ContainsFunc(s.claims, func(c podClaim) bool { return b.written[c.name] != nil }) {
		return nil
	}
	for _, o := range s.options {
		for node, answer := range o.group.byNode {
			if answer.refusal != refusals[dynamicresources.Name] || answer.isAboutDevices {
				continue
			}
			c := b.begin(o)
			if !c.status.IsSuccess() || b.filter(c, node).IsSuccess() {
				return nil
			}
			return func() { b.plugins.RunPostFilterPlugins(ctx, c.state, c.pod, nil) }
		}
	}
	return nil
}
