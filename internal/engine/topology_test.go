package engine_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/policy"
)

// racks returns a cluster whose nodes have one GPU each. A block is a word, with a digit for the nodes of each rack.
// Racks have the same names in all blocks, and a node's name is its path, such as 1/0/2.
func racks(t *testing.T, layout string) *cluster {
	p := reclaiming(leaf("a"), leaf("owed", guaranteeGPUs(1000)))
	p.Nodes.Topology = policy.Levels{"block", "rack"}
	c := newCluster(t, p)
	for block, sizes := range strings.Fields(layout) {
		for rack, size := range sizes {
			for i := range size - '0' {
				name := fmt.Sprint(block, "/", rack, "/", i)
				c.addNode(name, amounts(8, 0, 1), "block", fmt.Sprint(block), "rack", fmt.Sprint(rack))
			}
		}
	}
	return c
}

func rackOf(node string) string { return node[:strings.LastIndex(node, "/")] }

func (c *cluster) settleByRack() started {
	counts := started{}
	for _, start := range c.settle() {
		counts[rackOf(start.Node)]++
	}
	return counts
}

// grouped puts a gang's members in a group, and each so many of them in a part that requires a rack.
func grouped(whole model.Group, partSize int) func(*model.Task) {
	members := 0
	return func(task *model.Task) {
		task.Topology = model.Topology{whole}
		if partSize > 0 {
			task.Topology = append(task.Topology, model.Group{Name: fmt.Sprint(members / partSize), Required: "rack"})
		}
		members++
	}
}

func TestGangSpansAsFewDomainsAsItCan(t *testing.T) {
	prefersRack, withinBlock := model.Group{Preferred: "rack"}, model.Group{Required: "block", Preferred: "rack"}
	for name, test := range map[string]struct {
		layout         string
		group          model.Group
		members, parts int
		want           started
	}{
		"the tightest rack":          {"53 4", prefersRack, 4, 0, started{"1/0": 4}},
		"one block before any":       {"31 22 3", prefersRack, 4, 0, started{"0/0": 3, "0/1": 1}},
		"the block of fewest racks":  {"222 44", withinBlock, 6, 0, started{"1/0": 4, "1/1": 2}},
		"the tightest for the rest":  {"3321", withinBlock, 7, 0, started{"0/0": 3, "0/1": 3, "0/3": 1}},
		"few blocks as a last step":  {"1 33 11 2", prefersRack, 8, 0, started{"1/0": 3, "1/1": 3, "3/0": 2}},
		"no further than required":   {"22 22", withinBlock, 5, 0, started{}},
		"namesakes are no one rack":  {"2 2", model.Group{Required: "rack"}, 4, 0, started{}},
		"each part within a rack":    {"3333 44", withinBlock, 8, 4, started{"1/0": 4, "1/1": 4}},
		"parts that fit in no block": {"43 34", withinBlock, 8, 4, started{}},
		"parts alone":                {"43 34", model.Group{}, 8, 4, started{"0/0": 4, "1/1": 4}},
	} {
		t.Run(name, func(t *testing.T) {
			c := racks(t, test.layout)
			c.submitGang("a", "gang", test.members, asks(1, 0, 1), grouped(test.group, test.parts))
			want(t, c.settleByRack(), test.want)
		})
	}
}

func TestLauncherWithoutGPUsDoesNotWidenAGang(t *testing.T) {
	c := racks(t, "2221")
	gang := slices.Concat(c.tasks("a", "gang", 1, asks(1, 0, 0)), c.tasks("a", "gang", 4, asks(1, 0, 1)))
	for i := range gang {
		gang[i].Topology = model.Topology{{Required: "block"}}
	}
	c.must(c.Submit(gang...))
	if got := c.settleByRack(); len(got) != 2 {
		t.Errorf("the gang is in %v", got)
	}
}

func TestLaterTaskJoinsItsPart(t *testing.T) {
	c := racks(t, "22 9")
	gang := c.submitGang("a", "gang", 4, asks(1, 0, 1), grouped(model.Group{}, 2))
	nodeOf := map[string]string{}
	for _, start := range c.settle() {
		nodeOf[start.Task] = start.Node
	}
	lost := gang[3]
	c.RemoveNode(nodeOf[lost.ID])
	c.Remove(lost.ID)
	c.must(c.Submit(lost))
	want(t, c.settleByRack(), started{})
	block, rack, _ := strings.Cut(rackOf(nodeOf[lost.ID]), "/")
	c.addNode(block+"/"+rack+"/new", amounts(8, 0, 1), "block", block, "rack", rack)
	want(t, c.settleByRack(), started{block + "/" + rack: 1})
}

func TestPreemptionIsNarrowUnlessThatTakesMoreVictims(t *testing.T) {
	for free, racksSpanned := range map[string]int{"": 1, "0/0/0": 2} {
		c := racks(t, "1121")
		for n := range c.engine.Nodes() {
			if n.Name != free {
				c.run(n.Name, "a", "borrower", 1, asks(1, 0, 1))
			}
		}
		c.submitGang("owed", "gang", 2, asks(1, 0, 1), grouped(model.Group{Preferred: "rack"}, 0))
		c.after(0)
		c.victimsGo()
		if got := c.settleByRack(); len(got) != racksSpanned {
			t.Errorf("with %q free, the gang is in %v", free, got)
		}
	}
}

// A gang of equal parts starts if it fits and, failing that, preempts or reserves if it would fit.
func TestEqualPartsMissNoPlace(t *testing.T) {
	for seed := range 5 * *seeds {
		w := newWorld(seed)
		var layout []string
		for range 1 + w.IntN(3) {
			layout = append(layout, fmt.Sprint(100+w.IntN(600)))
		}
		c, size, parts := racks(t, strings.Join(layout, " ")), 1+w.IntN(4), 1+w.IntN(3)
		whole := pick(w, model.Group{}, model.Group{Required: "block"}, model.Group{Preferred: "block"})
		free, usable := map[string]int{}, map[string]int{}
		var borrowed []string
		for _, name := range slices.Sorted(maps.Keys(maps.Collect(c.engine.NodeUse()))) {
			switch w.IntN(5) {
			case 0:
				c.must(c.Occupy(name, asks(1, 0, 1), name))
				continue
			case 1, 2:
				c.run(name, "a", "borrower", 1, asks(1, 0, 1))
				borrowed = append(borrowed, fmt.Sprint("borrower-", c.nextID))
			default:
				free[rackOf(name)]++
			}
			usable[rackOf(name)]++
		}
		fits := func(slots map[string]int) bool {
			byBlock := map[string]int{"": 0}
			for rack, count := range slots {
				byBlock[rack[:min(len(whole.Required), 1)]] += count / size
			}
			return slices.Max(slices.Collect(maps.Values(byBlock))) >= parts
		}
		queue := pick(w, "owed", "a")
		c.submitGang(queue, "gang", size*parts, asks(1, 0, 1), grouped(whole, size))
		hasStarted := len(c.settle()) > 0
		if hasStarted != fits(free) {
			t.Fatalf("seed %d: has started: %t", seed, hasStarted)
		}
		// Small tasks take what comes free, but for what the gang has planned or reserved.
		c.submit("a", "small", 200, asks(1, 0, 1))
		c.victimsGo()
		hasStarted = hasStarted || c.settleByJob()["gang"] > 0
		if queue == "a" {
			for _, id := range borrowed {
				c.now = c.now.Add(time.Second)
				c.Remove(id)
				hasStarted = hasStarted || c.settleByJob()["gang"] > 0
			}
		}
		if hasStarted != fits(usable) {
			t.Fatalf("seed %d: in queue %s, has started in the end: %t", seed, queue, hasStarted)
		}
	}
}

// BenchmarkTopology times one decision for a gang of 512 in parts of 8, among 4,860 nodes in 540 racks.
func BenchmarkTopology(b *testing.B) {
	for _, queue := range []string{"start", "a", "owed"} {
		for _, whole := range []model.Group{{}, {Preferred: "block"}, {Required: "zone"}} {
			b.Run(fmt.Sprint(queue, whole), func(b *testing.B) {
				for b.Loop() {
					b.StopTimer()
					p := reclaiming(leaf("a"), leaf("start"), leaf("owed", guaranteeGPUs(1000)))
					p.Nodes.Topology = policy.Levels{"zone", "block", "rack"}
					c := newCluster(b, p).unaudited()
					for i := range 4860 {
						c.addNode(fmt.Sprint(i), amounts(8, 0, 1),
							"zone", fmt.Sprint(i/1620), "block", fmt.Sprint(i/162), "rack", fmt.Sprint(i/9))
						if queue != "start" && i%9 > 0 {
							c.run(fmt.Sprint(i), "a", fmt.Sprint("old", i), 1, asks(1, 0, 1))
						}
					}
					c.submitGang(queue, "gang", 512, asks(1, 0, 1), grouped(whole, 8))
					c.submit("a", "small", 1, asks(1, 0, 1))
					b.StartTimer()
					if len(c.settle()) < 512 && len(c.Reservations()) == 0 {
						b.Fatal("the gang has got nothing")
					}
				}
			})
		}
	}
}
