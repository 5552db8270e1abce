package serve

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"

	"github.com/allot-scheduler/allot/internal/host/kube/admission"
	"github.com/allot-scheduler/allot/internal/observe/access"
	"github.com/allot-scheduler/allot/internal/observe/wsv1"
)

// ports is where a server listens.
type ports struct {
	plain net.Listener
	// Each of these is nil if it is not asked for. If both are asked for at one address, they are the same.
	views, admission *tlsServer
}

func openPorts(ctx context.Context, o Options) (p ports, err error) {
	defer func() {
		if err != nil {
			err = errors.Join(err, p.close())
		}
	}()
	p.plain, err = new(net.ListenConfig).Listen(ctx, "tcp", o.Listen)
	if err != nil {
		return p, fmt.Errorf("cannot serve HTTP: %w", err)
	}
	if o.TLS.Listen != "" {
		p.views, err = o.TLS.listen(ctx, "HTTPS")
		if err != nil {
			return p, err
		}
	}
	if o.Admission == o.TLS {
		p.admission = p.views
	} else if o.Admission.Listen != "" {
		p.admission, err = o.Admission.listen(ctx, "admission control")
	}
	return p, err
}

// tlsServers returns each TLS server once.
func (p ports) tlsServers() (servers []*tlsServer) {
	if p.views != nil {
		servers = append(servers, p.views)
	}
	if p.admission != nil && p.admission != p.views {
		servers = append(servers, p.admission)
	}
	return servers
}

// close is for ports that will never be served.
func (p ports) close() (err error) {
	if p.plain != nil {
		err = p.plain.Close()
	}
	for _, server := range p.tlsServers() {
		err = errors.Join(err, server.listener.Close())
	}
	return err
}

// isOpen reports whether the plain port serves everything with no login. It goes by the address that is listened on and
// not by the caller's, since a sidecar makes every caller seem to be on loopback.
func (p ports) isOpen() bool {
	return p.views == nil && p.plain.Addr().(*net.TCPAddr).IP.IsLoopback()
}

func (s *Server) plainRoutes() http.Handler {
	routes := s.probes()
	if s.ports.isOpen() {
		routes.Handle("/", access.ByLoopbackName(s.readers.everything))
		return routes
	}
	routes.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		const message = "this port has only the probes: the rest needs a login, over HTTPS or through the API server"
		access.Refuse(w, http.StatusForbidden, message)
	})
	return routes
}

// tlsRoutes returns what one of the TLS servers answers.
func (s *Server) tlsRoutes(server *tlsServer) http.Handler {
	webhook := s.options.Policy.withPolicyCheck(admission.Handler())
	if server != s.ports.views {
		return webhook
	}
	guarded := s.login.handler()
	routes := s.probes()
	routes.Handle("/", guarded)
	if server == s.ports.admission {
		// An API server shows no credentials to a webhook, which answers only about the object that it is sent.
		routes.Handle("POST /", webhook)
		routes.Handle("POST /apis/", guarded)
		routes.Handle("POST "+wsv1.Prefix+"/", guarded)
	}
	return routes
}
