package kube

import (
	"context"
	"slices"
	"time"

	"github.com/allot-scheduler/allot/internal/host/kube/keys"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/observe/metrics"
)

// completionPatience is how long a gang may be half bound, unless its timeout is shorter, and then how long it rests.
const completionPatience = 30 * time.Second

// completion is the state of a gang whose start has gone wrong.
type completion struct {
	completeBy, restsUntil time.Time
	released               notice
}

// refusedBinding keeps its room, since the rest of its gang has taken theirs.
type refusedBinding struct {
	start   model.Start
	retryAt time.Time
	cause   error
}

func (g *gangRecord) patience() time.Duration {
	if g.declaration == nil {
		return completionPatience
	}
	return min(g.declaration.HeldFor(), completionPatience)
}

// complete reports whether a gang's founders are not all bound. It then sees to it that they soon are, or that none is.
func (s *Scheduler) complete(ctx context.Context, g *gangRecord, r roll, now time.Time) (unfinished bool) {
	var refused []*podRecord
	inFlight := false
	for _, record := range r.placed {
		if record.refused != nil {
			refused = append(refused, record)
		} else {
			inFlight = inFlight || record.founder && record.state == binding
		}
	}
	rest := s.leftBehind(g, r)
	if len(refused)+len(rest) == 0 && !inFlight {
		g.completeBy = time.Time{}
		return false
	} else if len(refused)+len(rest) > 0 && g.completeBy.IsZero() {
		g.completeBy = now.Add(g.patience())
	}
	if !g.completeBy.IsZero() && !now.Before(g.completeBy) {
		// A binding under way may yet finish it, and its outcome has the gang tended again.
		if !inFlight {
			s.release(ctx, g, r, refused, now)
		}
		return true
	} else if !g.completeBy.IsZero() {
		s.tendAgain(g, g.completeBy)
	}
	for _, record := range refused {
		if now.Before(record.refused.retryAt) {
			s.tendAgain(g, record.refused.retryAt)
		} else {
			s.lanes.park(&attempt{Start: record.refused.start, record: record, pod: record.pod})
			record.refused = nil
		}
	}
	if len(rest) > 0 {
		_ = s.submitUnit(g, rest, true) // it refuses only members that disagree, and these are given one origin
	}
	return true
}

// leftBehind returns the pods that a half-bound gang lacks, if they are not being bound.
func (s *Scheduler) leftBehind(g *gangRecord, r roll) (rest []*podRecord) {
	if len(r.unplaced) == 0 || g.declaration == nil {
		return nil
	}
	named := map[types.UID]bool{}
	for _, record := range r.placed {
		named[record.next] = true
	}
	var first, others []*podRecord
	for _, record := range r.unplaced {
		if named[record.pod.UID] {
			first = append(first, record)
		} else {
			others = append(others, record)
		}
	}
	if len(first) == 0 {
		return nil
	}
	needs := s.needsOf(g, r)
	for _, record := range r.placed {
		needs.Fill(record.facts.marks.Role)
	}
	return slices.DeleteFunc(append(first, others...), func(record *podRecord) bool { return !needs.Fill(record.facts.marks.Role) })
}

// release deletes the pods of a half-bound gang that are bound. The others stay, and may be part of its next start.
func (s *Scheduler) release(ctx context.Context, g *gangRecord, r roll, refused []*podRecord, now time.Time) {
	why := "there was no room for the rest of it"
	if len(refused) > 0 {
		record := slices.MinFunc(refused, byPrecedence)
		why = "the binding of " + record.pod.Name + " was refused: " + record.refused.cause.Error()
	}
	s.log.Warn("releasing a gang that is half bound", "job", g.key, "why", why)
	g.completion = completion{restsUntil: now.Add(g.patience()), released: awaitingGang("its gang rests before another start, since " + why)}
	for _, record := range r.placed {
		if record.refused != nil {
			s.takeBack(record)
			r.unplaced = append(r.unplaced, record)
			continue
		}
		pod := record.pod
		event := newEvent(pod, v1.EventTypeWarning, keys.EventGangReleased, "Deleted, since its gang could be bound only in part: "+why)
		grace := s.cappedGraceOf(pod)
		record.evictedBy = now.Add(grace)
		s.engine.SetTerminating(record.key, record.evictedBy)
		s.evictions.Go(func() {
			s.evict(ctx, eviction{key: record.key, record: record, pod: pod, event: event, rule: metrics.HalfBound, grace: grace})
		})
	}
	s.disband(g, r.unplaced, g.released, now)
	s.tendAgain(g, g.restsUntil)
	s.review.stale = true
}

// takeBack returns a founder that was started, and is not bound, to its gang.
func (s *Scheduler) takeBack(record *podRecord) {
	s.engine.Remove(record.key)
	record.state, record.node, record.refused = gathering, "", nil
	s.mailbox.putPod(record.key) // changes to it were put off during the binding
}
