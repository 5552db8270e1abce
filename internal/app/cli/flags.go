package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// choice is a flag that takes one of a few words.
type choice struct {
	value   string
	options []string
}

// addChoice adds such a flag, with completion. The first option is the default.
func addChoice(cmd *cobra.Command, name, shorthand, usage string, options ...string) *choice {
	c := &choice{options[0], options}
	cmd.Flags().VarP(c, name, shorthand, usage)
	complete := cobra.FixedCompletions(options, cobra.ShellCompDirectiveNoFileComp)
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(name, complete))
	return c
}

const outputHelp = "the output format"

// addOutput adds --output, and returns the function that prints an answer as JSON or else in its plain form.
func addOutput(cmd *cobra.Command, plainName string) func(answer any, plain func() string) error {
	output := addChoice(cmd, "output", "o", outputHelp, plainName, "json")
	return func(answer any, plain func() string) error {
		if output.value == plainName {
			return write(cmd.OutOrStdout(), plain())
		}
		return writeJSON(cmd, answer)
	}
}

// largeAnswer writes its own JSON, so that the whole text need not be in memory.
type largeAnswer interface{ WriteJSON(w io.Writer) error }

func writeJSON(cmd *cobra.Command, answer any) error {
	if large, isLarge := answer.(largeAnswer); isLarge {
		return large.WriteJSON(cmd.OutOrStdout())
	}
	encoder := json.NewEncoder(cmd.OutOrStdout())
	encoder.SetIndent("", "  ")
	return encoder.Encode(answer)
}

func (c *choice) String() string { return c.value }

func (c *choice) Type() string { return strings.Join(c.options, "|") }

func (c *choice) Set(value string) error {
	value = strings.ToLower(value)
	if !slices.Contains(c.options, value) {
		return fmt.Errorf("it must be one of %s", strings.Join(c.options, ", "))
	}
	c.value = value
	return nil
}
