package kube

import (
	"maps"
	"slices"
	"time"
)

// Bindings go out in one lane for each namespace, because an admission webhook can make one namespace's slow.
const (
	// window is how many starts may await their bindings, not counting slow lanes. It keeps an API server busy, and
	// keeps decisions from being made long before they can be carried out.
	window = 64
	// A lane is slow from when one of its bindings has taken slowBinding, until one is quicker.
	slowBinding  = time.Second
	mostWhenSlow = 8
	mostInFlight = 2 * window
)

// lanes decides which bindings to send. It belongs to the owner.
type lanes struct {
	byNamespace map[string]*lane
	inFlight    int
}

type lane struct {
	parked   []*attempt
	inFlight int
	slow     bool
}

// room returns how many more starts may be decided.
func (l *lanes) room() int {
	room := window
	for _, lane := range l.byNamespace {
		if !lane.slow {
			room -= lane.inFlight + len(lane.parked)
		}
	}
	return room
}

func (l *lanes) park(a *attempt) {
	if l.byNamespace[a.pod.Namespace] == nil {
		l.byNamespace[a.pod.Namespace] = &lane{}
	}
	lane := l.byNamespace[a.pod.Namespace]
	lane.parked = append(lane.parked, a)
}

// release returns the parked bindings that may go now, those of the quick lanes first.
func (l *lanes) release() (released []*attempt) {
	for _, slow := range []bool{false, true} {
		for _, namespace := range slices.Sorted(maps.Keys(l.byNamespace)) {
			lane := l.byNamespace[namespace]
			for lane.slow == slow && len(lane.parked) > 0 && l.inFlight < mostInFlight && (!slow || lane.inFlight < mostWhenSlow && l.inFlight < window) {
				released, lane.parked = append(released, lane.parked[0]), lane.parked[1:]
				lane.inFlight++
				l.inFlight++
			}
		}
	}
	return released
}

// cancel reports whether a pod's binding was still parked.
func (l *lanes) cancel(record *podRecord) bool {
	lane := l.byNamespace[record.pod.Namespace]
	if lane == nil {
		return false
	}
	before := len(lane.parked)
	lane.parked = slices.DeleteFunc(lane.parked, func(a *attempt) bool { return a.record == record })
	l.dropIfEmpty(record.pod.Namespace)
	return len(lane.parked) < before
}

func (l *lanes) markSlow(a *attempt) {
	if !a.ended {
		l.byNamespace[a.pod.Namespace].slow, a.slow = true, true
	}
}

func (l *lanes) end(a *attempt) {
	lane := l.byNamespace[a.pod.Namespace]
	a.ended, lane.slow = true, a.slow
	l.inFlight--
	lane.inFlight--
	l.dropIfEmpty(a.pod.Namespace)
}

func (l *lanes) dropIfEmpty(namespace string) {
	if lane := l.byNamespace[namespace]; lane.inFlight == 0 && len(lane.parked) == 0 {
		delete(l.byNamespace, namespace)
	}
}
