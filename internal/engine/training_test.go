package engine_test

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/allot-scheduler/allot/internal/engine"
	"github.com/allot-scheduler/allot/internal/engine/audit"
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/policy"
)

// One crowd in four is a training cluster: alike nodes, a plain policy in allot's own format, and gangs whose workers
// take whole nodes. Other crowds have too many settings and rules at once for such gangs to meet each other often.

func (c *crowd) trainingPolicy(gpus int64) *policy.Policy {
	p := tree(leaf("a"), leaf("b"), leaf("c"))
	p.Preemption.Reclaim = pick(c.world, policy.ReclaimGuarantee, policy.ReclaimGuarantee, policy.ReclaimFairShare)
	p.Preemption.Within = pick(c.world, "", policy.PriorityFirst, policy.PriorityFirst)
	if c.oneIn(2) {
		for _, q := range p.Root.Children {
			guaranteeGPUs(c.Int64N(gpus / 2))(q)
		}
	}
	return p
}

func (c *crowd) train(wrap func(audit.Engine) audit.Engine) error {
	nodes := 3 + c.IntN(5)
	p, head := c.trainingPolicy(4*int64(nodes)), c.IntN(nodes)
	c.auditor = audit.New(wrap(engine.New(c.names, p)), c.names, p)
	var errs []error
	for i := range nodes {
		errs = append(errs, c.auditor.SetNode(model.Node{
			Name: fmt.Sprint("n", i), Capacity: amounts(8, 0, 4), Traits: traits("head", fmt.Sprint(i == head)),
		}))
	}
	worker, leader := asks(7, 0, 4), confined(asks(2, 0, 0), "head", "true")
	singles := []*model.Spec{asks(1, 0, 1), asks(2, 0, 2), worker, confined(asks(1, 0, 1), "model", "absent")}
	queue := "a"
	for range 4 + c.IntN(6) {
		queue = pick(c.world, queue, queue, queue, "a", "b", "c")
		specs := []*model.Spec{pick(c.world, singles...)}
		if !c.oneIn(3) {
			specs = slices.Repeat([]*model.Spec{worker}, 1+c.IntN(4))
			if c.oneIn(4) {
				specs = append(specs, leader)
			}
		}
		errs = append(errs, c.submitJob(queue, specs))
		if err := c.runUntilQuiet(c.oneIn(2)); err != nil {
			return err
		}
	}
	return errors.Join(errs...)
}

func (c *crowd) submitJob(queue string, specs []*model.Spec) error {
	task := model.Task{
		Job: fmt.Sprint("j", len(c.units)), Priority: pick[int32](c.world, 0, 0, 1, 5, 9), Created: c.now,
		Origin: policy.Origin{Requested: queue}, Grace: pick(c.world, time.Second, time.Second, 5*time.Minute),
	}
	var unit []model.Task
	for i, spec := range specs {
		task.ID, task.Spec = fmt.Sprint(task.Job, "-", i), spec
		unit = append(unit, task)
	}
	return c.submitUnit(unit)
}
