package cli

import (
	"encoding/csv"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/allot-scheduler/allot/internal/observe/view"
	"github.com/allot-scheduler/allot/internal/text/table"
)

func newUsageCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "usage [QUEUE]",
		Short: "Report the resource-hours used, and the hours lost to preemption",
		Long: `Report the resource-hours used, and the hours lost to preemption.

A report covers whole days in UTC. With QUEUE, it counts only that subtree.

` + finding,
		Example: "  allot usage --since 7d --by user\n" +
			"  allot usage --since 2026-01-01 --until 2026-01-31 --by queue,pool --output csv",
		Args: cobra.MaximumNArgs(1),
	}
	target := addTarget(cmd)
	cmd.ValidArgsFunction = target.completeQueue
	output := addChoice(cmd, "output", "o", outputHelp, "table", "json", "csv")
	var request view.UsageRequest
	cmd.Flags().StringVar(&request.Since, "since", "7d",
		"the first `day`: a date, a time ago such as 36h or 2w, today or yesterday")
	cmd.Flags().StringVar(&request.Until, "until", "", "the last `day`, in the same forms (default: today)")
	addDivisions(cmd, &request.By, "by", view.ByQueue, "group the hours by these `names`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		allot, err := target.allot(cmd.Context())
		if err != nil {
			return err
		}
		request.Queue = strings.Join(args, "")
		report, err := allot.Usage(cmd.Context(), request)
		if err != nil {
			return err
		}
		for _, warning := range report.Warnings {
			cmd.PrintErrln("warning:", printable(warning))
		}
		switch output.value {
		case "json":
			return writeJSON(cmd, report)
		case "csv":
			return csv.NewWriter(cmd.OutOrStdout()).WriteAll(usageRecords(report))
		}
		const layout = "2006-01-02 15:04"
		subject := "Resource-hours"
		if request.Queue != "" {
			subject += fmt.Sprintf(" of queue %q", request.Queue)
		}
		return write(cmd.OutOrStdout(), fmt.Sprintf("%s from %s to %s UTC:\n\n%s", subject,
			report.From.Format(layout), report.To.Format(layout), describeUsage(report)))
	}
	return cmd
}

func addDivisions(cmd *cobra.Command, value *string, name, usual, help string) {
	cmd.Flags().StringVar(value, name, usual, help+": any of "+strings.Join(view.UsageDivisions, ", "))
	complete := cobra.FixedCompletions(view.UsageDivisions, cobra.ShellCompDirectiveNoFileComp)
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(name, complete))
}

// describeUsage has a column of losses only for the resources of which some hours were lost.
func describeUsage(r *view.UsageReport) string {
	if len(r.Rows) == 0 {
		return "No usage is recorded.\n"
	}
	used := namedIn(r.Total.Used)
	lost := slices.DeleteFunc(slices.Clone(used), func(name string) bool { return r.Total.Lost[name] == 0 })
	header := strings.Fields(strings.ToUpper(strings.Join(r.By, " ")))
	for _, name := range used {
		header = append(header, resourceHeader(name))
	}
	for _, name := range lost {
		header = append(header, "LOST "+resourceHeader(name))
	}
	rows := [][]string{header}
	add := func(names []string, hours view.Hours) {
		for _, name := range used {
			names = append(names, cell(hours.Used, name))
		}
		for _, name := range lost {
			names = append(names, cell(hours.Lost, name))
		}
		rows = append(rows, names)
	}
	for _, row := range r.Rows {
		add(namesOf(&row, r.By), row.Hours)
	}
	if len(r.Rows) > 1 {
		add(append([]string{"(total)"}, slices.Repeat([]string{" "}, len(r.By)-1)...), r.Total)
	}
	return columns(rows)
}

func namesOf(row *view.UsageRow, divisions []string) (names []string) {
	for _, division := range divisions {
		names = append(names, *row.Part(division))
	}
	return names
}

// usageRecords has a record for each row and resource, so that its columns are always the same.
func usageRecords(r *view.UsageReport) [][]string {
	records := [][]string{slices.Concat(r.By, []string{"resource", "hours", "lostHours"})}
	figure := func(hours float64) string { return strconv.FormatFloat(hours, 'f', 6, 64) }
	for _, row := range r.Rows {
		for _, name := range slices.Sorted(maps.Keys(row.Used)) {
			record := append(namesOf(&row, r.By), name)
			for i := range record {
				if i >= len(r.By) || r.By[i] != view.ByDay {
					record[i] = table.AsText(printable(record[i]))
				}
			}
			records = append(records, append(record, figure(row.Used[name]), figure(row.Lost[name])))
		}
	}
	return records
}
