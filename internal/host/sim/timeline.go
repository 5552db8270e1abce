package sim

import (
	"time"

	"github.com/allot-scheduler/allot/internal/resource"
)

// A timeline has mostSlices of time, which double in length as often as the run needs.
const (
	mostSlices = 256
	firstSlice = time.Second / 4
)

// Timeline is a queue's means over equal slices of the run, with its subtree. The last slice may be shorter.
type Timeline struct {
	Slice time.Duration
	// Use is in cores, bytes or pieces, by resource. Pending is in tasks.
	Use     map[string][]float64
	Pending []float64
	// These are as they stand at the end.
	Guarantee, Maximum resource.Units
}

// track is amount × seconds in each slice.
type track struct {
	slice time.Duration
	sums  [mostSlices]float64
}

// tracks has one for each resource, and one for the tasks that wait.
type tracks map[resource.ID]*track

const pendingTrack = ^resource.ID(0)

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

func (all tracks) reaching(id resource.ID, end time.Duration) *track {
	if all[id] == nil {
		all[id] = &track{slice: firstSlice}
	}
	t := all[id]
	for ; end/t.slice >= mostSlices; t.slice *= 2 {
		var joined [mostSlices]float64
		for i, sum := range t.sums {
			joined[i/2] += sum
		}
		t.sums = joined
	}
	return t
}

// closeTimeline must be called for a queue's children first, since it adds each queue's tracks to its parent's.
func (s *simulation) closeTimeline(q *queueRecord) *Timeline {
	timeline := &Timeline{Use: map[string][]float64{}, Slice: q.tracks.reaching(pendingTrack, s.now).slice}
	for id := range q.tracks {
		t := q.tracks.reaching(id, s.now)
		var means []float64
		for i := range max((s.now+t.slice-1)/t.slice, 1) {
			if means = append(means, t.sums[i]/max(min(t.slice, s.now-i*t.slice), 1).Seconds()); q.parent != nil {
				q.parent.tracks.reaching(id, s.now).sums[i] += t.sums[i]
			}
		}
		if id == pendingTrack {
			timeline.Pending = means
			continue
		}
		for i := range means {
			means[i] /= resource.PerUnit(s.Names.Name(id))
		}
		timeline.Use[s.Names.Name(id)] = means
	}
	return timeline
}
