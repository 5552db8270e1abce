package e2e

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/yaml"

	"github.com/allot-scheduler/allot/internal/dev/cluster"
)

// secret is in every name that the tenant ann must not learn.
const secret = "classified"

const tenantsPolicy = `policy={version: 1, preemption: {reclaim: guarantee}, eviction: {guaranteeDelay: 0s},
placement: [{queue: "{requested}"}, {queue: "users.{user}", create: true}],
queues: {
  shared: {maximum: {cpu: 5}, submit: {users: [ann, classified-user, classified-friend]}},
  users: {template: {guarantee: {cpu: 2}}, queues: {classified-friend: {}}}}}`

// neighbours is two tenants who have each preempted the other. The API server calls the standby.
type neighbours struct {
	*release
	mine, theirs    *fixture
	leader, standby *process
	// ann has a client certificate, and the role edit in mine.
	ann login
}

func newNeighbours(t *testing.T) *neighbours {
	needHelm(t)
	keys := filepath.Join(t.TempDir(), "ann")
	must(t, cluster.WriteClientKeys(keys, "ann"))
	useOwnCluster(t, "--client-ca-file="+keys+".crt")
	r := install(t, "--set", "views.users={auditor},views.groups={auditors}", "--set-literal", tenantsPolicy)
	n := &neighbours{release: r, mine: newFixture(t), theirs: newFixture(t), leader: r.startPod("0")}
	n.ann = r.newLogin(t, clientcmdapi.AuthInfo{ClientCertificate: keys + ".crt", ClientKey: keys + ".key"})
	n.mine.bindBuiltIn("edit", rbacv1.Subject{Kind: rbacv1.UserKind, Name: "ann"})
	n.theirs.bindBuiltIn("edit", rbacv1.Subject{Kind: rbacv1.UserKind, Name: "classified-user"})
	newFixture(t).bindBuiltIn("view", rbacv1.Subject{Kind: rbacv1.GroupKind, Name: "newcomers"})
	n.leader.await(t, "msg=scheduling")
	n.standby = r.start()
	// Nobody keeps the rights that a release gives in its own fixture.
	bindings := shared.Client.RbacV1().RoleBindings(r.namespace)
	must(t, bindings.DeleteCollection(t.Context(), metav1.DeleteOptions{}, metav1.ListOptions{}))
	r.addNode("a", "3")
	r.patchNode("a", `{"metadata": {"labels": {"owner": "classified-user"}},
		"spec": {"taints": [{"key": "owner", "value": "classified-user", "effect": "PreferNoSchedule"}]}}`)
	add := func(name, cpu, state string, changes ...podChange) {
		f, user := n.mine, "ann"
		if strings.Contains(name, secret) {
			f, user = n.theirs, "classified-user"
		}
		pod := r.pod(name, cpu, changes...)
		create(t, r.as(user).CoreV1().Pods(f.namespace), pod)
		f.await(name, state)
	}
	add("classified-holder", "1", "^on", inQueue("shared"))
	add("victim", "2", "^on", inQueue("shared"), stopsIn("0s"))
	add("classified-preemptor", "2", "^on")
	r.addNode("b", "2")
	add("classified-victim", "2", "^on", inQueue("shared"), stopsIn("never"), withGrace(600))
	add("preemptor", "2", "^Unschedulable.*take long to terminate")
	add("classified-waiter", "6", "^Unschedulable")
	add("capped", "5", "^QueueFull", inQueue("shared"))
	r.awaitViews()
	return n
}

// prefix is where the API server has allot's routes. It is spelt out, since users' scripts have it too.
func (r *release) prefix() string {
	return "/apis/" + releaseName + "." + r.home.namespace + ".views.allot.dev/v1/allotviews/default/routes"
}

// awaitViews waits until the API server passes requests on, so that no command looks for allot anywhere else.
func (r *release) awaitViews() {
	eventually(r.t, func() string {
		request := shared.Client.Discovery().RESTClient().Get().AbsPath(r.prefix(), "api/v1/summary")
		_, err := request.DoRaw(r.t.Context())
		return unless(err == nil, "the views give %v", err)
	})
}

func TestChartShowsEachCallerOnlyWhatRBACAllows(t *testing.T) {
	n := newNeighbours(t)
	t.Run("the commands work for a tenant", n.testCommands)
	t.Run("no route names another tenant", n.testRoutes)
	t.Run("a refusal tells nothing", n.testRefusals)
	t.Run("events and conditions name no other tenant", n.testEvents)
	t.Run("viewers see everything", n.testViewers)
	t.Run("without credentials there are only the probes", n.testStrangers)
	t.Run("Prometheus scrapes as the ServiceMonitor says", n.testScraping)
	t.Run("Kubernetes discovers the API", n.testDiscovery)

	// The next leader remembers no plan, but the event is still there.
	dashboard := startAllot(t, "dashboard", "--kubeconfig", n.ann.kubeconfig)
	defer dashboard.stop(t)
	url := dashboard.await(t, `(http://\S+)/ `)
	awaitIn(t, body(t, url+"/jobs"), `href="job?kind=Pod&amp;name=preemptor`, `<script src="live.js"`)
	awaitIn(t, body(t, url+"/plans"), "a pod in another namespace", "are those of "+n.mine.namespace)
	wantOnlyLoopbackNames(t, url)
	n.leader.stop(t)
	awaitIn(t, body(t, url+"/plans"), "There has been no preemption", "Preempted for a pod in another namespace")
	awaitIn(t, body(t, url+"/pod?name=victim&namespace="+n.mine.namespace), "as its event says")
	for _, route := range []string{"/plans", "/jobs?state=ended", "/api/v1/ended"} {
		wantNoSecret(t, route+" of the next leader", body(t, url+route)())
	}
	awaitIn(t, n.ann.allot("explain", "victim", "-n", n.mine.namespace),
		"as its event says: Preempted for a pod in another")
	n.standby.stop(t)

	n.uninstall()
	n.awaitNamespaceDeletion(t)
}

func (n *neighbours) testCommands(t *testing.T) {
	reader, token := n.mine.newToken("reader")
	n.mine.bindBuiltIn("view", reader)
	for _, tenant := range []login{n.ann, n.newLogin(t, byExecPlugin(t, token))} {
		for subject, parts := range map[string][]string{
			"victim":            {"for a pod in another namespace: queue root.users.* is below its guarantee"},
			"job/victim":        {"It has lost pods", "for a pod in another namespace"},
			"preemptor":         {"it waits for a pod in another namespace to terminate"},
			"capped":            {"of 5 cpu in use", "used by 2 jobs"},
			"deployment/absent": {`there is no job "` + n.mine.namespace + `/absent"`},
		} {
			awaitIn(t, tenant.allot("explain", subject, "-n", n.mine.namespace), parts...)
			wantNoSecret(t, subject, tenant.allot("explain", subject, "-n", n.mine.namespace, "-o", "json")())
		}
		awaitIn(t, tenant.allot("queues"), "shared 3 cpu 3", "users", "ann")
		wantNoSecret(t, "queues", tenant.allot("queues")())
		awaitIn(t, tenant.allot("usage", "--by", "user"), "LOST CPU", "ann")
	}
	// The views have nothing of this tenant's, who may still see the queues.
	awaitIn(t, n.newLogin(t, impersonating("cy", "newcomers")).allot("queues"), "shared")
	awaitIn(t, n.ann.allot("queues", "--allot-namespace", n.home.namespace), "shared")
	awaitIn(t, n.newLogin(t, impersonating("bob")).allot("queues"), "you may not list the pods of any namespace")
}

func wantNoSecret(t *testing.T, what, text string) {
	t.Helper()
	if at := strings.Index(text, secret); at >= 0 {
		t.Errorf("%s has %q", what, text[max(at-100, 0):min(at+100, len(text))])
	}
}

// routes returns every page and every route that a tenant may read.
func (n *neighbours) routes(t *testing.T) []string {
	node := n.nodeName("a")
	mine := "?namespace=" + n.mine.namespace + "&name="
	routes := []string{"/", "/queue?path=root.users", "/jobs", "/nodes", "/node?name=" + node, "/plans", "/demand"}
	routes = append(routes, "/api/v1/job"+mine+"capped", "/jobs?state=ended", "/jobs?search=victim")
	for _, by := range []string{"queue", "user", "namespace"} {
		routes = append(routes, "/usage?by="+by, "/api/v1/usage?by="+by)
	}
	for _, name := range []string{"victim", "preemptor", "capped"} {
		for _, route := range []string{"/pod", "/job", "/api/v1/explain/pod", "/api/v1/explain/job"} {
			routes = append(routes, route+mine+name)
		}
	}
	for _, route := range []string{
		"queues", "queue/root.users?subtree", "nodes", "node/" + node, "applications/active",
		"queue/root.shared/applications", "usage/users", "usage/groups",
		"application/" + n.mine.namespace + "-pod-capped",
	} {
		routes = append(routes, "/ws/v1/partition/default/"+route)
	}
	routes = append(routes, "/ws/v1/clusters", "/ws/v1/partitions", "/ws/v1/scheduler/healthcheck")
	routes = append(routes, "/api/v1/history?queue=root.users&resource=cpu")

	// A route that is added to the API is swept too.
	var description struct{ Paths map[string]any }
	text := call(t, n.ann.config, http.MethodGet, n.prefix()+"/api/v1/openapi.json", nil)
	must(t, json.Unmarshal([]byte(strings.TrimPrefix(text, "200")), &description))
	for _, path := range slices.Sorted(maps.Keys(description.Paths)) {
		hasParameters := func(route string) bool { return strings.HasPrefix(route, path+"?") }
		if !slices.ContainsFunc(routes, hasParameters) && path != "/api/v1/policy" {
			routes = append(routes, path)
		}
	}
	return routes
}

func (n *neighbours) testRoutes(t *testing.T) {
	routes := n.routes(t)
	revealing := 0
	for _, route := range routes {
		answer := call(t, n.ann.config, http.MethodGet, n.prefix()+route, nil)
		if !strings.HasPrefix(answer, "200") {
			t.Errorf("%s gives %.300s", route, answer)
		}
		wantNoSecret(t, route, answer)
		if strings.Contains(call(t, shared.Config, http.MethodGet, n.prefix()+route, nil), secret) {
			revealing++
		}
	}
	if revealing < 25 {
		t.Errorf("only %d of %d routes name the other tenant to an administrator, so the sweep shows little",
			revealing, len(routes))
	}
	for route, want := range map[string]string{
		"pods?search=" + secret:   `"total":0`,
		"jobs?search=" + secret:   `"total":0`,
		"plans?search=" + secret:  `"total":0`,
		"nodes?search=" + secret:  `"total":0`,
		"queues?search=" + secret: `"total":0`,
		"ended?search=" + secret:  `"total":0`,
		"nodes":                   `"otherTaints":`,
		"demand":                  `"total":1`, // its own preemptor, whose victim is slow
		"summary":                 `"jobs":2,"pods":2`,
		"plans":                   `"otherVictims":1`,
	} {
		got := call(t, n.ann.config, http.MethodGet, n.prefix()+"/api/v1/"+route, nil)
		if !strings.Contains(got, want) {
			t.Errorf("%s gives %s", route, got)
		}
	}
}

var ageOfFigures = regexp.MustCompile(`data-age=.*? UTC`)

func (n *neighbours) testRefusals(t *testing.T) {
	theirs := "?namespace=" + n.theirs.namespace + "&name=NAME-holder"
	for _, route := range []string{
		"/api/v1/explain/pod" + theirs, "/api/v1/explain/job" + theirs, "/pod" + theirs, "/job" + theirs,
		"/api/v1/history?resource=cpu&queue=root.users.NAME-user", "/api/v1/pods?queue=users.NAME-user",
		"/queue?path=root.users.NAME-user", "/ws/v1/partition/default/queue/root.users.NAME-user",
		"/ws/v1/partition/default/application/" + n.theirs.namespace + "-pod-NAME-holder",
		"/api/v1/job" + theirs, "/ws/v1/partition/default/usage/user/NAME-user",
	} {
		ask := func(config *rest.Config, name string) string {
			answer := call(t, config, http.MethodGet, n.prefix()+strings.ReplaceAll(route, "NAME", name), nil)
			return strings.ReplaceAll(ageOfFigures.ReplaceAllString(answer, ""), name, "NAME")
		}
		existing, invented := ask(n.ann.config, secret), ask(n.ann.config, "invented")
		if existing != invented || existing[0] != '4' {
			t.Errorf("%s gives %.300s if it exists, and else %.300s", route, existing, invented)
		}
		if got := ask(shared.Config, secret); !strings.HasPrefix(got, "200") {
			t.Errorf("%s gives an administrator %.300s", route, got)
		}
	}
	for _, route := range []string{"/policy", "/api/v1/policy", "/api/v1/%70olicy", "/metrics", "/ws/v1/metrics"} {
		wantAnswer(t, n.ann.config, n.prefix()+route, http.StatusForbidden)
	}
	reader, token := n.mine.newToken("direct")
	n.mine.bindBuiltIn("view", reader)
	direct := n.directly(n.standby, token)
	awaitIn(t, calling(t, direct, http.MethodGet, "/api/v1/pods", nil), `"total":2`)
	awaitIn(t, calling(t, direct, http.MethodPost, "/ws/v1/validate-conf", nil), "403 ")
	// The header with which a standby names its caller counts only from a replica.
	answer := call(t, n.ann.config, http.MethodGet, n.prefix()+"/api/v1/pods", claimsToBeAdmin)
	wantNoSecret(t, "a tenant's own header", answer)
}

var claimsToBeAdmin = http.Header{
	"Allot-Caller":   {base64.StdEncoding.EncodeToString([]byte(`{"name": "admin", "groups": ["system:masters"]}`))},
	"X-Remote-User":  {"admin"},
	"X-Remote-Group": {"system:masters"},
}

func (n *neighbours) testEvents(t *testing.T) {
	n.mine.awaitEvent("victim", "Preempted", "for a pod in another namespace")
	n.mine.awaitEvent("preemptor", "Preempting", "a pod in another namespace")
	for _, resource := range []string{"/events", "/pods"} {
		path := "/api/v1/namespaces/" + n.mine.namespace + resource
		wantNoSecret(t, resource, call(t, n.ann.config, http.MethodGet, path, nil))
	}
	// The other tenant's victim is still there, with its condition.
	pods := call(t, shared.Config, http.MethodGet, "/api/v1/namespaces/"+n.theirs.namespace+"/pods", nil)
	if !strings.Contains(pods, "allot: Preempted for a pod in another namespace: queue root.users.* is below") {
		t.Errorf("the other tenant's pods are %s", pods)
	}
}

func (n *neighbours) testViewers(t *testing.T) {
	administrator := clientcmdapi.AuthInfo{Token: shared.Config.BearerToken}
	users := []clientcmdapi.AuthInfo{impersonating("auditor"), impersonating("dee", "auditors"), administrator}
	for _, user := range users {
		viewer := n.newLogin(t, user)
		awaitIn(t, viewer.allot("explain", "victim", "-n", n.mine.namespace),
			"for "+n.theirs.namespace+"/classified-preemptor: queue root.users.classified-user is below")
		awaitIn(t, calling(t, viewer.config, http.MethodGet, n.prefix()+"/api/v1/policy", nil), "classified-friend")
		awaitIn(t, calling(t, viewer.config, http.MethodGet, n.prefix()+"/metrics", nil), "allot_scheduling 1")
		awaitIn(t, calling(t, viewer.config, http.MethodPost, n.prefix()+"/ws/v1/validate-conf", nil), `"allowed"`)
	}
}

func (n *neighbours) testStrangers(t *testing.T) {
	_, token := n.theirs.newToken("any-pod")
	routes := append(n.routes(t), "/metrics", "/ws/v1/metrics", "/api/v1/policy", "/style.css",
		n.prefix()+"/api/v1/pods")
	for _, replica := range []*process{n.leader, n.standby} {
		plain, anonymous := &rest.Config{Host: replica.await(t, `http=(\S+)`)}, n.directly(replica, "")
		withoutRights, withBadToken := n.directly(replica, token), n.directly(replica, "invented")
		for _, probe := range []string{"/healthz", "/readyz"} {
			wantAnswer(t, plain, probe, http.StatusOK)
		}
		for _, route := range routes {
			wantAnswer(t, plain, route, http.StatusForbidden)
			wantAnswer(t, anonymous, route, http.StatusUnauthorized)
			wantAnswer(t, withBadToken, route, http.StatusUnauthorized)
			wantAnswer(t, withoutRights, route, http.StatusForbidden)
		}
		// A certificate that the cluster accepts is still neither the API server's nor a replica's.
		withCertificate := n.directly(replica, "")
		withCertificate.CertFile, withCertificate.KeyFile = n.ann.config.CertFile, n.ann.config.KeyFile
		for _, config := range []*rest.Config{anonymous, withCertificate} {
			awaitIn(t, calling(t, config, http.MethodGet, "/api/v1/pods", claimsToBeAdmin), "401 ")
			awaitIn(t, calling(t, config, http.MethodPost, "/ws/v1/validate-conf", nil), "401 ")
		}
	}
}

func (n *neighbours) testScraping(t *testing.T) {
	prometheus, token := n.home.newToken("prometheus")
	allowScraping(t, prometheus)
	rendered, err := helm(t.Context(), "template", releaseName, chartPath, "--namespace", n.home.namespace,
		"--kube-version", "1.34.0",
		"--set", "image=allot,metrics.serviceMonitor=true,admission.secretName=allot,admission.port="+n.port,
		"--set-file", "admission.authority="+filepath.Join(n.mounted, "ca.crt"),
		"--show-only", "templates/monitoring.yaml")
	must(t, err)
	var parts struct {
		Data map[string]string
		Spec struct {
			Ports     []v1.ServicePort
			Endpoints []struct {
				Port, Scheme, Path, BearerTokenFile string
				TLSConfig                           struct {
					ServerName string
					CA         struct{ ConfigMap v1.ConfigMapKeySelector }
				}
			}
		}
	}
	for document := range strings.SplitSeq(rendered, "\n---\n") {
		must(t, yaml.Unmarshal([]byte(document), &parts))
	}
	endpoint, port := parts.Spec.Endpoints[0], parts.Spec.Ports[0]
	if endpoint.Port != port.Name || fmt.Sprint(port.Port) != n.port ||
		!strings.HasSuffix(endpoint.BearerTokenFile, "serviceaccount/token") {
		t.Errorf("the ServiceMonitor has %+v, and its Service %+v", endpoint, port)
	}
	for replica, want := range map[*process]string{n.leader: "allot_scheduling 1", n.standby: "allot_scheduling 0"} {
		config := &rest.Config{Host: endpoint.Scheme + "://" + replica.await(t, `https=(\S+)`), BearerToken: token}
		config.ServerName = endpoint.TLSConfig.ServerName
		config.CAData = []byte(parts.Data[endpoint.TLSConfig.CA.ConfigMap.Key])
		awaitIn(t, calling(t, config, http.MethodGet, endpoint.Path, nil), want)
		wantAnswer(t, config, "/api/v1/pods", http.StatusForbidden)
	}
}

func (n *neighbours) testDiscovery(t *testing.T) {
	eventually(t, func() string {
		_, lists, err := kubernetes.NewForConfigOrDie(n.ann.config).Discovery().ServerGroupsAndResources()
		found := slices.ContainsFunc(lists, func(l *metav1.APIResourceList) bool {
			return strings.HasSuffix(l.GroupVersion, ".views.allot.dev/v1") && len(l.APIResources) > 0
		})
		return unless(err == nil && found, "discovery has the group: %t, %v", found, err)
	})
	for _, path := range []string{"/openapi/v2", "/openapi/v3"} {
		wantAnswer(t, n.ann.config, path, http.StatusOK)
	}
	n.awaitNamespaceDeletion(t)
}

// awaitNamespaceDeletion deletes a new namespace, which takes every aggregated API to answer.
func (*neighbours) awaitNamespaceDeletion(t *testing.T) {
	namespaces := core().Namespaces()
	made := create(t, namespaces, &v1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "gone-"}})
	must(t, namespaces.Delete(t.Context(), made.Name, metav1.DeleteOptions{}))
	eventually(t, func() string {
		left, err := namespaces.Get(t.Context(), made.Name, metav1.GetOptions{})
		return unless(apierrors.IsNotFound(err), "the namespace has %+v, %v", left.Status, err)
	})
}

// wantOnlyLoopbackNames asks as a browser does once another site has pointed its name at loopback.
func wantOnlyLoopbackNames(t *testing.T, url string) {
	t.Helper()
	for host, want := range map[string]string{
		"localhost:1": "200", "127.0.0.1": "200", "[::1]:1": "200",
		"rebound.example:1": "403", "localhost.example": "403",
	} {
		got := call(t, &rest.Config{Host: url}, http.MethodGet, "/api/v1/about", http.Header{"Host": {host}})
		if !strings.HasPrefix(got, want) {
			t.Errorf("as %s it gives %s", host, got)
		}
	}
}

func TestViewsWorkWithoutAdmissionControl(t *testing.T) {
	r := install(t, "--set", "admission.enabled=false")
	tenant := newFixture(t)
	defer r.startPod(r.port).stop(t)
	tenant.bindBuiltIn("view", rbacv1.Subject{Kind: rbacv1.UserKind, Name: "ann"})
	create(t, tenant.pods, r.pod("waits", "1"))
	r.awaitViews()
	awaitIn(t, r.newLogin(t, impersonating("ann")).allot("explain", "waits", "-n", tenant.namespace),
		"in queue root."+tenant.namespace)
}

func TestLoopbackNeedsNoLoginButItsOwnName(t *testing.T) {
	f := newFixture(t)
	f.schedule()
	wantOnlyLoopbackNames(t, f.log.await(t, `http=(\S+)`))
}

func TestMetricsNeedALoginWithoutTheViewsToo(t *testing.T) {
	r := install(t, "--set", "admission.enabled=false,views.enabled=false")
	replica := r.startPod("0")
	defer replica.stop(t)
	wantAnswer(t, r.directly(replica, ""), "/metrics", http.StatusUnauthorized)
	wantAnswer(t, r.directly(replica, shared.Config.BearerToken), "/metrics", http.StatusOK)
	wantAnswer(t, r.directly(replica, shared.Config.BearerToken), "/api/v1/pods", http.StatusNotFound)
}

func TestChartRegistersAnAPIOnlyWhereReplicasServeIt(t *testing.T) {
	needHelm(t)
	for values, want := range map[string]bool{"replicas=1": true, "replicas=0": false, "views.enabled=false": false} {
		out, err := helm(t.Context(), "template", "second", chartPath, "--namespace", "batch",
			"--kube-version", "1.34.0",
			"--set", "image=allot,"+values)
		must(t, err)
		if strings.Contains(out, "kind: APIService") != want {
			t.Errorf("with %s, that there is an APIService should be %t", values, want)
		}
		if want {
			awaitIn(t, func() string { return out }, "--api-group=second.batch.views.allot.dev",
				"group: second.batch.views.allot.dev", `service: {name: "second", namespace: "batch"`)
		}
	}
}
