package serve

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"path/filepath"
	"time"

	"github.com/allot-scheduler/allot/internal/admission"
)

// Admission says where to serve the admission webhook.
type Admission struct {
	// Listen is empty if there is none.
	Listen string
	// Certificates is a directory with tls.crt and tls.key.
	Certificates string
}

const (
	// admissionTimeout is the longest that an API server waits for a webhook.
	admissionTimeout = 30 * time.Second
	// drainPatience is how long a stop waits for the reviews under way, each of which is someone's request.
	drainPatience = 2 * time.Second
)

// certificate is read for each connection, so that a renewed one is used at once. An API server keeps its connections.
func (a Admission) certificate(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	pair, err := tls.LoadX509KeyPair(filepath.Join(a.Certificates, "tls.crt"), filepath.Join(a.Certificates, "tls.key"))
	return &pair, err
}

func (a Admission) listen(ctx context.Context) (listener net.Listener, err error) {
	if _, err = a.certificate(nil); err == nil {
		listener, err = new(net.ListenConfig).Listen(ctx, "tcp", a.Listen)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot serve admission control: %w", err)
	}
	return listener, nil
}

func (a Admission) serve(ctx context.Context, listener net.Listener, log *slog.Logger) error {
	server := &http.Server{
		Handler:        admission.Handler(),
		TLSConfig:      &tls.Config{GetCertificate: a.certificate, MinVersion: tls.VersionTLS12},
		ReadTimeout:    admissionTimeout,
		WriteTimeout:   admissionTimeout,
		IdleTimeout:    2 * time.Minute, // longer than the API server's, which must not send on a connection as it closes
		MaxHeaderBytes: mostHeaderBytes,
		ErrorLog:       slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	log.Info("serving admission control", "https", listener.Addr().String())
	failed := make(chan error, 1)
	go func() { failed <- server.ServeTLS(listener, "", "") }()
	select {
	case err := <-failed:
		return fmt.Errorf("admission control has failed: %w", err)
	case <-ctx.Done():
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainPatience)
	defer cancel()
	if errors.Is(server.Shutdown(ctx), context.DeadlineExceeded) {
		_ = server.Close() // the listener is closed already
	}
	return nil
}
