package kube

import (
	"time"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/host/kube/saved"
	"github.com/allot-scheduler/allot/internal/host/kube/watch"
)

// readsPerTurn is how many nodes or pods a turn reads, and how many members of gangs it tends. Either takes a few
// milliseconds.
const readsPerTurn = 128

// reading is the changes that were taken at one time, less those that have been read. A burst of changes is read over
// several turns, between which the owner serves readers and the answers to its writes.
type reading struct {
	watch.Changes
	hasReachedPods bool
}

// readCluster is the first reading. It finds the pods as an earlier leader has left them.
func (s *Scheduler) readCluster(inherited saved.State, now time.Time) {
	changes := s.watch.TakeChanges()
	s.deviceSync.sync(now)
	s.clusterSync.sync(&changes, inherited.Namespaces)
	unread := s.podSync.inRecallOrder(changes.Pods.Keys)
	s.engine.RestoreHoldovers(inherited.Holdovers)
	// If the policy has changed since the state was saved, the bound pods are read under the saved policy, and the new
	// policy is then applied as it would have been to a leader. The pods that wait may be younger than that.
	if current := s.policy.Load(); inherited.Policy != nil && !saved.SamePolicy(inherited.Policy, current) {
		s.loop.SetPolicy(inherited.Policy)
		var unbound []string
		for _, key := range unread {
			if pod := s.watch.Pod(key); pod != nil && pod.Spec.NodeName != "" {
				s.podSync.sync(key, now)
			} else {
				unbound = append(unbound, key)
			}
		}
		unread = unbound
		s.loop.SetPolicy(current)
	}
	s.readPods(append(unread, s.catchUpOnClaims(now)...), now)
	s.passOnSharedClaims(now)
	s.podSync.endFirstReading()
	s.loop.Recall(model.PastOf(s.bookkeeper.enter(), s.policy.Load(), now), now)
}

// readChanges goes on with the reading that is under way, or else begins a reading. The reading is nil once it is done.
func (s *Scheduler) readChanges(now time.Time) {
	if s.reading == nil {
		s.reading = &reading{Changes: s.watch.TakeChanges()}
	}
	r := s.reading
	if !r.hasReachedPods {
		part := r.CutBeforePods(s.readsPerTurn)
		quotasChanged := s.clusterSync.sync(&part, nil)
		if quotasChanged {
			s.noteStateChange()
		}
		if r.HasKeysBeforePods() {
			return
		}
		r.hasReachedPods = true
		r.Pods.Keys = append(r.Pods.Keys, s.catchUpOnClaims(now)...)
	}
	s.readPods(r.Pods.Cut(s.readsPerTurn).Keys, now)
	if len(r.Pods.Keys) == 0 {
		s.endReading(now)
	}
}

func (s *Scheduler) endReading(now time.Time) {
	s.passOnSharedClaims(now)
	for _, jobKey := range s.reading.PodGroups.Keys {
		for _, job := range s.podSync.jobUsers.Jobs(jobKey) {
			s.gangs.Touch(job)
		}
	}
	if s.reading.AnySuccess {
		s.gangs.Manager.TaskSucceeded()
	}
	s.reading = nil
}

// catchUpOnClaims returns the pods whose volumes and devices have changed.
func (s *Scheduler) catchUpOnClaims(now time.Time) []string {
	concerned, answersChanged := s.broker.CatchUp()
	if answersChanged {
		s.engine.ClaimsChanged()
		s.loop.InvalidateDemand()
	}
	s.deviceSync.sync(now)
	return concerned
}

func (s *Scheduler) readPods(keys []string, now time.Time) {
	for _, key := range keys {
		s.podSync.sync(key, now)
	}
}

// passOnSharedClaims moves the charge for a shared claim before the engine can give the devices away.
func (s *Scheduler) passOnSharedClaims(now time.Time) {
	for keys := s.broker.Recounts(); len(keys) > 0; keys = s.broker.Recounts() {
		for _, key := range keys {
			s.deviceSync.recount(key, now)
		}
	}
}
