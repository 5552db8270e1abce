package kube

import (
	"fmt"
	"slices"
	"testing"

	"github.com/allot-scheduler/allot/internal/host/kube/watch"
)

func TestABurstIsReadOverSeveralTurnsAndDecidedAsAWhole(t *testing.T) {
	c := newCluster(t)
	c.scheduler.readsPerTurn = 2
	for i := range 5 {
		c.Cluster.Put(watch.NodeKind, newNode(fmt.Sprint("empty-", i), 0))
	}
	c.add("early", 2)
	for i := range 4 {
		c.add(fmt.Sprint("large-", i), 9)
	}
	c.add("urgent", 2, "spec: {priority: 9}")
	c.add("foreign", 2, "spec: {schedulerName: other, nodeName: 'n'}")
	var read []int
	for more := true; more && len(read) < 6; {
		more = c.scheduler.takeTurn(t.Context(), c.Now)
		read = append(read, c.scheduler.pods.Len())
	}
	if !slices.Equal(read, []int{0, 0, 2, 4, 6, 7}) {
		t.Errorf("after each turn so many pods have been read: %v", read)
	}
	c.want("early:Unschedulable foreign:bound large-0:Unschedulable large-1:Unschedulable " +
		"large-2:Unschedulable large-3:Unschedulable urgent:bound")
}

func TestAChangeDuringAReadingIsLeftToTheNext(t *testing.T) {
	c := newCluster(t)
	c.scheduler.readsPerTurn = 1
	c.add("a", 1)
	c.add("b", 1)
	c.scheduler.takeTurn(t.Context(), c.Now)
	c.add("c", 1)
	c.scheduler.takeTurn(t.Context(), c.Now)
	if c.get("b").Spec.NodeName == "" || c.get("c").Spec.NodeName != "" {
		t.Error("a steady stream of changes would put off every decision")
	}
	c.want("a:bound b:bound c:bound")
}

func TestABurstOfGangsIsTendedOverSeveralTurnsAndDecidedAsAWhole(t *testing.T) {
	c := newCluster(t)
	c.want("")
	c.scheduler.readsPerTurn = 2
	for priority, job := range []string{"low", "middle", "high"} {
		inPair := "metadata: {labels: {allot.dev/job: " + job + "}, annotations: {allot.dev/gang-minimum: '2'}}"
		c.add(job+"-0", 2, inPair, fmt.Sprintf("spec: {priority: %d}", priority))
		c.add(job+"-1", 2, inPair, fmt.Sprintf("spec: {priority: %d}", priority))
	}
	turns := 0
	for ; c.get("high-0").Spec.NodeName == "" && turns < 10; turns++ {
		c.scheduler.takeTurn(t.Context(), c.Now)
		c.add(fmt.Sprint("foreign-", turns), 0, "spec: {schedulerName: other}")
	}
	if turns < 5 || turns == 10 {
		t.Errorf("the gang of the highest priority is bound after %d turns", turns)
	}
	if c.get("low-0").Spec.NodeName != "" {
		t.Error("the first gang to be tended has started before the others were")
	}
}
