package scenario

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/allot-scheduler/allot/internal/policy/policyfile/policytest"
	"github.com/allot-scheduler/allot/internal/resource"
	"github.com/allot-scheduler/allot/internal/text/diag"
)

// appStart is 2023-11-14 22:13:20 UTC.
const appStart = 1_700_000_000_000

// yarnApp returns an app that waits for 10 s and then has 3 cores and 6 GiB for 100 s. Keys replace its own.
func yarnApp(id string, keys ...string) string {
	return fmt.Sprintf(`{"id":%q,"user":"ann","name":"n","queue":"default","state":"FINISHED","startedTime":%d,`+
		`"launchTime":%d,"finishedTime":%d,"memorySeconds":614400,"vcoreSeconds":300%s}`,
		id, appStart, appStart+10_000, appStart+110_000, strings.Join(append([]string{""}, keys...), ","))
}

func yarnApps(apps ...string) string {
	return `{"apps":{"app":[` + "\n" + strings.Join(apps, ",\n") + "]}}"
}

func resourceSeconds(name string, seconds int) string {
	const format = `"resourceSecondsMap":{"entry":[{"key":"vcores","value":1},{"key":%q,"value":%d}]}`
	return fmt.Sprintf(format, name, seconds)
}

const (
	someNodes  = "nodes: [{count: 2, resources: {cpu: 16, memory: 64Gi}}]\n"
	usualTasks = "1 master cpu=1 memory=2Gi; 2 worker cpu=1 memory=2Gi for 1m40s"
)

func describeTasks(s *Scenario, job *Job) string {
	var roles []string
	for _, role := range job.Roles {
		request := resource.Amounts{}
		for id, amount := range role.Spec.Request.With(resource.Pods, 0).All() {
			request[s.Names.Name(id)] = amount
		}
		text := fmt.Sprint(role.Count, " ", role.Name, " ", request)
		if role.Duration != Forever {
			text += fmt.Sprint(" for ", role.Duration)
		}
		if role.Delay > 0 {
			text += fmt.Sprint(" after ", role.Delay)
		}
		roles = append(roles, text)
	}
	return strings.Join(roles, "; ")
}

// wantWarnings wants one warning for each text, in that order, and no other.
func wantWarnings(t *testing.T, report *diag.Report, wanted ...string) {
	t.Helper()
	matches := func(p diag.Problem, want string) bool { return strings.Contains(p.Error(), want) }
	if report.Err() != nil || !slices.EqualFunc(report.Warnings(), wanted, matches) {
		t.Fatalf("want %q\ngot %v and %q", wanted, report.Err(), report.Warnings())
	}
}

func TestEachKindOfApp(t *testing.T) {
	const unused = `"memorySeconds":0,"vcoreSeconds":0,"launchTime":0`
	for _, c := range []struct{ keys, tasks, warning string }{
		{`"state":"FAILED"`, usualTasks, ""},
		{`"state":"KILLED"`, usualTasks, ""},
		{`"state":"RUNNING","finishedTime":0,"elapsedTime":110000`, usualTasks, "still running at the download"},
		{`"state":"ACCEPTED","finishedTime":0,"elapsedTime":5,` + unused, "", "still waiting at the download"},
		{`"state":"KILLED",` + unused, "", "ended without a container"},
		{`"startedTime":0,"launchTime":0,"finishedTime":0`, "", "without times are left out"},
		{`"finishedTime":1600000000000`, "", "no end after their submission"},
		{`"unmanagedApplication":true`, "3 worker cpu=1 memory=2Gi for 1m40s", ""},
		{`"memorySeconds":-1,"vcoreSeconds":-1`, "1 master cpu=1 memory=2Gi for 1m40s", "as a master alone"},
		{`"launchTime":0,"memorySeconds":40960,"vcoreSeconds":20`, "1 master cpu=1 memory=2Gi for 20s", `"launchTime"`},
		{`"memorySeconds":819200,"vcoreSeconds":400,"preemptedMemorySeconds":204800,"preemptedVcoreSeconds":100`,
			usualTasks, "preemption has lost"},
		{`"appNodeLabelExpression":"<DEFAULT_PARTITION>"`, usualTasks, ""},
		{`"appNodeLabelExpression":"ssd"`, usualTasks, "without their node label, since no node has it (2 apps: ssd)"},
		{resourceSeconds("yarn.io/gpu", 50), usualTasks, "run without nvidia.com/gpu"},
		{resourceSeconds("licences", 50), usualTasks, "the resource licences is left out"},
	} {
		t.Run(c.keys, func(t *testing.T) {
			s, report := read(t, someNodes+"jobs: [{yarnApps: a.json}]",
				"a.json", yarnApps(yarnApp("a", c.keys), yarnApp("b", c.keys)))
			if c.warning == "" {
				wantWarnings(t, report)
			} else {
				wantWarnings(t, report, c.warning)
			}
			got := ""
			if len(s.Jobs) > 0 {
				got = describeTasks(s, s.Jobs[1])
			}
			if got != c.tasks {
				t.Errorf("got %s", got)
			}
		})
	}
}

func TestTheEntrysKeysHoldForEveryApp(t *testing.T) {
	s, report := read(t, `
resourceNames: {fpga: example.com/fpga}
nodes:
  - {name: small, count: 5, resources: {cpu: 2, memory: 4Gi, example.com/fpga: 1}}
  - {name: large, resources: {cpu: 16, memory: 64Gi, example.com/fpga: 1}, labels: {size: large}}
jobs:
  - yarnApps: [a*.json, b.json]
    namespace: batch
    groups: {ann: [analysts, staff]}
    master: {memory: 1Gi}
    container: {cpu: 4}
    nodeSelector: {size: large}
    gracePeriod: 5s
`,
		"a1.json", yarnApps(yarnApp("late", `"startedTime":1700000004000,"user":"bob"`, resourceSeconds("fpga", 25))),
		"a2.json", yarnApps(yarnApp("early", `"priority":7`)), "b.json", yarnApps(yarnApp("early", `"priority":7`)))
	wantWarnings(t, report)
	var got []string
	for _, j := range s.Jobs {
		got = append(got, fmt.Sprint(j.At, " ", j.Name, " ", j.Arrival, j.Priority, j.Origin, j.Roles[1].GracePeriod),
			describeTasks(s, j))
	}
	want := []string{
		"a2.json:2 early 0s 7 {default n ann [analysts staff] batch false <nil>} 5s",
		"1 master cpu=1 memory=1Gi; 1 worker cpu=2 memory=5Gi for 1m40s",
		"a1.json:2 late 4s 0 {default n bob [bob] batch false <nil>} 5s",
		"1 master cpu=1 memory=1Gi; 1 fpga-worker cpu=4 example.com/fpga=1 memory=10Gi for 25s after 1m15s; " +
			"1 worker cpu=1 memory=2560Mi for 1m40s",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got\n%s", strings.Join(got, "\n"))
	}
}

func TestAnAppAsAGangStartsAtOnce(t *testing.T) {
	s, report := read(t, "nodes: [{resources: {cpu: 16, memory: 64Gi, nvidia.com/gpu: 1}}]\n"+
		"jobs: [{yarnApps: a.json, gang: true}]", "a.json", yarnApps(yarnApp("a", resourceSeconds("yarn.io/gpu", 50))))
	wantWarnings(t, report)
	const want = "1 master cpu=1 memory=2Gi for 1m40s; 1 gpu-worker cpu=4 memory=8Gi nvidia.com/gpu=1 for 50s"
	if got := describeTasks(s, s.Jobs[0]); got != want || !s.Jobs[0].Gang {
		t.Errorf("got %s", got)
	}
}

func TestSinceCutsTheAppsFromBeforeIt(t *testing.T) {
	apps := yarnApps(
		yarnApp("service", `"startedTime":1699000000000,"launchTime":1699000110000`,
			`"memorySeconds":6144000000,"vcoreSeconds":3000000`),
		yarnApp("gone", `"startedTime":1699999000000,"launchTime":1699999001000,"finishedTime":1699999002000`),
		yarnApp("new", `"startedTime":1700000015000,"launchTime":1700000020000`))
	_, report := read(t, someNodes+"jobs: [{yarnApps: a.json}]", "a.json", apps)
	wantWarnings(t, report, `a.json:2: the run begins with service, 11d13h before any app ends`)
	s, report := read(t, someNodes+`jobs: [{yarnApps: a.json, since: "2023-11-14 22:13:30"}]`, "a.json", apps)
	wantWarnings(t, report, `a.json:3: apps that ended before "since" are left out (1 app: gone)`)
	if got := describeTasks(s, s.Jobs[0]); got != usualTasks || s.Jobs[1].Arrival != 5*time.Second {
		t.Errorf("got %s, and the next at %s", got, s.Jobs[1].Arrival)
	}
}

func requests(s *Scenario) (queues []string) {
	for _, j := range s.Jobs {
		queues = append(queues, j.Origin.Requested)
	}
	return queues
}

func TestEachPolicyFindsTheAppsQueuesAnew(t *testing.T) {
	apps := yarnApps(yarnApp("a", `"queue":"etl"`), yarnApp("b", `"queue":"root.prod.etl"`),
		yarnApp("c", `"queue":"root.old"`), yarnApp("d", `"queue":"root.old"`))
	s, report := read(t, someNodes+"queues: q.xml\njobs: [{yarnApps: a.json}]", "a.json", apps,
		"q.xml", `<allocations><queue name="prod"><queue name="etl"/></queue></allocations>`)
	wantWarnings(t, report, `a.json:4: apps run in a queue that the policy only creates for them: `+
		`name another as "queue" (2 apps: root.old)`)
	own := []string{"root.prod.etl", "root.prod.etl", "root.old", "root.old"}

	other, _ := policytest.Read(t, map[string]string{"policy": "version: 1\nqueues: {batch: {queues: {etl: {}}}}"})
	compared, comparedReport := s.Under(other), new(diag.Report)
	compared.WarnOfApps(comparedReport)
	wantWarnings(t, comparedReport,
		"a.json:3: with the compared policy: apps run in another queue than they did "+
			"(1 app: root.prod.etl to root.batch.etl)",
		`a.json:4: with the compared policy: apps whose queue is not in the policy wait for ever: `+
			`name another as "queue" (2 apps: root.old)`)
	moved := []string{"root.batch.etl", "root.batch.etl", "", ""}
	if !slices.Equal(requests(s), own) || !slices.Equal(requests(compared), moved) {
		t.Errorf("got %q and %q", requests(s), requests(compared))
	}
}

func TestTheEntrysQueueTakesTheAppsThatTheRulesWouldTurnAway(t *testing.T) {
	for _, last := range []string{"reject", "default"} {
		s, report := read(t, someNodes+"queues: q.xml\njobs: [{yarnApps: a.json, queue: rest}]",
			"a.json", yarnApps(yarnApp("a", `"queue":"root.old"`)),
			"q.xml", `<allocations><queue name="rest"/><queuePlacementPolicy><rule name="specified" create="false"/>`+
				`<rule name="`+last+`"/></queuePlacementPolicy></allocations>`)
		wantWarnings(t, report, "(1 app: root.old to root.rest)")
		if got := s.Jobs[0].Origin.Requested; got != "rest" {
			t.Errorf("with the rule %s, got %q", last, got)
		}
	}
}

func TestAPolicyThatCreatesQueuesDoesNotBringBackOneThatIsGone(t *testing.T) {
	apps := yarnApps(yarnApp("a", `"queue":"root.old"`), yarnApp("b", `"queue":"root.prod.etl"`),
		yarnApp("c", `"queue":"root.ann"`))
	s, report := read(t, someNodes+"queues: q.xml\njobs: [{yarnApps: a.json, queue: rest}]", "a.json", apps,
		"q.xml", `<allocations><queue name="rest"/><queue name="batch"><queue name="etl"/></queue></allocations>`)
	wantWarnings(t, report, "(2 apps: root.old to root.rest, root.prod.etl to root.batch.etl)")
	if got := requests(s); !slices.Equal(got, []string{"rest", "root.batch.etl", "root.ann"}) {
		t.Errorf("got %q", got)
	}
}

func TestAnAppGoesByThePolicyOfItsArrival(t *testing.T) {
	s, report := read(t, someNodes+"queues: 1.yaml\nevents: [{at: 5s, queues: 2.yaml}]\n"+
		"jobs: [{yarnApps: a.json, queue: rest}]",
		"a.json", yarnApps(yarnApp("a", `"queue":"old"`), yarnApp("b", `"queue":"old","startedTime":1700000005000`)),
		"1.yaml", "version: 1\nqueues: {old: {}, rest: {}}", "2.yaml", "version: 1\nqueues: {rest: {}}")
	wantWarnings(t, report, "a.json:3: apps run in another queue than they did (1 app: old to root.rest)")
	if got := requests(s); !slices.Equal(got, []string{"old", "rest"}) {
		t.Errorf("got %q", got)
	}
}

func TestAPolicyThatGoesByGroupsAsksForThem(t *testing.T) {
	files := []string{
		"a.json", yarnApps(yarnApp("a"), yarnApp("b")),
		"q.yaml", "version: 1\nqueues: {default: {submit: {groups: [staff]}}}",
	}
	_, report := read(t, someNodes+"queues: q.yaml\njobs: [{yarnApps: a.json}]", files...)
	wantWarnings(t, report, `give them under "groups" (2 apps: user "ann" may not submit to queue root.default`)
	_, report = read(t, someNodes+"queues: q.yaml\njobs: [{yarnApps: a.json, groups: {ann: staff}}]", files...)
	wantWarnings(t, report)
	_, report = read(t, someNodes+"queues: q.yaml\njobs: [{yarnApps: a.json}]", files[0], files[1],
		"q.yaml", "version: 1\nqueues: {default: {limits: [{groups: [staff], maxJobs: 1}]}}")
	wantWarnings(t, report, `the policy goes by users' groups, which YARN does not list: give them under "groups"`)
}

func TestWorkersFitTheCommonestNodeWithoutALabel(t *testing.T) {
	s, report := read(t, `
nodes:
  - {name: large, resources: {cpu: 64, memory: 64Gi}}
  - {name: usual, count: 0, resources: {cpu: 2, memory: 64Gi}, autoscale: {max: 2}}
  - {name: labelled, count: 3, resources: {cpu: 64, memory: 64Gi}, labels: {allot.dev/pool: gpu}}
jobs: [{yarnApps: a.json, container: {cpu: 8}}]`, "a.json", yarnApps(yarnApp("a")))
	wantWarnings(t, report)
	if got := describeTasks(s, s.Jobs[0]); got != usualTasks {
		t.Errorf("got %s", got)
	}
}

func TestWorkersKeepToTheirQueuesLargestTask(t *testing.T) {
	s, report := read(t, someNodes+"queues: q.yaml\njobs: [{yarnApps: a.json, container: {cpu: 8}}]",
		"a.json", yarnApps(yarnApp("a")), "q.yaml", "version: 1\nqueues: {default: {largestTask: {memory: 2Gi}}}")
	wantWarnings(t, report)
	if got := describeTasks(s, s.Jobs[0]); got != usualTasks {
		t.Errorf("got %s", got)
	}
}

func TestWorkersGrowToKeepWithinTheLimitOnTasks(t *testing.T) {
	apps := yarnApps(yarnApp("a", `"memorySeconds":409600204800,"vcoreSeconds":200000100`))
	s, report := read(t, someNodes+"jobs: [{yarnApps: a.json}, {name: j, tasks: [{count: 600000}]}]", "a.json", apps)
	wantWarnings(t, report, "s.yaml:2: the apps come to 2000001 tasks, which is past the scenario's limit")
	if got := describeTasks(s, s.Jobs[1]); !strings.HasSuffix(got, "; 500000 worker cpu=4 memory=8Gi for 1m40s") {
		t.Errorf("got %s", got)
	}
	_, report = read(t, "nodes: [{resources: {cpu: 2, memory: 4Gi}}]\njobs: [{yarnApps: a.json}]", "a.json", apps)
	if got := fmt.Sprint(report.Err()); got != "a.json:2: the scenario has more than 1500000 tasks" {
		t.Errorf("got %s", got)
	}
}

func TestWhatTheFilesCannotTellIsAWarning(t *testing.T) {
	gpuNodes := "nodes: [{resources: {cpu: 16, memory: 64Gi, nvidia.com/gpu: 1}}]\n"
	for _, c := range []struct{ text, apps, want string }{
		{someNodes + "jobs: [{yarnApps: a.json}]", `{"apps":null}`, "s.yaml:2: the ResourceManager has listed no apps"},
		{"jobs: [{yarnApps: a.json}]", yarnApps(yarnApp("a")), "the scenario has no node for this entry's apps"},
		{someNodes + "jobs: [{yarnApps: a.json}, {yarnApps: a.json}]", yarnApps(yarnApp("a")), "several entries"},
		{gpuNodes + "jobs: [{yarnApps: a.json}]",
			yarnApps(yarnApp("a", `"resourceSecondsMap":{"entry":{"key":"vcores","value":"300"}}`)), "as jq does"},
	} {
		_, report := read(t, c.text, "a.json", c.apps)
		wantWarnings(t, report, c.want)
	}
}

func TestMistakesInAnEntryOfYARNs(t *testing.T) {
	for text, want := range map[string]string{
		"jobs: [{yarnApps: n.json}]":                            `n.json:1: this file has nodes, not apps`,
		"jobs: []\nnodes: [{yarnNodes: a.json}]":                `a.json:1: this file has apps, not nodes`,
		"jobs: []\nnodes: [{yarnNodes: n.json, count: 2}]":      `s.yaml:2: "count" is for an entry of alike nodes`,
		"jobs: [{yarnApps: week*.json}]":                        `s.yaml:1: no file matches "week*.json"`,
		"jobs: [{yarnApps: b.json}]":                            `b.json: no such file`,
		"jobs: [{yarnApps: []}]":                                `names no file`,
		"jobs: [{yarnApps: a.json, groups: [staff]}]":           `must give each user's groups`,
		"jobs: [{yarnApps: a.json, since: monday}]":             `write a date as 2026-01-31`,
		"jobs: [{yarnApps: a.json, container: {cpu: 0}}]":       `containers of 0 cpu`,
		"jobs: [{yarnApps: a.json, container: {memory: 4096}}]": `write 4096Mi`,
		"jobs: [{yarnApps: a.json, master: {memory: 1024}}]":    `write 1024Mi`,

		"jobs: []\nnodes: [{yarnNodes: n.json, resources: {memory: 65536}}]": `write 65536Mi`,

		"jobs: [{yarnApps: a.json, master: {nvidia.com/gpu: 1}}]": `a master may have only cpu and memory`,
		"jobs: [{yarnApps: a.json, containers: {cpu: 1}}]":        `did you mean "container"?`,
	} {
		_, report := read(t, text, "a.json", yarnApps(yarnApp("a")), "n.json", `{"nodes":null}`)
		if got := fmt.Sprint(report.Err()); !strings.Contains(got, want) || strings.Contains(got, "\n") {
			t.Errorf("%s: got %s", text, got)
		}
	}
}

func TestNodesOfAResourceManager(t *testing.T) {
	const size = `"totalResource":{"memory":8192,"vCores":4}`
	s, report := read(t, `
queues: q.xml
nodes: [{yarnNodes: n.json, resources: {cpu: 100}, labels: {from: yarn}}]
jobs: [{yarnApps: a.json}]`,
		"n.json", `{"nodes":{"node":[
{"id":"a:1","state":"SHUTDOWN",`+size+`}, {"id":"a:2","state":"RUNNING","rack":"/dc/r1",`+size+`},
{"id":"b:1","state":"RUNNING","nodeLabels":["ssd"],`+size+`},
{"id":"c:1","state":"RUNNING",`+size+`}, {"id":"c:2","state":"RUNNING",`+size+`},
{"id":"d:1","state":"LOST"}, {"id":"e:1","state":"UNHEALTHY",`+size+`}, {"id":"f:1","state":"DECOMMISSIONED"}]}}`,
		"a.json", yarnApps(yarnApp("a", `"appNodeLabelExpression":"ssd","amNodeLabelExpression":""`)),
		"q.xml", `<configuration><property name="yarn.scheduler.capacity.root.queues" value="default"/>
<property name="yarn.scheduler.capacity.root.default.capacity" value="100"/>
<property name="yarn.scheduler.capacity.root.default.accessible-node-labels" value="ssd"/>
<property name="yarn.scheduler.capacity.root.default.accessible-node-labels.ssd.capacity" value="100"/>
<property name="allot.node-labels.ssd.selector" value="disk=fast"/></configuration>`)
	wantWarnings(t, report, "n.json:4: NodeManagers that share a host are each a node (2 nodes: c:1, c:2)",
		"n.json:5: nodes that were not running at the download are left out "+
			"(3 nodes: d LOST, e UNHEALTHY, f DECOMMISSIONED)")
	var got []string
	for _, n := range s.Nodes {
		got = append(got, fmt.Sprint(n.Capacity, " ", n.Labels))
	}
	const capacity = "cpu=100 memory=8Gi pods=2147483648 "
	want := []string{
		capacity + "map[allot.dev/rack:dc.r1 from:yarn kubernetes.io/hostname:a]",
		capacity + "map[allot.dev/pool:ssd disk:fast from:yarn kubernetes.io/hostname:b]",
		capacity + "map[from:yarn kubernetes.io/hostname:c:1]",
		capacity + "map[from:yarn kubernetes.io/hostname:c:2]",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got\n%s", strings.Join(got, "\n"))
	}
	master, workers := s.Jobs[0].Roles[0].Spec, s.Jobs[0].Roles[1].Spec
	if pools := s.Policy.PoolsAdmittedBy(workers.Confinement); len(pools) != 1 || pools[0].NameOrEmpty() != "ssd" {
		t.Errorf("the workers may use %v", pools)
	}
	if pools := s.Policy.PoolsAdmittedBy(master.Confinement); pools[0] != nil {
		t.Errorf("the master may use only %v", pools)
	}
}

// BenchmarkWeekOfApps reads 100,000 apps, each as long as a real one.
func BenchmarkWeekOfApps(b *testing.B) {
	padding := `"diagnostics":"` + strings.Repeat("x", 400) + `"` + numbered(`,"anotherField%d":-1`, 50)
	apps := make([]string, 100_000)
	for i := range apps {
		totals := fmt.Sprintf(`"memorySeconds":%d,"vcoreSeconds":%d`, 614400+37*i, 300+i%3000)
		apps[i] = yarnApp(fmt.Sprint("application_1_", i), totals, resourceSeconds("yarn.io/gpu", 0), padding)
	}
	b.Chdir(b.TempDir())
	content := yarnApps(apps...)
	for name, text := range map[string]string{"a.json": content, "s.yaml": someNodes + "jobs: [{yarnApps: a.json}]"} {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			b.Fatal(err)
		}
	}
	b.SetBytes(int64(len(content)))
	for b.Loop() {
		var report diag.Report
		if Read("s.yaml", &report) == nil {
			b.Fatal(report.Err())
		}
	}
}
