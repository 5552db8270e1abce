package resource

import (
	"bytes"
	"maps"
	"math"
	"math/rand/v2"
	"testing"
)

func TestVectorsMatchPlainMaps(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	ids := []ID{0, inline - 1, inline, inline + 2, inline + 5}
	both := func() (v Vector, m map[ID]int64) {
		m = map[ID]int64{}
		for range 5 {
			id, amount := ids[random.IntN(len(ids))], random.Int64N(3)
			v = v.With(id, amount)
			m[id] = amount
		}
		return v, m
	}
	for range 5000 {
		v, a := both()
		w, b := both()
		covers, equal, shares := true, true, false
		var limit Limit
		for _, id := range ids {
			got := [...]int64{
				v.Add(w).Get(id), v.Sub(w).Get(id), v.Max(w).Get(id), v.Get(id), maps.Collect(w.All())[id],
				v.Min(w).Get(id),
			}
			want := [...]int64{a[id] + b[id], max(a[id]-b[id], 0), max(a[id], b[id]), a[id], b[id], min(a[id], b[id])}
			if got != want {
				t.Fatalf("resource %d of %v and %v: got %v, want %v", id, a, b, got, want)
			}
			covers = covers && a[id] >= b[id]
			equal = equal && a[id] == b[id]
			shares = shares || a[id] > 0 && b[id] > 0
			limit = limit.With(id, a[id])
		}
		named := limit.Only(func(_ ID, bound int64) bool { return bound > 0 })
		if v.Shares(w) != shares || named.NamesAny(w) != shares || !limit.Vector().Equal(v) {
			t.Fatalf("%v and %v share wrongly", a, b)
		}
		isInW := func(id ID) bool { return b[id] > 0 }
		if !v.Sub(v.Sub(w)).Equal(v.Min(w)) || !v.Only(isInW).Equal(v.Min(w.Times(3))) {
			t.Fatalf("%v and %v leave a zero in a list", a, b)
		}
		if v.Covers(w) != covers || v.Equal(w) != equal || bytes.Equal(v.AppendKey(nil), w.AppendKey(nil)) != equal {
			t.Fatalf("%v and %v compare wrongly", a, b)
		}
	}
}

func TestSumsSaturate(t *testing.T) {
	huge := Vector{}.With(CPU, MaxTotal).With(inline, MaxTotal)
	if sum := huge.Add(huge).Add(huge); sum.Get(CPU) != math.MaxInt64 || sum.Get(inline) != math.MaxInt64 {
		t.Errorf("got %v", sum)
	}
}

func TestLimitBoundsOnlyWhatItNamesAndIsAskedFor(t *testing.T) {
	names := NewNames()
	limit := names.Limit(Amounts{CPUName: 4, GPUName: 0})
	for _, test := range []struct {
		used, request Amounts
		stops         bool
	}{
		{Amounts{CPUName: 3}, Amounts{CPUName: 1, MemoryName: MaxAmount}, false},
		{Amounts{CPUName: 3}, Amounts{CPUName: 2}, true},
		{nil, Amounts{GPUName: 1}, true},
		{Amounts{CPUName: 9}, Amounts{MemoryName: 1}, false},
	} {
		if _, stops := limit.Stops(names.Vector(test.used), names.Vector(test.request)); stops != test.stops {
			t.Errorf("%v on top of %v: got %t", test.request, test.used, stops)
		}
	}
}

func TestAmountsPrintExactly(t *testing.T) {
	amounts := Amounts{
		CPUName: 1500, MemoryName: 3 << 30, "ephemeral-storage": 2e9, GPUName: 1024, "hugepages-2Mi": 1025,
	}
	const want = "cpu=1500m ephemeral-storage=2G hugepages-2Mi=1025 memory=3Gi nvidia.com/gpu=1024"
	if got := amounts.String(); got != want {
		t.Errorf("got %s", got)
	}
}
