package explain

import (
	"fmt"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/observe/view"
)

var entitlements = map[model.Rule]string{
	model.ForFairShare: "fair share",
	model.ForGuarantee: "guarantee",
	model.ForCapacity:  "ideal allocation",
	model.ForBalance:   "part of the surplus",
}

// preemption says nothing where no eviction could matter.
func (d details) preemption() string {
	isEligible := d.Ineligibility.Kind == 0
	switch {
	case d.Reason.Kind == model.AwaitingVictims && len(d.Awaits)+d.otherAwaited > 0:
		return "it waits for " + view.ListPods(d.Awaits, d.otherAwaited, maxNamed) + " to terminate"
	case d.Reason.Kind == model.AwaitingVictims:
		return "it waits for the victims of other preemptions to terminate"
	case d.Queued == 0 || d.Reason.Kind == model.Queued || isHopeless(d.Reason, d.Diagnosis):
		return ""
	case d.Failure == model.CancelledRecently || isEligible && d.Failure != 0:
		text := failure(d.Failure, d.Diagnosis)
		if text != failures[d.Failure] {
			text += d.blockerFigures()
		}
		return text
	case isEligible:
		return "it may preempt, and allot is about to look for victims"
	case d.Ineligibility.Kind == model.Delayed:
		return "it may preempt in " + d.until(d.Ineligibility.Until) + ", when the policy's delay ends" + d.rule()
	}
	return "it cannot preempt: " + d.ineligibility()
}

func (d details) rule() string { return " (rule " + RuleName(d.Ineligibility.Rule) + ")" }

// ineligibility says why the task may not preempt.
func (d details) ineligibility() string {
	why := d.Ineligibility
	queue := "queue " + why.Queue
	switch why.Kind {
	case model.NoRule:
		return "the policy allows no preemption for " + queue
	case model.Borrower:
		return "it could start only by borrowing in a pool, and borrowers evict nobody"
	case model.LocalityDelay:
		return "it still waits for the nodes that it prefers"
	case model.DriverTerminating:
		return "its job's driver is terminating"
	case model.NeverEvicts:
		if d.Members > 1 {
			return "a pod of its gang has preemptionPolicy: Never"
		}
		return "it has preemptionPolicy: Never"
	case model.NoEntitlement:
		return queue + " has no " + entitlements[why.Rule] + " of any resource that it asks for"
	case model.AloneInLeaf:
		return "it may evict only other jobs of " + queue + ", and there are none"
	case model.ProtectedWithin:
		return "it may evict only other jobs of " + queue + ", which has eviction.protectedWithin set"
	case model.BelowThreshold:
		return fmt.Sprintf("%s uses %s of its guarantee, and its jobs evict each other only from %s "+
			"(preemption.withinThreshold)", queue, Level(why.Fraction), Level(why.Threshold))
	case model.AtUserShare:
		return "in " + queue + ", that would take its user beyond an equal share" + d.entitlementFigures()
	case model.AtEntitlement:
		return "that would take " + queue + " beyond its " + entitlements[why.Rule] + d.entitlementFigures()
	case model.LowUtilization:
		return fmt.Sprintf("the cluster is %s full, and the policy preempts only above %s (preemption.utilization)",
			Level(why.Fraction), Level(why.Threshold))
	case model.Limited:
		if d.Reason.IsLimit() {
			return "no pod that it may evict counts against " + limit(d.Reason, d.names)
		}
		return "its user's or job's limits would still stop it"
	case model.Reversed:
		return fmt.Sprintf("its job was evicted after each of its last %d preemptions, so it waits "+
			"for an hour, and until a pod ends or the cluster changes", model.MaxReversals)
	}
	return "the preemption delay of " + queue + ` is "never"` + d.rule()
}

func (d details) entitlementFigures() string {
	why := d.Ineligibility
	taken := number(d.names, why.Resource, why.Has) + " in use"
	if why.Reserved > 0 {
		taken += ", " + number(d.names, why.Resource, why.Reserved) + " reserved for other pods"
	}
	return fmt.Sprintf(" of %s (%s, and it asks for %s)",
		amount(d.names, why.Resource, why.Due), taken, number(d.names, why.Resource, why.Asks))
}
