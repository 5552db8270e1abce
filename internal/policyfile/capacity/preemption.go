package capacity

import (
	"math"
	"strings"
	"time"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policyfile/hadoop"
)

const (
	monitorPrefix    = "yarn.resourcemanager.scheduler.monitor."
	preemptionPrefix = "yarn.resourcemanager.monitor.capacity.preemption."
)

func (t *translator) warnOfPreemption(v hadoop.Value) {
	if v.Set && !t.warnedOfPreemption {
		t.warnedOfPreemption = true
		v.Warnf("%s, like all such settings, %s", v.Key, policy.NoPreemptionYet)
	}
}

// readPreemption checks the settings even if the monitor is off, and then returns none of them.
func (t *translator) readPreemption() policy.Preemption {
	enable, monitors := t.site.Get(monitorPrefix+"enable"), t.site.Get(monitorPrefix+"policies")
	enabled := enable.Bool(false) && (!monitors.Set || strings.Contains(monitors.Text, "ProportionalCapacityPreemptionPolicy"))
	if enabled {
		t.warnOfPreemption(enable)
	}
	get := func(key string) hadoop.Value {
		v := t.site.Get(preemptionPrefix + key)
		t.warnOfPreemption(v)
		return v
	}
	milliseconds := func(key string, otherwise int) time.Duration {
		return time.Duration(boundedInt(get(key), otherwise, math.MaxInt32)) * time.Millisecond
	}

	p := policy.Preemption{
		Reclaim:      policy.ReclaimCapacity,
		DryRun:       get("observe_only").Bool(false),
		Round:        milliseconds("monitoring_interval", 3000),
		Warning:      milliseconds("max_wait_before_kill", 15000),
		MostPerRound: bounded(get("total_preemption_per_round"), 0.1, 0, 1),
		DeadZone:     bounded(get("max_ignored_over_capacity"), 0.1, 0, policy.MaxWeight),
		Pace:         bounded(get("natural_termination_factor"), 0.2, 0, 1),
	}

	const balance = "preemption-to-balance-queue-after-satisfied."
	balanceWarning := milliseconds(balance+"max-wait-before-kill", 300000)
	if get(balance + "enabled").Bool(false) {
		p.Balance, p.BalanceWarning = true, balanceWarning
	}

	const within = "intra-queue-preemption."
	first := readWithinOrder(get(within + "preemption-order-policy"))
	threshold, most := bounded(get(within+"minimum-threshold"), 0.5, 0, policy.MaxWeight), bounded(get(within+"max-allowable-limit"), 0.2, 0, 1)
	if get(within + "enabled").Bool(false) {
		p.Within, p.WithinThreshold, p.WithinMostPerRound = first, threshold, most
	}

	if !enabled {
		return policy.Preemption{}
	}
	return p
}

func readWithinOrder(v hadoop.Value) policy.WithinQueue {
	if strings.EqualFold(v.Trimmed(), "priority_first") {
		return policy.PriorityFirst
	}
	if v.Set && !strings.EqualFold(v.Trimmed(), "userlimit_first") {
		v.Errorf("%s must be userlimit_first or priority_first, not %.80q", v.Key, v.Trimmed())
	}
	return policy.UserLimitFirst
}

// readProtection reads the two switches that spare a queue's tasks. Each is inherited apart from the other.
func (t *translator) readProtection(q *queue) {
	read := func(key string, inherited bool) bool {
		v := q.get(key)
		spared := v.Bool(inherited)
		if spared {
			t.warnOfPreemption(v)
		}
		return spared
	}
	q.Preemption.Protected = read("disable_preemption", q.Preemption.Protected)
	q.sparedWithin = read("intra-queue-preemption.disable_preemption", q.sparedWithin)
	q.Preemption.ProtectedWithin = q.Preemption.Protected || q.sparedWithin
}
