package e2e

import (
	"bytes"
	"context"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/allot-scheduler/allot/internal/app/cli"
	"github.com/allot-scheduler/allot/internal/dev/cluster"
)

// output collects what another goroutine or process writes.
type output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// await waits for a pattern, and returns its last group.
func (o *output) await(t testing.TB, pattern string) string {
	t.Helper()
	var found []string
	eventually(t, func() string {
		found = regexp.MustCompile(pattern).FindStringSubmatch(o.String())
		return unless(found != nil, "%q is not in:\n%s", pattern, o)
	})
	return found[len(found)-1]
}

func (o *output) wantNoWarning(t testing.TB) {
	t.Helper()
	if text := o.String(); strings.Contains(text, "level=WARN") || strings.Contains(text, "level=ERROR") {
		t.Errorf("there are warnings:\n%s", text)
	}
}

// process is one of the commands, run as a user would.
type process struct {
	*exec.Cmd
	output
}

func startProcess(t testing.TB, cmd *exec.Cmd) *process {
	p := &process{Cmd: cmd}
	p.Stdout, p.Stderr = &p.output, &p.output
	must(t, p.Start())
	return p
}

func startAllot(t testing.TB, args ...string) *process {
	return startProcess(t, allotCommand(t.Context(), args...))
}

func (p *process) stop(t testing.TB) {
	t.Helper()
	must(t, p.Process.Signal(syscall.SIGTERM))
	if err := p.Wait(); err != nil {
		t.Errorf("after SIGTERM: %v\n%s", err, &p.output)
	}
}

func allotCommand(ctx context.Context, args ...string) *exec.Cmd {
	return cluster.Command(ctx, self, "allot", args...)
}

// tryAllot runs a command of allot's to its end, and returns all that it has printed.
func tryAllot(t testing.TB, args ...string) (printed string, status int) {
	var out strings.Builder
	root := cli.NewCommand()
	root.SetArgs(args)
	root.SetOut(&out)
	root.SetErr(&out)
	status = cli.Execute(t.Context(), root)
	return out.String(), status
}

func allot(t testing.TB, args ...string) string {
	t.Helper()
	printed, status := tryAllot(t, args...)
	if status != cli.StatusOK {
		t.Fatalf("allot %q has ended with %d:\n%s", args, status, printed)
	}
	return printed
}
