package scenario

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/allot-scheduler/allot/internal/text/diag"
)

// read reads a scenario beside other files, given as pairs of name and content.
func read(t *testing.T, text string, files ...string) (*Scenario, *diag.Report) {
	t.Chdir(t.TempDir())
	for files = append(files, "s.yaml", text); len(files) > 0; files = files[2:] {
		if err := os.WriteFile(files[0], []byte(files[1]), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	var report diag.Report
	return Read("s.yaml", &report), &report
}

func TestTables(t *testing.T) {
	s, report := read(t, `
nodes:
  - {csv: nodes.csv, columns: {name: host, resources: {memory: mib}, labels: {model: gpu}}, units: {MiB: Mi},
     resources: {cpu: 8}, rack: r1}
jobs:
  - csv: jobs.csv
    queue: team
    duration: 1m
    columns: {name: id, at: submitted, duration: took, priority: prio, resources: {cpu: milli, nvidia.com/gpu: gpus}}
    units: {milli: m}
    splitAt: {nvidia.com/gpu: 8}
  - {csv: more.csv, name: more, columns: {at: when, queue: team, count: n}}
`,
		"nodes.csv", "host,mib,gpu\na,512,T4\nb,2Gi,\n",
		"jobs.csv", "id;submitted;took;prio;milli;gpus\nsmall;2026-03-04 10:00;1,5;;500;8\n"+
			"large;2026-03-04 11:00;;-2;1000;20\n",
		"more.csv", "when,team,n\n2026-03-04T09:30:00Z,other.sub,3\n")
	if s == nil {
		t.Fatal(report.Err())
	}
	var got []string
	for _, n := range s.Nodes {
		got = append(got, fmt.Sprint(n.Name, " ", n.Capacity, " ", n.Labels))
	}
	for _, j := range s.Jobs {
		r := j.Roles[0]
		got = append(got, fmt.Sprintf("%s %s %s at=%s p=%d gang=%t %dx[%s] for=%.1f",
			j.At, j.Name, j.Origin.Requested, j.Arrival, j.Priority, j.Gang, r.Count, s.Names.Amounts(r.Spec.Request),
			min(r.Duration, time.Hour).Seconds()))
	}
	want := `a cpu=8 memory=512Mi pods=2147483648 map[allot.dev/rack:r1 kubernetes.io/hostname:a model:T4]
b cpu=8 memory=2Gi pods=2147483648 map[allot.dev/rack:r1 kubernetes.io/hostname:b]
jobs.csv:2 small team at=30m0s p=0 gang=false 1x[cpu=500m nvidia.com/gpu=8 pods=1] for=1.5
jobs.csv:3 large team at=1h30m0s p=-2 gang=true 3x[cpu=334m nvidia.com/gpu=7 pods=1] for=60.0
more.csv:2 more-0 other.sub at=0s p=0 gang=false 3x[pods=1] for=3600.0`
	if strings.Join(got, "\n") != want {
		t.Errorf("got\n%s", strings.Join(got, "\n"))
	}
}

func TestErrorsNameTheirPlace(t *testing.T) {
	const node, job = "nodes: [{name: n, resources: {cpu: 1}}]\n", "jobs: [{name: j, tasks: [{name: t}]}]\n"
	task := func(keys string) string { return node + "jobs: [{name: j, tasks: [{" + keys + "}]}]" }
	for _, c := range []struct{ text, want string }{
		{node, `s.yaml:1: "jobs" is missing`},
		{"version: 1", "s.yaml:1: this is a policy, not a scenario"},
		{job + "queues: gone.yaml", "gone.yaml: no such file or directory"},
		{job + "until: soon", `s.yaml:2: "soon" is not a length of time`},
		{job + "nodes: [{name: n}]", `s.yaml:2: "resources" is missing`},
		{job + "expect: [{job: k, running: 1}]", `s.yaml:2: there is no job "k"`},
		{job + "expect: [{task: u, running: 1}]", `s.yaml:2: no selected job has a task "u"`},
		{job + "expect: [{queue: q, running: 1}]", `s.yaml:2: there is no queue "root.q"`},
		{job + "expect: [{job: j}]", "s.yaml:2: this expects nothing"},
		{job + "expect: [{running: [2, 1]}]", `s.yaml:2: "running" must have its minimum before its maximum`},
		{job + "events: [{at: 1s, drain: m}]", `s.yaml:2: there is no node "m"`},
		{job + "events: [{at: 1s, fail: j}]", `s.yaml:2: there is no job "j" with a task "main"`},
		{job + "events: [{at: 1s}]", "s.yaml:2: an event needs exactly one of"},
		{task("resources: {pods: 0}"), `s.yaml:2: a task is one pod`},
		{task("count: 9000, resources: {memory: 1Pi}"), "s.yaml:2: the tasks ask for more than 4Ei of memory"},
		{"jobs: [{name: j, queue: root, tasks: [{}]}]", `s.yaml:1: job "j" cannot run: queue "root" is a parent`},
		{"jobs: [{name: j, gang: true, together: [rack], tasks: [{}]}]", `s.yaml:1: "together" must be`},
		{"jobs: [{name: j, gang: true, together: 'my rack', tasks: [{}]}]",
			`s.yaml:1: "my rack" is not a valid label key`},
		{task("together: rack"), `s.yaml:2: "minimum", "together", "preferTogether", "parts" and "gangTimeout" need`},
		{"jobs:\n- {name: j, gang: true, tasks: [{count: 6}],\n   parts: {size: 4, together: rack}}",
			`s.yaml:3: job "j" has 6 tasks to divide, which is not a multiple of the size 4`},
		{"jobs: [{name: j, gang: true, tasks: [{parts: {size: 1}}]}]", `s.yaml:1: "parts" needs "together" or`},
		{"jobs: [{name: j, gang: true, tasks: [{parts: {together: rack}}]}]", `s.yaml:1: "size" is missing`},
		{task("startOn: m"), `s.yaml:2: there is no node "m"`},
		{task("count: 99999999999999999999"), `s.yaml:2: "count" must be a whole number from 0 to 1500000`},
		{task("count: 2, driver: true"), "s.yaml:2: a job has at most one driver"},
		{task("resources: {memory: 9Ei}"), `s.yaml:2: memory "9Ei" is too large`},
		{task("affinity: {podAfinity: {}}"), `s.yaml:2: in "affinity": unknown field "podAfinity"`},
		{task("tolerations: [{operator: Any}]"), "s.yaml:2: a toleration's operator must be one of"},
		{task("topologySpreadConstraints: [{}]"), "s.yaml:2: a spread constraint needs"},
		{task("count: 1000000}, {count: 1000000"), "s.yaml:2: the scenario has more than 1500000 tasks"},

		{"queues: q.yaml\njobs:\n- {name: j, queue: typo, tasks: [{}]}",
			`s.yaml:3: job "j" cannot run: queue "root.typo" is not in the policy`},
		{job + "nodes: [{name: n, count: 1, resources: {}}, {name: n-0, resources: {}}]",
			`s.yaml:2: there is already a node "n-0"`},
		{"jobs: [{csv: t.csv, columns: {duration: b}}]", `t.csv:3: column "b": "x" is not a length of time`},
		{"jobs: [{csv: t.csv, columns: {name: a}, units: {b: m}}]",
			`s.yaml:1: "b" has a unit, but is not among the "columns"`},
		{"jobs: [{csv: t.csv, columns: {resources: {cpu: a}}, splitAt: {cpu: 0}}]",
			"s.yaml:1: nothing can be split into tasks of 0 cpu"},
		{"jobs: [{csv: t.csv, count: 1500000, columns: {resources: {cpu: a}}, splitAt: {cpu: 1m}}]",
			"t.csv:2: the scenario has more than 1500000 tasks"},
	} {
		wantOneError(t, c.text, c.want)
	}
}

func wantOneError(t *testing.T, text, want string) {
	t.Helper()
	s, report := read(t, text, "q.yaml", "version: 1\nqueues: {a: {}}", "t.csv", "a,b\n1,2\n3,x\n")
	if got := fmt.Sprint(report.Err()); s != nil || !strings.HasPrefix(got, want) || strings.Contains(got, "\n") {
		t.Errorf("%s\ngot %s", text, got)
	}
}

func TestErrorsInTaskGroupsNameTheirPlace(t *testing.T) {
	const main = "{name: main, minMember: 1}"
	for _, c := range []struct{ groups, task, rest, want string }{
		{"", "", "", "3: a job has from 1 to 1000 task groups"},
		{"{name: main}", "", "", `3: "minMember" is missing`},
		{"{minMember: 1}", "", "", `3: "name" is missing`},
		{"{name: main, minMember: -1}", "", "", `3: "minMember" must be a whole number from 0 to 1000`},
		{"{name: main, minMember: 1, minResources: {}}", "", "", `3: unknown key "minResources": did you mean`},
		{"{name: main, minMember: 1, minResource: {cpu: x}}", "", "", `3: cpu "x"`},
		{main + ", " + main, "", "", `3: there is already a task group "main"`},
		{main + ", {name: e, minMember: 1000}", "", "", "3: task groups may have 1000 members in all"},
		{main, "name: mian", "", `4: there is no task group "mian"`},
		{main, "minimum: 1", "", `2: with "taskGroups", the minimum is`},
		{main, "delay: soon", "", `4: "soon" is not a length of time`},
		{main, "delay: 1, startOn: n", "", `4: a task that is found running`},
		{main, "", "gang: false", `5: a job with "taskGroups" is a gang`},
	} {
		const format = "jobs:\n- name: j\n  taskGroups: [%s]\n  tasks: [{%s}]\n  %s"
		wantOneError(t, fmt.Sprintf(format, c.groups, c.task, c.rest), "s.yaml:"+c.want)
	}
}

func TestEachRowHasTheTaskGroupsAndARoleForEach(t *testing.T) {
	s, report := read(t, `
jobs:
  - csv: t.csv
    columns: {count: n}
    taskGroups: [{"name": "main", "minMember": 1}, {"name": "absent", "minMember": 3, "minResource": {"cpu": "2"}}]
`, "t.csv", "n\n1\n5\n")
	if s == nil {
		t.Fatal(report.Err())
	}
	j := s.Jobs[1]
	got := fmt.Sprint(j.Gang, j.GangTimeout, len(j.TaskGroups), s.Names.Amounts(j.TaskGroups[1].Spec.Request),
		j.Roles[0].Count, j.Roles[1].Count)
	if got != "true 15m0s 2 cpu=2 pods=1 5 0" {
		t.Errorf("got %s", got)
	}
}

func TestARowWithANamespaceIsHeldToIt(t *testing.T) {
	const jobs = "queues: q.yaml\njobs: [{csv: t.csv, queue: a, columns: {name: id, namespace: ns}}]"
	s, report := read(t, jobs, "q.yaml", "version: 1\nqueues: {a: {}}", "t.csv", "id,ns\nany,\nown,a\nother,b\n")
	warnings := fmt.Sprint(report.Warnings())
	if s == nil || len(report.Warnings()) != 1 || !strings.Contains(warnings, "submit: {namespaces: [a, b]}") {
		t.Errorf("got %s, %v", warnings, report.Err())
	}
}

func TestJobsThatWillNotGoAsMeantAreWarnedOf(t *testing.T) {
	for _, c := range []struct{ text, want string }{
		{"jobs: [{name: j, tasks: [{prefer: {nodes: [gone]}}]}]", `[s.yaml:1: there is no node "gone" to prefer]`},
		{"until: 1h\njobs: [{name: j, at: 2h, tasks: [{}]}]",
			"[s.yaml:2: every job arrives after the run has ended, this one at 2h0m0s]"},
		{"queues: q.yaml\njobs: [{name: j, queue: a, tasks: [{}]}]",
			`[s.yaml:2: job "j" will wait for ever: user "nobody" may not submit to queue root.a; to admit it, ` +
				`add this to queue root.a in the policy: submit: {users: [nobody]}]`},
		{"jobs: []\nnamespaces: {n: {annotations: {yunikorn.apache.org/namespace.maxApps: x}}}",
			`[s.yaml:2: the annotation yunikorn.apache.org/namespace.maxApps has no effect: ` +
				`"x" is not a whole number]`},
	} {
		s, report := read(t, c.text, "q.yaml", "version: 1\nsubmit: {users: [ann]}\nqueues: {a: {}}")
		if s == nil || fmt.Sprint(report.Warnings()) != c.want {
			t.Errorf("%s: got %v, %v", c.text, report.Warnings(), report.Err())
		}
	}
}

func TestTablesThatMayBeMisreadAreWarnedOf(t *testing.T) {
	for _, c := range []struct{ content, want string }{
		{"at,took\n", "[t.csv:1: there are no rows below the header]"},
		{"at,took\n0,1\n5,\n9,\n", `[t.csv:3: a job runs for ever where column "took" is empty, as it is here]`},
		{"at,took\n46085.5,1\n46086,1\n", `[t.csv:2: column "at" is read as seconds, ` +
			`but looks like a spreadsheet's dates: give it the unit "d" or "s"]`},
		{"at,took\n46085.5,1\n60,1\n", "[]"},
	} {
		s, report := read(t, "jobs: [{csv: t.csv, columns: {at: at, duration: took}}]", "t.csv", c.content)
		if s == nil || fmt.Sprint(report.Warnings()) != c.want {
			t.Errorf("%q: got %v, %v", c.content, report.Warnings(), report.Err())
		}
	}
}

func FuzzRead(f *testing.F) {
	example, err := os.ReadFile("../../../../examples/three-teams.yaml")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(string(example), "build,submitted,seconds,shards,cores\nlint,0,45,4,2\n")
	f.Add("jobs: [{csv: builds.csv, columns: {at: a, duration: b, resources: {cpu: c}}, splitAt: {cpu: 1}}]",
		"Title\na;b;c\n04.03.2026 15:30;1-02:00:00;1.234,5\n")
	f.Fuzz(func(t *testing.T, text, table string) {
		report := diag.Report{Files: diag.Memory(map[string]string{
			"s.yaml": text, "builds.csv": table,
			"queues.yaml": "version: 1\ncreateDepth: 2\nplacement: [{queue: '{requested}', create: true}]",
		})}
		s := Read("s.yaml", &report)
		if (s == nil) == (report.Err() == nil) {
			t.Errorf("got the scenario %v with the error %v", s, report.Err())
		}
	})
}

func TestErrorsInAnAutoscalerNameTheirPlace(t *testing.T) {
	const group = "  - {name: a, resources: {cpu: 1}, count: 2, autoscale: %s}\n"
	for nodes, want := range map[string]string{
		fmt.Sprintf(group, "{max: 1}"):                                `s.yaml:3: "max" is 1, below the 2`,
		fmt.Sprintf(group, "{idle: 1m}"):                              `s.yaml:3: "max" is missing`,
		fmt.Sprintf(group, "{max: 2, idel: 1m}"):                      `s.yaml:3: unknown key "idel"`,
		"  - {csv: t.csv, columns: {name: a}, autoscale: {max: 2}}\n": `s.yaml:3: "autoscale" is for an entry`,
		fmt.Sprintf(group+group, "{max: 2}", "{max: 2}"):              `s.yaml:4: the entry at s.yaml:3 has`,
	} {
		wantOneError(t, "jobs: []\nnodes:\n"+nodes, want)
	}
}

func TestResourceNamesAreOfUseOnlyWithYARNsFiles(t *testing.T) {
	const start = "queues: queues.yaml\nresourceNames: {fpga: example.com/fpga}\n"
	files := []string{"queues.yaml", "version: 1\nqueues: {default: {}}", "apps.json", `{"apps": null}`}
	for jobs, isWarned := range map[string]bool{"jobs: []": true, "jobs: [{yarnApps: apps.json}]": false} {
		_, report := read(t, start+jobs, files...)
		if got := strings.Contains(fmt.Sprint(report.Warnings()), "have no effect"); got != isWarned {
			t.Errorf("%s: got %v", jobs, report.Warnings())
		}
	}
}
