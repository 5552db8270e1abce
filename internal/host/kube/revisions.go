package kube

import "slices"

// When a second user changes a workload's template, its new pods are in a job and a gang of that user's. A rolling
// update creates only a few of them at a time, so they would wait for their gang's minimum for ever.

// otherRevisions returns the gangs that other users have in a pod's job and workload.
func (s *Scheduler) otherRevisions(record *podRecord) (gangs []*gangRecord) {
	own := record.facts.ties
	if own.workload == "" {
		return nil
	}
	for _, m := range s.jobUsers[own.jobKey] {
		if m.workload != own.workload || m.user == own.user {
			continue
		}
		g := s.gangs[ownJobKey(own.jobKey, m.user)]
		if g != nil && !slices.Contains(gangs, g) {
			gangs = append(gangs, g)
		}
	}
	return gangs
}

// hasStartedRevision reports whether a pod's workload runs already, as another user's gang.
func (s *Scheduler) hasStartedRevision(record *podRecord) bool {
	return slices.ContainsFunc(s.otherRevisions(record), (*gangRecord).hasStarted)
}

// touchOtherRevisions takes a pod that has been placed, and has the gangs tended that need no longer form.
func (s *Scheduler) touchOtherRevisions(record *podRecord) {
	for _, g := range s.otherRevisions(record) {
		if !g.hasStarted() {
			s.mailbox.putGang(g.key)
		}
	}
}

func (g *gangRecord) hasStarted() bool { return len(g.roll().placed) > 0 }
