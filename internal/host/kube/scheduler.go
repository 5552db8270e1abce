// Package kube drives the engine from a Kubernetes cluster.
//
// One goroutine owns the engine. In each turn it reads what has changed, steps the engine, and hands out writes. The
// subpackages lie along that road, and each imports only those before it:
//
//	keys, client   the names on objects, and the way to the API server
//	alike          one copy of what alike pods have in common
//	crds           allot's own kinds of object
//	translate      what an object means to allot
//	watch          informers, which leave the keys of the objects that have changed
//	write          the Writer, through which every write goes
//	devices        what DRA devices count as
//	claims         volumes and devices
//	pods           the record of each pod
//	endings        the pods that have ended
//	gangs          pods to and from the life of a gang
//	scaleup        placeholders that tell autoscalers of pools and topology
//	saved          what a leader leaves to the next, in a ConfigMap
//	records        usage, in one object for each day
//	queues         the objects that show and control queues
//
// The parts in this package each have their own state, and turn.go calls them in order:
//
//	reading.go                   takes the changes, and spreads a burst of them over turns
//	clustersync.go, podsync.go   tell the engine of nodes, budgets, namespaces and pods
//	podowners.go                 has a new pod wait for its owners to be seen
//	devicesync.go                has them all counted anew when devices change
//	nominations.go               reserves what other schedulers have chosen for their pods
//	controls.go                  passes on pauses and nice values
//	transfers.go                 moves a running job to another queue
//	resizer.go                   lets a pod grow in place, as far as its limits admit
//	binder.go, bindqueue.go      bind the pods that start,
//	preparation.go               once their volumes and devices are ready
//	evictor.go                   carries out preemptions and other evictions
//	statussync.go                has each pod that waits say why
//	readers.go                   takes the questions of readers
//	survey.go, inquiry.go        copy the state for readers,
//	forecast.go                  and for a forecast,
//	queueobjects.go              and for the objects of queues
//	ended.go                     tells readers of the pods that have ended
//	usage.go                     keeps the usage that the engine measures
//
// run.go is a scheduler's life on a cluster, and savedstate.go is what it leaves to the next leader. offline.go is the
// same scheduler on a cluster in memory, for package preview and for tests.
package kube

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/allot-scheduler/allot/internal/engine"
	"github.com/allot-scheduler/allot/internal/host/forecast"
	"github.com/allot-scheduler/allot/internal/host/kube/claims"
	"github.com/allot-scheduler/allot/internal/host/kube/client"
	"github.com/allot-scheduler/allot/internal/host/kube/devices"
	"github.com/allot-scheduler/allot/internal/host/kube/endings"
	"github.com/allot-scheduler/allot/internal/host/kube/gangs"
	"github.com/allot-scheduler/allot/internal/host/kube/pods"
	"github.com/allot-scheduler/allot/internal/host/kube/queues"
	"github.com/allot-scheduler/allot/internal/host/kube/records"
	"github.com/allot-scheduler/allot/internal/host/kube/saved"
	"github.com/allot-scheduler/allot/internal/host/kube/scaleup"
	"github.com/allot-scheduler/allot/internal/host/kube/translate"
	"github.com/allot-scheduler/allot/internal/host/kube/watch"
	"github.com/allot-scheduler/allot/internal/host/kube/write"
	"github.com/allot-scheduler/allot/internal/host/loop"
	"github.com/allot-scheduler/allot/internal/observe/explain"
	"github.com/allot-scheduler/allot/internal/observe/metrics"
	"github.com/allot-scheduler/allot/internal/observe/view"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
	"github.com/allot-scheduler/allot/internal/resource/usage"
)

// Config is what a scheduler needs.
type Config struct {
	Cluster *rest.Config
	// SchedulerNames are the values of spec.schedulerName to answer to.
	SchedulerNames []string
	// TrustUserAnnotation takes a pod's user from YuniKorn's annotation, which is safe only if admission control
	// guards the annotation.
	TrustUserAnnotation bool
	Policy              *policy.Policy
	Log                 *slog.Logger
	// PlaceholderImage is empty for the default.
	PlaceholderImage string
	// AwaitTurn, if set, is called once the cluster has been read. Nothing is decided until it returns nil.
	AwaitTurn func(context.Context) error
	// State, if set, keeps the policy and its holdovers for the next leader.
	State *saved.Store
	// UsageRecords, unless it is zero, is the namespace of the records of usage, and the name that theirs begin with.
	UsageRecords types.NamespacedName
	// PolicySource, if set, says whether the policy in force is the policy that was asked for.
	PolicySource PolicySource
}

// PolicySource is whatever hands a scheduler its policies. Its methods are safe for concurrent use.
type PolicySource interface {
	Status() view.PolicyStatus
	// KeepsUnready reports whether this replica must not count as ready, for lack of a policy.
	KeepsUnready() bool
}

// Scheduler schedules the pods of one cluster. All but its saved state is rebuilt from pods and nodes.
type Scheduler struct {
	config  Config
	started time.Time
	meter   *metrics.Meter
	watch   *watch.Watch
	owner   *loop.Owner

	// These are for a real cluster only.
	clients      client.Clients
	live         *write.Live
	contact      client.Contact
	backpressure write.Backpressure
	queueObjects *queues.Objects

	// Once the scheduler has read the whole cluster, it is standing by or scheduling.
	isStandingBy, isScheduling atomic.Bool
	policy                     atomic.Pointer[policy.Policy]
	// stateChanged has the saved state written again.
	stateChanged chan struct{}
	tree         loop.Recent[view.Tree]
	cluster      loop.Recent[view.Cluster]
	usage        loop.Recent[view.Usage]
	forecasts    loop.Recent[forecast.Forecast]
	history      *forecast.History
	bookkeeper   *bookkeeper
	endings      endings.Log
	// hasRecalled is set once the endings have those that earlier leaders have seen.
	hasRecalled atomic.Bool
	recalls     loop.Recent[struct{}]

	// The rest is the owner's alone. Events go through the loop, and questions go to the engine.
	engine      *engine.Engine
	loop        *loop.Loop
	broker      *claims.Broker
	pods        *pods.Table
	gangs       *gangs.Gangs
	scaleUps    *scaleup.Requests
	journal     *loop.Journal
	clusterSync *clusterSync
	podSync     *podSync
	deviceSync  *deviceSync
	controls    *controlSync
	transfers   *transfers
	resizer     *resizer
	binder      *binder
	evictor     *evictor
	statusSync  *statusSync
	viewer      *viewer
	// reading is nil unless some changes have been taken and not yet read.
	reading      *reading
	readsPerTurn int
	// isTending is set while the gangs that a reading has changed are tended over several turns.
	isTending bool
}

// New connects to a cluster, and checks that it may read what it needs.
func New(ctx context.Context, config Config) (*Scheduler, error) {
	clients, err := client.Connect(ctx, config.Cluster)
	if err == nil {
		err = clients.CheckRights(ctx, config.Log)
	}
	if err != nil {
		return nil, err
	}
	config.SchedulerNames = translate.WithAliases(config.SchedulerNames)
	s := &Scheduler{config: config, owner: loop.NewOwner(), clients: clients}
	s.watch = watch.New(ctx, clients, config.Log, s.owner.Wake)
	s.live = write.NewLive(write.Config{
		Clients: clients, Watch: s.watch, Schedulers: config.SchedulerNames, Log: config.Log,
		Post: s.owner.Post, Backpressure: &s.backpressure, PlaceholderImage: config.PlaceholderImage,
	})
	if err := s.assemble(ctx, s.live, time.Now, watchableClaims(ctx, clients, config.Log)); err != nil {
		return nil, err
	}
	s.queueObjects = queues.NewObjects(clients, queues.NamingOf(config.SchedulerNames), config.Log,
		func(controls queues.Controls) { s.owner.Post(func() { s.controls.setQueues(controls) }) })
	if at := config.UsageRecords; at.Name != "" {
		s.bookkeeper.store = records.NewStore(clients, at.Namespace, at.Name, config.Log)
	}
	return s, nil
}

// assemble makes the parts of a scheduler that has its config, owner and watch.
func (s *Scheduler) assemble(ctx context.Context, writer write.Writer, now clock, watchable claims.Config) (err error) {
	log, names, schedulers := s.config.Log, resource.NewNames(), translate.SchedulerNames(s.config.SchedulerNames)
	watchable.Pods, watchable.Nodes = s.watch.Informer(watch.PodKind), s.watch.Informer(watch.NodeKind)
	watchable.Log, watchable.Ring = log, s.owner.Wake
	watchable.Names, watchable.ClassNames = names, devices.NamesIn(s.config.Policy)
	s.broker, err = claims.New(ctx, watchable)
	if err != nil {
		return err
	}
	s.started = now()
	s.readsPerTurn = readsPerTurn
	s.meter = metrics.NewMeter(explain.RuleNames())
	s.policy.Store(s.config.Policy)
	s.stateChanged = make(chan struct{}, 1)
	s.engine = engine.New(names, s.config.Policy)
	s.loop = loop.New(s.engine)
	s.engine.ExpectAutoscaler()
	s.pods = pods.NewTable(writer)
	s.pods.OnNomination = s.loop.InvalidateDemand // whose update marks the nodes
	s.journal = loop.NewJournal()
	s.journal.OnEnd = func(plan *view.Plan) { s.meter.PlanEnded(plan.Rule, plan.State) }
	s.gangs = gangs.New(gangs.Config{
		Loop: s.loop, Engine: s.engine, Names: names, Watch: s.watch, Pods: s.pods, Writer: writer,
		Schedulers: schedulers, Policy: s.policy.Load, Log: log, Broker: s.broker,
	})
	s.scaleUps = scaleup.New(scaleup.Config{
		Loop: s.loop, Watch: s.watch, Pods: s.pods, Broker: s.broker, Writer: writer, Schedulers: schedulers,
		Policy: s.policy.Load,
	})
	e := &env{
		log: log, now: now, schedulers: schedulers, policy: s.policy.Load, meter: s.meter, watch: s.watch,
		writer: writer, names: names, engine: s.engine, loop: s.loop, pods: s.pods, gangs: s.gangs, journal: s.journal,
		broker: s.broker, scaleUps: s.scaleUps, endings: &s.endings,
	}
	nominated := newNominations(e)
	s.watch.BeforePodChange = nominated.notePreemption
	s.watch.OnSuccess = func(pod metav1.Object) { s.endings.AddFinished(pod, view.Succeeded) }
	s.clusterSync = newClusterSync(e, nominated)
	s.binder = &binder{env: e, post: s.owner.Post, queue: newBindQueue(bindWindow)}
	s.evictor = &evictor{env: e, binder: s.binder}
	s.resizer = &resizer{env: e, evictor: s.evictor, refused: map[*pods.Record]*refusedGrowth{}}
	s.history = forecast.NewHistory()
	s.bookkeeper = &bookkeeper{env: e, owner: s.owner, ledger: &usage.Ledger{}}
	s.controls = &controlSync{env: e, byJob: map[string]map[pods.Controls]int{}}
	s.gangs.Manager.IsPaused = s.engine.IsPaused
	s.transfers = &transfers{env: e, asking: map[*pods.Record]bool{}}
	s.podSync = &podSync{
		env: e, cluster: s.clusterSync, nominations: nominated, resizer: s.resizer,
		controls: s.controls, transfers: s.transfers, history: s.history,
		jobUsers: translate.JobUsers{}, trustsUsers: s.config.TrustUserAnnotation, ownerTimeout: ownerTimeout,
		lastUnreadOwners: map[string]types.UID{}, requests: pods.Requests{},
	}
	s.transfers.podSync = s.podSync
	s.deviceSync = &deviceSync{env: e, cluster: s.clusterSync, podSync: s.podSync}
	s.statusSync = &statusSync{env: e, backpressure: &s.backpressure}
	s.viewer = &viewer{env: e, nodes: s.clusterSync.nodes}
	return nil
}

// clock is the time that a scheduler goes by, which offline is not the real time.
type clock func() time.Time

// env is what the parts of a scheduler work on. It has no state of its own, and leads to no part.
type env struct {
	log        *slog.Logger
	now        clock
	schedulers translate.SchedulerNames
	policy     func() *policy.Policy
	meter      *metrics.Meter
	watch      *watch.Watch
	writer     write.Writer
	names      *resource.Names
	engine     *engine.Engine
	loop       *loop.Loop
	pods       *pods.Table
	gangs      *gangs.Gangs
	scaleUps   *scaleup.Requests
	journal    *loop.Journal
	endings    *endings.Log
	broker     *claims.Broker
}

// SetPolicy hands the scheduler a new policy, unless ctx ends first.
func (s *Scheduler) SetPolicy(ctx context.Context, p *policy.Policy) error {
	// A standby recalls the past when its turn comes.
	needsPast := len(p.HalfLives())+len(p.BudgetPeriods()) > 0
	err := s.owner.Read(ctx, func() {
		needsPast = needsPast && s.isScheduling.Load()
		if !needsPast {
			s.setPolicy(p)
		}
	})
	if err != nil || !needsPast {
		return err
	}
	return s.bookkeeper.changePolicy(ctx, p, func() { s.setPolicy(p) })
}

func (s *Scheduler) setPolicy(p *policy.Policy) {
	s.loop.SetPolicy(p)
	s.broker.SetClassNames(devices.NamesIn(p))
	s.policy.Store(p)
	s.gangs.Manager.TouchAll() // their tiers may stand for other levels now
	s.noteStateChange()
}

// Ready reports whether the scheduler has read the whole cluster, and is in contact with it.
func (s *Scheduler) Ready() bool {
	if source := s.config.PolicySource; source != nil && source.KeepsUnready() {
		return false
	}
	return (s.isScheduling.Load() || s.isStandingBy.Load()) && !s.contact.IsLost()
}

// Ping returns an error if the scheduler is stuck: it has begun, and does not answer before ctx ends.
func (s *Scheduler) Ping(ctx context.Context) error {
	if !s.isScheduling.Load() {
		return nil
	}
	return s.owner.Call(ctx, func() {})
}
