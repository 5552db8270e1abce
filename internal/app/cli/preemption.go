package cli

import (
	"slices"
	"strings"
	"time"

	"github.com/allot-scheduler/allot/internal/observe/rough"
	"github.com/allot-scheduler/allot/internal/policy"
)

func describeDelay(d time.Duration) string {
	if d == policy.Never {
		return "never"
	}
	return rough.Time(d)
}

// describePreemption says which rules may evict, in the words of the keys under "preemption".
func describePreemption(e policy.Preemption) string {
	state := "on"
	switch {
	case !preempts(e) && !e.Daemons:
		return "Preemption: off\n"
	case e.DryRun:
		state = "a dry run, which reports preemptions and evicts nothing"
	case !preempts(e):
		state = "off, except for daemons"
	}
	rules := slices.Concat(describeReclaim(e), describeWithin(e))
	rules.addf(e.LoweredMaximum, "loweredMaximum: a queue loses what it has above its maximum")
	rules.addf(e.Daemons, "daemons: a DaemonSet's pod may evict on its node")
	rules.addf(e.Warning > 0 && (e.Reclaim != policy.NoReclaim || e.Within != ""),
		"warning: %s is added to the delays of reclaims, and to those within a queue", describeDelay(e.Warning))
	rules.addf(e.MaxGracePeriod != policy.Never, "maxGracePeriod: a victim has at most %s to terminate",
		rough.Time(e.MaxGracePeriod))
	rules.addf(e.MaxGracePeriod == policy.Never, "maxGracePeriod: a victim has all of its own grace period")
	return "Preemption: " + state + "\n  " + strings.Join(rules, "\n  ") + "\n"
}

// preempts reports whether any rule is on, other than the rule for daemons.
func preempts(e policy.Preemption) bool {
	return e.Reclaim != policy.NoReclaim || e.Within != "" || e.LoweredMaximum
}

func describeReclaim(e policy.Preemption) (rules lines) {
	switch e.Reclaim {
	case policy.NoReclaim:
		return lines{"reclaim: none, so no queue evicts for its guarantee"}
	case policy.ReclaimGuarantee:
		rules.addf(true, "reclaim: a queue may evict to reach its guarantee")
		rules.addf(e.FenceAtMaximum, "fenceAtMaximum: a queue at its maximum evicts only within itself")
	case policy.ReclaimFairShare:
		rules.addf(true, "reclaim: a queue may evict to reach its guarantee and its fair share")
		rules.addf(e.PerJob, "perJob: each job may evict to reach its part of its queue's share")
	case policy.ReclaimCapacity:
		rules.addf(true, "reclaim: a queue may evict to reach its capacity, the ideal allocation")
		rules.addf(e.DeadZone > 0, "deadZone: a queue within %s above its guarantee is left alone", percent(e.DeadZone))
		rules.addf(e.Round > 0, "round: every %s takes %s of a queue's excess, and at most %s of the cluster",
			rough.Time(e.Round), percent(e.Pace), percent(e.MaxPerRound))
		rules.addf(e.Balance, "balance: the surplus is evened out too, with a warning of %s",
			describeDelay(e.BalanceWarning))
	}
	rules.addf(e.Overshoot && e.Reclaim != policy.ReclaimCapacity,
		"overshoot: as a last resort, the last victim may take its queue below its guarantee or share")
	rules.addf(e.Moves && e.Reclaim != policy.ReclaimCapacity,
		"moves: if no eviction would do, pods may be moved to other nodes to meet a guarantee")
	rules.addf(e.Utilization > 0, "utilization: only while more than %s of the cluster is in use",
		percent(e.Utilization))
	return rules
}

func describeWithin(e policy.Preemption) (rules lines) {
	if e.Within == "" {
		return nil
	}
	rules.addf(e.Within == policy.PriorityFirst,
		"within: a queue's jobs may evict each other by priority, then by user limit")
	rules.addf(e.Within == policy.UserLimitFirst, "within: a queue's jobs may evict each other by user limit")
	rules.addf(e.WithinThreshold > 0, "withinThreshold: only in a queue that uses at least %s of its guarantee",
		percent(e.WithinThreshold))
	rules.addf(e.Round > 0 && e.WithinMaxPerRound < 1, "withinMostPerRound: at most %s of its guarantee every %s",
		percent(e.WithinMaxPerRound), rough.Time(e.Round))
	rules.addf(e.WithinSparesDrivers, "withinSparesDrivers: evictions within a queue spare drivers")
	return rules
}

// evictionHeader heads the rows of evictionRow.
var evictionHeader = []string{"QUEUE", "PREEMPTION DELAY", "FENCE", "AS A VICTIM"}

// evictionRow shows a queue's settings under "eviction" that the policy's rules use. It returns nil if they use none.
func evictionRow(e policy.Preemption, path string, q *policy.Queue) []string {
	own := q.Preemption
	isLeaf := !q.Parent
	reclaims := e.Reclaim != policy.NoReclaim
	var delays, fence, protection lines
	delays.addf(isLeaf && reclaims, "%s for its guarantee", describeDelay(own.GuaranteeDelay))
	delays.addf(isLeaf && e.Reclaim == policy.ReclaimFairShare, "%s for %s of its fair share",
		describeDelay(own.FairShareDelay), percent(own.FairShareThreshold))
	delays.addf(isLeaf && e.Within != "", "%s within the queue", describeDelay(own.WithinDelay))
	delays.addf(e.LoweredMaximum && len(q.Maximum) > 0, "%s above its maximum", describeDelay(own.MaximumDelay))
	fence.addf(reclaims && own.Fence, "fenced")
	if isLeaf && (preempts(e) || e.Daemons) {
		protection = describeProtection(e, own)
	}
	if len(delays)+len(fence)+len(protection) == 0 {
		return nil
	}
	return []string{path, strings.Join(delays, ", "), strings.Join(fence, ""), strings.Join(protection, ", ")}
}

func describeProtection(e policy.Preemption, own policy.QueuePreemption) (parts lines) {
	if own.Protected || own.MinimumRun == policy.Never {
		return lines{"protected"}
	}
	parts.addf(own.ProtectedWithin && e.Within != "", "protected from its own jobs")
	parts.addf(own.ProtectedDrivers, "drivers are protected")
	parts.addf(own.MinimumRun > 0, "a pod is protected for its first %s", rough.Time(own.MinimumRun))
	return parts
}
