package fair_test

import (
	"strings"
	"testing"

	"github.com/allot-scheduler/allot/internal/policy/policyfile/policytest"
)

// inQueue puts its content on line 2.
func inQueue(content ...string) string { return queue("a", "\n"+strings.Join(content, "")) }

func TestErrors(t *testing.T) {
	for _, test := range [][2]string{
		{"\n<queue/>", "<queue> needs a name"},
		{"\n" + queue("a.b"), `"a.b" is not a valid queue name`},
		{queue("a") + "\n" + queue("A"), "already declared on line 1"},
		{queue("a") + "\n" + queue("root"), "root must be the only queue"},
		{"\n" + strings.Repeat(`<queue name="q">`, 17) + strings.Repeat("</queue>", 17), "nested more than 16 deep"},
		{inQueue("<weight/>"), "<weight> is empty: give it a value"},
		{inQueue("<aclSubmitApps></aclSubmitApps>"), "write one space for nobody"},
		{inQueue(tag("weight", "heavy")), "<weight> must be a number"},
		{inQueue(tag("maxAMShare", "10%")), "<maxAMShare> must be a number"},
		{inQueue(tag("maxRunningApps", "2.5")), "must be a whole number"},
		{inQueue(tag("minSharePreemptionTimeout", "5s")), "must be a whole number of seconds"},
		{inQueue(tag("schedulingPolicy", "dfr")), "must be fair, drf or fifo"},
		{"\n<queuePlacementPolicy/>", "is empty: give it rules"},
		{rules("", "<rule/>"), `there is no rule named ""`},
		{rules(rule("specified"), rule("User")), `there is no rule named "User"`},
		{rules("", rule("nestedUserQueue")), "needs a rule within it"},
		{rules(rule("nestedUserQueue", "\n", rule("reject"))), "the rule reject cannot be within another"},
		{rules(rule("user", "\n", rule("nestedUserQueue"))), "the rule nestedUserQueue cannot be within another"},
		{rules(rule("specified"), rule("user"+noCreate)), "a job could get past this last rule"},
		{rules("", rule("nestedUserQueue", rule("primaryGroup"+noCreate))), "a job could get past this last rule"},
		{rules(rule("default"), rule("user")), "never reached: the rule default on line 1"},
	} {
		t.Run(test[1], func(t *testing.T) {
			_, report := policytest.Read(t, files(test[0]))
			policytest.Want(t, policytest.Errors(report), "policy:2: "+test[1])
		})
	}
}

func TestEveryErrorAtOnce(t *testing.T) {
	body := queue("a.b", "\n", queue("c", tag("weight", "x"))) + "\n" + tag("userMaxAppsDefault", "y") + "\n" +
		rules(rule("z"))
	_, report := policytest.Read(t, files(body, "waitTimeBeforeKill=soon"))
	policytest.Want(t, policytest.Errors(report), "policy:1: not a valid queue name", "policy:2: <weight>",
		"policy:3: <userMaxAppsDefault>", "policy:4: no rule named", "settings:1: waitTimeBeforeKill")
}

func TestWarningsOnThePolicy(t *testing.T) {
	const acls, gpus = "yarn.acl.enable=true", "yarn.resource-types=yarn.io/gpu"
	inRoot := func(content ...string) string { return queue("root", "\n"+strings.Join(content, "")) }
	noAdministrators := tag("aclAdministerApps", " ")
	for _, test := range []struct{ body, setting, want string }{
		{
			inQueue(tag("colour", "red")), "",
			"<colour> has no effect within <queue>: the Fair Scheduler has no such element",
		},
		{inQueue(tag("maxresources", "50%")), "", "did you mean <maxResources>?"},
		{inQueue(tag("maxRunningJobs", "1")), "", "YARN has <maxRunningApps>"},
		{inQueue(rules(rule("user"))), "", "it belongs directly in <allocations>"},
		{"\n" + tag("weight", "2"), "", "it belongs directly in <queue>"},
		{inQueue(tag("weight", "2<b/>")), "", "<b> has no effect within <weight>"},
		{"\n" + queue("a", "weight=2"), "", `the text "weight=2" has no effect`},
		{"\n" + `<queue name="a" weight="2"/>`, "", "the attribute weight has no effect"},
		{"\n" + `<queue name="a" type="Parent"/>`, "", `the only type is "parent"`},
		{
			inQueue(tag("schedulingMode", "fifo"), "\n", tag("schedulingPolicy", "fair")),
			"", "the <schedulingPolicy> on line 3 replaces it",
		},
		{queue("a") + "\n" + queue("a"), "", "already declared on line 1, and the two count as one"},
		{inRoot(tag("weight", "2")), "", "root has no siblings"},
		{inQueue("<reservation/>"), "", "allot takes no advance bookings"},
		{"\n" + tag("reservation-agent", "x"), "", "allot takes no advance bookings"},

		{inQueue(tag("weight", "-2")), "", "<weight> is -2, which counts as 0"},
		{inQueue(tag("maxRunningApps", "-1")), "", "lets no job run"},
		{inQueue(tag("maxAMShare", "0")), "", "lets no driver start"},
		{inQueue(tag("maxAMShare", "50")), "", "which counts as 1"},
		{inQueue(tag("maxAMShare", "0.1"), queue("b")), "", "it is for leaves"},
		{"\n" + tag("queueMaxAppsDefault", "5") + queue("a"), "", "applies to root too"},
		{"\n" + tag("queueMaxResourcesDefault", "50%") + queue("root"), "", "applies to root too"},

		{inQueue(tag("minResources", "10%")), "", "percentages count only in a queue's maximum"},
		{inQueue(tag("minResources", "vcores=4")), "", "has no memory"},
		{inQueue(tag("maxResources", "1,024 mb, 2 vcores")), "", `is read without its "1"`},
		{inQueue(tag("maxResources", "50% memory 20% cpu")), "", `is read without its "memory 20% cpu"`},
		{inQueue(tag("maxResources", "vcores=50% memory-mb")), "", `is read without its "memory-mb"`},
		{inQueue(tag("maxResources", "120%")), "", "counts as 100%"},
		{inQueue(tag("maxResources", "vcores=1,vcores=2")), "", "has vcores more than once"},
		{inQueue(tag("maxResources", "1 mb, 1 vcores")), gpus, "allows no nvidia.com/gpu"},
		{
			"\n" + queue("a", tag("minResources", "memory-mb=2"), tag("maxResources", "memory-mb=1")),
			"", "raised from 1Mi to its minimum of 2Mi memory",
		},
		{
			inQueue(tag("maxContainerAllocation", "vcores=9")),
			"yarn.scheduler.maximum-allocation-vcores=4", "is lowered to 4 cpu",
		},
		{inQueue(tag("maxChildResources", "50%")), "", "root.a is a leaf"},
		{inRoot(tag("maxChildResources", "50%")) + rules(rule("reject")), "", "and none does"},

		{inQueue(tag("schedulingPolicy", "drf")), "", "root.a is drf below a fair parent"},
		{inQueue(tag("schedulingPolicy", "fifo"), queue("b")), "", "fifo is for leaves, so root.a is fair"},
		{inQueue(tag("schedulingPolicy", "com.example.Mine")), "", "cannot run the class"},
		{"\n" + tag("defaultQueueSchedulingPolicy", "fifo"), "", "it holds for leaves, and parents are fair"},

		{
			queue("root", tag("aclAdministerApps", " "), "\n", tag("aclSubmitApps", "ann")), "",
			"though yarn.acl.enable is not true",
		},
		{inRoot(tag("aclSubmitApps", "ann")), acls, "everyone may administer this queue"},
		{inRoot(noAdministrators), acls, "it only lets users submit"},
		{
			inRoot(tag("aclSubmitApps", "ann, bo"), noAdministrators),
			acls, `into the users ["ann"] and the groups ["bo"]`,
		},
		{inRoot(tag("aclSubmitApps", "\n  ann\n"), noAdministrators), acls, `into the users [] and the groups ["ann"]`},
		{"\n" + tag("user", tag("maxRunningApps", "1")), "", "without one user's name"},
		{
			strings.Repeat("\n"+`<user name="u"><maxRunningApps>1</maxRunningApps></user>`, 2),
			"", "the one on line 3 replaces it",
		},

		{"\n" + rules(" "), "", "has no rules, so the built-in ones apply"},
		{
			rules(rule("specified"), rule("default"+noCreate)) + queue("default"),
			"", "refuse a last rule that may not create",
		},
		{
			rules("", rule("nestedUserQueue", rule("primaryGroup")), rule("default")),
			"", "refuse any rule after this one",
		},
		{rules(rule("default"), rule("user")), "no-terminal-rule.check=true", "never reached"},
		{rules("", rule(`reject create="true"`)), "", "the rule reject creates no queue"},
		{rules("", rule(`user queue="a"`)), "", "it is for the rule default"},
		{rules("", rule(`user create="yes"`), rule("reject")), "", "neither true nor false"},
		{rules("", rule(`default queue="a..b"`)), "", "is not a valid queue name"},
		{rules("", rule(`default queue="root"`)), "", "refuses every job"},
		{rules(rule("default", "\n", rule("user"))), "", "the rule default around it takes no parent"},
	} {
		t.Run(test.want, func(t *testing.T) {
			_, report := policytest.Read(t, files(test.body, test.setting))
			policytest.Want(t, policytest.Errors(report))
			policytest.Want(t, policytest.Warnings(report), "policy:2: "+test.want)
		})
	}
}

func TestWarningsOnTheSettings(t *testing.T) {
	for setting, want := range map[string]string{
		"assignmultiple=true":                               "not on heartbeats",
		"allocation.file=fair.xml":                          "reads the file that it is given",
		"reservable-nodes=0.1":                              "makes reservations by its own rule",
		"yarn.scheduler.increment-allocation-mb=512":        "does not round",
		"yarn.resource-types.vcores.increment-allocation=2": "does not round",
		"sizeBasedWeight=true":                              "knows no such setting",
		"am.preemption.a=false":                             "the full path of a declared leaf",
		"user-as-default-queue=false":                       "has placement rules of its own",
		"locality.threshold.node=0.5":                       "only if yarn.scheduler.fair.locality.threshold.rack too",

		"locality-delay-rack-ms=10": "it needs yarn.scheduler.fair.continuous-scheduling-enabled",

		"yarn.resourcemanager.scheduler.class=x.CapacityScheduler": "names another scheduler",
	} {
		t.Run(setting, func(t *testing.T) {
			_, report := policytest.Read(t, files(queue("a")+rules(rule("user")), setting))
			policytest.Want(t, policytest.Warnings(report), "settings:1: "+want)
		})
	}
}

const preemptionIsOff = "has no effect without yarn.scheduler.fair.preemption"

func TestOneWarningAFileWhilePreemptionIsOff(t *testing.T) {
	body := inQueue(tag("allowPreemptionFrom", "false")) + "\n" + tag("defaultMinSharePreemptionTimeout", "5")
	usual := queue("a", tag("allowPreemptionFrom", "true"), tag("fairSharePreemptionThreshold", ".5"))
	for _, test := range []struct {
		body, settings string
		want           []string
	}{
		{
			usual,
			"preemption=false am.preemption=true waitTimeBeforeKill=15000 " +
				"preemption.cluster-utilization-threshold=0.8f",
			nil,
		},
		{body, "preemption=true waitTimeBeforeKill=1", nil},
		{body, "preemption=false", []string{"policy:2: " + preemptionIsOff}},
		{
			body, "am.preemption=false waitTimeBeforeKill=1",
			[]string{"policy:2: " + preemptionIsOff, "settings:1: " + preemptionIsOff},
		},
	} {
		_, report := policytest.Read(t, files(test.body, strings.Fields(test.settings)...))
		policytest.Want(t, policytest.Warnings(report), test.want...)
	}
}
