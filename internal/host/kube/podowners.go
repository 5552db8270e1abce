package kube

import (
	"fmt"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/allot-scheduler/allot/internal/host/kube/alike"
	"github.com/allot-scheduler/allot/internal/host/kube/keys"
	"github.com/allot-scheduler/allot/internal/host/kube/pods"
	"github.com/allot-scheduler/allot/internal/host/kube/translate"
	"github.com/allot-scheduler/allot/internal/host/kube/watch"
	"github.com/allot-scheduler/allot/internal/host/kube/write"
)

// ownerTimeout is how long a new pod waits for its owner to be seen, since the two come by separate watches.
const ownerTimeout = 2 * time.Second

// awaitsOwner reports whether a new pod is to be read again later, since an owner may yet name its queue or its gang.
func (p *podSync) awaitsOwner(record *pods.Record, isComplete bool, now time.Time) bool {
	kind := translate.UnseenOwnerKind(p.watch, record.Pod())
	state := p.watch.StateOf(kind)
	if state == watch.Loading {
		return true // the watch has the pod read again
	}
	if state == watch.Forbidden {
		p.warnOfUnreadOwner(record.Pod(), kind.String())
	}
	if isComplete {
		return false
	}
	if record.OwnerDeadline.Get().IsZero() {
		record.OwnerDeadline = alike.Of(now.Add(p.ownerTimeout))
		p.loop.Agenda.Add(record.OwnerDeadline.Get(), func() { p.watch.RequeuePod(record.Key) })
	}
	return now.Before(record.OwnerDeadline.Get())
}

// warnOfUnreadOwner gives one event to a run of pods that have the same owner.
func (p *podSync) warnOfUnreadOwner(pod *v1.Pod, kind string) {
	owner := translate.OwnerOf(pod).UID
	last, hasWarned := p.lastUnreadOwners[kind]
	if last == owner {
		return
	}
	p.lastUnreadOwners[kind] = owner
	if !hasWarned {
		p.log.Warn("allot may not list and watch a kind of owner, so a queue, job or gang that is named on one "+
			"has no effect", "kind", kind)
	}
	message := fmt.Sprintf("A queue, job or gang that is named on its %s has no effect, since allot may not list and "+
		"watch that kind. Name them in the pod template, or have allot given those rights.", kind)
	p.writer.Event(write.PodEvent(pod, v1.EventTypeWarning, keys.EventNoEffect, message))
}
