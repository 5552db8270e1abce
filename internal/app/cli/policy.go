package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/allot-scheduler/allot/internal/observe/rough"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policy/policyfile"
	"github.com/allot-scheduler/allot/internal/policy/policyfile/native"
	"github.com/allot-scheduler/allot/internal/text/diag"
)

const dialects = `A policy file may be in allot's own format, YuniKorn's (queues.yaml, its ConfigMap or Helm values)
or YARN's (fair-scheduler.xml or capacity-scheduler.xml, or an export of Ambari, EMR or Cloudera
Manager).`

// AddSourceFlags adds the flags that go with a policy file, and returns a function that makes a source with them.
func AddSourceFlags(cmd *cobra.Command) func(path string) (policyfile.Source, error) {
	settings := cmd.Flags().String("settings", "", "the yarn-site.xml `file` that goes with a YARN policy")
	names := cmd.Flags().StringToString("resource-name", nil,
		"map YARN's resource names to Kubernetes's, as `yarn=kubernetes` pairs (default: yarn.io/gpu=nvidia.com/gpu)")
	cmd.Flags().Lookup("resource-name").DefValue = ""
	return func(path string) (policyfile.Source, error) {
		source := policyfile.Source{Path: path, Settings: *settings, ResourceNames: *names}
		if err := source.CheckResourceNames(); err != nil {
			return source, fmt.Errorf("--resource-name %w", err)
		}
		return source, nil
	}
}

// policyCheck adds a command's own warnings to the warnings of a valid policy.
type policyCheck func(*policy.Policy, *diag.Report)

// addPolicyReading adds the flags of a command that reads one policy, and returns the function that reads it.
func addPolicyReading(cmd *cobra.Command) func(path string, checks ...policyCheck) (*policy.Policy, error) {
	newSource := AddSourceFlags(cmd)
	strict := cmd.Flags().Bool("strict", false, "fail if the policy has warnings")
	return func(path string, checks ...policyCheck) (*policy.Policy, error) {
		source, err := newSource(path)
		if err != nil {
			return nil, err
		}
		var report diag.Report
		p := policyfile.Read(source, &report)
		for _, check := range checks {
			if p != nil {
				check(p, &report)
			}
		}
		printWarnings(cmd, &report)
		if warnings := len(report.Warnings()); p != nil && *strict && warnings > 0 {
			return nil, fmt.Errorf("%s has %s, and --strict allows none", path, rough.Count(warnings, "warning"))
		}
		return p, report.Err()
	}
}

func newConvertCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "convert POLICY",
		Short:   "Print a policy in allot's own format",
		Long:    "Print a policy in allot's own format. The output means the same as the input.\n\n" + dialects,
		Example: "  allot convert fair-scheduler.xml --settings yarn-site.xml > queues.yaml",
		Args:    oneFile("policy"),
	}
	read := addPolicyReading(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		p, err := read(args[0])
		if err != nil {
			return err
		}
		return native.Write(cmd.OutOrStdout(), p)
	}
	return cmd
}

func newSchemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "schema",
		Short:   "Print the JSON Schema of allot's own policy format, for editors",
		Example: "  allot schema > allot.schema.json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return write(cmd.OutOrStdout(), string(native.Schema))
		},
	}
}
