package cli

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func run(t *testing.T, args ...string) (stdout, stderr string, status int) {
	var out, errs strings.Builder
	root := NewCommand()
	root.SetArgs(args)
	root.SetOut(&out)
	root.SetErr(&errs)
	status = Execute(t.Context(), root)
	return out.String(), errs.String(), status
}

// spaced puts one blank between the words of a text, so that the widths of columns do not matter.
func spaced(text string) string { return strings.Join(strings.Fields(text), " ") }

func file(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "f.yaml")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestTheManualShowsWhatCheckPrints(t *testing.T) {
	t.Chdir("../../..")
	const page = "docs/reference/policy.md"
	text, err := os.ReadFile(page)
	stdout, stderr, status := run(t,
		"check", "--strict", "examples/queues.yaml", "--cluster", "cpu=128,memory=768Gi,nvidia.com/gpu=16")
	tree, _, _ := strings.Cut(stdout, "\n\n")
	if err != nil || status != StatusOK || stderr != "" || tree == "" || !strings.Contains(string(text), tree) {
		t.Errorf("%s lacks this output (%v, status %d):\n%s%s", page, err, status, tree, stderr)
	}
}

func TestSimulateListsUnusedPlaceholders(t *testing.T) {
	stdout, _, _ := run(t, "simulate", file(t, `
nodes: [{resources: {}}]
jobs: [{name: j, taskGroups: [{name: main, minMember: 3}], tasks: [{}]}]`))
	if !strings.Contains(strings.Join(strings.Fields(stdout), " "), "LEFT EXPIRED root.default j/main 0 2") {
		t.Errorf("got\n%s", stdout)
	}
}

func TestMissedExpectationStillPrintsTheResult(t *testing.T) {
	stdout, stderr, status := run(t, "simulate", "--output", "JSON", file(t, `
jobs: [{name: j, queue: q, user: ann, tasks: [{name: t, count: 2}]}]
expect: [{pending: 2, running: [1, 2]}]`))
	var result struct{ Tasks []map[string]any }
	err := json.Unmarshal([]byte(stdout), &result)
	const row = "[map[evicted:0 expectedStartBasis:no pod that is expected to end would make room for it " +
		"finished:0 job:j meanWait:0 needsNode:2 pending:2 placeholders:0 " +
		"placeholdersExpired:0 queue:root.q reason:no node can take it: the cluster has none running:0 " +
		"scaleUpRequests:2 scaleUpsWithdrawn:0 task:t]]"
	if err != nil || fmt.Sprint(result.Tasks) != row {
		t.Errorf("got %v, %v", result, err)
	}
	if status != StatusMissed || !strings.Contains(stderr, "f.yaml:3: running is 0, and 1 to 2 was expected") {
		t.Errorf("got status %d and %s", status, stderr)
	}
}

func TestUsersTextCannotSteerTheTerminal(t *testing.T) {
	stdout, _, _ := run(t, "simulate", file(t, `jobs: [{name: "a\e[2J\nb", tasks: [{}]}]`))
	if !strings.Contains(stdout, "a\ufffd[2J b/main") {
		t.Errorf("got %q", stdout)
	}
}

func TestBadInputGivesOneMessage(t *testing.T) {
	kubeconfig := func(server string) string {
		return file(t, fmt.Sprintf(`current-context: c
contexts: [{name: c, context: {cluster: c}}]
clusters: [{name: c, cluster: {server: %q}}]`, server))
	}
	refusing := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusUnauthorized)
	}))
	defer refusing.Close()
	gone := httptest.NewServer(nil)
	gone.Close()
	broken := file(t, "version: 1\nqueues: {a: {weight: x}}")
	unreachable := kubeconfig(gone.URL)
	for want, args := range map[string][]string{
		`f.yaml:2: "weight" must be`:              {"check", broken},
		`f.yaml:2: "weight" must be a number`:     {"serve", "--queues", broken},
		"--cluster: unknown resource":             {"check", broken, "--cluster", "cores=4"},
		"--resource-name for gpu: unknown":        {"convert", broken, "--resource-name", "gpu=card"},
		"named as NAMESPACE/NAME":                 {"serve", "--kubeconfig", unreachable, "--queues-configmap=x"},
		"give one policy file":                    {"check"},
		": is a directory":                        {"simulate", t.TempDir()},
		"must be one of table, json":              {"simulate", "-o", "xml", broken},
		"cannot read the kubeconfig":              {"serve", "--kubeconfig", filepath.Join(t.TempDir(), "absent")},
		"has no current context":                  {"serve", "--kubeconfig", file(t, "")},
		"cannot reach the cluster at " + gone.URL: {"serve", "--kubeconfig", unreachable},
		"does not accept the credentials":         {"serve", "--kubeconfig", kubeconfig(refusing.URL)},
		"--scheduler-name cannot be empty":        {"serve", "--scheduler-name", ""},
	} {
		stdout, stderr, status := run(t, args...)
		isOneLine := strings.Count(stderr, "\n") == 1
		if status != StatusFailed || stdout != "" || !strings.Contains(stderr, want) || !isOneLine {
			t.Errorf("%v: got status %d and %s%s", args, status, stdout, stderr)
		}
	}
}

func TestConvertingAConversionGivesTheSameText(t *testing.T) {
	names := []string{"queues.yaml", "yunikorn-queues.yaml", "fair-scheduler.xml", "capacity-scheduler.xml"}
	for _, name := range names {
		first, stderr, status := run(t, "convert", "--strict", "../../../examples/"+name)
		second, _, _ := run(t, "convert", file(t, first))
		if status != StatusOK || !strings.HasPrefix(first, "version: 1\n") || second != first {
			t.Errorf("%s gave status %d and\n%s%s\nand then\n%s", name, status, stderr, first, second)
		}
	}
}

func TestStrictMakesWarningsErrors(t *testing.T) {
	policy := file(t, "partitions: [{name: default, queues: [{name: a, resources: {max: {cpu: 1}}}]}]")
	_, stderr, lenient := run(t, "check", policy)
	_, _, strict := run(t, "check", "--strict", policy)
	const warning = `f.yaml:1: warning: "cpu" has no effect`
	if lenient != StatusOK || strict != StatusFailed || !strings.Contains(stderr, warning) {
		t.Errorf("got the statuses %d and %d, and %s", lenient, strict, stderr)
	}
}

func TestVersionAndCompletion(t *testing.T) {
	for want, args := range map[string][]string{
		"allot version": {"--version"},
		"table\njson\n": {"__complete", "simulate", "--output", ""},
	} {
		if stdout, _, status := run(t, args...); status != StatusOK || !strings.HasPrefix(stdout, want) {
			t.Errorf("%v: got status %d and %s", args, status, stdout)
		}
	}
}

func TestPastUseBudgetsAndUsageAreShown(t *testing.T) {
	policy := file(t, "version: 1\npastUse: {halfLife: 7d}\nqueues: {a: {budget: {hours: {cpu: 10}, period: week}}}")
	checked, _, _ := run(t, "check", policy)
	simulated, _, _ := run(t, "simulate", "../../../examples/past-use/scenario.yaml", "--usage", "day,queue")
	for _, want := range []string{
		"queues by fair (weight, past use with a half-life of 7d", "users by past use",
		"root.a at most 10 cpu hours a week",
		"DAY QUEUE GPU 2001-01-01 root.early 768 2001-01-02 root.early 15 2001-01-02 root.late 369 (total) 1152",
	} {
		if !strings.Contains(spaced(checked+simulated), want) {
			t.Errorf("%q is not in\n%s%s", want, checked, simulated)
		}
	}
}

func TestTheProgramsNameMakesItAPluginOfKubectl(t *testing.T) {
	for program, want := range map[string]string{
		"/bin/kubectl-allot": "Usage: kubectl allot usage", "kubectl_complete-allot": "usage Report the resource-hours",
	} {
		var out strings.Builder
		root := NewCommand()
		root.SetOut(&out)
		root.SetErr(&out)
		root.SetArgs([]string{"usage", "--help"})
		asPlugin(root, program, []string{"us"})
		if status := Execute(t.Context(), root); status != StatusOK || !strings.Contains(spaced(out.String()), want) {
			t.Errorf("%s prints %s", program, &out)
		}
	}
}
