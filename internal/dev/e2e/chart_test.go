package e2e

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"
)

func TestChartInstallsUpgradesRollsBackAndIsRemoved(t *testing.T) {
	limit := func(cpus int) string {
		return fmt.Sprintf("policy={version: 1, queues: {default: {maximum: {cpu: %d}}}}", cpus)
	}
	r := install(t, "--set-literal", limit(1))
	r.addNode("a", "8")
	// Pod Security has admitted the replicas, and the budget has found them.
	eventually(t, func() string {
		budgets := shared.Client.PolicyV1().PodDisruptionBudgets(r.home.namespace)
		budget, err := budgets.Get(t.Context(), releaseName, metav1.GetOptions{})
		must(t, err)
		return unless(budget.Status.ExpectedPods == 2 && budget.Status.DesiredHealthy == 1,
			"the budget has %+v, and the Deployment %+v", budget.Status, r.deployment().Status)
	})
	leader := r.start()
	leader.await(t, "msg=scheduling")
	standby := r.startPod("0")
	container := r.deployment().Spec.Template.Spec.Containers[0]
	for _, pod := range []*process{leader, standby} {
		for _, probe := range []*v1.Probe{container.StartupProbe, container.LivenessProbe, container.ReadinessProbe} {
			path := probe.HTTPGet.Path
			if code := status(t, pod.await(t, `http=(\S+)`)+path); code != http.StatusOK {
				t.Errorf("%s gives %d", path, code)
			}
		}
	}
	r.replicate("work", 3, "1")
	r.awaitCounts(map[string]int{"on": 1, "QueueFull": 2})

	r.helm("upgrade", releaseName, chartPath, "--reuse-values", "--set-literal", limit(2))
	r.awaitCounts(map[string]int{"on": 2, "QueueFull": 1})
	if generation := r.deployment().Generation; generation != 1 {
		t.Errorf("a new policy has brought the Deployment to generation %d", generation)
	}
	// The webhook's certificate is still the one that the API server expects.
	_, err := r.podsAs("ann").Create(t.Context(), r.pod("trial", "0"), dryRun)
	must(t, err)

	standby.await(t, "the policy has been replaced")
	leader.stop(t)
	standby.await(t, "msg=scheduling")
	r.helm("rollback", releaseName)
	eventually(t, func() string {
		return unless(strings.Count(standby.output.String(), "the policy has been replaced") == 2,
			"the standby has logged:\n%s", &standby.output)
	})
	standby.stop(t)
	leader.wantNoWarning(t)
	standby.wantNoWarning(t)

	r.uninstall()
	eventually(t, func() string {
		_, err := r.podsAs("ann").Create(t.Context(), r.pod("trial", "0", r.onNode("a")), dryRun)
		return unless(err == nil, "admission control is left: %v", err)
	})
	r.awaitCounts(map[string]int{"on": 2, "QueueFull": 1})
}

func TestChartTakesAPolicyOfYARNsWithItsSettings(t *testing.T) {
	r := install(t, "--set", "admission.enabled=false",
		"--set-file", "policy=../../../examples/bug-reports/lone-queue-reservation/capacity-scheduler.xml",
		"--set-literal", `settings=<configuration>
		<property name="yarn.scheduler.maximum-allocation-vcores" value="2"/></configuration>`)
	defer r.startPod("0").stop(t)
	policy, err := core().ConfigMaps(r.home.namespace).Get(t.Context(), releaseName, metav1.GetOptions{})
	must(t, err)
	if policy.Data["capacity-scheduler.xml"] == "" {
		t.Errorf("the ConfigMap has %v", policy.Data)
	}
	r.addNode("a", "8")
	r.addPod("large", "3", inQueue("a"))
	r.await("large", "^TooLargeForQueue")
}

func TestChartWithholdsOptionalRightsAndReadsAnotherNamespacesPolicy(t *testing.T) {
	theirs := newFixture(t)
	create(t, core().ConfigMaps(theirs.namespace), &v1.ConfigMap{
		ObjectMeta: named("yunikorn-configs"),
		Data:       yuniKornQueues("{name: old}"),
	})
	r := install(t, "--set", "admission.enabled=false,standInPods=false,besideVolcano=true",
		"--set", "policyConfigMaps={"+theirs.namespace+"/yunikorn-configs}")
	defer r.startPod("0").stop(t)
	r.addNode("a", "1")
	r.addPod("pod", "1", inQueue("root.old"))
	r.awaitEvent("pod", "Scheduled", "in queue root.old")
	allot, err := logIn(t.Context(), r.home.namespace, releaseName)
	must(t, err)
	for right, want := range map[authorizationv1.ResourceAttributes]bool{
		{Verb: "create", Resource: "pods"}:                                     false,
		{Verb: "patch", Group: "scheduling.volcano.sh", Resource: "podgroups"}: false,
		{Verb: "watch", Group: "scheduling.volcano.sh", Resource: "podgroups"}: true,
		{Verb: "patch", Group: "scheduling.x-k8s.io", Resource: "podgroups"}:   true,
	} {
		if r.may(allot, right) != want {
			t.Errorf("the right %+v should be %t", right, want)
		}
	}
}

func TestWebhookTakesYourOwnCertificateAndItsRenewal(t *testing.T) {
	r := install(t)
	issue := func() map[string][]byte {
		chain, key, err := cert.GenerateSelfSignedCertKey(releaseName+"."+r.home.namespace+".svc", nil, nil)
		must(t, err)
		r.helm("upgrade", releaseName, chartPath, "--reuse-values",
			"--set", "admission.secretName=mine", "--set-literal", "admission.authority="+string(chain))
		return map[string][]byte{v1.TLSCertKey: chain, v1.TLSPrivateKeyKey: key}
	}
	create(t, core().Secrets(r.home.namespace), &v1.Secret{ObjectMeta: named("mine"), Data: issue()})
	defer r.start().stop(t)
	awaitAdmitted := func(want bool) {
		t.Helper()
		eventually(t, func() string {
			_, err := r.podsAs("ann").Create(t.Context(), r.pod("trial", "0"), dryRun)
			return unless(want == (err == nil), "a new pod gives %v", err)
		})
	}
	renewed := issue()
	awaitAdmitted(false)
	for name, content := range renewed {
		must(t, os.WriteFile(filepath.Join(r.mounted, name), content, 0o600))
	}
	awaitAdmitted(true)
}

func TestChartRendersWhatPrometheusAndGrafanaRead(t *testing.T) {
	needHelm(t)
	out, err := helm(t.Context(), "template", releaseName, chartPath, "--kube-version", "1.34.0",
		"--set", "image=allot,views.enabled=false",
		"--set", "metrics.serviceMonitor=true,metrics.alerts=true,metrics.grafanaDashboard=true",
		"--set", "metrics.yuniKorn=true,metrics.labels.release=mine")
	must(t, err)
	awaitIn(t, func() string { return out }, "- --no-views - --yunikorn-metrics", "alert: AllotNotScheduling",
		"expr: min(allot_policy_valid) == 0",
		`"grafana_dashboard":"1"`,
		`kind: ServiceMonitor metadata: name: allot-metrics namespace: "default" `+
			`labels: {"app.kubernetes.io/part-of":"allot","release":"mine"}`)
}

// OpenSSL, and so curl, takes a certificate whose subject is its issuer's for a self-signed one, and refuses it.
func TestChartsCertificateIsNotNamedLikeItsAuthority(t *testing.T) {
	needHelm(t)
	out, err := helm(t.Context(), "template", releaseName, chartPath, "--set", "image=allot")
	must(t, err)
	_, encoded, _ := strings.Cut(out, " tls.crt: ")
	encoded, _, _ = strings.Cut(encoded, "\n")
	text, err := base64.StdEncoding.DecodeString(encoded)
	must(t, err)
	chain, err := cert.ParseCertsPEM(text)
	must(t, err)
	if subject := chain[0].Subject.String(); subject == chain[0].Issuer.String() {
		t.Errorf("both are named %s", subject)
	}
}

func TestChartRefusesValuesWithoutEffect(t *testing.T) {
	needHelm(t)
	for values, want := range map[string]string{
		"image=":                                "set image",
		"replica=3":                             "replica",
		"views.enabled=false,views.users={ann}": "need views.enabled",
		"settings=x":                            "a policy of YARN's",
		"policy=x,policyConfigMaps={a/b}":       "takes the place of",
		"admission.secretName=mine":             "go together",
	} {
		out, err := helm(t.Context(), "template", chartPath, "--kube-version", "1.34.0",
			"--set", "image=allot", "--set", values)
		if err == nil || !strings.Contains(out, want) {
			t.Errorf("%s gives %v", values, err)
		}
	}
}

func TestAccountCanReadNoSecretAndChangeNoWorkload(t *testing.T) {
	f := newFixture(t)
	for _, right := range []authorizationv1.ResourceAttributes{
		{Verb: "get", Resource: "secrets", Namespace: homeNamespace, Name: releaseName},
		{Verb: "get", Resource: "configmaps", Namespace: homeNamespace, Name: "another"},
		{Verb: "update", Group: "coordination.k8s.io", Resource: "leases", Namespace: homeNamespace, Name: "another"},
		{Verb: "create", Resource: "pods", Subresource: "exec", Namespace: f.namespace},
		{Verb: "patch", Group: "apps", Resource: "deployments", Namespace: f.namespace},
		{Verb: "delete", Resource: "nodes"},
		{Verb: "patch", Resource: "nodes", Subresource: "status"},
	} {
		if f.may(account, right) {
			t.Errorf("allot may %+v", right)
		}
	}
}

func TestHTTPServerOnlyReadsAndBoundsItsHeaders(t *testing.T) {
	f := newFixture(t)
	f.schedule()
	url := f.log.await(t, `http=(\S+)`) + "/healthz"
	send := func(method string, headerBytes int) int {
		request, err := http.NewRequestWithContext(t.Context(), method, url, nil)
		must(t, err)
		request.Header.Set("Padding", strings.Repeat("x", headerBytes))
		response, err := http.DefaultClient.Do(request)
		must(t, err)
		must(t, response.Body.Close())
		return response.StatusCode
	}
	written, large := send(http.MethodPost, 1), send(http.MethodGet, 80<<10)
	if written != http.StatusMethodNotAllowed || large != http.StatusRequestHeaderFieldsTooLarge {
		t.Errorf("a POST gives %d, and a large header %d", written, large)
	}
}
