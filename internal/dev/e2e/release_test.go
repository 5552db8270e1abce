package e2e

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/allot-scheduler/allot/internal/dev/cluster"
)

// release is the chart, installed in a namespace of its own to schedule the pods of a fixture.
type release struct {
	*fixture
	home    *fixture
	port    string // of the webhook
	mounted string // the directory that has the last replica's Secret
}

func install(t *testing.T, values ...string) *release {
	needHelm(t)
	r := &release{home: newFixture(t), fixture: newFixture(t)}
	r.home.labelNamespace("pod-security.kubernetes.io/enforce", "restricted")
	port, err := cluster.ReservePort()
	must(t, err)
	r.port = fmt.Sprint(port)
	// The sandbox has no network. Helm adopts this Service and keeps its type, which leads the API server to loopback
	// for the webhook and the views alike.
	create(t, core().Services(r.home.namespace), &v1.Service{
		ObjectMeta: named(releaseName),
		Spec:       v1.ServiceSpec{Type: v1.ServiceTypeExternalName, ExternalName: "localhost"},
	})
	t.Cleanup(r.uninstall)
	// The sandbox's controllers are its administrator.
	r.helm(append([]string{"install", releaseName, chartPath, "--take-ownership",
		"--set", "image=allot", "--set", "admission.trustedUsers={admin}",
		"--set", "schedulerNames={" + r.namespace + "}", "--set", "admission.port=" + r.port}, values...)...)
	service, err := core().Services(r.home.namespace).Get(t.Context(), releaseName, metav1.GetOptions{})
	must(t, err)
	if service.Spec.ExternalName != "localhost" {
		t.Fatalf("the Service no longer leads to loopback: %+v", service.Spec)
	}
	create(t, shared.Client.RbacV1().RoleBindings(r.namespace), &rbacv1.RoleBinding{
		ObjectMeta: named("everyone"),
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.GroupKind, Name: "system:authenticated"}},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: "cluster-admin"},
	})
	must(t, awaitAdmissionPolicies(t.Context()))
	return r
}

func (r *release) helm(args ...string) {
	r.t.Helper()
	_, err := helm(context.Background(), append(args, "--namespace", r.home.namespace)...)
	must(r.t, err)
}

func (r *release) uninstall() { r.helm("uninstall", releaseName, "--ignore-not-found") }

func (r *release) deployment() *appsv1.Deployment {
	deployments := shared.Client.AppsV1().Deployments(r.home.namespace)
	deployment, err := deployments.Get(r.t.Context(), releaseName, metav1.GetOptions{})
	must(r.t, err)
	return deployment
}

// startPod plays the kubelet for a replica: a process with the Deployment's arguments, volumes and service account.
func (r *release) startPod(webhookPort string) *process {
	spec := r.deployment().Spec.Template.Spec
	changes := []string{
		"--listen=:9080", "--listen=" + anyPort,
		"-listen=:" + r.port, "-listen=" + cluster.Loopback + ":" + webhookPort,
	}
	for i, mount := range spec.Containers[0].VolumeMounts {
		name := spec.Volumes[i].Secret.SecretName
		secret, err := core().Secrets(r.home.namespace).Get(r.t.Context(), name, metav1.GetOptions{})
		must(r.t, err)
		r.mounted = r.t.TempDir()
		for name, content := range secret.Data {
			must(r.t, os.WriteFile(filepath.Join(r.mounted, name), content, 0o600))
		}
		changes = append(changes, mount.MountPath, r.mounted)
	}
	config, err := logIn(r.t.Context(), r.home.namespace, spec.ServiceAccountName)
	must(r.t, err)
	args := strings.Fields(strings.NewReplacer(changes...).Replace(strings.Join(spec.Containers[0].Args, " ")))
	if strings.Contains(strings.Join(args, " "), "=:") {
		r.t.Fatalf("it would listen beyond loopback: %q", args)
	}
	pod := startAllot(r.t, append(args, "--kubeconfig", r.writeKubeconfig(config))...)
	pod.await(r.t, "standing by")
	return pod
}

// start runs the replica that the API server calls, and waits until that applies all of the admission control.
func (r *release) start() *process {
	pod := r.startPod(r.port)
	eventually(r.t, func() string {
		recorded, err := r.podsAs("ann").Create(r.t.Context(), r.pod("trial", "0"), dryRun)
		if err != nil || submitterOf(recorded) == "" {
			return fmt.Sprint("no submitter is recorded: ", err)
		}
		_, err = r.pods.Create(r.t.Context(), r.pod("trial", "0", r.onNode("a")), dryRun)
		return unless(err != nil, "a pod may name its node")
	})
	return pod
}

func asUser(user string, groups ...string) *rest.Config {
	config := rest.CopyConfig(shared.Config)
	config.Impersonate = rest.ImpersonationConfig{UserName: user, Groups: append(groups, "system:authenticated")}
	return config
}

// as returns the client of a user, who may do anything in the fixture's namespace.
func (r *release) as(user string, groups ...string) kubernetes.Interface {
	return kubernetes.NewForConfigOrDie(asUser(user, groups...))
}

func (r *release) podsAs(user string, groups ...string) corev1.PodInterface {
	return r.as(user, groups...).CoreV1().Pods(r.namespace)
}

func (f *fixture) labelNamespace(key, value string) {
	patch := fmt.Sprintf(`{"metadata": {"labels": {%q: %q}}}`, key, value)
	mergePatch(f.t, core().Namespaces(), f.namespace, patch)
}
