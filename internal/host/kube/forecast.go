package kube

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"math"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/host/kube/claims"
	"github.com/allot-scheduler/allot/internal/observe/view"
	"github.com/allot-scheduler/allot/internal/policy"
)

// longestForecast bounds one in which the evictions go on.
const longestForecast = 7 * 24 * time.Hour

// Trial is what to forecast.
type Trial struct {
	SchedulerNames      []string
	TrustUserAnnotation bool
	// Before, unless it is nil, is the policy of a running scheduler that is then given the other.
	Before, Policy *policy.Policy
	// It ends when nothing has been preempted for Quiet.
	Quiet time.Duration
}

// Outcome is what a trial has come to.
type Outcome struct {
	End *view.Cluster
	// Plans has those with victims, the oldest first.
	Plans []*view.Plan
	// FailedJobs is the Jobs that have lost too many pods, and Stranded the pods that could never start.
	FailedJobs []string
	Stranded   map[string]bool
	Length     time.Duration
	// Refusals says which queues are closed to a namespace whose jobs run in them or ask for them.
	Refusals []string
}

// forecast is a scheduler with no clients, in simulated time. It plays the API server, the kubelets and the controllers.
// No pod ends unless it is deleted, and none comes but in place of a victim.
type forecast struct {
	*Scheduler
	plans      []*view.Plan
	failedJobs []string
	losses     map[string]int // of each Job
	trial      Trial
	time, end  time.Time
	agenda     []appointment // the earliest first
	// stopped has ended, so the calls that are meant for the API server are never made.
	stopped context.Context
}

type appointment struct {
	at time.Time
	do func()
}

// Forecast runs the scheduler's own code on the snapshot.
func (s *Snapshot) Forecast(ctx context.Context, trial Trial) (*Outcome, error) {
	f, err := newForecast(ctx, s, trial)
	if err != nil {
		return nil, err
	}
	f.run(ctx)
	end := view.NewCluster(f.copyTree(f.time)(), slices.Collect(f.nodeViews), slices.Collect(f.podViews))
	stranded := map[string]bool{}
	for _, w := range f.engine.UpdateDemand() {
		stranded[w.Task] = w.Reason.IsLasting() && f.pods[w.Task].standIn == nil
	}
	length := min(f.end.Sub(f.started), longestForecast)
	return &Outcome{end, f.plans, f.failedJobs, stranded, length, f.engine.NamespaceRefusals()}, ctx.Err()
}

// run ends with every pod that waits having its reason.
func (f *forecast) run(ctx context.Context) {
	for more := true; more && ctx.Err() == nil; {
		more = f.step() || f.advance()
	}
	f.review = review{stale: true, number: f.review.number}
	for more := true; more; {
		more = f.continueReview(f.stopped, f.time)
	}
	f.evictions.Wait()
}

func newForecast(ctx context.Context, snapshot *Snapshot, trial Trial) (*forecast, error) {
	config := Config{
		SchedulerNames: trial.SchedulerNames, TrustUserAnnotation: trial.TrustUserAnnotation,
		Policy: cmp.Or(trial.Before, trial.Policy), Log: slog.New(slog.DiscardHandler),
	}
	s, err := newScheduler(config, clients{}, func(schema.GroupVersionResource, string) bool { return true })
	if err != nil {
		return nil, err
	}
	stopped, stop := context.WithCancel(ctx)
	stop()
	f := &forecast{Scheduler: s, trial: trial, losses: map[string]int{}, time: snapshot.At, end: snapshot.At.Add(trial.Quiet), stopped: stopped}
	s.clock, s.started = f, snapshot.At
	s.reporter.start(stopped, &s.evictions)
	s.standInPods.line.ShutDown()
	s.sizeWriter.line.ShutDown()
	s.watch.groups.changed.ShutDown()
	if s.broker, err = claims.New(ctx, claims.Config{Pods: s.watch.pods, Nodes: s.watch.nodes, Log: s.log, Ring: func() {}}); err == nil {
		err = s.watch.load(snapshot)
	}
	if err != nil {
		return nil, err
	}
	s.readMail(f.time)
	for _, key := range slices.Sorted(maps.Keys(s.pods)) {
		if pod := s.pods[key].pod; pod.DeletionTimestamp != nil {
			f.awaitDeletion(pod, nil)
		}
	}
	if trial.Before != nil {
		s.engine.SetPolicy(trial.Policy)
	}
	return f, nil
}

func (f *forecast) now() time.Time { return f.time }

// at cancels nothing, since it does no harm to tend a gang once more.
func (f *forecast) at(when time.Time, do func()) (cancel func()) {
	i, _ := slices.BinarySearchFunc(f.agenda, when, func(a appointment, when time.Time) int { return cmp.Or(a.at.Compare(when), -1) })
	f.agenda = slices.Insert(f.agenda, i, appointment{when, do})
	return func() {}
}

// advance moves on to the next thing that happens, and reports whether there is one.
func (f *forecast) advance() bool {
	next, pending := f.engine.NextDeadline()
	if len(f.agenda) > 0 && (!pending || f.agenda[0].at.Before(next)) {
		next, pending = f.agenda[0].at, true
	}
	if !pending || next.After(f.end) || next.Sub(f.started) > longestForecast {
		return false
	} else if next.After(f.time) {
		f.time = next
	}
	for ; len(f.agenda) > 0 && !f.agenda[0].at.After(f.time); f.agenda = f.agenda[1:] {
		f.agenda[0].do()
	}
	return true
}

func (f *forecast) step() (more bool) {
	f.readMail(f.time)
	f.tendGangs(f.stopped, f.time)
	decided, more := f.engine.Step(f.time, math.MaxInt)
	var plans []*view.Plan
	for i, plan := range decided.Plans {
		if len(plan.Victims) > 0 {
			plans = append(plans, f.describePlan(&decided.Plans[i], f.time))
		}
		if len(plan.Victims) > 0 && plan.Rule != model.ForLifetime && !plan.DryRun {
			f.lastUntil(f.time)
		}
	}
	f.act(f.stopped, &decided, f.time)
	for released := f.lanes.release(); len(released) > 0; released = f.lanes.release() {
		for _, a := range released {
			f.bind(a)
		}
	}
	for _, plan := range plans {
		f.plans = append(f.plans, plan)
		for i := range plan.Victims {
			f.evict(&plan.Victims[i])
		}
	}
	select {
	case <-f.mailbox.bell:
		return true
	default:
		return more
	}
}

func (f *forecast) bind(a *attempt) {
	pod := *a.pod
	pod.Annotations = f.receipt(a)
	for key, value := range a.pod.Annotations {
		pod.Annotations[key] = cmp.Or(pod.Annotations[key], value)
	}
	pod.Spec.NodeName = a.Node
	pod.Status = v1.PodStatus{Conditions: []v1.PodCondition{{Type: v1.PodScheduled, Status: v1.ConditionTrue, LastTransitionTime: metav1.NewTime(f.time)}}}
	f.lanes.end(a)
	f.watch.put(&pod)
}

func (f *forecast) evict(victim *view.Party) {
	goneBy, pod := f.pods[victim.Pod].evictedBy, f.watch.pod(victim.Pod)
	victim.Spared = goneBy.IsZero()
	switch {
	case victim.Spared:
	case pod.DeletionTimestamp != nil: // its owner has answered that deletion already
		f.terminate(*pod, goneBy, nil)
	default:
		f.terminate(*pod, goneBy, f.answerLoss)
	}
}

// lastUntil keeps the forecast going for a while after something that is to happen.
func (f *forecast) lastUntil(at time.Time) {
	if at = at.Add(f.trial.Quiet); at.After(f.end) {
		f.end = at
	}
}
