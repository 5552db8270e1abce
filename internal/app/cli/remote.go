package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/allot-scheduler/allot/internal/host/kube/client"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"

	"github.com/allot-scheduler/allot/internal/host/kube/remote"
)

const finding = `allot is found through your kubeconfig: the one that the Helm chart has installed, by way of
the API server, or else one that runs on this machine. The chart's names only the pods, jobs and
users of the namespaces whose pods you may list.`

// reach is how a command gets to a cluster, and to its allot.
type reach struct {
	client.Kubeconfig
	server, allotNamespace string
}

func addReach(cmd *cobra.Command) *reach {
	r, flags := &reach{}, cmd.Flags()
	flags.StringVar(&r.Path, "kubeconfig", "", "the cluster's kubeconfig `file` (default: kubectl's)")
	flags.StringVar(&r.Context, "context", "", "the `name` of a context in that")
	flags.StringVar(&r.allotNamespace, "allot-namespace", "", "the `namespace` of allot's own pods (default: any)")
	flags.StringVar(&r.server, "server", "", "ask the allot at this `URL`, and do not look for it")
	cmd.MarkFlagsMutuallyExclusive("server", "allot-namespace")
	return r
}

func (r *reach) allot(ctx context.Context) (*remote.Client, error) {
	if r.server != "" {
		return remote.At(ctx, r.server)
	}
	cluster, err := r.Load()
	if err != nil {
		return nil, err
	}
	cluster.WarningHandler = rest.NoWarnings{}
	return remote.Find(ctx, cluster, r.allotNamespace)
}

func newDashboardCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "dashboard",
		Short: "Serve a running allot's dashboard on this machine",
		Long:  "Serve a running allot's dashboard on this machine, until interrupted. It follows a change of leader.\n\n" + finding,
		Args:  cobra.NoArgs,
	}
	r, port := addReach(cmd), cmd.Flags().Uint16("port", 0, "the `port` on loopback (default: a free one)")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		allot, err := r.allot(cmd.Context())
		if err != nil {
			return err
		}
		listener, err := new(net.ListenConfig).Listen(cmd.Context(), "tcp", fmt.Sprint("127.0.0.1:", *port))
		if err != nil {
			return err
		}
		server := &http.Server{Handler: remote.Relay(allot), ReadTimeout: 10 * time.Second}
		context.AfterFunc(cmd.Context(), func() { _ = server.Close() })
		if err = write(cmd.OutOrStdout(), "The dashboard is at http://"+listener.Addr().String()+"/ until you press Ctrl-C.\n"); err == nil {
			err = server.Serve(listener)
		}
		if errors.Is(err, http.ErrServerClosed) {
			return nil
		}
		return err
	}
	return cmd
}
