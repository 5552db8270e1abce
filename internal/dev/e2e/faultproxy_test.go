package e2e

import (
	"context"
	"io"
	"log"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync"
	"testing"
	"time"

	"k8s.io/client-go/rest"
)

// faultProxy stands between allot and the API server, and goes wrong at random.
type faultProxy struct {
	*httptest.Server
	next *httputil.ReverseProxy

	mu     sync.Mutex
	random *rand.Rand
	calm   bool
	faults map[string]int
	// ambush is called once, when a request that it lies in wait for has reached the API server.
	liesInWait func(*http.Request) bool
	ambush     func()
}

// newForwarder passes calls on to the API server, with someone's credentials.
func newForwarder(t testing.TB, as *rest.Config) *httputil.ReverseProxy {
	target, err := url.Parse(as.Host)
	must(t, err)
	forwarder := httputil.NewSingleHostReverseProxy(target)
	forwarder.FlushInterval = -1
	forwarder.ErrorLog = log.New(io.Discard, "", 0)
	forwarder.ErrorHandler = func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) }
	forwarder.Transport, err = rest.TransportFor(as)
	must(t, err)
	return forwarder
}

func newFaultProxy(t testing.TB, seed uint64) *faultProxy {
	p := &faultProxy{next: newForwarder(t, account), random: rand.New(rand.NewPCG(seed, 1)), faults: map[string]int{}}
	p.Server = httptest.NewServer(p)
	t.Cleanup(func() {
		p.CloseClientConnections()
		p.Close()
	})
	return p
}

// choose returns a fault, which may be none, and a length of time for it.
func (p *faultProxy) choose(r *http.Request) (fault string, length time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	isWatch := r.URL.Query().Get("watch") == "true"
	switch roll := p.random.IntN(100); {
	case p.calm:
		return "", 0
	case isWatch && roll < 40:
		fault = "cut"
	case isWatch && roll < 70:
		fault = "lagging"
	case roll < 3:
		fault = "dropped"
	case roll < 5:
		fault = "throttled"
	case roll < 12 && r.Method != http.MethodGet:
		fault = "unanswered"
	case roll < 25:
		fault = "delayed"
	}
	p.faults[fault]++
	return fault, time.Duration(p.random.IntN(500)) * time.Millisecond
}

func (p *faultProxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	defer p.springAmbush(r)
	switch fault, length := p.choose(r); fault {
	case "dropped":
		panic(http.ErrAbortHandler)
	case "throttled":
		w.Header().Set("Retry-After", "1")
		w.WriteHeader(http.StatusTooManyRequests)
	case "unanswered":
		p.next.ServeHTTP(httptest.NewRecorder(), r)
		panic(http.ErrAbortHandler)
	case "cut":
		ctx, cancel := context.WithTimeout(r.Context(), time.Second+10*length)
		defer cancel()
		p.next.ServeHTTP(w, r.WithContext(ctx))
	case "lagging":
		p.next.ServeHTTP(laggard{w, length / 5}, r)
	case "delayed":
		time.Sleep(length)
		fallthrough
	default:
		p.next.ServeHTTP(w, r)
	}
}

// laggard passes each part of a watch on late.
type laggard struct {
	http.ResponseWriter
	lag time.Duration
}

func (l laggard) Write(part []byte) (int, error) {
	time.Sleep(l.lag)
	return l.ResponseWriter.Write(part)
}

func (l laggard) Unwrap() http.ResponseWriter { return l.ResponseWriter }

func (p *faultProxy) setAmbush(liesInWait func(*http.Request) bool, ambush func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.liesInWait, p.ambush = liesInWait, ambush
}

func (p *faultProxy) springAmbush(r *http.Request) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.liesInWait != nil && !p.calm && p.liesInWait(r) {
		p.liesInWait = nil
		p.faults["ambushed"]++
		p.ambush()
	}
}

// calmDown ends the faults, and returns how many there have been of each kind.
func (p *faultProxy) calmDown() map[string]int {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.calm = true
	delete(p.faults, "")
	return p.faults
}
