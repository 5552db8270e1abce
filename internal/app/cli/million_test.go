//go:build linux

package cli

import (
	"bufio"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

var keep = flag.String("keep", "", "the `directory` in which BenchmarkMillionTasks leaves its scenarios")

const (
	million = 1_000_000
	// The cluster runs 64,000 tasks at a time, and arrivals over arrivalSeconds keep it nine tenths full.
	millionCluster = "nodes: [{name: n, count: 1000, resources: {cpu: 64, memory: 256Gi}}]\n"
	arrivalSeconds = 34_000
)

// writeStream does not hold a whole file in memory, since a child process inherits the peak of its parent.
func writeStream(b *testing.B, path string, write func(io.Writer)) {
	f, err := os.Create(path)
	if err != nil {
		b.Fatal(err)
	}
	buffered := bufio.NewWriter(f)
	write(buffered)
	if err := buffered.Flush(); err != nil {
		b.Fatal(err)
	}
	if err := f.Close(); err != nil {
		b.Fatal(err)
	}
}

// writeArrivals fills a format with each job's number, queue, arrival, count and duration.
func writeArrivals(w io.Writer, jobs int, format string) {
	random := rand.New(rand.NewPCG(1, 1))
	for i := range jobs {
		_, _ = fmt.Fprintf(w, format, i, random.IntN(100), i*arrivalSeconds/jobs, million/jobs, 300+random.IntN(3300))
	}
}

// writeMillions returns the directory that has the scenarios.
func writeMillions(b *testing.B) string {
	directory := *keep
	if directory == "" {
		directory = b.TempDir()
	} else if err := os.MkdirAll(directory, 0o750); err != nil {
		b.Fatal(err)
	}
	writeScenario := func(name string, writeJobs func(io.Writer)) {
		writeStream(b, filepath.Join(directory, name+".yaml"), func(w io.Writer) {
			_, _ = fmt.Fprintf(w, "%sexpect: [{finished: %d}]\njobs:\n", millionCluster, million)
			writeJobs(w)
		})
	}
	writeScenario("yaml_jobs_of_10", func(w io.Writer) {
		writeArrivals(w, million/10, "  - {name: j%d, queue: q%d, at: %d, "+
			"tasks: [{count: %d, duration: %d, resources: {cpu: 1, memory: 2Gi}}]}\n")
	})
	for name, jobs := range map[string]int{"csv_jobs_of_10": million / 10, "csv_jobs_of_1": million} {
		writeStream(b, filepath.Join(directory, name+".csv"), func(w io.Writer) {
			_, _ = fmt.Fprintln(w, "job,queue,at,count,seconds,cpu,memory")
			writeArrivals(w, jobs, "j%d,q%d,%d,%d,%d,1,2Gi\n")
		})
		writeScenario(name, func(w io.Writer) {
			_, _ = fmt.Fprintf(w, "  - {csv: %s.csv, columns: {name: job, queue: queue, at: at, count: count, "+
				"duration: seconds, resources: {cpu: cpu, memory: memory}}}\n", name)
		})
	}
	writeScenario("all_at_once", func(w io.Writer) {
		const jobs = 4
		for i := range jobs {
			_, _ = fmt.Fprintf(w, "  - {name: j%d, queue: q%[1]d, "+
				"tasks: [{count: %d, duration: 1h, resources: {cpu: 1, memory: 2Gi}}]}\n", i, million/jobs)
		}
	})
	return directory
}

// BenchmarkMillionTasks reports the peak resident memory of allot simulate, for each way to write a million tasks.
//
//	go test ./internal/app/cli -run '^$' -bench MillionTasks -benchtime 1x -timeout 1h
func BenchmarkMillionTasks(b *testing.B) {
	program := filepath.Join(b.TempDir(), "allot")
	build := exec.CommandContext(b.Context(), "go", "build", "-o", program, "../../../cmd/allot")
	if output, err := build.CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, output)
	}
	directory := writeMillions(b)
	defaults := slices.DeleteFunc(os.Environ(), func(setting string) bool {
		return strings.HasPrefix(setting, "GOGC=") || strings.HasPrefix(setting, "GOMEMLIMIT=")
	})
	for _, c := range []struct{ scenario, output string }{
		{"yaml_jobs_of_10", "table"}, {"csv_jobs_of_10", "table"}, {"csv_jobs_of_1", "table"},
		{"csv_jobs_of_1", "json"}, {"all_at_once", "table"},
	} {
		b.Run(c.scenario+"-"+c.output, func(b *testing.B) {
			path := filepath.Join(directory, c.scenario+".yaml")
			var ended *os.ProcessState
			for b.Loop() {
				simulate := exec.CommandContext(b.Context(), program, "simulate", path, "--output", c.output)
				simulate.Env = defaults
				simulate.Stderr = b.Output()
				if err := simulate.Run(); err != nil {
					b.Fatal(err)
				}
				ended = simulate.ProcessState
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(ended.SysUsage().(*syscall.Rusage).Maxrss)/1024, "peak-MiB")
			b.ReportMetric((ended.UserTime() + ended.SystemTime()).Seconds(), "cpu-s")
		})
	}
}
