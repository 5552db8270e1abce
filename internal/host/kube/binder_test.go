package kube

import (
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/host/kube/keys"
)

func TestABindingLeavesItsJobInItsQueueAcrossARestart(t *testing.T) {
	p := readPolicy(t, "queues: {first: {submit: {namespaces: [ns]}}, second: {submit: {namespaces: [ns]}}}")
	c := newClusterUnder(t, p)
	c.add("a", 1, "metadata: {labels: {allot.dev/queue: root.first}}")
	c.want("a:bound")
	relabelled := c.get("a").DeepCopy()
	relabelled.Labels[keys.QueueLabel] = "root.second"
	c.put(relabelled)
	if queue := c.restart().View().Pods[0].Queue; queue != "root.first" {
		t.Errorf("after a restart the pod is in %q", queue)
	}
}

func TestARefusedBindingBacksOffAndFreesItsNode(t *testing.T) {
	c := newCluster(t)
	c.refused["a"] = true
	c.add("a", 3)
	c.want("a:BindingRefused")
	c.wantMessage("a", "is forbidden")
	c.add("b", 2)
	c.want("a:BindingRefused b:bound")
	c.remove("b")
	c.refused["a"] = false
	c.run(model.FirstStartBackoff)
	c.want("a:bound")
}

func TestASlowNamespaceKeepsNoOtherNamespaceFromBinding(t *testing.T) {
	q := newBindQueue(bindWindow)
	add := func(namespace string, count int) {
		for range count {
			q.add(&attempt{pod: &v1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace}}})
		}
	}
	add("slow", 1)
	first := q.take()[0]
	add("slow", bindWindow-1)
	if q.free() != 0 || !q.isBusy() {
		t.Errorf("with a full window, %d more starts may be decided", q.free())
	}
	q.noteSlow(first)
	add("quick", 1)
	taken := q.take()
	if q.free() != bindWindow-1 || len(taken) != maxWhenSlow || taken[0].pod.Namespace != "quick" {
		t.Errorf("%d bindings go, and %d more starts may be decided", len(taken), q.free())
	}
	q.end(taken[1])
	if rest := q.take(); len(rest) != bindWindow-maxWhenSlow {
		t.Errorf("after a quick binding, %d bindings of the slow namespace go", len(rest))
	}
}
