package pods

import (
	"iter"
	"maps"

	v1 "k8s.io/api/core/v1"

	"github.com/allot-scheduler/allot/internal/host/gang"
	"github.com/allot-scheduler/allot/internal/host/kube/alike"
	"github.com/allot-scheduler/allot/internal/host/kube/translate"
	"github.com/allot-scheduler/allot/internal/host/kube/write"
)

// Table has the records, and sees that each pod shows the status that its record has.
type Table struct {
	records map[string]*Record
	writer  write.Writer
	version int
	// nominated has the records whose status names a node.
	nominated map[*Record]bool
	// OnNomination is called whenever those change.
	OnNomination func()

	ofUnbound, ofBound shared
	buffer             v1.Pod
}

// NewTable returns an empty table.
func NewTable(writer write.Writer) *Table {
	return &Table{records: map[string]*Record{}, writer: writer, nominated: map[*Record]bool{}}
}

// Get returns the record with a key, or nil.
func (t *Table) Get(key string) *Record { return t.records[key] }

// Has reports whether a record is still in the table. A callback must ask, since its pod may have gone meanwhile.
func (t *Table) Has(record *Record) bool { return t.records[record.Key] == record }

// All yields the records in no particular order. The table may change between two records.
func (t *Table) All() iter.Seq[*Record] { return maps.Values(t.records) }

// Len counts the records.
func (t *Table) Len() int { return len(t.records) }

// Add puts a new record into the table.
func (t *Table) Add(record *Record) { t.records[record.Key] = record }

// Remove forgets a record, and its status.
func (t *Table) Remove(record *Record) {
	t.ForgetStatus(record)
	delete(t.records, record.Key)
}

// SetStatus has a pod that is not bound say why.
func (t *Table) SetStatus(record *Record, status translate.Status) {
	t.noteNomination(record, status.Node)
	record.status = alike.Of(status)
	record.hasStatus = true
	t.writer.SetStatus(record.Key, record.PodIn(&t.buffer), status)
}

func (t *Table) noteNomination(record *Record, node string) {
	if node == record.status.Get().Node {
		return
	}
	t.nominated[record] = true
	if node == "" {
		delete(t.nominated, record)
	}
	t.OnNomination()
}

// NominatedNodes yields the node of each pod or placeholder that has one and is not bound, in no particular order.
func (t *Table) NominatedNodes(yield func(string) bool) {
	for record := range t.nominated {
		if !yield(record.status.Get().Node) {
			return
		}
	}
}

// RestoreStatus gives a pod its status again, if it has any, since someone may have overwritten that.
func (t *Table) RestoreStatus(record *Record) {
	if status := record.Status(); status != (translate.Status{}) {
		t.SetStatus(record, status)
	}
}

// ForgetStatus is for a pod that no longer waits.
func (t *Table) ForgetStatus(record *Record) {
	t.noteNomination(record, "")
	record.status = alike.Value[translate.Status]{}
	record.hasStatus = false
	t.writer.ForgetStatus(record.Key)
}

// SetWaiting notes that a pod waits in the engine, from now on or anew.
func (t *Table) SetWaiting(record *Record) {
	record.SetState(gang.Waiting, "")
	t.Outdate(record)
}

// Outdate notes that what the engine has said of a pod until now no longer holds.
func (t *Table) Outdate(record *Record) {
	t.version++
	record.outdatedAt = t.version
}

// Version returns a value for [Table.WaitingSince].
func (t *Table) Version() int { return t.version }

// WaitingSince returns the record with a key if its pod has waited, unchanged, since a version. Else it returns nil.
func (t *Table) WaitingSince(key string, version int) *Record {
	if record := t.records[key]; record != nil && record.State == gang.Waiting && record.outdatedAt <= version {
		return record
	}
	return nil
}
