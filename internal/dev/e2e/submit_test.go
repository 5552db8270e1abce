package e2e

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

func TestTenantCannotUseAnotherTeamsQueue(t *testing.T) {
	tenant := newFixture(t)
	policyWith := func(line string) string {
		const format = "policy={version: 1, queues: {%s: {}, research: {guarantee: {cpu: 4}, %s}}}"
		return fmt.Sprintf(format, tenant.namespace, line)
	}
	r := install(t, "--set-literal", policyWith(""))
	r.addNode("a", "8")
	defer r.start().stop(t)
	createTemporary(tenant, shared.Client.RbacV1().RoleBindings(tenant.namespace), &rbacv1.RoleBinding{
		ObjectMeta: named("edit"),
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: "mallory"}},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: "edit"},
	})
	pods := r.as("mallory").CoreV1().Pods(tenant.namespace)
	submit := func(name string, changes ...podChange) {
		eventually(t, func() string { // until the binding is in force
			_, err := pods.Create(t.Context(), r.pod(name, "1", changes...), metav1.CreateOptions{})
			return unless(err == nil, "%s is not admitted: %v", name, err)
		})
	}
	job := inJob("job")
	submit("own", inQueue(tenant.namespace), job)
	submit("unlabelled")
	submit("foreign", inQueue("research"))
	submit("later", inQueue("ROOT.Research"), job)
	tenant.await("own", "^on ")
	tenant.await("unlabelled", "^on ")
	line := "submit: {namespaces: [research, " + tenant.namespace + "]}"
	for _, name := range []string{"foreign", "later"} {
		tenant.await(name, "^NoQueue: .*may not submit to queue root.research.*: "+regexp.QuoteMeta(line))
	}

	// Nor can the tenant have resources reserved by a nomination of its own making.
	nomination := []byte(`{"status": {"nominatedNodeName": "` + r.nodeName("a") + `"}}`)
	_, err := pods.Patch(t.Context(), "foreign", types.MergePatchType, nomination, metav1.PatchOptions{}, "status")
	if !apierrors.IsForbidden(err) || !strings.Contains(err.Error(), "pods/status") {
		t.Errorf("a tenant's nomination gets: %v", err)
	}

	r.helm("upgrade", releaseName, chartPath, "--reuse-values", "--set-literal", policyWith(line))
	tenant.await("foreign", "^on ")
	tenant.await("later", "^on ")
}

func TestPodsThatRunInAClosedQueueStayCountedThere(t *testing.T) {
	f := newFixture(t)
	f.addNode("a", "8")
	const queues = "queues: {research: {maximum: {cpu: 2}}}"
	f.writePolicy("submit: everyone\n" + queues)
	stop := f.schedule()
	job := inJob("job")
	f.addPod("old", "2", inQueue("research"), job)
	f.await("old", "^on a")
	stop()

	must(t, os.WriteFile(f.policyPath, []byte("version: 1\n"+queues), 0o600))
	f.schedule()
	f.addPod("new", "0", inQueue("research"), job)
	f.await("new", "^NoQueue: .*namespace .* may not submit")
	f.writePolicy("submit: {namespaces: [" + f.namespace + "]}\n" + queues)
	f.await("new", "^on a")
	f.addPod("more", "1", inQueue("research"))
	f.await("more", "^QueueFull")
}
