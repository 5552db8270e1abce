// Package sandbox is the allot-sandbox command: a control plane, virtual nodes and allot, in one process.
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
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"google.golang.org/grpc/grpclog"
	v1 "k8s.io/api/core/v1"
	crd "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"

	"github.com/allot-scheduler/allot/internal/app/cli"
	"github.com/allot-scheduler/allot/internal/app/serve"
	"github.com/allot-scheduler/allot/internal/dev/cluster"
	"github.com/allot-scheduler/allot/internal/dev/controlplane"
	"github.com/allot-scheduler/allot/internal/dev/sandbox/demo"
	"github.com/allot-scheduler/allot/internal/host/kube/remote"
	"github.com/allot-scheduler/allot/internal/host/kube/translate/gangspec"
	"github.com/allot-scheduler/allot/internal/policy/policyfile"
)

const maxNodes = 10_000

// launch is one run of allot-sandbox. The exported fields are for the welcome.
type launch struct {
	Nodes, GPUNodes     uint
	DRANodes            uint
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
	// Kubernetes's packages put their own flags there, a --version among them, and cobra would adopt them.
	pflag.CommandLine = pflag.NewFlagSet("", pflag.ContinueOnError)
	cmd := &cobra.Command{
		Use:   "allot-sandbox",
		Short: "Run a Kubernetes cluster with virtual nodes and allot, in one process",
		Long: `Run a Kubernetes cluster with virtual nodes and allot, in one process.

The API server and the controllers are Kubernetes's own, on loopback. Pods run no
containers: each uses its resources for a stated time and then ends.
The cluster is deleted when the command exits.`,
		Args: cobra.NoArgs,
	}
	var l launch
	flags := cmd.Flags()
	flags.UintVar(&l.Nodes, "nodes", 4, "the `number` of nodes with 16 CPUs and 64Gi")
	flags.UintVar(&l.GPUNodes, "gpu-nodes", 2, "the `number` of nodes with 32 CPUs, 256Gi and 8 GPUs")
	flags.UintVar(&l.DRANodes, "dra-nodes", 0, "the `number` of further GPU nodes, whose GPUs are DRA devices")
	flags.StringVar(&l.Queues, "queues", "", "a policy `file` of your own, which also leaves out the demo")
	flags.BoolVar(&l.NoDemo, "no-demo", false, "start empty, without the Jobs of three teams")
	flags.BoolVar(&l.NoScheduler, "no-scheduler", false,
		"run neither allot nor the demo, so that you can start a scheduler yourself")
	flags.StringVar(&l.Kubeconfig, "write-kubeconfig", "",
		"a new `file` for the kubeconfig (default: one in a temporary directory)")
	flags.StringVar(&l.listen, "listen", cluster.Loopback+":0",
		"the `address` of allot's HTTP server; port 0 takes a free one")
	cmd.MarkFlagsMutuallyExclusive("no-scheduler", "queues")
	cmd.MarkFlagsMutuallyExclusive("no-scheduler", "listen")
	newSource, newLogger := cli.AddSourceFlags(cmd), cli.AddLogFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		if max(l.Nodes, l.GPUNodes, l.DRANodes) > maxNodes {
			return fmt.Errorf("the sandbox has at most %d nodes of each kind", maxNodes)
		}
		l.source, err = newSource(l.Queues)
		if err != nil {
			return err
		}
		if _, err := os.Lstat(l.Kubeconfig); err == nil {
			return fmt.Errorf("%s exists, and the sandbox replaces no file: remove it, or name another", l.Kubeconfig)
		}
		l.log = newLogger()
		l.OwnPolicy = l.Queues != ""
		l.NoDemo = l.NoDemo || l.NoScheduler || l.OwnPolicy
		l.Directory, err = os.MkdirTemp("", "allot-sandbox-")
		if err != nil {
			return err
		}
		err = l.run(cmd.Context(), cmd.OutOrStdout())
		if cmd.Context().Err() != nil {
			err = nil // it was told to stop
		}
		return errors.Join(err, os.RemoveAll(l.Directory))
	}
	return cmd
}

func (l *launch) run(ctx context.Context, out io.Writer) error {
	policy, err := l.openPolicy(ctx)
	if err != nil {
		return err
	}
	if err := logTo(filepath.Join(l.Directory, "kubernetes.log")); err != nil {
		return err
	}
	c, err := cluster.Start(ctx, l.Directory, controlplane.Embedded)
	if err != nil {
		return err
	}
	defer c.Stop()
	c.Go("the controller manager", func(ctx context.Context) error {
		return controlplane.RunControllers(ctx, c.Config)
	})
	l.Kubeconfig = cmp.Or(l.Kubeconfig, filepath.Join(l.Directory, "kubeconfig"))
	if err := cluster.WriteKubeconfig(l.Kubeconfig, c.Config); err != nil {
		return err
	}
	defer func() { _ = os.Remove(l.Kubeconfig) }() // it is of no use any more, and would be in the next run's way
	if err := l.populate(ctx, c, policy); err != nil {
		return err
	}
	if err := welcome.Execute(out, l); err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		return nil
	case err := <-c.Failed():
		return err
	}
}

func (l *launch) openPolicy(ctx context.Context) (*serve.Policy, error) {
	if !l.OwnPolicy {
		l.Queues = filepath.Join(l.Directory, "queues.yaml")
		if err := os.WriteFile(l.Queues, demo.Policy, 0o600); err != nil {
			return nil, err
		}
	}
	l.source.Path = l.Queues
	return serve.OpenFile(ctx, l.source, l.log)
}

func (l *launch) populate(ctx context.Context, c *cluster.Cluster, policy *serve.Policy) error {
	for _, api := range gangspec.CustomAPIs {
		if err := c.InstallPodGroups(ctx, api.Resource()); err != nil {
			return err
		}
	}
	// Operators' samples come with Volcano's queues. allot reads none of them.
	queues := gangspec.Volcano.Resource().GroupVersion().WithResource("queues")
	if err := c.InstallKind(ctx, queues, "Queue", crd.ClusterScoped); err != nil {
		return err
	}
	if err := c.AddDRANodes(ctx, int(l.DRANodes)); err != nil {
		return err
	}
	if err := c.AddNodes(ctx, cluster.Nodes(int(l.Nodes), int(l.GPUNodes))...); err != nil || l.NoScheduler {
		return err
	}
	server, err := serve.New(ctx, serve.Options{
		Cluster: c.Config, SchedulerNames: demo.SchedulerNames,
		// Its only client is its administrator, who may be anyone.
		TrustUserAnnotation: true,
		Policy:              policy, Listen: l.listen, Log: l.log,
	})
	if err != nil {
		return err
	}
	l.URL = server.URL()
	signpost := &v1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Name: remote.Signpost},
		Data:       map[string]string{remote.SignpostKey: l.URL},
	}
	c.Go("allot", server.Run)
	_, err = c.Client.CoreV1().ConfigMaps(metav1.NamespacePublic).Create(ctx, signpost, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	if err := awaitScheduler(ctx, c, server); err != nil || l.NoDemo {
		return err
	}
	return demo.Start(ctx, c.Client)
}

// awaitScheduler waits until allot has read the cluster, so that every command of the welcome works at once.
func awaitScheduler(ctx context.Context, c *cluster.Cluster, server *serve.Server) error {
	return wait.PollUntilContextCancel(ctx, 50*time.Millisecond, true, func(context.Context) (bool, error) {
		select {
		case err := <-c.Failed():
			return false, err
		default:
			return server.Ready(), nil
		}
	})
}

// logTo sends the log of all Kubernetes code in this process to a file, which stays open.
func logTo(path string) error {
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	klog.SetSlogLogger(slog.New(slog.NewTextHandler(f, nil)))
	grpclog.SetLoggerV2(grpclog.NewLoggerV2(io.Discard, io.Discard, f))
	return nil
}
