package entitlement

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

const none = resource.MaxTotal

func TestDivide(t *testing.T) {
	for _, test := range []struct {
		total   int64
		parties []Party
		want    []int64
	}{
		{100, []Party{{1, 40, none}, {1, 0, none}, {2, 0, 30}}, []int64{40, 30, 30}},
		{100, []Party{{1, 0, 10}, {3, 0, 20}}, []int64{10, 20}},
		{100, []Party{{1, 80, none}, {1, 80, none}, {1, 0, none}}, []int64{80, 80, 0}},
		{100, []Party{{0, 10, none}, {0, 0, none}, {1, 0, none}, {1, 50, 0}}, []int64{10, 0, 90, 0}},
		{1 << 60, []Party{{0.000001, 0, none}}, []int64{1 << 60}},
	} {
		if got := Divide(test.total, test.parties); !slices.Equal(got, test.want) {
			t.Errorf("%d among %v: got %v", test.total, test.parties, got)
		}
	}
}

func TestDivideMatchesRaisingTheMultipleStepByStep(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		total, parties := random.Int64N(100), make([]Party, 1+random.IntN(4))
		for i := range parties {
			parties[i] = Party{float64(int(1) << random.IntN(3)), random.Int64N(20), 20 + random.Int64N(40)}
		}
		want := make([]int64, len(parties))
		for quarters, sum := int64(0), int64(-1); sum < total && quarters <= 4*60; quarters++ {
			sum = 0
			for i, p := range parties {
				want[i] = min(max(int64(p.Weight)*quarters/4, p.Minimum), p.Maximum)
				sum += want[i]
			}
		}
		if got := Divide(total, parties); !slices.Equal(got, want) {
			t.Fatalf("%d among %v: got %v, want %v", total, parties, got, want)
		}
	}
}

func TestBoundsFollowTheCluster(t *testing.T) {
	const gpu = resource.GPUName
	queue := func(guarantee, maximum policy.Portion) *policy.Queue {
		return &policy.Queue{
			Name: "declared", Guarantee: policy.Size{gpu: guarantee}, Maximum: policy.Size{gpu: maximum},
		}
	}
	percent := func(value float64) policy.Portion { return policy.Portion{Kind: policy.OfParent, Value: value} }
	root := policy.NewParent(policy.RootName,
		queue(policy.Portion{Amount: 8}, policy.Portion{Kind: policy.OfCluster, Value: 10}),
		queue(percent(10), percent(50)),
		queue(policy.Portion{Kind: policy.Weighted, Value: 1}, percent(100)),
		queue(percent(95), policy.Portion{Amount: 500}),
	)
	for _, test := range []struct {
		basis   policy.ShareBasis
		cluster int64
		want    string // guarantee/maximum
	}{
		{policy.ShareByWeight, 108, "[8/10 10/54 90/none 0/500] 27"},
		{policy.ShareByWeight, 18, "[8/8 1/9 9/none 0/500] 4"},
		{policy.ShareByWeight, 4, "[8/8 0/2 0/none 0/500] 1"},
		{policy.ShareByCapacity, 4, "[4/0 0/2 0/none 0/500] 1"},
		{policy.ShareByWeight, 0, "[8/8 0/0 0/none 0/500] 0"},
	} {
		root.ShareBy = test.basis
		children := Root(policy.New(root), resource.Amounts{gpu: test.cluster}, nil).Children(root.Children)
		var got []string
		for _, b := range children {
			maximum := "none"
			if amount, capped := b.Maximum[gpu]; capped {
				maximum = fmt.Sprint(amount)
			}
			got = append(got, fmt.Sprint(b.Guarantee[gpu], "/", maximum))
		}
		halfOfHalf := children[1].Children([]*policy.Queue{queue(percent(0), percent(50))})[0].Ceiling[gpu]
		if fmt.Sprint(got, halfOfHalf) != test.want {
			t.Errorf("%+v: got %v %d", test, got, halfOfHalf)
		}
	}
}

func TestCreatedQueuesTakeCapacityInTurn(t *testing.T) {
	root := policy.NewParent(policy.RootName)
	root.ShareBy = policy.ShareByCapacity
	root.Template.Guarantee = policy.Size{resource.GPUName: {Amount: 4}}
	created := slices.Repeat([]*policy.Queue{root.Template}, 3)
	children := Root(policy.New(root), resource.Amounts{resource.GPUName: 10}, nil).Children(created)
	got := fmt.Sprint(children[1].Guarantee, " ", children[2].Guarantee)
	if got != "nvidia.com/gpu=4 nvidia.com/gpu=0" {
		t.Errorf("the second and third have %s", got)
	}
}

func TestIdealAllocation(t *testing.T) {
	type leaf struct {
		guarantee, used, pending int64
		protected                bool
	}
	for name, test := range map[string]struct {
		leaves  []leaf
		balance bool
		want    string
	}{
		"each its guarantee": {[]leaf{{50, 100, 0, false}, {50, 0, 80, false}}, false, "[50 50]"},
		"only what it wants": {[]leaf{{50, 100, 0, false}, {50, 0, 20, false}}, false, "[80 20]"},
		"a lone queue keeps what it has": {
			[]leaf{{40, 70, 30, false}, {40, 0, 0, false}, {20, 0, 0, false}}, false, "[70 0 0]",
		},
		"the surplus stays where it is": {[]leaf{{10, 100, 0, false}, {30, 0, 100, false}}, false, "[70 30]"},
		"unless it is balanced":         {[]leaf{{10, 100, 0, false}, {30, 0, 100, false}}, true, "[25 75]"},
		"what is protected stays":       {[]leaf{{20, 70, 0, true}, {80, 0, 80, false}}, false, "[70 30]"},
		"those without a guarantee follow": {
			[]leaf{{0, 90, 0, false}, {0, 10, 90, false}, {60, 0, 60, false}}, true, "[20 20 60]",
		},
	} {
		var settings []*policy.Queue
		for _, l := range test.leaves {
			settings = append(settings, policy.NewLeaf("q"))
			settings[len(settings)-1].Guarantee = policy.FixedSize(resource.Amounts{"x": l.guarantee})
		}
		root := &Demand{Bounds: Root(policy.New(policy.NewParent(policy.RootName)), resource.Amounts{"x": 100}, nil)}
		for i, bounds := range root.Bounds.Children(settings) {
			l := test.leaves[i]
			child := &Demand{Bounds: bounds, Used: l.used, Pending: l.pending, Protected: l.protected}
			root.Children = append(root.Children, child)
		}
		root.Allocate("x", 100, test.balance)
		var ideals []int64
		for _, child := range root.Children {
			ideals = append(ideals, child.Ideal)
		}
		if got := fmt.Sprint(ideals); got != test.want {
			t.Errorf("%s: got %s", name, got)
		}
	}
}
