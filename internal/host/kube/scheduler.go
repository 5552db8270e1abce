// Package kube drives the engine from a Kubernetes cluster.
//
// One goroutine owns the engine. The files follow the road of a pod:
//
//	watch.go, mailbox.go         an informer sees it, and leaves its key for the owner
//	pods.go, identity.go         the owner reads it, and tells the engine
//	nominations.go               or, of another scheduler's pod, reserves the room
//	step.go, lanes.go, bind.go   it starts, and is bound in the background
//	attachments.go               once its volumes and devices are ready
//	review.go, report.go         or it waits, and its condition says why,
//	withdrawals.go               never asking for more nodes than its limits admit
//	plans.go, evict.go           or it has a plan, and its victims are deleted
//	resizes.go, sizewriter.go    it may grow in place, as far as its limits admit
//	receipts.go, standby.go      and a later leader finds it as it was left,
//	savedstate.go                in its queue, even if the policy has dropped that,
//	disruptions.go               and no longer a victim, if its eviction was cut short
//
// The pods of a gang reach the engine by way of these:
//
//	gangs.go, forming.go         they gather, and their minimum is submitted as one unit,
//	podgroups.go, groupstatus.go which a pod group may declare,
//	successes.go                 less the pods that have succeeded,
//	standins.go, standinpods.go  with stand-ins for those to come
//	timeouts.go                  for a limited time,
//	savedtimeouts.go             which goes on under a later leader
//	halfbound.go                 all of it is bound, or none stays
//	started.go                   and the later pods go singly
//
// These tell what is going on:
//
//	readers.go, survey.go        readers borrow the owner, to copy queues, nodes and pods
//	recent.go                    which serve all who ask for a while,
//	inquiry.go, journal.go       or to ask why one waits, or was evicted
//	snapshot.go, forecast.go     a scheduler without a cluster runs a copy of one forward,
//	load.go, controllers.go      and plays its informers and its controllers
package kube

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/allot-scheduler/allot/internal/engine"
	"github.com/allot-scheduler/allot/internal/host/kube/claims"
	"github.com/allot-scheduler/allot/internal/host/kube/state"
	"github.com/allot-scheduler/allot/internal/observe/explain"
	"github.com/allot-scheduler/allot/internal/observe/metrics"
	"github.com/allot-scheduler/allot/internal/observe/view"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

// Config is what a scheduler needs.
type Config struct {
	Cluster *rest.Config
	// SchedulerNames are the values of spec.schedulerName to answer to.
	SchedulerNames []string
	// TrustUserAnnotation takes a pod's user from YuniKorn's annotation, which is safe only if admission control guards it.
	TrustUserAnnotation bool
	Policy              *policy.Policy
	Log                 *slog.Logger
	// PlaceholderImage is empty for the default.
	PlaceholderImage string
	// AwaitTurn, if set, is called once the cluster has been read. Nothing is decided until it returns nil.
	AwaitTurn func(context.Context) error
	// State, if set, keeps the policy and its holdovers for the next leader.
	State *state.Store
	// PolicySource, if set, says whether the policy in force is the one that was asked for.
	PolicySource PolicySource
}

// PolicySource is whatever hands a scheduler its policies. Its methods are safe for concurrent use.
type PolicySource interface {
	Status() view.PolicyStatus
	// KeepsUnready reports whether this copy must not count as ready, for lack of a policy.
	KeepsUnready() bool
}

// Scheduler schedules the pods of one cluster. All but its saved state is rebuilt from pods and nodes.
type Scheduler struct {
	config Config
	log    *slog.Logger
	clients
	clock    clock
	started  time.Time
	meter    *metrics.Meter
	watch    *watch
	reporter *reporter
	events   *recorder

	standInPods *standInPods
	sizeWriter  *sizeWriter
	timeouts    *timeoutWriter
	saved       savedState

	evictions     sync.WaitGroup
	evictionSlots *semaphore.Weighted

	// The scheduler is ready once it is synced or standing by, having read the whole cluster, and is not cut off from it.
	synced, standing, cutOff atomic.Bool
	policy                   atomic.Pointer[policy.Policy]

	// How other goroutines reach the owner.
	mailbox  *mailbox
	outcomes chan outcome
	calls    chan func()
	readers  readers

	// The owner's alone.
	names         *resource.Names
	engine        *engine.Engine
	broker        *claims.Broker
	nodes         map[string]*v1.Node
	pods          map[string]*podRecord // by key, which is also the task's ID
	namespaces    namespaces
	budgets       map[string]map[string]labels.Selector // by namespace and key
	gangs         map[string]*gangRecord                // by job
	incomplete    keySet                                // the gangs that may lack pods
	nominations   *nominations
	resized       keySet // the bound pods whose sizes are to be checked
	jobUsers      jobUsers
	lanes         lanes
	warnedOfUsers bool
	review        review
	journal       journal
}

// New connects to a cluster, and checks that it may read what it needs.
func New(ctx context.Context, config Config) (*Scheduler, error) {
	c, err := connect(ctx, config.Cluster, config.Log)
	if err != nil {
		return nil, err
	}
	s, err := newScheduler(config, c, c.mayWatch(ctx, config.Log))
	if err == nil {
		s.broker, err = s.newBroker(ctx)
	}
	return s, err
}

// newScheduler uses none of the clients, and leaves the broker to the caller.
func newScheduler(config Config, c clients, mayWatch watchRight) (s *Scheduler, err error) {
	s = &Scheduler{
		config:        config,
		log:           config.Log,
		clients:       c,
		clock:         realClock{},
		started:       time.Now(),
		meter:         metrics.NewMeter(explain.RuleNames()),
		readers:       readers{turn: make(chan struct{}, 1)},
		mailbox:       newMailbox(),
		outcomes:      make(chan outcome, mostInFlight),
		calls:         make(chan func()),
		names:         resource.NewNames(),
		nodes:         map[string]*v1.Node{},
		pods:          map[string]*podRecord{},
		jobUsers:      jobUsers{},
		sizeWriter:    newSizeWriter(c.client, config.Log),
		gangs:         map[string]*gangRecord{},
		namespaces:    namespaces{},
		budgets:       map[string]map[string]labels.Selector{},
		events:        newRecorder(c.client, config.Log),
		evictionSlots: semaphore.NewWeighted(mostEvictionsInFlight),
		lanes:         lanes{byNamespace: map[string]*lane{}},
	}
	s.policy.Store(config.Policy)
	s.engine, s.journal = engine.New(s.names, config.Policy), newJournal(s.meter)
	if s.watch, err = newWatch(c, mayWatch, s.mailbox, s.log); err != nil {
		return nil, err
	}
	if s.nominations, err = newNominations(s); err != nil {
		return nil, err
	}
	s.timeouts = &timeoutWriter{client: c.client, watch: s.watch, log: s.log, wanted: map[types.UID]timeoutState{}}
	s.saved.changed = make(chan struct{}, 1)
	s.reporter = newReporter(c.client, s.watch, s.events, s.log)
	s.standInPods = &standInPods{
		client: c.client, watch: s.watch, events: s.events, log: s.log, owns: s.owns, image: config.PlaceholderImage,
		line: newLine[string](), wanted: map[string]wantedPods{},
	}
	return s, nil
}

// Run schedules until ctx ends, and then lets the bindings and evictions that are under way finish. It reports whether
// they all have, and fails only if it cannot begin when its turn comes.
func (s *Scheduler) Run(ctx context.Context) (finished bool, err error) {
	var background sync.WaitGroup
	defer background.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	background.Go(func() { s.keepContact(ctx) })
	// A decision made on part of the cluster could overcommit the rest.
	if !s.watch.start(ctx) || !s.broker.Start(ctx) {
		return true, nil
	}
	defer s.standing.Store(false)
	if err := s.standBy(ctx); err != nil {
		return true, err
	}
	s.reporter.start(ctx, &background)
	s.events.start(ctx, &background)
	s.standInPods.start(ctx, &background)
	s.sizeWriter.start(ctx, &background)
	s.reportOnGroups(ctx, &background)
	s.saved.inherited = s.loadState(ctx)
	s.readMail(time.Now())
	s.synced.Store(true)
	defer s.synced.Store(false)
	background.Go(func() { s.saveState(ctx) })
	err = errors.Join(s.timeouts.start(ctx, &background, s.owns), s.withdrawStaleTargets(ctx, &background))
	if err != nil && ctx.Err() == nil { // an informer that has stopped takes no more handlers
		return true, err
	}
	s.log.Info("scheduling", "names", s.config.SchedulerNames, "nodes", len(s.nodes), "pods", len(s.pods))

	writes, abandonWrites := context.WithCancel(context.WithoutCancel(ctx))
	defer abandonWrites()
	for ctx.Err() == nil {
		now := time.Now()
		s.readMail(now)
		s.checkResizes(writes, now)
		s.tendGangs(writes, now)
		more := s.step(writes, now)
		more = s.continueReview(writes, now) || more
		s.await(ctx, more)
	}
	s.awaitWrites()
	return s.writesHaveEnded(), nil
}

func (s *Scheduler) readMail(now time.Time) {
	mail := s.mailbox.take()
	for _, name := range mail.namespaces.keys {
		s.syncNamespace(name)
	}
	for _, name := range mail.nodes.keys {
		s.syncNode(name)
	}
	for _, key := range mail.budgets.keys {
		s.syncBudget(key)
	}
	for _, key := range mail.jobs.keys {
		s.syncRetries(key)
	}
	if !s.synced.Load() {
		s.watch.sortByAge(mail.pods.keys)
		s.watch.putReceiptsFirst(mail.pods.keys)
		mail.pods.keys = s.restoreQueues(mail.pods.keys, now)
	}
	for _, key := range append(mail.pods.keys, s.catchUpOnAttachments()...) {
		s.syncPod(key, now)
	}
	if s.nominations.expire(now) {
		s.review.stale = true
	}
}

// await takes what other goroutines have for the owner. Unless it is busy, it waits until there is something to do.
func (s *Scheduler) await(ctx context.Context, busy bool) {
	var alarm <-chan time.Time
	if busy {
		alarm = time.After(0)
	} else if due, pending := s.nextDeadline(); pending {
		alarm = time.After(time.Until(due))
	}
	select {
	case <-ctx.Done():
	case <-alarm:
	case <-s.mailbox.bell:
	case call := <-s.calls:
		call()
	case o := <-s.outcomes:
		s.settle(o)
	}
	for len(s.outcomes) > 0 {
		s.settle(<-s.outcomes)
	}
}

func (s *Scheduler) nextDeadline() (due time.Time, pending bool) {
	// While no binding can go out the engine is not stepped, so its deadline would stay in the past.
	if s.lanes.room() > 0 {
		due, pending = s.engine.NextDeadline()
	}
	if s.review.stale && (!pending || s.review.notBefore.Before(due)) {
		return s.review.notBefore, true
	}
	return due, pending
}

// call has the owner run f, unless ctx ends first.
func (s *Scheduler) call(ctx context.Context, f func()) error {
	select {
	case s.calls <- f:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// SetPolicy hands the scheduler a new policy, unless ctx ends first.
func (s *Scheduler) SetPolicy(ctx context.Context, p *policy.Policy) error {
	return s.call(ctx, func() {
		s.engine.SetPolicy(p)
		s.policy.Store(p)
		s.saved.noteChange()
		s.review.stale = true
	})
}

// Ready reports whether the scheduler has read the whole cluster, and is in contact with it.
func (s *Scheduler) Ready() bool {
	if source := s.config.PolicySource; source != nil && source.KeepsUnready() {
		return false
	}
	return (s.synced.Load() || s.standing.Load()) && !s.cutOff.Load()
}

// Ping returns an error if the scheduler is stuck: it has begun, and does not answer before ctx ends.
func (s *Scheduler) Ping(ctx context.Context) error {
	if !s.synced.Load() {
		return nil
	}
	return s.call(ctx, func() {})
}
