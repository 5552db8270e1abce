package oracle

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
)

// startTimes is the set that has YARN-11428 at many start times of the ResourceManager.
const startTimes = "start-times"

func starvationCases(t testing.TB) (cases []*testCase) {
	all := casesOf(t, small)
	report := all[slices.IndexFunc(all, func(c *testCase) bool { return c.Name == "yarn-11428" })]
	random := rand.New(rand.NewPCG(11428, 0))
	for i := range 100 {
		const year = 365 * 24 * 3600 * 1000
		c := *report
		c.Name, c.Started = fmt.Sprint(report.Name, "-", i), 50*year+random.IntN(year)
		cases = append(cases, &c)
	}
	return cases
}

func TestHadoopStarvesTheLateJobAsOftenAsTheManualSays(t *testing.T) {
	cases, starved := starvationCases(t), 0
	for _, a := range recorded(t, startTimes, cases) {
		atEnd := a.Looks[len(a.Looks)-1].Jobs
		if atEnd[len(atEnd)-1].Running == 0 {
			starved++
		}
	}
	text, err := os.ReadFile(manual)
	check(t, err)
	if claim := fmt.Sprintf("at %d of %d start times", starved, len(cases)); !strings.Contains(string(text), claim) {
		t.Errorf("the manual does not say %q", claim)
	}
}
