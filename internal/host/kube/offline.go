package kube

import (
	"context"
	"math"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/host/kube/claims"
	"github.com/allot-scheduler/allot/internal/host/kube/saved"
	"github.com/allot-scheduler/allot/internal/host/kube/translate"
	"github.com/allot-scheduler/allot/internal/host/kube/watch"
	"github.com/allot-scheduler/allot/internal/host/kube/write"
	"github.com/allot-scheduler/allot/internal/host/loop"
	"github.com/allot-scheduler/allot/internal/observe/view"
	"github.com/allot-scheduler/allot/internal/policy"
)

// Offline is a scheduler on a cluster in memory, in simulated time. Its caller is the owner of the engine: it fills the
// cluster, calls Start, and then takes turns and moves the time on. Volumes are not served.
type Offline struct {
	Cluster watch.Memory
	Writer  *write.Memory
	// Now must never go back.
	Now time.Time

	scheduler  *Scheduler
	hasChanges bool
}

// NewOffline returns a scheduler on a cluster without nodes and pods. The devices may be nil. It ignores the parts of
// the config that need a real cluster.
func NewOffline(ctx context.Context, config Config, now time.Time, devices *claims.Memory) (*Offline, error) {
	return newOffline(ctx, config, now, func(o *Offline) claims.Config {
		if devices == nil {
			return claims.Config{}
		}
		return devices.Config(claims.MemoryPods{Get: o.Cluster.Pod, SetExtendedClaim: o.setExtendedClaim})
	})
}

func newOffline(
	ctx context.Context, config Config, now time.Time, serve func(*Offline) claims.Config,
) (*Offline, error) {
	config.SchedulerNames = translate.WithAliases(config.SchedulerNames)
	s := &Scheduler{config: config, owner: loop.NewOwner()}
	o := &Offline{Now: now, scheduler: s}
	o.Cluster = watch.NewMemory(func() { o.hasChanges = true })
	o.Writer = &write.Memory{
		Cluster: o.Cluster, Schedulers: config.SchedulerNames,
		Now: func() time.Time { return o.Now }, Post: s.owner.Post,
	}
	s.watch = o.Cluster.Watch
	if err := s.assemble(ctx, o.Writer, o.Writer.Now, serve(o)); err != nil {
		return nil, err
	}
	// Bindings and reading take no time here, and no owner is on its way.
	s.readsPerTurn = math.MaxInt
	s.binder.queue = newBindQueue(math.MaxInt / 2)
	s.podSync.ownerTimeout = 0
	return o, nil
}

func (o *Offline) setExtendedClaim(key string, status *v1.PodExtendedResourceClaimStatus) {
	o.scheduler.owner.Post(func() {
		if pod := o.Cluster.Pod(key); pod != nil {
			pod = new(*pod)
			pod.Status.ExtendedResourceClaimStatus = status
			o.Cluster.Put(watch.PodKind, pod)
		}
	})
}

// Start reads the cluster as a new leader would. It judges the resizes under way at once, before any other policy.
func (o *Offline) Start() {
	o.scheduler.readCluster(saved.State{}, o.Now)
	o.scheduler.resizer.check(o.Now)
	o.scheduler.isScheduling.Store(true)
}

// SetPolicy replaces the policy.
func (o *Offline) SetPolicy(p *policy.Policy) { o.scheduler.setPolicy(p) }

// At has a function called at the start of the first turn from a time on.
func (o *Offline) At(when time.Time, do func()) { o.scheduler.loop.Agenda.Add(when, do) }

// Decide takes a turn, without the status sync. It returns the preemptions that have begun, and whether there is more
// to do at this time.
func (o *Offline) Decide(ctx context.Context) (plans []*view.Plan, more bool) {
	o.hasChanges = false
	plans, more = o.scheduler.decide(ctx, o.Now)
	o.scheduler.binder.preparations.Wait()
	wasCalledBack := o.scheduler.owner.RunPosted()
	hasNews := o.hasChanges || o.scheduler.broker.HasNews()
	return plans, more || wasCalledBack || hasNews || o.scheduler.gangs.Manager.IsDue()
}

// Next returns when there is next something to decide. The time may have passed.
func (o *Offline) Next() (at time.Time, pending bool) { return o.scheduler.loop.Next(loop.Steps) }

// SyncStatuses updates demand, has every pod that waits say why, and returns the engine's reasons.
func (o *Offline) SyncStatuses(ctx context.Context) model.Waits {
	pass := o.scheduler.statusSync
	pass.begin(o.Now)
	waits := pass.toShow
	for more := true; more; {
		more = pass.takeBatch(ctx)
	}
	return waits
}

// View returns the queues, nodes, pods and jobs.
func (o *Offline) View() *view.Cluster {
	v := o.scheduler.viewer
	return view.NewCluster(v.copyTree()(), slices.Collect(v.nodeViews), slices.Collect(v.podViews))
}

// NamespaceRefusals says which queues are closed to a namespace whose jobs run in them or ask for them.
func (o *Offline) NamespaceRefusals() []string { return o.scheduler.engine.NamespaceRefusals() }
