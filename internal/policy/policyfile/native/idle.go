package native

import (
	"slices"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/text/yamlfile"
)

// need is a condition without which some keys can have no effect.
type need struct {
	met  bool
	what string
	keys []string
}

// needs lists the broadest need first, since a key is warned of only for the first need that it lacks.
func (r *reader) needs(p *policy.Policy) []need {
	e := p.Preemption
	reclaim, within, capacity := e.Reclaim != "", e.Within != "", e.Reclaim == policy.ReclaimCapacity
	creates := slices.ContainsFunc(p.Placement, func(rule policy.Rule) bool { return rule.Create })
	of := func(met bool, what string, keys ...string) need { return need{met, what, keys} }
	return []need{
		of(reclaim || within || e.Daemons || e.LoweredMaximum,
			`"reclaim", "within", "daemons" or "loweredMaximum" under "preemption"`,
			"dryRun", "protected", "protectedDrivers", "minimumRun"),
		of(reclaim || within, `"reclaim" or "within" under "preemption"`, "warning"),
		of(reclaim, `a "reclaim" other than none`, "utilization", "guaranteeDelay", "fence"),
		of(e.Reclaim == policy.ReclaimGuarantee, `"reclaim: guarantee"`, "fenceAtMaximum"),
		of(e.Reclaim == policy.ReclaimFairShare, `"reclaim: fairShare"`,
			"perJob", "fairShareDelay", "fairShareThreshold"),
		of(reclaim && !capacity, `"reclaim: guarantee" or "reclaim: fairShare"`, "overshoot", "moves"),
		of(capacity, `"reclaim: capacity"`, "pace", "mostPerRound", "deadZone", "balance", "balanceWarning"),
		of(within, `"within" under "preemption"`,
			"withinThreshold", "withinMostPerRound", "withinSparesDrivers", "withinDelay", "protectedWithin"),
		of(capacity || within, `"reclaim: capacity" or "within"`, "round"),
		of(e.Round > 0, `a "round" above 0s`, "pace", "mostPerRound", "withinMostPerRound"),
		of(e.Balance, `"balance"`, "balanceWarning"),
		of(e.LoweredMaximum, `"loweredMaximum" under "preemption"`, "maximumDelay"),
		of(e.Within != policy.UserLimitFirst || r.limitsUsers, `a "userLimit" on some queue or template`, "within"),
		// Only the keys that no queueOrder heeds are noted. Under this reclaim they still decide who may be a victim.
		of(e.Reclaim == policy.ReclaimGuarantee && (creates || declaresGuarantee(p)),
			`priority in the "queueOrder" of a queue above, or a guarantee to reclaim`,
			"priorityOffset", "priorityFence"),
		of(creates, `a placement rule with "create"`, "template", "parentTemplate"),
	}
}

func declaresGuarantee(p *policy.Policy) bool {
	for _, q := range p.Queues() {
		if len(q.Guarantee) > 0 {
			return true
		}
	}
	return false
}

// note remembers keys for warnOfIdle. A switch that is off asks for nothing.
func (r *reader) note(values ...yamlfile.Value) {
	for _, v := range values {
		if on, isSwitch := yamlfile.ParseBool(v.Verbatim()); v.Present() && (on || !isSwitch) {
			r.noted = append(r.noted, v)
		}
	}
}

// warnOfIdle warns of each noted key that can have no effect, given the rest of the policy.
func (r *reader) warnOfIdle(p *policy.Policy) {
	needs := r.needs(p)
	for _, v := range r.noted {
		isUnmet := func(n need) bool { return !n.met && slices.Contains(n.keys, v.Name()) }
		if i := slices.IndexFunc(needs, isUnmet); i >= 0 {
			v.Warnf("%q has no effect without %s", v.Name(), needs[i].what)
		}
	}
}
