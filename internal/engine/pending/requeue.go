package pending

import (
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/nodeindex"
	"github.com/allot-scheduler/allot/internal/engine/state"
)

// This file decides which blocked classes a change can help.

func (b *Blocked) notice(changes *state.Changes) {
	for _, n := range changes.Nodes {
		b.NodeFreed(n)
	}
	for _, a := range changes.Accounts {
		b.AccountFreed(a)
	}
	for _, counter := range changes.Counters {
		for c := range b.watchers[counter] {
			b.requeue(c)
		}
	}
	b.limitsMoved = b.limitsMoved || changes.Has(state.Event)
	b.answersChanged = b.answersChanged || changes.Has(state.NodeAnswers)
}

// NodeFreed notes a node that may take more than it did.
func (b *Blocked) NodeFreed(n *state.Node) {
	if len(b.onNodes) > 0 && !b.isFreed.Get(n.ID) {
		*b.isFreed.Of(n.ID) = true
		b.freedNodes = append(b.freedNodes, n)
	}
}

// AccountFreed notes an account that may admit more than it did.
func (b *Blocked) AccountFreed(a *state.Account) {
	if blocked := b.accounts.Of(a.ID); len(blocked.classes) > 0 && !blocked.isFreed {
		blocked.isFreed = true
		b.freedAccounts = append(b.freedAccounts, a)
	}
}

// AnswersChanged notes that any rule between tasks, or any claim, may have another answer on some node.
func (b *Blocked) AnswersChanged() { b.answersChanged = true }

// LimitsMoved notes that a dynamic limit may admit more than it did.
func (b *Blocked) LimitsMoved() { b.limitsMoved = true }

// HasWork reports whether the next step has blocked classes to look at.
func (b *Blocked) HasWork() bool {
	return b.answersChanged || b.limitsMoved || len(b.freedNodes)+len(b.freedAccounts)+len(b.requeued) > 0
}

// RequeueHelped requeues the classes that the changes since its last call may have helped. It waits while earlier
// classes are still being probed, or steady events could put off every start.
func (b *Blocked) RequeueHelped() {
	if b.isProbing {
		return
	}
	helped := b.helpedByQuota()
	b.RequeueLimited(nil)
	for _, c := range append(helped, b.helpedByNodes()...) {
		b.requeue(c)
	}
	if !b.answersChanged {
		return
	}
	b.answersChanged = false
	for _, item := range slices.Clone(b.onNodes) {
		if c := item.Value; c.HasTopology || c.HasClaims() {
			b.requeue(c)
		}
	}
	for _, watchers := range b.watchers {
		for c := range watchers {
			b.requeue(c)
		}
	}
}

func (b *Blocked) helpedByQuota() (helped []*Class) {
	for _, a := range b.freedAccounts {
		blocked := b.accounts.Of(a.ID)
		blocked.isFreed = false
		for _, item := range blocked.classes {
			if item.Value.CheckLimits(0).Account != a {
				helped = append(helped, item.Value)
			}
		}
	}
	b.freedAccounts = b.freedAccounts[:0]
	return helped
}

func (b *Blocked) helpedByNodes() (helped []*Class) {
	if len(b.freedNodes) == 0 {
		return nil
	}
	if len(b.freedNodes) > MaxNodesToTest {
		for _, item := range b.onNodes {
			helped = append(helped, item.Value)
		}
	} else {
		helped = b.classesThatMayUse(b.freedNodes)
	}
	for _, n := range b.freedNodes {
		*b.isFreed.Of(n.ID) = false
	}
	b.freedNodes = b.freedNodes[:0]
	return helped
}

func (b *Blocked) classesThatMayUse(nodes []*state.Node) (classes []*Class) {
	var room nodeindex.Room
	for _, n := range nodes {
		room.Add(&n.Free)
	}
	for c := range b.smallest.MayFit(room) {
		if slices.ContainsFunc(nodes, c.MayUse) {
			classes = append(classes, c)
		}
	}
	return classes
}

// RequeueLimited requeues the classes that their dynamic limits now admit. It looks at all leaves after an event, and
// else only at a leaf that has had a start, which may be nil.
func (b *Blocked) RequeueLimited(started *state.Queue) {
	if !b.limitsMoved {
		if started != nil {
			b.requeueLimitedIn(b.order.of(started))
		}
		return
	}
	b.limitsMoved = false
	for leaf := range b.limitedLeaves {
		order := b.order.of(leaf)
		b.requeueLimitedIn(order)
		if len(order.limited) == 0 {
			delete(b.limitedLeaves, leaf)
		}
	}
}

func (b *Blocked) requeueLimitedIn(leaf *queueOrder) {
	for _, item := range slices.Clone(leaf.limited) {
		if refusal := item.Value.CheckLimits(0); !refusal.Refuses() || refusal.Account != nil {
			b.requeue(item.Value)
		}
	}
}
