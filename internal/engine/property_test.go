package engine_test

import (
	"flag"
	"slices"
	"testing"

	"github.com/allot-scheduler/allot/internal/engine"
	"github.com/allot-scheduler/allot/internal/engine/audit"
	"github.com/allot-scheduler/allot/internal/engine/model"
)

var (
	seeds     = flag.Uint64("seeds", 60, "how many random clusters are audited; the slower tests take a part of them")
	crowds    = flag.Uint64("crowds", 1500, "how many small, full clusters are compared with brute force")
	firstSeed = flag.Uint64("first-seed", 0, "the seed of the first of those")
)

func TestRandomClustersKeepEveryPromise(t *testing.T) {
	t.Parallel()
	starts, reasons, rules := 0, map[model.ReasonKind]bool{}, map[model.Rule]int{}
	const movesInAClosedPool = 1818
	for _, seed := range withSeeds(0, *seeds, movesInAClosedPool) {
		w := newWorld(seed)
		p := w.policy()
		auditor := audit.New(engine.New(w.names, p), w.names, p)
		h, err := w.run(auditor, func() {})
		if err != nil || auditor.Err() != nil {
			t.Fatalf("seed %d: %v, %v", seed, err, auditor.Err())
		}
		starts += h.starts
		for rule, count := range h.rules {
			rules[rule] += count
		}
		for _, wait := range h.waits {
			reasons[wait.Reason.Kind] = true
		}
	}
	t.Logf("plans by rule: %v", rules)
	reasons[model.SharedClaimsFull] = true // The random clusters with claims are the Kubernetes host's.
	reasons[model.ScaleUpPaused] = true    // Those with an autoscaler are the simulator's.
	if uint64(starts) < 20**seeds || len(reasons) != int(model.NoNodesForGang) {
		t.Errorf("the runs prove little: %d starts, and only the reasons %v", starts, reasons)
	}
}

// compareWithTwin runs each world twice, once with twin called before every step, and wants the same decisions.
func compareWithTwin(t *testing.T, exactGangs, sameWaits bool, twin func(*engine.Engine)) {
	t.Helper()
	t.Parallel()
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
	for seed := range *seeds / 2 {
		first, second := run(seed, func(*engine.Engine) {}), run(seed, twin)
		if sameWaits && !slices.Equal(first.waits, second.waits) {
			t.Fatalf("seed %d: the reasons differ", seed)
		}
		if plain, twinned := first.decisions, second.decisions; !slices.Equal(plain, twinned) {
			same := 0
			for same < min(len(plain), len(twinned)) && plain[same] == twinned[same] {
				same++
			}
			t.Fatalf("seed %d: after %d like decisions came %v, and in the twin %v", seed, same,
				plain[same:min(same+3, len(plain))], twinned[same:min(same+3, len(twinned))])
		}
	}
}

func TestSameEventsSameDecisions(t *testing.T) {
	compareWithTwin(t, false, true, func(*engine.Engine) {})
}

func TestRequeuesMatchRetryingEverything(t *testing.T) {
	compareWithTwin(t, true, false, (*engine.Engine).RequeueAll)
}

func TestOrderMatchesRankingEverythingAgain(t *testing.T) {
	compareWithTwin(t, false, true, (*engine.Engine).RerankAll)
}

func TestCachesChangeNoAnswer(t *testing.T) {
	compareWithTwin(t, false, true, (*engine.Engine).ForgetAnswers)
}

func TestAskingForReasonsChangesNoDecision(t *testing.T) {
	compareWithTwin(t, false, false, func(e *engine.Engine) {
		for w := range e.UpdateDemand().All {
			e.Diagnose(w)
		}
	})
}

func TestInquiriesChangeNoDecision(t *testing.T) {
	compareWithTwin(t, false, true, (*engine.Engine).InquireSome)
}

func TestInquiryGivesTheReasonThatUpdateDemandDoes(t *testing.T) {
	t.Parallel()
	for seed := range *seeds / 4 {
		w := newWorld(seed)
		e := engine.New(w.names, w.policy())
		_, err := w.run(e, func() {
			// Between two steps, a unit that loses its scale-up request may then be found able to start, and so
			// free quota for another.
			update := func() []model.Wait { return slices.Collect(e.UpdateDemand().All) }
			before, waits := update(), update()
			for rounds := 0; !slices.Equal(before, waits); rounds++ {
				if rounds == 5 {
					t.Fatalf("seed %d: the scale-up requests do not settle", seed)
				}
				before, waits = waits, update()
			}
			for _, wait := range waits {
				in, _ := e.Inquire(wait.Task)
				if in.Wait != wait || (in.Quota != nil) != wait.Reason.IsLimit() ||
					in.Queued > 0 && in.Ahead+in.Members > in.Queued {
					t.Fatalf("seed %d: %+v waits as %+v", seed, in, wait)
				}
			}
		})
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
	}
}

// withSeeds returns some seeds in a row, after those that are known to find a rare case.
func withSeeds(first, count uint64, known ...uint64) []uint64 {
	for i := range count {
		known = append(known, first+i)
	}
	return known
}

func TestCrowdedClustersAgreeWithBruteForceAndGoQuiet(t *testing.T) {
	t.Parallel()
	rules, enumerated := map[model.Rule]int{}, 0
	// These have a dry run beside a firm reservation, and a circle of evictions that takes hours for each turn.
	for _, seed := range withSeeds(*firstSeed, *crowds, 2942, 51075) {
		c, err := runCrowd(seed, unwrapped)
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		enumerated += c.auditor.Enumerated
		for rule, count := range c.rules {
			rules[rule] += count
		}
	}
	t.Logf("brute force judged %d preemptors; plans with victims, by rule: %v", enumerated, rules)
	if len(rules) != int(model.ForMaximum) || uint64(enumerated) < *crowds {
		t.Errorf("the runs prove little: each of the %d rules must have plans, and these have: %v",
			model.ForMaximum, rules)
	}
}

func unwrapped(e audit.Engine) audit.Engine { return e }

func TestSharesMatchWorkingThemOutAnew(t *testing.T) {
	t.Parallel()
	for _, seed := range withSeeds(0, *seeds/4, 166) {
		w := newWorld(seed)
		e := engine.New(w.names, w.policy())
		_, err := w.run(e, func() {
			kept := e.QueueStatuses()
			e.ForgetAnswers()
			for i, fresh := range e.QueueStatuses() {
				if !fresh.Share.Equal(kept[i].Share) {
					t.Fatalf("seed %d: %s has the share %v, not %v", seed, fresh.Path, kept[i].Share, fresh.Share)
				}
			}
		})
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
	}
}
