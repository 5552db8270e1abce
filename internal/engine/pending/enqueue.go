package pending

import (
	"cmp"
	"encoding/binary"
	"maps"
	"slices"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/fit"
	"github.com/allot-scheduler/allot/internal/engine/heap"
	"github.com/allot-scheduler/allot/internal/engine/state"
)

// Enqueue queues a unit that has no plan, unless it has no queue or pool, is backing off or suspended, or has
// outlived its job.
func (p *Pending) Enqueue(u *Unit) {
	j := u.Job()
	if j == nil || u.IsBackingOff || j.IsExpired {
		return
	}
	if p.suspendIfDue(u) {
		return
	}
	p.setLocality(u)
	for _, t := range u.Tasks {
		t.ForgetOption()
	}
	for _, flavors := range p.flavorChoices(u) {
		p.addEntry(u, flavors)
	}
	if !u.IsQueued() {
		return
	}
	if split := p.splitOfCapacity(u); split != nil {
		p.addEntry(u, split).Spans = true
	}
	if len(j.Priorities) == 0 {
		p.state.Controls.NoteQueued(j)
	}
	p.countQueued(u, 1)
	p.Order.Update(j)
}

// Dequeue undoes Enqueue. The unit must have no reservation.
func (p *Pending) Dequeue(u *Unit) {
	if !u.IsBackingOff {
		u.stopTimer()
	}
	p.unsuspend(u)
	if !u.IsQueued() {
		return
	}
	p.countQueued(u, -1)
	for _, e := range u.Entries {
		p.removeEntry(e)
	}
	u.Entries, u.onlyEntry[0], u.offer = nil, nil, nil
	p.Order.Update(u.Job())
}

// countQueued keeps the totals of what is queued, which count each unit by its first entry.
func (p *Pending) countQueued(u *Unit, delta int) {
	c := u.Entries[0].Class()
	queued := state.QueuedUnit{
		Priority: u.Priority, Asks: &c.Ask.Used,
		NeedsAdmission: c.NeedsAdmission, OnlyDrivers: c.Ask.Drivers == len(c.Shapes),
	}
	p.state.CountQueued(u.Job(), queued, delta)
	if c.IsReplacement {
		p.replacements += delta
	}
	if c.HasTopology {
		p.withTopology += delta
	}
	if slices.ContainsFunc(u.Tasks, hasFallbacks) {
		p.withFallbacks += delta
	}
}

// QueuedUnitsOf returns the queued units of some jobs. It sorts the jobs, which may repeat.
func (p *Pending) QueuedUnitsOf(jobs []*state.Job) (units []*Unit) {
	slices.SortFunc(jobs, func(a, b *state.Job) int { return cmp.Compare(a.Seq, b.Seq) })
	for i, j := range jobs {
		if i > 0 && j == jobs[i-1] {
			continue
		}
		for _, b := range slices.SortedFunc(maps.Values(p.Order.BatchesOf(j)), CompareBatches) {
			if b.Class.Choice > 0 {
				continue
			}
			for _, e := range b.Entries {
				units = append(units, e.Value.Unit)
			}
		}
	}
	return units
}

func (p *Pending) addEntry(u *Unit, flavors []state.Flavor) *Entry {
	c := p.classOf(u, flavors)
	e := &Entry{Unit: u, Need: c.Need, Flavors: flavors, Batch: p.batchOf(u.Job(), c)}
	if u.Entries == nil {
		u.Entries = u.onlyEntry[:0]
	}
	u.Entries = append(u.Entries, e)
	e.item.Value, e.item.Key = e, unitKey(u)
	e.Batch.Entries.Push(&e.item)
	e.Batch.updateKey()
	c.Size++
	if bound, known := u.runTimeBound(); known {
		e.byRunTime = c.ByRunTime.Add(e, heap.Key{int64(bound), u.Arrival.Seq})
	}
	if u.isUntimed() {
		c.untimed++
		// Its timeout starts when the nodes refuse it.
		if p.Blocked.IsOnNodes(c) {
			p.Blocked.requeue(c)
		}
	}
	return e
}

// runTimeBound returns a time that the unit takes at least to be gone, and false if it may never be gone.
func (u *Unit) runTimeBound() (bound time.Duration, known bool) {
	if !u.Job().EndsAt.IsZero() {
		return 0, true
	}
	for _, t := range u.Tasks {
		if t.RunTime == 0 {
			return 0, false
		}
		bound = max(bound, t.RunTime)
	}
	return bound, true
}

// removeEntry leaves the unit's list of entries to the caller.
func (p *Pending) removeEntry(e *Entry) {
	b, c := e.Batch, e.Class()
	e.item.Remove()
	e.byRunTime.Remove()
	c.Size--
	if e.isUntimed() {
		c.untimed--
	}
	if len(b.Entries) > 0 {
		b.updateKey()
		return
	}
	b.item.Remove()
	delete(b.order.batches, c)
	p.batchIDs.Free(b.ID)
	if !c.IsEmpty() {
		c.updateKey()
		return
	}
	p.Blocked.remove(c)
	delete(p.byKey, c.ClassKey)
	p.Classes.Remove(c.ID)
	p.guaranteed.classes.Remove(c.ID)
	c.leaf.removeClass(c)
	p.classIDs.Free(c.ID)
	p.judge.Release(c.Need)
}

func (p *Pending) batchOf(j *state.Job, c *Class) *Batch {
	order := p.Order.jobs.Of(j.ID)
	if b := order.batches[c]; b != nil {
		return b
	}
	b := &Batch{ID: p.batchIDs.New(), Job: j, Class: c, order: order}
	b.item.Value = b
	c.batches.Push(&b.item)
	if order.batches == nil {
		order.batches = map[*Class]*Batch{}
	}
	order.batches[c] = b
	return b
}

// classOf is for the next of a unit's entries.
func (p *Pending) classOf(u *Unit, flavors []state.Flavor) *Class {
	j, shapes := u.Job(), p.ShapesOf(u, flavors)
	var rest []byte
	for _, s := range shapes[1:] {
		rest = binary.AppendVarint(rest, s.Seq)
	}
	key := ClassKey{
		Path: j.AccountPath, NeedsAdmission: !j.IsAdmitted && j.AccountPath.CapsJobs(),
		IsReplacement: u.Tasks[0].Replacement, Choice: len(u.Entries),
		members: members{first: shapes[0], rest: string(rest)},
	}
	key.addGroups(u)
	if c := p.byKey[key]; c != nil {
		return c
	}
	c := &Class{ID: p.classIDs.New(), ClassKey: key, Need: fit.NewNeed(shapes), judge: p.judge}
	c.leaf, c.turn = p.Order.of(j.Queue), p.Order.lowestLevelOf(j.AccountPath)
	c.item.Value = c
	p.byKey[key] = c
	p.Classes.Put(c.ID, c, true)
	c.leaf.addClass(c)
	p.Blocked.requeue(c)
	return c
}

// ShapesOf returns the shapes that a unit's tasks have in some flavors.
func (p *Pending) ShapesOf(u *Unit, flavors []state.Flavor) []*fit.Shape {
	shapes := make([]*fit.Shape, len(u.Tasks))
	for i, t := range u.Tasks {
		var flavor state.Flavor
		if flavors != nil {
			flavor = flavors[i]
		}
		shapes[i] = p.judge.ShapeOf(t, flavor, u.locality)
	}
	return shapes
}
