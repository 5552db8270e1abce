// Package kube drives the engine from a Kubernetes cluster.
//
// One goroutine owns the engine. The files follow the road of a pod:
//
//	watch.go, mailbox.go   an informer sees it, and leaves its key for the owner
//	pods.go, identity.go   the owner reads it, and tells the engine
//	lanes.go, bind.go      it starts, and is bound in the background
//	review.go, report.go   or it waits, and its condition says why
package kube

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/allot-scheduler/allot/internal/engine"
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
}

// Scheduler schedules the pods of one cluster. It keeps no state of its own: all is rebuilt from pods and nodes.
type Scheduler struct {
	config   Config
	log      *slog.Logger
	client   kubernetes.Interface
	watch    *watch
	reporter *reporter
	// The scheduler is ready while it is synced, having read the whole cluster, and is not cut off from it.
	synced, cutOff atomic.Bool

	// How other goroutines reach the owner.
	mailbox  *mailbox
	outcomes chan outcome
	calls    chan func()

	// The owner's alone.
	names         *resource.Names
	engine        *engine.Engine
	nodes         map[string]*v1.Node
	pods          map[string]*podRecord              // by key, which is also the task's ID
	wishes        map[string]*policy.NamespaceWishes // by namespace
	lanes         lanes
	warnedOfUsers bool
	review        review
}

// New connects to a cluster, and checks that it may read what it needs.
func New(ctx context.Context, config Config) (*Scheduler, error) {
	client, metadataClient, err := connect(ctx, config.Cluster, config.Log)
	if err != nil {
		return nil, err
	}
	s := &Scheduler{
		config:   config,
		log:      config.Log,
		client:   client,
		mailbox:  newMailbox(),
		outcomes: make(chan outcome, mostInFlight),
		calls:    make(chan func()),
		names:    resource.NewNames(),
		nodes:    map[string]*v1.Node{},
		pods:     map[string]*podRecord{},
		wishes:   map[string]*policy.NamespaceWishes{},
		lanes:    lanes{byNamespace: map[string]*lane{}},
	}
	s.engine = engine.New(s.names, config.Policy)
	if s.watch, err = newWatch(ctx, client, metadataClient, s.mailbox, s.log); err != nil {
		return nil, err
	}
	s.reporter = newReporter(client, s.watch, s.log)
	return s, nil
}

// Run schedules until ctx ends, and then lets the bindings that are under way finish.
func (s *Scheduler) Run(ctx context.Context) {
	var background sync.WaitGroup
	defer background.Wait()
	background.Go(func() { s.keepContact(ctx) })
	// A decision made on part of the cluster could overcommit the rest.
	if !s.watch.start(ctx) {
		return
	}
	s.reporter.start(ctx, &background)
	s.readMail(time.Now())
	s.synced.Store(true)
	defer s.synced.Store(false)
	s.log.Info("scheduling", "names", s.config.SchedulerNames, "nodes", len(s.nodes), "pods", len(s.pods))

	bindings, abandonBindings := context.WithCancel(context.WithoutCancel(ctx))
	defer abandonBindings()
	for ctx.Err() == nil {
		now := time.Now()
		s.readMail(now)
		more := s.step(bindings, now)
		more = s.continueReview(now) || more
		s.await(ctx, more)
	}
	s.awaitBindings()
}

func (s *Scheduler) readMail(now time.Time) {
	nodes, namespaces, pods := s.mailbox.take()
	for _, name := range namespaces {
		s.syncNamespace(name)
	}
	for _, name := range nodes {
		s.syncNode(name)
	}
	if !s.synced.Load() {
		s.watch.sortByAge(pods)
	}
	for _, key := range pods {
		s.syncPod(key, now)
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
		s.review.stale = true
	})
}

// Ready reports whether the scheduler has read the whole cluster, and is in contact with it.
func (s *Scheduler) Ready() bool { return s.synced.Load() && !s.cutOff.Load() }

// Ping returns an error if the scheduler is stuck: it has begun, and does not answer before ctx ends.
func (s *Scheduler) Ping(ctx context.Context) error {
	if !s.synced.Load() {
		return nil
	}
	return s.call(ctx, func() {})
}
