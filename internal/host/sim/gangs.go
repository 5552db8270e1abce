package sim

// timeOut ends the wait of the gang of a task, as its style says.
func (s *simulation) timeOut(t *task) {
	if t == nil || !t.inGang() {
		return // another member has been here first
	}
	j := t.job
	if j.HardTimeout {
		s.end(j)
		return
	}
	j.isGang = false
	for _, member := range j.tasks {
		if member.state == pending && (j.driver == nil || j.driver == member) {
			s.check(j.At, s.loop.Submit(s.enter(member)))
		} else if member.state == pending {
			s.withdraw(member)
		}
	}
	s.ask(j, j.tasks...)
}

// end evicts a job's running tasks for good, and withdraws the others.
func (s *simulation) end(j *job) {
	j.ended = true
	for _, t := range j.tasks {
		s.evict(t, s.maxGrace)
		if t.state == pending {
			s.recordWait(t)
			s.withdraw(t)
		}
	}
}
