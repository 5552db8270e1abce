package fit

import (
	"math"
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/engine/state"
)

// cachedFilter remembers a filter's answer for each node. A nil cachedFilter refuses nothing.
type cachedFilter struct {
	filter   model.Filter
	shapes   int
	refusals []string // the distinct ones
	answers  []answer // by node slot
}

// answer is what a filter says of a node.
type answer struct {
	refusal  uint8 // 1 + an index into the refusals, or 0 if the filter has not been asked yet
	aversion uint8
}

func (ss *Shapes) useFilter(f model.Filter) *cachedFilter {
	if f == nil {
		return nil
	}
	cached := ss.filters[f.Key()]
	if cached == nil {
		cached = &cachedFilter{filter: f}
		ss.filters[f.Key()] = cached
	}
	cached.shapes++
	return cached
}

func (ss *Shapes) dropFilter(f *cachedFilter) {
	if f == nil {
		return
	}
	f.shapes--
	if f.shapes == 0 {
		delete(ss.filters, f.filter.Key())
	}
}

func (f *cachedFilter) refuses(n *state.Node) string {
	if f == nil {
		return ""
	}
	refusal := f.answerFor(n).refusal
	return f.refusals[refusal-1]
}

func (f *cachedFilter) aversion(n *state.Node) int {
	if f == nil {
		return 0
	}
	return int(f.answerFor(n).aversion)
}

func (f *cachedFilter) answerFor(n *state.Node) answer {
	if n.Slot >= len(f.answers) || f.answers[n.Slot].refusal == 0 {
		f.ask(n)
	}
	return f.answers[n.Slot]
}

func (f *cachedFilter) ask(n *state.Node) {
	if n.Slot >= len(f.answers) {
		f.answers = append(f.answers, make([]answer, n.Slot+1-len(f.answers))...)
	}
	refusal := f.filter.Refuses(n.Traits)
	if !slices.Contains(f.refusals, refusal) {
		f.refusals = append(f.refusals, refusal)
	}
	f.answers[n.Slot] = answer{
		refusal:  uint8(1 + slices.Index(f.refusals, refusal)),
		aversion: uint8(min(f.filter.Aversion(n.Traits), math.MaxUint8)),
	}
}

func (f *cachedFilter) forget(slot int) {
	if slot < len(f.answers) {
		f.answers[slot] = answer{}
	}
}
