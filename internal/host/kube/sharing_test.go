package kube

import (
	"testing"
	"time"

	"github.com/allot-scheduler/allot/internal/host/kube/keys"
	"github.com/allot-scheduler/allot/internal/host/kube/translate"
	"github.com/allot-scheduler/allot/internal/host/kube/translate/constraint"
)

const ofOneJob = "metadata: {labels: {" + keys.JobLabel + ": job}}"

func TestPodsThatShareTheirFactsStillChangeSingly(t *testing.T) {
	c := newCluster(t)
	c.add("a", 5, ofOneJob)
	c.add("b", 5, ofOneJob)
	c.want("a:Unschedulable b:Unschedulable")
	a, b := c.scheduler.pods.Get("ns/a"), c.scheduler.pods.Get("ns/b")
	if a.Facts != b.Facts {
		t.Errorf("alike pods have the facts\n%+v and\n%+v", a.Facts, b.Facts)
	}
	a.EditFacts().Lifetime = time.Hour
	if b.Facts.Lifetime != 0 {
		t.Error("a change to one pod's facts has reached another pod")
	}
	c.add("b", 1, ofOneJob)
	c.want("a:Unschedulable b:bound")
}

func TestAFirstReadingMeasuresEachPodAsIfItWereAlone(t *testing.T) {
	const (
		running = "{metadata: {generation: 2}, spec: {nodeName: 'n'}, " +
			"status: {containerStatuses: [{name: main, resources: {requests: {cpu: 1}}}]}}"
		refused = "status: {conditions: [{type: PodResizePending, status: 'True', reason: Infeasible}]}"
	)
	c := newCluster(t)
	c.add("a", 2, running)
	c.add("b", 2, running)
	c.add("c", 2, running, refused)
	c.add("d", 3, running)
	next := c.restart()
	for _, pod := range next.pods() {
		record := next.scheduler.pods.Get(translate.Key(pod))
		want, _ := constraint.Request(pod, next.scheduler.podSync.names)
		if !record.Facts.Request.Equal(want) || record.Size() != translate.SizeOf(pod, want).String() {
			t.Errorf("%s has the request %v and the size %s", pod.Name, record.Facts.Request, record.Size())
		}
	}
}

func TestALabelThatChangesAloneReachesTheEngine(t *testing.T) {
	c := newCluster(t)
	c.add("a", 1, ofOneJob)
	c.want("a:bound")
	c.add("b", 1, "spec: {affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: "+
		"[{topologyKey: host, labelSelector: {matchLabels: {app: a}}}]}}}")
	c.want("a:bound b:Unschedulable")
	relabelled := c.get("a").DeepCopy()
	relabelled.Labels["app"] = "other"
	c.put(relabelled)
	c.want("a:bound b:bound")
}

func TestTwoViewsShareOnlyThePodsThatHaveNotChanged(t *testing.T) {
	c := newCluster(t)
	c.add("a", 1)
	c.add("b", 5)
	c.want("a:bound b:Unschedulable")
	before := c.View().Pods
	c.putNode(6)
	c.want("a:bound b:bound")
	after := c.View().Pods
	if after[0] != before[0] || before[1].Node != "" || after[1].Node != "n" {
		t.Errorf("the pods were %+v and %+v, and are %+v and %+v", before[0], before[1], after[0], after[1])
	}
}
