package pods

import (
	"maps"
	"reflect"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/host/kube/alike"
	"github.com/allot-scheduler/allot/internal/host/kube/translate"
	"github.com/allot-scheduler/allot/internal/observe/view"
)

// shared has what alike pods have in common.
type shared struct {
	facts alike.Latest[Facts]
	specs alike.Latest[model.Spec]
}

// sharedBy keeps a workload's bound pods apart from its other pods, which are described differently.
func (t *Table) sharedBy(record *Record) *shared {
	if record.Pod().Spec.NodeName != "" {
		return &t.ofBound
	}
	return &t.ofUnbound
}

// HasFacts reports whether the engine would see no difference if it were told of the pod anew, with these facts.
func (r *Record) HasFacts(facts *Facts) bool {
	return facts.Equal(r.Facts) && maps.Equal(r.Pod().Labels, r.Labels)
}

// SetFacts notes what a reading of the pod has found. It takes the facts over.
func (t *Table) SetFacts(record *Record, facts *Facts) {
	record.Labels = record.Pod().Labels
	if !reflect.DeepEqual(facts, record.Facts) {
		record.Facts = t.sharedBy(record).facts.Share(translate.KinOf(record.Pod()), facts)
	}
}

// ShareView returns an equal view of the pod. Two copies of the cluster for readers exist while the newer is being
// made, and they then share the pods that have not changed.
func (r *Record) ShareView(current *view.Pod) *view.Pod {
	if !reflect.DeepEqual(current, r.shown) {
		r.shown = current
	}
	return r.shown
}

// ShareSpec takes a pod's new spec over, and returns an equal spec that must not be changed.
func (t *Table) ShareSpec(record *Record, spec *model.Spec) *model.Spec {
	return t.sharedBy(record).specs.Share(translate.KinOf(record.Pod()), spec)
}
