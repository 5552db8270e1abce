// Package explain puts the engine's reasons into words.
package explain

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/observe/rough"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

const lacksPlace = "smaller pods may overtake it, since all the reservations that the policy's holds allow are taken"

// Wait says why a task waits, as a clause in which "it" is the task.
//
// The words have no count of nodes and no current use, so they stay the same for as long as the causes do.
func Wait(w model.Wait, d model.Diagnosis, names *resource.Names) string {
	text := forWait(w, d, names)
	if !w.PausedUntil.IsZero() {
		text += "; it asks again at " + w.PausedUntil.UTC().Format(time.RFC3339)
	}
	text += renewal(w) + percentLimit(w, names)
	if w.Reserves {
		text += "; it has a reservation"
		if w.QuotaOnly {
			text += " of quota"
		}
		if !w.Expected.IsZero() {
			text += ", which is expected to be enough by " + w.Expected.UTC().Format(time.RFC3339)
		}
	}
	if w.LacksPlace {
		text += "; " + lacksPlace
	}
	mayPreempt := !isHopeless(w.Reason, d) && d.Blocker.Kind != model.BlockedByIneligibility
	if w.Failure == model.CancelledRecently || w.Failure != 0 && mayPreempt {
		text += "; " + failure(w.Failure, d)
	}
	return text
}

// isHopeless reports whether a task would wait even if every other task ended.
func isHopeless(reason model.Reason, d model.Diagnosis) bool {
	isPassing := func(o model.Obstacle) bool { return !o.Lasting }
	fitsNoNode := reason.Kind == model.NoNode && !slices.ContainsFunc(d.Obstacles, isPassing) ||
		d.Misfit.Obstacles != nil && !slices.ContainsFunc(d.Misfit.Obstacles, isPassing)
	return reason.IsLasting() || d.Shortage.IsLasting() || fitsNoNode
}

// percentLimit returns a further clause, or "".
func percentLimit(w model.Wait, names *resource.Names) string {
	if !w.PercentLimit.Refuses() {
		return ""
	}
	subject := "that limit"
	if !w.Reason.IsLimit() {
		subject = limit(w.PercentLimit, names)
	}
	return "; " + subject + " is a percentage of the present nodes, so it asks for no new node " +
		"unless the policy gives the cluster's full size in growsTo"
}

// Growth says which limit refuses the growth of a task, as a clause in which "it" is the task.
func Growth(reason model.Reason, names *resource.Names) string {
	return "its new size would exceed " + limit(reason, names)
}

// Transfer says why a running job cannot move to another queue, as a clause in which "it" is the job.
func Transfer(reason model.Reason, names *resource.Names) string {
	if reason.Kind == model.NoPool {
		return "it runs in a pool that is closed to queue " + reason.Detail
	}
	return forReason(reason, names)
}

func forWait(w model.Wait, d model.Diagnosis, names *resource.Names) string {
	if !w.Reason.IsAboutNodes() {
		return forReason(w.Reason, names)
	}
	return forNodes(w, d, shortage{d.Shortage, names}.cause(false), names)
}

// forNodes is given the words for the diagnosis's shortage, if it has one.
func forNodes(w model.Wait, d model.Diagnosis, short string, names *resource.Names) string {
	text, isGang := short, w.Reason.Kind == model.NoNodesForGang || w.Reason.Kind == model.ScaleUpPaused
	switch {
	case d.Shortage.Kind != 0 && w.Reason.Kind != model.OwnNodeBusy:
		text += otherNodes(d.Obstacles, names)
	case d.Shortage.Kind != 0:
	case w.HasGivenUp:
		text = "allot gave up its search for nodes that take all of its gang at once, though there may be some"
	case d.Misfit.Obstacles != nil:
		text = "the nodes cannot take all of its gang at once: for one of its pods, " +
			obstacles(d.Misfit.Obstacles, names)
	case isGang:
		text = forReason(w.Reason, names)
	default:
		text = obstacles(d.Obstacles, names)
	}
	switch {
	case w.Reason.Kind == model.ScaleUpPaused:
		return text + "; no autoscaler has added enough nodes, so it has stopped asking for them and keeps none idle"
	case isGang:
		return text
	}
	return forReason(w.Reason, names) + ": " + text
}

func forReason(reason model.Reason, names *resource.Names) string {
	switch reason.Kind {
	case model.Queued:
		return "its turn has not come yet"
	case model.NoQueue:
		return reason.Detail
	case model.BackingOff:
		return "its last start was refused, and it will be tried again"
	case model.AwaitingLocality:
		return "it waits for the nodes that it prefers"
	case model.AwaitingVictims:
		if reason.IsSlow {
			return "it has a reservation on node " + reason.Detail +
				", where the pods in its way take long to terminate"
		}
		return "it has a reservation on node " + reason.Detail + ", and starts once the pods in its way have gone"
	case model.LifetimeOver:
		return "its job's lifetime is over"
	case model.QueuePaused:
		return "queue " + reason.Detail + " is paused"
	case model.JobPaused:
		return "its job is paused"
	case model.BudgetSpent:
		return spentBudget(reason, names)
	case model.NoPool:
		return "the pools that it names are closed to queue " + reason.Detail
	case model.OwnNodeBusy:
		return "the node that it is made for cannot take it"
	case model.NoNodesForGang, model.ScaleUpPaused:
		if reason.Detail != "" {
			return "the nodes cannot take all of its gang at once within the " + reason.Detail + " that it requires"
		}
		return "the nodes cannot take all of its gang at once"
	case model.NoNode:
		return "no node can take it"
	case model.TooLarge, model.TaskTooLarge:
		return "it asks for more than " + limit(reason, names)
	}
	if reason.QuotaCommitted {
		return "no node can take it, and it asks for none, since scale-up requests ahead of it use up " +
			limit(reason, names)
	}
	if reason.Reserved {
		return "what is left of " + limit(reason, names) + " is reserved for pods ahead of it"
	}
	return "it would exceed " + limit(reason, names)
}

// limit names the limit of a reason. A dynamic limit is given without its number, which changes all the time.
func limit(reason model.Reason, names *resource.Names) string {
	on := "queue " + reason.Detail
	switch {
	case reason.User != "":
		on = fmt.Sprintf("user %q in %s", reason.User, on)
	case reason.Group == policy.Anyone:
		on = "the users without a named group in " + on
	case reason.Group != "":
		on = fmt.Sprintf("group %q in %s", reason.Group, on)
	}
	name := names.Name(reason.Resource)
	amount := names.Format(name, reason.Bound) + " " + rough.Resource(name)
	switch reason.Kind {
	case model.TaskTooLarge:
		return fmt.Sprintf("the %s that one pod may have in %s", amount, on)
	case model.JobsFull:
		return fmt.Sprintf("the cap of %d on running jobs for %s", reason.Bound, on)
	case model.UserShareFull:
		return "the share of " + on
	case model.DriversFull:
		return fmt.Sprintf("the share of %s that drivers may take in %s", rough.Resource(name), on)
	case model.SharedClaimsFull:
		return fmt.Sprintf("the maximum of %s on %s, with the shared claims that others pay for", amount, on)
	default:
		return fmt.Sprintf("the maximum of %s on %s", amount, on)
	}
}

// obstacles leaves out the nodes that would never take the task, if there are others.
func obstacles(all []model.Obstacle, names *resource.Names) string {
	if len(all) == 0 {
		return "the cluster has none"
	}
	subject := "each node"
	relevant := slices.DeleteFunc(slices.Clone(all), func(o model.Obstacle) bool { return o.Lasting })
	if len(relevant) == 0 {
		relevant = all
	} else if len(relevant) < len(all) {
		subject = "each node that suits it"
	}
	return subject + " is " + causesOf(relevant, names)
}

// otherNodes says why a task may not use the nodes that its shortage leaves out. It returns a further clause, or "".
func otherNodes(all []model.Obstacle, names *resource.Names) string {
	isUsable := func(o model.Obstacle) bool { return o.Reason.Kind != model.Filtered }
	others := slices.DeleteFunc(slices.Clone(all), isUsable)
	if len(others) == 0 {
		return ""
	}
	return "; each other node is " + causesOf(others, names)
}

func causesOf(obstacles []model.Obstacle, names *resource.Names) string {
	causes := make([]string, len(obstacles))
	for i, o := range obstacles {
		causes[i] = node(o.Reason, names)
	}
	slices.Sort(causes)
	return strings.Join(slices.Compact(causes), ", or ")
}

// node says why a node refuses a task, in words that follow "the node is".
func node(reason model.Reason, names *resource.Names) string {
	switch reason.Kind {
	case model.Insufficient:
		return "short of " + names.Name(reason.Resource)
	case model.NodeReserved, model.BreaksReservation:
		return "reserved for pods ahead of it"
	case model.Affinity:
		return "ruled out by its pod affinity on " + reason.Detail
	case model.AntiAffinity:
		return "ruled out by its pod anti-affinity on " + reason.Detail
	case model.Repelled:
		return "ruled out by another pod's anti-affinity on " + reason.Detail
	case model.Spread:
		return "ruled out by its topology spread on " + reason.Detail
	case model.Exclusive:
		return "using a host port that it needs"
	default:
		return reason.Detail
	}
}
