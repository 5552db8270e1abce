package kube

import (
	"context"
	"fmt"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/allot-scheduler/allot/internal/host/kube/pods"
	"github.com/allot-scheduler/allot/internal/observe/explain"
	"github.com/allot-scheduler/allot/internal/observe/rough"
	"github.com/allot-scheduler/allot/internal/observe/view"
)

// recallWait is how long a reader waits for what earlier leaders have seen, before it goes on without.
const recallWait = 3 * time.Second

// Ended returns the last pods that have ended or been evicted, the newest first.
func (s *Scheduler) Ended(ctx context.Context) ([]*view.EndedPod, error) {
	if !s.isScheduling.Load() {
		return nil, view.ErrNotScheduling
	}
	s.recallEndings(ctx)
	return s.endings.NewestFirst(), nil
}

// recallEndings reads the cluster's events once, for the first reader. A leader that nobody asks never reads them.
func (s *Scheduler) recallEndings(ctx context.Context) {
	if s.live == nil || s.hasRecalled.Load() || s.contact.IsLost() {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, recallWait)
	defer cancel()
	// The function hides its error so that a failure is cached too, which spaces out the tries.
	_, _ = s.recalls.Get(ctx, func(ctx context.Context) (*struct{}, error) {
		err := s.endings.Recall(ctx, s.clients)
		s.hasRecalled.Store(err == nil)
		return &struct{}{}, nil
	})
}

// explainEnded is for a pod that the scheduler and its journal know nothing of.
func (s *Scheduler) explainEnded(ctx context.Context, key string) (*view.Explanation, error) {
	ended, err := s.Ended(ctx)
	if err != nil {
		return nil, err
	}
	namesakes := view.EndedOfPod(ended, key)
	if len(namesakes) == 0 {
		return nil, fmt.Errorf("%w pod %.200q, nor one of that name that has ended lately", view.ErrUnknown, key)
	}
	last := namesakes[0]
	x := &view.Explanation{Pod: key, State: view.Ended, Queue: last.Queue, Job: &last.Job, Lines: []view.Line{}}
	switch last.Outcome {
	case view.Evicted:
		x.State, x.Summary = view.Evicted, "Pod "+key+" was evicted."
		text := rough.Since(last.At, time.Now()) + " ago, as its event says: " + last.Message
		x.Lines = append(x.Lines, view.Line{Topic: explain.TopicEviction, Text: text})
	case view.Deleted:
		x.Summary = "Pod " + key + " was deleted."
	default:
		x.Summary = "Pod " + key + " has " + last.Outcome + "."
	}
	return x, nil
}

// noteEnd comes before the removal of a pod that has ended or gone.
func (e *env) noteEnd(record *pods.Record, now time.Time) {
	if pod := record.Pod(); e.schedulers.Owns(pod) {
		e.endings.Add(pod.UID, e.describeEnded(record, pod, now))
	}
}

// describeEnded returns what is left to say of a pod once it has gone. The engine must still have the pod.
func (e *env) describeEnded(record *pods.Record, pod *v1.Pod, now time.Time) view.EndedPod {
	job, _ := e.engine.JobOf(record.Key)
	ended := view.EndedPod{
		Namespace: pod.Namespace, Name: pod.Name, Job: record.JobName(), Queue: job.Queue, User: job.User,
		Node: record.Node, Outcome: view.Ended, Created: pod.CreationTimestamp.Time, At: now,
	}
	if pod.DeletionTimestamp != nil {
		ended.Outcome = view.Deleted
	}
	return ended
}
