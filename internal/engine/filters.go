package engine

import (
	"math"
	"slices"

	. "github.com/allot-scheduler/allot/internal/engine/model"
)

// cachedFilter remembers a filter's answer for each node. A nil one refuses nothing.
type cachedFilter struct {
	filter   Filter
	users    int      // shapes
	refusals []string // the distinct ones
	answerOf []answer // by node slot
}

// answer is what a filter says of a node.
type answer struct {
	refusal  uint8 // 1 + an index into the refusals, or 0 if the filter has not been asked yet
	aversion uint8
}

func (e *Engine) useFilter(f Filter) *cachedFilter {
	if f == nil {
		return nil
	}
	cached := e.filters[f.Key()]
	if cached == nil {
		cached = &cachedFilter{filter: f}
		e.filters[f.Key()] = cached
	}
	cached.users++
	return cached
}

func (e *Engine) dropFilter(f *cachedFilter) {
	if f == nil {
		return
	}
	if f.users--; f.users == 0 {
		delete(e.filters, f.filter.Key())
	}
}

func (f *cachedFilter) refuses(n *node) string {
	if f == nil {
		return ""
	}
	refusal := f.answerFor(n).refusal
	return f.refusals[refusal-1]
}

func (f *cachedFilter) aversion(n *node) int {
	if f == nil {
		return 0
	}
	return int(f.answerFor(n).aversion)
}

func (f *cachedFilter) answerFor(n *node) answer {
	if n.slot >= len(f.answerOf) || f.answerOf[n.slot].refusal == 0 {
		f.ask(n)
	}
	return f.answerOf[n.slot]
}

func (f *cachedFilter) ask(n *node) {
	if n.slot >= len(f.answerOf) {
		f.answerOf = append(f.answerOf, make([]answer, n.slot+1-len(f.answerOf))...)
	}
	refusal := f.filter.Refuses(n.Traits)
	if !slices.Contains(f.refusals, refusal) {
		f.refusals = append(f.refusals, refusal)
	}
	f.answerOf[n.slot] = answer{
		refusal:  uint8(1 + slices.Index(f.refusals, refusal)),
		aversion: uint8(min(f.filter.Aversion(n.Traits), math.MaxUint8)),
	}
}

func (f *cachedFilter) forget(slot int) {
	if slot < len(f.answerOf) {
		f.answerOf[slot] = answer{}
	}
}
