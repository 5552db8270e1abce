package engine_test

import (
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/allot-scheduler/allot/internal/engine"
)

var (
	// ofTasks matches the records that exist only for the sake of some task.
	ofTasks = regexp.MustCompile(
		`^(state\.(Task|Job|AccountPath|Service|Reservation)|pending\.(Unit|Class)|fit\.(Shape|cachedFilter)|` +
			`reserve\.(Reservation|Plan)|affinity\.Counter)@`)
	// leftOver matches a count that is not zero, an amount that is in use, or an undeclared queue or an absent node.
	leftOver = regexp.MustCompile(
		`\b(RunningJobs|ReservedJobs|Drivers|JobsBelow|daemons|healthy|tasks|jobs|awaitingRenewal):-?[1-9]|` +
			`reserved:\{count:-?[1-9]|Priorities:\{\{|Undeclared:true|\bSlot:-1|` +
			`\b(Used|Planned|Releasing|Queued|Selected|Suspended|holds):\{head:\{[0 ]*[1-9]`)
)

// isBounded holds for the fields that may refer to what has gone, and that cannot grow without end.
func isBounded(field string) bool {
	return strings.HasPrefix(field, "side.Table[") || slices.Contains([]string{
		"state.Nodes.RecentlyFreed", "state.DisruptionBudget.evicted", "affinity.Table.changed",
		"pending.Blocked.lastTaken", "reserve.Reservations.freed", "state.indexes.unordered", "state.indexes.unslotted",
		"state.Nodes.trees", "state.Nodes.pools", "share.Ideals.tree", "share.MaxMin.tree", "share.MaxMin.trimmed",
	}, field)
}

func leftOversOf(e *engine.Engine) (found []string) {
	for name, text := range takeSnapshot(e, isBounded) {
		if ofTasks.MatchString(name) || leftOver.MatchString(text) {
			found = append(found, name+" "+leftOver.FindString(text))
		}
	}
	return found
}

func TestNothingOutlivesItsTasks(t *testing.T) {
	t.Parallel()
	for seed := range *seeds / 4 {
		w := newWorld(seed)
		e := engine.New(w.names, w.policy())
		if _, err := w.run(e, func() {}); err != nil || len(leftOversOf(e)) == 0 {
			t.Fatalf("seed %d: the run left nothing to clear away, or failed: %v", seed, err)
		}
		for _, id := range w.known {
			e.Remove(id)
		}
		e.Step(w.now, math.MaxInt)
		e.Step(w.now, math.MaxInt)
		if left := leftOversOf(e); len(left) > 0 {
			t.Fatalf("seed %d: these are left: %v", seed, left)
		}
		for _, q := range e.QueueStatuses() {
			if q.Demand.Largest() > 0 {
				t.Fatalf("seed %d: %s still has scale-up requests", seed, q.Path)
			}
		}
	}
}
