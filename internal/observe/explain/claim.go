package explain

import (
	"fmt"

	"github.com/allot-scheduler/allot/internal/engine"
	"github.com/allot-scheduler/allot/internal/observe/view"
)

func (a account) preemption() string {
	switch {
	case a.Reason.Kind == engine.AwaitingVictims && len(a.Awaits)+a.otherAwaited > 0:
		return "it waits for " + view.ListPods(a.Awaits, a.otherAwaited, mostNamed) + " to be gone"
	case a.Reason.Kind == engine.AwaitingVictims:
		return "it has a plan, which counts on pods that are leaving for other plans"
	case a.InLine == 0 || a.Reason.Kind == engine.InLine:
		return ""
	case a.Setback == engine.Exhausted || a.Setback == engine.Resting || a.Bar.Kind == 0 && a.Setback != 0:
		return setback(a.Setback)
	case a.Bar.Kind == 0:
		return "it may preempt, and victims are about to be sought"
	}
	return a.bar()
}

var entitlements = map[engine.Rule]string{
	engine.ForFairShare: "fair share", engine.ForGuarantee: "guarantee", engine.ForCapacity: "ideal allocation", engine.ForBalance: "part of the surplus",
}

func (a account) bar() string {
	b := a.Bar
	entitlement, under := entitlements[b.Rule], " (rule "+RuleName(b.Rule)+")"
	switch b.Kind {
	case engine.NoRule:
		return "the policy lets nobody be evicted for queue " + b.Queue
	case engine.Borrower:
		return "it could only borrow in a pool, and a borrower evicts nobody"
	case engine.HoldsOut:
		return "it evicts nobody while it holds out for the nodes that it prefers"
	case engine.DriverLeaves:
		return "it evicts nobody, since its job's driver is leaving"
	case engine.NeverEvicts:
		return "it evicts nobody, since it or its gang has preemptionPolicy: Never"
	case engine.NoEntitlement:
		return "queue " + b.Queue + " has no " + entitlement + " of anything that it asks for" + under
	case engine.NoGroundsWithin:
		return "it has no claim on other jobs of queue " + b.Queue + ": there are none, they are protected, the queue uses too little, or its user has an even part" + under
	case engine.AtEntitlement:
		name := a.names.Name(b.Resource)
		return fmt.Sprintf("it can claim only up to the %s of %[3]s %[4]s in queue %[2]s: %[5]s in use, and it asks for %[6]s%[7]s",
			entitlement, b.Queue, exactly(name, b.Due), inWords(name), exactly(name, b.Has), exactly(name, b.Asks), under)
	case engine.LowUtilization:
		return "the cluster is not full enough for the policy to allow it" + under
	case engine.Limited:
		return "it is stopped by a limit that no eviction would ease" + under
	case engine.EndlessDelay:
		return "the policy's delay for queue " + b.Queue + " is never" + under
	}
	return "it may preempt in " + a.until(b.Until) + ", when the policy's delay ends" + under
}
