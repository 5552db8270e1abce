package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/klog/v2"

	"github.com/allot-scheduler/allot/internal/app/serve"
	"github.com/allot-scheduler/allot/internal/host/kube/client"
	"github.com/allot-scheduler/allot/internal/host/kube/election"
	"github.com/allot-scheduler/allot/internal/host/kube/keys"
	"github.com/allot-scheduler/allot/internal/host/kube/remote"
	"github.com/allot-scheduler/allot/internal/host/kube/translate/gangspec"
	"github.com/allot-scheduler/allot/internal/observe/aggregated"
	"github.com/allot-scheduler/allot/internal/policy/policyfile"
)

// serving is one run of allot serve.
type serving struct {
	serve.Options
	kubeconfig, queues string
	configMaps         []string
	newSource          func(path string) (policyfile.Source, error)
}

func newServeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Schedule the pods of a Kubernetes cluster",
		Long: `Schedule the pods of a Kubernetes cluster whose spec.schedulerName is allot.

It runs until SIGTERM or SIGINT, and serves /healthz, /readyz, /metrics, a JSON API and a dashboard.
A change to the policy takes effect in about a second, without a restart. Run one copy for each
scheduler name, or several replicas with the same --lease. examples/role.yaml has the rights that
allot needs.

` + dialects,
		Example: "  allot serve --kubeconfig ~/.kube/config --queues examples/queues.yaml",
		Args:    cobra.NoArgs,
	}
	s := &serving{newSource: AddSourceFlags(cmd)}
	s.addSchedulingFlags(cmd)
	s.addPortFlags(cmd)
	newLogger := AddLogFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := s.checkFlags(cmd); err != nil {
			return err
		}
		ctx := cmd.Context()
		serve.TuneCollector(ctx)
		s.Log = newLogger()
		klog.SetSlogLogger(slog.New(untilStop{s.Log.Handler(), ctx}))
		server, err := s.connect(ctx)
		if err == nil {
			err = server.Run(ctx)
		} else if ctx.Err() != nil {
			err = nil // it was told to stop while it connected
		}
		return err
	}
	return cmd
}

func (s *serving) addSchedulingFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&s.kubeconfig, "kubeconfig", "",
		"the kubeconfig `file` (default: the one that kubectl uses, or the pod's service account)")
	flags.StringVar(&s.queues, "queues", "", "the policy `file` (default: a queue of equal weight for each namespace)")
	flags.StringSliceVar(&s.configMaps, "queues-configmap", nil,
		"read the policy from these ConfigMaps, each as `namespace/name`; later ones override earlier ones. "+
			"allot needs get on them, and reads YARN's settings from the key yarn-site.xml")
	cmd.MarkFlagsMutuallyExclusive("queues", "queues-configmap")
	flags.StringVar(&s.State, "state-configmap", "",
		"the ConfigMap for the state that must survive a restart, as `namespace/name` "+
			"(default: LEASE-state with --lease, or else kube-system/SCHEDULER-state)")
	flags.BoolVar(&s.TrustUserAnnotation, "trust-user-annotation", false,
		"take a pod's user from the annotation "+keys.UserAnnotation+", not from its service account")
	flags.StringSliceVar(&s.SchedulerNames, "scheduler-name", []string{serve.DefaultSchedulerName},
		"schedule the pods that have one of these scheduler `names`")
	flags.StringVar(&s.PlaceholderImage, "placeholder-image", gangspec.DefaultPlaceholderImage,
		"the `image` of placeholder pods, which is never pulled; the admission policy in role.yaml must name it too")
	flags.StringVar(&s.Lease.Name, "lease", "",
		"elect a leader with this Lease, as `namespace/name`; allot needs get, create and update on it")
	flags.DurationVar(&s.Lease.Duration, "lease-duration", election.DefaultDuration,
		"how long a standby waits before it replaces a leader that has stopped renewing the Lease")
}

func (s *serving) addPortFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&s.Listen, "listen", remote.DefaultAddress,
		"the `address` of the HTTP server, which serves only the probes unless the address is loopback")
	flags.StringVar(&s.TLS.Listen, "tls-listen", "",
		"serve the metrics, the API and the dashboard over HTTPS at this `address`, to callers that RBAC allows")
	flags.StringVar(&s.TLS.Certificates, "tls-certificates", "",
		"the `directory` with tls.crt and tls.key for --tls-listen")
	cmd.MarkFlagsRequiredTogether("tls-listen", "tls-certificates")
	flags.StringVar(&s.APIGroup, "api-group", "",
		"the `group` of an APIService that points at --tls-listen, as NAME.NAMESPACE"+aggregated.GroupSuffix)
	flags.BoolVar(&s.NoViews, "no-views", false, "turn off the dashboard and the APIs")
	flags.BoolVar(&s.YuniKornMetrics, "yunikorn-metrics", false, "add YuniKorn's metric yunikorn_queue_resource")
	flags.StringVar(&s.Admission.Listen, "admission-listen", "",
		"serve the Helm chart's admission webhook at this `address`, which may be the same as --tls-listen")
	flags.StringVar(&s.Admission.Certificates, "admission-certificates", "",
		"the `directory` with tls.crt and tls.key for --admission-listen")
	cmd.MarkFlagsRequiredTogether("admission-listen", "admission-certificates")
}

func (s *serving) checkFlags(cmd *cobra.Command) error {
	_, isAllots := aggregated.NamespaceOf(s.APIGroup)
	switch {
	case len(s.SchedulerNames) == 0 || slices.Contains(s.SchedulerNames, ""):
		return errors.New("--scheduler-name cannot be empty")
	case s.Lease.Name == "" && (cmd.Flags().Changed("lease") || cmd.Flags().Changed("lease-duration")):
		return errors.New("leader election needs --lease NAMESPACE/NAME")
	case s.APIGroup == "":
		return nil
	case s.TLS.Listen == "" || s.NoViews:
		return errors.New("--api-group needs --tls-listen, and cannot go with --no-views")
	case !isAllots || len(validation.IsDNS1123Subdomain(s.APIGroup)) > 0:
		return fmt.Errorf("--api-group must be a DNS name that ends in %s, not %.200q",
			aggregated.GroupSuffix, s.APIGroup)
	}
	return nil
}

// connect reads a policy file before the kubeconfig, so that a mistake in the file is reported without a cluster.
func (s *serving) connect(ctx context.Context) (*serve.Server, error) {
	source, err := s.newSource(s.queues)
	if err != nil {
		return nil, err
	}
	if len(s.configMaps) == 0 {
		open := serve.OpenFile
		if s.IsReplica() {
			open = serve.OpenReplicasFile
		}
		s.Policy, err = open(ctx, source, s.Log)
		if err != nil {
			return nil, err
		}
	}
	s.Cluster, err = client.Kubeconfig{Path: s.kubeconfig}.Load()
	if err != nil {
		return nil, err
	}
	if len(s.configMaps) > 0 {
		s.Policy, err = serve.OpenConfigMaps(ctx, s.Cluster, s.configMaps, source, s.Log)
		if err != nil {
			return nil, err
		}
	}
	return serve.New(ctx, s.Options)
}
