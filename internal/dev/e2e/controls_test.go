package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/allot-scheduler/allot/internal/host/kube/crds"
)

// controlled is a release with one node of 2 CPUs, an operator who may do anything, and a tenant with the role edit.
type controlled struct {
	*release
	server           *process
	operator, tenant login
}

func TestControls(t *testing.T) {
	needHelm(t)
	useOwnCluster(t)
	r := install(t, "--set-literal", `policy={version: 1, submit: everyone,
		queues: {org: {queues: {a: {guarantee: {cpu: 1}}, b: {}}}, small: {maximum: {cpu: 1}}, Odd_Name: {}}}`)
	c := &controlled{release: r, server: r.start()}
	defer func() { c.server.stop(t) }()
	c.operator = r.newLogin(t, clientcmdapi.AuthInfo{Token: shared.Config.BearerToken})
	c.tenant = r.newLogin(t, impersonating("ann"))
	r.bindBuiltIn("edit", rbacv1.Subject{Kind: rbacv1.UserKind, Name: "ann"})
	r.addNode("a", "2")
	r.awaitViews()
	for _, step := range []struct {
		name string
		test func(*testing.T)
	}{
		{"kubectl lists the queues, and a tenant its own", c.testListing},
		{"a queue's pause outlasts a restart, and a drain evicts", c.testQueuePause},
		{"a job is paused with its later pods", c.testJobPause},
		{"an operator reorders all jobs, and a tenant its own", c.testOrder},
		{"a running job moves if the limits admit it", c.testMove},
	} {
		t.Run(step.name, step.test)
		must(t, r.pods.DeleteCollection(t.Context(), atOnce, metav1.ListOptions{}))
	}
}

// do runs a command until it prints what is wanted, since the views may be a few seconds old.
func (c *controlled) do(t *testing.T, who login, command string, want ...string) {
	t.Helper()
	awaitIn(t, who.allot(append(strings.Fields(command), "-n", c.namespace)...), want...)
}

// listing returns the rows that kubectl get would print.
func listing(t *testing.T, config *rest.Config, path string) func() string {
	return func() string {
		asTable := http.Header{"Accept": {"application/json;as=Table;g=meta.k8s.io;v=v1"}}
		code, answer, _ := strings.Cut(call(t, config, http.MethodGet, "/apis/allot.dev/v1/"+path, asTable), " ")
		var table metav1.Table
		_ = json.Unmarshal([]byte(answer), &table) // a refusal has no rows
		for _, row := range table.Rows {
			code += fmt.Sprint(" ", row.Cells)
		}
		return code
	}
}

func (c *controlled) testListing(t *testing.T) {
	c.addPods("pod", 3, "1", inQueue("org.a"))
	const row = "root.org.a Active cpu=2 cpu=1 - cpu=1 3"
	awaitIn(t, listing(t, c.operator.config, "queues"), row, "root.small Active - - cpu=1 - 0", "root-odd-name-")
	own := listing(t, c.tenant.config, "namespaces/"+c.namespace+"/namespacequeues")
	awaitIn(t, own, row)
	if strings.Contains(own(), "small") {
		t.Errorf("the tenant sees %s", own())
	}
	awaitIn(t, listing(t, c.tenant.config, "queues"), "403")
	awaitIn(t, listing(t, c.tenant.config, "namespaces/"+c.home.namespace+"/usagerecords"), "403")
	complete := []string{"__complete", "pause", "--kubeconfig", c.operator.kubeconfig, "queue/root.org."}
	awaitIn(t, func() string { return allot(t, complete...) }, "queue/root.org.a queue/root.org.b :4")
}

func (c *controlled) testQueuePause(t *testing.T) {
	c.addPod("runs", "1", inQueue("org.a"))
	c.await("runs", "^on")
	c.do(t, c.tenant, "pause queue/org", "you may not change the queue")
	c.do(t, c.operator, "pause queue/absent", "there is no such queue")
	c.do(t, c.operator, "pause queue/odd_name", "Queue root.Odd_Name is paused")
	c.do(t, c.operator, "pause queue/org", "Queue root.org is paused", "kubectl patch queues.allot.dev")
	awaitIn(t, listing(t, c.operator.config, "queues"), "root.org Paused", "root.org.b Paused")
	c.server.stop(t)
	c.addPod("waits", "1", inQueue("org.b"))
	c.addPod("odd", "1", inQueue("Odd_Name"))
	c.server = c.start()
	c.await("waits", "^QueuePaused: .*queue root.org is paused")
	c.await("odd", "^QueuePaused")
	c.await("runs", "^on")

	c.do(t, c.operator, "drain org.a", "is being drained")
	c.awaitEvent("runs", "Preempted", "(rule drain)")
	c.awaitCounts(map[string]int{"QueuePaused": 2})
	for _, queue := range []string{"org.a", "org", "odd_name"} {
		c.do(t, c.operator, "resume queue/"+queue, "is resumed")
	}
	c.awaitCounts(map[string]int{"on": 2})
}

func (c *controlled) testJobPause(t *testing.T) {
	c.addJob("train", 3, 9, c.pod("", "1", inQueue("org.a"), inJob("train"), runsFor("1h")))
	c.awaitCounts(map[string]int{"on": 2, "Unschedulable": 1})
	c.do(t, c.tenant, "pause job/train", "is paused", "kubectl annotate job/train")
	c.awaitCounts(map[string]int{"on": 2, "JobPaused": 1})
	for _, pod := range c.listPods() {
		if pod.Spec.NodeName != "" {
			c.patchPod(pod.Name, `{"status": {"phase": "Succeeded"}}`, "status")
		}
	}
	c.awaitCounts(map[string]int{"on": 2, "JobPaused": 3})
	c.do(t, c.tenant, "resume train", "is resumed")
	c.awaitCounts(map[string]int{"on": 4, "Unschedulable": 1})
	c.replicate("web", 1, "1", inQueue("org.a"))
	c.do(t, c.tenant, "pause web", "kubectl annotate replicaset/web")
	must(t, shared.Client.AppsV1().ReplicaSets(c.namespace).Delete(t.Context(), "web", atOnce))
	background := metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}
	must(t, shared.Client.BatchV1().Jobs(c.namespace).Delete(t.Context(), "train", background))
}

func (c *controlled) testOrder(t *testing.T) {
	neighbour := newFixture(c.t)
	neighbour.bindBuiltIn("view", rbacv1.Subject{Kind: rbacv1.UserKind, Name: "ann"})
	// Another queue's object has no say about a job.
	queues := dynamic.NewForConfigOrDie(shared.Config).Resource(crds.Queues)
	patch := fmt.Appendf(nil, `{"spec": {"nice": {"%s/z": 9}}}`, c.namespace)
	_, err := queues.Patch(t.Context(), c.namespace+".root.org.a", types.MergePatchType, patch, metav1.PatchOptions{})
	must(t, err)
	c.addPod("blocker", "2", inQueue("org.a"))
	c.await("blocker", "^on")
	create(t, neighbour.pods, c.pod("theirs", "2", inQueue("org.b")))
	neighbour.await("theirs", "^Unschedulable")
	for _, name := range []string{"x", "y", "z"} {
		c.addPod(name, "2", inQueue("org.b"))
		c.await(name, "^Unschedulable")
	}
	c.do(t, c.tenant, "raise pod/y", "goes before the other jobs of its namespace")
	c.do(t, c.tenant, "explain y", "number 2 of 4")
	c.do(t, c.operator, "raise pod/z", "goes before all others in root.org.b")
	c.do(t, c.tenant, "explain z", "number 1 of 4")
	c.deletePod("blocker", 0)
	for _, name := range []string{"z", "theirs", "y", "x"} {
		owner := c.fixture
		if name == "theirs" {
			owner = neighbour
		}
		owner.await(name, "^on")
		owner.deletePod(name, 0)
	}

	// A tenant's report has a namespace in which nothing runs any more, beside one in which something does.
	c.addPod("runs", "1", inQueue("org.b"))
	eventually(t, func() string {
		jobs := call(t, shared.Config, http.MethodGet, c.prefix()+"/api/v1/jobs", nil)
		return unless(strings.Contains(jobs, `"runs"`) && !strings.Contains(jobs, "theirs"), "the jobs are %s", jobs)
	})
	awaitIn(t, c.tenant.allot("usage", "--by", "namespace"), neighbour.namespace, c.namespace)
}

func (c *controlled) testMove(t *testing.T) {
	c.addPods("pod", 2, "1", inQueue("org.a"), inJob("job"))
	c.awaitCounts(map[string]int{"on": 2})
	c.do(t, c.tenant, "move job small", "cannot move to queue", "root.small")
	c.do(t, c.tenant, "move job org.b", "is in queue root.org.b")
	c.server.stop(t)
	c.server = c.start()
	awaitIn(t, listing(t, c.operator.config, "queues"), "root.org.a Active - ", "root.org.b Active cpu=2")
	c.do(t, c.tenant, "explain pod-1", "in queue root.org.b")

	// A new label is a request too, which is met once the job fits.
	must(t, c.pods.DeleteCollection(t.Context(), atOnce, metav1.ListOptions{}))
	c.addPod("holder", "1", inQueue("small"))
	c.addPod("mover", "1", inQueue("org.a"))
	c.awaitCounts(map[string]int{"on": 2})
	c.patchPod("mover", `{"metadata": {"labels": {"allot.dev/queue": "small"}}}`)
	c.awaitEvent("mover", "MoveRefused", "root.small")
	c.deletePod("holder", 0)
	c.awaitEvent("mover", "JobMoved", "from queue root.org.a to root.small")
}
