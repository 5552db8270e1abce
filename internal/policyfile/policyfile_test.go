package policyfile

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/allot-scheduler/allot/internal/diag"
	"github.com/allot-scheduler/allot/internal/policy"
)

// outline writes down a policy with its warnings, or its errors.
func outline(text string) string {
	var report diag.Report
	p := Parse("f", []byte(text), &report)
	if p == nil {
		return report.Err().Error()
	}
	var lines []string
	describe := func(path string, q *policy.Queue) {
		lines = append(lines, fmt.Sprintf("%s w=%v g=[%v] max=[%v] jobs=%v queues=%v/%s", path, q.Weight, q.Guarantee, q.Maximum, q.Order, q.QueueOrder, q.ShareBy))
	}
	for path, q := range p.Queues() {
		if describe(path, q); q.Parent {
			describe(path+".*", q.Template)
		}
	}
	for _, rule := range p.Placement {
		lines = append(lines, fmt.Sprintf("rule %s create=%t final=%t", rule.Queue, rule.Create, rule.Final))
	}
	for _, w := range report.Warnings() {
		lines = append(lines, "warning "+w.Error())
	}
	return strings.Join(append(lines, fmt.Sprint("nodes ", p.Nodes)), "\n")
}

func wantIn(t *testing.T, text string, wanted ...string) {
	t.Helper()
	got := outline(text)
	for _, want := range wanted {
		if !strings.Contains(got, want) {
			t.Errorf("%.300s\nwant %s in:\n%s", text, want, got)
		}
	}
}

func TestOwnFormat(t *testing.T) {
	wantIn(t, `
version: 1
order: Fair
maximum: {cpu: 100}
nodes: {choice: binpack, weights: {nvidia.com/gpu: 2}}
queues:
  a: &small {weight: 0.5, guarantee: {cpu: 500m}, maximum: {memory: 1Gi, nvidia.com/gpu: 0}}
  b: {<<: *small, weight: 3, order: [priority, fair]}
  plain:
  teams:
    queueOrder: priority
    shareBy: guarantee
    template: {maximum: {pods: 10}}
placement:
  - {queue: "teams.{namespace}", create: yes}
`,
		"root w=1 g=[] max=[cpu=100]",
		"root.a w=0.5 g=[cpu=500m] max=[memory=1Gi nvidia.com/gpu=0] jobs=[fair fifo]",
		"root.b w=3 g=[cpu=500m] max=[memory=1Gi nvidia.com/gpu=0] jobs=[priority fair fifo]",
		"root.plain w=1 g=[] max=[] jobs=[fair fifo]",
		"root.teams w=1 g=[] max=[] jobs=[fair fifo] queues=[priority fair]/guarantee",
		"root.teams.* w=1 g=[] max=[pods=10]",
		"rule teams.{namespace} create=true final=false\nnodes {binpack map[nvidia.com/gpu:2]}")
	wantIn(t, "\ufeff---\r\nversion: '1'\r\n---\r\n", "rule {namespace} create=true")
}

func TestYuniKorn(t *testing.T) {
	wantIn(t, `
partitions:
  - name: Default
    nodesortpolicy: {type: binpacking, resourceweights: {vcore: 4}}
    placementrules:
      - {name: tag, value: namespace, create: true, parent: {name: fixed, value: root.teams}}
      - {name: user}
    queues:
      - name: root
        properties: {application.sort.policy: fair}
        queues:
          - name: Batch
            properties: {application.sort.priority: disabled, preemption.delay: 5s}
            resources: {guaranteed: {vcore: 1500m}, max: {memory: 2G, cpu: 4}}
          - name: teams
            parent: true
            childtemplate: {resources: {max: {vcore: 2}}}
  - name: gpu
`,
		"root w=1 g=[] max=[] jobs=[priority fair fifo] queues=[priority fair]/guarantee",
		"root.batch w=1 g=[cpu=1500m] max=[memory=2G] jobs=[fair priority fifo]",
		"root.teams.* w=1 g=[] max=[cpu=2] jobs=[priority fifo]",
		"rule root.teams.{namespace} create=true final=false\nrule root.default",
		"warning f:7: this rule is skipped",
		`warning f:13: property "preemption.delay" has no effect`,
		`warning f:14: "cpu" has no effect`,
		`warning f:18: partition "gpu" has no effect`,
		"nodes {binpack map[cpu:4]}")
	wantIn(t, "partitions: [{name: default, queues: [{name: a}, {name: b}]}]", "root.a ", "root.b ", "rule {requested}")
}

func TestErrorsNameTheirLine(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n"
	for i := range 9 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 10))
	}
	const own = "version: 1\n"
	for text, want := range map[string]string{
		"":                                  "f: the file is empty",
		"queues: {}":                        `f:1: "version" is missing`,
		"version: 2\nnew: key":              `f:1: this release reads version 1 of the policy format, not "2"`,
		"```yaml":                           "f:1: invalid YAML",
		"version:\u00a01\nqueues: {}":       "no-break space",
		"- a":                               "f:1: this must be keys and values, not a list",
		own + "queues:\n\ta: {}":            "f:3: invalid YAML: found character that cannot start any token (indent with spaces",
		own + "---\n" + own:                 "f:3: a second YAML document",
		own + "queues: [a]":                 `f:2: "queues" maps each name to its settings`,
		own + "queues:\n  a:\n  a:":         `f:4: "a" is already set on line 3`,
		own + "queues:\n  a:\n  A:":         "f:4: queue root.A is already declared on line 3",
		own + "queues: {a.b: {}}":           `f:2: "a.b" is no queue name`,
		own + "queues: {a: {max: {}}}":      `f:2: unknown key "max": did you mean "maximum"?`,
		own + "queues: {a: {weight: 0}}":    `f:2: "weight" must be a number from 0.000001 to 1000000, not "0"`,
		own + "queues: {a: {weight: .nan}}": `f:2: "weight" must be a number`,
		own + "maximum: {gpu: 1}":           `f:2: unknown resource "gpu": did you mean "nvidia.com/gpu"?`,
		own + "maximum: {memory: 8Ei}":      `f:2: memory "8Ei" is too large`,
		own + "order: lifo\nshareBy: luck":  "f:2: \"order\" must be one of fifo, fair, priority, not \"lifo\"\nf:3: ",
		own + "placement: [{queue: gone}]":  `f:2: this rule can place nothing: queue "root.gone" is not in the policy`,
		own + "maximum: {cpu: 1}\nqueues:\n  a: {maximum: {cpu: 2}}":                      "f:4: root.a has a maximum of 2 cpu, above the 1 of root",
		own + "queues:\n  a: {guarantee: {cpu: 2}, maximum: {cpu: 1}}":                    "f:3: root.a is guaranteed 2 cpu, above the maximum of 1",
		own + "queues:\n  a: {guarantee: {cpu: 1}, queues: {b: {guarantee: {cpu: 2}}}}":   "f:3: the children of root.a are guaranteed 2 cpu in all",
		own + "queues: " + strings.Repeat("{a: {queues: ", 20) + strings.Repeat("}}", 20): "f:2: queues are nested more than 16 deep",
		own + "queues: &self {a: {queues: *self}}":                                        "nested more than 100 deep",
		own + bomb: "more than 10000000 values",
		"partitions: [{name: default, queues: [{name: root, resources: {max: {vcore: 1}}}]}]": "f:1: root cannot have resources",
		"partitions: [{name: default, queues: [{name: a, resources: {max: {vcore: x}}}]}]":    `f:1: vcore "x" is not a quantity`,
	} {
		wantIn(t, text, want)
	}
}

func TestRealYuniKornFilesAreRead(t *testing.T) {
	paths, _ := filepath.Glob("../../../shared/configs/yunikorn/*.yaml")
	if len(paths) == 0 {
		t.Skip("the collection of real policy files is not beside this checkout")
	}
	for _, path := range paths {
		var report diag.Report
		if Read(path, &report) == nil && !strings.Contains(report.Err().Error(), "a Kubernetes object or Helm values") {
			t.Error(report.Err())
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, name := range []string{"queues.yaml", "yunikorn-queues.yaml"} {
		content, err := os.ReadFile("../../examples/" + name)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(content)
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		var report diag.Report
		if p := Parse("f", content, &report); (p == nil) == (report.Err() == nil) {
			t.Errorf("got the policy %v with the error %v", p, report.Err())
		}
	})
}
