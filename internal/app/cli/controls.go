package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/allot-scheduler/allot/internal/host/kube/control"
	"github.com/allot-scheduler/allot/internal/host/kube/keys"
	"github.com/allot-scheduler/allot/internal/host/kube/queues"
	"github.com/allot-scheduler/allot/internal/host/kube/remote"
	"github.com/allot-scheduler/allot/internal/observe/view"
)

const controlling = `The command changes a Kubernetes object with your own credentials, and prints the equivalent
kubectl command.`

func newControlCommands() []*cobra.Command {
	return []*cobra.Command{
		newPauseCommand("pause", "Stop the waiting pods of a queue or a job from starting", queues.Paused),
		newPauseCommand("resume", "Undo pause or drain", queues.Active),
		newPauseCommand("drain", "Pause a queue, and evict all of its running pods", queues.Drained),
		newNiceCommand("raise", "Move a waiting job ahead in its queue", -1),
		newNiceCommand("lower", "Move a waiting job back in its queue", 1),
		newMoveCommand(),
	}
}

// controller is what the commands that change something have in common.
type controller struct {
	*target
	cmd       *cobra.Command
	namespace *string
}

func newController(cmd *cobra.Command) *controller {
	return &controller{addTarget(cmd), cmd, addNamespace(cmd)}
}

func addNamespace(cmd *cobra.Command) *string {
	return cmd.Flags().StringP("namespace", "n", "", "the `namespace` of the pod or job (default: the context's)")
}

func (c *controller) cluster() (*control.Cluster, error) {
	config, err := c.Load()
	if err != nil {
		return nil, err
	}
	return control.New(config)
}

func (c *controller) report(outcome string, changes []control.Change) error {
	printed := []string{oneLine(outcome)}
	const maxShown = 3
	for _, change := range changes[:min(len(changes), maxShown)] {
		printed = append(printed, oneLine(change.Command))
	}
	if len(changes) > maxShown {
		printed = append(printed, fmt.Sprintf("and the same for %d more", len(changes)-maxShown))
	}
	return write(c.cmd.OutOrStdout(), strings.Join(printed, "\n  ")+"\n")
}

// subjectOf reads KIND/NAME as one argument or as two, as kubectl does. The kind may be left out.
func subjectOf(args []string) (kind, name string) {
	kind, name, hasKind := strings.Cut(strings.Join(args, "/"), "/")
	if !hasKind {
		return "", kind
	}
	return plainKind(kind), name
}

// plainKind returns a kind in lower case and without its API group, since kubectl prints job.batch/NAME.
func plainKind(typed string) string {
	kind, _, _ := strings.Cut(strings.ToLower(typed), ".")
	return kind
}

func isPod(kind string) bool { return slices.Contains([]string{"pod", "pods", "po"}, kind) }

func isJob(kind string) bool { return kind == "job" || kind == "jobs" }

func isQueue(kind string) bool { return slices.Contains([]string{"queue", "queues", "aq"}, kind) }

func takesSubject(cmd *cobra.Command, args []string) error {
	if _, name := subjectOf(args); len(args) > 2 || name == "" {
		example, _, _ := strings.Cut(strings.TrimSpace(cmd.Example), "\n")
		return fmt.Errorf("name what to %s, as in: %s", cmd.Name(), example)
	}
	return nil
}

// foundJob is a job with its pods.
type foundJob struct {
	*view.Job
	allot   *remote.Client
	cluster *control.Cluster
}

// findJob returns the job that the arguments name. If they name a pod, it returns that pod's job.
func (c *controller) findJob(ctx context.Context, args []string) (*foundJob, error) {
	allot, err := c.allot(ctx)
	if err != nil {
		return nil, err
	}
	cluster, err := c.cluster()
	if err != nil {
		return nil, err
	}
	kind, name := subjectOf(args)
	wanted := view.JobName{Namespace: cmp.Or(*c.namespace, c.Namespace()), Kind: kind, Name: name}
	if isPod(kind) {
		x, err := allot.Pod(ctx, wanted.Namespace, name)
		if err != nil {
			return nil, err
		}
		if x.Job == nil {
			return nil, errors.New(x.Summary)
		}
		wanted = *x.Job
	}
	job, err := allot.JobWithPods(ctx, wanted)
	if remote.IsUnknown(err) && isJob(kind) {
		wanted.Kind = ""
		job, err = allot.JobWithPods(ctx, wanted)
	}
	return &foundJob{job, allot, cluster}, err
}

var outcomes = map[string]string{
	queues.Paused: "is paused", queues.Active: "is resumed", queues.Drained: "is being drained",
}

func newPauseCommand(verb, short, state string) *cobra.Command {
	cmd := &cobra.Command{
		Use: verb + " queue/PATH | [KIND/]JOB", Short: short, Long: short + ".\n\n" + controlling, Args: takesSubject,
		Example: fmt.Sprintf("  allot %s queue/root.research\n  allot %[1]s job/train --namespace research", verb),
	}
	if state == queues.Drained {
		cmd.Use, cmd.Example = verb+" queue/PATH", "  allot drain queue/root.research"
		cmd.Long = short + ".\n\nA drain ignores disruption budgets and every protection from preemption.\n" +
			"A pod without a controller is not recreated.\n\n" + controlling
	}
	c := newController(cmd)
	cmd.ValidArgsFunction = c.completeSubject(true, state != queues.Drained)
	creates := cmd.Flags().Bool("create", false, "create the Queue object if the queue does not exist yet")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		kind, name := subjectOf(args)
		if isQueue(kind) || kind == "" && state == queues.Drained {
			cluster, err := c.cluster()
			if err != nil {
				return err
			}
			path, change, err := cluster.SetQueueState(ctx, name, state, *creates)
			if err != nil {
				return err
			}
			return c.report(fmt.Sprintf("Queue %s %s.", path, outcomes[state]), []control.Change{change})
		}
		if state == queues.Drained {
			return errors.New("only a queue can be drained: pause the job, and delete its pods")
		}
		job, err := c.findJob(ctx, args)
		if remote.IsUnknown(err) && kind == "" {
			return fmt.Errorf("%w\nFor a queue, write: allot %s queue/%s", err, verb, name)
		} else if err != nil {
			return err
		}
		value := "true"
		if state == queues.Active {
			value = ""
		}
		changes, err := job.cluster.Annotate(ctx, job.Job, keys.PausedAnnotation, value)
		if err != nil {
			return err
		}
		if len(changes) == 0 {
			return c.report(fmt.Sprintf("Neither job %s nor its pods were paused.", job.JobName), nil)
		}
		return c.report(fmt.Sprintf("Job %s %s.", job.JobName, outcomes[state]), changes)
	}
	return cmd
}

func newNiceCommand(verb, short string, direction int32) *cobra.Command {
	cmd := &cobra.Command{
		Use: verb + " [KIND/]JOB", Short: short, Args: takesSubject,
		Long: short + `.

If you may change the job's Queue object, the job goes before or after all others in its queue.
Otherwise, or with --own, the job only trades places with other waiting jobs of its namespace.

` + controlling,
		Example: "  allot " + verb + " job/train --namespace research",
	}
	c := newController(cmd)
	cmd.ValidArgsFunction = c.completeSubject(false, true)
	isOwn := cmd.Flags().Bool("own", false, "reorder only among the jobs of the job's own namespace")
	resets := cmd.Flags().Bool("reset", false, "undo raise or lower")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		job, err := c.findJob(ctx, args)
		if err != nil {
			return err
		}
		if *resets {
			changes, err := job.cluster.ResetNice(ctx, job.Job, *isOwn)
			if err != nil {
				return err
			}
			return c.report(fmt.Sprintf("Job %s is back in its usual place in the queue.", job.JobName), changes)
		}
		if len(job.Queues) == 0 {
			return fmt.Errorf("job %s is in no queue yet", job.JobName)
		}
		where := map[int32]string{-1: "before", 1: "after"}[direction]
		if !*isOwn {
			changes, err := job.cluster.SetQueueNice(ctx, job.Job, direction)
			if err == nil {
				const format = "Job %s goes %s all others in %s."
				return c.report(fmt.Sprintf(format, job.JobName, where, strings.Join(job.Queues, " and ")), changes)
			} else if !errors.Is(err, control.ErrNotOperator) {
				return err
			}
		}
		others, err := job.allot.Jobs(ctx, job.Namespace)
		if err != nil {
			return err
		}
		changes, err := job.cluster.SetOwnNice(ctx, job.Job, others, direction)
		if err != nil {
			return err
		}
		const format = "Job %s goes %s the other jobs of its namespace and priority."
		return c.report(fmt.Sprintf(format, job.JobName, where), changes)
	}
	return cmd
}
