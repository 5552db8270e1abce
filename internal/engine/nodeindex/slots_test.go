package nodeindex

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/allot-scheduler/allot/internal/engine/side"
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

func TestMayFitMissesNoRequestThatFits(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	vector := func() (v resource.Vector) {
		for _, id := range []resource.ID{resource.CPU, resource.Memory, resource.GPU} {
			v = v.With(id, random.Int64N(8))
		}
		return v
	}
	var requests Requests[int]
	var ids side.IDs
	asked, idOf := map[int]resource.Vector{}, map[int]side.ID{}
	for round := range 2000 {
		i := random.IntN(50)
		if _, isThere := asked[i]; isThere {
			requests.Remove(idOf[i])
			ids.Free(idOf[i])
			delete(asked, i)
		} else {
			asked[i], idOf[i] = vector(), ids.New()
			requests.Add(idOf[i], i, new(asked[i]))
		}

		var room Room
		free := []resource.Vector{vector(), vector()}[:1+round%2]
		for _, v := range free {
			room.Add(&v)
		}
		found := slices.Collect(requests.MayFit(room))
		for i, request := range asked {
			fits := slices.ContainsFunc(free, func(v resource.Vector) bool { return v.Covers(request) })
			if isFound := slices.Contains(found, i); fits && !isFound || len(free) == 1 && isFound && !fits {
				t.Fatalf("round %d: %v in %v is found: %t", round, request, free, isFound)
			}
		}
	}
}
