package cli

import (
	"context"
	"errors"
	"log/slog"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/klog/v2"

	"github.com/allot-scheduler/allot/internal/kube"
	"github.com/allot-scheduler/allot/internal/serve"
)

func newServeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Schedule the pods of a Kubernetes cluster",
		Long: `Schedule the pods of a Kubernetes cluster whose spec.schedulerName is allot.

It runs until SIGTERM or SIGINT, and serves /healthz and /readyz. A change to the policy
takes effect without a restart. Run one copy for each scheduler name.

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
	flags.BoolVar(&options.TrustUserAnnotation, "trust-user-annotation", false, "take users from the pod annotation "+kube.UserAnnotation+", not from service accounts")
	flags.StringVar(&options.Listen, "listen", "127.0.0.1:9080", "the `address` of the HTTP server")
	flags.StringSliceVar(&options.SchedulerNames, "scheduler-name", []string{serve.DefaultSchedulerName}, "the scheduler `names` to answer to")
	newLogger := AddLogFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if len(options.SchedulerNames) == 0 || slices.Contains(options.SchedulerNames, "") {
			return errors.New("--scheduler-name cannot be empty")
		}
		options.Log = newLogger()
		klog.SetSlogLogger(options.Log)
		source, err := newSource(*queues)
		if err == nil && len(*configMaps) == 0 {
			options.Policy, err = serve.OpenFile(cmd.Context(), source, options.Log)
		}
		if err == nil {
			options.Cluster, err = kube.LoadKubeconfig(*kubeconfig)
		}
		if err == nil && len(*configMaps) > 0 {
			options.Policy, err = serve.OpenConfigMaps(cmd.Context(), options.Cluster, *configMaps, source, options.Log)
		}
		if err != nil {
			return err
		}
		server, err := serve.New(cmd.Context(), options)
		if errors.Is(err, context.Canceled) {
			return nil // it was told to stop while it connected
		} else if err != nil {
			return err
		}
		return server.Run(cmd.Context())
	}
	return cmd
}

// AddLogFlags adds the flags that shape the log, and returns a function that makes the logger once they are parsed.
func AddLogFlags(cmd *cobra.Command) func() *slog.Logger {
	format := addChoice(cmd, "log-format", "", "the form of log lines", "text", "json")
	level := addChoice(cmd, "log-level", "", "the least severe lines to log; debug adds each binding", "info", "debug", "warn", "error")
	return func() *slog.Logger {
		levels := map[string]slog.Level{"debug": slog.LevelDebug, "info": slog.LevelInfo, "warn": slog.LevelWarn, "error": slog.LevelError}
		options := &slog.HandlerOptions{Level: levels[level.value]}
		if format.value == "json" {
			return slog.New(slog.NewJSONHandler(cmd.ErrOrStderr(), options))
		}
		return slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), options))
	}
}
