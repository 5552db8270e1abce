package serve

import (
	"context"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

func gcPercent() int {
	sample := []metrics.Sample{{Name: "/gc/gogc:percent"}}
	metrics.Read(sample)
	return int(sample[0].Value.Uint64())
}

func TestTheCollectorsHeadroomFollowsTheHeapUnlessGOGCIsSet(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(77))
	t.Setenv("GOGC", "77")
	TuneCollector(t.Context())
	if got := gcPercent(); got != 77 {
		t.Fatalf("GOGC has been replaced by %d", got)
	}
	await := func(want int) {
		t.Helper()
		isReached := func(context.Context) (bool, error) {
			runtime.GC()
			return gcPercent() == want, nil
		}
		if wait.PollUntilContextTimeout(t.Context(), time.Millisecond, time.Minute, true, isReached) != nil {
			t.Fatalf("the percentage is %d, and not %d", gcPercent(), want)
		}
	}
	t.Setenv("GOGC", "")
	TuneCollector(t.Context())
	large := make([]byte, 5*smallHeadroom)
	await(minGCPercent)
	runtime.KeepAlive(large)
	await(maxGCPercent)
}
