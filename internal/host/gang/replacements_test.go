package gang

import (
	"testing"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/model"
)

// running returns a cluster that is full with a gang of a, b and c.
func running(t *testing.T, declaration Declaration) *cluster {
	declaration.Minimum = 3
	c := newCluster(t, 3, declaration)
	c.add("a", "b", "c")
	c.want(Running, "a b c")
	return c
}

// lose ends the member c, and takes its CPU away.
func (c *cluster) lose() {
	c.remove("c")
	c.setNode("n", 2)
}

func (c *cluster) wantReplacement(id string, want bool) {
	c.t.Helper()
	c.run(0)
	if task, isSubmitted := c.submitted[id]; !isSubmitted || task.Replacement != want {
		c.t.Fatalf("%s is submitted: %t, and as a replacement: %t", id, isSubmitted, task.Replacement)
	}
}

func (c *cluster) wantReleaseAfter(wait time.Duration) {
	c.t.Helper()
	c.run(wait - time.Second)
	c.want(Running, "a b")
	c.run(time.Second)
	c.want(BackingOff, "")
	if c.last["a"] != Released || c.why["a"].Kind != NotReplaced {
		c.t.Errorf("the events are %v, for %v", c.last, c.why)
	}
}

func TestOnlyTheMembersThatFillTheShortfallAreReplacements(t *testing.T) {
	c := running(t, Declaration{})
	c.lose()
	c.add("d", "e")
	c.wantReplacement("d", true)
	c.wantReplacement("e", false)

	c.Put(describe("d"), Waiting)
	c.wantReplacement("d", true)

	c.remove("d")
	c.wantReplacement("e", true)
	if !c.submitted["e"].Gang {
		t.Error("the job could run without the replacement")
	}

	c.succeeded = []string{"c"}
	c.TaskSucceeded()
	c.wantReplacement("e", false)
}

func TestAGangThatStillHasItsMinimumNeedsNoReplacement(t *testing.T) {
	c := running(t, Declaration{})
	c.setNode("n", 4)
	c.add("d")
	c.want(Running, "a b c d")
	c.remove("c")
	c.setNode("n", 3)
	c.add("e")
	c.wantReplacement("e", false)
	c.run(time.Hour)
	c.want(Running, "a b d")
}

func TestAJobThatRaisesItsMinimumHasLostNothing(t *testing.T) {
	c := running(t, Declaration{})
	c.declaration = &Declaration{Minimum: 4}
	c.add("d")
	c.wantReplacement("d", false)
	c.run(time.Hour)
	c.want(Running, "a b c")
}

func TestAGangIsReleasedIfItsReplacementWaitsTooLong(t *testing.T) {
	for wait, declaration := range map[time.Duration]Declaration{
		DefaultTimeout: {},
		time.Hour:      {Timeout: time.Hour, Hard: true},
	} {
		c := running(t, declaration)
		c.run(24 * time.Hour)
		c.lose()
		c.run(time.Minute)
		c.add("d")
		c.wantReleaseAfter(wait)
		c.add("e", "f")
		c.run(maxBindTimeout)
		c.want(Submitted, "")
		c.wantReplacement("d", false)
		c.setNode("n", 3)
		c.want(Running, "d e f")
	}
}

func TestAnOldMemberAboveTheMinimumWaitsFromTheLoss(t *testing.T) {
	c := running(t, Declaration{})
	c.add("d")
	c.run(24 * time.Hour)
	c.lose()
	c.wantReleaseAfter(DefaultTimeout)
}

func TestAGangThatMayBeWorkingIsNotReleased(t *testing.T) {
	for name, prepare := range map[string]func(c *cluster){
		"with a soft timeout": func(c *cluster) { c.declaration.Timeout = time.Minute },
		"that its host keeps": func(c *cluster) { c.isProtected = true },
		"with a driver": func(c *cluster) {
			d := describe("a")
			d.Driver = true
			c.Put(d, Bound)
		},
		"in a rolling update": func(c *cluster) {
			own, next := describe("b"), describe("next")
			own.Workload, next.Workload, next.Job = "workload", "workload", "next"
			c.Put(own, Bound)
			c.Put(next, HeldBack)
		},
		"that has scaled down, and grows again": func(c *cluster) { c.run(DefaultTimeout) },
	} {
		t.Run(name, func(t *testing.T) {
			c := running(t, Declaration{})
			c.lose()
			prepare(c)
			c.add("d")
			c.wantReplacement("d", true)
			c.run(time.Hour)
			c.want(Running, "a b")
		})
	}
}

func TestAGangWithAMemberThatHasSucceededIsNotReleased(t *testing.T) {
	c := running(t, Declaration{})
	c.succeeded = []string{"b"}
	c.remove("b")
	c.remove("c")
	c.setNode("n", 1)
	c.add("d")
	c.wantReplacement("d", true)
	c.run(time.Hour)
	c.want(Running, "a")
}

func TestAGangIsNotReleasedUntilEveryLostMemberHasAReplacement(t *testing.T) {
	c := running(t, Declaration{})
	c.SetTerminating("b", true)
	c.lose()
	c.add("d")
	c.run(time.Hour)
	c.want(Running, "a b")
	c.add("e")
	c.want(BackingOff, "b")
}

func TestAReleaseWaitsForAReplacementThatIsAboutToStart(t *testing.T) {
	assignments := []model.Assignment{{Task: "d", Node: "n"}}
	for name, stage := range map[string]struct {
		begin model.Decisions
		fail  func(c *cluster)
	}{
		"preempting": {model.Decisions{Plans: []model.Plan{{Assignments: assignments}}}, func(c *cluster) {
			c.Observe(&model.Decisions{Cancelled: []model.Cancellation{{Assignments: assignments}}})
		}},
		"binding": {model.Decisions{Starts: []model.Start{{Task: "d"}}}, func(c *cluster) {
			c.Refused("d", "no", c.now)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			c := running(t, Declaration{})
			c.lose()
			c.add("d")
			c.run(time.Minute)
			c.Observe(&stage.begin)
			c.run(time.Hour)
			c.want(Running, "a b")
			stage.fail(c)
			c.want(BackingOff, "")
		})
	}
}

// restarted returns a new manager that finds a and b bound, and members of some ages waiting. The member b names next.
func restarted(t *testing.T, next string, ages map[string]time.Duration) *cluster {
	c := newCluster(t, 2, Declaration{Minimum: 3})
	c.adopt("a", "b")
	c.adopt("b", next)
	for id, age := range ages {
		d := describe(id)
		d.Created = c.now.Add(-age)
		c.Put(d, HeldBack)
	}
	c.wantReplacement("d", true)
	return c
}

func TestAReplacementsWaitOutlastsARestart(t *testing.T) {
	for left, ages := range map[time.Duration]map[string]time.Duration{
		5 * time.Minute:  {"d": 10 * time.Minute},
		12 * time.Minute: {"d": 24 * time.Hour, "e": 3 * time.Minute},
		restartDelay:     {"d": 24 * time.Hour},
	} {
		restarted(t, "c", ages).wantReleaseAfter(left)
	}
}

func TestAGangWhoseRingIsWholeAfterARestartHasLostNothing(t *testing.T) {
	c := restarted(t, "a", map[string]time.Duration{"d": time.Minute})
	c.run(time.Hour)
	c.want(Running, "a b")
}

func TestReplacementsAreGrowthOnceTheyComeToMoreThanTheGangHasHad(t *testing.T) {
	c := running(t, Declaration{})
	c.remove("b")
	c.remove("c")
	c.setNode("n", 1)
	c.Gang("job").peak = cpus(2)
	c.add("d", "e")
	c.run(0)
	if d, e := c.submitted["d"], c.submitted["e"]; !d.Replacement || d.IsGrowth || !e.IsGrowth {
		t.Errorf("with room for one, the replacements are growth: %t and %t", d.IsGrowth, e.IsGrowth)
	}
	c.remove("e")
	c.add("d")
	c.run(0)
	if c.submitted["d"].IsGrowth {
		t.Error("a replacement that is submitted again counts twice, or a removed member still counts")
	}
}
