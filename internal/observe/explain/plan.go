package explain

import (
	"fmt"
	"maps"
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/observe/view"
	"github.com/allot-scheduler/allot/internal/resource"
)

// MaxInEvent bounds the pods that an event names.
const MaxInEvent = 10

var rules = map[model.Rule]struct{ name, reason string }{
	model.ForDaemon:    {"daemon", "it is a daemon of queue %s, and needs that node"},
	model.ForFairShare: {"fairShare", "it is below its fair share in queue %s"},
	model.ForGuarantee: {"guarantee", "queue %s is below its guarantee"},
	model.ForCapacity:  {"capacity", "queue %s is below its ideal allocation"},
	model.ForBalance:   {"balance", "queue %s is below its part of the surplus"},
	model.ForPriority:  {"priority", "it has the higher priority in queue %s"},
	model.ForUserLimit: {"userLimit", "its user is below an equal share of queue %s"},
	model.ForLifetime:  {"lifetime", "the job has run for its lifetime in queue %s"},
	model.ForDrain:     {"drain", "queue %s has been drained"},
	model.ForMaximum:   {"maximum", "queue %s is above its maximum"},
}

// RuleName returns the word for a rule in results, events and logs.
func RuleName(rule model.Rule) string { return rules[rule].name }

// RuleNames returns the names of all rules.
func RuleNames() (names []string) {
	for _, rule := range slices.Sorted(maps.Keys(rules)) {
		names = append(names, RuleName(rule))
	}
	return names
}

// PlanReason says why a plan was made, as a clause in which "it" is the preemptor.
func PlanReason(plan *model.Plan) string {
	if plan.IsMixed {
		const both = " without its pods of lower priority (rules %s and priority)"
		return fmt.Sprintf(rules[plan.Rule].reason+both, plan.Queue, RuleName(plan.Rule))
	}
	return fmt.Sprintf(rules[plan.Rule].reason+" (rule %s)", plan.Queue, RuleName(plan.Rule))
}

// Cancellation says why a plan was cancelled, as a clause in which "it" is the preemptor.
func Cancellation(reason model.Reason, names *resource.Names) string {
	switch {
	case reason.Kind == 0:
		return "it has been changed or removed"
	case reason.Kind == model.TakenOver:
		return "a pod that is ahead of it has taken over its preemption"
	case reason.Kind >= model.Insufficient:
		return "once the terminating pods have gone, its node is " + node(reason, names)
	}
	return forReason(reason, names)
}

// Eviction says for whom and under which rule a plan has evicted a pod, as the end of a sentence.
func Eviction(plan *view.Plan, victim view.Party) string {
	text := ""
	if victim.With != "" {
		text = " with " + victim.With + ", which its job cannot run without,"
	}
	if len(plan.Preemptors)+plan.OtherPreemptors > 0 {
		text += " for " + view.ListPods(view.PodsOf(plan.Preemptors), plan.OtherPreemptors, MaxInEvent)
	}
	text += ": " + plan.Reason
	if victim.MovesTo != "" {
		text += ". It only moves: node " + victim.MovesTo + " is reserved for the pod that replaces it"
	}
	return text
}
