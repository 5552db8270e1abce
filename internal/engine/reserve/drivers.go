package reserve

import (
	"slices"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/fit"
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/engine/pending"
	"github.com/allot-scheduler/allot/internal/engine/state"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

// Small drivers could overtake a large one under the drivers' share for ever. So a reservation gathers that share
// first, and keeps it while it gathers quota and nodes.

// driversShareDelay is how long smaller drivers may overtake one all the same, as they do in YARN.
const driversShareDelay = 10 * time.Minute

// accountFullOfDrivers returns the account whose share for drivers stops a class, or nil.
func accountFullOfDrivers(c *pending.Class) *state.Account {
	if c.Ask.Drivers == 0 || c.Path.Leaf.Settings.Drivers == nil {
		return nil
	}
	switch refusal := c.CheckLimits(fit.WaiveUse | fit.WaiveBusyCluster); {
	case refusal.Kind != model.DriversFull:
		return nil
	case refusal.User != "":
		return c.Path.UserAccount
	}
	return &c.Path.Leaf.Account
}

// driversAmounts returns what an entry's drivers need of their user's share, if there is one, and of their leaf's.
func driversAmounts(e *pending.Entry) (amounts []state.ReservedAmount) {
	path := e.Class().Path
	settings := path.Leaf.Settings
	if settings.Drivers == nil || e.Ask.DriversUse.Largest() == 0 {
		return nil
	}
	if settings.Drivers.Of == policy.OfCapacity && settings.UserLimit != nil {
		amounts = append(amounts, state.ReservedAmount{Account: path.UserAccount, Drivers: e.Ask.DriversUse})
	}
	return append(amounts, state.ReservedAmount{Account: &path.Leaf.Account, Drivers: e.Ask.DriversUse})
}

// gatherDriversShare has a reservation keep nothing but the drivers' share, as far as an account that is short of it.
func (rs *Reservations) gatherDriversShare(r *Reservation, full *state.Account) bool {
	before := r.distrustIn(rs.openAccounts.Get(full.ID), rs.state.Now)
	lasting := func(a *state.Account) resource.Vector { return r.lastingDrivers(a, before) }
	if !rs.judge.AdmitsDriversBeside(r.Entry.Class().Path, &r.Entry.Ask, lasting) {
		return false
	}
	amounts := driversAmounts(r.Entry)
	amounts = amounts[:1+slices.IndexFunc(amounts, func(a state.ReservedAmount) bool { return a.Account == full })]
	r.Expected = time.Time{}
	rs.setAmounts(&r.Reservation, amounts)
	rs.noteProgress(r, state.Against(&r.Entry.Ask.DriversUse).Share(full.DriversUse))
	return true
}

// lastingDrivers returns what an account's drivers would keep, if those that have started before a time never ended.
// With the zero time it is what the drivers of the reservation's own job have.
func (r *Reservation) lastingDrivers(a *state.Account, before time.Time) (sum resource.Vector) {
	if before.IsZero() {
		return r.Entry.Job().DriversUse
	}
	for _, t := range a.PlacedTasks() {
		if t.Spec.Driver && r.staysSince(t, before) {
			resource.Shift(&sum, t.Charge, 1)
		}
	}
	return sum
}
