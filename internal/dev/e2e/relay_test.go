package e2e

import (
	"io"
	"net"
	"sync"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/allot-scheduler/allot/internal/dev/cluster"
)

// service plays kube-proxy for a release, and sends each new connection to the replica that the test has chosen.
type service struct {
	t testing.TB

	mu      sync.Mutex
	address string
}

func (r *release) startService() *service {
	listener, err := new(net.ListenConfig).Listen(r.t.Context(), "tcp", cluster.Loopback+":"+r.port)
	must(r.t, err)
	r.t.Cleanup(func() { _ = listener.Close() })
	s := &service{t: r.t}
	go func() {
		for {
			caller, err := listener.Accept()
			if err != nil {
				return
			}
			go s.connect(caller)
		}
	}()
	return s
}

func (s *service) choose(replica *process) {
	address := replica.await(s.t, `https=(\S+)`)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.address = address
}

// connect ignores errors, since either end sees them as a closed connection.
func (s *service) connect(caller net.Conn) {
	defer func() { _ = caller.Close() }()
	s.mu.Lock()
	address := s.address
	s.mu.Unlock()
	replica, err := new(net.Dialer).DialContext(s.t.Context(), "tcp", address)
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(replica, caller)
		_ = replica.Close()
	}()
	_, _ = io.Copy(caller, replica)
}

func TestDashboardCommandFollowsEachChangeOfLeader(t *testing.T) {
	b := newBrowser(t)
	r := install(t)
	service := r.startService()
	first := r.startPod("0")
	first.await(t, "msg=scheduling")
	second := r.startPod("0")
	service.choose(second)
	r.awaitViews()
	r.addNode("a", "8")

	tenant, token := r.newToken("tenant")
	r.bindBuiltIn("view", tenant)
	dashboard := startAllot(t, "dashboard", "--kubeconfig", r.newLogin(t, byExecPlugin(t, token)).kubeconfig)
	defer dashboard.stop(t)
	url := dashboard.await(t, `(http://\S+)/ `)
	b.open(url + "/jobs")
	// wantLive has the leader start a pod, which the open page must come to show.
	wantLive := func(pod string) {
		t.Helper()
		r.addPod(pod, "1")
		r.await(pod, "^on")
		b.awaitText("tbody", pod)
		b.awaitText("#live", "Live")
	}
	wantLive("through-a-standby")
	b.await(`window.isFirstLoad = true`, "true")

	// The leader hands over to the replica that the API server calls.
	first.stop(t)
	second.await(t, "msg=scheduling")
	wantLive("after-a-handover")

	// That leader dies with the API server's connection open. Its Lease outlasts it.
	third := r.startPod("0")
	service.choose(third)
	must(t, second.Process.Kill())
	_ = second.Wait() // it says that it was killed
	b.awaitText("#live", "Stale")
	b.awaitText("tbody", "after-a-handover")
	third.await(t, "msg=scheduling")
	wantLive("after-a-crash")
	b.await("window.isFirstLoad", "true")

	// A page that is opened while there is no replica says so, and fills by itself.
	third.stop(t)
	b.awaitText("#live", "Stale")
	b.do(chromedp.Reload())
	b.awaitText("header", "no figures")
	fourth := r.startPod("0")
	defer fourth.stop(t)
	service.choose(fourth)
	fourth.await(t, "msg=scheduling")
	r.awaitViews()
	wantLive("after-an-outage")
	b.wantSound()
}
