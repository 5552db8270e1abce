package diag

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestMessagesStayShortWhateverTheyQuote(t *testing.T) {
	huge := strings.Repeat("é", 100_000)
	for _, arg := range []any{huge, errors.New(huge), []string{huge}} {
		var r Report
		r.Errorf(Place{File: huge, Line: 3}, "the value %q is wrong: mend it", arg)
		r.Warnf(Place{File: "f"}, "the value %v is odd: mend it", arg)
		for _, got := range []string{r.Err().Error(), r.Warnings()[0].Message} {
			if len(got) > 1000 || !utf8.ValidString(got) || !strings.HasSuffix(got, ": mend it") {
				t.Errorf("a %T gives %d bytes: %.1000s", arg, len(got), got)
			}
		}
	}
}

func TestManyWarningsOfOneKindHideNoOther(t *testing.T) {
	var r Report
	for line := 1; line <= 10_000; line++ {
		r.Warnf(Place{"f", line}, "key %d is unknown", line)
	}
	r.Warnf(Place{"f", 10_001}, "this is rare")
	got := r.Warnings()
	if len(got) != 202 || !strings.Contains(got[200].Message, "the rest are left out") ||
		got[201].Message != "this is rare" {
		t.Errorf("got %d warnings, which end in %v", len(got), got[len(got)-2:])
	}
}

func TestALimitHoldsForAllFilesTogetherAndStopsTheReading(t *testing.T) {
	limit := Limit{Max: 2 << 20, InMiB: true, Refusal: "more than %d MiB"}
	var r Report
	r.Spend(limit, 1<<20, Place{File: "a"})
	r.Spend(limit, 1<<20, Place{File: "b"})
	if r.Stopped() {
		t.Fatalf("at the limit: %v", r.Err())
	}
	r.Spend(limit, 1, Place{File: "c"})
	if !r.Stopped() {
		t.Fatal("the reading goes on past the limit")
	}
	r.Errorf(Place{File: "d"}, "this only follows from the stop")
	if got := r.Err().Error(); got != "c: more than 2 MiB" {
		t.Errorf("got %s", got)
	}
}

func TestOneCauseGivesOneWarningAtItsFirstLine(t *testing.T) {
	for want, places := range map[string][]Place{
		"f:3: 0 is idle": {{"f", 3}},
		"f:3: 1 is idle (and 1 more like it, on line 9)":         {{"f", 9}, {"f", 3}},
		"f:3: 0 is idle (and 1 more like it, in the same place)": {{"f", 3}, {"f", 3}},
		"f:3: 1 is idle (and 2 more like it, at f:4, g:1)":       {{"g", 1}, {"f", 3}, {"f", 4}},
		"f:1: 6 is idle (and 6 more like it, on lines 2, 3, 4, 5, 6, …)": {
			{"f", 7}, {"f", 6}, {"f", 5}, {"f", 4}, {"f", 3}, {"f", 2}, {"f", 1},
		},
	} {
		var r Report
		for i, at := range slices.Concat(places, places) {
			r.WarnOncef("the switch", at, "%d is idle", i%len(places))
		}
		if got := r.Warnings(); len(got) != 1 || got[0].Error() != want {
			t.Errorf("got %v, want %s", got, want)
		}
	}
}
