package capacity_test

import (
	"cmp"
	"fmt"
	"testing"

	"github.com/allot-scheduler/allot/internal/policy/entitlement"
	"github.com/allot-scheduler/allot/internal/policy/policyfile/policytest"
	"github.com/allot-scheduler/allot/internal/resource"
)

// The numbers in this file are those of Hadoop's own tests and manual. Each case is named for its source.

// amounts is MiB and cores. Cores are not compared where they are 0.
type amounts [2]int64

func (a amounts) cluster() resource.Amounts {
	return resource.Amounts{resource.MemoryName: a[0] * mi, resource.CPUName: a[1] * 1000}
}

func TestCapacitiesAsInHadoop(t *testing.T) {
	const (
		weights   = "root.a.capacity=3w; root.b.capacity=2.0w; root.c.capacity=5w; "
		absolutes = dominant + `root.queues=a,b,c,d
			root.a.capacity=[memory=100Gi,vcores=10]; root.a.maximum-capacity=[memory=200Gi,vcores=30]
			root.b.capacity=[memory=50Gi,vcores=10]; root.b.maximum-capacity=[memory=150Gi,vcores=30]
			root.c.capacity=[memory=25Gi,vcores=5]; root.c.maximum-capacity=[memory=150Gi,vcores=20]
			root.d.capacity=[memory=25Gi,vcores=5]`
		mixed = dominant + freeMode +
			"root.queues=a,b,c; root.a.queues=a1,a2; root.a.a1.queues=a11,a12; root.b.queues=b1\n"
	)
	for name, c := range map[string]struct {
		pairs                string
		cluster              amounts
		guarantees, ceilings map[string]amounts
	}{
		"manual: weights": {
			pairs: weights + "root.queues=a,b,c", cluster: amounts{100},
			guarantees: map[string]amounts{"a": {30}, "b": {20}, "c": {50}},
		},
		"manual: a further weight": {
			pairs: weights + "root.queues=a,b,c,d; root.d.capacity=10w", cluster: amounts{100},
			guarantees: map[string]amounts{"a": {15}, "b": {10}, "c": {25}, "d": {50}},
		},
		"manual: vectors": {
			pairs: dominant + freeMode + `root.queues=a,b,c; root.a.queues=x,y,z
				root.a.capacity=[memory=16384, vcores=16]; root.b.capacity=[memory=75%, vcores=75%]
				root.c.capacity=[memory=1w, vcores=1w]
				root.a.x.capacity=[memory=12288, vcores=12]; root.a.y.capacity=[memory=50%, vcores=50%]
				root.a.z.capacity=[memory=1w, vcores=1w]`,
			cluster: amounts{32768, 32},
			guarantees: map[string]amounts{
				"a": {16384, 16}, "b": {12288, 12}, "c": {4096, 4}, "a.x": {12288, 12}, "a.y": {2048, 2},
				"a.z": {2048, 2},
			},
		},
		"TestQueueParsing.testQueueParsing": {
			pairs: `root.queues=a,b,c; root.a.capacity=10; root.a.maximum-capacity=15; root.b.capacity=20
				root.b.queues=b1,rest; root.b.b1.capacity=50; root.b.b1.maximum-capacity=85; root.b.rest.capacity=50
				root.c.capacity=70; root.c.maximum-capacity=70
				root.c.queues=c1,rest; root.c.c1.capacity=50; root.c.c1.maximum-capacity=55; root.c.rest.capacity=50
				root.c.c1.queues=c12,rest; root.c.c1.c12.capacity=45; root.c.c1.c12.maximum-capacity=70
				root.c.c1.rest.capacity=55`,
			cluster:    amounts{10000},
			guarantees: map[string]amounts{"a": {1000}, "b.b1": {1000}, "c.c1.c12": {1575}},
			ceilings:   map[string]amounts{"a": {1500}, "b.b1": {8500}, "c.c1.c12": {2695}},
		},
		"TestAbsoluteResourceConfiguration.testEffectiveMinMaxResourceConfigurartionPerQueue": {
			pairs: absolutes, cluster: amounts{256000, 40},
			guarantees: map[string]amounts{"a": {102400, 10}, "b": {51200, 10}, "c": {25600, 5}},
			ceilings:   map[string]amounts{"a": {204800, 30}, "b": {153600, 30}, "c": {153600, 20}},
		},
		"TestAbsoluteResourceConfiguration, once a node is lost": {
			pairs: absolutes, cluster: amounts{128000, 20},
			guarantees: map[string]amounts{"a": {64000, 6}, "b": {32000, 6}, "c": {16000, 3}},
		},
		// YARN rounds cores to whole ones at each level, so these two compare cores only where that changes nothing.
		"TestMixedQueueResourceCalculation.testComplexHierarchyWithoutRemainingResource": {
			pairs: mixed + `
				root.a.capacity=[memory=30%,vcores=6w]; root.b.capacity=[memory=8095,vcores=30%]
				root.c.capacity=[memory=3w,vcores=4]
				root.a.a1.capacity=[memory=1w,vcores=4]; root.a.a2.capacity=[memory=3w,vcores=100%]
				root.b.b1.capacity=[memory=5w,vcores=3]
				root.a.a1.a11.capacity=[memory=35%,vcores=25%]; root.a.a1.a12.capacity=[memory=65%,vcores=75%]`,
			cluster: amounts{16384, 16},
			guarantees: map[string]amounts{
				"a": {2486}, "a.a1": {621, 4}, "a.a1.a11": {217, 1}, "a.a2": {1865}, "b": {8095, 3}, "b.b1": {8095, 3},
			},
		},
		"TestMixedQueueResourceCalculation.testComplexHierarchyWithWarnings": {
			pairs: mixed + `
				root.a.capacity=[memory=100%,vcores=6w]; root.b.capacity=[memory=8096,vcores=30%]
				root.c.capacity=[memory=3w,vcores=4]
				root.a.a1.capacity=[memory=2048,vcores=4]; root.a.a2.capacity=[memory=2048,vcores=100%]
				root.b.b1.capacity=[memory=10256,vcores=3]
				root.a.a1.a11.capacity=[memory=1w,vcores=4]; root.a.a1.a12.capacity=[memory=100%,vcores=100%]`,
			cluster: amounts{16384, 16},
			guarantees: map[string]amounts{
				"a": {8288}, "a.a1": {2048, 4}, "a.a1.a11": {0}, "a.a1.a12": {2048}, "a.a2": {2048}, "b": {8096},
				"b.b1": {8096, 3}, "c": {0},
			},
		},
		"TestMixedQueueResourceCalculation.testDifferentMinimumAndMaximumCapacityTypes": {
			pairs: dominant + freeMode + `root.queues=a,b
				root.a.capacity=[memory=50%,vcores=8]; root.a.maximum-capacity=[memory=16384,vcores=80%]
				root.b.capacity=[memory=6w,vcores=100%]; root.b.maximum-capacity=[memory=16384,vcores=8]`,
			cluster:    amounts{16384, 16},
			guarantees: map[string]amounts{"a": {8192, 8}, "b": {8192, 8}},
			ceilings:   map[string]amounts{"a": {16384, 12}, "b": {16384, 8}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			bounds := boundsIn(read(t, c.pairs), c.cluster.cluster())
			check := func(what string, got resource.Amounts, want amounts) {
				if got[resource.MemoryName]/mi != want[0] || want[1] > 0 && got[resource.CPUName]/1000 != want[1] {
					t.Errorf("%s is %v, want %d MiB and %d cores", what, got, want[0], want[1])
				}
			}
			for path, want := range c.guarantees {
				check("the guarantee of "+path, bounds["root."+path].Guarantee, want)
			}
			for path, want := range c.ceilings {
				check("the maximum of "+path, bounds["root."+path].Ceiling, want)
			}
		})
	}
}

// leafIn returns the memory of root.a in a cluster of some GiB, with users who all wait and together hold some.
func leafIn(t *testing.T, pairs string, clusterGi int64, users int, usedGi int64) entitlement.Leaf {
	t.Helper()
	bounds := boundsIn(read(t, pairs), amounts{clusterGi * 1024}.cluster())["root.a"]
	return entitlement.Leaf{
		Resource: resource.MemoryName, Guarantee: bounds.Guarantee[resource.MemoryName],
		Reach: cmp.Or(bounds.Ceiling[resource.MemoryName], clusterGi*gi),
		Used:  usedGi * gi, ActiveUse: usedGi * gi, ActiveUsers: users, ActiveWeight: float64(users),
	}
}

func TestUserLimitsAsInHadoop(t *testing.T) {
	const (
		quarter = oneLeaf + "root.a.minimum-user-limit-percent=25"
		eighty  = "root.queues=a,rest; root.a.capacity=80; root.rest.capacity=20; "
	)
	for name, c := range map[string]struct {
		pairs               string
		cluster, used, want int64
		users               int
	}{
		// One step short of full, so that each user's part is a round number.
		"manual: two users get a half":                          {quarter, 120, 119, 60, 2},
		"manual: three get a third":                             {quarter, 120, 119, 40, 3},
		"manual: four get a quarter":                            {quarter, 120, 119, 30, 4},
		"manual: so do five":                                    {quarter, 120, 119, 30, 5},
		"TestLeafQueue.testComputeUserLimitAndSetHeadroom, one": {eighty, 16, 4, 13, 1},
		"TestLeafQueue.testComputeUserLimitAndSetHeadroom, two": {
			eighty + "root.a.minimum-user-limit-percent=50", 16, 4, 7, 2,
		},
	} {
		t.Run(name, func(t *testing.T) {
			limit := policytest.Find(t, read(t, c.pairs), "root.a").UserLimit
			got := entitlement.UserShare(limit, "ann", leafIn(t, c.pairs, c.cluster, c.users, c.used))
			if got != c.want*gi {
				t.Errorf("got %v GiB, want %d", float64(got)/gi, c.want)
			}
		})
	}
}

const applicationLimits = "root.queues=a,b; root.a.capacity=10; root.b.capacity=90; " +
	"root.a.minimum-user-limit-percent=50; root.a.user-limit-factor=5; "

func TestDriverLimitsAsInHadoop(t *testing.T) {
	for name, c := range map[string]struct {
		pairs                   string
		cluster, queue, perUser int64
		users                   int
	}{
		"TestApplicationLimits.testAMResourceLimit, one user":     {"", 80, 8, 4, 1},
		"TestApplicationLimits.testAMResourceLimit, two users":    {"", 80, 8, 2, 2},
		"TestApplicationLimits.testLimitsComputation":             {"", 1600, 160, 80, 0},
		"TestApplicationLimits.testLimitsComputation, more nodes": {"", 1920, 192, 96, 0},
		"TestApplicationLimits.testLimitsComputation, a queue's own": {
			"root.a.maximum-am-resource-percent=0.5", 1600, 800, 400, 0,
		},
	} {
		t.Run(name, func(t *testing.T) {
			q := policytest.Find(t, read(t, applicationLimits+c.pairs), "root.a")
			leaf := leafIn(t, applicationLimits+c.pairs, c.cluster, c.users, 0)
			queue := entitlement.DriverShare(q.Drivers, leaf.Resource, leaf.Reach)
			perUser := entitlement.UserDriverShare(q.Drivers, q.UserLimit, "ann", leaf)
			if queue != c.queue*gi || perUser != c.perUser*gi {
				t.Errorf("got %v and %v GiB, want %d and %d",
					float64(queue)/gi, float64(perUser)/gi, c.queue, c.perUser)
			}
		})
	}
}

func TestJobCapsAsInHadoop(t *testing.T) {
	t.Run("TestApplicationLimits.testLimitsComputation", func(t *testing.T) {
		// Half of it, times five, leaves a user the whole.
		checkSettings(t, jobCaps, []setting{{applicationLimits + "root.a.maximum-applications=9999", "root.a", "9999"}})
	})
}

// TestPlacementAsInHadoop follows TestCSMappingPlacementRule, on a tree of the same shape: "twin" and "pool" are each
// the name of two queues, and "pool" and "made" create leaves.
func TestPlacementAsInHadoop(t *testing.T) {
	tree := freeMode + `queue-mappings-override.enable=true; root.queues=default,plain,made,x,y
		root.x.queues=twin,pool,people; root.y.queues=twin,pool,dev,a_dot_b; root.x.people.queues=emily,lone
	`
	for _, path := range []string{"made", "x.pool", "y.pool", "y.dev"} {
		tree += fmt.Sprintf("root.%s.auto-create-child-queue.enabled=true\n", path)
	}
	const strictly = " fallbackResult=reject"
	for name, c := range map[string]struct {
		pairs string
		want  map[string]string
	}{
		"testLegacyPlacementToExistingQueue": {
			"queue-mappings=u:alice:root.x.twin,u:bob:twin,u:dave:lone,u:%user:people.%user",
			map[string]string{
				"alice": "root.x.twin", "bob": "root.default", "dave": "root.x.people.lone",
				"emily": "root.x.people.emily", "charlie": "root.default",
			},
		},
		"testLegacyPlacementToManagedQueues": {
			"queue-mappings=u:alice:root.x.pool.%user,u:bob:pool.%user,u:charlie:root.plain.charlie," +
				"u:dave:absent.%user,u:%user:root.made.%user",
			map[string]string{
				"alice": "root.x.pool.alice", "bob": "root.default", "charlie": "root.default", "dave": "root.default",
				"emily": "root.made.emily",
			},
		},
		"testLegacyPlacementShortReference": {
			"queue-mappings=u:alice:absent,u:bob:root,u:charlie:made,u:dave:twin",
			map[string]string{
				"alice": "root.default", "bob": "root.default", "charlie": "root.default", "dave": "root.default",
			},
		},
		"testRuleFallbackHandling": {jsonRules(
			"user alice custom customPlacement=absent"+strictly,
			"user bob custom customPlacement=absent fallbackResult=skip",
			"user bob setDefaultQueue value=root.invalid", "user bob defaultQueue fallbackResult=reject",
			"user charlie custom customPlacement=absent fallbackResult=placeDefault",
			"user emily setDefaultQueue value=root.invalid",
			"user emily custom customPlacement=absent fallbackResult=placeDefault",
			"user * custom customPlacement=plain",
		), map[string]string{
			"alice": refused, "bob": refused, "charlie": "root.default", "dave": "root.plain", "emily": refused,
		}},
		"testAllowCreateFlag": {jsonRules(
			"user alice custom customPlacement=absent"+strictly,
			"user charlie custom customPlacement=root.made.new"+strictly,
			"user emily custom customPlacement=root.made.new create=false"+strictly,
		), map[string]string{"alice": refused, "charlie": "root.made.new", "emily": refused}},
		"testSpecified": {
			jsonRules("user * specified", "user * custom customPlacement=root.plain", "user * reject"),
			map[string]string{
				"alice": "root.plain", "alice >default": "root.plain", "alice >root.default": "root.default",
				"alice >root.x.twin": "root.x.twin",
			},
		},
		"testGroupTargetMatching": {jsonRules(
			"user alice primaryGroup parentQueue=root.made"+strictly,
			"user bob secondaryGroupUser parentQueue=root.y"+strictly,
			"user charlie secondaryGroup parentQueue=root.made"+strictly,
		), map[string]string{
			"alice own,staff": "root.made.own", "bob own,staff,dev": "root.y.dev.bob", "charlie own,staff": refused,
		}},
		"testSecondaryGroupWithoutParent": {
			jsonRules("user bob secondaryGroupUser"+strictly, "user * secondaryGroup"+strictly),
			map[string]string{
				"alice own,lone,twin": "root.x.people.lone", "bob own,twin,dev": "root.y.dev.bob",
				"charlie own,twin": refused,
			},
		},
		"testUserNameCleanup": {jsonRules("user * user" + strictly), map[string]string{"a.b": "root.y.a_dot_b"}},
	} {
		t.Run(name, func(t *testing.T) { checkPlaces(t, read(t, tree+c.pairs), c.want) })
	}
}
