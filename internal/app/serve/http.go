package serve

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/allot-scheduler/allot/internal/host/kube"
	"github.com/allot-scheduler/allot/internal/observe/access"
	"github.com/allot-scheduler/allot/internal/observe/api"
	"github.com/allot-scheduler/allot/internal/observe/dashboard"
	"github.com/allot-scheduler/allot/internal/observe/metrics"
	"github.com/allot-scheduler/allot/internal/observe/view"
	"github.com/allot-scheduler/allot/internal/observe/wsv1"
)

const (
	// answerTimeout is how long the scheduler may take to answer a health check or a reader.
	answerTimeout  = 20 * time.Second
	maxHeaderBytes = 64 << 10
	maxReaders     = 32
)

// probes returns the only routes that need no login.
func (s *Server) probes() *http.ServeMux {
	routes := http.NewServeMux()
	routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), answerTimeout)
		defer cancel()
		answer(w, s.scheduler.Ping(ctx) == nil, "the scheduler is stuck")
	})
	routes.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		answer(w, s.scheduler.Ready(), "the scheduler has not read the whole cluster yet, or has lost contact with it")
	})
	return routes
}

// readers is the metrics and the views, for callers whose rights are known.
type readers struct {
	everything http.Handler
	// tenants answers within the [view.Scope] of a request.
	tenants http.Handler
}

func newReaders(o Options, scheduler *kube.Scheduler, history *view.History) readers {
	everything, tenants := http.NewServeMux(), http.NewServeMux()
	measures := limited(metrics.Handler(scheduler, scheduler.Meter(), o.YuniKornMetrics))
	everything.Handle("GET /metrics", measures)
	if o.NoViews {
		return readers{everything, tenants}
	}
	everything.Handle("GET "+wsv1.Prefix+"/metrics", measures)
	// Each has its own slots, so that tenants cannot crowd out administrators or Prometheus.
	everything.Handle("/", limited(views(scheduler, history)))
	tenants.Handle("/", limited(views(view.ForTenants(scheduler), history)))
	closed := []string{"/metrics", api.Prefix + "/policy", wsv1.Prefix + "/metrics", wsv1.Prefix + "/validate-conf"}
	for _, path := range closed {
		tenants.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) {
			access.Refuse(w, http.StatusForbidden, path+" is only for callers who may view all namespaces")
		})
	}
	return readers{everything, tenants}
}

func views(source view.Source, history *view.History) http.Handler {
	yuniKorn := wsv1.Handler(source)
	routes := http.NewServeMux()
	routes.Handle("GET /", dashboard.Handler(source, history))
	routes.Handle("GET "+api.Prefix+"/", api.Handler(source, history))
	routes.Handle("GET "+wsv1.Prefix+"/", yuniKorn)
	routes.Handle("POST "+wsv1.Prefix+"/validate-conf", yuniKorn)
	return routes
}

// limited bounds how many requests are served at once, and how long each may wait for the scheduler.
func limited(handler http.Handler) http.Handler {
	slots := semaphore.NewWeighted(maxReaders)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), answerTimeout)
		defer cancel()
		if err := slots.Acquire(ctx, 1); err != nil {
			http.Error(w, "too many are reading at once", http.StatusServiceUnavailable)
			return
		}
		defer slots.Release(1)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "private, no-cache")
		handler.ServeHTTP(w, r.WithContext(ctx))
	})
}

func serveHTTP(ctx context.Context, listener net.Listener, routes http.Handler) error {
	server := &http.Server{
		Handler:        routes,
		ReadTimeout:    10 * time.Second,
		WriteTimeout:   answerTimeout + 10*time.Second,
		IdleTimeout:    time.Minute,
		MaxHeaderBytes: maxHeaderBytes,
	}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return fmt.Errorf("the HTTP server has failed: %w", err)
	}
	return nil
}

func answer(w http.ResponseWriter, ok bool, trouble string) {
	if !ok {
		http.Error(w, trouble, http.StatusServiceUnavailable)
		return
	}
	_, _ = io.WriteString(w, "ok\n") // a client that has gone needs no answer
}
