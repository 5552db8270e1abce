package serve

import (
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
)

// listenerAt stands for a port that is open at an address, so that the test opens none beyond loopback.
type listenerAt struct {
	net.Listener
	ip string
}

func (l listenerAt) Addr() net.Addr { return &net.TCPAddr{IP: net.ParseIP(l.ip), Port: 9443} }

func TestPlainPortNeedsNoLoginOnlyOnLoopback(t *testing.T) {
	for ip, want := range map[string]int{
		"127.0.0.1": http.StatusOK, "::1": http.StatusOK,
		"0.0.0.0": http.StatusForbidden, "::": http.StatusForbidden, "192.0.2.1": http.StatusForbidden,
	} {
		s := &Server{ports: ports{plain: listenerAt{ip: ip}}}
		s.readers.everything = http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})
		// It comes from loopback, as every request does behind a sidecar.
		request := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "http://localhost/metrics", nil)
		request.RemoteAddr = "127.0.0.6:1"
		answer := httptest.NewRecorder()
		s.plainRoutes().ServeHTTP(answer, request)
		if answer.Code != want {
			t.Errorf("listening on %s gives %d", ip, answer.Code)
		}
	}
}

func TestReplicaOnAllAddressesAdvertisesItsPods(t *testing.T) {
	t.Setenv(podIPVariable, "2001:db8::1")
	for ip, want := range map[string]string{"::": "[2001:db8::1]:9443", "127.0.0.1": "127.0.0.1:9443"} {
		if got := advertised(listenerAt{ip: ip}); got != want {
			t.Errorf("listening on %s gives %s", ip, got)
		}
	}
}
