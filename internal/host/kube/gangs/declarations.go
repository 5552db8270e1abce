package gangs

import (
	"reflect"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/allot-scheduler/allot/internal/host/gang"
	"github.com/allot-scheduler/allot/internal/host/kube/keys"
	"github.com/allot-scheduler/allot/internal/host/kube/pods"
	"github.com/allot-scheduler/allot/internal/host/kube/translate"
	"github.com/allot-scheduler/allot/internal/host/kube/translate/gangspec"
	"github.com/allot-scheduler/allot/internal/host/kube/write"
	"github.com/allot-scheduler/allot/internal/policy"
)

// declared is the last reading of a gang's declaration.
type declared struct {
	source source
	// spec and declaration say the same, and are nil if the declaration is invalid.
	spec        *gangspec.Declaration
	declaration *gang.Declaration
	invalid     error
	admissions  map[*gangspec.Shape]*admission
	// hasWarned is set once the parts of the declaration that have no effect have had their events.
	hasWarned bool
}

// gatherDelay is long enough for a controller to make the next of its pods.
const gatherDelay = time.Second

// source is all that a declaration is read from. Kubernetes's own groups have no generation, so each version of a group
// counts as another.
type source struct {
	terms    gangspec.Terms
	layout   gangspec.LayoutTerms
	workload gangspec.Workload
	spark    gangspec.SparkPod
	group    *unstructured.Unstructured
	policy   *policy.Policy
}

func (h host) Declaration(first *gang.Member) (*gang.Declaration, gang.Reason) {
	record, last := h.Pods.Get(first.ID), &h.stateOf(first.Job).declared
	settings := record.Facts.Settings
	from := source{terms: settings.Terms, layout: settings.Layout, policy: h.Policy()}
	group, absence := h.Watch.PodGroup(record.Pod().Namespace, settings.Group)
	if absence != "" {
		*last = declared{}
		// Kubernetes's own group may bind every pod, and stays for as long as it has any.
		isNative := settings.Group.API == gangspec.Native
		return nil, gang.Reason{Kind: gang.NoDeclaration, Detail: absence, HoldsAll: isNative}
	}
	if group != nil {
		from.group = group.Unstructured
		application := translate.OwnerOfKind(h.Watch, record.Pod(), gangspec.SparkApplicationKind)
		from.spark = gangspec.SparkPodOf(record.Pod(), application)
	}
	if !settings.Declares() {
		from.workload = h.workloadOf(record)
	}
	if from != last.source {
		around := gangspec.Surroundings{
			Group: group, Levels: from.policy.Nodes.Topology, Workload: from.workload, Spark: from.spark,
		}
		spec, err := settings.Declare(around)
		if !reflect.DeepEqual(spec, last.spec) {
			*last = declared{spec: spec, declaration: h.convert(spec), admissions: map[*gangspec.Shape]*admission{}}
		}
		last.source, last.invalid = from, err
	}
	if last.invalid != nil {
		return nil, gang.Reason{Kind: gang.Invalid, Detail: last.invalid.Error()}
	}
	// A gang that has started must keep its declaration.
	if !first.Gang().HasStarted() && h.awaitsAdmission(first, record, last.spec) {
		const why = "the API server has not answered a dry run of its gang's placeholder pods"
		return nil, gang.Reason{Kind: gang.NoDeclaration, Detail: why}
	}
	if !last.hasWarned && record.State != gang.Bound {
		for _, text := range last.spec.Ignored {
			h.Writer.Event(write.PodEvent(record.Pod(), v1.EventTypeWarning, keys.EventNoEffect, text))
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
	d := &gang.Declaration{
		Minimum: spec.Minimum, Timeout: spec.Timeout, Hard: spec.Hard,
		Required: spec.Within.Required, Preferred: spec.Within.Preferred, GatherDelay: gatherDelay,
		IsImplied: spec.IsImplied, AtEveryStart: spec.AtEveryStart, Disruption: spec.Disruption,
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
		found = append(found, t.pods.Get(member.ID).Pod())
	}
	return found
}
