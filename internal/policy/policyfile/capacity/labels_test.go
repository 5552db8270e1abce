package capacity_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policy/policyfile/policytest"
	"github.com/allot-scheduler/allot/internal/resource"
)

const (
	gpu      = ".accessible-node-labels.gpu."
	labelled = twoLevels + "root.p" + gpu + "capacity=100; root.p.a" + gpu + "capacity=75; " +
		"root.p.b" + gpu + "capacity=25; "
)

// The example of Hadoop's documentation: five nodes of 24 GiB, of which one has the label.
func TestEachPartitionIsDividedApart(t *testing.T) {
	p := read(t, "root.queues=a,b,c; root.a.capacity=33; root.b.capacity=34; root.c.capacity=33; "+
		"root"+gpu+"capacity=100; root.a"+gpu+"capacity=50; root.b"+gpu+"capacity=50; "+
		"root.b"+gpu+"maximum-capacity=75; root.c.accessible-node-labels= ")
	bounds := boundsIn(p, resource.Amounts{"memory": 96 * gi, "memory@gpu": 24 * gi})
	b, c := bounds["root.b"], bounds["root.c"]
	if b.Guarantee["memory"] != 96*gi*34/100 || b.Guarantee["memory@gpu"] != 12*gi ||
		b.Maximum.String() != "memory@gpu=18Gi" || len(c.Guarantee) != 1 {
		t.Errorf("got %v up to %v, and %v", b.Guarantee, b.Maximum, c.Guarantee)
	}
}

func TestALabelsCapacityHasEverySpelling(t *testing.T) {
	const v2 = "root.queues=a; root.a.capacity=1w; root.auto-queue-creation-v2.enabled=true; " +
		"root.auto-queue-creation-v2."
	for _, c := range [][3]string{
		{oneLeaf + "root.a" + gpu + "capacity=2w", "root.a", "memory=100% memory@gpu=2w"},
		{oneLeaf + "root.a" + gpu + "capacity=[memory=2048]", "root.a", "memory=100% memory@gpu=2Gi"},
		{
			dominant + freeMode + "root.queues=a; root.a" + gpu + "capacity=[memory=50%,vcores=2]",
			"root.a", "cpu@gpu=2 memory@gpu=50%",
		},
		{v2 + "leaf-template" + gpu + "capacity=3w", "root.*", "memory=1w memory@gpu=3w"},
		{v2 + "template" + gpu + "capacity=3w", "root.**", "memory=1w memory@gpu=3w"},
		{
			"root.auto-create-child-queue.enabled=true; root.leaf-queue-template.capacity=5; " +
				"root.leaf-queue-template" + gpu + "capacity=10",
			"root.*", "memory=5% memory@gpu=10%",
		},
	} {
		if got := policytest.Find(t, read(t, c[0]), c[1]).Guarantee.String(); got != c[2] {
			t.Errorf("%s: got %s, want %s", c[0], got, c[2])
		}
	}
}

func TestLabelsBecomePoolsIfTheyAreOn(t *testing.T) {
	const on = "yarn.node-labels.enabled=true"
	const usual = "\n  ssd: {selector: {allot.dev/pool: ssd}, access: exclusive, separate: true}\n"
	for _, test := range [][2]string{
		{"", usual},
		{on, usual},
		{
			on + "; allot.node-labels.ssd.exclusive=false; allot.node-labels.ssd.selector=disk = ssd, a/b=",
			`ssd: {selector: {a/b: "", disk: ssd}, access: lent, separate: true}`,
		},
		{"yarn.acl.enable=false", ""},
	} {
		settings, want := test[0], test[1]
		files := map[string]string{"policy": xml(labelled + "\nroot.p.accessible-node-labels=ssd,gpu")}
		if settings != "" {
			files["settings"] = xml(settings)
		}
		p, report := policytest.Read(t, files)
		text := policytest.Convert(t, p)
		if want == "" {
			policytest.Want(t, policytest.Warnings(report), "policy:1: no effect without yarn.node-labels.enabled")
		} else {
			policytest.Want(t, policytest.Warnings(report),
				"policy:2: root.p can run nothing on the nodes of the label ssd")
		}
		if !strings.Contains(text, want) || strings.Contains(text, "ools:") == (want == "") {
			t.Errorf("with %q got\n%s", settings, text)
		}
	}
}

func TestLabelsAndLifetimesAreInherited(t *testing.T) {
	const list, usual = "accessible-node-labels=", "default-node-label-expression="
	const most, life = "maximum-application-lifetime=", "default-application-lifetime="
	for pairs, want := range map[string]string{
		"root." + usual + "x":                                               `true [] "x" 0s 0s`,
		"root.p." + list + " ":                                              `false [] "" 0s 0s`,
		"root.p." + list + "x,y; root.p." + usual + "x":                     `false [x y] "x" 0s 0s`,
		"root." + usual + "x; root.p.a." + usual + " ":                      `true [] "" 0s 0s`,
		"root." + usual + "x; root.p.a." + list + "x":                       `false [x] "" 0s 0s`,
		"root." + most + "60; root.p.a." + most + "-1":                      `true [] "" 1m0s 1m0s`,
		"root." + most + "60; root.p.a." + most + "0":                       `true [] "" 0s 0s`,
		"root." + life + "60; root.p." + most + "9; root.p.a." + most + "0": `true [] "" 9s 0s`,
		"root." + life + "5; root." + most + "9; root.p.a." + life + "0":    `true [] "" 9s 9s`,
		"root." + life + "5; root." + most + "9223372036854775807":          `true [] "" 5s 596523h14m7s`,
	} {
		q := policytest.Find(t, read(t, twoLevels+pairs), "root.p.a")
		got := fmt.Sprintf("%t %v %q %v %v", q.Pools == nil, q.Pools, q.DefaultPool, q.LifetimeOf(0), q.MaxLifetime)
		if got != want {
			t.Errorf("%s: got %s, want %s", pairs, got, want)
		}
	}
}

func TestErrorsOfLabelsAndLifetimes(t *testing.T) {
	const list, own = "root.a.accessible-node-labels=", "allot.node-labels.gpu.selector="
	many := list
	for i := range 70 {
		many += fmt.Sprintf("l%d,", i)
	}
	for _, c := range []problem{
		{
			"root.a.capacity=100; root.a" + gpu + "capacity=90",
			"root.queues=a", "children of root (label gpu) add up to 90",
		},
		{
			"root.a.capacity=100; root" + gpu + "capacity=100",
			"root.queues=a", "no child of root (label gpu) has a capacity",
		},
		{
			twoLevels + "root.p" + gpu + "capacity=100; root.p.a" + gpu + "capacity=100",
			"root.p.b" + gpu + "capacity=1w",
			"siblings must be alike",
		},
		{oneLeaf, "root.a" + gpu + "maximum-capacity=2w", "cannot be a weight"},
		{oneLeaf + list + "ssd", "root.a.default-node-label-expression=gpu", "not among the queue's"},
		{oneLeaf, "root.a.default-node-label-expression=a&&b", "not a valid pool name"},
		{oneLeaf, list + "gpu_", "or set allot.node-labels.gpu_.selector"},
		{oneLeaf, many, "more than 64 node labels"},
		{oneLeaf + list + "gpu", own + "a100", "key=value"},
		{oneLeaf + list + "gpu", own + "a b=c", "not a valid label key"},
		{oneLeaf + list + "gpu", own + " ", "needs a label"},
		{
			oneLeaf + "root.maximum-application-lifetime=5",
			"root.a.default-application-lifetime=6",
			"above the queue's maximum",
		},
		{oneLeaf, "root.a.maximum-application-lifetime=1h", "whole number"},
	} {
		_, report := tryRead(t, c.first+"\n"+c.second)
		policytest.Want(t, policytest.Errors(report), ":2: "+c.message)
	}
}

func TestWarningsOfLabels(t *testing.T) {
	for _, c := range []problem{
		{
			labelled + "root.p.b" + gpu + "maximum-am-resource-percent=0.1",
			"root.p.a" + gpu + "maximum-am-resource-percent=0.5",
			"the queue's 0.1 applies",
		},
		{labelled, "root.p" + gpu + "maximum-am-resource-percent=0.5", "it is for leaves"},
		{labelled, "root.p.a" + gpu + "maximum-capacity=50", "cannot reach its guarantee of 75%"},
		{labelled, "root" + gpu + "capacity=50", "root has the whole"},
		{labelled, "root.accessible-node-labels=gpu", "root may use them all"},
		{
			labelled + "root.p.accessible-node-labels=gpu",
			"root.p.a.accessible-node-labels=*",
			"a label that root.p may not",
		},
		{
			twoLevels + "root.p.accessible-node-labels= ",
			"root.p.default-node-label-expression=gpu",
			"not among the queue's",
		},
		{labelled, "allot.node-labels.gpus.exclusive=false", `did you mean "gpu"?`},
		{labelled, "allot.node-labels.gpu.shared=true", "exclusive and selector"},
		{labelled, "root.p.accessible-node-labels.*.capacity=5", "names no label"},
		{
			"root.queues=a; root.a" + gpu + "capacity=100; root.a.accessible-node-labels= ",
			"root.a.capacity=100", "which it may not use",
		},
		{labelled, "root.p.c" + gpu + "capacity=5", `does not list a queue "c"`},
	} {
		_, report := tryRead(t, c.first+"\n"+c.second)
		policytest.Want(t, policytest.Problems(report), ":2: "+c.message)
	}
}

func TestAQueueWithoutKeysForALabelRunsNothingThere(t *testing.T) {
	const three = "root.queues=a,b,c; root.a.capacity=40; root.b.capacity=30; root.c.capacity=30; " +
		"root.a" + gpu + "capacity=100; root.c.accessible-node-labels= ; " +
		"root.a.auto-create-child-queue.enabled=true; root.a.leaf-queue-template.capacity=10; "
	checkSettings(t, func(q *policy.Queue) any { return q.Maximum }, []setting{
		{three, "root.a", ""},
		{three, "root.a.*", "memory@gpu=0"},
		{three, "root.b", "memory@gpu=0"},
		{three + "root.b" + gpu + "capacity=0", "root.b", ""},
		{three, "root.c", ""},
	})
}
