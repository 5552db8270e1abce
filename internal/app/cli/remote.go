package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"

	"github.com/allot-scheduler/allot/internal/host/kube/client"
	"github.com/allot-scheduler/allot/internal/host/kube/remote"
)

const finding = `allot is found through your kubeconfig. The command asks the allot that the Helm chart has
installed, by way of the API server, or else an allot on this machine. The chart's allot names only
the pods, jobs and users of the namespaces whose pods you may list.`

// target is the cluster that a command works on, and where to find its allot.
type target struct {
	client.Kubeconfig
	server, allotNamespace string
}

func addTarget(cmd *cobra.Command) *target {
	t := &target{}
	flags := cmd.Flags()
	flags.StringVar(&t.Path, "kubeconfig", "", "the cluster's kubeconfig `file` (default: kubectl's)")
	flags.StringVar(&t.Context, "context", "", "the `name` of a context in the kubeconfig")
	flags.StringVar(&t.allotNamespace, "allot-namespace", "", "the `namespace` of allot's own pods (default: any)")
	flags.StringVar(&t.server, "server", "", "ask the allot at this `URL`, and do not look for it")
	cmd.MarkFlagsMutuallyExclusive("server", "allot-namespace")
	return t
}

func (t *target) allot(ctx context.Context) (*remote.Client, error) {
	if t.server != "" {
		return remote.At(ctx, t.server)
	}
	cluster, err := t.Load()
	if err != nil {
		return nil, err
	}
	cluster.WarningHandler = rest.NoWarnings{}
	return remote.Find(ctx, cluster, t.allotNamespace)
}

func newDashboardCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "dashboard",
		Short: "Serve a running allot's dashboard on this machine",
		Long: "Serve a running allot's dashboard on this machine, until interrupted. " +
			"It follows a change of leader.\n\n" + finding,
		Args: cobra.NoArgs,
	}
	target := addTarget(cmd)
	port := cmd.Flags().Uint16("port", 0, "the `port` on loopback (default: a free one)")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		allot, err := target.allot(cmd.Context())
		if err != nil {
			return err
		}
		listener, err := new(net.ListenConfig).Listen(cmd.Context(), "tcp", fmt.Sprint("127.0.0.1:", *port))
		if err != nil {
			return err
		}
		server := &http.Server{Handler: remote.Relay(allot), ReadTimeout: 10 * time.Second}
		context.AfterFunc(cmd.Context(), func() { _ = server.Close() })
		greeting := "The dashboard is at http://" + listener.Addr().String() + "/ until you press Ctrl-C.\n"
		if err := write(cmd.OutOrStdout(), greeting); err != nil {
			return err
		}
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	}
	return cmd
}
