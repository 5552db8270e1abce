package access

import (
	"net"
	"net/http"
	"net/url"
	"strings"
)

// ByLoopbackName guards a handler that listens on loopback and asks for no login. It serves only the requests that
// call it by a loopback address, so that another site's page cannot reach it by rebinding the site's own name.
func ByLoopbackName(handler http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		host := (&url.URL{Host: r.Host}).Hostname()
		if !strings.EqualFold(host, "localhost") && !net.ParseIP(host).IsLoopback() {
			Refuse(w, http.StatusForbidden, "allot answers here only as localhost, or by a loopback address")
			return
		}
		handler.ServeHTTP(w, r)
	})
}
