package side

import "testing"

func TestRecordsNeverSeeEachOthersValues(t *testing.T) {
	var ids IDs
	var table Table[string]
	gone := ids.New()
	*table.Of(gone) = "gone"
	ids.Free(gone)
	next := ids.New()
	if next.index != gone.index || table.Get(next) != "" || *table.Of(next) != "" {
		t.Fatalf("%v follows %v, and starts with %q", next, gone, table.Get(next))
	}
	value := table.Of(next)
	*table.Of(gone) = "late"
	for range 3 * chunkSize {
		*table.Of(ids.New()) = "other"
	}
	*value += "mine"
	if got := table.Get(next); got != "mine" {
		t.Errorf("got %q", got)
	}
}
