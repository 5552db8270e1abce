// Package bench has schedulers bind the same backlog, each as a process against an API server of its own, and compares
// their rates, CPU time and memory. It reads those from /proc, and so needs Linux.
package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"
)

// The contenders that need no command.
const (
	binder        = "binder"
	allot         = "allot"
	kubeScheduler = "kube-scheduler"
)

type comparison struct {
	programs, allot string
	commands        map[string][]string
	names, loads    []string
	nodes, runs     int
}

// NewCommand returns the allot-bench command.
func NewCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "allot-bench --programs DIRECTORY",
		Short: "Compare allot with a bare binder, kube-scheduler and others on one backlog",
		Long: `Compare allot with a bare binder, kube-scheduler and others on one backlog.

The nodes have 16 cores each, in 5 zones. The backlog is five quarter-core pods for each node, in
jobs of 50, in 5 queues. A peer is run with KUBECONFIG set, for pods whose schedulerName is its
NAME. The ConfigMap default/yunikorn-configs has the queues for YuniKorn. allot has the same
queues in its own format, and all of its settings are the defaults.`,
		Example: "  allot-bench --programs ~/k8s/bin --allot ./allot --peer yunikorn=./yunikorn-scheduler",
		Args:    cobra.NoArgs,
	}
	c := comparison{commands: map[string][]string{}}
	flags := cmd.Flags()
	flags.StringVar(&c.programs, "programs", "", "the `directory` with etcd, kube-apiserver and kube-scheduler")
	flags.StringVar(&c.allot, "allot", allot, "allot's `binary`")
	peers := flags.StringArray("peer", nil, "another scheduler, as `name=command`, whose words are split at spaces")
	flags.StringSliceVar(&c.names, "only", nil, "run only the contenders of these `names`")
	flags.StringSliceVar(&c.loads, "loads", []string{plain, constrained},
		"the `loads`: constrained adds anti-affinity by host and spread by zone within each job")
	flags.IntVar(&c.nodes, "nodes", 1000, "the `number` of nodes")
	flags.IntVar(&c.runs, "runs", 3, "the `number` of runs of each, of which the medians are shown")
	cobra.CheckErr(cmd.MarkFlagRequired("programs"))
	cmd.AddCommand(newBinderCommand())
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := c.enter(*peers); err != nil {
			return err
		}
		return c.run(cmd)
	}
	return cmd
}

func (c *comparison) enter(peers []string) error {
	self, err := os.Executable()
	c.commands[binder] = []string{self, binder}
	c.commands[allot] = []string{
		c.allot, "serve", "--listen=127.0.0.1:0", "--queues-configmap=default/" + allotPolicy,
	}
	c.commands[kubeScheduler] = []string{
		filepath.Join(c.programs, kubeScheduler), "--secure-port=0", "--config=" + kubeSchedulerConfig,
	}
	all := []string{binder, allot, kubeScheduler}
	for _, peer := range peers {
		name, command, _ := strings.Cut(peer, "=")
		c.commands[name] = strings.Fields(command)
		all = append(all, name)
		if len(c.commands[name]) == 0 {
			return fmt.Errorf("a peer is given as NAME=COMMAND, not %q", peer)
		}
	}
	if c.names == nil {
		c.names = all
	}
	switch {
	case slices.ContainsFunc(c.names, func(name string) bool { return c.commands[name] == nil }):
		return fmt.Errorf("--only takes some of %s", strings.Join(all, ", "))
	case slices.ContainsFunc(c.loads, func(load string) bool { return load != plain && load != constrained }):
		return fmt.Errorf("--loads takes %s and %s", plain, constrained)
	case c.runs < 1 || c.nodes < podsPerJob || c.nodes%podsPerJob != 0:
		return fmt.Errorf("--runs must be 1 or more, and --nodes a multiple of %d", podsPerJob)
	}
	return err
}

// run has the contenders take turns, so that a change in the machine's speed touches all alike.
func (c *comparison) run(cmd *cobra.Command) error {
	results := map[[2]string][]result{}
	for range c.runs {
		for _, load := range c.loads {
			for _, name := range c.names {
				t := trial{c.programs, name, c.commands[name], backlog{c.nodes, load == constrained}}
				r, err := t.run(cmd.Context())
				if err != nil {
					return fmt.Errorf("%s, %s: %w", name, load, err)
				}
				cmd.PrintErrf("%s, %s: %.0f pods/s, %.2f ms and in all %.2f ms a pod, %.0f MiB\n",
					name, load, r[rate], r[cpu], r[cpuInAll], r[memory])
				results[[2]string{load, name}] = append(results[[2]string{load, name}], r)
			}
		}
	}
	table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "LOAD\tSCHEDULER\tPODS/S\tCPU MS/POD\tUNTIL QUIET\tPEAK MIB") // Flush reports any error
	for _, load := range c.loads {
		for _, name := range c.names {
			if all := results[[2]string{load, name}]; len(all) > 0 {
				r := medians(all)
				_, _ = fmt.Fprintf(table, "%s\t%s\t%.0f\t%.2f\t%.2f\t%.0f\n",
					load, name, r[rate], r[cpu], r[cpuInAll], r[memory])
			}
		}
	}
	return table.Flush()
}

func medians(all []result) (median result) {
	for i := range median {
		var values []float64
		for _, r := range all {
			values = append(values, r[i])
		}
		slices.Sort(values)
		median[i] = (values[(len(values)-1)/2] + values[len(values)/2]) / 2
	}
	return median
}
