package diag

import (
	"errors"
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
