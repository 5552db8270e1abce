package entitlement

import (
	"math"
	"math/rand/v2"
	"slices"
	"sort"
	"testing"

	"github.com/allot-scheduler/allot/internal/resource"
)

// plainDivide is the slow twin of Divide: it looks at every party in each step.
func plainDivide(total int64, parties []Party) []int64 {
	shares := make([]int64, len(parties))
	at := func(multiple float64) (sum float64) {
		for i := range parties {
			shares[i] = parties[i].shareAt(multiple)
			sum += float64(shares[i])
		}
		return sum
	}
	wanted := min(float64(total), at(math.MaxFloat32))
	isEnough := func(bits int) bool { return at(math.Float64frombits(uint64(bits))) >= wanted }
	at(math.Float64frombits(uint64(sort.Search(int(math.Float64bits(math.MaxFloat32)), isEnough))))
	return shares
}

func TestDivideMatchesLookingAtEveryParty(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		unit := []int64{1, 1000, 1 << 30}[random.IntN(3)]
		parties := make([]Party, 1+random.IntN(40))
		for i := range parties {
			parties[i] = Party{
				Weight:  []float64{0, 0.1, 1, 1, 1, 2.5, float64(unit)}[random.IntN(7)],
				Minimum: unit * random.Int64N(4) * random.Int64N(2),
				Maximum: []int64{unit * random.Int64N(12), resource.MaxTotal}[random.IntN(2)],
			}
		}
		total := random.Int64N(unit * 8 * int64(len(parties)))
		if got, want := Divide(total, parties), plainDivide(total, parties); !slices.Equal(got, want) {
			t.Fatalf("%d among %v: got %v, want %v", total, parties, got, want)
		}
	}
}

func TestDivisionMatchesDividingAnew(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var division Division
	parties := make([]Party, 12)
	for range 5000 {
		number, total := random.IntN(len(parties)), random.Int64N(60)
		parties[number] = Party{float64(random.IntN(3)), random.Int64N(3), 4 * random.Int64N(3)}
		division.Set(number, parties[number])
		division.Divide(total)
		var sum int64
		for i, want := range plainDivide(total, parties) {
			if got := division.Share(i); got != want {
				t.Fatalf("%d among %v: party %d has %d, not %d", total, parties, i, got, want)
			}
			sum += want
		}
		if division.Shared() != sum {
			t.Fatalf("%d among %v: the sum is %d, not %d", total, parties, division.Shared(), sum)
		}
	}
}
