package cli

import (
	"time"

	"github.com/spf13/cobra"
)

// interruptTimeout is how long a command has to end by itself, and so to clear its line of progress.
const interruptTimeout = 100 * time.Millisecond

// abandonOnInterrupt has commands return as soon as their context ends, whatever they are reading or working out.
// It is for the commands that have nothing to finish or to hand back.
func abandonOnInterrupt(commands ...*cobra.Command) []*cobra.Command {
	for _, command := range commands {
		run := command.RunE
		command.RunE = func(cmd *cobra.Command, args []string) error {
			ended := make(chan error, 1)
			go func() { ended <- run(cmd, args) }()
			select {
			case err := <-ended:
				return err
			case <-cmd.Context().Done():
			}
			select {
			case err := <-ended:
				return err
			case <-time.After(interruptTimeout):
				return cmd.Context().Err()
			}
		}
	}
	return commands
}
