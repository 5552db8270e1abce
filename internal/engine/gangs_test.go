package engine_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/affinity"
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/policy"
)

func (c *cluster) submitGang(
	queue, job string, count int, spec *model.Spec, changes ...func(*model.Task),
) []model.Task {
	gang := c.tasks(queue, job, count, spec)
	for i := range gang {
		for _, change := range changes {
			change(&gang[i])
		}
	}
	c.must(c.Submit(gang...))
	return gang
}

func lasting(runTime time.Duration) func(*model.Task) {
	return func(task *model.Task) { task.RunTime = runTime }
}

func together(preferred bool) func(*model.Task) {
	return func(task *model.Task) { task.Topology = inZone(preferred) }
}

func inZone(isPreferred bool) model.Topology {
	if isPreferred {
		return model.Topology{{Preferred: "zone"}}
	}
	return model.Topology{{Required: "zone"}}
}

// Gangs and single tasks, all finite and each able to run alone, must all come to their end.
func TestNoDeadlock(t *testing.T) {
	// This seed has a firm reservation that ends without an event.
	for _, seed := range withSeeds(0, 5**seeds, 4763) {
		w := newWorld(seed)
		p := reclaiming(leaf("a", guaranteeCPU(w.Int64N(9))), leaf("b", maximumCPU(8+w.Int64N(9))))
		p.Preemption.Reclaim = pick(w, "", policy.ReclaimGuarantee, policy.ReclaimFairShare)
		if w.oneIn(2) {
			p.Pools = []policy.Pool{
				{
					Name: "near", Selector: map[string]string{"zone": "0"}, Access: pick(w, policy.Open, policy.Lent),
					Separate: w.oneIn(2),
				},
			}
		}
		c := newCluster(t, p)
		for i := range 4 {
			c.addNode(fmt.Sprint("n", i), amounts(4, 0, 0), "zone", fmt.Sprint(i%2))
		}
		units, left := map[string][]model.Task{}, 0
		for i := range 12 {
			size := 1 + w.Int64N(4)
			gang := c.submitGang(pick(w, "a", "b"), fmt.Sprint("j", i), 1+w.IntN(2*int(4/size)), asks(size, 0, 0),
				lasting(pick(w, 0, 20*time.Minute)), pick(w, together(true), together(false), func(*model.Task) {}))
			units[gang[0].Job], left = gang, left+1
		}
		var running []string // jobs
		for round := 0; left > 0; round++ {
			c.plans = nil
			if round == 200 {
				t.Fatalf("seed %d: %d gangs never end: %+v", seed, left, c.UpdateDemand())
			}
			for job := range c.settleByJob() {
				running = append(running, job)
			}
			slices.Sort(running)
			end := func(job string) {
				for _, member := range units[job] {
					c.Remove(member.ID)
				}
				running = slices.DeleteFunc(running, func(other string) bool { return other == job })
			}
			for _, plan := range c.plans {
				for _, v := range plan.Victims {
					if job := c.jobOf[v.Task]; v.With == "" {
						end(job)
						c.must(c.Submit(units[job]...))
					}
				}
			}
			c.now = c.now.Add(time.Minute)
			if len(running) > 0 {
				end(pick(w, running...))
				left--
			}
		}
	}
}

func TestReservationDoesNotKeepOutTheWorkersOfADriverThatItWaitsFor(t *testing.T) {
	for most, secondNode := range map[int64]int64{99: 0, 8: 8} {
		c := newCluster(t, tree(leaf("a", maximumCPU(most))), amounts(8, 0, 0), amounts(secondNode, 0, 0))
		driver := asks(1, 0, 0)
		driver.Driver = true
		c.run("n0", "a", "spark", 1, driver)
		large := c.tasks("a", "large", 1, asks(8, 0, 0))[0]
		large.Priority = 1
		c.must(c.Submit(large))
		c.submit("a", "spark", 3, asks(1, 0, 0))
		c.submit("a", "other", 3, asks(1, 0, 0))
		want(t, c.settleByJob(), started{"spark": 3})
	}
}

func TestUnlikeMembersAreRearranged(t *testing.T) {
	c := newCluster(t, reclaiming(leaf("a"), leaf("b", guaranteeCPU(10))), amounts(6, 0, 0), amounts(4, 0, 0))
	mixed := func(queue string) {
		c.must(c.Submit(append(c.tasks(queue, queue, 1, asks(4, 0, 0)), c.tasks(queue, queue, 2, asks(3, 0, 0))...)...))
	}
	mixed("a")
	want(t, c.settleByJob(), started{"a": 3})
	mixed("b")
	want(t, c.after(time.Second), started{"a": 3})

	c = newCluster(t, tree(leaf("a")), amounts(2, 0, 0), amounts(3, 0, 0))
	c.submitGang("a", "close", 3, ruled(asks(1, 0, 0), "x", affinity.Rule{Kind: affinity.Affinity, Selector: app("x")}))
	want(t, c.settleByJob(), started{"close": 3})
}

func zoned(t *testing.T, p *policy.Policy) *cluster {
	c := newCluster(t, p)
	for i, zone := range []string{"large", "large", "large", "small", "small"} {
		c.addNode(fmt.Sprint("n", i), amounts(1, 0, 0), "zone", zone)
	}
	return c
}

func TestGangKeepsTogether(t *testing.T) {
	c := zoned(t, tree(leaf("a")))
	c.submitGang("a", "needs", 4, asks(1, 0, 0), together(false))
	want(t, c.settleByJob(), started{})
	c.submitGang("a", "pair", 2, asks(1, 0, 0), together(true))
	if got := nodesOf(c.settle()); !slices.Equal(got, []string{"n3", "n4"}) {
		t.Errorf("chose %v", got)
	}
	c = zoned(t, tree(leaf("a")))
	c.submitGang("a", "prefers", 4, asks(1, 0, 0), together(true))
	want(t, c.settleByJob(), started{"prefers": 4})
}

func TestGangPreemptsReservesAndIsCompletedInOneDomain(t *testing.T) {
	for _, queue := range []string{"a", "guaranteed"} {
		c := zoned(t, reclaiming(leaf("a"), leaf("guaranteed", guaranteeCPU(3))))
		c.run("n0", "a", "old", 1, asks(1, 0, 0))
		c.submitGang(queue, "gang", 3, asks(1, 0, 0), together(false))
		c.submit("a", "small", 5, asks(1, 0, 0))
		want(t, c.settleByJob(), started{"small": 2})
		if fmt.Sprint(slices.Sorted(slices.Values(c.reservedNodes()))) != "[n0 n1 n2]" {
			t.Errorf("it reserves %v", c.reservedNodes())
		}
	}
	c := zoned(t, tree(leaf("a")))
	c.run("n0", "a", "gang", 1, asks(1, 0, 0), func(task *model.Task) { task.Gang = true })
	c.submitGang("a", "gang", 2, asks(1, 0, 0), together(false))
	if got := nodesOf(c.settle()); !slices.Equal(got, []string{"n1", "n2"}) {
		t.Errorf("chose %v", got)
	}
}

func TestTimeoutRunsOnceSomeOfTheGangFits(t *testing.T) {
	c := newCluster(t, tree(leaf("a")), amounts(2, 0, 0))
	c.run("n0", "a", "old", 2, asks(1, 0, 0))
	gang := c.submitGang("a", "gang", 3, asks(1, 0, 0), func(task *model.Task) { task.Timeout = time.Minute })
	c.after(0)
	c.after(time.Hour)
	c.Remove("old-1")
	c.after(0)
	c.must(c.Submit(gang...)) // which does not start it again
	c.after(59 * time.Second)
	if len(c.timedOut) > 0 {
		t.Error("it has timed out early")
	}
	c.after(time.Second)
	c.after(time.Hour)
	if len(c.timedOut) != 3 {
		t.Errorf("%v have timed out", c.timedOut)
	}
}

func TestReplacementsTakeTheirPlaceholdersResources(t *testing.T) {
	c := newCluster(t, tree(leaf("a")), amounts(2, 0, 0), amounts(1, 0, 0))
	c.run("n0", "a", "job", 1, asks(2, 0, 0))
	c.run("n1", "a", "job", 1, asks(1, 0, 0))
	c.submitGang("a", "urgent", 1, asks(1, 0, 0), func(task *model.Task) { task.Priority = 9 })
	c.settle()
	for i, node := range []string{"n1", "n0"} {
		c.Remove(fmt.Sprint("job-", 2-i))
		c.submitGang("a", "job", 1, asks(int64(1+i), 0, 0), func(task *model.Task) {
			task.Replacement = true
			task.ReplacementNode = node
		})
	}
	want(t, c.settleByJob(), started{"job": 2})
}

func TestBackfill(t *testing.T) {
	c := newCluster(t, tree(leaf("a")), amounts(2, 0, 0), amounts(2, 0, 0), amounts(2, 0, 0))
	began := c.now
	c.run("n0", "a", "long", 1, asks(1, 0, 0), lasting(time.Hour))
	c.run("n1", "a", "soon", 2, asks(1, 0, 0), lasting(5*time.Minute))
	c.run("n2", "a", "later", 1, asks(1, 0, 0), lasting(10*time.Minute))
	c.submitGang("a", "gang", 2, asks(2, 0, 0))
	c.submit("a", "unknown", 2, asks(1, 0, 0))
	c.submitGang("a", "too long", 1, asks(1, 0, 0), lasting(11*time.Minute))
	c.submitGang("a", "short", 1, asks(1, 0, 0), lasting(9*time.Minute))
	c.submitGang("a", "shorter", 1, asks(1, 0, 0), lasting(time.Minute))

	// It reserves the nodes that will be free first, though one of those is full.
	want(t, c.settleByJob(), started{"unknown": 1, "short": 1})
	if w := c.UpdateDemand()[0]; fmt.Sprint(c.reservedNodes()) != "[n1 n2]" ||
		w.Expected.Sub(began).Round(time.Second) != 10*time.Minute {
		t.Errorf("it reserves %v, and is expected at %v", c.reservedNodes(), w.Expected)
	}

	// A task that overruns may go on for any length.
	c.now = began.Add(6 * time.Minute)
	c.Remove("soon-2")
	want(t, c.settleByJob(), started{})
	if !c.UpdateDemand()[0].Expected.IsZero() {
		t.Errorf("got %+v", c.UpdateDemand()[0])
	}
}

func TestLifetimeEndsAJobAndCountsAsARunTime(t *testing.T) {
	mortal := leaf("mortal", func(q *policy.Queue) {
		q.DefaultLifetime, q.MaxLifetime, q.Preemption.Protected = time.Minute, time.Hour, true
	})
	c := newCluster(t, tree(mortal, leaf("a")), amounts(3, 0, 0))
	c.submitGang("mortal", "greedy", 1, asks(1, 0, 0), func(task *model.Task) { task.Lifetime = 9 * time.Hour })
	c.settle()
	c.submit("a", "large", 1, asks(3, 0, 0))
	c.submit("mortal", "brief", 3, asks(1, 0, 0))
	want(t, c.settleByJob(), started{"brief": 2})
	want(t, c.after(59*time.Second), started{})
	want(t, c.after(time.Second), started{"brief": 2})
	want(t, c.reasons(), waiting{model.NoNode: 1, model.LifetimeOver: 1})
	want(t, c.after(59*time.Minute), started{"greedy": 1})
}

func TestJobWhoseLifetimeIsOverGivesUpItsPlaceUnderACap(t *testing.T) {
	for _, inOrder := range []bool{false, true} {
		p := tree(leaf("a", func(q *policy.Queue) { q.MaxJobs = new(1) }))
		p.AdmitInOrder = inOrder
		c := newCluster(t, p, amounts(1, 0, 0))
		for range 2 {
			c.submitGang("a", "mortal", 1, asks(1, 0, 0), func(task *model.Task) { task.Lifetime = time.Minute })
		}
		c.submit("a", "next", 1, asks(1, 0, 0))
		want(t, c.after(0), started{})
		want(t, c.after(time.Minute), started{"mortal": 1})
		c.Remove("mortal-1")
		want(t, c.settleByJob(), started{"next": 1})
	}
}

func TestGangLeavesADomainThatMakesNoProgress(t *testing.T) {
	c := zoned(t, tree(leaf("a")))
	c.RemoveNode("n2")
	c.run("n0", "a", "service", 1, asks(1, 0, 0))
	c.run("n3", "a", "small", 1, asks(1, 0, 0))
	c.run("n4", "a", "small", 1, asks(1, 0, 0))
	c.submitGang("a", "gang", 2, asks(1, 0, 0), together(false), func(task *model.Task) { task.Priority = 1 })
	c.submit("a", "small", 99, asks(1, 0, 0))
	running := []string{"small-2", "small-3"}
	for range 9 {
		for _, start := range c.settle() {
			running = append(running, start.Task)
			if c.jobOf[start.Task] == "gang" {
				return
			}
		}
		c.Remove(running[0])
		running, c.now = running[1:], c.now.Add(time.Minute)
	}
	t.Errorf("it still reserves %v", c.reservedNodes())
}

func TestGangThatIsBrokenUpGoesOnAsItsMembersAreSubmitted(t *testing.T) {
	c := newCluster(t, tree(leaf("a")), amounts(2, 0, 0)).unaudited()
	gang := c.submitGang("a", "gang", 3, asks(1, 0, 0))
	c.engine.BreakUp(gang[0].ID)
	c.Remove(gang[0].ID)
	want(t, c.settleByJob(), started{})
	c.must(c.Submit(gang[1:]...))
	want(t, c.settleByJob(), started{"gang": 2})
}
