package fit

import (
	"cmp"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/engine/state"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policy/entitlement"
	"github.com/allot-scheduler/allot/internal/resource"
)

// A dynamic limit moves with the use of the cluster. It is tested once, before a whole unit starts, and the use may
// later find itself above it. Package entitlement has the formulas.

// hasDynamicLimits is quick, and false only if neither those nor shared claims can stop an ask.
func (f *Judge) hasDynamicLimits(path *state.AccountPath, ask *Ask) bool {
	leaf := path.Leaf.Settings
	mindsClaims := len(ask.Joins)+len(f.tasks.SharedAcross) > 0
	return mindsClaims || leaf.UserLimit != nil || leaf.Drivers != nil && ask.Drivers > 0
}

func (f *Judge) checkDynamicLimits(path *state.AccountPath, ask *Ask, terms *Terms) model.Reason {
	asIfEmpty := terms.waives(WaiveNodes|WaiveBusyCluster) || terms.When == state.Projected
	taken := takenByDrivers
	switch {
	case terms.waives(WaiveDriversUse):
		taken = func(*state.Account) resource.Vector { return resource.Vector{} }
	case terms.When == state.Projected:
		taken = (*state.Account).FirmlyTakenByDrivers
	}
	if reason := f.checkDriverShare(path, ask, asIfEmpty, taken); reason.Refuses() {
		reason.Reserved = true
		return cmp.Or(f.checkDriverShare(path, ask, asIfEmpty, usedByDrivers), reason)
	}
	return f.checkUserShare(path, &ask.Used)
}

func usedByDrivers(a *state.Account) resource.Vector { return a.DriversUse }

func takenByDrivers(a *state.Account) resource.Vector { return a.DriversUse.Add(a.ReservedDrivers) }

// AdmitsDriversBeside reports whether the drivers' share would admit a unit, if other drivers had some amounts of it.
func (f *Judge) AdmitsDriversBeside(
	path *state.AccountPath, ask *Ask, taken func(*state.Account) resource.Vector,
) bool {
	return !f.checkDriverShare(path, ask, true, taken).Refuses()
}

// checkUserShare stops a user whose dominant share is above that of the user limit.
func (f *Judge) checkUserShare(path *state.AccountPath, charge *resource.Vector) model.Reason {
	leaf, s := path.Leaf, f.state
	if l := leaf.Settings.UserLimit; l == nil || !entitlement.UserShareMoves(l, path.User) {
		return model.Reason{}
	}
	limit, measure := f.UserShare(path.UserAccount, state.Current), s.OfCluster(leaf.ShareOn)
	id, share := measure.Dominant(s.InPoolsOf(path.UserAccount.Used, charge))
	if share <= measure.Share(s.InPoolsOf(limit, charge)) || share >= 1 {
		return model.Reason{}
	}
	return model.Reason{
		Kind: model.UserShareFull, Resource: id, Bound: limit.Get(id), Detail: leaf.Path, User: path.User,
	}
}

// UserShare returns a user's dynamic limit in a leaf. The projected limit leaves out the terminating tasks.
func (f *Judge) UserShare(user *state.Account, when state.When) (limit resource.Vector) {
	leaf := user.Queue
	activity := f.state.ActivityOf(leaf)
	// A user who is left out would be held to the minimum percentage, even in a leaf that nobody else wants.
	active := activity.UseWith(user)
	for id := range f.state.Capacity.All() {
		if !leaf.ShareOn.Has(id) || leaf.Used.Get(id) == 0 {
			continue
		}
		figures := f.describe(leaf, id, activity.Users, &active)
		if when == state.Projected {
			figures.Used -= leaf.Terminating.Used.Get(id)
			figures.ActiveUse -= active.Terminating.Get(id)
		}
		limit = limit.With(id, entitlement.UserShare(leaf.Settings.UserLimit, user.User, figures))
	}
	return limit
}

// describe is for a leaf that has a user limit.
func (f *Judge) describe(leaf *state.Queue, id resource.ID, users int, active *state.ActiveUse) entitlement.Leaf {
	name := f.state.Names.Name(id)
	return entitlement.Leaf{
		Resource: name, Guarantee: leaf.Bounds.Guarantee[name], Used: leaf.Used.Get(id), Reach: f.ceiling(leaf, id),
		ActiveUsers: users, ActiveWeight: float64(active.MicroWeights) / 1e6, ActiveUse: active.Used.Get(id),
		Divided: f.state.Names.Divided(),
	}
}

func (f *Judge) checkDriverShare(
	path *state.AccountPath, ask *Ask, asIfEmpty bool, taken func(*state.Account) resource.Vector,
) model.Reason {
	leaf, l, s := path.Leaf, path.Leaf.Settings.Drivers, f.state
	if l == nil || ask.Drivers == 0 {
		return model.Reason{}
	}
	if divided := s.Names.Divided(); len(divided) > 0 {
		l = new(*l)
		l.Step = divided.CountAll(l.Step)
	}
	// A share of the capacity always lets a first driver in.
	ofCapacity, userLimit := l.Of == policy.OfCapacity, leaf.Settings.UserLimit
	for id, asked := range ask.DriversUse.All() {
		name := s.Names.Name(id)
		isFirst := ofCapacity && !s.UsesPoolOf(taken(&leaf.Account), id)
		// Where no node has the resource, one driver has the first bought, by which the share can then be judged.
		if s.Capacity.Get(id) == 0 {
			isFirst = taken(&leaf.Account).Get(id) == 0
		}
		if !entitlement.BoundsDrivers(leaf.Settings, name) || isFirst {
			continue
		}
		reason := model.Reason{Kind: model.DriversFull, Resource: id, Detail: leaf.Path}
		reason.Bound = entitlement.DriverShare(l, name, f.driverBasis(l, leaf, id, asIfEmpty))
		if asked > reason.Bound-taken(&leaf.Account).Get(id) {
			return reason
		}
		if !ofCapacity || userLimit == nil || !s.UsesPoolOf(taken(path.UserAccount), id) {
			continue
		}
		reason.User = path.User
		activity := s.ActivityOf(leaf)
		figures := f.describe(leaf, id, activity.Users, &activity.ActiveUse)
		reason.Bound = entitlement.UserDriverShare(l, userLimit, path.User, figures)
		if asked > reason.Bound-taken(path.UserAccount).Get(id) {
			return reason
		}
	}
	return model.Reason{}
}

// driverBasis returns the amount of which a leaf's drivers may have their share.
func (f *Judge) driverBasis(l *policy.DriverLimit, leaf *state.Queue, id resource.ID, asIfEmpty bool) int64 {
	s, name := f.state, f.state.Names.Name(id)
	if l.Of == policy.OfCapacity {
		return entitlement.CapacityBasis(l, name, leaf.Bounds.Guarantee[name], f.usable(leaf, id))
	}
	if share, _ := s.FairShare(leaf).Get(id); share > 0 {
		return share
	}
	if asIfEmpty {
		return f.ceiling(leaf, id)
	}
	return min(f.ceiling(leaf, id), max(s.Capacity.Get(id)-s.Used.Get(id), 0))
}

// ceiling returns the most of a resource that a queue could ever use.
func (f *Judge) ceiling(q *state.Queue, id resource.ID) int64 {
	if ceiling, capped := q.Bounds.Ceiling[f.state.Names.Name(id)]; capped {
		return min(ceiling, f.state.Capacity.Get(id))
	}
	return f.state.Capacity.Get(id)
}

// usable returns what a queue could use now, without another queue giving anything up.
func (f *Judge) usable(q *state.Queue, id resource.ID) int64 {
	if q.Parent == nil {
		return f.ceiling(q, id)
	}
	return min(f.ceiling(q, id), f.usable(q.Parent, id)-q.Parent.Used.Get(id)+q.Used.Get(id))
}
