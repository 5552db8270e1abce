package yunikorn_test

import (
	"strings"
	"testing"
)

// refusedFiles is files with all the errors that they should give.
var refusedFiles = []struct {
	name, text string
	errors     []string
}{
	{"no partitions", "partitions: []", []string{`1: "partitions" is empty`}},
	{"partitions that are no list", "partitions: {name: default}", []string{"1: must be a list"}},
	{"a partition that is a word", "partitions: [default]", []string{"1: must be keys and values"}},
	{
		"no queues",
		"partitions:\n- name: default\n- name: gpu",
		[]string{`2: partition "default" has no "queues"`, `3: partition "gpu" has no "queues"`},
	},
	{
		"two default partitions",
		"partitions:\n- {queues: []}\n- {name: DEFAULT, queues: []}",
		[]string{"3: already declared on line 2"},
	},
	{
		"root as a partition",
		"partitions:\n- name: default\n  queues:\n- name: root\n  queues: [{name: a}]",
		[]string{`4: "root" is indented as a partition`},
	},
	{
		"a later queue as a partition",
		"partitions:\n- name: default\n  queues: [{name: a}]\n- name: b\n  submitacl: ann",
		[]string{`4: "b" is indented as a partition`},
	},
	{
		"node sorting",
		inPartition("queues: [], nodesortpolicy: {type: BinPacking, resourceweights: {\nvcore: -1,\nmemory: NaN}}"),
		[]string{"1: in lower case", "2: at least 0", "3: at least 0"},
	},
	{"a key in two spellings", inLeaf("maxapplications: 1,\nmaxApplications: 2"), []string{"2: already set on line 1"}},

	{"resources on root", inRoot("\nresources: {max: {vcore: 1}}"), []string{"2: root cannot have resources"}},
	{"names", belowRoot("{name: a.b},\n{name: a b},\n{parent: true},\n{name: " + strings.Repeat("x", 65) + "},\nword"),
		[]string{
			"1: 1 to 64 letters", "2: 1 to 64 letters", `3: has no "name"`, "4: 1 to 64 letters",
			"5: must be keys and values",
		}},
	{"a name twice", belowRoot("{name: a},\n{name: A}"), []string{"2: root.a is already declared on line 1"}},
	{
		"errors below a bad name",
		belowRoot("{name: a.b, queues: [{name: c},\n{name: c}]}"),
		[]string{"1: not a valid queue name", "2: already declared"},
	},
	{
		"wrong types",
		inLeaf("parent: maybe,\nmaxapplications: -1,\nproperties: {priority.offset: [1]},\nqueues: {name: b}"),
		[]string{"1: true or false", "2: must be a whole number", "3: a single value", "4: must be a list"},
	},
	{
		"too deep",
		belowRoot(strings.Repeat("{name: a, queues: [", 17) + strings.Repeat("]}", 17)),
		[]string{"1: more than 16 deep"},
	},

	{"quantities", inLeaf(`resources: {max: {vcore: 1.5,
		memory: 0.5Gi,
		pods: 1K,
		nvidia.com/gpu: 500m,
		ephemeral-storage: 50%,
		hugepages-2Mi: -1,
		example.com/a: 9223372036854775808,
		example.com/b: null}}`),
		[]string{
			"1: write 1500m", "2: write 512Mi", "3: unknown unit", "4: unknown unit", "5: not a quantity",
			"6: negative", "7: too large", "8: no amount",
		}},
	{
		"a quantity in a template",
		inRoot("childtemplate: {resources: {max: {vcore: many}}}"),
		[]string{`1: vcore "many" is not a quantity`},
	},
	{
		"a guarantee above the max",
		inLeaf("resources: {guaranteed: {vcore: 2}, max: {vcore: 1}}"),
		[]string{"1: above the maximum"},
	},
	{
		"a max above an ancestor's",
		inLeaf("resources: {max: {vcore: 1}}, queues: [{name: b, queues: [\n" +
			"{name: c, resources: {max: {vcore: 2}}}]}]"),
		[]string{"2: above the 1 of root.a"},
	},
	{
		"guarantees above the parent's",
		inLeaf("resources: {guaranteed: {vcore: 3}}, queues: [&b {name: b, " +
			"resources: {guaranteed: {vcore: 2}}}, {<<: *b, name: c}]"),
		[]string{"1: the children of root.a are guaranteed 4"},
	},

	{
		"ACLs",
		inLeaf("submitacl: 'ann  dev',\nadminacl: [ann]"),
		[]string{"1: more than one blank", "2: must be one text"},
	},
	{"limits", inLeaf(`limits: [{maxapplications: 1},
		{users: [ann]},
		{users: [bo], maxresources: {vcore: 0}},
		{users: ["dev*"], maxapplications: 1},
		{groups: [a@b], maxapplications: 1},
		{users: cy, maxapplications: 1},
		{users: [di], maxresources: {vcore: x}},
		word]`), []string{
		`1: needs "users" or "groups"`, `2: needs "maxresources"`, `3: needs "maxresources"`,
		"4: is not a valid user name", "5: is not a valid group name",
		"6: must be a list", "7: not a quantity", "8: must be keys and values",
	}},
	{"rules", withRules(`{create: true},
		{name: group},
		{name: fixed},
		{name: user, parent: {name: tag}},
		{name: fixed, value: root.a, parent: {name: user}},
		provided`, "{name: a}"), []string{
		`1: has no "name"`, "2: one of provided, user, tag, fixed", `3: a fixed rule needs a "value"`,
		`4: a tag rule needs a "value"`,
		"5: cannot have a parent rule", "6: must be keys and values",
	}},
	{"filters", withRules(`{name: user, filter: {type: block}},
		{name: user, filter: {users: ["user[a-z"]}},
		{name: user, filter: {users: ["*"]}},
		{name: user, filter: {groups: [123]}}`, ""),
		[]string{"1: allow or deny", "2: missing closing ]", `3: write ".*"`, "4: neither a group name nor"}},
}

func TestRefusedFiles(t *testing.T) {
	for _, c := range refusedFiles {
		t.Run(c.name, func(t *testing.T) { wantErrors(t, c.text, c.errors...) })
	}
}
