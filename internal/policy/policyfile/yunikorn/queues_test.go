package yunikorn_test

import (
	"testing"

	"github.com/allot-scheduler/allot/internal/policy/policyfile/policytest"
)

// accepted is files with what their queues should have, and all the warnings that they should give.
var accepted = []struct {
	name, text string
	want       queues
	warnings   []string
}{
	// Partitions and keys.
	{
		"a partition without a name is the default one",
		"checksum: 0A1B\npartitions: [{queues: []}]",
		queues{"root": "parent"}, nil,
	},
	{
		"other partitions",
		"partitions:\n- {name: gpu, queues: [{name: a}]}\n- {name: Default, queues: [{name: b, submitacl: '*'}]}",
		queues{"root.b": ""},
		[]string{`2: partition "gpu" has no effect`},
	},
	{"no default partition", "partitions:\n- {name: main, queues: [{name: a, submitacl: '*'}]}",
		queues{"root.a": ""}, []string{`2: allot uses "main"`}},
	{"keys without effect", inPartition("queues: [],\nusergroupresolver: {type: ldap},\nstatedumpfilepath: dump.txt"),
		nil, []string{`2: "usergroupresolver" has no effect`, `3: "statedumpfilepath" has no effect`}},
	{"unknown keys", inLeaf("\nresorces: {},\nmax: {vcore: 1},\npriority.offset: 1,\nweight: 2"), queues{"root.a": ""},
		[]string{
			`2: did you mean "resources"? (YuniKorn refuses this since 0.10)`,
			`3: below "resources"`,
			`4: below "properties"`,
			"5: the keys here are name, ",
		}},
	{
		"capitalised keys",
		inLeaf("\nmaxApplications: 3"),
		queues{"root.a": "jobs=3"},
		[]string{`2: is read as "maxapplications"`},
	},
	{
		"anchors and merges",
		belowRoot("&a {name: a, maxapplications: 2}, {<<: *a, name: b}"),
		queues{"root.b": "jobs=2"}, nil,
	},

	// The tree.
	{"parents", belowRoot("{name: A, parent: y}, {name: b, queues: [{name: 'c:#/@-_'}]}, {name: 7, queues: []}"),
		queues{"root.a": "parent", "root.b": "parent", "root.b.c:#/@-_": "", "root.7": ""}, nil},
	{
		"a parent that says it is none",
		inLeaf("queues: [{name: b}],\nparent: false"),
		queues{"root.a": "parent"},
		[]string{"2: is a parent"},
	},
	{"root with a sibling", inPartition("queues: [{name: a, submitacl: '*'},\n{name: Root, submitacl: '*'}]"),
		queues{"root.a": "", "root.root": ""}, []string{"2: this queue is root.root"}},
	{"no ACL anywhere", inPartition("queues: [\n{name: a}]"), nil, []string{"2: nobody may submit to root.a"}},
	{
		"maxapplications",
		inRoot("maxapplications: 0x10, queues: [{name: a, maxapplications: 16}]"),
		queues{"root": "parent jobs=16", "root.a": "jobs=16"}, nil,
	},
	{
		"maxapplications at its ends",
		belowRoot("{name: a, maxapplications: 0}, {name: b, maxapplications: 18446744073709551615}"),
		queues{"root.a": "", "root.b": "jobs=2147483647"}, nil,
	},
	{
		"maxapplications beyond the parent's",
		inRoot("maxapplications: 2, queues: [\n{name: a},\n{name: b, maxapplications: 3}]"),
		queues{"root.a": "", "root.b": "jobs=3"},
		[]string{"2: root.a has no maxapplications", "3: above its parent's 2"},
	},

	// Resources.
	{
		"quantities",
		inLeaf("resources: {guaranteed: {vcore: 500m, memory: 2 Gi}, max: {vcore: 1k, pods: 9, " +
			"ephemeral-storage: 1T, nvidia.com/gpu: 0}}"),
		queues{"root.a": "guarantee(cpu=500m memory=2Gi) max(cpu=1000 ephemeral-storage=1T nvidia.com/gpu=0 pods=9)"},
		nil,
	},
	{
		"resources that no pod has",
		inLeaf("resources: {max: {\ncpu: 4,\ngpu: 1}}"),
		queues{"root.a": ""},
		[]string{`2: calls it "vcore"`, `3: "gpu" has no effect`},
	},
	{"all zero", inLeaf("resources: {\nmax: {nvidia.com/gpu: 0},\nguaranteed: {vcore: 0}}"),
		queues{"root.a": ""}, []string{`2: "max" has no effect`, `3: "guaranteed" has no effect`}},
	{"a zero holds beside an ignored resource", inLeaf("resources: {max: {cpu: 4, nvidia.com/gpu: 0}}"),
		queues{"root.a": "max(nvidia.com/gpu=0)"}, []string{`1: calls it "vcore"`}},
	{
		"memory without a unit",
		inLeaf("resources: {max: {memory: 500000}}"),
		queues{"root.a": "max(memory=500k)"},
		[]string{"1: memory is in bytes"},
	},
	{"amounts that stand for no limit", inLeaf("resources: {max: {memory: 9223372036854775807,\nvcore: 9E}}"),
		queues{"root.a": "max(cpu=4611686018427387904m memory=4Ei)"}, []string{"1: is cut", "2: is cut"}},

	// Properties.
	{"orders", belowRoot(`{name: a, properties: {application.sort.policy: fair}, queues: [{name: fair},
		{name: fifo, properties: {application.sort.policy: fifo}},
		{name: b, properties: {application.sort.priority: Disabled}, queues: [{name: fair},
			{name: fifo, properties: {application.sort.policy: fifo}},
			{name: enabled, properties: {application.sort.priority: enabled}}]}]}`), queues{
		"root.a": "parent", "root.a.fair": "order[priority fair fifo]", "root.a.fifo": "",
		"root.a.b": "parent queueOrder[fair priority]", "root.a.b.fair": "order[fair priority fifo]",
		"root.a.b.fifo": "order[fifo priority]", "root.a.b.enabled": "order[priority fair fifo]",
	}, nil},
	{
		"stateaware",
		inLeaf("properties: {application.sort.policy: stateaware}"),
		queues{"root.a": ""},
		[]string{"1: stateaware means fifo"},
	},
	{
		"a bad value gives the default, not the parent's",
		inLeaf(`properties: {application.sort.policy: fair, application.sort.priority: disabled, preemption.delay: 5s},
		queues: [{name: b, properties: {application.sort.policy: Fair,
			application.sort.priority: off,
			priority.policy: wall,
			priority.offset: 2147483648,
			preemption.policy: never,
			preemption.delay: 0s,
			quota.preemption.delay: 10}}]`),
		queues{"root.a.b": ""},
		[]string{
			"2: means fifo", "3: means enabled", "4: means default", "5: means 0", "6: means default", "7: means 30s",
			"8: means never",
		},
	},
	{
		"properties without effect",
		inLeaf("properties: {priority.ofset: 1,\nowner: ann,\napplication.unschedasks.backoff: 5,\n" +
			"application.unschedasks.backoff.delay: 5s}"),
		queues{"root.a": ""},
		[]string{
			`1: did you mean "priority.offset"?`,
			`2: unknown property "owner"`,
			"3: never backs off",
			"4: never backs off",
		},
	},
	{
		"the lowest offset",
		inLeaf("properties: {priority.offset: -2147483648, priority.policy: FENCE}"),
		queues{"root.a": "offset=-2147483648 priorityFence"}, nil,
	},
	{
		"priority on root",
		inRoot("properties: {priority.offset: 5, priority.policy: fence}"),
		queues{"root": "parent"},
		[]string{"1: no effect on root"},
	},
	{"a child overrides disabled", inLeaf(`properties: {preemption.policy: disabled},
		queues: [{name: b}, {name: c, properties: {preemption.policy: fence}, queues: [{name: d}]}]`),
		queues{"root.a.b": "protected", "root.a.c": "parent preemptionFence", "root.a.c.d": ""}, nil},
	{
		"one warning while preemption is off, at its first line",
		inPartition(`preemption: {enabled: false}, queues: [{name: a, submitacl: "*",
		queues: [{name: b, properties: {preemption.policy: disabled, preemption.delay: 30s}},
			{name: c, properties: {preemption.policy: fence}}],
		properties: {preemption.delay: 5s}}]`),
		queues{"root.a.b": "protected", "root.a.c": ""},
		[]string{`3: "enabled: false"`},
	},
	{"a delay while preemption is off", inPartition(`preemption: {enabled: false},
		queues: [{name: a, submitacl: "*", properties: {preemption.delay: 5s}}]`), queues{"root.a": ""},
		[]string{`2: "enabled: false"`}},
	{"a quota delay, enabled further down", inPartition(`queues: [{name: a, submitacl: "*", properties: {
		quota.preemption.delay: 1m}}],
		preemption: {quotapreemptionenabled: true}`), queues{"root.a": "quotaDelay=1m0s"}, nil},
	{
		"a quota delay that is not enabled",
		inLeaf("properties: {quota.preemption.delay: 1m}"), nil,
		[]string{`1: without "quotapreemptionenabled"`},
	},

	// Templates.
	{"the nearest template applies whole", creating(`{name: a,
		childtemplate: {maxapplications: 3, properties: {priority.offset: 2, application.sort.policy: fair}, ` +
		`resources: {guaranteed: {vcore: 1}}},
		queues: [{name: leaf}, {name: heir, parent: true}, ` +
		`{name: own, parent: true, childtemplate: {resources: {max: {vcore: 2}}}}]}`), queues{
		"root.*": "", "root.a.leaf": "", "root.a.own.*": "max(cpu=2)",
		"root.a.heir.*": "guarantee(cpu=1) jobs=3 order[priority fair fifo] offset=2",
	}, nil},
	{
		"an empty template is none, but one of zeros counts",
		creating(`{name: a, childtemplate: {maxapplications: 3}, queues: [
		{name: empty, parent: true, childtemplate: {maxapplications: 0, properties: {}}},
		{name: zeros, parent: true, childtemplate: {resources: {max: {vcore: 0}}}}]}`),
		queues{"root.a.empty.*": "jobs=3", "root.a.zeros.*": ""},
		[]string{"2: it sets nothing", `3: "max" has no effect`},
	},
	{
		"created queues inherit no properties",
		creating(`{name: a, parent: true, properties: {priority.offset: 1, application.sort.policy: fair}},
		{name: b, parent: true, properties: {application.sort.policy: fair}, ` +
			`childtemplate: {properties: {application.sort.policy: fifo}}}`),
		queues{"root.a.*": "", "root.b.*": ""},
		[]string{"1: application.sort.policy does not reach the queues that rules create below root.a"},
	},
	{
		"a template on a leaf",
		creating("{name: a, childtemplate: {maxapplications: 3}}"),
		queues{"root.a": ""},
		[]string{"1: no effect on a leaf"},
	},
	{
		"a template that no rule uses",
		inRoot("childtemplate: {maxapplications: 3}"),
		queues{"root.*": ""},
		[]string{`1: no rule has "create"`},
	},
	{
		"a template that contradicts itself",
		creating("{name: a, parent: true, childtemplate: {resources: {guaranteed: {vcore: 4}, max: {vcore: 2}}}}"),
		queues{"root.a.*": "guarantee(cpu=2) max(cpu=2)"},
		[]string{"1: the guarantee of 4 vcore is lowered"},
	},
	{
		"a quota delay in a template",
		creating("{name: a, parent: true, childtemplate: {properties: {quota.preemption.delay: 1m}}}"),
		queues{"root.a.*": ""},
		[]string{`1: without "quotapreemptionenabled"`, "1: no effect in a template"},
	},

	// Limits.
	{
		"limits",
		inLeaf(`limits: [{limit: named, users: [ann, "system:serviceaccount:ci:bot"], groups: [dev], ` +
			`maxresources: {vcore: 2, nvidia.com/gpu: 0}},
		{limit: null, users: ["*"], groups: ["*"], maxapplications: 1}]`),
		queues{"root.a": "limit[ann system:serviceaccount:ci:bot][dev] max(cpu=2 nvidia.com/gpu=0) limit[*][*] jobs=1"},
		nil,
	},
	{
		"the partition's limits are root's",
		inPartition("queues: [], limits: [{users: [ann], maxapplications: 1}]"),
		queues{"root": "parent limit[ann][] jobs=1"}, nil,
	},
	{
		"the same limits twice",
		inPartition("limits: [{users: [ann], maxapplications: 1}],\n" +
			"queues: [{name: root, limits: [{users: [ann], maxapplications: 1}]}]"),
		queues{"root": "parent limit[ann][] jobs=1"}, nil,
	},
	{
		"root's limits beat the partition's",
		inPartition("limits: [{users: [ann], maxapplications: 1}],\n" +
			"queues: [{name: root, limits: [{users: [ann], maxapplications: 2}]}]"),
		queues{"root": "parent limit[ann][] jobs=2"},
		[]string{"1: root has others, on line 2"},
	},
	{
		"a name twice",
		inLeaf("limits: [{users: [ann], maxapplications: 1},\n" +
			"{users: [ann, bo], groups: [ann], maxapplications: 2},\n{users: [bo], maxapplications: 3}]"),
		queues{"root.a": "limit[ann][] jobs=1 limit[bo][ann] jobs=2"},
		[]string{`2: user "ann" already has a limit on line 1`, `3: user "bo" already`},
	},
	{
		"a name after the wildcard",
		inLeaf("limits: [{users: ['*'], maxapplications: 1},\n{users: [ann], maxapplications: 2}]"),
		queues{"root.a": "limit[*][] jobs=1 limit[ann][] jobs=2"},
		[]string{`2: comes after "*"`},
	},
	{
		"only the group wildcard",
		inLeaf("limits: [{groups: ['*'], maxapplications: 1}]"),
		queues{"root.a": "limit[][*] jobs=1"},
		[]string{"1: one pool for everyone"},
	},
	{"a limit of zeros", inLeaf("limits: [{users: [ann], maxresources: {vcore: 0}, maxapplications: 1}]"),
		queues{"root.a": "limit[ann][] jobs=1"}, []string{`1: "maxresources" has no effect`}},
	{
		"a limit on nothing still exempts from the wildcard",
		inLeaf("limits: [{users: [ann], maxresources: {cpu: 4}}, {users: ['*'], maxapplications: 1}]"),
		queues{"root.a": "limit[ann][] jobs=2147483647 limit[*][] jobs=1"},
		[]string{`1: calls it "vcore"`},
	},
	{
		"limits above the queue's own",
		inLeaf(`maxapplications: 2, resources: {max: {vcore: 4}}, ` +
			`limits: [{users: [ann], maxapplications: 2, maxresources: {vcore: 4}},
		{users: [bo], maxresources: {vcore: 8}},
		{users: [cy], maxapplications: 3}]`),
		nil,
		[]string{"2: 8 vcore, above the 4 that root.a has", "3: 3 applications, above the 2 that root.a has"},
	},
	{
		"limits above an ancestor's",
		inRoot(`limits: [{users: [ann, bo], maxresources: {vcore: 4}}, ` +
			`{users: ["*"], maxresources: {vcore: 1}, maxapplications: 5}],
		queues: [{name: a, queues: [{name: b, limits: [{users: [ann], maxresources: {vcore: 4}},
			{users: [bo], maxresources: {vcore: 5}},
			{users: [cy], maxresources: {vcore: 2}},
			{users: [di], maxresources: {vcore: 1}}]}]}]`),
		nil,
		[]string{
			`3: user "bo" is allowed 5 vcore, above the 4 that root gives user "bo"`,
			`4: user "cy" is allowed 2 vcore, above the 1 that root gives user "*"`,
			"5: any number of applications, above the 5",
		},
	},
}

func TestAcceptedFiles(t *testing.T) {
	for _, c := range accepted {
		t.Run(c.name, func(t *testing.T) { wantQueues(t, wantWarnings(t, c.text, c.warnings...), c.want) })
	}
}

func TestCreatedParentsHaveOnlyTheTemplate(t *testing.T) {
	for _, property := range []string{
		"application.sort.priority: disabled", "preemption.policy: fence", "priority.offset: 3",
	} {
		p := mustRead(t,
			creating("{name: a, parent: true, childtemplate: {maxapplications: 2}, properties: {"+property+"}}"))
		created := policytest.Find(t, p, "root.a").CreatedParent().CreatedParent()
		if got := settings(created) + ", " + settings(created.Template); got != "parent, jobs=2" {
			t.Errorf("below %s: got %q", property, got)
		}
	}
}
