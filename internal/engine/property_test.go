package engine_test

import (
	"flag"
	"slices"
	"testing"

	"github.com/allot-scheduler/allot/internal/audit"
	"github.com/allot-scheduler/allot/internal/engine"
)

var seeds = flag.Uint64("seeds", 60, "how many random clusters each property test runs")

func TestRandomClustersKeepEveryPromise(t *testing.T) {
	starts, reasons := 0, map[engine.ReasonKind]bool{}
	for seed := range *seeds {
		w := newWorld(seed)
		p := w.policy()
		auditor := audit.New(engine.New(w.names, p), w.names, p)
		h, err := w.run(auditor, func() {})
		if err != nil || auditor.Err() != nil {
			t.Fatalf("seed %d: %v, %v", seed, err, auditor.Err())
		}
		starts += len(h.starts)
		for _, wait := range h.waits {
			reasons[wait.Reason.Kind] = true
		}
	}
	if uint64(starts) < 20**seeds || len(reasons) != int(engine.NoNodesForGang) {
		t.Errorf("the runs prove little: %d starts, and only the reasons %v", starts, reasons)
	}
}

// compareWithTwin runs each world twice, once with twin called before every step, and wants the same decisions.
func compareWithTwin(t *testing.T, exactGangs, sameWaits bool, twin func(*engine.Engine)) {
	t.Helper()
	run := func(seed uint64, beforeStep func(*engine.Engine)) history {
		w := newWorld(seed)
		w.exactGangs = exactGangs
		e := engine.New(w.names, w.policy())
		h, err := w.run(e, func() { beforeStep(e) })
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		return h
	}
	for seed := range *seeds {
		first, second := run(seed, func(*engine.Engine) {}), run(seed, twin)
		if sameWaits && !slices.Equal(first.waits, second.waits) {
			t.Fatalf("seed %d: the reasons differ", seed)
		}
		if plain, twinned := first.starts, second.starts; !slices.Equal(plain, twinned) {
			same := 0
			for same < min(len(plain), len(twinned)) && plain[same] == twinned[same] {
				same++
			}
			t.Fatalf("seed %d: after %d like starts came %.3v, and in the twin %.3v", seed, same, plain[same:], twinned[same:])
		}
	}
}

func TestSameEventsSameDecisions(t *testing.T) {
	compareWithTwin(t, false, true, func(*engine.Engine) {})
}

func TestWakeUpsMatchRetryingEverything(t *testing.T) {
	compareWithTwin(t, true, false, (*engine.Engine).RouseAll)
}

func TestOrderMatchesRankingEverythingAgain(t *testing.T) {
	compareWithTwin(t, false, true, (*engine.Engine).RerankAll)
}

func TestCachesChangeNoAnswer(t *testing.T) {
	compareWithTwin(t, false, true, (*engine.Engine).ForgetAnswers)
}

func TestAskingForReasonsChangesNoDecision(t *testing.T) {
	compareWithTwin(t, false, false, func(e *engine.Engine) {
		for _, w := range e.Waiting() {
			e.Obstacles(w.Task)
		}
	})
}

func TestNothingOutlivesItsTasks(t *testing.T) {
	for seed := range *seeds {
		w := newWorld(seed)
		e := engine.New(w.names, w.policy())
		if _, err := w.run(e, func() {}); err != nil || e.Retained() == 0 {
			t.Fatalf("seed %d: the run left nothing to clear away, or failed: %v", seed, err)
		}
		for _, id := range w.known {
			e.Remove(id)
		}
		if e.Retained() != 0 {
			t.Fatalf("seed %d: %d things are left", seed, e.Retained())
		}
	}
}
