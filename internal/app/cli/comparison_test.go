package cli

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/allot-scheduler/allot/internal/host/sim"
)

func TestAComparisonHasOnePeriodInTheTerminalAndInJSON(t *testing.T) {
	t.Chdir("../../host/sim/testdata/comparison")
	args := []string{"simulate", "scenario.yaml", "--compare", "proposed/queues.yaml"}
	stdout, stderr, status := run(t, args...)
	if status != StatusOK {
		t.Fatalf("only the compared policy misses an expectation, but the status is %d: %s", status, stderr)
	}
	for want, count := range map[string]int{
		"from the first job's arrival at 10m0s to 4h10m": 1, " 3.5 0 0 7Gi 0 ": 2,
		"root.analytics last finish 1h10m 4h10m worse": 1, "1 notebook root.adhoc root.interns": 1,
		"1 of 1 expectation would be missed": 1,
	} {
		if strings.Count(spaced(stdout), want) != count {
			t.Errorf("%q is not there %d times:\n%s", want, count, stdout)
		}
	}

	stdout, _, _ = run(t, append(args, "--output", "json")...)
	var result sim.Result
	if err := json.Unmarshal([]byte(stdout), &result); err != nil {
		t.Fatal(err)
	}
	// The released fields are about each run by itself.
	if use := result.Queues[2].MeanUse["cpu"]; result.End != 6000 || use != 9.333 || len(result.Compared.Expect) != 0 {
		t.Errorf("the run ends at %v, analytics uses %v, and the other has %v", result.End, use, result.Compared.Expect)
	}
	if c := result.Comparison; c.End != result.Compared.End || c.Queues[2].Effect != sim.Worse {
		t.Errorf("the comparison is %+v", c)
	}
}
