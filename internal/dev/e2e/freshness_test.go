package e2e

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"k8s.io/client-go/rest"

	"github.com/allot-scheduler/allot/internal/observe/access"
)

// breaker is a proxy that can refuse some requests.
type breaker struct {
	*httptest.Server
	refuses atomic.Pointer[func(*http.Request) bool]
}

func newBreaker(t *testing.T, next http.Handler) *breaker {
	b := &breaker{}
	b.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if refuses := b.refuses.Load(); refuses != nil && (*refuses)(r) {
			access.Refuse(w, http.StatusServiceUnavailable, "the breaker is open")
			return
		}
		next.ServeHTTP(w, r)
	}))
	t.Cleanup(func() {
		b.CloseClientConnections()
		b.Close()
	})
	return b
}

func (b *breaker) open(refuses func(*http.Request) bool) {
	b.refuses.Store(&refuses)
	b.CloseClientConnections()
}

func (b *breaker) mend() { b.refuses.Store(nil) }

func everyRequest(*http.Request) bool { return true }

// awaitState waits for the header's word, and for the line that says what is wrong.
func (b *browser) awaitState(state, trouble string) {
	b.t.Helper()
	b.awaitText("#live", state)
	b.awaitText("#trouble", trouble)
	if trouble == "" {
		b.await(`document.getElementById("trouble").offsetHeight === 0`, "true")
	}
}

// awaitOldFigures waits until the header gives an age of 10 s or more.
func (b *browser) awaitOldFigures() {
	b.t.Helper()
	b.await(`/figures (\d\ds|\d+m\d+s) old/.test(document.getElementById("age").innerText)`, "true")
}

func TestDashboardSaysHowOldItsFiguresAreWhileTheSchedulerHangs(t *testing.T) {
	b := newBrowser(t)
	h, address, _ := contest(t)
	b.do(chromedp.EmulateViewport(400, 400))
	b.open(address)
	b.awaitState("Live", "")
	b.await(`/^figures \ds old$/.test(document.getElementById("age").innerText)`, "true")

	// The scheduler's goroutine logs each preemption, so it hangs for as long as the log takes no line.
	h.deletePod("waits", 0)
	h.deletePod("preemptor", 0)
	h.runPod("second-victim", "2", inQueue("batch"))
	h.log.mu.Lock()
	release := sync.OnceFunc(h.log.mu.Unlock)
	defer release()
	h.addPod("second-preemptor", "2", inAwkwardQueue)
	b.awaitState("Stale", "the scheduler does not answer")
	b.awaitOldFigures()
	b.awaitText(".tiles", "CPU 3 of 3")
	b.await(`(scrollTo(0, 9999), scrollY > 0) && ["age", "trouble"].every((id) => {
		const box = document.getElementById(id).getBoundingClientRect();
		return box.top >= 0 && box.bottom < innerHeight && box.left >= 0 && box.right <= innerWidth;
	})`, "true")

	b.open(address + "/nodes")
	b.awaitState("Stale", "stuck, or overloaded")
	b.awaitText("#age", "no figures")
	release()
	b.awaitState("Live", "")
	b.awaitText("tbody", h.nodeName("a"))
	b.await("document.title", "Nodes")
}

func TestDashboardSaysHowOldItsFiguresAreWithoutTheAPIServer(t *testing.T) {
	b := newBrowser(t)
	f := newFixture(t)
	server := newBreaker(t, newForwarder(t, account))
	f.config = &rest.Config{Host: server.URL}
	f.addNode("a", "1")
	f.schedule()
	address := f.log.await(t, `http=(\S+)`)
	const lost = "allot has lost contact with the API server"
	isForPods := func(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, "/pods") }
	isForVersion := func(r *http.Request) bool { return r.URL.Path == "/version" }
	for _, refuses := range []func(*http.Request) bool{isForPods, isForVersion} {
		b.open(address + "/nodes")
		b.awaitState("Live", "")
		server.open(refuses)
		b.awaitState("Stale", lost)
		b.awaitOldFigures()
		// A page that is opened only now must not take the scheduler's quick answer for news.
		for _, route := range []string{"/", "/jobs", "/plans", "/demand", "/usage", "/policy", "/pod?name=absent"} {
			b.open(address + route)
			b.awaitState("Stale", lost)
			b.awaitOldFigures()
		}
		server.mend()
		b.awaitState("Live", "")
	}
}

func TestDashboardSaysHowOldItsFiguresAreBehindItsCommand(t *testing.T) {
	b := newBrowser(t)
	_, address, stop := contest(t)
	target, err := url.Parse(address)
	must(t, err)
	between := newBreaker(t, httputil.NewSingleHostReverseProxy(target))
	command := startAllot(t, "dashboard", "--server", between.URL)
	b.open(command.await(t, `(http://\S+)/ `) + "/jobs")
	b.awaitState("Live", "")

	between.open(everyRequest)
	b.awaitState("Stale", "the breaker is open")
	b.awaitText("tbody", "waits")
	b.do(chromedp.Reload())
	b.awaitText("main", "No answer")
	b.awaitText("#age", "no figures")
	between.mend()
	b.awaitState("Live", "")

	b.press("p")
	b.awaitState("Paused", "")
	b.awaitOldFigures()
	b.press("p")
	b.awaitState("Live", "")

	stop()
	b.awaitState("Stale", "allot gives no figures")
	command.stop(t)
	b.awaitState("Stale", "this browser cannot reach allot")
}

func TestChartWithTheFocusGoesOnUpdating(t *testing.T) {
	b := newBrowser(t)
	h, address, _ := contest(t)
	b.open(address + "/queue?path=batch")
	b.do(chromedp.Focus(".chart"))
	b.press(kb.End)
	b.awaitText(".chart .legend", "used 1 waiting 2")
	h.addPod("more", "250m", inQueue("batch"))
	b.awaitText(".chart .legend", "used 1 waiting 2.25")
	b.await(`document.activeElement.matches(".chart") && !document.querySelector(".cursor").hidden`, "true")

	// It names the time of day in the browser's zone.
	b.await(`[...Array(30).keys()].some((ago) => document.querySelector(".when").innerText ===
		new Date(Date.now() - 1000 * ago).toTimeString().slice(0, 8))`, "true")
}
