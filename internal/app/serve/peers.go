package serve

import (
	"cmp"
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"net/http/httputil"
	"os"
	"strconv"
	"time"

	"github.com/allot-scheduler/allot/internal/observe/access"
)

const (
	// callerHeader carries the user for whom a standby asks the leader.
	callerHeader = "Allot-Caller"
	// podIPVariable has the address at which other replicas reach this one, if it listens on all addresses.
	podIPVariable = "POD_IP"
	dialTimeout   = 3 * time.Second
)

// peers lets a standby pass a request to the leader. Replicas know each other by the certificate that all of them
// serve with: each end proves that it holds the key. No caller's token is passed on.
type peers struct {
	keys      TLS
	transport http.RoundTripper
}

func newPeers(keys TLS) *peers {
	p := &peers{keys: keys}
	p.transport = &http.Transport{
		DialContext:         (&net.Dialer{Timeout: dialTimeout}).DialContext,
		TLSHandshakeTimeout: dialTimeout,
		// A connection that was kept would go on showing a certificate that has been renewed.
		DisableKeepAlives: true,
		TLSClientConfig: &tls.Config{
			GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
				return keys.certificate()
			},
			// verify takes the place of the check by authority and name, and is stricter.
			InsecureSkipVerify: true,
			VerifyConnection:   p.verify,
			MinVersion:         tls.VersionTLS13,
		},
	}
	return p
}

// verify refuses the other end of a connection unless that is a replica.
func (p *peers) verify(connection tls.ConnectionState) error {
	own, err := p.keys.certificate()
	if err != nil {
		return err
	}
	if len(connection.PeerCertificates) == 0 || !connection.PeerCertificates[0].Equal(own.Leaf) {
		return errors.New("its certificate is not this replica's")
	}
	return nil
}

// callerOf returns the user for whom another replica has sent a request, and reports whether a replica has.
func (p *peers) callerOf(r *http.Request) (caller access.Caller, isForwarded bool) {
	header := r.Header.Get(callerHeader)
	if header == "" || p.verify(*r.TLS) != nil {
		return caller, false
	}
	text, err := base64.StdEncoding.DecodeString(header)
	if err == nil {
		err = json.Unmarshal(text, &caller)
	}
	return caller, err == nil
}

// forward has the replica at an address answer a caller's request.
func (p *peers) forward(w http.ResponseWriter, r *http.Request, caller access.Caller, address string) {
	text, _ := json.Marshal(caller) // it has only strings
	proxy := httputil.ReverseProxy{
		Transport: p.transport,
		Rewrite: func(p *httputil.ProxyRequest) {
			p.Out.URL.Scheme, p.Out.URL.Host = "https", address
			p.Out.Header = http.Header{"Accept": r.Header["Accept"]}
			p.Out.Header.Set(callerHeader, base64.StdEncoding.EncodeToString(text))
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			message := "this copy of allot stands by, and cannot reach the leader: " + err.Error()
			access.Refuse(w, http.StatusServiceUnavailable, message)
		},
	}
	proxy.ServeHTTP(w, r)
}

// advertised returns the address at which other replicas reach a listener.
func advertised(listener net.Listener) string {
	address := listener.Addr().(*net.TCPAddr)
	if !address.IP.IsUnspecified() {
		return address.String()
	}
	host, _ := os.Hostname() // without a name, a standby says that it cannot reach the leader
	return net.JoinHostPort(cmp.Or(os.Getenv(podIPVariable), host), strconv.Itoa(address.Port))
}
