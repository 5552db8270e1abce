package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/allot-scheduler/allot/internal/host/kube/control"
	"github.com/allot-scheduler/allot/internal/host/kube/keys"
	"github.com/allot-scheduler/allot/internal/observe/view"
	"github.com/allot-scheduler/allot/internal/policy"
)

const moveTimeout = 15 * time.Second

func newMoveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "move [KIND/]JOB QUEUE",
		Short: "Move a running or waiting job to another queue",
		Long: `Move a running or waiting job to another queue. Its pods stay on their nodes.

The job must be allowed to submit to the new queue, and its running pods must fit that queue's
limits. Otherwise the command says why, and undoes its change.

` + controlling,
		Example: "  allot move job/train root.research --namespace research",
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) < 2 || args[len(args)-1] == "" {
				return errors.New("name a job and a queue, as in: " + strings.TrimSpace(cmd.Example))
			}
			return takesSubject(cmd, args[:len(args)-1])
		},
	}
	c := newController(cmd)
	completeJob := c.completeSubject(false, true)
	cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) == 0 {
			return completeJob(cmd, args, typed)
		}
		return c.completeQueue(cmd, args[1:], typed)
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, queue := cmd.Context(), strings.TrimPrefix(args[len(args)-1], "queue/")
		job, err := c.findJob(ctx, args[:len(args)-1])
		if err != nil {
			return err
		}
		changes, err := job.cluster.Annotate(ctx, job.Job, keys.MoveToAnnotation, queue)
		if err != nil {
			return err
		}
		path, err := awaitMove(ctx, job, queue)
		if err != nil {
			return errors.Join(err, control.Undo(context.WithoutCancel(ctx), changes))
		}
		return c.report(fmt.Sprintf("Job %s is in queue %s.", job.JobName, path), changes)
	}
	return cmd
}

// awaitMove returns the queue that all pods of a job have come to be in.
func awaitMove(ctx context.Context, job *foundJob, queue string) (path string, err error) {
	isThere := func(p *view.Pod) bool {
		isPlacedByRule := p.Requested == queue && p.Queue != ""
		return isPlacedByRule || strings.EqualFold(policy.FullPath(p.Queue), policy.FullPath(queue))
	}
	var refusal string
	isSettled := func(ctx context.Context) (bool, error) {
		now, err := job.allot.JobWithPods(ctx, job.JobName)
		if err != nil {
			return false, err
		}
		for _, p := range now.Pods {
			if p.MoveRefusal != "" && strings.Contains(p.MoveRefusal, fmt.Sprintf("%.100q", queue)) {
				refusal = strings.Replace(p.MoveRefusal, "its job", "job "+job.String(), 1)
			} else if p.Reason == "NoQueue" && p.Requested == queue {
				refusal = fmt.Sprintf("job %s cannot move to queue %q: %s", job.JobName, queue, p.Message)
			}
		}
		path = strings.Join(now.Queues, " and ")
		return refusal != "" || !slices.ContainsFunc(now.Pods, func(p *view.Pod) bool { return !isThere(p) }), nil
	}
	err = wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, moveTimeout, false, isSettled)
	switch {
	case refusal != "":
		return "", errors.New(refusal)
	case errors.Is(err, context.DeadlineExceeded):
		const format = "job %s is still in %s after %s, so the move is undone"
		return "", fmt.Errorf(format, job.JobName, path, moveTimeout)
	}
	return path, err
}
