package kube

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/allot-scheduler/allot/internal/host/kube/keys"

	v1 "k8s.io/api/core/v1"

	"github.com/allot-scheduler/allot/internal/host/kube/translate/gangspec"
)

// tendStarted serves a gang of which some pod is on a node. Once all founders are, the other pods go singly.
func (s *Scheduler) tendStarted(ctx context.Context, g *gangRecord, r roll, now time.Time) {
	g.timedOut = false
	if s.complete(ctx, g, r, now) {
		return
	}
	var needs *gangspec.Needs
	if g.declaration != nil && slices.ContainsFunc(r.placed, func(record *podRecord) bool { return record.next != "" }) {
		needs = s.needsOf(g, r)
		for _, record := range slices.Concat(r.placed, r.unplaced) {
			if record.next != "" && (record.state != waiting || !record.founder) {
				needs.Fill(record.facts.marks.Role)
			}
		}
	}
	s.keepStandIns(g, r, needs, now)
	s.submitSingly(g, r.unplaced, needs)
	for _, record := range g.standIns {
		if record.state == gathering {
			s.submitAlone(record, true, record.node)
		}
	}
}

// submitSingly submits the pods that are not in line by themselves, as they are. Those that fill the needs, which may be
// nil, are members as the founders are.
func (s *Scheduler) submitSingly(g *gangRecord, unplaced []*podRecord, needs *gangspec.Needs) {
	g.unit = nil
	for _, record := range unplaced {
		promised, node := false, ""
		if record.state != waiting || record.founder {
			if record.founder, record.next = false, ""; needs != nil && needs.Fill(record.facts.marks.Role) {
				record.next = record.pod.UID
			}
			promised, node = s.relieveStandIns(g, record)
		} else if !record.outdated {
			continue
		}
		s.submitAlone(record, promised, node)
	}
}

func (s *Scheduler) submitAlone(record *podRecord, promised bool, node string) {
	task := s.enter(record)
	task.Replacement, task.ReplacementNode = promised, node
	_ = s.engine.Submit(task) // it refuses only a unit whose members disagree
}

// keepStandIns drops those of a started gang when their time is up. After a restart it first works out which there were, from
// the gang's needs, which are nil if it runs as no gang.
func (s *Scheduler) keepStandIns(g *gangRecord, r roll, needs *gangspec.Needs, now time.Time) {
	rebuild := g.heldUntil.IsZero() && !g.followed
	if g.followed = true; needs == nil {
		s.dropStandIns(g, 0)
		return
	}
	var members []*podRecord
	if g.heldUntil.IsZero() {
		members = slices.DeleteFunc(slices.Clone(r.placed), func(record *podRecord) bool { return record.next == "" })
		slices.SortFunc(members, byPrecedence)
		started := now
		if at := boundAt(members[0].pod); rebuild && !at.IsZero() {
			started = at
		}
		g.heldUntil = started.Add(g.declaration.HeldFor())
	}
	if !now.Before(g.heldUntil) {
		if len(g.standIns) > 0 {
			post(s.events.routine, newEvent(r.first.pod, v1.EventTypeNormal, keys.EventPlaceholdersExpired,
				fmt.Sprintf("The room held for the rest of its gang is given up, since not all of those pods came within %s", g.declaration.HeldFor())))
		}
		s.dropStandIns(g, 0)
		return
	}
	if rebuild {
		_, _ = s.setStandIns(g, r.first, append(needs.Described(), g.declaration.Remainder(podsOf(members)))) // it had none, and has been accepted before
		s.trimRemainder(g, podsOf(r.placed))
	}
	if len(g.standIns) > 0 {
		s.tendAgain(g, g.heldUntil)
	}
	for _, record := range g.standIns {
		if record.state == bound && s.nodes[record.node] == nil {
			record.state = gathering
		}
		// Those of an owner that has gone would be collected as garbage as fast as they are made.
		if in := record.standIn; ownerOf(in.blueprint).UID != r.first.pod.UID {
			name := in.blueprint.Name
			in.blueprint = in.role.Placeholder(g.key, r.first.pod)
			in.blueprint.Name = name
		}
	}
}

// relieveStandIns drops the stand-ins that a new pod comes in place of, and returns whether they had room, and where.
func (s *Scheduler) relieveStandIns(g *gangRecord, pod *podRecord) (hadRoom bool, node string) {
	records := g.standIns
	if len(records) > 0 && records[0].standIn.role.Name == "" {
		pods := []*v1.Pod{pod.pod}
		for _, other := range g.pods {
			if other != pod && other.state != gathering && other.state != unknown && other.pod.DeletionTimestamp == nil {
				pods = append(pods, other.pod)
			}
		}
		gatherPieces(records, len(records)-g.declaration.PiecesBeside(pods, records[0].standIn.role.Shape))
		last := records[len(records)-1]
		return s.trimRemainder(g, pods) && last.state != waiting, last.node
	}
	// The last goes first, so that those left have the names that a restart would give them.
	for i, record := range slices.Backward(records) {
		if record.standIn.role.Name == pod.facts.marks.Role {
			g.standIns = slices.Delete(records, i, i+1)
			s.dropStandIn(record)
			return record.state != waiting, record.node
		}
	}
	return false, ""
}

// trimRemainder drops the pieces of a pod group's total that some pods have taken up, and reports whether there were any.
func (s *Scheduler) trimRemainder(g *gangRecord, pods []*v1.Pod) bool {
	records := g.standIns
	if len(records) > 0 && records[0].standIn.role.Name == "" {
		s.dropStandIns(g, g.declaration.PiecesBeside(pods, records[0].standIn.role.Shape))
	}
	return len(g.standIns) < len(records)
}
