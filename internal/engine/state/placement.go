package state

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/allot-scheduler/allot/internal/policy"
)

// A job may come to be in a queue that is closed to its namespace: a new policy has closed the queue, or a task of the
// job was found running there. What runs is counted there and left alone. But a job can live for ever, so it is denied:
// it starts nothing more in that queue.

// leafFor returns the leaf for a task's new job, or nil, and the placement rules' refusal. A job that is running, or is
// a holdover, has a leaf in spite of a refusal.
func (js *Jobs) leafFor(t *Task, running bool) (*Queue, *policy.Refusal) {
	qs, metUndeclared := js.queues, false
	path, refusal := qs.placer.Place(t.Origin, func(path string) *policy.Queue {
		existing := qs.settingsAt(path)
		metUndeclared = metUndeclared || existing != nil
		return existing
	})
	former := js.holdovers[holdoverKeyOf(t.JobName, t.Origin.Requested)]
	switch {
	case former != nil && (running || js.denialWhenFound(t.Origin, former, refusal) == nil):
		holdover := &Job{Origin: t.Origin, Queue: former, IsAdmitted: running}
		leaf := js.newLeafOf(holdover)
		return leaf, cmp.Or(holdover.Denied, refusal)
	case refusal != nil && !running:
		if metUndeclared {
			js.cluster.Changes.Report(PathInUse)
		}
		return nil, refusal
	case refusal != nil:
		path = qs.placer.Intended(t.Origin)
	}
	return qs.leafAt(path, nil), refusal
}

// ofNamespace returns a job's refusal if that holds for the job's later tasks too, and else nil.
func ofNamespace(refusal *policy.Refusal) *policy.Refusal {
	if refusal == nil || !refusal.OfNamespace {
		return nil
	}
	return refusal
}

// denialWhenFound judges a new job that has a leaf, in spite of the refusal if that is not nil. A task that asks for a
// queue which does not exist is counted in the nearest queue that does, and that may be another team's.
func (js *Jobs) denialWhenFound(o policy.Origin, leaf *Queue, refusal *policy.Refusal) *policy.Refusal {
	if refusal == nil || refusal.OfNamespace || leaf.Settings.Draining {
		return ofNamespace(refusal)
	}
	return js.queues.placer.CheckStay(o, leaf.Path)
}

// Probe returns a new job where the placement rules would put a job if it had another origin, or else their refusal.
// The caller must release the new job, which has no tasks.
func (js *Jobs) Probe(j *Job, origin policy.Origin) (*Job, *policy.Refusal) {
	origin.User, origin.Groups = j.Origin.User, j.Origin.Groups
	declared := &Declared{JobName: "\x00" + j.Name, Origin: origin}
	probe := &Task{Declared: declared, Arrival: j.Arrival, Created: js.cluster.Now}
	made, refusal := js.For(probe)
	if made != nil {
		made.tasks++
		made.timer.Remove()
		js.unadmitted = Without(js.unadmitted, made)
	}
	return made, refusal
}

// placeAnew moves every job into the tree of a new policy.
func (js *Jobs) placeAnew() {
	jobs := js.inOrder()
	for _, j := range jobs {
		js.settle(j, js.newLeafOf(j))
	}
	js.unadmitted = nil
	js.cluster.admitAgain = js.cluster.Policy.AdmitInOrder
	if js.cluster.Policy.AdmitInOrder {
		js.unadmitted = jobs
	}
}

// newLeafOf returns the leaf of the new policy for a job that is still in a leaf of the old. A job that is not running
// yet is placed anew if a rule takes it. Every other job stays in its queue, which drains if the policy has dropped it.
func (js *Jobs) newLeafOf(j *Job) *Queue {
	qs, former := js.queues, j.Queue
	namesake := qs.At(former.Path)
	isKept := namesake != nil && !namesake.Undeclared && namesake.IsLeaf()
	mustDrain := js.cluster.Policy.DrainDropped && !former.created && !isKept
	path, refusal := qs.placer.Place(j.Origin, qs.settingsAt)
	mayMove := !mustDrain && (!j.IsRunning() || strings.EqualFold(path, former.Path))
	wasDenied := j.Denied != nil
	j.Denied = ofNamespace(refusal)
	if refusal == nil && (former.isRecovery() || mayMove) {
		return qs.leafAt(path, nil)
	}
	// A job whose queue has been dropped goes on as it was admitted.
	if j.Denied == nil && (isKept || wasDenied) {
		j.Denied = qs.placer.CheckStay(j.Origin, former.Path)
	}
	return qs.leafAt(former.Path, former)
}

func (q *Queue) isRecovery() bool { return strings.HasSuffix(q.Path, "."+policy.RecoveryName) }

// namespaceQuota is what one namespace asks of a created leaf.
type namespaceQuota struct {
	namespace string
	*policy.NamespaceQuota
}

// applyQuota lets a namespace set limits on a created leaf that its job is in, or take back the limits that it has set.
// Where several namespaces set the same limit, the last to change its quota has the say.
func (qs *Queues) applyQuota(q *Queue, o policy.Origin) {
	isOwn := func(quota namespaceQuota) bool { return quota.namespace == o.Namespace }
	var before *policy.NamespaceQuota
	if i := slices.IndexFunc(q.quotas, isOwn); i >= 0 {
		before = q.quotas[i].NamespaceQuota
	}
	if q.template == nil || before.Equal(o.Quota) {
		return
	}
	q.quotas = append(slices.DeleteFunc(q.quotas, isOwn), namespaceQuota{o.Namespace, o.Quota})
	q.Settings = q.template
	for _, quota := range q.quotas {
		q.Settings = quota.Apply(q.Settings)
	}
	qs.resolveAlone(q)
	qs.noteSiblingsAffected(q.template, q.Parent)
	c := qs.cluster
	c.Changes.Reclassified = slices.AppendSeq(c.Changes.Reclassified, maps.Keys(q.Jobs))
	c.admitAgain = true
}
