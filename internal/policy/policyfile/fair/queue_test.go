package fair_test

import (
	"fmt"
	"testing"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policy/policyfile/policytest"
)

func TestTree(t *testing.T) {
	children := queue("a", `<pool name=" b "/>`) + parent("c") + queue("a", queue("d")) + queue("e", "<reservation/>")
	for _, body := range []string{children, queue("root", children), queue("ROOT", children)} {
		var paths []string
		for path, q := range mustRead(t, body).Queues() {
			if q.Parent {
				path += "/"
			}
			paths = append(paths, path)
		}
		expect(t, body, paths, "[root/ root.a/ root.a.b root.a.d root.c/ root.e]")
	}
}

func TestWeights(t *testing.T) {
	for text, want := range map[string]string{
		"2.5": "2.5", "\t.25f\n": "0.25", "0": "0", "-3": "0", "1e9": "1e+06", "1e-9": "1e-06",
	} {
		expect(t, text, policytest.Find(t, mustRead(t, queue("a", tag("weight", text))), "a").Weight, want)
	}
	p := mustRead(t,
		queue("a", tag("weight", "2"), tag("weight", "3"))+queue("b", tag("weight", "4"))+
			queue("b", tag("weight", "5"))+queue("c"))
	for path, want := range map[string]string{"a": "3", "b": "5", "c": "1"} {
		expect(t, "the last weight of "+path, policytest.Find(t, p, path).Weight, want)
	}
}

func TestSchedulingPolicies(t *testing.T) {
	const (
		fair     = "[memory] need [fair fifo]"
		drf      = "[cpu memory nvidia.com/gpu] minimum [fair fifo]"
		fifo     = "[memory] need [fifo]"
		drfClass = "org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.policies." +
			"DominantResourceFairnessPolicy"
	)
	own := func(name string) string { return tag("schedulingPolicy", name) }
	byDefault := func(name string) string { return tag("defaultQueueSchedulingPolicy", name) }
	for name, test := range map[string]struct{ body, setting, parent, leaf string }{
		"by default":     {body: queue("a", queue("b")), parent: fair, leaf: fair},
		"not inherited":  {body: queue("a", own("DRF"), queue("b")), parent: drf, leaf: fair},
		"drf below fair": {body: queue("a", queue("b", own(drfClass))), parent: fair, leaf: drf},
		"older tags": {
			body:   queue("a", queue("b", tag("schedulingMode", "fifo"))) + tag("defaultQueueSchedulingMode", "drf"),
			parent: drf,
			leaf:   fifo,
		},
		"a fifo parent":   {body: byDefault("drf") + queue("a", own("fifo"), queue("b")), parent: drf, leaf: drf},
		"fifo by default": {body: byDefault("fifo") + queue("a", queue("b")), parent: fair, leaf: fifo},
		"an unknown class": {
			body: byDefault("drf") + queue("a", queue("b", own("com.example.Mine"))), parent: drf, leaf: drf,
		},
		"by size": {
			queue("a", queue("b", own("fifo"))), "sizebasedweight=true", "[memory] need [fair-by-size fifo]", fifo,
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := mustRead(t, test.body, test.setting)
			for path, want := range map[string]string{"a": test.parent, "a.b": test.leaf} {
				q := policytest.Find(t, p, path)
				expect(t, path, fmt.Sprintf("%v %v %v", q.ShareOn, q.ShareBy, q.Order), want)
				expect(t, path+"'s queue order", q.QueueOrder, "[fair]")
			}
		})
	}
}

func caps(q *policy.Queue) string { return fmt.Sprintf("{%v} jobs=%s", q.Maximum, jobCap(q.MaxJobs)) }

func TestCaps(t *testing.T) {
	p := mustRead(t, tag("queueMaxResourcesDefault", "4096 mb, 4 vcores")+tag("queueMaxAppsDefault", "15")+
		queue("raised", tag("minResources", "8192 mb, 1 vcores"))+
		queue("plain", queue("own", tag("maxResources", "vcores=2"), tag("maxRunningApps", "0")),
			queue("negative", tag("maxRunningApps", "-1"))))
	expect(t, "root", caps(p.Root), "{cpu=4 memory=4Gi} jobs=15")
	for path, want := range map[string]string{
		"raised":         "{cpu=4 memory=8Gi} jobs=15",
		"plain":          "{cpu=4 memory=4Gi} jobs=15",
		"plain.own":      "{cpu=2} jobs=0",
		"plain.negative": "{cpu=4 memory=4Gi} jobs=0",
	} {
		expect(t, path, caps(policytest.Find(t, p, path)), want)
	}
}

func TestCreatedQueues(t *testing.T) {
	const child, usual = "{cpu=1} jobs=3", "{cpu=8} jobs=3"
	a := policytest.Find(t, mustRead(t, tag("queueMaxResourcesDefault", "vcores=8")+tag("queueMaxAppsDefault", "3")+
		queue("a", tag("maxChildResources", "vcores=1"), tag("weight", "5"), queue("declared"))), "a")

	expect(t, "a declared child", caps(a.Children[0]), usual)
	expect(t, "a created leaf", caps(a.Template), child)
	expect(t, "its weight", a.Template.Weight, "1")
	expect(t, "a created parent", caps(a.CreatedParent()), child)
	expect(t, "a leaf in that", caps(a.CreatedParent().Template), usual)
	expect(t, "a parent in that", caps(a.CreatedParent().CreatedParent()), usual)

	p := mustRead(t, queue("root", tag("schedulingPolicy", "drf"), parent("a")))
	expect(t, "a created parent below drf", p.Root.CreatedParent().ShareOn, "[memory]")
	expect(t, "a needless template", policytest.Find(t, p, "a").ParentTemplate == nil, "true")
}

func TestDriverShares(t *testing.T) {
	share := func(text string) string { return tag("maxAMShare", text) }
	for body, want := range map[string]string{
		queue("a"):                                       "&{0.5 fairShare cpu=1 memory=1Mi}",
		queue("a", share("0.2f")):                        "&{0.2 fairShare cpu=1 memory=1Mi}",
		queue("a", share("400")):                         "&{1 fairShare cpu=1 memory=1Mi}",
		queue("a", share("-0.5")):                        "&{0 fairShare cpu=1 memory=1Mi}",
		queue("a", share("-1.0")):                        "<nil>",
		queue("a") + tag("queueMaxAMShareDefault", "-1"): "<nil>",
		queue("root", share("0.9"), queue("a")):          "&{0.5 fairShare cpu=1 memory=1Mi}",
		queue("a", share("0.3")) + tag("queueMaxAMShareDefault", "-1.0"): "&{0.3 fairShare cpu=1 memory=1Mi}",
	} {
		expect(t, body, policytest.Find(t, mustRead(t, body), "a").Drivers, want)
	}
}

func TestLargestTask(t *testing.T) {
	largest := func(text string) string { return tag("maxContainerAllocation", text) }
	body := queue("plain") +
		queue("a", largest("4096 mb, 8 vcores"), queue("heir"), queue("own", largest("vcores=12")),
			queue("percent", largest("10%")))
	alone := mustRead(t, body)
	limited := mustRead(t, body, "yarn.scheduler.maximum-allocation-mb=16384",
		"yarn.scheduler.maximum-allocation-vcores=10")
	for path, want := range map[string][2]string{
		"plain":     {"", "cpu=10 memory=16Gi"},
		"a.heir":    {"cpu=8 memory=4Gi", "cpu=8 memory=4Gi"},
		"a.percent": {"cpu=8 memory=4Gi", "cpu=8 memory=4Gi"},
		"a.own":     {"cpu=12", "cpu=10 memory=16Gi"},
	} {
		expect(t, path, policytest.Find(t, alone, path).LargestTask, want[0])
		expect(t, path+" within the cluster's", policytest.Find(t, limited, path).LargestTask, want[1])
	}
	expect(t, "a created leaf", policytest.Find(t, alone, "a").Template.LargestTask, "cpu=8 memory=4Gi")
	// Hadoop's manual says that root's is invalid, but FSParentQueue's children inherit it.
	expect(t, "root's",
		policytest.Find(t, mustRead(t, queue("root", largest("vcores=2"), queue("a"))), "a").LargestTask, "cpu=2")
}

func TestUserLimits(t *testing.T) {
	user := func(name, most string) string {
		return `<user name="` + name + `">` + tag("maxRunningApps", most) + "</user>"
	}
	p := mustRead(t,
		tag("userMaxAppsDefault", "5")+user("ann", "1")+user("bo", "30")+user("ann", "2")+`<user name="cy"/>`+
			user("*", "9"))
	for name, want := range map[string]string{"ann": "2", "bo": "30", "cy": "5", "other": "5"} {
		expect(t, name, jobCap(p.Root.LimitOnUser(name).MaxJobs), want)
	}
	expect(t, "without any", mustRead(t, "").Root.Limits, "[]")
}
