package fair_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policy/policyfile/policytest"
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
	off := policy.DefaultPreemption()
	off.Reclaim, off.Daemons = policy.NoReclaim, false
	on := func(utilization float64, warning time.Duration) policy.Preemption {
		p := off
		p.Reclaim, p.PerJob, p.Overshoot, p.Moves = policy.ReclaimFairShare, true, false, false
		p.Utilization, p.Warning = utilization, warning
		return p
	}
	for settings, want := range map[string]policy.Preemption{
		"":                         off,
		tuned:                      off,
		"preemption=true":          on(0.8, 15*time.Second),
		"preemption=true " + tuned: on(0.5, 2*time.Second),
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
			queue("own", tag("minSharePreemptionTimeout", "9223372036854775807"),
				tag("fairSharePreemptionTimeout", "-1"), tag("fairSharePreemptionThreshold", "7"))),
		"preemption=true", "am.preemption=false", "am.preemption.root.a.own=true")
	const never = policy.Never
	heir := policy.QueuePreemption{
		GuaranteeDelay: 2 * time.Minute, FairShareDelay: time.Minute, FairShareThreshold: 0.6, Protected: true,
		ProtectedDrivers: true,
	}
	for q, want := range map[*policy.Queue]policy.QueuePreemption{
		policytest.Find(t, p, "plain"): {
			GuaranteeDelay: 2 * time.Minute, FairShareDelay: never, FairShareThreshold: 0.6, ProtectedDrivers: true,
		},
		policytest.Find(t, p, "a.heir"):     heir,
		policytest.Find(t, p, "a").Template: heir,
		policytest.Find(t, p, "a.own"): {
			GuaranteeDelay: never, FairShareDelay: 0, FairShareThreshold: 1, Protected: true,
		},
	} {
		usual := policy.NewLeaf("").Preemption
		want.WithinDelay, want.MaximumDelay = usual.WithinDelay, usual.MaximumDelay
		if q.Preemption != want {
			t.Errorf("queue %q: got %+v, want %+v", q.Name, q.Preemption, want)
		}
	}
}

func TestNothingTimesOutUnlessItIsSet(t *testing.T) {
	p := mustRead(t, queue("a"), "preemption=true")
	for _, q := range []*policy.Queue{policytest.Find(t, p, "a"), p.Root.Template, p.Root.CreatedParent().Template} {
		e := q.Preemption
		expect(t, q.Name,
			[]any{e.GuaranteeDelay == policy.Never, e.FairShareDelay == policy.Never, e.FairShareThreshold},
			"[true true 0.5]")
	}
}

func TestNoReservableNodesMeansNoReservations(t *testing.T) {
	p, report := policytest.Read(t, files("", "reservable-nodes=0.0"))
	policytest.Want(t, policytest.Warnings(report))
	expect(t, "with 0", p.Reservations, "0")
	expect(t, "by default", mustRead(t, "").Reservations, "16")
	expect(t, "with a half", mustRead(t, "", "reservable-nodes=0.5").Reservations, "16")
}

func TestAdministratorsOfTheClusterMayNotSubmit(t *testing.T) {
	closed := queue("root", tag("aclSubmitApps", "ann"), tag("aclAdministerApps", " ops"))
	for _, test := range []struct {
		body, enabled, acl string
		want               []string
	}{
		{closed, "true", "yarn", []string{"settings:2: only the queues' ACLs let users submit"}},
		{closed, "true", "ann ops", nil},
		{closed, "true", " ", nil},
		{"", "true", "yarn", nil},
		{"", "false", "yarn", nil},
	} {
		p, report := policytest.Read(t, files(test.body, "yarn.acl.enable="+test.enabled, "yarn.admin.acl="+test.acl))
		policytest.Want(t, policytest.Warnings(report), test.want...)
		expect(t, "yarn is let in", slices.Contains(p.Root.Submit.Users, "yarn"), "false")
	}
}

func TestOlderNameOfTheDefaultTimeout(t *testing.T) {
	older, newer := tag("fairSharePreemptionTimeout", "10"), tag("defaultFairSharePreemptionTimeout", "20")
	for body, want := range map[string]string{older: "10s", older + newer: "20s", newer + older: "20s"} {
		expect(t, body, mustRead(t, body, "preemption=true").Root.Preemption.FairShareDelay, want)
	}
}
