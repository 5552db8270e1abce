package kube

import (
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/allot-scheduler/allot/internal/host/gang"
	"github.com/allot-scheduler/allot/internal/host/kube/keys"
	"github.com/allot-scheduler/allot/internal/host/kube/watch"
)

func controlledBy(apiVersion, kind string) string {
	return "metadata: {ownerReferences: [{apiVersion: " + apiVersion + ", kind: " + kind +
		", name: run, uid: run, controller: true}]}"
}

var ofOperator = controlledBy("example.com/v1", "Run")

// loseAMember starts a gang of a, b and c, and has it lose c together with its CPU. Then the replacement d waits, and
// so does an older pod of a higher priority.
func (c *cluster) loseAMember(changes ...string) {
	c.t.Helper()
	changes = append(changes, inGang("allot.dev/gang-minimum: '3'"))
	c.putNode(3)
	for _, name := range []string{"a", "b", "c"} {
		c.add(name, 1, changes...)
	}
	c.run(time.Minute)
	c.add("older", 1, "spec: {priority: 9}")
	c.run(time.Hour)
	c.remove("c")
	c.putNode(2)
	c.add("d", 1, changes...)
	c.want(shortOfOne)
}

const (
	shortOfOne = "a:bound b:bound d:Unschedulable older:Unschedulable"
	released   = "a:deleted b:deleted d:AwaitingGang older:Unschedulable"
)

func TestAReplacementIsServedFirstAfterAChangeAndARestart(t *testing.T) {
	for name, meanwhile := range map[string]func(c *cluster) *cluster{
		"nothing": func(c *cluster) *cluster { return c },
		"restart": (*cluster).restart,
		"change": func(c *cluster) *cluster {
			changed := c.get("d").DeepCopy()
			changed.Labels["new"] = "label"
			c.put(changed)
			return c
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t)
			c.loseAMember(ofOperator)
			c = meanwhile(c)
			c.run(time.Minute)
			c.putNode(3)
			c.want("a:bound b:bound d:bound older:Unschedulable")
		})
	}
}

func TestAGangWhoseReplacementWaitsIsReleasedOnTimeAcrossARestart(t *testing.T) {
	c := newCluster(t)
	c.loseAMember(ofOperator)
	c.run(10 * time.Minute)
	c = c.restart()
	c.run(5*time.Minute - time.Second)
	c.want(shortOfOne)
	c.run(time.Second)
	c.want(released)
	c.wantEvent("a", keys.EventGangReleased, "the replacement did not start within 15m")
	c.wantMessage("d", "since it lost a member")
	c.remove("a")
	c.remove("b")
	c.want("d:AwaitingGang older:bound")
}

func TestARefusedReleaseIsTriedAgainAfterAnotherTimeout(t *testing.T) {
	c := newCluster(t)
	c.loseAMember(ofOperator)
	c.refused["a"], c.refused["b"] = true, true
	c.run(gang.DefaultTimeout)
	clear(c.refused)
	c.run(gang.DefaultTimeout - time.Second)
	c.want(shortOfOne)
	c.run(time.Second)
	c.want(released)
}

func TestPodsThatMayBeWorkingOrWouldNotComeBackAreNotReleased(t *testing.T) {
	for name, changes := range map[string][]string{
		"bare pods":       nil,
		"a StatefulSet":   {controlledBy("apps/v1", "StatefulSet")},
		"a Deployment":    {controlledBy("apps/v1", "ReplicaSet")},
		"a pod's workers": {controlledBy("v1", "Pod")},
		"Spark executors": {"metadata: {labels: {spark-role: executor}}"},
		"a soft timeout":  {ofOperator, inGang("allot.dev/gang-timeout: 1m")},
		"an opt-out":      {ofOperator, inGang("allot.dev/allow-preemption: 'false'")},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t)
			c.loseAMember(changes...)
			c.run(time.Hour)
			c.want(shortOfOne)
		})
	}
}

func TestAGangWhoseNextStageWaitsIsNotReleased(t *testing.T) {
	c := newCluster(t)
	const ofStage = "metadata: {ownerReferences: [{kind: Stage, name: first, uid: first, controller: true}]}"
	c.add("a", 2, pair, ofOperator)
	c.add("first", 2, pair, ofStage)
	c.want("a:bound first:bound")
	c.add("first", 2, pair, ofStage, "status: {phase: Succeeded}")
	c.add("second", 3, pair, ofOperator)
	c.run(time.Hour)
	c.want("a:bound second:Unschedulable")
}

func TestADisruptionBudgetPutsAReleaseOff(t *testing.T) {
	c := newCluster(t)
	budget := &policyv1.PodDisruptionBudget{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "budget"}}
	budget.Spec.Selector = &metav1.LabelSelector{}
	c.Cluster.Put(watch.BudgetKind, budget)
	c.loseAMember(ofOperator)
	c.run(time.Hour)
	c.want(shortOfOne)
	c.Cluster.Delete(watch.BudgetKind, budget)
	c.want(released)
}

func TestAJobIsReleasedOnlyIfItSurvivesThat(t *testing.T) {
	ignoring := &batchv1.PodFailurePolicy{Rules: []batchv1.PodFailurePolicyRule{{
		Action:          batchv1.PodFailurePolicyActionIgnore,
		OnPodConditions: []batchv1.PodFailurePolicyOnPodConditionsPattern{{Type: v1.DisruptionTarget}},
	}}}
	for name, test := range map[string]struct {
		spec batchv1.JobSpec
		want string
	}{
		"enough retries":      {batchv1.JobSpec{BackoffLimit: new(int32(3))}, released},
		"too few retries":     {batchv1.JobSpec{BackoffLimit: new(int32(2))}, shortOfOne},
		"ignores disruptions": {batchv1.JobSpec{BackoffLimit: new(int32(1)), PodFailurePolicy: ignoring}, released},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t)
			c.Cluster.Put(watch.JobKind, &batchv1.Job{
				ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "run", UID: "run"},
				Spec:       test.spec, Status: batchv1.JobStatus{Failed: 1},
			})
			c.loseAMember(controlledBy("batch/v1", "Job"))
			c.run(gang.DefaultTimeout)
			c.want(test.want)
		})
	}
}
