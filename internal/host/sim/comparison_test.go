package sim

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/allot-scheduler/allot/internal/policy/policyfile"
	"github.com/allot-scheduler/allot/internal/text/diag"
)

// compareText runs a scenario under the first policy, and compares it with the second.
func compareText(t *testing.T, text string, policies ...string) *Result {
	var paths []string
	for _, p := range policies {
		path := filepath.Join(t.TempDir(), "queues.yaml")
		if err := os.WriteFile(path, []byte("version: 1\n"+p), 0o600); err != nil {
			t.Fatal(err)
		}
		paths = append(paths, path)
	}
	s := readText(t, fmt.Sprintf("queues: %q\n%s", paths[0], text))
	var report diag.Report
	other := policyfile.Read(policyfile.Source{Path: paths[1]}, &report)
	if other == nil {
		t.Fatal(report.Err())
	}
	result, err := Compare(t.Context(), s, s.Under(other), Options{Audit: true})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// marks lists the figures that have an effect.
func marks(figures []Figure) string {
	var marked []string
	for _, f := range figures {
		if f.Effect != "" {
			marked = append(marked, fmt.Sprint(f.Name, " ", f.Effect))
		}
	}
	return strings.Join(marked, ", ")
}

func (c *Comparison) queue(path string) QueueComparison {
	return c.Queues[slices.IndexFunc(c.Queues, func(q QueueComparison) bool { return q.Queue == path })]
}

func (q QueueComparison) values(name string) string {
	f := q.Figures[slices.IndexFunc(q.Figures, func(f Figure) bool { return f.Name == name })]
	return f.Format(f.Own) + " " + f.Format(f.Compared)
}

const (
	fourCores = "nodes: [{name: n, resources: {cpu: 4}}]\n"
	uncapped  = "queues: {a: {}, b: {}}"
	capped    = "queues: {a: {maximum: {cpu: 1}}, b: {}}"
)

func TestAComparisonMeasuresBothRunsOverOnePeriod(t *testing.T) {
	const text = fourCores + `jobs:
  - {name: batch, queue: a, at: 1h, tasks: [{count: 2, duration: 1h, resources: {cpu: 1}}]}
  - {name: service, queue: b, at: 1h, tasks: [{resources: {cpu: 1}}]}
  - {name: stuck, queue: b, at: 1h, tasks: [{count: 2, resources: {cpu: 5}}]}`
	for _, policies := range [][]string{{uncapped, capped}, {capped, uncapped}} {
		result := compareText(t, text, policies...)
		c := result.Comparison
		a, b := c.queue("root.a"), c.queue("root.b")
		if c.Start != 3600 || c.End != 3*3600 || a.values(MeanUse) != "1 1" {
			t.Errorf("from %v to %v the same work uses %s", c.Start, c.End, a.values(MeanUse))
		}
		// What runs or waits for ever does so for as long in both runs.
		if b.values(MeanUse) != "1 1" || b.values(WaitP50) != "2h0m 2h0m" || b.Effect != "" {
			t.Errorf("b uses %s, waits %s and has %s", b.values(MeanUse), b.values(WaitP50), marks(b.Figures))
		}
		short := result
		if policies[0] == capped {
			short = result.Compared
		}
		if short.End != 2*3600 || short.Queues[1].MeanUse["cpu"] != 2 {
			t.Errorf("the shorter run's own result has the end %v and the use %v", short.End, short.Queues[1].MeanUse)
		}
	}
}

func TestAComparisonMarksOnlyWhatIsSurelyBetterOrWorse(t *testing.T) {
	const protected = "eviction: {guaranteeDelay: 0s}\nqueues: {a: {}, b: {guarantee: {cpu: 4}}}"
	for name, c := range map[string]struct{ jobs, own, other, want string }{
		"the same work finishes later": {
			"jobs: [{name: j, queue: a, tasks: [{count: 2, duration: 1h, resources: {cpu: 1}}]}]",
			uncapped, capped, "lastFinish worse, waitP95 worse",
		},
		"less work finishes, and earlier": {
			`jobs: [{name: j, queue: a, tasks: [{name: s, duration: 1h, resources: {cpu: 1}},
                                    {name: l, duration: 2h, resources: {cpu: 2}}]}]`,
			uncapped, capped, "finished worse, pending worse, waitP95 worse, meanUse worse",
		},
		"a service is capped": {
			"until: 1h\njobs: [{name: j, queue: a, tasks: [{count: 3, resources: {cpu: 1}}]}]",
			uncapped, capped, "running worse, pending worse, waitP50 worse, waitP95 worse, meanUse worse",
		},
		"the use grows by work that is done twice": {
			`jobs: [{name: j, queue: a, tasks: [{duration: 2h, resources: {cpu: 4}}]},
       {name: k, queue: b, at: 1h, tasks: [{duration: 1h, resources: {cpu: 4}}]}]`,
			"preemption: {reclaim: none}\n" + uncapped, protected,
			"evicted worse, lastFinish worse, waitP95 worse, lostWork worse",
		},
		"fewer tasks are pending, since their driver never starts": {
			`until: 1h
jobs: [{name: j, queue: a, tasks: [{name: d, driver: true, resources: {cpu: 2}},
                                   {name: w, count: 9, resources: {cpu: 2}}]}]`,
			uncapped, capped, "running worse, meanUse worse",
		},
	} {
		t.Run(name, func(t *testing.T) {
			q := compareText(t, fourCores+c.jobs, c.own, c.other).Comparison.queue("root.a")
			if got := marks(q.Figures); got != c.want || q.Effect != Worse {
				t.Errorf("it is %s, with %s", q.Effect, got)
			}
			q = compareText(t, fourCores+c.jobs, c.other, c.own).Comparison.queue("root.a")
			if got := marks(q.Figures); got != strings.ReplaceAll(c.want, "worse", "better") || q.Effect != Better {
				t.Errorf("the other way round it is %s, with %s", q.Effect, got)
			}
		})
	}
}

func TestAComparisonFollowsJobsIntoOtherQueues(t *testing.T) {
	const tree = "queues: {team: {queues: {a: {}, ab: {maximum: {cpu: 1}}}}, b: {}}\n"
	const rules = `placement:
  - {reject: true, when: {users: [eve]}}
  - {queue: team.ab, when: {users: [ann]}}
  - {queue: "{requested}"}`
	result := compareText(t, fourCores+`jobs:
  - {name: stays, queue: b, tasks: [{name: x, duration: 1h}, {name: y, duration: 1h}]}
  - {name: moves, queue: team.a, user: ann, tasks: [{count: 2, duration: 1h, resources: {cpu: 1}}]}
  - {name: refused, queue: b, user: eve, tasks: [{duration: 1h}]}
expect: [{queue: team.a, finished: 2}]`, tree, tree+rules)
	c := result.Comparison
	var got []string
	for _, p := range slices.Concat(c.Placements, result.Redirected, result.Compared.Redirected) {
		got = append(got, fmt.Sprintf("%v %s>%s %s", p.Examples, p.From, p.To, marks(p.Figures)))
	}
	want := []string{
		"[refused] root.b> finished worse, pending worse, meanWait worse",
		"[moves] root.team.a>root.team.ab meanWait worse",
		"[refused] b> ", "[moves] team.a>root.team.ab ",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	for path, has := range map[string]bool{"root.team": false, "root.team.a": true, "root.team.ab": true} {
		if q := c.queue(path); q.HasOtherJobs != has || has != (q.Effect == "") {
			t.Errorf("%s has other jobs: %v, and is %q", path, q.HasOtherJobs, q.Effect)
		}
	}
	if len(Missed(result.Expect)) != 0 || len(Missed(c.Expect)) != 1 {
		t.Errorf("the verdicts are %v and %v", result.Expect, c.Expect)
	}
}

func TestAComparisonCountsNodeHoursOverOnePeriod(t *testing.T) {
	result := compareText(t, `nodes: [{name: n, count: 1, resources: {cpu: 4}, autoscale: {max: 1}}]
jobs: [{name: j, queue: a, tasks: [{count: 2, duration: 1h, resources: {cpu: 1}}]}]`, uncapped, capped)
	if f := result.Comparison.NodeHours; *f.Own != *f.Compared || *f.Own < 2 || f.Effect != "" {
		t.Errorf("a node that is always there has %v and %v hours", *f.Own, *f.Compared)
	}
}
