package sim

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/allot-scheduler/allot/internal/host/sim/scenario"
	"github.com/allot-scheduler/allot/internal/policy/policyfile/policytest"
	"github.com/allot-scheduler/allot/internal/text/diag"
)

func read(t testing.TB, path string) *scenario.Scenario {
	var report diag.Report
	s := scenario.Read(path, &report)
	if s == nil {
		t.Fatal(report.Err())
	}
	return s
}

func readText(t *testing.T, text string) *scenario.Scenario {
	path := filepath.Join(t.TempDir(), "s.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return read(t, path)
}

func run(t *testing.T, s *scenario.Scenario) *Result {
	t.Helper()
	result, err := Run(t.Context(), s, Options{Audit: true})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// meetExpectations runs a scenario under the auditor, and wants the same result under the conversion of its policy.
func meetExpectations(t *testing.T, path string) {
	s := read(t, path)
	result, err := Run(t.Context(), s, Options{Audit: true})
	if err != nil || len(result.Expect) == 0 {
		t.Fatalf("it has failed, or expects nothing: %v", err)
	}
	for _, verdict := range result.Expect {
		if !verdict.Met {
			t.Errorf("%+v", verdict)
		}
	}
	s.Policy, _ = policytest.Read(t, map[string]string{"policy": policytest.Convert(t, s.Policy)})
	converted, err := Run(t.Context(), s, Options{})
	if err != nil {
		t.Fatal(err)
	}
	// The statuses point into the policies, which have different files and lines.
	result.Audited, result.Statuses, converted.Statuses = false, nil, nil
	if !reflect.DeepEqual(result, converted) {
		t.Error("the converted policy gives another result")
	}
}

func TestScenarios(t *testing.T) {
	paths := []string{"../../../examples/three-teams.yaml", "../../../examples/gpus.yaml"}
	for _, pattern := range []string{
		"../../../examples/bug-reports/*/scenario.yaml", "testdata/defaults/*/scenario.yaml", "testdata/*.yaml",
		"testdata/owed/*/scenario.yaml", "../../../examples/past-use/scenario.yaml",
		"testdata/yunikorn/*.yaml", "testdata/fair/*.yaml", "testdata/capacity/*.yaml",
	} {
		found, err := filepath.Glob(pattern)
		if len(found) == 0 {
			t.Errorf("%s matches nothing: %v", pattern, err)
		}
		paths = append(paths, found...)
	}
	for _, path := range paths {
		t.Run(strings.TrimPrefix(path, "testdata/"), func(t *testing.T) { meetExpectations(t, path) })
	}
}

func sharedScenario(t testing.TB, name string) string {
	path := filepath.Join("../../../../shared/scenarios", name, "scenario.yaml")
	if _, err := os.Stat(path); err != nil {
		t.Skip("the collection of scenarios and traces is not beside this checkout")
	}
	return path
}

var traces = flag.Bool("traces", false, "also run the studies of real traces, which take minutes")

func sharedTrace(t testing.TB, name string) string {
	if !*traces {
		t.Skip("this replays a real trace: run it with -args -traces")
	}
	return sharedScenario(t, name)
}

func TestSharedTraces(t *testing.T) {
	for _, name := range []string{"openb-burst", "itp-ten-tenants"} {
		t.Run(name, func(t *testing.T) { meetExpectations(t, sharedTrace(t, name)) })
	}
}

func TestSharedScenarios(t *testing.T) {
	for _, name := range []string{
		"anti-affinity-victim", "autoscaler-demand", "driver-as-last-resort", "driver-spared", "lone-queue-reservation",
		"queue-bound-starvation",
	} {
		t.Run(name, func(t *testing.T) { meetExpectations(t, sharedScenario(t, name)) })
	}
}

func TestQueuesReportUseAndWaits(t *testing.T) {
	// The tasks of a start after 0, 10, 20 and 30 s. That of b has waited for 80 s when the run ends.
	result, err := Run(t.Context(), readText(t, `
until: 100s
nodes: [{resources: {cpu: 2}}]
jobs:
  - {name: a, queue: p.a, at: 20s, tasks: [{count: 4, duration: 10s, resources: {cpu: 1500m}}]}
  - {name: b, queue: p.b, at: 20s, tasks: [{resources: {cpu: 3}}]}
  - {name: never, queue: idle, at: 101s, tasks: [{}]}
`), Options{})
	if err != nil {
		t.Fatal(err)
	}
	const idle, busy = `"use":{},"meanUse":{},`, `"use":{},"meanUse":{"cpu":0.75,"pods":0.5},`
	for i, want := range [][3]string{
		{`"root","running":0,"finished":4,"pending":1,"needsNode":1,`, busy, `"waitP50":20,"waitP95":80,`},
		{`"root.idle","running":0,"finished":0,"pending":0,"needsNode":0,`, idle, `"waitP50":null,"waitP95":null,`},
		{`"root.p","running":0,"finished":4,"pending":1,"needsNode":1,`, busy, `"waitP50":20,"waitP95":80,`},
		{`"root.p.a","running":0,"finished":4,"pending":0,"needsNode":0,`, busy, `"waitP50":10,"waitP95":30,`},
	} {
		got, _ := json.Marshal(result.Queues[i])
		hasCounts := strings.HasPrefix(string(got), `{"queue":`+want[0]+`"evicted":0,`)
		hasFigures := strings.Contains(string(got), want[1]+want[2]) && strings.Contains(string(got), `"lostWork":{}`)
		if !hasCounts || !hasFigures {
			t.Errorf("got %s", got)
		}
	}
}

func TestRunsThatCannotGoOn(t *testing.T) {
	for _, c := range []struct{ text, want string }{
		{"nodes: [{resources: {cpu: 1}}]\n" +
			"jobs: [{name: j, tasks: [{count: 9, duration: 36000d, resources: {cpu: 1}}]}]", "more than 190 years"},
		{"jobs: []\nnodes: [{count: 5000, resources: {memory: 1Pi}}]", "s.yaml:2: the cluster's total"},
		{"jobs: []\nnodes: [{resources: {}}]\nevents:\n- {at: 1, remove: node}\n- {at: 2, drain: node}",
			"s.yaml:5: node node has been removed"},
	} {
		_, err := Run(t.Context(), readText(t, c.text), Options{})
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
}

func TestRunReportsProgressAndCanBeInterrupted(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var last Progress
	_, err := Run(ctx, read(t, "testdata/driver.yaml"), Options{Progress: func(p Progress) {
		last = p
		if p.Now > 0 {
			cancel()
		}
	}})
	if !errors.Is(err, context.Canceled) || last.Now.Seconds() != 50 || last.Started != 8 || last.Tasks != 12 {
		t.Errorf("got %v after %+v", err, last)
	}
}
