package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/allot-scheduler/allot/internal/host/kube/remote"
	"github.com/allot-scheduler/allot/internal/observe/explain"
	"github.com/allot-scheduler/allot/internal/observe/rough"
	"github.com/allot-scheduler/allot/internal/observe/view"
)

func newExplainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "explain [KIND/]NAME",
		Short: "Explain why a pod or a job is waiting, or why a pod was evicted",
		Long: `Explain why a pod or a job is waiting, or why a pod was evicted.

NAME alone means a pod or, if there is no such pod, a job. KIND is pod, job, or the kind of an
owner, such as deployment or raycluster. You can also write NAMESPACE/NAME, as allot's messages do.

` + finding,
		Example: "  allot explain train-worker-3 --namespace research\n" +
			"  allot explain job/nightly-etl --output json",
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 && len(args) != 2 || slices.Contains(args, "") {
				return errors.New("name one pod or job, as in: " + cmd.UseLine())
			}
			return nil
		},
	}
	target := addTarget(cmd)
	show := addOutput(cmd, "text")
	namespace := addNamespace(cmd)
	cmd.ValidArgsFunction = (&controller{target, cmd, namespace}).completeSubject(false, true)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		allot, err := target.allot(cmd.Context())
		if err != nil {
			return err
		}
		var misses []string
		for _, ask := range target.questions(allot, cmp.Or(*namespace, target.Namespace()), strings.Join(args, "/")) {
			answer, text, err := ask(cmd.Context())
			if err == nil {
				return show(answer, func() string { return text })
			}
			// The prefix of KIND/NAME is tried as a namespace too, which a tenant is refused.
			if !remote.IsUnknown(err) && !remote.IsForbidden(err) {
				return err
			}
			misses = append(misses, err.Error())
		}
		return errors.New(strings.Join(slices.Compact(misses), "\n"))
	}
	return cmd
}

type question func(context.Context) (answer any, text string, err error)

// questions returns what a name may mean, the likeliest first.
func (t *target) questions(allot *remote.Client, namespace, subject string) []question {
	pod := func(namespace, name string) question {
		return func(ctx context.Context) (any, string, error) {
			x, err := allot.Pod(ctx, namespace, name)
			if remote.IsUnknown(err) && t.server == "" {
				if cluster, err := t.Load(); err == nil {
					x = remote.FromEvents(ctx, cluster, namespace, name)
				}
			}
			if x == nil {
				return nil, "", err
			}
			return x, describeExplanation(x), nil
		}
	}
	job := func(namespace, kind, name string) question {
		return func(ctx context.Context) (any, string, error) {
			x, err := allot.Job(ctx, view.JobName{Namespace: namespace, Kind: kind, Name: name})
			if err != nil {
				return nil, "", err
			}
			return x, describeJob(x), nil
		}
	}
	prefix, name, hasPrefix := strings.Cut(subject, "/")
	kind := plainKind(prefix)
	switch {
	case !hasPrefix:
		return []question{pod(namespace, subject), job(namespace, "", subject)}
	case isPod(kind):
		return []question{pod(namespace, name)}
	case isJob(kind):
		return []question{job(namespace, "Job", name), job(namespace, "", name)}
	default:
		return []question{pod(prefix, name), job(prefix, "", name), job(namespace, kind, name)}
	}
}

func describeExplanation(x *view.Explanation) string {
	var rows [][]string
	for _, line := range x.Lines {
		rows = append(rows, []string{"  " + line.Topic + ":", line.Text})
	}
	return oneLine(x.Summary) + "\n" + columns(rows)
}

func describeJob(x *view.JobExplanation) string {
	j := &x.Job
	pods := fmt.Sprintf("%s running and %d waiting", rough.Count(j.RunningPods, "pod"), j.WaitingPods)
	if j.Placeholders > 0 {
		pods += fmt.Sprintf(", with resources reserved for %d more", j.Placeholders)
	}
	queues := cmp.Or(strings.Join(j.Queues, " and "), "no queue")
	var text strings.Builder
	fmt.Fprintln(&text, oneLine(fmt.Sprintf("Job %s has %s, in %s.", j.JobName, pods, queues)))
	for _, cause := range x.Causes {
		fmt.Fprintf(&text, "\n%s, for %s. %s",
			cause.Example.Reason, rough.Count(cause.Pods, "pod"), describeExplanation(&cause.Example))
	}
	return text.String() + describeEvictions(j.JobName, x.Evictions)
}

func describeEvictions(job view.JobName, plans []view.Plan) string {
	isNoLoss := func(v view.Party) bool { return v.Job != job || v.Spared || v.Placeholder }
	var rows [][]string
	for _, plan := range plans {
		victims := slices.DeleteFunc(slices.Clone(plan.Victims), isNoLoss)
		if plan.State == view.DryRun || len(victims) == 0 {
			continue
		}
		text := fmt.Sprintf("%s, %s ago,%s", rough.List(view.PodsOf(victims), 3),
			rough.Since(plan.At, time.Now()), explain.Eviction(&plan, view.Party{}))
		rows = append(rows, []string{"  " + explain.TopicEviction + ":", text})
	}
	if len(rows) == 0 {
		return ""
	}
	return "\nIt has lost pods:\n" + columns(rows)
}
