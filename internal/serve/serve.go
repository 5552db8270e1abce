// Package serve is the process around a scheduler: the source of its policy, its HTTP server, and their life cycle.
package serve

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"sync"

	"k8s.io/client-go/rest"

	"github.com/allot-scheduler/allot/internal/kube"
)

// DefaultSchedulerName is the spec.schedulerName that allot answers to unless told otherwise.
const DefaultSchedulerName = "allot"

// Options says what to serve.
type Options struct {
	Cluster             *rest.Config
	SchedulerNames      []string
	TrustUserAnnotation bool
	Policy              *Policy
	// Listen is the address of the HTTP server.
	Listen string
	Log    *slog.Logger
}

// Server is a scheduler that has all that it needs to run.
type Server struct {
	options   Options
	scheduler *kube.Scheduler
	listener  net.Listener
}

// New connects to the cluster and opens the HTTP port. The caller must then call [Server.Run].
func New(ctx context.Context, o Options) (*Server, error) {
	scheduler, err := kube.New(ctx, kube.Config{
		Cluster: o.Cluster, SchedulerNames: o.SchedulerNames, TrustUserAnnotation: o.TrustUserAnnotation, Policy: o.Policy.initial, Log: o.Log,
	})
	if err != nil {
		return nil, err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", o.Listen)
	if err != nil {
		return nil, fmt.Errorf("cannot serve HTTP: %w", err)
	}
	return &Server{o, scheduler, listener}, nil
}

// URL returns the base of the HTTP routes.
func (s *Server) URL() string { return "http://" + s.listener.Addr().String() }

// Run serves until ctx ends or the HTTP server fails.
func (s *Server) Run(ctx context.Context) (err error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	log := s.options.Log
	log.Info("starting", "cluster", s.options.Cluster.Host, "http", s.URL())
	var parts sync.WaitGroup
	parts.Go(func() { s.scheduler.Run(ctx) })
	parts.Go(func() { s.options.Policy.follow(ctx, s.scheduler, log) })
	parts.Go(func() {
		defer stop()
		err = serveHTTP(ctx, s.listener, s.scheduler)
	})
	parts.Wait()
	log.Info("stopped")
	return err
}
