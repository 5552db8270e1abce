package state

import (
	"maps"
	"math"
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/side"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

// Account is the use of one queue's subtree, or of one user or group within it, and the fixed limits on that use.
type Account struct {
	ID    side.ID
	Queue *Queue
	Principal
	Maximum resource.Limit
	MaxJobs int
	Totals
	// ReservedJobs is the places under MaxJobs that reservations keep.
	RunningJobs, ReservedJobs int
	// ReservedDrivers is what reservations keep of the drivers' share.
	ReservedDrivers resource.Vector
	// Past is its faded use as at the last tick, as the amounts that would use as much within the horizon. It is nil
	// unless past use orders the account.
	Past Figures

	pastSum  *Figures // once it has been looked up
	reserved reservedSum
	paths    []*AccountPath // that have the account, unless it is a queue's
	activity *userActivity  // once its leaf's activity counts it
}

// Principal is a user or a group. The zero Principal is the queue as a whole.
type Principal struct{ User, Group string }

// IsOfQueue reports whether the account is that of a queue as a whole.
func (a *Account) IsOfQueue() bool { return a.Principal == Principal{} }

// CapsJobs reports whether the account has a cap on running jobs.
func (a *Account) CapsJobs() bool { return a.MaxJobs != math.MaxInt }

// HasLimits reports whether the account has a maximum or a cap on running jobs.
func (a *Account) HasLimits() bool { return !a.Maximum.IsUnlimited() || a.CapsJobs() }

// IsFullOfJobs reports whether as many jobs run as the cap admits.
func (a *Account) IsFullOfJobs() bool { return a.RunningJobs >= a.MaxJobs }

// JobsLoad returns how many places under MaxJobs are taken.
func (a *Account) JobsLoad(when When) int {
	if when == Projected {
		return a.RunningJobs + a.reserved.firmJobs
	}
	return a.RunningJobs + a.ReservedJobs
}

// FirmlyTakenByDrivers returns the part of the drivers' share that a plan cannot have.
func (a *Account) FirmlyTakenByDrivers() resource.Vector {
	return a.DriversUse.Add(a.reserved.firmDrivers)
}

// Load returns how much of the account's quota is taken.
func (a *Account) Load(when When) resource.Vector { return a.load(&a.reserved, when) }

// Jobs yields, in no particular order, the jobs that are charged to the account.
func (a *Account) Jobs(yield func(*Job) bool) {
	for q := range a.Queue.Subtree {
		for j := range q.Jobs {
			if j.AccountPath.Has(a) && !yield(j) {
				return
			}
		}
	}
}

// PlacedTasks returns, in no particular order, the placed tasks that are charged to the account.
func (a *Account) PlacedTasks() (tasks []*Task) {
	for j := range a.Jobs {
		tasks = append(tasks, j.PlacedTasks...)
	}
	return tasks
}

// AccountPath is the accounts that some jobs of a leaf are charged to. Where no limit tells users apart, a leaf has
// one.
type AccountPath struct {
	Principal
	Leaf *Queue
	// Accounts goes from the leaf up.
	Accounts []*Account
	// UserAccount is the leaf's own account for the user, or nil.
	UserAccount *Account
	// QueuedInNewJobs counts the queued units that need a place under a cap on jobs, and Queued counts the others.
	Queued, QueuedInNewJobs QueuedUnits

	jobs       int
	budgets    []*Budget // once they have been looked up
	hasBudgets bool
}

// Has reports whether an account is on the path.
func (p *AccountPath) Has(a *Account) bool { return slices.Contains(p.Accounts, a) }

// CapsJobs reports whether any account on the path has a cap on running jobs.
func (p *AccountPath) CapsJobs() bool { return slices.ContainsFunc(p.Accounts, (*Account).CapsJobs) }

// MayAdmitJob reports whether every cap on the path admits one more running job.
func (p *AccountPath) MayAdmitJob() bool {
	return !slices.ContainsFunc(p.Accounts, (*Account).IsFullOfJobs)
}

// usePath returns the accounts of a job in a leaf, and counts the job there.
func (qs *Queues) usePath(leaf *Queue, o policy.Origin) *AccountPath {
	var settings []*policy.Queue
	var principal Principal
	for q := leaf; q != nil; q = q.Parent {
		settings = append(settings, q.Settings)
		if q.limitsUser(o.User) {
			principal.User = o.User
		}
	}
	principal.Group = policy.ChargedGroup(settings, o.Groups)
	if leaf.AccountPaths[principal] == nil {
		leaf.AccountPaths[principal] = qs.newPath(leaf, principal)
	}
	p := leaf.AccountPaths[principal]
	p.jobs++
	return p
}

func (qs *Queues) newPath(leaf *Queue, principal Principal) *AccountPath {
	p := &AccountPath{Principal: principal, Leaf: leaf}
	for q := leaf; q != nil; q = q.Parent {
		p.Accounts = append(p.Accounts, &q.Account)
		if p.User != "" && q.limitsUser(p.User) {
			p.Accounts = append(p.Accounts, qs.useAccount(p, q, Principal{User: p.User}))
		}
		if p.Group != "" && q.Settings.LimitOnGroup(p.Group) != nil {
			p.Accounts = append(p.Accounts, qs.useAccount(p, q, Principal{Group: p.Group}))
		}
	}
	p.UserAccount = leaf.principals[Principal{User: p.User}]
	return p
}

func (q *Queue) limitsUser(user string) bool {
	return q.IsLeaf() && (q.Settings.UserLimit != nil || q.Settings.HalfLife > 0) || q.Settings.LimitOnUser(user) != nil
}

func (qs *Queues) useAccount(path *AccountPath, q *Queue, principal Principal) *Account {
	a := q.principals[principal]
	if a == nil {
		if q.principals == nil {
			q.principals = map[Principal]*Account{}
		}
		a = new(qs.newAccount(q, principal))
		q.principals[principal] = a
		qs.cluster.setLimits(a)
	}
	a.paths = append(a.paths, path)
	return a
}

func (qs *Queues) releasePath(p *AccountPath) {
	p.jobs--
	if p.jobs > 0 {
		return
	}
	delete(p.Leaf.AccountPaths, p.Principal)
	for _, a := range p.Accounts {
		if a.IsOfQueue() {
			continue
		}
		a.paths = Without(a.paths, p)
		if len(a.paths) == 0 {
			delete(a.Queue.principals, a.Principal)
			qs.ids.Free(a.ID)
		}
	}
	p.Leaf.activity.follow() // Its list of changes would keep the users who have gone.
}

// setLimits works out an account's limits from its queue's settings and bounds.
func (c *Cluster) setLimits(a *Account) {
	q := a.Queue
	limit := &policy.Limit{Maximum: q.Bounds.Maximum, MaxJobs: q.Settings.MaxJobs}
	if a.Group != "" {
		limit = new(*q.Settings.LimitOnGroup(a.Group))
		limit.Maximum = c.Names.Divided().CountAll(limit.Maximum)
	} else if a.User != "" {
		limit = c.limitOnUser(q, a.User)
	}
	a.Maximum, a.MaxJobs = c.Names.Limit(limit.Maximum), math.MaxInt
	if limit.MaxJobs != nil {
		a.MaxJobs = *limit.MaxJobs
	}
	if len(a.paths) > 0 || a.IsOfQueue() {
		c.Generation.Caps++
	}
	c.revise(q)
	a.Past = c.pastUse.of(a)
	c.Changes.Accounts = append(c.Changes.Accounts, a)
	if a.Planned.Largest() > 0 {
		c.Changes.Report(PlansAtRisk)
	}
}

// FollowsNodes reports whether the account's maximum of a resource is a part of the nodes that there are now, so that
// it admits no more until some have been added.
func (a *Account) FollowsNodes(name string) bool {
	q := a.Queue
	if a.IsOfQueue() {
		return q.Bounds.MaximumFollowsNodes(name)
	}
	if a.User == "" || !q.IsLeaf() || q.Settings.UserLimit == nil || !q.Bounds.GuaranteeFollowsNodes(name) {
		return false
	}
	_, capped := q.Bounds.UserCap(a.User, name)
	return capped
}

// limitOnUser joins a queue's plain limit on a user with the cap of its user limit.
func (c *Cluster) limitOnUser(q *Queue, user string) *policy.Limit {
	limit := policy.Limit{Maximum: resource.Amounts{}}
	if plain := q.Settings.LimitOnUser(user); plain != nil {
		maps.Copy(limit.Maximum, c.Names.Divided().CountAll(plain.Maximum))
		limit.MaxJobs = plain.MaxJobs
	}
	if !q.IsLeaf() || q.Settings.UserLimit == nil {
		return &limit
	}
	for id := range q.Guarantee.All() {
		name := c.Names.Name(id)
		userCap, capped := q.Bounds.UserCap(user, name)
		if !capped || !q.ShareOn.Has(id) {
			continue
		}
		if plain, limited := limit.Maximum[name]; !limited || userCap < plain {
			limit.Maximum[name] = userCap
		}
	}
	return &limit
}
