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

	// These two follow preemptionPrefix.
	balancePrefix = "preemption-to-balance-queue-after-satisfied."
	withinPrefix  = "intra-queue-preemption."
)

// tuning reads the keys below a prefix, and notes in each group the keys that differ from YARN's default.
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

// monitor is the settings of YARN's preemption monitor.
type monitor struct {
	preemption policy.Preemption
	// onMonitor is the settings that need the monitor. The other two are the settings that need a further switch.
	onMonitor, onBalance, onWithin hadoop.Idle
}

// readMonitor checks every setting. A setting whose switch is off keeps the model's default, so that a conversion names
// nothing that has no effect.
func readMonitor(site *hadoop.Site, into *policy.Policy) *monitor {
	m := &monitor{onMonitor: hadoop.Idle{}, onBalance: hadoop.Idle{}, onWithin: hadoop.Idle{}}
	p := into.Preemption

	k := tuning{site, preemptionPrefix, []hadoop.Idle{m.onMonitor}}
	p.Reclaim = policy.ReclaimCapacity
	p.DryRun = tune(k, "observe_only", false, hadoop.Value.Bool)
	// In the model a round of 0 would lift the pace.
	p.Round = max(tune(k, "monitoring_interval", 3*time.Second, readMilliseconds), time.Millisecond)
	p.Warning = tune(k, "max_wait_before_kill", 15*time.Second, readMilliseconds)
	p.MaxPerRound = tune(k, "total_preemption_per_round", 0.1, readFraction)
	p.DeadZone = tune(k, "max_ignored_over_capacity", 0.1, readRatio)
	p.Pace = tune(k, "natural_termination_factor", 0.2, readFraction)

	balance := tuning{site, preemptionPrefix + balancePrefix, []hadoop.Idle{m.onMonitor, m.onBalance}}
	balanceWarning := tune(balance, "max-wait-before-kill", 5*time.Minute, readMilliseconds)
	if tune(balance, "enabled", false, hadoop.Value.Bool) {
		p.Balance = true
		p.BalanceWarning = balanceWarning
	}

	within := tuning{site, preemptionPrefix + withinPrefix, []hadoop.Idle{m.onMonitor, m.onWithin}}
	first := tune(within, "preemption-order-policy", policy.UserLimitFirst, readWithinOrder)
	threshold := tune(within, "minimum-threshold", 0.5, readRatio)
	maxPerRound := tune(within, "max-allowable-limit", 0.2, readFraction)
	if tune(within, "enabled", false, hadoop.Value.Bool) {
		p.Within = first
		p.WithinThreshold = threshold
		p.WithinMaxPerRound = maxPerRound
		p.WithinSparesDrivers = true
	}

	enable, monitors := site.Get(monitorPrefix+"enable"), site.Get(monitorPrefix+"policies")
	if enable.Bool(false) && (!monitors.Set || strings.Contains(monitors.Text, preemptionMonitor)) {
		into.Preemption = p
		// YARN waits only before the kill, which is the Warning.
		into.Root.Preemption.GuaranteeDelay = 0
		if p.Within != "" {
			into.Root.Preemption.WithinDelay = 0
		}
	}
	m.preemption = into.Preemption
	return m
}

// warnOfIdle warns of the settings whose switch is off. It comes after the queues, which have such settings too.
func (m *monitor) warnOfIdle() {
	if m.preemption.Reclaim == "" {
		m.onMonitor.Warn(monitorPrefix + "enable and the " + preemptionMonitor)
		return
	}
	if !m.preemption.Balance {
		m.onBalance.Warn(preemptionPrefix + balancePrefix + "enabled")
	}
	if m.preemption.Within == "" {
		m.onWithin.Warn(preemptionPrefix + withinPrefix + "enabled")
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

// readProtection reads the two switches that protect a queue's tasks. Each is inherited apart from the other.
func (m *monitor) readProtection(q *queue) {
	all, within := q.get("disable_preemption"), q.get(withinPrefix+"disable_preemption")
	protected := all.Bool(q.Preemption.Protected)
	q.protectedWithin = within.Bool(q.protectedWithin)
	m.onMonitor.Note(all, protected)
	m.onMonitor.Note(within, q.protectedWithin)
	m.onWithin.Note(within, q.protectedWithin)
	q.Preemption.Protected = protected && m.preemption.Reclaim != ""
	q.Preemption.ProtectedWithin = (protected || q.protectedWithin) && m.preemption.Within != ""
}
