package engine

import (
	"cmp"
	"encoding/binary"
	"slices"

	. "github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/resource"
)

// entry is a unit in line for one choice of pools. Without pools, each unit has one.
type entry struct {
	*unit
	footings  []footing // of each task, or nil
	batch     *batch
	seat      seat[*entry]  // in its batch
	byRunTime *seat[*entry] // in its class, if it has one
	spans     bool          // it splits alike members over pools
	mayAsk    bool          // for a node, as far as demand has been worked out
}

// need is for a unit that is in line or has a plan.
func (u *entry) need() *need {
	if u.plan != nil {
		return &u.plan.need
	}
	return &u.batch.class.need
}

// compare orders the entries of one leaf.
func (u *entry) compare(other *entry) int {
	return cmp.Or(u.batch.job.rank.compare(&other.batch.job.rank), u.seat.rank.compare(&other.seat.rank))
}

// class is the entries that get the same answer from the check: those of one payer whose tasks have the same shapes.
// One refusal puts them all to sleep, so the cost of a backlog grows with its classes and not with its tasks.
type class struct {
	id classID
	need
	batches   line[*batch]
	byRunTime line[*entry]
	marks     line[*unit] // those whose marks are charged to it, the least urgent first
	untimed   int         // gangs whose timeout has yet to start
	holds     int
	stalls    int
	// It takes no hold in the epoch in which it has found no room for one, nor from yielding one until the next grant.
	unholdable, outrankedAt uint64
	// The line that the class sits in is its state: its leaf's awake line, or one of those in wake.go.
	seat seat[*class]
}

// need is all that the check has to know of a unit's tasks.
type need struct {
	shapes  []*shape        // one for each
	request resource.Vector // of nodes
	ask     ask             // of accounts
	borrows bool
}

type classID struct {
	payer    *payer
	opensJob bool // its units' jobs are not running yet, and a cap on jobs is on their path
	choice   int  // which of its units' entries it has
	first    *shape
	rest     string // the shapes of a gang's other members
}

// batch is one job's entries in one class.
type batch struct {
	job   *job
	class *class
	units line[*entry]
	seat  seat[*batch]
	// setback is why its claim has come to no plan, and claimedIn the last pass in which it had one.
	setback   PreemptionFailure
	claimedIn uint64
}

func (b *batch) head() *entry { return b.units.first().owner }

// isGang holds for what a look at one shape's best node cannot answer.
func (n *need) isGang() bool { return len(n.shapes) > 1 || n.shapes[0].together.Key != "" }

func (c *class) leaf() *queue { return c.id.payer.leaf }

// head returns the entry whose turn it is.
func (c *class) head() *entry { return c.batches.first().owner.head() }

// entries yields them in no particular order.
func (c *class) entries(yield func(*entry) bool) {
	for _, b := range c.batches {
		for _, u := range b.owner.units {
			if !yield(u.owner) {
				return
			}
		}
	}
}

// enqueue puts a waiting unit in line, unless it has no queue, is backing off, has a plan or has outlived its job.
func (e *Engine) enqueue(u *unit) {
	j := u.job()
	if j == nil || u.backingOff || u.plan != nil || j.life.isOver {
		return
	}
	e.setReach(u)
	for _, footings := range e.footingChoices(u) {
		e.addEntry(u, footings)
	}
	if u.isInLine() {
		e.addSplit(u)
		u.demand = u.entries[0]
		e.countInLine(u, 1)
		e.reorder(j)
	}
}

func (e *Engine) addEntry(u *unit, footings []footing) *entry {
	entry := &entry{unit: u, footings: footings}
	e.enter(entry, e.classOf(entry))
	u.entries = append(u.entries, entry)
	return entry
}

func (e *Engine) enter(u *entry, c *class) {
	j := u.job()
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
	u.batch, u.seat = b, seat[*entry]{owner: u, rank: u.rank()}
	u.seat.join(&b.units)
	b.rerank()
	if bound, known := u.runTimeBound(); known {
		u.byRunTime = &seat[*entry]{owner: u, rank: rank{int64(bound), u.arrival.seq}}
		u.byRunTime.join(&c.byRunTime)
	}
	if u.isUntimed() {
		if c.untimed++; c.seat.line == &e.sleep.stranded {
			e.rouse(c)
		}
	}
}

// dequeue takes a unit out of line, if it is in one.
func (e *Engine) dequeue(u *unit) {
	if !u.backingOff {
		u.clearAlarm()
	}
	if !u.isInLine() {
		return
	}
	e.dropHold(u.hold)
	e.countInLine(u, -1)
	for _, entry := range u.entries {
		e.exit(entry)
	}
	u.entries, u.demand, u.offer = nil, nil, nil
	e.reorder(u.job())
}

// exit undoes enter.
func (e *Engine) exit(u *entry) {
	b := u.batch
	if u.seat.leave(); u.byRunTime != nil {
		u.byRunTime.leave()
	}
	if b.class.untimed -= index(u.isUntimed()); len(b.units) > 0 {
		b.rerank()
	} else {
		e.dropBatch(b)
	}
}

// countInLine keeps the totals of the units in line, each by its first entry.
func (e *Engine) countInLine(u *unit, delta int) {
	j, c := u.job(), u.entries[0].batch.class
	j.countPriority(u.priority, delta)
	e.priorities = e.priorities.changed(u.priority, delta)
	c.id.payer.inLine[index(c.id.opensJob)][index(c.ask.drivers == len(c.shapes))] += delta
	shift(&j.asked, &c.ask.used, delta)
	for q := j.queue; q.parent != nil; q = q.parent {
		shift(&q.asked, &c.ask.used, delta)
	}
	if u.marked {
		e.countMarked(u, delta)
	}
	e.accountsVersion++
}

// requeue takes the units of some jobs out of line for a change that their classes depend on.
func (e *Engine) requeue(jobs []*job, change func()) {
	var units []*unit
	for _, j := range jobs {
		for c, b := range j.batches {
			for _, seat := range b.units {
				if c.id.choice == 0 {
					units = append(units, seat.owner.unit)
				}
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
	e.dropNeed(c.need)
}

// classOf is for the next of a unit's entries.
func (e *Engine) classOf(u *entry) *class {
	j, shapes := u.job(), e.shapesOf(u, togethernessOf(u.tasks[0]))
	var rest []byte
	for _, s := range shapes[1:] {
		rest = binary.AppendVarint(rest, s.seq)
	}
	id := classID{j.payer, !j.opened && j.payer.capsJobs(), len(u.entries), shapes[0], string(rest)}
	if c := e.classes[id]; c != nil {
		return c
	}
	c := &class{id: id, need: newNeed(shapes)}
	c.seat.owner = c
	e.classes[id] = c
	e.rouse(c)
	return c
}

func (e *Engine) shapesOf(u *entry, together togetherness) []*shape {
	shapes := make([]*shape, len(u.tasks))
	for i, t := range u.tasks {
		var f footing
		if u.footings != nil {
			f = u.footings[i]
		}
		shapes[i] = e.shapeOf(t, f, together)
	}
	return shapes
}

// newNeed keeps the shapes until dropNeed.
func newNeed(shapes []*shape) need {
	n := need{shapes: shapes}
	for _, s := range shapes {
		s.users++
		n.request, n.borrows = n.request.Add(s.request), n.borrows || s.footing.borrowed
		n.ask.use, n.ask.largest = n.ask.plus(useOf(*s.charge, s.driver)), n.ask.largest.Max(s.request)
	}
	return n
}

func (e *Engine) dropNeed(n need) {
	for _, s := range n.shapes {
		e.dropShape(s)
	}
}
