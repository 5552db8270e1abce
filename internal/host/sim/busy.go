package sim

import (
	"math"
	"time"

	"github.com/allot-scheduler/allot/internal/resource"
)

// busyTime is the part of a run in which some task waits. Only then can resources be said to idle.
type busyTime struct {
	pending int // tasks
	length  time.Duration
	use     map[resource.ID]float64 // amount × seconds
}

func (rec *recorder) passTo(at time.Duration) {
	if rec.busy.pending > 0 {
		rec.busy.add(rec.clusterUse(), at-rec.now)
	}
	rec.now = at
}

func (b *busyTime) add(used resource.Vector, length time.Duration) {
	b.length += length
	for id, amount := range used.All() {
		b.use[id] += float64(amount) * length.Seconds()
	}
}

func (rec *recorder) clusterUse() resource.Vector {
	for root := range rec.engine.Queues() { // the root comes first
		return root.Used
	}
	return resource.Vector{}
}

// meanOf turns amount × seconds into cores, bytes or pieces, to three decimals.
func (rec *recorder) meanOf(use map[resource.ID]float64, span time.Duration) map[string]float64 {
	means := map[string]float64{}
	if span == 0 {
		return means
	}
	for id, sum := range use {
		name := rec.names.Name(id)
		means[name] = math.Round(sum/span.Seconds()/resource.PerUnit(name)*1000) / 1000
	}
	return means
}
