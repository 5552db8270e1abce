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

const comparisonPath = "../../host/sim/testdata/comparison/"

// openReport simulates a scenario whose two policies have one name, and whose runs end at different times.
func (b *browser) openReport(args ...string) {
	path := filepath.Join(b.t.TempDir(), "report.html")
	allot(b.t, append([]string{"simulate", comparisonPath + "scenario.yaml", "--report", path}, args...)...)
	b.open("file://" + path)
}

// awaitCell waits for the whole text of a cell in a queue's row.
func (b *browser) awaitCell(queue, label, want string) {
	b.t.Helper()
	b.await(fmt.Sprintf(`"[" + [...document.querySelectorAll("#queues [data-label='%s']")]
		.find((cell) => cell.parentElement.innerText.startsWith(%q))
		.textContent.replace(/\s+/g, " ").trim() + "]"`, label, queue), "["+want+"]")
}

// wantMeansToAgree compares the legend of each chart of a leaf's use with the table, and wants so many such charts.
func (b *browser) wantMeansToAgree(charts int) {
	b.t.Helper()
	b.await(`[...document.querySelectorAll("#time h2")].flatMap((heading) => {
		const cell = [...document.querySelectorAll("#queues [data-label='Mean use']")]
			.find((cell) => cell.parentElement.innerText.startsWith(heading.innerText.split(".").pop()));
		return [...cell.children].filter((figure, i) => {
			const chart = heading.nextElementSibling.children[i];
			const means = [...chart.querySelectorAll(".legend .swatch[class*=tone] ~ b")].map((b) => b.innerText);
			return chart.querySelector("b").innerText === figure.querySelector("small").innerText &&
				[...new Set(means)].join(" → ") === figure.querySelector("span").innerText;
		});
	}).length + " agree"`, fmt.Sprint(charts, " agree"))
}

// wantLegibleReport wants the same words at each width, no sideways scrolling, and sections below the header.
func (b *browser) wantLegibleReport() {
	b.t.Helper()
	b.wantSound()
	b.await(`document.body.innerText.match(/\b1 (task|job|preemption|expectation|scale-up request)s\b/)`, "null")
	for _, width := range []int64{1400, 1024, 400} {
		b.do(chromedp.EmulateViewport(width, 500))
		b.await(`[document.documentElement, ...document.querySelectorAll(".card")]
			.filter((box) => box.scrollWidth > box.clientWidth).length === 0`, "true")
		b.await(`[...document.querySelectorAll("td:not(:empty)")].every((cell) => cell.offsetWidth > 0 &&
			cell.dataset.label === cell.closest("table").rows[0].cells[cell.cellIndex].textContent)`, "true")
		for _, section := range []string{"queues", "waiting", "placement", "demand", "time", "evictions"} {
			b.do(chromedp.Click("header a[href='#" + section + "']"))
			b.await(fmt.Sprintf(`((top) => location.hash === "#%s" && top < innerHeight &&
				top >= document.querySelector("header").getBoundingClientRect().bottom
				)(document.querySelector(location.hash + " h2").getBoundingClientRect().top)`, section), "true")
		}
	}
}

func TestReportMeasuresTwoRunsOverOnePeriodAndMarksWhoGains(t *testing.T) {
	b := newBrowser(t)
	b.openReport("--compare", comparisonPath+"proposed/queues.yaml")
	b.awaitText("#summary", "Policy A present/queues.yaml, whose run ends at 1h40m Policy B proposed/queues.yaml")
	b.awaitText("#period", "from the first job's arrival at 10m0s to 4h10m")
	b.awaitText("#summary", "Better under B root.research Worse under B root.analytics, root.web")
	b.awaitCell("analytics", "Mean use", "CPU 3.5 Memory 7Gi")
	b.awaitCell("analytics", "Last finish", "1h10m → 4h10m worse by 3h0m")
	b.awaitCell("research", "Median wait", "50m0s → 30s better by 49m30s")
	b.awaitCell("web", "Running", "3 → 2 worse by 1")
	b.awaitText("#queues", "CPU 0.75 → 0.5")
	b.wantMeansToAgree(11)
	b.awaitText("#waiting", "under B: proposed/queues.yaml Queue Pending Such as Waits because root.web 1 site/main")
	b.awaitText("#placement tbody", "1 job: notebook root.adhoc root.interns")
	b.awaitText("#expectations", "Every expectation is met under A")
	b.awaitText("#expectations", "1 of 1 expectation missed under B")
	b.awaitText("#expectations tbody", "job site running 3 2")
	b.wantLegibleReport()
}

func TestReportOfOneRunHasEveryResource(t *testing.T) {
	b := newBrowser(t)
	b.openReport()
	b.awaitText("#period", "from the first job's arrival at 10m0s to the end at 1h40m")
	b.awaitCell("web", "Mean use", "CPU 0.75 Memory 300Mi")
	b.awaitText("#queues", "GPU 1.33 example.com/fpga 0.67 google.com/tpu 0.67")
	b.wantMeansToAgree(10)
	b.awaitText("#waiting tbody", "root.research 1 huge/main")
	b.wantLegibleReport()
}
