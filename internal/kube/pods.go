package kube

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/allot-scheduler/allot/internal/constraint"
	"github.com/allot-scheduler/allot/internal/engine"
	"github.com/allot-scheduler/allot/internal/resource"
)

// ownerPatience is how long a new pod waits for its owner to be seen, since the two come by separate watches.
const ownerPatience = 2 * time.Second

// podRecord is a pod that takes room, or is for this scheduler to place.
type podRecord struct {
	pod   *v1.Pod // as last read
	state podState
	node  string // from the decision on
	facts podFacts
	// told is the number of the review that was under way when the engine was last told of the pod.
	told         int
	patientUntil time.Time
	// inheritsQueue is set if one of its owners has named its queue.
	inheritsQueue bool
}

type podState uint8

const (
	unknown podState = iota // to the engine: it is new, waits for its owner, or cannot be accepted
	waiting
	binding // it counts on its node from the decision, until the watch or a refusal settles it
	bound
)

// podFacts is what the engine was told, of the things that can change in a pod's life.
type podFacts struct {
	identity
	request                 resource.Vector
	labels, namespaceLabels map[string]string
	tolerations             []v1.Toleration
}

func (f podFacts) equal(g podFacts) bool {
	return f.jobKey == g.jobKey && f.origin.Equal(g.origin) && f.request.Equal(g.request) && maps.Equal(f.labels, g.labels) &&
		maps.Equal(f.namespaceLabels, g.namespaceLabels) && reflect.DeepEqual(f.tolerations, g.tolerations)
}

// syncPod brings the engine up to date with the pod that now has a key.
func (s *Scheduler) syncPod(key string, now time.Time) {
	pod, record := s.watch.pod(key), s.pods[key]
	concerns := pod != nil && (pod.Spec.NodeName != "" || s.owns(pod) && pod.DeletionTimestamp == nil && len(pod.Spec.SchedulingGates) == 0)
	if record != nil && (!concerns || record.pod.UID != pod.UID) {
		s.engine.Remove(key)
		s.reporter.forget(key)
		delete(s.pods, key)
		record, s.review.stale = nil, true
	}
	if !concerns {
		return
	}
	if record == nil {
		record = &podRecord{}
		s.pods[key] = record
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
	record.inheritsQueue = id.origin.Requested != "" && namedBy(pod).queue == ""
	userErr := s.setUser(&id, pod)
	facts, err := s.factsOf(pod, id)
	if err = cmp.Or(err, userErr); err == nil && record.state == waiting && facts.equal(record.facts) {
		return
	}
	var spec *engine.Spec
	if err = cmp.Or(err, constraint.Unsupported(pod)); err == nil {
		spec, err = constraint.Waiting(pod, facts.request, facts.namespaceLabels)
	}
	if err == nil {
		err = s.engine.Submit(describe(key, pod, facts.identity, spec))
	}
	record.state, record.facts, record.told = waiting, facts, s.review.number
	if err != nil {
		record.state = unknown
		s.engine.Remove(key)
		s.reporter.show(key, pod, notice{reasonNotAccepted, "allot cannot accept this pod: " + err.Error()})
	}
}

func (s *Scheduler) syncBoundPod(key string, record *podRecord) {
	pod := record.pod
	// A pod stays in the queue that admitted it, whatever its labels come to say.
	id := record.facts.identity
	if record.state == unknown && s.owns(pod) {
		id, _ = s.watch.identify(pod)
		id.origin.Requested = cmp.Or(pod.Annotations[boundQueueAnnotation], id.origin.Requested)
		_ = s.setUser(&id, pod) // it runs, if need be as its service account
	}
	facts, _ := s.factsOf(pod, id) // a request that is too large still fills its node
	if record.node != pod.Spec.NodeName || !facts.equal(record.facts) {
		var err error
		if spec := constraint.Bound(pod, facts.request, facts.namespaceLabels); s.owns(pod) {
			err = s.engine.Adopt(describe(key, pod, facts.identity, spec), pod.Spec.NodeName)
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
	record.state, record.node, record.facts = bound, pod.Spec.NodeName, facts
	if pod.DeletionTimestamp != nil {
		s.engine.Leave(key)
	}
}

func (s *Scheduler) factsOf(pod *v1.Pod, id identity) (podFacts, error) {
	request, err := constraint.Request(pod, s.names)
	id.origin.Wishes = s.wishes[pod.Namespace]
	return podFacts{id, request, pod.Labels, s.watch.namespace(pod.Namespace).GetLabels(), pod.Spec.Tolerations}, err
}

func (s *Scheduler) setUser(id *identity, pod *v1.Pod) (err error) {
	if pod.Annotations[UserAnnotation] != "" && !s.config.TrustUserAnnotation && !s.warnedOfUsers {
		s.warnedOfUsers = true
		s.log.Warn("pods name their users in an annotation, which has no effect without --trust-user-annotation", "annotation", UserAnnotation)
	}
	id.origin.User, id.origin.Groups, err = userOf(pod, s.config.TrustUserAnnotation)
	return err
}

func describe(key string, pod *v1.Pod, id identity, spec *engine.Spec) engine.Task {
	return engine.Task{
		ID:        key,
		Job:       id.jobKey,
		Origin:    id.origin,
		NeedsNode: shownOn(pod).reason == reasonNeedsNode,
		Priority:  ptr.Deref(pod.Spec.Priority, 0),
		Created:   pod.CreationTimestamp.Time,
		Spec:      spec,
	}
}
