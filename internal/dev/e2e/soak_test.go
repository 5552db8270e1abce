package e2e

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"testing"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

var soakPods = flag.Int("soak-pods", 20_000, "how many pods BenchmarkSoak runs")

// BenchmarkSoak compares allot's memory after all of many short pods with that after a quarter. No name is used twice.
func BenchmarkSoak(b *testing.B) {
	const wave = 200
	f := newFixture(b)
	f.addNode("a", "100")
	f.addNode("b", "100")
	allot := f.serve()
	defer allot.stop(b)
	residentMiB := func() float64 {
		status, err := os.ReadFile(fmt.Sprint("/proc/", allot.Process.Pid, "/status"))
		if err != nil {
			b.Skip("this reads a process's memory as Linux gives it")
		}
		kibibytes, err := strconv.ParseFloat(string(regexp.MustCompile(`RssAnon:\s*(\d+)`).FindSubmatch(status)[1]), 64)
		must(b, err)
		return kibibytes / 1024
	}
	var early float64
	for made := 0; b.Loop(); {
		for end := made + *soakPods; made < end; made += wave {
			var creating errgroup.Group
			creating.SetLimit(16)
			for i := made; i < made+wave; i++ {
				minimum := withLabel("allot.dev/gang-minimum", fmt.Sprint(1+i/4%4))
				pod := f.pod(fmt.Sprint("p", i), "1", inJob(fmt.Sprint("job", i/4)), minimum)
				creating.Go(func() error {
					_, err := f.pods.Create(b.Context(), pod, metav1.CreateOptions{})
					return err
				})
			}
			must(b, creating.Wait())
			f.awaitCounts(map[string]int{"on": wave})
			must(b, f.pods.DeleteCollection(b.Context(), atOnce, metav1.ListOptions{}))
			if early == 0 && made >= *soakPods/4 {
				early = residentMiB()
			}
		}
	}
	b.ReportMetric(early, "early-MiB")
	b.ReportMetric(residentMiB(), "late-MiB")
	b.ReportMetric(residentMiB()/early, "ratio")
}
