package engine

import (
	"maps"
	"slices"
)

// What follows lets the tests of package engine_test, which may import the auditor, run the slow twins.

// RouseAll is the twin of the wake-ups: it has every sleeping class tried again, whatever has happened.
func (e *Engine) RouseAll() {
	for _, c := range e.classes {
		if c.seat.line != &c.id.queue.awake {
			e.rouse(c)
		}
	}
}

// RerankAll is the twin of the incremental order: it works out every rank again.
func (e *Engine) RerankAll() { e.rerankWithJobs(e.root) }

func (e *Engine) rerankWithJobs(q *queue) {
	for _, child := range q.children {
		e.rerankWithJobs(child)
	}
	for _, name := range slices.Sorted(maps.Keys(q.jobs)) {
		j := q.jobs[name]
		j.rank = rank{}
		e.rerankJob(j)
	}
	e.rerankQueue(q)
}

// ForgetAnswers is the twin of the caches: it has every filter asked and every search made again.
func (e *Engine) ForgetAnswers() {
	e.version++
	for _, f := range e.filters {
		clear(f.answerOf)
	}
}

// Retained counts what the engine keeps besides its nodes and declared queues.
func (e *Engine) Retained() int {
	retained := len(e.tasks) + len(e.waiting) + len(e.backoffs) + len(e.classes) + len(e.shapes) + len(e.filters) +
		len(e.sleep.watchers) + len(e.sleep.stranded) + len(e.sleep.roused) + len(e.nodes) - (len(e.slots) - len(e.freeSlots))
	for _, q := range e.queues {
		retained += len(q.jobs) + len(q.priorities) + len(q.awake) + len(q.ready) + len(q.stopped)
		if q.created {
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
