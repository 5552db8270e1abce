package kube

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"sync"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/host/gang"
	"github.com/allot-scheduler/allot/internal/host/kube/keys"
	"github.com/allot-scheduler/allot/internal/host/kube/pods"
	"github.com/allot-scheduler/allot/internal/host/kube/translate"
	"github.com/allot-scheduler/allot/internal/host/kube/write"
)

// binder carries out starts.
type binder struct {
	*env
	// post has the owner run a function.
	post  func(func())
	queue *bindQueue
	// preparations lets a scheduler in simulated time wait for them.
	preparations sync.WaitGroup
}

// attempt is one binding for a start.
type attempt struct {
	start  *pods.Start
	record *pods.Record
	pod    *v1.Pod
	// undo gives up the volumes and devices that were prepared for the pod, if any.
	undo             func()
	isSlow, hasEnded bool
}

// isCurrent reports whether the start is still to be carried out. The watch may have seen the pod bound or gone, and a
// plan may have taken the start back.
func (b *binder) isCurrent(a *attempt) bool { return b.pods.Has(a.record) && a.record.Start == a.start }

// start has each pod bound, after any preparation that it needs.
func (b *binder) start(ctx context.Context, starts []model.Start) {
	var attempts []*attempt
	for _, start := range starts {
		record := b.pods.Get(start.Task)
		b.journal.Started(start.Task)
		b.scaleUps.Withdraw(start.Task)
		if record.Placeholder != nil {
			b.gangs.PlaceholderStarted(record, start.Node)
			continue
		}
		record.State = gang.Binding
		record.Node = start.Node
		record.Start = &pods.Start{Start: start}
		b.pods.ForgetStatus(record)
		attempts = append(attempts, &attempt{start: record.Start, record: record, pod: record.Pod()})
	}
	for len(attempts) > 0 {
		unit := attempts[:b.unitLength(attempts)]
		attempts = attempts[len(unit):]
		if slices.ContainsFunc(unit, func(a *attempt) bool { return a.record.Claims != nil }) {
			b.prepare(ctx, unit)
			continue
		}
		for _, a := range unit {
			b.queue.add(a)
		}
	}
}

// unitLength counts the attempts at the head of a list that stand or fall together.
func (b *binder) unitLength(attempts []*attempt) int {
	first := b.memberOf(attempts[0])
	if !first.IsMinMember() {
		return 1
	}
	for i, a := range attempts {
		if member := b.memberOf(a); !member.IsMinMember() || member.Gang() != first.Gang() {
			return i
		}
	}
	return len(attempts)
}

// memberOf returns nil for a pod that is in no gang.
func (b *binder) memberOf(a *attempt) *gang.Member { return b.gangs.Manager.Member(a.record.Key) }

// retry sends a refused binding again.
func (b *binder) retry(record *pods.Record) {
	record.Start.IsRefused = false
	b.queue.add(&attempt{start: record.Start, record: record, pod: record.Pod()})
}

// send hands the bindings that may go now to the writer.
func (b *binder) send() {
	for _, a := range b.queue.take() {
		b.writer.Bind(write.Binding{
			Pod: a.pod, Node: a.start.Node, Queue: a.start.Queue, Annotations: b.annotations(a), Undo: a.undo,
			Slow: func() { b.queue.noteSlow(a) },
			Done: func(refusal error) { b.settle(a, refusal) },
		})
	}
}

// annotations returns what a binding writes on its pod, so that a later leader finds the pod as it was left.
func (b *binder) annotations(a *attempt) map[string]string {
	job, _ := b.engine.JobOf(a.record.Key)
	annotations := translate.JobAnnotations(a.pod, a.record.Facts.Identity, job)
	annotations[keys.GrantedSizeAnnotation] = a.record.GrantedSize
	if next := b.memberOf(a).Next(); next != "" {
		annotations[keys.GangMemberAnnotation] = next
	}
	// To empty a node, an autoscaler would evict one rank of a gang, or a pod that it takes to fit a closed pool. A pod
	// that has one of the annotations already keeps its own value.
	if b.memberOf(a).IsIndispensable() || b.engine.SuitsClosedPool(a.record.Key) {
		for key, value := range keys.KeepPod {
			annotations[key] = cmp.Or(a.pod.Annotations[key], value)
		}
	}
	if rank, isInPart := b.memberOf(a).Rank(); isInPart {
		annotations[keys.GangRankAnnotation] = strconv.Itoa(rank)
	}
	return annotations
}

func (b *binder) settle(a *attempt, refusal error) {
	b.queue.end(a)
	if refusal == nil {
		b.meter.Bound(a.start.Queue, b.now().Sub(a.pod.CreationTimestamp.Time))
		b.log.Debug("bound", "pod", a.record.Key, "node", a.start.Node, "queue", a.start.Queue)
		return
	}
	b.meter.Refused()
	switch {
	case !b.isCurrent(a):
	case a.record.EvictedBy.IsZero():
		b.refuse(a, "its binding was refused", refusal)
	default:
		b.takeBack(a.record)
	}
}

// refuse has a pod whose start has failed tried again. A member of a gang's minimum keeps its node meanwhile.
func (b *binder) refuse(a *attempt, what string, cause error) {
	record := a.record
	b.log.Warn("a pod could not be started: "+what, "pod", record.Key, "node", a.start.Node, "error", cause)
	forGang := "the binding of " + a.pod.Name + " was refused: " + cause.Error()
	keepsNode := b.gangs.Manager.Refused(record.Key, forGang, b.now())
	if keepsNode {
		a.start.IsRefused = true
	} else {
		b.loop.StartFailed(record.Key, b.now())
		b.pods.SetWaiting(record)
	}
	message := "allot will try again, since " + what + ": " + cause.Error()
	b.pods.SetStatus(record, translate.Status{Reason: keys.ReasonBindingRefused, Message: message})
	b.watch.RequeuePod(record.Key) // changes to the pod were put off during its binding
}

// cancel takes back a start whose binding is not on its way, and reports whether there was such a start.
func (b *binder) cancel(record *pods.Record) bool {
	if record.Start == nil {
		return false
	}
	wasQueued := b.queue.cancel(record)
	if !wasQueued && !record.Start.IsStalled() {
		return false
	}
	b.takeBack(record)
	return true
}

// takeBack undoes the start of a victim that was never bound, and has it read as a new pod.
func (b *binder) takeBack(record *pods.Record) {
	b.loop.Remove(record.Key)
	b.gangs.Manager.Remove(record.Key)
	record.SetState(gang.Unknown, "")
	record.EvictedBy = time.Time{}
	b.watch.RequeuePod(record.Key)
}
