package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
	"github.com/allot-scheduler/allot/internal/resource/quantity"
	"github.com/allot-scheduler/allot/internal/text/diag"
)

func newCheckCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check POLICY",
		Short: "Validate a policy and print its queue tree",
		Long: "Validate a policy, and print its queue tree and which queues may preempt.\n" +
			"Every error and warning has a file and a line number.\n\n" + dialects,
		Example: "  allot check examples/queues.yaml\n" +
			"  allot check examples/capacity-scheduler.xml --cluster cpu=400,memory=1600Gi",
		Args: oneFile("policy"),
	}
	read := addPolicyReading(cmd)
	size := cmd.Flags().StringToString("cluster", nil,
		"show the guarantees, fair shares and maximums in a cluster with these `amounts`, "+
			"such as cpu=400,memory=1600Gi; write a pool's amount as nvidia.com/gpu@a100=16")
	cmd.Flags().Lookup("cluster").DefValue = ""
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		cluster, err := parseCluster(*size)
		if err != nil {
			return fmt.Errorf("--cluster: %w", err)
		}
		p, err := read(args[0], func(p *policy.Policy, report *diag.Report) {
			if cluster != nil {
				checkAgainstCluster(p, cluster, report)
			}
		})
		if err != nil {
			return err
		}
		if err := checkClusterPools(cluster, p); err != nil {
			return fmt.Errorf("--cluster: %w", err)
		}
		return write(cmd.OutOrStdout(), describePolicy(p, cluster))
	}
	return cmd
}

func parseCluster(texts map[string]string) (cluster resource.Amounts, err error) {
	if len(texts) > 0 {
		cluster = resource.Amounts{}
	}
	for name, text := range texts {
		if err := quantity.CheckName(resource.Plain(name)); err != nil {
			return nil, err
		}
		cluster[name], err = quantity.Parse(name, text, resource.MaxTotal)
		if err != nil {
			return nil, err
		}
	}
	return cluster, nil
}
