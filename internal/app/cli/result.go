package cli

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/allot-scheduler/allot/internal/host/sim"
	"github.com/allot-scheduler/allot/internal/observe/rough"
	"github.com/allot-scheduler/allot/internal/resource"
)

const maxRowsShown = 10

func describeResult(r *sim.Result) string {
	text := fmt.Sprintf("After %s of simulated time:\n\n", rough.Seconds(r.End)) +
		describeQueues(r.Queues) + describePlans(r.Plans) + describePlaceholders(r.Tasks) + describeDemand(r) +
		describeNodeGroups(r.NodeGroups) + describeBacklogs(r.Backlogs())
	var notes []string
	if r.Audited {
		notes = append(notes, "The audit found every promise kept.")
	}
	if len(r.Expect) > 0 && len(sim.Missed(r.Expect)) == 0 {
		notes = append(notes, "Every expectation is met.")
	}
	if len(notes) > 0 {
		text += "\n" + strings.Join(notes, " ") + "\n"
	}
	return text
}

func resourcesBesidesPods(amounts map[string]float64) []string {
	names := slices.Sorted(maps.Keys(amounts))
	return slices.DeleteFunc(names, func(name string) bool { return name == resource.PodsName })
}

func resourceHeader(name string) string {
	return strings.ToUpper(strings.Replace(name, resource.GPUName, "gpu", 1))
}

func describeQueues(queues []sim.QueueResult) string {
	used := resourcesBesidesPods(queues[0].MeanUse)
	if len(used) == 0 {
		used = slices.Collect(maps.Keys(queues[0].MeanUse))
	}
	header := []string{"QUEUE", "RUNNING", "FINISHED", "PENDING", "NEEDS NODE", "EVICTED", "WAIT P50", "WAIT P95"}
	for _, name := range used {
		header = append(header, "MEAN "+resourceHeader(name))
	}
	rows := [][]string{header}
	for _, q := range queues {
		row := []string{indented(q.Queue)}
		for _, count := range []int{q.Running, q.Finished, q.Pending, q.NeedsNode, q.Evicted} {
			row = append(row, strconv.Itoa(count))
		}
		if q.WaitP50 == nil {
			row = append(row, "", "")
		} else {
			row = append(row, rough.Seconds(*q.WaitP50), rough.Seconds(*q.WaitP95))
		}
		for _, name := range used {
			row = append(row, rough.Mean(name, q.MeanUse[name]))
		}
		rows = append(rows, row)
	}
	return columns(rows)
}

// describePlans sums up the plans by the queue that they were for, and their rule.
func describePlans(plans []*sim.PlanResult) string {
	type sum struct{ plans, victims, cancelled int }
	sums := map[[2]string]sum{}
	for _, p := range plans {
		key := [2]string{p.Queue, p.Rule}
		if slices.ContainsFunc(p.Victims, func(v sim.PlanTask) bool { return v.MovesTo != "" }) {
			key[1] += ", with moves"
		}
		if p.DryRun {
			key[1] += " (dry run)"
		}
		s := sums[key]
		s.plans++
		s.victims += len(p.Victims)
		if p.CancelReason != "" {
			s.cancelled++
		}
		sums[key] = s
	}
	if len(sums) == 0 {
		return ""
	}
	rows := [][]string{{"PREEMPTED FOR", "RULE", "PREEMPTIONS", "VICTIMS", "CANCELLED"}}
	inOrder := func(a, b [2]string) int { return slices.Compare(a[:], b[:]) }
	for _, key := range slices.SortedFunc(maps.Keys(sums), inOrder) {
		s := sums[key]
		counts := []string{strconv.Itoa(s.plans), strconv.Itoa(s.victims), strconv.Itoa(s.cancelled)}
		rows = append(rows, append(key[:], counts...))
	}
	return "\n" + columns(rows)
}

// describePlaceholders lists the task groups whose members have not all come.
func describePlaceholders(tasks []sim.TaskResult) string {
	var rows [][]string
	for _, t := range tasks {
		if t.Placeholders+t.PlaceholdersExpired > 0 {
			left, expired := strconv.Itoa(t.Placeholders), strconv.Itoa(t.PlaceholdersExpired)
			rows = append(rows, []string{t.Queue, t.Job + "/" + t.Task, left, expired})
		}
	}
	if len(rows) == 0 {
		return ""
	}
	return "\n" + firstRows([]string{"QUEUE", "PLACEHOLDERS FOR", "LEFT", "EXPIRED"}, rows, maxRowsShown, "task group")
}

func describeNodeGroups(groups []sim.NodeGroupResult) string {
	if len(groups) == 0 {
		return ""
	}
	rows := [][]string{{"NODE GROUP", "PEAK", "AT THE END", "BOUGHT", "NEVER USED", "NODE HOURS"}}
	for _, g := range groups {
		row := []string{g.Name}
		for _, count := range []int{g.Peak, g.End, g.Bought, g.Unused} {
			row = append(row, strconv.Itoa(count))
		}
		rows = append(rows, append(row, strconv.FormatFloat(g.NodeHours, 'f', 1, 64)))
	}
	return "\n" + columns(rows)
}

// describeDemand shows what an autoscaler would have been asked for, and when.
func describeDemand(r *sim.Result) string {
	root := r.Queues[0]
	if root.ScaleUpRequests == 0 {
		return ""
	}
	names := resourcesBesidesPods(root.PeakDemand)
	header := []string{"PEAK DEMAND FROM", "NEEDS NODE"}
	for _, name := range names {
		header = append(header, resourceHeader(name))
	}
	rows := [][]string{header}
	for _, step := range r.DemandSummary {
		row := []string{rough.Seconds(step.At), strconv.Itoa(step.NeedsNode)}
		for _, name := range names {
			row = append(row, rough.Amount(name, step.Resources[name]))
		}
		rows = append(rows, row)
	}
	subject := "An autoscaler would have had"
	if len(r.NodeGroups) > 0 {
		subject = "The autoscaler had"
	}
	total := fmt.Sprintf("%s %s, with %d withdrawn.", subject,
		rough.Count(root.ScaleUpRequests, "scale-up request"), root.ScaleUpsWithdrawn)
	if r.DemandIsSampled {
		total += " In so large a run, demand is sampled."
	}
	return "\n" + columns(rows) + total + "\n"
}

func describeBacklogs(backlogs []*sim.Backlog) string {
	if len(backlogs) == 0 {
		return ""
	}
	var rows [][]string
	for _, b := range backlogs {
		rows = append(rows, []string{b.Queue, strconv.Itoa(b.Pending), b.Example, b.Reason})
	}
	return "\n" + firstRows([]string{"QUEUE", "PENDING", "SUCH AS", "WAITS BECAUSE"}, rows, maxRowsShown, "reason")
}
