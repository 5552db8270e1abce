// Package endings remembers the pods that have ended, so that a link to a pod or its job outlasts it. What an earlier
// leader has seen is read back from the finished pods that the cluster still has, and from the events of evictions.
package endings

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/types"

	"github.com/allot-scheduler/allot/internal/observe/view"
)

// maxPods bounds the evicted pods and the other pods separately, so that a flood of short jobs hides no eviction.
const maxPods = 10_000

// outcomes has the least telling first. An evicted pod may well exit as a success.
var outcomes = []string{view.Ended, view.Deleted, view.Failed, view.Succeeded, view.Evicted}

// Log is the last pods that have ended. It is safe for concurrent use, and its zero value is empty.
type Log struct {
	mu   sync.Mutex
	pods map[types.UID]*view.EndedPod
	// These are in the order of adding.
	evicted, others []types.UID
}

// Add joins what is said of a pod with what has been said before. Reports of one pod come in any order.
func (l *Log) Add(uid types.UID, pod view.EndedPod) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.pods == nil {
		l.pods = map[types.UID]*view.EndedPod{}
	}
	known := l.pods[uid]
	if known != nil {
		pod = join(*known, pod)
	}
	l.pods[uid] = &pod
	switch {
	case pod.Outcome == view.Evicted && (known == nil || known.Outcome != view.Evicted):
		l.evicted = append(l.evicted, uid)
	case known == nil:
		l.others = append(l.others, uid)
	}
	l.dropOldest()
}

func (l *Log) dropOldest() {
	if len(l.evicted) > maxPods {
		delete(l.pods, l.evicted[0])
		l.evicted = l.evicted[1:]
	}
	if len(l.others) > maxPods {
		if oldest := l.pods[l.others[0]]; oldest != nil && oldest.Outcome != view.Evicted {
			delete(l.pods, l.others[0])
		}
		l.others = l.others[1:]
	}
}

// join takes the report with the more telling outcome, and fills its gaps from the other.
func join(a, b view.EndedPod) view.EndedPod {
	if slices.Index(outcomes, b.Outcome) > slices.Index(outcomes, a.Outcome) {
		a, b = b, a
	}
	a.Queue, a.User, a.Node = cmp.Or(a.Queue, b.Queue), cmp.Or(a.User, b.User), cmp.Or(a.Node, b.Node)
	a.Created, a.At = cmp.Or(a.Created, b.Created), cmp.Or(a.At, b.At)
	return a
}

// NewestFirst returns the pods, which must not be changed.
func (l *Log) NewestFirst() []*view.EndedPod {
	l.mu.Lock()
	pods := slices.Collect(maps.Values(l.pods))
	l.mu.Unlock()
	return view.NewestFirst(pods)
}
