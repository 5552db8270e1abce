package cli

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/allot-scheduler/allot/internal/host/sim"
	"github.com/allot-scheduler/allot/internal/host/sim/report"
	"github.com/allot-scheduler/allot/internal/host/sim/scenario"
	"github.com/allot-scheduler/allot/internal/observe/rough"
	"github.com/allot-scheduler/allot/internal/observe/view"
	"github.com/allot-scheduler/allot/internal/text/diag"
)

func newSimulateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "simulate SCENARIO",
		Short: "Run a scenario through the scheduler in simulated time",
		Long: `Run a scenario through the scheduler in simulated time.

A scenario is a YAML file with nodes, a policy, jobs that arrive over time, and expectations
about the result. The exit status is 1 if an expectation is missed, and 2 for bad input.`,
		Example: "  allot simulate examples/three-teams.yaml\n" +
			"  allot simulate examples/three-teams.yaml --compare other.yaml --report report.html",
		Args: oneFile("scenario"),
	}
	show := addOutput(cmd, "table")
	readPolicy := addPolicyReading(cmd)
	flags := cmd.Flags()
	audit := flags.Bool("audit", false, "check every decision against allot's promises, which is slower")
	reportPath := flags.String("report", "", "also write an HTML report with charts to this `file`")
	compared := flags.String("compare", "",
		"also run the scenario under the policy in this `file`; --settings, --resource-name and --strict apply to it")
	var usageBy string
	addDivisions(cmd, &usageBy, "usage", "", "also print the resource-hours, grouped by these `names`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *compared == "" && slices.ContainsFunc([]string{"settings", "resource-name", "strict"}, flags.Changed) {
			return errors.New("--settings, --resource-name and --strict go with --compare: " +
				"a scenario names its own policy")
		}
		extension := strings.ToLower(filepath.Ext(*reportPath))
		if slices.Contains([]string{".yaml", ".yml", ".xml", ".csv", ".json"}, extension) {
			return fmt.Errorf("--report would replace %s with a page: name a file such as report.html", *reportPath)
		}
		divisions, err := view.ParseDivisions(usageBy)
		if err != nil {
			return err
		}
		restoreHeadroom := limitHeadroom()
		defer restoreHeadroom()
		var problems diag.Report
		s := scenario.Read(args[0], &problems)
		printWarnings(cmd, &problems)
		if s == nil {
			return problems.Err()
		}
		page := report.Input{
			Scenario: filepath.Base(args[0]), Policies: []string{nameOfPolicy(s.PolicyPath)},
			Warnings: problems.Warnings(),
		}
		var other *scenario.Scenario
		if *compared != "" {
			otherPolicy, err := readPolicy(*compared)
			if err != nil {
				return err
			}
			other = s.Under(otherPolicy)
			var appProblems diag.Report
			other.WarnOfApps(&appProblems)
			printWarnings(cmd, &appProblems)
			page.Policies = namesOfPolicies(s.PolicyPath, *compared)
			page.Warnings = append(page.Warnings, appProblems.Warnings()...)
		}
		page.Result, err = simulate(cmd, s, other, sim.Options{Audit: *audit, Timelines: *reportPath != ""})
		if err != nil {
			return err
		}
		showErr := show(page.Result, func() string { return describeRuns(page.Result, page.Policies, divisions) })
		if err := errors.Join(showErr, writeReport(*reportPath, page)); err != nil {
			return err
		}
		return reportMisses(cmd, page.Result.Expect)
	}
	return cmd
}

// simulate runs a scenario, and compares it with the other unless that is nil.
func simulate(cmd *cobra.Command, s, other *scenario.Scenario, options sim.Options) (*sim.Result, error) {
	progress, clearProgress := progressLine(cmd)
	defer clearProgress()
	options.Progress = progress
	if other == nil {
		return sim.Run(cmd.Context(), s, options)
	}
	return sim.Compare(cmd.Context(), s, other, options)
}

func describeRuns(result *sim.Result, policies, usageBy []string) string {
	describe := func(r *sim.Result) string {
		if len(usageBy) == 0 {
			return describeResult(r)
		}
		return describeResult(r) + "\nResource-hours:\n\n" + describeUsage(r.UsageBy(usageBy...))
	}
	if result.Comparison == nil {
		return describe(result)
	}
	return describeComparison(result, policies, describe)
}

func writeReport(path string, input report.Input) error {
	if path == "" {
		return nil
	}
	var page bytes.Buffer
	if err := report.Write(&page, input); err != nil {
		return err
	}
	if err := os.WriteFile(path, page.Bytes(), 0o666); err != nil {
		return fmt.Errorf("cannot write the report: %w", err)
	}
	return nil
}

func describeMiss(v sim.Verdict) string {
	return fmt.Sprintf("%s: %s is %d, and %s was expected\n", printable(v.At), v.Count, v.Got, v.Wanted())
}

func reportMisses(cmd *cobra.Command, verdicts []sim.Verdict) error {
	missed := sim.Missed(verdicts)
	for _, v := range missed {
		cmd.PrintErr(describeMiss(v))
	}
	if len(missed) > 0 {
		return fmt.Errorf("%d of %d %w", len(missed), len(verdicts), errMissed)
	}
	return nil
}

const progressInterval = 250 * time.Millisecond

// progressLine returns functions that draw and clear a line of progress. On anything but a terminal, show is nil.
func progressLine(cmd *cobra.Command) (show func(sim.Progress), clearLine func()) {
	if f, isFile := cmd.ErrOrStderr().(*os.File); !isFile || !term.IsTerminal(int(f.Fd())) {
		return nil, func() {}
	}
	const erase = "\r\x1b[K"
	drawn := time.Now()
	return func(p sim.Progress) {
		if time.Since(drawn) > progressInterval {
			drawn = time.Now()
			cmd.PrintErrf("%sAt %s, %d of %d tasks have started", erase, rough.Time(p.Now), p.Started, p.Tasks)
		}
	}, func() { cmd.PrintErr(erase) }
}
