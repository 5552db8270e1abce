package remote

import (
	"errors"
	"io"
	"net/http"
	"net/http/httputil"
	"strings"

	"github.com/allot-scheduler/allot/internal/observe/access"
	"github.com/allot-scheduler/allot/internal/observe/dashboard"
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
		ModifyResponse: refusePage,
		ErrorHandler:   answerFailure,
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

func wantsPage(r *http.Request) bool { return strings.Contains(r.Header.Get("Accept"), "text/html") }

// refusePage turns an outage or a refused login into an error, if a browser would show it as raw JSON.
func refusePage(response *http.Response) error {
	code := response.StatusCode
	isRefusedLogin := code == http.StatusUnauthorized || code == http.StatusForbidden
	isFailure := isRefusedLogin || code >= http.StatusInternalServerError
	isPage := strings.HasPrefix(response.Header.Get("Content-Type"), "text/html")
	if !isFailure || isPage || !wantsPage(response.Request) {
		return nil
	}
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxBytes)) // without a body, the status is the message
	return refusalOf(response, body)
}

func answerFailure(w http.ResponseWriter, r *http.Request, err error) {
	status := http.StatusBadGateway
	if refusal, answered := errors.AsType[*Refusal](err); answered {
		status = refusal.Status
	}
	if wantsPage(r) {
		dashboard.Unreachable(w, status, err.Error())
	} else {
		http.Error(w, err.Error(), status)
	}
}
