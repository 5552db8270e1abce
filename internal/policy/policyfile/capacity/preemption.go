package capacity

import (
	"math"
	"strings"
	"time"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policy/policyfile/hadoop"
)

const (
	monitorPrefix     = "yarn.resourcemanager.scheduler.monitor."
	preemptionPrefix  = "yarn.resourcemanager.monitor.capacity.preemption."
	preemptionMonitor = "ProportionalCapacityPreemptionPolicy"

	// These follow preemptionPrefix.
	balancePrefix = "preemption-to-balance-queue-after-satisfied."
	withinPrefix  = "intra-queue-preemption."
)

// tuning reads the keys below a prefix, and notes in each group those that differ from YARN's default.
type tuning struct {
	site   *hadoop.Site
	prefix string
	groups []hadoop.Idle
}

func tune[T comparable](k tuning, key string, usual T, read func(hadoop.Value, T) T) T {
	v := k.site.Get(k.prefix + key)
	value := read(v, usual)
	for _, group := range k.groups {
		group.Note(v, value != usual)
	}
	return value
}

func readFraction(v hadoop.Value, otherwise float64) float64 { return bounded(v, otherwise, 0, 1) }

func readRatio(v hadoop.Value, otherwise float64) float64 {
	return bounded(v, otherwise, 0, policy.MaxWeight)
}

func readMilliseconds(v hadoop.Value, otherwise time.Duration) time.Duration {
	return time.Duration(boundedInt(v, int(otherwise.Milliseconds()), math.MaxInt32)) * time.Millisecond
}

// readPreemption checks every setting. Those whose switch is off keep the model's defaults, so that a conversion names
// nothing that has no effect.
func (t *translator) readPreemption(into *policy.Policy) {
	t.onMonitor, t.onBalance, t.onWithin = hadoop.Idle{}, hadoop.Idle{}, hadoop.Idle{}
	p := into.Preemption

	k := tuning{t.site, preemptionPrefix, []hadoop.Idle{t.onMonitor}}
	p.Reclaim, p.DryRun = policy.ReclaimCapacity, tune(k, "observe_only", false, hadoop.Value.Bool)
	// In the model a round of 0 would lift the pace.
	p.Round = max(tune(k, "monitoring_interval", 3*time.Second, readMilliseconds), time.Millisecond)
	p.Warning = tune(k, "max_wait_before_kill", 15*time.Second, readMilliseconds)
	p.MaxPerRound = tune(k, "total_preemption_per_round", 0.1, readFraction)
	p.DeadZone = tune(k, "max_ignored_over_capacity", 0.1, readRatio)
	p.Pace = tune(k, "natural_termination_factor", 0.2, readFraction)

	balance := tuning{t.site, preemptionPrefix + balancePrefix, []hadoop.Idle{t.onMonitor, t.onBalance}}
	balanceWarning := tune(balance, "max-wait-before-kill", 5*time.Minute, readMilliseconds)
	if tune(balance, "enabled", false, hadoop.Value.Bool) {
		p.Balance, p.BalanceWarning = true, balanceWarning
	}

	within := tuning{t.site, preemptionPrefix + withinPrefix, []hadoop.Idle{t.onMonitor, t.onWithin}}
	first := tune(within, "preemption-order-policy", policy.UserLimitFirst, readWithinOrder)
	threshold, most := tune(within, "minimum-threshold", 0.5, readRatio), tune(within, "max-allowable-limit", 0.2, readFraction)
	if tune(within, "enabled", false, hadoop.Value.Bool) {
		p.Within, p.WithinThreshold, p.WithinMaxPerRound, p.WithinSparesDrivers = first, threshold, most, true
	}

	enable, monitors := t.site.Get(monitorPrefix+"enable"), t.site.Get(monitorPrefix+"policies")
	if enable.Bool(false) && (!monitors.Set || strings.Contains(monitors.Text, preemptionMonitor)) {
		// YARN's only wait is the one before the kill.
		into.Preemption, into.Root.Preemption.GuaranteeDelay = p, 0
		if p.Within != "" {
			into.Root.Preemption.WithinDelay = 0
		}
	}
	t.preemption = into.Preemption
}

// warnOfPreemption comes after the queues, which have such settings too.
func (t *translator) warnOfPreemption() {
	if t.preemption.Reclaim == "" {
		t.onMonitor.Warn(monitorPrefix + "enable and the " + preemptionMonitor)
		return
	}
	if !t.preemption.Balance {
		t.onBalance.Warn(preemptionPrefix + balancePrefix + "enabled")
	}
	if t.preemption.Within == "" {
		t.onWithin.Warn(preemptionPrefix + withinPrefix + "enabled")
	}
}

func readWithinOrder(v hadoop.Value, otherwise policy.WithinQueue) policy.WithinQueue {
	switch text := strings.ToLower(v.Trimmed()); {
	case text == "priority_first":
		return policy.PriorityFirst
	case text == "userlimit_first":
		return policy.UserLimitFirst
	case v.Set:
		v.Errorf("%s must be userlimit_first or priority_first, not %.80q", v.Key, v.Trimmed())
	}
	return otherwise
}

// readProtection reads the two switches that spare a queue's tasks. Each is inherited apart from the other.
func (t *translator) readProtection(q *queue) {
	all, within := q.get("disable_preemption"), q.get(withinPrefix+"disable_preemption")
	spared := all.Bool(q.Preemption.Protected)
	q.sparedWithin = within.Bool(q.sparedWithin)
	t.onMonitor.Note(all, spared)
	t.onMonitor.Note(within, q.sparedWithin)
	t.onWithin.Note(within, q.sparedWithin)
	q.Preemption.Protected = spared && t.preemption.Reclaim != ""
	q.Preemption.ProtectedWithin = (spared || q.sparedWithin) && t.preemption.Within != ""
}
