package engine_test

import (
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

var bugs = flag.Bool("bugs", false, "put each reported bug into a copy of the engine, and see the tests catch it")

type edit struct{ file, from, to string }

// Each of these is a bug that has been reported against another scheduler, with the promise that it breaks.
var reportedBugs = []struct {
	name, promise string
	edits         []edit
}{
	{"YUNIKORN-3442 victims are trimmed by resources after the check", "No wasted eviction", []edit{{
		"planner.go", "	s.commit(u, spots)\n",
		`	s.giveBack(0, func() bool {
			return !slices.ContainsFunc(spots, func(on spot) bool { return !on.node.Capacity.Covers(on.node.load(later)) }) &&
				!slices.ContainsFunc(u.job().payer.accounts, func(a *account) bool { _, over := a.maximum.Stops(resource.Vector{}, a.load(later)); return over })
		})
		s.commit(u, spots)
		`,
	}}},
	{"YARN-11428 the search ends once the node has room", "No missed plan", []edit{{
		"search.go", "if u := g.unit; u != nil && !reason.refuses() {", "if u := g.unit; u != nil && false {",
	}}},
	{"YUNIKORN-3148 every task is shown the whole of the quota", "Demand is exact", []edit{{
		"demand.go", "	reason.QuotaCommitted, reason.Reserved =", "	e.rollback(0)\n	reason.QuotaCommitted, reason.Reserved =",
	}}},
	{"YARN-6081 a hold is taken off its queue's need", "No missed plan", []edit{{
		"capacity.go", "		root.Allocate(",
		"for _, h := range p.holds.list { d := demands[h.class.leaf()]; d.Used, d.Pending = max(d.Used-h.class.ask.used.Get(id), 0), 0 }\nroot.Allocate(",
	}}},
	{"YARN-6081 a task counts both as held and as waiting", "Evictions stop", []edit{{
		"capacity.go", "pending[leaf].Get(id)\n", "pending[leaf].Get(id)+leaf.planned.Get(id)+leaf.held.Get(id)\n",
	}}},
	{"YARN-9041 the search for a cheaper victim loses the driver", "No missed plan", []edit{{
		"search.go", "		s.scruples, s.spentHere = scruples, 0\n", "		s.scruples, s.spentHere = scruples, 0\n		s.scruples.ended = true\n",
	}}},
}

func TestReportedBugsAreCaught(t *testing.T) {
	if !*bugs {
		t.Skip("this builds the engine once for each: run it with -args -bugs")
	}
	for _, bug := range reportedBugs {
		t.Run(bug.name, func(t *testing.T) {
			test := exec.CommandContext(t.Context(), "go", "test", "-overlay", overlay(t, bug.edits), "-run", "BruteForce", ".", "-args", "-crowds", "20000")
			output, _ := test.CombinedOutput()
			if !strings.Contains(string(output), `"`+bug.promise+`" is broken`) {
				t.Errorf("the tests do not find %q broken:\n%s", bug.promise, output)
			}
			t.Logf("%s", output)
		})
	}
}

func overlay(t *testing.T, edits []edit) (path string) {
	directory, replaced := t.TempDir(), map[string]string{}
	write := func(name string, content []byte) string {
		if err := os.WriteFile(filepath.Join(directory, name), content, 0o600); err != nil {
			t.Fatal(err)
		}
		return filepath.Join(directory, name)
	}
	for _, e := range edits {
		source, err := os.ReadFile(e.file)
		if err != nil || strings.Count(string(source), e.from) != 1 {
			t.Fatalf("%s does not have %q exactly once: %v", e.file, e.from, err)
		}
		replaced[e.file] = write(e.file, []byte(strings.Replace(string(source), e.from, e.to, 1)))
	}
	config, err := json.Marshal(map[string]any{"Replace": replaced})
	if err != nil {
		t.Fatal(err)
	}
	return write("overlay.json", config)
}
