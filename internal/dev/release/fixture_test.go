package release

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

const (
	projectRoot  = "../../.."
	module       = "github.com/allot-scheduler/allot"
	hostPlatform = runtime.GOOS + "/" + runtime.GOARCH
)

var mayBuild = flag.Bool("build", false, "run the tests that compile allot for a release")

func needBuildFlag(t *testing.T) {
	t.Helper()
	if !*mayBuild {
		t.Skip("it compiles allot anew, and runs with -args -build")
	}
}

// needTools skips a test for want of a program, or fails it where no test may be skipped for that.
func needTools(t *testing.T, programs ...string) {
	t.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err == nil {
			continue
		}
		if *mayBuild || os.Getenv("ALLOT_E2E_NEEDS_TOOLS") != "" {
			t.Fatalf("there is no %s on the PATH", program)
		}
		t.Skipf("there is no %s on the PATH", program)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantText(t *testing.T, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("%q is not in:\n%s", want, got)
	}
}

// shell runs programs in one directory, with none of the user's settings for git and none of their registry logins.
type shell struct {
	directory string
	env       []string
}

func newShell(t *testing.T) shell {
	return shell{directory: t.TempDir(), env: []string{
		"DOCKER_CONFIG=" + t.TempDir(), "GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1",
		"GIT_ALLOW_PROTOCOL=file",
	}}
}

func (s shell) path(name string) string { return filepath.Join(s.directory, name) }

func (s shell) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = s.directory
	cmd.Env = append(cmd.Environ(), s.env...)
	return cmd
}

func (s shell) run(t *testing.T, program string, args ...string) string {
	t.Helper()
	return output(t, s.command(t.Context(), program, args...))
}

func (s shell) refusal(t *testing.T, program string, args ...string) string {
	t.Helper()
	return refusal(t, s.command(t.Context(), program, args...))
}

// output returns the standard output of a command that must succeed.
func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	var stderr strings.Builder
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, stdout, &stderr)
	}
	return strings.TrimSpace(string(stdout))
}

// refusal returns the standard error of a command that must fail, and that must leave its standard output empty.
func refusal(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	stdout, err := cmd.Output()
	exit, hasFailed := errors.AsType[*exec.ExitError](err)
	if !hasFailed || len(stdout) > 0 {
		t.Fatalf("%s ends with %v, and prints %q", cmd, err, stdout)
	}
	return string(exit.Stderr)
}

// newCheckout commits the project's files, as they are on disk, to a new repository that has no tag and no remote.
func newCheckout(t *testing.T) shell {
	needTools(t, "git", "bash")
	root, err := filepath.Abs(projectRoot)
	must(t, err)
	s := newShell(t)
	s.run(t, "git", "init", "--quiet")
	s.run(t, "git", "--work-tree", root, "add", "--all")
	s.run(t, "git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "--message", "Test")
	s.run(t, "git", "reset", "--hard")
	return s
}

// startRegistry returns the address of a registry that is in memory and on loopback.
func startRegistry(t *testing.T) string {
	cmd := newShell(t).command(t.Context(), "crane", "registry", "serve", "--address", "127.0.0.1:0")
	log, err := cmd.StderrPipe()
	must(t, err)
	must(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	line, err := bufio.NewReader(log).ReadString('\n')
	must(t, err)
	_, port, found := strings.Cut(strings.TrimSpace(line), "serving on port ")
	if !found {
		t.Fatalf("the registry says: %s", line)
	}
	// The registry logs each request, and would stall on a full pipe.
	go func() { _, _ = io.Copy(io.Discard, log) }()
	return "127.0.0.1:" + port
}

// checkMainJob has a build of allot say its version, check a policy and simulate a cluster. The function that it is
// given runs that build in a directory that has the examples.
func checkMainJob(t *testing.T, version string, allot func(args ...string) string) {
	t.Helper()
	if got := allot("version"); got != "allot version "+version {
		t.Errorf("got %q, want the version %s", got, version)
	}
	wantText(t, allot("check", "examples/queues.yaml"), "research")
	wantText(t, allot("simulate", "examples/three-teams.yaml"), "Every expectation is met.")
}

func copyExamples(t *testing.T, directory string) {
	must(t, os.CopyFS(filepath.Join(directory, "examples"), os.DirFS(projectRoot+"/examples")))
}
