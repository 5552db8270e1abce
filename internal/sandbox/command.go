package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"text/template"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"google.golang.org/grpc/grpclog"
	v1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"

	"github.com/allot-scheduler/allot/internal/cli"
	"github.com/allot-scheduler/allot/internal/policyfile"
	"github.com/allot-scheduler/allot/internal/serve"
)

const mostNodes = 10_000

// session is one run of allot-sandbox. The exported fields are for the welcome.
type session struct {
	Nodes, GPUNodes     uint
	Queues, Kubeconfig  string
	NoDemo, NoScheduler bool
	Directory, URL      string
	OwnPolicy           bool
	listen              string
	source              policyfile.Source
	log                 *slog.Logger
}

// NewCommand returns the allot-sandbox command.
func NewCommand() *cobra.Command {
	// Kubernetes's packages put their own flags there, a --version among them, and cobra would adopt those.
	pflag.CommandLine = pflag.NewFlagSet("", pflag.ContinueOnError)
	cmd := &cobra.Command{
		Use:   "allot-sandbox",
		Short: "Run a Kubernetes cluster with virtual nodes and allot, in one process",
		Long: `Run a Kubernetes cluster with virtual nodes and allot, in one process.

The API server and the controllers are Kubernetes's own, on loopback. Pods run no
containers: each takes its room for a stated time and then ends. All is gone on exit.`,
		Args: cobra.NoArgs,
	}
	var s session
	flags := cmd.Flags()
	flags.UintVar(&s.Nodes, "nodes", 4, "the `number` of nodes with 16 CPUs and 64Gi")
	flags.UintVar(&s.GPUNodes, "gpu-nodes", 2, "the `number` of nodes with 32 CPUs, 256Gi and 8 GPUs")
	flags.StringVar(&s.Queues, "queues", "", "a policy `file` of your own, which also leaves out the demo")
	flags.BoolVar(&s.NoDemo, "no-demo", false, "submit no Jobs")
	flags.BoolVar(&s.NoScheduler, "no-scheduler", false, "run neither allot nor the demo, so that you can start a scheduler yourself")
	flags.StringVar(&s.Kubeconfig, "write-kubeconfig", "", "a new `file` for the kubeconfig (default: one in a temporary directory)")
	flags.StringVar(&s.listen, "listen", loopback+":0", "the `address` of allot's HTTP server; port 0 takes a free one")
	cmd.MarkFlagsMutuallyExclusive("no-scheduler", "queues")
	cmd.MarkFlagsMutuallyExclusive("no-scheduler", "listen")
	newSource, newLogger := cli.AddSourceFlags(cmd), cli.AddLogFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		if s.Nodes > mostNodes || s.GPUNodes > mostNodes {
			return fmt.Errorf("the sandbox has at most %d nodes of each kind", mostNodes)
		}
		if s.source, err = newSource(s.Queues); err != nil {
			return err
		}
		if _, err := os.Lstat(s.Kubeconfig); err == nil {
			return fmt.Errorf("%s exists, and the sandbox replaces no file: remove it, or name another", s.Kubeconfig)
		}
		s.log, s.OwnPolicy = newLogger(), s.Queues != ""
		s.NoDemo = s.NoDemo || s.NoScheduler || s.OwnPolicy
		if s.Directory, err = os.MkdirTemp("", "allot-sandbox-"); err != nil {
			return err
		}
		if err = s.run(cmd.Context(), cmd.OutOrStdout()); cmd.Context().Err() != nil {
			err = nil // it was told to stop
		}
		return errors.Join(err, os.RemoveAll(s.Directory))
	}
	return cmd
}

func (s *session) run(ctx context.Context, out io.Writer) error {
	policy, err := s.openPolicy(ctx)
	if err != nil {
		return err
	}
	if err := LogTo(filepath.Join(s.Directory, "kubernetes.log")); err != nil {
		return err
	}
	cluster, err := Start(ctx, s.Directory)
	if err != nil {
		return err
	}
	defer cluster.Stop()
	s.Kubeconfig = cmp.Or(s.Kubeconfig, filepath.Join(s.Directory, "kubeconfig"))
	if err := cluster.WriteKubeconfig(s.Kubeconfig); err != nil {
		return err
	}
	defer func() { _ = os.Remove(s.Kubeconfig) }() // it is of no use any more, and would be in the next run's way
	if err := s.populate(ctx, cluster, policy); err != nil {
		return err
	}
	if err := welcome.Execute(out, s); err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		return nil
	case err := <-cluster.Failed():
		return err
	}
}

func (s *session) openPolicy(ctx context.Context) (*serve.Policy, error) {
	if !s.OwnPolicy {
		s.Queues = filepath.Join(s.Directory, "queues.yaml")
		if err := os.WriteFile(s.Queues, DemoPolicy, 0o600); err != nil {
			return nil, err
		}
	}
	s.source.Path = s.Queues
	return serve.OpenFile(ctx, s.source, s.log)
}

func (s *session) populate(ctx context.Context, cluster *Cluster, policy *serve.Policy) error {
	if err := cluster.AddNodes(ctx, Nodes(int(s.Nodes), int(s.GPUNodes))...); err != nil || s.NoScheduler {
		return err
	}
	// There is no kube-scheduler here, so allot takes the pods that name no scheduler too.
	server, err := serve.New(ctx, serve.Options{
		Cluster: cluster.Config, SchedulerNames: []string{serve.DefaultSchedulerName, v1.DefaultSchedulerName},
		// Its only client is its administrator, who may be anyone.
		TrustUserAnnotation: true,
		Policy:              policy, Listen: s.listen, Log: s.log,
	})
	if err != nil {
		return err
	}
	s.URL = server.URL()
	serving, parts := cluster.layer(ctx)
	parts.Go(func() { cluster.fail("allot", server.Run(serving)) })
	if s.NoDemo {
		return nil
	}
	return cluster.StartDemo(ctx)
}

// LogTo sends the log of all Kubernetes code in this process to a file, which stays open.
func LogTo(path string) error {
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	klog.SetSlogLogger(slog.New(slog.NewTextHandler(f, nil)))
	grpclog.SetLoggerV2(grpclog.NewLoggerV2(io.Discard, io.Discard, f))
	return nil
}

var welcome = template.Must(template.New("").Funcs(template.FuncMap{"quote": shellWord}).Parse(`
The sandbox is ready, with {{.Nodes}} plain and {{.GPUNodes}} GPU nodes.{{if not .NoDemo}} Three teams are competing for them.{{end}}
In another terminal, try:

  export KUBECONFIG={{quote .Kubeconfig}}
  kubectl get nodes
{{- if .NoScheduler}}
  allot serve --scheduler-name allot,default-scheduler
{{- end}}
  kubectl create job hello --image busybox -- sleep 5
{{- if not (or .OwnPolicy .NoScheduler)}}
  kubectl apply -f examples/job.yaml    # from allot's source: six pods, and a queue with room for two
{{- end}}
  kubectl get pods --all-namespaces --output wide
  kubectl get events --all-namespaces --field-selector reason=FailedScheduling
{{if not .NoScheduler}}
The policy is {{.Queues}}. Edit it, and allot follows.
allot answers at {{.URL}}/readyz.
{{- end}}
Kubernetes's logs are in {{.Directory}}. Ctrl-C stops the sandbox and removes them.

`))

// shellWord quotes a path, if it needs that to be pasted into a shell.
func shellWord(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if strings.Trim(strings.ToLower(path), "abcdefghijklmnopqrstuvwxyz0123456789/._-") == "" {
		return path
	}
	return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
}
