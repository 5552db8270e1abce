package remote

import (
	"net/http"
	"net/http/httputil"
	"strings"

	"github.com/allot-scheduler/allot/internal/observe/access"
)

// Relay serves allot's routes on this machine. It lends the user's credentials, so it only reads, only below allot's
// base, and only for a browser that calls it by a loopback address.
func Relay(allot *Client) http.Handler {
	proxy := &httputil.ReverseProxy{
		Transport: allot.Transport,
		Rewrite: func(p *httputil.ProxyRequest) {
			p.SetURL(allot.Base)
			p.Out.Header = http.Header{"Accept": p.In.Header["Accept"]}
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			http.Error(w, err.Error(), http.StatusBadGateway)
		},
	}
	routes := http.NewServeMux() // which cleans the path, but for dots that are escaped
	routes.HandleFunc("GET /", func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.URL.Path, "..") {
			access.Refuse(w, http.StatusForbidden, "this serves only allot's own pages")
			return
		}
		proxy.ServeHTTP(w, r)
	})
	return access.ByLoopbackName(routes)
}
