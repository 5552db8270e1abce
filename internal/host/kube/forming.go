package kube

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/host/kube/translate/gangspec"
)

// form submits the minimum of a gang that has not started as one unit, and holds the other pods back.
func (s *Scheduler) form(g *gangRecord, r roll, now time.Time) {
	needs := s.needsOf(g, r)
	if needs.Awaited() == "" && len(needs.Described()) == 0 && len(g.declaration.Total) == 0 {
		s.goSingly(g, r.unplaced)
		return
	}
	founders, others := chooseFounders(r.unplaced, needs, s.hasPlan(r.unplaced))
	if awaited := needs.Awaited(); awaited != "" {
		s.incomplete.add(g.key)
		s.disband(g, r.unplaced, s.whyIncomplete(g, awaited), now)
		return
	}
	queue, err := commonQueue(founders)
	if err != nil {
		s.disband(g, r.unplaced, invalidGang(err), now)
		return
	}
	g.queue, g.followed, g.heldUntil = queue, true, time.Time{}
	surplus, err := s.setStandIns(g, r.first, append(needs.Described(), g.declaration.Remainder(podsOf(founders))))
	if err == nil {
		err = s.submitUnit(g, founders, false)
	}
	// These go only now, so that their successors take over the timeout and the mark.
	for _, record := range surplus {
		s.dropStandIn(record)
	}
	if err != nil {
		s.disband(g, r.unplaced, invalidGang(err), now)
		return
	}
	for _, record := range others {
		s.holdBack(record, awaitingGang("it is not among its gang's minimum, which must start first"), now)
	}
}

// hasPlan reports whether tasks are being evicted for a gang.
func (s *Scheduler) hasPlan(unplaced []*podRecord) bool {
	return slices.ContainsFunc(unplaced, func(record *podRecord) bool {
		return record.founder && record.state == waiting && s.reporter.latest(record.key, record.pod).node != ""
	})
}

// chooseFounders keeps to those chosen before, since a unit that changes loses its hold. Under a plan it adds none for a
// stand-in, which would waste the evictions. There is always one, so that a binding records the start.
func chooseFounders(unplaced []*podRecord, needs *gangspec.Needs, planned bool) (founders, others []*podRecord) {
	for _, chosenBefore := range []bool{true, false} {
		for _, record := range unplaced {
			if record.founder != chosenBefore {
				continue
			}
			if (chosenBefore || !planned || needs.Awaited() != "") && needs.Fill(record.facts.marks.Role) {
				founders = append(founders, record)
			} else {
				others = append(others, record)
			}
		}
	}
	if len(founders) == 0 {
		return others[:1], others[1:]
	}
	slices.SortFunc(founders, byPrecedence)
	return founders, others
}

func podsOf(records []*podRecord) (pods []*v1.Pod) {
	for _, record := range records {
		pods = append(pods, record.pod)
	}
	return pods
}

func commonQueue(founders []*podRecord) (queue string, err error) {
	for _, record := range founders {
		named := record.facts.origin.Requested
		if queue = cmp.Or(queue, named); named != "" && !strings.EqualFold(named, queue) {
			return "", fmt.Errorf("its pods name different queues, %.100q and %.100q", queue, named)
		}
	}
	return queue, nil
}

func (s *Scheduler) whyIncomplete(g *gangRecord, awaited string) notice {
	why := "its gang needs " + awaited + ", and not all of them exist yet"
	unaccepted := ""
	for _, record := range g.pods {
		if record.state == unknown && record.spec == nil {
			unaccepted = min(cmp.Or(unaccepted, record.pod.Name), record.pod.Name)
		}
	}
	if unaccepted != "" {
		why = "its gang needs " + awaited + ", and the pod " + unaccepted + " cannot start, as its own condition says"
	} else if name, most, known := s.watch.soleJobOf(g); known && most < g.declaration.Minimum {
		why = fmt.Sprintf("its gang needs %s, but the Job %s runs only %d at a time", awaited, name, most)
	}
	return awaitingGang(why)
}

// submitUnit submits some pods and, unless the gang has started, its stand-ins, if they are not in line as they are.
func (s *Scheduler) submitUnit(g *gangRecord, founders []*podRecord, started bool) error {
	records := founders
	if !started {
		records = slices.Concat(founders, g.standIns)
	}
	keys := make([]string, len(records))
	for i, record := range records {
		keys[i] = record.key
	}
	if !g.redeclared && slices.Equal(keys, g.unit) && !slices.ContainsFunc(records, func(r *podRecord) bool { return r.outdated || r.state != waiting }) {
		return nil
	}
	if !started {
		s.breakUp(g)
	}
	for i, record := range founders {
		if record.founder, record.next = true, ""; started || len(records) > 1 {
			record.next = founders[(i+1)%len(founders)].pod.UID
		}
	}
	// The members may differ in their service accounts, and the first has the say, as in any job.
	origin := founders[0].facts.origin
	origin.Requested = cmp.Or(g.queue, origin.Requested)
	tasks := make([]model.Task, len(records))
	for i, record := range records {
		tasks[i] = s.enter(record)
		if tasks[i].Origin, tasks[i].Replacement = origin, started; !started {
			tasks[i].Timeout = g.declaration.Timeout
		}
	}
	g.unit, g.redeclared = keys, false
	return s.engine.Submit(tasks...)
}

// enter returns the task of a gang's pod or stand-in, which the caller must submit.
func (s *Scheduler) enter(record *podRecord) model.Task {
	record.state, record.node, record.outdated, record.told = waiting, "", false, s.review.number
	s.review.stale = true
	task := record.describe(record.facts, record.spec)
	if d := record.gang.declaration; d != nil && (task.Gang || record.founder) {
		task.Topology = model.TopologyRequest{Key: d.Within, Preferred: d.Preferred}
	}
	return task
}

// breakUp is for a gang whose members are all about to be submitted anew or withdrawn.
func (s *Scheduler) breakUp(g *gangRecord) {
	for _, key := range g.unit {
		if record := s.pods[key]; record != nil && record.gang == g && record.state == waiting {
			s.engine.BreakUp(key)
			break
		}
	}
	g.unit = nil
}

// goSingly is for pods that have not started, and need not start together.
func (s *Scheduler) goSingly(g *gangRecord, unplaced []*podRecord) {
	s.breakUp(g)
	s.dropStandIns(g, 0)
	s.submitSingly(g, unplaced, nil)
}

// disband takes all of a gang out of line.
func (s *Scheduler) disband(g *gangRecord, unplaced []*podRecord, why notice, now time.Time) {
	s.breakUp(g)
	s.dropStandIns(g, 0)
	for _, record := range unplaced {
		s.holdBack(record, why, now)
	}
}

// holdBack keeps a pod from the engine, so that it is no demand either.
func (s *Scheduler) holdBack(record *podRecord, why notice, now time.Time) {
	s.withdraw(record)
	if due := record.seen.Add(gatheringPatience); now.Before(due) && s.reporter.latest(record.key, record.pod) == (notice{}) {
		s.tendAgain(record.gang, due)
	} else {
		s.reporter.show(record.key, record.pod, why)
	}
}

func (s *Scheduler) withdraw(record *podRecord) {
	if record.state == waiting {
		s.engine.Remove(record.key)
		s.review.stale = true
	}
	record.state, record.founder, record.next = gathering, false, ""
}
