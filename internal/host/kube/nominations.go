package kube

import (
	"maps"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	expiring "k8s.io/apimachinery/pkg/util/cache"

	"github.com/allot-scheduler/allot/internal/host/kube/pods"
	"github.com/allot-scheduler/allot/internal/host/kube/translate"
	"github.com/allot-scheduler/allot/internal/host/kube/translate/constraint"
	"github.com/allot-scheduler/allot/internal/resource"
)

// nominationTimeout is how long after a preemption its nomination is still expected.
const nominationTimeout = 5 * time.Second

// nominations reserves the resources that other schedulers have chosen or preempted for their pods. The engine counts
// each such pod as if it were on its node. It does so against pods of any priority, since a tenant chooses that freely.
type nominations struct {
	*env
	nominees map[string]nominee // by key
	// A scheduler deletes its victims and nominates its pod at the same time, so a victim may be gone first. By the
	// victim's UID, preempted has when the nomination is due, and vacated has the node of a victim that is gone.
	preempted *expiring.Expiring
	vacated   map[types.UID]string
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

// These IDs have a second slash, which no pod's key has.
func nomineeID(key string) string    { return "nominee/" + key }
func vacatedID(uid types.UID) string { return "vacated/by/" + string(uid) }

func newNominations(e *env) *nominations {
	return &nominations{
		env: e, nominees: map[string]nominee{}, preempted: expiring.NewExpiring(), vacated: map[types.UID]string{},
	}
}

// notePreemption is called by an informer, which sees every version of a pod. The owner may miss a victim's last.
func (n *nominations) notePreemption(before, after *v1.Pod) {
	if isPreemptedByOther(after) && !isPreemptedByOther(before) {
		n.preempted.Set(after.UID, n.now().Add(nominationTimeout), nominationTimeout)
	}
}

func isPreemptedByOther(pod *v1.Pod) bool {
	preempted, byAllot := translate.IsPreempted(pod)
	return preempted && !byAllot
}

// syncPod follows the pod that now has a key, which may be nil.
func (n *nominations) syncPod(key string, pod *v1.Pod) {
	former, wasCounted := n.nominees[key]
	if !n.isNominee(pod) {
		if wasCounted {
			n.loop.Remove(nomineeID(key))
			delete(n.nominees, key)
		}
		return
	}
	request, _ := constraint.Request(pod, n.names) // a request that is too large is cut down
	current := nominee{pod, request, n.watch.Namespace(pod.Namespace).GetLabels()}
	if wasCounted && former.equal(current) {
		return
	}
	n.nominees[key] = current
	n.occupy(nomineeID(key), current, pod.Status.NominatedNodeName)
	for uid, node := range n.vacated {
		if node == pod.Status.NominatedNodeName {
			n.release(uid)
		}
	}
}

// isNominee is true of another scheduler's nominated pod, unless that pod can never be bound to its node.
func (n *nominations) isNominee(pod *v1.Pod) bool {
	if pod == nil || pod.Status.NominatedNodeName == "" || pod.Spec.NodeName != "" || n.schedulers.Owns(pod) {
		return false
	}
	node := n.watch.Node(pod.Status.NominatedNodeName)
	mayBeBound := pod.DeletionTimestamp == nil && len(pod.Spec.SchedulingGates) == 0
	return mayBeBound && node != nil && !constraint.Exceeds(pod, node)
}

// syncNode follows all the pods that are nominated to a node, and reports whether any of them counts there.
func (n *nominations) syncNode(name string) (hasNominee bool) {
	for _, pod := range n.watch.NominatedPods(name) {
		key := translate.Key(pod)
		n.syncPod(key, pod)
		hasNominee = hasNominee || n.nominees[key].pod != nil
	}
	return hasNominee
}

// vacate follows a pod that has gone, before its resources can be given away.
func (n *nominations) vacate(record *pods.Record) {
	if record.Node == "" {
		return
	}
	// An informer fills its store before it calls its handlers, so a nomination may not be among the changes yet.
	hasNominee := n.syncNode(record.Node)
	uid := record.Pod().UID
	due, isVictim := n.preempted.Get(uid)
	if !isVictim || hasNominee {
		return
	}
	n.vacated[uid] = record.Node
	request := record.Facts.Devices.Request(record.Facts.Request)
	n.occupy(vacatedID(uid), nominee{record.Pod(), request, record.Facts.NamespaceLabels}, record.Node)
	n.loop.Agenda.Add(due.(time.Time), func() { n.release(uid) })
}

func (n *nominations) release(victim types.UID) {
	n.loop.Remove(vacatedID(victim))
	delete(n.vacated, victim)
}

func (n *nominations) occupy(id string, as nominee, node string) {
	if err := n.loop.Occupy(id, constraint.Nominated(as.pod, as.request, as.namespaceLabels), node); err != nil {
		n.log.Error("cannot reserve resources for another scheduler", "for", id, "node", node, "error", err)
	}
}
