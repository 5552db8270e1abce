package gangs

import (
	"fmt"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/host/gang"
	"github.com/allot-scheduler/allot/internal/host/kube/keys"
	"github.com/allot-scheduler/allot/internal/host/kube/pods"
	"github.com/allot-scheduler/allot/internal/host/kube/translate"
	"github.com/allot-scheduler/allot/internal/host/kube/translate/gangspec"
	"github.com/allot-scheduler/allot/internal/host/kube/write"
)

// heldStatusDelay is how long a pod that is held back goes without a condition. Most gangs are complete by then.
const heldStatusDelay = 500 * time.Millisecond

// host implements [gang.Host].
type host struct{ *Gangs }

func (h host) Describe(member *gang.Member) model.Task {
	record := h.Pods.Get(member.ID)
	h.Pods.SetWaiting(record)
	return record.Task(record.Spec, h.Broker)
}

// Succeeded counts the pods that share an owner with the live pods, which keeps out an earlier run of the same name.
func (h host) Succeeded(live []*gang.Member) (roles []string) {
	counted := map[types.UID]bool{}
	for _, member := range live {
		record := h.Pods.Get(member.ID)
		owner := translate.OwnerOf(record.Pod())
		if owner == nil || counted[owner.UID] {
			continue
		}
		counted[owner.UID] = true
		// A Job's count outlasts its pods, which are all of one role.
		if job := translate.JobOf(h.Watch, record.Pod()); job != nil {
			count := min(max(int(job.Status.Succeeded), 0), member.Gang().Declaration().Minimum)
			roles = append(roles, slices.Repeat([]string{member.Role}, count)...)
			continue
		}
		for _, pod := range h.Watch.SucceededPods(owner.UID) {
			if id, _ := translate.Identify(h.Watch, pod); id.JobKey == record.Facts.JobKey && id.Settings.InGang() {
				roles = append(roles, id.Settings.Role)
			}
		}
	}
	return roles
}

func (h host) Notify(event gang.Event, members []*gang.Member, why gang.Reason) {
	concerned, records := members[0].Gang(), make([]*pods.Record, len(members))
	for i, member := range members {
		records[i] = h.Pods.Get(member.ID)
	}
	switch event {
	case gang.Held:
		delay := heldStatusDelay
		if why.Kind == gang.Gathering || why.Kind == gang.AfterPeers {
			delay += 2 * gatherDelay // such a wait is usual, and short
		}
		h.hold(concerned, records, h.statusFor(concerned, records[0], why), delay)
	case gang.Dropped:
		for _, record := range records {
			h.Pods.Remove(record)
		}
	case gang.Expired:
		message := fmt.Sprintf("The placeholders of its gang are dropped, since not all of their pods came within %s",
			concerned.Declaration().MemberTimeout())
		first := h.Pods.Get(concerned.First().ID).Pod()
		h.Writer.Event(write.PodEvent(first, v1.EventTypeNormal, keys.EventPlaceholdersExpired, message))
	case gang.Regrouped:
		h.outcome.Regrouped = append(h.outcome.Regrouped, records...)
	case gang.Retried:
		h.outcome.Retried = append(h.outcome.Retried, records...)
	case gang.Released:
		h.release(concerned, records, why)
	case gang.SoftTimeout, gang.HardTimeout:
		h.timeOut(concerned, records, event == gang.HardTimeout)
	}
}

func (h host) hold(held *gang.Gang, records []*pods.Record, status translate.Status, delay time.Duration) {
	for _, record := range records {
		if record.State == gang.Binding {
			h.Watch.RequeuePod(record.Key) // changes to the pod were put off during its binding
		}
		record.SetState(gang.HeldBack, "")
		due := record.JoinedGang.Get().Add(delay)
		if h.now.Before(due) && record.Status() == (translate.Status{}) {
			h.Manager.TendAt(held, due)
		} else {
			h.Pods.SetStatus(record, status)
		}
	}
}

// statusFor puts into words why some members are held, of which one is given.
func (h host) statusFor(held *gang.Gang, record *pods.Record, why gang.Reason) translate.Status {
	text := why.Detail
	switch why.Kind {
	case gang.Invalid:
		return translate.InvalidGang(text)
	case gang.Incomplete:
		text = "its gang needs " + text + ", " + h.whyIncomplete(held, record, why.Unknown)
	case gang.BeyondMinimum:
		text = "it is not among its gang's minimum, which must start first"
	case gang.Gathering:
		text = "the pods that it is to be near are still being created"
	case gang.AfterPeers:
		text = "some of the pods that it is to be near must start first"
	case gang.StartFailed:
		text = "its gang backs off before another start, since " + text
	}
	return translate.CannotStart(keys.ReasonAwaitingGang, text)
}

func (h host) whyIncomplete(held *gang.Gang, record *pods.Record, unknown *gang.Member) string {
	if unknown != nil {
		return "and the pod " + h.Pods.Get(unknown.ID).Pod().Name + " cannot start, as its own condition says"
	}
	if job := h.ownJobOf(record); job != nil && podsAtOnce(job) < held.Declaration().Minimum {
		return fmt.Sprintf("but the Job %s runs only %d at a time", job.Name, podsAtOnce(job))
	}
	if held.Declaration().AtEveryStart {
		return "and not all of them exist yet. Pods that have ended do not count"
	}
	if len(record.Facts.Owners) > 0 && held.Declaration().Timeout == 0 {
		return "and not all of them exist yet. If the rest are made only once these run, lower the minimum or set " +
			gangspec.TimeoutKey
	}
	return "and not all of them exist yet"
}

func (h host) timeOut(timedOut *gang.Gang, records []*pods.Record, isHard bool) {
	outcome := "so its pods are scheduled singly"
	if isHard {
		outcome = "so its pods fail"
	}
	message := fmt.Sprintf("Its gang did not start within %s, %s", timedOut.Declaration().Timeout, outcome)
	h.Log.Info("a gang has timed out", "job", timedOut.Job(), "hard", isHard)
	for _, record := range records {
		h.Writer.Event(write.PodEvent(record.Pod(), v1.EventTypeWarning, keys.EventGangTimedOut, message))
		if !isHard {
			continue
		}
		record.SetState(gang.HeldBack, "")
		h.Pods.SetStatus(record, translate.CannotStart(keys.ReasonAwaitingGang, "its gang has timed out"))
		// A pod that cannot be failed waits again, and so times out again.
		h.Writer.Fail(record.Pod(), message, func() {
			if h.Pods.Has(record) {
				h.Manager.SetTerminating(record.Key, false)
			}
		})
	}
}
