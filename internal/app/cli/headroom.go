package cli

import (
	"os"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"time"
)

const (
	// thriftyAbove is the lowest memory limit. With the program's own code, it keeps a run within 1 GiB.
	thriftyAbove = 900 << 20
	// headroomPercent of the live heap is always left. The runtime's own records and gaps take up to half of that, so
	// with much less the collector would hardly ever stop.
	headroomPercent  = 40
	headroomInterval = 20 * time.Millisecond
)

// limitHeadroom has the collector work harder for a large heap, which Go would otherwise let grow to twice what is in
// use. It leaves the collector alone if the environment has a setting for it.
func limitHeadroom() (restore func()) {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return func() {}
	}
	former := debug.SetMemoryLimit(thriftyAbove)
	done := make(chan struct{})
	var follower sync.WaitGroup
	follower.Go(func() { followLiveHeap(done) })
	return func() {
		close(done)
		follower.Wait()
		debug.SetMemoryLimit(former)
	}
}

// followLiveHeap moves the limit, since under a fixed limit a run that needs more memory would spend its time
// collecting.
func followLiveHeap(done <-chan struct{}) {
	ticker := time.NewTicker(headroomInterval)
	defer ticker.Stop()
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	for {
		select {
		case <-done:
			return
		case <-ticker.C:
			metrics.Read(live)
			debug.SetMemoryLimit(memoryLimitFor(int64(live[0].Value.Uint64())))
		}
	}
}

func memoryLimitFor(live int64) int64 { return max(live+live*headroomPercent/100, thriftyAbove) }
