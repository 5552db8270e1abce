package gangs

import (
	"github.com/allot-scheduler/allot/internal/host/gang"
	"github.com/allot-scheduler/allot/internal/host/kube/pods"
	"github.com/allot-scheduler/allot/internal/host/kube/translate"
)

// MayRelease also adds up what each Job would lose, since a Job that passes its backoffLimit makes no pod again.
func (h host) MayRelease(bound []*gang.Member) bool {
	if h.hasFinishedPart(bound[0]) {
		return false
	}
	losses := map[string]int{}
	for _, member := range bound {
		record := h.Pods.Get(member.ID)
		if !record.Facts.Role.MayBeReleased(record.Pod()) {
			return false
		}
		job := translate.JobOf(h.Watch, record.Pod())
		retries, counts := translate.RetriesOf(job)
		if !counts {
			continue
		}
		losses[job.Name]++
		if losses[job.Name] > retries {
			return false
		}
	}
	return true
}

// hasFinishedPart reports whether a pod of a member's gang has succeeded under any owner. Unlike Succeeded, it sees a
// Job that has ended as one stage of the work. The pods of the next stage then replace nothing.
func (h host) hasFinishedPart(member *gang.Member) bool {
	jobKey := h.Pods.Get(member.ID).Facts.JobKey
	for owner := range h.stateOf(member.Job).owners {
		for _, pod := range h.Watch.SucceededPods(owner) {
			if id, _ := translate.Identify(h.Watch, pod); id.JobKey == jobKey && id.Settings.InGang() {
				return true
			}
		}
	}
	return false
}

func (h host) release(released *gang.Gang, records []*pods.Record, why gang.Reason) {
	note, message := "releasing a gang that is partly bound", "Deleted, since its gang could be bound only in part: "
	if why.Kind == gang.NotReplaced {
		note, message = "releasing a gang that has lost a member", "Deleted, so that its gang can start again whole: "
	}
	h.Log.Warn(note, "job", released.Job(), "why", why.Detail)
	for _, record := range records {
		h.outcome.Released = append(h.outcome.Released, Release{record, message + why.Detail})
	}
}
