package kube

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/allot-scheduler/allot/internal/host/kube/keys"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/host/kube/translate/gangspec"
)

// gatheringPatience is how long a pod that is held back goes without a condition. Most gangs are complete by then.
const gatheringPatience = 500 * time.Millisecond

// gangRecord is the pods of one job that declare a gang or have a role in one. They reach the engine only through it.
//
// Whether it has started is read from the pods each time: it has if one of them is on a node, and not leaving.
type gangRecord struct {
	key  string // its job's
	pods map[string]*podRecord

	declaredBy  declarer
	declaration *gangspec.Declaration // nil if no pod has one, or it cannot be read
	invalid     error
	// redeclared is set from a change of the declaration until the unit has been submitted again.
	redeclared, ignoredSaid bool

	// unit is the keys of what was last submitted together, and queue the one that it asked for.
	unit  []string
	queue string
	// timedOut is the engine's news, until it is acted on. After a soft timeout the gang goes singly.
	timedOut, singly bool
	timeout          savedTimeout
	// followed is set once the gang has been submitted or seen running, so that there is nothing to rebuild.
	followed bool
	heldRoom
	completion

	cancelAlarm func()
	alarmAt     time.Time
}

// declarer is all that a declaration is read from.
type declarer struct {
	terms           gangspec.Terms
	groupUID        types.UID
	groupGeneration int64
}

// membership is a pod's part in its gang.
type membership struct {
	gang *gangRecord
	seen time.Time
	// spec is set if the pod could be submitted, and outdated if it has changed since it last was.
	spec     *model.Spec
	outdated bool
	// founder is set for a pod that is to start together with the others.
	founder bool
	// next is set for a pod that its job cannot run without. See [keys.GangMemberAnnotation].
	next types.UID
	// refused is its binding, while that waits to be tried again.
	refused *refusedBinding
	// failing is set from a hard timeout on.
	failing bool
}

// roll is a gang's pods that are not leaving.
type roll struct {
	placed, unplaced []*podRecord // the second in order of precedence
	// first is the pod that has the say on the declaration, and owns the stand-ins. It is nil if none declares anything.
	first *podRecord
}

// byPrecedence puts drivers first, and then the oldest.
func byPrecedence(a, b *podRecord) int {
	if a.facts.role.driver && !b.facts.role.driver {
		return -1
	} else if b.facts.role.driver && !a.facts.role.driver {
		return 1
	}
	return cmp.Or(a.pod.CreationTimestamp.Compare(b.pod.CreationTimestamp.Time), cmp.Compare(a.pod.Name, b.pod.Name))
}

func (g *gangRecord) roll() (r roll) {
	for _, record := range g.pods {
		switch {
		case record.pod.DeletionTimestamp != nil || !record.evictedBy.IsZero() || record.failing:
			continue
		case record.state == binding || record.state == bound:
			r.placed = append(r.placed, record)
		case record.spec != nil:
			r.unplaced = append(r.unplaced, record)
		}
		if record.facts.marks.Declares() && (r.first == nil || byPrecedence(record, r.first) < 0) {
			r.first = record
		}
	}
	slices.SortFunc(r.unplaced, byPrecedence)
	return r
}

// enrol puts a pod into the gang that its facts name, if any, and has that tended.
func (s *Scheduler) enrol(record *podRecord) {
	key, belongs := record.facts.ownJobKey(), record.facts.marks.InGang()
	if g := record.gang; g != nil && (!belongs || g.key != key) {
		s.unenrol(record)
	}
	if !belongs {
		return
	}
	if s.gangs[key] == nil {
		s.gangs[key] = &gangRecord{key: key, pods: map[string]*podRecord{}}
	}
	if record.gang == nil {
		record.gang, record.seen, record.outdated = s.gangs[key], s.clock.now(), true
		record.gang.pods[record.key] = record
		if !s.synced.Load() {
			s.inheritTimeout(record.gang, record)
		}
	}
	s.touchGangOf(record)
}

func (s *Scheduler) unenrol(record *podRecord) {
	if s.touchGangOf(record); record.gang != nil {
		delete(record.gang.pods, record.key)
		record.membership = membership{}
	}
}

// touchGangOf has the gang of a pod, if it has one, tended before the next step.
func (s *Scheduler) touchGangOf(record *podRecord) {
	if record.gang != nil {
		s.mailbox.putGang(record.gang.key)
	}
}

// tendAgain has a gang tended at a given time, or sooner. Each tending asks anew for the times that it needs.
func (s *Scheduler) tendAgain(g *gangRecord, at time.Time) {
	if g.cancelAlarm != nil && !at.Before(g.alarmAt) {
		return
	}
	g.clearAlarm()
	g.cancelAlarm, g.alarmAt = s.clock.at(at, func() { s.mailbox.putGang(g.key) }), at
}

func (g *gangRecord) clearAlarm() {
	if g.cancelAlarm != nil {
		g.cancelAlarm()
		g.cancelAlarm = nil
	}
}

// tendGangs must come between any change to a gang's pods and the next step, which would start what is left of a unit.
func (s *Scheduler) tendGangs(ctx context.Context, now time.Time) {
	keys, anySuccess := s.mailbox.takeGangs()
	if anySuccess {
		keys = append(keys, s.incomplete.keys...)
		s.incomplete = keySet{}
	}
	for _, key := range s.jobUsers.withOwnKeys(keys) {
		g := s.gangs[key]
		if g == nil {
			s.standInPods.want(key, nil)
			continue
		}
		g.clearAlarm()
		s.tendGang(ctx, g, now)
		s.tendTimeout(g, now)
		if s.showStandIns(g); len(g.pods) == 0 {
			delete(s.gangs, key)
		}
	}
	// Where no pod ever succeeds, the keys of the gangs that have gone would pile up.
	if len(s.incomplete.keys) > 2*len(s.gangs) {
		s.incomplete.keep(func(key string) bool { return s.gangs[key] != nil })
	}
}

func (s *Scheduler) tendGang(ctx context.Context, g *gangRecord, now time.Time) {
	if g.evicted {
		s.dropStandIns(g, 0)
		g.evicted = false
	}
	r := g.roll()
	obstacle := s.declare(g, r.first)
	if len(r.placed) > 0 {
		s.tendStarted(ctx, g, r, now)
		s.touchOtherRevisions(r.placed[0])
		return
	}
	g.completeBy = time.Time{}
	if g.timedOut && g.declaration != nil {
		r.unplaced = s.timeOut(ctx, g, r.unplaced)
	}
	switch g.timedOut = false; {
	case len(r.unplaced) == 0 || g.singly || r.first == nil || s.hasStartedRevision(r.first):
		s.goSingly(g, r.unplaced)
	case now.Before(g.restsUntil):
		s.tendAgain(g, g.restsUntil)
		s.disband(g, r.unplaced, g.released, now)
	case obstacle != (notice{}):
		s.disband(g, r.unplaced, obstacle, now)
	default:
		s.form(g, r, now)
	}
}

// declare brings a gang's declaration up to date, and returns why there is none if a pod has tried to make one.
func (s *Scheduler) declare(g *gangRecord, first *podRecord) notice {
	if first == nil {
		g.declaredBy, g.declaration = declarer{}, nil
		return notice{}
	}
	by := declarer{terms: first.facts.marks.Terms}
	group, absence := s.watch.podGroup(first.pod.Namespace, by.terms.Group)
	if absence != "" {
		g.declaredBy, g.declaration = declarer{}, nil
		return awaitingGang(absence)
	} else if group != nil {
		by.groupUID, by.groupGeneration = group.GetUID(), group.GetGeneration()
	}
	if by != g.declaredBy {
		before := g.declaration
		g.declaration, g.invalid = by.terms.Declare(group)
		if g.declaredBy = by; !reflect.DeepEqual(before, g.declaration) {
			g.redeclared, g.ignoredSaid = true, false
		}
	}
	if g.invalid != nil {
		return invalidGang(g.invalid)
	}
	if !g.ignoredSaid && first.state != bound {
		for _, text := range g.declaration.Ignored {
			post(s.events.routine, newEvent(first.pod, v1.EventTypeWarning, keys.EventNoEffect, text))
		}
	}
	g.ignoredSaid = true
	return notice{}
}

func awaitingGang(why string) notice {
	return notice{reason: keys.ReasonAwaitingGang, message: "allot cannot start this pod yet: " + why}
}

func invalidGang(err error) notice {
	return notice{reason: keys.ReasonInvalidGang, message: fmt.Sprint("allot cannot accept this pod's gang: ", err)}
}
