package engine_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/policy"
)

func withPriority(priority int32) func(*model.Task) {
	return func(task *model.Task) { task.Priority = priority }
}

func asReplacement(task *model.Task) { task.Replacement = true }

// The low gang has reserved first, and fits as soon as the urgent gang does or sooner.
func TestReservationYieldsToWorkThatCannotStartYet(t *testing.T) {
	for name, urgent := range map[string]struct {
		queue  string
		change func(*model.Task)
	}{
		"a priority": {"a", withPriority(1)}, "a guarantee": {"guaranteed", withPriority(0)},
		"an offset": {"offset", withPriority(0)}, "a replacement": {"last", asReplacement},
	} {
		for _, sizes := range [][3]int{{4, 4, 16}, {2, 4, 16}, {4, 3, 16}, {2, 4, 1}} {
			t.Run(fmt.Sprint(name, sizes), func(t *testing.T) {
				p := tree(leaf("a"), leaf("last", weight(0)))
				switch urgent.queue {
				case "guaranteed":
					p = tree(leaf("a"), leaf("guaranteed", guaranteeCPU(8)))
				case "offset":
					p = tree(leaf("a"), leaf("offset", func(q *policy.Queue) { q.PriorityOffset = 1 }))
					p.Root.QueueOrder = []policy.OrderKey{policy.ByPriority, policy.ByShare}
				}
				p.Preemption.Reclaim, p.Reservations = policy.NoReclaim, sizes[2]
				c := newCluster(t, p, amounts(2, 0, 0), amounts(2, 0, 0), amounts(2, 0, 0), amounts(2, 0, 0))
				for i := range 3 {
					c.run(fmt.Sprint("n", i), "a", "old", 1, asks(2, 0, 0))
				}
				member := asks(2, 0, 0)
				c.submitGang("a", "low", sizes[0], member)
				c.submit("a", "small", 9, asks(1, 0, 0))
				want(t, c.settleByJob(), started{})
				c.submitGang(urgent.queue, "urgent", sizes[1], member, urgent.change)
				var starts []model.Start
				for i := range 3 {
					starts = append(starts, c.settle()...)
					c.Remove(fmt.Sprint("old-", i+1))
				}
				starts = append(starts, c.settle()...)
				if len(starts) == 0 || c.jobOf[starts[0].Task] != "urgent" {
					t.Errorf("the starts are %v", starts)
				}
			})
		}
	}
}

func TestReplacementWaitsAheadOfAllOthers(t *testing.T) {
	c := newCluster(t, tree(leaf("a", weight(0)), leaf("b", guaranteeCPU(0))), amounts(1, 0, 0))
	c.run("n0", "b", "old", 1, asks(1, 0, 0))
	c.submitGang("b", "urgent", 1, asks(1, 0, 0), withPriority(9))
	c.submitGang("a", "lost", 1, asks(1, 0, 0), asReplacement)
	want(t, c.settleByJob(), started{})
	c.Remove("old-1")
	want(t, c.settleByJob(), started{"lost": 1})
}

func TestReplacementKeepsItsQuotaUntilANodeComes(t *testing.T) {
	c := newCluster(t, tree(leaf("a", maximumCPU(16))), amounts(8, 0, 0), amounts(1, 0, 0))
	c.run("n0", "a", "gang", 1, asks(8, 0, 0), inGang)
	c.submitGang("a", "gang", 1, asks(8, 0, 0), asReplacement)
	c.submit("a", "small", 1, asks(1, 0, 0))
	want(t, c.settleByJob(), started{})
	want(t, c.reasons(), waiting{model.NoNode: 1, model.QueueFull: 1})
	c.addNode("new", amounts(8, 0, 0))
	want(t, c.settleByJob(), started{"gang": 1})
}

func TestAlikeTaskSaysThatItWaitsForAPlace(t *testing.T) {
	c := newCluster(t, tree(leaf("a")), amounts(4, 0, 0), amounts(4, 0, 0))
	c.run("n0", "a", "old", 1, asks(1, 0, 0))
	c.run("n1", "a", "old", 1, asks(1, 0, 0))
	c.submit("a", "large", 2, asks(4, 0, 0))
	c.submit("a", "small", 3, asks(1, 0, 0))
	want(t, c.settleByJob(), started{"small": 3})
	if waits := c.UpdateDemand(); !waits[0].Reserves || waits[0].LacksPlace || !waits[1].LacksPlace {
		t.Errorf("the waits are %+v", waits)
	}
}

// Older tasks, each for a node with a service that never ends, are more than the places for reservations.
func TestHopelessReservationsStarveNobody(t *testing.T) {
	for seed := range *seeds / 2 {
		w, p := newWorld(seed), tree(leaf("a"))
		p.Reservations = 1 + w.IntN(4)
		c, members := newCluster(t, p), 1+w.IntN(2)
		for i := range p.Reservations + w.IntN(12) {
			name := fmt.Sprint("service", i)
			c.addNode(name, amounts(4, 0, 0), "name", name)
			c.run(name, "a", "services", 1, asks(1, 0, 0))
			c.submit("a", name, 1, confined(asks(4, 0, 0), "name", name))
		}
		for i := range members {
			c.addNode(fmt.Sprint("n", i), amounts(4, 0, 0))
		}
		const perJob = 50
		// The first job is older than the large one, so the rounds count only once all of it has started.
		ends, older, lastRound := map[string]time.Time{}, perJob, 0
		for round, hasStarted := 0, false; !hasStarted; round++ {
			if older > 0 {
				lastRound = round + 40
			}
			if round == lastRound {
				t.Fatalf(`seed %d: "Nothing starves" is broken, with the reservations %+v`, seed, c.Reservations())
			}
			if round == 1 {
				c.submitGang("a", "large", members, asks(4, 0, 0))
			}
			c.submit("a", fmt.Sprint("small", round), perJob, asks(1, 0, 0))
			for _, start := range c.settle() {
				ends[start.Task] = c.now.Add(time.Duration(20+w.IntN(80)) * time.Second)
				hasStarted = hasStarted || c.jobOf[start.Task] == "large"
				if c.jobOf[start.Task] == "small0" {
					older--
				}
			}
			c.now = c.now.Add(15 * time.Second)
			for _, id := range slices.Sorted(maps.Keys(ends)) {
				if ends[id].Before(c.now) {
					c.Remove(id)
					delete(ends, id)
				}
			}
		}
	}
}

func TestLargeDriverIsNotOvertakenUnderTheDriversShare(t *testing.T) {
	for name, limits := range map[string]struct {
		drivers policy.DriverLimit
		users   *policy.UserLimit
	}{
		"of the fair share": {drivers: policy.DriverLimit{Share: 0.1, Of: policy.OfFairShare}},
		"of the capacity":   {drivers: policy.DriverLimit{Share: 0.1, Of: policy.OfCapacity}},
		"of a user": {
			policy.DriverLimit{Share: 0.2, Of: policy.OfCapacity}, &policy.UserLimit{MinimumPercent: 100, Factor: 0.5},
		},
	} {
		t.Run(name, func(t *testing.T) {
			queue := leaf("a", guaranteeCPU(40), order(policy.ByArrival))
			queue.Drivers, queue.UserLimit = &limits.drivers, limits.users
			c := newCluster(t, tree(queue), amounts(40, 0, 0)).as("ann")
			old := c.submit("a", "old", 4, driver(1))
			c.settle()
			c.submit("a", "large", 1, driver(3))
			c.submit("a", "small", 9, driver(1))
			c.now = c.now.Add(10 * time.Minute)
			c.submit("a", "workers", 2, asks(1, 0, 0))
			want(t, c.settleByJob(), started{"workers": 2})
			for _, task := range old[:2] {
				c.Remove(task.ID)
				want(t, c.settleByJob(), started{})
				want(t, c.reasons(), waiting{model.DriversFull: 10})
			}
			c.Remove(old[2].ID)
			want(t, c.settleByJob(), started{"large": 1})
		})
	}
}

func TestDriversShareIsReservedNeitherAtOnceNorForEver(t *testing.T) {
	limit := func(q *policy.Queue) { q.Drivers = &policy.DriverLimit{Share: 0.1, Of: policy.OfFairShare} }
	c := newCluster(t, tree(leaf("a", limit, order(policy.ByArrival))), amounts(40, 0, 0))
	c.run("n0", "a", "endless", 2, driver(1))
	c.submit("a", "oversized", 1, driver(5))
	c.now = c.now.Add(time.Hour)
	c.submit("a", "large", 1, driver(3))
	c.submit("a", "early", 1, driver(1))
	want(t, c.settleByJob(), started{"early": 1})
	c.now = c.now.Add(10 * time.Minute)
	c.submit("a", "late", 1, driver(1))
	want(t, c.settleByJob(), started{})
	c.now = c.now.Add(model.ReservationTimeout)
	want(t, c.settleByJob(), started{"late": 1})
}
