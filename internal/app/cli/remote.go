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

const finding = `The command finds allot through your kubeconfig: it asks the allot that the Helm chart installed,
or else an allot on this machine. The chart's allot shows you only the pods, jobs and users of the
namespaces in which you may list pods.`

// target is the cluster that a command works on, and where to find its allot.
type target struct {
	client.Kubeconfig
	server, allotNamespace string
}

func addTarget(cmd *cobra.Command) *target {
	t := &target{}
	flags := cmd.Flags()
	flags.StringVar(&t.Path, "kubeconfig", "", "the kubeconfig `file` (default: the one that kubectl uses)")
	flags.StringVar(&t.Context, "context", "", "the `name` of the kubeconfig context to use")
	flags.StringVar(&t.allotNamespace, "allot-namespace", "",
		"the `namespace` that allot is installed in (default: the first installation that answers)")
	flags.StringVar(&t.server, "server", "",
		"ask the allot at this `URL`; no credentials are sent, so use it for loopback or a tunnel")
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
		Example: "  allot dashboard --port 8080",
		Args:    cobra.NoArgs,
	}
	target := addTarget(cmd)
	port := cmd.Flags().Uint16("port", 0, "the `port` to listen on, on loopback (default: a free port)")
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
