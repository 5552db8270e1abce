package fair_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/allot-scheduler/allot/internal/policy"
)

func TestLocality(t *testing.T) {
	const (
		thresholds = "locality.threshold.node=0.5 locality.threshold.rack=0.1 "
		times      = "locality-delay-node-ms=3000 locality-delay-rack-ms=0 "
		continuous = "continuous-scheduling-enabled=true "
	)
	for settings, want := range map[string]string{
		"":         "0s 0s",
		thresholds: "500ms 100ms",
		thresholds + "yarn.resourcemanager.nodemanagers.heartbeat-interval-ms=3000": "1.5s 300ms",
		"locality.threshold.node=7 locality.threshold.rack=0":                       "1s 0s",
		"locality.threshold.node=0.5 locality.threshold.rack=-1":                    "0s 0s",
		times:                           "0s 0s",
		continuous + times + thresholds: "3s 0s",
		continuous + "locality-delay-rack-ms=3000": "0s 0s",
	} {
		nodes := mustRead(t, "", strings.Fields(settings)...).Nodes
		expect(t, settings, fmt.Sprint(nodes.NodeDelay, nodes.RackDelay), want)
	}
}

func TestClusterPreemption(t *testing.T) {
	const tuned = "preemption.cluster-utilization-threshold=0.5 waitTimeBeforeKill=2000"
	for settings, want := range map[string]policy.Preemption{
		"":                         {},
		tuned:                      {},
		"preemption=true":          {Reclaim: policy.ReclaimFairShare, Utilization: 0.8, Warning: 15 * time.Second},
		"preemption=true " + tuned: {Reclaim: policy.ReclaimFairShare, Utilization: 0.5, Warning: 2 * time.Second},
	} {
		if got := mustRead(t, "", strings.Fields(settings)...).Preemption; got != want {
			t.Errorf("%s: got %+v, want %+v", settings, got, want)
		}
	}
}

func TestQueuePreemption(t *testing.T) {
	p := mustRead(t, tag("defaultMinSharePreemptionTimeout", "120")+tag("defaultFairSharePreemptionThreshold", "0.6")+
		queue("plain")+
		queue("a", tag("fairSharePreemptionTimeout", "60"), tag("allowPreemptionFrom", "no"),
			queue("heir", tag("allowPreemptionFrom", "true")),
			queue("own", tag("minSharePreemptionTimeout", "9223372036854775807"), tag("fairSharePreemptionTimeout", "-1"), tag("fairSharePreemptionThreshold", "7"))),
		"am.preemption=false", "am.preemption.root.a.own=true")
	const never = policy.Never
	heir := policy.QueuePreemption{GuaranteeDelay: 2 * time.Minute, FairShareDelay: time.Minute, MaximumDelay: never, FairShareThreshold: 0.6, Protected: true, ProtectedDrivers: true}
	for q, want := range map[*policy.Queue]policy.QueuePreemption{
		find(t, p, "plain"):      {GuaranteeDelay: 2 * time.Minute, FairShareDelay: never, MaximumDelay: never, FairShareThreshold: 0.6, ProtectedDrivers: true},
		find(t, p, "a.heir"):     heir,
		find(t, p, "a").Template: heir,
		find(t, p, "a.own"):      {GuaranteeDelay: never, FairShareDelay: 0, MaximumDelay: never, FairShareThreshold: 1, Protected: true},
	} {
		if q.Preemption != want {
			t.Errorf("queue %q: got %+v, want %+v", q.Name, q.Preemption, want)
		}
	}
}

func TestOlderNameOfTheDefaultTimeout(t *testing.T) {
	older, newer := tag("fairSharePreemptionTimeout", "10"), tag("defaultFairSharePreemptionTimeout", "20")
	for body, want := range map[string]string{older: "10s", older + newer: "20s", newer + older: "20s"} {
		expect(t, body, mustRead(t, body).Root.Preemption.FairShareDelay, want)
	}
}
