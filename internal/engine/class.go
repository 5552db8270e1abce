package engine

import (
	"encoding/binary"
	"slices"

	"github.com/allot-scheduler/allot/internal/resource"
)

// class is the units that get the same answer from the check: those of one payer whose tasks have the same shapes.
// One refusal puts them all to sleep, so the cost of a backlog grows with its classes and not with its tasks.
type class struct {
	id      classID
	shapes  []*shape // one for each task of a unit
	claim   claim
	batches line[*batch]
	// The line that the class sits in is its state: its leaf's awake line, or one of those in wake.go.
	seat seat[*class]
}

type classID struct {
	payer    *payer
	opensJob bool // its units' jobs are not running yet, and a cap on jobs is on their path
	first    *shape
	rest     string // the shapes of a gang's other members
}

// batch is one job's units in one class.
type batch struct {
	job   *job
	class *class
	units line[*unit]
	seat  seat[*batch]
}

func (c *class) isGang() bool { return len(c.shapes) > 1 }

func (c *class) leaf() *queue { return c.id.payer.leaf }

// head returns the unit whose turn it is.
func (c *class) head() *unit { return c.batches.first().owner.units.first().owner }

// enqueue puts a waiting unit in line, unless it has no queue or is backing off.
func (e *Engine) enqueue(u *unit) {
	j := u.tasks[0].job
	if j == nil || u.backingOff {
		return
	}
	e.setReach(u)
	c := e.classOf(u, j)
	b := j.batches[c]
	if b == nil {
		b = &batch{job: j, class: c}
		b.seat.owner = b
		b.seat.join(&c.batches)
		if j.batches == nil {
			j.batches = map[*class]*batch{}
		}
		j.batches[c] = b
	}
	u.batch = b
	u.seat.setRank(u.rank())
	u.seat.join(&b.units)
	e.countInLine(u, b, 1)
	b.rerank()
	e.reorder(j)
}

// dequeue takes a unit out of line, if it is in one.
func (e *Engine) dequeue(u *unit) {
	b := u.batch
	if b == nil {
		return
	}
	u.batch = nil
	u.seat.leave()
	u.clearAlarm()
	e.countInLine(u, b, -1)
	if len(b.units) > 0 {
		b.rerank()
	} else {
		e.dropBatch(b)
	}
	e.reorder(b.job)
}

// countInLine keeps the totals of the units in line.
func (e *Engine) countInLine(u *unit, b *batch, delta int) {
	j, c := b.job, b.class
	j.countPriority(u.priority, delta)
	j.payer.inLine[index(c.id.opensJob)][index(c.claim.drivers == len(c.shapes))] += delta
	apply := resource.Vector.Add
	if delta < 0 {
		apply = resource.Vector.Sub
	}
	j.asked = apply(j.asked, c.claim.used)
	for q := j.queue; q.parent != nil; q = q.parent {
		q.asked = apply(q.asked, c.claim.used)
	}
	e.accountsVersion++
}

// requeue takes the units of some jobs out of line for a change that their classes depend on.
func (e *Engine) requeue(jobs []*job, change func()) {
	var units []*unit
	for _, j := range jobs {
		for _, b := range j.batches {
			for _, seat := range b.units {
				units = append(units, seat.owner)
			}
		}
	}
	// The last first, which leaves each line's head alone until the end.
	for _, u := range slices.Backward(units) {
		e.dequeue(u)
	}
	change()
	for _, u := range units {
		e.enqueue(u)
	}
}

func (e *Engine) dropBatch(b *batch) {
	c := b.class
	b.seat.leave()
	delete(b.job.batches, c)
	if len(c.batches) > 0 {
		c.rerank()
		return
	}
	e.unseat(c)
	delete(e.classes, c.id)
	for _, s := range c.shapes {
		e.dropShape(s)
	}
}

func (e *Engine) classOf(u *unit, j *job) *class {
	shapes := make([]*shape, len(u.tasks))
	var rest []byte
	for i, t := range u.tasks {
		shapes[i] = e.shapeOf(t)
		if i > 0 {
			rest = binary.AppendVarint(rest, shapes[i].seq)
		}
	}
	id := classID{j.payer, !j.opened && j.payer.capsJobs(), shapes[0], string(rest)}
	if c := e.classes[id]; c != nil {
		return c
	}
	c := &class{id: id, shapes: shapes}
	c.seat.owner = c
	for i, s := range shapes {
		s.users++
		c.claim.add(u.tasks[i].Spec)
		c.claim.largest = c.claim.largest.Max(s.request)
	}
	e.classes[id] = c
	e.rouse(c)
	return c
}
