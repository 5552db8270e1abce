package cli

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/allot-scheduler/allot/internal/diag"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policyfile"
)

func newCheckCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check POLICY",
		Short: "Validate a policy and print its queue tree",
		Long: `Validate a policy and print its queue tree.

The file may be in allot's own format or be YuniKorn's queues.yaml. Every error and
warning is printed with its line.`,
		Example: "  allot check examples/queues.yaml",
		Args:    oneFile("policy"),
	}
	strict := cmd.Flags().Bool("strict", false, "fail if there are warnings")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var report diag.Report
		p := policyfile.Read(args[0], &report)
		printWarnings(cmd, &report)
		if p == nil {
			return report.Err()
		}
		if warnings := len(report.Warnings()); *strict && warnings > 0 {
			return fmt.Errorf("%s has %s, and --strict allows none", args[0], plural(warnings, "warning"))
		}
		return write(cmd.OutOrStdout(), describePolicy(p))
	}
	return cmd
}

func describePolicy(p *policy.Policy) string {
	rows := [][]string{{"QUEUE", "WEIGHT", "GUARANTEE", "MAXIMUM", "ORDER"}}
	for path, q := range p.Queues() {
		rows = append(rows, describeQueue(indented(path), q))
		if q.Parent && createsQueuesIn(p, path) {
			rows = append(rows, describeQueue(indented(path+".(created)"), q.Template))
		}
	}
	rows[1][1] = "" // root has no siblings
	var rules []string
	for _, rule := range p.Placement {
		rules = append(rules, rule.Queue+map[bool]string{true: " (create)"}[rule.Create]+map[bool]string{true: " (final)"}[rule.Final])
	}
	return fmt.Sprintf("%s\nPlacement: %s\nNode choice: %s\n", columns(rows), printable(strings.Join(rules, ", then ")), p.Nodes.Strategy)
}

func describeQueue(name string, q *policy.Queue) []string {
	keys, subject := q.Order, "jobs by "
	if q.Parent {
		keys, subject = q.QueueOrder, "queues by "
	}
	words := make([]string, len(keys))
	for i, key := range keys {
		if words[i] = string(key); q.Parent && key == policy.ByShare {
			words[i] += " (" + string(q.ShareBy) + ")"
		}
	}
	return []string{name, strconv.FormatFloat(q.Weight, 'f', -1, 64), q.Guarantee.String(), q.Maximum.String(), subject + strings.Join(words, ", ")}
}

// createsQueuesIn reports whether a placement rule can put a parent's template to use.
func createsQueuesIn(p *policy.Policy, parent string) bool {
	for _, rule := range p.Placement {
		above, _ := policy.SplitPath(policy.FullPath(rule.Queue))
		if rule.Create && (strings.EqualFold(above, parent) || strings.Contains(above, "{") || strings.Contains(rule.Queue, policy.RequestedVariable)) {
			return true
		}
	}
	return false
}
