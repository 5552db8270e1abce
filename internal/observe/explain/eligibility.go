package explain

import (
	"fmt"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/observe/rough"
	"github.com/allot-scheduler/allot/internal/observe/view"
)

var failures = map[model.PreemptionFailure]string{
	model.NoVictims:          "it may preempt, but no legal victims would let it start",
	model.NoGangVictims:      "it may preempt, but allot gave up its search for legal victims for all of its gang",
	model.NoVictimsForClaims: "it may preempt, but no legal victims would let a node provide its volumes or devices",
	model.SearchLimit: fmt.Sprintf(
		"it may preempt, but allot gave up its search for legal victims after %d backtracks on a node, or %d in all",
		model.MaxBacktracksPerNode, model.MaxBacktracks),
	model.RoundLimit:        "it may preempt, but the policy's preemption limit for this round is used up",
	model.DryRun:            "it would preempt, but the policy asks for a dry run",
	model.CancelledRecently: "its last preemption was cancelled, and it will try again after a backoff",
}

var entitlements = map[model.Rule]string{
	model.ForFairShare: "fair share",
	model.ForGuarantee: "guarantee",
	model.ForCapacity:  "ideal allocation",
	model.ForBalance:   "part of the surplus",
}

func (d details) preemption() string {
	isEligible := d.Ineligibility.Kind == 0
	wasCancelled := d.Failure == model.CancelledRecently
	switch {
	case d.Reason.Kind == model.AwaitingVictims && len(d.Awaits)+d.otherAwaited > 0:
		return "it waits for " + view.ListPods(d.Awaits, d.otherAwaited, maxNamed) + " to terminate"
	case d.Reason.Kind == model.AwaitingVictims:
		return "it waits for the victims of other preemptions to terminate"
	case d.Queued == 0 || d.Reason.Kind == model.Queued:
		return ""
	case wasCancelled || isEligible && d.Failure != 0:
		return failures[d.Failure]
	case isEligible:
		return "it may preempt, and allot is about to look for victims"
	}
	return d.ineligibility()
}

// ineligibility says why the task may not preempt.
func (d details) ineligibility() string {
	why := d.Ineligibility
	entitlement := entitlements[why.Rule]
	rule := " (rule " + RuleName(why.Rule) + ")"
	switch why.Kind {
	case model.NoRule:
		return "the policy allows no preemption for queue " + why.Queue
	case model.Borrower:
		return "it could start only by borrowing in a pool, and a borrower cannot preempt"
	case model.LocalityDelay:
		return "it cannot preempt while it waits for the nodes that it prefers"
	case model.DriverTerminating:
		return "it cannot preempt, since its job's driver is terminating"
	case model.NeverEvicts:
		return "it cannot preempt, since it or its gang has preemptionPolicy: Never"
	case model.NoEntitlement:
		return "queue " + why.Queue + " has no " + entitlement + " of anything that it asks for" + rule
	case model.NoCauseWithin:
		return "it cannot preempt other jobs of queue " + why.Queue +
			": there are none, they are protected, the queue uses too little, or its user has an equal share" + rule
	case model.AtEntitlement:
		name := d.names.Name(why.Resource)
		taken := d.exactly(name, why.Has) + " in use"
		if why.Reserved > 0 {
			taken += ", " + d.exactly(name, why.Reserved) + " reserved for other pods"
		}
		return fmt.Sprintf("it can preempt only up to the %s of %s %s in queue %s: %s, and it asks for %s%s",
			entitlement, d.exactly(name, why.Due), rough.Resource(name), why.Queue,
			taken, d.exactly(name, why.Asks), rule)
	case model.LowUtilization:
		return "the cluster is not full enough for the policy to allow preemption" + rule
	case model.Limited:
		return "a limit stops it, and no eviction would change that" + rule
	case model.Reversed:
		return fmt.Sprintf("its job was evicted after each of its last %d preemptions, so it does not preempt "+
			"for an hour, nor until a pod ends or the cluster changes", model.MaxReversals)
	case model.EndlessDelay:
		return `the preemption delay of queue ` + why.Queue + ` is "never"` + rule
	}
	return "it may preempt in " + d.until(why.Until) + ", when the policy's delay ends" + rule
}
