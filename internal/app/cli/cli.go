// Package cli is the command line of allot: its commands, their flags, and what they print.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/allot-scheduler/allot/internal/host/kube"
	"github.com/allot-scheduler/allot/internal/text/diag"
)

// The exit statuses.
const (
	StatusOK = 0
	// StatusMissed means that a simulation ran and did not meet its expectations.
	StatusMissed = 1
	// StatusFailed is for bad input and all else.
	StatusFailed = 2
)

// errMissed is wrapped by the errors that end in StatusMissed.
var errMissed = errors.New("expectations were not met")

// NewCommand returns the allot command.
func NewCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "allot",
		Short: "allot shares a Kubernetes cluster among teams",
		Long: fmt.Sprintf(`allot is a scheduler that shares a Kubernetes cluster among teams.

The exit status is %d for success, %d if a simulation misses an expectation, and %d for bad input
or any other failure.`, StatusOK, StatusMissed, StatusFailed),
	}
	root.AddCommand(newServeCommand(), newDashboardCommand(), newVersionCommand())
	root.AddCommand(abandonOnInterrupt(
		newSimulateCommand(), newCheckCommand(), newConvertCommand(), newSchemaCommand(),
		newQueuesCommand(), newExplainCommand(), newPreviewCommand(), newUsageCommand(),
	)...)
	root.AddCommand(newControlCommands()...)
	return root
}

// Main runs a command as the whole process. The first signal to stop ends its context, and a second the process.
func Main(root *cobra.Command) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	context.AfterFunc(ctx, stop)
	asPlugin(root, os.Args[0], os.Args[1:])
	os.Exit(Execute(ctx, root))
}

// Execute runs a command, prints its error, and returns its exit status.
func Execute(ctx context.Context, root *cobra.Command) int {
	root.SilenceUsage, root.SilenceErrors = true, true
	root.Version = kube.Version()
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w (see %s --help)", err, cmd.CommandPath())
	})
	err := root.ExecuteContext(ctx)
	if err == nil {
		return StatusOK
	}
	if errors.Is(err, context.Canceled) {
		err = errors.New("interrupted")
	}
	// A problem in a file begins with its place, as editors expect.
	if _, placed := errors.AsType[diag.Problem](err); placed {
		root.PrintErrln(printable(err.Error()))
	} else {
		root.PrintErrln(root.Name()+":", printable(strings.TrimSpace(err.Error())))
	}
	if errors.Is(err, errMissed) {
		return StatusMissed
	}
	return StatusFailed
}

// oneFile accepts exactly one argument.
func oneFile(what string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) != 1 {
			return fmt.Errorf("give one %s file, as in: %s", what, cmd.UseLine())
		}
		return nil
	}
}

func printWarnings(cmd *cobra.Command, report *diag.Report) {
	for _, w := range report.Warnings() {
		cmd.PrintErrln(printable(fmt.Sprintf("%s: warning: %s", w.At, w.Message)))
	}
}

func write(w io.Writer, text string) error {
	_, err := io.WriteString(w, text)
	return err
}
