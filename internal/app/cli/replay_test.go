package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const replayExample = "examples/replay/scenario.yaml"

func TestTheReplayPageShowsWhatItsExamplePrints(t *testing.T) {
	t.Chdir("../../..")
	page, err := os.ReadFile("docs/tasks/replay-yarn-history.md")
	stdout, stderr, status := run(t, "simulate", replayExample, "--compare", "examples/replay/proposed.xml")
	if err != nil || status != StatusOK || stdout == "" || !strings.Contains(string(page), stdout) {
		t.Errorf("the page lacks the output (%v, status %d):\n%s%s", err, status, stdout, stderr)
	}
}

func TestAReplayUnderAPolicyWithoutItsQueues(t *testing.T) {
	t.Chdir("../../..")
	page := filepath.Join(t.TempDir(), "report.html")
	stdout, stderr, status := run(t, "simulate", replayExample, "--audit", "--usage", "user", "--report", page,
		"--compare", file(t, "version: 1\nqueues: {batch: {queues: {etl: {}}}, default: {}}"))
	const warning = "apps.json:1: warning: with the compared policy: apps run in another queue than they did " +
		"(10 apps: root.prod.etl to root.batch.etl, root.ml to root.default,"
	if status != StatusOK || strings.Count(stderr, warning) != 1 {
		t.Fatalf("got status %d and %s", status, stderr)
	}
	for _, twice := range []string{"root 0 61 0", "etl 0 28 0", "every promise kept", "airflow 0.3 1.2Gi"} {
		if strings.Count(spaced(stdout), twice) != 2 {
			t.Errorf("%q is not there for each policy:\n%s", twice, stdout)
		}
	}
	if html, err := os.ReadFile(page); err != nil || !strings.Contains(string(html), "root.batch.etl") {
		t.Errorf("the report lacks the compared policy's queue: %v", err)
	}
}

func TestAReportDoesNotReplaceADownload(t *testing.T) {
	download := filepath.Join(t.TempDir(), "apps.json")
	_, stderr, _ := run(t, "simulate", file(t, "jobs: []"), "--report", download)
	if !strings.Contains(stderr, "--report would replace") {
		t.Errorf("got %s", stderr)
	}
}
