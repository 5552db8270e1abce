package view

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"
)

// A history has a sample for each SampleInterval of the last HistoryLength. It follows maxSeries pairs of a queue and a
// resource, from the top of the tree down, and so takes 40 MiB at most.
const (
	SampleInterval = 10 * time.Second
	HistoryLength  = time.Hour
	maxSeries      = 2048
)

// Sample is a queue's standing in one resource at one time.
type Sample struct {
	At        time.Time `json:"at"`
	Used      float32   `json:"used"`
	Waiting   float32   `json:"waiting"`
	Guarantee float32   `json:"guarantee"`
	Share     float32   `json:"share"`
	Maximum   float32   `json:"maximum" doc:"-1 if it has none"`
}

// History is the recent past of the queues. It is safe for concurrent use, and its zero value is empty.
type History struct {
	mu    sync.Mutex
	times []time.Time
	// changes has only the samples that differ from the sample before.
	changes map[seriesID][]Sample
}

type seriesID struct{ queue, resource string }

// Follow records a source's tree until ctx ends.
func (h *History) Follow(ctx context.Context, source Source) {
	for pause := time.Duration(0); ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
		if tree, err := source.Tree(ctx); err == nil {
			h.Record(tree)
			pause = SampleInterval
		} else {
			pause = time.Second // so that the first sample comes soon after a takeover
		}
	}
}

// Record adds a sample of each queue. A queue that has gone has nothing from then on.
func (h *History) Record(tree *Tree) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.times = slices.DeleteFunc(h.times, func(at time.Time) bool { return tree.At.Sub(at) > HistoryLength })
	h.times = append(h.times, tree.At)
	samples, resources := map[seriesID]Sample{}, tree.Resources()
	for _, q := range tree.Topmost(maxSeries / max(len(resources), 1)) {
		for _, name := range resources {
			samples[seriesID{q.Path, name}] = q.Sample(name, tree.At)
		}
	}
	if h.changes == nil {
		h.changes = map[seriesID][]Sample{}
	}
	for id := range h.changes {
		if _, lives := samples[id]; !lives {
			h.add(id, blank(tree.At))
		}
	}
	// The past of the queues that have gone gives way to the queues that exist.
	isCrowded := len(h.changes) >= maxSeries
	maps.DeleteFunc(h.changes, func(id seriesID, changes []Sample) bool {
		_, lives := samples[id]
		return !lives && (isCrowded || len(changes) == 1)
	})
	for id, sample := range samples {
		h.add(id, sample)
	}
}

func blank(at time.Time) Sample { return Sample{At: at, Maximum: -1} }

// Sample returns the queue's standing in a resource.
func (q *Queue) Sample(name string, at time.Time) Sample {
	s := blank(at)
	s.Used, s.Waiting = float32(q.Used[name]), float32(q.Waiting[name])
	s.Guarantee, s.Share = float32(q.Guarantee[name]), float32(q.Share[name])
	if maximum, limited := q.Maximum[name]; limited {
		s.Maximum = float32(maximum)
	}
	return s
}

func (h *History) add(id seriesID, sample Sample) {
	changes := h.changes[id]
	for len(changes) > 1 && !changes[1].At.After(h.times[0]) {
		changes = changes[1:]
	}
	if len(changes) == 0 || changes[len(changes)-1].movedTo(sample.At) != sample {
		changes = append(changes, sample)
	}
	h.changes[id] = changes
}

func (s Sample) movedTo(at time.Time) Sample {
	s.At = at
	return s
}

// Samples returns a queue's samples of one resource, the oldest first. There are none if it is not followed.
func (h *History) Samples(queue, resource string) []Sample {
	h.mu.Lock()
	defer h.mu.Unlock()
	changes, followed := h.changes[seriesID{queue, resource}]
	samples := []Sample{}
	last := blank(time.Time{})
	for _, at := range h.times {
		for len(changes) > 0 && !changes[0].At.After(at) {
			last, changes = changes[0], changes[1:]
		}
		if followed {
			samples = append(samples, last.movedTo(at))
		}
	}
	return samples
}
