// Package serve is the process around a scheduler: the source of its policy, its Lease and its HTTP servers.
package serve

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"log/slog"
	"strings"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"

	"github.com/allot-scheduler/allot/internal/host/kube"
	"github.com/allot-scheduler/allot/internal/host/kube/election"
	"github.com/allot-scheduler/allot/internal/host/kube/saved"
	"github.com/allot-scheduler/allot/internal/observe/view"
)

// DefaultSchedulerName is the spec.schedulerName that allot answers to unless told otherwise.
const DefaultSchedulerName = "allot"

// Options says what to serve.
type Options struct {
	Cluster             *rest.Config
	SchedulerNames      []string
	TrustUserAnnotation bool
	PlaceholderImage    string
	Policy              *Policy
	// Lease has no name if this is the only copy.
	Lease election.Lease
	// State is the ConfigMap for the saved state, as NAMESPACE/NAME. If it is empty, allot names one.
	State string
	// Listen is the address of the HTTP server. That has only the probes, unless it is on loopback and TLS is not set.
	Listen string
	// TLS serves the metrics and the views to callers who log in.
	TLS TLS
	// APIGroup is the group of the APIService which leads to the TLS server, if there is one.
	APIGroup string
	// NoViews leaves only the probes and the metrics.
	NoViews, YuniKornMetrics bool
	// Admission serves the webhook. It may be the same as TLS.
	Admission TLS
	Log       *slog.Logger
}

// IsReplica reports whether others depend on this copy, so that it must start even with a bad policy.
func (o Options) IsReplica() bool { return o.Lease.Name != "" || o.Admission.Listen != "" }

// stateConfigMap is beside the Lease. Without a Lease it is in kube-system, where no tenant can write it.
func (o Options) stateConfigMap() string {
	owner := cmp.Or(o.Lease.Name, metav1.NamespaceSystem+"/"+o.SchedulerNames[0])
	return cmp.Or(o.State, owner+"-state")
}

// usageRecords are beside the saved state, and are named like it.
func (o Options) usageRecords() types.NamespacedName {
	namespace, name, _ := strings.Cut(o.stateConfigMap(), "/")
	name = strings.TrimSuffix(name, "-state")
	// The name is also the value of a label.
	if len(name) > validation.LabelValueMaxLength {
		name = fmt.Sprintf("%s-%x", strings.TrimRight(name[:50], ".-"), crc32.ChecksumIEEE([]byte(name)))
	}
	return types.NamespacedName{Namespace: namespace, Name: name}
}

// Server is a scheduler that has all that it needs to run.
type Server struct {
	options   Options
	scheduler *kube.Scheduler
	candidate *election.Candidate // nil without a Lease
	follower  *follower
	history   view.History
	ports     ports
	readers   readers
	login     *login // nil without a TLS server for the views
}

// New connects to the cluster and opens the ports. The caller must then call [Server.Run].
func New(ctx context.Context, o Options) (_ *Server, err error) {
	s := &Server{options: o}
	s.ports, err = openPorts(ctx, o)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, s.ports.close())
		}
	}()
	if s.ports.views != nil {
		o.Lease.Address = advertised(s.ports.views.listener)
	}
	config := kube.Config{
		Cluster: o.Cluster, SchedulerNames: o.SchedulerNames, TrustUserAnnotation: o.TrustUserAnnotation, Log: o.Log,
		PlaceholderImage: o.PlaceholderImage, UsageRecords: o.usageRecords(),
	}
	if o.Lease.Name != "" {
		s.candidate, err = election.New(ctx, o.Cluster, o.Lease, o.Log)
		if err != nil {
			return nil, err
		}
		config.Cluster = s.candidate.Fence(o.Cluster)
		config.AwaitTurn = s.candidate.Win
	}
	store, err := saved.NewStore(config.Cluster, o.stateConfigMap(), o.Log)
	if err != nil {
		return nil, err
	}
	s.follower, err = newFollower(ctx, o, store, s.candidate)
	if err != nil {
		return nil, err
	}
	s.follower.configure(&config)
	s.scheduler, err = kube.New(ctx, config)
	if err != nil {
		return nil, err
	}
	s.follower.scheduler = s.scheduler
	s.readers = newReaders(o, s.scheduler, &s.history)
	if s.ports.views != nil {
		s.login, err = newLogin(o, s.scheduler, s.readers, s.leaderAddress)
		if err != nil {
			return nil, err
		}
	}
	return s, nil
}

// leaderAddress returns the address of the leader's TLS server, or "" unless another copy leads.
func (s *Server) leaderAddress() string {
	if s.candidate == nil {
		return ""
	}
	return s.candidate.RivalAddress()
}

// URL returns the base of the HTTP routes.
func (s *Server) URL() string { return "http://" + s.ports.plain.Addr().String() }

// Ready reports what /readyz does: whether the scheduler has read the cluster and is in contact with it.
func (s *Server) Ready() bool { return s.scheduler.Ready() }

// Run serves until ctx ends, a server fails or the Lease is lost.
func (s *Server) Run(ctx context.Context) error {
	log := s.options.Log
	log.Info("starting", "cluster", s.options.Cluster.Host, "http", s.URL())
	parts, ctx := errgroup.WithContext(ctx)
	parts.Go(func() error { return s.schedule(ctx) })
	parts.Go(func() error { return serveHTTP(ctx, s.ports.plain, s.plainRoutes()) })
	if !s.options.NoViews {
		parts.Go(func() error {
			s.history.Follow(ctx, s.scheduler)
			return nil
		})
	}
	parts.Go(func() error {
		s.follower.follow(ctx)
		return nil
	})
	for _, server := range s.ports.tlsServers() {
		parts.Go(func() error { return server.serve(ctx, s.tlsRoutes(server), log) })
	}
	if s.login != nil {
		parts.Go(func() error {
			s.login.authenticator.Run(ctx)
			return nil
		})
	} else if !s.ports.isOpen() {
		log.Warn("--listen is not on loopback, so it has only the probes: the metrics and the views need --tls-listen")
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
