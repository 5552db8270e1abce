// Package explain puts the engine's reasons into words.
package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/allot-scheduler/allot/internal/engine"
	"github.com/allot-scheduler/allot/internal/resource"
)

// Wait says why a task waits, as a clause in which "it" is the task. Obstacles may be nil unless it needs a node.
//
// The words hold no count of nodes and no current use, so they stay the same for as long as the causes do.
func Wait(reason engine.Reason, obstacles []engine.Obstacle, names *resource.Names) string {
	name := names.Name(reason.Resource)
	maximum := fmt.Sprintf("the maximum of %s %s on queue %s", resource.Format(name, reason.Bound), name, reason.Detail)
	switch reason.Kind {
	case engine.InLine:
		return "its turn has not come yet"
	case engine.NoQueue:
		return reason.Detail
	case engine.BackingOff:
		return "its last start was refused, and it will be tried again"
	case engine.QueueFull:
		return maximum + " has no room for it"
	case engine.TooLarge:
		return "it asks for more than " + maximum
	case engine.QueueSpokenFor:
		return "no node can take it, and " + maximum + " is spoken for by work ahead of it"
	case engine.NoNodesForGang:
		return "the nodes cannot take all of its gang at once"
	}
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
