package capacity_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policy/policyfile/policytest"
)

// setting wants a configuration, which must be read without a warning, to give one queue some value.
type setting struct{ pairs, path, want string }

func checkSettings(t *testing.T, describe func(*policy.Queue) any, cases []setting) {
	t.Helper()
	for _, c := range cases {
		p, report := tryRead(t, c.pairs)
		if p == nil || len(report.Warnings()) > 0 {
			t.Errorf("%s: %v %v", c.pairs, report.Err(), report.Warnings())
		} else if got := fmt.Sprint(describe(policytest.Find(t, p, c.path))); got != c.want {
			t.Errorf("%s: %s has %s, want %s", c.pairs, c.path, got, c.want)
		}
	}
}

func TestCapacitySpellings(t *testing.T) {
	const a, free = "root.queues=a; root.a.capacity=", dominant + freeMode + "root.queues=a; root.a.capacity="
	checkSettings(t, func(q *policy.Queue) any { return q.Guarantee }, []setting{
		{a + " 100.0f ", "root.a", "memory=100%"},
		{a + "99.96", "root.a", "memory=99.96%"},
		{dominant + a + "100", "root.a", "100%"},
		{
			dominant + "yarn.resource-types=example.com/fpga; " + a + "1w",
			"root.a", "cpu=1w example.com/fpga=1w memory=1w nvidia.com/gpu=1w",
		},
		{a + "2w", "root.a", "memory=2w"},
		{a + "2.50w", "root.a", "memory=2.5w"},
		{a + "[memory=10240]", "root.a", "memory=10Gi"},
		{a + "[memory-mb=1G]", "root.a", "memory=953Mi"},
		{
			dominant + a + "[ memory = 100Gi, vcores=20, yarn.io/gpu=1 ]",
			"root.a", "cpu=20 memory=100Gi nvidia.com/gpu=1",
		},
		{free + "[memory=50%,vcores=2w,yarn.io/gpu=1]", "root.a", "cpu=2w memory=50% nvidia.com/gpu=1"},
		{free + "[memory=1.5Gi,vcores=0.5]", "root.a", "cpu=500m memory=1536Mi"},
		{free + "30", "root.a", "30%"},
		{"root.queues=a,b; root.b.capacity=1w", "root.a", ""},
		{"root.allow-zero-capacity-sum=true; " + a + "0", "root.a", ""},
		{a + "1w; root.a.queues=b", "root.a.b", ""},
	})
}

func TestMaximumSpellings(t *testing.T) {
	const b = "root.queues=a,b; root.a.capacity=100; root.b.maximum-capacity="
	checkSettings(t, func(q *policy.Queue) any { return q.Maximum }, []setting{
		{b + "100", "root.b", ""},
		{b + "-1.0", "root.b", ""},
		{b + "12.5", "root.b", "memory=12.5%"},
		{b + "0", "root.b", "memory=0"},
		{b + "[memory=0,vcores=0]", "root.b", ""},
		{dominant + b + "[memory=2Ti,vcores=64,yarn.io/gpu=0]", "root.b", "cpu=64 memory=2Ti nvidia.com/gpu=0"},
		{dominant + freeMode + b + "[memory=100%,vcores=10%]", "root.b", "cpu=10%"},
	})
}

func TestSharing(t *testing.T) {
	checkSettings(t, func(q *policy.Queue) any { return []any{q.ShareBy, q.ShareOn} }, []setting{
		{twoLevels, "root.p", "[capacity [memory]]"},
		{dominant + twoLevels, "root.p", "[capacity [cpu memory nvidia.com/gpu]]"},
	})
}

func TestUserAndDriverLimits(t *testing.T) {
	const global = "minimum-user-limit-percent=20; user-limit-factor=3; maximum-am-resource-percent=0.4; "
	const weights = "root.user-settings.j.doe.weight=0.8; root.p.user-settings.bo.weight=0.5; " +
		"root.p.a.user-settings.bo.weight=0; "
	checkSettings(t, func(q *policy.Queue) any {
		return []any{q.UserLimit.MinimumPercent, q.UserLimit.Factor, q.UserLimit.Weights, q.Drivers.Share}
	}, []setting{
		{oneLeaf, "root.a", "[100 1 map[] 0.1]"},
		{oneLeaf + global, "root.a", "[20 3 map[] 0.4]"},
		{
			oneLeaf + global + "root.a.user-limit-factor=-1; root.a.maximum-am-resource-percent=1",
			"root.a", "[20 0 map[] 1]",
		},
		{oneLeaf + "user-limit-factor=-1; root.a.minimum-user-limit-percent=12.5", "root.a", "[12.5 0 map[] 0.1]"},
		{twoLevels + weights, "root.p.a", "[100 1 map[bo:0 j.doe:0.8] 0.1]"},
		{twoLevels + weights, "root.p.b", "[100 1 map[bo:0.5 j.doe:0.8] 0.1]"},
	})
	steps := func(q *policy.Queue) any { return []any{q.UserLimit.Step, q.Drivers.Step, q.Drivers.Of} }
	const halved = oneLeaf + "yarn.scheduler.minimum-allocation-mb=512"
	checkSettings(t, steps, []setting{{halved, "root.a", "[cpu=1 memory=512Mi cpu=1 memory=512Mi capacity]"}})
}

func TestJobCaps(t *testing.T) {
	const tiny = "root.queues=a,b; root.a.capacity=0.1; root.b.capacity=99.9; "
	checkSettings(t, jobCaps, []setting{
		{twoLevels + "maximum-applications=10000", "root", "none"},
		{twoLevels + "maximum-applications=10000", "root.p.a", "none"},
		{twoLevels + "maximum-applications=301", "root", "301"},
		{twoLevels + "maximum-applications=301", "root.p", "none"},
		{twoLevels + "maximum-applications=301", "root.p.a", "150"},
		{tiny + "maximum-applications=100", "root.a", "1"},
		{twoLevels + "maximum-applications=301; global-queue-max-application=7", "root.p.a", "7"},
		{oneLeaf + "global-queue-max-application=7; root.a.maximum-applications=0", "root.a", "0"},
		{
			oneLeaf +
				"root.a.maximum-applications=40; root.a.minimum-user-limit-percent=10; root.a.user-limit-factor=2",
			"root.a", "40 *:8",
		},
		{oneLeaf + "root.a.maximum-applications=4; root.a.minimum-user-limit-percent=10", "root.a", "4 *:1"},
		{
			oneLeaf +
				"root.a.maximum-applications=40; root.a.minimum-user-limit-percent=10; root.a.user-limit-factor=-1",
			"root.a", "40",
		},
		{oneLeaf + "root.a.maximum-applications=40; root.a.max-parallel-apps=5", "root.a", "5"},
		{twoLevels + "max-parallel-apps=9", "root.p", "9"},
		{twoLevels + "max-parallel-apps=9; root.p.max-parallel-apps=2147483647", "root.p", "none"},
		{oneLeaf + "user.max-parallel-apps=2; user.j.doe.max-parallel-apps=6", "root", "none j.doe:6 *:2"},
	})
}

func jobCaps(q *policy.Queue) any {
	text := "none"
	if q.MaxJobs != nil {
		text = fmt.Sprint(*q.MaxJobs)
	}
	for _, l := range q.Limits {
		text += fmt.Sprintf(" %s:%d", strings.Join(l.Users, ","), *l.MaxJobs)
	}
	return text
}

func TestLargestTask(t *testing.T) {
	const site = twoLevels + "yarn.scheduler.maximum-allocation-mb=65536; "
	checkSettings(t, func(q *policy.Queue) any { return q.LargestTask }, []setting{
		{twoLevels, "root.p.a", ""},
		{site, "root.p.a", "memory=64Gi"},
		{
			site + "root.p.maximum-allocation-vcores=2; root.p.a.maximum-allocation-mb=-1",
			"root.p.a", "cpu=2 memory=64Gi",
		},
		{site + "root.p.maximum-allocation-mb=1024; root.p.a.maximum-allocation-mb=2048", "root.p.a", "memory=2Gi"},
		{site + "root.p.maximum-allocation-mb=1024; root.p.a.maximum-allocation-mb=2048", "root.p.b", "memory=1Gi"},
		{
			site + "root.maximum-allocation=memory-mb=4096,vcores=3,yarn.io/gpu=1",
			"root.p.a", "cpu=3 memory=4Gi nvidia.com/gpu=1",
		},
	})
}

func TestOrders(t *testing.T) {
	const a = oneLeaf + "root.a.ordering-policy="
	checkSettings(t, func(q *policy.Queue) any { return q.Order }, []setting{
		{oneLeaf, "root.a", "[priority fifo]"},
		{a + "fifo", "root.a", "[priority fifo]"},
		{a + "fifo-with-partitions", "root.a", "[priority fifo]"},
		{a + "fifo-for-pending-apps", "root.a", "[priority fifo]"},
		{a + "fair", "root.a", "[fair fifo]"},
		{
			a + "org.apache.hadoop.yarn.server.resourcemanager.scheduler.policy.FairOrderingPolicy",
			"root.a", "[fair fifo]",
		},
		{a + "fair; root.a.ordering-policy.fair.enable-size-based-weight=true", "root.a", "[fair-by-size fifo]"},
	})
	const ranked = twoLevels + "root.ordering-policy=priority-utilization; "
	checkSettings(t, func(q *policy.Queue) any { return q.QueueOrder }, []setting{
		{twoLevels, "root.p", "[fair]"},
		{ranked, "root.p", "[guarantee priority fair]"},
		{ranked + "root.p.ordering-policy=utilization", "root.p", "[fair]"},
	})
	checkSettings(t, func(q *policy.Queue) any {
		return []any{q.PriorityOffset, q.PriorityFence, q.DefaultPriority, q.MaxPriority}
	}, []setting{
		{twoLevels, "root.p.a", "[0 false 0 0]"},
		{ranked + "root.p.a.priority=3", "root.p.a", "[3 true 0 0]"},
		{ranked + "root.p.a.priority=3", "root.p.b", "[0 true 0 0]"},
		{
			oneLeaf + "yarn.cluster.max-application-priority=10; root.a.default-application-priority=4",
			"root.a", "[0 false 4 10]",
		},
	})
}

func TestStatesAndACLs(t *testing.T) {
	const closed = twoLevels +
		"yarn.acl.enable=true; root.acl_submit_applications= ; root.acl_administer_queue= admins\n"
	acls := "root.p.acl_submit_applications=ann,bo staff; root.p.b.acl_administer_queue=cy"
	checkPlaces(t, read(t, closed+acls), map[string]string{
		"bo >a": "root.p.a", "di staff >b": "root.p.b", "di admins >a": "root.p.a", "cy >b": "root.p.b",
		"cy >a": refused, "staff >a": refused,
	})
	checkPlaces(t, read(t, strings.Replace(closed, "true", "false", 1)+acls), map[string]string{"cy >a": "root.p.a"})
	checkPlaces(t, read(t, twoLevels+"root.p.a.state= stopped; root.p.b.state=RUNNING"),
		map[string]string{"bo >a": refused, "bo >b": "root.p.b"})
	checkPlaces(t, read(t, twoLevels+"root.p.state=STOPPED; root.p.b.state=RUNNING"),
		map[string]string{"bo >a": refused, "bo >b": refused})
}

func TestTemplates(t *testing.T) {
	const (
		older    = oneLeaf + "root.a.auto-create-child-queue.enabled=true; root.a.leaf-queue-template.capacity=25; "
		v2       = "root.a.auto-queue-creation-v2."
		flexible = oneLeaf + v2 + "enabled=true; "
		general  = flexible + v2 + "template.capacity=3w; "
		wild     = "root.*.auto-queue-creation-v2."
	)
	shares := func(q *policy.Queue) any { return []any{q.Guarantee, q.UserLimit.Factor, q.Drivers.Share} }
	checkSettings(t, shares, []setting{
		{older, "root.a.*", "[memory=25% 1 0.1]"},
		{older + "root.a.leaf-queue-template.user-limit-factor=4", "root.a.*", "[memory=25% 4 0.1]"},
		{flexible, "root.a.*", "[memory=1w 0 1]"},
		{flexible, "root.a.**.*", "[memory=1w 0 1]"},
		{general, "root.a.**", "[memory=3w 1 0.1]"},
		{general, "root.a.**.*", "[memory=1w 0 1]"},
		{
			general + v2 + "leaf-template.capacity=5w; " + v2 + "template.user-limit-factor=2",
			"root.a.*", "[memory=5w 2 1]",
		},
		{general + v2 + "parent-template.capacity=7w", "root.a.*", "[memory=3w 0 1]"},
		{general + v2 + "parent-template.capacity=7w", "root.a.**", "[memory=7w 1 0.1]"},
		{general + wild + "template.maximum-am-resource-percent=0.5", "root.a.*", "[memory=3w 0 0.5]"},
		{general + wild + "leaf-template.capacity=2w", "root.a.*", "[memory=2w 0 1]"},
		{flexible + "root.a.*.auto-queue-creation-v2.template.capacity=4w", "root.a.**.*", "[memory=4w 0 1]"},
		{flexible + "root.*.*.auto-queue-creation-v2.template.capacity=6w", "root.a.**.*", "[memory=6w 0 1]"},
	})
	checkSettings(t, func(q *policy.Queue) any { return q.CreateDepth }, []setting{
		{twoLevels, "root.p", "0"},
		{older, "root", "0"},
		{older, "root.a", "1"},
		{flexible, "root.a", "2"},
		{flexible + "auto-queue-creation-v2.maximum-queue-depth=1", "root.a", "1"},
		{flexible + v2 + "maximum-queue-depth=4", "root.a", "4"},
		{flexible + "root.a.queues=p; root.a.p.capacity=1w; root.a.p.queues=x", "root.a.p", "0"},
		{freeMode + twoLevels + "root.p.auto-queue-creation-v2.enabled=true", "root.p", "2"},
		{"root.auto-queue-creation-v2.enabled=true", "root", "2"},
	})
	checkSettings(t, jobCaps, []setting{{older + "maximum-applications=100", "root.a.*", "25"}})
}

func TestLocalityDelays(t *testing.T) {
	for pairs, want := range map[string][2]time.Duration{
		"": {time.Second, 0},
		"yarn.resourcemanager.nodemanagers.heartbeat-interval-ms=250; node-locality-delay=9000": {
			250 * time.Millisecond, 0,
		},
		"node-locality-delay=0":                                   {0, time.Second},
		"node-locality-delay=0; rack-locality-additional-delay=0": {},
		"node-locality-delay=-1":                                  {},
	} {
		if nodes := read(t, oneLeaf+pairs).Nodes; nodes.NodeDelay != want[0] || nodes.RackDelay != want[1] {
			t.Errorf("%s: got %v and %v, want %v", pairs, nodes.NodeDelay, nodes.RackDelay, want)
		}
	}
}
