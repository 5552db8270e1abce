package heap

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestFirstIsTheLowestAfterAnyChange(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	var h Heap[int]
	items, keys := make([]Item[int], 50), map[int]int64{}
	for range 5000 {
		i, key := random.IntN(len(items)), random.Int64N(1000)
		items[i].SetKey(Key{0, key})
		if random.IntN(3) == 0 {
			items[i].Remove()
			delete(keys, i)
			continue
		}
		if !items[i].In(&h) {
			h.Push(&items[i])
		}
		keys[i] = key
		lowest := slices.Min(slices.Collect(maps.Values(keys)))
		if len(h) != len(keys) || h.First().Key[1] != lowest {
			t.Fatalf("the first of %d items has %v, want %d of %d", len(h), h.First().Key, lowest, len(keys))
		}
	}
}

func TestFirstWhereIsTheLowestThatPasses(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 0))
	var h Heap[int]
	items := make([]Item[int], 50)
	for i, value := range random.Perm(len(items)) {
		items[i] = Item[int]{Value: value, Key: Key{int64(value)}}
		h.Push(&items[i])
	}
	for bound := range len(items) + 1 {
		value, found := h.FirstWhere(func(value int) bool { return value >= bound })
		if found != (bound < len(items)) || found && value != bound {
			t.Errorf("from %d on, got %d and %v", bound, value, found)
		}
	}
}
