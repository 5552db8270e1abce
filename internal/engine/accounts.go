package engine

import (
	"maps"
	"math"
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/affinity"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policy/entitlement"
	"github.com/allot-scheduler/allot/internal/resource"
)

// account is the use of one queue's subtree, or of one user or group within it, and the fixed limits on that.
type account struct {
	queue *queue
	holder
	maximum resource.Limit
	maxJobs int
	payers  int

	totals
	stakes
	runningJobs, heldJobs int
	// Of the units that are marked as demand: what they ask for, and how many would open a job.
	marked     resource.Vector
	markedJobs int

	stopped line[*class] // asleep until these limits have room
	eased   bool         // it is in sleepers.easedAccounts
}

// holder is a user or a group. The zero holder is the queue as a whole.
type holder struct{ user, group string }

const noJobCap = math.MaxInt

// payer is the jobs of a leaf that are charged to the same accounts. Where no limit tells users apart, that is all.
type payer struct {
	id       holder
	leaf     *queue
	accounts []*account // from the leaf up
	user     *account   // the leaf's own for the user, or nil
	jobs     int
	// inLine counts its units, by whether they would open a job and by whether they are drivers alone.
	inLine [2][2]int
}

// payerFor returns the payer of a job in a leaf, and counts the job there.
func (e *Engine) payerFor(leaf *queue, o policy.Origin) *payer {
	var path []*policy.Queue
	var id holder
	for q := leaf; q != nil; q = q.parent {
		if path = append(path, q.settings); q.limitsUser(o.User) {
			id.user = o.User
		}
	}
	id.group = policy.ChargedGroup(path, o.Groups)
	p := leaf.payers[id]
	if p == nil {
		p = &payer{id: id, leaf: leaf}
		leaf.payers[id] = p
		for q := leaf; q != nil; q = q.parent {
			p.accounts = append(p.accounts, &q.account)
			if id.user != "" && q.limitsUser(id.user) {
				p.accounts = append(p.accounts, e.openAccount(q, holder{user: id.user}))
			}
			if id.group != "" && q.settings.LimitOnGroup(id.group) != nil {
				p.accounts = append(p.accounts, e.openAccount(q, holder{group: id.group}))
			}
		}
		p.user = leaf.holders[holder{user: id.user}]
	}
	p.jobs++
	return p
}

func (q *queue) limitsUser(user string) bool {
	return !q.settings.Parent && q.settings.UserLimit != nil || q.settings.LimitOnUser(user) != nil
}

func (e *Engine) openAccount(q *queue, h holder) *account {
	a := q.holders[h]
	if a == nil {
		if q.holders == nil {
			q.holders = map[holder]*account{}
		}
		a = &account{queue: q, holder: h}
		q.holders[h] = a
		e.setLimits(a)
	}
	a.payers++
	return a
}

func (p *payer) release() {
	if p.jobs--; p.jobs > 0 {
		return
	}
	delete(p.leaf.payers, p.id)
	for _, a := range p.accounts {
		if a.payers--; a.holder != (holder{}) && a.payers == 0 {
			delete(a.queue.holders, a.holder)
		}
	}
}

// setLimits works out an account's limits from its queue's settings and bounds.
func (e *Engine) setLimits(a *account) {
	q := a.queue
	limit := &policy.Limit{Maximum: q.bounds.Maximum, MaxJobs: q.settings.MaxJobs}
	if a.group != "" {
		limit = q.settings.LimitOnGroup(a.group)
	} else if a.user != "" {
		limit = e.limitOnUser(q, a.user)
	}
	if a.maximum, a.maxJobs = e.names.Limit(limit.Maximum), noJobCap; limit.MaxJobs != nil {
		a.maxJobs = *limit.MaxJobs
	}
	e.easeAccount(a)
	e.plans.shaken = e.plans.shaken || a.planned.Largest() > 0
}

// limitOnUser joins a queue's plain limit on a user with the cap of its user limit.
func (e *Engine) limitOnUser(q *queue, user string) *policy.Limit {
	limit := policy.Limit{Maximum: resource.Amounts{}}
	if plain := q.settings.LimitOnUser(user); plain != nil {
		maps.Copy(limit.Maximum, plain.Maximum)
		limit.MaxJobs = plain.MaxJobs
	}
	if q.settings.Parent || q.settings.UserLimit == nil {
		return &limit
	}
	for id, guarantee := range q.guarantee.All() {
		name := e.names.Name(id)
		userCap, capped := entitlement.UserCap(q.settings.UserLimit, user, entitlement.Leaf{Resource: name, Guarantee: guarantee})
		// A cap that comes to the whole cluster is left to the nodes, so that it does not keep the cluster from growing.
		if plain, limited := limit.Maximum[name]; capped && q.shareOn.has(id) && userCap < e.capacity.Get(id) && (!limited || userCap < plain) {
			limit.Maximum[name] = userCap
		}
	}
	return &limit
}

func (p *payer) capsJobs() bool {
	return slices.ContainsFunc(p.accounts, func(a *account) bool { return a.maxJobs != noJobCap })
}

// lack returns how much of an account's load must go before its maximum admits a request.
func (a *account) lack(when affinity.When, request resource.Vector) (lacking resource.Vector) {
	for id, most := range a.maximum.All() {
		if asked := request.Get(id); asked > 0 {
			lacking = lacking.With(id, max(a.load(when).Get(id)-(most-asked), 0))
		}
	}
	return lacking
}

func (p *payer) paysInto(a *account) bool { return slices.Contains(p.accounts, a) }

func (p *payer) mayOpenJob() bool {
	return !slices.ContainsFunc(p.accounts, (*account).isFullOfJobs)
}

func (a *account) isFullOfJobs() bool { return a.runningJobs >= a.maxJobs }

// countRunning follows a change that may have made a job run, or stop running.
func (e *Engine) countRunning(j *job, wasRunning bool) {
	e.accountsVersion++
	if delta := index(j.running()) - index(wasRunning); delta != 0 {
		for _, a := range j.payer.accounts {
			a.runningJobs += delta
		}
		e.sharesVersion++
		e.admitAgain = e.admitAgain || j.life.isOver
	}
}

func index(b bool) int {
	if b {
		return 1
	}
	return 0
}
