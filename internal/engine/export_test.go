package engine

// What follows lets the tests of package engine_test, which may import the auditor, run the slow twins.

// RouseAll is the twin of the wake-ups: it has every sleeping class tried again, whatever has happened.
func (e *Engine) RouseAll() {
	for _, c := range e.classes {
		if c.seat.line != &c.leaf().awake {
			e.rouse(c)
		}
	}
}

// RerankAll is the twin of the incremental order: it works out every bound and rank again.
func (e *Engine) RerankAll() {
	e.resolve()
	e.rerankWithJobs(e.root)
}

func (e *Engine) rerankWithJobs(q *queue) {
	for _, child := range q.children {
		e.rerankWithJobs(child)
	}
	for j := range q.jobs {
		j.rank = rank{}
		e.rerankJob(j)
	}
	e.rerankQueue(q)
}

// ForgetAnswers is the twin of the caches: it has every filter asked and every search made again.
func (e *Engine) ForgetAnswers() {
	e.version++
	e.accountsVersion++
	e.sharesVersion++
	for _, f := range e.filters {
		clear(f.answerOf)
	}
}

// Retained counts what the engine keeps besides its nodes and declared queues.
func (e *Engine) Retained() int {
	retained := len(e.tasks) + len(e.waiting) + len(e.alarms) + len(e.jobs) + len(e.queueless) + len(e.classes) + len(e.shapes) + len(e.filters) +
		len(e.sleep.watchers) + len(e.sleep.awakeShapes) + len(e.sleep.stranded) + len(e.sleep.roused) + len(e.nodes) - (len(e.slots) - len(e.freeSlots))
	for _, q := range e.queues {
		retained += len(q.jobs) + len(q.priorities) + len(q.awake) + len(q.ready) + len(q.stopped) + len(q.gated) +
			len(q.holders) + len(q.payers) + q.runningJobs + q.drivers + q.jobsBelow + int(q.asked.Largest())
		if q.undeclared {
			retained++
		}
	}
	return retained
}

// Tried counts the classes that the next step has to look at.
func (e *Engine) Tried() int {
	e.rouseHelped()
	return len(e.sleep.roused)
}
