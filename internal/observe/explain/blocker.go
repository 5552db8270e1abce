package explain

import (
	"fmt"
	"strings"

	"github.com/allot-scheduler/allot/internal/engine/model"
)

var failures = map[model.PreemptionFailure]string{
	model.NoVictims: "it cannot preempt: it would not fit even without the pods that it may evict",
	model.NoGangVictims: "it may preempt, but allot gave up its search for victims " +
		"that make room for its whole gang",
	model.NoVictimsForClaims: "it cannot preempt: no eviction would let a node provide its volumes or devices",
	model.SearchLimit: "it may preempt, but allot gave up its search for victims, " +
		"since there are too many choices",
	model.RoundLimit:        "it may preempt in the next round: this round's evictions are used up",
	model.DryRun:            "it would preempt, but the policy has preemption.dryRun set",
	model.CancelledRecently: "its last preemption was cancelled, and it will try again after a backoff",
}

// blockers has what is said of the pods in a preemptor's way. QUEUE stands for the blocker's queue.
var blockers = map[model.BlockerKind]string{
	model.BlockedByStranger:         "belong to another scheduler",
	model.BlockedByOwnJob:           "belong to its own job",
	model.BlockedByOtherQueue:       "are in queue QUEUE, and it may evict only within its own queue",
	model.BlockedByOwnQueue:         "are in queue QUEUE too, and a queue reclaims only from other queues",
	model.BlockedByFence:            "are outside queue QUEUE, which is a fence that it cannot preempt beyond",
	model.BlockedByDaemon:           "belong to DaemonSets",
	model.BlockedByProtection:       "are in queue QUEUE, which has eviction.protected set",
	model.BlockedByProtectionWithin: "are in queue QUEUE too, which has eviction.protectedWithin set",
	model.BlockedByDriver:           "are drivers in queue QUEUE, and the policy spares those",
	model.BlockedByPriority:         "have too high a priority",
	model.BlockedByUser:             "are in queue QUEUE too, where the limits on users keep it from evicting them",
	model.BlockedByGrace:            "are terminating already, and keep their grace periods",
	model.BlockedByRound: "are in queue QUEUE, which is not far enough above its share " +
		"to lose any in this round",
	model.BlockedByRefusal:    "could not be deleted when allot last tried",
	model.BlockedByMinimumRun: "are in queue QUEUE, and have not run for its eviction.minimumRun yet",
	model.BlockedByPlan:       "would end a job that is itself preempting",
}

// protectedShares has the owner of each kind of protected share, and its name.
var protectedShares = map[model.BlockerKind]struct{ owner, name string }{
	model.BlockedByGuarantee: {"queue QUEUE, which", "guarantee"},
	model.BlockedByFairShare: {"queue QUEUE, which", "fair share"},
	model.BlockedByIdeal:     {"queue QUEUE, which", "ideal allocation"},
	model.BlockedByJobShare:  {"a job of queue QUEUE that", "part of the fair share"},
	model.BlockedByUserShare: {"a user of queue QUEUE who", "share"},
}

// failure says why a pod that may preempt has not. It gives no figure, since those change with every start and end.
func failure(f model.PreemptionFailure, d model.Diagnosis) string {
	b := d.Blocker
	text := blockers[b.Kind]
	share, isShare := protectedShares[b.Kind]
	switch {
	case b.Kind == 0, b.Kind == model.BlockedByIneligibility:
		return failures[f]
	// A search that has given up may have missed other victims, or a way to make do with what is beyond a share.
	case f == model.SearchLimit, f != model.NoVictims && isShare && b.Uses > b.Keeps:
		return failures[f]
	case b.Kind == model.BlockedByReservation:
		return "it cannot preempt: what it needs is reserved for pods ahead of it"
	case isShare && b.Uses <= b.Keeps:
		text = "belong to " + share.owner + " is within its " + share.name
	case isShare:
		text = "belong to " + share.owner + " has too little beyond its " + share.name
	}
	return "it cannot preempt: the pods in its way " + strings.Replace(text, "QUEUE", b.Queue, 1)
}

// blockerFigures returns the numbers that go after the words of [failure], or "".
func (d details) blockerFigures() string {
	b := d.Blocker
	_, isShare := protectedShares[b.Kind]
	switch {
	case isShare && b.Uses == 0: // The share names no resource that the pods use.
	case isShare:
		keeps, uses := amount(d.names, b.Resource, b.Keeps), number(d.names, b.Resource, b.Uses)
		return fmt.Sprintf(" of %s (%s in use)", keeps, uses)
	case b.Kind == model.BlockedByPriority:
		return fmt.Sprintf(" (%d or more, where its own is %d)", b.Priority, d.Priority)
	case b.Until.After(d.now):
		return "; the first can be evicted in " + d.until(b.Until)
	}
	return ""
}
