package gangs

import (
	"reflect"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/allot-scheduler/allot/internal/host/gang"
	"github.com/allot-scheduler/allot/internal/host/kube/keys"
	"github.com/allot-scheduler/allot/internal/host/kube/pods"
	"github.com/allot-scheduler/allot/internal/host/kube/translate/gangspec"
	"github.com/allot-scheduler/allot/internal/host/kube/write"
)

// declared is the last reading of a gang's declaration.
type declared struct {
	source source
	// spec and declaration say the same, and are nil if the declaration is invalid.
	spec        *gangspec.Declaration
	declaration *gang.Declaration
	invalid     error
	// hasWarned is set once the parts of the declaration that have no effect have had their events.
	hasWarned bool
}

// source is all that a declaration is read from.
type source struct {
	terms           gangspec.Terms
	groupUID        types.UID
	groupGeneration int64
}

func (h host) Declaration(first *gang.Member) (*gang.Declaration, gang.Reason) {
	record, last := h.Pods.Get(first.ID), &h.stateOf(first.Job).declared
	from := source{terms: record.Facts.Settings.Terms}
	group, absence := h.Watch.PodGroup(record.Pod.Namespace, from.terms.Group)
	if absence != "" {
		*last = declared{}
		return nil, gang.Reason{Kind: gang.NoDeclaration, Detail: absence}
	}
	if group != nil {
		from.groupUID, from.groupGeneration = group.GetUID(), group.GetGeneration()
	}
	if from != last.source {
		spec, err := from.terms.Declare(group)
		if !reflect.DeepEqual(spec, last.spec) {
			*last = declared{spec: spec, declaration: h.convert(spec)}
		}
		last.source, last.invalid = from, err
	}
	if last.invalid != nil {
		return nil, gang.Reason{Kind: gang.Invalid, Detail: last.invalid.Error()}
	}
	if !last.hasWarned && record.State != gang.Bound {
		for _, text := range last.spec.Ignored {
			h.Writer.Event(write.PodEvent(record.Pod, v1.EventTypeWarning, keys.EventNoEffect, text))
		}
	}
	last.hasWarned = true
	return last.declaration, gang.Reason{}
}

// convert returns nil for nil.
func (h host) convert(spec *gangspec.Declaration) *gang.Declaration {
	if spec == nil {
		return nil
	}
	d := &gang.Declaration{Minimum: spec.Minimum, Timeout: spec.Timeout, Hard: spec.Hard}
	if spec.Preferred {
		d.Preferred = spec.Within
	} else if spec.Within != "" {
		d.Required = spec.Within
	}
	for _, role := range spec.Roles {
		d.Roles = append(d.Roles, convertRole(role))
	}
	if len(spec.Total) > 0 {
		d.Total = total{spec, h.Pods}
	}
	return d
}

func convertRole(role gangspec.Role) gang.Role {
	converted := gang.Role{Name: role.Name, Minimum: role.Minimum}
	if role.Shape != nil {
		converted.Shape = role.Shape
	}
	return converted
}

// total implements [gang.Total] for the minResources of a pod group.
type total struct {
	spec *gangspec.Declaration
	pods *pods.Table
}

func (t total) Remainder(members []*gang.Member) gang.Role {
	return convertRole(t.spec.Remainder(t.podsOf(members)))
}

func (t total) PiecesBeside(members []*gang.Member, shape any) int {
	return t.spec.PiecesBeside(t.podsOf(members), shape.(*gangspec.Shape))
}

func (t total) podsOf(members []*gang.Member) (found []*v1.Pod) {
	for _, member := range members {
		found = append(found, t.pods.Get(member.ID).Pod)
	}
	return found
}
