package sim

import (
	"time"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/resource"
)

// A timeline has maxSlices of time, which double in length as often as the run needs.
const (
	maxSlices  = 256
	firstSlice = time.Second / 4
)

// Timeline is a queue's means over equal slices of time, with its subtree. The slices run from [Result.Start] to the
// end, and the last may be shorter.
type Timeline struct {
	Slice time.Duration
	// Use and Demand are in cores, bytes or pieces, by resource. Pending is in tasks.
	Use, Demand map[string][]float64
	Pending     []float64
	// Guarantee and Maximum are as they stand at the end.
	Guarantee, Maximum resource.Units
}

// track is amount × seconds in each slice. Its times are those of [recorder.elapsed].
type track struct {
	slice time.Duration
	sums  [maxSlices]float64
}

// tracks has a track for each resource, and another for the tasks that wait.
type tracks map[resource.ID]*track

// These tracks are of no resource.
const (
	pendingTrack = ^resource.ID(0)
	nodesTrack   = pendingTrack - 1
)

// add does nothing to nil, which stands for a run without timelines.
func (all tracks) add(id resource.ID, amount float64, from, to time.Duration) {
	if all == nil {
		return
	}
	t := all.reaching(id, to)
	for i := from / t.slice; i*t.slice < to; i++ {
		t.sums[i] += amount * (min(to, (i+1)*t.slice) - max(from, i*t.slice)).Seconds()
	}
}

// reaching returns a track, with slices long enough to reach a time.
func (all tracks) reaching(id resource.ID, end time.Duration) *track {
	if all[id] == nil {
		all[id] = &track{slice: firstSlice}
	}
	t := all[id]
	for ; end/t.slice >= maxSlices; t.slice *= 2 {
		var joined [maxSlices]float64
		for i, sum := range t.sums {
			joined[i/2] += sum
		}
		t.sums = joined
	}
	return t
}

// addTo adds a child's tracks to its parent's, at the end of a run.
func (all tracks) addTo(parent tracks, end time.Duration) {
	for id := range all {
		total := parent.reaching(id, end)
		for i, sum := range all.reaching(id, end).sums {
			total.sums[i] += sum
		}
	}
}

// means returns the mean of each slice of a run, divided by a unit.
func (t *track) means(end time.Duration, unit float64) (means []float64) {
	for i := range max((end+t.slice-1)/t.slice, 1) {
		length := max(min(t.slice, end-i*t.slice), 1)
		means = append(means, t.sums[i]/length.Seconds()/unit)
	}
	return means
}

func (rec *recorder) meansByResource(all tracks) map[string][]float64 {
	means := map[string][]float64{}
	for id := range all {
		if id != pendingTrack {
			name := rec.names.Name(id)
			means[name] = all.reaching(id, rec.span()).means(rec.span(), resource.PerUnit(name))
		}
	}
	return means
}

func (rec *recorder) timelineOf(q *queueRecord, status model.QueueStatus) *Timeline {
	pending := q.tracks.reaching(pendingTrack, rec.span())
	return &Timeline{
		Slice: pending.slice, Pending: pending.means(rec.span(), 1),
		Use: rec.meansByResource(q.tracks), Demand: rec.meansByResource(q.demandTracks),
		Guarantee: rec.names.Units(status.Guarantee.All()), Maximum: rec.names.Units(status.Maximum.All()),
	}
}
