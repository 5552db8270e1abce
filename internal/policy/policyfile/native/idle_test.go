package native_test

import (
	"strings"
	"testing"

	"github.com/allot-scheduler/allot/internal/policy/policyfile/policytest"
)

func TestKeysThatCanHaveNoEffect(t *testing.T) {
	const (
		tuned = "utilization: 0.5, warning: 1s, fenceAtMaximum: true, perJob: true, deadZone: 1, " +
			"balance: true, round: 1s, pace: 0.5, mostPerRound: 0.5}"
		inner = "withinThreshold: 1, withinSparesDrivers: true, withinMostPerRound: 0.5}\n" +
			"eviction: {withinDelay: 1s, protectedWithin: true}"
		waits = "\neviction: {fence: true, fairShareThreshold: 1, guaranteeDelay: 1s, " +
			"fairShareDelay: 1s, maximumDelay: 1s}"
		quiet = "dryRun: true}\neviction: {protected: true, protectedDrivers: true, minimumRun: 1s}"
		ranks = "{priorityOffset: 1, priorityFence: true}"
		molds = "queues: {a: {template: {}, parentTemplate: {template: {}}}}"
	)
	// Each is wanted as "line:key".
	for _, test := range [][2]string{
		{
			"preemption: {reclaim: none, " + tuned,
			"2:fenceAtMaximum 2:perJob 2:balance 2:utilization 2:pace 2:mostPerRound 2:deadZone 2:warning 2:round",
		},
		{"preemption: {" + tuned, "2:perJob 2:balance 2:pace 2:mostPerRound 2:deadZone 2:round"},
		{
			"preemption: {reclaim: fairShare, " + tuned,
			"2:fenceAtMaximum 2:balance 2:pace 2:mostPerRound 2:deadZone 2:round",
		},
		{"preemption: {reclaim: capacity, " + tuned, "2:fenceAtMaximum 2:perJob"},
		{
			"preemption: {reclaim: none, within: priority, " + tuned,
			"2:fenceAtMaximum 2:perJob 2:balance 2:utilization 2:pace 2:mostPerRound 2:deadZone",
		},
		{
			"preemption: {reclaim: capacity, pace: 1, mostPerRound: 1, balanceWarning: 1s}",
			"2:pace 2:mostPerRound 2:balanceWarning",
		},

		{
			"preemption: {" + inner,
			"2:withinSparesDrivers 2:withinMostPerRound 2:withinThreshold 3:protectedWithin 3:withinDelay",
		},
		{"preemption: {within: priority, " + inner, "2:withinMostPerRound"},
		{"preemption: {within: priority, round: 1s, " + inner, ""},
		{"preemption: {within: userLimit}", "2:within"},
		{"preemption: {within: userLimit}\ntemplate: {userLimit: {}}", ""},

		{
			"preemption: {reclaim: none}" + waits,
			"3:fence 3:fairShareThreshold 3:guaranteeDelay 3:fairShareDelay 3:maximumDelay",
		},
		{"preemption: {reclaim: fairShare, loweredMaximum: true}" + waits, ""},
		{"preemption: {" + quiet, ""},
		{
			"preemption: {reclaim: none, daemons: false, " + quiet,
			"2:dryRun 3:protected 3:protectedDrivers 3:minimumRun",
		},
		{"preemption: {perJob: false}\neviction: {fence: no}", ""},
		{"preemption: {reclaim: fairshar, perJob: true}", ""},

		{
			"queues:\n  a: {queueOrder: priority, queues: {b: {queues: {c: " + ranks + "}}}}\n  d: " + ranks,
			"4:priorityOffset 4:priorityFence",
		},
		{"queues: {a: {priorityOffset: 1, queueOrder: priority, queues: {}}}", "2:priorityOffset"},
		{"queues: {b: {guarantee: 10%}, a: " + ranks + "}", ""},

		{molds, "2:template 2:parentTemplate"},
		{molds + "\nplacement: [{queue: 'a.{user}', create: true}]", ""},
	} {
		text, want := test[0], test[1]
		_, report := policytest.ReadText(t, "version: 1\n"+text)
		var got []string
		for _, w := range report.Warnings() {
			key, _, _ := strings.Cut(w.Error(), `" has no effect without `)
			got = append(got, strings.Replace(strings.TrimPrefix(key, "policy:"), `: "`, ":", 1))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s\ngot  %s\nwant %s", text, strings.Join(got, " "), want)
		}
	}
}
