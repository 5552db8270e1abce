package manual

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/allot-scheduler/allot/internal/app/cli"
)

// minSharers is how many commands must have the same flag or paragraph for it to stand once, in a section of its own.
const minSharers = 4

var flagHeader = []string{"Flag", "Default", "Meaning"}

// flagRow is a flag as the manual shows it.
type flagRow struct{ name, syntax, byDefault, meaning string }

func (f flagRow) cells() []string { return []string{f.syntax, f.byDefault, f.meaning} }

func flagRows(cmd *cobra.Command) (rows []flagRow) {
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		argument, usage := pflag.UnquoteUsage(flag)
		row := flagRow{name: "--" + flag.Name}
		row.syntax = codeList(strings.TrimSpace(row.name + " " + argument))
		if flag.Shorthand != "" {
			row.syntax = codeList("-"+flag.Shorthand) + ", " + row.syntax
		}
		// A default that is found at run time is described at the end of the usage.
		usage, described, isDescribed := strings.Cut(usage, " (default: ")
		value := strings.Trim(flag.DefValue, "[]")
		if isDescribed {
			row.byDefault = markCode(strings.TrimSuffix(described, ")"))
		} else if value != "" && value != "false" {
			row.byDefault = codeList(value)
		}
		row.meaning = markCode(strings.ToUpper(usage[:1]) + usage[1:])
		rows = append(rows, row)
	})
	return rows
}

func helpParagraphs(cmd *cobra.Command) []string {
	if cmd.Long == "" {
		return []string{cmd.Short + "."}
	}
	return strings.Split(markCode(cmd.Long), "\n\n")
}

// sharedParts returns the parts that many commands have, each with the names of those commands.
func sharedParts[T comparable](commands []*cobra.Command, partsOf func(*cobra.Command) []T) map[T][]string {
	shared := map[T][]string{}
	for _, cmd := range commands {
		for _, part := range partsOf(cmd) {
			shared[part] = append(shared[part], cmd.Name())
		}
	}
	maps.DeleteFunc(shared, func(_ T, names []string) bool { return len(names) < minSharers })
	return shared
}

// commandReference writes the help of all commands as one page.
type commandReference struct {
	text             strings.Builder
	sharedFlags      map[flagRow][]string
	sharedParagraphs map[string][]string
}

func (r *commandReference) writeCommand(cmd *cobra.Command) {
	synopsis := strings.Replace(cmd.UseLine(), " [flags]", "", 1)
	fmt.Fprintf(&r.text, "## %s\n\n`%s`\n\n", cmd.CommandPath(), synopsis)
	for _, paragraph := range helpParagraphs(cmd) {
		if r.sharedParagraphs[paragraph] == nil {
			fmt.Fprintf(&r.text, "%s\n\n", paragraph)
		}
	}
	if cmd.Example != "" {
		fmt.Fprintf(&r.text, "```sh\n%s\n```\n\n", strings.ReplaceAll(strings.TrimSpace(cmd.Example), "\n  ", "\n"))
	}
	var own [][]string
	var shared []string
	for _, flag := range flagRows(cmd) {
		if r.sharedFlags[flag] == nil {
			own = append(own, flag.cells())
		} else {
			shared = append(shared, flag.name)
		}
	}
	if len(own) > 0 {
		fmt.Fprintln(&r.text, markdownTable(flagHeader, own))
	}
	if len(shared) > 0 {
		fmt.Fprintf(&r.text, "[Shared flags](#shared-flags): %s.\n\n", codeList(shared...))
	}
}

func (r *commandReference) writeShared() {
	var rows [][]string
	byName := func(a, b flagRow) int { return strings.Compare(a.name, b.name) }
	for _, flag := range slices.SortedFunc(maps.Keys(r.sharedFlags), byName) {
		rows = append(rows, flag.cells())
	}
	fmt.Fprintf(&r.text, "## Shared flags\n\n%s\n## Shared behaviour\n\n", markdownTable(flagHeader, rows))
	for _, paragraph := range slices.Sorted(maps.Keys(r.sharedParagraphs)) {
		fmt.Fprintf(&r.text, "For %s:\n%s\n\n", codeList(r.sharedParagraphs[paragraph]...), paragraph)
	}
}

func TestCommandsAreCurrent(t *testing.T) {
	allot := cli.NewCommand()
	commands := allot.Commands()
	r := &commandReference{
		sharedFlags:      sharedParts(commands, flagRows),
		sharedParagraphs: sharedParts(commands, helpParagraphs),
	}
	fmt.Fprintf(&r.text, "%s\n\n", allot.Long)
	for _, cmd := range commands {
		r.writeCommand(cmd)
	}
	r.writeShared()
	keepCurrent(t, "docs/reference/commands.md", "commands", r.text.String())
}
