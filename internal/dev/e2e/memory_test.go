package e2e

import (
	"bytes"
	"context"
	"flag"
	"io"
	"log"
	"net/http"
	"os"
	"regexp"
	"runtime/pprof"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/allot-scheduler/allot/internal/dev/cluster"
)

var (
	memoryNodes = flag.Int("memory-nodes", 5000,
		"the size of BenchmarkMemory's clusters, which have 30 running or 20 waiting pods for each node")
	memoryWrites = flag.Int("memory-writes", 100,
		"the `percentage` of the waiting pods whose conditions BenchmarkMemory waits for")
)

const (
	// heapProfileVariable names a file in which allot, run from this binary, keeps a recent profile of its heap.
	heapProfileVariable = "ALLOT_E2E_HEAP_PROFILE"
	readingTimeout      = 10 * time.Minute
	scrapeInterval      = 10 * time.Second
	// minScrapes lets the copy behind the views be replaced, and the heap grow to where it is collected.
	minScrapes = 4
)

// BenchmarkMemory reports allot's peak of resident memory at Kubernetes's own limits. Meanwhile it reads the metrics
// and a page of the dashboard, which need a copy of the cluster. At the end it asks for start times, which need a
// copy of the engine too, and reports the peak again.
func BenchmarkMemory(b *testing.B) {
	nodes := *memoryNodes
	b.Run("running", func(b *testing.B) {
		c := newLargeCluster(b, nodes)
		c.addWorkloads(30*nodes, c.running, func(pod int) string { return machineName(pod % nodes) })
		c.measureMemory(30*nodes, 0)
	})
	b.Run("waiting", func(b *testing.B) {
		c := newLargeCluster(b, nodes)
		filler := c.running.DeepCopy()
		filler.Spec.Containers[0].Resources.Requests[v1.ResourceCPU] = resource.MustParse("15900m")
		c.addWorkloads(nodes, filler, machineName)
		c.addWorkloads(20*nodes, c.waiting, func(int) string { return "" })
		c.measureMemory(21*nodes, 20*nodes**memoryWrites/100)
	})
}

// measureMemory runs allot until it has read so many pods, and has written so many conditions.
func (c *largeCluster) measureMemory(pods, conditions int) {
	b, kubeconfig := c.b, c.Path("kubeconfig")
	must(b, cluster.WriteKubeconfig(kubeconfig, c.Config))
	for b.Loop() {
		began := time.Now()
		allot := startAllot(b, "serve", "--kubeconfig", kubeconfig, "--listen", anyPort)
		url := allot.await(b, `http=(\S+)`)
		eventuallyWithin(b, readingTimeout, func() string {
			isScheduling := regexp.MustCompile(`msg=scheduling .* pods=` + strconv.Itoa(pods)).MatchString
			return unless(isScheduling(allot.output.String()), "allot has not read the pods:\n%s", &allot.output)
		})
		b.ReportMetric(time.Since(began).Seconds(), "s-to-schedule")
		scrapes := time.Tick(scrapeInterval)
		for answers, written := 0, 0; answers < minScrapes || written < conditions; {
			if readPage(b, url+"/metrics") != "" && readPage(b, url+"/nodes") != "" {
				answers++
			}
			<-scrapes
			before := written
			written = c.countStatusPatches()
			if written == before && written < conditions {
				b.Fatalf("allot has stopped after %d conditions:\n%s", written, &allot.output)
			}
		}
		peak, seconds := useOf(b, allot.Process.Pid)
		b.ReportMetric(peak, "peak-MiB")
		b.ReportMetric(seconds, "CPU-s")
		eventuallyWithin(b, readingTimeout, func() string {
			page := readPage(b, url+"/jobs")
			return unless(page != "" && !strings.Contains(page, "not ready yet"), "there is no forecast")
		})
		peak, _ = useOf(b, allot.Process.Pid)
		b.ReportMetric(peak, "with-forecast-MiB")
		allot.stop(b)
	}
}

func (c *largeCluster) countStatusPatches() int {
	text, err := c.Client.Discovery().RESTClient().Get().AbsPath("/metrics").DoRaw(c.b.Context())
	must(c.b, err)
	const pattern = `apiserver_request_total{code="200".*resource="pods".*subresource="status",verb="PATCH".*} (\S+)`
	found := regexp.MustCompile(pattern).FindSubmatch(text)
	if found == nil {
		return 0
	}
	count, err := strconv.ParseFloat(string(found[1]), 64)
	must(c.b, err)
	return int(count)
}

// readPage returns "" if a busy machine has kept allot from answering in time.
func readPage(b *testing.B, url string) string {
	request, err := http.NewRequestWithContext(b.Context(), http.MethodGet, url, nil)
	must(b, err)
	answer, err := http.DefaultClient.Do(request)
	must(b, err)
	body, err := io.ReadAll(answer.Body)
	must(b, err)
	must(b, answer.Body.Close())
	if strings.Contains(string(body), context.DeadlineExceeded.Error()) {
		return ""
	}
	if answer.StatusCode != http.StatusOK {
		b.Fatalf("%s answers %s: %s", url, answer.Status, body)
	}
	return string(body)
}

func useOf(b *testing.B, pid int) (peakMiB, cpuSeconds float64) {
	process, err := procfs.NewProc(pid)
	if err != nil {
		b.Skip("this reads a process's memory as Linux gives it")
	}
	status, err := process.NewStatus()
	must(b, err)
	stat, err := process.Stat()
	must(b, err)
	return float64(status.VmHWM) / (1 << 20), stat.CPUTime()
}

// keepProfiling does nothing without a path.
func keepProfiling(path string) {
	if path == "" {
		return
	}
	go func() {
		for range time.Tick(scrapeInterval) {
			var profile bytes.Buffer
			_ = pprof.WriteHeapProfile(&profile) // a buffer does not fail
			if err := os.WriteFile(path, profile.Bytes(), 0o600); err != nil {
				log.Print(err)
			}
		}
	}()
}
