package nodeindex

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/allot-scheduler/allot/internal/resource"
)

func TestFirstMatchesAPlainScan(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	t.Run("on few amounts", func(t *testing.T) {
		compareWithScan(t, random, func() (v resource.Vector) {
			for _, id := range []resource.ID{resource.CPU, resource.Memory, 20} {
				v = v.With(id, random.Int64N(8))
			}
			return v
		})
	})
	t.Run("on outlines with too many corners", func(t *testing.T) {
		compareWithScan(t, random, func() (v resource.Vector) {
			cpu := random.Int64N(1000)
			return v.With(resource.CPU, cpu).With(resource.Memory, 1000-cpu+random.Int64N(50))
		})
	})
}

func compareWithScan(t *testing.T, random *rand.Rand, vector func() resource.Vector) {
	type node struct {
		entry   Entry[int]
		order   Order
		free    resource.Vector
		indexed bool
	}
	var index Index[int]
	nodes := make([]node, 100)
	found := 0
	for round := range 20_000 {
		i := random.IntN(len(nodes))
		n := &nodes[i]
		n.entry.Node, n.indexed = i, random.IntN(3) > 0
		n.order, n.free = Order{float64(random.IntN(5)), random.IntN(3), fmt.Sprint(i)}, vector()
		if n.indexed {
			index.Put(&n.entry, n.order, n.free)
		} else {
			index.Remove(&n.entry)
		}

		request, divisor := vector(), 1+random.IntN(4)
		accept := func(i int) bool { return i%divisor == 0 }
		var want *Entry[int]
		for i := range nodes {
			n := &nodes[i]
			fits := n.indexed && n.free.Covers(request) && accept(i)
			if fits && (want == nil || n.order.Compare(nodes[want.Node].order) < 0) {
				want = &n.entry
			}
		}
		if got := index.First(request, accept); got != want {
			t.Fatalf("round %d: got %+v, want %+v", round, got, want)
		}
		if want != nil {
			found++
		}
	}
	if found < 1000 || found > 19_000 {
		t.Errorf("%d searches found a node, so one of the two answers is hardly tested", found)
	}
}
