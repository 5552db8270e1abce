package kube

import (
	"cmp"
	"errors"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/allot-scheduler/allot/internal/host/forecast"
	"github.com/allot-scheduler/allot/internal/host/gang"
	"github.com/allot-scheduler/allot/internal/host/kube/claims"
	"github.com/allot-scheduler/allot/internal/host/kube/keys"
	"github.com/allot-scheduler/allot/internal/host/kube/pods"
	"github.com/allot-scheduler/allot/internal/host/kube/translate"
	"github.com/allot-scheduler/allot/internal/host/kube/translate/constraint"
	"github.com/allot-scheduler/allot/internal/host/kube/translate/gangspec"
	"github.com/allot-scheduler/allot/internal/host/kube/watch"
)

// podSync brings the records and the engine up to date with pods.
type podSync struct {
	*env
	cluster     *clusterSync
	nominations *nominations
	resizer     *resizer
	controls    *controlSync
	transfers   *transfers
	history     *forecast.History

	trustsUsers  bool
	ownerTimeout time.Duration
	jobUsers     translate.JobUsers
	// hasReadCluster is set once the pods that an earlier leader has left have been read.
	hasReadCluster   bool
	hasWarnedOfUsers bool
	// lastUnreadOwners has, by kind, the owner of the last pod that was told that allot may not read that kind.
	lastUnreadOwners map[string]types.UID
	// counting rises whenever the devices of any pod may count differently.
	counting int
	// requests is nil after the first reading, since it would keep what pods that have gone had in common.
	requests pods.Requests
}

// inRecallOrder sorts the keys of the first reading. It restores the order of arrival, which a listing loses.
func (p *podSync) inRecallOrder(podKeys []string) []string {
	type entry struct {
		key  string
		pod  *watch.PackedPod
		rank int
	}
	var entries []entry
	var gone []string
	var pod v1.Pod
	for _, key := range podKeys {
		packed := p.watch.PackedPod(key)
		if packed == nil {
			gone = append(gone, key)
			continue
		}
		packed.UnpackInto(&pod)
		entries = append(entries, entry{key, packed, translate.RecallOrder(&pod)})
	}
	slices.SortStableFunc(entries, func(a, b entry) int {
		return cmp.Or(a.rank-b.rank, watch.ByArrival(a.pod, b.pod))
	})
	sorted := gone
	for _, e := range entries {
		sorted = append(sorted, e.key)
	}
	return sorted
}

func (p *podSync) endFirstReading() { p.hasReadCluster, p.requests = true, nil }

// sync follows the pod that now has a key.
func (p *podSync) sync(key string, now time.Time) {
	packed := p.watch.PackedPod(key)
	pod := packed.Unpack()
	p.nominations.syncPod(key, pod)
	isPlaceholder := p.scaleUps.SyncPlaceholder(key, pod) || p.gangs.SyncPlaceholder(key, pod)
	if isPlaceholder {
		return
	}
	record, needsRecord := p.pods.Get(key), p.needsRecord(pod)
	if record != nil && (!needsRecord || record.Pod().UID != pod.UID) {
		p.noteRun(record, now)
		p.noteEnd(record, now)
		p.remove(record)
		record = nil
	}
	if !needsRecord {
		return
	}
	if record == nil {
		record = pods.NewRecord(key, pod)
		record.Resumes = !p.hasReadCluster && translate.StatusOf(pod).IsNominated()
		p.pods.Add(record)
		p.journal.Arrived(key)
	}
	record.BeginReading(packed, pod)
	defer record.EndReading()
	if pod.Spec.NodeName != "" {
		p.syncBound(record, now)
	} else if record.State != gang.Binding {
		p.syncUnbound(record, now)
	}
}

// needsRecord reports whether a pod, which may be nil, takes resources or is for allot to place.
func (p *podSync) needsRecord(pod *v1.Pod) bool {
	if pod == nil || pod.Spec.NodeName != "" {
		return pod != nil
	}
	mayStart := pod.DeletionTimestamp == nil && len(pod.Spec.SchedulingGates) == 0
	return mayStart && p.schedulers.Owns(pod) && !gangspec.IsPlaceholder(pod)
}

// noteRun comes before the removal of a pod that has gone. An eviction says nothing of how long a pod needs.
func (p *podSync) noteRun(record *pods.Record, now time.Time) {
	started := translate.BoundAt(record.Pod())
	isDisrupted := translate.ConditionOf(record.Pod(), v1.DisruptionTarget).Status == v1.ConditionTrue
	if started.IsZero() || isDisrupted || !record.EvictedBy.IsZero() {
		return
	}
	if job, isInJob := p.engine.JobOf(record.Key); isInJob {
		request := record.Facts.Devices.Charge(record.Facts.Request)
		p.history.Add(forecast.Run{Job: job, Request: request}, now.Sub(started))
	}
}

func (p *podSync) remove(record *pods.Record) {
	p.loop.Remove(record.Key)
	p.controls.forget(record)
	p.transfers.forget(record)
	p.nominations.vacate(record)
	p.broker.Forget(record.Key)
	p.resizer.forget(record)
	p.gangs.Manager.Remove(record.Key)
	p.jobUsers.Move(record.Facts.Identity, translate.Identity{})
	p.pods.Remove(record)
}

func (p *podSync) syncUnbound(record *pods.Record, now time.Time) {
	p.loop.InvalidateDemand() // the pod's condition may have been overwritten
	id, complete := translate.Identify(p.watch, record.Pod())
	mayLackOwner := !complete || len(id.Owners) > 0
	if mayLackOwner && record.State == gang.Unknown && p.hasReadCluster && p.awaitsOwner(record, complete, now) {
		return
	}
	keepInherited(&id, record, complete)
	userErr := p.setUser(&id, record.Pod())
	p.joinJob(&id, record.Pod())
	facts, factsErr := p.factsOf(record, id)
	set, claimsErr := p.broker.Waiting(record.Key, record.Pod())
	facts.Devices = set.Count()
	if claims.MayHaveDevices(record.Pod()) {
		facts.Counting = p.counting
	}
	if set != nil && record.Resumes {
		set.Resume()
	}
	err := cmp.Or(factsErr, userErr, unlessUnwatched(claimsErr))
	isUnchanged := record.State != gang.Unknown && record.HasFacts(facts) && set == record.Claims
	p.jobUsers.Move(record.Facts.Identity, id)
	p.pods.SetFacts(record, facts)
	record.Claims = set
	record.GrantedSize = record.Size()
	p.controls.note(record, id.Steering)
	p.transfers.noteWaiting(record, now)
	if err == nil && isUnchanged {
		if record.State == gang.HeldBack {
			p.pods.RestoreStatus(record)
		}
		return
	}
	if err == nil {
		err = p.submit(record)
	}
	p.endSubmission(record, err, now)
}

// resubmit is for a waiting pod that must join another job, though nothing of it has changed.
func (p *podSync) resubmit(record *pods.Record, now time.Time) {
	p.endSubmission(record, p.submit(record), now)
}

func (p *podSync) endSubmission(record *pods.Record, err error, now time.Time) {
	if err != nil {
		record.SetState(gang.Unknown, "")
		p.loop.Remove(record.Key)
		p.pods.SetStatus(record, notAccepted(err))
	}
	p.gangs.Put(record, now)
}

// keepInherited keeps the pods of a deleted workload, which linger for a while, in its queue and in its gang.
func keepInherited(id *translate.Identity, record *pods.Record, complete bool) {
	before := &record.Facts.Identity
	isMoveTakenBack := complete && before.Steering.MoveTo != ""
	if id.Origin.Requested == "" && record.InheritsQueue && !isMoveTakenBack {
		steering := id.Steering
		*id = *before
		if complete {
			id.Steering = steering
		}
	}
	if !complete && !id.Settings.Declares() && before.Settings.Declares() {
		id.JobKey, id.Settings = before.JobKey, before.Settings
	}
	record.InheritsQueue = id.Origin.Requested != "" && translate.NamedBy(record.Pod()).Queue == ""
}

// submit gives a pod to the engine, or readies it for its gang.
func (p *podSync) submit(record *pods.Record) error {
	spec, err := record.WaitingSpec(p.broker)
	if err != nil {
		return err
	}
	spec = p.pods.ShareSpec(record, spec)
	if !record.Facts.Settings.InGang() {
		p.pods.SetWaiting(record)
		return p.loop.Submit(record.Task(spec, p.broker))
	}
	if err := record.Facts.Settings.Layout.Check(); err != nil {
		return invalidGang{err}
	}
	record.Spec = spec
	if record.State == gang.Unknown {
		record.SetState(gang.HeldBack, "")
	}
	return nil
}

// unreadyClaim is an obstacle that may pass, and that no node can help with.
type unreadyClaim struct{ error }

func unlessUnwatched(claimsErr error) error {
	if claimsErr == nil || errors.Is(claimsErr, claims.ErrUnwatched) {
		return claimsErr
	}
	return unreadyClaim{claimsErr}
}

// invalidGang is a mistake in what one pod says of its gang.
type invalidGang struct{ error }

func notAccepted(err error) translate.Status {
	if errors.As(err, &invalidGang{}) {
		return translate.InvalidGang(err.Error())
	}
	if errors.As(err, &unreadyClaim{}) {
		return translate.CannotStart(keys.ReasonClaimsNotReady, err.Error())
	}
	return translate.Status{Reason: keys.ReasonNotAccepted, Message: "allot cannot accept this pod: " + err.Error()}
}

func (p *podSync) syncBound(record *pods.Record, now time.Time) {
	pod, stateBefore := record.Pod(), record.State
	isOurs := p.schedulers.Owns(pod)
	count := p.broker.Bound(record.Key, pod)
	isCounted := record.Claims == nil || record.Claims.IsCountedAs(count)
	if record.Claims != nil {
		record.EditFacts().Devices = count
	}
	if record.Facts.Counting != 0 {
		record.EditFacts().Counting = 0
	}
	record.Claims = nil
	record.Resumes = false
	// A pod stays in the job and the queue that admitted it, until the whole job is transferred.
	id := record.Facts.Identity
	if stateBefore == gang.Unknown && isOurs {
		id = p.recall(pod)
		p.jobUsers.Move(record.Facts.Identity, id)
	}
	facts, _ := p.factsOf(record, id) // a request that is too large still fills its node
	facts.Devices = count
	hasChanged := !isCounted || record.Node != pod.Spec.NodeName || !record.HasFacts(facts)
	p.pods.SetFacts(record, facts)
	record.SetState(gang.Bound, pod.Spec.NodeName)
	if hasChanged {
		p.adopt(record, isOurs)
	}
	if stateBefore == gang.Binding {
		p.engine.ConfirmStart(record.Key, translate.BoundAt(pod)) // as a restart or a preview would find it
	}
	// A gang must hear of a deletion even if it knew of the eviction, since the pod may show its timeout.
	if hasChanged || stateBefore != gang.Bound || pod.DeletionTimestamp != nil {
		p.gangs.Put(record, now)
	}
	p.gangs.Manager.Bound(record.Key, pod.Annotations[keys.GangMemberAnnotation])
	if due := record.GoneBy(); !due.IsZero() {
		p.loop.SetTerminating(record.Key, due)
		p.gangs.Manager.SetTerminating(record.Key, true)
	}
	if isOurs {
		current, complete := translate.Identify(p.watch, pod)
		// What such a pod names may lack its owner's say, and must not move its job back.
		if !complete || pod.DeletionTimestamp != nil {
			current.Origin.Requested, current.Overruled = "", ""
		}
		p.controls.note(record, current.Steering)
		p.transfers.note(record, &current, now)
		p.resizer.note(record)
	}
	if isOurs && translate.StatusOf(pod).IsNominated() {
		p.writer.ClearNomination(record.Key)
	}
}

// adopt has the engine count a bound pod as it is now.
func (p *podSync) adopt(record *pods.Record, isOurs bool) {
	spec := constraint.Bound(record.Pod(), record.Facts.Request, record.Facts.NamespaceLabels)
	spec = p.pods.ShareSpec(record, record.Facts.Role.ApplyTo(spec))
	var err error
	if isOurs {
		err = p.loop.Adopt(p.gangs.Manager.Member(record.Key).Complete(record.Task(spec, p.broker)), record.Node)
	} else {
		err = p.loop.Occupy(record.Key, record.Facts.Devices.Apply(spec), record.Node)
	}
	if err != nil {
		p.log.Error("cannot count a bound pod", "pod", record.Key, "error", err)
		p.loop.Remove(record.Key)
	}
	p.pods.ForgetStatus(record)
}

// readopt is for a bound pod of allot's that must join another job.
func (p *podSync) readopt(record *pods.Record, now time.Time) {
	p.adopt(record, true)
	p.gangs.Put(record, now)
	if due := record.GoneBy(); !due.IsZero() {
		p.loop.SetTerminating(record.Key, due)
	}
}

// recall returns the identity of a pod that was bound before this scheduler saw it.
func (p *podSync) recall(pod *v1.Pod) translate.Identity {
	id, _ := translate.Identify(p.watch, pod)
	_ = p.setUser(&id, pod) // the pod runs, if need be as its service account
	namesJob := id.Recall(pod, p.trustsUsers)
	if !namesJob {
		p.joinJob(&id, pod)
	}
	return id
}

func (p *podSync) setUser(id *translate.Identity, pod *v1.Pod) error {
	if pod.Annotations[keys.UserAnnotation] != "" && !p.trustsUsers && !p.hasWarnedOfUsers {
		p.hasWarnedOfUsers = true
		p.log.Warn("pods name their users in an annotation, which has no effect without --trust-user-annotation",
			"annotation", keys.UserAnnotation)
	}
	return id.SetUser(pod, p.trustsUsers)
}

// joinJob gives a pod the user of the job that it belongs in.
func (p *podSync) joinJob(id *translate.Identity, pod *v1.Pod) {
	if !p.trustsUsers {
		return
	}
	var creator translate.Ties
	key, uid := translate.CreatorOf(pod)
	if record := p.pods.Get(key); record != nil && record.Pod().UID == uid {
		creator = record.Facts.Ties
	}
	p.jobUsers.Join(id, pod, creator)
}

func (p *podSync) factsOf(record *pods.Record, id translate.Identity) (*pods.Facts, error) {
	pod := record.Pod()
	facts := &pods.Facts{
		Identity: id, Role: p.cluster.roles.Of(pod, id.JobKey, record.Facts.Role),
		Request: record.Facts.Request, Generation: pod.Generation,
		NamespaceLabels: p.watch.Namespace(pod.Namespace).GetLabels(), Tolerations: pod.Spec.Tolerations,
	}
	facts.Origin.Quota = p.cluster.namespaces[pod.Namespace].Quota
	// Until a pod has containers, only its spec says what it requests.
	hasSameSpec := record.State != gang.Unknown && pod.Generation != 0 && pod.Generation == record.Facts.Generation
	var requestErr, timesErr error
	if !hasSameSpec || len(pod.Status.ContainerStatuses)+len(pod.Status.InitContainerStatuses) > 0 {
		facts.Request, requestErr = p.requests.Measure(record, p.names)
	}
	facts.RunTime, facts.Lifetime, timesErr = id.Settings.Times(pod, translate.GraceOf(pod))
	return facts, cmp.Or(requestErr, timesErr)
}
