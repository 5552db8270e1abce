package yunikorn_test

// The situations and results in this file are those of the tests in apache/yunikorn-core at be3bb487, below pkg.
// Each case bears the name of its source.

import (
	"fmt"
	"testing"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policy/policyfile/policytest"
)

func TestPlacementAsAtHome(t *testing.T) {
	const (
		tree = "{name: testqueue}, {name: test_dot_user}, {name: testchild}, " +
			"{name: testparent, queues: [{name: testchild}]}"
		guarded = `{name: testparent, submitacl: "*", queues: [{name: testchild}]}, ` +
			`{name: fixed, submitacl: "other-user ", parent: true}`
		mixed = `{name: provided, submitacl: "*"}, {name: acldeny, submitacl: " "}, ` +
			`{name: parent, parent: true, submitacl: "*"}`
		fallback = "{name: provided}, {name: tag, value: namespace, create: true}"
	)
	closed := func(rules, acl, queues string) string {
		return inPartition(fmt.Sprintf("placementrules: [%s], queues: [{name: root, submitacl: %q, queues: [%s]}]",
			rules, acl, queues))
	}
	filtered := func(filter string) string {
		return withRules("{name: fixed, value: testqueue, filter: "+filter+"}", tree)
	}

	// All are in scheduler/placement.
	for _, c := range []struct {
		source, text string
		jobs         []job
	}{
		{
			"TestManagerPlaceApp",
			closed("{name: user, parent: {name: fixed, value: testparent}}, {name: provided, create: true}", "",
				guarded),
			[]job{
				{user: "testchild", want: "root.testparent.testchild"},
				{user: "other-user", want: refused},
				{user: "other-user", queue: "root.fixed.leaf", want: "root.fixed.leaf"},
				{user: "unknown-user", queue: "root.fixed.other", want: refused},
				{user: "other-user", queue: "root.fixed", want: refused},
			},
		},
		{
			"TestManagerPlaceApp_Error",
			closed("{name: user, parent: {name: user, parent: {name: fixed, value: testparent}}}", "", guarded),
			[]job{{user: "testchild", want: refused}},
		},
		{"TestForcePlaceApp without root.default", closed(fallback, "any-user", mixed), []job{
			{user: "any-user", want: refused},
			{user: "any-user", queue: "provided", want: "root.provided"},
			{user: "any-user", queue: "root.parent", want: refused},
			{user: "deny-user", queue: "root.acldeny", want: refused},
			{user: "any-user", queue: "unknown", namespace: "namespace", want: "root.namespace"},
			{user: "deny-user", queue: "unknown", namespace: "namespace", want: refused},
		}},
		{
			"TestForcePlaceApp with root.default",
			closed(fallback, "any-user", mixed+`, {name: default, submitacl: "*"}`),
			[]job{
				{user: "any-user", want: "root.default"},
				{user: "any-user", queue: "root.parent", want: "root.default"},
				{user: "deny-user", queue: "root.acldeny", want: "root.default"},
				{user: "deny-user", queue: "unknown", namespace: "namespace", want: "root.default"},
			},
		},
		{"TestUserRulePlace", withRules("{name: user, create: true}", tree), []job{
			{user: "test.user", want: "root.test_dot_user"},
			{user: "test.user@gmail.com", want: "root.test_dot_user@gmail_dot_com"},
			{
				user: "http://domain.com/server1/testuser@cloudera.com",
				want: "root.http://domain_dot_com/server1/testuser@cloudera_dot_com",
			},
			{user: "invalid!us>er", want: refused},
		}},
		{
			"TestUserRuleParent with a parent to create",
			withRules("{name: user, create: true, parent: {name: fixed, value: testparentnew, create: true}}", tree),
			[]job{{user: "testchild", want: "root.testparentnew.testchild"}, {user: "test!child", want: refused}},
		},
		{
			"TestUserRuleParent with a leaf",
			withRules("{name: user, create: true, parent: {name: fixed, value: testchild}}", tree),
			[]job{{user: "testchild", want: refused}},
		},
		{
			"TestFixedRulePlace",
			withRules("{name: fixed, value: testparent.testchild}", tree),
			[]job{{queue: "ignored", want: "root.testparent.testchild"}},
		},
		{
			"TestFixedRuleParent with a missing parent",
			withRules("{name: fixed, value: testchild, create: true, parent: {name: fixed, value: testparentnew}}",
				tree),
			[]job{{want: refused}},
		},
		{
			"TestFixedRuleParent with root",
			withRules("{name: fixed, value: testchild, create: true, parent: {name: fixed, value: root}}", tree),
			[]job{{want: "root.root.testchild"}},
		},
		// The source makes up its tags, where these are the two that pods have.
		{
			"TestTagRulePlace",
			withRules("{name: tag, value: namespace, parent: {name: tag, value: namespace.parentqueue}}", tree),
			[]job{
				{namespace: "testchild", want: refused},
				{namespace: "testchild", parentQueue: "testparent", want: "root.testparent.testchild"},
				{namespace: "testchild", parentQueue: "testp!arent", want: refused},
			},
		},
		{
			"TestFilterUser",
			filtered("{users: [user1, USER2]}"),
			[]job{{user: "USER2", want: "root.testqueue"}, {user: "user2", want: refused}},
		},
		{"TestComplexExpression", filtered(`{users: ["(?i)user1"], groups: ["^(group1.|other)$"]}`), []job{
			{user: "USER1", want: "root.testqueue"},
			{user: "user2", want: refused},
			{groups: "group12", want: "root.testqueue"},
			{groups: "other", want: "root.testqueue"},
			{groups: "group101", want: refused},
		}},
		{
			"TestAllowUser",
			filtered(`{type: deny, users: ["user[0-1]"]}`),
			[]job{{user: "user1", want: refused}, {user: "user2", want: "root.testqueue"}},
		},
		{
			"TestAllowSecondaryGroup",
			filtered("{type: deny, groups: [group2]}"),
			[]job{{groups: "nomatch group2", want: refused}},
		},
		{
			"TestAllowNoLists",
			filtered("{type: allow}"),
			[]job{{user: "user1", groups: "group1", want: "root.testqueue"}},
		},
	} {
		t.Run(c.source, func(t *testing.T) { wantPlaced(t, mustRead(t, c.text), c.jobs...) })
	}
}

// All are in common/security.
func TestACLsAsAtHome(t *testing.T) {
	t.Run("TestACLCreate", func(t *testing.T) {
		for acl, want := range map[string]string{
			"": "{[] []}", " ": "{[] []}", "user1,user2 ": "{[user1 user2] []}",
			"user2 group1,group2": "{[user2] [group1 group2]}",
			"* group1,group2":     "{[*] []}", "user1,user2 *": "{[*] []}", "* ": "{[*] []}", " *": "{[*] []}",
			"dotted.user": "{[dotted.user] []}", " dotted.group": "{[] []}", "user,user": "{[user] []}",
			"#user1,user2": "{[user2] []}",
		} {
			read := policytest.Find(t, mustRead(t, withACL(acl)), "root.a").Submit
			if got := fmt.Sprintf("{%v %v}", read.Users, read.Groups); got != want {
				t.Errorf("%q is %s, want %s", acl, got, want)
			}
		}
	})
	t.Run("TestNewACLErrorCase", func(t *testing.T) { wantErrors(t, withACL(" a b "), "1: more than one blank") })
	t.Run("TestACLAccess", func(t *testing.T) {
		wantPlaced(t, mustRead(t, withACL("user1,user2 group1,group2")),
			job{queue: "a", want: refused},
			job{queue: "a", user: "user1", want: "root.a"},
			job{queue: "a", user: "user3", groups: "group3 group1", want: "root.a"},
			job{queue: "a", user: "user3", groups: "group3", want: refused})
	})
}

// All are in common/configs. What they refuse, older releases accept, so here it is a warning.
func TestValidationAsAtHome(t *testing.T) {
	t.Run("TestCheckQueueMaxApplicationsForQueue", func(t *testing.T) {
		chain := func(counts ...any) string {
			return inRoot(fmt.Sprintf(`maxapplications: %d, queues: [
				{name: a, maxapplications: %d, queues: [
				{name: b, maxapplications: %d, queues: [
				{name: c, maxapplications: %d}]}]}]`, counts...))
		}
		wantWarnings(t, chain(4, 3, 2, 1))
		wantWarnings(t, chain(0, 3, 2, 1))
		wantWarnings(t, chain(1, 2, 3, 4), "2: above its parent's 1", "3: above its parent's 2",
			"4: above its parent's 3")
		wantWarnings(t, chain(4, 3, 2, 0), "4: has no maxapplications")
	})
	t.Run("TestCheckLimitMaxApplications", func(t *testing.T) {
		const text = `limits: [{groups: [test-group1, "*"], maxapplications: 100}], queues: [
			{name: child1, limits: [{groups: [test-group1], maxapplications: 50}], queues: [
			{name: child2, limits: [{groups: [test-group1], maxapplications: 10}, ` +
			`{groups: [test-group2], maxapplications: 150}]}]}]`
		wantWarnings(t, inRoot(text),
			`3: group "test-group2" is allowed 150 applications, above the 100 that root gives group "*"`)
	})
	t.Run("TestUserLimitsWithHierarchicalQueue", func(t *testing.T) {
		const text = `limits: [{users: ["*"], maxresources: {memory: 10000M, vcore: 10000}, ` +
			`maxapplications: 500}], queues: [{name: level1, queues: [
			{name: leaf, limits: [{users: ["*"], maxresources: {memory: 90000M, vcore: 100}, maxapplications: 90}]}]}]`
		wantWarnings(t, inRoot(text), `2: user "*" is allowed 90G memory, above the 10G`)
	})
}

// The source is TestGetGroup, in scheduler/ugm.
func TestChargedGroupAsAtHome(t *testing.T) {
	p := mustRead(t, inRoot(`limits: [{groups: [test_root], maxapplications: 10}], queues: [
		{name: parent, limits: [{groups: [test_parent], maxapplications: 5}], queues: [{name: leaf}]},
		{name: parent1, queues: [{name: leaf1}]}]`))
	for _, c := range []struct {
		leaf   string
		groups []string
		want   string
	}{
		{"root.parent.leaf", []string{"test", "test_root", "test_parent"}, "test_parent"},
		{"root.parent1.leaf1", []string{"test", "test_root", "test_parent"}, "test_root"},
		{"root.parent.leaf", []string{"test", "test_root"}, "test_root"},
		{"root.parent.leaf", []string{"test"}, ""},
	} {
		var path []*policy.Queue
		for at := c.leaf; at != ""; at, _ = policy.SplitPath(at) {
			path = append(path, policytest.Find(t, p, at))
		}
		if got := policy.ChargedGroup(path, c.groups); got != c.want {
			t.Errorf("%v in %s is charged to %q, want %q", c.groups, c.leaf, got, c.want)
		}
	}
}

// The source is TestInheritedQueueProps, in scheduler/objects.
func TestInheritanceAsAtHome(t *testing.T) {
	wantQueues(t, mustRead(t, inPartition(`preemption: {quotapreemptionenabled: true}, queues: [
		{name: fenced, queues: [{name: leaf}],
			properties: {key: value, priority.policy: fence, priority.offset: "100", preemption.policy: fence, `+
		`quota.preemption.delay: 15s}},
		{name: shielded, queues: [{name: leaf, properties: {quota.preemption.delay: 10s}}],
			properties: {preemption.policy: disabled, quota.preemption.delay: 20s}}]`)), queues{
		"root.fenced":        "parent offset=100 priorityFence preemptionFence quotaDelay=15s",
		"root.fenced.leaf":   "quotaDelay=15s",
		"root.shielded":      "parent protected quotaDelay=20s",
		"root.shielded.leaf": "protected quotaDelay=10s",
	})
}
