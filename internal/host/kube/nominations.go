package kube

import (
	"log/slog"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/allot-scheduler/allot/internal/host/kube/keys"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	expiring "k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/client-go/tools/cache"

	"github.com/allot-scheduler/allot/internal/engine"
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/host/kube/translate/constraint"
	"github.com/allot-scheduler/allot/internal/resource"
)

const (
	// nominatedIndex finds the unbound pods by the node that they are nominated to.
	nominatedIndex = "nominated"
	// nominationTimeout is how long after a preemption its nomination is still expected.
	nominationTimeout = 5 * time.Second
)

// nominations reserves the room that other schedulers have chosen or preempted for their pods. The engine counts each
// such pod as if it were on its node. It does so against pods of any priority, since a tenant chooses that freely.
// All but notePreemption is the owner's.
type nominations struct {
	watch  *watch
	engine *engine.Engine
	names  *resource.Names
	owns   func(*v1.Pod) bool
	log    *slog.Logger

	nominees map[string]nominee // by key
	// A scheduler deletes its victims and nominates its pod at the same time, so a victim may be gone first.
	// preempted has when the nomination is due, by the victim's UID, and vacated the room of the victims that are gone.
	preempted *expiring.Expiring
	vacated   map[types.UID]vacatedRoom
}

// nominee is a nominated pod as the engine was told of it.
type nominee struct {
	pod             *v1.Pod
	request         resource.Vector
	namespaceLabels map[string]string
}

func (n nominee) equal(other nominee) bool {
	return n.pod.UID == other.pod.UID && n.pod.Status.NominatedNodeName == other.pod.Status.NominatedNodeName &&
		n.request.Equal(other.request) && maps.Equal(n.pod.Labels, other.pod.Labels) &&
		maps.Equal(n.namespaceLabels, other.namespaceLabels)
}

type vacatedRoom struct {
	node  string
	until time.Time
}

// The engine's IDs have a second slash, which no pod's key has.
func nomineeID(key string) string    { return "nominee/" + key }
func vacatedID(uid types.UID) string { return "vacated/by/" + string(uid) }

func newNominations(s *Scheduler) (*nominations, error) {
	n := &nominations{
		watch: s.watch, engine: s.engine, names: s.names, owns: s.owns, log: s.log,
		nominees: map[string]nominee{}, preempted: expiring.NewExpiring(), vacated: map[types.UID]vacatedRoom{},
	}
	s.watch.beforePodMail = n.notePreemption
	return n, s.watch.pods.AddIndexers(cache.Indexers{nominatedIndex: nominatedNode})
}

func nominatedNode(object any) ([]string, error) {
	if pod := object.(*v1.Pod); pod.Spec.NodeName == "" && pod.Status.NominatedNodeName != "" {
		return []string{pod.Status.NominatedNodeName}, nil
	}
	return nil, nil
}

// notePreemption sees every version of a pod. The owner does not, and may miss a victim's last one.
func (n *nominations) notePreemption(before, after *v1.Pod) {
	if isPreemptedByOther(after) && !isPreemptedByOther(before) {
		n.preempted.Set(after.UID, time.Now().Add(nominationTimeout), nominationTimeout)
	}
}

func isPreemptedByOther(pod *v1.Pod) bool {
	return pod != nil && slices.ContainsFunc(pod.Status.Conditions, func(c v1.PodCondition) bool {
		return c.Type == v1.DisruptionTarget && c.Status == v1.ConditionTrue &&
			c.Reason == v1.PodReasonPreemptionByScheduler && !strings.HasPrefix(c.Message, keys.Component+":")
	})
}

// syncPod follows the pod that now has a key, which may be nil. It reports whether the engine was told of a change.
func (n *nominations) syncPod(key string, pod *v1.Pod) (changed bool) {
	former, wasCounted := n.nominees[key]
	if !n.keepsRoom(pod) {
		if wasCounted {
			n.engine.Remove(nomineeID(key))
			delete(n.nominees, key)
		}
		return wasCounted
	}
	request, _ := constraint.Request(pod, n.names) // a request that is too large is cut down
	current := nominee{pod, request, n.watch.namespace(pod.Namespace).GetLabels()}
	if wasCounted && former.equal(current) {
		return false
	}
	n.nominees[key] = current
	node := pod.Status.NominatedNodeName
	n.occupy(nomineeID(key), constraint.Nominated(pod, request, current.namespaceLabels), node)
	n.release(func(room vacatedRoom) bool { return room.node == node })
	return true
}

// keepsRoom holds for another scheduler's nominated pod, unless that can never be bound to its node.
func (n *nominations) keepsRoom(pod *v1.Pod) bool {
	if pod == nil || pod.Status.NominatedNodeName == "" || pod.Spec.NodeName != "" || n.owns(pod) {
		return false
	}
	node := n.watch.node(pod.Status.NominatedNodeName)
	mayBeBound := pod.DeletionTimestamp == nil && len(pod.Spec.SchedulingGates) == 0
	return mayBeBound && node != nil && !constraint.Exceeds(pod, node)
}

// syncNode follows all the pods that are nominated to a node, and reports whether any of them keeps room there.
func (n *nominations) syncNode(name string) (hasNominee bool) {
	for _, pod := range indexed[*v1.Pod](n.watch.pods, nominatedIndex, name) {
		key := cache.MetaObjectToName(pod).String()
		n.syncPod(key, pod)
		hasNominee = hasNominee || n.nominees[key].pod != nil
	}
	return hasNominee
}

// vacate follows a pod that has gone, before its room can be given away.
func (n *nominations) vacate(record *podRecord) {
	if record.node == "" {
		return
	}
	// An informer fills its store before it calls its handlers, so a nomination may not be in the mail yet.
	hasNominee := n.syncNode(record.node)
	due, isVictim := n.preempted.Get(record.pod.UID)
	if !isVictim || hasNominee {
		return
	}
	room := vacatedRoom{record.node, due.(time.Time)}
	n.vacated[record.pod.UID] = room
	spec := constraint.Nominated(record.pod, record.facts.request, record.facts.namespaceLabels)
	n.occupy(vacatedID(record.pod.UID), spec, room.node)
	time.AfterFunc(time.Until(room.until), func() { n.watch.mailbox.ring(func() {}) })
}

// expire gives up the vacated room whose nomination has not come. It reports whether there was any.
func (n *nominations) expire(now time.Time) bool {
	before := len(n.vacated)
	n.release(func(room vacatedRoom) bool { return !room.until.After(now) })
	return len(n.vacated) < before
}

func (n *nominations) release(selected func(vacatedRoom) bool) {
	for uid, room := range n.vacated {
		if selected(room) {
			n.engine.Remove(vacatedID(uid))
			delete(n.vacated, uid)
		}
	}
}

func (n *nominations) occupy(id string, spec *model.Spec, node string) {
	if err := n.engine.Occupy(id, spec, node); err != nil {
		n.log.Error("cannot reserve room for another scheduler", "for", id, "node", node, "error", err)
	}
}
