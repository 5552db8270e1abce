package native_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/allot-scheduler/allot/internal/policy/policyfile/policytest"
)

// everyKey is written just as the writer would write it.
const everyKey = `version: 1
nodes:
  choice: spread
  weights: {nvidia.com/gpu: 2}
  nodeDelay: 1m30s
  rackDelay: never
  topology: [zone, example.com/block]
deviceClasses:
  gpu.amd.com: amd.com/gpu
preemption:
  reclaim: capacity
  within: priority
  daemons: false
  loweredMaximum: true
  dryRun: true
  balance: true
  withinSparesDrivers: true
  moves: false
  utilization: 0.8
  pace: 0.2
  mostPerRound: 0.1
  withinMostPerRound: 0.3
  deadZone: 1.5
  withinThreshold: 2
  maxGracePeriod: 2m
  warning: 15s
  round: 3s
  balanceWarning: 5m
holds: 0
firstTaskPlacesJob: true
admitInOrder: true
drainDropped: true
placement:
  - {reject: true, when: {users: [/^guest/], jobs: ['*']}}
  - {queue: '{user}', create: true, names: flat, unless: {requested: [default]}, ` +
	`final: [closed, invalid], parent: {queue: teams}}
  - {queue: '{requested}', final: true}
maximum: {cpu: 100}
maxJobs: 0
limits:
  - {users: ['*'], groups: ["123"], maximum: {memory: 1Gi}, maxJobs: 2}
submit: nobody
shareOn: [memory]
order: [fair-by-size, fifo]
jobsShareOn: [cpu]
largestTask: {cpu: 4}
userLimit: {minimumPercent: 25, factor: 2, weights: {"null": 0.5}, step: {memory: 1Gi}}
drivers: {share: 0.1, of: fairShare}
eviction: {fence: true, guaranteeDelay: 45s, withinDelay: 0s, maximumDelay: never, minimumRun: 1m}
queueOrder: [priority, fair]
shareBy: capacity
queues:
  "007":
    weight: 0
    guarantee: 40%
    priorityOffset: -5
    priorityFence: true
    maximum: {cpu: 50% of cluster, memory: 80%, pods: 10}
    submit: {users: [ann], groups: [red], namespaces: [ml]}
    stopped: true
    shareOn: all
    defaultPriority: 1
    maxPriority: 5
    largestTask: none
    userLimit: none
    drivers: none
  teams:
    guarantee: {cpu: 500m, memory: 2w}
    submit: everyone
    queueOrder: [guarantee, priority, fair]
    createDepth: 2
    template:
      maximum: {pods: 10}
    parentTemplate:
      template:
        weight: 2
    queues: {}
`

// outcome returns a policy's conversion with its warnings, or its errors.
func outcome(t *testing.T, text string) string {
	p, report := policytest.ReadText(t, text)
	if p == nil {
		return report.Err().Error()
	}
	return fmt.Sprint(policytest.Convert(t, p), report.Warnings())
}

func TestEveryKeyReadsBack(t *testing.T) {
	if got := outcome(t, everyKey); got != everyKey+"[]" {
		t.Errorf("got\n%s", got)
	}
}

func TestSettingsAreInherited(t *testing.T) {
	p, _ := policytest.ReadText(t, everyKey)
	leaf := p.Root.Children[1].ParentTemplate.Template
	got := fmt.Sprint(leaf.ShareOn, leaf.Order, leaf.LargestTask, leaf.UserLimit.Factor, leaf.Preemption.GuaranteeDelay,
		leaf.Preemption.Fence, leaf.MaxJobs)
	if got != "[memory] [fair-by-size fifo] cpu=4 2 45s false <nil>" {
		t.Errorf("got %s", got)
	}
}

func TestOtherSpellings(t *testing.T) {
	const want = "version: 1\norder: [fair, fifo]\nqueues:\n  a:\n    weight: 2\n    guarantee: 12.5%\n  b:\n" +
		"    weight: 3\n    guarantee: 12.5%\n  c: {}\n[]"
	text := "\ufeff---\r\nversion: '1'\r\norder: Fair\r\nqueues:\r\n  a: &a {weight: 2.0, guarantee: 12.50 %}\r\n" +
		"  b: {<<: *a, weight: 3}\r\n  c:\r\n---\r\n"
	if got := outcome(t, text); got != want {
		t.Errorf("got\n%s", got)
	}
}

func TestProblemsNameTheirLine(t *testing.T) {
	for _, test := range [][2]string{
		{"queues: [a]", `:2: "queues" maps each name to its settings`},
		{"queues:\n  a:\n  a:", `:4: "a" is already set on line 3`},
		{"queues:\n  a:\n  A:", ":4: queue root.A is already declared on line 3"},
		{"queues: {a.b: {}}", `:2: "a.b" is not a valid queue name`},
		{"queues: {a: {maximun: {}}}", `:2: unknown key "maximun": did you mean "maximum"?`},
		{"queues: {a: {weight: .nan}}", `:2: "weight" must be a number from 0 to 1000000`},
		{"queues: {a: {shareBy: need}}", `:2: "shareBy" is about a queue's children, and a is a leaf`},
		{"maximum: {gpu: 1}", `:2: unknown resource "gpu": did you mean "nvidia.com/gpu"?`},
		{"maximum: {memory: 8Ei}", `:2: memory "8Ei" is too large`},
		{"maximum: 2w", ":2: a maximum cannot be a weight"},
		{"maximum: 101%", `:2: "101%" is not a percentage from 0% to 100%`},
		{"maximum: 4", `:2: "4" needs a resource`},
		{
			"order: lifo\nshareBy: luck",
			":2: \"order\" must be one of fifo, fair, priority, fair-by-size, not \"lifo\"\npolicy:3: ",
		},
		{"limits: [{users: [a]}]", ":2: a limit needs"},
		{"holds: 1001", `:2: "holds" must be a whole number from 0 to 1000`},
		{"preemption: {pace: 1.1}", `:2: "pace" must be a number from 0 to 1,`},
		{"eviction: {fairShareThreshold: 2}", `:2: "fairShareThreshold" must be a number from 0 to 1,`},
		{"placement: [{queue: root.default}]", ":2: this rule can place nothing"},
		{"submit: ann", `:2: "submit" must be everyone, nobody, or`},
		{"nodes: {nodeDelay: 5}", `:2: "nodeDelay" must be a length of time`},
		{"nodes: {topology: [rack, allot.dev/rack]}", ":2: the topology has the level allot.dev/rack twice"},
		{"nodes: {topology: [node, rack]}", ":2: levels go from the widest to the narrowest"},
		{"deviceClasses: {amd.com/gpu: gpu.amd.com}", `:2: "amd.com/gpu" is not a valid DeviceClass name`},
		{"deviceClasses: {gpu.amd.com: cpu}", ":2: devices cannot count as cpu"},
		{"deviceClasses: {gpu.amd.com: }", ":2: the class gpu.amd.com needs the resource"},
		{"placement: [{queue: gone}]", `:2: this rule can place nothing: queue "root.gone" is not in the policy`},
		{"placement: [{queue: '{usr}'}]", `:2: "{usr}" has an unknown variable`},
		{"submit: {namespaces: [team-*]}", `:2: "team-*" is not a valid namespace name`},
		{"queues: {a: {submit: nobody}}", ":2: nobody may submit to root.a"},
		{"submit: nobody\nqueues: {a: {}}", ":3: nobody may submit to root.a"},

		{"submit: everyone\nqueues: {a: {submit: {users: [ann]}}}", ":3: the ACL of root.a keeps nobody out"},
		{"placement: [{queue: a, when: {users: [/(/]}}]", ":2: error parsing regexp"},
		{"placement: [{queue: '{job}'}, {queue: default, when: {jobs: [/(/]}}]", ":2: error parsing regexp"},
		{"limits: [{users: [a], maxJobs: 1}, {users: [a], maxJobs: 2}]", `:2: root has two limits on the user "a"`},
		{
			"queues: {a: {guarantee: 60%}, b: {guarantee: 41%}}",
			":1: the children of root are guaranteed 101% of its cpu",
		},
		{"queues: {a: {queues: {b: {guarantee: {cpu: 1w}}}}}", ":2: root.a.b is guaranteed no cpu"},
		{
			"maximum: {cpu: 1}\nqueues:\n  a: {maximum: {cpu: 2}}",
			":4: root.a has a maximum of 2 cpu, above the 1 of root",
		},
		{
			"queues:\n  a: {guarantee: {cpu: 2}, maximum: {cpu: 1}}",
			":3: root.a is guaranteed 2 cpu, above the maximum of 1",
		},
		{
			"queues:\n  a: {guarantee: {cpu: 1}, queues: {b: {guarantee: {cpu: 2}}}}",
			":3: the children of root.a are guaranteed 2 cpu in all",
		},
		{
			"queues: " + strings.Repeat("{a: {queues: ", 20) + strings.Repeat("}}", 20),
			":2: queues are nested more than 16 deep",
		},
	} {
		text, want := test[0], test[1]
		if got := outcome(t, "version: 1\n"+text); !strings.Contains(got, "policy"+want) {
			t.Errorf("%s\nwant %s in:\n%s", text, want, got)
		}
	}
}

func FuzzRead(f *testing.F) {
	example, err := os.ReadFile("../../../../examples/queues.yaml")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(string(example))
	f.Add(everyKey)
	f.Add(pooled)
	f.Fuzz(func(t *testing.T, text string) { policytest.ReadText(t, text) })
}
