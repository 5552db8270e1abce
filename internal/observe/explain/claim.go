package explain

import (
	"fmt"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/observe/view"
)

func (a account) preemption() string {
	switch {
	case a.Reason.Kind == model.AwaitingVictims && len(a.Awaits)+a.otherAwaited > 0:
		return "it waits for " + view.ListPods(a.Awaits, a.otherAwaited, mostNamed) + " to be gone"
	case a.Reason.Kind == model.AwaitingVictims:
		return "it has a plan, which counts on pods that are leaving for other plans"
	case a.Queued == 0 || a.Reason.Kind == model.Queued:
		return ""
	case a.Failure == model.TooManyCancellations || a.Failure == model.CancelledRecently || a.Ineligibility.Kind == 0 && a.Failure != 0:
		return setback(a.Failure)
	case a.Ineligibility.Kind == 0:
		return "it may preempt, and victims are about to be sought"
	}
	return a.bar()
}

var entitlements = map[model.Rule]string{
	model.ForFairShare: "fair share", model.ForGuarantee: "guarantee", model.ForCapacity: "ideal allocation", model.ForBalance: "part of the surplus",
}

func (a account) bar() string {
	b := a.Ineligibility
	entitlement, under := entitlements[b.Rule], " (rule "+RuleName(b.Rule)+")"
	switch b.Kind {
	case model.NoRule:
		return "the policy lets nobody be evicted for queue " + b.Queue
	case model.Borrower:
		return "it could only borrow in a pool, and a borrower evicts nobody"
	case model.LocalityDelay:
		return "it evicts nobody while it holds out for the nodes that it prefers"
	case model.DriverTerminating:
		return "it evicts nobody, since its job's driver is leaving"
	case model.NeverEvicts:
		return "it evicts nobody, since it or its gang has preemptionPolicy: Never"
	case model.NoEntitlement:
		return "queue " + b.Queue + " has no " + entitlement + " of anything that it asks for" + under
	case model.NoCauseWithin:
		return "it has no claim on other jobs of queue " + b.Queue + ": there are none, they are protected, the queue uses too little, or its user has an even part" + under
	case model.AtEntitlement:
		name := a.names.Name(b.Resource)
		return fmt.Sprintf("it can claim only up to the %s of %[3]s %[4]s in queue %[2]s: %[5]s in use, and it asks for %[6]s%[7]s",
			entitlement, b.Queue, exactly(name, b.Due), inWords(name), exactly(name, b.Has), exactly(name, b.Asks), under)
	case model.LowUtilization:
		return "the cluster is not full enough for the policy to allow it" + under
	case model.Limited:
		return "it is stopped by a limit that no eviction would ease" + under
	case model.EndlessDelay:
		return "the policy's delay for queue " + b.Queue + " is never" + under
	}
	return "it may preempt in " + a.until(b.Until) + ", when the policy's delay ends" + under
}
