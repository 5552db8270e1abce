package engine

import (
	"encoding/binary"

	"github.com/allot-scheduler/allot/internal/resource"
)

// class is the units that get the same answer from the check: those of one leaf whose tasks have the same shapes.
// One refusal puts them all to sleep, so the cost of a backlog grows with its classes and not with its tasks.
type class struct {
	id      classID
	shapes  []*shape        // one for each task of a unit
	request resource.Vector // of a whole unit
	batches line[*batch]
	// The line that the class sits in is its state: its leaf's awake line, or one of those in wake.go.
	seat seat[*class]
}

type classID struct {
	queue *queue
	first *shape
	rest  string // the shapes of a gang's other members
}

// batch is one job's units in one class.
type batch struct {
	job   *job
	class *class
	units line[*unit]
	seat  seat[*batch]
}

func (c *class) isGang() bool { return len(c.shapes) > 1 }

// head returns the unit whose turn it is.
func (c *class) head() *unit { return c.batches.first().owner.units.first().owner }

// enqueue puts a waiting unit in line, unless it has no queue or is backing off.
func (e *Engine) enqueue(u *unit) {
	j := u.tasks[0].job
	if j == nil || e.backingOff(u) {
		return
	}
	c := e.classOf(u, j.queue)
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
	j.countPriority(u.priority, 1)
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
	b.job.countPriority(u.priority, -1)
	if len(b.units) > 0 {
		b.rerank()
	} else {
		e.dropBatch(b)
	}
	e.reorder(b.job)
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

func (e *Engine) classOf(u *unit, leaf *queue) *class {
	shapes := make([]*shape, len(u.tasks))
	var rest []byte
	for i, t := range u.tasks {
		shapes[i] = e.shapeOf(t)
		if i > 0 {
			rest = binary.AppendVarint(rest, shapes[i].seq)
		}
	}
	id := classID{leaf, shapes[0], string(rest)}
	if c := e.classes[id]; c != nil {
		return c
	}
	c := &class{id: id, shapes: shapes}
	c.seat.owner = c
	for _, s := range shapes {
		s.users++
		c.request = c.request.Add(s.request)
	}
	e.classes[id] = c
	e.rouse(c)
	return c
}
