package capacity_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policy/policyfile/policytest"
)

// problem is a sound first line, and a second that has exactly one thing wrong with it.
type problem struct{ first, second, message string }

func TestErrors(t *testing.T) {
	const a, two = "root.queues=a", "root.a.capacity=60; root.b.capacity="
	const rules = oneLeaf + "mapping-rule-format=json"
	rule := func(fields string) string { return `mapping-rule-json={"rules": [{` + fields + `}]}` }
	const setsDefault = `"type": "user", "matches": "ann", "policy": "setDefaultQueue", "value": "a"`
	const forAll = `"type": "user", "matches": "*", `
	for _, c := range []problem{
		{"", "root.queues= ", "root has no queues"},
		{"root.a.capacity=100", "root.queues=a,a", "lists a twice"},
		{"root.a.capacity=50", "root.queues=a,b.c", `"b.c" is not a valid queue name`},
		{"root.queues=a,A; root.a.capacity=1w", "root.A.capacity=1w", "already declared on line 1"},
		{a, "root.a.capacity=half", `must be a number, not "half"`},
		{a, "root.a.capacity=100%", "without the sign: write 100"},
		{a, "root.a.capacity=101", "from 0 to 100, not 101"},
		{a, "root.a.capacity=-1", "from 0 to 100, not -1"},
		{a, "root.a.capacity=-2w", "must be a weight"},
		{a, "root.a.capacity=2000000w", "must be a weight"},
		{a, "root.a.capacity=[memory=1", "closing bracket"},
		{a, "root.a.capacity=[memory]", `not "memory"`},
		{a, "root.a.capacity=[memory=lots]", "is not an amount"},
		{a, "root.a.capacity=[memory=4GB]", "unknown unit"},
		{a, "root.a.capacity=[memory=5000Pi]", "is too large"},
		{a, "root.a.capacity=[memory=50%]", "legacy-queue-mode.enabled"},
		{freeMode + a, "root.a.capacity=[memory=150%]", "more than 100%"},
		{two + "30", "root.queues=a,b", "add up to 90, and must add up to 100"},
		{two + "40.1", "root.queues=a,b", "add up to 100.1, and must add up to 100"},
		{"", "root.queues=a,b", "no child of root has a capacity"},
		{
			"root.queues=a,b; root.a.capacity=100",
			"root.b.capacity=1w", "root.b is a weight, and that of root.a a percentage",
		},
		{oneLeaf + "root.a.queues=b", "root.a.b.capacity=[memory=1]", "both must be absolute or neither"},
		{
			a + "; root.a.capacity=[memory=1]; root.a.queues=b",
			"root.a.b.capacity=100",
			"both must be absolute or neither",
		},
		{oneLeaf, "root.a.maximum-capacity=-2", "from 0 to 100"},
		{oneLeaf, "root.a.maximum-capacity=2w", "cannot be a weight"},
		{freeMode + oneLeaf, "root.a.maximum-capacity=[memory=2w]", "cannot have a weight"},
		{oneLeaf, "root.a.state=DRAINING", "RUNNING or STOPPED"},
		{oneLeaf, "root.a.ordering-policy=fiar", "must be fifo, fair"},
		{oneLeaf, "root.ordering-policy=priority", "must be utilization or"},
		{oneLeaf, "root.a.user-limit-factor=NaN", "must be a number"},
		{oneLeaf, "root.a.max-parallel-apps=1.5", "whole number"},
		{oneLeaf, "root.a.maximum-allocation=memory-mb=50%", "takes amounts"},
		{
			oneLeaf + "yarn.scheduler.maximum-allocation-mb=1024",
			"root.a.maximum-allocation-mb=2048",
			"2Gi memory, above the cluster's maximum allocation of 1Gi",
		},
		{
			oneLeaf,
			"yarn.resourcemanager.monitor.capacity.preemption.intra-queue-preemption.preemption-order-policy=x",
			"userlimit_first or",
		},
		{oneLeaf, "queue-mappings=u:ann", "neither u:USER:QUEUE nor"},
		{oneLeaf, "queue-mappings=x:ann:a", "neither u:USER:QUEUE nor"},
		{oneLeaf, "queue-mappings=u::a", "neither u:USER:QUEUE nor"},
		{oneLeaf, "queue-mappings=u:ann:root.{user}", "is not a valid queue name"},
		{oneLeaf, "yarn.scheduler.queue-placement-rules.app-name=a", "not APPLICATION:QUEUE"},
		{oneLeaf, "mapping-rule-format=yaml", "legacy or json"},
		{rules, "mapping-rule-json={", "not JSON"},
		{rules, "mapping-rule-json=[]", "must have the form"},
		{rules, `mapping-rule-json={"rules": [1]}`, "rule 1 must be an object"},
		{rules, rule(`"type": "user", "policy": "user"`), `lacks "matches"`},
		{rules, rule(`"type": "user", "matches": ["a"], "policy": "user"`), "a single value"},
		{rules, rule(`"type": "team", "matches": "a", "policy": "user"`), `has the type "team"`},
		{rules, rule(`"type": "group", "matches": "*", "policy": "user"`), "cannot match * for groups"},
		{rules, rule(forAll + `"policy": "users"`), `has the policy "users"`},
		{rules, rule(forAll + `"policy": "custom"`), `lacks "customPlacement"`},
		{rules, rule(forAll + `"policy": "setDefaultQueue"`), `lacks "value"`},
		{rules, rule(forAll + `"policy": "setDefaultQueue", "value": "%default.x"`), "in terms of itself"},
		{rules, rule(forAll + `"policy": "user", "fallbackResult": "next"`), `has the fallbackResult "next"`},
		{rules, rule(strings.Repeat(setsDefault+"}, {", 16) + forAll + `"policy": "reject"`), "than 16 default queues"},
	} {
		t.Run(c.message, func(t *testing.T) {
			_, report := tryRead(t, c.first+"\n"+c.second)
			policytest.Want(t, policytest.Errors(report), ":2: "+c.message)
		})
	}
}

func TestEveryErrorIsReportedOnceAndNoOther(t *testing.T) {
	_, report := tryRead(t, `root.queues=p,q
		root.p.capacity=most; root.q.capacity=10; root.p.queues=a,b
		root.p.a.capacity=50; root.p.b.capacity=50; root.p.b.state=OFF
		root.q.queues=c; root.q.c.capacity=99
		max-parallel-apps=few`)
	policytest.Want(t, policytest.Errors(report), ":2: must be a number", ":3: RUNNING or STOPPED", ":4: add up to 99",
		":5: whole number")
	policytest.Want(t, policytest.Warnings(report))
}

func TestSiteSettingsAreNoPolicy(t *testing.T) {
	_, report := tryRead(t, "yarn.acl.enable=true")
	policytest.Want(t, policytest.Errors(report), ":1: probably yarn-site.xml")
}

func TestWarnings(t *testing.T) {
	const (
		acls     = oneLeaf + "yarn.acl.enable=true"
		v2       = "root.a.auto-queue-creation-v2."
		older    = "root.a.auto-create-child-queue.enabled=true"
		template = "root.a.leaf-queue-template.capacity=10; "
		rules    = oneLeaf + "mapping-rule-format=json"
		reject   = `mapping-rule-json={"rules": [{"type": "user", "matches": "x", "policy": "reject"`
	)
	for _, c := range []problem{
		// What only older releases accept.
		{twoLevels, "root.p.ordering-policy=fair", "only a leaf orders jobs (recent releases"},
		{oneLeaf, "root.a.ordering-policy=utilization", "only a parent orders queues"},
		{twoLevels + "root.state=STOPPED", "root.p.a.state=RUNNING", "since root is stopped"},
		{oneLeaf + template + "root.a.queues=b; root.a.b.capacity=100", older, "both lists queues and creates them"},

		// Traps.
		{
			"root.queues=a,b; root.b.capacity=[memory=1]",
			"root.a.capacity=[memory=1,vcores=1]; root.a.maximum-capacity=[memory=2,vcores=2]", "only memory counts",
		},
		{oneLeaf, "root.a.maximum-capacity=[vcores=4]", "without memory, it counts as unset"},
		{freeMode + dominant + oneLeaf, "root.a.maximum-capacity=[memory=1Gi,gpu=1]", "--resource-name gpu="},
		{
			freeMode + dominant + oneLeaf, "root.a.maximum-capacity=[memory=1Gi,example.com/fpga=1]",
			"yarn.resource-types does not declare it",
		},
		{oneLeaf, "root.a.maximum-capacity=120", "limits nothing"},
		{oneLeaf, "root.a.maximum-capacity=[memory=1Gi]", "Hadoop passes over it beside a capacity that is a perc"},
		{"root.queues=a; root.a.capacity=[memory=1]", "root.a.maximum-capacity=50", "Hadoop passes over it"},
		{twoLevels, "root.p.a.maximum-capacity=20", "50% of the cluster, since its maximum is 20%"},
		{twoLevels, "root.p.a.user-settings.bo.weight=2", "above 100 divided by minimum-user-limit-percent"},
		{freeMode + "root.a.capacity=90; root.b.capacity=60", "root.queues=a,b", "add up to 150%, so the last"},
		{"root.queues=a,b; root.b.capacity=100; root.a.queues=c", "root.a.c.capacity=100", "root.a has no guarantee"},
		{oneLeaf, "maximum-am-resource-percent=20", "a fraction in spite of its name"},
		{oneLeaf, "root.a.minimum-user-limit-percent=200", "counts as 100"},
		{oneLeaf, "root.a.user-limit-factor=0", "counts as 0.000001"},
		{oneLeaf, "root.a.max-parallel-apps=-1", "counts as 0"},
		{
			oneLeaf, "root.a.default-application-priority=5",
			"counts as 0, which is yarn.cluster.max-application-priority",
		},
		{
			"root.queues=a,b; root.a.capacity=1w; root.b.capacity=1w",
			"maximum-applications=50",
			"no cap of its own to a queue such as root.a",
		},
		{
			freeMode + "root.queues=a,b; root.a.capacity=100; root.b.capacity=[memory=1]",
			"maximum-applications=50",
			"no cap of its own to a queue such as root.a",
		},
		{oneLeaf, "root.a.acl_submit_applications=ann", "only with yarn.acl.enable"},
		{acls, "root.acl_submit_applications=ann", "everyone may administer root"},
		{acls + "; root.acl_submit_applications= ", "root.acl_administer_queue=~proxy", "behind a proxy"},
		{oneLeaf, older, "guaranteed nothing"},
		{oneLeaf + template + older, v2 + "enabled=true", "has no effect beside"},
		{twoLevels, "root.p.auto-queue-creation-v2.enabled=true", "it needs weights"},
		{oneLeaf, "queue-mappings=u:*:a", "not a wildcard"},
		{oneLeaf, "queue-mappings=u:ann:b", "can place nothing"},
		{oneLeaf, "queue-mappings=u:ann:%user.%group", `"%group" is taken as a queue's name`},
		{oneLeaf, "mapping-rule-format=json", "there are no mappings"},
		{oneLeaf, "yarn.resourcemanager.scheduler.class=org.example.FairScheduler", "runs the FairScheduler"},

		// Keys without effect.
		{oneLeaf, "resource-calculator=com.example.Own", "memory alone"},
		{oneLeaf, "root.a.ordering-policy=com.example.Own", "Java class Own"},
		{
			oneLeaf, "root.a.disable_preemption=true; root.disable_preemption=false",
			"without yarn.resourcemanager.scheduler.monitor.enable",
		},
		{
			acls + "; root.acl_submit_applications= ; root.acl_administer_queue=ann",
			"yarn.admin.acl=yarn", "only the queues' ACLs",
		},
		{oneLeaf, "reservations-continue-look-all-nodes=false", "makes reservations by its own rule"},
		{oneLeaf, "root.a.maximum-capacty=50", `no such key (did you mean "maximum-capacity"?)`},
		{oneLeaf, "node-locality-dealy=5", `did you mean "node-locality-delay"?`},
		{oneLeaf, "yarn.resourcemanager.monitor.capacity.preemption.observe-only=true", `did you mean "observe_only"?`},
		{
			"root.queues=sales; root.sales.capacity=100",
			"root.sale.state=STOPPED",
			`root does not list a queue "sale" (did you mean "sales"?)`,
		},
		{oneLeaf, "a.state=STOPPED", "begins with root"},
		{oneLeaf, "root.*.state=STOPPED", "may have a * only"},
		{oneLeaf, "root.capacity=90", "root has the whole cluster"},
		{twoLevels, "root.p.user-limit-factor=2", "it is for leaves"},
		{twoLevels + "user-limit-factor=2", "root.p.user-limit-factor=1", "it is for leaves"},
		{oneLeaf, "root.a.priority=2", "priority-utilization"},
		{oneLeaf, "root.a.ordering-policy.fair.enable-size-based-weight=true", "whose ordering-policy is fair"},
		{
			oneLeaf + "root.a.maximum-allocation=vcores=1",
			"root.a.maximum-allocation-mb=1",
			"maximum-allocation replaces it",
		},
		{oneLeaf, "root.a.acl_application_max_priority=[user=a max_priority=5]", "priority classes"},
		{oneLeaf, "root.a.reservable=true", "in advance"},
		{oneLeaf, "user.*.max-parallel-apps=1", "names no user"},
		{oneLeaf, "schedule-asynchronously.enable=true", "heartbeats"},
		{oneLeaf, template, "no created queue takes it"},
		{oneLeaf + v2 + "enabled=true", v2 + "template.capacty=2w", `did you mean "capacity"?`},
		{oneLeaf + v2 + "enabled=true", v2 + "max-queues=5", "number of created queues"},
		{oneLeaf, reject + "}]}", "mapping-rule-format is not json"},
		{rules + "; " + reject + "}]}", "queue-mappings=u:ann:a", "mapping-rule-format is json"},
		{
			rules + "; " + reject + "}]}",
			"yarn.scheduler.queue-placement-rules.app-name=x:a",
			"mapping-rule-format is json",
		},
		{rules, reject + `, "parentQueue": "a"}]}`, `"parentQueue" has no effect with this policy`},
		{rules, reject + `, "fallbackResults": "skip"}]}`, `did you mean "fallbackResult"?`},
	} {
		t.Run(c.message, func(t *testing.T) {
			_, report := tryRead(t, c.first+"\n"+c.second)
			policytest.Want(t, policytest.Errors(report))
			policytest.Want(t, policytest.Warnings(report), ":2: "+c.message)
		})
	}
}

func TestADefaultThatAsksForNothingNeedsNoWarning(t *testing.T) {
	_, report := tryRead(t,
		twoLevels+`root.capacity=100.0; root.maximum-capacity=-1; root.p.user-limit-factor=1; root.p.a.priority=0
		root.accessible-node-labels=*; root.p.accessible-node-labels= ; root.p.a.maximum-application-lifetime=-1
		root.p.a.acl_submit_applications=*; root.p.disable_preemption=false; lazy-preemption-enabled=FALSE
		yarn.resourcemanager.scheduler.monitor.enable=false; root.p.a.auto-queue-creation-v2.enabled=false`)
	policytest.Want(t, policytest.Problems(report))
}

func TestRulesInAFileHaveTheirOwnLines(t *testing.T) {
	const sound = `{"type": "user", "matches": "ann", "policy": "reject"}`
	const lacking = "{\"type\": \"user\",\n\"matches\": \"bo\"}"
	for _, test := range [][2]string{
		{"{\"rules\": [\n" + sound + ",\n" + sound + ",\n\n" + lacking + "]}", `rules.json:5: rule 3 lacks "policy"`},
		{"{\"rules\": [\n" + sound + ",\n]}", "rules.json:3: not JSON"},
		{"", "rules.json:1: not JSON"},
	} {
		text, want := test[0], test[1]
		files := map[string]string{
			"policy": xml(oneLeaf + "mapping-rule-format=json; mapping-rule-json-file=rules.json"), "rules.json": text,
		}
		_, report := policytest.Read(t, files)
		policytest.Want(t, policytest.Errors(report), want)
	}
	_, report := tryRead(t, oneLeaf+"mapping-rule-format=json; mapping-rule-json-file=absent.json")
	policytest.Want(t, policytest.Errors(report), "absent.json: does not exist")
}

func TestTreesThatAreTooLarge(t *testing.T) {
	var deep, wide strings.Builder
	for depth := range policy.MaxDepth + 5 {
		fmt.Fprintf(&deep, "root%s.queues=q\n", strings.Repeat(".q", depth))
	}
	_, report := tryRead(t, freeMode+deep.String())
	policytest.Want(t, policytest.Errors(report), ":17: nested more than 16 deep")

	for i := range policy.MaxQueues {
		fmt.Fprintf(&wide, "q%d,", i)
	}
	_, report = tryRead(t, "root.queues="+wide.String())
	policytest.Want(t, policytest.Errors(report), ":1: more than 100000 queues")
}
