package keys

import (
	"slices"

	v1 "k8s.io/api/core/v1"
)

// The reasons of a pod's PodScheduled condition, besides those that are named after the engine's.
const (
	// ReasonNeedsNode is a scale-up request. Autoscalers buy nodes for this reason, and for no other.
	ReasonNeedsNode = v1.PodReasonUnschedulable
	// ReasonAwaitingScaleUp is for a pod whose scale-up request a placeholder makes.
	ReasonAwaitingScaleUp = "AwaitingScaleUp"
	ReasonAwaitingVictims = "AwaitingVictims"
	ReasonNotAccepted     = "NotAccepted"
	ReasonQuotaCommitted  = "QueueSpokenFor"
	ReasonQueued          = "InLine" // only to replace a reason that has ceased to be true
	ReasonBindingRefused  = "BindingRefused"
	ReasonClaimsNotReady  = "ClaimsNotReady"
	ReasonPreparing       = "Preparing"
	ReasonAwaitingGang    = "AwaitingGang"
	ReasonInvalidGang     = "InvalidGang"
	ReasonPlaced          = "RoomHeld" // only on a placeholder
)

// ReasonGroupScheduled is in the conditions of one of Kubernetes's own PodGroups.
const ReasonGroupScheduled = "Scheduled"

// ReasonHardTimeout is YuniKorn's, in the status of a pod that has failed.
const ReasonHardTimeout = "ResourceReservationTimeout"

// GangTimeoutCondition is on one pod of a gang, so that the gang's timeout outlasts a restart. A tenant's usual rights
// do not reach a pod's status, and a forged condition could only shorten the wait of the pod's own gang.
const GangTimeoutCondition v1.PodConditionType = AllotPrefix + "GangTimeout"

// The reasons of that condition.
const (
	// ReasonTimeoutRunning has the start of the timeout as its transition time.
	ReasonTimeoutRunning = "Running"
	ReasonTimeoutPassed  = "Passed" // only of a soft timeout
)

// PreemptingCondition is on a preemptor for as long as it has a scale-up request, so that its preemption outlasts a
// restart. A nominated node would say the same, but autoscalers pass over a pod that has one.
const PreemptingCondition v1.PodConditionType = AllotPrefix + "Preempting"

// The reasons of events.
const (
	EventScheduled           = "Scheduled"
	EventFailedScheduling    = "FailedScheduling"
	EventPreempting          = "Preempting"
	EventPreempted           = "Preempted"
	EventPreemptionDryRun    = "PreemptionDryRun"
	EventPreemptionCancelled = "PreemptionSpoiled"
	EventGangTimedOut        = "GangTimedOut"
	EventGangReleased        = "GangReleased"
	EventPlaceholdersExpired = "HeldRoomGivenUp"
	EventPlaceholdersRefused = "StandInsRefused"
	EventNoEffect            = "NoEffect"
	EventResizeRefused       = "ResizeRefused"
	EventOutgrown            = "Outgrown"
	EventJobMoved            = "JobMoved"
	EventMoveRefused         = "MoveRefused"
	EventInvalidAnnotation   = "InvalidAnnotation"
)

// IsEviction reports whether an event says that allot has deleted its pod.
func IsEviction(e *v1.Event) bool {
	reasons := []string{EventPreempted, EventGangReleased, EventOutgrown}
	return e.Source.Component == Component && slices.Contains(reasons, e.Reason)
}
