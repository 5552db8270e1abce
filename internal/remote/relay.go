package remote

import (
	"context"
	"net"
	"net/http"
	"net/http/httputil"
	"strings"
	"sync"
)

// Relay serves the leader's routes on this machine. When that stops answering, find is asked for the next.
//
// It lends the user's credentials, so it only reads, only below the leader's base, and only for a browser that has asked for
// a loopback address by that name. Another site's page cannot then reach it by rebinding its own name.
func Relay(first *Client, find func(context.Context) (*Client, error)) http.Handler {
	var mu sync.Mutex
	leader := first
	current := func(ctx context.Context) (c *Client, err error) {
		mu.Lock()
		defer mu.Unlock()
		if leader == nil {
			leader, err = find(ctx)
		}
		return leader, err
	}
	lose := func() {
		mu.Lock()
		defer mu.Unlock()
		leader = nil
	}
	routes := http.NewServeMux() // which cleans the path
	routes.HandleFunc("GET /", func(w http.ResponseWriter, r *http.Request) {
		if host, _, _ := net.SplitHostPort(r.Host); host != "localhost" && !net.ParseIP(host).IsLoopback() || strings.Contains(r.URL.Path, "..") {
			http.Error(w, "this serves allot's own pages, at a loopback address", http.StatusForbidden)
			return
		}
		c, err := current(r.Context())
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
			return
		}
		(&httputil.ReverseProxy{
			Transport: c.Transport,
			Rewrite: func(p *httputil.ProxyRequest) {
				p.SetURL(c.Base)
				p.Out.Header = http.Header{"Accept": p.In.Header["Accept"]}
			},
			ModifyResponse: func(response *http.Response) error {
				// A pod that has gone is a 404 of the API server's.
				if response.StatusCode >= http.StatusNotFound {
					lose()
				}
				return nil
			},
			ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
				lose()
				http.Error(w, err.Error(), http.StatusBadGateway)
			},
		}).ServeHTTP(w, r)
	})
	return routes
}
