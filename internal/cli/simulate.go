package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/allot-scheduler/allot/internal/diag"
	"github.com/allot-scheduler/allot/internal/scenario"
	"github.com/allot-scheduler/allot/internal/sim"
)

func newSimulateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "simulate SCENARIO",
		Short: "Run a scenario through the scheduler in simulated time",
		Long: `Run a scenario through the scheduler in simulated time.

A scenario is a YAML file with nodes, a policy, jobs that arrive over time, and what is
expected at the end. The exit status is 1 if an expectation is missed, and 2 for bad input.`,
		Example: "  allot simulate examples/three-teams.yaml",
		Args:    oneFile("scenario"),
	}
	output := addChoice(cmd, "output", "o", "what to print", "table", "json")
	audit := cmd.Flags().Bool("audit", false, "check every decision against allot's promises, which is slower")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var report diag.Report
		s := scenario.Read(args[0], &report)
		printWarnings(cmd, &report)
		if s == nil {
			return report.Err()
		}
		show, clearProgress := progressLine(cmd)
		result, err := sim.Run(cmd.Context(), s, sim.Options{Audit: *audit, Progress: show})
		clearProgress()
		if err != nil {
			return err
		}
		if output.value == "json" {
			encoder := json.NewEncoder(cmd.OutOrStdout())
			encoder.SetIndent("", "  ")
			err = encoder.Encode(result)
		} else {
			err = write(cmd.OutOrStdout(), describeResult(result))
		}
		if err != nil {
			return err
		}
		return reportMisses(cmd, result.Expect)
	}
	return cmd
}

func reportMisses(cmd *cobra.Command, verdicts []sim.Verdict) error {
	missed := 0
	for _, v := range verdicts {
		if v.Met {
			continue
		}
		missed++
		wanted := fmt.Sprint(v.Least)
		if v.Most > v.Least {
			wanted += fmt.Sprint(" to ", v.Most)
		}
		cmd.PrintErrf("%s: %s is %d, and %s was expected\n", printable(v.At), v.Count, v.Got, wanted)
	}
	if missed > 0 {
		return fmt.Errorf("%d of %d %w", missed, len(verdicts), errMissed)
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
			cmd.PrintErrf("%sAt %s, %d of %d tasks have started", erase, roughTime(p.Now), p.Started, p.Tasks)
		}
	}, func() { cmd.PrintErr(erase) }
}
