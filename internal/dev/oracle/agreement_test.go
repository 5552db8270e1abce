package oracle

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

const manual = "../../../docs/hadoop.md"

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
	random := map[string]func(int) *testCase{fair: randomFair, capacity: randomCapacity}[set]
	for seed := range randomCases {
		cases = append(cases, random(seed))
	}
	return cases
}

// agreeing is the row of the manual that counts the cases without a difference.
const agreeing = "Agree"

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
				if len(c.differences) > 0 {
					t.Errorf("%s differs for no known cause. %s", given.Name, c.unexplained())
				} else if len(found) == 0 {
					counts[agreeing]++
				}
				for _, name := range found {
					counts[name]++
				}
			}
			expectInManual(t, answers[0].Hadoop, column, counts)
		})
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
			stated[strings.Trim(cells[1], " `")] = strings.TrimSpace(cells[2+column])
		}
	}
	names := []string{agreeing}
	for _, known := range causes {
		names = append(names, known.name)
	}
	for _, name := range names {
		if stated[name] != fmt.Sprint(counts[name]) {
			t.Errorf("the count for %s is %d, and the manual has %q", name, counts[name], stated[name])
		}
	}
}
