package yunikorn_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policy/policyfile"
	"github.com/allot-scheduler/allot/internal/policy/policyfile/policytest"
	"github.com/allot-scheduler/allot/internal/policy/policyfile/yunikorn"
	"github.com/allot-scheduler/allot/internal/text/diag"
)

const examplePath = "../../../../examples/yunikorn-queues.yaml"

func TestDefaultIsAQueueForEachNamespace(t *testing.T) {
	const want = `version: 1
nodes:
  choice: spread
  weights: {cpu: 1, memory: 1}
preemption:
  fenceAtMaximum: true
  overshoot: false
  moves: false
firstTaskPlacesJob: true
drainDropped: true
placement:
  - {queue: '{namespace}', create: true, names: flat, final: [invalid]}
  - {queue: root.default}
submit: everyone
queueOrder: [priority, fair]
shareBy: guarantee
createDepth: 16
queues: {}
`
	writtenOut := wantWarnings(t, withRules("{name: tag, value: namespace, create: true}", ""))
	for _, p := range []*policy.Policy{yunikorn.Default(), writtenOut} {
		if got := policytest.Convert(t, p); got != want {
			t.Errorf("got\n%s", got)
		}
	}
}

func TestConversionRepeatsNothingThatIsInherited(t *testing.T) {
	p := wantWarnings(t,
		belowRoot("{name: a, properties: {application.sort.policy: fair}, queues: [{name: b}, {name: c}]}"))
	got := policytest.Convert(t, p)
	if strings.Count(got, "shareBy") != 1 || !strings.HasSuffix(got, "      b: {}\n      c: {}\n") {
		t.Errorf("got\n%s", got)
	}
}

func TestPartitionSettings(t *testing.T) {
	for _, c := range []struct {
		keys, want string
		warnings   []string
	}{
		{keys: "nodesortpolicy: {type: fair}", want: "spread map[cpu:1 memory:1] guarantee false"},
		{
			keys: "nodesortpolicy: {type: binpacking, resourceweights: {}}",
			want: "binpack map[cpu:1 memory:1] guarantee false",
		},
		{
			keys: "nodesortpolicy: {resourceweights: {vcore: 4, nvidia.com/gpu: 0.5}}",
			want: "spread map[cpu:4 nvidia.com/gpu:0.5] guarantee false",
		},
		{
			keys: "nodesortpolicy: {resourceweights: {vcore: 4e9, memory: 1e9}}",
			want: "spread map[cpu:1e+06 memory:250000] guarantee false",
		},
		{
			"nodesortpolicy: {resourceweights: {cpu: 1}}",
			"spread map[] guarantee false",
			[]string{`1: "cpu" has no effect`},
		},
		{keys: "preemption: {enabled: n}", want: "spread map[cpu:1 memory:1]  false"},
		{keys: "preemption: {quotapreemptionenabled: true}", want: "spread map[cpu:1 memory:1] guarantee true"},
	} {
		t.Run(c.keys, func(t *testing.T) {
			p := wantWarnings(t, inPartition("queues: [], "+c.keys), c.warnings...)
			got := fmt.Sprintf("%s %v %s %t",
				p.Nodes.Strategy, p.Nodes.Weights, p.Preemption.Reclaim, p.Preemption.LoweredMaximum)
			if got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestExampleIsClean(t *testing.T) {
	text, err := os.ReadFile(examplePath)
	if err != nil {
		t.Fatal(err)
	}
	wantPlaced(t, wantWarnings(t, string(text)),
		job{user: "ana", groups: "analysts", queue: "root.analytics.etl", want: "root.analytics.etl"},
		job{user: "bo", queue: "root.analytics.etl", namespace: "web", want: "root.namespaces.web"})
}

func TestRealFiles(t *testing.T) {
	const directory = "../../../../../shared/configs/yunikorn"
	if _, err := os.Stat(directory); err != nil {
		t.Skip("the collection of real policy files is not beside this checkout")
	}
	for name, c := range map[string]struct {
		warnings, errors []string
		queues           queues
		jobs             []job
	}{
		"child-templates.yaml": {queues: queues{
			"root.parent.*":     "max(cpu=21 memory=610G)",
			"root.notemplate.*": "guarantee(cpu=1 memory=1G) max(cpu=20 memory=600G) jobs=10",
		}},
		"filters-maxapplications.yaml": {
			warnings: []string{`31: "dev*" has no effect`, `33: "123" has no effect`},
			queues:   queues{"root.spark": "parent max(cpu=4 memory=4G) jobs=10"},
			jobs: []job{
				{user: "john", namespace: "spark", want: "root.spark.john"},
				{user: "ann", groups: "dev1", namespace: "spark", want: refused},
			},
		},
		"gpu-preemption-fence.yaml": {
			queues: queues{"root.sandbox.tenants": "parent preemptionFence delay=5s"},
		},
		"policy-group-helm-values.yaml": {errors: []string{`12: "root" is indented as a partition`}},
		"priority-fence-configmap.yaml": {
			queues: queues{"root.tenants": "parent priorityFence", "root.system.low-priority": "offset=-1000"},
			jobs: []job{
				{user: "ann", groups: "admin", queue: "root.system.high-priority", want: "root.system.high-priority"},
				{user: "admin", queue: "root.system.high-priority", want: refused},
			},
		},
		"spark-teams-helm-values.yaml": {
			queues: queues{"root.emr": "parent guarantee(cpu=250 memory=1T) max(cpu=500000 memory=4P)"},
			jobs:   []job{{queue: "misspelt", want: "root.default"}},
		},
		"tenants-backfill-configmap.yaml": {
			queues: queues{
				"root.tenants.backfill": "guarantee(cpu=2 memory=8G) max(cpu=384 memory=1536G) offset=-9999 delay=5s",
			},
		},
		"two-partitions-limits.yaml": {
			warnings: []string{
				"48: nobody may submit to root.advertisement",
				`72: partition "gpu" has no effect`,
			},
			queues: queues{"root": "parent limit[user1][] max(cpu=10 memory=10G) limit[][sandbox] jobs=10"},
			jobs:   []job{{user: "ann", groups: "sandbox", queue: "sandbox", want: "root.sandbox.ann"}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			text, err := os.ReadFile(filepath.Join(directory, name))
			if err != nil {
				t.Fatal(err)
			}
			if c.errors != nil {
				wantErrors(t, string(text), c.errors...)
				return
			}
			p := wantWarnings(t, string(text), c.warnings...)
			wantQueues(t, p, c.queues)
			wantPlaced(t, p, c.jobs...)
		})
	}
}

// wide returns a file with that many leaves, each of which has a limit that is compared with a limit on root.
func wide(leaves int) string {
	var users, queues strings.Builder
	for i := range leaves {
		fmt.Fprintf(&users, "u%d, ", i)
		fmt.Fprintf(&queues, "{name: q%d, resources: {max: {vcore: 4}}, "+
			"limits: [{users: [u%[1]d], maxapplications: 1}]},\n", i)
	}
	return inRoot("limits: [{users: [" + users.String() + "], maxapplications: 2}], queues: [" + queues.String() + "]")
}

// readOnly leaves out the round trip, which would take most of the time for a large file.
func readOnly(text string) (*policy.Policy, *diag.Report) {
	report := &diag.Report{Files: diag.Memory(map[string]string{"policy": text})}
	return policyfile.Read(policyfile.Source{Path: "policy"}, report), report
}

func TestTheLargestTreeIsRead(t *testing.T) {
	p, report := readOnly(wide(policy.MaxQueues - 1))
	if p == nil || len(p.Root.Children) != policy.MaxQueues-1 || len(report.Warnings()) > 0 {
		t.Errorf("got the error %v and %d warnings", report.Err(), len(report.Warnings()))
	}
}

func TestAliasesCannotMultiplyQueuesPastTheLimit(t *testing.T) {
	list := "[]"
	for depth := range 5 {
		list = fmt.Sprintf("[{name: first, queues: &list%d %s}", depth, list)
		for i := range 9 {
			list += fmt.Sprintf(", {name: q%d, queues: *list%d}", i, depth)
		}
		list += "]"
	}
	wantErrors(t, inRoot("queues: "+list), "1: more than 100000 queues")
}

func BenchmarkRead(b *testing.B) {
	for _, leaves := range []int{1000, 10_000, policy.MaxQueues - 1} {
		text := wide(leaves)
		b.Run(fmt.Sprint(leaves), func(b *testing.B) {
			for b.Loop() {
				readOnly(text)
			}
		})
	}
}

// FuzzRead requires that any text is either refused, or read into a policy that survives conversion.
func FuzzRead(f *testing.F) {
	for _, c := range accepted {
		f.Add(c.text)
	}
	for _, c := range refusedFiles {
		f.Add(c.text)
	}
	for _, c := range placements {
		f.Add(withRules(c.rules, placementTree))
	}
	f.Fuzz(func(t *testing.T, text string) {
		if p, _ := policytest.ReadText(t, text); p != nil {
			origin := policy.Origin{User: "ann", Groups: []string{"dev"}, Requested: "a", Namespace: "web"}
			if path, refusal := policy.NewPlacer(p).Place(origin, nil); refusal == nil && !policy.IsFullPath(path) {
				t.Errorf("a job is placed in %q", path)
			}
		}
	})
}
