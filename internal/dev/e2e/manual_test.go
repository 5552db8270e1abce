package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/allot-scheduler/allot/internal/dev/cluster"
)

const (
	repository = "../../.."
	tutorial   = "docs/tutorial.md"
)

// pagesToFollow are the pages whose console blocks are run. Each starts a sandbox of its own.
var pagesToFollow = []string{
	tutorial,
	"docs/tasks/share-by-namespace.md",
	"docs/tasks/guarantee-gpus.md",
	"docs/tasks/debug-a-pending-pod.md",
}

// onlyReads matches the commands that a reader may repeat until the cluster has caught up with the page.
var onlyReads = regexp.MustCompile(`^(kubectl (get|describe|events)|allot (queues|explain|usage))\b`)

func TestManualPrintsWhatItsPagesShow(t *testing.T) {
	needProgram(t, "kubectl")
	// Every page relies on the tutorial's first block, which installs the programs.
	installation := readConsoleBlocks(t, tutorial)[0]
	clone := terminal{t: t, directory: repository, environment: newcomersEnvironment(t)}
	clone.follow(installation)

	for _, page := range pagesToFollow {
		t.Run(filepath.Base(page), func(t *testing.T) {
			t.Parallel()
			blocks := readConsoleBlocks(t, page)
			if page == tutorial {
				blocks = blocks[1:]
			}
			term := terminal{t: t, directory: t.TempDir(), environment: clone.environment}
			examples := os.DirFS(filepath.Join(repository, "examples"))
			must(t, os.CopyFS(filepath.Join(term.directory, "examples"), examples))
			term.follow(slices.Concat(blocks...))
			if term.sandbox == nil {
				t.Fatal("the page starts no sandbox")
			}
			term.sandbox.stop(t)
		})
	}
}

// newcomersEnvironment has Go install into an empty directory, and gives kubectl no cluster to talk to.
func newcomersEnvironment(t *testing.T) []string {
	home := t.TempDir()
	kubeconfig := filepath.Join(home, "kubeconfig")
	// With an empty kubeconfig kubectl would try localhost:8080, but it refuses a context that does not exist.
	must(t, os.WriteFile(kubeconfig, []byte("{apiVersion: v1, kind: Config, current-context: none}"), 0o600))
	return append(os.Environ(),
		"GOPATH="+filepath.Join(home, "go"), "GOBIN=", "GOMODCACHE="+goSetting(t, "GOMODCACHE"),
		"GOFLAGS="+goSetting(t, "GOFLAGS")+" -ldflags=-w", // debug information slows the linking
		"KUBECONFIG="+kubeconfig, "KUBECACHEDIR="+filepath.Join(home, "cache"))
}

func goSetting(t *testing.T, name string) string {
	value, err := exec.CommandContext(t.Context(), "go", "env", name).Output()
	must(t, err)
	return strings.TrimSpace(string(value))
}

// terminal stands for a reader's two terminals: one has the sandbox, and the other takes all other commands.
type terminal struct {
	t           *testing.T
	directory   string
	environment []string
	sandbox     *process
}

func (term *terminal) follow(steps []step) {
	for _, s := range steps {
		term.t.Log("$", s.command)
		switch {
		case strings.HasPrefix(s.command, "export "):
			term.export(s)
		case strings.HasPrefix(s.command, "allot-sandbox"):
			term.startSandbox(s)
		case onlyReads.MatchString(s.command):
			eventually(term.t, func() string { return term.try(s) })
		default:
			if trouble := term.try(s); trouble != "" {
				term.t.Fatal(trouble)
			}
		}
	}
}

func (term *terminal) shell(script string) *exec.Cmd {
	cmd := cluster.Command(term.t.Context(), "sh", "sh", "-c", script)
	cmd.Dir, cmd.Env = term.directory, term.environment
	return cmd
}

// try runs a command once, and returns what is wrong with its result.
func (term *terminal) try(s step) string {
	printed, err := term.shell(s.command).CombinedOutput()
	if err != nil {
		return fmt.Sprintf("%s: %s has failed: %v\n%s", s.place, s.command, err, printed)
	}
	return s.compare(string(printed))
}

// export keeps a variable for the commands that follow, each of which has a shell of its own.
func (term *terminal) export(s step) {
	name, _, _ := strings.Cut(strings.TrimPrefix(s.command, "export "), "=")
	value, err := term.shell(s.command + ` && printf %s "$` + name + `"`).Output()
	must(term.t, err)
	if _, err := os.Stat(string(value)); name == "KUBECONFIG" && err != nil {
		term.t.Fatalf("%s: %v", s.place, err)
	}
	term.environment = append(slices.Clone(term.environment), name+"="+string(value))
}

func (term *terminal) startSandbox(s step) {
	cmd := term.shell("exec " + s.command)
	// A page that fails ends the test's context. The sandbox then gets the chance to remove its files.
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	term.sandbox = startProcess(term.t, cmd)
	term.t.Cleanup(func() { _ = cmd.Wait() })
	term.sandbox.await(term.t, "Ctrl-C stops the sandbox")
	if trouble := s.compare(term.sandbox.output.String()); trouble != "" {
		term.t.Fatal(trouble)
	}
}
