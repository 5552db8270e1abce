package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/allot-scheduler/allot/internal/observe/explain"
	"github.com/allot-scheduler/allot/internal/observe/rough"
	"github.com/allot-scheduler/allot/internal/observe/view"
	"github.com/allot-scheduler/allot/internal/resource"
)

func newQueuesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "queues [QUEUE]",
		Short: "Show what each queue uses, and what it is entitled to",
		Long: "Show what each queue uses, and what it is entitled to. With QUEUE, show only that subtree.\n" +
			"A job is any group of pods that allot counts together, such as a Job's or a Deployment's.\n\n" +
			finding,
		Example: "  allot queues\n  allot queues root.analytics --output json",
		Args:    cobra.MaximumNArgs(1),
	}
	target := addTarget(cmd)
	cmd.ValidArgsFunction = target.completeQueue
	show := addOutput(cmd, "table")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		allot, err := target.allot(cmd.Context())
		if err != nil {
			return err
		}
		queues, err := allot.Queues(cmd.Context())
		if err == nil && len(args) == 1 {
			queues, err = (&view.Tree{Queues: queues}).Subtree(args[0])
		}
		if err != nil {
			return err
		}
		return show(map[string]any{"queues": queues}, func() string {
			return describeLiveQueues(queues) + describePastUse(queues) + describeBudgets(queues)
		})
	}
	return cmd
}

// describeLiveQueues has a line for each resource that a queue uses, asks for or is limited in.
func describeLiveQueues(queues []view.Queue) string {
	rows := [][]string{{"QUEUE", "JOBS", "RESOURCE", "USED", "GUARANTEE", "SHARE", "MAXIMUM", "WAITING", "DEMAND"}}
	for _, q := range queues {
		name, jobs := indented(q.Path), strconv.Itoa(q.Jobs)
		if q.State != "active" {
			name += " (" + q.State + ")"
		}
		if q.MaxJobs != nil {
			jobs = fmt.Sprintf("%d (%d of %d run)", q.Jobs, q.RunningJobs, *q.MaxJobs)
		}
		for _, resourceName := range namedIn(q.Used, q.Guarantee, q.Maximum, q.Waiting) {
			row := []string{name, jobs, resourceName}
			for _, units := range []resource.Units{q.Used, q.Guarantee, q.Share, q.Maximum, q.Waiting, q.Demand} {
				row = append(row, cell(units, resourceName))
			}
			rows = append(rows, row)
			name, jobs = " ", " "
		}
	}
	return columns(rows)
}

// namedIn returns the resources of some amounts: pods only if there is no other, and "" if there is none.
func namedIn(all ...resource.Units) []string {
	named := resource.Units{}
	for _, units := range all {
		maps.Copy(named, units)
	}
	if len(named) == 0 {
		return []string{""}
	}
	if len(named) > 1 {
		delete(named, resource.PodsName)
	}
	return view.InOrder(named)
}

func cell(units resource.Units, name string) string {
	if amount, named := units[name]; named {
		return rough.Amount(name, amount)
	}
	return ""
}

// describePastUse is empty unless past use orders some of the queues.
func describePastUse(queues []view.Queue) string {
	rows := [][]string{{"PAST USE", "HALF-LIFE", "RESOURCE", "FADED HOURS", "USED", "WEIGHT", "LEVEL"}}
	for _, q := range queues {
		if p := q.PastUse; p != nil {
			rows = append(rows, []string{
				q.Path, rough.Seconds(p.HalfLife), p.Resource, rough.Amount(p.Resource, p.Faded[p.Resource]),
				rough.Amount(p.Resource, p.Holds), number(p.Weight), explain.Level(p.Level),
			})
		}
	}
	if len(rows) == 1 {
		return ""
	}
	return "\n" + columns(rows) + "Among siblings, the lowest level goes first.\n"
}

// describeBudgets is empty unless some of the queues have budgets.
func describeBudgets(queues []view.Queue) string {
	var budgets []view.Budget
	for _, q := range queues {
		budgets = append(budgets, q.Budgets...)
	}
	if len(budgets) == 0 {
		return ""
	}
	slices.SortStableFunc(budgets, func(a, b view.Budget) int { return cmp.Compare(b.Spent/b.Hours, a.Spent/a.Hours) })
	var rows [][]string
	for _, b := range budgets {
		rows = append(rows, []string{
			b.Queue, b.User, b.Resource, rough.Amount(b.Resource, b.Spent),
			rough.Amount(b.Resource, b.Hours) + " a " + b.Period, b.RenewsAt.Format(time.DateOnly),
		})
	}
	const maxRows = 50
	return "\n" + firstRows([]string{"BUDGET", "USER", "RESOURCE", "SPENT", "HOURS", "RENEWS"}, rows, maxRows, "budget")
}
