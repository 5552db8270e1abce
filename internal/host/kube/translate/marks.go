package translate

import (
	"encoding/json"
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/host/kube/keys"
	"github.com/allot-scheduler/allot/internal/host/kube/translate/constraint"
)

// markRecord is the content of the annotation [keys.ReservedMark].
type markRecord struct {
	// By is the first name of the scheduler that has marked the node.
	By string `json:"by"`
	// Added has the annotations that the node lacked. The others are somebody else's, and stay.
	Added []string `json:"added,omitempty"`
}

// Marked returns a copy of a node that has a mark, or that has none for the zero mark. It reports whether the copy
// differs. A node that another scheduler has marked stays as it is.
func (n SchedulerNames) Marked(node *v1.Node, mark model.Mark) (marked *v1.Node, differs bool) {
	text, hasRecord := node.Annotations[keys.ReservedMark]
	var before markRecord
	_ = json.Unmarshal([]byte(text), &before) // a record that cannot be read names nothing to remove
	if !hasRecord && mark == 0 || before.By != "" && !slices.Contains(n, before.By) {
		return node, false
	}
	marked = new(*node)
	marked.Annotations = map[string]string{}
	maps.Copy(marked.Annotations, node.Annotations)
	delete(marked.Annotations, keys.ReservedMark)
	for _, key := range before.Added {
		if keys.KeepNode[key] != "" {
			delete(marked.Annotations, key)
		}
	}
	if mark != 0 {
		n.keep(marked.Annotations)
	}
	marked.Spec.Taints = constraint.WithoutMark(node.Spec.Taints)
	wasClosed := len(marked.Spec.Taints) < len(node.Spec.Taints)
	// Karpenter takes any taint to keep pods off. This effect keeps nothing off in fact, not even another scheduler's
	// pods or a DaemonSet's.
	if mark == model.Closed {
		taint := v1.Taint{Key: keys.ReservedMark, Effect: v1.TaintEffectPreferNoSchedule}
		marked.Spec.Taints = append(slices.Clip(marked.Spec.Taints), taint)
	}
	return marked, wasClosed != (mark == model.Closed) || !maps.Equal(marked.Annotations, node.Annotations)
}

func (n SchedulerNames) keep(annotations map[string]string) {
	record := markRecord{By: n[0]}
	for _, key := range slices.Sorted(maps.Keys(keys.KeepNode)) {
		if _, isSet := annotations[key]; !isSet {
			annotations[key] = keys.KeepNode[key]
			record.Added = append(record.Added, key)
		}
	}
	text, _ := json.Marshal(record) // strings cannot fail
	annotations[keys.ReservedMark] = string(text)
}
