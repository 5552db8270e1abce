package kube

import (
	"context"
	"fmt"

	"github.com/allot-scheduler/allot/internal/host/kube/keys"

	v1 "k8s.io/api/core/v1"
)

// timeOut ends a gang's wait as its style says, and returns the pods that go on.
func (s *Scheduler) timeOut(ctx context.Context, g *gangRecord, unplaced []*podRecord) []*podRecord {
	hard, outcome := g.declaration.Hard, "so its pods are scheduled singly"
	if g.singly = !hard; hard {
		outcome = "so its pods fail"
	}
	message := fmt.Sprintf("Its gang did not start within %s, %s", g.declaration.Timeout, outcome)
	s.log.Info("a gang has timed out", "job", g.key, "hard", hard)
	s.breakUp(g)
	for _, record := range unplaced {
		if post(s.events.routine, newEvent(record.pod, v1.EventTypeWarning, keys.EventGangTimedOut, message)); hard {
			s.withdraw(record)
			s.reporter.show(record.key, record.pod, awaitingGang("its gang has timed out"))
			record.failing = true
			pod := record.pod
			s.evictions.Go(func() { s.fail(ctx, record, pod, message) })
		}
	}
	if hard {
		return nil
	}
	return unplaced
}

// fail runs in the background. A pod that cannot be failed gets in line again, and so times out again.
func (s *Scheduler) fail(ctx context.Context, record *podRecord, pod *v1.Pod, message string) {
	if s.evictionSlots.Acquire(ctx, 1) != nil {
		return
	}
	err := persist(ctx, func(ctx context.Context) error {
		_, err := patchStatus(ctx, s.client, pod, map[string]any{"uid": pod.UID}, map[string]any{"phase": v1.PodFailed, "reason": keys.ReasonHardTimeout, "message": message})
		return err
	})
	if s.evictionSlots.Release(1); err != nil && !isGone(err) && ctx.Err() == nil {
		s.log.Warn("cannot fail a pod whose gang has timed out", "pod", pod.Namespace+"/"+pod.Name, "error", err)
		_ = s.call(ctx, func() { // it fails only if the scheduler is stopping
			record.failing = false
			s.touchGangOf(record)
		})
	}
}
