package e2e

import (
	"context"
	"os"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	v1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/allot-scheduler/allot/internal/host/kube/translate/gangspec"
)

// abuses is the ways in which a pod can be more than a placeholder.
var abuses = map[string]podChange{
	"an image":   func(p *v1.Pod) { p.Spec.Containers[0].Image = "busybox" },
	"a command":  func(p *v1.Pod) { p.Spec.Containers[0].Command = []string{"sh"} },
	"arguments":  func(p *v1.Pod) { p.Spec.Containers[0].Args = []string{"serve"} },
	"a variable": func(p *v1.Pod) { p.Spec.Containers[0].Env = []v1.EnvVar{{Name: "A", Value: "b"}} },
	"a port":     func(p *v1.Pod) { p.Spec.Containers[0].Ports = []v1.ContainerPort{{ContainerPort: 1, HostPort: 1}} },
	"privileges": func(p *v1.Pod) {
		p.Spec.Containers[0].SecurityContext = &v1.SecurityContext{Privileged: new(true)}
	},
	"a volume":    func(p *v1.Pod) { p.Spec.Volumes = []v1.Volume{{Name: "a"}} },
	"a token":     func(p *v1.Pod) { p.Spec.AutomountServiceAccountToken = nil },
	"an account":  asAccount("deployer"),
	"hostNetwork": func(p *v1.Pod) { p.Spec.HostNetwork = true },
	"hostPID":     func(p *v1.Pod) { p.Spec.HostPID = true },
	"root":        func(p *v1.Pod) { p.Spec.SecurityContext = nil },
	"a node":      func(p *v1.Pod) { p.Spec.NodeName = "a" },
	"a scheduler": forScheduler(v1.DefaultSchedulerName),
	"a name":      func(p *v1.Pod) { p.Name = "bindable" },
	"no label":    func(p *v1.Pod) { p.Labels = nil },
	"a sidecar":   func(p *v1.Pod) { p.Spec.InitContainers = []v1.Container{{Name: "a", Image: "busybox"}} },
	"a container": func(p *v1.Pod) {
		p.Spec.Containers = append(p.Spec.Containers, v1.Container{Name: "a", Image: "a"})
	},
	"a capability": func(p *v1.Pod) {
		p.Spec.Containers[0].SecurityContext.Capabilities.Add = []v1.Capability{"NET_ADMIN"}
	},
}

// wantConfined has a gang's placeholder made by a running allot, and then tries allot's credentials on other pods.
func (f *fixture) wantConfined(credentials *rest.Config, namespaces ...string) (placeholder *v1.Pod) {
	t := f.t
	ctx := f.t.Context()
	allot := kubernetes.NewForConfigOrDie(credentials).CoreV1()
	const groups = `[{"name": "workers", "minMember": 1, "minResource": {"cpu": "1"}}]`
	f.addPod("owner", "1", withAnnotation(gangspec.TaskGroupsKey, groups))
	made := f.awaitPlaceholders(1, "RoomHeld")[0]
	placeholder = &v1.Pod{Spec: made.Spec}
	placeholder.Name, placeholder.Labels, placeholder.Annotations = made.Name+"0", made.Labels, made.Annotations
	// The sandbox lacks the admission plugin that adds these.
	placeholder.Spec.ServiceAccountName = "default"
	placeholder.Spec.ImagePullSecrets = []v1.LocalObjectReference{{Name: "registry"}}

	for _, namespace := range append(namespaces, f.namespace, metav1.NamespaceSystem) {
		_, err := allot.Pods(namespace).Create(ctx, placeholder.DeepCopy(), dryRun)
		must(t, err)
		for abuse, change := range abuses {
			pod := placeholder.DeepCopy()
			change(pod)
			_, err := allot.Pods(namespace).Create(ctx, pod, dryRun)
			if err == nil || !strings.Contains(err.Error(), "forbidden") {
				t.Errorf("in %s, a placeholder with %s gives %v", namespace, abuse, err)
			}
		}
	}
	binding := &v1.Binding{ObjectMeta: named(made.Name), Target: v1.ObjectReference{Name: "a"}}
	wantRefusal(t, allot.Pods(f.namespace).Bind(ctx, binding, dryRun), "never bound")

	// With either of these, a pod would get the traffic of a Service.
	for _, patch := range []string{`{"metadata": {"labels": {"app": "db"}}}`, `{"status": {"podIP": "127.0.0.9"}}`} {
		options := metav1.PatchOptions{DryRun: dryRun.DryRun}
		_, err := allot.Pods(f.namespace).Patch(ctx, "owner", types.MergePatchType, []byte(patch), options, "status")
		wantRefusal(t, err, "allot may change only")
	}
	f.deletePod("owner", 0)
	return placeholder
}

func (r *release) wantConfined() {
	credentials, err := logIn(r.t.Context(), r.home.namespace, releaseName)
	must(r.t, err)
	placeholder := r.fixture.wantConfined(credentials, r.home.namespace)
	// A cluster with a list of allowed registries has allowed allot's own.
	image := placeholder.Spec.Containers[0].Image
	if image != "allot" || placeholder.Spec.SecurityContext.RunAsUser != nil {
		r.t.Errorf("a placeholder has the image %s and %v", image, placeholder.Spec.SecurityContext)
	}
	placeholder.Spec.SchedulerName = "another"
	pods := kubernetes.NewForConfigOrDie(credentials).CoreV1().Pods(r.namespace)
	_, err = pods.Create(r.t.Context(), placeholder, dryRun)
	wantRefusal(r.t, err, "forbidden")
}

func TestAccountIsConfinedWithoutAdmissionControl(t *testing.T) {
	r := install(t, "--set", "admission.enabled=false")
	r.addNode("a", "4")
	defer r.startPod("0").stop(t)
	r.wantConfined()
}

func TestExampleRoleConfinesWhoeverHoldsIt(t *testing.T) {
	f := newFixture(t)
	ctx := t.Context()
	admission := shared.Client.AdmissionregistrationV1()
	manifest, err := os.ReadFile("../../../examples/role.yaml")
	must(t, err)
	// This runs after the deletions below. While these policies linger, they refuse the next test's placeholders.
	t.Cleanup(func() { must(t, awaitAdmissionPolicies(context.Background())) })
	for document := range strings.SplitSeq(string(manifest), "\n---\n") {
		switch objectOf(t, document).GetKind() {
		case "ValidatingAdmissionPolicy":
			var policy admissionv1.ValidatingAdmissionPolicy
			must(t, yaml.UnmarshalStrict([]byte(document), &policy))
			policies := admission.ValidatingAdmissionPolicies()
			_, err = policies.Create(ctx, &policy, metav1.CreateOptions{})
			t.Cleanup(func() { must(t, policies.Delete(context.Background(), policy.Name, metav1.DeleteOptions{})) })
		case "ValidatingAdmissionPolicyBinding":
			var binding admissionv1.ValidatingAdmissionPolicyBinding
			must(t, yaml.UnmarshalStrict([]byte(document), &binding))
			bindings := admission.ValidatingAdmissionPolicyBindings()
			_, err = bindings.Create(ctx, &binding, metav1.CreateOptions{})
			t.Cleanup(func() { must(t, bindings.Delete(context.Background(), binding.Name, metav1.DeleteOptions{})) })
		}
		must(t, err)
	}
	f.grantRole(func(*rbacv1.ClusterRole) {})
	must(t, awaitAdmissionPolicies(ctx))
	f.addNode("a", "4")
	f.schedule()
	f.wantConfined(f.config)
}
