package serve

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// A large heap is mostly pods that stay, and little garbage is made beside them, so it may grow by little.
	minGCPercent = 20
	// A small heap may grow by more, or it would be collected many times a second while pods are listed or bound.
	smallHeadroom = 64 << 20
	maxGCPercent  = 100
)

// TuneCollector fits the garbage collector's headroom to the heap after each collection, until ctx ends. It does
// nothing if GOGC is set. A GOMEMLIMIT holds in either case.
func TuneCollector(ctx context.Context) {
	if os.Getenv("GOGC") != "" || ctx.Err() != nil {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(gcPercentFor(live[0].Value.Uint64()))
	// The next collection finds this object unreachable. It has a pointer, so it is not allocated together with others.
	runtime.AddCleanup(new(*int), TuneCollector, ctx)
}

func gcPercentFor(liveBytes uint64) int {
	percent := 100 * smallHeadroom / max(liveBytes, 1)
	return int(min(max(percent, minGCPercent), maxGCPercent))
}
