package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"log/slog"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/yaml"

	"github.com/allot-scheduler/allot/internal/dev/cluster"
	"github.com/allot-scheduler/allot/internal/host/kube"
	"github.com/allot-scheduler/allot/internal/host/kube/client"
)

func fetch(t testing.TB, method, url, body string) (status int, answer string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	must(t, err)
	response, err := http.DefaultClient.Do(request)
	must(t, err)
	text, err := io.ReadAll(response.Body)
	must(t, errors.Join(err, response.Body.Close()))
	return response.StatusCode, string(text)
}

func status(t *testing.T, url string) int {
	status, _ := fetch(t, http.MethodGet, url, "")
	return status
}

func sandboxCommand(t *testing.T) *exec.Cmd {
	path, err := buildTool("allot-sandbox")
	must(t, err)
	return cluster.Command(t.Context(), path, "allot-sandbox")
}

func TestSandboxRunsTheExampleJobUnderItsMaximumBesideTheDemo(t *testing.T) {
	sandbox := startProcess(t, sandboxCommand(t))
	kubeconfig := sandbox.await(t, `export KUBECONFIG=(\S+)\n`)
	config, err := client.Kubeconfig{Path: kubeconfig}.Load()
	must(t, err)
	client := kubernetes.NewForConfigOrDie(config)
	info, err := client.Discovery().ServerVersion()
	must(t, err)
	if v, err := version.ParseSemantic(info.GitVersion); err != nil || v.Major() != 1 {
		t.Errorf("the server's version is %q: %v", info.GitVersion, err)
	}

	ctx, cancel := context.WithTimeout(t.Context(), *waitTimeout)
	defer cancel()
	changes, err := client.CoreV1().Pods("default").Watch(ctx, metav1.ListOptions{})
	must(t, err)
	manifest, err := os.ReadFile("../../../examples/job.yaml")
	must(t, err)
	var job batchv1.Job
	must(t, yaml.UnmarshalStrict(manifest, &job))
	create(t, client.BatchV1().Jobs("default"), &job)
	placed, succeeded := map[string]bool{}, map[string]bool{}
	peak := 0
	for change := range changes.ResultChan() {
		if pod, isPod := change.Object.(*v1.Pod); isPod && pod.Spec.NodeName != "" {
			placed[pod.Name] = true
			if pod.Status.Phase == v1.PodSucceeded {
				succeeded[pod.Name] = true
			}
		}
		peak = max(peak, len(placed)-len(succeeded))
		if len(succeeded) == 6 {
			changes.Stop()
		}
	}
	if peak > 2 || len(succeeded) != 6 {
		t.Errorf("%d pods succeeded, and %d ran at once", len(succeeded), peak)
	}
	eventually(t, func() string {
		done, err := client.BatchV1().Jobs("default").Get(t.Context(), job.Name, metav1.GetOptions{})
		must(t, err)
		return unless(done.Status.CompletionTime != nil, "the Job has %+v", done.Status)
	})
	for _, team := range []string{"analytics", "research", "ci"} {
		scheduled := metav1.ListOptions{FieldSelector: "reason=Scheduled", Limit: 1}
		events, err := client.CoreV1().Events(team).List(t.Context(), scheduled)
		if err != nil || len(events.Items) == 0 {
			t.Errorf("no pod of team %s has started: %v", team, err)
		}
	}

	if tree := allot(t, "queues", "--kubeconfig", kubeconfig); !strings.Contains(tree, "analytics") {
		t.Errorf("allot queues has printed:\n%s", tree)
	}

	sandbox.stop(t)
	if _, err := os.Stat(filepath.Dir(kubeconfig)); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the sandbox's directory is left: %v", err)
	}
}

func TestSandboxStopsCleanlyWhileItStarts(t *testing.T) {
	directory, err := os.MkdirTemp("", "") //nolint:usetesting // a test's own has too long a path for a socket
	must(t, err)
	cmd := sandboxCommand(t)
	cmd.Env = append(os.Environ(), "TMPDIR="+directory)
	sandbox := startProcess(t, cmd)
	eventually(t, func() string {
		logs, _ := filepath.Glob(filepath.Join(directory, "*", "kubernetes.log"))
		for _, path := range logs {
			if log, _ := os.ReadFile(path); strings.Contains(string(log), "Serving securely") {
				return ""
			}
		}
		return "the API server is not listening"
	})
	sandbox.stop(t)
	must(t, os.Remove(directory))
}

func TestServeLogsJSONAndStopsCleanly(t *testing.T) {
	allot := newFixture(t).serve("--log-format", "json")
	allot.await(t, `"msg":"scheduling"`)
	allot.stop(t)
	allot.await(t, `"msg":"stopped"`)
	for line := range strings.Lines(allot.output.String()) {
		if !json.Valid([]byte(line)) {
			t.Errorf("not JSON: %s", line)
		}
	}
}

func TestServeIsReadyOnlyOnceItHasReadTheCluster(t *testing.T) {
	f := newFixture(t)
	answered := make(chan struct{})
	f.config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(request *http.Request) (*http.Response, error) {
			if strings.Contains(request.URL.RawQuery, "status.phase") {
				select {
				case <-answered:
				case <-request.Context().Done():
				}
			}
			return next.RoundTrip(request)
		})
	})
	f.schedule()
	url := f.log.await(t, `http=(\S+)`)
	health, readiness := status(t, url+"/healthz"), status(t, url+"/readyz")
	if health != http.StatusOK || readiness != http.StatusServiceUnavailable {
		t.Errorf("before the pods are read, /healthz gives %d and /readyz %d", health, readiness)
	}
	close(answered)
	eventually(t, func() string {
		return unless(status(t, url+"/readyz") == http.StatusOK && status(t, url+"/healthz") == http.StatusOK,
			"it is not ready")
	})
}

func TestServeNeedsOnlyTheDocumentedRights(t *testing.T) {
	f := newFixture(t)
	f.config = asUser(f.namespace)
	connect := func() error {
		_, err := kube.New(t.Context(), kube.Config{Cluster: f.config, Log: slog.New(slog.DiscardHandler)})
		return err
	}
	if err := connect(); err == nil || !strings.Contains(err.Error(), "cannot list the nodes") {
		t.Fatalf("without rights: %v", err)
	}

	f.grantRole(func(*rbacv1.ClusterRole) {})
	f.schedule()
	f.addPod("pod", "1")
	f.awaitEvent("pod", "FailedScheduling", "")
	f.addNode("a", "1")
	f.awaitEvent("pod", "Scheduled", "")
	f.log.wantNoWarning(t)
}

// grantRole has allot act as a user with the role of examples/role.yaml, after a change to that.
func (f *fixture) grantRole(change func(*rbacv1.ClusterRole)) {
	t := f.t
	f.config.BearerToken = shared.Config.BearerToken
	f.config.Impersonate.UserName = f.namespace
	manifest, err := os.ReadFile("../../../examples/role.yaml")
	must(t, err)
	var role rbacv1.ClusterRole
	must(t, yaml.UnmarshalStrict(manifest, &role))
	role.Name = f.namespace
	change(&role)
	rbac := shared.Client.RbacV1()
	create(t, rbac.ClusterRoles(), &role)
	create(t, rbac.ClusterRoleBindings(), &rbacv1.ClusterRoleBinding{
		ObjectMeta: role.ObjectMeta,
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: f.namespace}},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: role.Name},
	})
	eventually(t, func() string {
		_, err := kubernetes.NewForConfigOrDie(f.config).CoreV1().Nodes().List(t.Context(), metav1.ListOptions{})
		return unless(err == nil, "%v", err)
	})
}
