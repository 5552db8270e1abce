package engine_test

import (
	"flag"
	"regexp"
	"testing"

	"github.com/allot-scheduler/allot/internal/dev/plant"
)

var bugs = flag.Bool("bugs", false, "put each reported bug into a copy of the engine, and see the tests catch it")

type edit struct{ file, from, to string }

// Each of these is a bug that has been reported against another scheduler, with the promise that it breaks. Where it
// breaks several, the seeds decide which is found first.
var reportedBugs = []struct {
	name, promise string
	edits         []edit
}{
	{"YUNIKORN-3442 victims are trimmed by resources after the check", "No wasted eviction", []edit{{
		"preempt/planner.go", "		return nil, s.failure()\n	}\n",
		`return nil, s.failure()
		}
		s.reprieve(0, nil, func() bool {
			overfills := func(a state.Assignment) bool { return !a.Node.Capacity.Covers(a.Node.Load(state.Projected)) }
			isOver := func(a *state.Account) bool {
				_, stops := a.Maximum.Stops(a.Load(state.Projected).Sub(s.asks), s.asks)
				return stops
			}
			return !slices.ContainsFunc(assignments, overfills) && !slices.ContainsFunc(s.class.Path.Accounts, isOver)
		})
		`,
	}}},
	{"YARN-11428 the search ends once the node has the resources", "No missed plan", []edit{{
		"preempt/clear.go", "if g.entry == nil {", "if true {",
	}}},
	{"YUNIKORN-3148 every task is shown the whole of the quota", "Demand is exact", []edit{{
		"demand/trial.go", "t.judge.Try(", "t.judge.Probe(",
	}}},
	{"YARN-6081 a reservation is taken off its queue's need", "No missed plan|Evictions stop", []edit{{
		"share/ideal.go", "	if q.Settings.Preemption.Protected {",
		`for _, u := range x.pending.ByUrgency() {
			if u.IsQueued() && u.Job().Queue == q && u.Tasks[0].NominatedNode() != nil {
				d.used, wanted = max(d.used-u.Entries[0].Ask.Used.Get(id), 0), 0
				d.wanted = 0
			}
		}
		if q.Settings.Preemption.Protected {`,
	}}},
	{"YARN-6081 a task counts both as reserved and as waiting", "Evictions stop", []edit{{
		"share/ideal.go", "wanted.Get(id))\n",
		"wanted.Get(id)+q.Planned.Get(id)+q.Load(state.Current).Sub(q.Used).Get(id))\n",
	}}},
	{"YARN-9041 the search for a cheaper victim loses the driver", "No missed plan", []edit{{
		"preempt/clear.go", "		defer s.deselectFrom(before)\n",
		"s.exclusions.ended = true\ndefer s.deselectFrom(before)\n",
	}}},
	{"PBS forum 533 a reservation puts off a higher job", "Nothing starves", []edit{{
		"reserve/renewal.go", "renewal.outrankers = rs.pending.Outrankers(lowest)", "",
	}}},
	{"Kubernetes 106780 a preemptor starts only to be evicted", "No wasted eviction", []edit{{
		"takeovers.go", "if takeover == nil {", "if true {",
	}}},
	{"Kueue 15373 a gang's workers take its leader's node", "Nothing idles", []edit{{
		"fit/start.go", "if !fits && placedAny &&", "if false && placedAny &&",
	}}},
	{"Volcano 4637 a gang's victims are picked member by member", "Least harm", []edit{{
		"preempt/together.go", "if isPlain ||", "if isPlain || first.assignments != nil ||",
	}}},
	{"Kueue 410 a preemption takes victims under one rule only", "No missed plan", []edit{{
		"preempt/mixed.go", "if !r.IsReclaim() {", "if true {",
	}}},
	{"scheduler-plugins 73 one large pod keeps what it has borrowed", "No missed plan", []edit{{
		"preempt/overshoot.go", "return c.Policy.Preemption.Overshoot &&", "return false &&",
	}}},
	{"KAI 374 a share that cannot be used stays with whoever came first", "Evictions stop", []edit{{
		"preempt/entitlements.go", "bool {\n	return q.Parent != nil &&", "bool {\n	return false &&",
	}}},
	{"Flux 1210 hopeless reservations use all the places", "Nothing starves", []edit{{
		"reserve/displace.go", "return o.hasSpare &&", "return false &&",
	}}},
	{"Volcano 3681 a pod behind a slow one is no demand", "Demand is exact", []edit{{
		"reserve/slow.go", "if freeAt.Sub(now) <= model.SlowWait {", "if true {",
	}}},
}

func TestReportedBugsAreCaught(t *testing.T) {
	if !*bugs {
		t.Skip("this builds the engine once for each: run it with -args -bugs")
	}
	for _, bug := range reportedBugs {
		t.Run(bug.name, func(t *testing.T) {
			var edits []plant.Edit
			for _, e := range bug.edits {
				edits = append(edits, plant.Edit{File: e.file, From: e.from, To: e.to})
			}
			broken := regexp.MustCompile(`"(` + bug.promise + `)" is broken`)
			output := plant.Test(t, edits, "BruteForce|KeepEveryPromise|Hopeless", "-crowds", "20000")
			// Some bugs show in one random cluster of a hundred, and all the others would wait for so many.
			if !broken.Match(output) {
				output = plant.Test(t, edits, "RandomClustersKeepEveryPromise", "-seeds", "600")
			}
			if !broken.Match(output) {
				t.Errorf("the tests do not find %q broken:\n%s", bug.promise, output)
			}
			t.Logf("%s", output)
		})
	}
}
