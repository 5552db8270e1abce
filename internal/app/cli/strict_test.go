package cli

import (
	"strings"
	"testing"
)

// checked returns what allot check --strict prints, with its columns one blank apart, and whether it has passed.
func checked(t *testing.T, policy string, flags ...string) (output string, passed bool) {
	stdout, stderr, status := run(t, append([]string{"check", "--strict", policy}, flags...)...)
	return spaced(stdout + stderr), status == StatusOK
}

func yuniKornQueue(keys string) string {
	return "partitions: [{name: default, queues: [{name: root, submitacl: '*', queues: [\n{name: a, " + keys + "}]}]}]"
}

func properties(pairs ...string) string {
	text := "<configuration>"
	for ; len(pairs) > 0; pairs = pairs[2:] {
		text += "\n<property><name>yarn." + pairs[0] + "</name><value>" + pairs[1] + "</value></property>"
	}
	return text + "</configuration>"
}

func TestCheckShowsPreemptionInEveryDialect(t *testing.T) {
	const fair = `<allocations><queue name="a"><minSharePreemptionTimeout>60</minSharePreemptionTimeout>
		<fairSharePreemptionTimeout>120</fairSharePreemptionTimeout>
		<allowPreemptionFrom>false</allowPreemptionFrom></queue></allocations>`
	capacity := []string{"scheduler.capacity.root.queues", "a", "scheduler.capacity.root.a.capacity", "100"}
	for name, test := range map[string]struct{ args, wants []string }{
		"YuniKorn": {[]string{"testdata/preemption-settings.yaml"}, []string{
			"Preemption: on reclaim: a queue may evict to reach its guarantee",
			"root.web 5m0s for its guarantee fenced - root.db 30s for its guarantee - protected",
		}},
		"allot": {[]string{file(t, `version: 1
preemption: {within: priority, loweredMaximum: true, maxGracePeriod: 2m}
queues:
  a:
    maximum: {cpu: 1}
    eviction: {fence: true, maximumDelay: 1h}
    queues: {b: {eviction: {minimumRun: 3m, withinDelay: never}}}`)}, []string{
			"by priority", "loweredMaximum:", "at most 2m0s to terminate", "root.a 1h0m above its maximum fenced -",
			"root.a.b 30s for its guarantee, never within the queue - a pod is protected for its first 3m0s",
		}},
		"off": {
			[]string{file(t, "version: 1\npreemption: {reclaim: none, daemons: false}")},
			[]string{"Preemption: off Placement"},
		},
		"dry run": {
			[]string{file(t, "version: 1\npreemption: {dryRun: true}")},
			[]string{"Preemption: a dry run", "root.(created) 30s"},
		},
		"Fair": {
			[]string{file(t, fair), "--settings", file(t, properties("scheduler.fair.preemption", "true"))},
			[]string{
				"Preemption: on", "more than 80% of the cluster",
				"root.a 1m0s for its guarantee, 2m0s for 50% of its fair share - protected",
			},
		},
		"Capacity": {
			[]string{file(t, properties(append(capacity,
				"resourcemanager.scheduler.monitor.enable", "true",
				"scheduler.capacity.root.a.disable_preemption", "true")...))},
			[]string{
				"Preemption: on", "ideal allocation", "every 3s takes 20% of a queue's excess",
				"warning: 15s is added", "- protected",
			},
		},
		"Capacity without its monitor": {[]string{file(t, properties(capacity...))}, []string{"Preemption: off"}},
	} {
		got, _ := checked(t, test.args[0], test.args[1:]...)
		for _, want := range test.wants {
			if !strings.Contains(got, want) {
				t.Errorf("%s: want %q in\n%s", name, want, got)
			}
		}
	}
}

func TestStrictTellsMisspeltResourcesFromRealOnes(t *testing.T) {
	dialects := func(name string) map[string][]string {
		return map[string][]string{
			"maximum":  {file(t, "version: 1\nqueues: {a: {maximum: {"+name+": 4194304}}}")},
			"limit":    {file(t, "version: 1\nlimits: [{users: [ann], maximum: {"+name+": 4194304}}]")},
			"shareOn":  {file(t, "version: 1\nshareOn: ["+name+"]")},
			"YuniKorn": {file(t, yuniKornQueue("resources: {max: {"+name+": 4194304}}"))},
			"Fair": {
				file(t, "<allocations>\n<queue name='a'>"+
					"<maxResources>vcores=1, memory-mb=1024, yarn.io/gpu=4194304</maxResources></queue></allocations>"),
				"--resource-name", "yarn.io/gpu=" + name,
			},
		}
	}
	for name := range strings.FieldsSeq(`nvidia.com/gpus nvidia.com/GPU nvida.com/gpu nvidia.com/gup nvidia.io/gpu
		nvidia/gpu amd.com/gpus google.com/tpus requests.nvidia.com/gpu nvidia.com/mig-1g-5gb hugepages-2mi
		gpu.nvidia.com.deviceclass.resource.k8s.io/devices`) {
		for where, args := range dialects(name) {
			got, passed := checked(t, args[0], args[1:]...)
			if passed || !strings.Contains(got, `warning: "`+name+`" is probably misspelt`) {
				t.Errorf("%s in %s: got %s", name, where, got)
			}
		}
	}
	for name := range strings.FieldsSeq(`nvidia.com/gpu amd.com/gpu nvidia.com/mig-1g.10gb nvidia.com/mig-1g.5gb.me
		nvidia.com/gpu.shared nvidia.com/vgpu nvidia.com/gpumem nvidia.com/A100 example.com/gpu intel.com/gpu
		rdma/hca hugepages-2Mi aws.amazon.com/neuroncore`) {
		for where, args := range dialects(name) {
			if got, passed := checked(t, args[0], args[1:]...); !passed {
				t.Errorf("%s in %s: got %s", name, where, got)
			}
		}
	}
}

func TestStrictFailsForAmountsInTheWrongUnit(t *testing.T) {
	const inBytes = " is in bytes, so this is less than 1Mi"
	const inPool = "version: 1\npools: {p: {selector: {a: b}}}\ninPools: "
	for _, test := range []struct{ policy, want string }{
		{"version: 1\nqueues:\n  a:\n    guarantee: {memory: 128}", ":4: warning: memory" + inBytes},
		{"version: 1\nmaximum: {ephemeral-storage: 500}", ":2: warning: ephemeral-storage" + inBytes},
		{"version: 1\nlargestTask: {memory: 64k}", ":2: warning: memory" + inBytes},
		{inPool + "{p: {maximum: {memory: 8}}}", ":3: warning: memory" + inBytes},
		{"version: 1\nmaximum: {cpu: 500M}", `:2: warning: "500M" is 500000000 cores`},
		{"version: 1\nmaximum: {nvidia.com/gpu: 16Gi}", `:2: warning: "16Gi" is 17179869184 devices`},
		{yuniKornQueue("resources: {max: {hugepages-2Mi: 128}}"), ":2: warning: hugepages-2Mi" + inBytes},
		{yuniKornQueue("resources: {max: {vcore: 4Gi}}"), `:2: warning: "4Gi" is 4294967296 cores`},
		{"version: 1\nmaximum: {memory: 0, cpu: 500m, ephemeral-storage: 1Mi}", ""},
	} {
		wantWarning(t, test.want, test.policy)
	}
}

// wantWarning fails unless allot check --strict refuses a policy with a warning or, if want is empty, accepts it.
func wantWarning(t *testing.T, want, policy string, flags ...string) {
	t.Helper()
	got, passed := checked(t, file(t, policy), flags...)
	if passed != (want == "") || !strings.Contains(got, want) {
		t.Errorf("%s\ngot %s", policy, got)

	}
}

func TestStrictComparesAnOmittedPoolWithTheWholeCluster(t *testing.T) {
	const policy = "version: 1\nqueues: {a: {inPools: {t4: {guarantee: {nvidia.com/gpu: 20}}}}}\n"
	const want = "root.a is guaranteed 20 nvidia.com/gpu in the pool t4, above the 16 that --cluster gives"
	wantWarning(t, want, policy+"pools: {t4: {selector: {gpu: t4}}}", "--cluster", "nvidia.com/gpu=16")
	wantWarning(t, "", policy+"pools: {t4: {selector: {gpu: t4}, separate: true}}", "--cluster", "nvidia.com/gpu=16")
}

func TestStrictAddsSharesToTheAmountsDeeperInTheTree(t *testing.T) {
	const excess = "the children of root are guaranteed "
	for queues, want := range map[string]string{
		"a: {queues: {b: {guarantee: {cpu: 60}}}}, c: {guarantee: {cpu: 50%}}": excess + "110 cpu",
		"a: {queues: {b: {guarantee: {cpu: 60}}}}, c: {guarantee: {cpu: 1w}}":  excess + "160 cpu",
		"a: {queues: {b: {guarantee: {cpu: 50}}}}, c: {guarantee: {cpu: 50%}}": "",
		"a: {guarantee: {cpu: 60}}, b: {guarantee: 50%}, c: {guarantee: 1w}":   "",
		"a: {guarantee: 33.34%}, b: {guarantee: 66.67%}":                       "",
	} {
		wantWarning(t, want, "version: 1\nqueues: {"+queues+"}", "--cluster", "cpu=100")
	}
}

func TestStrictFailsForWhatTheClusterLacks(t *testing.T) {
	const cluster = "cpu=100,nvidia.com/gpu=32,nvidia.com/gpu@a100=16"
	inPool := func(size string) string { return "{inPools: {a100: {guarantee: " + size + "}}}" }
	const pools = "version: 1\npools: {a100: {selector: {gpu: a100}}, t4: {selector: {gpu: t4}}}\n"
	for _, test := range []struct{ queues, want string }{
		{
			"a: " + inPool("{nvidia.com/gpu: 17}"),
			":4: warning: root.a is guaranteed 17 nvidia.com/gpu in the pool a100, above the 16 that --cluster gives",
		},
		{
			"a: " + inPool("{nvidia.com/gpu: 9}") + ", b: {queues: {c: " + inPool("{nvidia.com/gpu: 8}") + "}}",
			"the children of root are guaranteed 17 nvidia.com/gpu in the pool a100",
		},
		{"a: {guarantee: {cpu: 101}}", "root.a is guaranteed 101 cpu, above the 100"},
		{"a: {guarantee: {cpu: 101}}, b: {guarantee: {cpu: 1}}", "has 1 warning,"},
		{
			"a: {guarantee: {cpu: 60}}, b: {guarantee: 50% of cluster}",
			"the children of root are guaranteed 110 cpu, above the 100",
		},
		{"a: {shareBy: capacity, queues: {b: {guarantee: {cpu: 101}}}}", "root.a.b is guaranteed 101 cpu"},
		{
			"a: {guarantee: 10%, queues: {b: {guarantee: {cpu: 11}}}}",
			"the children of root.a are guaranteed 11 cpu, above the 10 that it is guaranteed",
		},
		{"a: {maximum: {example.com/fpga: 1}}", "root.a names example.com/fpga, and --cluster has none"},
		{"a: " + inPool("{amd.com/gpu: 1}"), "root.a names amd.com/gpu in the pool a100, and --cluster has none"},

		{queues: "a: " + inPool("{nvidia.com/gpu: 16}") +
			", b: {guarantee: {cpu: 100, memory: 1Ti}, maximum: {cpu: 500, amd.com/gpu: 0}}"},
		{queues: "a: {guarantee: 33.34% of cluster}, b: {guarantee: 66.67% of cluster}"},
		{queues: "a: {inPools: {t4: {guarantee: {nvidia.com/gpu: 8}}}}"},
	} {
		wantWarning(t, test.want, pools+"queues:\n  {"+test.queues+"}", "--cluster", cluster)
	}
}
