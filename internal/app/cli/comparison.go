package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/allot-scheduler/allot/internal/host/sim"
	"github.com/allot-scheduler/allot/internal/observe/rough"
)

const maxChangesShown = 40

// describeComparison shows each run over the period that both share, and then what differs.
func describeComparison(r *sim.Result, policies []string, describe func(*sim.Result) string) string {
	c, own, other := r.Comparison, oneLine(policies[0]), oneLine(policies[1])
	text := fmt.Sprintf("Both runs are measured from the first job's arrival at %s to %s.\n",
		rough.Seconds(c.Start), rough.Seconds(c.End))
	ends := []float64{r.End, r.Compared.End}
	if i := slices.IndexFunc(ends, func(end float64) bool { return end < c.End }); i >= 0 {
		text += fmt.Sprintf("Under %s the run ends at %s, and what still runs or waits goes on.\n",
			oneLine(policies[i]), rough.Seconds(ends[i]))
	}
	text += fmt.Sprintf("\nUnder %s. %s\nUnder %s. %s", own, describe(c.Runs[0]), other, describe(c.Runs[1]))
	text += fmt.Sprintf("\nFrom %s to %s:\n\n", own, other) + describeEffects(c) + describePlacements(c.Placements)
	if missed := sim.Missed(c.Expect); len(missed) > 0 {
		text += fmt.Sprintf("\nUnder %s, %d of %s would be missed:\n",
			other, len(missed), rough.Count(len(c.Expect), "expectation"))
		var misses strings.Builder
		for _, v := range missed {
			misses.WriteString(describeMiss(v))
		}
		text += misses.String()
	}
	return text
}

var figureTitles = map[string]string{
	sim.MeanUse: "mean use of", sim.LostWork: "lost hours of", sim.LastFinish: "last finish", sim.MeanWait: "mean wait",
	sim.WaitP50: "wait p50", sim.WaitP95: "wait p95", sim.NodeHours: "node hours",
}

// effectRows has a row for each figure that gets better or worse.
func effectRows(subject string, figures ...sim.Figure) (rows [][]string) {
	for _, f := range figures {
		if f.Effect == "" {
			continue
		}
		title := strings.TrimSpace(cmp.Or(figureTitles[f.Name], f.Name) + " " + rough.Resource(f.Resource))
		rows = append(rows, []string{subject, title, f.Format(f.Own), f.Format(f.Compared), string(f.Effect)})
		subject = " "
	}
	return rows
}

func describeEffects(c *sim.Comparison) string {
	var rows [][]string
	if c.NodeHours != nil {
		rows = effectRows("(the cluster)", *c.NodeHours)
	}
	for _, q := range c.Queues {
		rows = append(rows, effectRows(q.Queue, q.Figures...)...)
	}
	if len(rows) == 0 {
		return "No queue that keeps its jobs does better or worse.\n"
	}
	return firstRows([]string{"QUEUE", "FIGURE", "FROM", "TO", "WHICH IS"}, rows, maxChangesShown, "change")
}

func describePlacements(placements []*sim.Placement) string {
	if len(placements) == 0 {
		return ""
	}
	var rows [][]string
	for _, p := range placements {
		rows = append(rows, []string{
			strconv.Itoa(p.Jobs), p.Examples[0], cmp.Or(p.From, "(refused)"), cmp.Or(p.To, "(refused)"),
			string(p.Effect),
		})
	}
	header := []string{"JOBS PLACED OTHERWISE", "SUCH AS", "FROM", "TO", "WHICH IS"}
	return "\n" + firstRows(header, rows, maxRowsShown, "pair")
}
