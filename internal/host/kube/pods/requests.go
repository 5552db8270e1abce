package pods

import (
	"github.com/allot-scheduler/allot/internal/host/kube/alike"
	"github.com/allot-scheduler/allot/internal/host/kube/translate"
	"github.com/allot-scheduler/allot/internal/host/kube/translate/constraint"
	"github.com/allot-scheduler/allot/internal/host/kube/watch"
	"github.com/allot-scheduler/allot/internal/resource"
)

// Requests works out the request and the size of alike pods once. Doing so for each pod would make most of the garbage
// of reading a cluster. A nil map remembers nothing.
type Requests map[watch.Likeness]measured

type measured struct {
	request resource.Vector
	err     error
	size    translate.SizeText
}

// Measure is [constraint.Request] for a pod that is being read.
func (rs Requests) Measure(record *Record, names *resource.Names) (resource.Vector, error) {
	if rs == nil {
		return constraint.Request(record.Pod(), names)
	}
	likeness := record.packed.Likeness()
	m, isKnown := rs[likeness]
	if !isKnown {
		m.request, m.err = constraint.Request(record.Pod(), names)
		m.size.Of(record.Pod(), m.request)
		rs[likeness] = m
	}
	record.size = alike.Of(m.size)
	return m.request, m.err
}
