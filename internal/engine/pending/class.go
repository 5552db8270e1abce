package pending

import (
	"cmp"
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/fit"
	"github.com/allot-scheduler/allot/internal/engine/heap"
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/engine/side"
	"github.com/allot-scheduler/allot/internal/engine/state"
)

// Entry is a unit that is queued for one choice of flavors. Without pools or fallbacks, each unit has one entry.
type Entry struct {
	*Unit
	*fit.Need
	// Flavors has the flavor of each task, or is nil if the unit has no choice.
	Flavors []state.Flavor
	Batch   *Batch
	// Spans is set if the entry splits alike members over flavors.
	Spans bool

	item      heap.Item[*Entry]  // in its batch
	byRunTime *heap.Item[*Entry] // in its class, if it has a run time
}

// Class returns the class that the entry is in, or was last in.
func (e *Entry) Class() *Class { return e.Batch.Class }

// Compare orders the entries of one leaf.
func (e *Entry) Compare(other *Entry) int {
	byJob := compareKeys(e.Class(), e.Batch.jobKey(), other.Class(), other.Batch.jobKey())
	return cmp.Or(byJob, e.item.Key.Compare(&other.item.Key))
}

// Successor returns the entry for the same flavors that the unit has since it was queued anew, or nil.
func (e *Entry) Successor() *Entry { return e.EntryFor(e.Flavors) }

// EntryFor returns the unit's entry for some flavors, or nil.
func (u *Unit) EntryFor(flavors []state.Flavor) *Entry {
	for _, e := range u.Entries {
		if slices.Equal(e.Flavors, flavors) {
			return e
		}
	}
	return nil
}

// Class is the entries that get the same answer from the check: they have the same accounts and the same shapes.
type Class struct {
	ID side.ID
	ClassKey
	*fit.Need
	// ByRunTime has the entries that will be gone within a known time, keyed by a lower bound of that time.
	ByRunTime heap.Heap[*Entry]

	// Size counts its entries.
	Size int
	// HasGivenUp is set if the last search for its gangs' nodes has ended at its bounds.
	HasGivenUp bool

	judge       *fit.Judge
	leaf        *queueOrder
	turn        *queueOrder // that has it while it is active: its leaf's, or its user's
	batches     heap.Heap[*Batch]
	indexInLeaf int
	untimed     int // gangs whose timeout has yet to start
	// The heap that the item is in is the class's state: its leaf's active classes, or one of the heaps of [Blocked].
	item  heap.Item[*Class]
	apart standingApart
}

// ClassKey is equal for the entries of one class.
type ClassKey struct {
	Path *state.AccountPath
	// NeedsAdmission is set if the entries' jobs are not running yet, and a cap on jobs is on their path.
	NeedsAdmission bool
	// IsReplacement is set if the entries make running gangs whole, and so go before all others.
	IsReplacement bool
	// Choice is the index of the entries among their units' entries.
	Choice int

	members
}

// members is all that the nodes have to know of a class's tasks.
type members struct {
	first *fit.Shape
	rest  string // the shapes of a gang's other members, and its groups
	// job is set if where the entries may start depends on where their job's other tasks are.
	job *state.Job
}

// CheckLimits asks the check's first half about any entry of the class.
func (c *Class) CheckLimits(waive fit.Waiver) fit.Refusal {
	return c.judge.CheckLimits(c.Path, &c.Ask, c.NeedsAdmission, fit.Terms{Waive: waive})
}

// Probe tells whether an ordinary start of any entry of the class would be refused.
func (c *Class) Probe() fit.Refusal {
	if c.IsGang() {
		return c.judge.Probe(c.Head().Tasks, c.Need, fit.Terms{})
	}
	refusal := c.CheckLimits(0)
	if !refusal.Refuses() && c.judge.BestNode(c.Shapes[0]) == nil {
		refusal.Kind = model.NoNode
	}
	return refusal
}

// IsEmpty holds once the class's last entry has gone.
func (c *Class) IsEmpty() bool { return len(c.batches) == 0 }

// FirstBatch returns the batch whose turn it is.
func (c *Class) FirstBatch() *Batch { return c.batches.First().Value }

// Head returns the entry whose turn it is.
func (c *Class) Head() *Entry { return c.FirstBatch().Head() }

// FirstWhere returns the first entry that passes a test, or nil. It is quick if few entries fail the test.
func (c *Class) FirstWhere(test func(*Entry) bool) *Entry {
	firstIn := func(b *Batch) *Entry {
		e, _ := b.Entries.FirstWhere(test)
		return e
	}
	b, found := c.batches.FirstWhere(func(b *Batch) bool { return firstIn(b) != nil })
	if !found {
		return nil
	}
	return firstIn(b)
}

// CompareClasses orders classes by their first batches.
func CompareClasses(a, b *Class) int { return compareKeys(a, &a.item.Key, b, &b.item.Key) }

// CompareByClass orders entries as their classes are ordered.
func CompareByClass(a, b *Entry) int { return CompareClasses(a.Class(), b.Class()) }

// BatchCount returns how many jobs have entries in the class.
func (c *Class) BatchCount() int { return len(c.batches) }

// Batches yields the class's batches in no particular order.
func (c *Class) Batches(yield func(*Batch) bool) {
	for _, b := range c.batches {
		if !yield(b.Value) {
			return
		}
	}
}

// Entries yields the class's entries in no particular order.
func (c *Class) Entries(yield func(*Entry) bool) {
	for _, b := range c.batches {
		for _, e := range b.Value.Entries {
			if !yield(e.Value) {
				return
			}
		}
	}
}

// Batch is one job's entries in one class.
type Batch struct {
	ID      side.ID
	Job     *state.Job
	Class   *Class
	Entries heap.Heap[*Entry]

	order *jobOrder
	item  heap.Item[*Batch]
}

// Head returns the entry whose turn it is.
func (b *Batch) Head() *Entry { return b.Entries.First().Value }

// Key returns the batch's place within its leaf.
func (b *Batch) Key() heap.Key { return b.Class.turn.withLevel(b.item.Key) }

// CompareBatches orders batches as if they were of one leaf.
func CompareBatches(a, b *Batch) int { return compareKeys(a.Class, &a.item.Key, b.Class, &b.item.Key) }
