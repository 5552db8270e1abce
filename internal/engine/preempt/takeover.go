package preempt

import (
	"maps"
	"slices"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/engine/pending"
	"github.com/allot-scheduler/allot/internal/engine/reserve"
	"github.com/allot-scheduler/allot/internal/engine/state"
	"github.com/allot-scheduler/allot/internal/policy"
)

// No task should start only to be evicted. So the waiting units search for victims as if the plans had started, and a
// plan whose tasks would be victims is taken over. A lower plan of a unit's own leaf yields to it even where the policy
// would not evict for that.

// freeTakeoverWork is how much a search in vain may do without a pause after it.
const freeTakeoverWork = 5000

// Takeover is a unit that is to have a plan in place of some others.
type Takeover struct {
	Entry *pending.Entry
	Plans []*reserve.Plan

	victims map[*state.Task]bool // that it needs besides
}

// FindTakeover returns the first takeover in policy order, or nil, and changes nothing. The reservations are suspended.
func (p *Preemption) FindTakeover(plans []*reserve.Plan) *Takeover {
	if len(plans) == 0 || p.Now.Before(p.noTakeoverBefore) || p.Policy.Preemption.DryRun {
		return nil
	}
	e := p.env
	e.schedule = &schedule{passes: p.passes, roundEnds: p.roundEnds}
	e.records = &records{budgets: p.budgets, starvation: p.starvation}
	e.planned = map[*state.Task]*reserve.Plan{}
	en := newEntitlements(e)
	en.isQuery, en.waivesDelay = true, true
	found := en.findTakeover(plans)
	if found != nil && p.areCountedOn(found.Plans) {
		return nil
	}
	if found == nil {
		p.noTakeoverBefore = p.Now.Add(time.Duration(en.work-freeTakeoverWork) * pausePerWork)
	}
	return found
}

// areCountedOn reports whether another plan's affinity or spread needs some plans.
func (e *env) areCountedOn(plans []*reserve.Plan) bool {
	txn := e.state.Txn
	defer txn.Rollback(txn.Savepoint())
	for _, plan := range plans {
		txn.Lift(&plan.Reservation)
	}
	return e.Affinity.Broken() > 0
}

func (en *entitlements) findTakeover(plans []*reserve.Plan) *Takeover {
	rivals := en.rivalsOf(plans)
	if len(rivals) == 0 {
		return nil
	}
	txn := en.state.Txn
	defer txn.Rollback(txn.Savepoint())
	en.state.Nodes.NumberByName()
	for _, plan := range plans {
		txn.Lift(&plan.Reservation)
		for _, a := range plan.Assignments {
			txn.PlaceEarly(a.Task, plan.Entry.Shapes[a.Member].Billing, a.Node)
			en.state.Tasks.SetStarted(a.Task, en.Now)
			en.planned[a.Task], en.plannedInOrder = plan, append(en.plannedInOrder, a.Task)
			en.work += 4
		}
	}
	rivals = slices.DeleteFunc(rivals, en.isSettled)
	slices.SortFunc(rivals, pending.CompareByClass)
	for _, e := range rivals {
		if found := en.takeoverFor(e); found != nil {
			return found
		}
	}
	return nil
}

func (en *entitlements) isSettled(e *pending.Entry) bool {
	c := e.Class()
	isOpen := func(r *rule) bool { return !r.moves && !en.outlookOf(c, r).isSettled }
	return en.rulesToTryIn(c.Path.Leaf).where(isOpen) == 0
}

// rivalsOf returns the first entry of each class that cannot start, and might have a right over some plan.
func (en *entitlements) rivalsOf(plans []*reserve.Plan) (rivals []*pending.Entry) {
	lowest, anyIsExposed := map[*state.Queue]int32{}, en.judge.HasDaemons()
	for _, plan := range plans {
		leaf := plan.Entry.Job().Queue
		if priority, known := lowest[leaf]; !known || leaf.PriorityOf(plan.Entry.Priority) < priority {
			lowest[leaf] = leaf.PriorityOf(plan.Entry.Priority)
		}
		anyIsExposed = anyIsExposed || en.isExposed(plan.Rule)
	}
	en.work += len(plans)/8 + len(en.pending.Classes.Values)/8
	add := func(c *pending.Class) {
		if en.rulesToTryIn(c.Path.Leaf) != 0 && (en.pending.Blocked.IsOnNodes(c) || c.Probe().Refuses()) {
			rivals = append(rivals, c.Head())
		}
	}
	if anyIsExposed {
		for _, c := range en.pending.Classes.Values {
			add(c)
		}
		return rivals
	}
	for leaf, priority := range lowest {
		for _, c := range en.pending.Order.ClassesIn(leaf) {
			if leaf.PriorityOf(c.Head().Priority) > priority {
				add(c)
			}
		}
	}
	return rivals
}

// isExposed reports whether a rule lets a preemptor have what another rule could reclaim from it.
func (e *env) isExposed(rule model.Rule) bool {
	return rule.IsWithin() || rule == model.ForBalance || rule == model.ForFairShare && e.state.Queues.HasGuarantees
}

// takeoverFor goes by the first rule that finds victims for an entry. It returns nil if none of those is planned.
func (en *entitlements) takeoverFor(e *pending.Entry) *Takeover {
	// A rule that could take no plan matters only if a later rule could, so its search is put off until then.
	var putOff []*candidate
	for r := range en.rulesToTryIn(e.Job().Queue).all {
		c := new(candidate)
		if r.moves || !c.consider(en, e, r) {
			continue
		}
		mayTake, needsOvershoot := c.mayTakePlannedTask()
		if !mayTake {
			putOff = append(putOff, c)
			continue
		}
		if needsOvershoot && c.hasWitness(false) || slices.ContainsFunc(putOff, (*candidate).findsVictims) {
			return nil
		}
		putOff = nil
		takeover, hasVictims := c.searchForTakeover()
		if hasVictims {
			return takeover
		}
	}
	return nil
}

// searchForTakeover leaves all as it was.
func (c *candidate) searchForTakeover() (takeover *Takeover, hasVictims bool) {
	defer c.state.Txn.Rollback(c.state.Txn.Savepoint())
	s, assignments := c.search(nil)
	if assignments == nil {
		return nil, false
	}
	c.witnesses.putFirst(assignments[0].Node)
	return s.asTakeover(), true
}

// mayTakePlannedTask reports whether some planned task could be the candidate's first victim. If none could, none could
// be a later victim either, and a search of all nodes would be in vain.
func (c *candidate) mayTakePlannedTask() (mayTake, needsOvershoot bool) {
	c.lacks, c.evictsEquals = c.findLacks(), c.mayEvictEquals()
	s := newSearch(c, nil)
	mayGo := func(t *state.Task) bool {
		return !s.exceedsSurplus(t) &&
			slices.ContainsFunc(s.victims.taking(t), func(v *victim) bool { return !s.isProtected(v) })
	}
	c.overshoots = false
	if slices.ContainsFunc(c.plannedInOrder, mayGo) {
		return true, false
	}
	c.overshoots = c.mayOvershoot()
	return c.overshoots && slices.ContainsFunc(c.plannedInOrder, mayGo), true
}

func (s *search) asTakeover() *Takeover {
	found, plans := &Takeover{Entry: s.entry, victims: map[*state.Task]bool{}}, map[*reserve.Plan]bool{}
	for _, v := range s.selected {
		for t := range v.tasks {
			if plan := s.planned[t]; plan != nil {
				plans[plan] = true
			} else {
				found.victims[t] = true
			}
		}
	}
	// The delay is there to spare running tasks.
	isTooEarly := len(found.victims) > 0 && s.delayEnds.Sub(s.Now) > model.TakeoverWindow
	if len(plans) == 0 || isTooEarly {
		return nil
	}
	found.Plans = slices.SortedFunc(maps.Keys(plans), func(a, b *reserve.Plan) int {
		return pending.CompareUrgency(a.Entry.Unit, b.Entry.Unit)
	})
	return found
}

// isOnlyPlanned reports whether none of a victim's tasks has really started.
func (e *env) isOnlyPlanned(v *victim) bool {
	for t := range v.tasks {
		if e.planned[t] == nil {
			return false
		}
	}
	return true
}

// takesOverInOwnLeaf reports whether a victim is a lower plan of the candidate's leaf, which nothing protects.
func (c *candidate) takesOverInOwnLeaf(v *victim, priority int32) bool {
	leaf, settings := v.job().Queue, &c.Policy.Preemption
	// Under any other rule within a leaf, the lower task could evict the higher in turn.
	countsPriority := settings.Within == policy.PriorityFirst ||
		settings.Within == "" && !settings.PerJob && slices.Contains(leaf.Settings.Order, policy.ByPriority)
	return leaf == c.leaf && c.ruleIn(leaf) == model.ForPriority && c.isOnlyPlanned(v) && countsPriority &&
		leaf.PriorityOf(priority) < leaf.PriorityOf(c.priority)
}

// TakeOver returns a planner for a takeover's unit, once the plans that it takes over have been cancelled.
func (p *Preemption) TakeOver(t *Takeover) *Planner {
	planner := p.Resume()
	planner.waivesDelay, planner.only = true, t.victims
	return planner
}
