package fair_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policy/entitlement"
	"github.com/allot-scheduler/allot/internal/resource"
)

const mb, vcore = 1 << 20, 1000

// sharesOf returns the fair shares by path below root. They are instantaneous if some leaves are active, or steady.
func sharesOf(p *policy.Policy, cluster resource.Amounts, active ...string) map[string]resource.Amounts {
	shares := map[string]resource.Amounts{}
	var divide func(above string, q *policy.Queue, b *entitlement.Bounds, share resource.Amounts)
	divide = func(above string, q *policy.Queue, b *entitlement.Bounds, share resource.Amounts) {
		children := slices.DeleteFunc(slices.Clone(q.Children), func(child *policy.Queue) bool {
			within := func(leaf string) bool { return strings.HasPrefix(leaf+".", above+child.Name+".") }
			return len(active) > 0 && !slices.ContainsFunc(active, within)
		})
		bounds := b.Children(children)
		for i, share := range b.FairShares(share, bounds) {
			path := above + children[i].Name
			shares[path] = share
			divide(path+".", children[i], bounds[i], share)
		}
	}
	divide("", p.Root, entitlement.Root(p, cluster, nil), cluster)
	return shares
}

// inUnits rounds up, as Hadoop's search for the least sufficient share does in its whole megabytes and cores.
func inUnits(amount, unit int64) int64 { return int64(math.Ceil(float64(amount)/float64(unit) - 1e-5)) }

func TestSharesAmongSiblings(t *testing.T) {
	type sibling struct {
		weight   float64
		min, max int // in MB, with 0 for none
	}
	for source, test := range map[string]struct {
		total    int64
		siblings []sibling
		want     string
	}{
		"a minimum, a maximum and the rest": {100, []sibling{{1, 40, 0}, {1, 0, 0}, {2, 0, 30}}, "[40 30 30]"},

		"TestComputeFairShares.testEqualSharing": {
			40, []sibling{{1, 0, 0}, {1, 0, 0}, {1, 0, 0}, {1, 0, 0}}, "[10 10 10 10]",
		},
		"TestComputeFairShares.testLowMaxShares": {
			40, []sibling{{1, 0, 100}, {1, 0, 50}, {1, 0, 11}, {1, 0, 3}}, "[13 13 11 3]",
		},
		"TestComputeFairShares.testMinShares": {
			40, []sibling{{1, 20, 0}, {1, 18, 0}, {1, 0, 0}, {1, 2, 0}}, "[20 18 0 2]",
		},
		"TestComputeFairShares.testWeightedSharing": {
			45, []sibling{{2, 0, 0}, {1, 0, 0}, {1, 0, 0}, {0.5, 0, 0}}, "[20 10 10 5]",
		},
		"TestComputeFairShares.testWeightedSharingWithMaxShares": {
			45, []sibling{{2, 0, 10}, {1, 0, 11}, {1, 0, 30}, {0.5, 0, 20}}, "[10 11 16 8]",
		},
		"TestComputeFairShares.testWeightedSharingWithMinShares": {
			45, []sibling{{2, 20, 0}, {1, 0, 0}, {1, 5, 0}, {0.5, 15, 0}}, "[20 5 5 15]",
		},
		"TestComputeFairShares.testLargeShares": {
			40e6, []sibling{{1, 0, 0}, {1, 0, 0}, {1, 0, 0}, {1, 0, 0}}, "[10000000 10000000 10000000 10000000]",
		},

		"TestFairScheduler.testSimpleFairShareCalculation": {
			10240, []sibling{{1, 0, 0}, {1, 0, 0}, {1, 0, 0}}, "[3414 3414 3414]",
		},
		"TestFairScheduler.testFairShareWithHighMaxResources": {
			8192, []sibling{{0.25, 0, 1 << 30}, {0.75, 0, 1 << 30}}, "[2048 6144]",
		},
		"TestFairScheduler.testFairShareWithLowMaxResources": {
			8192, []sibling{{0.75, 0, 1024}, {0.25, 0, 3072}}, "[1024 3072]",
		},
		"TestFairScheduler.testFairShareWithZeroWeight":               {8192, []sibling{{0, 0, 0}, {0, 0, 0}}, "[0 0]"},
		"TestFairScheduler.testFairShareWithZeroWeightNoneZeroMinRes": {8192, []sibling{{0, 1, 0}, {0, 1, 0}}, "[1 1]"},
		"TestFairScheduler.testFairShareWithNoneZeroWeightNoneZeroMinRes": {
			8192, []sibling{{0.5, 1024, 0}, {0.5, 1024, 0}}, "[4096 4096]",
		},
	} {
		t.Run(source, func(t *testing.T) {
			var body strings.Builder
			for i, s := range test.siblings {
				settings := tag("weight", fmt.Sprint(s.weight)) +
					tag("minResources", fmt.Sprintf("%d mb, 0 vcores", s.min))
				if s.max > 0 {
					settings += tag("maxResources", fmt.Sprintf("%d mb, 1000 vcores", s.max))
				}
				body.WriteString(queue(fmt.Sprint(i), settings))
			}
			shares := sharesOf(mustRead(t, body.String()), resource.Amounts{resource.MemoryName: test.total * mb})
			var got []int64
			for i := range test.siblings {
				got = append(got, inUnits(shares[fmt.Sprint(i)][resource.MemoryName], mb))
			}
			expect(t, "shares", got, test.want)
		})
	}
}

// The numbers are those of TestComputeFairShares.testCPU. Under fair, CPU is not shared out at all.
func TestSharesOfCPU(t *testing.T) {
	child := func(name, weight, least string) string {
		return queue(name, tag("weight", weight), tag("minResources", "vcores="+least))
	}
	body := child("a", "2", "20") + child("b", "1", "0") + child("c", "1", "5") + child("d", "0.5", "15")
	for scheduling, want := range map[string]string{
		"drf": "map[a:cpu=20 b:cpu=5 c:cpu=5 d:cpu=15]", "fair": "map[a: b: c: d:]",
	} {
		p := mustRead(t, body+tag("defaultQueueSchedulingPolicy", scheduling))
		expect(t, scheduling, sharesOf(p, resource.Amounts{resource.CPUName: 45 * vcore}), want)
	}
}

// The tree and the percentages are those of TestFairSchedulerFairShare, whose tests name the cases.
func TestSharesInATree(t *testing.T) {
	body := queue("default") + queue("A", tag("weight", "8"), queue("1"), queue("2"), queue("3"), queue("4")) +
		queue("B", queue("1"), queue("2"))
	cluster := resource.Amounts{resource.MemoryName: 16384 * mb, resource.CPUName: 10 * vcore}
	for source, test := range map[string]struct {
		scheduling, resource, active string
		percent                      map[string]int64
	}{
		"testFairShareNoAppsRunning, steady": {
			"fair", "memory", "", map[string]int64{"A.1": 20, "A.4": 20, "B.1": 5, "B.2": 5},
		},
		"testFairShareOneAppRunning": {"fair", "memory", "A.1", map[string]int64{"A.1": 100, "A.2": 0}},
		"testFairShareMultipleActiveQueuesUnderSameParent": {
			"fair", "memory", "A.1 A.2 A.3", map[string]int64{"A.1": 33, "A.2": 33, "A.3": 33},
		},
		"testFairShareMultipleActiveQueuesUnderDifferentParent": {
			"fair", "memory", "A.1 A.2 B.1 default", map[string]int64{"A.1": 40, "A.2": 40, "B.1": 10},
		},
		"testFairShareWithDRFMultipleActiveQueuesUnderDifferentParent": {
			"drf", "cpu", "A.1 A.2 B.1 default", map[string]int64{"A.1": 40, "A.2": 40, "B.1": 10},
		},
	} {
		t.Run(source, func(t *testing.T) {
			p := mustRead(t, body+tag("defaultQueueSchedulingPolicy", test.scheduling))
			shares := sharesOf(p, cluster, strings.Fields(test.active)...)
			for path, want := range test.percent {
				expect(t, path, math.Round(100*float64(shares[path][test.resource])/float64(cluster[test.resource])),
					fmt.Sprint(want))
			}
		})
	}
}

// The numbers are those of TestFairScheduler.testSimpleHierarchicalFairShareCalculation.
func TestSharesOfAParent(t *testing.T) {
	p := mustRead(t, queue("default")+queue("p", queue("x"), queue("y")))
	shares := sharesOf(p, resource.Amounts{resource.MemoryName: 240 * mb})
	expect(t, "shares", shares, "map[default:memory=120Mi p:memory=120Mi p.x:memory=60Mi p.y:memory=60Mi]")
}
