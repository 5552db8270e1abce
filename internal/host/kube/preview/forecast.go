package preview

import (
	"cmp"
	"context"
	"log/slog"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/host/kube"
	"github.com/allot-scheduler/allot/internal/host/kube/claims"
	"github.com/allot-scheduler/allot/internal/host/kube/keys"
	"github.com/allot-scheduler/allot/internal/host/kube/translate"
	"github.com/allot-scheduler/allot/internal/host/kube/watch"
	"github.com/allot-scheduler/allot/internal/observe/explain"
	"github.com/allot-scheduler/allot/internal/observe/view"
	"github.com/allot-scheduler/allot/internal/policy"
)

// maxForecast bounds a forecast in which the evictions go on.
const maxForecast = 7 * 24 * time.Hour

// trial is what to forecast.
type trial struct {
	schedulerNames      []string
	trustUserAnnotation bool
	// before, unless it is nil, is the policy of a running scheduler that is then given the other policy.
	before, policy *policy.Policy
	// quiet is how long after the last preemption the forecast ends.
	quiet time.Duration
}

// outcome is what a trial has come to.
type outcome struct {
	end *view.Cluster
	// plans has the plans with victims, the oldest first.
	plans []*view.Plan
	// failedJobs is the Jobs that have lost too many pods, and stranded is the pods that could never start.
	failedJobs []string
	stranded   map[string]bool
	length     time.Duration
	// refusals says which queues are closed to a namespace whose jobs run in them or ask for them.
	refusals []string
}

// forecast runs the scheduler's own code on a snapshot, and plays the kubelets and the controllers. No pod ends unless
// it is deleted, and no pod comes but in place of a victim.
type forecast struct {
	outcome
	offline *kube.Offline
	// devices is nil if the snapshot has none.
	devices *claims.Memory
	quiet   time.Duration
	endsAt  time.Time
	losses  map[string]int // of each Job
}

func runForecast(ctx context.Context, snapshot *Snapshot, t trial) (*outcome, error) {
	devices := snapshot.devices()
	offline, err := kube.NewOffline(ctx, kube.Config{
		SchedulerNames: t.schedulerNames, TrustUserAnnotation: t.trustUserAnnotation,
		Policy: cmp.Or(t.before, t.policy), Log: slog.New(slog.DiscardHandler),
	}, snapshot.At, devices)
	if err != nil {
		return nil, err
	}
	f := &forecast{
		offline: offline, devices: devices, quiet: t.quiet, endsAt: snapshot.At.Add(t.quiet), losses: map[string]int{},
	}
	offline.Writer.OnEvict = f.noteEviction
	f.load(snapshot)
	offline.Start()
	if t.before != nil {
		offline.SetPolicy(t.policy)
	}
	for more := true; more && ctx.Err() == nil; {
		more = f.decide(ctx) || f.advance(snapshot.At.Add(maxForecast))
	}
	f.stranded = map[string]bool{}
	for w := range offline.SyncStatuses(ctx).All {
		f.stranded[w.Task] = w.Reason.IsLasting()
	}
	f.end = offline.View()
	f.length = min(f.endsAt.Sub(snapshot.At), maxForecast)
	f.refusals = offline.NamespaceRefusals()
	return &f.outcome, ctx.Err()
}

// load fills the cluster. The pods lose their volumes, which are not judged, and their claims if it has no devices.
func (f *forecast) load(snapshot *Snapshot) {
	for kind := range snapshot.objects {
		if _, isWatched := watch.Resources[kind]; kind == watch.PodKind || !isWatched && !isOwnerKind(kind) {
			continue
		}
		for _, object := range all[metav1.Object](snapshot, kind) {
			f.offline.Cluster.Put(kind, object)
		}
	}
	for _, pod := range snapshot.pods() {
		if translate.StatusOf(pod).Reason == keys.ReasonClaimsNotReady {
			continue
		}
		detached := *pod
		detached.Spec.Volumes = nil
		if f.devices == nil {
			detached.Spec.ResourceClaims = nil
		}
		f.offline.Cluster.Put(watch.PodKind, &detached)
		if pod.DeletionTimestamp != nil && pod.Spec.NodeName != "" && !podutil.IsPodTerminal(pod) {
			f.awaitDeletion(&detached, false)
		}
	}
	if f.devices != nil {
		f.loadClaims(snapshot)
	}
}

func (f *forecast) decide(ctx context.Context) (more bool) {
	plans, more := f.offline.Decide(ctx)
	f.plans = append(f.plans, plans...)
	for _, plan := range plans {
		if plan.Rule != explain.RuleName(model.ForLifetime) && plan.State != view.DryRun {
			f.lastUntil(plan.At)
		}
	}
	return more
}

// advance moves on to the next thing that happens, and reports whether that is within the forecast.
func (f *forecast) advance(limit time.Time) bool {
	next, pending := f.offline.Next()
	if !pending || next.After(f.endsAt) || next.After(limit) {
		return false
	}
	if next.After(f.offline.Now) {
		f.offline.Now = next
	}
	return true
}

// lastUntil keeps the forecast going for a while after something that is to happen.
func (f *forecast) lastUntil(at time.Time) {
	if end := at.Add(f.quiet); end.After(f.endsAt) {
		f.endsAt = end
	}
}
