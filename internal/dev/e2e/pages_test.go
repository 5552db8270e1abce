package e2e

import (
	"fmt"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/allot-scheduler/allot/internal/host/kube/keys"
)

// inAwkwardQueue is an annotation, since no label can have such a value.
var inAwkwardQueue = withAnnotation(keys.QueueLabel, markup)

// contest has a queue and a job that are named in markup. One pod has been evicted for that job, and a second pod
// waits for a node.
func contest(t *testing.T) (h *history, url string, stop func()) {
	h = newFixture(t).record()
	h.writePolicy(fmt.Sprintf(`preemption: {reclaim: guarantee}
eviction: {guaranteeDelay: 0s}
queues:
  batch:
    maximum: {cpu: 4}
    maxJobs: 9
    budget: {hours: {cpu: 1000}, period: month}
    limits: [{users: ["*"], budget: {hours: {cpu: 100}, period: week}}]
  %q: {guarantee: {cpu: 2}}`, markup))
	h.addNode("a", "3")
	stop = h.schedule()
	h.runPod("stays", "1", inQueue("batch"))
	h.runPod("victim", "2", inQueue("batch"))
	h.runPod("preemptor", "2", inAwkwardQueue, withAnnotation(keys.JobLabel, markup))
	h.addPod("waits", "2", inQueue("batch"))
	h.await("waits", "^Unschedulable")
	return h, h.log.await(t, `http=(\S+)`), stop
}

func TestDashboardShowsEveryPageLiveAndByKeyboard(t *testing.T) {
	b := newBrowser(t)
	h, url, stop := contest(t)
	b.open(url)
	b.awaitText("tbody", markup+" 2 2")
	b.awaitText(".tiles", "Running 2 pods Waiting 1 pod Asking for a node 1 pod")
	b.await(`document.querySelector(".chart svg").querySelectorAll("[style*='--tone']").length > 1`, "true")
	b.wantSound()

	// The row keeps the focus through an update.
	b.press("jj")
	h.addPod("large", "5", inQueue("batch"))
	b.awaitText(".tiles", "Waiting 2 pods")
	b.await("document.activeElement.innerText", markup)
	b.press(kb.Enter)
	b.awaitText("h1", "root."+markup)
	b.awaitText(".legend", "guarantee 2")
	b.wantSound()

	b.press("2")
	b.awaitText("h1", "Jobs 4")
	b.awaitText("tbody", markup)
	b.wantSound()
	b.press("/" + kb.Backspace + "LARGE") // these keys are typed even where a page has prevented that
	b.awaitText("h1", "Jobs 1")
	b.await("location.search", "search=LARGE")
	b.press(kb.Escape + "j" + kb.Enter)
	b.awaitText(".account", h.namespace+"/large")
	b.wantSound()

	b.press("3")
	b.awaitText("tbody", h.nodeName("a")+" CPU 3 of 3")
	b.wantSound()
	b.press("j" + kb.Enter)
	b.awaitText("tbody", "preemptor running")
	b.wantSound()

	b.press("4")
	b.awaitText("tbody", "carried out")
	b.awaitText("tbody", "root."+markup)
	b.wantSound()
	b.do(chromedp.Click("td[data-label=Victims] a"))
	b.awaitText(".account", "for "+h.namespace+"/preemptor")
	b.wantSound()

	b.press("5")
	b.awaitText("tbody", "waits root.batch 1 2 CPU")
	b.wantSound()

	b.press("6")
	b.awaitText("tbody", "root."+markup)
	b.awaitText("tbody", "lost")
	b.await(`document.querySelector(".chart svg").querySelectorAll("[style*='--tone']").length > 1`, "true")
	b.wantSound()
	b.wantThemes()

	b.open(url + "/job?namespace=x&name=%3Cimg+id=forged%3E")
	b.awaitText("main", `no job "x/<img id=forged>"`)
	b.wantSound()
	stop()
	b.awaitText("#live", "Stale")
}
