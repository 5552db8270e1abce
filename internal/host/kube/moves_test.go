package kube

import (
	"fmt"
	"testing"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/host/kube/keys"
	"github.com/allot-scheduler/allot/internal/host/kube/watch"
)

const (
	twoGPUsEach = `preemption: {reclaim: guarantee}
eviction: {guaranteeDelay: 0s}
queues: {a: {guarantee: {nvidia.com/gpu: 2}}, b: {guarantee: {nvidia.com/gpu: 2}}, c: {}}`
	ofReplicaSet = `metadata: {ownerReferences: [
  {apiVersion: apps/v1, kind: ReplicaSet, name: web, uid: web, controller: true}]}`
)

// A way adds a pod that asks for some GPUs.
type way func(c *deviceCluster, name, queue string, count int, changes ...string)

var ways = map[string]way{
	"plain request": func(c *deviceCluster, name, queue string, count int, changes ...string) {
		c.add(name, 1, append(changes, inQueue(queue), plainGPUs(count))...)
	},
	"claim": func(c *deviceCluster, name, queue string, count int, changes ...string) {
		c.addClaiming(name, queue, exactly(gpus(count, "")), changes...)
	},
}

// fragment leaves the queue a with one of the two GPUs of each node. The pod a1 is the cheaper victim.
func (c *deviceCluster) fragment(add way, changes [2]string) {
	for i := range 2 {
		node := fmt.Sprint("n", i)
		c.addNode(node, "x")
		add(c, fmt.Sprint("a", i), "a", 1, ofReplicaSet, changes[i])
		c.run(time.Minute)
	}
	c.setDevices("n0", "x", "x")
	c.setDevices("n1", "x", "x")
	c.want("a0:bound a1:bound")
}

func TestMovedPodsSuccessorGetsItsPlace(t *testing.T) {
	for name, add := range ways {
		t.Run(name, func(t *testing.T) {
			withDevices(t, twoGPUsEach, func(c *deviceCluster) {
				c.fragment(add, [2]string{})
				add(c, "b", "b", 2)
				c.want("a0:bound a1:deleted b:AwaitingVictims")
				add(c, "rival", "c", 1)
				c.remove("a1")
				c.freeClaims()
				c.run(time.Minute)
				c.want("a0:bound b:bound rival:Unschedulable")
				add(c, "successor", "a", 1, ofReplicaSet)
				c.want("a0:bound b:bound rival:Unschedulable successor:bound")
				c.wantVictims("a1")
			})
		})
	}
}

func TestPlaceOfAMoveIsGivenUpWithItsDevices(t *testing.T) {
	add := ways["claim"]
	withDevices(t, twoGPUsEach, func(c *deviceCluster) {
		c.fragment(add, [2]string{})
		add(c, "b", "b", 2)
		c.want("a0:bound a1:deleted b:AwaitingVictims")
		add(c, "rival", "c", 1)
		c.remove("a1")
		c.freeClaims()
		c.run(model.MoveTimeout + time.Minute)
		c.want("a0:bound b:bound rival:bound")
	})
}

func TestPodIsMovedOnlyWhereItsSuccessorCanGo(t *testing.T) {
	selects := func(node string) string { return "spec: {nodeSelector: {host: " + node + "}}" }
	add := ways["claim"]
	t.Run("one has a selector", func(t *testing.T) {
		withDevices(t, twoGPUsEach, func(c *deviceCluster) {
			c.fragment(add, [2]string{"", selects("n1")})
			add(c, "b", "b", 2)
			c.want("a0:deleted a1:bound b:AwaitingVictims")
		})
	})
	t.Run("both have", func(t *testing.T) {
		withDevices(t, twoGPUsEach, func(c *deviceCluster) {
			c.fragment(add, [2]string{selects("n0"), selects("n1")})
			c.restart()
			add(c, "b", "b", 2)
			c.want("a0:bound a1:bound b:Unschedulable")
		})
	})
	t.Run("their templates may name their nodes", func(t *testing.T) {
		withDevices(t, twoGPUsEach, func(c *deviceCluster) {
			c.fragment(add, [2]string{})
			for _, pod := range c.pods() {
				pod = pod.DeepCopy()
				delete(pod.Annotations, keys.BoundJobAnnotation)
				c.Cluster.Put(watch.PodKind, pod)
			}
			add(c, "b", "b", 2)
			c.want("a0:bound a1:bound b:Unschedulable")
		})
	})
	t.Run("the free devices are of another model", func(t *testing.T) {
		withDevices(t, twoGPUsEach, func(c *deviceCluster) {
			c.fragment(func(c *deviceCluster, name, queue string, count int, changes ...string) {
				c.addClaiming(name, queue, exactly(gpus(count, "x")), changes...)
			}, [2]string{})
			c.setDevices("n0", "x", "z")
			c.setDevices("n1", "x", "z")
			add(c, "b", "b", 2)
			c.want("a0:bound a1:bound b:Unschedulable")
		})
	})
}
