package entitlement

import (
	"testing"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

func gpus(amount int64) resource.Amounts { return resource.Amounts{resource.GPUName: amount} }

// The tree is root{a, p{b, c}}, on 24 GPUs.
func TestShareOutPassesOnWhatIsOfNoUse(t *testing.T) {
	type waiting struct{ used, each, sum int64 }
	many := waiting{0, 1, 99}
	for name, test := range map[string]struct {
		leaves [3]waiting
		want   [3]int64
	}{
		"all want more":                 {[3]waiting{many, many, many}, [3]int64{12, 6, 6}},
		"a sibling gets the rest first": {[3]waiting{many, many, {0, 1, 2}}, [3]int64{12, 10, 2}},
		"and then another parent":       {[3]waiting{many, {0, 1, 3}, {0, 1, 2}}, [3]int64{19, 3, 2}},
		"a gang above its share":        {[3]waiting{many, many, {0, 8, 8}}, [3]int64{12, 12, 0}},
		"two gangs above their shares":  {[3]waiting{many, {0, 8, 8}, {0, 10, 10}}, [3]int64{16, 8, 0}},
		"a gang that would pass it":     {[3]waiting{many, many, {4, 4, 4}}, [3]int64{12, 8, 4}},
	} {
		p := policy.NewParent("p", policy.NewLeaf("b"), policy.NewLeaf("c"))
		settings := policy.New(policy.NewParent(policy.RootName, policy.NewLeaf("a"), p)).Root
		root := &Usable{Bounds: Root(policy.New(settings), gpus(24), nil)}
		addChildren := func(parent *Usable, q *policy.Queue) {
			for _, bounds := range parent.Bounds.Children(q.Children) {
				parent.Children = append(parent.Children, &Usable{Bounds: bounds})
			}
		}
		addChildren(root, settings)
		addChildren(root.Children[1], p)
		leaves := append([]*Usable{root.Children[0]}, root.Children[1].Children...)
		for i, w := range test.leaves {
			leaves[i].Used = gpus(w.used)
			leaves[i].Waiting, leaves[i].MaxWaiting = []Requests{{gpus(w.each), gpus(w.sum)}}, gpus(24)
		}
		root.ShareOut(gpus(24))
		for i, leaf := range leaves {
			if got := leaf.Share[resource.GPUName]; got != test.want[i] {
				t.Errorf("%s: leaf %d gets %d, want %d", name, i, got, test.want[i])
			}
		}
	}
}
