package engine

// What follows lets the tests of package engine_test, which may import the auditor, run the slow twins.

// RouseAll is the twin of the wake-ups: it has every sleeping class tried again, whatever has happened.
func (e *Engine) RouseAll() {
	for _, c := range e.classes {
		e.rouseIfAsleep(c)
	}
}

// RerankAll is the twin of the incremental order: it works out every bound and rank again.
func (e *Engine) RerankAll() {
	// This is no event, so it must bring about no pass over the claims, nor a tending of the holds.
	defer func(c claims, h holds) { e.claims, e.holds = c, h }(e.claims, e.holds)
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
	e.gains.count += mostGains + 1
	for _, n := range e.nodes {
		n.lookAhead()
	}
	for _, f := range e.filters {
		clear(f.answerOf)
	}
}

// InquireSome asks what a reader can, of a few tasks.
func (e *Engine) InquireSome() {
	e.QueueStatuses()
	for _, u := range e.waiting.units {
		if u != nil && (u.hold != nil || (u.arrival.seq+e.lastSeq)%8 == 0) {
			e.Inquire(u.tasks[0].ID)
		}
	}
}

// Retained counts what the engine keeps besides its nodes and declared queues.
func (e *Engine) Retained() int {
	retained := len(e.tasks) + e.waiting.count + len(e.alarms) + len(e.jobs) + len(e.queueless) + len(e.classes) + len(e.shapes) + len(e.filters) +
		len(e.timeouts) + len(e.lifetimes) + len(e.holds.list) + len(e.plans.list) + len(e.departures) + len(e.lingerers) + len(e.services) + len(e.marks.classes) + len(e.priorities) + e.daemonShapes +
		len(e.sleep.watchers) + len(e.sleep.awakeShapes) + len(e.sleep.stranded) + len(e.sleep.roused) + len(e.nodes) - (len(e.slots) - len(e.freeSlots))
	for _, q := range e.queues {
		retained += len(q.jobs) + len(q.priorities) + len(q.awake) + len(q.ready) + len(q.stopped) + len(q.gated) +
			len(q.holders) + len(q.payers) + q.runningJobs + q.drivers + q.jobsBelow + q.count + q.heldJobs + q.markedJobs +
			int(q.asked.Add(q.used).Add(q.leaving.used).Add(q.departing).Add(q.marked).Largest())
		if q.undeclared {
			retained++
		}
	}
	for _, n := range e.nodes {
		retained += len(n.pinned) + n.count + index(n.hold != nil) + int(n.used.Add(n.departing).Largest())
	}
	for _, b := range e.budgets {
		retained += b.users + b.healthy
	}
	return retained
}

// Tried counts the classes that the next step has to look at.
func (e *Engine) Tried() int {
	e.rouseHelped()
	return len(e.sleep.roused)
}
