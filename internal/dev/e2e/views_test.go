package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/allot-scheduler/allot/internal/app/cli"
	"github.com/allot-scheduler/allot/internal/observe/view"
)

// awaitIn waits until a text has each of some parts, however it is spaced.
func awaitIn(t *testing.T, text func() string, parts ...string) {
	t.Helper()
	eventually(t, func() string {
		got := strings.Join(strings.Fields(text()), " ")
		for _, part := range parts {
			if !strings.Contains(got, part) {
				return fmt.Sprintf("%q is not in %s", part, got)
			}
		}
		return ""
	})
}

func body(t *testing.T, url string) func() string {
	return func() string {
		_, answer := fetch(t, http.MethodGet, url, "")
		return answer
	}
}

func TestExplainAndQueuesAnswerForEveryKindOfPod(t *testing.T) {
	h, url, _ := contest(t)
	h.addPod("over-quota", "2", inQueue("batch"))
	h.addPod("gated", "1", gatedBy("example.com/quota"))
	h.addPod("stranger", "1", forScheduler("another"))
	h.addPod("unreadable", "1", inQueue("batch"), withAnnotation("allot.dev/run-time", "soon"))
	h.replicate("web", 2, "9", inQueue("batch"))
	ns := h.namespace
	for subject, parts := range map[string][]string{
		"waits": {
			"no node can take it: it needs 2 cpu", "it asks autoscalers for more nodes", "of 1: 1 short of cpu",
			"number 1 of 4 in queue root.batch", "has no guarantee of any resource",
		},
		"pod/over-quota": {
			"1 of 4 cpu in use, 2 committed to scale-up requests, and it asks for 2; used by " + ns + "/stays (1)",
			"be raised to 5",
		},
		ns + "/victim": {
			"was evicted from queue root.batch",
			"for " + ns + "/preemptor: queue root." + markup + " is below its guarantee (rule guarantee)",
		},
		"stays":           {"is placed on node " + h.nodeName("a")},
		"gated":           {"scheduling gate example.com/quota"},
		"stranger":        {"its schedulerName is another"},
		"unreadable":      {"allot.dev/run-time", "correct that in the pod"},
		"web":             {"has 0 pods running and 2 waiting", "TooLargeForQueue, for 2 pods"},
		"replicaset/web":  {"2 waiting"},
		"job/" + markup:   {"has 1 pod running"},
		"absent":          {`there is no pod "` + ns + `/absent"`},
		"deployment/web":  {`there is no job "` + ns + `/web"`},
		"pod/":            {"query.name"},
		"job/\x1b[2Jwhat": {`\x1b[2Jwhat`},
	} {
		awaitIn(t, asking(t, url, "explain", subject, "--namespace", ns), parts...)
	}
	awaitIn(t, func() string { return allot(t, "explain", "job/victim", "-n", ns, "--server", url) },
		"It has lost pods: Evicted: "+ns+"/victim")
	var x view.Explanation
	printed := allot(t, "explain", "pod", "over-quota", "-n", ns, "-o", "json", "--server", url)
	must(t, json.Unmarshal([]byte(printed), &x))
	if x.Reason != "QueueSpokenFor" || x.Limit.Bound != 4 || x.Limit.Consumers[0].Amount != 1 || x.Place.Ahead != 1 {
		t.Errorf("got %+v", x)
	}
	awaitIn(t, func() string { return allot(t, "queues", "batch", "--server", url) },
		"batch 4 (1 of 9 run) cpu 1 - 1 4 22 2")
	h.runPod("victim", "0", inQueue("batch"))
	h.deletePod("victim", 0)
	awaitIn(t, func() string { return allot(t, "explain", "victim", "-n", ns, "--server", url) },
		"has gone, and allot has not evicted it", "an earlier pod of this name")
	printed, status := tryAllot(t, "queues", "absent", "--server", url)
	if status != cli.StatusFailed || !strings.Contains(printed, "there is no queue") {
		t.Errorf("got %d, %s", status, printed)
	}
}

func TestMetricsHaveAllThatTheAlertsAndGrafanaAskFor(t *testing.T) {
	_, url, _ := contest(t)
	parts := []string{
		`allot_queue_used{queue="root.batch",resource="cpu"} 1 `,
		`allot_queue_demand{queue="root.batch",resource="cpu"} 2 `,
		`allot_queue_maximum{queue="root.batch",resource="cpu"} 4 `, `allot_waiting_pods{reason="Unschedulable"} 1 `,
		`allot_evictions_total{rule="guarantee"} 1 `, `allot_plans_total{outcome="kept",rule="guarantee"} 1 `,
		`allot_bindings_total{result="bound"} 3 `, `allot_pod_wait_seconds_count{queue="root.batch"} 2 `,
	}
	for _, name := range []string{"alerts.yaml", "grafana.json"} {
		text, err := os.ReadFile(chartPath + "/files/" + name)
		must(t, err)
		parts = append(parts, regexp.MustCompile(`allot_\w+`).FindAllString(string(text), -1)...)
	}
	awaitIn(t, body(t, url+"/metrics"), parts...)
	if strings.Contains(body(t, url+"/metrics")(), "yunikorn_") {
		t.Error("YuniKorn's metric is there unasked")
	}
}

func TestYuniKornsRoutesAnswerInItsWords(t *testing.T) {
	h, url, _ := contest(t)
	const in = "/partition/default"
	for route, parts := range map[string][]string{
		"/partitions": {`"usedCapacity":{"pods":2,"vcore":3000}`, `"Accepted":1,"Running":2,"total":3`},
		in + "/queues": {
			`"queuename":"root"`, `"maxRunningApps":9`, `"pendingResource":{"pods":1,"vcore":2000}`,
		},
		in + "/queue/root.batch": {`"headroom":{"vcore":3000}`, `"parent":"root"`},
		in + "/nodes":            {`"nodeID":"` + h.nodeName("a"), `"allocationKey":"` + h.namespace + `/stays"`},
		in + "/applications/active?status=Accepted": {
			`"applicationID":"` + h.namespace + `-pod-waits"`, `"triggeredScaleUp":true`,
		},
		in + "/usage/users": {
			`"queuePath":"root.batch","resourceUsage":{"pods":1,"vcore":1000}`, `"userName":"system:`,
		},
		in + "/usage/groups":           {"[]"},
		in + "/usage/user/absent":      {`"status_code":404`},
		in + "/applications/completed": {"[]"},
		in + "/queue/root.batch/application/" + h.namespace + "-pod-stays": {`"applicationState":"Running"`},
		in + "/applications/odd":  {`"status_code":400`},
		in + "/node/absent":       {`"status_code":404`},
		"/partition/other/queues": {`"status_code":404`},
		"/scheduler/healthcheck":  {`"Healthy":true`},
	} {
		awaitIn(t, body(t, url+"/ws/v1"+route), parts...)
	}
	for policy, want := range map[string]string{
		"partitions: [{name: default, queues: [{name: root}]}]":            `{"allowed":true}`,
		"partitions: [{name: default, queues: [{name: root, parent: 3}]}]": `"allowed":false,"reason":"queues.yaml:1:`,
		strings.Repeat(" ", 2<<20):                                         "larger than 1 MiB",
		`<configuration xmlns:xi="http://www.w3.org/2001/XInclude">
			<xi:include href="../../../examples/capacity-scheduler.xml"/></configuration>`: "does not exist",
	} {
		if _, answer := fetch(t, http.MethodPost, url+"/ws/v1/validate-conf", policy); !strings.Contains(answer, want) {
			t.Errorf("%.80s gives %s", policy, answer)
		}
	}
}

func TestFlagsTakeTheViewsAwayAndAddYuniKornsMetric(t *testing.T) {
	f := newFixture(t)
	f.addNode("a", "1")
	f.addPod("pod", "1")
	allot := f.serve("--no-views", "--yunikorn-metrics")
	defer allot.stop(t)
	url := allot.await(t, `http=(\S+)`)
	awaitIn(t, body(t, url+"/metrics"), `yunikorn_queue_resource{queue="root",resource="vcore",state="allocated"} 1000`)
	for _, route := range []string{"/", "/api/v1/pods", "/ws/v1/partitions"} {
		if code := status(t, url+route); code != http.StatusNotFound {
			t.Errorf("%s gives %d", route, code)
		}
	}
}
