package engine_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/allot-scheduler/allot/internal/engine"
	"github.com/allot-scheduler/allot/internal/engine/audit"
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

// crowd is a world that is full, and small enough for brute force. Its tasks never end, and its victims are asked for
// again.
type crowd struct {
	*world
	auditor *audit.Auditor
	units   map[string][]model.Task // by the ID of any member
	history
}

// dialect gives a policy the settings that one of the translators would, or leaves it a mixture of all.
func (w *world) dialect(p *policy.Policy) {
	var shareBy policy.ShareBasis
	shareOn, maxGrace := pick(w, nil, []string{resource.MemoryName}), p.Preemption.MaxGracePeriod
	switch e := &p.Preemption; w.IntN(5) {
	case 0:
		shareBy, shareOn = policy.ShareByGuarantee, nil
		*e = policy.Preemption{
			Reclaim: policy.ReclaimGuarantee, FenceAtMaximum: true, Daemons: true, LoweredMaximum: e.LoweredMaximum,
		}
	case 1:
		shareBy, *e = policy.ShareByNeed, policy.Preemption{
			Reclaim: policy.ReclaimFairShare, PerJob: true, Utilization: e.Utilization, Warning: e.Warning,
		}
	case 2:
		shareBy, e.Reclaim, e.Round = policy.ShareByCapacity, policy.ReclaimCapacity, 3*time.Second
		e.Daemons, e.LoweredMaximum, e.WithinSparesDrivers = false, false, true
	case 3: // allot's own format
		own := policy.DefaultPreemption()
		own.Reclaim = pick(w, policy.ReclaimGuarantee, policy.ReclaimFairShare)
		own.Within = pick(w, "", policy.PriorityFirst, policy.PriorityFirst)
		shareBy, shareOn, *e = policy.ShareByWeight, nil, own
	default:
		return
	}
	p.Preemption.MaxGracePeriod = maxGrace
	for _, q := range p.Queues() {
		q.ShareBy, q.ShareOn = shareBy, shareOn
	}
}

func (w *world) crowdedPolicy() *policy.Policy {
	p := tree(leaf("a"), leaf("b"), policy.NewParent("p", leaf("c"), leaf("d")))
	for path, q := range p.Queues() {
		q.Preemption = w.queuePreemption()
		q.Weight = pick(w, 1.0, 1, 3)
		q.Order = w.orderKeys(policy.ByArrival, policy.BySize)
		if path == policy.RootName {
			continue
		}
		q.Guarantee, q.Maximum = policy.Size{}, policy.Size{}
		for _, name := range []string{
			resource.CPUName, resource.MemoryName, resource.InPool(resource.CPUName, "fast"),
		} {
			if !w.oneIn(3) {
				q.Guarantee[name] = policy.Portion{Amount: w.Int64N(7)}
			}
			if w.oneIn(5) {
				q.Maximum[name] = policy.Portion{Amount: 3 + w.Int64N(8)}
			}
		}
		q.PriorityOffset, q.PriorityFence = pick[int32](w, 0, 0, 0, 3, -2), w.oneIn(8)
		if w.oneIn(4) {
			w.limitUsers(q)
		} else if w.oneIn(2) {
			q.UserLimit = &policy.UserLimit{MinimumPercent: pick(w, 50.0, 30)}
		}
	}
	p.Preemption, p.Nodes.Strategy = w.preemption(), pick(w, policy.Spread, policy.BinPack, policy.GPUPack)
	p.Nodes.Topology = pick(w, nil, policy.Levels{"zone", "rack"})
	w.dialect(p)
	if w.oneIn(2) {
		p.Pools = w.pools()
	}
	return p
}

// runCrowd fills a few nodes, has more work arrive, and wants the cluster to go quiet.
func runCrowd(seed uint64, wrap func(audit.Engine) audit.Engine) (*crowd, error) {
	c := &crowd{world: newWorld(seed), units: map[string][]model.Task{}}
	fill := c.fill
	if seed%4 == 3 {
		fill = c.train
	}
	if err := fill(wrap); err != nil {
		return c, err
	}
	return c, c.runUntilQuiet(false)
}

func (c *crowd) fill(wrap func(audit.Engine) audit.Engine) error {
	isPlain := c.oneIn(2)
	for _, spec := range c.specs {
		if isPlain {
			spec.Rules, spec.Traits.Labels["port"] = nil, ""
		}
		spec.Request = amounts(1+c.Int64N(4), 1+c.Int64N(3), 0)
		spec.Driver = spec.Driver && c.oneIn(2)
		if c.oneIn(8) { // one borrower that is larger than most guarantees
			spec.Request = amounts(4+c.Int64N(4), 2+c.Int64N(5), 0)
		}
		if c.oneIn(12) { // demand that no node can meet
			confined(spec, "disk", "tape")
		}
	}
	p := c.crowdedPolicy()
	c.auditor = audit.New(wrap(engine.New(c.names, p)), c.names, p)
	var errs []error
	for i := range 1 + c.IntN(4) {
		node := c.node()
		node.Name, node.Capacity = fmt.Sprint("n", i), amounts(4+c.Int64N(5), 4+c.Int64N(5), 0)
		errs = append(errs, c.auditor.SetNode(node))
	}
	queue := "a"
	for range 2 + c.IntN(3) {
		c.changeBudget(c.auditor)
		queue = pick(c.world, queue, "a", "b", "p.c", "p.d")
		other, user := pick(c.world, queue, queue, "b", "p.c"), pick(c.world, "ann", "bob")
		for range 2 + c.IntN(7) {
			errs = append(errs, c.submit(pick(c.world, queue, other), user))
		}
		// More work may come while preemptors wait for their victims.
		if err := c.runUntilQuiet(c.oneIn(3)); err != nil {
			return err
		}
		if len(c.placed) > 0 && c.oneIn(4) {
			c.auditor.SetTerminating(pick(c.world, c.placed...), c.now.Add(24*time.Hour))
		}
		if c.oneIn(8) {
			c.auditor.SetPolicy(c.crowdedPolicy())
		}
	}
	return errors.Join(errs...)
}

func (c *crowd) submit(queue, user string) error {
	task := model.Task{
		ID: fmt.Sprint("t", len(c.units)), Job: fmt.Sprint(queue, user, c.IntN(2)),
		Priority: pick[int32](c.world, 0, 0, 0, 1, 5, 9), Created: c.now,
		Origin: policy.Origin{Requested: queue, User: user}, Spec: pick(c.world, c.specs...),
		Grace: pick(c.world, 0, time.Second, time.Second, time.Minute, time.Hour),
	}
	if c.oneIn(20) {
		task.Topology = inZone(c.oneIn(2))
	}
	unit := []model.Task{task}
	for isGang := c.oneIn(6); isGang; isGang = c.oneIn(3) {
		unit[0].Job = unit[0].ID
		task.ID, task.Job = task.ID+"+", unit[0].ID
		if c.oneIn(3) { // another role
			task.Spec = pick(c.world, c.specs...)
		}
		unit = append(unit, task)
	}
	if len(unit) > 1 {
		unit = c.group(unit)
	}
	return c.submitUnit(unit)
}

func (c *crowd) submitUnit(unit []model.Task) error {
	for _, member := range unit {
		c.units[member.ID] = unit
	}
	c.now = c.now.Add(time.Millisecond)
	return c.auditor.Submit(unit...)
}

func (c *crowd) runUntilQuiet(stopsAtVictims bool) error {
	for range 500 {
		for steps := 0; c.step(c.auditor, math.MaxInt, &c.history); steps++ {
			if steps > 1000 {
				return errBusy
			}
		}
		due, pending := c.auditor.NextDeadline()
		if len(c.victims) == 0 && !pending || len(c.victims) > 0 && stopsAtVictims || c.auditor.Err() != nil {
			c.auditor.UpdateDemand()
			return c.auditor.Err()
		}
		if len(c.victims) == 0 || pending && due.Sub(c.now) < time.Second {
			c.now = due
			continue
		}
		c.now = c.now.Add(time.Second)
		if err := c.replace(pick(c.world, c.victims...)); err != nil {
			return err
		}
	}
	return fmt.Errorf(`"Evictions stop" is broken: the last decisions were %v`,
		c.decisions[max(len(c.decisions)-12, 0):])
}

// replace has a victim go and be asked for again, with the rest of its gang.
func (c *crowd) replace(victim string) error {
	unit := slices.Clone(c.units[victim])
	for i, member := range unit {
		c.auditor.Remove(member.ID)
		c.victims = slices.DeleteFunc(c.victims, func(id string) bool { return id == member.ID })
		unit[i].Created = c.now
	}
	return c.auditor.Submit(unit...)
}
