package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

func TestReportComparesTwoPoliciesInOnePage(t *testing.T) {
	b := newBrowser(t)
	directory := t.TempDir()
	queues := fmt.Sprintf("version: 1\nqueues: {batch: {}, %q: {guarantee: {cpu: 4}}}\n", markup)
	for name, text := range map[string]string{
		"lenient.yaml": queues + "preemption: {reclaim: none}",
		"strict.yaml":  queues + "eviction: {guaranteeDelay: 0s}",
		"scenario.yaml": fmt.Sprintf(`queues: lenient.yaml
nodes: [{name: n, resources: {cpu: 4}}]
jobs:
  - {name: %[1]q, queue: batch, tasks: [{name: t, duration: 2h, resources: {cpu: 4}}]}
  - {name: late, queue: %[1]q, at: 30m, tasks: [{name: t, duration: 1h, resources: {cpu: 4}}]}`, markup),
	} {
		must(t, os.WriteFile(filepath.Join(directory, name), []byte(text), 0o600))
	}
	t.Chdir(directory)
	allot(t, "simulate", "scenario.yaml", "--compare", "strict.yaml", "--report", "report.html")
	b.open("file://" + filepath.Join(directory, "report.html"))
	b.awaitText(".tiles", "Evicted 0 tasks 0 preemptions Work lost none")
	b.awaitText(".tiles ~ .tiles", "Evicted 1 task 1 preemption Work lost 2 CPU")
	b.awaitText("#evictions tbody", "guarantee root."+markup+" late/t on n "+markup+"/t on n")
	b.await(`performance.getEntriesByType("resource").length === 0`, "true")
	b.wantSound()

	// At the start, batch has the whole node.
	b.do(chromedp.Focus(".chart"))
	b.press(kb.Home)
	b.awaitText(".chart .legend", markup+" 0 batch 4")
	b.wantThemes()
}
