package audit

import (
	"slices"

	"github.com/allot-scheduler/allot/internal/engine"
)

// checkWaits judges the reasons that the engine gives, and the demand among them.
func (a *Auditor) checkWaits(waits []engine.Wait) {
	reasons, listed := map[*unit]engine.Reason{}, map[*task]bool{}
	withDemand := map[string]amounts{}
	for path, used := range a.queueUse {
		withDemand[path] = slices.Clone(used)
	}
	for _, w := range waits {
		t := a.tasks[w.Task]
		if t == nil || t.unit == nil || listed[t] || w.Queue != t.queue {
			a.failf(reasonsAreTrue, "%s is wrongly listed as waiting in queue %q", w.Task, w.Queue)
			return
		}
		if reason, seen := reasons[t.unit]; seen && reason != w.Reason {
			a.failf(gangsAreWhole, "%s waits for another reason than the rest of its gang", t.ID)
		}
		reasons[t.unit], listed[t] = w.Reason, true
		if w.NeedsNode() {
			if full := a.fullQueue(withDemand, t.queue, t.request); full != "" {
				a.failf(demandIsExact, "with %s, the demand is more than queue %s admits", t.ID, full)
			}
			charge(withDemand, t.queue, t.request, 1)
		}
	}
	if unlisted := len(a.tasks) - len(a.placed) - len(listed); unlisted > 0 {
		a.failf(reasonsAreTrue, "%d waiting tasks have no reason", unlisted)
	}
	for u, reason := range reasons {
		if reason.Kind == engine.QueueSpokenFor && a.fullQueue(withDemand, u.likeness.queue, u.request()) == "" {
			a.failf(demandIsExact, "%s is not demand, though its queues admit it on top of all that is", u.members[0].ID)
		}
		if !a.isTrue(reason, u) {
			a.failf(reasonsAreTrue, "%s waits for the false reason %+v", u.members[0].ID, reason)
		}
	}
}

func (a *Auditor) isTrue(reason engine.Reason, u *unit) bool {
	queue := u.likeness.queue
	switch reason.Kind {
	case engine.NoQueue:
		return queue == ""
	case engine.BackingOff:
		return u.mayRestUntil.After(a.now)
	case engine.InLine:
		return !a.quiet
	case engine.QueueFull:
		return a.fullQueue(a.queueUse, queue, u.request()) == reason.Detail
	case engine.TooLarge:
		return a.fullQueue(nil, reason.Detail, u.request()) == reason.Detail
	default:
		// That the nodes do refuse it is for checkNothingIdles to see.
		return queue != "" && a.fullQueue(a.queueUse, queue, u.request()) == ""
	}
}
