package kube

import (
	"maps"
	"slices"

	"github.com/allot-scheduler/allot/internal/host/kube/pods"
)

const (
	// bindWindow is how many starts may await their bindings, not counting slow namespaces. It keeps an API server
	// busy, and keeps decisions from being made long before they can be carried out.
	bindWindow = 64
	// maxWhenSlow bounds the bindings in flight of a slow namespace.
	maxWhenSlow = 8
)

// bindQueue decides which bindings to send. Each namespace has its own queue, because an admission webhook can make
// one namespace's bindings slow.
type bindQueue struct {
	window      int
	byNamespace map[string]*namespaceQueue
	inFlight    int
}

type namespaceQueue struct {
	queued   []*attempt
	inFlight int
	// isSlow is set from when a binding has been slow until a binding is quick.
	isSlow bool
}

func newBindQueue(window int) *bindQueue {
	return &bindQueue{window: window, byNamespace: map[string]*namespaceQueue{}}
}

// free returns how many more starts may be decided.
func (q *bindQueue) free() int {
	free := q.window
	for _, n := range q.byNamespace {
		if !n.isSlow {
			free -= n.inFlight + len(n.queued)
		}
	}
	return free
}

// isBusy reports whether bindings fill half the window.
func (q *bindQueue) isBusy() bool { return q.free() <= q.window/2 }

func (q *bindQueue) add(a *attempt) {
	n := q.byNamespace[a.pod.Namespace]
	if n == nil {
		n = &namespaceQueue{}
		q.byNamespace[a.pod.Namespace] = n
	}
	n.queued = append(n.queued, a)
}

// take returns the bindings that may go now, those of the quick namespaces first.
func (q *bindQueue) take() (taken []*attempt) {
	namespaces := slices.Sorted(maps.Keys(q.byNamespace))
	for _, isSlow := range []bool{false, true} {
		for _, namespace := range namespaces {
			n := q.byNamespace[namespace]
			for n.isSlow == isSlow && len(n.queued) > 0 && q.maySend(n) {
				taken = append(taken, n.queued[0])
				n.queued = n.queued[1:]
				n.inFlight++
				q.inFlight++
			}
		}
	}
	return taken
}

func (q *bindQueue) maySend(n *namespaceQueue) bool {
	if n.isSlow {
		return n.inFlight < maxWhenSlow && q.inFlight < q.window
	}
	return q.inFlight < 2*q.window
}

// cancel reports whether a pod's binding was still queued.
func (q *bindQueue) cancel(record *pods.Record) bool {
	n := q.byNamespace[record.Pod().Namespace]
	if n == nil {
		return false
	}
	before := len(n.queued)
	n.queued = slices.DeleteFunc(n.queued, func(a *attempt) bool { return a.record == record })
	q.dropIfEmpty(record.Pod().Namespace)
	return len(n.queued) < before
}

func (q *bindQueue) noteSlow(a *attempt) {
	if !a.hasEnded {
		a.isSlow = true
		q.byNamespace[a.pod.Namespace].isSlow = true
	}
}

func (q *bindQueue) end(a *attempt) {
	a.hasEnded = true
	n := q.byNamespace[a.pod.Namespace]
	n.isSlow = a.isSlow
	n.inFlight--
	q.inFlight--
	q.dropIfEmpty(a.pod.Namespace)
}

func (q *bindQueue) dropIfEmpty(namespace string) {
	if n := q.byNamespace[namespace]; n.inFlight == 0 && len(n.queued) == 0 {
		delete(q.byNamespace, namespace)
	}
}
