package serve

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/allot-scheduler/allot/internal/kube"
)

// stuckAfter is how long the scheduler may take to answer a health check.
const stuckAfter = 20 * time.Second

func serveHTTP(ctx context.Context, listener net.Listener, scheduler *kube.Scheduler) error {
	routes := http.NewServeMux()
	routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), stuckAfter)
		defer cancel()
		answer(w, scheduler.Ping(ctx) == nil, "the scheduler is stuck")
	})
	routes.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		answer(w, scheduler.Ready(), "the scheduler has not read the whole cluster yet, or has lost contact with it")
	})
	server := &http.Server{
		Handler:        routes,
		ReadTimeout:    10 * time.Second,
		WriteTimeout:   stuckAfter + 10*time.Second,
		IdleTimeout:    time.Minute,
		MaxHeaderBytes: 64 << 10,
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
