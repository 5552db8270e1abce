package gang

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/allot-scheduler/allot/internal/engine"
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/host/loop"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

// cluster is the smallest host. It has one job, and each task takes one CPU.
type cluster struct {
	*Manager
	t           *testing.T
	now         time.Time
	declaration *Declaration
	succeeded   []string
	isProtected bool              // from a release
	refuses     string            // the ID whose bindings are refused
	nodeOf      map[string]string // of the tasks and placeholders that have been placed
	last        map[string]Event
	why         map[string]Reason
	submitted   map[string]model.Task // as the engine was last given them
}

func newCluster(t *testing.T, cpus int64, declaration Declaration) *cluster {
	c := &cluster{
		t: t, now: time.Unix(0, 0), declaration: &declaration,
		nodeOf: map[string]string{}, last: map[string]Event{}, why: map[string]Reason{},
		submitted: map[string]model.Task{},
	}
	e := engine.New(resource.NewNames(), policy.PerNamespace())
	c.Manager = NewManager(loop.New(recordingEngine{e, c.submitted}), c)
	c.setNode("n", cpus)
	return c
}

type recordingEngine struct {
	loop.Engine
	submitted map[string]model.Task
}

func (e recordingEngine) Submit(gang ...model.Task) error {
	for _, task := range gang {
		e.submitted[task.ID] = task
	}
	return e.Engine.Submit(gang...)
}

func cpus(count int64) resource.Vector { return resource.Vector{}.With(resource.CPU, count) }

func (c *cluster) setNode(name string, count int64) {
	if err := c.loop.SetNode(model.Node{Name: name, Capacity: cpus(count)}); err != nil {
		c.t.Fatal(err)
	}
}

func (c *cluster) Declaration(*Member) (*Declaration, Reason) { return c.declaration, Reason{} }

func (*cluster) Stage([]*Member) (Total, bool) { return nil, false }

func (c *cluster) Succeeded([]*Member) []string { return c.succeeded }

func (c *cluster) Placeholders(_ *Member, role Role) (named []Placeholder, _ error) {
	for i := range role.Minimum {
		named = append(named, Placeholder{ID: fmt.Sprint("~", role.Name, i)})
	}
	return named, nil
}

func (c *cluster) Describe(member *Member) model.Task {
	origin := policy.Origin{Namespace: "ns"}
	return model.Task{ID: member.ID, Job: member.Job, Origin: origin, Spec: &model.Spec{Request: cpus(1)}}
}

func (c *cluster) Layout(*Member) Layout { return Layout{} }

func (c *cluster) MayRelease([]*Member) bool { return !c.isProtected }

func (c *cluster) Notify(event Event, members []*Member, why Reason) {
	for _, member := range members {
		c.last[member.ID], c.why[member.ID] = event, why
		switch event {
		case Dropped:
			delete(c.nodeOf, member.ID)
		case Retried:
			c.loop.Agenda.Add(c.now, func() { c.bind(member.ID, "n") })
		case Released, HardTimeout:
			c.loop.Agenda.Add(c.now, func() { c.remove(member.ID) })
		}
	}
}

// describe takes the letters of an ID for its role.
func describe(id string) Description {
	return Description{ID: id, UID: id, Job: "job", Role: strings.TrimRight(id, "0123456789"), Declares: true}
}

func (c *cluster) add(ids ...string) {
	for _, id := range ids {
		c.Put(describe(id), HeldBack)
	}
}

// adopt plays a restart, which finds a member on its node.
func (c *cluster) adopt(id, next string) {
	if err := c.loop.Adopt(c.Describe(c.Put(describe(id), Bound)), "n"); err != nil {
		c.t.Fatal(err)
	}
	c.Bound(id, next)
	c.nodeOf[id] = "n"
}

func (c *cluster) remove(id string) {
	c.loop.Remove(id)
	c.Remove(id)
	delete(c.nodeOf, id)
}

func (c *cluster) bind(id, node string) {
	if id == c.refuses {
		c.Refused(id, "no", c.now)
		return
	}
	c.Bound(id, c.Member(id).Next())
	c.nodeOf[id] = node
}

// run lets some time pass, and does all that is due in it.
func (c *cluster) run(length time.Duration) {
	for end := c.now.Add(length); ; {
		c.loop.Agenda.Run(c.now)
		c.Tend(c.now)
		decided, more := c.loop.Step(c.now, 100)
		c.Observe(&decided)
		for _, start := range decided.Starts {
			if c.Member(start.Task).IsPlaceholder() {
				c.nodeOf[start.Task] = start.Node
			} else {
				c.bind(start.Task, start.Node)
			}
		}
		if more || c.IsDue() {
			continue
		}
		next, pending := c.loop.Next(loop.Steps)
		if !pending || next.After(end) {
			c.now = end
			return
		}
		c.now = next
	}
}

// want does what is due now, and checks the gang's phase and which tasks are placed.
func (c *cluster) want(phase Phase, placed string) {
	c.t.Helper()
	c.run(0)
	got := strings.Join(slices.Sorted(maps.Keys(c.nodeOf)), " ")
	if g := c.Gang("job"); g.Phase() != phase || got != placed {
		c.t.Fatalf("the gang is %q with %q placed, and not %q with %q", g.Phase(), got, phase, placed)
	}
}

func TestAGangWaitsForItsMinimumAndStartsWhole(t *testing.T) {
	c := newCluster(t, 2, Declaration{Minimum: 3})
	c.add("a", "b")
	c.want(WaitingForMembers, "")
	if why := c.why["a"]; why.Kind != Incomplete || why.Detail != "3 pods" {
		t.Errorf("a member is held for %+v", why)
	}
	c.add("c", "d")
	c.want(Submitted, "")
	if why := c.why["d"]; why.Kind != BeyondMinimum {
		t.Errorf("the fourth member is held for %+v", why)
	}
	c.setNode("n", 4)
	c.want(Running, "a b c d")
	ring := c.Member("a").Next() + c.Member("b").Next() + c.Member("c").Next() + c.Member("d").Next()
	if ring != "bca" {
		t.Errorf("the ring is %q", ring)
	}
}

func TestSucceededTasksCountTowardTheMinimum(t *testing.T) {
	c := newCluster(t, 2, Declaration{Minimum: 2})
	c.add("a")
	c.want(WaitingForMembers, "")
	c.succeeded = []string{"b"}
	c.TaskSucceeded()
	c.want(Running, "a")
}

func TestMembersMustNameOneQueue(t *testing.T) {
	c := newCluster(t, 2, Declaration{Minimum: 2})
	for _, id := range []string{"a", "b"} {
		d := describe(id)
		d.Queue = id
		c.Put(d, HeldBack)
	}
	c.want(Undeclared, "")
	if why := c.why["a"]; why.Kind != Invalid {
		t.Errorf("a member is held for %+v", why)
	}
}

var spark = Declaration{Minimum: 3, Roles: []Role{{"driver", 1, nil}, {"worker", 2, "shape"}}}

func TestPlaceholdersLastUntilTheirTasksComeOrTheirTimeIsUp(t *testing.T) {
	c := newCluster(t, 3, spark)
	c.add("driver")
	c.want(Running, "driver ~worker0 ~worker1")
	c.add("other", "worker1")
	c.want(Running, "driver worker1 ~worker0")
	c.run(DefaultTimeout)
	c.want(Running, "driver other worker1")
}

func TestNoTimerOutlastsTheLastPlaceholder(t *testing.T) {
	c := newCluster(t, 3, spark)
	c.add("driver")
	c.want(Running, "driver ~worker0 ~worker1")
	c.setNode("n", 0) // so that no start has the gang tended again
	c.add("worker1", "worker2")
	c.want(Running, "driver")
	if at, pending := c.loop.Agenda.Next(); pending {
		t.Errorf("a timer is left for %s", at)
	}
}

func TestPlaceholdersAreRebuiltAfterARestartAndMoveOffALostNode(t *testing.T) {
	c := newCluster(t, 1, spark)
	c.setNode("lost", 2)
	c.adopt("driver", "driver")
	c.want(Running, "driver ~worker0 ~worker1")
	c.setNode("spare", 2)
	c.loop.RemoveNode("lost")
	c.RemoveNode("lost")
	c.run(0)
	if c.nodeOf["~worker0"] != "spare" || c.nodeOf["~worker1"] != "spare" {
		t.Errorf("the nodes are %v", c.nodeOf)
	}
}

// cpuTotal is held in pieces of one CPU.
type cpuTotal int

func (total cpuTotal) Remainder(members []*Member) Role {
	return Role{Minimum: total.PiecesBeside(members, nil), Shape: "piece"}
}

func (total cpuTotal) PiecesBeside(members []*Member, _ any) int { return int(total) - len(members) }

func TestATotalIsHeldInPiecesUntilTasksTakeItUp(t *testing.T) {
	c := newCluster(t, 3, Declaration{Minimum: 1, Total: cpuTotal(3)})
	c.add("a")
	c.want(Running, "a ~0 ~1")
	c.add("b")
	c.want(Running, "a b ~0")
}

func TestALostMemberIsReplacedAlone(t *testing.T) {
	c := newCluster(t, 2, Declaration{Minimum: 2})
	c.add("a", "b")
	c.want(Running, "a b")
	c.remove("b")
	c.add("c")
	c.want(Running, "a c")
	if c.Member("c").Next() == "" {
		t.Error("the job could run without the replacement")
	}
}

func TestTimeouts(t *testing.T) {
	for _, hard := range []bool{false, true} {
		c := newCluster(t, 1, Declaration{Minimum: 2, Timeout: time.Minute, Hard: hard})
		c.add("a", "b")
		c.run(time.Minute - time.Second)
		c.want(Submitted, "")
		c.run(time.Second)
		if !hard {
			c.want(Running, "a")
		} else if c.last["a"] != HardTimeout || c.last["b"] != HardTimeout || len(c.gangs)+len(c.members) > 0 {
			t.Errorf("after a hard timeout the events are %v, and the gangs %v", c.last, c.gangs)
		}
	}
}

func TestARefusedBindingIsRetried(t *testing.T) {
	c := newCluster(t, 2, Declaration{Minimum: 2})
	c.refuses = "b"
	c.add("a", "b")
	c.want(PartlyBound, "a")
	c.refuses = ""
	c.run(retryDelay)
	c.want(Running, "a b")
}

func TestAPartlyBoundGangIsReleasedAndBacksOff(t *testing.T) {
	c := newCluster(t, 2, Declaration{Minimum: 2})
	c.refuses = "b"
	c.add("a", "b")
	c.run(maxBindTimeout)
	c.refuses = ""
	c.add("c")
	c.want(BackingOff, "")
	if c.last["a"] != Released || c.why["c"] != (Reason{Kind: StartFailed, Detail: "no"}) {
		t.Errorf("the events are %v, for %v", c.last, c.why)
	}
	c.run(maxBindTimeout)
	c.want(Running, "b c")
}

func TestAGangThatACrashLeftPartlyBoundIsFinishedWhole(t *testing.T) {
	c := newCluster(t, 2, Declaration{Minimum: 3})
	c.adopt("a", "b")
	c.add("b", "c")
	c.want(PartlyBound, "a")
	c.setNode("n", 3)
	c.want(Running, "a b c")
}

func TestANewRevisionOfARunningWorkloadDoesNotWaitForItsMinimum(t *testing.T) {
	c := newCluster(t, 3, Declaration{Minimum: 2})
	for _, member := range [][2]string{{"new", "job"}, {"old1", "old"}, {"old2", "old"}} {
		d := describe(member[0])
		d.Job, d.Workload = member[1], "workload"
		c.Put(d, HeldBack)
	}
	c.want(Running, "new old1 old2")
}

func TestAShortfallIsFilledByRoleAndThenByAnyTask(t *testing.T) {
	lacking := newShortfall(&Declaration{Minimum: 4, Roles: []Role{{"leader", 1, nil}, {"worker", 2, "shape"}}})
	var got []string
	for _, role := range []string{"worker", "leader", "leader", "other", "worker"} {
		got = append(got, fmt.Sprintf("%t %d %s", lacking.fill(role), len(lacking.described()), lacking.awaited()))
	}
	want := `true 1 1 pod in the role "leader"|true 1 4 pods|true 1 |false 1 |true 0 `
	if strings.Join(got, "|") != want {
		t.Errorf("the shortfall goes %q, not %q", got, want)
	}
}

func TestTheSayGoesByPrecedenceInWhateverOrderMembersComeAndChange(t *testing.T) {
	c := newCluster(t, 0, Declaration{Minimum: 9})
	wantFirst := func(id string) {
		t.Helper()
		c.run(0)
		if first := c.Gang("job").First(); first.ID != id {
			t.Errorf("%s has the say, and not %s", first.ID, id)
		}
	}
	c.add("c", "b", "d")
	wantFirst("b")
	driver := describe("d")
	driver.Driver = true
	c.Put(driver, HeldBack)
	wantFirst("d")
	c.remove("d")
	wantFirst("b")
}
