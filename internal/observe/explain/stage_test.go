package explain

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/allot-scheduler/allot/internal/engine"
	"github.com/allot-scheduler/allot/internal/engine/affinity"
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policy/policyfile/policytest"
	"github.com/allot-scheduler/allot/internal/resource"
)

// stage is an engine with one node of 4 CPUs, called n, on which the task called "it" is brought to wait.
type stage struct {
	*engine.Engine
	t     *testing.T
	names *resource.Names
	now   time.Time
}

func newStage(t *testing.T, text string) *stage {
	p, report := policytest.Read(t, map[string]string{"policy": "version: 1\n" + text})
	s := &stage{t: t, names: resource.NewNames(), now: time.Unix(1000, 0)}
	s.must(report.Err())
	s.Engine = engine.New(s.names, p)
	s.node("n", 4)
	return s
}

func (s *stage) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func cores(count int64) resource.Vector { return resource.Vector{}.With(resource.CPU, 1000*count) }

func (s *stage) node(name string, cpus int64) {
	s.must(s.SetNode(model.Node{Name: name, Capacity: cores(cpus), Traits: labelled(name)}))
}

func labelled(name string) affinity.Traits {
	return affinity.Traits{Labels: map[string]string{"name": name}}
}

type change = func(*model.Task)

// task is a job of its own, and has its name as a label.
func (s *stage) task(id, queue string, cpus int64, changes ...change) model.Task {
	t := model.Task{
		ID: id, Job: id, Origin: policy.Origin{Requested: queue, User: "ann"}, Created: s.now,
		Spec: &model.Spec{Request: cores(cpus), Traits: labelled(id)},
	}
	for _, change := range changes {
		change(&t)
	}
	return t
}

func (s *stage) add(id, queue string, cpus int64, changes ...change) {
	s.must(s.Submit(s.task(id, queue, cpus, changes...)))
	s.pass(time.Second)
}

func (s *stage) gang(size int, cpus int64, changes ...change) {
	members := []model.Task{s.task("it", "a", cpus, changes...)}
	for i := 1; i < size; i++ {
		members = append(members, s.task(fmt.Sprint("member", i), "a", cpus, append(changes, inJob("it"))...))
	}
	s.must(s.Submit(members...))
	s.pass(time.Second)
}

// pass steps now, and again after some time.
func (s *stage) pass(d time.Duration) {
	for _, at := range []time.Time{s.now, s.now.Add(d)} {
		for more := true; more; {
			_, more = s.Step(at, math.MaxInt)
		}
		s.now = at
	}
	s.UpdateDemand()
}

func inJob(job string) change { return func(t *model.Task) { t.Job = job } }

func ofBob(t *model.Task) { t.Origin.User = "bob" }

func driver(t *model.Task) { t.Spec.Driver = true }

func lasting(d time.Duration) change { return func(t *model.Task) { t.RunTime = d } }

func ruled(kind affinity.Kind, other string) change {
	return func(t *model.Task) {
		rule := affinity.Rule{Kind: kind, Selector: named(other), Key: "name", MaxSkew: 1}
		t.Spec.Rules = append(t.Spec.Rules, rule)
	}
}

func on(node string) change {
	return func(t *model.Task) { t.Spec.Filter, t.Spec.Confinement = named(node), named(node) }
}

// named picks the task or the node that has that label.
type named string

func (n named) Key() string                         { return string(n) }
func (n named) Requires() affinity.Label            { return affinity.Label{} }
func (n named) Matches(traits affinity.Traits) bool { return traits.Labels["name"] == string(n) }
func (n named) Values(key string) ([]string, bool)  { return []string{string(n)}, key == "name" }
func (n named) Admits(key, value string) bool       { return key != "name" || value == string(n) }
func (n named) Aversion(affinity.Traits) int        { return 0 }
func (n named) Refuses(traits affinity.Traits) string {
	if n.Matches(traits) {
		return ""
	}
	return "not selected"
}

type noVolume struct{}

func (noVolume) Key() string                       { return "" }
func (noVolume) Holders(string) []string           { return nil }
func (noVolume) Refuses(string, model.Gone) string { return "unable to provide its volumes" }
func (noVolume) Take(string, model.Gone)           {}
func (noVolume) Release()                          {}
