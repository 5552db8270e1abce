package oracle

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/allot-scheduler/allot/internal/engine"
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

// The load is 200 jobs in 20 queues, which ask for a quarter more than 1,000 nodes hold.
const (
	timedQueues, timedJobs, perJob = 20, 200, 100
	timedNodes, perNode            = 1000, 16
	timedStarts                    = timedNodes * perNode
	// Each side runs the load so many times in one process, and its best counts, since Java compiles as it goes.
	timedRuns = 5
)

// BenchmarkFilling has each of Hadoop's schedulers, and allot's engine under the same file, fill an empty cluster.
func BenchmarkFilling(b *testing.B) {
	needHadoop(b)
	for _, scheduler := range []string{fair, capacity} {
		b.Run(scheduler, func(b *testing.B) {
			for b.Loop() {
				theirs, ours := time.Duration(math.MaxInt64), time.Duration(math.MaxInt64)
				var cases []*testCase
				for range timedRuns {
					cases = append(cases, timedCase(scheduler))
				}
				for i, a := range askHadoopWith(b, cases) {
					if a.Refusal != "" {
						b.Fatal(a.Refusal)
					}
					expectFull(b, "Hadoop", running(a))
					theirs, ours = min(theirs, time.Duration(a.Nanos)), min(ours, timeEngine(b, cases[i]))
				}
				b.ReportMetric(timedStarts/theirs.Seconds(), "hadoop-starts/s")
				b.ReportMetric(timedStarts/ours.Seconds(), "allot-starts/s")
				b.ReportMetric(theirs.Seconds()/ours.Seconds(), "ratio")
			}
		})
	}
}

func timedCase(scheduler string) *testCase {
	unit := size{Memory: 2048, Cores: 1}
	c := &testCase{
		Scheduler: scheduler, Looks: []int{firstArrival},
		Nodes: []nodeGroup{{Count: timedNodes, Size: size{Memory: perNode * unit.Memory, Cores: perNode}}},
	}
	var names []string
	keys, elements := map[string]string{}, "<allocations>"
	for i := range timedQueues {
		name := fmt.Sprint("q", i)
		names, elements = append(names, name), elements+`<queue name="`+name+`"/>`
		keys[capacityPrefix+"root."+name+".capacity"] = fmt.Sprint(100 / timedQueues)
	}
	keys[capacityPrefix+"root.queues"] = strings.Join(names, ",")
	c.Policy = map[string]string{fair: elements + "</allocations>", capacity: configuration(keys)}[scheduler]
	for i := range timedJobs {
		user := users[i/timedQueues%len(users)]
		c.Jobs = append(c.Jobs, job{
			Name: fmt.Sprint("j", i), Queue: "root." + names[i%timedQueues], User: user, Groups: groupsOf[user],
			At: firstArrival, Count: perJob, Size: unit,
		})
	}
	return c
}

func running(a *answer) (count int) {
	for _, j := range a.Looks[0].Jobs {
		count += j.Running
	}
	return count
}

func expectFull(b *testing.B, side string, starts int) {
	if starts != timedStarts {
		b.Fatalf("%s has started %d containers of %d", side, starts, timedStarts)
	}
}

// timeEngine returns how long the engine takes to take in a case's tasks and to decide. The nodes are there before.
func timeEngine(b *testing.B, c *testCase) time.Duration {
	names := resource.NewNames()
	vector := func(s size) resource.Vector {
		return names.Vector(resource.Amounts{
			resource.MemoryName: s.Memory * int64(units[0]), resource.CPUName: s.Cores * int64(units[1]),
		})
	}
	e, now := engine.New(names, load(c).policy), time.Unix(firstArrival, 0)
	for i := range timedNodes {
		check(b, e.SetNode(model.Node{Name: nodeName(i), Capacity: vector(c.Nodes[0].Size)}))
	}
	began, starts := time.Now(), 0
	for _, j := range c.Jobs {
		task := model.Task{
			Job: j.Name, Origin: policy.Origin{Requested: j.Queue, User: j.User, Groups: j.Groups}, Created: now,
			Spec: &model.Spec{Request: vector(j.Size)},
		}
		for i := range j.Count {
			task.ID = fmt.Sprint(j.Name, "-", i)
			check(b, e.Submit(task))
		}
	}
	for more := true; more; {
		var decided model.Decisions
		decided, more = e.Step(now, math.MaxInt)
		starts += len(decided.Starts)
	}
	taken := time.Since(began)
	expectFull(b, "allot", starts)
	return taken
}
