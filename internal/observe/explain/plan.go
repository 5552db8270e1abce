package explain

import (
	"fmt"
	"maps"
	"slices"

	"github.com/allot-scheduler/allot/internal/engine"
	"github.com/allot-scheduler/allot/internal/observe/view"
	"github.com/allot-scheduler/allot/internal/resource"
)

var rules = map[engine.Rule]struct{ name, ground string }{
	engine.ForDaemon:    {"daemon", "it is a daemon of queue %s, and needs that node"},
	engine.ForFairShare: {"fairShare", "it is below its fair share in queue %s"},
	engine.ForGuarantee: {"guarantee", "queue %s is below its guarantee"},
	engine.ForCapacity:  {"capacity", "queue %s is below its ideal allocation"},
	engine.ForBalance:   {"balance", "queue %s is below its part of the surplus"},
	engine.ForPriority:  {"priority", "it has the higher priority in queue %s"},
	engine.ForUserLimit: {"userLimit", "its user is below an even part of queue %s"},
	engine.ForLifetime:  {"lifetime", "the job has run for its lifetime in queue %s"},
	engine.ForMaximum:   {"maximum", "queue %s is above its maximum"},
}

// RuleName returns the word for a rule in results, events and logs.
func RuleName(rule engine.Rule) string { return rules[rule].name }

// RuleNames returns all of those.
func RuleNames() (names []string) {
	for _, rule := range slices.Sorted(maps.Keys(rules)) {
		names = append(names, RuleName(rule))
	}
	return names
}

// Ground says why a plan was made, as a clause in which "it" is the beneficiary.
func Ground(plan *engine.Plan) string {
	return fmt.Sprintf(rules[plan.Rule].ground+" (rule %s)", plan.Queue, RuleName(plan.Rule))
}

// Spoiled says why a plan was dropped, as a clause in which "it" is the beneficiary.
func Spoiled(reason engine.Reason, names *resource.Names) string {
	switch {
	case reason.Kind == 0:
		return "it has been changed or removed"
	case reason.Kind >= engine.NoRoom:
		return "once the leaving tasks have gone, its node is " + node(reason, names)
	}
	return forReason(reason, nil, names)
}

func setback(s engine.Setback) string {
	switch s {
	case engine.NoVictims:
		return "it may preempt, but no legal victims would let it start"
	case engine.NoGangVictims:
		return "it may preempt, but no legal victims were found by placing its gang's members one by one"
	case engine.NoVictimsForAttachments:
		return "it may preempt, but evicts nobody for volumes or devices, since it cannot be proved that this would free them"
	case engine.GaveUp:
		return fmt.Sprintf("it may preempt, but no legal victims were found in %d backtracks on a node, or %d in all", engine.MostBacktracks, engine.BacktracksPerClaim)
	case engine.Paced:
		return "it may preempt, at the policy's pace"
	case engine.Rehearsed:
		return "it would preempt, but for the policy's dry run"
	case engine.Resting:
		return "its last plan was spoiled, and it will soon make another"
	default:
		return fmt.Sprintf("it preempts no more, since %d of its plans were spoiled", engine.MostSpoiled)
	}
}

// Eviction says for whom and under which rule a plan has evicted a pod, as the end of a sentence.
func Eviction(plan *view.Plan, victim view.Party) string {
	text := ""
	if victim.With != "" {
		text = " with " + victim.With + ", which its job cannot run without,"
	}
	if len(plan.Beneficiaries)+plan.OtherBeneficiaries > 0 {
		text += " for " + view.ListPods(view.PodsOf(plan.Beneficiaries), plan.OtherBeneficiaries, MostInEvent)
	}
	return text + ": " + plan.Ground
}

// MostInEvent bounds the pods that an event names.
const MostInEvent = 10
