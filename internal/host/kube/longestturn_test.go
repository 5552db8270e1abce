//go:build linux || darwin

package kube

import (
	"fmt"
	"maps"
	"runtime"
	"slices"
	"testing"
	"time"

	"golang.org/x/sys/unix"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/allot-scheduler/allot/internal/engine"
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/host/kube/watch"
	"github.com/allot-scheduler/allot/internal/host/loop"
	"github.com/allot-scheduler/allot/internal/policy"
)

// threadTime returns the CPU time of this thread, which other work on the machine does not add to. It includes what the
// thread does for the garbage collector.
func threadTime() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &now) // it fails only for an unknown clock
	return time.Duration(now.Nano())
}

// timedEngine adds up the time in the engine's calls that cost the most. Its queries count as the host's time.
type timedEngine struct {
	*engine.Engine
	spent time.Duration
}

func (e *timedEngine) since(began time.Duration) { e.spent += threadTime() - began }

func (e *timedEngine) Submit(gang ...model.Task) error {
	defer e.since(threadTime())
	return e.Engine.Submit(gang...)
}

func (e *timedEngine) Adopt(task model.Task, node string) error {
	defer e.since(threadTime())
	return e.Engine.Adopt(task, node)
}

func (e *timedEngine) Remove(id string) {
	defer e.since(threadTime())
	e.Engine.Remove(id)
}

func (e *timedEngine) SetNode(node model.Node) error {
	defer e.since(threadTime())
	return e.Engine.SetNode(node)
}

func (e *timedEngine) Step(now time.Time, limit int) (model.Decisions, bool) {
	defer e.since(threadTime())
	return e.Engine.Step(now, limit)
}

func (e *timedEngine) UpdateDemand() model.Waits {
	defer e.since(threadTime())
	return e.Engine.UpdateDemand()
}

// backlog is 5,000 full nodes and 100,000 waiting pods, in jobs of 50 and in 100 queues.
type backlog struct {
	*Offline
	engine *timedEngine
	pods   []*v1.Pod
}

const backlogNodes = 5000

func newBacklog(b *testing.B, labels map[string]string) *backlog {
	o, err := NewOffline(b.Context(), offlineConfig(policy.PerNamespace()), time.Now(), nil)
	if err != nil {
		b.Fatal(err)
	}
	l := &backlog{Offline: o, engine: &timedEngine{Engine: o.scheduler.engine}}
	*o.scheduler.loop = *loop.New(l.engine)
	o.scheduler.readsPerTurn = readsPerTurn
	for i := range backlogNodes {
		o.Cluster.Put(watch.NodeKind, newNode(fmt.Sprint("node-", i), 1))
	}
	for i := range 21 * backlogNodes {
		pod := podOfCrowd(i)
		if i < backlogNodes {
			pod.Spec.NodeName = fmt.Sprint("node-", i)
			o.Cluster.Put(watch.PodKind, pod)
		} else {
			maps.Copy(pod.Labels, labels)
			l.pods = append(l.pods, pod)
		}
	}
	o.Start()
	return l
}

// settle takes turns until there is nothing to do. It returns the host's and the engine's time in each.
func (l *backlog) settle(b *testing.B) (host, inEngine []time.Duration) {
	s := l.scheduler
	for more := true; more; {
		l.Now = l.Now.Add(time.Millisecond)
		isIdle := !s.isInBurst() && len(s.statusSync.toShow) == 0
		if next, isPending := s.loop.Next(loop.Demand); isIdle && isPending && next.After(l.Now) {
			l.Now = next
		}
		l.hasChanges, l.engine.spent = false, 0
		began := threadTime()
		more = s.takeTurn(b.Context(), l.Now)
		s.owner.RunPosted()
		host, inEngine = append(host, threadTime()-began-l.engine.spent), append(inEngine, l.engine.spent)
		more = more || l.hasChanges
	}
	return host, inEngine
}

// BenchmarkTurns reports the longest turn of the owner after each kind of burst, apart from the engine's time.
func BenchmarkTurns(b *testing.B) {
	b.Run("single", func(b *testing.B) { benchmarkTurns(b, nil) })
	b.Run("gangs", func(b *testing.B) { benchmarkTurns(b, map[string]string{"allot.dev/gang-minimum": "50"}) })
}

func benchmarkTurns(b *testing.B, labels map[string]string) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	l := newBacklog(b, labels)
	measure := func(name string, burst func()) {
		burst()
		host, inEngine := l.settle(b)
		b.ReportMetric(slices.Max(host).Seconds()*1000, name+"-host-ms")
		b.ReportMetric(slices.Max(inEngine).Seconds()*1000, name+"-engine-ms")
	}
	for b.Loop() {
		round := fmt.Sprint(l.Now.Unix())
		measure("arrival", func() {
			for _, pod := range l.pods {
				l.Cluster.Put(watch.PodKind, pod)
			}
		})
		measure("demand", l.scheduler.loop.InvalidateDemand)
		measure("namespaces", func() {
			for i := range 100 {
				labels := map[string]string{"round": round}
				l.Cluster.Put(watch.NamespaceKind, &metav1.ObjectMeta{Name: fmt.Sprint("team-", i), Labels: labels})
			}
		})
		measure("nodes", func() {
			for i := range backlogNodes {
				node := newNode(fmt.Sprint("node-", i), 1)
				node.Labels["round"] = round
				l.Cluster.Put(watch.NodeKind, node)
			}
		})
		measure("deletion", func() {
			for _, pod := range l.pods {
				l.Cluster.Delete(watch.PodKind, pod)
			}
		})
	}
}
