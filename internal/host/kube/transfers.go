package kube

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/allot-scheduler/allot/internal/host/gang"
	"github.com/allot-scheduler/allot/internal/host/kube/alike"
	"github.com/allot-scheduler/allot/internal/host/kube/keys"
	"github.com/allot-scheduler/allot/internal/host/kube/pods"
	"github.com/allot-scheduler/allot/internal/host/kube/translate"
	"github.com/allot-scheduler/allot/internal/host/kube/write"
	"github.com/allot-scheduler/allot/internal/host/loop"
	"github.com/allot-scheduler/allot/internal/observe/explain"
)

const (
	// transferDelay lets kubectl label all pods of a job, and bounds how often all pods are searched.
	transferDelay         = 500 * time.Millisecond
	transferRetryInterval = 5 * time.Second
)

// transfers charges a job to the queue that its pods have come to name. Its pods stay on their nodes, unlike those that
// a preemption moves.
type transfers struct {
	*env
	podSync *podSync
	// asking has the pods that name another queue than their job has asked for.
	asking map[*pods.Record]bool
	timer  *loop.Timer
	isDue  bool
}

// note follows a reading of a bound pod of allot's.
func (ts *transfers) note(record *pods.Record, current *translate.Identity, now time.Time) {
	before, named := record.Transfer.Get(), current.Origin.Requested
	isFirst := !before.IsRead
	record.Transfer = alike.Of(pods.Transfer{
		IsRead: true, Named: named, Overruled: current.Overruled, Refusal: before.Refusal,
	})
	if !isFirst && current.Overruled != "" && current.Overruled != before.Overruled && named == before.Named {
		const format = "Its topmost owner now names queue %.100q, but the pod or a nearer owner names %.100q, " +
			"which takes precedence. To move the job, set the annotation " + keys.MoveToAnnotation
		ts.tell(record, v1.EventTypeWarning, keys.EventNoEffect, fmt.Sprintf(format, current.Overruled, named))
	}
	// Where the first pod places a job, it is usual for the later pods to name other queues.
	isMeant := !ts.policy().FirstTaskPlacesJob || current.Steering.MoveTo != "" ||
		!isFirst && named != before.Named || ts.asking[record]
	if named == "" || strings.EqualFold(named, record.Facts.Origin.Requested) || !isMeant {
		ts.forget(record)
		return
	}
	if !ts.asking[record] || named != before.Named {
		ts.asking[record] = true
		ts.checkAt(now.Add(transferDelay))
	}
}

// noteWaiting follows a reading of a waiting pod. That goes to a new queue by itself, unless its job's first pod has
// the say.
func (ts *transfers) noteWaiting(record *pods.Record, now time.Time) {
	switch wanted := record.Steering.Get().MoveTo; {
	case wanted == "" || !ts.policy().FirstTaskPlacesJob:
		ts.forget(record)
		record.Transfer = alike.Of(pods.Transfer{})
	case wanted != record.Transfer.Get().Named:
		record.Transfer = alike.Of(pods.Transfer{Named: wanted})
		ts.asking[record] = true
		ts.checkAt(now.Add(transferDelay))
	}
}

func (ts *transfers) forget(record *pods.Record) {
	delete(ts.asking, record)
	record.SetTransferRefusal("")
}

func (ts *transfers) checkAt(at time.Time) {
	if ts.timer == nil || at.Before(ts.timer.At()) {
		ts.loop.Agenda.Cancel(ts.timer)
		ts.timer = ts.loop.Agenda.Add(at, func() { ts.isDue, ts.timer = true, nil })
	}
}

// check is for when the changes have been read.
func (ts *transfers) check(now time.Time) {
	if !ts.isDue {
		return
	}
	ts.isDue = false
	members := ts.jobsThatAsk()
	for _, id := range slices.Sorted(maps.Keys(members)) {
		ts.try(members[id], now)
	}
	if len(ts.asking) > 0 {
		ts.checkAt(now.Add(transferRetryInterval))
	}
}

// jobsThatAsk returns all records of those jobs, by the engine's ID and in the order of their keys.
func (ts *transfers) jobsThatAsk() map[int64][]*pods.Record {
	members, jobKeys := map[int64][]*pods.Record{}, map[string]bool{}
	for record := range ts.asking {
		if job, isKnown := ts.engine.JobOf(record.Key); isKnown {
			members[job.ID], jobKeys[record.Facts.JobKey] = nil, true
		}
	}
	for record := range ts.pods.All() {
		if !jobKeys[record.Facts.JobKey] {
			continue
		}
		job, _ := ts.engine.JobOf(record.Key)
		if others, asks := members[job.ID]; asks {
			members[job.ID] = append(others, record)
		}
	}
	for _, records := range members {
		slices.SortFunc(records, func(a, b *pods.Record) int { return cmp.Compare(a.Key, b.Key) })
	}
	return members
}

func (ts *transfers) try(job []*pods.Record, now time.Time) {
	// A binding that is under way writes the old queue on its pod.
	if slices.ContainsFunc(job, func(r *pods.Record) bool { return r.State == gang.Binding }) {
		ts.checkAt(now.Add(transferDelay))
		return
	}
	asker := job[slices.IndexFunc(job, func(r *pods.Record) bool { return ts.asking[r] })]
	wanted := asker.Transfer.Get().Named
	for _, other := range job {
		if named := other.Transfer.Get().Named; named != "" && !strings.EqualFold(named, wanted) {
			ts.refuse(job, fmt.Sprintf("its pods name different queues: %s names %.100q", other.Pod().Name, named))
			return
		}
	}
	from, _ := ts.engine.JobOf(asker.Key)
	if asker.State != gang.Bound && strings.EqualFold(from.Requested, wanted) {
		ts.forgetWaiting(job)
		return
	}
	origin := asker.Facts.Origin
	origin.Requested = wanted
	refusal, to := ts.engine.BeginTransfer(asker.Key, origin)
	if refusal.Refuses() {
		ts.refuse(job, explain.Transfer(refusal, ts.names))
		return
	}
	ts.carryOut(job, wanted, now)
	if to != from.Queue {
		ts.log.Info("moved a job", "job", asker.JobName().String(), "from", from.Queue, "to", to)
		message := fmt.Sprintf("Its job has moved from queue %s to %s", from.Queue, to)
		ts.tell(asker, v1.EventTypeNormal, keys.EventJobMoved, message)
	}
}

func (ts *transfers) forgetWaiting(job []*pods.Record) {
	for _, record := range job {
		if record.State != gang.Bound {
			ts.forget(record)
		}
	}
}

// refuse has the first pod that asks tell of a new cause.
func (ts *transfers) refuse(job []*pods.Record, why string) {
	isTold := false
	for _, record := range job {
		if !ts.asking[record] {
			continue
		}
		refusal := fmt.Sprintf("its job cannot move to queue %.100q yet: %s", record.Transfer.Get().Named, why)
		if !isTold && refusal != record.Transfer.Get().Refusal {
			ts.tell(record, v1.EventTypeWarning, keys.EventMoveRefused, "I"+refusal[1:])
		}
		record.SetTransferRefusal(refusal)
		isTold = true
	}
}

// carryOut has the placed pods join the new job first, so that the pods which wait find it.
func (ts *transfers) carryOut(job []*pods.Record, queue string, now time.Time) {
	ts.gangs.Manager.SetQueue(job[0].Facts.Job(), queue)
	for _, record := range job {
		if record.State != gang.Bound {
			continue
		}
		record.EditFacts().Origin.Requested = queue
		if record.Placeholder != nil {
			ts.gangs.RecountPlaceholder(record, now)
			continue
		}
		ts.forget(record)
		ts.podSync.readopt(record, now)
		ts.writer.RecordQueue(record.Pod(), queue)
	}
	ts.forgetWaiting(job)
	for _, record := range job {
		if record.State == gang.Waiting && record.Placeholder == nil {
			ts.podSync.resubmit(record, now)
		}
	}
}

func (ts *transfers) tell(record *pods.Record, kind, reason, message string) {
	ts.writer.Event(write.PodEvent(record.Pod(), kind, reason, message))
}
