package cli

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"runtime/debug"
	"slices"

	"github.com/allot-scheduler/allot/internal/host/kube/client"
	"github.com/allot-scheduler/allot/internal/host/kube/keys"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/klog/v2"

	"github.com/allot-scheduler/allot/internal/app/serve"
	"github.com/allot-scheduler/allot/internal/host/kube/election"
	"github.com/allot-scheduler/allot/internal/host/kube/remote"
	"github.com/allot-scheduler/allot/internal/host/kube/translate/gangspec"
	"github.com/allot-scheduler/allot/internal/observe/aggregated"
)

// gcPercent is below Go's 100, since the heap is mostly pods that stay, and little garbage is made beside them.
const gcPercent = 70

func newServeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Schedule the pods of a Kubernetes cluster",
		Long: `Schedule the pods of a Kubernetes cluster whose spec.schedulerName is allot.

It runs until SIGTERM or SIGINT, and serves /healthz, /readyz, /metrics, a JSON API and a dashboard.
All but the first two need a login, except on loopback.
A change to the policy takes effect without a restart. Run one copy for each scheduler name, or several with the
same --lease: one of them schedules, and the others stand by.

` + dialects,
		Example: "  allot serve --kubeconfig ~/.kube/config --queues examples/queues.yaml",
		Args:    cobra.NoArgs,
	}
	var options serve.Options
	flags := cmd.Flags()
	kubeconfig := flags.String("kubeconfig", "", "the cluster's kubeconfig `file` (default: kubectl's, or the pod's service account)")
	queues := flags.String("queues", "", "the policy `file` (default: a queue of equal weight for each namespace)")
	configMaps := flags.StringSlice("queues-configmap", nil, "read the policy from these ConfigMaps instead, as `namespace/name`; later ones override")
	cmd.MarkFlagsMutuallyExclusive("queues", "queues-configmap")
	newSource := AddSourceFlags(cmd)
	flags.StringVar(&options.State, "state-configmap", "",
		"keep the last good policy and the queues that drain in this ConfigMap, as `namespace/name` "+
			"(default: LEASE-state, or else kube-system/SCHEDULER-state)")
	flags.BoolVar(&options.TrustUserAnnotation, "trust-user-annotation", false, "take users from the pod annotation "+keys.UserAnnotation+", not from service accounts")
	flags.StringVar(&options.Listen, "listen", remote.DefaultAddress, "the `address` of the HTTP server, which has only the probes unless it is on loopback")
	flags.StringVar(&options.TLS.Listen, "tls-listen", "", "serve the metrics and the views at this `address` instead, to those whom the cluster's RBAC allows")
	flags.StringVar(&options.TLS.Certificates, "tls-certificates", "", "the `directory` with tls.crt and tls.key for that")
	cmd.MarkFlagsRequiredTogether("tls-listen", "tls-certificates")
	flags.StringVar(&options.APIGroup, "api-group", "", "the `group` of an APIService that leads there, as NAME.NAMESPACE"+aggregated.GroupSuffix)
	flags.BoolVar(&options.NoViews, "no-views", false, "serve only the probes and the metrics: no dashboard, and no API")
	flags.BoolVar(&options.YuniKornMetrics, "yunikorn-metrics", false, "add YuniKorn's metric yunikorn_queue_resource")
	flags.StringSliceVar(&options.SchedulerNames, "scheduler-name", []string{serve.DefaultSchedulerName}, "the scheduler `names` to answer to")
	flags.StringVar(&options.PlaceholderImage, "placeholder-image", gangspec.DefaultPlaceholderImage,
		"the `image` of the pods that stand in for a gang's missing members, which is never pulled")
	flags.StringVar(&options.Lease.Name, "lease", "", "schedule only while holding this Lease, as `namespace/name`, and else stand by")
	flags.DurationVar(&options.Lease.Duration, "lease-duration", election.DefaultDuration, "how long a standby waits for a silent leader")
	flags.StringVar(&options.Admission.Listen, "admission-listen", "", "serve the Helm chart's admission webhook at this `address`")
	flags.StringVar(&options.Admission.Certificates, "admission-certificates", "", "the `directory` with the webhook's tls.crt and tls.key")
	cmd.MarkFlagsRequiredTogether("admission-listen", "admission-certificates")
	newLogger := AddLogFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if len(options.SchedulerNames) == 0 || slices.Contains(options.SchedulerNames, "") {
			return errors.New("--scheduler-name cannot be empty")
		} else if options.Lease.Name == "" && (flags.Changed("lease") || flags.Changed("lease-duration")) {
			return errors.New("leader election needs --lease NAMESPACE/NAME")
		}
		if err := checkAPIGroup(options); err != nil {
			return err
		}
		if os.Getenv("GOGC") == "" {
			debug.SetGCPercent(gcPercent)
		}
		options.Log = newLogger()
		klog.SetSlogLogger(slog.New(untilStop{options.Log.Handler(), cmd.Context()}))
		source, err := newSource(*queues)
		if err == nil && len(*configMaps) == 0 {
			open := serve.OpenFile
			if options.IsReplica() {
				open = serve.OpenReplicasFile
			}
			options.Policy, err = open(cmd.Context(), source, options.Log)
		}
		if err == nil {
			options.Cluster, err = client.Kubeconfig{Path: *kubeconfig}.Load()
		}
		if err == nil && len(*configMaps) > 0 {
			options.Policy, err = serve.OpenConfigMaps(cmd.Context(), options.Cluster, *configMaps, source, options.Log)
		}
		var server *serve.Server
		if err == nil {
			server, err = serve.New(cmd.Context(), options)
		}
		if err == nil {
			err = server.Run(cmd.Context())
		} else if cmd.Context().Err() != nil {
			err = nil // it was told to stop while it connected
		}
		return err
	}
	return cmd
}

func checkAPIGroup(o serve.Options) error {
	_, isAllots := aggregated.NamespaceOf(o.APIGroup)
	switch {
	case o.APIGroup == "":
		return nil
	case o.TLS.Listen == "" || o.NoViews:
		return errors.New("--api-group needs --tls-listen, and cannot go with --no-views")
	case !isAllots || len(validation.IsDNS1123Subdomain(o.APIGroup)) > 0:
		return fmt.Errorf("--api-group must be a DNS name that ends in %s, not %.200q", aggregated.GroupSuffix, o.APIGroup)
	}
	return nil
}
