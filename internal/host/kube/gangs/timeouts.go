package gangs

import (
	"time"

	"github.com/allot-scheduler/allot/internal/host/gang"
	"github.com/allot-scheduler/allot/internal/host/kube/keys"
	"github.com/allot-scheduler/allot/internal/host/kube/pods"
	"github.com/allot-scheduler/allot/internal/host/kube/translate"
)

// restoredTimeoutDelay gives a gang whose time ran out while no replica led one more try to start.
const restoredTimeoutDelay = 2 * time.Second

// savedTimeout is a gang's timeout, and the pod whose condition shows it to a later leader.
type savedTimeout struct {
	translate.GangTimeout
	shownOn *pods.Record
	// isInherited is set from when the condition of an earlier leader is read until the gang is first tended.
	isInherited bool
}

// inheritTimeout reads a pod that a new leader finds in a gang. If several pods have a timeout running, the latest
// timeout is in force.
func (g *Gangs) inheritTimeout(found *gang.Gang, record *pods.Record) {
	shown := translate.GangTimeoutOf(record.Pod())
	hasPassed := shown.Reason == keys.ReasonTimeoutPassed
	isRunning := shown.Reason == keys.ReasonTimeoutRunning && record.Pod().Spec.NodeName == ""
	if hasPassed || isRunning && !found.GoesSingly() && shown.Since > g.stateOf(found.Job()).timeout.Since {
		g.showTimeout(found, savedTimeout{GangTimeout: shown, shownOn: record, isInherited: true})
	}
	if hasPassed {
		found.RestoreSoftTimeout()
	}
}

// restoreTimeout follows the tending of a gang, which may have submitted its unit.
func (g *Gangs) restoreTimeout(tended *gang.Gang, now time.Time) {
	saved, unit, declaration := g.stateOf(tended.Job()).timeout, tended.Unit(), tended.Declaration()
	if saved.isInherited && saved.Reason == keys.ReasonTimeoutRunning && len(unit) > 0 && declaration != nil {
		elapsed := max(now.Sub(time.Unix(saved.Since, 0)), 0)
		g.Engine.RestoreTimeout(unit[0], now.Add(max(declaration.Timeout-elapsed, restoredTimeoutDelay)))
	}
}

// SaveTimeout takes a pod that waits, since the engine may have started the timeout of its gang. It does the work only
// for the first pod of each unit.
func (g *Gangs) SaveTimeout(record *pods.Record) {
	if unit := g.UnitOf(record); len(unit) > 0 && unit[0] == record.Key {
		g.saveTimeout(g.Manager.Member(record.Key).Gang())
	}
}

// saveTimeout has one pod of a gang show where its timeout stands.
func (g *Gangs) saveTimeout(of *gang.Gang) {
	var saved savedTimeout
	if of.GoesSingly() {
		saved.Reason = keys.ReasonTimeoutPassed
		saved.shownOn = g.lastingPod(of)
	} else if unit := of.Unit(); len(unit) > 0 && of.Declaration() != nil {
		if at := g.Engine.TimesOutAt(unit[0]); !at.IsZero() {
			saved.Reason = keys.ReasonTimeoutRunning
			// A condition has whole seconds. Rounding up keeps a restart from shortening the wait.
			saved.Since = at.Add(time.Second - time.Nanosecond - of.Declaration().Timeout).Unix()
			saved.shownOn = g.Pods.Get(unit[0])
		}
	}
	g.showTimeout(of, saved)
}

// lastingPod returns a pod that is unlikely to end while no replica leads: a pod that waits, and the youngest, which
// starts last. It keeps to the pod that shows the timeout if that is as good. It returns nil if all pods are being
// deleted.
func (g *Gangs) lastingPod(of *gang.Gang) *pods.Record {
	shownOn := g.stateOf(of.Job()).timeout.shownOn
	var best *gang.Member
	bestRank := -1
	for member := range of.Members() {
		record, rank := g.Pods.Get(member.ID), 0
		if record.Pod().Spec.NodeName == "" {
			rank += 2
		}
		if record == shownOn {
			rank++
		}
		isBetter := rank > bestRank || rank == bestRank && gang.ByPrecedence(member, best) > 0
		if isBetter && record.Pod().DeletionTimestamp == nil {
			best, bestRank = member, rank
		}
	}
	if best == nil {
		return nil
	}
	return g.Pods.Get(best.ID)
}

func (g *Gangs) showTimeout(of *gang.Gang, saved savedTimeout) {
	state := g.stateOf(of.Job())
	if saved.shownOn != nil {
		g.Writer.SetGangTimeout(saved.shownOn.Pod(), saved.GangTimeout)
	}
	if former := state.timeout.shownOn; former != nil && former != saved.shownOn {
		g.Writer.SetGangTimeout(former.Pod(), translate.GangTimeout{})
	}
	state.timeout = saved
}
