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

	"github.com/allot-scheduler/allot/internal/api"
	"github.com/allot-scheduler/allot/internal/dashboard"
	"github.com/allot-scheduler/allot/internal/metrics"
	"github.com/allot-scheduler/allot/internal/wsv1"
)

const (
	// stuckAfter is how long the scheduler may take to answer a health check.
	stuckAfter      = 20 * time.Second
	mostHeaderBytes = 64 << 10
	mostReaders     = 32
)

func (s *Server) routes() http.Handler {
	routes, scheduler := http.NewServeMux(), s.scheduler
	routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), stuckAfter)
		defer cancel()
		answer(w, scheduler.Ping(ctx) == nil, "the scheduler is stuck")
	})
	routes.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		answer(w, scheduler.Ready(), "the scheduler has not read the whole cluster yet, or has lost contact with it")
	})
	measures := limited(metrics.Handler(scheduler, scheduler.Meter(), s.options.YuniKornMetrics))
	if routes.Handle("GET /metrics", measures); s.options.NoViews {
		return routes
	}
	views := http.NewServeMux()
	views.Handle("GET /", dashboard.Handler(scheduler, &s.history))
	views.Handle("GET "+api.Prefix+"/", api.Handler(scheduler, &s.history))
	views.Handle("GET "+wsv1.Prefix+"/metrics", measures)
	yuniKorn := wsv1.Handler(scheduler)
	views.Handle("GET "+wsv1.Prefix+"/", yuniKorn)
	views.Handle("POST "+wsv1.Prefix+"/validate-conf", yuniKorn)
	routes.Handle("/", limited(views))
	return routes
}

// limited bounds how many requests are served at once, and how long each may wait for the scheduler.
func limited(handler http.Handler) http.Handler {
	slots := semaphore.NewWeighted(mostReaders)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), stuckAfter)
		defer cancel()
		if slots.Acquire(ctx, 1) != nil {
			http.Error(w, "too many are reading at once", http.StatusServiceUnavailable)
			return
		}
		defer slots.Release(1)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-cache")
		handler.ServeHTTP(w, r.WithContext(ctx))
	})
}

func serveHTTP(ctx context.Context, listener net.Listener, routes http.Handler) error {
	server := &http.Server{
		Handler:        routes,
		ReadTimeout:    10 * time.Second,
		WriteTimeout:   stuckAfter + 10*time.Second,
		IdleTimeout:    time.Minute,
		MaxHeaderBytes: mostHeaderBytes,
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
