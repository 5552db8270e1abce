package fair_test

import (
	"strings"
	"testing"

	"github.com/allot-scheduler/allot/internal/policy"
)

const (
	noCreate = ` create="false"`
	refused  = "refused"
)

// placements maps "user" or "user:requested queue" to where the job goes.
type placements map[string]string

// check gives each user the groups USERgroup, USERsubgroup1 and USERsubgroup2, as Hadoop's tests do.
func (want placements) check(t *testing.T, p *policy.Policy) {
	t.Helper()
	placer := policy.NewPlacer(p)
	for job, path := range want {
		user, requested, _ := strings.Cut(job, ":")
		groups := []string{user + "group", user + "subgroup1", user + "subgroup2"}
		got, refusal := placer.Place(policy.Origin{User: user, Groups: groups, Requested: requested}, nil)
		if refusal != nil {
			got = refused
		}
		expect(t, job, got, path)
	}
}

type placementTests map[string]struct {
	body string
	want placements
}

func (tests placementTests) run(t *testing.T) {
	for name, test := range tests {
		t.Run(name, func(t *testing.T) { test.want.check(t, mustRead(t, test.body)) })
	}
}

// Each case restates the test of TestQueuePlacementPolicy whose name it has.
func TestHadoopsPlacements(t *testing.T) {
	nested := func(inner ...string) string { return rule("nestedUserQueue", inner...) }
	placementTests{
		"testSpecifiedUserPolicy": {
			rules(rule("specified"), rule("user")),
			placements{
				"some:specifiedq": "root.specifiedq", "some:default": "root.some", "other:default": "root.other",
			},
		},
		"testNoCreate": {
			queue("some") + rules(rule("specified"), rule("user"+noCreate), rule("default")),
			placements{
				"some:specifiedq": "root.specifiedq", "some:default": "root.some", "other:default": "root.default",
			},
		},
		"testSpecifiedThenReject": {
			rules(rule("specified"), rule("reject")),
			placements{"some:specifiedq": "root.specifiedq", "some:default": refused},
		},
		"testDefaultRuleWithQueueAttribute": {
			queue("someDefaultQueue") +
				rules(rule("specified"+noCreate), rule(`default queue="root.someDefaultQueue"`)),
			placements{"user1:default": "root.someDefaultQueue"},
		},
		"testMultipleParentRules": {
			rules(nested(rule("primaryGroup"), rule("default"))),
			placements{"user1": "root.default.user1"},
		},
		"testNestedUserQueuePrimaryGroup": {
			queue("specifiedq") + queue("user3group") + rules(rule("specified"+noCreate), nested(rule("primaryGroup"))),
			placements{
				"user1:default":         "root.user1group.user1",
				"user2:root.specifiedq": "root.specifiedq",
				"user3:default":         refused,
			},
		},
		"testNestedUserQueuePrimaryGroupNoCreate": {
			parent("user1group") + rules(nested(rule("primaryGroup"+noCreate)), rule("default")),
			placements{"user1:default": "root.user1group.user1", "user2:default": "root.default"},
		},
		"testNestedUserQueueSecondaryGroup": {
			parent("user1subgroup1") + rules(nested(rule("secondaryGroupExistingQueue")), rule("default")),
			placements{"user1:default": "root.user1subgroup1.user1", "user2:default": "root.default"},
		},
		"testNestedUserQueueSpecificRule": {
			parent("parent1") + parent("parent2") + rules(nested(rule("specified"+noCreate)), rule("default")),
			placements{"user1:root.parent1": "root.parent1.user1", "user2:root.parent2": "root.parent2.user2"},
		},
		"testNestedUserQueueDefaultRule": {
			rules(rule("specified"+noCreate), nested(rule(`default queue="root.parent"`))),
			placements{"user1:default": "root.parent.user1"},
		},
	}.run(t)
}

func TestRules(t *testing.T) {
	placementTests{
		"a rule that creates is the last word on its queue": {
			parent("p") + queue("leaf") + rules(rule("specified"), rule("default")),
			placements{
				"u:p": refused, "u:leaf.x": refused, "u:.a": refused, "u:a.": refused, "u:a.b.c": "root.a.b.c",
				"u": "root.default",
			},
		},
		"one that does not passes": {
			queue("a") +
				rules(rule("specified"+noCreate), rule("primaryGroup"+noCreate), rule(`default queue="x.y"`)) +
				queue("vgroup"),
			placements{"u:a": "root.a", "u:b": "root.x.y", "u:.a": refused, "v:b": "root.vgroup"},
		},
		"only the bare word default is no request": {
			rules(rule("specified"), rule("user")),
			placements{"u:root.default": "root.default", "first.last:default": "root.first_dot_last"},
		},
		"the first further group that has a queue": {
			queue("ugroup") + queue("usubgroup2") + rules(rule("secondaryGroupExistingQueue"), rule("reject")),
			placements{"u": "root.usubgroup2", "v": refused},
		},
		"the order of older releases": {
			queue("vgroup") + rules(rule("nestedUserQueue", rule("primaryGroup")), rule("default")),
			placements{"u": "root.ugroup.u", "v": "root.default"},
		},
		"a nested rule that does not create": {
			queue("ugroup", queue("u")) + parent("vgroup") +
				rules(rule("nestedUserQueue"+noCreate, rule("primaryGroup")), rule("default")),
			placements{"u": "root.ugroup.u", "v": "root.default"},
		},
		"a group below a parent": {
			rules(rule("primaryGroup", rule(`default queue="teams"`))), placements{"u": "root.teams.ugroup"},
		},
		"root as the parent": {rules(rule("user", rule(`default queue="root"`))), placements{"u": "root.u"}},
		"root as the leaf":   {rules(rule(`default queue="root"`)), placements{"u": refused}},
		"an illegal default": {rules(rule(`default queue="{user}"`)), placements{"u": "root.default"}},
		"an odd create": {
			rules(rule(`user create="yes"`), `<RULE name="default" create=""/>`), placements{"u": "root.default"},
		},
	}.run(t)
}

func TestBuiltInRules(t *testing.T) {
	const byUser, undeclared = "user-as-default-queue=false ", "allow-undeclared-pools=false "
	for settings, want := range map[string]placements{
		"":                  {"ann:new": "root.new", "ann": "root.ann", "bo": "root.bo"},
		byUser:              {"ann:new": "root.new", "ann": "root.default", "bo": "root.default"},
		undeclared:          {"ann:new": "root.ann", "ann": "root.ann", "bo": "root.default"},
		byUser + undeclared: {"ann:new": "root.default", "ann": "root.default", "bo:ann": "root.ann"},
	} {
		t.Run(settings, func(t *testing.T) { want.check(t, mustRead(t, queue("ann"), strings.Fields(settings)...)) })
	}
}

func TestACLs(t *testing.T) {
	acls := func(submit, administer string) string {
		return tag("aclSubmitApps", submit) + tag("aclAdministerApps", administer)
	}
	below := queue("team", acls("ann bogroup", "cy"), queue("leaf")) + queue("open", acls("*", " "))
	placement := rules(rule("specified"+noCreate), rule(`default queue="open"`))
	closed := queue("root", acls(" ", "admin"), below) + placement

	guarded := placements{
		"ann:team.leaf": "root.team.leaf", "bo:team.leaf": "root.team.leaf", "cy:team.leaf": "root.team.leaf",
		"admin:team.leaf": "root.team.leaf", "eve": "root.open",
		"eve:team.leaf": refused, // and not handed on to the open queue
	}
	guarded.check(t, mustRead(t, closed, "yarn.acl.enable=true"))
	guarded.check(t, mustRead(t, closed))

	open := placements{"eve:team.leaf": "root.team.leaf"}
	open.check(t, mustRead(t, queue("root", tag("aclSubmitApps", " "), below)+placement, "yarn.acl.enable=true"))
}

func TestNoRuleHandsOnAJobThatAnACLKeepsOut(t *testing.T) {
	tree := queue("root", tag("aclSubmitApps", " "), tag("aclAdministerApps", " "),
		queue("u"), parent("ugroup"), queue("usubgroup1"), queue("default", tag("aclSubmitApps", "*")))
	for _, first := range []string{
		rule("user" + noCreate),
		rule("secondaryGroupExistingQueue"),
		rule("nestedUserQueue", rule("primaryGroup"+noCreate)),
	} {
		p := mustRead(t, tree+rules(first, rule("default")), "yarn.acl.enable=true")
		placements{"u": refused, "v": "root.default"}.check(t, p)
	}
}

func TestAJobIsInOneQueue(t *testing.T) {
	expect(t, "the first task places the job", mustRead(t, "").FirstTaskPlacesJob, "true")
}
