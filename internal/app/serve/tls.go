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
)

// TLS says where to serve HTTPS.
type TLS struct {
	// Listen is empty if there is no such server.
	Listen string
	// Certificates is a directory with tls.crt and tls.key.
	Certificates string
}

const (
	// tlsTimeout is the longest that an API server waits for a webhook.
	tlsTimeout = 30 * time.Second
	// drainTimeout is how long a stop waits for the requests under way.
	drainTimeout = 2 * time.Second
)

// certificate is read for each connection, so that a renewed one is used at once. An API server keeps its connections.
func (t TLS) certificate() (*tls.Certificate, error) {
	base := filepath.Join(t.Certificates, "tls")
	pair, err := tls.LoadX509KeyPair(base+".crt", base+".key")
	return &pair, err
}

// tlsServer is an open port for HTTPS.
type tlsServer struct {
	TLS
	listener net.Listener
	// purpose says what it serves, for the log.
	purpose string
}

func (t TLS) listen(ctx context.Context, purpose string) (*tlsServer, error) {
	if _, err := t.certificate(); err != nil {
		return nil, fmt.Errorf("cannot serve %s: %w", purpose, err)
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", t.Listen)
	if err != nil {
		return nil, fmt.Errorf("cannot serve %s: %w", purpose, err)
	}
	return &tlsServer{TLS: t, listener: listener, purpose: purpose}, nil
}

func (t *tlsServer) serve(ctx context.Context, routes http.Handler, log *slog.Logger) error {
	server := &http.Server{
		Handler: routes,
		TLSConfig: &tls.Config{
			GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return t.certificate() },
			// The API server and the other replicas show certificates, which the handler verifies.
			ClientAuth: tls.RequestClientCert,
			MinVersion: tls.VersionTLS12,
		},
		ReadTimeout:  tlsTimeout,
		WriteTimeout: tlsTimeout,
		// This is longer than the API server's, which must not send on a connection as it closes.
		IdleTimeout:    2 * time.Minute,
		MaxHeaderBytes: maxHeaderBytes,
		ErrorLog:       newErrorLog(log),
	}
	log.Info("serving "+t.purpose, "https", t.listener.Addr().String())
	failed := make(chan error, 1)
	go func() { failed <- server.ServeTLS(t.listener, "", "") }()
	select {
	case err := <-failed:
		return fmt.Errorf("the server of %s has failed: %w", t.purpose, err)
	case <-ctx.Done():
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout)
	defer cancel()
	if err := server.Shutdown(ctx); errors.Is(err, context.DeadlineExceeded) {
		_ = server.Close() // the listener is closed already
	}
	return nil
}
