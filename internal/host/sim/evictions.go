package sim

import (
	"slices"
	"time"

	"github.com/allot-scheduler/allot/internal/policy"
)

// evict ends a running task, and with a driver its whole job. No task is given longer than maxGrace to terminate.
func (s *simulation) evict(t *task, maxGrace time.Duration) {
	switch {
	case t.state == terminating && t.ending.At().Sub(s.clock()) > maxGrace:
		s.terminate(t, maxGrace)
	case t.state == running && t == t.job.driver:
		s.restart(t.job, maxGrace)
	case t.state == running:
		s.evictAlone(t, maxGrace)
	}
}

func (s *simulation) evictAlone(t *task, maxGrace time.Duration) {
	s.terminate(t, min(t.role.GracePeriod, maxGrace))
	t.role.totals.Evicted++
	s.recorder.recordLoss(t, s.now-t.began)
}

func (s *simulation) terminate(t *task, grace time.Duration) {
	s.loop.SetTerminating(t.id, s.clock().Add(grace))
	s.gangs.SetTerminating(t.id, true)
	s.loop.Agenda.Cancel(t.ending)
	t.ending = s.after(grace, func() { s.replace(t) })
	s.setState(t, terminating)
}

// restart ends all of a job's tasks, and has the finished tasks run again.
func (s *simulation) restart(j *job, maxGrace time.Duration) {
	for _, t := range j.tasks {
		t.wasDelayed = false
		switch t.state {
		case running:
			s.evictAlone(t, maxGrace)
		case delayed, pending:
			s.remove(t)
		case finished:
			s.setState(t, unasked)
			s.recorder.recordLoss(t, min(t.role.Duration, s.now-t.began))
			j.unfinished++
		}
	}
}

// fail ends the first running task with the given names, if there is one. It gets no grace period.
func (s *simulation) fail(jobName, taskName string) {
	for _, index := range s.jobs.failing[jobName] {
		j := s.jobs.open[index]
		if j == nil {
			continue
		}
		i := slices.IndexFunc(j.tasks, func(t *task) bool { return t.state == running && t.role.Name == taskName })
		if i >= 0 {
			s.evict(j.tasks[i], policy.Never)
			s.replace(j.tasks[i])
			return
		}
	}
}

// replace removes an evicted task once its grace period has ended, and asks for it again.
func (s *simulation) replace(t *task) {
	s.remove(t)
	if t == t.job.driver {
		s.ask(t.job.tasks...)
	} else {
		s.ask(t)
	}
}

// end evicts a job's running tasks for good, and withdraws the others.
func (s *simulation) end(j *job) {
	j.ended = true
	for _, t := range j.tasks {
		s.evict(t, s.policy.Preemption.MaxGracePeriod)
		if t.state == pending {
			s.recorder.recordWait(t)
		}
		if t.state == pending || t.state == delayed {
			s.remove(t)
		}
	}
}
