package engine

import (
	"cmp"
	"slices"

	. "github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/resource"
)

// Inquire puts the check to one task, and reports whether that waits. It is for calling after a step, and changes no
// decision. It visits the nodes, and the jobs under the task's limit.
func (e *Engine) Inquire(id string) (Inquiry, bool) {
	t := e.tasks[id]
	if t == nil || t.unit == nil {
		return Inquiry{}, false
	}
	u := t.unit
	in := Inquiry{Wait: e.appendWaits(nil, u, e.reasonNow(u))[slices.Index(u.tasks, t)], Members: len(u.tasks)}
	if u.plan != nil {
		in.Assignments = u.plan.publicSpots()
		for _, leaver := range u.plan.awaits {
			in.Awaits = append(in.Awaits, leaver.ID)
		}
	}
	if !u.isInLine() {
		return in, true
	}
	if u.hold != nil {
		in.Assignments = u.hold.publicSpots()
	}
	in.Obstacles, in.Nodes = e.Obstacles(id), len(e.slots)-len(e.freeSlots)
	in.Quota, in.Ineligibility = quotaOf(u, in.Reason), e.barOf(u)
	in.Further = furtherMaximums(u.demand.batch.class, in.Reason)
	in.Ahead, in.Queued = placeInLine(u.entries[0])
	return in, true
}

// reasonNow is reasonsFor without a pass over the other units. Only whether its quota is spoken for is from the last one.
func (e *Engine) reasonNow(u *unit) Reason {
	if u.hold != nil {
		for _, h := range e.holds.list[slices.Index(e.holds.list, u.hold):] {
			e.countStakes(&h.berth, false)
			defer e.countStakes(&h.berth, true)
		}
	}
	reason := e.reasonAlone(u)
	if reason.NeedsNode() && u.spokenFor != nil {
		return *u.spokenFor
	}
	return reason
}

func placeInLine(u *entry) (ahead, inLine int) {
	for j := range u.job().queue.jobs {
		for c, b := range j.batches {
			if c.id.choice > 0 {
				continue
			}
			if inLine += len(b.units) * len(c.shapes); j != u.job() {
				ahead += len(b.units) * len(c.shapes) * index(b.head().compare(u) < 0)
				continue
			}
			for _, seat := range b.units {
				ahead += len(c.shapes) * index(seat.owner.compare(u) < 0)
			}
		}
	}
	return ahead, inLine
}

func quotaOf(u *unit, reason Reason) *Quota {
	accounts, id := u.job().payer.accounts, reason.Resource
	i := slices.IndexFunc(accounts, func(a *account) bool {
		return a.queue.path == reason.Detail && a.holder == holder{reason.User, reason.Group}
	})
	if !reason.IsLimit() || i < 0 {
		return nil
	}
	var asks ask
	for _, entry := range u.entries {
		if c := entry.batch.class; asks.used.Get(id) == 0 {
			asks = c.ask
		}
	}
	a, quota := accounts[i], &Quota{Asked: asks.used.Get(id)}
	partOf := func(j *job) int64 { return j.placed().Get(id) }
	switch reason.Kind {
	case TaskTooLarge:
		return &Quota{Asked: asks.largest.Get(id)}
	case TooLarge:
		return quota
	case JobsFull:
		quota = &Quota{Used: int64(a.runningJobs), Reserved: int64(a.heldJobs), Demand: int64(a.markedJobs), Asked: 1}
		partOf = func(j *job) int64 { return int64(index(j.running())) }
	case DriversFull:
		quota.Used, quota.Asked = a.driversUse.Get(id), asks.driversUse.Get(id)
		partOf = func(j *job) int64 { return j.driversUse.Get(id) }
	default:
		quota.Used, quota.Reserved, quota.Demand = a.placed().Get(id), a.load(now).Sub(a.placed()).Get(id), a.marked.Get(id)
		if u.hold != nil {
			quota.Reserved = max(quota.Reserved-u.hold.heldIn(a).Get(id), 0)
		}
	}
	findHolders(quota, a.queue, a, partOf)
	return quota
}

// furtherMaximums puts the check to each account for one resource at a time.
func furtherMaximums(c *class, first Reason) (reasons []Reason) {
	for _, a := range c.id.payer.accounts {
		for id, amount := range c.ask.used.All() {
			reason := a.checkMaximum(new(resource.Vector{}.With(id, amount)), &terms{})
			if reason.Refuses() && !reason.Reserved && reason != first {
				reasons = append(reasons, reason)
			}
		}
	}
	return reasons
}

func (b *berth) heldIn(a *account) (held resource.Vector) {
	if i := slices.IndexFunc(b.stakes, func(s stake) bool { return s.account == a }); i >= 0 {
		held = b.stakes[i].held
	}
	return held
}

func findHolders(quota *Quota, q *queue, a *account, partOf func(*job) int64) {
	for _, child := range q.children {
		findHolders(quota, child, a, partOf)
	}
	for j := range q.jobs {
		if part := partOf(j); part > 0 && j.payer.paysInto(a) {
			holder := Consumer{Job: j.name, Queue: q.path, User: j.origin.User, Amount: part}
			i, _ := slices.BinarySearchFunc(quota.Consumers, holder, func(a, b Consumer) int {
				return cmp.Or(cmp.Compare(b.Amount, a.Amount), cmp.Compare(a.Job, b.Job), cmp.Compare(a.Queue, b.Queue), cmp.Compare(a.User, b.User))
			})
			quota.Jobs++
			quota.Consumers = slices.Insert(quota.Consumers, i, holder)[:min(quota.Jobs, MaxConsumers)]
		}
	}
}

// barOf asks for a unit's claims as a pass does, and returns the bar of the one that comes furthest.
func (e *Engine) barOf(u *unit) Ineligibility {
	j := u.job()
	defer func(c claims, h hunger) { e.claims, j.hunger = c, h }(e.claims, j.hunger)
	p, furthest := &planner{Engine: e}, Ineligibility{Kind: NoRule, Queue: j.queue.path}
	entries := e.entriesWithNodes(u)
	for _, rule := range p.rulesOffered(j.queue) {
		for _, entry := range entries {
			if rule == ForDaemon && !entry.need().shapes[0].daemon {
				continue
			}
			if c, isRipe := p.claimOf(entry, rule); isRipe {
				return Ineligibility{}
			} else if c.bar.Kind > furthest.Kind || c.bar.Kind == Delayed && c.bar.Until.Before(furthest.Until) {
				furthest = c.bar
			}
		}
	}
	return furthest
}

// entriesWithNodes returns the entries of a unit that some nodes would take if they were empty or, with none, all.
// A claim for any other could only fail, and would hide what bars these.
func (e *Engine) entriesWithNodes(u *unit) []*entry {
	entries := slices.DeleteFunc(slices.Clone(u.entries), func(u *entry) bool {
		return slices.ContainsFunc(u.need().shapes, func(s *shape) bool { return e.placesFor(s) == 0 })
	})
	if len(entries) == 0 {
		return u.entries
	}
	return entries
}
