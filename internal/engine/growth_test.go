package engine_test

import (
	"slices"
	"testing"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

// grow adopts tasks of 1 CPU at new sizes, and returns what refuses each.
func (c *cluster) grow(sizes ...int64) (kinds []model.ReasonKind) {
	var growths []model.Growth
	for _, size := range sizes {
		task := c.tasks("a", "job", 1, asks(size, 0, 0))[0]
		c.must(c.Adopt(task, "node"))
		growths = append(growths, model.Growth{Task: task.ID, Granted: amounts(1, 0, 0)})
	}
	for _, reason := range c.engine.CheckGrowth(growths) {
		kinds = append(kinds, reason.Kind)
	}
	c.settle() // the auditor sees that the accounts are as they were
	return kinds
}

func TestGrowthIsBoundByEveryMaximum(t *testing.T) {
	for limit, set := range map[string]func(p *policy.Policy, leaf *policy.Queue){
		"leaf":       func(_ *policy.Policy, q *policy.Queue) { q.Maximum = policy.FixedSize(cpus(6)) },
		"ancestor":   func(p *policy.Policy, _ *policy.Queue) { p.Root.Maximum = policy.FixedSize(cpus(6)) },
		"percentage": func(_ *policy.Policy, q *policy.Queue) { q.Maximum = percentOfCPU(6) },
		"user": func(_ *policy.Policy, q *policy.Queue) {
			q.Limits = []policy.Limit{{Users: []string{"ann"}, Maximum: cpus(6)}}
		},
		"group": func(p *policy.Policy, _ *policy.Queue) {
			p.Root.Limits = []policy.Limit{{Groups: []string{"red"}, Maximum: cpus(6)}}
		},
		"pool": func(p *policy.Policy, q *policy.Queue) {
			p.Pools = []policy.Pool{{Name: "new", Selector: map[string]string{"model": "new"}, Access: policy.Open}}
			q.Maximum = policy.Size{resource.InPool(resource.CPUName, "new"): {Amount: 6}}
		},
	} {
		t.Run(limit, func(t *testing.T) {
			a := leaf("a")
			p := tree(a)
			set(p, a)
			c := newCluster(t, p).as("ann", "red")
			c.addNode("node", amounts(100, 0, 0), "model", "new")
			// The four have been granted 4 of the 6, and the first takes nothing from the others.
			got := c.grow(15, 2, 3, 2)
			if wanted := []model.ReasonKind{model.TooLarge, 0, model.QueueFull, 0}; !slices.Equal(got, wanted) {
				t.Errorf("the growths get %v, not %v", got, wanted)
			}
		})
	}
}

func TestGrowthIsBoundByTheLargestTask(t *testing.T) {
	c := newCluster(t, tree(leaf("a", func(q *policy.Queue) { q.LargestTask = cpus(2) })))
	c.addNode("node", amounts(100, 0, 0))
	if got := c.grow(2, 3); !slices.Equal(got, []model.ReasonKind{0, model.TaskTooLarge}) {
		t.Errorf("the growths get %v", got)
	}
}
