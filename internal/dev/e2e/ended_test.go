package e2e

import (
	"fmt"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// follow clicks the first link that has a text.
func (b *browser) follow(text string) {
	b.t.Helper()
	link := fmt.Sprintf(`[...document.links].find((a) => a.innerText.includes(%q))`, text)
	b.await(link+" !== undefined", "true")
	address, err := chromedp.Run(b.ctx, chromedp.Evaluate[string](link+".href"))
	must(b.t, err)
	b.open(address)
}

func TestDashboardLeadsToEveryVictimBeforeAndAfterARestart(t *testing.T) {
	b := newBrowser(t)
	h := newFixture(t).record()
	h.writePolicy(`preemption: {reclaim: guarantee}
eviction: {guaranteeDelay: 0s}
queues: {batch: {}, prod: {guarantee: {cpu: 12}}}`)
	h.addNode("a", "12")
	stop := h.schedule()
	address := h.log.await(t, `http=(\S+)`)
	for i := range 12 {
		h.addPod(fmt.Sprint("worker-", i), "1", inQueue("batch"), inJob("crunch"), stopsIn("0s"))
	}
	h.awaitStandings(tally{"running": 12})
	h.runPod("urgent", "12", inQueue("prod"))

	b.open(address + "/plans")
	b.awaitText("tbody", "and 9 more carried out")
	// The browser's zone is half an hour off any whole hour from UTC.
	b.await(`((time) => time.innerText.endsWith(new Date(time.dateTime).toTimeString().slice(0, 8)) &&
		new Date().getTimezoneOffset() === -330)(document.querySelector("tbody time"))`, "true")
	b.follow("and 9 more")
	b.awaitText("#victims h2", "12 victims")
	b.awaitText("#preemptors", "1 preemptor Pod")
	b.wantSound()
	plan, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("location.pathname + location.search"))
	must(t, err)

	wantLinks := func(address string) {
		t.Helper()
		b.open(address + plan)
		for i := range 12 {
			b.awaitText("main", fmt.Sprint("/worker-", i, " "))
		}
		b.follow("worker-11")
		b.awaitText("h1", "worker-11 evicted")
		b.awaitText(".account", h.namespace+"/urgent")
		b.wantSound()
		b.follow("/crunch")
		b.awaitText(".tiles", "12 pods")
		b.awaitText("h1", "root.batch")
		b.wantSound()
		b.press("2")
		b.awaitText("h1", "Jobs")
		b.press("/" + kb.Backspace + h.namespace + "/worker-7")
		b.awaitText("#ended", "worker-7 evicted")
		b.wantSound()
		b.open(address + "/plans?search=" + h.namespace + "/worker-7")
		b.awaitText("main", "root.prod")
	}
	wantLinks(address)
	stop()
	h.schedule()
	address = h.log.await(t, `(?s)http=.*http=(\S+)`)
	wantLinks(address)
	awaitIn(t, body(t, address+"/api/v1/ended?search="+h.namespace), `"total":12`, `"outcome":"evicted"`)
}

func TestDashboardKeepsTheLinksOfFinishedJobs(t *testing.T) {
	b := newBrowser(t)
	f := newFixture(t)
	f.addNode("a", "2")
	stop := f.schedule()
	address := f.log.await(t, `http=(\S+)`)
	f.addJob("report", 1, 1, f.pod("", "2", runsFor("1h")))
	f.awaitCounts(map[string]int{"on": 1})
	first := f.listPods()[0].Name
	f.addPod("doomed", "1")
	f.addPod("unwanted", "9")
	f.await("unwanted", "^Unschedulable")

	// The page is open while the job succeeds.
	job := "/job?kind=Job&name=report&namespace=" + f.namespace
	b.open(address + job)
	b.awaitText(".tiles", "Running 1 pod ")
	f.patchPod(first, `{"status": {"phase": "Succeeded"}}`, "status")
	b.awaitText("#ended", first+" succeeded")
	b.awaitText("h1", "no pods left")

	f.await("doomed", "^on")
	f.patchPod("doomed", `{"status": {"phase": "Failed"}}`, "status")
	f.deletePod("unwanted", 0)
	b.open(address + "/jobs?state=ended&search=" + f.namespace)
	b.awaitText("h1", "3 ended pods")
	b.wantSound()

	stop()
	f.schedule()
	address = f.log.await(t, `(?s)http=.*http=(\S+)`)
	b.open(address + job)
	b.follow(first)
	b.awaitText("h1", first+" succeeded")
	b.open(address + "/job?name=doomed&namespace=" + f.namespace)
	b.awaitText("#ended", "doomed failed")
}
