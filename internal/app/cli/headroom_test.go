package cli

import (
	"runtime/debug"
	"testing"
)

func memoryLimit() int64 { return debug.SetMemoryLimit(-1) }

func TestHeadroomIsLimitedUnlessTheEnvironmentHasASay(t *testing.T) {
	for _, c := range []struct{ gogc, limit string }{{"", ""}, {"200", ""}, {"", "8GiB"}} {
		t.Setenv("GOGC", c.gogc)
		t.Setenv("GOMEMLIMIT", c.limit)
		before := memoryLimit()
		restore := limitHeadroom()
		isLimited := memoryLimit() != before
		restore()
		if isLimited != (c.gogc+c.limit == "") || memoryLimit() != before {
			t.Errorf("%+v: it was limited: %t, and the limit has gone from %d to %d",
				c, isLimited, before, memoryLimit())
		}
	}
}

func TestTheMemoryLimitStaysAboveTheLiveHeap(t *testing.T) {
	for live, want := range map[int64]int64{0: thriftyAbove, 600 << 20: thriftyAbove, 5 << 30: 7 << 30} {
		if got := memoryLimitFor(live); got != want {
			t.Errorf("the limit for %d is %d, and not %d", live, got, want)
		}
	}
}
