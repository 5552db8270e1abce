package e2e

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	v1 "k8s.io/api/core/v1"
	flowcontrolv1 "k8s.io/api/flowcontrol/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"
)

// GKE admits the system's priority classes only in a namespace that has a quota for them.
func TestChartsReplicasAreAdmittedOnGKE(t *testing.T) {
	needHelm(t)
	path := filepath.Join(t.TempDir(), "admission.yaml")
	must(t, os.WriteFile(path, []byte(`
apiVersion: apiserver.config.k8s.io/v1
kind: AdmissionConfiguration
plugins:
  - name: ResourceQuota
    configuration:
      apiVersion: apiserver.config.k8s.io/v1
      kind: ResourceQuotaConfiguration
      limitedResources:
        - resource: pods
          matchScopes:
            - {scopeName: PriorityClass, operator: In, values: [system-node-critical, system-cluster-critical]}
`), 0o600))
	useOwnCluster(t, "--admission-control-config-file="+path)
	deployments := shared.Client.AppsV1().Deployments(homeNamespace)
	deployment, err := deployments.Get(t.Context(), releaseName, metav1.GetOptions{})
	must(t, err)
	tryCreate := func(namespace string) error {
		pod := &v1.Pod{ObjectMeta: named("replica"), Spec: deployment.Spec.Template.Spec}
		_, err := core().Pods(namespace).Create(t.Context(), pod, dryRun)
		return err
	}
	wantRefusal(t, tryCreate(metav1.NamespaceDefault), "insufficient quota to match these scopes")
	must(t, tryCreate(homeNamespace))
}

// webhookConfigurations returns the release's configurations of both kinds, each with the client of its kind.
func (r *release) webhookConfigurations() map[metav1.Object]dynamic.ResourceInterface {
	found := map[metav1.Object]dynamic.ResourceInterface{}
	for _, kind := range []string{"mutatingwebhookconfigurations", "validatingwebhookconfigurations"} {
		client := dynamic.NewForConfigOrDie(shared.Config).Resource(admissionv1.SchemeGroupVersion.WithResource(kind))
		list, err := client.List(r.t.Context(), metav1.ListOptions{})
		must(r.t, err)
		for _, item := range list.Items {
			if item.GetAnnotations()["meta.helm.sh/release-namespace"] == r.home.namespace {
				found[&item] = client
			}
		}
	}
	if len(found) < 2 {
		r.t.Fatalf("the release has only the webhook configurations %v", found)
	}
	return found
}

func TestChartUpgradesOnAKS(t *testing.T) {
	r := install(t)
	// AKS adds to the selector of each webhook whose configuration does not opt out.
	const patch = `[{"op": "add", "path": "/webhooks/0/namespaceSelector/matchExpressions/-",
		"value": {"key": "control-plane", "operator": "DoesNotExist"}}]`
	for configuration, client := range r.webhookConfigurations() {
		if configuration.GetAnnotations()["admissions.enforcer/disabled"] != "true" {
			options := metav1.PatchOptions{FieldManager: "admissionsenforcer"}
			_, err := client.Patch(t.Context(), configuration.GetName(), types.JSONPatchType, []byte(patch), options)
			must(t, err)
		}
	}
	r.helm("upgrade", releaseName, chartPath, "--reuse-values", "--set", "replicas=3")

	r.helm("upgrade", releaseName, chartPath, "--reuse-values", "--set", "admission.annotations.team=platform")
	for configuration := range r.webhookConfigurations() {
		if configuration.GetAnnotations()["team"] != "platform" {
			t.Errorf("%s has the annotations %v", configuration.GetName(), configuration.GetAnnotations())
		}
	}
}

func TestLeaseDoesNotQueueBehindBindings(t *testing.T) {
	needHelm(t)
	client, err := rest.HTTPClientFor(account)
	must(t, err)
	for path, want := range map[string]string{
		"/apis/coordination.k8s.io/v1/namespaces/" + homeNamespace + "/leases/" + releaseName: "leader-election",
		"/api/v1/namespaces/default/pods/any":                                                 "workload-high",
		"/api/v1/nodes":                                                                       "workload-high",
	} {
		levels := shared.Client.FlowcontrolV1().PriorityLevelConfigurations()
		level, err := levels.Get(t.Context(), want, metav1.GetOptions{})
		must(t, err)
		eventually(t, func() string {
			request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, account.Host+path, nil)
			must(t, err)
			response, err := client.Do(request)
			must(t, err)
			must(t, response.Body.Close())
			got := response.Header.Get(flowcontrolv1.ResponseHeaderMatchedPriorityLevelConfigurationUID)
			return unless(got == string(level.UID), "%s is not served at the level %s", path, want)
		})
	}
}

func TestChartRendersWithoutACluster(t *testing.T) {
	needHelm(t)
	out, err := helm(t.Context(), "template", releaseName, chartPath, "--set", "image=allot,hostNetwork=true")
	must(t, err)
	awaitIn(t, func() string { return out }, "hostNetwork: true dnsPolicy: ClusterFirstWithHostNet", "maxSurge: 0")
	// Whoever applied a hook of the same name would empty the webhooks.
	if strings.Contains(out, "helm.sh/hook") {
		t.Errorf("the manifest has hooks:\n%s", out)
	}
}

func TestUninstallRemovesTheWebhooksBeforeTheReplicas(t *testing.T) {
	r := install(t)
	name := metav1.ObjectMeta{Name: releaseName + "." + r.home.namespace, ResourceVersion: "0"}
	// deletion returns a function that tells at which version of the cluster an object was first deleted.
	deletion := func(events watch.Interface, err error) func() int {
		must(t, err)
		t.Cleanup(events.Stop)
		return func() int {
			for event := range events.ResultChan() {
				if event.Type == watch.Deleted {
					version, err := strconv.Atoi(event.Object.(metav1.Object).GetResourceVersion())
					must(t, err)
					return version
				}
			}
			t.Fatal("the watch has ended")
			return 0
		}
	}
	ctx, cancel := context.WithTimeout(t.Context(), *waitTimeout)
	defer cancel()
	admission := shared.Client.AdmissionregistrationV1()
	mutating := deletion(admission.MutatingWebhookConfigurations().Watch(ctx, metav1.SingleObject(name)))
	validating := deletion(admission.ValidatingWebhookConfigurations().Watch(ctx, metav1.SingleObject(name)))
	services := core().Services(r.home.namespace)
	service := deletion(services.Watch(ctx, metav1.ListOptions{ResourceVersion: "0"}))
	name.Name = "routing." + name.Name
	routing := deletion(admission.ValidatingAdmissionPolicyBindings().Watch(ctx, metav1.SingleObject(name)))
	r.uninstall()
	if webhooks, service := max(mutating(), validating(), routing()), service(); webhooks > service {
		t.Errorf("the Service goes at version %d, and the webhooks only at %d", service, webhooks)
	}
	_, err := admission.MutatingWebhookConfigurations().Get(ctx, releaseName+"."+r.home.namespace, metav1.GetOptions{})
	wantRefusal(t, err, "not found")
	_, err = admission.ValidatingAdmissionPolicyBindings().Get(ctx, name.Name, metav1.GetOptions{})
	wantRefusal(t, err, "not found")
}

// The test plays cert-manager: it issues the Certificate that the chart asks for, and injects its authority.
func TestCertManagerIssuesAndInjectsTheCertificate(t *testing.T) {
	needHelm(t)
	ctx := t.Context()
	client := dynamic.NewForConfigOrDie(shared.Config)
	clientOf := func(group, resource string) dynamic.NamespaceableResourceInterface {
		return client.Resource(schema.GroupVersionResource{Group: group, Version: "v1", Resource: resource})
	}
	define(t, "cert-manager.io", "v1", "Issuer")
	define(t, "cert-manager.io", "v1", "Certificate")
	eventually(t, func() string {
		served, err := shared.Client.Discovery().ServerResourcesForGroupVersion("cert-manager.io/v1")
		return unless(err == nil && len(served.APIResources) == 2, "cert-manager's kinds are not served: %v", err)
	})
	asInjector := metav1.PatchOptions{FieldManager: "cert-manager-cainjector"}
	r := install(t, "--set", "admission.certManager=true")
	certificates := clientOf("cert-manager.io", "certificates")
	certificate, err := certificates.Namespace(r.home.namespace).Get(ctx, releaseName, metav1.GetOptions{})
	must(t, err)
	spec := certificate.Object["spec"].(map[string]any)
	chain, key, err := cert.GenerateSelfSignedCertKey(spec["dnsNames"].([]any)[0].(string), nil, nil)
	must(t, err)
	create(t, core().Secrets(r.home.namespace), &v1.Secret{
		ObjectMeta: named(spec["secretName"].(string)),
		Data:       map[string][]byte{v1.TLSCertKey: chain, v1.TLSPrivateKeyKey: key, "ca.crt": chain},
	})
	for configuration, client := range r.webhookConfigurations() {
		if configuration.GetAnnotations()["cert-manager.io/inject-ca-from"] != r.home.namespace+"/"+releaseName {
			continue
		}
		object, err := client.Get(ctx, configuration.GetName(), metav1.GetOptions{})
		must(t, err)
		var patch []map[string]any
		for i := range object.Object["webhooks"].([]any) {
			path := fmt.Sprintf("/webhooks/%d/clientConfig/caBundle", i)
			patch = append(patch, map[string]any{"op": "add", "path": path, "value": chain})
		}
		body, err := json.Marshal(patch)
		must(t, err)
		_, err = client.Patch(ctx, object.GetName(), types.JSONPatchType, body, asInjector)
		must(t, err)
	}
	views := clientOf("apiregistration.k8s.io", "apiservices")
	service, err := views.Get(ctx, "v1."+releaseName+"."+r.home.namespace+".views.allot.dev", metav1.GetOptions{})
	must(t, err)
	if service.GetAnnotations()["cert-manager.io/inject-ca-from"] == r.home.namespace+"/"+releaseName {
		service.Object["spec"].(map[string]any)["caBundle"] = base64.StdEncoding.EncodeToString(chain)
		patch, err := json.Marshal(map[string]any{"spec": service.Object["spec"]})
		must(t, err)
		_, err = views.Patch(ctx, service.GetName(), types.MergePatchType, patch, asInjector)
		must(t, err)
	}
	defer r.start().stop(t)
	r.helm("upgrade", releaseName, chartPath, "--reuse-values", "--set", "replicas=3")
	r.submit("ann", r.pod("later", "0"))
	r.awaitViews()
}
