package yunikorn_test

import "testing"

const placementTree = "{name: default}, {name: a}, {name: teams, queues: [{name: red}]}"

// placements is rules for placementTree, with where they should put some jobs and the warnings that they should give.
var placements = []struct {
	name, rules string
	jobs        []job
	warnings    []string
}{
	{"no rules", "", []job{
		{queue: "A", want: "root.a"},
		{queue: "root.teams.red", want: "root.teams.red"},
		{queue: "teams.red", want: "root.default"},
		{queue: "teams", want: "root.default"},
		{namespace: "a", want: "root.default"},
	}, nil},
	{"provided", "{name: Provided, create: true}", []job{
		{queue: "x.y", want: "root.x_dot_y"},
		{queue: "root.x.y.Z", want: "root.x.y.z"},
		{queue: "no good", want: refused},
	}, nil},
	{"a full path skips the parent", "{name: provided, parent: {name: fixed, value: teams}}", []job{
		{queue: "red", want: "root.teams.red"},
		{queue: "root.a", want: "root.a"},
	}, nil},
	{"a user is never a path", "{name: user, create: true}", []job{
		{user: "root.a", want: "root.root_dot_a"},
		{user: "system:serviceaccount:ci:bot", want: "root.system:serviceaccount:ci:bot"},
	}, nil},
	{
		"the namespace's parent queue",
		"{name: tag, value: Namespace, create: true, parent: {name: tag, value: namespace.parentqueue}}",
		[]job{
			{namespace: "web", parentQueue: "teams", want: "root.teams.web"},
			{namespace: "web", parentQueue: "root.teams", want: "root.teams.web"},
			{namespace: "web", parentQueue: "missing", want: "root.default"},
			{namespace: "web", want: "root.default"},
			{namespace: "web", parentQueue: "a", want: refused},
		},
		nil,
	},
	{
		"created parents",
		"{name: user, create: true, parent: {name: tag, value: namespace, create: true, parent: {name: fixed, " +
			"value: x.y, create: true}}}",
		[]job{{user: "ann", namespace: "web", want: "root.x.y.web.ann"}}, nil,
	},
	{
		"a parent's filter",
		"{name: user, create: true, parent: {name: fixed, value: teams, filter: {groups: [dev]}}}",
		[]job{
			{user: "ann", groups: "dev", want: "root.teams.ann"},
			{user: "bo", want: "root.default"},
		},
		nil,
	},
	{
		"a value that is not used",
		"{name: user, value: teams}",
		[]job{{user: "a", want: "root.a"}},
		[]string{"1: no effect in a user rule"},
	},
	{
		"an unknown tag",
		"{name: tag, value: team, create: true},\n{name: user, create: true, parent: {name: tag, value: team}}",
		[]job{{user: "ann", namespace: "a", want: "root.default"}},
		[]string{"1: always skipped", "2: always skipped"},
	},
	{"a full path outlives a skipped parent", "{name: provided, parent: {name: tag, value: team}}", []job{
		{queue: "root.a", want: "root.a"},
		{queue: "a", want: "root.default"},
	}, []string{"1: always skipped"}},
	{"fixed rules that place nothing", `{name: fixed, value: "{user}", create: true},
		{name: fixed, value: root, create: true},
		{name: fixed, value: missing},
		{name: fixed, value: teams}`, []job{{user: "ann", want: "root.default"}},
		[]string{"1: not a valid queue name", "2: root is a parent", "3: is not in the policy", "4: is a parent"}},
	{
		"a path below a leaf",
		"{name: fixed, value: a.b, create: true}",
		[]job{{user: "ann", want: refused}},
		[]string{"1: root.a is a leaf"},
	},
	{
		"a name that begins with root",
		"{name: fixed, value: rootless, create: true}",
		[]job{{want: "root.rootless"}},
		[]string{"1: mistakes it for a full path"},
	},
	{
		"root as a parent",
		"{name: user, create: true, parent: {name: fixed, value: root}}",
		[]job{{user: "ann", want: "root.root.ann"}},
		[]string{"1: yields root.root"},
	},

	{"a user or a group", "{name: fixed, value: a, filter: {type: Allow, users: [a.n], groups: [dev, ops]}}", []job{
		{user: "a.n", want: "root.a"},
		{user: "ann", want: "root.default"},
		{user: "bo", groups: "web ops", want: "root.a"},
	}, nil},
	{"a pattern is not anchored", "{name: fixed, value: a, filter: {type: deny, groups: ['dev[0-9]']}}", []job{
		{groups: "mydev1s", want: "root.default"},
		{groups: "dev", want: "root.a"},
	}, nil},
	{"Deny allows", "{name: fixed, value: a, filter: {type: Deny, users: [ann]}}", []job{
		{user: "ann", want: "root.a"},
		{user: "bo", want: "root.default"},
	}, []string{`1: acts as "allow"`}},
	{
		"deny without lists",
		"{name: fixed, value: a, filter: {type: deny}}",
		[]job{{user: "ann", want: "root.default"}},
		[]string{"1: denies everyone"},
	},
	{
		"an allow list that loses all its names",
		"{name: fixed, value: a, filter: {users: [\n'a.*',\n1]}}",
		[]job{{user: "ann", want: "root.default"}},
		[]string{"1: always skipped", "2: sole entry", "3: not a valid user name"},
	},
	{
		"a deny list that loses all its names",
		"{name: fixed, value: a, filter: {type: deny, users: ['*',\n/ann/]}}",
		[]job{{user: "ann", want: "root.a"}},
		[]string{"1: sole entry", "2: not a valid user name"},
	},
}

func TestPlacement(t *testing.T) {
	for _, c := range placements {
		t.Run(c.name, func(t *testing.T) {
			wantPlaced(t, wantWarnings(t, withRules(c.rules, placementTree), c.warnings...), c.jobs...)
		})
	}
}

func TestACLTraps(t *testing.T) {
	const bot, bots = "system:serviceaccount:ci:bot", "system:serviceaccounts:ci"
	for _, c := range []struct {
		acl      string
		in, out  job
		warnings []string
	}{
		{" dev", job{groups: "dev"}, job{user: "dev"}, nil},
		{"ann, bo", job{groups: "bo"}, job{user: "bo"}, []string{`1: "bo" is read as groups`}},
		{"ann,*", job{user: "ann"}, job{user: "bo"}, []string{`1: "*" has no effect`}},
		{"ann,oidc:bo", job{user: "ann"}, job{user: "oidc:bo"}, []string{`1: the user "oidc:bo" has no effect`}},
		{
			"ann system:authenticated",
			job{user: "ann"},
			job{groups: "system:authenticated"},
			[]string{"1: has no effect"},
		},
		{bot, job{user: bot}, job{user: "bot"}, []string{"1: which YuniKorn drops"}},
		{" " + bots, job{groups: bots}, job{user: bots}, []string{"1: which YuniKorn drops"}},
	} {
		t.Run(c.acl, func(t *testing.T) {
			c.in.queue, c.in.want, c.out.queue, c.out.want = "a", "root.a", "a", refused
			wantPlaced(t, wantWarnings(t, withACL(c.acl), c.warnings...), c.in, c.out)
		})
	}
	wantPlaced(t, wantWarnings(t, withACL("ann *"), "1: lets everyone in"), job{user: "bo", queue: "a", want: "root.a"})
}

func TestEitherACLOfAnyAncestorLetsIn(t *testing.T) {
	p := wantWarnings(t,
		inPartition("queues: [{name: a, submitacl: ann, adminacl: bo, queues: [{name: b, submitacl: cy}, {name: c}]}]"))
	wantPlaced(t, p,
		job{user: "ann", queue: "root.a.b", want: "root.a.b"},
		job{user: "bo", queue: "root.a.b", want: "root.a.b"},
		job{user: "cy", queue: "root.a.b", want: "root.a.b"},
		job{user: "cy", queue: "root.a.c", want: refused})
}
