package sim

import (
	"encoding/json"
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

// Means is cores, bytes or pieces, by resource.
type Means map[string]float64

// MarshalJSON rounds to three decimals.
func (m Means) MarshalJSON() ([]byte, error) {
	rounded := map[string]float64{}
	for name, mean := range m {
		rounded[name] = math.Round(mean*1000) / 1000
	}
	return json.Marshal(rounded)
}

// meanOf turns amount × seconds into means.
func (rec *recorder) meanOf(use map[resource.ID]float64, span time.Duration) Means {
	means := Means{}
	if span == 0 {
		return means
	}
	for id, sum := range use {
		name := rec.names.Name(id)
		means[name] = sum / span.Seconds() / resource.PerUnit(name)
	}
	return means
}
