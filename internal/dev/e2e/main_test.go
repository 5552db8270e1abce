package e2e

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/klog/v2"

	"github.com/allot-scheduler/allot/internal/app/cli"
	"github.com/allot-scheduler/allot/internal/dev/cluster"
)

// self is the path of the test binary, which also acts as allot and as a shard.
var self string

func TestMain(m *testing.M) {
	switch os.Args[0] {
	case "allot":
		cluster.ExitWithParent()
		keepProfiling(os.Getenv(heapProfileVariable))
		cli.Main(cli.NewCommand())
	case shardName:
		cluster.ExitWithParent()
	}
	flag.Parse()
	if err := run(m); err != nil {
		log.Fatal(err)
	}
}

func run(m *testing.M) (err error) {
	// Go's cache of test results knows nothing of the programs, helm or the chart. It keeps no result without this log.
	if err := flag.Set("test.testlogfile", ""); err != nil {
		return err
	}
	if isSet("test.list") {
		m.Run()
		return nil
	}
	self, err = os.Executable()
	if err != nil {
		return err
	}
	builtPrograms, err = buildTool("programs")
	if err != nil {
		return err
	}
	if wantsShards() {
		return runShards()
	}
	return runWithCluster(m)
}

func isSet(flagName string) bool { return flag.Lookup(flagName).Value.String() != "" }

// buildTool returns the path of a tool of go.mod in Go's build cache. That links it only when its source has changed,
// and never with the race detector.
func buildTool(name string) (path string, err error) {
	cmd := exec.CommandContext(context.Background(), "go", "tool", "-n", name)
	cmd.Stderr = os.Stderr
	printed, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("cannot build %s: %w", name, err)
	}
	return strings.TrimSpace(string(printed)), nil
}

func runWithCluster(m *testing.M) error {
	directory, err := os.MkdirTemp("", "allot-test-")
	if err != nil {
		return err
	}
	clientLog, err := os.Create(filepath.Join(directory, "client.log"))
	if err != nil {
		return err
	}
	klog.SetSlogLogger(slog.New(slog.NewTextHandler(clientLog, nil)))
	if err := startCluster(context.Background(), directory, &cluster.Programs{Path: programPath}); err != nil {
		return fmt.Errorf("%w\nthe logs are in %s", err, directory)
	}
	m.Run()
	shared.Stop()
	select {
	case err := <-shared.Failed():
		return fmt.Errorf("%w\nthe logs are in %s", err, directory)
	default:
		return errors.Join(clientLog.Close(), os.RemoveAll(directory))
	}
}

// lack skips a test for want of a program, or fails it where no test may be skipped for that.
func lack(t *testing.T, program string) {
	t.Helper()
	if os.Getenv("ALLOT_E2E_NEEDS_TOOLS") != "" {
		t.Fatalf("there is no %s on the PATH", program)
	}
	t.Skipf("there is no %s on the PATH", program)
}
