// Package explain puts the engine's reasons into words.
package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/allot-scheduler/allot/internal/engine"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

// Wait says why a task waits, as a clause in which "it" is the task. Obstacles may be nil unless it needs a node.
//
// The words hold no count of nodes and no current use, so they stay the same for as long as the causes do.
func Wait(reason engine.Reason, obstacles []engine.Obstacle, names *resource.Names) string {
	switch reason.Kind {
	case engine.InLine:
		return "its turn has not come yet"
	case engine.NoQueue:
		return reason.Detail
	case engine.BackingOff:
		return "its last start was refused, and it will be tried again"
	case engine.AwaitingLocality:
		return "it holds out for the nodes that it prefers"
	case engine.NoNodesForGang:
		return "the nodes cannot take all of its gang at once"
	case engine.NoNode:
		return noNode(obstacles, names)
	case engine.TooLarge, engine.TaskTooLarge:
		return "it asks for more than " + limit(reason, names)
	}
	if reason.SpokenFor {
		return "no node can take it, and " + limit(reason, names) + " is spoken for by work ahead of it"
	}
	return limit(reason, names) + " has no room for it"
}

// limit names the limit of a reason. One that moves is given without its number.
func limit(reason engine.Reason, names *resource.Names) string {
	name, on := names.Name(reason.Resource), "queue "+reason.Detail
	switch {
	case reason.User != "":
		on = fmt.Sprintf("user %q in %s", reason.User, on)
	case reason.Group == policy.Anyone:
		on = "the users without a named group in " + on
	case reason.Group != "":
		on = fmt.Sprintf("group %q in %s", reason.Group, on)
	}
	switch amount := resource.Format(name, reason.Bound) + " " + name; reason.Kind {
	case engine.TaskTooLarge:
		return fmt.Sprintf("the %s that one task may have in %s", amount, on)
	case engine.JobsFull:
		return fmt.Sprintf("the cap of %d on running jobs for %s", reason.Bound, on)
	case engine.UserShareFull:
		return "the share of " + on
	case engine.DriversFull:
		return fmt.Sprintf("the share of %s that drivers may take for %s", name, on)
	default:
		return fmt.Sprintf("the maximum of %s on %s", amount, on)
	}
}

func noNode(obstacles []engine.Obstacle, names *resource.Names) string {
	if len(obstacles) == 0 {
		return "no node can take it: the cluster has none"
	}
	causes := make([]string, len(obstacles))
	for i, o := range obstacles {
		causes[i] = node(o.Reason, names)
	}
	slices.Sort(causes)
	return "no node can take it: each is " + strings.Join(causes, ", or ")
}

// node says why a node refuses a task, in words that follow "the node is".
func node(reason engine.Reason, names *resource.Names) string {
	switch reason.Kind {
	case engine.NoRoom:
		return "short of " + names.Name(reason.Resource)
	case engine.Affinity:
		return "ruled out by its pod affinity on " + reason.Detail
	case engine.AntiAffinity:
		return "ruled out by its pod anti-affinity on " + reason.Detail
	case engine.Repelled:
		return "ruled out by another pod's anti-affinity on " + reason.Detail
	case engine.Spread:
		return "ruled out by its topology spread on " + reason.Detail
	case engine.Exclusive:
		return "using a host port that it needs"
	default:
		return reason.Detail
	}
}
