package oracle

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
)

var further = flag.Int("further", 0, "with -hadoop, how many cases to run for each scheduler beyond the recorded ones")

const manual = "../../../docs/internals/hadoop.md"

func casesOf(t testing.TB, set string) (cases []*testCase) {
	if set == small {
		for _, c := range smallCases(t) {
			cases = append(cases, &c.testCase)
		}
		return cases
	}
	if set == startTimes {
		return starvationCases(t)
	}
	return drawCases(set, 0, randomCases)
}

func drawCases(scheduler string, firstSeed, count int) (cases []*testCase) {
	random := map[string]func(int) *testCase{fair: randomFair, capacity: randomCapacity}[scheduler]
	for i := range count {
		cases = append(cases, random(firstSeed+i))
	}
	return cases
}

// These rows of the manual count the cases of all causes together.
const (
	agreeing = "Agree"
	allowed  = "Agree once their causes are allowed for"
	cutShort = "Differ for a cause that ends the comparison"
	killed   = "Containers that Hadoop kills"
	evicted  = "Tasks that allot evicts"
)

// A cause can explain a difference that a new bug has made. The counts show that, since they then change.
func TestRandomCasesDifferOnlyAsTheManualSays(t *testing.T) {
	for column, set := range []string{fair, capacity} {
		t.Run(set, func(t *testing.T) {
			t.Parallel()
			cases := casesOf(t, set)
			answers := recorded(t, set, cases)
			counts := map[string]int{}
			for i, given := range cases {
				found, c := judge(t, given, answers[i])
				switch {
				case len(c.differences) > 0:
					t.Errorf("%s differs for no known cause. %s", given.Name, c.unexplained())
				case len(found) == 0:
					counts[agreeing]++
				case c.isCutShort:
					counts[cutShort]++
				default:
					counts[allowed]++
				}
				for _, name := range found {
					counts[name]++
				}
				if looks := answers[i].Looks; len(looks) > 0 && c.stated != nil {
					counts[killed] += kills(looks[len(looks)-1].Jobs)
					counts[evicted] += c.evicted
				}
			}
			expectInManual(t, answers[0].Hadoop, column, counts)
		})
	}
}

func TestFurtherCasesDifferOnlyForKnownCauses(t *testing.T) {
	needHadoop(t)
	if *further == 0 {
		t.Skip("this searches for new differences: run it with -args -hadoop -further 1500")
	}
	for _, scheduler := range []string{fair, capacity} {
		cases := drawCases(scheduler, randomCases, *further)
		for i, theirs := range askHadoop(t, cases) {
			if _, c := judge(t, cases[i], theirs); len(c.differences) > 0 {
				t.Errorf("%s differs for no known cause. %s", c.Name, c.unexplained())
			}
		}
	}
}

// expectInManual looks for a row for each cause, which has its name and then its counts for Fair and Capacity.
func expectInManual(t *testing.T, version string, column int, counts map[string]int) {
	text, err := os.ReadFile(manual)
	check(t, err)
	if !strings.Contains(string(text), "Hadoop "+version) {
		t.Errorf("the manual does not name Hadoop %s", version)
	}
	stated := map[string]string{}
	for line := range strings.Lines(string(text)) {
		if cells := strings.Split(line, "|"); len(cells) > 4 {
			stated[strings.Trim(cells[1], " `")] = strings.ReplaceAll(strings.TrimSpace(cells[2+column]), ",", "")
		}
	}
	names := []string{agreeing, allowed, cutShort, killed, evicted}
	for _, known := range causes {
		names = append(names, known.name)
	}
	for _, name := range names {
		if stated[name] != fmt.Sprint(counts[name]) {
			t.Errorf("the count for %s is %d, and the manual has %q", name, counts[name], stated[name])
		}
	}
}
