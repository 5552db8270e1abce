package sim

import (
	"time"

	"github.com/allot-scheduler/allot/internal/resource"
)

// These bound the steps in a result's Demand and in its DemandSummary.
const (
	maxDemandSteps  = 1000
	maxSummarySteps = 6
)

// DemandStep is all scale-up requests together, from a time until the next step.
type DemandStep struct {
	At        float64            `json:"at"`
	NeedsNode int                `json:"needsNode"`
	Resources map[string]float64 `json:"resources"`
}

// demandHistory is the changes of the cluster's demand, in order of time. Before the first change there is no demand.
type demandHistory []demandChange

type demandChange struct {
	at    time.Duration
	total resource.Vector
}

// with adds the latest total, unless it is no change. It replaces a total of the same instant.
func (h demandHistory) with(change demandChange) demandHistory {
	if len(h) > 0 && h[len(h)-1].at == change.at {
		h = h[:len(h)-1]
	}
	var last resource.Vector
	if len(h) > 0 {
		last = h[len(h)-1].total
	}
	if last.Equal(change.total) {
		return h
	}
	return append(h, change)
}

// peaks divides a run into equal periods, and returns the peak of each resource in each period.
func (h demandHistory) peaks(end time.Duration, periods int) (peaks demandHistory) {
	length := end / time.Duration(periods)
	var current resource.Vector
	for period := range periods {
		from := time.Duration(period) * length
		isLast := period == periods-1
		peak := current
		for ; len(h) > 0 && (isLast || h[0].at < from+length); h = h[1:] {
			current = h[0].total
			if h[0].at == from {
				peak = current
			}
			resource.Raise(&peak, &current)
		}
		peaks = peaks.with(demandChange{from, peak})
	}
	return peaks
}

// demandSteps returns each change of demand or, if there are too many, the peaks.
func (rec *recorder) demandSteps(maxSteps int) []DemandStep {
	history := rec.demandHistory
	if len(history) > maxSteps {
		history = history.peaks(rec.now, maxSteps)
	}
	steps := make([]DemandStep, len(history))
	for i, change := range history {
		steps[i] = DemandStep{
			At: change.at.Seconds(), NeedsNode: int(change.total.Get(resource.Pods)),
			Resources: rec.names.Units(change.total.All()),
		}
	}
	return steps
}
