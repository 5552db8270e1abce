package engine_test

import (
	"slices"
	"testing"
	"time"

	"github.com/allot-scheduler/allot/internal/engine"
	"github.com/allot-scheduler/allot/internal/engine/model"
)

// diagnosed is an engine that compares what it has said of each waiting task with what its next step decides.
type diagnosed struct {
	*engine.Engine
	t                          *testing.T
	shortages                  map[model.ShortageKind]int
	searchesInVain, ofNoCauses int
}

func (d *diagnosed) Step(now time.Time, limit int) (model.Decisions, bool) {
	short := map[string]model.Shortage{}
	for _, u := range d.Units() {
		// The step may end a wait for preferred nodes.
		if id := u.Tasks[0].ID; u.IsQueued() && !u.Entries[0].HasLocality() {
			short[id] = d.Diagnose(model.Wait{Task: id, Reason: model.Reason{Kind: model.NoNode}}).Shortage
		}
	}
	decisions, more := d.Engine.Step(now, limit)
	for _, start := range decisions.Starts {
		if short[start.Task].Kind != 0 {
			d.t.Errorf("%s starts in spite of %+v", start.Task, short[start.Task])
		}
	}
	for _, plan := range decisions.Plans {
		for _, a := range plan.Assignments {
			if s := short[a.Task]; s.Kind != 0 && s.Supply == model.WholeNodes {
				d.t.Errorf("%s has a plan in spite of %+v", a.Task, s)
			}
		}
	}
	for _, s := range short {
		d.shortages[s.Kind]++
	}
	return decisions, more
}

func (d *diagnosed) countCauses() {
	for w := range d.UpdateDemand().All {
		found := d.Diagnose(w)
		// No eviction helps a task that lacks a partner for its affinity, and its obstacles say so.
		isBusy := func(o model.Obstacle) bool { return o.Reason.Kind == model.Insufficient && !o.Lasting }
		if w.Failure == model.NoVictims && slices.ContainsFunc(found.Obstacles, isBusy) && !found.Shortage.IsLasting() {
			d.searchesInVain++
			if found.Blocker.Kind == 0 {
				d.ofNoCauses++
			}
		}
	}
}

func TestShortagesAreCertainAndSearchesInVainHaveCauses(t *testing.T) {
	t.Parallel()
	d := &diagnosed{t: t, shortages: map[model.ShortageKind]int{}}
	for seed := range *seeds / 4 {
		w := newWorld(seed)
		d.Engine = engine.New(w.names, w.policy())
		if _, err := w.run(d, d.countCauses); err != nil || t.Failed() {
			t.Fatalf("seed %d: %v", seed, err)
		}
	}
	t.Logf("shortages by kind: %v", d.shortages)
	t.Logf("%d of %d searches in vain have no cause", d.ofNoCauses, d.searchesInVain)
	for kind := model.OnEveryNode; kind <= model.TooFewPlaces; kind++ {
		if d.shortages[kind] == 0 {
			t.Errorf("no cluster has had a shortage of kind %d", kind)
		}
	}
	if d.searchesInVain == 0 || d.ofNoCauses*10 > d.searchesInVain {
		t.Error("too many searches in vain have no cause")
	}
}
