package nodeindex

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/allot-scheduler/allot/internal/resource"
)

func TestNextMatchesAPlainScan(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	vector := func(least int64) (v resource.Vector) {
		return v.With(resource.CPU, least+random.Int64N(8)).With(20, random.Int64N(8))
	}
	var index BySlot
	amounts := make([]resource.Vector, 100)
	for round := range 5000 {
		slot := random.IntN(min(1+round/10, len(amounts)))
		amounts[slot] = vector(0)
		index.Set(slot, amounts[slot])

		request, from := vector(1), random.IntN(len(amounts))*random.IntN(2)
		want := slices.IndexFunc(amounts[from:], func(v resource.Vector) bool { return v.Covers(request) })
		if want >= 0 {
			want += from
		}
		if got := index.Next(from, func(v *resource.Vector) bool { return v.Covers(request) }); got != want {
			t.Fatalf("round %d: got %d, want %d", round, got, want)
		}
	}
}
