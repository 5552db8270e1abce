// Package serve is the process around a scheduler: the source of its policy, its Lease, its HTTP servers, and their life cycle.
package serve

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/rest"

	"github.com/allot-scheduler/allot/internal/election"
	"github.com/allot-scheduler/allot/internal/kube"
	"github.com/allot-scheduler/allot/internal/view"
)

// DefaultSchedulerName is the spec.schedulerName that allot answers to unless told otherwise.
const DefaultSchedulerName = "allot"

// Options says what to serve.
type Options struct {
	Cluster             *rest.Config
	SchedulerNames      []string
	TrustUserAnnotation bool
	Policy              *Policy
	// Lease has no name if this is the only copy.
	Lease election.Lease
	// Listen is the address of the HTTP server.
	Listen string
	// NoViews leaves it the probes and the metrics.
	NoViews, YuniKornMetrics bool
	Admission                Admission
	Log                      *slog.Logger
}

// Server is a scheduler that has all that it needs to run.
type Server struct {
	options   Options
	scheduler *kube.Scheduler
	candidate *election.Candidate // nil without a Lease
	history   view.History
	listener  net.Listener
	admission net.Listener // nil without a webhook
}

// New connects to the cluster and opens the ports. The caller must then call [Server.Run].
func New(ctx context.Context, o Options) (_ *Server, err error) {
	s := &Server{options: o}
	config := kube.Config{
		Cluster: o.Cluster, SchedulerNames: o.SchedulerNames, TrustUserAnnotation: o.TrustUserAnnotation, Policy: o.Policy.initial, Log: o.Log,
	}
	if o.Lease.Name != "" {
		if s.candidate, err = election.New(ctx, o.Cluster, o.Lease, o.Log); err != nil {
			return nil, err
		}
		config.Cluster, config.AwaitTurn = s.candidate.Fence(o.Cluster), s.candidate.Win
	}
	if s.scheduler, err = kube.New(ctx, config); err != nil {
		return nil, err
	}
	if s.listener, err = new(net.ListenConfig).Listen(ctx, "tcp", o.Listen); err != nil {
		return nil, fmt.Errorf("cannot serve HTTP: %w", err)
	}
	if o.Admission.Listen != "" {
		if s.admission, err = o.Admission.listen(ctx); err != nil {
			return nil, errors.Join(err, s.listener.Close())
		}
	}
	return s, nil
}

// URL returns the base of the HTTP routes.
func (s *Server) URL() string { return "http://" + s.listener.Addr().String() }

// Run serves until ctx ends, a server fails or the Lease is lost.
func (s *Server) Run(ctx context.Context) error {
	log := s.options.Log
	log.Info("starting", "cluster", s.options.Cluster.Host, "http", s.URL())
	parts, ctx := errgroup.WithContext(ctx)
	parts.Go(func() error { return s.schedule(ctx) })
	parts.Go(func() error { return serveHTTP(ctx, s.listener, s.routes()) })
	if !s.options.NoViews {
		parts.Go(func() error {
			s.history.Follow(ctx, s.scheduler)
			return nil
		})
	}
	parts.Go(func() error {
		s.options.Policy.follow(ctx, s.scheduler, log)
		return nil
	})
	if s.admission != nil {
		parts.Go(func() error { return s.options.Admission.serve(ctx, s.admission, log) })
	}
	defer log.Info("stopped")
	return parts.Wait()
}

// schedule keeps the Lease until the scheduler's last write has ended.
func (s *Server) schedule(ctx context.Context) error {
	if s.candidate == nil {
		_, err := s.scheduler.Run(ctx)
		return err
	}
	term := s.candidate.Term()
	leading, stop := context.WithCancel(ctx)
	defer stop()
	defer context.AfterFunc(term, func() {
		if leading.Err() == nil {
			s.options.Log.Error("the Lease is lost, and nothing more is written", "why", context.Cause(term))
		}
		stop()
	})()
	finished, err := s.scheduler.Run(leading)
	stop()
	lost := context.Cause(term)
	s.candidate.Resign(ctx, finished)
	switch {
	case ctx.Err() != nil:
		return nil
	case lost != nil:
		return fmt.Errorf("the Lease %s is lost: %w", s.options.Lease.Name, lost)
	}
	return err
}
