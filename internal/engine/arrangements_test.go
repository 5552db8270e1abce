package engine_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/resource"
)

// These gangs have roles that compete for the same nodes, so that the largest members must leave some nodes alone.

func (c *cluster) submitRoles(roles ...[]model.Task) { c.must(c.Submit(slices.Concat(roles...)...)) }

func TestLeaderGetsItsNodeWhereverThatIs(t *testing.T) {
	for _, workers := range []int{1, 8, 100} {
		for _, head := range []int{0, workers / 2, workers} {
			c := newCluster(t, tree(leaf("a")))
			for i := range workers + 1 {
				c.addNode(fmt.Sprintf("n%03d", i), amounts(8, 0, 0), "head", fmt.Sprint(i == head))
			}
			c.submitRoles(c.tasks("a", "gang", workers, asks(7, 0, 0)),
				c.tasks("a", "gang", 1, confined(asks(2, 0, 0), "head", "true")))
			want(t, c.settleByJob(), started{"gang": workers + 1})
		}
	}
}

// Each role may use two groups of nodes, and shares one with the next role. The last role has only one.
func TestChainOfOverlappingSelectorsIsMatched(t *testing.T) {
	const roles, size = 6, 20
	c := newCluster(t, tree(leaf("a")))
	var gang [][]model.Task
	for role := range roles {
		for i := range size {
			name := fmt.Sprint("n", roles-role, "-", i)
			c.addNode(name, amounts(16, 0, 0), fmt.Sprint("role", role), "yes", fmt.Sprint("role", role-1), "yes")
		}
		spec := confined(asks(int64(16-role), 0, 0), fmt.Sprint("role", role), "yes")
		gang = append(gang, c.tasks("a", "gang", size, spec))
	}
	c.submitRoles(gang...)
	want(t, c.settleByJob(), started{"gang": roles * size})
}

func TestGangWithALeaderReservesAndPreempts(t *testing.T) {
	const workers = 12
	for _, preempts := range []bool{false, true} {
		p := tree(leaf("a"), leaf("b"))
		if preempts {
			p = reclaiming(leaf("a"), leaf("b", guaranteeCPU(999)))
		}
		c := newCluster(t, p)
		for i := range workers + 1 {
			c.addNode(fmt.Sprint("n", i), amounts(8, 0, 0), "head", fmt.Sprint(i == 0))
			c.run(fmt.Sprint("n", i), "a", "old", 1, asks(7, 0, 0))
		}
		c.submitRoles(c.tasks("b", "gang", workers, asks(8, 0, 0)),
			c.tasks("b", "gang", 1, confined(asks(2, 0, 0), "head", "true")))
		c.submit("a", "small", 99, asks(1, 0, 0))
		starts := c.settleByJob()["gang"]
		for i := range workers + 1 {
			c.Remove(fmt.Sprint("old-", i+1))
			starts += c.settleByJob()["gang"]
		}
		c.victimsGo()
		starts += c.settleByJob()["gang"]
		if starts != workers+1 || preempts != (len(c.plans) > 0) {
			t.Errorf("with preemption %v, %d members start after %d plans", preempts, starts, len(c.plans))
		}
	}
}

// Each node takes one task of 6 CPUs and two of 5, and no other mix leaves room for all.
func TestTwoRolesArePackedExactly(t *testing.T) {
	for _, nodes := range []int{8, 200} {
		for _, leaders := range []int{0, 1} {
			c := newCluster(t, tree(leaf("a")), slices.Repeat([]resource.Vector{amounts(16, 1, 0)}, nodes)...)
			c.submitRoles(c.tasks("a", "gang", nodes, asks(6, 0, 0)), c.tasks("a", "gang", 2*nodes, asks(5, 0, 0)),
				c.tasks("a", "gang", leaders, asks(0, 1, 0)))
			want(t, c.settleByJob(), started{"gang": 3*nodes + leaders})
		}
	}
}
