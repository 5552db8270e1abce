package kube

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/allot-scheduler/allot/internal/host/kube/keys"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/host/kube/claims"
	"github.com/allot-scheduler/allot/internal/host/kube/translate/constraint"
	"github.com/allot-scheduler/allot/internal/host/kube/translate/gangspec"
	"github.com/allot-scheduler/allot/internal/resource"
)

// ownerPatience is how long a new pod waits for its owner to be seen, since the two come by separate watches.
const ownerPatience = 2 * time.Second

// podRecord is a pod that takes room, or is for this scheduler to place.
type podRecord struct {
	key   string
	pod   *v1.Pod // as last read
	state podState
	node  string // from the decision on
	facts podFacts
	// told is the number of the review that was under way when the engine was last told of the pod.
	told         int
	patientUntil time.Time
	// inheritsQueue is set if one of its owners has named its queue.
	inheritsQueue bool
	// evictedBy is when it should be gone, if allot has evicted it.
	evictedBy time.Time
	// refusal says which eviction of its plan the API server has refused, if any.
	refusal   string
	shownHold holding
	// need is nil without volumes and devices, and preparation unless it or its gang waits for those.
	need        *claims.Set
	preparation *preparation
	// resumes is set if it was nominated when this scheduler began, until the engine has been told so.
	resumes bool

	sizing
	membership
	standIn *standIn // nil for a real pod
}

type podState uint8

const (
	unknown   podState = iota // to the engine: it is new, waits for its owner, or cannot be accepted
	gathering                 // its gang keeps it from the engine
	waiting
	binding // it counts on its node from the decision, until the watch or a refusal settles it
	bound
)

// podFacts is what the engine was told, of the things that can change in a pod's life.
type podFacts struct {
	identity
	role                    role
	request                 resource.Vector
	generation              int64 // of the spec that has that request
	runTime, lifetime       time.Duration
	labels, namespaceLabels map[string]string
	tolerations             []v1.Toleration
}

func (f podFacts) equal(g podFacts) bool {
	return f.jobKey == g.jobKey && f.ties == g.ties && f.origin.Equal(g.origin) && f.role.equal(g.role) && f.request.Equal(g.request) &&
		f.marks == g.marks && f.runTime == g.runTime &&
		maps.Equal(f.labels, g.labels) && maps.Equal(f.namespaceLabels, g.namespaceLabels) && reflect.DeepEqual(f.tolerations, g.tolerations)
}

// syncPod brings the engine up to date with the pod that now has a key.
func (s *Scheduler) syncPod(key string, now time.Time) {
	pod := s.watch.pod(key)
	if s.nominations.syncPod(key, pod) {
		s.review.stale = true
	}
	if s.syncStandInPod(key, s.pods[key], pod) {
		return
	}
	record := s.pods[key]
	concerns := pod != nil && (pod.Spec.NodeName != "" || s.owns(pod) && pod.DeletionTimestamp == nil && len(pod.Spec.SchedulingGates) == 0 && !gangspec.IsPlaceholder(pod))
	if record != nil && (!concerns || record.pod.UID != pod.UID) {
		s.engine.Remove(key)
		s.nominations.vacate(record)
		s.broker.Forget(key)
		s.reporter.forget(key)
		s.unenrol(record)
		s.jobUsers.move(record.facts.identity, identity{})
		delete(s.pods, key)
		record, s.review.stale = nil, true
	}
	if !concerns {
		return
	}
	if record == nil {
		record = &podRecord{key: key, resumes: pod.Status.NominatedNodeName != "" && !s.synced.Load()}
		s.pods[key] = record
		s.journal.noteNew(key)
	}
	record.pod = pod
	if pod.Spec.NodeName != "" {
		s.syncBoundPod(key, record)
	} else if record.state != binding {
		s.syncUnboundPod(key, record, now)
	}
}

func (s *Scheduler) owns(pod *v1.Pod) bool {
	return slices.Contains(s.config.SchedulerNames, pod.Spec.SchedulerName)
}

func (s *Scheduler) syncUnboundPod(key string, record *podRecord, now time.Time) {
	pod := record.pod
	s.review.stale = true // its condition may have been overwritten
	id, complete := s.watch.identify(pod)
	if !complete && record.state == unknown && s.synced.Load() {
		if record.patientUntil.IsZero() {
			record.patientUntil = now.Add(ownerPatience)
			time.AfterFunc(ownerPatience, func() { s.mailbox.putPod(key) })
		}
		if now.Before(record.patientUntil) {
			return
		}
	}
	// The pods of a deleted workload linger for a while, and must not slip out of its queue.
	if id.origin.Requested == "" && record.inheritsQueue {
		id = record.facts.identity
	}
	if !complete && !id.marks.Declares() && record.facts.marks.Declares() { // nor out of its gang
		id.jobKey, id.marks = record.facts.jobKey, record.facts.marks
	}
	record.inheritsQueue = id.origin.Requested != "" && namedBy(pod).queue == ""
	userErr := s.setUser(&id, pod)
	s.joinJob(&id, pod)
	facts, err := s.factsOf(record, id)
	record.granted = sizeOf(pod, facts.request).String()
	need, needErr := s.needOf(record)
	if err = cmp.Or(err, userErr, needErr); err == nil && record.state != unknown && facts.equal(record.facts) && need == record.need {
		if wanted := s.reporter.latest(key, pod); record.state == gathering && wanted != (notice{}) {
			s.reporter.show(key, pod, wanted)
		}
		return
	}
	var spec *model.Spec
	if err == nil {
		spec, err = constraint.Waiting(pod, facts.request, facts.namespaceLabels)
	}
	s.jobUsers.move(record.facts.identity, id)
	record.facts, record.need = facts, need
	if s.enrol(record); err == nil && record.gang != nil {
		record.spec, record.outdated = facts.role.applyTo(spec), true
		if record.state == unknown {
			record.state = gathering
		}
		return
	} else if err == nil {
		err = s.engine.Submit(record.describe(facts, facts.role.applyTo(spec)))
	}
	record.state, record.told = waiting, s.review.number
	if err != nil {
		record.state, record.spec, record.founder = unknown, nil, false
		s.engine.Remove(key)
		s.reporter.show(key, pod, notAccepted(err))
	}
}

func (s *Scheduler) syncBoundPod(key string, record *podRecord) {
	pod := record.pod
	s.broker.Bound(key, pod)
	record.need, record.resumes = nil, false
	// A pod stays in the queue that admitted it, whatever its labels come to say.
	id := record.facts.identity
	if record.state == unknown && s.owns(pod) {
		id = s.recall(pod)
		s.jobUsers.move(record.facts.identity, id)
	}
	facts, _ := s.factsOf(record, id) // a request that is too large still fills its node
	if record.state != bound || pod.DeletionTimestamp != nil || !facts.equal(record.facts) {
		record.facts.identity = id
		s.enrol(record)
	}
	record.next, record.refused = types.UID(pod.Annotations[keys.GangMemberAnnotation]), nil
	if record.node != pod.Spec.NodeName || !facts.equal(record.facts) {
		var err error
		if spec := facts.role.applyTo(constraint.Bound(pod, facts.request, facts.namespaceLabels)); s.owns(pod) {
			err = s.engine.Adopt(record.describe(facts, spec), pod.Spec.NodeName)
		} else {
			err = s.engine.Occupy(key, spec, pod.Spec.NodeName)
		}
		if err != nil {
			s.log.Error("cannot count a bound pod", "pod", key, "error", err)
			s.engine.Remove(key)
		}
		s.reporter.forget(key)
		s.review.stale = true
	}
	if record.state == binding {
		s.engine.ConfirmStart(key, boundAt(pod)) // as a restart or a preview would find it
	}
	record.state, record.node, record.facts = bound, pod.Spec.NodeName, facts
	if s.owns(pod) {
		s.noteSize(record)
	}
	if due := record.goneBy(); !due.IsZero() {
		s.engine.SetTerminating(key, due)
	}
	if pod.Status.NominatedNodeName != "" && s.owns(pod) {
		s.reporter.clearNomination(key)
	}
}

// goneBy returns when a bound pod should be gone, or zero if it stays. An eviction may cut a deletion's grace period short.
func (record *podRecord) goneBy() time.Time {
	deletion := record.pod.DeletionTimestamp
	if deletion == nil || !record.evictedBy.IsZero() && record.evictedBy.Before(deletion.Time) {
		return record.evictedBy
	}
	return deletion.Time
}

func (s *Scheduler) factsOf(record *podRecord, id identity) (podFacts, error) {
	pod := record.pod
	// Until it has containers, only its spec says what it requests.
	request, err := record.facts.request, error(nil)
	if record.state == unknown || pod.Generation == 0 || pod.Generation != record.facts.generation || len(pod.Status.ContainerStatuses)+len(pod.Status.InitContainerStatuses) > 0 {
		request, err = constraint.Request(pod, s.names)
	}
	runTime, lifetime, timesErr := id.marks.Times(pod, graceOf(pod))
	id.origin.Quota = s.namespaces[pod.Namespace].Quota
	return podFacts{
		identity: id, role: s.roleOf(pod, id, record.facts.role), request: request, generation: pod.Generation, runTime: runTime, lifetime: lifetime,
		labels: pod.Labels, namespaceLabels: s.watch.namespace(pod.Namespace).GetLabels(), tolerations: pod.Spec.Tolerations,
	}, cmp.Or(err, timesErr)
}

func (s *Scheduler) setUser(id *identity, pod *v1.Pod) (err error) {
	if pod.Annotations[keys.UserAnnotation] != "" && !s.config.TrustUserAnnotation && !s.warnedOfUsers {
		s.warnedOfUsers = true
		s.log.Warn("pods name their users in an annotation, which has no effect without --trust-user-annotation", "annotation", keys.UserAnnotation)
	}
	id.origin.User, id.origin.Groups, err = userOf(pod, s.config.TrustUserAnnotation)
	return err
}

func (record *podRecord) describe(facts podFacts, spec *model.Spec) model.Task {
	pod := record.pod
	task := model.Task{
		ID:        record.key,
		Job:       facts.ownJobKey(),
		Origin:    facts.origin,
		NeedsNode: shownOn(pod).isMark(),
		Priority:  ptr.Deref(pod.Spec.Priority, 0),
		Created:   pod.CreationTimestamp.Time,
		Started:   boundAt(pod),
		Grace:     graceOf(pod),
		Spec:      spec,
		Gang:      record.next != "",
		RunTime:   facts.runTime,
		Submitted: facts.submitted,
		Lifetime:  facts.lifetime,
	}
	if task.Resumes, record.resumes = record.resumes, false; record.need != nil {
		task.Claims = record.need
	}
	if in := record.standIn; in != nil {
		task.Priority, task.Created, task.Grace, task.Gang = ptr.Deref(in.expected.Spec.Priority, 0), in.expected.CreationTimestamp.Time, 0, true
	}
	return task
}

// boundAt returns zero for a pod that does not say.
func boundAt(pod *v1.Pod) time.Time {
	for _, c := range pod.Status.Conditions {
		if c.Type == v1.PodScheduled && c.Status == v1.ConditionTrue {
			return c.LastTransitionTime.Time
		}
	}
	return time.Time{}
}
