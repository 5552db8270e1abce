package kube

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/allot-scheduler/allot/internal/host/kube/keys"

	v1 "k8s.io/api/core/v1"

	"github.com/allot-scheduler/allot/internal/host/kube/translate/constraint"
	"github.com/allot-scheduler/allot/internal/host/kube/translate/gangspec"
)

// heldRoom is a gang's members that do not exist yet.
type heldRoom struct {
	// To the engine each stand-in is a task like any other, which waits and then has a node. Its record is among the pods',
	// under the key of the pod that shows it to autoscalers, if that is ever made.
	standIns []*podRecord
	// shown is set once they have had something to tell an autoscaler. Until then they have no pods.
	shown bool
	// evicted is set when a plan has taken their room.
	evicted bool
	// heldUntil is set from the gang's start.
	heldUntil time.Time
}

// standIn is what the record of a stand-in has beyond that of a pod.
type standIn struct {
	role gangspec.Role
	// Its pod is made from the blueprint, and the expected one is that which it stands for.
	blueprint, expected *v1.Pod
}

// setStandIns gives a gang the minimum of each role in stand-ins. It returns the former ones that are not among them, for the
// caller to drop.
func (s *Scheduler) setStandIns(g *gangRecord, owner *podRecord, roles []gangspec.Role) (surplus []*podRecord, err error) {
	var records []*podRecord
	wanted := map[*podRecord]bool{}
	for _, role := range roles {
		if role.Minimum == 0 {
			continue
		}
		expected, facts := role.Shape.Expected(owner.pod), podFacts{identity: owner.facts.identity}
		// A driver's job ends with it, so its run time bounds that of the pods to come.
		if owner.facts.role.driver {
			facts.runTime = owner.facts.runTime
		}
		facts.lifetime, facts.origin.Requested = owner.facts.lifetime, cmp.Or(g.queue, facts.origin.Requested)
		facts.request, _ = constraint.Request(expected, s.names) // a shape's amounts are within bounds
		spec, specErr := constraint.Waiting(expected, facts.request, owner.facts.namespaceLabels)
		if specErr != nil {
			err = fmt.Errorf("in the task group %.63q, %w", role.Name, specErr)
			break
		}
		template := role.Placeholder(g.key, owner.pod)
		for number, end := 0, len(records)+role.Minimum; len(records) < end; number++ {
			blueprint := *template
			blueprint.Name += strconv.Itoa(number)
			if record := s.standInRecord(g, &standIn{role, &blueprint, expected}); record != nil {
				record.spec, record.facts, wanted[record] = spec, facts, true
				records = append(records, record)
			}
		}
	}
	surplus = slices.DeleteFunc(g.standIns, func(record *podRecord) bool { return wanted[record] })
	g.standIns = records
	return surplus, err
}

// standInRecord finds or makes the record of a stand-in. It returns nil if another pod has its name.
func (s *Scheduler) standInRecord(g *gangRecord, in *standIn) *podRecord {
	key := in.blueprint.Namespace + "/" + in.blueprint.Name
	record, pod := s.pods[key], s.watch.pod(key)
	if record != nil && (record.standIn == nil || record.gang != g) || pod != nil && !s.isStandIn(pod) {
		return nil
	}
	if record == nil {
		record = &podRecord{key: key, state: gathering, membership: membership{gang: g}}
		s.pods[key], record.pod = record, in.blueprint
		if pod != nil {
			record.pod, record.node, g.shown = pod, pod.Status.NominatedNodeName, true
		}
	}
	record.standIn = in
	return record
}

func (s *Scheduler) isStandIn(pod *v1.Pod) bool { return gangspec.IsPlaceholder(pod) && s.owns(pod) }

// syncStandInPod reports whether a key is that of a stand-in or its pod, which is nil if there is none.
func (s *Scheduler) syncStandInPod(key string, record *podRecord, pod *v1.Pod) bool {
	isStandIn := pod != nil && s.isStandIn(pod)
	switch {
	case record == nil || record.standIn == nil:
		if isStandIn && record == nil {
			s.mailbox.putGang(standInGang(pod)) // to be found or deleted
		}
		return isStandIn && record == nil
	case pod != nil && !isStandIn:
		g := record.gang
		g.standIns = slices.DeleteFunc(g.standIns, func(other *podRecord) bool { return other == record })
		s.dropStandIn(record)
		s.mailbox.putGang(g.key)
		return false
	}
	before, wanted := record.pod, s.reporter.latest(key, record.pod)
	if record.pod = cmp.Or(pod, record.standIn.blueprint); wanted != (notice{}) {
		s.reporter.show(key, record.pod, wanted)
	}
	// One that has gone is made again, and one that has come may no longer be wanted.
	if pod == nil || pod.UID != before.UID {
		s.touchGangOf(record)
	}
	return true
}

// holdRoom follows the start of a stand-in, which is never bound.
func (s *Scheduler) holdRoom(record *podRecord, node string) {
	record.state, record.node = bound, node
	s.tell(record, notice{reason: keys.ReasonPlaced, message: "allot holds room on node " + node + " for a pod that its job has yet to make", node: node})
}

// tell gives a pod or a stand-in its notice.
func (s *Scheduler) tell(record *podRecord, n notice) {
	// With its plan gone, a gang may take in the pods that have come meanwhile.
	if record.founder && n.node == "" && s.reporter.latest(record.key, record.pod).node != "" {
		s.touchGangOf(record)
	}
	s.reporter.show(record.key, record.pod, n)
	if record.standIn != nil && !record.gang.shown && (n.isMark() || n.node != "") {
		record.gang.shown = true
		s.touchGangOf(record)
	}
}

// dropStandIns leaves a gang the first so many.
func (s *Scheduler) dropStandIns(g *gangRecord, keep int) {
	keep = min(keep, len(g.standIns))
	for _, record := range g.standIns[keep:] {
		s.dropStandIn(record)
	}
	g.standIns = g.standIns[:keep]
}

func (s *Scheduler) dropStandIn(record *podRecord) {
	s.engine.Remove(record.key)
	s.reporter.forget(record.key)
	delete(s.pods, record.key)
	s.review.stale = true
}

// showStandIns has the pods of a gang's stand-ins made and deleted.
func (s *Scheduler) showStandIns(g *gangRecord) {
	var blueprints []*v1.Pod
	if g.shown = g.shown && len(g.standIns) > 0; g.shown {
		for _, record := range g.standIns {
			blueprints = append(blueprints, record.standIn.blueprint)
		}
	}
	s.standInPods.want(g.key, blueprints)
}
