package capacity_test

import (
	"strings"
	"testing"
	"time"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policy/policyfile/policytest"
)

const (
	monitor    = "yarn.resourcemanager.scheduler.monitor.enable=true; "
	preemption = "yarn.resourcemanager.monitor.capacity.preemption."
	intraQueue = monitor + preemption + "intra-queue-preemption.enabled=true; "
)

func TestPreemption(t *testing.T) {
	tuned := preemption + strings.Join([]string{
		"observe_only=true", "monitoring_interval=1000", "max_wait_before_kill=60000", "total_preemption_per_round=0.3",
		"max_ignored_over_capacity=0", "natural_termination_factor=1",
		"preemption-to-balance-queue-after-satisfied.enabled=true",
		"intra-queue-preemption.enabled=true", "intra-queue-preemption.preemption-order-policy=priority_first",
		"intra-queue-preemption.max-allowable-limit=0.4",
	}, "; "+preemption)
	off := policy.DefaultPreemption()
	off.Reclaim, off.Daemons = policy.NoReclaim, false
	usual := policy.Preemption{
		Reclaim: policy.ReclaimCapacity, Round: 3 * time.Second, Warning: 15 * time.Second, MaxPerRound: 0.1,
		DeadZone: 0.1, Pace: 0.2, WithinMaxPerRound: 1,
		MaxGracePeriod: off.MaxGracePeriod, Overshoot: true, Moves: true,
	}
	unceasing := usual
	unceasing.Round = time.Millisecond
	for pairs, want := range map[string]policy.Preemption{
		tuned:   off,
		monitor: usual,
		monitor + preemption + "monitoring_interval=0": unceasing,
		monitor + tuned: {
			Reclaim: policy.ReclaimCapacity, DryRun: true, Round: time.Second, Warning: time.Minute, MaxPerRound: 0.3,
			Pace: 1, Balance: true, BalanceWarning: 5 * time.Minute, MaxGracePeriod: off.MaxGracePeriod,
			Within: policy.PriorityFirst, WithinThreshold: 0.5, WithinMaxPerRound: 0.4, WithinSparesDrivers: true,
			Overshoot: true, Moves: true,
		},
		monitor + tuned + "; yarn.resourcemanager.scheduler.monitor.policies=com.example.Other": off,
	} {
		if got := read(t, oneLeaf+pairs).Preemption; got != want {
			t.Errorf("%s: got %+v", pairs, got)
		}
	}
}

func TestOneWarningAFileForEachSwitchThatIsOff(t *testing.T) {
	const (
		needsMonitor = "without yarn.resourcemanager.scheduler.monitor.enable"
		queues       = "root.disable_preemption=false\nroot.a.intra-queue-preemption.disable_preemption=true\n" +
			"root.a.disable_preemption=true"
		tuned = preemption + "max_wait_before_kill=15000\n" +
			preemption + "preemption-to-balance-queue-after-satisfied.max-wait-before-kill=1\n" +
			preemption + "observe_only=true"
	)
	for settings, want := range map[string][]string{
		tuned:           {"policy:2: " + needsMonitor, "settings:2: " + needsMonitor},
		monitor + tuned: {"policy:2: intra-queue-preemption.enabled", "settings:2: after-satisfied.enabled"},
		intraQueue:      nil,
	} {
		_, report := policytest.Read(t, map[string]string{"policy": xml(oneLeaf + queues), "settings": xml(settings)})
		policytest.Want(t, policytest.Warnings(report), want...)
	}
}

func TestTheOnlyWaitIsTheOneBeforeTheKill(t *testing.T) {
	p := read(t, intraQueue+twoLevels+"root.auto-queue-creation-v2.enabled=true; "+freeMode)
	for _, path := range []string{"root.p.a", "root.*", "root.**.*"} {
		if e := policytest.Find(t, p, path).Preemption; e.GuaranteeDelay != 0 || e.WithinDelay != 0 {
			t.Errorf("%s has %+v", path, e)
		}
	}
}

func TestAChildMayOverrideItsProtection(t *testing.T) {
	p := read(t, intraQueue+twoLevels+"root.disable_preemption=true; root.p.a.disable_preemption=false")
	within := read(t, intraQueue+twoLevels+"root.p.intra-queue-preemption.disable_preemption=true")
	for q, want := range map[*policy.Queue][2]bool{
		policytest.Find(t, p, "root.p.a"): {false, false}, policytest.Find(t, p, "root.p.b"): {true, true},
		policytest.Find(t, within, "root.p.a"): {false, true},
	} {
		if got := [2]bool{q.Preemption.Protected, q.Preemption.ProtectedWithin}; got != want {
			t.Errorf("%s is protected as %v, want %v", q.Name, got, want)
		}
	}
}
