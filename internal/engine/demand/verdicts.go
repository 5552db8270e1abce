package demand

import (
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/engine/pending"
)

// A backlog has few kinds of units. A trial looks at each unit once, to find its kind, and then goes by the kinds.

// verdict is what a trial has found of some alike units, leaving the other units aside.
type verdict struct {
	sample *pending.Unit
	likeness
	reason model.Reason
	// lacksNodes tells, for each entry, whether a new node would let it start.
	lacksNodes []bool
	turn       int
	// needsNoCharge is set once its units are known to be admitted as they are, and to keep no other unit out.
	needsNoCharge bool
}

// likeness is equal for units that get the same reasons, if their entries are of the same classes too.
type likeness struct {
	class      *pending.Class // of the entry that a request is charged to
	hasRequest bool
	// isOnRecord is set if the last update has noted a limit for it.
	isOnRecord  bool
	pausedUntil int64
}

// likenessOf returns the zero likeness for a unit that is like no other.
func (d *Demand) likenessOf(u *pending.Unit) likeness {
	r := d.units.Get(u.ID)
	if !u.IsQueued() || u.AwaitsLocality() || r.outgrown != nil && len(u.Entries) > 1 {
		return likeness{}
	}
	its := likeness{
		class: d.EntryOf(u).Class(), hasRequest: HasRequest(u), isOnRecord: r.committed != nil || r.outgrown != nil,
	}
	if d.makesAttempts(u) {
		its.pausedUntil = d.PausedUntil(u).UnixMicro()
	}
	return its
}

func (v *verdict) holdsFor(u *pending.Unit, its likeness) bool {
	// Each class has a need of its own.
	isSameClass := func(a, b *pending.Entry) bool { return a.Need == b.Need && a.Spans == b.Spans }
	isAlike := v != nil && its.class != nil && v.likeness == its
	return isAlike && slices.EqualFunc(u.Entries, v.sample.Entries, isSameClass)
}

// Run is some units in a row that wait for one reason. Their entries are of the same classes, and so are those that
// their requests are charged to.
type Run struct {
	Units  []*pending.Unit
	Reason *model.Reason

	verdict *verdict
}

// runs is for a trial that has ended.
func (t *trial) runs() (runs []Run) {
	first := 0
	for i := 1; i <= len(t.units); i++ {
		if i == len(t.units) || t.verdicts[i] != t.verdicts[first] || t.reasons[i] != t.reasons[first] {
			runs = append(runs, Run{t.units[first:i], t.reasons[first], t.verdicts[first]})
			first = i
		}
	}
	return runs
}

// isAsRecorded reports whether all of a run's units have what an update would record of them.
func (run Run) isAsRecorded() bool {
	v, reason := run.verdict, run.Reason
	isPlain := v.class != nil && len(v.sample.Tasks) == 1 && !v.isOnRecord
	return isPlain && v.hasRequest == reason.NeedsNode() && !reason.QuotaCommitted && reason.Kind != model.DriversFull
}
